package conditional

import (
	"bytes"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for name, comparison := range map[string]string{"greatest": "greater", "least": "less"} {
		function.Register(function.Definition{
			Name: name, CaseInsensitive: true, Category: category, Syntax: "x, ...", SeesNulls: true,
			Summary: "Gives the " + name + " of the arguments that are not NULL.",
			Bind:    func(call *function.Call) (function.Overload, error) { return bindExtreme(call, comparison) },
		})
	}
	function.Register(function.Definition{
		Name: "clamp", Category: category, Syntax: "x, min, max", Summary: "Holds x between two bounds.", Bind: bindClamp,
	})
}

func bindExtreme(call *function.Call, comparison string) (function.Overload, error) {
	common, err := cast.CommonType(call.Types()...)
	if err != nil && len(call.Arguments) == 2 && isInexactPair(call.Type(0), call.Type(1)) {
		common, err = column.Float64.WithNullable(call.Type(0).Nullable || call.Type(1).Nullable), nil
	}
	if decimal := decimalBesideInteger(call.Types()); decimal != nil {
		common, err = decimal, nil
	}
	result := common
	if err != nil {
		if len(call.Arguments) != 2 || !kit.IsWord(call.Type(0)) || !kit.IsWord(call.Type(1)) {
			return function.Overload{}, err
		}
		left, right := call.Type(0), call.Type(1)
		if left.IsFloat() || right.IsFloat() {
			return function.Overload{}, fault.New(fault.IllegalTypeOfArgument, "Function %s cannot take %s with %s: cast one", call.Name, left, right)
		}
		// A UInt64 and a signed integer: the greater is never negative, nor the lesser very large.
		common = column.Int128.WithNullable(left.Nullable || right.Nullable)
		if result = common; left.Width() == right.Width() && !common.Nullable {
			result = column.IntegerOf(8, comparison == "less")
		}
	}
	if common.Kind == column.KindNothing {
		return kit.Constant(column.Default(common, 1).Base())
	}
	beats, err := comparing(call, comparison, common.Base())
	if err == nil && common.IsFloat() && (common.Nullable || len(call.Arguments) > 2) {
		beats, err = skippingNaN(call, beats, common.Base())
	}
	return function.Overload{
		Result: result, Coerce: repeated(common, len(call.Arguments)), KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			best := args[0]
			for _, next := range args[1:] {
				stays, err := beats(a, best, next)
				if err != nil {
					return nil, err
				}
				for i, null := range column.AnyNull(a, best) {
					stays[i] &^= null
				}
				for i, null := range column.AnyNull(a, next) {
					stays[i] |= null
				}
				best = kit.Choose(a, common, [][]uint8{stays}, []*column.Vector{best, next})
			}
			if result != common {
				best = cast.Numbers(a, best, result)
			}
			return best, nil
		},
	}, err
}

// decimalBesideInteger returns the Decimal of such a pair, whose type the result keeps as a sum's does.
func decimalBesideInteger(types []*column.Type) *column.Type {
	for i, t := range types {
		if len(types) == 2 && t.Kind == column.KindDecimal && types[1-i].IsInteger() && !t.Nullable && !types[1-i].Nullable {
			return t
		}
	}
	return nil
}

func isInexactPair(x, y *column.Type) bool {
	return x.Kind == column.KindDecimal && y.IsFloat() || y.Kind == column.KindDecimal && x.IsFloat()
}

func repeated(t *column.Type, count int) []*column.Type {
	types := make([]*column.Type, count)
	for i := range types {
		types[i] = t
	}
	return types
}

// comparer makes the mask of a comparison between vectors of one type.
type comparer func(a *column.Arena, x, y *column.Vector) ([]uint8, error)

// skippingNaN makes any number beat NaN, as it does in ClickHouse except between two plain floats.
func skippingNaN(call *function.Call, beats comparer, t *column.Type) (comparer, error) {
	differs, err := comparing(call, "notEquals", t)
	return func(a *column.Arena, x, y *column.Vector) ([]uint8, error) {
		wins, err := beats(a, x, y)
		if err != nil {
			return nil, err
		}
		isNaN, err := differs(a, y, y)
		for i := range isNaN {
			wins[i] |= isNaN[i]
		}
		return wins, err
	}, err
}

func comparing(call *function.Call, name string, t *column.Type) (comparer, error) {
	bound, err := function.Bind(call.Session, name, function.Argument{Type: t}, function.Argument{Type: t})
	return func(a *column.Arena, x, y *column.Vector) ([]uint8, error) {
		holds, err := bound.Run(a, []*column.Vector{x, y}, x.Len())
		if err != nil {
			return nil, err
		}
		return holds.Truth(a), nil
	}, err
}

func bindClamp(call *function.Call) (function.Overload, error) {
	common, err := commonType(call.Arguments...)
	if err != nil {
		return function.Overload{}, err
	}
	less, err := comparing(call, "less", common)
	return function.Overload{
		Result: common, Coerce: repeated(common, 3), KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (_ *column.Vector, err error) {
			x, low, high := args[0], args[1], args[2]
			masks := make([][]uint8, 3)
			for i, pair := range [3][2]*column.Vector{{x, low}, {high, x}, {high, low}} {
				if masks[i], err = less(a, pair[0], pair[1]); err != nil {
					return nil, err
				}
			}
			if bytes.IndexByte(masks[2], 1) >= 0 {
				return nil, fault.New(fault.BadArguments, "The minimum of function %s is greater than its maximum", call.Name)
			}
			return kit.Choose(a, common, masks[:2], []*column.Vector{low, high, x}), nil
		},
	}, err
}
