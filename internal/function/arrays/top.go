package arrays

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	for name, descending := range map[string]bool{"arrayTopK": true, "arrayBottomK": false} {
		function.Register(function.Definition{
			Name: name, Category: "Arrays", Syntax: "[func,] k, array, ...", SeesNulls: true, Bind: bindTop(descending),
			Summary: "Returns in order the k " + map[bool]string{true: "greatest", false: "least"}[descending] + " elements that are not NULL, by themselves or by the lambda's results.",
			Lambda:  func(rest []function.Argument) ([]*column.Type, error) { return overArrays(rest[min(1, len(rest)):]) },
		})
	}
}

func bindTop(descending bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		limit, keys := 0, 1
		if call.Arguments[0].Lambda {
			limit, keys = 1, 0
		}
		array := limit + 1
		if !call.Has(array) || limit == 0 && call.Has(2) {
			return function.Overload{}, fault.New(fault.NumberOfArgumentsDoesntMatch, "Function %s takes a count and an array, or a lambda, a count and arrays", call.Name)
		}
		if !isArray(call.Type(array)) {
			return function.Overload{}, call.IllegalType(array, "an array")
		}
		result := column.ArrayOf(call.Type(array).Elem.WithNullable(false))
		return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			list, by := lists.Of(a, args[array]), lists.Of(a, args[keys])
			order, picker := lists.SortOrder(a, by, descending), lists.NewPicker(a, rows, list.Total(rows))
			for row := range rows {
				left := kit.Int(args[limit], row)
				if left < 0 {
					return nil, fault.New(fault.BadArguments, "The count of function %s must not be negative, but it is %d", call.Name, left)
				}
				for i, end := list.Span(row); i < end && left > 0; i++ {
					if at := int(order[i]); !list.Elems.IsNull(at) && !by.Elems.IsNull(at) {
						picker.Positions, left = append(picker.Positions, order[i]), left-1
					}
				}
				picker.EndRow()
			}
			return picker.Vector(a, result, list.Elems.WithType(result.Elem)), nil
		}}, call.Require(isPlainCount, "an integer", limit)
	}
}
