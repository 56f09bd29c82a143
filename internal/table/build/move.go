package build

import (
	"bufio"
	"cmp"
	"context"
	"fmt"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/part"
)

// Copy writes a part's object anew in a tier, compressed as that tier's are, and returns where it is.
func (t *Target) Copy(ctx context.Context, p *catalog.Part, tier catalog.Tier) (catalog.Location, error) {
	reader, err := t.Store.Open(ctx, p)
	if err != nil {
		return catalog.Location{}, err
	}
	key, start := catalog.NewPartKey(t.First), t.Store.Hot.Upload
	if tier == catalog.Cold {
		start = t.Store.Cold.Bucket().Upload // past the cache, where it would push out what is in use
	}
	upload, err := start(ctx, key)
	if err != nil {
		return catalog.Location{}, fmt.Errorf("move a part of %s: %w", t.Name, err)
	}
	defer upload.Abort()
	buffered := bufio.NewWriterSize(upload, uploadBuffer)
	summary, err := part.Recompress(ctx, reader, buffered, part.Options{Zstd: tier == catalog.Cold}, t.Threads)
	if err = cmp.Or(err, buffered.Flush()); err == nil {
		err = upload.Commit()
	}
	if err != nil {
		return catalog.Location{}, fmt.Errorf("move a part of %s: %w", t.Name, err)
	}
	return catalog.Location{Key: key, Tier: tier, Size: summary.Size, FooterOffset: summary.FooterOffset, FooterLength: summary.FooterLength}, nil
}
