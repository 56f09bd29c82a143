package storage

import (
	"context"
	"errors"
)

// Upload is as [Bucket.Upload], for any key. Unless it may replace an object, a small one that finds
// its key taken fails with ErrExists.
func (f *Foreign) Upload(ctx context.Context, key string, replace bool) (Upload, error) {
	return (&s3Bucket{s3Client: f.client, replaces: replace}).upload(ctx, key), nil
}

// Delete removes an object. A missing key counts as deleted.
func (f *Foreign) Delete(ctx context.Context, key string) error {
	if key == "" {
		return errors.New("the key to delete is empty")
	}
	return (&s3Bucket{s3Client: f.client}).deleteEach(ctx, []string{key})
}
