package aggregate

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	registerQuantile(quantileKind{"ExactWeighted", "x, weight", "exactly, counting each value as many times as its weight.", sameType,
		func(c *call, q quantiles) (*Function, error) {
			return weighing{q: q, key: c.args[0], place: placeBelow}.function(), nil
		}})
	registerQuantile(quantileKind{"InterpolatedWeighted", "x, weight", "on a line through the values, each set at the middle of its weight.", sameType,
		func(c *call, q quantiles) (*Function, error) {
			w := weighing{q: q, key: c.args[0]}
			return w.rendering(w.interpolate), nil
		}})
	single := func(*column.Type) *column.Type { return column.Float32 }
	for suffix, syntax := range map[string]string{"": "x", "Weighted": "x, weight"} {
		registerQuantile(quantileKind{"Timing" + suffix, syntax, "of whole numbers from 0 to 30,000, such as milliseconds.", single,
			func(c *call, q quantiles) (*Function, error) {
				return weighing{q, column.Float32, roundTiming, placeTiming(len(c.args) > 1)}.function(), c.require(isPlainNumber, "a number", 0, 1)
			}})
		registerQuantile(quantileKind{"BFloat16" + suffix, syntax, "of the values cut to 8 significant bits.", sameOr(column.Float64),
			func(_ *call, q quantiles) (*Function, error) {
				return weighing{q, column.Float32, roundBFloat16, placeBelow}.function(), nil
			}})
	}
}

func roundTiming(value float64) float32 {
	const longest = 30000
	if value < 0 {
		return float32(math.NaN())
	}
	return float32(min(math.Trunc(value), longest))
}

func roundBFloat16(value float64) float32 {
	return math.Float32frombits(math.Float32bits(float32(value)) &^ math.MaxUint16)
}

// placeTiming follows ClickHouse, which rounds the other way once it has more than a few values.
func placeTiming(weighted bool) placing {
	few := uint64(5670)
	if weighted {
		few = 31
	}
	return func(level float64, count uint64) uint64 {
		if count <= few {
			return placeAbove(level, count)
		}
		return placeBelow(level, count)
	}
}

// weighing finds quantiles from the total weight of each distinct value. Its state is keyed's, over counts.
type weighing struct {
	q     quantiles
	key   *column.Type
	round func(float64) float32 // makes the key, or NaN to skip the row; nil to keep the value
	place placing
}

func (w weighing) function() *Function { return w.rendering(w.render) }

func (w weighing) rendering(render func(*column.Arena, members) (*column.Vector, error)) *Function {
	return keying{keys: []*column.Type{w.key}, newInner: func() store { return new(weights) },
		split: w.split, sorted: true, render: render}.function(w.q.result)
}

func (w weighing) split(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error) {
	args = slices.Clone(args)
	if w.round != nil {
		keys, out := column.Make[float32](a, w.key, to.rows)
		for row, value := range storedFloats(a, args[0]) {
			out[row] = w.round(value)
		}
		args[0] = keys
	}
	if w.key.IsFloat() {
		values := floats(a, args[0])
		if slices.ContainsFunc(values, math.IsNaN) {
			rows := slices.DeleteFunc(column.Sequence(a, to.rows), func(row uint32) bool { return math.IsNaN(values[row]) })
			to, args = to.gather(a, rows), column.Batch{Columns: args}.Gather(a, rows).Columns
		}
	}
	return to, args, nil
}

func (w weighing) render(a *column.Arena, m members) (*column.Vector, error) {
	out, running := column.NewBuilder(a, w.q.result, m.groups()), column.Values[uint64](m.results.Copy(a))
	for group := range m.groups() {
		from, to := m.of(group)
		total := uint64(0)
		for i := from; i < to; i++ {
			total += min(running[i], math.MaxUint64-total)
			running[i] = total
		}
		w.q.emit(out, total == 0, func(level float64, out *column.Builder) {
			i, _ := slices.BinarySearch(running[from:to], w.place(level, total)+1)
			if w.round == nil {
				out.AppendRow(m.keys[0], from+i)
			} else {
				appendFloat(out, m.keys[0].Float64(from+i))
			}
		})
	}
	return out.Vector(), nil
}

// weights counts each row as many times as its argument says, or once if it has none.
type weights struct{ total counts }

func (s *weights) grow(groups int)                        { s.total.grow(groups) }
func (s *weights) reset()                                 { s.total.reset() }
func (s *weights) size() int                              { return s.total.size() }
func (s *weights) encode(dst []byte, group uint32) []byte { return s.total.encode(dst, group) }
func (s *weights) decode(group uint32, r *reader)         { s.total.decode(group, r) }

func (s *weights) merge(into []uint32, other store, from int) {
	s.total.merge(into, &other.(*weights).total, from)
}

func (s *weights) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	return s.total.finish(a, from, to)
}

func (s *weights) add(a *column.Arena, to target, args []*column.Vector) error {
	if len(args) == 0 {
		return s.total.add(a, to, nil)
	}
	sumByGroup(s.total.of, to.each(a), words(a, args[0]))
	return nil
}

// interpolate sets each value at the middle of its weight, and draws lines between them.
func (w weighing) interpolate(a *column.Arena, m members) (*column.Vector, error) {
	out, middles := column.NewBuilder(a, w.q.result, m.groups()), numbers[float64](a, m.results)
	for group := range m.groups() {
		from, to := m.of(group)
		places, total := middles[from:to], 0.0
		for i, weight := range places {
			places[i], total = total+weight/2, total+weight
		}
		for i := range places {
			places[i] /= total
		}
		w.q.emit(out, total == 0, func(level float64, out *column.Builder) {
			i, exact := slices.BinarySearch(places, level)
			if exact || i == 0 || i == len(places) {
				out.AppendRow(m.keys[0], min(from+i, to-1))
				return
			}
			low, high := m.keys[0].Float64(from+i-1), m.keys[0].Float64(from+i)
			appendFloat(out, low+(high-low)/(places[i]-places[i-1])*(level-places[i-1]))
		})
	}
	return out.Vector(), nil
}
