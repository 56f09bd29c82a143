package arrays

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kernel"
)

// The fields of a tuple differ in type, so its measures are composed of scalar functions.
var tupleNorms = map[string]func(*function.Call) kernel.Term{
	"L1":   func(call *function.Call) kernel.Term { return foldFields(call, "plus", "abs") },
	"Linf": func(call *function.Call) kernel.Term { return foldFields(call, "max2", "abs") },
	"L2Squared": func(call *function.Call) kernel.Term {
		return kernel.Apply(call, "dotProduct", first(call), first(call))
	},
	"L2": func(call *function.Call) kernel.Term {
		return kernel.Apply(call, "sqrt", kernel.Apply(call, "L2SquaredNorm", first(call)))
	},
	"Lp": func(call *function.Call) kernel.Term {
		p := kernel.Argument(call, 1)
		sum := fold(call, "plus", func(i int) kernel.Term {
			return kernel.Apply(call, "pow", kernel.Apply(call, "abs", first(call).Field(i)), p)
		})
		return kernel.Apply(call, "pow", sum, kernel.Apply(call, "divide", literal(1), p))
	},
}

func first(call *function.Call) kernel.Term { return kernel.Argument(call, 0) }

func literal(value uint8) kernel.Term { return kernel.Literal(column.Of(column.UInt8, value)) }

// fold combines a term for each field of the first argument.
func fold(call *function.Call, combine string, of func(field int) kernel.Term) kernel.Term {
	total := literal(0)
	for i := range call.Type(0).Fields {
		if i == 0 {
			total = of(i)
		} else {
			total = kernel.Apply(call, combine, total, of(i))
		}
	}
	return total
}

func foldFields(call *function.Call, combine, each string) kernel.Term {
	return fold(call, combine, func(i int) kernel.Term { return kernel.Apply(call, each, first(call).Field(i)) })
}

// withPower returns a vector and, if the call has an argument at that place, the power.
func withPower(call *function.Call, vector kernel.Term, place int) []kernel.Term {
	if call.Has(place) {
		return []kernel.Term{vector, kernel.Argument(call, place)}
	}
	return []kernel.Term{vector}
}

func tupleDistance(norm string) func(*function.Call) kernel.Term {
	return func(call *function.Call) kernel.Term {
		return kernel.Apply(call, norm+"Norm", withPower(call, kernel.Apply(call, "tupleMinus", first(call), kernel.Argument(call, 1)), 2)...)
	}
}

func bindNormalize(norm string) binder {
	return func(call *function.Call) (function.Overload, error) {
		length := kernel.Apply(call, norm+"Norm", withPower(call, first(call), 1)...)
		return kernel.Compose(kernel.Apply(call, "tupleDivideByNumber", first(call), length))
	}
}

func tupleDotProduct(call *function.Call) kernel.Term {
	products := kernel.Apply(call, "tupleMultiply", first(call), kernel.Argument(call, 1))
	if products.Type == nil {
		return products
	}
	return fold(call, "plus", products.Field)
}

func tupleCosineDistance(call *function.Call) kernel.Term {
	x, y := first(call), kernel.Argument(call, 1)
	lengths := kernel.Apply(call, "multiply", kernel.Apply(call, "L2Norm", x), kernel.Apply(call, "L2Norm", y))
	return kernel.Apply(call, "minus", literal(1), kernel.Apply(call, "divide", kernel.Apply(call, "dotProduct", x, y), lengths))
}
