package tcpapi

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/format/native"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
)

// progressInterval is how often progress is sent, and with it any rows that wait in the buffer.
const progressInterval = 100 * time.Millisecond

var errCancelled = fault.New(fault.QueryWasCancelled, "The client cancelled the query")

// statement answers one Query packet. It is the [coordinator.Output].
type statement struct {
	ctx        context.Context
	cancel     context.CancelCauseFunc
	request    *coordinator.Request
	compressed bool
	patience   time.Duration

	mu         sync.Mutex // guards the rest
	out        *writer
	ended      bool
	encoder    *native.Encoder // set once the header has gone
	method     string
	profile    proto.Profile
	upload     *upload
	reported   job.Counts
	reportedAt time.Time
}

func newStatement(ctx context.Context, out *writer, request *coordinator.Request, compressed bool) *statement {
	s := &statement{out: out, request: request, compressed: compressed, reportedAt: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	request.AskForRows = s.askForRows
	return s
}

// run fails only if the client cannot be answered.
func (s *statement) run(c *coordinator.Coordinator, q query) (err error) {
	defer fault.Recover(&err)
	defer s.cancel(nil)
	if err := q.configure(s.request); err != nil {
		return s.finish(coordinator.Outcome{}, err)
	}
	go s.reportProgress()
	return s.finish(c.Execute(s.ctx, s.request, s))
}

// Begin implements [coordinator.Output]. A FORMAT clause is the client's to obey.
func (s *statement) Begin(schema column.Schema, _ string, values settings.Values) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sendHeader(schema, values)
}

func (s *statement) sendHeader(schema column.Schema, values settings.Values) (err error) {
	if s.encoder, err = native.NewEncoder(schema, s.out.revision); err != nil {
		return err
	}
	if s.compressed {
		s.method = compression.FrameMethod.Get(values)
	}
	_, err = s.out.block(proto.ServerCodeData, s.encoder, column.Batch{}, s.method)
	return err
}

// Rows implements [coordinator.Output].
func (s *statement) Rows(batch column.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	size, err := s.out.block(proto.ServerCodeData, s.encoder, batch, s.method)
	s.profile.Rows += uint64(batch.Rows)
	s.profile.Bytes += uint64(size)
	s.profile.Blocks++
	return err
}

// Totals implements [coordinator.Output].
func (s *statement) Totals(row column.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.out.block(proto.ServerCodeTotals, s.encoder, row, s.method)
	return err
}

func (s *statement) reportProgress() {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		// A client that is sending rows may not be reading.
		if !s.ended && s.upload == nil {
			if err := cmp.Or(s.sendProgress(), s.out.flush()); err != nil {
				s.cancel(err)
			}
		}
		s.mu.Unlock()
	}
}

// sendProgress sends what has been done since it last did, if anything.
func (s *statement) sendProgress() error {
	counts, now := s.request.Progress.Counts(), time.Now()
	counts[job.RowsToRead] = max(counts[job.RowsToRead], counts[job.RowsRead])
	if counts == s.reported {
		return nil
	}
	since := func(counter job.Counter) uint64 { return uint64(max(counts[counter]-s.reported[counter], 0)) }
	delta := proto.Progress{
		Rows: since(job.RowsRead), Bytes: since(job.BytesRead), TotalRows: since(job.RowsToRead),
		WroteRows: since(job.RowsWritten), WroteBytes: since(job.BytesWritten), ElapsedNs: uint64(now.Sub(s.reportedAt)),
	}
	s.reported, s.reportedAt = counts, now
	return s.out.progress(delta)
}

func (s *statement) finish(outcome coordinator.Outcome, failure error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	hasResult := s.encoder != nil && s.upload == nil
	switch {
	case failure == nil:
	case hasResult && errors.Is(failure, errCancelled):
		// Clients expect a result that they cut short to end plainly. A write that was cancelled must not look done.
	default:
		return s.out.exception(failure)
	}
	if hasResult {
		s.profile.AppliedLimit, s.profile.CalculatedRowsBeforeLimit = outcome.HasLimit, outcome.HasLimit
		s.profile.RowsBeforeLimit = uint64(outcome.RowsBeforeLimit)
		if err := s.out.profile(s.profile); err != nil {
			return err
		}
	}
	return cmp.Or(s.sendProgress(), s.out.signal(proto.ServerCodeEndOfStream))
}
