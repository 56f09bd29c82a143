package worker

import (
	"context"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table/stage"
	"github.com/eskerdb/esker/internal/view/maintain"
)

func (t *task) workspace(first uint64) *maintain.Workspace {
	return &maintain.Workspace{Runtime: t.runtime(), Store: t.store, First: first}
}

func (t *task) maintain(ctx context.Context, j *job.Maintain) (*job.Result, error) {
	writes, err := t.workspace(j.Transaction.First).Follow(ctx, t.snapshot, j.Transaction, j.Rebuild)
	return &job.Result{Writes: writes}, err
}

// sinks is a sink for each table that an insert reaches, the named one's first.
type sinks []*stage.Sink

// openSinks returns sinks that must be closed, even after an error.
func (t *task) openSinks(ctx context.Context, j *job.Insert) (all sinks, _ error) {
	for _, v := range append([]job.View{{Target: j.Table}}, j.Views...) {
		if v.Target == 0 || all.byTable()[v.Target] != nil {
			continue
		}
		_, target, err := t.target(job.Target{Table: v.Target, First: j.First, Defined: j.Defined})
		if err != nil {
			return all, err
		}
		sink := stage.NewSink(ctx, target, t.job.Session.Settings)
		sink.Discards = sink.Discards || v.Passes
		all = append(all, sink)
	}
	return all, nil
}

func (s sinks) byTable() map[catalog.TableID]*stage.Sink {
	found := make(map[catalog.TableID]*stage.Sink, len(s))
	for _, sink := range s {
		found[sink.ID] = sink
	}
	return found
}

func (s sinks) finish() (writes []*catalog.Write, _ error) {
	for _, sink := range s {
		if err := sink.Flush(); err != nil {
			return nil, err
		}
	}
	for _, sink := range s {
		more, err := sink.Finish()
		if err != nil {
			return nil, err
		}
		writes = append(writes, more...)
	}
	return writes, nil
}

func (s sinks) close() {
	for _, sink := range s {
		sink.Close()
	}
}
