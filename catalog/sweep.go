package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"sync"
)

// Reference is a table's need for an object, or with no table a ledger's. Only a part's has more of a location than the key.
type Reference struct {
	Table TableID
	Location
}

// Garbage tells which objects a cut-off lets a sweep delete.
type Garbage struct {
	cutoff uint64
	needed map[string]Reference
}

// referred keeps what the entries after one commit and through another refer to, so that each is read once.
type referred struct {
	mu             sync.Mutex
	after, through uint64
	// added and undropped hold the last commit that did so.
	added     map[Reference]uint64
	undropped map[TableID]uint64
}

// Garbage collects the objects that any snapshot from the last committed cut-off on refers to.
func (c *Catalog) Garbage(ctx context.Context) (*Garbage, error) {
	return c.GarbageAt(ctx, c.Current().Cutoff)
}

// GarbageAt says what [Catalog.Garbage] would after a cut-off. Until that is committed, nothing may be deleted on its word.
func (c *Catalog) GarbageAt(ctx context.Context, cutoff uint64) (*Garbage, error) {
	l := &c.referred
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest, err := c.snapshotAt(ctx, cutoff)
	if err != nil {
		return nil, err
	}
	l.startAfter(cutoff)
	for e, err := range c.entries(ctx, l.through+1, c.Current().Commit) {
		if err != nil {
			return nil, err
		}
		for i := range e.Transactions {
			l.add(&e.Transactions[i], e.Commit)
		}
		l.through = e.Commit
	}
	g := &Garbage{cutoff: cutoff, needed: map[string]Reference{}}
	tables := oldest.tables.Values()
	for id := range l.undropped {
		// A table dropped after the oldest snapshot is counted while it lived.
		if t := oldest.dropped.at(id); t != nil {
			tables = append(tables, t)
		}
	}
	for _, t := range tables {
		for _, part := range t.parts.all() {
			for r := range part.references(t.ID) {
				g.needed[r.Key] = r
			}
		}
	}
	for _, key := range oldest.LedgerObjects() {
		g.needed[key] = Reference{Location: Location{Key: key}}
	}
	for r := range l.added {
		g.needed[r.Key] = r
	}
	return g, nil
}

// Contains reports whether an object, in either tier, may be deleted. It is false for any key
// that is not a part's, a bitmap's or a ledger's, and for one whose transaction could still commit.
func (g *Garbage) Contains(key string) bool {
	first, ours := FirstSnapshotOf(key)
	return ours && first < g.cutoff && !g.Needs(key)
}

// Needs reports whether a retained snapshot refers to an object.
func (g *Garbage) Needs(key string) bool {
	_, needed := g.needed[key]
	return needed
}

// Needed yields one reference to each object that a retained snapshot refers to.
func (g *Garbage) Needed() iter.Seq[Reference] { return maps.Values(g.needed) }

func (l *referred) startAfter(commit uint64) {
	if l.added == nil || commit < l.after || commit > l.through {
		l.through, l.added, l.undropped = commit, map[Reference]uint64{}, map[TableID]uint64{}
	}
	l.after = commit
	maps.DeleteFunc(l.added, func(_ Reference, at uint64) bool { return at <= commit })
	maps.DeleteFunc(l.undropped, func(_ TableID, at uint64) bool { return at <= commit })
}

func (l *referred) add(tx *Transaction, commit uint64) {
	addParts := func(table TableID, parts []Part) {
		for i := range parts {
			for r := range parts[i].references(table) {
				l.added[r] = commit
			}
		}
	}
	for _, change := range tx.Tables {
		if change.Action == Undrop {
			l.undropped[change.Table] = commit
		}
	}
	for _, w := range tx.Writes {
		addParts(w.Table, w.Add)
		for _, deletion := range w.Delete {
			if key := deletion.Bitmap.Key; key != "" {
				l.added[Reference{w.Table, Location{Key: key}}] = commit
			}
		}
	}
	for _, merge := range tx.Merges {
		addParts(merge.Table, merge.Outputs)
	}
	for _, change := range tx.Ledgers {
		if change.Fold != nil {
			l.added[Reference{Location: Location{Key: change.Fold.Run.Key}}] = commit
		}
	}
	for _, move := range tx.Moves {
		l.added[Reference{move.Table, move.To}] = commit
	}
}

// references yields none for a part whose rows are all deleted, which no table ever holds.
func (p *Part) references(table TableID) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		for _, key := range p.Objects() {
			r := Reference{table, Location{Key: key}}
			if key == p.Key {
				r.Location = p.Location
			}
			if p.Mask.DeletedRows == p.Rows || !yield(r) {
				return
			}
		}
	}
}

// PruneCheckpoints deletes the checkpoints that no snapshot from the cut-off on is rebuilt from,
// but for one to fall back on.
func (c *Catalog) PruneCheckpoints(ctx context.Context) error {
	const kept = 2
	commits, err := c.listCheckpoints(ctx, c.Current().Cutoff)
	if err != nil || len(commits) <= kept {
		return err
	}
	var keys []string
	for _, commit := range commits[:len(commits)-kept] {
		keys = append(keys, numberedKey(checkpointPrefix, commit))
	}
	if err := c.bucket.Delete(ctx, keys...); err != nil {
		return fmt.Errorf("delete checkpoints: %w", err)
	}
	return nil
}
