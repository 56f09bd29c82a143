// Package parquet reads and writes Apache Parquet. It registers the format and exports nothing.
//
// A file is row groups and then a footer that describes them. A row group has a chunk of pages
// for each leaf of the schema, and a page has values and two levels for each: how much of the
// path to the leaf is present (definition), and at which list on it a new element starts
// (repetition). The library gives the metadata's structures; pages go straight to vectors here.
//
// Cursors take batches in the file's order. Each leaf serves them in turn, so one cursor follows
// another from column to column, and a file of one row group still uses every core.
package parquet

import (
	"fmt"
	"io"
	"sync"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
)

const magic = "PAR1"

func init() {
	format.Register(format.Format{
		Name: "Parquet", Extensions: []string{"parquet", "pq"}, ContentType: format.Binary, ByName: true,
		Read: read, Write: newWriter, Infer: inferSchema,
	})
}

func damaged(cause string, args ...any) error {
	return fault.New(fault.IncorrectData, "The Parquet data is damaged: "+cause, args...)
}

func unsupported(what string, args ...any) error {
	return fault.New(fault.NotImplemented, "Cannot read Parquet data with "+what, args...)
}

func inferSchema(in format.Input, values settings.Values) (column.Schema, error) {
	f, err := open(in)
	if err != nil {
		return nil, err
	}
	defer f.close()
	return infer.Declared(f.root.schema(), values)
}

func read(in format.Input, options format.ReadOptions) (column.Source, error) {
	f, err := open(in)
	if err != nil {
		return nil, err
	}
	f.budget = memory.NewBudget(options.Budget, "", 0)
	projection, err := columnar.NewProjection(f.root.schema(), options)
	if err == nil && f.spooled && f.temp == nil {
		err = f.budget.Reserve(f.size)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return &source{file: f, projection: projection, waiting: f.footer.RowGroups}, nil
}

type source struct {
	file       *file
	projection *columnar.Projection
	fetching   sync.WaitGroup

	mutex    sync.Mutex
	waiting  []meta.RowGroup
	group    *group // the one that batches are being taken from
	sequence int
}

// group is a row group being read.
type group struct {
	number    int
	columns   []*reader // in step with the projection's picks
	leaves    []*leaf
	batchRows int
	rowsLeft  int64
	turns     int
}

// claim is a batch that one cursor must read.
type claim struct {
	*group
	turn, rows int
	last       bool
}

func (s *source) Rows() int64 { return s.file.footer.NumRows }

func (s *source) Close() {
	s.fetching.Wait()
	s.file.close()
}

func (s *source) Cursor() column.Cursor {
	return func(a *column.Arena) (column.Batch, int, error) {
		c, sequence, err := s.take()
		if err != nil {
			return column.Batch{}, sequence, err
		}
		picked, err := c.read(a)
		if err != nil {
			return column.Batch{}, sequence, fmt.Errorf("row group %d: %w", c.number, err)
		}
		batch, err := s.projection.Apply(a, picked, c.rows)
		return batch, sequence, err
	}
}

func (c claim) read(a *column.Arena) (_ []*column.Vector, err error) {
	defer fault.Recover(&err)
	runs := make([]run, len(c.leaves))
	for i, leaf := range c.leaves { // each must be given this turn, even after an error
		var failure error
		if runs[i], failure = leaf.read(a, c); failure != nil && err == nil {
			err = fmt.Errorf("column %s: %w", leaf.node.path, failure)
		}
	}
	picked := make([]*column.Vector, len(c.columns))
	for i := 0; i < len(picked) && err == nil; i++ {
		picked[i], err = c.columns[i].assemble(a, runs, c.rows)
	}
	return picked, err
}

func (s *source) take() (claim, int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.group == nil || s.group.rowsLeft == 0 {
		if len(s.waiting) == 0 {
			return claim{}, s.sequence, io.EOF
		}
		s.group, s.waiting = s.openGroup(&s.waiting[0]), s.waiting[1:]
	}
	g := s.group
	rows := min(int64(g.batchRows), g.rowsLeft)
	g.rowsLeft, g.turns, s.sequence = g.rowsLeft-rows, g.turns+1, s.sequence+1
	return claim{g, g.turns - 1, int(rows), g.rowsLeft == 0}, s.sequence - 1, nil
}

func (s *source) openGroup(stored *meta.RowGroup) *group {
	// A batch stays near these sizes, however wide the rows.
	const batchBytes, batchValues = 16 << 20, 1 << 20
	g := &group{number: len(s.file.footer.RowGroups) - len(s.waiting) + 1, rowsLeft: stored.NumRows}
	if g.rowsLeft == 0 {
		return g
	}
	share := 0.0
	for _, pick := range s.projection.Picks {
		g.columns = append(g.columns, g.newReader(s.file, stored, s.file.root.children[pick.Column], pick.Type))
	}
	for _, leaf := range g.leaves {
		leaf.pages.ahead = s.file.readAhead(len(g.leaves))
		share += max(float64(leaf.pages.chunk.TotalUncompressedSize)/batchBytes, float64(leaf.pages.chunk.NumValues)/batchValues)
	}
	g.batchRows = int(max(1, min(column.BatchRows, float64(g.rowsLeft)/share)))
	s.prefetch(g.leaves)
	return g
}

// prefetch starts on the first bytes of each chunk, since one read after another would each wait for a remote store.
func (s *source) prefetch(leaves []*leaf) {
	const fetchers = 8
	if s.file.spooled {
		return
	}
	for first := range min(fetchers, len(leaves)) {
		s.fetching.Go(func() {
			for i := first; i < len(leaves); i += fetchers {
				leaves[i].pages.start()
			}
		})
	}
}
