package httpapi

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

const (
	// defaultHeldBytes of a result wait for its end, so that most failures still get a true status.
	defaultHeldBytes = 1 << 20
	mostHeldBytes    = 64 << 20
)

// heldBody delays a response's status for as long as it can.
type heldBody struct {
	w             http.ResponseWriter
	limit         int
	whole         bool // hold everything, on disk past the limit
	beforeSending func()

	size int64
	held []byte
	file *os.File
	// tag marks a failure in the middle of the stream. It is set once the status has gone.
	tag string
}

func (b *heldBody) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	switch {
	case b.tag != "":
		return b.w.Write(p)
	case b.file == nil && len(b.held)+len(p) <= min(b.limit, mostHeldBytes):
		b.held = append(b.held, p...)
		return len(p), nil
	case b.whole:
		return b.spool(p)
	}
	b.tag = strings.ToLower(rand.Text()[:16])
	b.w.Header().Set("X-ClickHouse-Exception-Tag", b.tag)
	b.beforeSending()
	if _, err := b.w.Write(b.held); err != nil {
		return 0, err
	}
	b.held = nil
	return b.w.Write(p)
}

func (b *heldBody) spool(p []byte) (n int, err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "esker-reply-"); err == nil {
			err = os.Remove(b.file.Name())
		}
	}
	if err == nil {
		n, err = b.file.Write(p)
	}
	if err != nil {
		err = fault.New(fault.NotEnoughSpace, "Cannot hold the result on disk until the query ends: %w", err)
	}
	return n, err
}

// finish sends what is held. If that fails the client has gone, and there is nobody to tell.
func (b *heldBody) finish() {
	if b.tag != "" {
		return
	}
	b.beforeSending()
	b.w.Header().Set("Content-Length", strconv.FormatInt(b.size, 10))
	if _, err := b.w.Write(b.held); err == nil && b.file != nil {
		_, _ = io.Copy(b.w, io.NewSectionReader(b.file, 0, b.size))
	}
}

func (b *heldBody) release() {
	if b.file != nil {
		_ = b.file.Close() // it has no name, so nothing of it lasts
	}
}
