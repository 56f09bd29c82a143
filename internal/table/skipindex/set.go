package skipindex

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// set keeps a block's distinct rows, each after a zero byte, or nothing if they are too many.
// Any condition on its expressions alone can then be computed.
type set struct{ most int } // 0 for no limit

func newSet(args []float64) (method, error) {
	if len(args) != 1 || !isCount(args[0], 0, 1<<62) {
		return nil, fault.New(fault.IncorrectQuery, "it takes one argument, the most distinct rows to keep in a block")
	}
	return set{int(args[0])}, nil
}

func isCount(x, least, most float64) bool { return x >= least && x <= most && x == float64(int64(x)) }

func (s set) summarize(_ *column.Arena, dst []byte, values []*column.Vector) []byte {
	start, seen := len(dst), map[string]struct{}{}
	for row := range values[0].Len() {
		grown := packRow(append(dst, 0), values, row)
		if _, ok := seen[string(grown[len(dst):])]; ok {
			dst = grown[:len(dst)]
			continue
		}
		if s.most > 0 && len(seen) == s.most {
			return dst[:start]
		}
		seen[string(grown[len(dst):])], dst = struct{}{}, grown
	}
	return dst
}

func (set) decode(summaries [][]byte, types []*column.Type) (c *contents, err error) {
	c = &contents{blocks: len(summaries)}
	rows := column.NewBatchBuilder(nil, types, 0)
	for block, data := range summaries {
		if len(data) == 0 {
			c.full = append(c.full, uint32(block))
		}
		for ; len(data) > 0; rows.Rows++ {
			data, c.owners = data[1:], append(c.owners, uint32(block))
			for _, builder := range rows.Columns {
				if data, err = builder.Unpack(data); err != nil {
					return nil, err
				}
			}
		}
	}
	c.rows = rows.Batch()
	return c, nil
}

func (set) judge(_ *function.Session, exprs []*expr.Expr, condition *expr.Expr) judge {
	return logical(condition, 0, func(e *expr.Expr) judge {
		covered := e.Stability() != function.Volatile
		e = e.Replace(func(e *expr.Expr) *expr.Expr {
			if i := slices.IndexFunc(exprs, e.Equal); i >= 0 {
				return expr.Column(i, e.Type)
			}
			covered = covered && e.Kind != expr.KindColumn && e.Name() != "assumeNotNull" // what lies under a NULL is not kept
			return nil
		})
		if !covered {
			return nil
		}
		return func(a *column.Arena, c *contents) []ranges.Verdict { return judgeRows(a, c, e) }
	})
}

func judgeRows(a *column.Arena, c *contents, condition *expr.Expr) []ranges.Verdict {
	// A failure is left for the scan to meet, if the row is live and passes the other conditions.
	passed, err := expr.NewEvaluator(condition).Select(a, c.rows)
	verdicts := column.Alloc[ranges.Verdict](a, c.blocks)
	for block := range verdicts {
		verdicts[block] = mayHold(err != nil)
	}
	for _, row := range passed {
		verdicts[c.owners[row]] = ranges.Any
	}
	for _, block := range c.full {
		verdicts[block] = ranges.Any
	}
	return verdicts
}
