package stage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/table/build"
)

// The loose columns of a table with dynamic columns do not travel in batches, which would hold a
// NULL for each path in each row. Their values go from a flattener to the block's own store, and a
// batch has an empty tuple in their place, unless something reads them on the way.
var placeholder = column.TupleOf()

// paths is what a sink knows of its table's dynamic columns.
type paths struct {
	*dynamic.Collector
	// readers names, by position, something that reads a column from the batches.
	readers map[int]string
	// sharesDocument is set if the batches are passed on with their rebuilt documents.
	sharesDocument bool
	// target is that of the last block, whose columns had these changes.
	target  *build.Target
	changes []dynamic.Change
}

func (s *Sink) newPaths() *paths {
	schema, p := s.Schema, &paths{readers: map[int]string{}, target: s.Target}
	for position, c := range schema.Columns {
		if c.Default != nil && position < schema.Stored {
			needed, _ := schema.DefaultOrder([]int{position}) // a compiled schema has no cycle
			p.note(needed, "column "+c.Name)
		}
	}
	for _, constraint := range schema.Constraints {
		p.note(expr.Columns(constraint.Check), "constraint "+constraint.Name)
	}
	p.Collector = dynamic.NewCollector(schema.Paths, dynamic.Rules{
		Limit: schema.Settings.MaxDynamicColumns, ConflictsToString: schema.Settings.ConflictsToString,
		Pinned: func(position int) string { return p.readers[position] },
		Exact: func(position int) (bool, error) {
			if s.Stored == nil {
				return true, nil
			}
			return schema.SurvivesAsFloat(s.ctx, s.Store, s.Name, s.Stored.Parts(), position)
		},
	})
	return p
}

func (p *paths) note(positions []int, reader string) {
	for _, position := range positions {
		p.readers[position] = cmp.Or(p.readers[position], reader)
	}
}

// Share says that a reader, as in "view v", takes some columns from the rows of the sink's feeds.
// It must come before their first rows. A loose column that nothing shares has no values in those rows.
func (s *Sink) Share(names []string, reader string) {
	for _, name := range names {
		switch position, err := s.Schema.Position(name); {
		case err != nil || s.paths == nil:
		case position == s.Schema.Document:
			s.paths.sharesDocument = true
		default:
			s.paths.note([]int{position}, reader)
		}
	}
}

// NeedsDocuments reports whether a default reads the text of the documents, which must then be in the batches that a feed takes.
func (s *Sink) NeedsDocuments() bool { return s.paths.readers[s.Schema.Document] != "" }

// collect decides the loose columns of the batch that is about to be added, and may keep their values.
func (s *Sink) collect(flattener *dynamic.Flattener, rows int, before int64, keep bool) (bytes int, err error) {
	loose, first := new(dynamic.Block), 0
	if keep {
		b := s.open(rows)
		loose, first = &b.loose, b.rows.Rows
	}
	bytes = loose.Size()
	err = s.paths.Add(loose, flattener, first, before)
	return loose.Size() - bytes, err
}

// proposal returns a write with the changes of columns that the rows so far need.
func (s *Sink) proposal() *catalog.Write {
	write := &catalog.Write{Table: s.ID}
	if s.paths == nil {
		return write
	}
	for _, change := range s.paths.Changes() {
		c := catalog.Column{Name: change.Name, Type: change.Type.String()}
		if change.Position >= 0 {
			c.ID = s.Schema.Columns[change.Position].ID
			write.Widen = append(write.Widen, c)
			continue
		}
		c.ID, c.Hidden, c.Dynamic = catalog.ProvisionalColumnID(len(write.NewColumns)), c.Name == dynamic.RestColumn, c.Name != dynamic.RestColumn
		write.NewColumns, write.Depends.MaxDynamicColumns = append(write.NewColumns, c), s.Schema.Settings.MaxDynamicColumns
	}
	return write
}

// currentTarget returns the table as the rows so far need it to be.
func (s *Sink) currentTarget() (*build.Target, error) {
	p := s.paths
	if p == nil {
		return s.Target, nil
	}
	changes := p.Changes()
	if !slices.EqualFunc(changes, p.changes, func(a, b dynamic.Change) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }) {
		schema, err := s.Schema.After(s.proposal())
		if err != nil {
			return nil, fmt.Errorf("the types that the documents need: %w", err)
		}
		p.target, p.changes = new(*s.Target), changes
		p.target.Schema = schema
	}
	return p.target, nil
}

// arranged is the loose columns of a block, in the order that its parts will have.
type arranged struct {
	*block
	// places gives each row's place among the rows of all the shares, or None if it was dropped.
	places func() []uint32
	total  int
	// pairs gives, for the column at each position, a place and then the position of its value, rising.
	pairs []func() []uint64
}

func arrangeLoose(b *block, shares []*share) *arranged {
	r := &arranged{block: b, pairs: make([]func() []uint64, b.target.Schema.Stored)}
	for _, sh := range shares {
		sh.first, r.total = r.total, r.total+len(sh.rows)
	}
	r.places = sync.OnceValue(func() []uint32 {
		places := slices.Repeat([]uint32{dynamic.None}, b.rows.Rows)
		for _, sh := range shares {
			for i, row := range sh.rows {
				places[row] = uint32(sh.first + i)
			}
		}
		return places
	})
	for position := range r.pairs {
		if rows := r.values(position).Rows; len(rows) > 0 {
			r.pairs[position] = sync.OnceValue(func() []uint64 { return r.sort(rows) })
		}
	}
	return r
}

func (r *arranged) values(position int) *dynamic.Values {
	return r.loose.Values(r.target.Schema.Columns[position].Name)
}

func (r *arranged) sort(rows []uint32) []uint64 {
	pairs, places := make([]uint64, 0, len(rows)), r.places()
	for i, row := range rows {
		if place := places[row]; place != dynamic.None {
			pairs = append(pairs, uint64(place)<<32|uint64(i))
		}
	}
	const scatterFrom = 32 // one row in so many
	if len(pairs)*scatterFrom < r.total || slices.IsSorted(pairs) {
		slices.Sort(pairs)
		return pairs
	}
	byPlace := make([]uint32, r.total)
	for _, pair := range pairs {
		byPlace[pair>>32] = uint32(pair) + 1
	}
	pairs = pairs[:0]
	for place, value := range byPlace {
		if value > 0 {
			pairs = append(pairs, uint64(place)<<32|uint64(value-1))
		}
	}
	return pairs
}

// between returns a column's pairs for that many places from the first on.
func (r *arranged) between(position, first, count int) []uint64 {
	if r.pairs[position] == nil {
		return nil
	}
	pairs := r.pairs[position]()
	from, _ := slices.BinarySearch(pairs, uint64(first)<<32)
	to, _ := slices.BinarySearch(pairs, uint64(first+count)<<32)
	return pairs[from:to]
}

// gather returns a column for some rows of the block, whose places run from the first on.
func (r *arranged) gather(a *column.Arena, position, first int, rows []uint32) *column.Vector {
	values, positions := r.values(position), rows
	if len(values.Rows) < r.rows.Rows {
		positions = column.Alloc[uint32](a, len(rows))
		for i := range positions {
			positions[i] = dynamic.None
		}
		for _, pair := range r.between(position, first, len(rows)) {
			positions[int(pair>>32)-first] = uint32(pair)
		}
	}
	return values.Gather(a, r.target.Schema.Columns[position].Type, positions)
}

// sparseShare is the [build.Sparse] of one partition.
type sparseShare struct {
	*arranged
	share *share
}

func (s sparseShare) Count(position int) int {
	if len(s.values(position).Rows) == s.rows.Rows {
		return len(s.share.rows)
	}
	return len(s.between(position, s.share.first, len(s.share.rows)))
}

func (s sparseShare) Values(_ context.Context, a *column.Arena, position int) ([]uint32, *column.Vector, error) {
	pairs := s.between(position, s.share.first, len(s.share.rows))
	rows, positions := column.Alloc[uint32](a, len(pairs)), column.Alloc[uint32](a, len(pairs))
	for i, pair := range pairs {
		rows[i], positions[i] = uint32(pair>>32)-uint32(s.share.first), uint32(pair)
	}
	return rows, s.values(position).Gather(a, s.target.Schema.Columns[position].Type, positions), nil
}
