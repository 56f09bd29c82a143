package table

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
)

// addDocumentColumn gives a table with dynamic columns its [dynamic.DocumentColumn], which an insert
// and a default see as an EPHEMERAL one.
func (s *Schema) addDocumentColumn(d *catalog.Definition) error {
	if s.Document = -1; !s.Settings.DynamicColumns && !slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Dynamic || c.isRest() }) {
		return nil
	}
	for _, c := range s.Columns {
		if c.Name == dynamic.DocumentColumn || c.Name == dynamic.RestColumn && !c.Hidden {
			return fault.New(fault.IllegalColumn, "The column name %s is reserved in a table with dynamic columns", c.Name)
		}
	}
	s.Document, s.definition = len(s.Columns), d.Clone()
	return s.addColumn(catalog.Column{Name: dynamic.DocumentColumn, Type: "String", DefaultKind: string(sql.EphemeralColumn), Hidden: true})
}

func (c *Column) isRest() bool { return c.Hidden && c.Name == dynamic.RestColumn }

func (s *Schema) compilePaths(*catalog.Definition) error {
	if s.Document < 0 {
		return nil
	}
	keys := expr.Columns(slices.Concat(s.PartitionKey, s.SortKey, s.UniqueKey, s.engineColumns())...)
	columns := make([]dynamic.Column, len(s.Columns))
	for i := range s.Columns {
		c, role := &s.Columns[i], dynamic.Declared
		c.Loose = (c.Dynamic || c.isRest()) && i < s.Stored && c.Default == nil && dynamic.IsNatural(c.Type) && !slices.Contains(keys, i)
		if c.Loose {
			role = dynamic.Loose
		} else if c.Kind == sql.MaterializedColumn || c.Kind == sql.AliasColumn || c.Hidden {
			role = dynamic.Computed
		}
		columns[i] = dynamic.Column{Name: c.Name, Type: c.Type, Role: role, Dynamic: c.Dynamic}
	}
	s.Paths = dynamic.NewTable(columns, scan.LocatorColumn)
	return nil
}

// WithChanges returns the columns of a definition as a write's NewColumns and Widen leave them.
func WithChanges(columns []catalog.Column, write *catalog.Write) []catalog.Column {
	changed := slices.Concat(columns, write.NewColumns)
	for _, wider := range write.Widen {
		changed[slices.IndexFunc(changed, func(c catalog.Column) bool { return c.ID == wider.ID })].Type = wider.Type
	}
	return changed
}

// ChangesColumns reports whether a write adds or widens dynamic columns.
func ChangesColumns(write *catalog.Write) bool { return len(write.NewColumns)+len(write.Widen) > 0 }

// After returns the schema that a write's parts have: its new columns follow the stored ones, under
// their provisional ids.
func (s *Schema) After(write *catalog.Write) (*Schema, error) {
	if !ChangesColumns(write) {
		return s, nil
	}
	d := *s.definition
	d.Columns = WithChanges(d.Columns, write)
	return Compile(&d)
}

// SurvivesAsFloat reports whether Float64 holds every value that some parts have in the column at
// a position, which is of Int64 or of arrays of it.
func (s *Schema) SurvivesAsFloat(ctx context.Context, store *scan.Store, name string, parts []*catalog.Part, position int) (bool, error) {
	described, err := s.Describe(name, s.session)
	if err != nil {
		return false, err
	}
	node := s.ScanOf([]int{position})
	if t := s.Columns[position].Type; t.Kind != column.KindArray {
		// The bounds of parts and granules usually rule these out, and then nothing is read.
		const exactUpTo = 1 << 53
		limit := func(op string, n int64) (*expr.Expr, error) {
			return expr.Call(s.session, op, expr.Column(0, t), expr.Constant(column.Of(column.Int64, n)))
		}
		above, _ := limit("greater", exactUpTo) // comparing two integers cannot fail
		below, _ := limit("less", -exactUpTo)
		large, err := expr.Call(s.session, "or", above, below)
		if err != nil {
			return false, err
		}
		node.Filter = []*expr.Expr{large}
	}
	rows, err := scan.New(ctx, store, described, parts, node, scan.Options{Tombstones: true})
	if err != nil {
		return false, err
	}
	defer rows.Close()
	a := new(column.Arena)
	defer a.Free()
	for next := rows.Cursor(); ; a.Rewind(column.Mark{}) {
		batch, _, err := next(a)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return true, nil
		} else if err != nil || !dynamic.SurvivesAsFloat(a, batch.Columns[0].Flatten(a)) {
			return false, err
		}
	}
}

// countUse notes the loose columns that a query reads, unless they are so many that it can hardly be about them.
func (s *Schema) countUse(store *scan.Store, id catalog.TableID, node *plan.Scan) {
	const mostColumns = 32
	if s.Paths == nil || len(node.Columns) > mostColumns {
		return
	}
	for _, read := range node.Columns {
		if position, ok := s.positions[read.Name]; ok && s.Columns[position].Loose {
			store.Usage.Read(dynamic.ColumnKey{Table: uint64(id), Column: uint32(s.Columns[position].ID)}, time.Now())
		}
	}
}

// Buffered returns the positions of the stored columns that are not loose.
func (s *Schema) Buffered() []int {
	return slices.DeleteFunc(s.StoredPositions(), func(position int) bool { return s.Columns[position].Loose })
}
