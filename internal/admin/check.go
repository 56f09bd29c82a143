package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/check"
	"github.com/eskerdb/esker/storage"
)

// Report is what a check found.
type Report struct {
	Commit          uint64
	Tables, Objects int
	Bytes           int64
	Faults          []Fault
}

// Fault is one thing that is wrong.
type Fault struct {
	// Harms says what suffers, as in "table db.t". Key is that of the object at fault, if it is one part or bitmap.
	Harms, Key string
	Tier       catalog.Tier
	Err        error
}

func (f Fault) String() string {
	if f.Key == "" {
		return fmt.Sprintf("%s: %v", f.Harms, f.Err)
	}
	return fmt.Sprintf("%s: %s in the %s store: %v", f.Harms, f.Key, f.Tier, f.Err)
}

var errMissing = fault.New(fault.FileDoesntExist, "The object is missing")

type checker struct {
	*Store
	snapshot *catalog.Snapshot
	sizes    map[object]int64

	mu     sync.Mutex
	report Report
	seen   map[string]bool
}

// Check verifies the log, the checkpoints, every table's parts, bitmaps and keys, and the objects that
// only time travel and UNDROP need. It goes on after a fault; an error means that it could not.
func (s *Store) Check(ctx context.Context) (_ Report, err error) {
	c := &checker{Store: s, snapshot: s.catalog.Current(), seen: map[string]bool{}}
	c.report.Commit = c.snapshot.Commit
	if c.sizes, err = listObjects(ctx, s.parts); err != nil {
		return Report{}, err
	}
	for err := range s.catalog.Verify(ctx) {
		c.note(Fault{Harms: "the catalog", Err: err})
	}
	for _, t := range c.snapshot.AllTables() {
		if t.Kind == catalog.KindTable {
			c.report.Tables++
			c.checkTable(ctx, t)
		}
	}
	if err := c.checkHistory(ctx); err != nil {
		c.note(Fault{Harms: "time travel", Err: err})
	}
	c.excuseSwept(ctx)
	slices.SortStableFunc(c.report.Faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.Harms, b.Harms), cmp.Compare(a.Key, b.Key)) })
	c.report.Faults = slices.CompactFunc(c.report.Faults, func(a, b Fault) bool { return a.Key != "" && a.Key == b.Key && a.Harms == b.Harms })
	return c.report, ctx.Err()
}

// note records a fault if it has an error, and reports whether it had.
func (c *checker) note(f Fault) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.Err != nil {
		c.report.Faults = append(c.report.Faults, f)
	}
	return f.Err != nil
}

// visit counts an object, and checks it against the listing.
func (c *checker) visit(at catalog.Location) error {
	size, found := c.sizes[object{at.Tier, at.Key}]
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.seen[at.Key] {
		c.seen[at.Key], c.report.Objects, c.report.Bytes = true, c.report.Objects+1, c.report.Bytes+size
	}
	if !found {
		return errMissing
	}
	if at.Size != 0 && size != at.Size {
		return fault.New(fault.CorruptedData, "The object is damaged: it has %d bytes, and the catalog counts %d", size, at.Size)
	}
	return nil
}

func (c *checker) checkTable(ctx context.Context, t *catalog.Table) {
	harms := "table " + t.Name.String()
	schema, err := table.Of(t)
	if c.note(Fault{Harms: harms, Err: err}) {
		return
	}
	target := &build.Target{ID: t.ID, Name: t.Name.String(), Schema: schema, Store: c.parts, Threads: atOnce(), Budget: memory.NewBudget(nil, "", 0)}
	session, sound := &function.Session{Now: time.Now()}, slices.Clone(t.Parts())
	err = table.Each(ctx, len(sound), atOnce(), func(ctx context.Context, i int) error {
		p := sound[i]
		blame := func(err error) bool { return c.note(Fault{harms, p.Key, p.Tier, err}) }
		absent, masked := blame(c.visit(p.Location)), c.checkMask(ctx, harms, p)
		if !absent && !masked {
			blame(verifyPart(ctx, c.parts, p.Location))
		}
		if absent || !masked || blame(check.Part(ctx, target, session, p)) {
			sound[i] = nil
		}
		return nil
	})
	if err == nil {
		err = check.Keys(ctx, target, slices.DeleteFunc(sound, func(p *catalog.Part) bool { return p == nil }))
	}
	c.note(Fault{Harms: harms, Err: err})
}

// checkMask reports whether all of a part's bitmaps are sound.
func (c *checker) checkMask(ctx context.Context, harms string, p *catalog.Part) bool {
	sound := true
	for _, bitmap := range bitmapsOf(p) {
		err := c.visit(catalog.Location{Key: bitmap.Key})
		if err == nil {
			err = c.verifyBitmap(ctx, bitmap)
		}
		sound = !c.note(Fault{harms, bitmap.Key, catalog.Hot, err}) && sound
	}
	return sound
}

// bitmapsOf returns those of a part's bitmaps that are in objects.
func bitmapsOf(p *catalog.Part) []catalog.Bitmap {
	return slices.DeleteFunc(append(slices.Clone(p.Mask.Layers), p.Mask.Tombstones), func(b catalog.Bitmap) bool { return b.Key == "" })
}

func (s *Store) verifyBitmap(ctx context.Context, bitmap catalog.Bitmap) error {
	_, err := s.parts.Bitmaps.Tombstones(ctx, &catalog.Part{Mask: catalog.Mask{Tombstones: bitmap}})
	return err
}

// checkHistory verifies the objects that no present table holds. Of their bitmaps it knows only the keys.
func (c *checker) checkHistory(ctx context.Context) error {
	retained, err := c.catalog.Garbage(ctx)
	if err != nil {
		return err
	}
	names := map[catalog.TableID]string{}
	for _, t := range c.snapshot.AllTables() {
		names[t.ID] = "the history of table " + t.Name.String()
	}
	for _, t := range c.snapshot.DroppedTables() {
		names[t.ID] = "the dropped table " + t.Name.String()
	}
	older := slices.DeleteFunc(slices.Collect(retained.Needed()), func(r catalog.Reference) bool { return c.seen[r.Key] })
	return table.Each(ctx, len(older), atOnce(), func(ctx context.Context, i int) error {
		r := older[i]
		err := c.visit(r.Location)
		if err == nil && strings.HasPrefix(r.Key, catalog.PartPrefix) {
			err = verifyPart(ctx, c.parts, r.Location)
		}
		c.note(Fault{cmp.Or(names[r.Table], "the history of a dropped table"), r.Key, r.Tier, err})
		return nil
	})
}

// excuseSwept forgets the faults of objects that a server's sweep was allowed to delete during the check.
func (c *checker) excuseSwept(ctx context.Context) {
	if len(c.report.Faults) == 0 {
		return
	}
	if latest, err := c.catalog.Latest(ctx); err != nil || latest.Cutoff == c.snapshot.Cutoff {
		return
	}
	if garbage, err := c.catalog.Garbage(ctx); err == nil {
		swept := func(f Fault) bool {
			return garbage.Contains(f.Key) || f.Key == "" && errors.Is(f.Err, storage.ErrNotFound)
		}
		c.report.Faults = slices.DeleteFunc(c.report.Faults, swept)
	}
}
