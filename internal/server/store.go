package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/tiering"
)

// store is an open store: its catalog and its two tiers.
type store struct {
	catalog   *catalog.Catalog
	hot, cold *storage.Store
	cache     *storage.Cache // or nil
	keys      *storage.Keys
}

// isReachable keeps the cause to the log, since anyone may ask.
func (s *store) isReachable(ctx context.Context) error {
	if _, err := s.catalog.Latest(ctx); err != nil {
		slog.Warn("the store cannot be read", "error", err)
		return errors.New("the store cannot be read")
	}
	return nil
}

func (s *Server) openStore(ctx context.Context, config Config) (*store, error) {
	hot, cold, err := tiering.Open(ctx, config.Store, config.ColdStore)
	if err != nil {
		return nil, err
	}
	opened := &store{keys: storage.KeysOf(hot)}
	var starting errgroup.Group
	if config.Role != Worker { // which commits nothing
		starting.Go(func() error { return storage.Probe(ctx, hot) })
	}
	starting.Go(func() (err error) {
		opened.catalog, err = catalog.Open(ctx, hot, catalog.Options{CheckpointEvery: config.CheckpointEvery})
		return err
	})
	err = starting.Wait()
	if opened.catalog != nil {
		s.onClose(opened.catalog.Close)
	}
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", config.Store, err)
	}
	cache, id := s.openCache(config), opened.catalog.StoreID()
	opened.cache = cache
	opened.hot, opened.cold = storage.NewStore(hot, cache, id), storage.NewStore(cold, cache, id)
	s.onClose(func() { _, _ = opened.hot.Close(), opened.cold.Close() }) // they only read
	return opened, nil
}

// openCache returns nil if no tier needs a cache, or if there cannot be one: that only makes reads slower.
func (s *Server) openCache(config Config) *storage.Cache {
	if config.CacheSize == 0 || !strings.HasPrefix(config.Store, "s3://") && !strings.HasPrefix(config.ColdStore, "s3://") {
		return nil
	}
	cache, err := storage.OpenCache(config.CacheDir, config.CacheSize)
	if err != nil {
		slog.Warn("going on without a disk cache", "dir", config.CacheDir, "error", err)
		return nil
	}
	s.onClose(func() { _ = cache.Close() }) // nothing in a cache needs to last
	return cache
}
