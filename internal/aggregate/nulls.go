package aggregate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// bindSkippingNulls binds the function for arguments without Nullable, and keeps NULLs from it.
func (d *Definition) bindSkippingNulls(c *call) (*Function, error) {
	if slices.ContainsFunc(c.args, func(t *column.Type) bool { return t.Kind == column.KindNothing && t.Nullable }) {
		return d.bindNothing(c), nil
	}
	if !slices.ContainsFunc(c.args, func(t *column.Type) bool { return t.Nullable }) {
		return d.bind(c)
	}
	inner := *c
	inner.args = nil
	for _, t := range c.args {
		inner.args = append(inner.args, t.WithNullable(false))
	}
	f, err := d.bind(&inner)
	if err != nil {
		return nil, err
	}
	if d.nulls == nullIfNone && canBeNull(f.Result) {
		f = orEmpty(f, f.Result.WithSimple("").WithNullable(true))
	}
	return f.with(f.Result, func(s store) store { return &skipNulls{s} }), nil
}

func canBeNull(t *column.Type) bool { return t.CanBeNullable() || t.Kind == column.KindTuple }

// bindNothing binds a call with an argument that is always NULL. Its state is a count of zero.
func (d *Definition) bindNothing(c *call) *Function {
	result := column.Null
	if d.nulls == defaultIfNone {
		inner := call{name: c.name, parameters: c.parameters, args: slices.Repeat([]*column.Type{column.Nothing}, len(c.args))}
		inner.declared = inner.args
		if f, err := d.bind(&inner); err == nil && f.Result == column.UInt64 {
			result = f.Result
		}
	}
	return &Function{Result: result, newStore: func() store { return &nothing{result: result} }}
}

type nothing struct {
	counts
	result *column.Type
}

func (*nothing) add(*column.Arena, target, []*column.Vector) error                { return nil }
func (*nothing) addMasked(*column.Arena, target, []*column.Vector, []uint8) error { return nil }
func (*nothing) merge([]uint32, store, int)                                       {}

func (s *nothing) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	return column.Default(s.result, to-from).Flatten(a), nil
}

// skipNulls drops the rows that have a NULL. Its state is the inner one.
type skipNulls struct{ store }

func (s *skipNulls) add(a *column.Arena, to target, args []*column.Vector) error {
	return s.addMasked(a, to, args, nil)
}

func (s *skipNulls) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	if nulls := column.AnyNull(a, args...); nulls != nil {
		keep = both(a, inverted(a, nulls), keep)
	}
	plain := make([]*column.Vector, len(args))
	for i, v := range args {
		plain[i] = v.WithType(v.Type.WithNullable(false))
	}
	return addWhere(a, s.store, to, plain, keep)
}

func (s *skipNulls) merge(into []uint32, other store, from int) {
	s.store.merge(into, other.(*skipNulls).store, from)
}

const onePerByte = 0x0101010101010101

func inverted(a *column.Arena, mask []uint8) []uint8 {
	out, i := column.Alloc[uint8](a, len(mask)), 0
	for ; i+8 <= len(mask); i += 8 {
		binary.LittleEndian.PutUint64(out[i:], binary.LittleEndian.Uint64(mask[i:])^onePerByte)
	}
	for ; i < len(mask); i++ {
		out[i] = mask[i] ^ 1
	}
	return out
}

// both returns where two masks have ones. The second may be nil, for all ones.
func both(a *column.Arena, x, y []uint8) []uint8 {
	if y == nil {
		return x
	}
	out := column.Alloc[uint8](a, len(x))
	for i := range out {
		out[i] = x[i] & y[i]
	}
	return out
}

// orEmpty makes a function give the result type's default, perhaps NULL, for a group without rows.
func orEmpty(f *Function, result *column.Type) *Function {
	f = f.with(result, func(s store) store { return &emptiness{store: s, result: result} })
	if f.form != "" {
		f.form += " or empty"
	}
	return f
}

// emptiness notes which groups have had a row. Its state is that flag and then, if set, the inner state.
type emptiness struct {
	store
	result *column.Type
	seen   []uint8
}

func (s *emptiness) grow(groups int) { s.seen = extended(s.seen, groups); s.store.grow(groups) }
func (s *emptiness) reset()          { s.seen = s.seen[:0]; s.store.reset() }
func (s *emptiness) size() int       { return cap(s.seen) + s.store.size() }

func (s *emptiness) add(a *column.Arena, to target, args []*column.Vector) error {
	markSeen(s.seen, to)
	return s.store.add(a, to, args)
}

func (s *emptiness) addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error {
	if seen := s.seen; to.groups == nil {
		seen[to.group] |= column.Flag(bytes.IndexByte(keep, 1) >= 0)
	} else if !allSeen(seen, to) {
		for i, group := range to.groups {
			seen[group] |= keep[i]
		}
	}
	return addWhere(a, s.store, to, args, keep)
}

// allSeen reports, where that is cheap to tell, that every group has had a row already.
func allSeen(seen []uint8, to target) bool {
	return len(seen) <= 8*to.rows && bytes.IndexByte(seen, 0) < 0
}

func markSeen(seen []uint8, to target) {
	if to.groups == nil {
		seen[to.group] = 1
	} else if !allSeen(seen, to) {
		for _, group := range to.groups {
			seen[group] = 1
		}
	}
}

func (s *emptiness) merge(into []uint32, other store, from int) {
	o := other.(*emptiness)
	for i, group := range into {
		s.seen[group] |= o.seen[from+i]
	}
	s.store.merge(into, o.store, from)
}

func (s *emptiness) encode(dst []byte, group uint32) []byte {
	if dst = append(dst, s.seen[group]); s.seen[group] == 0 {
		return dst
	}
	return s.store.encode(dst, group)
}

func (s *emptiness) decode(group uint32, r *reader) {
	if r.flag() {
		s.seen[group] = 1
		s.store.decode(group, r)
	}
}

func (s *emptiness) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	values, err := s.store.finish(a, from, to)
	if err != nil {
		return nil, err
	}
	seen := s.seen[from:to]
	if values = values.Flatten(a); bytes.IndexByte(seen, 0) < 0 {
		return values.WithType(s.result), nil
	}
	rows := column.Selected(a, seen)
	return values.WithType(s.result).Gather(a, rows).Spread(a, rows, len(seen)), nil
}
