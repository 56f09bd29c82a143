package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/storage"
	"github.com/eskerdb/esker/tiering"
)

// Copied is what a backup did.
type Copied struct {
	Commit uint64
	// Objects counts all that the snapshot needs. Of those, New were copied, and had that many Bytes.
	Objects, New, Bytes int64
}

// housekeeping lists the commits that a server makes unasked. A backup that has only those, from
// being opened for a look, can still be brought up to date.
var housekeeping = []string{"merge", "move", "expire", "sweep"}

// pieceBytes is how much of an object one request copies.
const pieceBytes = 16 << 20

type copier struct {
	*Store
	to             *scan.Store
	objects, bytes atomic.Int64
}

// needed is an object of a snapshot: a part, or else some bitmaps.
type needed struct {
	catalog.Location
	table   catalog.Name
	bitmaps []catalog.Bitmap
}

// Backup makes another store open as this one's latest snapshot. It copies only the objects that are
// not there yet, and verifies each. Until it has them all, an earlier backup there stays as it was.
func (s *Store) Backup(ctx context.Context, to Location) (Copied, error) {
	hot, cold, err := tiering.Open(ctx, to.Hot, to.Cold)
	if err != nil {
		return Copied{}, err
	}
	backup, err := s.catalog.OpenBackup(ctx, hot, housekeeping...)
	if err != nil {
		return Copied{}, err
	}
	// Both tiers are marked, since pruning would empty a place that is another store's.
	for _, bucket := range []storage.Bucket{hot, cold} {
		if err := tiering.Claim(ctx, bucket, backup.StoreID()); err != nil {
			return Copied{}, fmt.Errorf("the destination: %w", err)
		}
	}
	c := &copier{Store: s, to: s.reading(hot, cold, "backup")}
	defer func() { _, _ = c.to.Hot.Close(), c.to.Cold.Close() }() // they only read
	snapshot, err := c.copyLatest(ctx)
	if err == nil {
		err = backup.Commit(ctx, snapshot)
	}
	if err != nil {
		return Copied{}, err
	}
	wanted := neededBy(snapshot)
	return Copied{snapshot.Commit, int64(len(wanted)), c.objects.Load(), c.bytes.Load()}, c.prune(ctx, wanted)
}

// copyLatest copies a snapshot's objects. If a sweep overtakes it, it goes on with a newer snapshot.
func (c *copier) copyLatest(ctx context.Context) (*catalog.Snapshot, error) {
	for snapshot := c.catalog.Current(); ; {
		err := c.copyAll(ctx, neededBy(snapshot))
		if !errors.Is(err, storage.ErrNotFound) {
			return snapshot, err
		}
		latest, latestErr := c.catalog.Latest(ctx)
		if latestErr != nil || latest.Cutoff <= snapshot.Commit {
			return nil, errors.Join(err, latestErr)
		}
		snapshot = latest
	}
}

func neededBy(snapshot *catalog.Snapshot) map[object]needed {
	all := map[object]needed{}
	for _, t := range snapshot.AllTables() {
		for _, p := range t.Parts() {
			all[object{p.Tier, p.Key}] = needed{Location: p.Location, table: t.Name}
			for _, bitmap := range bitmapsOf(p) {
				at := object{catalog.Hot, bitmap.Key}
				all[at] = needed{catalog.Location{Key: bitmap.Key}, t.Name, append(all[at].bitmaps, bitmap)}
			}
		}
	}
	return all
}

func (c *copier) copyAll(ctx context.Context, wanted map[object]needed) error {
	present, err := listObjects(ctx, c.to)
	if err != nil {
		return err
	}
	all := slices.Collect(maps.Values(wanted))
	return table.Each(ctx, len(all), atOnce(), func(ctx context.Context, i int) (err error) {
		o := all[i]
		size, found := present[object{o.Tier, o.Key}]
		if found && (o.bitmaps != nil || size == o.Size) {
			return nil
		} else if found {
			err = bucketOf(c.to, o.Tier).Delete(ctx, o.Key)
		}
		if err == nil {
			err = c.copy(ctx, o)
		}
		if err != nil {
			return fmt.Errorf("copy %s of table %s: %w", o.Key, o.table, err)
		}
		c.objects.Add(1)
		return nil
	})
}

// copy verifies an object before it copies it, so that the backup never holds a damaged one for a later run to trust.
func (c *copier) copy(ctx context.Context, o needed) error {
	if o.bitmaps != nil {
		return c.copyBitmaps(ctx, o)
	}
	if err := verifyPart(ctx, c.parts, o.Location); err != nil {
		return err
	}
	upload, err := bucketOf(c.to, o.Tier).Upload(ctx, o.Key)
	if err != nil {
		return err
	}
	defer upload.Abort()
	source, buffer := tierOf(c.parts, o.Tier).Open(o.Key, o.Size), make([]byte, min(pieceBytes, o.Size))
	for at := int64(0); at < o.Size; at += pieceBytes {
		piece := buffer[:min(pieceBytes, o.Size-at)]
		if err := source.ReadAt(ctx, piece, at); err != nil {
			return err
		}
		if _, err := upload.Write(piece); err != nil {
			return err
		}
	}
	c.bytes.Add(o.Size)
	return upload.Commit()
}

func (c *copier) copyBitmaps(ctx context.Context, o needed) error {
	for _, bitmap := range o.bitmaps {
		if err := c.verifyBitmap(ctx, bitmap); err != nil {
			return err
		}
	}
	data, err := c.parts.Hot.Bucket().Get(ctx, o.Key)
	if err != nil {
		return err
	}
	c.bytes.Add(int64(len(data)))
	return c.to.Hot.Bucket().Create(ctx, o.Key, data)
}

// prune deletes the objects that only earlier backups needed.
func (c *copier) prune(ctx context.Context, wanted map[object]needed) error {
	present, err := listObjects(ctx, c.to)
	var keys [2][]string
	for at := range present {
		if _, keep := wanted[at]; !keep {
			keys[at.tier] = append(keys[at.tier], at.key)
		}
	}
	return errors.Join(err, c.to.Hot.Bucket().Delete(ctx, keys[catalog.Hot]...), c.to.Cold.Bucket().Delete(ctx, keys[catalog.Cold]...))
}
