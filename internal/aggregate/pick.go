package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "any", Aliases: []string{"any_value", "first_value"}, CaseInsensitive: true, Syntax: "x",
		ordered: true, bind: bindPick(first), Summary: "Gives the first value that is not NULL."})
	register(Definition{Name: "anyLast", Aliases: []string{"last_value"}, CaseInsensitive: true, Syntax: "x",
		ordered: true, bind: bindPick(last), Summary: "Gives the last value that is not NULL."})
	register(Definition{Name: "any_respect_nulls", Syntax: "x", CaseInsensitive: true, nulls: seesNulls, ordered: true,
		Aliases: []string{"anyRespectNulls", "any_value_respect_nulls", "anyValueRespectNulls", "first_value_respect_nulls", "firstValueRespectNulls"},
		bind:    bindPick(first), Summary: "Gives the first value, NULL or not."})
	register(Definition{Name: "anyLast_respect_nulls", Syntax: "x", CaseInsensitive: true, nulls: seesNulls, ordered: true,
		Aliases: []string{"anyLastRespectNulls", "last_value_respect_nulls", "lastValueRespectNulls"},
		bind:    bindPick(last), Summary: "Gives the last value, NULL or not."})
	register(Definition{Name: "argMin", CaseInsensitive: true, Aliases: []string{"min_by"}, Syntax: "x, key", ordered: true, bind: bindPick(least),
		Summary: "Gives x from the row with the least key."})
	register(Definition{Name: "argMax", CaseInsensitive: true, Aliases: []string{"max_by"}, Syntax: "x, key", ordered: true, bind: bindPick(greatest),
		Summary: "Gives x from the row with the greatest key."})
}

// pickRule says which of a group's rows is kept. Of rows that tie, it is the first.
type pickRule uint8

const (
	first pickRule = iota
	last
	least
	greatest
)

func bindPick(rule pickRule) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		if key := len(c.args) - 1; rule >= least && c.args[key].Kind == column.KindAggregateFunction {
			return nil, c.illegalType(key, "comparable")
		}
		result := c.unchanged(0)
		return &Function{Result: result, newStore: func() store {
			pool := column.NewBatchBuilder(nil, c.args, 0)
			return &picks{rule: rule, result: result, types: c.args, pool: pool, kept: pool.Batch()}
		}}, nil
	}
}

// picks keeps one row of each group: the first argument is the result, and the last is the key.
// Rows lie in one pool, which is rewritten when most have been replaced. Its state is a flag for
// whether there is a row and then, if so, each argument's value.
type picks struct {
	rule   pickRule
	result *column.Type
	types  []*column.Type
	pool   *column.BatchBuilder
	kept   column.Batch // the pool's rows, which unlike the pool many goroutines may read
	of     []pick
	met    meetings
	live   int // the pool's bytes when it was last rewritten
}

type pick struct {
	rank uint64 // see ranks
	row  uint32 // in the pool, plus one; or 0 for none; or a row of the batch, with inBatch
}

const inBatch = 1 << 31

func (s *picks) grow(groups int) { s.of = extended(s.of, groups) }
func (s *picks) reset()          { s.of = s.of[:0]; s.pool.Reset(); s.met.reset() }
func (s *picks) size() int       { return 16*cap(s.of) + s.pool.Size() + s.met.size() }

func (s *picks) add(a *column.Arena, to target, args []*column.Vector) error {
	if s.rule == least || s.rule == greatest {
		to, args = s.met.dropRepeats(a, to, args, len(s.of))
	}
	s.offer(a, to, args)
	return nil
}

func (s *picks) offer(a *column.Arena, to target, args []*column.Vector) {
	changed := column.Alloc[uint32](a, to.rows)[:0]
	if s.rule == first || s.rule == last {
		changed = s.chooseByPlace(to, changed)
	} else {
		changed = s.chooseByKey(a, to, args[len(args)-1], changed)
	}
	if len(changed) == 0 {
		return
	}
	for i, group := range changed {
		changed[i], s.of[group].row = s.of[group].row&^inBatch, uint32(s.pool.Rows+i+1)
	}
	s.pool.AppendRows(column.Batch{Columns: args, Rows: to.rows}, changed)
	s.tidy()
	s.kept = s.pool.Batch()
}

// chooseByPlace marks the rows that win, and returns their groups.
func (s *picks) chooseByPlace(to target, changed []uint32) []uint32 {
	from, end := 0, to.rows
	if to.groups == nil && s.rule == first {
		end = 1
	} else if to.groups == nil {
		from = end - 1
	}
	for row := from; row < end; row++ {
		group := to.of(row)
		if held := &s.of[group]; held.row == 0 || s.rule == last {
			if held.row < inBatch {
				changed = append(changed, group)
			}
			held.row = inBatch | uint32(row)
		}
	}
	return changed
}

func (s *picks) chooseByKey(a *column.Arena, to target, key *column.Vector, changed []uint32) []uint32 {
	ranks, decisive := s.ranks(a, key)
	kept := s.kept.Columns[len(s.types)-1]
	for row, rank := range ranks {
		group := to.of(row)
		held := &s.of[group]
		if rank < held.rank {
			continue
		}
		if rank == held.rank && held.row != 0 {
			rivals, rival := kept, held.row-1
			if held.row >= inBatch {
				rivals, rival = key, held.row&^inBatch
			}
			if decisive || !s.beats(key, row, rivals, int(rival)) {
				continue
			}
		}
		if held.row < inBatch {
			changed = append(changed, group)
		}
		*held = pick{rank, inBatch | uint32(row)}
	}
	return changed
}

func (s *picks) beats(x *column.Vector, i int, y *column.Vector, j int) bool {
	if x.Type.Layout() == column.Bytes {
		order := bytes.Compare(x.Bytes(i), y.Bytes(j))
		return order != 0 && order > 0 == (s.rule == greatest)
	}
	return column.Order{Descending: s.rule == greatest}.Compare(x, i, y, j) < 0
}

// ranks returns a word for each key, higher for a better one. Unless they are decisive, keys
// with the same rank may still differ.
func (s *picks) ranks(a *column.Arena, key *column.Vector) (ranks []uint64, decisive bool) {
	if base := key.Base(); base.Len() < key.Len() {
		ranks, decisive = s.ranks(a, base)
		return flat[uint64](a, key.WithBase(column.FromValues(column.UInt64, ranks))), decisive
	}
	ranks = column.AllocZeroed[uint64](a, key.Len())
	flip := -uint64(column.Flag(s.rule == least))
	switch layout := key.Type.Layout(); {
	case layout == column.Bytes:
		for row := range ranks {
			ranks[row] = prefixWord(key.Bytes(row)) ^ flip
		}
		return ranks, false
	case key.Type.IsFloat():
		for row, value := range floats(a, key) {
			if !math.IsNaN(value) {
				ranks[row] = floatRank(value) ^ flip
			}
		}
	case layout.Width() == 0 || layout.IsWide():
		return ranks, false
	default:
		flip ^= uint64(column.Flag(layout.IsSigned())) << 63
		for row, word := range words(a, key) {
			ranks[row] = word ^ flip
		}
	}
	return ranks, true
}

func prefixWord(text []byte) (word uint64) {
	if len(text) >= 8 {
		return binary.BigEndian.Uint64(text)
	}
	for i, c := range text {
		word |= uint64(c) << (56 - 8*i)
	}
	return word
}

// tidy drops the replaced rows from the pool, once they outweigh the others.
func (s *picks) tidy() {
	const slackRows, slackBytes = 64, 1 << 20
	if s.pool.Rows <= 2*len(s.of)+slackRows && s.pool.Size() <= 4*(s.live+len(s.of))+slackBytes {
		return
	}
	rows := make([]uint32, 0, len(s.of))
	for i := range s.of {
		if held := &s.of[i]; held.row != 0 {
			rows = append(rows, held.row-1)
			held.row = uint32(len(rows))
		}
	}
	old := s.pool.Batch()
	s.pool = column.NewBatchBuilder(nil, s.types, len(rows))
	s.pool.AppendRows(old, rows)
	s.live = s.pool.Size()
}

// held returns the pool's rows for those of some groups that have one, and which those are.
func (s *picks) held(a *column.Arena, from, to int) (rows, places []uint32) {
	rows, places = column.Alloc[uint32](a, to-from)[:0], column.Alloc[uint32](a, to-from)[:0]
	for i, held := range s.of[from:to] {
		if held.row != 0 {
			rows, places = append(rows, held.row-1), append(places, uint32(i))
		}
	}
	return rows, places
}

func (s *picks) merge(into []uint32, other store, from int) {
	o := other.(*picks)
	if rows, places := o.held(nil, from, from+len(into)); len(rows) > 0 {
		s.offer(nil, toGroups(into).gather(nil, places), o.kept.Gather(nil, rows).Columns)
	}
}

func (s *picks) encode(dst []byte, group uint32) []byte {
	row := int(s.of[group].row) - 1
	if dst = append(dst, column.Flag(row >= 0)); row >= 0 {
		dst = packRow(dst, s.kept.Columns, row)
	}
	return dst
}

func (s *picks) decode(group uint32, r *reader) {
	if !r.flag() {
		return
	}
	if row := r.rows(s.types, 1); row != nil {
		s.offer(nil, target{group: group, rows: 1}, row)
	}
}

func (s *picks) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	rows, places := s.held(a, from, to)
	values := s.kept.Columns[0].Gather(a, rows).WithType(s.result)
	if len(rows) < to-from {
		values = values.Spread(a, places, to-from)
	}
	return values, nil
}
