// Package write carries out the statements that change a table's rows: it turns each into jobs, and
// commits what they propose.
//
// A [Writer] has a method for each statement. Each returns the number of the commit from which its
// effect shows, which for one that changed nothing is that of the snapshot that it saw.
package write

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Writer writes to the tables of one store. It is safe for concurrent use.
type Writer struct {
	// Merges runs the background merges.
	Merges *merge.Scheduler

	catalog *catalog.Catalog
	workers job.Runner
	life    context.Context
	end     context.CancelFunc

	// small holds the small inserts that wait to share a part, and upserts the staged ones that wait to be resolved.
	small   queue[*insert]
	upserts queue[*staged]
}

// New returns a writer, and starts merging in the background.
func New(store *catalog.Catalog, workers job.Runner) *Writer {
	w := &Writer{Merges: merge.Start(store, workers), catalog: store, workers: workers}
	w.life, w.end = context.WithCancel(context.Background())
	w.small.serve, w.upserts.serve = w.stageShared, w.commitJoined
	return w
}

// Close stops the work that no statement owns, and waits for it to end.
func (w *Writer) Close() {
	w.end()
	w.Merges.Close()
	w.small.wait()
	w.upserts.wait()
}

// Statement is what every write knows of the statement that asks for it.
type Statement struct {
	Session  *function.Session
	Snapshot *catalog.Snapshot
	// Progress may be nil.
	Progress *job.Progress
	// Binder returns a fresh binder that sees a snapshot's tables, functions and dictionaries. Only ordinary views and VALUES need it.
	Binder func(*catalog.Snapshot) *bind.Binder

	// spread sends the jobs of a pipe to different workers.
	spread uint64
}

func (s Statement) binders(snapshot *catalog.Snapshot) func() *bind.Binder {
	return func() *bind.Binder {
		if s.Binder == nil {
			return &bind.Binder{Session: new(*s.Session)}
		}
		return s.Binder(snapshot)
	}
}

// job returns a job on a table, with none of its pointers set.
func (s Statement) job(snapshot *catalog.Snapshot, table catalog.TableID) *job.Job {
	return &job.Job{Snapshot: snapshot.Commit, Session: *s.Session, Affinity: uint64(table) + s.spread}
}

// shared returns a context for work that several statements wait for, so that none of them can cancel it.
// It has the values of the one given.
func (w *Writer) shared(values context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(values))
	stop := context.AfterFunc(w.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// foundBy returns where the attempt before found rows, or nil if this one must search everywhere.
func foundBy(attempt catalog.Attempt) *job.Found {
	if attempt.Outcome != catalog.SentBack {
		return nil
	}
	found := &job.Found{Snapshot: attempt.Previous.Snapshot}
	for _, write := range attempt.Previous.Writes {
		for _, deletion := range write.Delete {
			found.Parts = append(found.Parts, deletion.Part)
		}
		for _, rows := range write.Depends.Rows {
			found.Parts = append(found.Parts, rows.Part)
		}
	}
	slices.Sort(found.Parts)
	found.Parts = slices.Compact(found.Parts)
	return found
}

// commitOf returns the commit of a finished [catalog.Catalog.Run].
func commitOf(result catalog.Result, err error) (uint64, error) {
	if err != nil {
		return 0, err
	}
	return result.Snapshot.Commit, nil
}
