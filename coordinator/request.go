package coordinator

import (
	"context"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
)

// Request is one statement as a protocol front received it.
type Request struct {
	Session *Session
	// ID names the statement in system.processes and KILL QUERY. No two that run at once may share it.
	ID string
	// Text and then Body hold the statement, and after it an INSERT's data. Either may be empty or nil.
	Text string
	Body io.Reader
	// Interrupt, if set, is called when the statement is cancelled, and makes a Read of Body that is waiting fail.
	Interrupt func()
	// AskForRows, if set, is called for an INSERT that holds no data, with the columns that it takes.
	// It returns the client's rows in the Native format. The context ends with the statement.
	AskForRows func(ctx context.Context, header column.Schema, values settings.Values) (io.Reader, error)

	// These override the session's for this statement alone.
	Database   string
	Settings   settings.Values
	Parameters map[string]string
	// Tables came with the statement, and hide any others of their names.
	Tables []TemporaryTable
	// ReadOnly refuses any statement that would change something.
	ReadOnly bool

	Client   Client
	Progress *job.Progress
}

// Client says where a request came from.
type Client struct {
	Protocol string // HTTP or TCP
	Address  string
	Agent    string
}

// TemporaryTable is rows that live in the coordinator's memory.
type TemporaryTable struct {
	Name    string
	Schema  column.Schema
	Batches []column.Batch
}

// Output takes a statement's result. One without a result calls none of its methods.
type Output interface {
	// Begin comes first. Format is that of the statement's FORMAT clause, if it has one.
	Begin(schema column.Schema, format string, values settings.Values) error
	// Rows takes the rows in order. A batch is valid only during the call.
	Rows(batch column.Batch) error
	// Totals takes the row of WITH TOTALS, last.
	Totals(row column.Batch) error
}

// Outcome is what is known of a statement once it has succeeded.
type Outcome struct {
	// Commit is the number of the commit that holds its changes, or 0 if it is not a write.
	Commit uint64
	// RowsBeforeLimit is at least how many rows reached the outermost LIMIT, if the query HasLimit.
	RowsBeforeLimit int64
	HasLimit        bool
}
