package embedded

import (
	"fmt"
	"log/slog"
	"sync/atomic"
)

// fatalLog passes on the server's errors, and keeps the one that stops it from starting.
type fatalLog struct{ failure atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.failure.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (*fatalLog) Errorf(format string, args ...any) {
	slog.Warn("trouble in the embedded NATS", "error", fmt.Sprintf(format, args...))
}

func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
