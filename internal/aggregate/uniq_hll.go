package aggregate

import (
	"math"
	"math/bits"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	for _, name := range []string{"uniqCombined", "uniqCombined64"} {
		register(Definition{Name: name, Parameters: "[precision]", Syntax: "x, ...",
			Summary: "Estimates the number of distinct values: a set while small, then HyperLogLog with 2^precision cells, by default 2^17.",
			bind: func(c *call) (*Function, error) {
				precision, err := c.integer(0, 17, 12, 20, fault.ArgumentOutOfBound)
				return modelled(column.UInt64, hllModel{uint8(precision), int32(1) << precision >> 4}), err
			}})
	}
	register(Definition{Name: "uniqHLL12", Syntax: "x, ...", nulls: defaultIfNone,
		Summary: "Estimates the number of distinct values, by HyperLogLog with 4,096 cells.",
		bind:    func(*call) (*Function, error) { return modelled(column.UInt64, hllModel{12, 256}), nil }})
	register(Definition{Name: "uniqTheta", Syntax: "x, ...", nulls: defaultIfNone,
		Summary: "Counts the distinct values up to 4,096, and beyond that estimates them to about one percent.",
		bind:    func(*call) (*Function, error) { return modelled(column.UInt64, hllModel{14, 4096}), nil }})
}

// hllModel keeps a set of hashes, and past a limit a HyperLogLog. Its state is a flag for the
// latter, and then either the hashes as appendRising has them, or a byte for each cell. A hash's top
// bits choose its cell, which keeps the highest count of leading zeros in the rest, plus one.
type hllModel struct {
	precision uint8
	exact     int32
}

type hllSketch struct {
	set   hashSet[uint64]
	cells []uint8
}

func (m hllModel) Size(s *hllSketch) int { return 8*len(s.set.slots) + len(s.cells) }

func (m hllModel) offer(s *hllSketch, hash uint64) {
	if s.cells != nil {
		cell := &s.cells[hash>>(64-m.precision)]
		*cell = max(*cell, uint8(bits.LeadingZeros64(hash<<m.precision|1<<(m.precision-1))+1))
	} else if s.set.insert(hash); s.set.count > m.exact {
		small := *s
		*s = hllSketch{cells: make([]uint8, 1<<m.precision)}
		m.Merge(s, &small)
	}
}

func (m hllModel) Add(a *column.Arena, states []hllSketch, groups []uint32, args []*column.Vector) {
	for row, hash := range sketchHashes(a, args) {
		m.offer(&states[groups[row]], hash)
	}
}

func (m hllModel) Merge(s, later *hllSketch) {
	if s.cells == nil && (later.cells != nil || later.set.count > s.set.count) {
		*s, *later = *later, *s
	}
	for i, cell := range later.cells {
		s.cells[i] = max(s.cells[i], cell)
	}
	for _, hash := range later.set.members() {
		m.offer(s, hash)
	}
}

func (m hllModel) Encode(dst []byte, s *hllSketch) []byte {
	if s.cells == nil {
		return appendRising(append(dst, 0), s.set.sorted())
	}
	return append(append(dst, 1), s.cells...)
}

func (m hllModel) Decode(s *hllSketch, r *reader) {
	if !r.flag() {
		for _, hash := range readRising[uint64](r) {
			m.offer(s, hash)
		}
		return
	}
	s.cells = append(s.cells, r.take(1<<m.precision)...)
	for _, cell := range s.cells {
		r.check(cell <= 65-m.precision)
	}
}

// finish uses Ertl's estimator (2017), which needs no table of biases.
func (m hllModel) Finish(_ *column.Arena, s *hllSketch, out *column.Builder) {
	var histogram [65]float64
	for _, cell := range s.cells {
		histogram[cell]++
	}
	cells := float64(len(s.cells))
	if histogram[0] == cells {
		column.Append(out, uint64(s.set.count))
		return
	}
	sum := 0.0
	for rank := 64; rank > 0; rank-- {
		sum = (sum + histogram[rank]) / 2
	}
	sum += histogram[0]
	for power, weight := histogram[0]/cells, cells; power > 0; weight *= 2 {
		power *= power
		sum += power * weight
	}
	column.Append(out, uint64(math.Round(min(cells*cells/(2*math.Ln2*sum), math.MaxInt64))))
}
