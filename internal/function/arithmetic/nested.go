package arithmetic

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func isNested(t *column.Type) bool { return t.Kind == column.KindArray || t.Kind == column.KindTuple }

// bindNested applies an operator to each element: between two of one shape if it adds, and else with a number.
func bindNested(call *function.Call, adds bool) (function.Overload, error) {
	left, right := call.Type(0), call.Type(1)
	shape := left
	if !isNested(left) {
		shape = right
	}
	alike := left.Kind == right.Kind && len(left.Fields) == len(right.Fields)
	switch scales := either(call, (*column.Type).IsNumber); {
	case shape.Kind == column.KindArray && (adds && alike || !adds && scales):
		return bindElements(call)
	case shape.Kind == column.KindTuple && (alike || !adds && scales):
		return bindFields(call, len(shape.Fields))
	}
	return function.Overload{}, illegalTypes(call)
}

func bindFields(call *function.Call, count int) (function.Overload, error) {
	fields := make([]kit.Term, count)
	for i := range fields {
		operands := make([]kit.Term, len(call.Arguments))
		for j := range operands {
			if operands[j] = kit.Argument(call, j); call.Type(j).Kind == column.KindTuple {
				operands[j] = operands[j].Field(i)
			}
		}
		fields[i] = kit.Apply(call, call.Name, operands...)
	}
	return kit.Compose(kit.Apply(call, "tuple", fields...))
}

func bindElements(call *function.Call) (function.Overload, error) {
	operands := make([]function.Argument, 2)
	for i, t := range call.Types() {
		if operands[i].Type = t; t.Kind == column.KindArray {
			operands[i].Type = t.Elem
		}
	}
	bound, err := function.Bind(call.Session, call.Name, operands...)
	if err != nil {
		return function.Overload{}, err
	}
	result := column.ArrayOf(bound.Result)
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
		var offsets [2][]uint32
		elems := slices.Clone(args)
		for i, arg := range args {
			if arg.Type.Kind == column.KindArray {
				offsets[i], elems[i] = arg.TightList(a)
			}
		}
		for i := range args {
			if offsets[i] == nil {
				offsets[i] = offsets[1-i]
				elems[i] = args[i].Gather(a, column.Owners(a, offsets[i]))
			}
		}
		if !slices.Equal(offsets[0], offsets[1]) {
			return nil, fault.New(fault.SizesOfArraysDontMatch, "The arrays of function %s must be of one length", call.Name)
		}
		out, err := bound.Run(a, elems, elems[0].Len())
		if err != nil {
			return nil, err
		}
		return column.FromList(result, offsets[0], out.Flatten(a)), nil
	}}, nil
}
