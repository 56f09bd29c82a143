package change

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Expiry is what reading a part's TTL found.
type Expiry struct {
	// Expired holds the rows that are due for deletion, tombstones too.
	Expired *roaring.Bitmap
	// All bounds each rule over the rows read, and Kept over those that are not expired.
	All, Kept []catalog.TTLBound
}

// Expire computes the TTL of each row that a part has left, as of the session's time. It reads the
// rows and never the part's bounds, so that nothing is deleted on the word of a statistic.
func Expire(ctx context.Context, target *build.Target, session *function.Session, p *catalog.Part) (*Expiry, error) {
	schema, dues := target.Schema, target.Schema.Dues()
	described, err := schema.Describe(target.Name, session)
	if err != nil {
		return nil, err
	}
	stream, err := schema.NewStream(ctx, target.Store, described, p, expr.Columns(dues...), scan.PartOffsetColumn)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	e, evaluator := &Expiry{Expired: roaring.New()}, expr.NewEvaluator(dues...)
	for _, rule := range schema.TTL {
		e.All, e.Kept = append(e.All, rule.EmptyBound()), append(e.Kept, rule.EmptyBound())
	}
	for {
		if more, err := stream.Next(); !more {
			return e, err
		}
		values, err := evaluator.Run(stream.Arena, stream.Batch)
		if err != nil {
			return nil, fmt.Errorf("the TTL of %s: %w", target.Name, err)
		}
		e.add(stream.Arena, schema.TTL, values, stream.Batch.Columns[schema.Stored], session.Now.Unix())
	}
}

func (e *Expiry) add(a *column.Arena, rules []table.TTLRule, dues []*column.Vector, offsets *column.Vector, now int64) {
	expired := column.AllocZeroed[uint8](a, offsets.Len())
	for i, rule := range rules {
		if dues[i] = dues[i].Flatten(a); rule.Action == table.DeleteRow {
			for row, due := range column.Values[int64](dues[i]) {
				expired[row] |= column.Flag(due <= now)
			}
		}
	}
	for i := range rules {
		all, kept := &e.All[i], &e.Kept[i]
		for row, due := range column.Values[int64](dues[i]) {
			if all.Min, all.Max = min(all.Min, due), max(all.Max, due); expired[row] == 0 {
				kept.Min, kept.Max = min(kept.Min, due), max(kept.Max, due)
			}
		}
	}
	rows := column.Alloc[uint32](a, len(expired))[:0]
	for row, offset := range column.Values[uint64](offsets.Flatten(a)) {
		if expired[row] == 1 {
			rows = append(rows, uint32(offset))
		}
	}
	e.Expired.AddMany(rows)
}
