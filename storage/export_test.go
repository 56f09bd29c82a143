package storage

import "time"

// Sizes that tests aim at.
const (
	PageBytes    = pageBytes
	SegmentBytes = segmentBytes
	PieceBytes   = pieceBytes
	MaxOpenFiles = maxOpenFiles
)

// Hurry shortens the waits between an S3 bucket's retries, and sets its patience.
func Hurry(bucket Bucket, patience time.Duration) {
	policy := &bucket.(*prefixBucket).bucket.(*s3Bucket).policy
	policy.firstWait, policy.maxWait, policy.patience = time.Millisecond, time.Millisecond, patience
}

// StopHedging makes a store's requests countable on a busy machine.
func (s *Store) StopHedging() { s.hedger.debt = 1 << 30 }

// OpenFiles returns how many files of its directory the store holds open.
func (s *Store) OpenFiles() int { return len(s.files.files) }

// ReapFiles does what the passing of idleFileTime does.
func (s *Store) ReapFiles() { s.files.reap() }

// Settle waits for the scan in progress, then counts the folder again.
func (c *Cache) Settle() {
	c.scans.Wait()
	c.scan()
}

// DiskUsage returns the space that the cache's folder takes.
func (c *Cache) DiskUsage() (bytes int64) {
	for _, file := range c.listSegments() {
		bytes += file.bytes
	}
	return bytes
}
