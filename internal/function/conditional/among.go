package conditional

import (
	"bytes"
	"math/big"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family := kit.Family{Category: "NULL", SeesNulls: true}
	family.AnyCase().Add("firstNonDefault", "x, ...", "Gives the first argument that is not its type's default, which for a Nullable one is NULL.", bindFirstNonDefault)
	family.AnyCase().Add("midpoint", "x, ...", "Averages the arguments that are not NULL, in their common type.", bindMidpoint)
	family.AnyCase().Add("avg2", "x, y", "Is midpoint of two values.", bindMidpoint)
}

// buildCommon returns the overload whose Row sees the arguments in a common type, each as Nullable as it was.
func buildCommon(call *function.Call, common *column.Type, start func() kit.Row) function.Overload {
	overload := kit.BuildWith(common, start)
	for _, t := range call.Types() {
		overload.Coerce = append(overload.Coerce, common.WithNullable(t.Nullable && common.Nullable))
	}
	return overload
}

func bindFirstNonDefault(call *function.Call) (function.Overload, error) {
	common, err := cast.CommonType(call.Types()...)
	if err != nil {
		return function.Overload{}, err
	}
	zero := column.Default(common.WithNullable(false), 1).Pack(nil, 0)
	return buildCommon(call, common, func() kit.Row {
		var packed []byte
		return func(out *column.Builder, args kit.Args, row int) error {
			for _, v := range args {
				if packed = v.Pack(packed[:0], row); !v.IsNull(row) && (v.Type.Nullable || !bytes.Equal(packed, zero)) {
					out.AppendRow(v, row)
					return nil
				}
			}
			out.AppendDefault()
			return nil
		}
	}), nil
}

func bindMidpoint(call *function.Call) (function.Overload, error) {
	common, err := cast.CommonType(call.Types()...)
	switch {
	case err != nil:
		return function.Overload{}, err
	case !common.IsNumber() && !common.IsDate() && !common.IsDateTime() && common.Kind != column.KindNothing:
		return function.Overload{}, call.IllegalType(0, "a number, a date or a time")
	case common.IsFloat():
		return buildCommon(call, common, func() kit.Row { return floatMidpoint }), nil
	}
	return buildCommon(call, common, wholeMidpoint), nil
}

func floatMidpoint(out *column.Builder, args kit.Args, row int) error {
	sum, count := 0.0, 0.0
	for _, v := range args {
		if !v.IsNull(row) {
			sum, count = sum+v.Float64(row), count+1
		}
	}
	switch {
	case count == 0:
		out.AppendDefault()
	case out.Type().Kind == column.KindFloat32:
		column.Append(out, float32(sum/count))
	default:
		column.Append(out, sum/count)
	}
	return nil
}

// wholeMidpoint sums without overflow, and rounds towards zero.
func wholeMidpoint() kit.Row {
	var sum, term big.Int
	var limbs [4]uint64
	return func(out *column.Builder, args kit.Args, row int) error {
		layout, count := out.Type().Layout(), int64(0)
		sum.SetInt64(0)
		for _, v := range args {
			switch {
			case v.IsNull(row):
				continue
			case layout.IsWide():
				column.LimbsToBig(&term, v.Limbs(row), layout.IsSigned())
			case layout.IsSigned():
				term.SetInt64(v.Int64(row))
			default:
				term.SetUint64(v.Uint64(row))
			}
			sum.Add(&sum, &term)
			count++
		}
		if count == 0 {
			out.AppendDefault()
			return nil
		}
		column.BigToLimbs(limbs[:], sum.Quo(&sum, term.SetInt64(count)))
		copy(out.ExtendRaw(1), column.AsBytes(limbs[:]))
		return nil
	}
}
