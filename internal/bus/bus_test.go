package bus_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/bus/embedded"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

type runner func(context.Context, job.Streams) (*job.Result, error)

func (r runner) Run(ctx context.Context, _ *job.Job, streams job.Streams) (*job.Result, error) {
	return r(ctx, streams)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pair returns a dispatcher with little memory, and its one worker. Both run jobs with the same function.
func pair(t *testing.T, run runner) (*bus.Dispatcher, *bus.Server) {
	nats := must(embedded.Start(""))
	t.Cleanup(nats.Close)
	connect := func() *bus.Conn {
		conn := must(bus.Connect(nats.Client("")))
		t.Cleanup(conn.Close)
		return conn
	}
	d := must(bus.NewDispatcher(connect(), bus.DispatcherConfig{Local: run, Memory: memory.NewBudget(nil, "", 1<<20)}))
	worker := must(bus.Serve(connect(), bus.Identity{}, run))
	t.Cleanup(func() { d.Close(); worker.Drain(0) })
	for d.IsAlone() {
		time.Sleep(time.Millisecond)
	}
	return d, worker
}

func TestALargeBodyIsSentAgainFromDisk(t *testing.T) {
	body := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	var tries atomic.Int64
	halfRead := make(chan bool)
	d, worker := pair(t, func(ctx context.Context, streams job.Streams) (*job.Result, error) {
		hash := xxh3.New()
		_, err := io.CopyN(hash, streams.Body, 6<<20)
		if tries.Add(1) == 1 {
			close(halfRead)
			<-ctx.Done()
		} else if err == nil {
			_, err = io.Copy(hash, streams.Body)
		}
		return &job.Result{Inserted: []job.Inserted{{Bytes: int64(hash.Sum64())}}}, err
	})
	go func() { <-halfRead; worker.Drain(0) }()
	result := must(d.Run(t.Context(), &job.Job{Insert: &job.Insert{}}, job.Streams{Body: bytes.NewReader(body)}))
	if uint64(result.Inserted[0].Bytes) != xxh3.Hash(body) || tries.Load() != 2 {
		t.Errorf("after %d tries the body differs", tries.Load())
	}
}

func TestABodyThatBreaksOffFailsItsJob(t *testing.T) {
	d, _ := pair(t, func(_ context.Context, streams job.Streams) (*job.Result, error) {
		_, err := io.Copy(io.Discard, streams.Body)
		return &job.Result{}, err
	})
	body := io.MultiReader(strings.NewReader("1\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := d.Run(t.Context(), &job.Job{Insert: &job.Insert{}}, job.Streams{Body: body}); err == nil || d.Stats().Retried > 0 {
		t.Errorf("got %v after %+v", err, d.Stats())
	}
}

func TestRowsComeOnceThoughTheWorkerIsLostAmongThem(t *testing.T) {
	const batches, each = 12, 200_000 // a batch is larger than a NATS message
	for _, repeatable := range []bool{false, true} {
		var tries, made atomic.Int64
		var worker *bus.Server
		var d *bus.Dispatcher
		d, worker = pair(t, func(ctx context.Context, streams job.Streams) (_ *job.Result, err error) {
			isFirst := tries.Add(1) == 1
			for i := 0; i < batches && err == nil; i++ {
				if made.Store(int64(i)); isFirst && i == batches/2 {
					go worker.Drain(0)
					<-ctx.Done()
				}
				v, values := column.Make[uint64](nil, column.UInt64, each)
				for row := range values {
					values[row] = uint64(i*each + row)
				}
				err = streams.Rows(column.Batch{Columns: []*column.Vector{v}, Rows: each})
			}
			return &job.Result{}, err
		})
		next, query := uint64(0), &job.Query{Repeatable: repeatable, Plan: job.Plan{Root: &plan.Numbers{}}}
		must(d.Run(t.Context(), &job.Job{Query: query}, job.Streams{Rows: func(batch column.Batch) error {
			if ahead := made.Load() - int64(next/each); ahead > 3 {
				t.Errorf("the worker is %d batches ahead of its reader", ahead)
			}
			if first := batch.Columns[0].Uint64(0); first != next {
				t.Errorf("after %d rows came row %d", next, first)
			}
			next += uint64(batch.Rows)
			return nil
		}}))
		if next != batches*each || tries.Load() != 2 {
			t.Errorf("%d rows came in %d tries", next, tries.Load())
		}
	}
}

func TestAWorkerTakesAQueuedJob(t *testing.T) {
	d, worker := pair(t, func(context.Context, job.Streams) (*job.Result, error) { return &job.Result{}, nil })
	must(d.Run(t.Context(), &job.Job{Queued: true, Merge: &job.Merge{}}, job.Streams{}))
	stream := must(d.Connection().JetStream().Stream(t.Context(), "esker_work"))
	if got := d.Jobs.List()[0]; got.State != bus.Done || got.Worker != worker.Describe().Name || stream.CachedInfo().State.LastSeq == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestNamesStayOneWordOfASubject(t *testing.T) {
	d, _ := pair(t, nil)
	if got := d.Connection().Subject("a.b", "* >", "", "é%\r\n"); got != "esker.a%2Eb.%2A%20%3E.%.é%25%0D%0A" {
		t.Errorf("got %s", got)
	}
	long := strings.Repeat(".", 5000)
	if a, b := d.Connection().Subject(long+"a"), d.Connection().Subject(long+"b"); a == b || len(a) > 600 {
		t.Errorf("got %s", a)
	}
}
