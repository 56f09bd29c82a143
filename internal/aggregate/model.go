package aggregate

import (
	"unsafe"

	"github.com/eskerdb/esker/internal/column"
)

// model describes a function whose state for one group is a value of type S, empty when zero.
// Many goroutines share a model.
type model[S any] interface {
	// Add gives row i to states[groups[i]].
	Add(a *column.Arena, states []S, groups []uint32, args []*column.Vector)
	// Merge folds in a later state, whose memory it may take.
	Merge(s, later *S)
	Encode(dst []byte, s *S) []byte
	// Decode reads into an empty state.
	Decode(s *S, r *reader)
	Finish(a *column.Arena, s *S, out *column.Builder)
	// Size returns the bytes that the state points to.
	Size(s *S) int
}

func modelled[S any](result *column.Type, m model[S]) *Function {
	return &Function{Result: result, newStore: func() store { return &states[S]{model: m, result: result} }}
}

// states is the store of a model.
type states[S any] struct {
	model  model[S]
	result *column.Type
	of     []S
	spare  S

	bytes   int
	changes int // since bytes was measured
}

func (s *states[S]) grow(groups int) { s.of = extended(s.of, groups) }
func (s *states[S]) reset()          { clear(s.of); s.of, s.bytes = s.of[:0], 0 }

// size looks at every state, but only as often as the rows added can pay for.
func (s *states[S]) size() int {
	if s.changes >= len(s.of) {
		s.bytes, s.changes = 0, 0
		largest := 0
		for i := range s.of {
			size := s.model.Size(&s.of[i])
			s.bytes, largest = s.bytes+size, max(largest, size)
		}
		s.bytes += largest // a state is copied when it grows
	}
	return s.bytes + cap(s.of)*int(unsafe.Sizeof(s.spare))
}

func (s *states[S]) add(a *column.Arena, to target, args []*column.Vector) error {
	s.model.Add(a, s.of, to.each(a), args)
	s.changes += to.rows
	return nil
}

func (s *states[S]) merge(into []uint32, other store, from int) {
	later := other.(*states[S]).of[from:]
	for i, group := range into {
		s.model.Merge(&s.of[group], &later[i])
	}
	s.changes += len(into)
}

func (s *states[S]) encode(dst []byte, group uint32) []byte { return s.model.Encode(dst, &s.of[group]) }

func (s *states[S]) decode(group uint32, r *reader) {
	var empty S
	s.spare = empty
	if s.model.Decode(&s.spare, r); !r.failed {
		s.model.Merge(&s.of[group], &s.spare)
	}
	s.changes++
}

func (s *states[S]) finish(a *column.Arena, from, to int) (*column.Vector, error) {
	out := column.NewBuilder(a, s.result, to-from)
	var scratch column.Arena
	defer scratch.Free()
	for i := from; i < to; i++ {
		s.model.Finish(&scratch, &s.of[i], out)
		scratch.Rewind(column.Mark{})
	}
	return out.Vector(), nil
}

// joined returns two slices end to end, and takes the second's memory if the first is empty.
func joined[T any](x, y []T) []T {
	if len(x) == 0 {
		return y
	}
	return append(x, y...)
}
