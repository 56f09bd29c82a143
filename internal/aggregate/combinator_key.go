package aggregate

import (
	"fmt"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	registerCombinator(Combinator{Suffix: "ArgMin", bind: bindBestKey(least),
		Summary: "Takes a key as a last argument, and uses only the rows with the least."})
	registerCombinator(Combinator{Suffix: "ArgMax", bind: bindBestKey(greatest),
		Summary: "Takes a key as a last argument, and uses only the rows with the greatest."})
	registerCombinator(Combinator{Suffix: "Resample", bind: bindResample,
		Summary: "Takes start, end and step as last parameters and a key as a last argument, and gives an array with a result for each step."})
}

func bindBestKey(rule pickRule) func(c *call, inner string) (*Function, error) {
	return func(c *call, inner string) (*Function, error) {
		last, err := c.lastArgument()
		if err != nil {
			return nil, err
		}
		name := ""
		// As an ordinary function of all the arguments, it skips the rows where any is NULL.
		definition := Definition{bind: func(c *call) (*Function, error) {
			f, err := bind(inner, c.parameters, c.args[:last])
			if err != nil {
				return nil, err
			}
			name, f.form = f.Name, fmt.Sprint(f.form, rule, c.args[last])
			return f.with(f.Result, func(s store) store {
				s.grow(1)
				return &bestKeyed{inner: s, key: c.args[last:], order: column.Order{Descending: rule == greatest}, slots: 1}
			}), nil
		}}
		if base := Lookup(inner); base != nil && base.nulls == defaultIfNone {
			definition.nulls = defaultIfNone
		}
		f, err := definition.bindSkippingNulls(c)
		if err == nil {
			f.Name = name
		}
		return f, err
	}
}

// bestKeyed starts a group's inner state afresh whenever a better key comes. Its state is a flag
// for whether there was a row and then, if so, the key's value and the inner state.
type bestKeyed struct {
	inner store // its state 0 stays empty
	slots uint32
	key   []*column.Type
	order column.Order
	of    []bestKey
}

type bestKey struct {
	values *column.Vector
	row    int
	slot   uint32 // 0 while the key is still in the batch
}

func (s *bestKeyed) grow(groups int) { s.of = extended(s.of, groups) }
func (s *bestKeyed) size() int       { return 256*len(s.of) + s.inner.size() }

func (s *bestKeyed) reset() {
	s.of, s.slots = s.of[:0], 1
	s.inner.reset()
	s.inner.grow(1)
}

func (s *bestKeyed) offer(group uint32, keys *column.Vector, row int) {
	if best := &s.of[group]; best.values == nil || s.order.Compare(keys, row, best.values, best.row) < 0 {
		*best = bestKey{values: keys, row: row}
	}
}

// slot returns the inner state for a key that was offered, or 0 if it is not the group's best.
func (s *bestKeyed) slot(group uint32, keys *column.Vector, row int) uint32 {
	best := &s.of[group]
	if column.Compare(keys, row, best.values, best.row) != 0 {
		return 0
	}
	if best.slot == 0 {
		*best = bestKey{values: keys.Slice(row, row+1).Copy(nil), slot: s.slots}
		s.slots++
		s.inner.grow(int(s.slots))
	}
	return best.slot
}

func (s *bestKeyed) add(a *column.Arena, to target, args []*column.Vector) error {
	last := len(args) - 1
	for row := range to.rows {
		s.offer(to.of(row), args[last], row)
	}
	slots, keep := column.Alloc[uint32](a, to.rows), column.Alloc[uint8](a, to.rows)
	for row := range slots {
		slots[row] = s.slot(to.of(row), args[last], row)
		keep[row] = column.Flag(slots[row] != 0)
	}
	return addRows(a, s.inner, toGroups(slots), args[:last], column.Selected(a, keep))
}

func (s *bestKeyed) merge(into []uint32, other store, from int) {
	o := other.(*bestKeyed)
	for i, group := range into {
		if later := o.of[from+i]; later.values != nil {
			s.offer(group, later.values, 0)
			if slot := s.slot(group, later.values, 0); slot != 0 {
				s.inner.merge([]uint32{slot}, o.inner, int(later.slot))
			}
		}
	}
}

func (s *bestKeyed) encode(dst []byte, group uint32) []byte {
	best := s.of[group]
	if dst = append(dst, column.Flag(best.values != nil)); best.values == nil {
		return dst
	}
	return s.inner.encode(best.values.Pack(dst, 0), best.slot)
}

func (s *bestKeyed) decode(group uint32, r *reader) {
	if !r.flag() {
		return
	}
	key := r.rows(s.key, 1)
	if key == nil {
		return
	}
	s.offer(group, key[0], 0)
	slot := s.slot(group, key[0], 0)
	if slot == 0 { // The state must still be read past, into a slot that no group has.
		slot, s.slots = s.slots, s.slots+1
		s.inner.grow(int(s.slots))
	}
	s.inner.decode(slot, r)
}

func (s *bestKeyed) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	slots := column.Alloc[uint32](a, to-from)
	for i := range slots {
		slots[i] = s.of[from+i].slot
	}
	return finishSome(a, s.inner, slots)
}

func bindResample(c *call, inner string) (*Function, error) {
	const maxSteps = 1 << 20
	last, err := c.lastArgument()
	own := len(c.parameters) - 3
	if err != nil || own < 0 {
		return nil, fault.New(fault.NumberOfArgumentsDoesntMatch,
			"Aggregate function %s needs start, end and step as parameters, and a key as an argument", c.name)
	}
	if key := c.args[last]; !isWord(key) || !key.IsInteger() && !isTime(key) && !key.IsEnum() {
		return nil, c.illegalType(last, "an integer")
	}
	var bounds [3]int64
	for i := range bounds {
		if bounds[i], err = c.integer(own+i, 0, math.MinInt64, math.MaxInt64, fault.BadArguments); err != nil {
			return nil, err
		}
	}
	r := resampled{start: bounds[0], end: max(bounds[0], bounds[1]), step: uint64(bounds[2])}
	if bounds[2] <= 0 || uint64(r.end-r.start)/r.step > maxSteps {
		return nil, fault.New(fault.ArgumentOutOfBound, "The step of %s must be positive, and make at most %d results", c.name, maxSteps)
	}
	r.steps = int((uint64(r.end-r.start) + r.step - 1) / r.step)
	// A step without values has the plain function's default, not NULL.
	arguments, dropsNulls := slices.Clone(c.declared[:last]), false
	if base := Lookup(inner); base != nil && base.nulls == nullIfNone {
		for i, t := range c.args[:last] {
			if t.Nullable && t.Kind != column.KindNothing {
				arguments[i], dropsNulls = t.WithNullable(false), true
			}
		}
	}
	f, err := bind(inner, c.parameters[:own], arguments)
	if err != nil {
		return nil, err
	}
	r.result, f.form = column.ArrayOf(f.Result), fmt.Sprint(f.form, bounds)
	return f.with(r.result, func(s store) store {
		own := r
		if own.store = s; dropsNulls {
			return &skipNulls{&own}
		}
		return &own
	}), nil
}

// resampled gives each group an inner state for every step. Its state is those in turn.
type resampled struct {
	store
	start, end int64
	step       uint64
	steps      int
	result     *column.Type
}

func (s *resampled) grow(groups int) {
	const maxStates = 1 << 28
	if groups*s.steps > maxStates {
		panic(fault.New(fault.MemoryLimitExceeded, "Resampling %d groups in %d steps takes too much memory", groups, s.steps))
	}
	s.store.grow(groups * s.steps)
}

func (s *resampled) add(a *column.Arena, to target, args []*column.Vector) error {
	last := len(args) - 1
	slots, rows := column.Alloc[uint32](a, to.rows), column.Alloc[uint32](a, to.rows)[:0]
	for row, word := range words(a, args[last]) {
		if key := int64(word); key >= s.start && key < s.end && !args[last].IsNull(row) {
			slots[row] = to.of(row)*uint32(s.steps) + uint32(uint64(key-s.start)/s.step)
			rows = append(rows, uint32(row))
		}
	}
	return addRows(a, s.store, toGroups(slots), args[:last], rows)
}

func (s *resampled) merge(into []uint32, other store, from int) {
	slots := make([]uint32, len(into)*s.steps)
	for i := range slots {
		slots[i] = into[i/s.steps]*uint32(s.steps) + uint32(i%s.steps)
	}
	s.store.merge(slots, other.(*resampled).store, from*s.steps)
}

func (s *resampled) encode(dst []byte, group uint32) []byte {
	for step := range uint32(s.steps) {
		dst = s.store.encode(dst, group*uint32(s.steps)+step)
	}
	return dst
}

func (s *resampled) decode(group uint32, r *reader) {
	for step := range uint32(s.steps) {
		s.store.decode(group*uint32(s.steps)+step, r)
	}
}

func (s *resampled) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	results, err := s.store.finish(a, from*s.steps, to*s.steps)
	if err != nil {
		return nil, err
	}
	offsets := column.Sequence(a, to-from+1)
	for i := range offsets {
		offsets[i] *= uint32(s.steps)
	}
	return column.FromList(s.result, offsets, results.Flatten(a)), nil
}
