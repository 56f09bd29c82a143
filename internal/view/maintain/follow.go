package maintain

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Workspace is the means to read and write the tables of views.
type Workspace struct {
	Runtime exec.Runtime
	Store   *scan.Store
	// First is the snapshot that the keys of new objects carry.
	First uint64
}

// rows is some of a table's rows. It is a [plan.Relation] that never leaves the process.
type rows struct {
	table *catalog.Table
	parts []*catalog.Part
	only  map[catalog.PartID]*roaring.Bitmap
}

func whole(t *catalog.Table) *rows { return &rows{table: t, parts: t.Parts()} }

func (r *rows) String() string { return r.table.Name.String() }

func (w *Workspace) runtime() exec.Runtime {
	runtime := w.Runtime
	runtime.BeforeLimit, runtime.Open = nil, func(ctx context.Context, node *plan.Scan) (column.Source, error) {
		r := node.Relation.(*rows)
		schema, err := table.Of(r.table)
		if err != nil {
			return nil, err
		}
		described, err := schema.Describe(r.String(), new(function.Session))
		if err != nil {
			return nil, err
		}
		return scan.New(ctx, w.Store, described, r.parts, node, scan.Options{Only: r.only})
	}
	return runtime
}

// Changes reports whether a write changes any row.
func Changes(write *catalog.Write) bool {
	return len(write.Add)+len(write.Delete)+len(write.Remove) > 0
}

// Downstream returns the maintained views that follow a table, directly or not, each before those that follow it.
func Downstream(snapshot *catalog.Snapshot, id catalog.TableID) (views []*catalog.Table) {
	if t := snapshot.TableByID(id); t != nil {
		for _, v := range snapshot.ViewsFrom(t) {
			if v.Maintained {
				views = append(append(views, v), Downstream(snapshot, v.Target.ID)...)
			}
		}
	}
	return views
}

// Affected returns the maintained views that must follow some writes or are to be rebuilt, each before those that follow it.
func Affected(snapshot *catalog.Snapshot, writes []*catalog.Write, rebuild []catalog.TableID) (views []*catalog.Table) {
	for _, write := range writes {
		if Changes(write) {
			views = append(views, Downstream(snapshot, write.Table)...)
		}
	}
	for _, id := range rebuild {
		v := snapshot.TableByID(id)
		views = append(append(views, v), Downstream(snapshot, v.Target.ID)...)
	}
	// A view's last mention comes after every mention of those that feed it.
	var last []*catalog.Table
	for i, v := range views {
		if !slices.Contains(views[i+1:], v) {
			last = append(last, v)
		}
	}
	return last
}

// Follow returns a write for the target of each maintained view that a transaction affects. The
// views that it is told to rebuild are computed anew. The others are given the difference between
// their sources' rows before and after, whatever statement made it.
func (w *Workspace) Follow(ctx context.Context, before *catalog.Snapshot, tx *catalog.Transaction, rebuild []catalog.TableID) (writes []*catalog.Write, _ error) {
	after, err := before.Preview(tx)
	if err != nil {
		return nil, err
	}
	for _, stored := range Affected(after, tx.Writes, rebuild) {
		v, err := Compile(after, stored)
		if err != nil {
			return nil, err
		}
		u := &update{View: v, Workspace: w, ctx: ctx, write: &catalog.Write{Table: v.target.ID, Depends: catalog.Dependencies{Retraction: true}}}
		if slices.Contains(rebuild, stored.ID) {
			err = u.rebuild()
		} else {
			err = u.follow(before)
		}
		if err == nil {
			after, err = after.Preview(&catalog.Transaction{Writes: []*catalog.Write{u.write}})
		}
		if err != nil {
			return nil, fmt.Errorf("view %s: %w", stored.Name, err)
		}
		writes = append(writes, u.write)
	}
	return writes, nil
}

// difference returns the rows that a table has lost and gained since a snapshot, and whether any of its parts has stayed.
func (w *Workspace) difference(ctx context.Context, before *catalog.Snapshot, now *catalog.Table) (gone, come *rows, stayed bool, _ error) {
	gone, come = &rows{table: now, only: map[catalog.PartID]*roaring.Bitmap{}}, &rows{table: now, parts: slices.Collect(now.PartsSince(before.Commit))}
	slices.Reverse(come.parts)
	for _, old := range before.TableByID(now.ID).Parts() {
		p := now.Part(old.ID)
		if stayed = stayed || p != nil; p != nil && p.LiveRows() == old.LiveRows() {
			continue
		}
		if gone.parts = append(gone.parts, old); p != nil {
			// These include the rows that were deleted before, which a scan of the old part skips.
			deleted, err := w.Store.Bitmaps.Deleted(ctx, p)
			if err != nil {
				return nil, nil, false, err
			}
			gone.only[p.ID] = deleted
		}
	}
	return gone, come, stayed, nil
}
