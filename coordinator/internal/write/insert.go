package write

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

var deduplicationToken = settings.Text("insert_deduplication_token", "",
	"Makes an INSERT do nothing if one with the same token has gone into the table, for at least --retention.")

const (
	// smallBody is the most data that an insert may have and still share a part with others.
	// Larger ones are better parsed on several cores.
	smallBody = 256 << 10
	// sharedBytes bounds the data of the inserts that share a part.
	sharedBytes = 16 << 20
	// maxStagings stops an insert into a table whose definition never holds still.
	maxStagings = 20
)

// Insert is an INSERT: either data in a Format, or a Select.
type Insert struct {
	Table catalog.TableID
	// Columns is the statement's list, which may be empty.
	Columns []string

	Format string
	// Body holds the data. Any error but [io.EOF] fails the insert.
	Body io.Reader
	// AdmitLarge, if set, is called before more than the start of a large Body is read.
	AdmitLarge func() (leave func(), _ error)
	// Parameters are the statement's, for expressions in Values.
	Parameters map[string]string

	// Select is planned on the statement's snapshot, and gives the columns by position.
	Select plan.Node

	// Replace, if set, names rows that the same commit deletes.
	Replace *Replace
}

// insert is an INSERT under way.
type insert struct {
	*ticket
	Statement
	table catalog.TableID
	input job.Input
	// body is set until data that can be read only once has been.
	body io.Reader
	// repeatable says that the input can be read again; spool then holds any body.
	repeatable bool
	spool      *spool
	replace    *Replace
	token      catalog.Token // with an empty Value if there is none
	counts     *job.Inserted
}

// Insert adds rows to a table, all of them or none. In a keyed table they replace those with their keys.
func (w *Writer) Insert(ctx context.Context, statement Statement, request Insert) (uint64, error) {
	t, schema, err := table.Find(statement.Snapshot, request.Table)
	if err != nil {
		return 0, err
	}
	if err := w.Merges.Throttle(ctx, t, schema.Settings.PartsToDelayInsert); err != nil {
		return 0, err
	}
	defer w.Merges.Loading(t.ID)()
	statement.Session = withChangeColumns(statement.Session, schema)
	in := newInsert(ctx, statement, request)
	if request.Select == nil {
		if err := in.readAhead(request.Body); err != nil {
			return 0, err
		}
		if err := in.computeValues(); err != nil {
			return 0, err
		}
		if in.body != nil && request.AdmitLarge != nil {
			leave, err := request.AdmitLarge()
			if err != nil {
				return 0, err
			}
			defer leave()
		}
	}
	partial := partialUpdate.Get(statement.Session.Settings)
	// The parts of these lack rows that views would see, were they to change.
	in.repeatable = in.input.Data != nil || partial || schema.Engine == table.Null || schema.Engine == table.Replacing && len(statement.Snapshot.ViewsFrom(t)) > 0
	if in.repeatable && in.body != nil {
		if in.spool, err = newSpool(in.body); err != nil {
			return 0, err
		}
		defer in.spool.close()
	}
	switch {
	case partial && (!schema.IsKeyed() || in.replace != nil):
		return 0, fault.New(fault.BadArguments, "The setting %s needs a table with a UNIQUE KEY, and an INSERT without REPLACE", partialUpdate.Name())
	case partial:
		return w.patch(in)
	case in.input.Data != nil && in.replace == nil && !catalog.HasRider(ctx):
		return w.small.join(t.ID, in)
	}
	w.complete(ctx, []*insert{in}, w.stage(ctx, statement.Snapshot, []*insert{in}))
	return in.commit, in.err
}

func newInsert(ctx context.Context, statement Statement, request Insert) *insert {
	in := &insert{
		ticket: newTicket(ctx), Statement: statement, table: request.Table, replace: request.Replace,
		input: job.Input{Session: *statement.Session, Columns: request.Columns, Format: request.Format, Parameters: request.Parameters},
		token: catalog.Token{Table: request.Table, Value: deduplicationToken.Get(statement.Session.Settings)},
	}
	if request.Select != nil {
		in.input.Select, in.body = &job.Plan{Root: request.Select}, request.Body // for input()
		in.input.Snapshot = statement.Snapshot.Commit
	}
	return in
}

// readAhead reads the whole of a small body, or the start of a large one.
func (in *insert) readAhead(body io.Reader) error {
	head := bytes.NewBuffer(make([]byte, 0, bytes.MinRead))
	if _, err := head.ReadFrom(io.LimitReader(body, smallBody+1)); err != nil {
		return format.ReadFailure(err)
	}
	if head.Len() <= smallBody {
		in.input.Data = head.Bytes()
	} else {
		in.body = io.MultiReader(head, body)
	}
	return nil
}

// stageShared stages the small inserts that are waiting for a table. They are committed while the next are staged.
func (w *Writer) stageShared(waiting []*insert) {
	for len(waiting) > 0 {
		var group []*insert
		group, waiting = nextGroup(waiting)
		ctx, cancel := w.shared(group[0].ctx)
		parts := w.stage(ctx, w.catalog.Current(), group)
		w.small.spawn(func() {
			defer cancel()
			guard(group, func() { w.complete(ctx, group, parts) })
		})
	}
}

// nextGroup takes the first insert and those that can share its parts: as many as fit, with the same
// user and settings, and no token twice.
func nextGroup(waiting []*insert) (group, rest []*insert) {
	plain := func(in *insert) settings.Values {
		values := maps.Clone(in.Session.Settings)
		delete(values, deduplicationToken.Name())
		delete(values, "log_comment")
		return values
	}
	first, tokens, size := plain(waiting[0]), map[string]bool{}, 0
	for _, in := range waiting {
		if size > sharedBytes || in.Session.User != waiting[0].Session.User || tokens[in.token.Value] || !maps.Equal(plain(in), first) {
			rest = append(rest, in)
			continue
		}
		group, size, tokens[in.token.Value] = append(group, in), size+len(in.input.Data), in.token.Value != ""
	}
	return group, rest
}

// stage has the parts of some inserts into one table written. It answers those that fail or have
// happened before, and returns nil if that is all of them.
func (w *Writer) stage(ctx context.Context, snapshot *catalog.Snapshot, inserts []*insert) *staged {
	inserts = slices.DeleteFunc(slices.Clone(inserts), func(in *insert) bool { return in.isSettled(snapshot) })
	if len(inserts) == 0 {
		return nil
	}
	s, result, err := w.runInsert(ctx, snapshot, nil, inserts)
	if err != nil && len(inserts) > 1 {
		return &staged{split: true}
	} else if err != nil {
		inserts[0].answer(0, err)
		return nil
	}
	for i, in := range inserts {
		if outcome := &result.Inserted[i]; outcome.Failure != nil {
			in.answer(0, outcome.Failure)
		} else if in.counts = outcome; in.token.Value != "" {
			s.tokens = append(s.tokens, in.token)
		}
	}
	return s
}

// isSettled reports whether the insert has its answer, which it gets here if its token has been used.
func (in *insert) isSettled(snapshot *catalog.Snapshot) bool {
	if commit, _, used := snapshot.TokenUsed(in.token); used && in.token.Value != "" {
		in.answer(commit, nil)
	}
	select {
	case <-in.done:
		return true
	default:
		return false
	}
}

// runInsert runs the job that stages some inserts, in a transaction that makes those changes first.
func (w *Writer) runInsert(ctx context.Context, snapshot *catalog.Snapshot, defined []catalog.TableChange, inserts []*insert) (*staged, *job.Result, error) {
	first := inserts[0]
	t, _, err := table.FindDefined(snapshot, defined, first.table)
	if err != nil {
		return nil, nil, err
	}
	s := &staged{Statement: first.Statement, on: snapshot, table: t, replace: first.replace}
	j := first.job(snapshot, t.ID)
	j.Insert = &job.Insert{Target: job.Target{Table: t.ID, First: snapshot.Commit, Defined: defined}}
	if err := s.route(j.Insert); err != nil {
		return nil, nil, err
	}
	for _, in := range inserts {
		j.Insert.Inputs = append(j.Insert.Inputs, in.input)
	}
	streams := job.Streams{Body: first.body, Progress: first.Progress}
	if first.spool != nil {
		streams.Body = first.spool.fromStart()
	}
	result, err := w.workers.Run(ctx, j, streams)
	if err != nil {
		return nil, nil, err
	}
	s.writes = result.Writes
	return s, result, nil
}

// count adds what was written to the statement's progress.
func (in *insert) count(written job.Inserted) {
	in.Progress.Add(job.RowsWritten, written.Rows)
	in.Progress.Add(job.BytesWritten, written.Bytes)
}

// complete commits staged inserts and answers them. It stages them again for as long as their parts turn out stale.
func (w *Writer) complete(ctx context.Context, inserts []*insert, s *staged) {
	for stagings := 1; s != nil; stagings++ {
		if s.split {
			// Something failed that is not any one's data. Alone, each gets its own answer.
			for _, in := range inserts {
				w.complete(ctx, []*insert{in}, w.stage(ctx, w.catalog.Current(), []*insert{in}))
			}
			return
		}
		commit, err := w.commit(ctx, s)
		if s.refused && len(inserts) > 1 {
			s = &staged{split: true}
			continue
		}
		if !errors.Is(err, errStale) || stagings == maxStagings {
			for _, in := range inserts {
				if in.counts != nil && err == nil && !in.isSettled(s.on) {
					in.count(*in.counts)
				}
				in.answer(commit, err)
			}
			return
		}
		if in := inserts[0]; !in.repeatable {
			// A body cannot be read twice, and a SELECT need not be run twice. The rows are in the staged parts.
			in.input, in.body = job.Input{Session: in.input.Session, Parts: s.writes[0].Add}, nil
			if schema, err := table.Of(s.table); err == nil && schema.Paths != nil {
				in.input.StagedColumns = table.WithChanges(s.table.Columns, s.writes[0])
			}
		}
		s = w.stage(ctx, w.catalog.Current(), inserts)
	}
}

// Fill adds an insert of a SELECT's rows to a transaction that is planned on the statement's snapshot,
// that may create the table, and that makes no other change to its rows. Call it on every attempt, as the
// last step of planning.
func (w *Writer) Fill(ctx context.Context, statement Statement, tx *catalog.Transaction, request Insert) error {
	in := newInsert(ctx, statement, request)
	written, err := w.fill(ctx, statement.Snapshot, tx, in)
	in.count(written)
	return err
}

// fill stages an insert and resolves it, both on the snapshot that a transaction is planned on.
func (w *Writer) fill(ctx context.Context, snapshot *catalog.Snapshot, tx *catalog.Transaction, in *insert) (job.Inserted, error) {
	s, result, err := w.runInsert(ctx, snapshot, tx.Tables, []*insert{in})
	if err != nil {
		return job.Inserted{}, err
	}
	writes, err := w.resolve(ctx, in.Statement, snapshot, tx, []*staged{s}, nil)
	if err != nil {
		return job.Inserted{}, fmt.Errorf("write to table %s: %w", s.table.Name, err)
	}
	include(tx, writes)
	return result.Inserted[0], nil
}
