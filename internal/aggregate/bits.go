package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	registerBits("And", "Gives the bits that every value has.", bitsModel{invert: ^uint64(0)})
	registerBits("Or", "Gives the bits that any value has.", bitsModel{})
	registerBits("Xor", "Gives the bits that an odd number of values have.", bitsModel{cancel: ^uint64(0)})
	register(Definition{Name: "retention", Syntax: "first, later, ...", Summary: "Says of each condition whether both it and the first were ever true.",
		bind: func(c *call) (*Function, error) {
			return modelled(column.ArrayOf(column.UInt8), retentionModel{bitsModel{width: 4}, len(c.args)}), c.requireConditions(0)
		}})
}

func registerBits(name, summary string, m bitsModel) {
	register(Definition{Name: "groupBit" + name, Aliases: []string{"bit_" + name}, CaseInsensitive: true, Syntax: "x", Summary: summary,
		bind: func(c *call) (*Function, error) {
			sized := m
			sized.width = c.args[0].Width()
			return modelled(c.args[0], sized), c.require((*column.Type).IsInteger, "an integer", 0, 1)
		}})
}

// bitsModel joins bits by OR, or XOR. AND is the OR of the inverted values, so that an empty state
// is zero. Its state is those bits, at the argument's width.
type bitsModel struct {
	invert, cancel uint64
	width          int
}

func (m bitsModel) join(x, y uint64) uint64       { return (x | y) &^ (x & y & m.cancel) }
func (m bitsModel) Size(*wide.Int) int            { return 0 }
func (m bitsModel) Decode(s *wide.Int, r *reader) { copy(column.AsBytes(s[:]), r.take(m.width)) }

func (m bitsModel) Encode(dst []byte, s *wide.Int) []byte {
	return append(dst, column.AsBytes(s[:])[:m.width]...)
}

func (m bitsModel) Add(a *column.Arena, states []wide.Int, groups []uint32, args []*column.Vector) {
	if isWord(args[0].Type) {
		for row, word := range words(a, args[0]) {
			s := &states[groups[row]]
			s[0] = m.join(s[0], word^m.invert)
		}
		return
	}
	for row, group := range groups {
		for i, limb := range args[0].Limbs(row) {
			states[group][i] = m.join(states[group][i], limb^m.invert)
		}
	}
}

func (m bitsModel) Merge(s, later *wide.Int) {
	for i := range s {
		s[i] = m.join(s[i], later[i])
	}
}

func (m bitsModel) Finish(_ *column.Arena, s *wide.Int, out *column.Builder) {
	if out.Type().Kind == column.KindBool {
		out.AppendInt64(int64((s[0] ^ m.invert) & 1))
		return
	}
	copy(out.ExtendRaw(1), column.AsBytes([]uint64{s[0] ^ m.invert, s[1] ^ m.invert, s[2] ^ m.invert, s[3] ^ m.invert}))
}

// retentionModel keeps a bit for each condition that was ever true. Its state is those, as a UInt32.
type retentionModel struct {
	bitsModel
	conditions int
}

func (m retentionModel) Add(a *column.Arena, states []wide.Int, groups []uint32, args []*column.Vector) {
	for row, met := range conditionBits(a, args) {
		states[groups[row]][0] |= met
	}
}

func (m retentionModel) Finish(_ *column.Arena, s *wide.Int, out *column.Builder) {
	for i := range m.conditions {
		column.Append(out.Elems(), uint8(s[0]>>i&s[0]&1))
	}
	out.EndList()
}
