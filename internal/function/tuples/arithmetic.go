package tuples

import (
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	define := func(name, syntax, summary string, bind func(*function.Call) (function.Overload, error), aliases ...string) {
		function.Register(function.Definition{Name: name, Aliases: aliases, Category: "Tuples", Syntax: syntax, Summary: summary, Bind: bind})
	}
	named := func(operator string) string { return "tuple" + strings.ToUpper(operator[:1]) + operator[1:] }
	aliases := map[string][]string{"plus": {"vectorSum"}, "minus": {"vectorDifference"}}
	for _, operator := range []string{"plus", "minus", "multiply", "divide", "modulo", "intDiv", "intDivOrZero"} {
		define(named(operator), "tuple, other", "Applies "+operator+" to each pair of fields of two tuples.", bindEach(operator, true), aliases[operator]...)
	}
	for _, operator := range []string{"multiply", "divide", "modulo", "positiveModulo", "intDiv", "intDivOrZero"} {
		define(named(operator)+"ByNumber", "tuple, x", "Applies "+operator+" to each field of a tuple and a number.", bindEach(operator, false))
	}
	define("tupleNegate", "tuple", "Changes the sign of each field of a tuple.", bindEach("negate", false))
	define("tupleHammingDistance", "tuple, other", "Returns in how many fields two tuples differ.", bindHamming)
}

// eachField applies an operator to each field of the first argument, and to the second or its like field.
func eachField(call *function.Call, operator string, paired bool) ([]kit.Term, error) {
	if !isTuple(call.Type(0)) {
		return nil, call.IllegalType(0, "a tuple")
	}
	terms := make([]kit.Term, len(call.Type(0).Fields))
	if paired && (!isTuple(call.Type(1)) || len(call.Type(1).Fields) != len(terms)) {
		return nil, call.IllegalType(1, "a tuple of the same size as the first")
	}
	for i := range terms {
		operands := []kit.Term{kit.Argument(call, 0).Field(i)}
		if paired {
			operands = append(operands, kit.Argument(call, 1).Field(i))
		} else if call.Has(1) {
			operands = append(operands, kit.Argument(call, 1))
		}
		terms[i] = kit.Apply(call, operator, operands...)
	}
	return terms, nil
}

func bindEach(operator string, paired bool) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		terms, err := eachField(call, operator, paired)
		if err != nil {
			return function.Overload{}, err
		}
		return kit.Compose(kit.Apply(call, "tuple", terms...))
	}
}

func bindHamming(call *function.Call) (function.Overload, error) {
	terms, err := eachField(call, "notEquals", true)
	if err != nil || len(terms) == 0 {
		return function.Overload{Constant: column.Of[uint8](column.UInt8, 0)}, err
	}
	total := terms[0]
	for _, term := range terms[1:] {
		total = kit.Apply(call, "plus", total, term)
	}
	return kit.Compose(total)
}
