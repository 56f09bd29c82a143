package tcpapi

import (
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/sql"
)

// mostTableBytes bounds the tables that come with a query, which are held in memory.
const mostTableBytes = 256 << 20

// tables reads the Data packets that follow a query, up to the empty one.
func (r *reader) tables() (tables []coordinator.TemporaryTable) {
	const blockOverhead = 1 << 10
	arena := new(column.Arena) // never freed: the garbage collector takes it with the request
	for blocks := 1; r.err == nil; blocks++ {
		if code := r.code(); code != uint64(proto.ClientCodeData) {
			r.fail(fault.UnexpectedPacketFromClient, "The client must follow a query with Data, not packet %d", code)
		}
		b := r.block(arena)
		if len(b.schema) == 0 || r.err != nil {
			break
		}
		if b.table == "" {
			b.table = "_data"
		}
		if len(tables) == 0 || tables[len(tables)-1].Name != b.table {
			tables = append(tables, coordinator.TemporaryTable{Name: b.table, Schema: b.schema})
		}
		table := &tables[len(tables)-1]
		if !slices.Equal(format.TypeNames(table.Schema), format.TypeNames(b.schema)) {
			r.fail(fault.IncorrectData, "The blocks of the table %s that came with the query differ in their types", b.table)
		}
		if b.batch.Rows > 0 {
			table.Batches = append(table.Batches, b.batch)
		}
		if arena.Size()+blocks*blockOverhead > mostTableBytes {
			r.fail(fault.BadArguments, "The tables that came with the query are over %d MiB", mostTableBytes>>20)
		}
	}
	return tables
}

// configure gives the request the query's settings and parameters.
func (q *query) configure(request *coordinator.Request) error {
	if q.stage != uint64(proto.StageComplete) {
		return fault.New(fault.NotImplemented, "A query can only be run to its end, not to stage %d", q.stage)
	}
	named := map[string]bool{}
	for _, table := range request.Tables {
		if named[table.Name] {
			return fault.New(fault.BadArguments, "Two tables named %s came with the query", table.Name)
		}
		named[table.Name] = true
	}
	for _, s := range q.settings {
		changed, err := request.Settings.With(s.name, s.text())
		if err == nil {
			request.Settings = changed
		} else if s.flags&importantSetting != 0 || !fault.Is(err, fault.UnknownSetting) {
			return err
		}
	}
	request.Parameters = make(map[string]string, len(q.parameters))
	for _, parameter := range q.parameters {
		request.Parameters[parameter.name] = parameter.text()
	}
	return nil
}

// text returns the value without the quotes that parameters and custom settings travel in.
func (s setting) text() string {
	if s.flags&quotedSetting != 0 && strings.HasPrefix(s.value, "'") {
		e, _ := sql.ParseExpression(s.value) // what is not one string is left for its own type to refuse
		if literal, ok := e.(*sql.Literal); ok && literal != nil {
			return literal.Text
		}
	}
	return s.value
}
