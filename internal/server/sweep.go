package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/eskerdb/esker/tiering"
)

// DefaultRetention is how far back time travel reaches unless the config says otherwise.
const DefaultRetention = 24 * time.Hour

// sweep keeps the store clean until the server closes, whenever isTurn says that this process is the one to.
func (s *Server) sweep(ctx context.Context, config Config, store *store, isTurn func() bool) error {
	if err := tiering.Claim(ctx, store.cold.Bucket(), store.catalog.StoreID()); err != nil {
		return fmt.Errorf("the cold store: %w", err)
	}
	sweeper := &tiering.Sweeper{Catalog: store.catalog, Hot: store.hot.Bucket(), Cold: store.cold.Bucket(), Retention: cmp.Or(config.Retention, DefaultRetention)}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { sweeper.Run(life, isTurn) })
	s.onClose(func() {
		end()
		running.Wait()
	})
	return nil
}
