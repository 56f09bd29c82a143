package aggregate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	register(Definition{Name: "uniqExact", Syntax: "x, ...", nulls: defaultIfNone, bind: bindUniqExact,
		Summary: "Counts the distinct values, exactly."})
	register(Definition{Name: "groupBitmap", Syntax: "x", Summary: "Counts the distinct integers.",
		bind: func(c *call) (*Function, error) {
			if !isWordInteger(c.args[0]) {
				return nil, c.illegalType(0, "an integer of up to 64 bits")
			}
			return bindUniqExact(c)
		}})
}

func bindUniqExact(c *call) (*Function, error) {
	hashed := len(c.args) > 1 || !isWord(c.args[0])
	return &Function{Result: column.UInt64, newStore: func() store { return &distinctCounts{hashed: hashed} }}, nil
}

// distinctCounts counts distinct values. A machine number stands for itself. Anything else is the
// low 96 bits of XXH3-128, of a lone string's bytes or else of the packed arguments: among a
// billion values, two collide with a chance under one in a hundred billion.
//
// Its state is a count and then, in rising order, each number as a uvarint of its distance from the
// last, or each hash as 8 and 4 bytes.
type distinctCounts struct {
	pairs
	hashed bool
	met    meetings

	dictionary uint64 // the identity of the shared dictionary that byEntry is for
	byEntry    []pair // its hashes, or zero until they are needed
}

func (s *distinctCounts) reset()    { s.pairs.reset(); s.met.reset() }
func (s *distinctCounts) size() int { return s.pairs.size() + s.met.size() + 16*cap(s.byEntry) }

func (s *distinctCounts) add(a *column.Arena, to target, args []*column.Vector) error {
	if len(args) == 1 {
		to, args = s.met.dropRepeats(a, to, args, len(s.counts))
	}
	if to.rows == 0 {
		return nil
	}
	var batch []pair
	if s.hashed {
		batch = s.hashes(a, args, to.rows)
		for i := range batch {
			batch[i][1] |= owner(to.of(i))
		}
	} else {
		batch = column.Alloc[pair](a, to.rows)
		for i, word := range words(a, args[0]) {
			batch[i][0], batch[i][1] = word, owner(to.of(i))
		}
	}
	s.insert(batch)
	return nil
}

// hashes is hashRows that hashes each entry of a shared dictionary once.
func (s *distinctCounts) hashes(a *column.Arena, args []*column.Vector, rows int) []pair {
	const maxEntries = 1 << 17
	v, base := args[0], args[0].Base()
	if len(args) > 1 || !v.IsCoded() || base.Identity() == 0 || base.Type.Layout() != column.Bytes || base.Len() > maxEntries {
		return hashRows(a, args, rows)
	}
	if s.dictionary != base.Identity() {
		s.dictionary, s.byEntry = base.Identity(), extended(s.byEntry[:0], base.Len())
	}
	batch := column.Alloc[pair](a, rows)
	for row, code := range v.Codes() {
		if s.byEntry[code][0] == 0 {
			s.byEntry[code] = hashPair(base.Bytes(int(code)))
		}
		batch[row] = s.byEntry[code]
	}
	return batch
}

// hashRows returns a pair for each row, with no group yet.
func hashRows(a *column.Arena, args []*column.Vector, rows int) []pair {
	batch, v := column.Alloc[pair](a, rows), args[0]
	switch base := v.Base(); {
	case len(args) == 1 && v.IsCoded() && base.Len() < rows:
		column.GatherValues(batch, hashRows(a, []*column.Vector{base}, base.Len()), v.Codes())
	case len(args) == 1 && v.Type.Layout() == column.Bytes:
		for row := range batch {
			batch[row] = hashPair(v.Bytes(row))
		}
	default:
		var packed []byte
		for row := range batch {
			packed = packRow(packed[:0], args, row)
			batch[row] = hashPair(packed)
		}
	}
	return batch
}

func hashPair(text []byte) pair {
	hash := xxh3.Hash128(text)
	return pair{hash.Lo, uint64(uint32(hash.Hi))}
}

func (s *distinctCounts) merge(into []uint32, other store, from int) {
	s.pairs.merge(into, &other.(*distinctCounts).pairs, from)
}

func (s *distinctCounts) encode(dst []byte, group uint32) []byte {
	members := s.ofGroups(int(group), int(group)+1)
	slices.SortFunc(members, func(x, y pair) int {
		if x[0] != y[0] {
			return cmp.Compare(x[0], y[0])
		}
		return cmp.Compare(x[1], y[1])
	})
	dst = appendCount(dst, len(members))
	previous := uint64(0)
	for _, p := range members {
		if s.hashed {
			dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, p[0]), uint32(p[1]))
		} else {
			dst, previous = binary.AppendUvarint(dst, p[0]-previous), p[0]
		}
	}
	return dst
}

func (s *distinctCounts) decode(group uint32, r *reader) {
	var buffer [32]pair
	previous := uint64(0)
	for left := r.count(); left > 0 && !r.failed; left -= len(buffer) {
		batch := buffer[:min(left, len(buffer))]
		for i := range batch {
			if s.hashed {
				batch[i] = pair{readNumber[uint64](r), uint64(readNumber[uint32](r)) | owner(group)}
			} else {
				previous += r.uvarint()
				batch[i] = pair{previous, owner(group)}
			}
		}
		s.insert(batch)
	}
}

func (s *distinctCounts) finish(_ *column.Arena, from, to int) (*column.Vector, error) {
	s.settle(true)
	s.finished = true
	return column.FromValues(column.UInt64, s.counts[from:to]), nil
}
