package aggregate

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	registerCombinator(Combinator{Suffix: "State", bind: bindState,
		Summary: "Gives the state instead of the result, to store and finish later."})
	registerCombinator(Combinator{Suffix: "Merge", bind: bindMerge, Summary: "Takes states, and gives the result of all their rows."})
	registerCombinator(Combinator{Suffix: "MergeState", bind: bindMergeState, Summary: "Takes states, and gives the state of all their rows."})
	registerCombinator(Combinator{Suffix: "SimpleState", bind: bindSimpleState,
		Summary: "Gives the result, typed as a SimpleAggregateFunction."})
}

func bindState(c *call, inner string) (*Function, error) {
	f, err := bind(inner, c.parameters, c.declared)
	if err != nil {
		return nil, err
	}
	if operation, ok := bitmapFolds[inner]; ok && IsBitmap(c.args[0]) {
		f.Result, f.newStore = c.args[0], foldingBitmaps(c.args[0], operation).newStore
		return f, nil
	}
	return givingStates(f, column.AggregateFunctionOf(f.Name+c.parameterText(), c.args)), nil
}

func givingStates(f *Function, t *column.Type) *Function {
	return f.with(t, func(s store) store { return &exporting{s, t} })
}

// exporting gives the inner states as results.
type exporting struct {
	store
	result *column.Type
}

func (s *exporting) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	return addWhere(a, s.store, to, args, keep)
}

func (s *exporting) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*exporting).store, from)
}

func (s *exporting) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	return States(a, s.result, &accumulator{store: s.store}, from, to), nil
}

func bindMerge(c *call, inner string) (*Function, error) {
	if len(c.args) != 1 {
		return nil, fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes one argument, a state", c.name)
	}
	if c.args[0].Kind != column.KindAggregateFunction {
		return nil, c.illegalType(0, "an AggregateFunction")
	}
	stored, _, err := bindText(c.args[0].Function, "", c.args[0].Fields)
	if err != nil {
		return nil, err
	}
	f, err := bind(inner, c.parameters, c.args[0].Fields)
	if err != nil {
		return nil, err
	}
	if f.form != stored.form {
		return nil, c.illegalType(0, "a state of "+f.Name+c.parameterText())
	}
	return f.with(f.Result, func(s store) store { return &importing{store: s, name: stored.Name} }), nil
}

func bindMergeState(c *call, inner string) (*Function, error) {
	f, err := bindMerge(c, inner)
	if err != nil {
		return nil, err
	}
	return givingStates(f, c.args[0]), nil
}

// importing takes the inner store's states as rows.
type importing struct {
	store
	name   string
	reader reader
}

func (s *importing) add(_ *column.Arena, to target, args []*column.Vector) (err error) {
	for row := 0; row < to.rows && err == nil; row++ {
		err = s.reader.fold(s.store, to.of(row), args[0].Bytes(row), s.name)
	}
	return err
}

func (s *importing) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*importing).store, from)
}

// simpleFunctions are those whose result can be their own argument.
var simpleFunctions = []string{
	"any", "any_respect_nulls", "anyLast", "anyLast_respect_nulls", "min", "max", "sum", "sumWithOverflow",
	"groupBitAnd", "groupBitOr", "groupBitXor", "sumMap", "minMap", "maxMap", "sumMappedArrays", "minMappedArrays",
	"maxMappedArrays", "groupArrayArray", "groupArrayLastArray", "groupUniqArrayArray", "groupUniqArrayArrayMap",
}

func checkSimple(f *Function) error {
	if !slices.Contains(simpleFunctions, f.Name) {
		return fault.New(fault.BadArguments, "SimpleAggregateFunction does not take %s, only %s", f.Name, strings.Join(simpleFunctions, ", "))
	}
	return nil
}

func bindSimpleState(c *call, inner string) (*Function, error) {
	f, err := bind(inner, c.parameters, c.declared)
	if err != nil {
		return nil, err
	}
	f.Result = f.Result.WithSimple(f.Name + c.parameterText())
	return f, checkSimple(f)
}
