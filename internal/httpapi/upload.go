package httpapi

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// upload is a request's body. It fails once the client has sent nothing for a while, and gives one
// that breaks off an error that no reader takes for the end of the data.
type upload struct {
	body     io.Reader
	control  *http.ResponseController
	patience time.Duration

	mu      sync.Mutex
	reading bool
	// stopped leaves the connection's deadline alone, since that may be the next request's by now.
	stopped bool
	// silence is set if the client's patience ran out, and cut if any deadline ended a Read.
	silence error
	cut     bool
}

var errStopped = fault.New(fault.QueryWasCancelled, "The statement ended before its data did")

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stopped {
		return 0, errStopped
	}
	_ = u.control.SetReadDeadline(time.Now().Add(u.patience)) // it fails only on a connection that has closed
	u.reading = true
	u.mu.Unlock()
	n, err := u.body.Read(p)
	u.mu.Lock()
	u.reading = false
	switch {
	case u.stopped:
		return n, errStopped
	case errors.Is(err, os.ErrDeadlineExceeded):
		u.silence = fault.New(fault.SocketTimeout, "The client sent nothing for %v, which is --client-timeout", u.patience)
		u.stopped, u.cut = true, true
		return n, u.silence
	case err != nil && err != io.EOF: //nolint:errorlint // only the bare value means the end
		err = fault.New(fault.CannotReadAllData, "The request's body was cut short: %s", err.Error())
	}
	_ = u.control.SetReadDeadline(time.Time{}) // or the server would take it for a hang-up
	return n, err
}

// stop makes any Read fail, now and later.
func (u *upload) stop() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.reading && !u.stopped {
		u.cut = true
		_ = u.control.SetReadDeadline(time.Now()) // as above
	}
	u.stopped = true
}

// end stops the upload. It reports whether that left the connection unfit for more reading, and any silence of the client's.
func (u *upload) end() (cut bool, silence error) {
	u.stop()
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.cut, u.silence
}
