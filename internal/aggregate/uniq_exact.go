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

	dictionary uint64   // the identity of the shared dictionary that met is for
	met        []uint64 // a bit for each group and entry that were added together
}

func (s *distinctCounts) reset()    { s.pairs.reset(); s.dictionary = 0 }
func (s *distinctCounts) size() int { return s.pairs.size() + 8*cap(s.met) }

func (s *distinctCounts) add(a *column.Arena, to target, args []*column.Vector) error {
	if v := args[0]; len(args) == 1 && v.IsConstant() && to.groups == nil {
		to.rows, args = 1, []*column.Vector{v.Base()}
	} else if len(args) == 1 && v.IsCoded() {
		if rows, ok := s.unmet(a, to, v); ok {
			to, args = to.gather(a, rows), []*column.Vector{v.Gather(a, rows)}
		}
	}
	if to.rows == 0 {
		return nil
	}
	var batch []pair
	if s.hashed {
		batch = hashRows(a, args, to.rows)
	} else {
		batch = column.Alloc[pair](a, to.rows)
		for i, word := range words(a, args[0]) {
			batch[i] = pair{word, 0}
		}
	}
	for i := range batch {
		batch[i][1] |= owner(to.of(i))
	}
	s.insert(batch)
	return nil
}

// unmet returns the rows whose group has not had their entry of the dictionary yet, if a
// bitmap of those is worth keeping.
func (s *distinctCounts) unmet(a *column.Arena, to target, v *column.Vector) (rows []uint32, ok bool) {
	const sharedBits, bitsPerRow = 1 << 24, 32
	entries, identity := v.Base().Len(), v.Base().Identity()
	bits := entries * len(s.counts)
	if bits > sharedBits || identity == 0 && bits > bitsPerRow*to.rows {
		return nil, false
	}
	if identity == 0 || identity != s.dictionary {
		s.dictionary, s.met = identity, s.met[:0]
	}
	s.met = extended(s.met, (bits+63)/64)
	met, rows, n := s.met, column.Alloc[uint32](a, to.rows), 0
	for row, code := range v.Codes() {
		bit := uint(to.of(row))*uint(entries) + uint(code)
		word := met[bit/64]
		met[bit/64], rows[n] = word|1<<(bit%64), uint32(row)
		n += int(^word >> (bit % 64) & 1)
	}
	return rows[:n], true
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
