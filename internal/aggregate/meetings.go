package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
)

// meetings remembers which entries of a dictionary each group has had. It serves functions to
// which a value that comes again means nothing.
type meetings struct {
	dictionary uint64   // the identity of the shared dictionary that met is for
	met        []uint64 // a bit for each group and entry
}

func (m *meetings) reset()    { m.dictionary = 0 }
func (m *meetings) size() int { return 8 * cap(m.met) }

// dropRepeats drops rows whose last argument their group has had before, where that is cheap to tell.
func (m *meetings) dropRepeats(a *column.Arena, to target, args []*column.Vector, groups int) (target, []*column.Vector) {
	const sharedBits, bitsPerRow = 1 << 24, 32
	v, batch := args[len(args)-1], column.Batch{Columns: args, Rows: to.rows}
	if v.IsConstant() && to.groups == nil {
		return target{group: to.group, rows: 1}, batch.Slice(0, 1).Columns
	}
	entries, identity := v.Base().Len(), v.Base().Identity()
	bits := entries * groups
	if !v.IsCoded() || bits > sharedBits || identity == 0 && bits > bitsPerRow*to.rows {
		return to, args
	}
	if identity == 0 || identity != m.dictionary {
		m.dictionary, m.met = identity, m.met[:0]
	}
	m.met = extended(m.met, (bits+63)/64)
	met, rows, n := m.met, column.Alloc[uint32](a, to.rows), 0
	for row, code := range v.Codes() {
		bit := uint(to.of(row))*uint(entries) + uint(code)
		word := met[bit/64]
		met[bit/64], rows[n] = word|1<<(bit%64), uint32(row)
		n += int(^word >> (bit % 64) & 1)
	}
	return to.gather(a, rows[:n]), batch.Gather(a, rows[:n]).Columns
}
