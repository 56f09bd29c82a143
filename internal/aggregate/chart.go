package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "histogram", Parameters: "bins", Syntax: "x",
		Summary: "Gives the lower bound, upper bound and height of at most that many bins, fitted to the values.",
		bind: func(c *call) (*Function, error) {
			bins, err := c.integer(0, 0, 1, 250, fault.ParameterOutOfBound)
			result := column.ArrayOf(column.TupleOf(column.Float64, column.Float64, column.Float64))
			return modelled(result, histogramModel{int(bins)}), cmp.Or(err, c.require(isPlainNumber, "a number", 0, 1))
		}})
	register(Definition{Name: "largestTriangleThreeBuckets", Aliases: []string{"lttb"}, Parameters: "n", Syntax: "x, y",
		Summary: "Gives the n points that best keep the look of a line chart.",
		bind: func(c *call) (*Function, error) {
			n, err := c.integer(0, 0, 0, math.MaxInt64, fault.BadArguments)
			point := column.TupleOf(coordinate(c.args[0]), coordinate(c.args[1]))
			return modelled(column.ArrayOf(point), trianglesModel{n: int(n)}), cmp.Or(err, c.require(isNumberOrTime, "a number or a time", 0, 2))
		}})
}

func coordinate(t *column.Type) *column.Type {
	if isTime(t) {
		return t
	}
	return column.Float64
}

// histogramModel joins the nearest centroids when there are too many, after Ben-Haim and Tom-Tov.
// Its state is the least and greatest values, as Float64s, and the centroids.
type histogramModel struct{ bins int }

type histogram struct {
	centroids []centroid
	low, high float64
}

func (m histogramModel) Size(s *histogram) int { return 16 * cap(s.centroids) }

func (m histogramModel) Add(a *column.Arena, states []histogram, groups []uint32, args []*column.Vector) {
	for row, value := range floats(a, args[0]) {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			m.Merge(&states[groups[row]], &histogram{[]centroid{{value, 1}}, value, value})
		}
	}
}

func (m histogramModel) Merge(s, later *histogram) {
	if len(later.centroids) == 0 {
		return
	}
	if len(s.centroids) == 0 {
		s.low, s.high = later.low, later.high
	}
	*s = histogram{append(s.centroids, later.centroids...), min(s.low, later.low), max(s.high, later.high)}
	if len(s.centroids) >= 2*m.bins {
		s.centroids = m.compress(s.centroids)
	}
}

func (m histogramModel) compress(all []centroid) []centroid {
	sortCentroids(all)
	for len(all) > 1 {
		nearest := 0
		for i := range len(all) - 1 {
			if all[i+1].mean-all[i].mean < all[nearest+1].mean-all[nearest].mean {
				nearest = i
			}
		}
		if len(all) <= m.bins && all[nearest].mean != all[nearest+1].mean {
			break
		}
		all[nearest] = all[nearest].with(all[nearest+1])
		all = slices.Delete(all, nearest+1, nearest+2)
	}
	return all
}

func (m histogramModel) Encode(dst []byte, s *histogram) []byte {
	return appendCentroids(appendNumber(appendNumber(dst, s.low), s.high), s.centroids)
}

func (m histogramModel) Decode(s *histogram, r *reader) {
	s.low, s.high, s.centroids = readNumber[float64](r), readNumber[float64](r), readCentroids(r)
	r.check(len(s.centroids) < 2*m.bins)
}

func (m histogramModel) Finish(_ *column.Arena, s *histogram, out *column.Builder) {
	all := m.compress(slices.Clone(s.centroids))
	for i, c := range all {
		// A bin reaches halfway to each neighbour, over a line drawn between their weights.
		low, high, lowWeight, highWeight := s.low, s.high, c.weight, c.weight
		if i > 0 {
			low, lowWeight = (all[i-1].mean+c.mean)/2, (all[i-1].weight+3*c.weight)/4
		}
		if i+1 < len(all) {
			high, highWeight = (all[i+1].mean+c.mean)/2, (all[i+1].weight+3*c.weight)/4
		}
		appendFloats(out.Elems(), low, high, (lowWeight+highWeight)/2)
	}
	out.EndList()
}

// trianglesModel is Steinarsson's downsampling. Its state is the points as appendNumbers has them,
// each the floatRank of x and of y.
type trianglesModel struct {
	pairList
	n int
}

func (m trianglesModel) Add(a *column.Arena, states [][]event, groups []uint32, args []*column.Vector) {
	ys := floats(a, args[1])
	for row, x := range floats(a, args[0]) {
		if !math.IsNaN(x) && !math.IsNaN(ys[row]) {
			push(&states[groups[row]], event{floatRank(x), floatRank(ys[row])})
		}
	}
}

func (e event) point() (x, y float64) { return floatOfRank(e[0]), floatOfRank(e[1]) }

func (m trianglesModel) Finish(_ *column.Arena, s *[]event, out *column.Builder) {
	sortEvents(*s)
	for _, chosen := range m.choose(*s) {
		x, y := chosen.point()
		appendFloats(out.Elems(), x, y)
	}
	out.EndList()
}

func (m trianglesModel) choose(points []event) []event {
	if len(points) <= m.n {
		return points
	}
	chosen, final := []event{points[0]}, points[len(points)-1]
	// The first and last points have a bucket each, and the others share the rest.
	width := float64(len(points)-2) / float64(m.n-2)
	start := func(bucket int) int { return min(1+int(width*float64(bucket)), len(points)) }
	for bucket := range m.n - 2 {
		var nextX, nextY float64
		next := points[start(bucket+1):start(bucket+2)]
		for _, p := range next {
			x, y := p.point()
			nextX, nextY = nextX+x/float64(len(next)), nextY+y/float64(len(next))
		}
		lastX, lastY := chosen[bucket].point()
		best, bestArea := points[start(bucket)], 0.0
		for _, p := range points[start(bucket):start(bucket+1)] {
			x, y := p.point()
			if area := math.Abs((lastX-nextX)*(y-lastY) - (lastX-x)*(nextY-lastY)); area > bestArea {
				best, bestArea = p, area
			}
		}
		chosen = append(chosen, best)
	}
	return append(chosen, final)[:m.n]
}
