// Package change works out which stored rows a statement deletes, and what that rests on.
//
// [Resolve] compares staged parts with a keyed table's, [Find] runs a condition, and a [Patch]
// completes the rows of a partial upsert. What they return holds only for the snapshot that they were given.
package change

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
)

// resolver collects what the staged parts of one write meet with.
type resolver struct {
	*build.Target
	staged []*catalog.Part
	// lost holds the rows of each staged part that do not stay.
	lost []*roaring.Bitmap

	// going holds stored rows that the write deletes whatever their keys.
	going Rows

	mu                 sync.Mutex
	superseded, lostTo Rows
}

// Resolve returns the write that upserts some staged parts, which are in the order of their rows.
// Stored must include every part of the table that may have a live row with one of their keys.
// The write also deletes the going rows, to which none of its own can lose.
func Resolve(ctx context.Context, target *build.Target, bitmaps *catalog.BitmapWriter, staged []catalog.Part, stored []*catalog.Part, going Rows) (*catalog.Write, error) {
	write := &catalog.Write{Table: target.ID, Add: slices.Clone(staged)}
	if len(staged) == 0 {
		return write, going.Delete(ctx, bitmaps, write)
	}
	r := &resolver{
		Target: target, lost: make([]*roaring.Bitmap, len(staged)),
		going: going, superseded: Rows{}, lostTo: Rows{},
	}
	for i := range write.Add {
		r.staged = append(r.staged, &write.Add[i])
	}
	groups := r.Schema.Rivals(r.staged)
	err := table.Each(ctx, len(groups), r.Threads, func(ctx context.Context, i int) error { return r.compareStaged(ctx, groups[i]) })
	if err != nil {
		return nil, err
	}
	err = table.Each(ctx, len(staged), r.Threads, func(ctx context.Context, i int) error { return r.probe(ctx, i, stored) })
	if err != nil {
		return nil, err
	}
	return write, r.propose(ctx, bitmaps, write)
}

// areRivals reports whether two parts could share a key.
func (r *resolver) areRivals(a, b *catalog.Part) bool {
	return a != b && a.UniqueKey.Overlaps(b.UniqueKey) && (a.Partition == b.Partition || !r.Schema.KeysPerPartition())
}

// compareStaged finds the rows of some staged parts that lose to another's.
func (r *resolver) compareStaged(ctx context.Context, group []int) error {
	var parts []*catalog.Part
	var places []int
	for _, i := range group {
		deleted, err := r.Store.Bitmaps.Deleted(ctx, r.staged[i]) // a part from another table may have some
		if err != nil {
			return err
		}
		r.lost[i] = deleted.Clone()
		if slices.ContainsFunc(group, func(j int) bool { return r.areRivals(r.staged[i], r.staged[j]) }) {
			parts, places = append(parts, r.staged[i]), append(places, i)
		}
	}
	indexes, err := table.KeyIndexes(ctx, r.Store, parts)
	if err != nil {
		return err
	}
	losers, err := dedup.Losers(ctx, indexes)
	for i, lost := range losers {
		r.lost[places[i]].Or(lost)
	}
	return err
}

// probe compares the rows of a staged part that have not yet lost with the stored ones.
func (r *resolver) probe(ctx context.Context, i int, stored []*catalog.Part) error {
	parts := []*catalog.Part{r.staged[i]}
	for _, p := range stored {
		if r.areRivals(parts[0], p) {
			parts = append(parts, p)
		}
	}
	if len(parts) == 1 {
		return nil
	}
	indexes, err := table.KeyIndexes(ctx, r.Store, parts)
	if err != nil {
		return err
	}
	indexes[0].Deleted = r.lost[i]
	for j, p := range parts {
		if rows := r.going[p]; rows != nil {
			indexes[j].Deleted = roaring.Or(indexes[j].Deleted, rows)
		}
	}
	batch, err := dedup.ReadIndex(ctx, indexes[0])
	if err != nil {
		return err
	}
	found, losers, err := dedup.Probe(ctx, batch, indexes[1:])
	if err != nil {
		return err
	}
	r.lost[i].Or(losers)
	r.mu.Lock()
	defer r.mu.Unlock()
	for j, p := range parts[1:] {
		r.superseded.unite(p, found[j].Superseded)
		r.lostTo.unite(p, found[j].LostTo)
	}
	return nil
}

func (r *resolver) propose(ctx context.Context, bitmaps *catalog.BitmapWriter, write *catalog.Write) error {
	write.Depends.Probed = r.scope()
	for i, p := range r.staged {
		if r.lost[i].GetCardinality() == p.Mask.DeletedRows {
			continue
		}
		tombstones, err := r.Store.Bitmaps.Tombstones(ctx, p)
		if err != nil {
			return err
		}
		p.Mask = bitmaps.Mask(r.lost[i], tombstones)
	}
	for p, rows := range r.lostTo {
		write.Depends.Rows = append(write.Depends.Rows, catalog.NewRowSet(p.ID, rows))
	}
	for p, rows := range r.going {
		r.superseded.unite(p, rows)
	}
	return r.superseded.Delete(ctx, bitmaps, write)
}

// scope bounds the keys that were looked up.
func (r *resolver) scope() *catalog.Scope {
	scope := &catalog.Scope{Keys: r.staged[0].UniqueKey}
	for _, p := range r.staged {
		keys := &scope.Keys
		if bytes.Compare(p.UniqueKey.Min, keys.Min) < 0 {
			keys.Min = p.UniqueKey.Min
		}
		if len(p.UniqueKey.Max) == 0 || len(keys.Max) > 0 && bytes.Compare(p.UniqueKey.Max, keys.Max) > 0 {
			keys.Max = p.UniqueKey.Max
		}
		if r.Schema.KeysPerPartition() && !slices.Contains(scope.Partitions, p.Partition) {
			scope.Partitions = append(scope.Partitions, p.Partition)
		}
	}
	return scope
}
