// Package conditional registers the functions that choose among values: if, coalesce, transform, greatest and their kin.
package conditional

import (
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const category = "Conditions"

func init() {
	function.Register(function.Definition{
		Name: "if", CaseInsensitive: true, Category: category, Syntax: "condition, then, else", SeesNulls: true, NeverLowCardinality: true,
		Summary: "Gives then where the condition is true, and else where it is false or NULL.", Bind: bindIf,
	})
	function.Register(function.Definition{
		Name: "multiIf", Aliases: []string{"caseWithoutExpression", "caseWithoutExpr"}, Category: category,
		Syntax: "condition, then, ..., else", SeesNulls: true, NeverLowCardinality: true,
		Summary: "Gives the value after the first condition that is true, or else the last.", Bind: bindIf,
	})
	function.Register(function.Definition{
		Name: "caseWithExpression", Aliases: []string{"caseWithExpr"}, Category: category,
		Syntax: "x, when, then, ..., else", SeesNulls: true, NeverLowCardinality: true,
		Summary: "Gives the value after the first one that equals x, or else the last.", Bind: bindCase,
	})
}

// commonType is [cast.CommonType], but a UInt64 constant may count as an Int64 if it fits in one.
func commonType(arguments ...function.Argument) (*column.Type, error) {
	types, signed := make([]*column.Type, len(arguments)), make([]*column.Type, len(arguments))
	for i, argument := range arguments {
		types[i], signed[i] = argument.Type, argument.Type
		if argument.Type.Equal(column.UInt64) && argument.Constant != nil && argument.Constant.Int64(0) >= 0 {
			signed[i] = column.Int64
		}
	}
	common, err := cast.CommonType(types...)
	if err != nil {
		if common, retried := cast.CommonType(signed...); retried == nil {
			return common, nil
		}
	}
	return common, err
}

func bindIf(call *function.Call) (function.Overload, error) {
	count := len(call.Arguments)
	if count%2 == 0 {
		return function.Overload{}, fault.New(fault.NumberOfArgumentsDoesntMatch, "Function %s takes an odd number of arguments", call.Name)
	}
	isBranch := func(i int) bool { return i%2 == 1 || i == count-1 }
	var branches []function.Argument
	for i, argument := range call.Arguments {
		if isBranch(i) {
			branches = append(branches, argument)
		} else if !kit.IsCondition(argument.Type) {
			return function.Overload{}, call.IllegalType(i, "an integer or a float")
		}
	}
	result, err := commonType(branches...)
	coerce := make([]*column.Type, count)
	for i := range coerce {
		if isBranch(i) {
			coerce[i] = result
		}
	}
	return function.Overload{
		Result: result, Coerce: coerce, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			return choose(a, result, args), nil
		},
	}, err
}

func choose(a *column.Arena, t *column.Type, args []*column.Vector) *column.Vector {
	var (
		masks    [][]uint8
		branches []*column.Vector
	)
	otherwise := args[len(args)-1]
	for i := 0; i+1 < len(args); i += 2 {
		if condition := args[i]; !condition.IsConstant() {
			masks, branches = append(masks, condition.Truth(a)), append(branches, args[i+1])
		} else if condition.Base().Truth(a)[0] == 1 {
			otherwise = args[i+1]
			break
		}
	}
	if len(masks) == 0 {
		return otherwise
	}
	return kit.Choose(a, t, masks, append(branches, otherwise))
}

func bindCase(call *function.Call) (function.Overload, error) {
	if len(call.Arguments)%2 == 1 {
		return function.Overload{}, fault.New(fault.NumberOfArgumentsDoesntMatch, "Function %s takes an even number of arguments", call.Name)
	}
	terms := make([]kit.Term, len(call.Arguments))
	for i := range terms {
		if terms[i] = kit.Argument(call, i); i%2 == 1 && i < len(terms)-1 {
			terms[i] = kit.Apply(call, "isNotDistinctFrom", terms[0], terms[i])
		}
	}
	return kit.Compose(kit.Apply(call, "multiIf", slices.Delete(terms, 0, 1)...))
}
