package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "argAndMin", Syntax: "x, key", ordered: true, bind: bindPickPair(least),
		Summary: "Gives x and the key, as a tuple, from the row with the least key."})
	register(Definition{Name: "argAndMax", Syntax: "x, key", ordered: true, bind: bindPickPair(greatest),
		Summary: "Gives x and the key, as a tuple, from the row with the greatest key."})
}

func bindPickPair(rule pickRule) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		both := column.TupleOf(c.args...)
		args := []*column.Type{both, c.args[1]}
		f, err := bindPick(rule)(&call{name: c.name, args: args, declared: args})
		if err != nil {
			return nil, err
		}
		return f.with(both, func(s store) store { return &pairing{s, both} }), nil
	}
}

// pairing gives the inner store both arguments as a tuple, and then the second again.
type pairing struct {
	store
	both *column.Type
}

func (s *pairing) add(a *column.Arena, to target, args []*column.Vector) error {
	fields := []*column.Vector{args[0].Flatten(a), args[1].Flatten(a)}
	return s.store.add(a, to, []*column.Vector{column.FromFields(s.both, to.rows, fields), fields[1]})
}

func (s *pairing) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*pairing).store, from)
}
