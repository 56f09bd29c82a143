package format

import (
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/settings"
)

// Writer writes one result. It serves one goroutine, and keeps no batch past the call.
type Writer interface {
	// Write adds rows, in vectors of any form.
	Write(batch column.Batch) error
	// Totals adds the one row of WITH TOTALS, after the others. Many formats have no place for it.
	Totals(row column.Batch) error
	// Close ends the result, and leaves the underlying writer open. Do not call it after a
	// failure: what was written would then look complete.
	Close(statistics Statistics) error
}

// Buffering is a [Writer] that holds many rows before it writes them.
type Buffering interface {
	// Held returns the bytes of its buffers.
	Held() int
	// Flush writes the rows that it holds, and frees the buffers.
	Flush() error
}

// WriteOptions shape a result.
type WriteOptions struct {
	Settings settings.Values
	// Revision is the client_protocol_version that Native blocks follow, or 0.
	Revision int
}

// Statistics describe the query behind a result.
type Statistics struct {
	Elapsed             time.Duration
	RowsRead, BytesRead int64
	// RowsBeforeLimit counts only if the query HasLimit.
	RowsBeforeLimit int64
	HasLimit        bool
}
