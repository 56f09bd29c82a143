package part

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// Object is the bytes of a part: a [storage.Object], or a [Section] of another part.
type Object interface {
	Key() string
	Size() int64
	// ReadAt fills p from an offset.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Prefetch makes later reads of the ranges quick.
	Prefetch(ctx context.Context, ranges []storage.Range) error
	// Evict forgets any cached copy.
	Evict()
}

// readChecked fills p with bytes that pass a check. The first failure is blamed on the cache.
func readChecked(ctx context.Context, object Object, p []byte, offset int64, isIntact func() bool) error {
	for retried := false; ; retried = true {
		err := object.ReadAt(ctx, p, offset)
		switch short := errors.Is(err, io.ErrUnexpectedEOF); {
		case err == nil && isIntact():
			return nil
		case err != nil && !short:
			return fmt.Errorf("read part %s: %w", object.Key(), err)
		case !retried:
			object.Evict()
		case short:
			return damaged(object, err, "the %d bytes at offset %d", len(p), offset)
		default:
			return fault.New(fault.ChecksumDoesntMatch,
				"Part %s is damaged: the checksum of the %d bytes at offset %d doesn't match", object.Key(), len(p), offset)
		}
	}
}

// appendChecksum seals data. The seed ties it to its place.
func appendChecksum(data []byte, seed int64) []byte {
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)^uint64(seed))
}

// endsInChecksum reports whether data is as [appendChecksum] left it.
func endsInChecksum(data []byte, seed int64) bool {
	end := len(data) - checksumBytes
	return end >= 0 && binary.LittleEndian.Uint64(data[end:]) == xxh3.Hash(data[:end])^uint64(seed)
}
