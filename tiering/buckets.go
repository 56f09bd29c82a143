package tiering

import (
	"context"
	"errors"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// ownerKey holds the id of the store that a bucket is a tier of.
const ownerKey = "owner"

// Claim marks a bucket as a tier of the store with an id. It refuses one that another
// store uses, as either tier, since each one's sweep would take the other's parts for orphans.
func Claim(ctx context.Context, bucket storage.Bucket, id string) error {
	owner, err := bucket.Get(ctx, ownerKey)
	if errors.Is(err, storage.ErrNotFound) {
		if owner, err = storeIn(ctx, bucket); err == nil && (owner == nil || string(owner) == id) {
			if owner, err = []byte(id), bucket.Create(ctx, ownerKey, []byte(id)); errors.Is(err, storage.ErrExists) {
				owner, err = bucket.Get(ctx, ownerKey)
			}
		}
	}
	if err != nil {
		return err
	}
	if string(owner) != id {
		return fault.New(fault.BadArguments, "This place belongs to another store, %.36q; give each store a bucket or a prefix of its own", owner)
	}
	return nil
}

// storeIn returns the id of the store whose catalog a bucket holds, or nil.
func storeIn(ctx context.Context, bucket storage.Bucket) ([]byte, error) {
	found, err := catalog.Open(ctx, bucket, catalog.Options{ReadOnly: true})
	if fault.Is(err, fault.FileDoesntExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer found.Close()
	return []byte(found.StoreID()), nil
}

// Open returns the buckets of a store's tiers. With no location of its own, the cold one is a folder of the hot.
func Open(ctx context.Context, hotLocation, coldLocation string) (hot, cold storage.Bucket, err error) {
	if hot, err = storage.Open(ctx, hotLocation); err != nil {
		return nil, nil, err
	}
	if coldLocation == "" {
		return hot, storage.WithPrefix(hot, "cold/"), nil
	}
	cold, err = storage.Open(ctx, coldLocation)
	return hot, cold, err
}
