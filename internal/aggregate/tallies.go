package aggregate

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "avgWeighted", Syntax: "x, weight", Summary: "Gives the weighted arithmetic mean.",
		bind: func(c *call) (*Function, error) {
			return weighted.function(column.Float64, func(s *tally) float64 { return s[0] / s[1] }), c.require(isPlainNumber, "a number", 0, 2)
		}})
	register(Definition{Name: "sumKahan", Syntax: "x", Summary: "Adds up floats, making up for rounding errors.",
		bind: func(c *call) (*Function, error) {
			if !isPlainNumber(c.args[0]) {
				return bindSum(c)
			}
			return compensated.function(column.Float64, func(s *tally) float64 { return s[0] + s[1] }), nil
		}})
	register(Definition{Name: "boundingRatio", Syntax: "x, y", Summary: "Gives the slope between the leftmost and rightmost points.",
		bind: func(c *call) (*Function, error) {
			return bounding.function(column.Float64, func(s *tally) float64 { return (s[4] - s[2]) / (s[3] - s[1]) }),
				c.require(isNumberOrTime, "a number or a time", 0, 2)
		}})
}

var (
	// weighted keeps the sum of the products, and that of the weights.
	weighted = tallying{width: 2, update: func(states []tally, groups []uint32, xs, weights []float64) {
		for i, group := range groups {
			s := &states[group]
			s[0], s[1] = s[0]+xs[i]*weights[i], s[1]+weights[i]
		}
	}}
	// compensated keeps a sum, and what rounding has taken from it.
	compensated = tallying{
		width:   2,
		combine: func(s, later *tally) { s[1] += later[1]; addCompensated(s, later[0]) },
		update: func(states []tally, groups []uint32, xs, _ []float64) {
			for i, group := range groups {
				addCompensated(&states[group], xs[i])
			}
		},
	}
	// bounding keeps 1 once there is a row, then the leftmost point's x and y, and the rightmost's.
	bounding = tallying{width: 5, combine: combineBounds, update: func(states []tally, groups []uint32, xs, ys []float64) {
		for i, group := range groups {
			combineBounds(&states[group], &tally{1, xs[i], ys[i], xs[i], ys[i]})
		}
	}}
)

func addCompensated(s *tally, x float64) {
	sum := s[0] + x
	if taken := sum - s[0]; !math.IsInf(sum, 0) {
		s[1] += s[0] - (sum - taken) + (x - taken)
	}
	s[0] = sum
}

func combineBounds(s, later *tally) {
	if s[0] == 0 {
		*s = *later
	}
	if later[0] != 0 && later[1] < s[1] {
		s[1], s[2] = later[1], later[2]
	}
	if later[0] != 0 && later[3] > s[3] {
		s[3], s[4] = later[3], later[4]
	}
}
