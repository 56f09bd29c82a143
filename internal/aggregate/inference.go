package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "rankCorr", Syntax: "x, y", Summary: "Gives Spearman's rank correlation.",
		bind: func(c *call) (*Function, error) {
			return modelled(column.Float64, rankModel{}), c.require(isPlainNumber, "a number", 0, 2)
		}})
	for name, pooled := range map[string]bool{"studentTTest": true, "welchTTest": false} {
		variances := map[bool]string{true: "equal", false: "any"}[pooled]
		register(Definition{Name: name, Parameters: "[confidence]", Syntax: "x, sample", bind: bindMeansTest(pooled),
			Summary: "Tests whether x has one mean where sample is zero and where it is not, given " + variances + " variances."})
	}
}

// rankModel's state is that of trianglesModel.
type rankModel struct{ trianglesModel }

func (rankModel) Finish(a *column.Arena, s *[]event, out *column.Builder) {
	points := column.Alloc[event](a, len(*s))
	copy(points, *s)
	for axis := range 2 {
		slices.SortFunc(points, func(p, q event) int { return cmp.Compare(p[axis], q[axis]) })
		for from, to := 0, 0; from < len(points); from = to {
			for to < len(points) && points[to][axis] == points[from][axis] {
				to++
			}
			for i := from; i < to; i++ {
				points[i][axis] = uint64(from + to) // ties share their mean rank, here doubled
			}
		}
	}
	n, squares := float64(len(points)), 0.0
	for _, p := range points {
		gap := (float64(p[0]) - float64(p[1])) / 2
		squares += gap * gap
	}
	appendFloat(out, 1-6*squares/(n*(n*n-1)))
}

func bindMeansTest(pooled bool) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		m, names := meansModel{pooled: pooled}, []string{"t_statistic", "p_value"}
		for _, p := range c.parameters {
			if isPlainNumber(p.Type) && !p.IsNull(0) {
				m.confidence = p.Float64(0)
			}
			if math.IsNaN(m.confidence) || m.confidence <= 0 || m.confidence >= 1 {
				return nil, fault.New(fault.BadArguments, "The confidence level of %s must be between 0 and 1", c.name)
			}
			names = append(names, "confidence_interval_low", "confidence_interval_high")
		}
		result := column.NamedTupleOf(names, slices.Repeat([]*column.Type{column.Float64}, len(names)))
		return modelled(result, m), c.require(isPlainNumber, "a number", 0, 2)
	}
}

// meansModel's state is, for each of the two samples, its count, sum and sum of squares, as Float64s.
type meansModel struct {
	pooled     bool
	confidence float64
}

type powerSums struct{ n, sum, squares float64 }

func (p *powerSums) add(q powerSums) { *p = powerSums{p.n + q.n, p.sum + q.sum, p.squares + q.squares} }

// spread returns the sum of the squared distances from the mean.
func (p *powerSums) spread() float64 { return p.squares - p.sum*p.sum/p.n }

func (meansModel) Size(*[2]powerSums) int { return 0 }

func (meansModel) Add(a *column.Arena, states [][2]powerSums, groups []uint32, args []*column.Vector) {
	samples := floats(a, args[1])
	for row, x := range floats(a, args[0]) {
		states[groups[row]][column.Flag(samples[row] != 0)].add(powerSums{1, x, x * x})
	}
}

func (meansModel) Merge(s, later *[2]powerSums) { s[0].add(later[0]); s[1].add(later[1]) }

func (meansModel) Encode(dst []byte, s *[2]powerSums) []byte {
	for _, p := range s {
		dst = appendNumber(appendNumber(appendNumber(dst, p.n), p.sum), p.squares)
	}
	return dst
}

func (meansModel) Decode(s *[2]powerSums, r *reader) {
	for i := range s {
		s[i] = powerSums{readNumber[float64](r), readNumber[float64](r), readNumber[float64](r)}
	}
}

func (m meansModel) Finish(_ *column.Arena, s *[2]powerSums, out *column.Builder) {
	x, y := s[0], s[1]
	freedom := x.n + y.n - 2
	variance := (x.spread() + y.spread()) / freedom * (1/x.n + 1/y.n)
	ofX, ofY := x.spread()/(x.n-1)/x.n, y.spread()/(y.n-1)/y.n
	if !m.pooled {
		variance = ofX + ofY
		freedom = variance * variance / (ofX*ofX/(x.n-1) + ofY*ofY/(y.n-1))
	}
	gap := x.sum/x.n - y.sum/y.n
	t := gap / math.Sqrt(variance)
	if min(x.n, y.n) < 2 && !m.pooled || x.n+y.n < 3 || math.IsNaN(t) || math.IsInf(t, 0) {
		appendFloats(out, math.NaN(), math.NaN(), math.NaN(), math.NaN())
		return
	}
	margin := 0.0
	if m.confidence > 0 {
		margin = math.Sqrt(ofX+ofY) * criticalT(1-m.confidence, freedom) // ClickHouse does not pool the variances here
	}
	appendFloats(out, t, studentTails(t, freedom), gap-margin, gap+margin)
}

// studentTails returns the chance that Student's t is further from zero than this.
func studentTails(t, freedom float64) float64 {
	a, b := freedom/2, 0.5
	x, rest := freedom/(freedom+t*t), t*t/(freedom+t*t)
	logGamma := func(z float64) float64 { value, _ := math.Lgamma(z); return value }
	scale := math.Exp(logGamma(a+b) - logGamma(a) - logGamma(b) - a*math.Log1p(t*t/freedom) + b*math.Log(rest))
	if x < (a+1)/(a+b+2) {
		return scale / a / betaFraction(a, b, x)
	}
	return 1 - scale/b/betaFraction(b, a, rest)
}

// betaFraction evaluates the incomplete beta function's continued fraction (DLMF 8.17.22) by Lentz's method.
func betaFraction(a, b, x float64) float64 {
	value, upper, lower := 1.0, 1.0, 0.0
	for i := 1; i < 10_000; i++ {
		m := float64(i / 2)
		term := m * (b - m) * x / ((a + 2*m - 1) * (a + 2*m))
		if i%2 == 1 {
			term = -(a + m) * (a + b + m) * x / ((a + 2*m) * (a + 2*m + 1))
		}
		upper, lower = cmp.Or(1+term/upper, 1e-300), 1/cmp.Or(1+term*lower, 1e-300)
		if value *= upper * lower; i%2 == 1 && math.Abs(upper*lower-1) < 1e-15 {
			break
		}
	}
	return value
}

// criticalT is the inverse of studentTails.
func criticalT(tails, freedom float64) float64 {
	low, high := 0.0, 1.0
	for high < 1e100 && studentTails(high, freedom) > tails {
		low, high = high, 2*high
	}
	for range 64 {
		if middle := (low + high) / 2; studentTails(middle, freedom) > tails {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}
