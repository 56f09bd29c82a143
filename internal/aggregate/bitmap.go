package aggregate

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// A bitmap is a state of groupBitmap. Its members are words, with their sign extended, in rising order.

// SetOperation says, for a member of only the first set, of only the second and of both, whether it is kept.
type SetOperation struct{ first, second, both bool }

// The operations on bitmaps.
var (
	Intersection        = SetOperation{both: true}
	Union               = SetOperation{true, true, true}
	SymmetricDifference = SetOperation{first: true, second: true}
	Difference          = SetOperation{first: true}
)

var bitmapFolds = map[string]SetOperation{"groupBitmapAnd": Intersection, "groupBitmapOr": Union, "groupBitmapXor": SymmetricDifference}

func init() {
	for name, operation := range bitmapFolds {
		where := map[SetOperation]string{Intersection: "all", Union: "any", SymmetricDifference: "an odd number"}[operation]
		register(Definition{Name: name, Syntax: "bitmap",
			Summary: "Counts the integers that are in " + where + " of the bitmaps; with State, gives their bitmap.",
			bind: func(c *call) (*Function, error) {
				return foldingBitmaps(column.UInt64, operation), c.require(IsBitmap, "a bitmap", 0, 1)
			}})
	}
}

// BitmapOf returns the type of a bitmap of an integer type.
func BitmapOf(member *column.Type) *column.Type {
	return column.AggregateFunctionOf("groupBitmap", []*column.Type{member})
}

// IsBitmapMember reports whether a bitmap can hold a type.
func IsBitmapMember(t *column.Type) bool { return isWordInteger(t) && !t.Nullable }

// IsBitmap reports whether a type is that of a bitmap.
func IsBitmap(t *column.Type) bool {
	return t.Kind == column.KindAggregateFunction && t.Function == "groupBitmap" && len(t.Fields) == 1 && IsBitmapMember(t.Fields[0])
}

// AppendBitmap appends the bitmap of some members.
func AppendBitmap(dst []byte, members []uint64) []byte { return appendRising(dst, members) }

// ReadBitmap returns a bitmap's members, in the memory of scratch.
func ReadBitmap(scratch []uint64, bitmap []byte) ([]uint64, error) {
	members, r := scratch[:0], reader{data: bitmap}
	if len(bitmap) == 0 {
		return members, nil
	}
	previous := uint64(0)
	for left := r.count(); left > 0 && !r.failed; left-- {
		member := previous + r.uvarint()
		r.check(member > previous || len(members) == 0)
		members, previous = append(members, member), member
	}
	if r.failed || len(r.data) > 0 {
		return nil, fault.New(fault.IncorrectData, "A state of aggregate function groupBitmap is damaged")
	}
	return members, nil
}

// Append appends the members that the operation keeps of two bitmaps' members.
func (o SetOperation) Append(dst, x, y []uint64) []uint64 {
	for len(x) > 0 && len(y) > 0 {
		member, kept := x[0], o.both
		switch {
		case x[0] < y[0]:
			kept, x = o.first, x[1:]
		case x[0] > y[0]:
			member, kept, y = y[0], o.second, y[1:]
		default:
			x, y = x[1:], y[1:]
		}
		if kept {
			dst = append(dst, member)
		}
	}
	if o.first {
		dst = append(dst, x...)
	}
	if o.second {
		dst = append(dst, y...)
	}
	return dst
}

// foldingBitmaps returns the function whose result is the folded bitmap, or its size if the type is a number.
func foldingBitmaps(result *column.Type, operation SetOperation) *Function {
	return &Function{Result: result, newStore: func() store {
		return &bitmapStates{states: states[folded]{model: foldModel{operation}, result: result}}
	}}
}

// bitmapStates adds rows itself, since a model cannot refuse a damaged bitmap.
type bitmapStates struct{ states[folded] }

func (s *bitmapStates) add(_ *column.Arena, to target, args []*column.Vector) error {
	for row := range to.rows {
		members, err := ReadBitmap(nil, args[0].Bytes(row))
		if err != nil {
			return err
		}
		s.model.Merge(&s.of[to.of(row)], &folded{true, members, len(members)})
	}
	s.changes += to.rows
	return nil
}

func (s *bitmapStates) merge(into []uint32, other store, from int) {
	s.states.merge(into, &other.(*bitmapStates).states, from)
}

// foldModel's state is a flag for whether there was a row, and then a bitmap.
type foldModel struct{ operation SetOperation }

type folded struct {
	seen    bool
	members []uint64
	settled int // how many are in order; the rest wait, so that a small bitmap does not cost a pass over a large one
}

func (foldModel) Add(*column.Arena, []folded, []uint32, []*column.Vector) {} // see bitmapStates

func (foldModel) Size(s *folded) int { return 8 * cap(s.members) }

func (m foldModel) Merge(s, later *folded) {
	switch {
	case !s.seen:
		*s = *later
	case !later.seen:
	case m.operation == Intersection:
		s.members = Intersection.Append(s.members[:0], s.members, later.members)
		s.settled = len(s.members)
	default:
		if s.members = append(s.members, later.members...); len(s.members) > 2*s.settled {
			m.settle(s)
		}
	}
}

func (m foldModel) settle(s *folded) []uint64 {
	slices.Sort(s.members)
	kept := s.members[:0]
	for _, member := range s.members {
		if last := len(kept) - 1; last < 0 || kept[last] != member {
			kept = append(kept, member)
		} else if !m.operation.both {
			kept = kept[:last]
		}
	}
	s.members, s.settled = kept, len(kept)
	return kept
}

func (m foldModel) Encode(dst []byte, s *folded) []byte {
	return appendRising(append(dst, column.Flag(s.seen)), m.settle(s))
}

func (foldModel) Decode(s *folded, r *reader) {
	s.seen, s.members = r.flag(), readRising[uint64](r)
	r.check(slices.IsSorted(s.members))
}

func (m foldModel) Finish(_ *column.Arena, s *folded, out *column.Builder) {
	if members := m.settle(s); out.Type().IsInteger() {
		out.AppendInt64(int64(len(members)))
	} else {
		out.EndString(AppendBitmap(out.Buffer(), members))
	}
}
