package column

import (
	"bytes"
	"cmp"
)

// Order is how one column sorts. NaN stands between the numbers and NULL.
type Order struct {
	Descending bool
	NullsFirst bool
}

// Compare orders row i of a against row j of b, which has the same layout at every depth.
// It is a total order: NaN equals NaN and NULL equals NULL, and both come last.
func Compare(a *Vector, i int, b *Vector, j int) int { return Order{}.Compare(a, i, b, j) }

// Compare is the function [Compare] in this order.
func (o Order) Compare(a *Vector, i int, b *Vector, j int) int {
	missing := 1
	if o.NullsFirst != o.Descending {
		missing = -1
	}
	a, i = a.Resolve(i)
	b, j = b.Resolve(j)
	if o.Descending {
		return -compareFlat(a, i, b, j, missing)
	}
	return compareFlat(a, i, b, j, missing)
}

// compareFlat returns missing where only a's value is NULL or NaN.
func compareFlat(a *Vector, i int, b *Vector, j, missing int) int {
	if x, y := a.IsNull(i), b.IsNull(j); x || y {
		return (int(Flag(x)) - int(Flag(y))) * missing
	}
	switch layout := a.Type.Layout(); layout {
	case U64:
		return cmp.Compare(viewAs[uint64](a.data)[i], viewAs[uint64](b.data)[j])
	case F32, F64:
		x, y := a.Float64(i), b.Float64(j)
		if x != x || y != y {
			return (int(Flag(x != x)) - int(Flag(y != y))) * missing
		}
		return cmp.Compare(x, y)
	case U128, I128, U256, I256:
		return CompareLimbs(a.Limbs(i), b.Limbs(j), layout.IsSigned())
	case Bytes:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case List:
		x, xFrom, xTo := a.Elements(i)
		y, yFrom, yTo := b.Elements(j)
		for k := range min(xTo-xFrom, yTo-yFrom) {
			if order := compareFlat(x, xFrom+k, y, yFrom+k, missing); order != 0 {
				return order
			}
		}
		return cmp.Compare(xTo-xFrom, yTo-yFrom)
	case Fields:
		for k, field := range a.children {
			if order := compareFlat(field, i, b.children[k], j, missing); order != 0 {
				return order
			}
		}
		return 0
	}
	return cmp.Compare(a.Int64(i), b.Int64(j))
}
