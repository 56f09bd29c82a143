// Package storage is Esker's only door to durable state: a bucket of objects, in a directory or on S3.
//
// [Open] returns the [Bucket] at a location and [Probe] checks that it can order commits.
// A [Store] reads and writes a bucket's immutable objects through a disk [Cache].
// A [Foreign] bucket belongs to someone else and is read as a stream.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = errors.New("object not found")
	// ErrExists means that the key was already taken.
	ErrExists = errors.New("object already exists")
)

// Bucket holds objects by key. Its methods are safe for concurrent use.
//
// A key is a path of non-empty segments separated by "/", none starting with a dot or longer than 255 bytes.
// A key must not also be the folder of other keys: "a" cannot live beside "a/b".
type Bucket interface {
	// Get returns a whole object, or ErrNotFound. The caller owns the result.
	Get(ctx context.Context, key string) ([]byte, error)

	// ReadAt fills p from offset off of an object. It returns ErrNotFound for a missing
	// object and io.ErrUnexpectedEOF for one that ends before p is full.
	ReadAt(ctx context.Context, key string, p []byte, off int64) error

	// Create durably stores data under a free key, or returns ErrExists. Of several racing
	// calls with different data exactly one succeeds. After any other error the outcome is
	// unknown and the write may still land: read the key back, or send the same bytes again.
	Create(ctx context.Context, key string, data []byte) error

	// Upload starts a streaming write, in bounded memory, to a key that is never used twice.
	// The context governs the whole upload.
	Upload(ctx context.Context, key string) (Upload, error)

	// List yields, in byte order, the objects whose keys start with prefix and sort after
	// startAfter. It is no snapshot: objects written or deleted meanwhile may or may not appear.
	List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error]

	// Delete removes objects. A missing key counts as deleted.
	Delete(ctx context.Context, keys ...string) error

	// AbortUploads frees the space held by unfinished writes under prefix that were
	// abandoned before the given time, and returns how many there were.
	AbortUploads(ctx context.Context, prefix string, before time.Time) (int, error)
}

// Upload is an object being written by one goroutine. It is invisible until committed.
type Upload interface {
	io.Writer

	// Commit makes the object durable and visible. After an error it may or may not exist.
	Commit() error

	// Abort discards the upload. After Commit it does nothing, so it can be deferred.
	Abort()
}

// ObjectInfo describes an object.
type ObjectInfo struct {
	Key      string
	Size     int64
	ETag     string // opaque and unquoted; changes when the content does
	Modified time.Time
}

var errUploadEnded = errors.New("the upload has already ended")

// The limits of S3, MinIO and file systems, whichever is tightest.
const (
	maxKeyBytes     = 1024
	maxSegmentBytes = 255
)

// checkKey refuses keys that some backend would refuse, alter or resolve outside its root.
func checkKey(key string) error {
	if len(key) > maxKeyBytes {
		return fmt.Errorf("invalid object key %.40q: longer than %d bytes", key, maxKeyBytes)
	}
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "" || segment[0] == '.' || len(segment) > maxSegmentBytes || strings.ContainsFunc(segment, isReserved) {
			return fmt.Errorf("invalid object key %q: the segment %q is not allowed", key, segment)
		}
	}
	return nil
}

func isReserved(r rune) bool { return r < ' ' || r == '\\' || r == '\uFFFD' }

// checkRequest is the common opening of every call that names one key.
func checkRequest(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return checkKey(key)
}

// readFull reads p from a file that must hold all of it.
func readFull(file *os.File, p []byte, off int64) error {
	_, err := file.ReadAt(p, off)
	if off < 0 || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// keyError names the action and the key that err is about. It keeps nil.
func keyError(action, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, key, err)
}
