package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "count", CaseInsensitive: true, Syntax: "[x]", nulls: defaultIfNone,
		Summary: "Counts the rows, or those where x is not NULL.",
		bind: func(*call) (*Function, error) {
			return &Function{Result: column.UInt64, form: "count", newStore: func() store { return new(counts) }}, nil
		}})
}

// counts is the rows of each group. Its state is a count.
type counts struct{ of []uint64 }

func (s *counts) grow(groups int) { s.of = extended(s.of, groups) }
func (s *counts) reset()          { s.of = s.of[:0] }
func (s *counts) size() int       { return 8 * cap(s.of) }

func (s *counts) add(_ *column.Arena, to target, _ []*column.Vector) error {
	of := s.of
	if !to.hasRuns() {
		for _, group := range to.groups {
			of[group]++
		}
		return nil
	}
	for start, end := 0, 0; start < to.rows; start = end {
		end = to.runEnd(start)
		of[to.of(start)] += uint64(end - start)
	}
	return nil
}

func (s *counts) addMasked(_ *column.Arena, to target, _ []*column.Vector, keep []uint8) error {
	of := s.of
	if !to.hasRuns() {
		keep = keep[:len(to.groups)]
		for i, group := range to.groups {
			of[group] += uint64(keep[i])
		}
		return nil
	}
	for start, end := 0, 0; start < to.rows; start = end {
		end = to.runEnd(start)
		of[to.of(start)] += uint64(bytes.Count(keep[start:end], []byte{1}))
	}
	return nil
}

func (s *counts) merge(into []uint32, other store, from int) {
	sumByGroup(s.of, into, other.(*counts).of[from:])
}

func (s *counts) encode(dst []byte, group uint32) []byte {
	return binary.AppendUvarint(dst, s.of[group])
}
func (s *counts) decode(group uint32, r *reader) { s.of[group] += r.uvarint() }

func (s *counts) finish(_ *column.Arena, from, to int) (*column.Vector, error) {
	return column.FromValues(column.UInt64, s.of[from:to]), nil
}
