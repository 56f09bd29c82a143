package aggregate

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
)

const maxCombinators = 16

// Exists reports whether the name is an aggregate function's, with any combinators.
func Exists(name string) bool {
	for range maxCombinators {
		if Lookup(name) != nil {
			return true
		}
		_, name = cutCombinator(name)
	}
	return false
}

// Bind resolves a function for its parameters, each one flat row, and its arguments' types.
func Bind(name string, parameters []*column.Vector, arguments []*column.Type) (*Function, error) {
	if !Exists(name) {
		return nil, fault.New(fault.UnknownAggregateFunction, "Unknown aggregate function %s%s",
			name, fault.Suggest(name, slices.Values(Names())))
	}
	f, err := bind(name, parameters, arguments)
	if err != nil {
		return nil, err
	}
	f.Origin = Origin{name, parameters, arguments}
	f.New = func() Accumulator { return &accumulator{store: f.newStore(), function: f} }
	return f, nil
}

// call is a use of a function, before any data.
type call struct {
	name       string
	parameters []*column.Vector
	args       []*column.Type // without LowCardinality and SimpleAggregateFunction
	declared   []*column.Type // as they were given
}

func bind(name string, parameters []*column.Vector, declared []*column.Type) (*Function, error) {
	c := &call{name: name, parameters: parameters, declared: declared}
	for _, t := range declared {
		c.args = append(c.args, t.Plain())
	}
	if definition := Lookup(name); definition != nil {
		c.name = definition.Name
		return definition.resolve(c)
	}
	combinator, inner := cutCombinator(name)
	if again, _ := cutCombinator(inner); again == combinator && Lookup(inner) == nil && combinator.Suffix == "If" {
		return nil, fault.New(fault.IllegalAggregation, "The combinator If cannot be used twice in a row, as in %s", name)
	}
	f, err := combinator.bind(c, inner)
	if err != nil {
		return nil, err
	}
	f.Name += combinator.Suffix
	return f, nil
}

func (d *Definition) resolve(c *call) (*Function, error) {
	if err := d.checkArity(c); err != nil {
		return nil, err
	}
	resolve := d.bind
	if d.nulls != seesNulls {
		resolve = d.bindSkippingNulls
	}
	f, err := resolve(c)
	if err != nil {
		return nil, err
	}
	if f.form == "" {
		f.form = fmt.Sprint(d.Name, c.parameterText(), c.args)
	}
	f.Name, f.OrderSensitive = d.Name, d.ordered
	return f, nil
}

func (d *Definition) checkArity(c *call) error {
	if d.Parameters == "" && len(c.parameters) > 0 {
		return fault.New(fault.AggregateFunctionDoesntAllowParameters, "Aggregate function %s cannot have parameters", d.Name)
	}
	if fewest, most := function.Arity(d.Parameters); len(c.parameters) < fewest || len(c.parameters) > most {
		return fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes the parameters (%s), but was given %d",
			d.Name, d.Parameters, len(c.parameters))
	}
	if fewest, most := function.Arity(d.Syntax); len(c.args) < fewest || len(c.args) > most {
		return fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes the arguments (%s), but was given %d",
			d.Name, d.Syntax, len(c.args))
	}
	return nil
}

// with returns the function with its states wrapped in others.
func (f *Function) with(result *column.Type, wrap func(inner store) store) *Function {
	outer := *f
	outer.Result, outer.newStore = result, func() store { return wrap(f.newStore()) }
	return &outer
}

// illegalType returns the error for an argument of the wrong type. Wanted is like "a number".
func (c *call) illegalType(i int, wanted string) error {
	return fault.New(fault.IllegalTypeOfArgument, "Illegal type %s of argument %d of aggregate function %s: it must be %s",
		c.args[i], i+1, c.name, wanted)
}

// require checks the types of the arguments from one up to another.
func (c *call) require(is func(*column.Type) bool, wanted string, from, to int) error {
	for i := from; i < to; i++ {
		if !is(c.args[i]) {
			return c.illegalType(i, wanted)
		}
	}
	return nil
}

// unchanged returns the type of a result that is one of an argument's values.
func (c *call) unchanged(i int) *column.Type { return c.args[i].WithSimple(c.declared[i].Simple) }

func isCondition(t *column.Type) bool { return t.Kind == column.KindUInt8 || t.Kind == column.KindBool }
