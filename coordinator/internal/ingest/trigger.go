package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/pipe"
)

const (
	// triesPerMessage is how often a message's statement may fail before that is recorded.
	triesPerMessage = 5
	// mostDeferred bounds the messages that wait for another try.
	mostDeferred = 1000
)

// trigger runs a trigger's statement for each message. Every coordinator takes its turn with those
// that no stream keeps, and the owner follows the stream.
type trigger struct {
	*runner
	*pipe.Trigger
	deferred atomic.Int64
}

func (r *runner) startTrigger(ctx context.Context) error {
	compiled, err := pipe.CompileTrigger(r.definition)
	if err != nil {
		return err
	}
	t := &trigger{runner: r, Trigger: compiled}
	r.spawn(ctx, func() {
		r.persist(ctx, func(ctx context.Context) error { return r.asOwner(ctx, t.followStream) })
	})
	group := fmt.Sprintf("esker-%x", xxh3.HashString(r.Catalog.StoreID()+r.definition.Ledger().Name))
	return r.subscribe(ctx, t.Subject, group, func(m *nats.Msg) { t.takeLive(r.life, m) })
}

// execute runs the statement for a message.
func (t *trigger) execute(ctx context.Context, data []byte, limit int) ([]byte, error) {
	parameters, err := t.Parameters(data)
	if err != nil {
		return nil, err
	}
	return t.Execute(ctx, t.Trigger, parameters, limit)
}

// takeLive handles a message as it is published, unless the stream will bring it.
func (t *trigger) takeLive(ctx context.Context, m *nats.Msg) {
	if t.isKept(ctx, m.Subject) {
		return
	}
	if snapshot, err := t.Catalog.Latest(ctx); err == nil && snapshot.Object(t.Kind, t.Ledger().Name) == nil {
		return
	}
	if err := t.checkLoop(ctx, t.Listener()); err != nil {
		t.note(err)
		return
	}
	t.tryLive(ctx, m, 1)
}

// isKept reports whether the stream that the trigger follows has a message's subject.
func (t *trigger) isKept(ctx context.Context, subject string) bool {
	name, err := t.streamOf(ctx, subject)
	if err == nil {
		var followed *feed
		if followed, err = t.findFeed(ctx, t.Subject); err == nil {
			return followed.identity.Stream == name
		}
	}
	// With no answer from JetStream, the last that was known holds.
	return !errors.Is(err, errNoStream) && pipe.IsPassing(err) && (t.Origin.Stream != "" || t.Catalog.Current().Ledger(t.Ledger()).Position.Stream != "")
}

// tryLive answers a request at once, whatever comes of it. Another message is tried again later.
func (t *trigger) tryLive(ctx context.Context, m *nats.Msg, try int) {
	limit := 0
	if m.Reply != "" {
		limit = int(t.nats.NATS().MaxPayload())
	}
	rows, err := t.execute(ctx, m.Data, limit)
	switch t.note(err); {
	case err == nil:
		t.update(func(a *activity) { a.Runs++ })
	case m.Reply == "" && try < triesPerMessage && !fault.Is(err, fault.UnknownStatusOfInsert) && t.deferred.Load() < mostDeferred:
		t.deferred.Add(1)
		time.AfterFunc(backOff(try), func() {
			defer t.deferred.Add(-1)
			if ctx.Err() == nil && t.IsCurrent(t.Catalog.Current()) {
				_ = guarded(func() error { t.tryLive(ctx, m, try+1); return nil }) // a statement's panic is already its error
			}
		})
	default:
		change := catalog.LedgerChange{LedgerName: t.Ledger()}
		change.Files = append(change.Files, failure(catalog.LedgerFile{Path: m.Subject + "/" + uuid.NewString()}, m.Data, err))
		if t.commitAlone(ctx, t.rider(change)) == nil {
			t.note(t.tidy(ctx, true))
		}
	}
	if m.Reply != "" {
		_ = m.RespondMsg(reply(rows, err)) // the asker may have gone
	}
}

// reply words an error as NATS's services do, and in the body too.
func reply(rows []byte, err error) *nats.Msg {
	if err == nil {
		return &nats.Msg{Data: rows}
	}
	code := fault.CodeOf(err)
	body, _ := json.Marshal(struct { // text and a number always encode
		Error string     `json:"error"`
		Code  fault.Code `json:"code"`
	}{pipe.Shortened(err.Error()), code})
	return &nats.Msg{Data: append(body, '\n'), Header: nats.Header{"Nats-Service-Error": {code.Name()}, "Nats-Service-Error-Code": {strconv.Itoa(int(code))}}}
}

func failure(entry catalog.LedgerFile, data []byte, cause error) catalog.LedgerFile {
	entry.Error = pipe.Shortened(cause.Error())
	entry.BadRows = []catalog.BadRow{{Line: 1, Raw: pipe.Shortened(string(data)), Error: entry.Error}}
	return entry
}

func (t *trigger) rider(change catalog.LedgerChange) catalog.Rider {
	return func(_ context.Context, snapshot *catalog.Snapshot, tx *catalog.Transaction) error {
		return t.addChange(snapshot, tx, change)
	}
}

// follower runs the messages of a stream. Each commits with the position that passes it.
type follower struct {
	*trigger
	feed     *feed
	position catalog.Position
	retries  []retry
}

type retry struct {
	*item
	tries int
	due   time.Time
}

func (t *trigger) followStream(ctx context.Context) (err error) {
	f := &follower{trigger: t}
	for f.feed, err = t.findFeed(ctx, t.Subject); errors.Is(err, errNoStream) && pause(ctx, time.Second); {
		f.feed, err = t.findFeed(ctx, t.Subject)
	}
	if err != nil {
		return err
	}
	defer f.feed.close()
	if err := f.resume(ctx); err != nil {
		return err
	}
	for t.note(nil); ; {
		wait := time.Second
		if len(f.retries) > 0 {
			wait = backOff(0)
		}
		items, err := f.feed.next(ctx, 64, wait)
		if t.notePending(f.feed, items); err == nil {
			err = f.run(ctx, items)
		}
		if err != nil {
			return err
		}
		t.update(func(a *activity) { a.Pending = f.feed.pending + int64(len(f.retries)) })
	}
}

// resume starts the feed where the ledger stands, or else where the trigger was made.
func (f *follower) resume(ctx context.Context) error {
	f.position = f.Catalog.Current().Ledger(f.Ledger()).Position
	switch {
	case f.feed.holds(f.position):
	case f.feed.holds(f.Origin):
		return f.feed.start(ctx, f.Subject, f.Origin.Sequence, time.Time{})
	default:
		return f.feed.start(ctx, f.Subject, 0, f.Since())
	}
	for _, sequence := range f.position.Deferred {
		it, err := f.feed.get(ctx, sequence)
		if err != nil {
			return err
		} else if it == nil {
			it = f.feed.item(sequence, "", nil, time.Time{})
			it.data = nil
		}
		f.retries = append(f.retries, retry{item: it, tries: 1})
	}
	return f.feed.start(ctx, f.Subject, f.position.Sequence, time.Time{})
}

// run tries the deferred messages that are due, and then new ones.
func (f *follower) run(ctx context.Context, items []*item) error {
	all := f.retries
	f.retries = nil
	for _, it := range items {
		all = append(all, retry{item: it})
	}
	for _, next := range all {
		if next.due.After(time.Now()) {
			f.retries = append(f.retries, next)
		} else if err := f.try(ctx, next); err != nil {
			return err
		}
	}
	return f.tidy(ctx, len(all) == 0)
}

func (f *follower) try(ctx context.Context, m retry) error {
	if err := f.checkLoop(ctx, f.Listener()); err != nil {
		return err
	}
	to := f.feed.identity
	if f.feed.holds(f.position) {
		to.Sequence, to.Deferred = f.position.Sequence, slices.DeleteFunc(slices.Clone(f.position.Deferred), func(n uint64) bool { return n == m.sequence })
	}
	to.Sequence = max(to.Sequence, m.sequence)
	change := catalog.LedgerChange{LedgerName: f.Ledger(), From: f.position, To: &to, Messages: 1}
	running := ctx
	if f.IsOneCommit() {
		running = catalog.WithRider(ctx, f.rider(change))
	}
	err := fault.New(fault.IncorrectData, "The stream dropped the message before it could be tried again")
	if m.data != nil {
		_, err = f.execute(running, m.data, 0)
	}
	if ctx.Err() != nil || errors.Is(err, errOvertaken) || fault.Is(err, fault.UnknownStatusOfInsert) {
		return err
	}
	switch f.note(err); {
	case err == nil:
	case (m.tries+1 < triesPerMessage || pipe.IsPassing(err) && !fault.Is(err, fault.TimeoutExceeded)) && len(to.Deferred) < mostDeferred:
		f.retries = append(f.retries, retry{m.item, m.tries + 1, time.Now().Add(backOff(m.tries + 1))})
		if m.tries > 0 {
			return nil
		}
		change.Messages, to.Deferred = 0, append(to.Deferred, m.sequence)
	case pipe.IsPassing(err) && len(to.Deferred) >= mostDeferred:
		return err
	default:
		change.Messages, change.Files = 0, []catalog.LedgerFile{failure(m.entry, m.data, err)}
	}
	if !f.Catalog.Current().Ledger(f.Ledger()).Position.Equal(to) {
		if err := f.commitAlone(ctx, f.rider(change)); err != nil {
			return err
		}
	}
	f.position = to
	return nil
}
