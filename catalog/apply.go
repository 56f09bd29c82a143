package catalog

import (
	"slices"

	"github.com/eskerdb/esker/internal/fault"
)

// editor applies one transaction to a fork of a snapshot. Every process replays the log
// through it, so what it does with a logged transaction is part of the format.
type editor struct {
	*Snapshot
	before *Snapshot
	tx     *Transaction
	// forked holds the tables that this editor may change in place.
	forked  map[TableID]*Table
	changes []Change
}

// apply returns s with the transaction's effects, stamped with s.Commit. It refuses what is
// impossible, but looks for no conflicts: that is validation's job.
func (s *Snapshot) apply(tx *Transaction) (*Snapshot, []Change, error) {
	if err := tx.checkShape(); err != nil {
		return nil, nil, err
	}
	e := &editor{Snapshot: s.fork(), before: s, tx: tx, forked: map[TableID]*Table{}}
	for _, step := range []func() error{e.applySchema, e.applyObjects, e.applyWrites, e.applyMerges, e.applyMoves, e.applyLedgers} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	e.applyBounds()
	for _, token := range tx.Tokens {
		e.tokens.Set(token.key(), usedToken{Token: token, Commit: e.Commit, Time: e.Time.UnixNano()})
	}
	e.applyCutoff()
	e.applyClaims()
	return e.Snapshot, e.changes, nil
}

// checkShape refuses a transaction that is wrong on any snapshot.
func (tx *Transaction) checkShape() error {
	if tx.First > tx.Snapshot || tx.Cutoff > tx.Snapshot {
		return impossible("its first snapshot or its cut-off is later than its snapshot")
	}
	if slices.Contains(tx.Writes, nil) || repeats(tx.Writes, func(w *Write) TableID { return w.Table }) {
		return impossible("it does not have one write for each table")
	}
	for _, w := range tx.Writes {
		if repeats(w.Delete, func(d Deletion) PartID { return d.Part }) {
			return impossible("it has two deletions for one part")
		}
	}
	return nil
}

func repeats[T any, K ~uint64 | ~uint32](items []T, keyOf func(T) K) bool {
	keys := make([]K, len(items))
	for i, item := range items {
		keys[i] = keyOf(item)
	}
	slices.Sort(keys)
	return len(slices.Compact(keys)) < len(items)
}

func impossible(format string, args ...any) error {
	return fault.New(fault.LogicalError, "Transaction cannot be applied: "+format, args...)
}

// edit returns a table that may be changed in place.
func (e *editor) edit(id TableID) (*Table, error) {
	t := e.TableByID(id)
	if t == nil {
		return nil, fault.New(fault.UnknownTable, "Table with id %d does not exist", id)
	}
	return e.own(t), nil
}

func (e *editor) own(t *Table) *Table {
	if e.forked[t.ID] != t {
		t = t.fork()
		e.forked[t.ID] = t
		e.tables.Set(t.ID, t)
	}
	return t
}

// note returns the summary of what the transaction does to a table, valid until the next call.
func (e *editor) note(id TableID, name Name) *Change {
	i := slices.IndexFunc(e.changes, func(c Change) bool { return c.Table == id && (id != 0 || c.Name == name) })
	if i < 0 {
		i = len(e.changes)
		e.changes = append(e.changes, Change{Operation: e.tx.Operation, Table: id})
	}
	e.changes[i].Name = name
	return &e.changes[i]
}

func (e *editor) applyObjects() error {
	for _, change := range e.tx.Objects {
		object := change.Object
		object.Version = e.Commit
		if key := pairKey(object.Kind, object.Name); change.Drop {
			e.objects.Delete(key)
		} else {
			e.objects.Set(key, &object)
		}
		e.note(0, Name{}).Schema = true
	}
	return nil
}

func (e *editor) applyCutoff() {
	if e.tx.Cutoff <= e.Cutoff {
		return
	}
	e.Cutoff = e.tx.Cutoff
	e.note(0, Name{})
	for _, t := range e.dropped.Values() {
		if t.Dropped <= e.Cutoff {
			e.dropped.Delete(t.ID)
		}
	}
	for _, used := range e.tokens.Values() {
		if used.Commit <= e.Cutoff {
			e.tokens.Delete(used.Token.key())
		}
	}
}

func (e *editor) applyClaims() {
	tx := e.tx
	if len(tx.Claim) == 0 {
		e.claims = slices.DeleteFunc(e.claims, func(c claim) bool {
			return c.Owner == tx.ID || slices.Contains(tx.Release, c.Owner)
		})
		return
	}
	renewed := claim{Owner: tx.ID, Tables: tx.Claim, First: tx.First, Renewed: e.Time.UnixNano()}
	if i := e.claimIndex(tx.ID); i >= 0 {
		e.claims[i] = renewed
	} else {
		e.claims = append(e.claims, renewed)
	}
}
