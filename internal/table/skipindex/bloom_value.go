package skipindex

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
)

// valueBloom is bloom_filter: a filter of whole values, sized by how many are distinct.
type valueBloom struct {
	bloom
	bitsPerValue float64
}

func newValueBloom(args []float64, types []*column.Type) (method, error) {
	rate := 0.025
	if len(args) > 0 {
		rate = args[0]
	}
	if len(args) > 1 || !(rate >= 0 && rate <= 1) {
		return nil, fault.New(fault.BadArguments, "it takes at most one argument, a rate of false positives from 0 to 1")
	}
	for _, t := range types {
		if !part.HasBounds(scalar(t)) {
			return nil, fault.New(fault.IllegalColumn, "it cannot hold values of type %s", t)
		}
	}
	// Fewer probes than the optimum cost a few more bits, and save much of the time of a load.
	rate = min(max(rate, 1e-6), 0.5)
	probes := max(1, math.Floor(-0.7*math.Log2(rate)))
	return valueBloom{bloom{int(probes)}, -probes / math.Log(1-math.Pow(rate, 1/probes))}, nil
}

func (b valueBloom) summarize(a *column.Arena, dst []byte, values []*column.Vector) []byte {
	for _, v := range values {
		hashes := hashValues(a, scalars(a, v))
		f := filter(column.AllocZeroed[byte](a, int(math.Ceil(estimateDistinct(a, hashes)*b.bitsPerValue/8))))
		f.add(hashes, b.probes)
		dst = appendCounted(dst, f)
	}
	return dst
}

// estimateDistinct counts by how much of a bitmap the hashes fill. It is 0 only if there are none.
func estimateDistinct(a *column.Arena, hashes []uint64) float64 {
	seen := filter(column.AllocZeroed[byte](a, len(hashes)+8))
	seen.add(hashes, 1)
	ones, size := 0, float64(8*len(seen))
	for _, eight := range seen {
		ones += bits.OnesCount8(eight)
	}
	return -size * math.Log(1-float64(ones)/size)
}

// hashValues hashes a flat vector so that values that compare equal hash alike.
func hashValues(a *column.Arena, v *column.Vector) []uint64 {
	hashes := column.Alloc[uint64](a, v.Len())
	switch width := v.Type.Width(); {
	case width == 0:
		for row := range hashes {
			hashes[row] = xxh3.Hash(bytes.TrimRight(v.Bytes(row), "\x00")) // a FixedString equals its unpadded text
		}
	case v.Type.IsFloat():
		for row := range hashes {
			hashes[row] = mix(math.Float64bits(v.Float64(row) + 0)) // the sum turns -0 into 0
		}
	case width == 8:
		mixAll(hashes, column.Values[uint64](v))
	case width == 4:
		mixAll(hashes, column.Values[uint32](v))
	default:
		for row := range hashes {
			hashes[row] = xxh3.Hash(v.Raw()[row*width:][:width])
		}
	}
	return hashes
}

func mixAll[T uint32 | uint64](hashes []uint64, values []T) {
	for i, value := range values {
		hashes[i] = mix(uint64(value))
	}
}

func mix(x uint64) uint64 {
	const odd = 0xD6E8FEB86659FD93
	x = (x + 1) * odd
	x = (x ^ x>>32) * odd
	return x ^ x>>32
}

func (b valueBloom) judge(session *function.Session, exprs []*expr.Expr, condition *expr.Expr) judge {
	return logical(condition, 0, func(e *expr.Expr) judge {
		s, ok := searchOf(exprs, e)
		if !ok || s.function != "equals" {
			return nil
		}
		if !s.exact {
			if s.values = convertExactly(session, s.values, scalar(exprs[s.position].Type).Base()); s.values == nil {
				return nil
			}
		}
		hashes := hashValues(nil, s.values)
		return b.wanting(s.position, s.alternatives(func(row int) []uint64 { return hashes[row : row+1] }))
	})
}

// convertExactly returns, for each value, the only one of type t that equals it, or nil if that is in doubt.
func convertExactly(session *function.Session, values *column.Vector, t *column.Type) *column.Vector {
	switch from := values.Type; {
	case t.IsString() && from.IsString():
		return values
	case t.IsString() || from.IsFloat() && !t.IsFloat():
		return nil
	}
	given := expr.Column(0, values.Type)
	converted, err := expr.Cast(session, given, t)
	if err != nil {
		return nil
	}
	same := expr.Constant(column.Of[uint8](column.UInt8, 1))
	if !values.Type.IsString() { // a comparison parses a constant string as this cast does
		if same, err = expr.Call(session, "equals", converted, given); err != nil {
			return nil
		}
	}
	results, err := expr.NewEvaluator(converted, same).Run(nil, column.Batch{Columns: []*column.Vector{values}, Rows: values.Len()})
	if err != nil || bytes.IndexByte(results[1].Truth(nil), 0) >= 0 {
		return nil
	}
	return results[0].Flatten(nil)
}
