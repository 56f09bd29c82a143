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
	keyed bool
	// writes holds the parts of each table that the rows reached, the named one's first.
	writes []*catalog.Write
	tokens []catalog.Token
	// split, with nothing else, says that the inserts could not be staged together.
	split bool
}

// commit returns the commit that holds the parts, or errStale.
func (w *Writer) commit(ctx context.Context, s *staged) (uint64, error) {
	if len(s.tokens) == 0 && !slices.ContainsFunc(s.writes, func(write *catalog.Write) bool { return len(write.Add) > 0 }) {
		return s.on.Commit, nil
	}
	if s.ticket = newTicket(ctx); s.keyed {
		return w.upserts.join(s.table.ID, s)
	}
	w.commitAll(ctx, []*staged{s})
	return s.commit, s.err
}

// commitJoined resolves and commits the upserts that are waiting for a table.
func (w *Writer) commitJoined(joined []*staged) {
	ctx, cancel := w.shared(joined[0].ctx)
	defer cancel()
	w.commitAll(ctx, joined)
}

// commitAll commits staged parts in one transaction, as if in turn, and answers their owners.
func (w *Writer) commitAll(ctx context.Context, all []*staged) {
	all = slices.Clone(all)
	for {
		result, err := w.catalog.Run(ctx, w.catalog.Current(), func(ctx context.Context, attempt catalog.Attempt) (_ *catalog.Transaction, err error) {
			if all = keepFresh(attempt.Snapshot, all); len(all) == 0 {
				return nil, nil
			}
			tx := attempt.Begin("insert")
			if all[0].keyed {
				tx.Operation = "upsert"
			}
			for _, s := range all {
				tx.First, tx.Tokens = min(tx.First, s.on.Commit), append(tx.Tokens, s.tokens...)
			}
			tx.Writes, err = w.resolve(ctx, attempt.Snapshot, tx, all, foundBy(attempt))
			return tx, err
		})
		// After a duplicate, the next round sees whose token it was.
		if err != nil || result.Outcome != catalog.Duplicate {
			commit, err := commitOf(result, err)
			answerAll(all, commit, err)
			return
		}
	}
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
		return after == nil || !extends(after.Definition, before.Definition) ||
			!slices.EqualFunc(s.on.ViewsFrom(before), now.ViewsFrom(after), func(a, b *catalog.Table) bool { return a.ID == b.ID && a.Version == b.Version })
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
func (w *Writer) resolve(ctx context.Context, snapshot *catalog.Snapshot, tx *catalog.Transaction, all []*staged, earlier *job.Found) ([]*catalog.Write, error) {
	var joined catalog.Transaction
	for _, s := range all {
		for _, write := range s.writes {
			to := joined.Write(write.Table)
			to.Add = append(to.Add, write.Add...)
		}
	}
	first := all[0]
	if !first.keyed {
		return joined.Writes, nil
	}
	j := first.job(snapshot, first.table.ID)
	if len(all) > 1 {
		j.Session = function.Session{Now: j.Session.Now} // one statement's limits must not fail another
	}
	j.Resolve = &job.Resolve{Target: job.Target{Table: first.table.ID, First: tx.First, Defined: tx.Tables}, Staged: joined.Writes, Earlier: earlier}
	result, err := w.workers.Run(ctx, j, job.Streams{})
	if err != nil {
		return nil, err
	}
	return result.Writes, nil
}
