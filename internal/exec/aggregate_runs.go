package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	partitionBits = 8
	partitions    = 1 << partitionBits
)

// groupRun is rows or partial groups, ordered by partition.
type groupRun struct {
	starts []uint32
	// rows holds the packed keys and, unless the run is of states, the arguments.
	rows     column.Batch
	hashes   []uint64 // kept only for text, where they cost more to compute than to keep
	ofStates bool
	states   states
	// spilled replaces the three above with a batch per partition, its states serialized.
	spilled []spilled
}

// newRun copies rows, whose first column is the packed key, in order of partition. It returns that order too.
func (own *groupingThread) newRun(a *column.Arena, rows column.Batch) (run groupRun, order []uint32) {
	hashes, partitionOf := hashtable.Hash(a, rows.Columns[0]), column.Alloc[uint8](a, rows.Rows)
	for row, hash := range hashes {
		partitionOf[row] = uint8(hash >> (64 - partitionBits))
	}
	order, run.starts = groupRows(a, partitionOf, partitions)
	run.rows = rows.Gather(&own.runArena, order)
	if own.codec.KeyType().Width() == 0 {
		run.hashes = column.Alloc[uint64](&own.runArena, len(order))
		column.GatherValues(run.hashes, hashes, order)
	}
	own.runBytes += run.rows.Size() + 8*len(run.hashes)
	return run, order
}

func (own *groupingThread) spillRuns(a *column.Arena) (err error) {
	if own.file == nil {
		if own.file, err = own.newSpillFile(); err != nil {
			return err
		}
	}
	for i, run := range own.runs {
		if run.spilled != nil {
			continue
		}
		places := make([]spilled, partitions)
		for p := range places {
			mark, from, to := a.Mark(), int(run.starts[p]), int(run.starts[p+1])
			piece := run.rows.Slice(from, to)
			for _, accumulator := range run.states {
				piece.Columns = append(slices.Clip(piece.Columns), aggregate.States(a, column.String, accumulator, from, to))
			}
			if places[p], err = own.file.write(a, piece); err != nil {
				return err
			}
			a.Rewind(mark)
		}
		own.runs[i] = groupRun{starts: run.starts, ofStates: run.ofStates, spilled: places}
	}
	own.dropRuns()
	return nil
}

// partitionTable is where a thread aggregates one partition after another.
type partitionTable struct {
	hashtable.Table
	states states
	held   memory.Holding
}

func (g *grouping) finishPartitions(all []*groupingThread, out Consumer) error {
	err := g.each(len(all), len(all), func(t *Thread, i int) error {
		all[i].retire(t.Arena)
		return nil
	})
	if err != nil {
		return err
	}
	tables := newPerThread(g.executor, func() *partitionTable {
		return &partitionTable{hashtable.NewTable(g.codec.KeyType()), g.newStates(), memory.Holding{Budget: g.Budget}}
	})
	defer func() {
		for _, table := range tables.all() {
			table.held.Release()
		}
	}()
	return g.each(partitions, partitions, func(t *Thread, p int) error {
		table := tables.get(t)
		table.Reset()
		table.states.reset()
		for _, own := range all {
			for i := range own.runs {
				if err := own.fold(t.Arena, table, &own.runs[i], p); err != nil {
					return err
				}
			}
		}
		return g.emitGroups(t, table.Table, table.states, out)
	})
}

// fold adds one partition of a run to the table.
func (own *groupingThread) fold(a *column.Arena, table *partitionTable, run *groupRun, p int) (err error) {
	defer a.Rewind(a.Mark())
	from, to := int(run.starts[p]), int(run.starts[p+1])
	if from == to {
		return nil
	}
	var hashes []uint64
	var piece column.Batch
	switch {
	case run.spilled == nil:
		if piece = run.rows.Slice(from, to); run.hashes != nil {
			hashes = run.hashes[from:to]
		}
	case run.ofStates:
		types := slices.Concat(own.rowTypes()[:1], slices.Repeat([]*column.Type{column.String}, len(table.states)))
		piece, err = run.spilled[p].read(a, types)
	default:
		piece, err = run.spilled[p].read(a, own.rowTypes())
	}
	if err != nil {
		return err
	}
	groups := column.Alloc[uint32](a, piece.Rows)
	table.Insert(a, piece.Columns[0], hashes, groups)
	table.states.grow(table.Len())
	switch {
	case !run.ofStates:
		inputs := column.Batch{Columns: make([]*column.Vector, len(own.types)), Rows: piece.Rows}
		for i, position := range own.carried {
			inputs.Columns[position] = piece.Columns[1+i]
		}
		err = own.update(a, table.states, groups, inputs)
	case run.spilled == nil:
		table.states.merge(groups, run.states, from)
	default:
		for i := 0; i < len(table.states) && err == nil; i++ {
			err = mergeStates(table.states[i], groups, piece.Columns[1+i])
		}
	}
	if err != nil {
		return err
	}
	return table.held.Resize(table.Size() + table.states.size())
}
