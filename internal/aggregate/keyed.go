package aggregate

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
)

// keyed gives each group a member for every distinct key, and each member a state of an inner
// store. All groups share one hash table. Its state is a count of members, their keys' values in
// order of arrival, and then their inner states.
type keyed struct {
	*keying
	inner store
	index *hashtable.Index // of the group and the key; its numbers are the members
	lists []memberList
	next  []uint32 // for each member, the group's next
}

// keying describes a function that is built on keyed.
type keying struct {
	keys     []*column.Type
	newInner func() store // or nil
	limit    int          // members after this many are dropped; 0 for no limit
	// split turns rows into keys and the inner store's arguments. If nil, the keys come first in the rows.
	split func(a *column.Arena, to target, args []*column.Vector) (target, []*column.Vector, error)
	// sorted orders each group's members by key, for render.
	sorted bool
	render func(a *column.Arena, m members) (*column.Vector, error)
}

type memberList struct{ first, last, count uint32 }

// members is the members of some groups.
type members struct {
	offsets []uint32 // for each group
	keys    []*column.Vector
	results *column.Vector // of the inner store
}

func (m members) groups() int { return len(m.offsets) - 1 }

func (m members) of(group int) (from, to int) { return int(m.offsets[group]), int(m.offsets[group+1]) }

func (k keying) function(result *column.Type) *Function {
	if k.limit == 0 {
		k.limit = unlimited
	}
	types := append([]*column.Type{column.UInt32}, k.keys...)
	return &Function{Result: result, newStore: func() store {
		s := &keyed{keying: &k, inner: stateless{}, index: hashtable.NewIndex(types)}
		if k.newInner != nil {
			s.inner = k.newInner()
		}
		return s
	}}
}

func (s *keyed) grow(groups int) { s.lists = extended(s.lists, groups) }
func (s *keyed) size() int       { return s.index.Size() + 12*cap(s.lists) + 4*cap(s.next) + s.inner.size() }

func (s *keyed) reset() {
	s.lists, s.next = s.lists[:0], s.next[:0]
	s.index.Reset()
	s.inner.reset()
}

func (s *keyed) add(a *column.Arena, to target, args []*column.Vector) (err error) {
	if s.split != nil {
		if to, args, err = s.split(a, to, args); err != nil {
			return err
		}
	}
	if s.limit != unlimited {
		rows := slices.DeleteFunc(column.Sequence(a, to.rows), func(row uint32) bool { return int(s.lists[to.of(int(row))].count) >= s.limit })
		to, args = to.gather(a, rows), column.Batch{Columns: args}.Gather(a, rows).Columns
	}
	if to.rows == 0 {
		return nil
	}
	return s.inner.add(a, toGroups(s.number(a, to, args[:len(s.keys)])), args[len(s.keys):])
}

// number returns each row's member, and makes those that are new.
func (s *keyed) number(a *column.Arena, to target, keys []*column.Vector) []uint32 {
	groups := column.FromValues(column.UInt32, to.groups)
	if to.groups == nil {
		groups = column.Of(column.UInt32, to.group).Repeat(0, to.rows)
	}
	ids := s.index.Insert(a, append([]*column.Vector{groups}, keys...), to.rows)
	known := len(s.next)
	if s.index.Len() == known {
		return ids
	}
	s.next = extended(s.next, s.index.Len())
	s.inner.grow(len(s.next))
	linked := column.AllocZeroed[uint8](a, len(s.next)-known)
	for row, id := range ids {
		if int(id) < known || linked[int(id)-known] == 1 {
			continue
		}
		list := &s.lists[to.of(row)]
		if list.count == 0 {
			list.first = id
		} else {
			s.next[list.last] = id
		}
		list.last, list.count, linked[int(id)-known] = id, list.count+1, 1
	}
	return ids
}

// list returns the members of the groups from one up to another, in order of arrival.
func (s *keyed) list(a *column.Arena, from, to int) (m members, ids []uint32) {
	m.offsets = column.AllocZeroed[uint32](a, to-from+1)
	for i, list := range s.lists[from:to] {
		m.offsets[i+1] = m.offsets[i] + min(list.count, uint32(s.limit))
	}
	ids = column.Alloc[uint32](a, int(m.offsets[to-from]))
	for i, list := range s.lists[from:to] {
		for at, id := m.offsets[i], list.first; at < m.offsets[i+1]; at, id = at+1, s.next[id] {
			ids[at] = id
		}
	}
	columns, err := s.index.Decode(a, s.index.Keys().Gather(a, ids))
	if err != nil {
		panic(err) // The keys were packed by this index.
	}
	m.keys = columns[1:]
	return m, ids
}

func (s *keyed) merge(into []uint32, other store, from int) {
	var a column.Arena
	defer a.Free()
	o := other.(*keyed)
	m, theirs := o.list(&a, from, from+len(into))
	if len(theirs) == 0 {
		return
	}
	ours := s.number(&a, toGroups(into).gather(&a, column.Owners(&a, m.offsets)), m.keys)
	if len(theirs) == len(o.next) {
		byMember := column.Alloc[uint32](&a, len(theirs))
		for i, id := range theirs {
			byMember[id] = ours[i]
		}
		s.inner.merge(byMember, o.inner, 0)
		return
	}
	for start, end := 0, 1; start < len(theirs); start, end = end, end+1 {
		for end < len(theirs) && theirs[end] == theirs[end-1]+1 {
			end++
		}
		s.inner.merge(ours[start:end], o.inner, int(theirs[start]))
	}
}

func (s *keyed) encode(dst []byte, group uint32) []byte {
	m, ids := s.list(nil, int(group), int(group)+1)
	dst = appendCount(dst, len(ids))
	for row := range ids {
		dst = packRow(dst, m.keys, row)
	}
	for _, id := range ids {
		dst = s.inner.encode(dst, id)
	}
	return dst
}

func (s *keyed) decode(group uint32, r *reader) {
	n := r.count()
	if n == 0 {
		return
	}
	if keys := r.rows(s.keys, n); keys != nil {
		for _, id := range s.number(nil, target{group: group, rows: n}, keys) {
			s.inner.decode(id, r)
		}
	}
}

func (s *keyed) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	m, ids := s.list(a, from, to)
	if s.sorted {
		owners := column.FromValues(column.UInt32, column.Owners(a, m.offsets))
		order := column.SortOrder(a, []column.SortKey{{Values: owners}, {Values: m.keys[0]}}, len(ids))
		m.keys = column.Batch{Columns: m.keys}.Gather(a, order).Columns
		column.GatherValues(order, ids, order)
		ids = order
	}
	if s.newInner != nil {
		var err error
		if m.results, err = finishSome(a, s.inner, ids); err != nil {
			return nil, err
		}
	}
	return s.render(a, m)
}

// finishSome returns the results of some groups. It overwrites their numbers.
func finishSome(a *column.Arena, s store, groups []uint32) (*column.Vector, error) {
	if len(groups) == 0 {
		return s.finish(a, 0, 0)
	}
	lowest := slices.Min(groups)
	results, err := s.finish(a, int(lowest), int(slices.Max(groups))+1)
	if err != nil {
		return nil, err
	}
	for i := range groups {
		groups[i] -= lowest
	}
	return results.Gather(a, groups).Flatten(a), nil
}

// stateless is the inner store of a plain set.
type stateless struct{}

func (stateless) grow(int)                                               {}
func (stateless) add(*column.Arena, target, []*column.Vector) error      { return nil }
func (stateless) merge([]uint32, store, int)                             {}
func (stateless) encode(dst []byte, _ uint32) []byte                     { return dst }
func (stateless) decode(uint32, *reader)                                 {}
func (stateless) finish(*column.Arena, int, int) (*column.Vector, error) { return nil, nil }
func (stateless) reset()                                                 {}
func (stateless) size() int                                              { return 0 }

// together is several stores that each take one argument, and give a tuple. Its state is theirs in turn.
type together struct {
	parts  []store
	result *column.Type
}

func (s *together) grow(groups int) {
	for _, part := range s.parts {
		part.grow(groups)
	}
}

func (s *together) reset() {
	for _, part := range s.parts {
		part.reset()
	}
}

func (s *together) size() (size int) {
	for _, part := range s.parts {
		size += part.size()
	}
	return size
}

func (s *together) add(a *column.Arena, to target, args []*column.Vector) (err error) {
	for i := 0; i < len(s.parts) && err == nil; i++ {
		err = s.parts[i].add(a, to, args[i:i+1])
	}
	return err
}

func (s *together) merge(into []uint32, other store, from int) {
	for i, part := range s.parts {
		part.merge(into, other.(*together).parts[i], from)
	}
}

func (s *together) encode(dst []byte, group uint32) []byte {
	for _, part := range s.parts {
		dst = part.encode(dst, group)
	}
	return dst
}

func (s *together) decode(group uint32, r *reader) {
	for _, part := range s.parts {
		part.decode(group, r)
	}
}

func (s *together) finish(a *column.Arena, from, to int) (_ *column.Vector, err error) {
	fields := make([]*column.Vector, len(s.parts))
	for i, part := range s.parts {
		if fields[i], err = part.finish(a, from, to); err != nil {
			return nil, err
		}
	}
	return column.FromFields(s.result, to-from, fields), nil
}
