package compression

import (
	"io"
	"sync"
)

type resettable interface {
	io.WriteCloser
	Reset(io.Writer)
}

// reusing keeps closed encoders for later streams, since making one costs more than a short reply does.
func reusing(create func() (resettable, error)) func(io.Writer) (io.WriteCloser, error) {
	idle := new(sync.Pool)
	return func(out io.Writer) (_ io.WriteCloser, err error) {
		encoder, ok := idle.Get().(resettable)
		if !ok {
			if encoder, err = create(); err != nil {
				return nil, err
			}
		}
		encoder.Reset(out)
		return &borrowed{encoder, idle}, nil
	}
}

// borrowed is an encoder that goes back to its pool when it is first closed.
type borrowed struct {
	encoder resettable
	idle    *sync.Pool
}

func (b *borrowed) Write(p []byte) (int, error) {
	if b.encoder == nil {
		return 0, io.ErrClosedPipe
	}
	return b.encoder.Write(p)
}

func (b *borrowed) Close() error {
	if b.encoder == nil {
		return nil
	}
	err := b.encoder.Close()
	b.idle.Put(b.encoder)
	b.encoder = nil
	return err
}
