package exec

import (
	"math"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

func (w *window) compute(call plan.WindowCall, args []*column.Vector) (*column.Vector, error) {
	switch call.Name {
	case "":
		return w.aggregate(call, args)
	case "percent_rank", "cume_dist":
		return w.share(call.Name == "cume_dist"), nil
	case "nth_value", "lagInFrame", "leadInFrame":
		return w.neighbour(call, args)
	case "nonNegativeDerivative":
		return w.rises(args), nil
	}
	result, ranks := column.Make[uint64](w.arena, column.UInt64, w.rows.Rows)
	first, peer := w.partitions.from, w.peers.from
	switch call.Name {
	case "row_number":
		for row := range ranks {
			ranks[row] = uint64(uint32(row) - first[row] + 1)
		}
	case "rank":
		for row := range ranks {
			ranks[row] = uint64(peer[row] - first[row] + 1)
		}
	case "dense_rank":
		for row := range ranks {
			if ranks[row] = 1; int(first[row]) != row {
				ranks[row] = ranks[row-1] + uint64(column.Flag(int(peer[row]) == row))
			}
		}
	case "ntile":
		return result, w.tiles(ranks, args[0])
	default:
		return nil, fault.New(fault.LogicalError, "Unknown window function %s", call.Name)
	}
	return result, nil
}

func (w *window) share(cumulative bool) *column.Vector {
	result, shares := column.Make[float64](w.arena, column.Float64, w.rows.Rows)
	for row, first := range w.partitions.from {
		if size := w.partitions.to[row] - first; cumulative {
			shares[row] = float64(w.peers.to[row]-first) / float64(size)
		} else {
			shares[row] = float64(w.peers.from[row]-first) / float64(max(size-1, 1))
		}
	}
	return result
}

// rises returns each value's rise since the row before, for a second or an interval. It is 0 unless time has risen too.
func (w *window) rises(args []*column.Vector) *column.Vector {
	result, rates := column.Make[float64](w.arena, column.Float64, w.rows.Rows)
	values, times, perSecond := args[0], args[1], math.Pow10(args[1].Type.Scale)
	for row, first := range w.partitions.from {
		if rates[row] = 0; row == int(first) || times.Int64(row) <= times.Int64(row-1) {
			continue
		}
		rate := (values.Float64(row) - values.Float64(row-1)) / (float64(times.Int64(row)-times.Int64(row-1)) / perSecond)
		if len(args) > 2 {
			rate *= float64(args[2].Int64(row)) * cast.UnitSeconds(args[2].Type.Unit)
		}
		if rate > 0 {
			rates[row] = rate
		}
	}
	return result
}

// tiles divides each partition into buckets whose sizes differ by one at most, the larger ones first.
func (w *window) tiles(tiles []uint64, buckets *column.Vector) error {
	for row, first := range w.partitions.from {
		count := buckets.Int64(row)
		if count <= 0 {
			return fault.New(fault.BadArguments, "The argument of ntile must be above 0, and is %d", count)
		}
		place, size := int64(uint32(row)-first), int64(w.partitions.to[row]-first)
		small, larger := size/count, size%count
		if place < larger*(small+1) {
			tiles[row] = uint64(place/(small+1) + 1)
		} else {
			tiles[row] = uint64((place-larger)/small + 1)
		}
	}
	return nil
}

// neighbour returns the value of another row of each frame, or the default if the frame lacks that row.
func (w *window) neighbour(call plan.WindowCall, args []*column.Vector) (*column.Vector, error) {
	frames, rows := w.frames(call.Frame), w.rows.Rows
	fallback, places := column.Default(call.Type, 1), column.Alloc[uint32](w.arena, rows)
	if len(args) > 2 {
		fallback = args[2]
	}
	for row := range places {
		offset := int64(1)
		if len(args) > 1 {
			offset = args[1].Int64(row)
		}
		if least := int64(column.Flag(call.Name == "nth_value")); offset < least {
			return nil, fault.New(fault.BadArguments, "The offset of %s must be at least %d, and is %d", call.Name, least, offset)
		}
		offset = min(offset, int64(rows)+1)
		target := int64(row) + offset
		switch call.Name {
		case "lagInFrame":
			target = int64(row) - offset
		case "nth_value":
			target = int64(frames.from[row]) + offset - 1
		}
		if target < int64(frames.from[row]) || target >= int64(frames.to[row]) {
			target = int64(rows + min(row, fallback.Len()-1))
		}
		places[row] = uint32(target)
	}
	return column.Concat(w.arena, call.Type, args[0], fallback).Gather(w.arena, places), nil
}

// aggregate computes an aggregate function once for each distinct frame.
func (w *window) aggregate(call plan.WindowCall, args []*column.Vector) (*column.Vector, error) {
	frames, distinct := w.frames(call.Frame), spans{}
	places, covered := column.Alloc[uint32](w.arena, w.rows.Rows), 0
	for row := range places {
		if row == 0 || frames.from[row] != frames.from[row-1] || frames.to[row] != frames.to[row-1] {
			distinct.from, distinct.to = append(distinct.from, frames.from[row]), append(distinct.to, frames.to[row])
			covered += int(frames.to[row] - frames.from[row])
		}
		places[row] = uint32(len(distinct.from) - 1)
	}
	results, inputs := column.NewBuilder(nil, call.Type, len(distinct.from)), column.Batch{Columns: args, Rows: w.rows.Rows}
	const rowsPerFold = 16 // adding that many rows costs about as much as folding one step
	compute := w.aggregateEach
	if call.Frame.Start.Unbounded && covered > rowsPerFold*len(distinct.from) && !call.Frame.End.Unbounded {
		compute = w.aggregateRunning
	}
	if err := compute(call, inputs, distinct, results); err != nil {
		return nil, err
	}
	return results.Vector().Gather(w.arena, places), nil
}

// eachBlock gives each frame's rows to a group of its own, for a block of frames at a time.
func (w *window) eachBlock(call plan.WindowCall, inputs column.Batch, frames spans, done func(block states, first, count int) error) error {
	const blockFrames = 1024
	block := states{call.Function.New()}
	rows, groups := column.Alloc[uint32](w.arena, column.BatchRows)[:0], column.Alloc[uint32](w.arena, column.BatchRows)[:0]
	mark := w.arena.Mark()
	flush := func() error {
		defer w.arena.Rewind(mark)
		if w.ctx.Err() != nil {
			return w.cancellation()
		}
		err := block[0].Add(w.arena, groups, inputs.Gather(w.arena, rows).Columns)
		rows, groups = rows[:0], groups[:0]
		return err
	}
	for first := 0; first < len(frames.from); first += blockFrames {
		count := min(blockFrames, len(frames.from)-first)
		block.reset()
		block.grow(count)
		for group := range count {
			for row := frames.from[first+group]; row < frames.to[first+group]; row++ {
				if rows, groups = append(rows, row), append(groups, uint32(group)); len(rows) < cap(rows) {
					continue
				}
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if err := flush(); err != nil {
			return err
		}
		if err := done(block, first, count); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) appendResults(results *column.Builder, s states, count int) error {
	defer w.arena.Rewind(w.arena.Mark())
	finished, err := s[0].Finish(w.arena, 0, count)
	if err == nil {
		results.AppendVector(finished)
	}
	return err
}

func (w *window) aggregateEach(call plan.WindowCall, inputs column.Batch, frames spans, results *column.Builder) error {
	return w.eachBlock(call, inputs, frames, func(block states, _, count int) error { return w.appendResults(results, block, count) })
}

// aggregateRunning is for frames that only grow: it aggregates the rows that each adds, and folds those steps together.
func (w *window) aggregateRunning(call plan.WindowCall, inputs column.Batch, frames spans, results *column.Builder) error {
	steps := spans{column.Alloc[uint32](w.arena, len(frames.from)), frames.to}
	restarts := func(i int) bool { return i == 0 || frames.from[i] != frames.from[i-1] }
	for i, from := range frames.from {
		if steps.from[i] = from; !restarts(i) {
			steps.from[i] = frames.to[i-1]
		}
	}
	running, into := states{call.Function.New()}, []uint32{0}
	return w.eachBlock(call, inputs, steps, func(block states, first, count int) error {
		for i := range count {
			if restarts(first + i) {
				running.reset()
				running.grow(1)
			}
			running.merge(into, block, i)
			if err := w.appendResults(results, running, 1); err != nil {
				return err
			}
		}
		return nil
	})
}
