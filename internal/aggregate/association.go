package aggregate

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	for _, m := range []struct {
		name, summary string
		measure       func(*crossTable) float64
	}{
		{"cramersV", "Gives Cramér's V, from 0 to 1, of the association between two columns of any types.", (*crossTable).cramersV},
		{"cramersVBiasCorrected", "Gives Cramér's V with Bergsma's correction.", (*crossTable).correctedV},
		{"contingency", "Gives Pearson's contingency coefficient of two columns of any types.", (*crossTable).contingency},
		{"theilsU", "Gives the share of the entropy of x that y explains.", (*crossTable).theilsU},
	} {
		register(Definition{Name: m.name, Syntax: "x, y", Summary: m.summary,
			bind: func(*call) (*Function, error) { return modelled(column.Float64, associationModel(m.measure)), nil }})
	}
}

// associationModel's state is a count and then, in rising order, each pair of values as the low 64 bits
// of their two hashes, and its rows as a uvarint.
type associationModel func(*crossTable) float64

// cells counts the rows of each pair of values, by their hashes.
type cells map[[2]uint64]uint64

func (c *cells) add(cell [2]uint64, rows uint64) {
	if *c == nil {
		*c = cells{}
	}
	(*c)[cell] += rows
}

func (c *cells) sorted() [][2]uint64 {
	return slices.SortedFunc(maps.Keys(*c), func(p, q [2]uint64) int { return cmp.Or(cmp.Compare(p[0], q[0]), cmp.Compare(p[1], q[1])) })
}

func (associationModel) Size(s *cells) int { return 48 * len(*s) }

func (associationModel) Add(a *column.Arena, states []cells, groups []uint32, args []*column.Vector) {
	xs, ys := hashRows(a, args[:1], len(groups)), hashRows(a, args[1:], len(groups))
	for row, group := range groups {
		states[group].add([2]uint64{xs[row][0], ys[row][0]}, 1)
	}
}

func (associationModel) Merge(s, later *cells) {
	for cell, rows := range *later {
		s.add(cell, rows)
	}
}

func (associationModel) Encode(dst []byte, s *cells) []byte {
	dst = appendCount(dst, len(*s))
	for _, cell := range s.sorted() {
		dst = binary.AppendUvarint(appendNumber(appendNumber(dst, cell[0]), cell[1]), (*s)[cell])
	}
	return dst
}

func (associationModel) Decode(s *cells, r *reader) {
	for left := r.count(); left > 0 && !r.failed; left-- {
		s.add([2]uint64{readNumber[uint64](r), readNumber[uint64](r)}, r.uvarint())
	}
}

func (m associationModel) Finish(_ *column.Arena, s *cells, out *column.Builder) {
	t := crossTable{cells: *s, order: s.sorted(), xs: map[uint64]float64{}, ys: map[uint64]float64{}}
	for cell, rows := range *s {
		t.xs[cell[0]] += float64(rows)
		t.ys[cell[1]] += float64(rows)
		t.rows += float64(rows)
	}
	if t.rows < 2 {
		appendFloat(out, math.NaN())
	} else {
		appendFloat(out, m(&t))
	}
}

// crossTable is cells with their totals. Sums go in order, so that a result's last digits are repeatable.
type crossTable struct {
	cells  cells
	order  [][2]uint64
	xs, ys map[uint64]float64
	rows   float64
}

// phiSquared is chi-squared over the rows.
func (t *crossTable) phiSquared() float64 {
	sum := 0.0
	for _, cell := range t.order {
		rows := float64(t.cells[cell])
		sum += rows * rows / (t.xs[cell[0]] * t.ys[cell[1]])
	}
	if min(len(t.xs), len(t.ys)) == 1 {
		return 0 // which rounding would miss
	}
	return max(sum-1, 0)
}

func (t *crossTable) cramersV() float64 {
	return math.Sqrt(t.phiSquared() / float64(min(len(t.xs), len(t.ys))-1))
}

func (t *crossTable) correctedV() float64 {
	x, y, n := float64(len(t.xs)-1), float64(len(t.ys)-1), t.rows-1
	return math.Sqrt(max(t.phiSquared()-x*y/n, 0) / min(x-x*x/n, y-y*y/n))
}

func (t *crossTable) contingency() float64 {
	phi := t.phiSquared()
	return math.Sqrt(phi / (phi + 1))
}

func (t *crossTable) theilsU() float64 {
	var entropy, left float64
	for _, cell := range t.order {
		rows := float64(t.cells[cell])
		entropy += rows * math.Log(t.xs[cell[0]]/t.rows)
		left += rows * math.Log(rows/t.ys[cell[1]])
	}
	if entropy == 0 {
		return 0
	}
	return 1 - left/entropy
}
