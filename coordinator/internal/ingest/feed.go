package ingest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
)

const natsPatience = 3 * time.Second

var (
	errNoStream = errors.New("no one JetStream stream covers it")
	errLost     = fmt.Errorf("%w: JetStream lost its place", errOvertaken)
)

// feed reads a subject of a JetStream stream in order. It acknowledges nothing, and its consumer
// is thrown away at any doubt: the only position that counts is the ledger's.
type feed struct {
	stream   jetstream.Stream
	consumer jetstream.Consumer
	// identity names the stream, with no sequence.
	identity  catalog.Position
	delivered uint64
	pending   int64
	// meanBytes sizes requests, so that they stay within the client's buffer.
	meanBytes uint64
}

// streamOf returns the name of the only stream that takes any of a subject.
func (s *Service) streamOf(ctx context.Context, subject string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, natsPatience)
	defer cancel()
	lister := s.nats.JetStream().StreamNames(ctx, jetstream.WithStreamListSubject(subject))
	var names []string
	for name := range lister.Name() {
		names = append(names, name)
	}
	switch err := lister.Err(); {
	case err != nil && !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, jetstream.ErrJetStreamNotEnabled) &&
		!errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return "", natsFault(err)
	case len(names) != 1:
		return "", fault.New(fault.NetworkError, "Cannot follow the subject %s: %w (found %d)", subject, errNoStream, len(names))
	}
	return names[0], nil
}

func natsFault(err error) error { return fault.New(fault.NetworkError, "JetStream: %w", err) }

// findFeed returns the feed of a subject, not yet started.
func (s *Service) findFeed(ctx context.Context, subject string) (*feed, error) {
	name, err := s.streamOf(ctx, subject)
	if err != nil {
		return nil, err
	}
	stream, err := s.nats.JetStream().Stream(ctx, name)
	if err != nil {
		return nil, natsFault(err)
	}
	info := stream.CachedInfo()
	if info.Config.Retention != jetstream.LimitsPolicy {
		return nil, fault.New(fault.NotImplemented, "The stream %s has %s retention, and only limits retention keeps messages until they are committed",
			name, info.Config.Retention)
	}
	return &feed{
		stream: stream, identity: catalog.Position{Stream: name, Created: info.Created.UnixNano()},
		meanBytes: info.State.Bytes/max(info.State.Msgs, 1) + 1,
	}, nil
}

func (f *feed) holds(p catalog.Position) bool {
	return p.Stream == f.identity.Stream && p.Created == f.identity.Created
}

// start begins after a sequence, or if that is zero at a time, or if that is too at the first message.
func (f *feed) start(ctx context.Context, subject string, after uint64, since time.Time) (err error) {
	config := jetstream.ConsumerConfig{FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute}
	if after > 0 {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, after+1
	} else if !since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &since
	}
	if f.consumer, err = f.stream.CreateConsumer(ctx, config); err != nil {
		return natsFault(err)
	}
	// The consumer ends with its stream, so this one look tells which stream all its messages are from.
	if info, err := f.stream.Info(ctx); err != nil || info.Created.UnixNano() != f.identity.Created {
		return errLost
	}
	return nil
}

func (f *feed) close() {
	if f.consumer != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second/4)
		defer cancel()
		_ = f.stream.DeleteConsumer(ctx, f.consumer.CachedInfo().Name) // it expires by itself
	}
}

// next returns up to so many messages, and waits a while for the first.
func (f *feed) next(ctx context.Context, most int, wait time.Duration) (items []*item, _ error) {
	for size := 0; len(items) < most && size < batchBytes; {
		var fetched jetstream.MessageBatch
		var err error
		switch {
		case f.pending > 0:
			fetched, err = f.consumer.FetchNoWait(min(most-len(items), 4096, int(batchBytes/f.meanBytes)+1))
		case len(items) == 0:
			fetched, err = f.consumer.Fetch(1, jetstream.FetchMaxWait(wait))
		default:
			return items, nil
		}
		if err != nil {
			return nil, natsFault(err)
		}
		more, err := f.receive(ctx, fetched)
		if err != nil || len(more) == 0 {
			if f.pending = 0; err == nil {
				err = f.checkNoneLost(ctx)
			}
			return items, err
		}
		for _, it := range more {
			items, size = append(items, it), size+len(it.data)
		}
		f.meanBytes = uint64(size/len(items) + 1)
	}
	return items, nil
}

func (f *feed) receive(ctx context.Context, fetched jetstream.MessageBatch) (items []*item, _ error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case m, ok := <-fetched.Messages():
			if !ok {
				return items, nil
			}
			about, err := m.Metadata()
			if f.delivered++; err != nil || about.Sequence.Consumer != f.delivered {
				return nil, errLost
			}
			f.pending, items = int64(about.NumPending), append(items, f.item(about.Sequence.Stream, m.Subject(), m.Data(), about.Timestamp))
		}
	}
}

func (f *feed) checkNoneLost(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, natsPatience)
	defer cancel()
	if info, err := f.consumer.Info(ctx); err != nil || info.Delivered.Consumer != f.delivered {
		return errLost
	}
	return nil
}

// item names a message in the ledger by its stream and sequence.
func (f *feed) item(sequence uint64, subject string, data []byte, at time.Time) *item {
	if data == nil {
		data = []byte{}
	}
	return &item{
		entry: catalog.LedgerFile{Path: f.identity.Stream + "/" + strconv.FormatUint(sequence, 10), ETag: f.etag()},
		file:  external.File{Key: subject, Modified: at}, data: data, sequence: sequence,
	}
}

func (f *feed) etag() string { return strconv.FormatInt(f.identity.Created, 10) }

// sequenceOf undoes item's naming. It returns 0 for another stream's message.
func (f *feed) sequenceOf(entry *catalog.LedgerFile) uint64 {
	text, ours := strings.CutPrefix(entry.Path, f.identity.Stream+"/")
	sequence, err := strconv.ParseUint(text, 10, 64)
	if !ours || err != nil || entry.ETag != f.etag() {
		return 0
	}
	return sequence
}

// get returns an earlier message, or nil if the stream has dropped it.
func (f *feed) get(ctx context.Context, sequence uint64) (*item, error) {
	m, err := f.stream.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, natsFault(err)
	}
	return f.item(sequence, m.Subject, m.Data, m.Time), nil
}
