package merge

import (
	"context"
	"slices"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/compact"
)

// Request asks for each of some groups of a table's parts to become one part, in one commit.
type Request struct {
	Session *function.Session
	// Progress, if not nil, counts the rows written.
	Progress *job.Progress
	Snapshot *catalog.Snapshot
	Table    catalog.TableID
	// Each group holds parts of one partition, oldest first.
	Groups [][]*catalog.Part
	// Recompute names the columns that take their defaults anew.
	Recompute []string
	Omit      table.Omission
	// With Recompute the merge is a write, which must cover all the rows in Within when it commits.
	// Regroup then gives the groups for each later attempt, or refuses it.
	Within  *catalog.Scope
	Regroup func(*catalog.Snapshot) ([][]*catalog.Part, error)
}

// task is a request being carried out.
type task struct {
	Request
	background bool
	started    time.Time
	progress   job.Progress
	cancel     context.CancelFunc // of one in the background
}

// Run carries out a request now. It returns the commit, or 0 if an input was gone and nothing was committed.
func (s *Scheduler) Run(ctx context.Context, request Request) (uint64, error) {
	t := &task{Request: request}
	s.mu.Lock()
	s.enter(t)
	s.mu.Unlock()
	defer s.leave(t, nil)
	commit, err := s.run(ctx, t)
	request.Progress.Add(job.RowsWritten, t.progress.Counts()[job.RowsWritten])
	return commit, err
}

func (s *Scheduler) run(ctx context.Context, t *task) (uint64, error) {
	// written holds each group's output, by its first input.
	written, gone := map[catalog.PartID]*compact.Merged{}, false
	result, err := s.catalog.Run(ctx, t.Snapshot, func(ctx context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		if t.Regroup != nil && attempt.Previous != nil {
			if err := s.regroup(t, attempt.Snapshot); err != nil {
				return nil, err
			}
		}
		if gone = !t.hasInputsIn(attempt.Snapshot); gone {
			return nil, nil
		}
		if attempt.Outcome != catalog.SentBack {
			clear(written)
		}
		outputs := make([]*compact.Merged, len(t.Groups))
		for i, group := range t.Groups {
			outputs[i] = written[group[0].ID]
		}
		tx := attempt.Begin("merge")
		if len(t.Recompute) > 0 {
			tx.Write(t.Table).Depends.Searched = t.Within
		}
		tx.Merges = make([]catalog.Merge, len(t.Groups))
		// A few at once, so that small merges do not each wait for the bucket in turn.
		const atOnce = 4
		err := table.Each(ctx, len(t.Groups), atOnce, func(ctx context.Context, i int) error {
			inputs := table.IDs(t.Groups[i])
			j := &job.Job{Snapshot: attempt.Snapshot.Commit, Session: *t.Session, Affinity: uint64(inputs[0]), Merge: &job.Merge{
				Target: job.Target{Table: t.Table, First: attempt.First}, Inputs: inputs, Recompute: t.Recompute, Omit: t.Omit, Written: outputs[i],
				// Carrying deletes is brief, and others may be waiting for it.
				Background: t.background && outputs[i] == nil,
			}}
			j.Queued = j.Merge.Background
			result, err := s.workers.Run(ctx, j, job.Streams{Progress: &t.progress})
			if err == nil {
				outputs[i], tx.Merges[i] = result.Merged, catalog.Merge{Table: t.Table, Inputs: inputs, Outputs: []catalog.Part{result.Merged.Part}}
				tx.Merges[i].Folding, tx.Merges[i].Recomputed = result.Merged.Folding, len(t.Recompute) > 0
			}
			return err
		})
		for i, group := range t.Groups {
			written[group[0].ID] = outputs[i]
		}
		return tx, err
	})
	if err != nil || gone || result.Outcome != catalog.Accepted {
		return 0, err
	}
	return result.Snapshot.Commit, nil
}

func (s *Scheduler) regroup(t *task, snapshot *catalog.Snapshot) error {
	groups, err := t.Regroup(snapshot)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(t, -1)
	t.Groups = groups
	s.count(t, 1)
	return err
}

func (t *task) hasInputsIn(snapshot *catalog.Snapshot) bool {
	stored := snapshot.TableByID(t.Table)
	return stored != nil && len(t.Groups) > 0 && !slices.ContainsFunc(slices.Concat(t.Groups...), func(p *catalog.Part) bool { return stored.Part(p.ID) == nil })
}
