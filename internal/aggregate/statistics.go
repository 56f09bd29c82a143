package aggregate

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// tally is a few running figures. Its state is as many of them as the function uses, as Float64s.
type tally [6]float64

// tallying is a way to keep a tally of one or two columns.
type tallying struct {
	width   int
	update  func(states []tally, groups []uint32, x, y []float64)
	combine func(s, later *tally) // nil to add them up
}

type tallyModel struct {
	tallying
	result func(s *tally, out *column.Builder)
}

func (m tallyModel) Size(*tally) int                                       { return 0 }
func (m tallyModel) Finish(_ *column.Arena, s *tally, out *column.Builder) { m.result(s, out) }
func (m tallyModel) Decode(s *tally, r *reader)                            { copy(column.AsBytes(s[:]), r.take(8*m.width)) }

func (m tallyModel) Encode(dst []byte, s *tally) []byte {
	return append(dst, column.AsBytes(s[:m.width])...)
}

func (m tallyModel) Add(a *column.Arena, states []tally, groups []uint32, args []*column.Vector) {
	x := floats(a, args[0])
	y := x
	if len(args) > 1 {
		y = floats(a, args[1])
	}
	m.update(states, groups, x, y)
}

func (m tallyModel) Merge(s, later *tally) {
	if m.combine != nil {
		m.combine(s, later)
		return
	}
	for i := range s {
		s[i] += later[i]
	}
}

func (t tallying) function(result *column.Type, figure func(s *tally) float64) *Function {
	return modelled(result, tallyModel{t, func(s *tally, out *column.Builder) { appendFloat(out, figure(s)) }})
}

// The places in a tally of two columns. With centred, they are means and sums of products of deviations.
const (
	rowCount = iota
	sumX
	sumXX
	sumY
	sumXY
	sumYY
)

var (
	// squares and powers keep the sums of x to the power of each place.
	squares = tallying{width: 3, update: func(states []tally, groups []uint32, xs, _ []float64) {
		for i, group := range groups {
			s, x := &states[group], xs[i]
			s[0], s[1], s[2] = s[0]+1, s[1]+x, s[2]+x*x
		}
	}}
	powers = tallying{width: 5, update: func(states []tally, groups []uint32, xs, _ []float64) {
		for i, group := range groups {
			s, x := &states[group], xs[i]
			s[0], s[1], s[2], s[3], s[4] = s[0]+1, s[1]+x, s[2]+x*x, s[3]+x*x*x, s[4]+x*x*x*x
		}
	}}
	products = tallying{width: 6, update: func(states []tally, groups []uint32, xs, ys []float64) {
		for i, group := range groups {
			s, x, y := &states[group], xs[i], ys[i]
			s[rowCount], s[sumX], s[sumY] = s[rowCount]+1, s[sumX]+x, s[sumY]+y
			s[sumXX], s[sumXY], s[sumYY] = s[sumXX]+x*x, s[sumXY]+x*y, s[sumYY]+y*y
		}
	}}
	centred = tallying{width: 6, combine: combineCentred, update: func(states []tally, groups []uint32, xs, ys []float64) {
		for i, group := range groups {
			s, x, y := &states[group], xs[i], ys[i]
			dx, dy := x-s[sumX], y-s[sumY]
			s[rowCount]++
			s[sumX], s[sumY] = s[sumX]+dx/s[rowCount], s[sumY]+dy/s[rowCount]
			s[sumXX], s[sumXY], s[sumYY] = s[sumXX]+dx*(x-s[sumX]), s[sumXY]+dx*(y-s[sumY]), s[sumYY]+dy*(y-s[sumY])
		}
	}}
)

func combineCentred(s, later *tally) {
	if later[rowCount] == 0 {
		return
	}
	share := later[rowCount] / (s[rowCount] + later[rowCount])
	dx, dy, weight := later[sumX]-s[sumX], later[sumY]-s[sumY], s[rowCount]*share
	s[rowCount], s[sumX], s[sumY] = s[rowCount]+later[rowCount], s[sumX]+dx*share, s[sumY]+dy*share
	s[sumXX] += later[sumXX] + dx*dx*weight
	s[sumXY] += later[sumXY] + dx*dy*weight
	s[sumYY] += later[sumYY] + dy*dy*weight
}

func init() {
	registerSpreads("Pop", "population", 0)
	registerSpreads("Samp", "sample", 1)
	registerStatistic(Definition{Name: "corr", CaseInsensitive: true, Syntax: "x, y", Summary: "Gives Pearson's correlation coefficient."},
		products, func(s *tally) float64 {
			n, x, y := s[rowCount], s[sumX], s[sumY]
			return (n*s[sumXY] - x*y) / math.Sqrt((n*s[sumXX]-x*x)*(n*s[sumYY]-y*y))
		})
	registerStable("corr", "x, y", 1, func(s *tally) float64 { return s[sumXY] / math.Sqrt(s[sumXX]*s[sumYY]) })
	register(Definition{Name: "simpleLinearRegression", Syntax: "x, y", Summary: "Gives k and b of the line y = kx + b that fits best.",
		bind: func(c *call) (*Function, error) {
			result := column.NamedTupleOf([]string{"k", "b"}, []*column.Type{column.Float64, column.Float64})
			return modelled(result, tallyModel{products, func(s *tally, out *column.Builder) {
				n, x, y := s[rowCount], s[sumX], s[sumY]
				k := ratio(n*s[sumXY]-x*y, n*s[sumXX]-x*x)
				appendFloats(out, k, (y-k*x)/n)
			}}), c.require(isPlainNumber, "a number", 0, 2)
		}})
}

// ratio divides, and gives NaN unless the divisor is positive.
func ratio(x, y float64) float64 {
	if y <= 0 {
		return math.NaN()
	}
	return x / y
}

// registerSpreads adds the functions whose divisor is the number of rows less some that are lost.
func registerSpreads(suffix, kind string, lost float64) {
	aliases := func(name string, more ...string) []string { return append(more, name+"_"+suffix) }
	describe := func(name, syntax, what string, aliases []string) Definition {
		return Definition{Name: name + suffix, Aliases: aliases, CaseInsensitive: aliases != nil, Syntax: syntax,
			Summary: "Gives the " + what + " of a " + kind + "."}
	}
	variance := func(s *tally) float64 { return ratio(max(0, s[2]-s[1]*s[1]/s[0]), s[0]-lost) }
	registerStatistic(describe("var", "x", "variance", aliases("var")), squares, variance)
	registerStatistic(describe("stddev", "x", "standard deviation", aliases("stddev", []string{"std", "stddev"}[int(lost)])), squares,
		func(s *tally) float64 { return math.Sqrt(variance(s)) })
	registerStatistic(describe("covar", "x, y", "covariance", aliases("covar")), products,
		func(s *tally) float64 { return ratio(s[sumXY]-s[sumX]*s[sumY]/s[rowCount], s[rowCount]-lost) })
	registerStatistic(describe("skew", "x", "skewness", nil), powers, func(s *tally) float64 {
		return ratio((s[3]-(3*s[2]-2*s[1]*s[1]/s[0])*s[1]/s[0])/s[0], math.Pow(variance(s), 1.5))
	})
	registerStatistic(describe("kurt", "x", "kurtosis", nil), powers, func(s *tally) float64 {
		return ratio((s[4]-(4*s[3]-(6*s[2]-3*s[1]*s[1]/s[0])*s[1]/s[0])*s[1]/s[0])/s[0], math.Pow(variance(s), 2))
	})
	stable := func(s *tally) float64 { return s[sumXY] / (s[rowCount] - lost) }
	registerStable("var"+suffix, "x", lost, stable)
	registerStable("stddev"+suffix, "x", lost, func(s *tally) float64 { return math.Sqrt(stable(s)) })
	registerStable("covar"+suffix, "x, y", lost, stable)
}

func registerStatistic(definition Definition, t tallying, figure func(s *tally) float64) {
	definition.bind = func(c *call) (*Function, error) {
		result := column.Float32
		if slices.ContainsFunc(c.args, func(t *column.Type) bool { return t.Kind != column.KindFloat32 }) {
			result = column.Float64
		}
		return t.function(result, figure), c.require((*column.Type).IsNumber, "a number", 0, len(c.args))
	}
	register(definition)
}

func registerStable(name, syntax string, lost float64, figure func(s *tally) float64) {
	register(Definition{Name: name + "Stable", Syntax: syntax, Summary: "Is " + name + " by a slower method that loses less to rounding.",
		bind: func(c *call) (*Function, error) {
			return centred.function(column.Float64, func(s *tally) float64 {
				if s[rowCount] <= lost {
					return math.Inf(1)
				}
				return figure(s)
			}), c.require(isPlainNumber, "a number", 0, len(c.args))
		}})
}
