package compare

import (
	"cmp"
	"math"
	"math/big"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

// Every integer below this in magnitude is a float64.
const exactFloats = 1 << 53

func bindNumbers(call *function.Call, r relation) function.Overload {
	for i, t := range call.Types() {
		kit.View(call, i, kit.AsNumber(t))
	}
	if common := commonNumber(call); common != nil {
		return overload(r, common, compareAlike)
	}
	left, right := call.Type(0), call.Type(1)
	if left.IsFloat() || right.IsFloat() || max(left.Width(), right.Width()) > 8 {
		return overload(r, nil, compareMixed)
	}
	signs := overload(r, nil, compareSigns)
	signs.Coerce = []*column.Type{column.IntegerOf(8, left.IsSigned()), column.IntegerOf(8, right.IsSigned())}
	return signs
}

// commonNumber returns a type in which the two sides compare as they would exactly, or nil.
func commonNumber(call *function.Call) *column.Type {
	if narrow := narrowest(call); narrow != nil {
		return narrow
	}
	left, right := call.Type(0), call.Type(1)
	if left.Kind == column.KindDecimal || right.Kind == column.KindDecimal {
		if left.IsFloat() || right.IsFloat() {
			return column.Float64
		}
		scale := max(left.Scale, right.Scale)
		return cast.DecimalOfWidth(max(widthAtScale(left, scale), widthAtScale(right, scale)), scale)
	}
	if common, err := cast.CommonType(left, right); err == nil {
		return common
	}
	for _, argument := range call.Arguments {
		if argument.Type.IsFloat() && argument.Constant != nil && math.Abs(argument.Constant.Float64(0)) < exactFloats {
			return column.Float64
		}
	}
	return nil
}

// widthAtScale returns the bytes that any value of a type takes with that many digits after the point.
func widthAtScale(t *column.Type, scale int) int {
	bits := 8*t.Width() + int(column.Flag(t.IsUnsigned())) + int(math.Ceil(float64(scale-t.Scale)*math.Log2(10)))
	return (bits + 7) / 8
}

// compareSigns compares a UInt64 with an Int64, on either side.
func compareSigns(dst []uint8, r relation, x, y *column.Vector) {
	xs, ys, step := column.Values[uint64](x), column.Values[uint64](y.Base()), int(column.Flag(y.IsFlat()))
	beyond := r.holds(1) // the answer when either has its top bit set
	if x.Type.IsSigned() {
		beyond = r.holds(-1)
	}
	for i, p := range xs {
		q := ys[i*step]
		if dst[i] = r.holds(int(column.Flag(p > q)) - int(column.Flag(p < q))); int64(p|q) < 0 {
			dst[i] = beyond
		}
	}
}

// compareMixed compares integers and floats of any widths, exactly.
func compareMixed(dst []uint8, r relation, x, y *column.Vector) {
	for i := range dst {
		// Rounding keeps order, so only a tie between large values needs a closer look.
		p, q := x.Float64(i), y.Float64(i)
		order := cmp.Compare(p, q)
		switch {
		case math.IsNaN(p) || math.IsNaN(q):
			order = noOrder
		case math.Abs(p) >= exactFloats && math.Abs(p-q) <= math.Abs(p)/(exactFloats/8):
			order = exact(x, i).Cmp(exact(y, i))
		}
		dst[i] = r.holds(order)
	}
}

func exact(v *column.Vector, row int) *big.Float {
	if v.Type.IsFloat() {
		return big.NewFloat(v.Float64(row))
	}
	x := wide.Load(v, row)
	return new(big.Float).SetInt(column.LimbsToBig(new(big.Int), x[:], v.Type.IsSigned()))
}
