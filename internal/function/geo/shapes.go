package geo

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("pointInEllipses", "x, y, x0, y0, a0, b0, ...", "Tests whether a point is in any of the ellipses, each a centre and two half-axes.", bindEllipses)
	family.Add("pointInPolygon", "point, polygon, ...", "Tests whether a point is in a ring and in none of the holes after it, or in an array of such.", bindPolygon)
}

func bindEllipses(call *function.Call) (function.Overload, error) {
	if len(call.Arguments)%4 != 2 {
		return function.Overload{}, fault.New(fault.NumberOfArgumentsDoesntMatch, "Function %s takes a point, and four numbers for each ellipse", call.Name)
	}
	if i := slices.IndexFunc(call.Types(), func(t *column.Type) bool { return !isFloat64(t) }); i >= 0 {
		return function.Overload{}, call.IllegalType(i, "a Float64")
	}
	return kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
		x, y := args[0].Float64(row), args[1].Float64(row)
		for e := args[2:]; len(e) > 0; e = e[4:] {
			if square((x-e[0].Float64(row))/e[2].Float64(row))+square((y-e[1].Float64(row))/e[3].Float64(row)) <= 1 {
				return 1
			}
		}
		return 0
	}), nil
}

// depthOf counts the arrays around a point, or returns -1 for a type that holds none.
func depthOf(t *column.Type) (depth int) {
	for ; t.Kind == column.KindArray; t = t.Elem {
		depth++
	}
	if t.Kind != column.KindTuple || len(t.Fields) != 2 || slices.ContainsFunc(t.Fields, func(f *column.Type) bool { return !kit.IsWord(f) || f.Nullable }) {
		return -1
	}
	return depth
}

const ringDepth, polygonDepth, multiPolygonDepth = 1, 2, 3

func bindPolygon(call *function.Call) (function.Overload, error) {
	if depthOf(call.Type(0)) != 0 {
		return function.Overload{}, call.IllegalType(0, "a tuple of two numbers")
	}
	depth := depthOf(call.Type(1))
	for i := 1; call.Has(i); i++ {
		if depthOf(call.Type(i)) != depth || depth < ringDepth || depth > multiPolygonDepth {
			return function.Overload{}, call.IllegalType(i, "a ring, a polygon or an array of polygons, and like the others")
		}
	}
	return kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
		p, shapes := pointAt(args[0].Resolve(row)), args[1:]
		return column.Flag(p.within(depth, len(shapes), func(i int) (*column.Vector, int) { return shapes[i], row }))
	}), nil
}

type point struct{ x, y float64 }

func pointAt(v *column.Vector, row int) point {
	return point{v.Fields()[0].Float64(row), v.Fields()[1].Float64(row)}
}

// within tests some shapes of one depth: rings are an outline and its holes, and deeper shapes are alternatives.
func (p point) within(depth, count int, shape func(i int) (*column.Vector, int)) bool {
	for i := range count {
		v, row := shape(i)
		elems, from, to := v.Elements(row)
		if depth >= polygonDepth {
			if p.within(depth-1, to-from, func(j int) (*column.Vector, int) { return elems, from + j }) {
				return true
			}
		} else if inside, onEdge := p.locate(elems, from, to); !onEdge && inside != (i == 0) {
			return false
		}
	}
	return depth == ringDepth && count > 0
}

// locate counts the edges of a ring that a ray from the point crosses.
func (p point) locate(ring *column.Vector, from, to int) (inside, onEdge bool) {
	if from == to {
		return false, false
	}
	a := pointAt(ring, to-1)
	for i := from; i < to; i++ {
		b := pointAt(ring, i)
		side := float64((b.x-a.x)*(p.y-a.y)) - float64((b.y-a.y)*(p.x-a.x))
		if side == 0 && p.x >= min(a.x, b.x) && p.x <= max(a.x, b.x) && p.y >= min(a.y, b.y) && p.y <= max(a.y, b.y) {
			return false, true
		}
		if a.y <= p.y && b.y > p.y && side > 0 || a.y > p.y && b.y <= p.y && side < 0 {
			inside = !inside
		}
		a = b
	}
	return inside, false
}
