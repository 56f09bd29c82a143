package ingest

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/write"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/pipe"
)

var (
	// errOvertaken says that another commit took some of the work, or changed the definition.
	errOvertaken = fault.New(fault.Aborted, "Another commit came first")
	// errHalve says that one of several items is bad, and it is not known which.
	errHalve = errors.New("the items must be tried apart")
)

// item is a file or a message to load.
type item struct {
	// entry is what the ledger will say if it says anything: of a message, only a fault.
	entry catalog.LedgerFile
	file  external.File
	// data is a message's. sequence is its place, unless the position has already passed it.
	data     []byte
	sequence uint64

	// checked is the commit as of which the ledger wanted it; failed says that the ledger has it as failed.
	checked uint64
	failed  bool
}

// loader loads a pipe's items.
type loader struct {
	*runner
	pipe *pipe.Pipe
}

// batch is items that are loaded together.
type batch struct {
	*loader
	// after is closed once the batch before is done, which matters where the later row wins.
	after <-chan struct{}
	// For messages, stream names theirs, and position is the ledger's before them.
	stream, position catalog.Position
}

func (r *runner) runPipe(ctx context.Context) error {
	in, err := r.Scope(ctx, r.definition)
	if err != nil {
		return err
	}
	l := &loader{runner: r}
	switch l.pipe, err = pipe.Compile(r.definition, in.Binder()); {
	case err != nil:
		return err
	case l.pipe.Subject != "":
		return r.asOwner(ctx, l.loadMessages)
	case l.pipe.Source.Kind == external.Local:
		return l.loadFiles(ctx) // each coordinator has its own folder
	}
	return r.asOwner(ctx, l.loadFiles)
}

// load enters every item in the ledger as loaded or failed, unless it meets a passing fault.
func (b *batch) load(ctx context.Context, items []*item) error {
	err := guarded(func() error { return b.insert(ctx, items) })
	switch {
	case err == nil || pipe.IsPassing(err) && !errors.Is(err, errHalve) || ctx.Err() != nil:
		return err
	case len(items) > 1:
		if err := b.load(ctx, items[:len(items)/2]); err != nil {
			return err
		}
		return b.load(ctx, items[len(items)/2:])
	}
	return b.fail(ctx, items[0], err)
}

// fail enters an item as failed.
func (b *batch) fail(ctx context.Context, it *item, cause error) error {
	change := b.begin([]*item{it})
	b.enter(&change, it, job.Inserted{Failure: &fault.Error{Message: cause.Error()}})
	if err := b.awaitTurn(ctx, false); err != nil {
		return err
	}
	return b.advance(change, b.commitAlone(ctx, b.rider([]*item{it}, change)))
}

func (b *batch) insert(ctx context.Context, items []*item) error {
	in, target, err := b.target(ctx, items[0])
	if err != nil {
		return err
	}
	groups := b.group(items)
	inputs, err := b.inputs(in, target, groups)
	if err != nil {
		return err
	}
	var change catalog.LedgerChange
	statement := write.Statement{Session: &in.Session, Snapshot: in.Snapshot, Progress: in.Progress, Binder: in.BinderAt}
	err = b.Writer.Load(ctx, statement, write.Load{Table: target.ID, Inputs: inputs, Staged: func(inserted []job.Inserted, keyed bool) (catalog.Rider, error) {
		change = b.begin(items)
		for i, group := range groups {
			if err := b.account(&change, group, inserted[i], len(items) > 1); err != nil {
				return nil, err
			}
		}
		return b.whileNamed(in.Snapshot, b.rider(items, change)), b.awaitTurn(ctx, keyed)
	}})
	if err != nil {
		// The cause may be a commit that this process has not heard of, and the next try must not plan without it.
		if _, refreshErr := b.Catalog.Latest(ctx); refreshErr != nil {
			return passing(refreshErr)
		}
	}
	if err != nil && !pipe.IsPassing(err) && b.hasChanged(in.Snapshot, target) {
		return errOvertaken // the fault may be that of the plan, not of the items
	}
	return b.advance(change, err)
}

func (b *batch) hasChanged(since *catalog.Snapshot, target *catalog.Table) bool {
	head := b.Catalog.Current()
	now := head.TableByID(target.ID)
	return now == nil || now.Version != target.Version || head.Cutoff > since.Commit
}

// whileNamed keeps a load out of a table that has lost the target's name. A pipe plans on the last
// snapshot that its process has heard of, which may be older than the file.
func (b *batch) whileNamed(planned *catalog.Snapshot, rider catalog.Rider) catalog.Rider {
	return func(ctx context.Context, snapshot *catalog.Snapshot, tx *catalog.Transaction) error {
		if now := snapshot.Table(b.pipe.Target); now == nil || now.ID != planned.Table(b.pipe.Target).ID {
			return errOvertaken
		}
		return rider(ctx, snapshot, tx)
	}
}

func (b *batch) awaitTurn(ctx context.Context, needed bool) error {
	if b.after == nil || !needed && b.pipe.OnError != pipe.Pause {
		return nil
	}
	select {
	case <-b.after:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// begin returns the change that moves the position past the items, if they have places.
func (b *batch) begin(items []*item) catalog.LedgerChange {
	change := catalog.LedgerChange{LedgerName: b.definition.Ledger()}
	if last := items[len(items)-1]; last.sequence != 0 {
		change.From, change.To = b.position, new(b.stream)
		change.To.Sequence = last.sequence
	}
	return change
}

func (b *batch) advance(change catalog.LedgerChange, err error) error {
	if err == nil && change.To != nil {
		b.position = *change.To
	}
	return err
}

// account adds what became of one input to a change.
func (b *batch) account(change *catalog.LedgerChange, group []*item, inserted job.Inserted, shared bool) error {
	failure := inserted.Failure
	switch {
	case failure != nil && pipe.IsPassing(failure):
		return failure
	case failure != nil && shared && (len(group) > 1 || b.pipe.OnError == pipe.Pause):
		return errHalve
	case len(group) == 1:
		b.enter(change, group[0], inserted)
		return nil
	case inserted.Rows+inserted.Skipped > int64(len(group)) && inserted.Skipped > 0 || inserted.Skipped > int64(len(inserted.BadRows)):
		return errHalve
	}
	// Each line was one message.
	change.Messages, change.Rows = change.Messages+int64(len(group))-inserted.Skipped, change.Rows+inserted.Rows
	for _, row := range inserted.BadRows {
		if row.Line < 1 || row.Line > int64(len(group)) {
			return errHalve
		}
		b.enter(change, group[row.Line-1], job.Inserted{Failure: &fault.Error{Message: row.Error}})
	}
	return nil
}

func (b *batch) enter(change *catalog.LedgerChange, it *item, inserted job.Inserted) {
	entry := it.entry
	entry.Rows, entry.Skipped, entry.BadRows = inserted.Rows, inserted.Skipped, inserted.BadRows
	if inserted.Failure != nil {
		entry.Error = pipe.Shortened(inserted.Failure.Message)
		if it.data != nil {
			entry.BadRows = []catalog.BadRow{{Line: 1, Raw: pipe.Shortened(string(it.data)), Error: entry.Error}}
		}
	}
	if it.sequence != 0 && entry.BadRows == nil && entry.Error == "" {
		change.Messages, change.Rows = change.Messages+1, change.Rows+entry.Rows
		return
	}
	if change.Files = append(change.Files, entry); it.failed {
		change.Retried++
	}
}

// rider returns what adds a change to a transaction, on any snapshot where the items are still wanted.
func (b *batch) rider(items []*item, change catalog.LedgerChange) catalog.Rider {
	return func(ctx context.Context, snapshot *catalog.Snapshot, tx *catalog.Transaction) error {
		if change.To == nil {
			if wanted, err := b.stillWanted(ctx, snapshot, items); err != nil {
				return passing(err)
			} else if len(wanted) < len(items) {
				return errOvertaken
			}
		}
		if b.pipe.OnError == pipe.Pause && slices.ContainsFunc(change.Files, func(f catalog.LedgerFile) bool { return f.Error != "" }) {
			paused := *b.definition
			paused.Paused = true
			tx.Objects = append(tx.Objects, paused.Change())
		}
		tx.Operation = "pipe"
		return b.addChange(snapshot, tx, change)
	}
}

// stillWanted returns the items that no commit has entered in the ledger since they were checked.
func (l *loader) stillWanted(ctx context.Context, snapshot *catalog.Snapshot, items []*item) (wanted []*item, _ error) {
	ledger := snapshot.Ledger(l.definition.Ledger())
	reader := l.Catalog.ReadLedger(ledger)
	for _, it := range items {
		if ledger.EnteredSince(it.entry.Path, it.checked) {
			versions, err := reader.Versions(ctx, it.entry.Path)
			if err != nil {
				return nil, err
			}
			if wants, failed := l.pipe.Wants(it.entry, versions); !wants || failed != it.failed {
				continue
			}
		}
		wanted = append(wanted, it)
	}
	return wanted, nil
}

// addChange adds a change to a transaction, unless the definition or the position has moved on.
func (r *runner) addChange(snapshot *catalog.Snapshot, tx *catalog.Transaction, change catalog.LedgerChange) error {
	if !r.definition.IsCurrent(snapshot) || change.To != nil && !change.From.Equal(snapshot.Ledger(change.LedgerName).Position) {
		return errOvertaken
	}
	tx.Ledgers = append(tx.Ledgers, change)
	return nil
}

// commitAlone commits a transaction of nothing but what a rider adds.
func (r *runner) commitAlone(ctx context.Context, rider catalog.Rider) error {
	_, err := r.Catalog.Run(catalog.WithRider(ctx, rider), r.Catalog.Current(), func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		return attempt.Begin(r.definition.Kind), nil
	})
	return err
}

// passing marks a fault as the pipe's own, so that no item is blamed for it.
func passing(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Aborted, "%w", err)
}

// chunk returns what a worker reads of one file, or of some messages.
func (l *loader) chunk(group []*item) (*pipe.Chunk, error) {
	chunk := &pipe.Chunk{SkipRows: l.pipe.OnError == pipe.SkipRow || len(group) > 1 && l.pipe.OnError == pipe.SkipFile}
	chunk.Source, chunk.Files = l.pipe.Source, []external.File{group[0].file}
	if l.pipe.Subject != "" {
		var data bytes.Buffer
		for _, it := range group {
			if data.Write(it.data); len(group) > 1 && !bytes.HasSuffix(it.data, []byte("\n")) {
				data.WriteByte('\n')
			}
		}
		chunk.Source.Data, chunk.Files[0].Size = data.String(), int64(data.Len())
	} else if group[0].file.Size == 0 {
		return nil, fault.New(fault.EmptyDataPassed, "The file %s is empty", group[0].entry.Path)
	}
	format, err := chunk.Source.FormatOf(group[0].file.Key)
	chunk.Source.Format = format
	return chunk, err
}
