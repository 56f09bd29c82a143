package conditional

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	define := func(definition function.Definition) {
		definition.Category, definition.SeesNulls = "NULL", true
		function.Register(definition)
	}
	define(function.Definition{
		Name: "isNull", CaseInsensitive: true, Syntax: "x", Summary: "Tests whether x is NULL.", NeverLowCardinality: true,
		Bind: func(*function.Call) (function.Overload, error) { return nullTest(false), nil },
	})
	define(function.Definition{
		Name: "isNotNull", Syntax: "x", Summary: "Tests whether x is not NULL.", NeverLowCardinality: true,
		Bind: func(*function.Call) (function.Overload, error) { return nullTest(true), nil },
	})
	define(function.Definition{
		Name: "isNullable", Syntax: "x", Summary: "Tests whether x's type is Nullable.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return kit.Constant(column.Of(column.UInt8, column.Flag(call.Type(0).Nullable)))
		},
	})
	define(function.Definition{
		Name: "isZeroOrNull", Syntax: "x", Summary: "Tests whether a number is zero or NULL.",
		Bind: func(call *function.Call) (function.Overload, error) {
			return function.Overload{Result: column.UInt8, Kernel: isZeroOrNull}, call.Require(kit.IsCondition, "an integer or a float", 0)
		},
	})
	define(function.Definition{
		Name: "coalesce", CaseInsensitive: true, Syntax: "[x, ...]", Summary: "Gives the first argument that is not NULL.", Bind: bindCoalesce,
	})
	define(function.Definition{
		Name: "ifNull", CaseInsensitive: true, Syntax: "x, other", Summary: "Gives x, or other where x is NULL.", Bind: bindCoalesce,
	})
	define(function.Definition{
		Name: "nullIf", CaseInsensitive: true, Syntax: "x, other", Summary: "Gives x, or NULL where it equals other.",
		Bind: func(call *function.Call) (function.Overload, error) {
			x := kit.Argument(call, 0)
			null := kit.Literal(column.Default(column.Null, 1).Base())
			return kit.Compose(kit.Apply(call, "if", kit.Apply(call, "equals", x, kit.Argument(call, 1)), null, x))
		},
	})
	define(function.Definition{
		Name: "assumeNotNull", Syntax: "x", Summary: "Takes Nullable off x's type; a NULL becomes an arbitrary value.",
		Bind: func(call *function.Call) (function.Overload, error) {
			if call.Type(0).Equal(column.Null) {
				return function.Overload{}, fault.New(fault.IllegalColumn, "Function %s cannot take the literal NULL", call.Name)
			}
			kit.View(call, 0, call.Type(0).WithNullable(false))
			return kit.Identity(call.Type(0)), nil
		},
	})
	define(function.Definition{
		Name: "toNullable", Syntax: "x", Summary: "Makes x's type Nullable.",
		Bind: func(call *function.Call) (function.Overload, error) {
			overload := kit.Identity(call.Type(0).WithNullable(true))
			overload.Monotonic = true
			return overload, call.Require((*column.Type).CanBeNullable, "of a type that can be Nullable", 0)
		},
	})
}

func nullTest(inverted bool) function.Overload {
	return function.Overload{
		Result: column.UInt8, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			if args[0].Base().Nulls() == nil {
				return column.Of(column.UInt8, column.Flag(inverted)).Repeat(0, rows), nil
			}
			if inverted {
				return column.FromValues(column.UInt8, present(a, args[0])), nil
			}
			return column.FromValues(column.UInt8, column.AnyNull(a, args[0])), nil
		},
	}
}

// present returns a mask of the rows that are not NULL.
func present(a *column.Arena, v *column.Vector) []uint8 {
	mask := column.AllocZeroed[uint8](a, v.Len())
	copy(mask, column.AnyNull(a, v))
	kit.Invert(mask)
	return mask
}

func isZeroOrNull(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
	mask := args[0].Truth(a)
	kit.Invert(mask)
	return column.FromValues(column.UInt8, mask), nil
}

func bindCoalesce(call *function.Call) (function.Overload, error) {
	var (
		used       []int // the arguments that can be the result
		candidates []function.Argument
	)
	nullable := true
	for i := 0; i < len(call.Arguments) && nullable; i++ {
		if argument := call.Arguments[i]; !argument.Type.Equal(column.Null) {
			nullable, argument.Type = argument.Type.Nullable, argument.Type.WithNullable(false)
			used, candidates = append(used, i), append(candidates, argument)
		}
	}
	if len(used) == 0 {
		return kit.Constant(column.Default(column.Null, 1).Base())
	}
	common, err := commonType(candidates...)
	if err != nil {
		return function.Overload{}, err
	}
	result, coerce := common.WithNullable(nullable), make([]*column.Type, len(call.Arguments))
	for _, i := range used {
		coerce[i] = common.WithNullable(call.Type(i).Nullable)
	}
	return function.Overload{
		Result: result, Coerce: coerce, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			var (
				masks    [][]uint8
				branches []*column.Vector
			)
			for _, i := range used {
				if branches = append(branches, args[i]); i == used[len(used)-1] || args[i].Base().Nulls() == nil {
					break
				}
				masks = append(masks, present(a, args[i]))
			}
			if len(masks) == 0 {
				return branches[0], nil
			}
			return kit.Choose(a, result, masks, branches), nil
		},
	}, nil
}
