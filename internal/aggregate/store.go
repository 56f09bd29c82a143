package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// store is an [Accumulator] as functions and combinators implement it: one way to add rows, and
// states that tell their own length, so that they nest.
type store interface {
	grow(groups int)
	add(a *column.Arena, to target, args []*column.Vector) error
	merge(into []uint32, other store, from int)
	encode(dst []byte, group uint32) []byte
	// decode reads one state and folds it in.
	decode(group uint32, r *reader)
	finish(a *column.Arena, from, to int) (*column.Vector, error)
	reset()
	size() int
}

// maskedStore can skip rows for less than it costs to gather the others.
type maskedStore interface {
	// addMasked adds the rows where keep, of zeros and ones, has a one.
	addMasked(a *column.Arena, to target, args []*column.Vector, keep []uint8) error
}

// target says which group each row of a batch goes to.
type target struct {
	groups []uint32 // or nil, if all go to one
	group  uint32
	rows   int
}

func toGroups(groups []uint32) target { return target{groups: groups, rows: len(groups)} }

func (t target) of(row int) uint32 {
	if t.groups == nil {
		return t.group
	}
	return t.groups[row]
}

// each returns every row's group.
func (t target) each(a *column.Arena) []uint32 {
	if t.groups != nil {
		return t.groups
	}
	groups := column.Alloc[uint32](a, t.rows)
	for i := range groups {
		groups[i] = t.group
	}
	return groups
}

func (t target) gather(a *column.Arena, rows []uint32) target {
	if t.groups == nil {
		return target{group: t.group, rows: len(rows)}
	}
	groups := column.Alloc[uint32](a, len(rows))
	column.GatherValues(groups, t.groups, rows)
	return toGroups(groups)
}

// hasRuns guesses whether rows come in long runs of one group. Updating a group row by row would
// then wait for its own last store each time.
func (t target) hasRuns() bool {
	const samples, length = 4, 24
	if t.groups == nil || t.rows < samples*length {
		return t.groups == nil
	}
	runs := 0
	for i := range samples {
		start := i * (t.rows / samples)
		runs += int(column.Flag(target{groups: t.groups, rows: start + length}.runEnd(start) == start+length))
	}
	return runs >= samples-1
}

// runEnd returns the first row after start that goes to another group.
func (t target) runEnd(start int) int {
	if t.groups == nil {
		return t.rows
	}
	group, rest := t.groups[start], t.groups[start:t.rows]
	for len(rest) >= 4 && (rest[0]^group)|(rest[1]^group)|(rest[2]^group)|(rest[3]^group) == 0 {
		rest = rest[4:]
	}
	for len(rest) > 0 && rest[0] == group {
		rest = rest[1:]
	}
	return t.rows - len(rest)
}

// addWhere adds the rows where keep has a one, or all if it is nil.
func addWhere(a *column.Arena, s store, to target, args []*column.Vector, keep []uint8) error {
	if keep == nil {
		return s.add(a, to, args)
	}
	if masked, ok := s.(maskedStore); ok {
		return masked.addMasked(a, to, args, keep)
	}
	return addRows(a, s, to, args, column.Selected(a, keep))
}

// addRows adds some rows, which are in rising order.
func addRows(a *column.Arena, s store, to target, args []*column.Vector, rows []uint32) error {
	switch len(rows) {
	case 0:
		return nil
	case to.rows:
		return s.add(a, to, args)
	}
	return s.add(a, to.gather(a, rows), column.Batch{Columns: args, Rows: to.rows}.Gather(a, rows).Columns)
}

// extended returns the slice with zero values added until it is that long.
func extended[T any](s []T, n int) []T {
	old := len(s)
	if n <= old {
		return s
	}
	if n > cap(s) {
		return append(make([]T, max(n, 2*old))[:0], s...)[:n]
	}
	clear(s[old:n])
	return s[:n]
}

// flat returns the values of a vector of any form.
func flat[T column.Fixed](a *column.Arena, v *column.Vector) []T {
	return column.Values[T](v.Flatten(a))
}

// accumulator is a store as callers see it.
type accumulator struct {
	store
	function *Function
	reader   reader
}

func (x *accumulator) Grow(groups int) { x.grow(groups) }
func (x *accumulator) Reset()          { x.reset() }
func (x *accumulator) Size() int       { return x.size() }

func (x *accumulator) Add(a *column.Arena, groups []uint32, args []*column.Vector) error {
	return x.addBatch(a, toGroups(groups), args)
}

func (x *accumulator) AddAll(a *column.Arena, group uint32, args []*column.Vector, rows int) error {
	return x.addBatch(a, target{group: group, rows: rows}, args)
}

func (x *accumulator) addBatch(a *column.Arena, to target, args []*column.Vector) error {
	if to.rows == 0 {
		return nil
	}
	if a != nil {
		defer a.Rewind(a.Mark())
	}
	return x.add(a, to, args)
}

func (x *accumulator) Merge(into []uint32, other Accumulator, from int) {
	if len(into) > 0 {
		x.merge(into, other.(*accumulator).store, from)
	}
}

func (x *accumulator) AppendState(dst []byte, group uint32) []byte { return x.encode(dst, group) }

func (x *accumulator) MergeState(group uint32, state []byte) error {
	return x.reader.fold(x.store, group, state, x.function.Name)
}

func (x *accumulator) Finish(a *column.Arena, from, to int) (*column.Vector, error) {
	values, err := x.finish(a, from, to)
	if err != nil {
		return nil, err
	}
	return values.WithType(x.function.Result), nil
}

// fold reads a whole state of the named function into a group. Empty text, which is what a column
// of states holds by default, is the empty state.
func (r *reader) fold(s store, group uint32, state []byte, name string) error {
	if len(state) == 0 {
		return nil
	}
	r.data, r.failed = state, false
	if s.decode(group, r); r.failed || len(r.data) > 0 {
		return fault.New(fault.IncorrectData, "A state of aggregate function %s is damaged", name)
	}
	return nil
}
