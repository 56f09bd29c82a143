package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "intervalLengthSum", Syntax: "start, end", nulls: defaultIfNone,
		Summary: "Gives the length that the intervals cover, counting overlaps once.",
		bind: func(c *call) (*Function, error) {
			t, result := c.args[0], column.UInt64
			if t.IsFloat() {
				result = column.Float64
			}
			return modelled(result, coverModel{spans{of: t}}), c.requireSpan(t.Kind == column.KindDate || t.Kind == column.KindDateTime)
		}})
	register(Definition{Name: "maxIntersections", Syntax: "start, end", Summary: "Counts the most intervals that overlap at one point.",
		bind: func(c *call) (*Function, error) {
			return modelled(column.UInt64, overlapModel{spans{of: c.args[0]}, false}), c.requireSpan(false)
		}})
	register(Definition{Name: "maxIntersectionsPosition", Syntax: "start, end", Summary: "Gives the first point at which the most intervals overlap.",
		bind: func(c *call) (*Function, error) {
			return modelled(c.args[0], overlapModel{spans{of: c.args[0]}, true}), c.requireSpan(false)
		}})
}

func (c *call) requireSpan(allowed bool) error {
	if t := c.args[0]; !allowed && !isWordInteger(t) && !t.IsFloat() {
		return c.illegalType(0, "a float or an integer of up to 64 bits")
	}
	return c.require(func(t *column.Type) bool { return t.Kind == c.args[0].Kind }, "of the first argument's type", 1, 2)
}

// spans is the part of a model whose state is intervals as appendNumbers has them: each is two
// words that order as its start and its end do.
type spans struct {
	pairList
	of *column.Type
}

func (m spans) signBit() uint64 { return uint64(column.Flag(m.of.IsSigned())) << 63 }

func (m spans) Add(a *column.Arena, states [][]event, groups []uint32, args []*column.Vector) {
	if m.of.IsFloat() {
		trianglesModel{}.Add(a, states, groups, args)
		return
	}
	ends, sign := words(a, args[1]), m.signBit()
	for row, start := range words(a, args[0]) {
		push(&states[groups[row]], event{start ^ sign, ends[row] ^ sign})
	}
}

type coverModel struct{ spans }

func (m coverModel) Finish(_ *column.Arena, s *[]event, out *column.Builder) {
	all := *s
	for i, span := range all {
		all[i] = event{min(span[0], span[1]), max(span[0], span[1])}
	}
	sortEvents(all)
	whole, fractional := uint64(0), 0.0
	for len(all) > 0 {
		start, end := all[0][0], all[0][1]
		for ; len(all) > 0 && all[0][0] <= end; all = all[1:] {
			end = max(end, all[0][1])
		}
		if start != end {
			whole, fractional = whole+end-start, fractional+(floatOfRank(end)-floatOfRank(start))
		}
	}
	if m.of.IsFloat() {
		appendFloat(out, fractional)
	} else {
		column.Append(out, whole)
	}
}

type overlapModel struct {
	spans
	position bool
}

func (m overlapModel) Finish(a *column.Arena, s *[]event, out *column.Builder) {
	const closes, opens = 0, 1 // an interval does not hold its end
	edges := column.Alloc[event](a, 2*len(*s))
	for i, span := range *s {
		edges[2*i], edges[2*i+1] = event{span[0], opens}, event{span[1], closes}
	}
	sortEvents(edges)
	open, most, at := int64(0), int64(0), uint64(0)
	for _, edge := range edges {
		if open += 2*int64(edge[1]) - 1; open > most {
			most, at = open, edge[0]
		}
	}
	switch {
	case !m.position || most == 0:
		appendFloat(out, float64(most))
	case m.of.IsFloat():
		appendFloat(out, floatOfRank(at))
	default:
		out.AppendInt64(int64(at ^ m.signBit()))
	}
}
