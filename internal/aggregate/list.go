package aggregate

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	register(Definition{Name: "groupArray", Aliases: []string{"array_agg"}, CaseInsensitive: true, Parameters: "[n]", Syntax: "x",
		ordered: true, bind: bindList(nil), Summary: "Gives an array of the values, or of the first n."})
	register(Definition{Name: "groupArrayLast", Parameters: "n", Syntax: "x", ordered: true, bind: bindList(lastRows),
		Summary: "Gives an array of the last n values."})
	register(Definition{Name: "groupArraySorted", Parameters: "n", Syntax: "x", bind: bindList(leastRows),
		Summary: "Gives an array of the least n values, in order."})
	register(Definition{Name: "groupArraySample", Parameters: "n[, seed]", Syntax: "x", ordered: true, bind: bindSample,
		Summary: "Gives an array of n values taken at random."})
	register(Definition{Name: "groupArrayMovingSum", Parameters: "[window]", Syntax: "x", ordered: true, bind: bindMoving(false),
		Summary: "Gives an array of running sums, each of the last values that fit in the window."})
	register(Definition{Name: "groupArrayMovingAvg", Parameters: "[window]", Syntax: "x", ordered: true, bind: bindMoving(true),
		Summary: "Gives an array of running sums, each divided by the window, which by default is the number of rows."})
	register(Definition{Name: "groupConcat", Aliases: []string{"group_concat", "string_agg"}, CaseInsensitive: true,
		Parameters: "[separator[, n]]", Syntax: "x[, separator]", ordered: true, bind: bindConcat,
		Summary: "Joins the text of the values, or of the first n."})
}

// listModel keeps rows in order. Its state is a count of rows, and then each one's values.
type listModel struct {
	types []*column.Type
	limit int
	// choose returns the rows to keep, at most limit. If nil, they are the first.
	choose func(a *column.Arena, rows column.Batch, limit int) []uint32
	// seed, if not 0, gives each row a last value: a UInt64 drawn at random.
	seed uint64
	// render gives the result of a group's rows. If nil, it is an array of the first column.
	render func(rows column.Batch, out *column.Builder)
}

type packedRows struct {
	data  []byte
	count int
	draws uint64
}

func bindList(choose func(*column.Arena, column.Batch, int) []uint32) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		limit, err := c.limit(0)
		return modelled(column.ArrayOf(c.args[0]), listModel{types: c.args, limit: limit, choose: choose}), err
	}
}

func lastRows(a *column.Arena, rows column.Batch, limit int) []uint32 {
	return column.Sequence(a, rows.Rows)[max(0, rows.Rows-limit):]
}

func leastRows(a *column.Arena, rows column.Batch, limit int) []uint32 {
	return column.SortOrder(a, []column.SortKey{{Values: rows.Columns[len(rows.Columns)-1]}}, rows.Rows)[:min(limit, rows.Rows)]
}

func bindSample(c *call) (*Function, error) {
	limit, limitErr := c.limit(0)
	seed, seedErr := c.integer(1, rand.Int64(), 0, math.MaxInt64, fault.BadArguments)
	return modelled(column.ArrayOf(c.args[0]), listModel{
		types: []*column.Type{c.args[0], column.UInt64}, limit: limit, seed: mix(uint64(seed)) | 1,
		choose: func(a *column.Arena, rows column.Batch, limit int) []uint32 {
			chosen := leastRows(a, rows, limit)
			slices.Sort(chosen)
			return chosen
		},
	}), cmp.Or(limitErr, seedErr)
}

func (m listModel) Size(s *packedRows) int { return cap(s.data) }

func (m listModel) Add(a *column.Arena, states []packedRows, groups []uint32, args []*column.Vector) {
	for row, group := range groups {
		s := &states[group]
		if m.choose == nil && s.count >= m.limit {
			continue
		}
		start := len(s.data)
		s.data, s.count = packRow(s.data, args, row), s.count+1
		if m.seed != 0 {
			s.data, s.draws = binary.LittleEndian.AppendUint64(s.data, xxh3.HashSeed(s.data[start:], m.seed+s.draws)), s.draws+1
		}
		if m.overfull(s) {
			m.trim(a, s)
		}
	}
}

func (m listModel) overfull(s *packedRows) bool {
	const slack = 128
	return s.count/2 > m.limit+slack
}

// rows returns the rows that count.
func (m listModel) rows(a *column.Arena, s *packedRows) column.Batch {
	b, data := column.NewBatchBuilder(a, m.types, s.count), s.data
	for b.Rows = 0; b.Rows < s.count; b.Rows++ {
		for _, values := range b.Columns {
			data = unpack(values, data)
		}
	}
	if m.choose == nil {
		return b.Batch().Slice(0, min(m.limit, s.count))
	}
	return b.Batch().Gather(a, m.choose(a, b.Batch(), m.limit))
}

func (m listModel) trim(a *column.Arena, s *packedRows) {
	if a != nil {
		defer a.Rewind(a.Mark())
	}
	rows := m.rows(a, s)
	s.data, s.count = s.data[:0], rows.Rows
	for row := range rows.Rows {
		s.data = packRow(s.data, rows.Columns, row)
	}
}

func (m listModel) Merge(s, later *packedRows) {
	if s.data, s.count = joined(s.data, later.data), s.count+later.count; m.overfull(s) {
		m.trim(nil, s)
	}
}

func (m listModel) Encode(dst []byte, s *packedRows) []byte {
	if s.count > m.limit {
		m.trim(nil, s)
	}
	return append(appendCount(dst, s.count), s.data...)
}

func (m listModel) Decode(s *packedRows, r *reader) {
	s.count = r.count()
	for range s.count {
		for _, t := range m.types {
			s.data = append(s.data, r.packed(t)...)
		}
	}
}

func (m listModel) Finish(a *column.Arena, s *packedRows, out *column.Builder) {
	switch {
	case m.render != nil:
		m.render(m.rows(a, s), out)
		return
	case m.choose == nil:
		for i, data := 0, s.data; i < min(s.count, m.limit); i++ {
			data = unpack(out.Elems(), data)
		}
	default:
		out.Elems().AppendVector(m.rows(a, s).Columns[0])
	}
	out.EndList()
}

func bindMoving(average bool) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		window, err := c.limit(0)
		if err = cmp.Or(err, c.require((*column.Type).IsNumber, "a number", 0, 1)); err != nil {
			return nil, err
		}
		t := sumType(c.args[0])
		if average && t.Kind != column.KindDecimal {
			t = column.Float64
		}
		return modelled(column.ArrayOf(t), listModel{types: c.args, limit: unlimited, render: func(rows column.Batch, out *column.Builder) {
			divisor := 1
			if average {
				if divisor = window; window == unlimited {
					divisor = rows.Rows
				}
			}
			appendMoving(out.Elems(), rows.Columns[0], window, divisor)
			out.EndList()
		}}), nil
	}
}

func appendMoving(out *column.Builder, v *column.Vector, window, divisor int) {
	if out.Type().IsFloat() {
		running := make([]float64, v.Len()+1)
		for i := range v.Len() {
			running[i+1] = running[i] + v.Float64(i)
			column.Append(out, (running[i+1]-running[max(0, i+1-window)])/float64(divisor))
		}
		return
	}
	var sum, quotient wide.Int
	for i := range v.Len() {
		entering := wide.Load(v, i)
		if sum.Add(&sum, &entering); i >= window {
			leaving := wide.Load(v, i-window)
			sum.Sub(&sum, &leaving)
		}
		copy(out.ExtendRaw(1), column.AsBytes(quotient.SDiv(&sum, &wide.Int{uint64(divisor)})[:]))
	}
}

func bindConcat(c *call) (*Function, error) {
	separator, separatorErr := c.text(0)
	limit, limitErr := c.limit(1)
	printValue := textcodec.NewPrinter(c.args[0], textcodec.Plain, textcodec.NewOptions(nil))
	return modelled(column.String, listModel{types: c.args, limit: limit, render: func(rows column.Batch, out *column.Builder) {
		text := out.Buffer()
		for row := range rows.Rows {
			if row > 0 && len(rows.Columns) > 1 {
				text = append(text, rows.Columns[1].Bytes(row)...)
			} else if row > 0 {
				text = append(text, separator...)
			}
			text = printValue(text, rows.Columns[0], row)
		}
		out.EndString(text)
	}}), cmp.Or(separatorErr, limitErr, c.require((*column.Type).IsString, "a string", 1, len(c.args)))
}
