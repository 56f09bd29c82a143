package dynamic

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
)

// traits say what a value is, as far as that decides which types can hold it. An array has those of
// its elements too, and NULL has none.
type traits uint8

const (
	whole    traits = 1 << iota // an integer
	negative                    // one below zero
	huge                        // one above the range of Int64
	inexact                     // one that a Float64 would round
	fraction                    // any other number
	truth
	text
	list

	numeric = whole | negative | huge | inexact | fraction
)

func integerTraits(magnitude uint64, isNegative bool) traits {
	t := whole
	if isNegative && magnitude > 0 {
		t |= negative
	} else if magnitude > math.MaxInt64 {
		t |= huge
	}
	if rounded := float64(magnitude); magnitude > 1<<53 && (rounded >= 1<<64 || uint64(rounded) != magnitude) {
		t |= inexact
	}
	return t
}

func signedTraits(value int64) traits {
	if value < 0 {
		return integerTraits(-uint64(value), true)
	}
	return integerTraits(uint64(value), false)
}

// isMixed reports whether no array's type holds elements with all these traits.
func (t traits) isMixed() bool { return !shapeFor(t | list).holds(t | list) }

// shape is one of the types that JSON gives a column.
type shape struct {
	kind column.Kind
	list bool
}

var (
	textShape = shape{kind: column.KindString}
	// elementTraits lists what each kind of value may be.
	elementTraits = [...]traits{
		column.KindInt64: whole | negative | inexact, column.KindUInt64: whole | huge | inexact,
		column.KindFloat64: whole | negative | huge | fraction, column.KindBool: truth, column.KindString: text,
	}
	elementTypes = map[column.Kind]*column.Type{
		column.KindInt64: column.Int64.WithNullable(true), column.KindUInt64: column.UInt64.WithNullable(true),
		column.KindFloat64: column.Float64.WithNullable(true), column.KindBool: column.Bool.WithNullable(true),
		column.KindString: column.String.WithNullable(true),
	}
)

// IsNatural reports whether a type is one that JSON gives a column, LowCardinality aside.
func IsNatural(t *column.Type) bool {
	if t.Kind == column.KindArray {
		t = t.Elem
	}
	return t.Nullable && elementTypes[t.Kind] != nil
}

func shapeOf(t *column.Type) shape {
	if t.Kind == column.KindArray {
		return shape{t.Elem.Kind, true}
	}
	return shape{kind: t.Kind}
}

// shapeFor returns the type that a value with some traits would give a new column.
func shapeFor(t traits) shape {
	s := shape{column.KindInt64, t&list != 0}
	switch {
	case t&text != 0:
		s.kind = column.KindString
	case t&truth != 0:
		s.kind = column.KindBool
	case t&fraction != 0:
		s.kind = column.KindFloat64
	case t&huge != 0:
		s.kind = column.KindUInt64
	}
	return s
}

func (s shape) columnType() *column.Type {
	if s.list {
		return column.ArrayOf(elementTypes[s.kind])
	}
	return elementTypes[s.kind]
}

func (s shape) String() string {
	if s.list {
		return "Array(" + s.kind.String() + ")"
	}
	return s.kind.String()
}

// holds reports whether a column of this type takes a value as it is.
func (s shape) holds(t traits) bool {
	return t == 0 || s == textShape || s.list == (t&list != 0) && t&^list&^elementTraits[s.kind] == 0
}

// SurvivesAsFloat reports whether Float64 holds every value of a flat vector of Int64, or of arrays of it.
func SurvivesAsFloat(a *column.Arena, v *column.Vector) bool {
	if v.Type.Kind == column.KindArray {
		_, v = v.TightList(a)
	}
	for row, value := range column.Values[int64](v) {
		if signedTraits(value)&inexact != 0 && !v.IsNull(row) {
			return false
		}
	}
	return true
}
