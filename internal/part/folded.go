package part

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/storage"
)

// A folded column stores only the rows that have a value. Its blocks are runs: each holds the row
// numbers and the values of some whole granules. Reading a granule decodes its run's row numbers, so
// longer runs save marks and cost time.
const (
	runValues = 1024
	runBytes  = 64 << 10
)

// run is the granules of a folded column's block, from one up to another.
type run struct{ from, to int }

// Fold encodes all of a column of that many rows, in place of [Encoder.Add]. The flat vector holds
// the values of the rising rows given, and the others are NULL or empty.
func (e *Encoder) Fold(count int, rows []uint32, values *column.Vector) {
	work := takeWorkspace()
	defer work.release()
	s, values := e.streams[0], values.WithType(e.typ)
	e.rows, e.filled, e.runs = count, len(rows), []run{}
	granuleOf := func(i int) int { return int(rows[i]) / e.granuleRows }
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && to-from < runValues && (to == from || values.Slice(from, to).Size() < runBytes) {
			granule := granuleOf(to)
			to += sort.Search(len(rows)-to, func(i int) bool { return granuleOf(to+i) > granule })
		}
		work.begin()
		work.appendCount(to - from)
		work.integers(widen(work.arena, rows[from:to]), 0)
		s.bounds.Add(work.vector(values.Slice(from, to)))
		s.emit(work, &s.marks.blocks, &s.compression)
		e.runs = append(e.runs, run{granuleOf(from), granuleOf(to-1) + 1})
		work.arena.Rewind(column.Mark{})
	}
	s.plainBytes = int64(values.Size())
}

// SetFilled records how many rows have a value, for [ColumnInfo.Filled].
func (e *Encoder) SetFilled(rows int) { e.filled = rows }

func appendRuns(dst []byte, runs []run) []byte {
	dst, end := appendCount(dst, len(runs)), 0
	for _, r := range runs {
		dst, end = appendCount(appendCount(dst, r.from-end), r.to-r.from), r.to
	}
	return dst
}

func (r *Reader) parseFolded(in *input, id uint32, t *column.Type) *Column {
	require(t.Nullable || t.Kind == column.KindArray, "its type cannot be folded")
	runs, end := make([]run, in.count(len(in.data))), 0
	for i := range runs {
		from := end + in.count(r.Granules()-end)
		end = from + in.count(r.Granules()-from)
		require(end > from, "a run is empty")
		runs[i] = run{from, end}
	}
	c := &Column{Type: t, reader: r, id: id, runs: runs, missing: column.Default(t, 1).Base()}
	c.parse(&input{in.counted()}, len(runs), r.dataBytes)
	c.packedBounds = in.counted()
	return c
}

// IsFolded reports whether the column stores only the rows that have a value.
func (c *Column) IsFolded() bool { return c.runs != nil }

// runAt returns the first run that ends after a granule, and whether it holds the granule.
func (c *Column) runAt(granule int) (int, bool) {
	i := sort.Search(len(c.runs), func(i int) bool { return c.runs[i].to > granule })
	return i, i < len(c.runs) && c.runs[i].from <= granule
}

func (c *Column) foldedBytes(granule int) int {
	i, found := c.runAt(granule)
	if !found {
		return 0
	}
	return c.blocks[i].length / (c.runs[i].to - c.runs[i].from)
}

func (c *Column) appendFoldedRanges(ranges []storage.Range, from, to int) []storage.Range {
	for i, _ := c.runAt(from); from < to && i < len(c.runs) && c.runs[i].from < to; i++ {
		ranges = appendRange(ranges, c.blocks[i])
	}
	return ranges
}

// granuleBounds turns the runs' bounds into the granules'.
func (c *Column) granuleBounds(runs *BoundsBuilder) Bounds {
	runs.add(nil, -1, nil, -1, 0)
	all, zones := runs.Bounds(), slices.Repeat([]uint32{uint32(len(c.runs))}, c.reader.Granules())
	holds := slices.Repeat([]uint8{HoldsNull}, len(zones))
	for i, r := range c.runs {
		for granule := r.from; granule < r.to; granule++ {
			zones[granule], holds[granule] = uint32(i), all.Holds[i]|HoldsNull
		}
	}
	return Bounds{all.Min.Gather(nil, zones), all.Max.Gather(nil, zones), holds}
}

// readRun returns the rows of a run that lie from one up to another, and their values.
func (c *Column) readRun(ctx context.Context, a *column.Arena, i, first, end int) (rows []uint32, values *column.Vector, _ error) {
	d, err := c.readBlock(ctx, a, c.blocks[i])
	if err != nil {
		return nil, nil, err
	}
	err = parse(func() {
		count := d.count(d.largest)
		rows = selectIntegers[uint32](&d, count, nil, 0)
		from := sort.Search(count, func(i int) bool { return int(rows[i]) >= first })
		to := from + sort.Search(count-from, func(i int) bool { return int(rows[from+i]) >= end })
		rows, values = rows[from:to], d.vector(c.Type, count, nil).Slice(from, to)
		for j, row := range rows {
			require(int(row) >= first && int(row) < min(end, c.reader.rows) && (j == 0 || row > rows[j-1]), "its rows are out of order")
		}
	})
	if err != nil {
		return nil, nil, damaged(c.reader.object, err, "run %d of column %d", i, c.id)
	}
	return rows, values, nil
}

// readFolded returns codes into the few values that a granule has, so that functions work once on each.
func (c *Column) readFolded(ctx context.Context, a *column.Arena, granule int, wanted []uint32) (*column.Vector, error) {
	first, count := granule*c.reader.granuleRows, c.reader.RowsIn(granule)
	var rows []uint32
	var values *column.Vector
	if i, found := c.runAt(granule); found {
		var err error
		if rows, values, err = c.readRun(ctx, a, i, first, first+count); err != nil {
			return nil, err
		}
	}
	if len(rows) == 0 {
		return c.missing.Repeat(0, selectedCount(count, wanted)), nil
	}
	codes := column.AllocZeroed[uint32](a, selectedCount(count, wanted))
	for i, row := range rows {
		at, found := int(row)-first, true
		if wanted != nil {
			at, found = slices.BinarySearch(wanted, uint32(at))
		}
		if found {
			codes[at] = uint32(i + 1)
		}
	}
	return column.FromCodes(column.Concat(a, c.Type, c.missing, values), codes), nil
}

// EachRun passes all that a folded column holds to yield, in order: some rows, and their values.
// Both are valid only during the call.
func (c *Column) EachRun(ctx context.Context, a *column.Arena, yield func(rows []uint32, values *column.Vector)) error {
	if err := c.reader.Prefetch(ctx, c.AppendRanges(nil, 0, c.reader.Granules())); err != nil {
		return err
	}
	for i := range c.runs {
		mark := a.Mark()
		rows, values, err := c.readRun(ctx, a, i, 0, math.MaxInt)
		if err != nil {
			return err
		}
		yield(rows, values)
		a.Rewind(mark)
	}
	return nil
}

// Info describes the stored column with an id, if the part has it.
func (r *Reader) Info(id uint32) (ColumnInfo, bool) {
	if i, ok := r.find(id); ok {
		return r.columns[i].ColumnInfo, true
	}
	return ColumnInfo{}, false
}
