// Package fault defines the errors that reach users: each carries one of ClickHouse's
// numeric codes, which clients match on. [New] makes one, [CodeOf] reads the code back
// through any wrapping, and [Recover] turns a panic into the failure of one query.
package fault

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Error is a failure with a code.
type Error struct {
	Code    Code
	Message string
	cause   error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error that the message's %w verb named, if any.
func (e *Error) Unwrap() error { return e.cause }

// New returns an error with the code. The format is that of [fmt.Errorf].
func New(code Code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// CodeOf returns the code of the outermost [Error] in err's chain. An error without one
// is classed by its cause, so that every failure has a code.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return TimeoutExceeded
	case errors.Is(err, context.Canceled):
		return QueryWasCancelled
	}
	return StdException
}

// Is reports whether err has the code.
func Is(err error, code Code) bool { return err != nil && CodeOf(err) == code }

// Recover stores a panic of the calling goroutine in *err. Defer it at the top of every
// goroutine that works for a query or a job. A panic with an [*Error] is a limit that was
// hit too deep in a loop to return from, and passes as it is; any other is a bug.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(LogicalError, "Internal error: %v", cause)
	}
}
