package compression

import (
	"bytes"
	"fmt"
	"io"
	"testing"
)

func compressed(t *testing.T, name string, data []byte) []byte {
	var out bytes.Buffer
	w, err := NewWriter(&out, name)
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(name, err)
	}
	return out.Bytes()
}

func decompress(name string, data []byte) ([]byte, error) {
	r, err := NewReader(bytes.NewReader(data), name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func TestStreamsComeBackWholeOrNotAtAll(t *testing.T) {
	var data []byte
	for i := range 20 {
		data = fmt.Appendln(data, "row", i)
	}
	for _, name := range Names() {
		packed := compressed(t, name, data)
		if got, err := decompress(name, packed); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if got, err := decompress(name, compressed(t, name, nil)); err != nil || len(got) > 0 {
			t.Errorf("%s, empty: got %q, %v", name, got, err)
		}
		// Two of the methods cannot join streams, and must not drop the second in silence.
		got, err := decompress(name, bytes.Repeat(packed, 2))
		if joins := name != "deflate" && name != "br"; joins != (err == nil) || joins && len(got) != 2*len(data) {
			t.Errorf("%s, twice: got %d bytes, %v", name, len(got), err)
		}
		for size := 1; size < len(packed); size++ {
			// Snappy has no end mark, so its header alone is an empty stream.
			if got, err := decompress(name, packed[:size]); err == nil && (name != "snappy" || size != 10) {
				t.Errorf("%s cut to %d of %d bytes: got %d bytes and no error", name, size, len(packed), len(got))
			}
		}
	}
}

func TestNames(t *testing.T) {
	if method, stem := ForFile("a.b/c.csv.GZ"); method != "gzip" || stem != "a.b/c.csv" {
		t.Errorf("got %q, %q", method, stem)
	}
	if _, err := NewReader(nil, "rar"); err == nil {
		t.Error("an unknown method was accepted")
	}
	for _, name := range []string{"gzip", "zstd", "lz4", "xz", "bz2", "snappy"} {
		if got := Detect(compressed(t, name, []byte("x"))); got != name {
			t.Errorf("%s was detected as %q", name, got)
		}
	}
}
