package catalog

import "context"

// Rider adds to a statement's transaction what must commit with it or not at all, such as the
// ledger's note of the message that caused it. It is called last in every attempt, with the
// snapshot that the attempt is planned on. Its error ends the statement with nothing committed.
type Rider func(ctx context.Context, snapshot *Snapshot, tx *Transaction) error

type riderKey struct{}

// WithRider returns a context under which [Catalog.Run] calls the rider. A statement that finds
// nothing to change has no transaction, so its rider is never called.
func WithRider(ctx context.Context, rider Rider) context.Context {
	return context.WithValue(ctx, riderKey{}, rider)
}

// HasRider reports whether a statement has one, and so must not share a transaction with others.
func HasRider(ctx context.Context) bool { return ctx.Value(riderKey{}) != nil }

func addRider(ctx context.Context, snapshot *Snapshot, tx *Transaction) error {
	if rider, ok := ctx.Value(riderKey{}).(Rider); ok && tx != nil {
		return rider(ctx, snapshot, tx)
	}
	return nil
}
