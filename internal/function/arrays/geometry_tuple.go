package arrays

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// The fields of a tuple differ in type, so its measures are composed of scalar functions.
var tupleNorms = map[string]func(*function.Call) kit.Term{
	"L1":   func(call *function.Call) kit.Term { return foldFields(call, "plus", "abs") },
	"Linf": func(call *function.Call) kit.Term { return foldFields(call, "max2", "abs") },
	"L2Squared": func(call *function.Call) kit.Term {
		return kit.Apply(call, "dotProduct", first(call), first(call))
	},
	"L2": func(call *function.Call) kit.Term {
		return kit.Apply(call, "sqrt", kit.Apply(call, "L2SquaredNorm", first(call)))
	},
	"Lp": func(call *function.Call) kit.Term {
		p := kit.Argument(call, 1)
		sum := fold(call, "plus", func(i int) kit.Term {
			return kit.Apply(call, "pow", kit.Apply(call, "abs", first(call).Field(i)), p)
		})
		return kit.Apply(call, "pow", sum, kit.Apply(call, "divide", literal(1), p))
	},
}

func first(call *function.Call) kit.Term { return kit.Argument(call, 0) }

func literal(value uint8) kit.Term { return kit.Literal(column.Of(column.UInt8, value)) }

// fold combines a term for each field of the first argument.
func fold(call *function.Call, combine string, of func(field int) kit.Term) kit.Term {
	total := literal(0)
	for i := range call.Type(0).Fields {
		if i == 0 {
			total = of(i)
		} else {
			total = kit.Apply(call, combine, total, of(i))
		}
	}
	return total
}

func foldFields(call *function.Call, combine, each string) kit.Term {
	return fold(call, combine, func(i int) kit.Term { return kit.Apply(call, each, first(call).Field(i)) })
}

// withPower returns a vector and, if the call has an argument at that place, the power.
func withPower(call *function.Call, vector kit.Term, place int) []kit.Term {
	if call.Has(place) {
		return []kit.Term{vector, kit.Argument(call, place)}
	}
	return []kit.Term{vector}
}

func tupleDistance(norm string) func(*function.Call) kit.Term {
	return func(call *function.Call) kit.Term {
		return kit.Apply(call, norm+"Norm", withPower(call, kit.Apply(call, "tupleMinus", first(call), kit.Argument(call, 1)), 2)...)
	}
}

func bindNormalize(norm string) binder {
	return func(call *function.Call) (function.Overload, error) {
		length := kit.Apply(call, norm+"Norm", withPower(call, first(call), 1)...)
		return kit.Compose(kit.Apply(call, "tupleDivideByNumber", first(call), length))
	}
}

func tupleDotProduct(call *function.Call) kit.Term {
	products := kit.Apply(call, "tupleMultiply", first(call), kit.Argument(call, 1))
	if products.Type == nil {
		return products
	}
	return fold(call, "plus", products.Field)
}

func tupleCosineDistance(call *function.Call) kit.Term {
	x, y := first(call), kit.Argument(call, 1)
	lengths := kit.Apply(call, "multiply", kit.Apply(call, "L2Norm", x), kit.Apply(call, "L2Norm", y))
	return kit.Apply(call, "minus", literal(1), kit.Apply(call, "divide", kit.Apply(call, "dotProduct", x, y), lengths))
}
