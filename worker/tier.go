package worker

import (
	"context"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/change"
)

func (t *task) expire(ctx context.Context, j *job.Expire) (*job.Result, error) {
	target, parts, err := t.targetParts(j.Target, j.Parts)
	if err != nil {
		return nil, err
	}
	found := make([]*change.Expiry, len(parts))
	err = table.Each(ctx, len(parts), target.Threads, func(ctx context.Context, i int) (err error) {
		found[i], err = change.Expire(ctx, target, &t.job.Session, parts[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	write, going := &catalog.Write{Table: j.Table}, change.Rows{}
	result := &job.Result{Writes: []*catalog.Write{write}}
	for i, p := range parts {
		bounds := catalog.PartBounds{Table: j.Table, Part: p.ID, TTL: found[i].All}
		if found[i].Expired.GetCardinality() == p.Rows-p.Mask.DeletedRows {
			write.Remove = append(write.Remove, p.ID)
			continue
		}
		if !j.WholeParts {
			going[p], bounds.TTL = found[i].Expired, found[i].Kept
		}
		result.Bounds = append(result.Bounds, bounds)
	}
	bitmaps := t.store.Bitmaps.NewWriter(j.First)
	if err := going.Delete(ctx, bitmaps, write); err != nil {
		return nil, err
	}
	return result, bitmaps.Flush(ctx)
}

func (t *task) move(ctx context.Context, j *job.Move) (*job.Result, error) {
	target, parts, err := t.targetParts(j.Target, []catalog.PartID{j.Part})
	if err != nil {
		return nil, err
	}
	moved, err := target.Copy(ctx, parts[0], j.To)
	return &job.Result{Moved: moved}, err
}
