package skipindex

import (
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// minMax keeps each expression's bounds.
//
// For a sort key it cuts each block into two zones, where the leading key that is not constant
// first changes. Under ORDER BY (day, guild), a granule with the last guilds of one day and the
// first of the next then has two narrow ranges of guilds, instead of one that spans them all.
type minMax struct{ sorted bool }

func newMinMax(args []float64) (method, error) {
	if len(args) > 0 {
		return nil, fault.New(fault.BadArguments, "it takes no arguments")
	}
	return minMax{}, nil
}

func (m minMax) zonesPerBlock() int { return 1 + int(column.Flag(m.sorted)) }

func (m minMax) summarize(a *column.Arena, dst []byte, values []*column.Vector) []byte {
	rows := values[0].Len()
	cuts, ordered := []int{0, rows}, -1
	if m.sorted {
		cut := rows
		if ordered = slices.IndexFunc(values, func(v *column.Vector) bool { return column.Compare(v, 0, v, rows-1) != 0 }); ordered < 0 {
			ordered = len(values)
		} else {
			cut = sort.Search(rows, func(row int) bool { return column.Compare(values[ordered], 0, values[ordered], row) != 0 })
		}
		cuts = []int{0, cut, rows}
	}
	for i, v := range values {
		bounds := part.NewBoundsBuilder(v.Type)
		for zone, from := range cuts[:len(cuts)-1] {
			piece := v.Slice(from, cuts[zone+1])
			// The ends of a sorted run are its bounds, unless NULLs or NaNs stand there.
			if i <= ordered && piece.Len() > 0 && !v.Type.Nullable && !v.Type.IsFloat() {
				piece = piece.Gather(a, []uint32{0, uint32(piece.Len() - 1)})
			}
			bounds.Add(piece.Flatten(a))
		}
		dst = appendCounted(dst, bounds.Bounds().Append(nil))
	}
	return dst
}

func (m minMax) decode(summaries [][]byte, types []*column.Type) (*contents, error) {
	builders := make([]*part.BoundsBuilder, len(types))
	for i, t := range types {
		builders[i] = part.NewBoundsBuilder(t)
	}
	for _, summary := range summaries {
		pieces, err := split(summary, len(types))
		for i := 0; i < len(types) && err == nil; i++ {
			if part.HasBounds(types[i]) {
				err = builders[i].Parse(pieces[i], m.zonesPerBlock())
			}
		}
		if err != nil {
			return nil, err
		}
	}
	c := &contents{blocks: len(summaries)}
	for _, builder := range builders {
		c.bounds = append(c.bounds, builder.Bounds())
	}
	return c, nil
}

func (m minMax) judge(session *function.Session, exprs []*expr.Expr, condition *expr.Expr) judge {
	position := func(e *expr.Expr) int {
		if !part.HasBounds(e.Type) {
			return -1
		}
		return slices.IndexFunc(exprs, e.Equal)
	}
	useful := false
	condition.Replace(func(e *expr.Expr) *expr.Expr {
		// A column has its own bounds in every granule, which only a later key's can improve on.
		i := position(e)
		useful = useful || i >= 0 && (e.Kind != expr.KindColumn || m.sorted && i > 0)
		return nil
	})
	if !useful {
		return nil
	}
	compiled, perBlock := ranges.Compile(session, condition), m.zonesPerBlock()
	return func(a *column.Arena, c *contents) []ranges.Verdict {
		zones := compiled.Judge(a, c.blocks*perBlock, func(e *expr.Expr) (part.Bounds, bool) {
			if i := position(e); i >= 0 {
				return c.bounds[i], true
			}
			return part.Bounds{}, false
		})
		blocks := column.AllocZeroed[ranges.Verdict](a, c.blocks)
		for zone, verdict := range zones {
			blocks[zone/perBlock] |= verdict
		}
		return blocks
	}
}
