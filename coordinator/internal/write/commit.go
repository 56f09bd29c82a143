package write

import (
	"context"
	"reflect"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
)

// errStale says that staged parts cannot be committed as they are: the table has changed, a sweep
// may take them, or they hold the rows of an insert whose token is used.
var errStale = fault.New(fault.Aborted, "The table kept changing while the insert ran, and nothing was written")

// staged is parts that wait to be committed.
type staged struct {
	*ticket
	Statement
	// on is the snapshot that they were written for, and table the table as it was there.
	on    *catalog.Snapshot
	table *catalog.Table
	// keyed says that the rows reached a keyed table, and followed one that has a maintained view.
	keyed, followed bool
	replace         *Replace
	// writes holds the parts of each table that the rows reached, the named one's first.
	writes []*catalog.Write
	tokens []catalog.Token
	// split, with nothing else, says that the inserts could not be staged together.
	split bool
	// refused says that the answer is an error that some one row may have caused.
	refused bool
	// alone, with only the ticket, is a write that takes its turn among a table's upserts and commits itself.
	alone func(context.Context) (uint64, error)
}

// commit returns the commit that holds the parts, or errStale.
func (w *Writer) commit(ctx context.Context, s *staged) (uint64, error) {
	if len(s.tokens) == 0 && !catalog.HasRider(ctx) && s.replace == nil && !s.changesColumns() && !slices.ContainsFunc(s.writes, func(write *catalog.Write) bool { return len(write.Add) > 0 }) {
		return s.on.Commit, nil
	}
	if s.ticket = newTicket(ctx); s.keyed || s.followed {
		return w.upserts.join(s.table.ID, s)
	}
	w.commitAll(ctx, []*staged{s})
	return s.commit, s.err
}

// commitJoined resolves and commits the upserts that are waiting for a table, together where they can be.
func (w *Writer) commitJoined(waiting []*staged) {
	for len(waiting) > 0 {
		count := slices.IndexFunc(waiting, func(s *staged) bool { return s.alone != nil || s.sharesNoCommit() })
		if count < 0 {
			count = len(waiting)
		}
		switch first := waiting[0]; {
		case first.alone != nil:
			first.answer(first.alone(first.ctx))
		case first.sharesNoCommit():
			w.commitAll(first.ctx, waiting[:1])
		default:
			ctx, cancel := w.shared(first.ctx)
			w.commitAll(ctx, waiting[:count])
			cancel()
		}
		waiting = waiting[max(count, 1):]
	}
}

// sharesNoCommit also holds for new columns, as each write numbers its own from the start.
func (s *staged) sharesNoCommit() bool {
	return s.replace != nil || s.changesColumns() || catalog.HasRider(s.ctx)
}

// commitAll commits staged parts in one transaction, as if in turn, and answers their owners.
func (w *Writer) commitAll(ctx context.Context, all []*staged) {
	all = slices.Clone(all)
	for {
		var refusal error
		result, err := w.catalog.Run(ctx, w.catalog.Current(), func(ctx context.Context, attempt catalog.Attempt) (tx *catalog.Transaction, _ error) {
			if all = keepFresh(attempt.Snapshot, all); len(all) > 0 {
				tx, refusal = w.planCommit(ctx, attempt, all)
			}
			return tx, refusal
		})
		switch {
		case refusal != nil && len(all) > 1:
			// A maintained view may have failed on one insert's rows.
			for i := range all {
				w.commitAll(ctx, all[i:i+1])
			}
			return
		case refusal != nil:
			all[0].refused = true
		case err == nil && result.Outcome == catalog.Duplicate:
			continue // the next round sees whose token it was
		}
		commit, err := commitOf(result, err)
		answerAll(all, commit, err)
		return
	}
}

// planCommit returns the transaction that adds staged parts, and all that follows from them.
func (w *Writer) planCommit(ctx context.Context, attempt catalog.Attempt, all []*staged) (_ *catalog.Transaction, err error) {
	first, tx := all[0], attempt.Begin("insert")
	earlier, statement := foundBy(attempt), first.Statement
	if first.replace != nil {
		tx.Operation, earlier = "replace", nil
	} else if first.keyed {
		tx.Operation = "upsert"
	}
	for _, s := range all {
		tx.First, tx.Tokens = min(tx.First, s.on.Commit), append(tx.Tokens, s.tokens...)
	}
	if len(all) > 1 {
		statement.Session = &function.Session{Now: first.Session.Now} // one statement's limits must not fail another
	}
	if tx.Writes, err = w.resolve(ctx, statement, attempt.Snapshot, tx, all, earlier); err != nil {
		return nil, err
	}
	return tx, w.follow(ctx, statement, attempt.Snapshot, tx)
}

// keepFresh returns the staged parts that can be committed on a snapshot, and answers for the others.
func keepFresh(snapshot *catalog.Snapshot, all []*staged) []*staged {
	taken := map[catalog.Token]bool{}
	return slices.DeleteFunc(all, func(s *staged) bool {
		repeats := slices.ContainsFunc(s.tokens, func(token catalog.Token) bool {
			_, _, used := snapshot.TokenUsed(token)
			return used || taken[token]
		})
		if repeats || !s.fits(snapshot) {
			s.answer(0, errStale)
			return true
		}
		for _, token := range s.tokens {
			taken[token] = true
		}
		return false
	})
}

// fits reports whether the parts are still what a job on a later snapshot would have written.
// Validation cannot tell, as it looks only at what was committed after the resolving snapshot.
func (s *staged) fits(now *catalog.Snapshot) bool {
	return now.Cutoff <= s.on.Commit && !slices.ContainsFunc(s.writes, func(write *catalog.Write) bool {
		before, after := s.on.TableByID(write.Table), now.TableByID(write.Table)
		return after == nil || after.Name != before.Name || !extends(after.Definition, before.Definition) ||
			!hasRoom(after, write) || !sameViews(s.on, now, write.Table)
	})
}

// sameViews reports whether the same views read a table in two snapshots, and the targets of those that are maintained.
func sameViews(was, now *catalog.Snapshot, id catalog.TableID) bool {
	return slices.EqualFunc(was.ViewsFrom(was.TableByID(id)), now.ViewsFrom(now.TableByID(id)), func(a, b *catalog.Table) bool {
		return a.ID == b.ID && a.Version == b.Version && (!a.Maintained || sameViews(was, now, a.Target.ID))
	})
}

// extends reports whether a definition differs from an earlier one only by columns added at its end.
func extends(after, before *catalog.Definition) bool {
	if after == before {
		return true
	}
	trimmed := *after
	trimmed.Columns, trimmed.LastID = after.Columns[:min(len(after.Columns), len(before.Columns))], before.LastID
	return reflect.DeepEqual(&trimmed, before)
}

// resolve returns the writes that add staged parts to the tables of a snapshot, in a transaction.
func (w *Writer) resolve(ctx context.Context, statement Statement, snapshot *catalog.Snapshot, tx *catalog.Transaction, all []*staged, earlier *job.Found) ([]*catalog.Write, error) {
	var joined catalog.Transaction
	for _, s := range all {
		for _, write := range s.writes {
			to := joined.Write(write.Table)
			to.Add = append(to.Add, write.Add...)
		}
	}
	first := all[0]
	if !first.keyed && first.replace == nil {
		return joined.Writes, w.addColumnChanges(ctx, snapshot, first, joined.Writes)
	}
	j := statement.job(snapshot, first.table.ID)
	j.Resolve = &job.Resolve{Target: job.Target{Table: first.table.ID, First: tx.First, Defined: tx.Tables}, Staged: joined.Writes, Earlier: earlier}
	if first.replace != nil {
		var err error
		if j.Resolve.Replaced, err = first.replace.search(snapshot); err != nil {
			return nil, err
		}
	}
	result, err := w.workers.Run(ctx, j, job.Streams{})
	if err != nil {
		return nil, err
	}
	if joined.Writes = result.Writes; first.replace != nil {
		joined.Write(first.replace.Table).Depends.Searched = &catalog.Scope{}
	}
	return joined.Writes, w.addColumnChanges(ctx, snapshot, first, joined.Writes)
}
