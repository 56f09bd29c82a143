package table

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/fault"
)

// RequestsAtOnce bounds work that mostly waits for the bucket.
const RequestsAtOnce = 32

// Each calls do for 0 to n-1, starting them in order on at most limit goroutines, until one fails.
// The context that do is given ends when Each returns.
func Each(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(n, max(limit, 1)) {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for err == nil {
				i := int(taken.Add(1) - 1)
				if i >= n {
					break
				}
				if err = ctx.Err(); err == nil {
					err = do(ctx, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}
