package tcpapi

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/native"
	"github.com/eskerdb/esker/internal/settings"
)

// From this revision on, clients wait for a ProfileEvents packet after each block that they insert.
const revisionWithEventsInInsert = 54456

// upload passes an INSERT's blocks on in the Native format. Only the client's empty block ends the
// pipe with [io.EOF], so an insert that breaks off commits nothing. The goroutine that reads packets
// is the only one to use it.
type upload struct {
	pipe     *io.PipeWriter
	silence  *time.Timer
	complete bool
	buffer   []byte
}

// askForRows is the request's [coordinator.Request.AskForRows].
func (s *statement) askForRows(ctx context.Context, header column.Schema, values settings.Values) (io.Reader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.sendHeader(header, values), s.out.flush()); err != nil {
		return nil, err
	}
	rows, pipe := io.Pipe()
	silence := time.AfterFunc(s.patience, func() {
		s.cancel(fault.New(fault.SocketTimeout, "The client sent none of the INSERT's data for %v, which is --client-timeout", s.patience))
	})
	context.AfterFunc(ctx, func() {
		silence.Stop()
		pipe.CloseWithError(fault.New(fault.QueryWasCancelled, "The INSERT ended before its data did"))
	})
	s.upload = &upload{pipe: pipe, silence: silence}
	return rows, nil
}

// openUpload returns the upload if the client still owes it a block, or else nil.
func (s *statement) openUpload() *upload {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.upload == nil || s.upload.complete {
		return nil
	}
	return s.upload
}

func (s *statement) wantsRows() bool { return s.openUpload() != nil }

// take passes a block to the INSERT. It drops those that a client sends before it sees an exception.
func (s *statement) take(b block) {
	u := s.openUpload()
	if u == nil {
		return
	}
	u.silence.Stop()
	if u.complete = len(b.schema) == 0; !u.complete {
		if err := u.write(b); err != nil {
			s.cancel(err)
			return
		}
		u.silence.Reset(s.patience)
	}
	// The answer to the empty block must go before the statement can end.
	if err := s.acknowledge(b); err != nil {
		s.cancel(err)
	} else if u.complete {
		u.pipe.CloseWithError(nil)
	}
}

func (u *upload) write(b block) error {
	encoder, err := native.NewEncoder(b.schema, 0)
	if err != nil {
		return err
	}
	u.buffer = encoder.AppendBlock(u.buffer[:0], b.batch)
	_, err = u.pipe.Write(u.buffer)
	return err
}

func (s *statement) acknowledge(b block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.out.revision < revisionWithEventsInInsert {
		return nil
	}
	return s.out.event("ReceivedRows", b.batch.Rows)
}
