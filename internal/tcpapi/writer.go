package tcpapi

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/format/native"
	"github.com/eskerdb/esker/internal/settings"
)

// writer writes the server's packets. Its buffer keeps the first failure, which flush returns.
type writer struct {
	out      *bufio.Writer
	revision int
	packet   proto.Buffer

	method string
	frames io.WriteCloser // by that method; closing only ends a frame
}

func (w *writer) flush() error { return w.out.Flush() }

// send writes the packet that has been put together.
func (w *writer) send() error {
	_, err := w.out.Write(w.packet.Buf)
	w.packet.Reset()
	return err
}

// signal sends a packet that is only its code, and flushes.
func (w *writer) signal(code proto.ServerCode) error {
	code.Encode(&w.packet)
	return cmp.Or(w.send(), w.flush())
}

func (w *writer) hello() error {
	hello := proto.ServerHello{Name: "Esker", Revision: settings.CompatibleRevision, Timezone: cmp.Or(settings.SessionTimezone.Get(nil), "UTC")}
	hello.DisplayName, _ = os.Hostname() // it is only a label
	if _, err := fmt.Sscanf(settings.CompatibleVersion, "%d.%d.%d", &hello.Major, &hello.Minor, &hello.Patch); err != nil {
		return err
	}
	hello.EncodeAware(&w.packet, w.revision)
	return cmp.Or(w.send(), w.flush())
}

func (w *writer) exception(err error) error {
	proto.ServerCodeException.Encode(&w.packet)
	exception := proto.Exception{Code: proto.Error(fault.CodeOf(err)), Name: "DB::Exception", Message: err.Error()}
	exception.EncodeAware(&w.packet, w.revision)
	return cmp.Or(w.send(), w.flush())
}

func (w *writer) progress(delta proto.Progress) error {
	proto.ServerCodeProgress.Encode(&w.packet)
	delta.EncodeAware(&w.packet, w.revision)
	return w.send()
}

func (w *writer) profile(profile proto.Profile) error {
	profile.EncodeAware(&w.packet, w.revision)
	return w.send()
}

// block sends a packet that holds a block, compressed by the method unless that is "".
func (w *writer) block(code proto.ServerCode, encoder *native.Encoder, batch column.Batch, method string) (size int, _ error) {
	code.Encode(&w.packet)
	w.packet.PutString("") // the table's name
	if err := w.send(); err != nil {
		return 0, err
	}
	w.packet.Buf = encoder.AppendBlock(w.packet.Buf, batch)
	if size = len(w.packet.Buf); method == "" {
		return size, w.send()
	}
	if method != w.method {
		w.method, w.frames = method, compression.NewFrameWriter(w.out, method)
	}
	_, err := w.frames.Write(w.packet.Buf)
	w.packet.Reset()
	return size, cmp.Or(err, w.frames.Close())
}

// event sends a ProfileEvents packet with one counter's increase.
func (w *writer) event(name string, increase int) error {
	const increment = 1
	schema, err := eventSchema()
	if err != nil {
		return err
	}
	encoder, err := native.NewEncoder(schema, w.revision)
	if err != nil {
		return err
	}
	_, err = w.block(proto.ServerProfileEvents, encoder, column.Batch{Rows: 1, Columns: []*column.Vector{
		column.OfStrings(""), column.Of(schema[1].Type, uint32(time.Now().Unix())), column.Of[uint64](column.UInt64, 0),
		column.Of[int8](schema[3].Type, increment), column.OfStrings(name), column.Of(column.Int64, int64(increase)),
	}}, "")
	return cmp.Or(err, w.flush())
}

var eventSchema = sync.OnceValues(func() (column.Schema, error) {
	return column.ParseSchema("host_name String, current_time DateTime, thread_id UInt64, type Enum8('increment' = 1, 'gauge' = 2), name String, value Int64")
})
