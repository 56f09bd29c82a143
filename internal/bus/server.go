package bus

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/job/wire"
	"github.com/eskerdb/esker/storage"
)

// Server offers a worker to every coordinator of its store.
type Server struct {
	worker     job.Runner
	node       *node
	stopTaking context.CancelFunc
	answering  sync.WaitGroup

	mu       sync.Mutex
	self     Member
	lastBusy time.Time
}

// Serve joins the cluster as a worker.
func Serve(conn *Conn, identity Identity, worker job.Runner) (*Server, error) {
	s := &Server{worker: worker, lastBusy: time.Now()}
	s.node = newNode(conn, coordinatorPatience, s.Describe, s.answer)
	s.self = newMember(identity, s.node.id)
	if err := s.node.start(func() {}); err != nil {
		return nil, err
	}
	var taking context.Context
	taking, s.stopTaking = context.WithCancel(s.node.life)
	for range s.Describe().queuePlaces() {
		go s.takeTickets(taking)
	}
	return s, nil
}

// Describe returns what the worker's heartbeat says.
func (s *Server) Describe() Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.self
}

// IdleFor returns how long the worker has had no job.
func (s *Server) IdleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.self.Running > 0 {
		return 0
	}
	return time.Since(s.lastBusy)
}

// Drain takes no more jobs, lets those that run finish for a while, and leaves the cluster.
// Coordinators run the rest elsewhere.
func (s *Server) Drain(patience time.Duration) {
	s.mu.Lock()
	s.self.Leaving = true
	s.mu.Unlock()
	s.stopTaking()
	s.node.beat()
	defer time.AfterFunc(patience, s.node.close).Stop()
	s.answering.Wait()
	s.node.close()
}

func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.self.Leaving {
		s.self.Running++
		s.answering.Add(1)
	}
	return !s.self.Leaving
}

func (s *Server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.self.Running, s.self.Finished, s.lastBusy = s.self.Running-1, s.self.Finished+1, time.Now()
	s.answering.Done()
}

// answer runs the job that comes over a link. Closing it without a result sends the job elsewhere.
func (s *Server) answer(l *link) {
	defer l.close()
	t, message, err := l.receive()
	if err != nil || t != callTopic || !s.enter() {
		return
	}
	defer s.leave()
	var c call
	if err := wire.Unmarshal(message, &c); err != nil || c.Job == nil {
		slog.Error("a job cannot be read", "error", err)
		return
	}
	var progress job.Progress
	var meter storage.Meter
	send := func(r report) {
		r.Counts, r.Usage = progress.Counts(), meter.Usage()
		if message, err := wire.Marshal(&r); err != nil {
			slog.Error("a result cannot be sent", "error", err)
		} else {
			_ = l.send(reportTopic, message) // a lost link cancels the job
		}
	}
	go func() {
		for pause(l.life, tickEvery) {
			send(report{})
		}
	}()
	result, err := s.run(storage.WithMeter(l.life, &meter), l, c, &progress)
	send(report{Done: true, Result: result, Err: err})
}

func (s *Server) run(ctx context.Context, l *link, c call, progress *job.Progress) (_ *job.Result, err error) {
	defer fault.Recover(&err)
	streams := job.Streams{Progress: progress}
	if c.Body {
		streams.Body = &chunkReader{next: func() ([]byte, error) {
			_, chunk, err := l.receive()
			if err == nil && len(chunk) == 0 {
				err = io.EOF
			}
			return chunk, err
		}}
	}
	if c.Rows {
		var buffer []byte
		var arena column.Arena
		defer arena.Free()
		streams.Rows = skipping(c.RowsDelivered, func(batch column.Batch) error {
			arena.Rewind(column.Mark{})
			buffer = column.AppendBatch(buffer[:0], &arena, batch)
			return l.send(rowsTopic, buffer)
		})
	}
	return s.worker.Run(ctx, c.Job, streams)
}
