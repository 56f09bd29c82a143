package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	triesBeforeClaim = 2
	// maxAttempts stops a planner that keeps proposing what cannot be accepted.
	maxAttempts = 100
	// claimPoll is how often a held-back transaction looks for another process's commits.
	claimPoll = 25 * time.Millisecond
)

// claim holds back other transactions on its tables until its own has committed.
// It serves only progress: no rule's safety rests on one.
type claim struct {
	Owner  TransactionID `cbor:"1,keyasint"`
	Tables []TableID     `cbor:"2,keyasint"`
	// First is the owner's first snapshot, which cut-offs must not pass.
	First uint64 `cbor:"3,keyasint"`
	// Renewed is when the owner last showed that it is alive, in Unix nanoseconds.
	Renewed int64 `cbor:"4,keyasint"`
}

func (s *Snapshot) claimIndex(owner TransactionID) int {
	return slices.IndexFunc(s.claims, func(c claim) bool { return c.Owner == owner })
}

// claimBefore returns the oldest claim that holds the transaction back, or nil. A transaction
// with a claim waits only for older ones, so claims cannot wait in a circle.
func (s *Snapshot) claimBefore(tx *Transaction) *claim {
	if len(s.claims) == 0 {
		return nil
	}
	tables := tx.tables()
	for i, c := range s.claims {
		if c.Owner == tx.ID {
			break
		}
		if tx.Cutoff > c.First || slices.ContainsFunc(c.Tables, func(id TableID) bool { return slices.Contains(tables, id) }) {
			return &s.claims[i]
		}
	}
	return nil
}

// tables returns those that the transaction touches, which for a write include its views' targets.
func (tx *Transaction) tables() (ids []TableID) {
	for _, change := range tx.Tables {
		ids = append(ids, change.Table)
	}
	for _, w := range tx.Writes {
		ids = append(ids, w.Table)
	}
	for _, merge := range tx.Merges {
		ids = append(ids, merge.Table)
	}
	for _, move := range tx.Moves {
		ids = append(ids, move.Table)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Attempt is what a planner is told when [Catalog.Run] calls it.
type Attempt struct {
	// Snapshot is the one to plan on.
	Snapshot *Snapshot
	// First is the snapshot that the keys of new objects carry.
	First uint64
	// Previous is the last attempt's transaction, and Outcome what became of it: [SentBack],
	// [PlanAgain] or [StartAgain]. Both are zero on the first attempt.
	Previous *Transaction
	Outcome  Outcome
}

// Begin starts the attempt's transaction.
func (a Attempt) Begin(operation string) *Transaction {
	tx := a.Snapshot.Begin(operation)
	tx.First = a.First
	return tx
}

// Run plans a transaction on a snapshot and commits it, again and again until it is [Accepted],
// a [Duplicate] or told to [DropJob]. A planner with nothing to change returns nil, which counts
// as accepted. After two failed tries Run claims the transaction's tables, and others wait for
// it, so a planner must not itself wait for a lock that another transaction may hold.
func (c *Catalog) Run(ctx context.Context, on *Snapshot, plan func(context.Context, Attempt) (*Transaction, error)) (Result, error) {
	claimant := &claimant{catalog: c}
	defer claimant.release()
	defer c.Pin(on.Commit)()
	attempt := Attempt{Snapshot: on, First: on.Commit}
	for tries := 1; ; tries++ {
		tx, err := plan(ctx, attempt)
		if err == nil {
			err = addRider(ctx, attempt.Snapshot, tx)
		}
		if err != nil {
			return Result{}, err
		}
		if tx == nil {
			return Result{Outcome: Accepted, Snapshot: attempt.Snapshot}, nil
		}
		tx.First = min(tx.First, attempt.First)
		result, err := claimant.commit(ctx, tx)
		if err != nil || result.Outcome == Accepted || result.Outcome == Duplicate || result.Outcome == DropJob {
			return result, err
		}
		if tries == maxAttempts {
			return Result{}, fault.New(fault.Aborted, "Gave up after %d conflicts, the last under the rule %q", tries, result.Rule)
		}
		if tries >= triesBeforeClaim {
			if err := claimant.claim(ctx, tx); err != nil {
				return Result{}, err
			}
		}
		attempt = Attempt{Snapshot: c.Current(), First: attempt.First, Previous: tx, Outcome: result.Outcome}
		if result.Outcome == StartAgain {
			attempt.First = attempt.Snapshot.Commit
		}
	}
}

// claimant commits the attempts of one transaction, and looks after its claim.
type claimant struct {
	catalog *Catalog
	id      TransactionID
	// stopRenewing is set once a claim has been tried.
	stopRenewing func()
}

func (cl *claimant) commit(ctx context.Context, planned *Transaction) (Result, error) {
	if err := planned.checkShape(); err != nil {
		return Result{}, err
	}
	cl.id = cmp.Or(cl.id, planned.ID, TransactionID(randomID()))
	tx := new(*planned)
	tx.ID = cl.id
	for holds := 1; ; holds++ {
		result, err := cl.catalog.submit(ctx, tx)
		if err != nil || result.Outcome != heldBack {
			return result, err
		}
		// Join the queue of claims, or an endless run of them would keep us out.
		if holds == triesBeforeClaim {
			if err := cl.claim(ctx, tx); err != nil {
				return Result{}, err
			}
		}
		if err := cl.catalog.awaitClaim(ctx, tx); err != nil {
			return Result{}, err
		}
	}
}

// claim claims the transaction's tables, and keeps renewing the claim until it is released.
func (cl *claimant) claim(ctx context.Context, tx *Transaction) error {
	c := cl.catalog
	claim := &Transaction{ID: cl.id, Snapshot: tx.Snapshot, First: tx.First, Claim: tx.tables()}
	if len(claim.Claim) == 0 {
		return nil
	}
	if cl.stopRenewing != nil {
		cl.stopRenewing()
	}
	// A renewal is never cancelled: it could then land after the release.
	stop := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(c.options.ClaimTimeout / 3):
				c.tendClaim(claim)
			}
		}
	})
	cl.stopRenewing = func() { close(stop); renewer.Wait() }
	_, err := c.submit(ctx, claim)
	return notCommitted(err)
}

// notCommitted rewords the failure of a claim or a revocation, which leaves no doubt about
// the transaction that it was for.
func notCommitted(err error) error {
	if fault.Is(err, fault.UnknownStatusOfInsert) {
		return fault.New(fault.Aborted, "The statement was not committed, since a claim could not be: %w", errors.Unwrap(err))
	}
	return err
}

// release ends the claim, unless the transaction's commit already has.
func (cl *claimant) release() {
	if cl.stopRenewing == nil {
		return
	}
	cl.stopRenewing()
	if now := cl.catalog.Current(); now.claimIndex(cl.id) >= 0 {
		cl.catalog.tendClaim(&Transaction{Release: []TransactionID{cl.id}})
	}
}

// tendClaim commits a renewal or a release. If that fails, the claim just goes stale.
func (c *Catalog) tendClaim(tx *Transaction) {
	if _, err := c.submit(c.life, tx); err != nil && c.life.Err() == nil {
		slog.Warn("could not renew or release a claim", "error", err)
	}
}

// awaitClaim waits for the claim that holds the transaction back to end, and revokes it if it
// goes stale: by its time, or by our own watch in case the clocks disagree.
func (c *Catalog) awaitClaim(ctx context.Context, tx *Transaction) error {
	var watched *claim
	var watchedSince time.Time
	for {
		now, advanced := c.watch()
		holder := now.claimBefore(tx)
		if holder == nil || watched != nil && holder.Owner != watched.Owner {
			return nil
		}
		if watched == nil || holder.Renewed != watched.Renewed {
			watched, watchedSince = holder, time.Now()
		}
		if max(time.Since(watchedSince), c.options.Now().Sub(time.Unix(0, holder.Renewed))) > c.options.ClaimTimeout {
			_, err := c.submit(ctx, &Transaction{Release: []TransactionID{holder.Owner}})
			return notCommitted(err)
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(claimPoll):
			if _, err := c.Latest(ctx); err != nil {
				return err
			}
		}
	}
}
