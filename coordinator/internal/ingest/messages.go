package ingest

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/format/debezium"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

const batchMessages = 20_000

// loadMessages loads a nats() pipe's stream from the ledger's position on, until there is a fault.
func (l *loader) loadMessages(ctx context.Context) error {
	feed, err := l.findFeed(ctx, l.pipe.Subject)
	if err != nil {
		return err
	}
	defer feed.close()
	b := &batch{loader: l, stream: feed.identity, position: l.Catalog.Current().Ledger(l.definition.Ledger()).Position}
	var after uint64
	if feed.holds(b.position) {
		after = b.position.Sequence
	} else if b.position.Stream == "" {
		after, _ = strconv.ParseUint(l.pipe.StartAfter, 10, 64) // without the setting it is 0
	}
	if err := b.retryMessages(ctx, feed); err != nil {
		return err
	}
	if err := feed.start(ctx, l.pipe.Subject, after, l.pipe.StartTime); err != nil {
		return err
	}
	for {
		items, err := feed.next(ctx, batchMessages, time.Second)
		if l.notePending(feed, items); err == nil && len(items) > 0 {
			if err = l.checkLoop(ctx, l.pipe.Listener()); err == nil {
				err = b.load(ctx, items)
			}
		}
		if err == nil {
			err = l.tidy(ctx, len(items) == 0)
		}
		if err != nil {
			return err
		}
		l.note(nil)
		l.update(func(a *activity) { a.Pending = feed.pending })
	}
}

func (r *runner) notePending(feed *feed, items []*item) {
	if len(items) > 0 {
		r.update(func(a *activity) { a.Pending, a.Oldest = feed.pending+int64(len(items)), items[0].file.Modified })
	}
}

// retryMessages loads again the failed messages that RETRY covers and the stream still has.
func (b *batch) retryMessages(ctx context.Context, feed *feed) error {
	snapshot := b.Catalog.Current()
	ledger := snapshot.Ledger(b.definition.Ledger())
	if b.pipe.RetryUpTo == 0 || ledger.Failed == 0 {
		return nil
	}
	for entry, err := range b.Catalog.ReadLedger(ledger).All(ctx) {
		if err != nil {
			return err
		}
		if entry.Error == "" || entry.Commit > b.pipe.RetryUpTo || feed.sequenceOf(entry) == 0 {
			continue
		}
		it, err := feed.get(ctx, feed.sequenceOf(entry))
		if it != nil {
			it.sequence, it.checked, it.failed = 0, snapshot.Commit, true
			err = b.load(ctx, []*item{it})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// group joins the messages that are each one JSON object on one line. Any other, and any file, is read by itself.
func (l *loader) group(items []*item) (groups [][]*item) {
	format := l.pipe.Source.Format
	joins, open := l.pipe.Subject != "" && (format == "JSONEachRow" || format == "JSONAsString" || format == debezium.Name), false
	for i, it := range items {
		line := bytes.TrimSuffix(it.data, []byte("\n"))
		plain := joins && bytes.HasPrefix(line, []byte("{")) && !bytes.ContainsAny(line, "\r\n") && jsonscan.Valid(line)
		if plain && open {
			last := &groups[len(groups)-1]
			*last = (*last)[:len(*last)+1]
		} else {
			groups = append(groups, items[i:i+1])
		}
		open = plain
	}
	return groups
}

// checkLoop returns an error if what a listener commits would come back to it as an event.
func (s *Service) checkLoop(ctx context.Context, listener pipe.Listener) error {
	if !pipe.Overlap(listener.Subject, s.nats.Subject("events")+".>") {
		return nil
	}
	snapshot := s.Catalog.Current()
	var all []pipe.Listener
	for _, d := range pipe.All(snapshot, pipe.TriggerKind) {
		if t, err := pipe.CompileTrigger(d); err == nil {
			all = append(all, t.Listener())
		}
	}
	for _, d := range pipe.All(snapshot, pipe.PipeKind) {
		if in, err := s.Scope(ctx, d); err == nil && !d.Paused {
			if p, err := pipe.Compile(d, in.Binder()); err == nil && p.Subject != "" {
				all = append(all, p.Listener())
			}
		}
	}
	return pipe.FindLoop(snapshot, listener, all, func(kind string, table catalog.Name) string {
		return s.nats.Subject("events", kind, table.Database, table.Table)
	})
}
