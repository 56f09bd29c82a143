package compression

import (
	"bytes"
	"io"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

// FuzzStreams reads any bytes as ClickHouse's frames, and as whatever they seem to be compressed with.
func FuzzStreams(f *testing.F) {
	var framed bytes.Buffer
	writers := []io.WriteCloser{NewFrameWriter(&framed, "LZ4")}
	streams := []*bytes.Buffer{&framed}
	for _, name := range Names() {
		out := new(bytes.Buffer)
		if w, err := NewWriter(out, name); err == nil {
			writers, streams = append(writers, w), append(streams, out)
		}
	}
	for i, w := range writers {
		if _, err := io.WriteString(w, "1,a\n2,a\n3,a\n4,a\n"); err != nil || w.Close() != nil {
			f.Fatal(err)
		}
		f.Add(streams[i].Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		detected, err := NewReader(bytes.NewReader(data), Detect(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []io.Reader{detected, NewFrameReader(bytes.NewReader(data))} {
			if _, err := io.Copy(io.Discard, io.LimitReader(r, 1<<20)); fault.Is(err, fault.LogicalError) || fault.Is(err, fault.StdException) {
				t.Fatal(err)
			}
		}
	})
}
