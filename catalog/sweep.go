package catalog

import (
	"context"
	"fmt"
)

// Garbage tells which objects the last committed cut-off lets a sweep delete.
type Garbage struct {
	cutoff uint64
	needed map[string]struct{}
}

// Garbage collects the objects that any snapshot from the cut-off on refers to.
func (c *Catalog) Garbage(ctx context.Context) (*Garbage, error) {
	head := c.Current()
	oldest, err := c.snapshotAt(ctx, head.Cutoff)
	if err != nil {
		return nil, err
	}
	g := &Garbage{cutoff: head.Cutoff, needed: map[string]struct{}{}}
	for _, t := range oldest.tables.all() {
		g.needTable(t)
	}
	for e, err := range c.entries(ctx, oldest.Commit+1, head.Commit) {
		if err != nil {
			return nil, err
		}
		for i := range e.Transactions {
			g.needAdded(&e.Transactions[i], oldest)
		}
	}
	return g, nil
}

// Contains reports whether an object, in either tier, may be deleted. It is false for any key
// that is not a part's or a bitmap's, and for one whose transaction could still commit.
func (g *Garbage) Contains(key string) bool {
	first, ours := FirstSnapshotOf(key)
	_, needed := g.needed[key]
	return ours && first < g.cutoff && !needed
}

func (g *Garbage) needAdded(tx *Transaction, oldest *Snapshot) {
	for _, change := range tx.Tables {
		// A table dropped after the oldest snapshot has been counted while it lived.
		if t := oldest.dropped.at(change.Table); t != nil && change.Action == Undrop {
			g.needTable(t)
		}
	}
	for _, w := range tx.Writes {
		g.needParts(w.Add)
		for _, deletion := range w.Delete {
			g.needed[deletion.Bitmap.Key] = struct{}{}
		}
	}
	for _, merge := range tx.Merges {
		g.needParts(merge.Outputs)
	}
	for _, move := range tx.Moves {
		g.needed[move.To.Key] = struct{}{}
	}
}

func (g *Garbage) needTable(t *Table) {
	for _, part := range t.parts.all() {
		g.needPart(part)
	}
}

func (g *Garbage) needParts(parts []Part) {
	for i := range parts {
		g.needPart(&parts[i])
	}
}

func (g *Garbage) needPart(part *Part) {
	for _, key := range part.Objects() {
		g.needed[key] = struct{}{}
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
