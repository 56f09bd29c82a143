package aggregate

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// quantileKind is a way to find quantiles. Each has a function for one level, and one for an array of them.
type quantileKind struct {
	suffix  string
	syntax  string
	summary string // follows "Gives a quantile"
	result  func(arg *column.Type) *column.Type
	bind    func(c *call, q quantiles) (*Function, error)
}

// quantiles is the levels that a call asks for.
type quantiles struct {
	levels []float64
	result *column.Type
	plural bool
}

func registerQuantile(kind quantileKind) {
	register(Definition{Name: "quantile" + kind.suffix, Aliases: []string{"median" + kind.suffix}, Parameters: "[level]", Syntax: kind.syntax,
		Summary: "Gives a quantile, by default the median, " + kind.summary,
		bind:    func(c *call) (*Function, error) { return kind.resolve(c, false) }})
	register(Definition{Name: "quantiles" + kind.suffix, Parameters: "level, ...", Syntax: kind.syntax,
		Summary: "Gives an array of quantiles, " + kind.summary,
		bind:    func(c *call) (*Function, error) { return kind.resolve(c, true) }})
}

func (kind quantileKind) resolve(c *call, plural bool) (*Function, error) {
	if err := cmp.Or(c.require(isNumberOrTime, "a number or a time", 0, 1), c.require(isWordInteger, "an integer", 1, len(c.args))); err != nil {
		return nil, err
	}
	q := quantiles{result: kind.result(c.args[0]), plural: plural}
	if plural {
		q.result = column.ArrayOf(q.result)
	}
	for _, p := range c.parameters {
		if !p.Type.IsNumber() || p.IsNull(0) {
			return nil, fault.New(fault.CannotConvertType, "The levels of %s must be numbers", c.name)
		}
		level := p.Float64(0) / unit(p.Type)
		if math.IsNaN(level) || level < 0 || level > 1 {
			return nil, fault.New(fault.ParameterOutOfBound, "The levels of %s must be from 0 to 1", c.name)
		}
		q.levels = append(q.levels, level)
	}
	if q.levels == nil {
		q.levels = []float64{0.5}
	}
	f, err := kind.bind(c, q)
	if err == nil {
		f.form = fmt.Sprint("quantile", kind.suffix, c.args)
	}
	return f, err
}

// emit adds one group's result. The function adds the value at a level; it is not called for an empty group.
func (q quantiles) emit(out *column.Builder, empty bool, at func(level float64, out *column.Builder)) {
	values := out
	if q.plural {
		values = out.Elems()
		defer out.EndList()
	}
	for _, level := range q.levels {
		if empty {
			appendFloat(values, math.NaN())
		} else {
			at(level, values)
		}
	}
}

func sameType(t *column.Type) *column.Type { return t }

// sameOr returns a rule for the result's type: the float for plain numbers, and else the argument's.
func sameOr(float *column.Type) func(*column.Type) *column.Type {
	return func(t *column.Type) *column.Type {
		if isPlainNumber(t) {
			return float
		}
		return t
	}
}

// storedFloats returns numbers as floats, a Decimal unscaled.
func storedFloats(a *column.Arena, v *column.Vector) []float64 {
	if v.Type.Layout() == column.F64 {
		return flat[float64](a, v)
	}
	return numbers[float64](a, v)
}

// ranking finds the nth least of some values, and reorders them no more than it must.
type ranking[T column.Number] struct {
	values []T
	sorted bool
}

func rank[T column.Number](values []T, q quantiles) ranking[T] {
	const levelsWorthSorting, fewValues = 12, 24
	r := ranking[T]{values, len(q.levels) >= levelsWorthSorting || len(values) <= fewValues}
	if r.sorted {
		slices.Sort(values)
	}
	return r
}

func (r ranking[T]) nth(n int) T {
	values := r.values
	if r.sorted {
		return values[n]
	}
	for rounds := 4 * bits.Len(uint(len(values))); len(values) > 12 && rounds > 0; rounds-- {
		x, y, z := values[len(values)/4], values[len(values)/2], values[len(values)/4*3]
		pivot := max(min(x, y), min(max(x, y), z))
		below := moveForward(values, pivot, 0)
		if n < below {
			values = values[:below]
			continue
		}
		if below == 0 {
			if below = moveForward(values, pivot, 1); n < below {
				return pivot
			}
		}
		values, n = values[below:], n-below
	}
	slices.Sort(values)
	return values[n]
}

// moveForward moves the values below the pivot to the front, and those equal to it too if orEqual is 1.
func moveForward[T column.Number](values []T, pivot T, orEqual uint8) (moved int) {
	for i, value := range values {
		values[i], values[moved] = values[moved], value
		moved += int(column.Flag(value < pivot) | column.Flag(value == pivot)&orEqual)
	}
	return moved
}

// interpolate returns the value at a level, between the two nearest.
func interpolate(r ranking[float64], level float64) float64 {
	place := level * float64(len(r.values)-1)
	left := math.Floor(place)
	if place == left {
		return r.nth(int(left))
	}
	return r.nth(int(left))*(left+1-place) + r.nth(int(left)+1)*(place-left)
}
