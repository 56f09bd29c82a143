package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// An entry takes transactions until it has this many bytes of them.
	entryBytes = 4 << 20
	// A process that loses a race for an entry needs about four requests before its next PUT, so
	// one that writes without a break would always win. After longestStreak entries it pauses.
	longestStreak = 32
	pauseRequests = 4
)

// request is a transaction that waits for the committing goroutine.
type request struct {
	tx     *Transaction
	size   int
	done   chan struct{}
	result Result
	err    error
}

// Commit validates a transaction against the commits since its snapshot, and makes it durable
// if it is accepted. It waits out any claim that holds it back. Concurrent calls share an entry.
//
// An error with the code UNKNOWN_STATUS_OF_INSERT means that the transaction may or may not
// have committed. After any other error it has not.
func (c *Catalog) Commit(ctx context.Context, tx *Transaction) (Result, error) {
	claimant := &claimant{catalog: c}
	defer claimant.release()
	return claimant.commit(ctx, tx)
}

// Answered counts the transactions of this process that have had an outcome.
func (c *Catalog) Answered(outcome Outcome) int64 { return c.answered[outcome].Load() }

// submit has the transaction validated once.
func (c *Catalog) submit(ctx context.Context, tx *Transaction) (Result, error) {
	if c.options.ReadOnly {
		return Result{}, fault.New(fault.Readonly, "The store is open for reading only")
	}
	if err := c.reach(ctx, tx.Snapshot); err != nil {
		return Result{}, err
	}
	// Applying a decoded copy frees the caller's, and makes our state the one that others replay.
	data := must(Marshal(tx))
	r := &request{tx: new(Transaction), size: len(data), done: make(chan struct{})}
	if err := Unmarshal(data, r.tx); err != nil {
		return Result{}, impossible("%w", err)
	}
	if err := c.enqueue(ctx, r); err != nil {
		return Result{}, err
	}
	select {
	case <-r.done:
		if r.err == nil && r.result.Outcome <= StartAgain {
			c.answered[r.result.Outcome].Add(1)
		}
		return r.result, r.err
	case <-ctx.Done():
		if c.withdraw(r) {
			return Result{}, ctx.Err()
		}
		return Result{}, unknownOutcome(ctx.Err())
	}
}

func unknownOutcome(cause error) error {
	return fault.New(fault.UnknownStatusOfInsert, "It is not known whether the statement was committed: %w", cause)
}

func (c *Catalog) enqueue(ctx context.Context, r *request) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.queue = append(c.queue, r)
	if !c.committing {
		c.committing = true
		c.background.Go(c.drainQueue)
	}
	return nil
}

// withdraw takes a request out of the queue, and reports whether it was still there.
func (c *Catalog) withdraw(r *request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.queue, r)
	if i >= 0 {
		c.queue = slices.Delete(c.queue, i, i+1)
	}
	return i >= 0
}

// takeBatch returns the requests for the next entry. With none, the committing goroutine must end.
func (c *Catalog) takeBatch() []*request {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for size := 0; n < len(c.queue) && size < entryBytes; n++ {
		size += c.queue[n].size
	}
	batch := slices.Clone(c.queue[:n])
	c.queue, c.committing = slices.Delete(c.queue, 0, n), n > 0
	return batch
}

func (c *Catalog) drainQueue() {
	for streak := 1; ; streak++ {
		batch := c.takeBatch()
		if len(batch) == 0 {
			return
		}
		began := time.Now()
		decided, err := c.commitBatch(batch)
		if !decided && err == nil {
			streak = 0
			if err = c.catchUp(c.life); err == nil {
				c.requeue(batch)
				continue
			}
		}
		// Those whom we answer may be back at once, but only a queue that waits makes a streak.
		if !c.hasQueue() {
			streak = 0
		}
		for _, r := range batch {
			if err != nil {
				r.result, r.err = Result{}, err
			}
			close(r.done)
		}
		if streak == longestStreak {
			streak = 0
			_ = sleep(c.life, min(pauseRequests*time.Since(began), lastBackOff)) // Closing only shortens the pause.
		}
	}
}

func (c *Catalog) requeue(batch []*request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = slices.Concat(batch, c.queue)
}

func (c *Catalog) hasQueue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queue) > 0
}

// commitBatch tries to write the next entry. If another process took its number, nothing is
// decided: even a refusal may rest on an earlier transaction of the batch.
func (c *Catalog) commitBatch(batch []*request) (decided bool, err error) {
	defer fault.Recover(&err)
	if c.life.Err() != nil {
		return false, errClosed()
	}
	e, next := c.draft(batch)
	if len(e.Transactions) > 0 {
		ctx, cancel := context.WithTimeout(c.life, c.options.StoreTimeout)
		defer cancel()
		rival, err := createOnce(ctx, c.bucket, e.key(), e.encode(), untilDeadline)
		if err != nil {
			return false, unknownOutcome(err)
		}
		if rival != nil {
			winner, err := decodeEntry(e.Commit, rival)
			if err != nil {
				return false, err
			}
			return false, c.advance(winner)
		}
		c.publish(next, e)
		c.checkpointIfDue(next)
	}
	for _, r := range batch {
		r.result.Snapshot = next
	}
	return true, nil
}

// draft validates the batch in order, and returns the entry of the accepted transactions with
// the snapshot that would follow.
func (c *Catalog) draft(batch []*request) (*entry, *Snapshot) {
	state := c.Current()
	e := &entry{
		Commit: state.Commit + 1, ID: uniqueID(uuid.New()), Previous: state.entry, Writer: c.writer,
		Time: max(c.options.Now().UnixNano(), state.Time.UnixNano()),
	}
	next := state.opening(e)
	for _, r := range batch {
		v := validation{now: next, tx: r.tx, disabled: c.options.disabledRules}.decide()
		r.result, r.err = Result{Outcome: v.outcome, Rule: v.rule}, v.err
		if v.outcome == Accepted {
			e.add(r.tx, v.changes)
			state, next = v.state, v.state
		}
	}
	return e, state
}
