package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	registerCombinator(Combinator{Suffix: "If", bind: bindIf,
		Summary: "Takes a condition as a last argument, and skips the rows where it is false."})
	registerCombinator(Combinator{Suffix: "OrNull", bind: bindOr(true), Summary: "Gives NULL if there were no rows."})
	registerCombinator(Combinator{Suffix: "OrDefault", bind: bindOr(false),
		Summary: "Gives the default of the result's type if there were no rows."})
}

// lastArgument returns the position of the argument that a combinator adds.
func (c *call) lastArgument() (int, error) {
	if len(c.args) == 0 {
		return 0, fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s needs at least one argument", c.name)
	}
	return len(c.args) - 1, nil
}

func bindIf(c *call, inner string) (*Function, error) {
	last, err := c.lastArgument()
	if err != nil {
		return nil, err
	}
	if !isCondition(c.args[last]) && c.args[last].Kind != column.KindNothing {
		return nil, c.illegalType(last, "a condition, of type UInt8")
	}
	f, err := bind(inner, c.parameters, c.declared[:last])
	if err != nil {
		return nil, err
	}
	return f.with(f.Result, func(s store) store { return &conditional{s} }), nil
}

// conditional adds the rows whose last argument is true. Its state is the inner one.
type conditional struct{ store }

func (s *conditional) add(a *column.Arena, to target, args []*column.Vector) error {
	return s.addMasked(a, to, args, nil)
}

func (s *conditional) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	last := len(args) - 1
	return addWhere(a, s.store, to, args[:last], both(a, args[last].Truth(a), keep))
}

func (s *conditional) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*conditional).store, from)
}

func bindOr(null bool) func(c *call, inner string) (*Function, error) {
	return func(c *call, inner string) (*Function, error) {
		f, err := bind(inner, c.parameters, c.declared)
		if err != nil {
			return nil, err
		}
		result := f.Result
		if null && !result.Nullable && canBeNull(result) {
			result = result.WithSimple("").WithNullable(true)
		}
		return orEmpty(f, result), nil
	}
}
