package bus

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// queue is a coordinator's side of the work queue.
//
// JetStream holds a ticket for each job that waits: the coordinator's id and a number. A worker with
// a free place takes one, and offers a link to that coordinator, which runs the job over it like any
// other. So the queue holds no job, of whatever size or secrecy, and wiping it loses nothing.
type queue struct {
	conn *Conn

	mu         sync.Mutex
	lastNumber uint64
	waiting    map[uint64]chan *link
}

const (
	ticketBytes = 16
	// queueTimeout bounds each request to JetStream.
	queueTimeout = 2 * time.Second
)

func (c *Conn) queueName() string { return c.prefix + "_work" }

// openQueue creates the stream and its consumer, unless they exist.
func (c *Conn) openQueue(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	_, err := c.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: c.queueName(), Subjects: []string{c.Subject("cluster", "work")}, Retention: jetstream.WorkQueuePolicy,
		Storage: jetstream.MemoryStorage, MaxAge: 10 * time.Minute, MaxBytes: 8 << 20,
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, err
	}
	return c.js.CreateOrUpdateConsumer(ctx, c.queueName(), jetstream.ConsumerConfig{Durable: "workers", AckWait: queueTimeout})
}

// post adds a ticket to the queue, and returns its place in the stream.
func (q *queue) post(ctx context.Context, coordinator, number uint64) (uint64, error) {
	if _, err := q.conn.openQueue(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	ticket := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, coordinator), number)
	stored, err := q.conn.js.Publish(ctx, q.conn.Subject("cluster", "work"), ticket)
	if err != nil {
		return 0, err
	}
	return stored.Sequence, nil
}

func (q *queue) withStream(use func(context.Context, jetstream.Stream) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), queueTimeout)
	defer cancel()
	stream, err := q.conn.js.Stream(ctx, q.conn.queueName())
	if err != nil {
		return err
	}
	return use(ctx, stream)
}

func (q *queue) holds(place uint64) bool {
	return nil == q.withStream(func(ctx context.Context, stream jetstream.Stream) error {
		_, err := stream.GetMsg(ctx, place)
		return err
	})
}

// withdraw removes a ticket if it can. One that stays is declined when it is offered.
func (q *queue) withdraw(place uint64) {
	_ = q.withStream(func(ctx context.Context, stream jetstream.Stream) error { return stream.DeleteMsg(ctx, place) })
}

// advertise keeps a ticket in the queue for a job that runs here, until done is called. An autoscaler
// that watches the queue then starts a worker where there is none.
func (q *queue) advertise(coordinator uint64) (done func()) {
	ended := make(chan struct{})
	if q.conn.IsUp() {
		go func() {
			if place, err := q.post(context.Background(), coordinator, 0); err == nil {
				<-ended
				q.withdraw(place)
			}
		}()
	}
	return func() { close(ended) }
}

// await returns a link to a worker that is free, or nil if there is no queue or no worker to wait for.
func (q *queue) await(ctx context.Context, coordinator uint64, isAlone func() bool) *link {
	offers := make(chan *link, 1)
	q.mu.Lock()
	q.lastNumber++
	number := q.lastNumber
	q.waiting[number] = offers
	q.mu.Unlock()
	var place uint64
	for err := error(nil); err == nil && ctx.Err() == nil && !isAlone(); {
		if place == 0 || !q.holds(place) {
			if place, err = q.post(ctx, coordinator, number); err != nil {
				break
			}
		}
		select {
		case l := <-offers:
			return l
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if delete(q.waiting, number); len(offers) > 0 {
		return <-offers
	}
	if place != 0 {
		go q.withdraw(place)
	}
	return nil
}

// hand gives a worker's link to the job that has the ticket, and reports whether one was still waiting.
func (q *queue) hand(ticket []byte, l *link) bool {
	if len(ticket) != ticketBytes {
		return false
	}
	number := binary.LittleEndian.Uint64(ticket[8:])
	q.mu.Lock()
	defer q.mu.Unlock()
	offers := q.waiting[number]
	if delete(q.waiting, number); offers != nil {
		offers <- l
	}
	return offers != nil
}

// takeTickets fills one of a worker's places with queued jobs, until the context ends.
func (s *Server) takeTickets(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, time.Second) {
		consumer, err := s.node.conn.openQueue(ctx)
		for err == nil && ctx.Err() == nil {
			err = s.takeTicket(ctx, consumer)
		}
	}
}

func (s *Server) takeTicket(ctx context.Context, consumer jetstream.Consumer) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	batch, err := consumer.Fetch(1, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for message := range batch.Messages() {
		if _ = message.Ack(); len(message.Data()) == ticketBytes { // a ticket that comes again is declined
			l := s.node.dial(binary.LittleEndian.Uint64(message.Data()))
			l.expectAnswer()
			_ = l.send(offerTopic, message.Data()) // answer notices a lost link
			s.answer(l)
		}
	}
	if err := batch.Error(); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
