// Package compression wraps streams in the compression methods of files and of HTTP.
// [NewReader] and [NewWriter] take a method's name, which [ForFile] reads off a file's.
package compression

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/eskerdb/esker/internal/fault"
)

type method struct {
	names  []string // its own first; also the suffixes of its files
	magic  string
	reader func(*bufio.Reader) (io.Reader, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

// A zstd frame names the memory that it needs; the zstd program allows this much too.
const zstdWindow = 128 << 20

var methods = []method{
	{
		[]string{"gzip", "gz", "x-gzip"}, "\x1f\x8b\x08",
		func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		reusing(func() (resettable, error) { return gzip.NewWriterLevel(nil, 3) }),
	},
	{
		[]string{"deflate", "zlib"}, "\x78\x9c",
		func(r *bufio.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		reusing(func() (resettable, error) { return zlib.NewWriterLevel(nil, 3) }),
	},
	{
		[]string{"zstd", "zst"}, "\x28\xb5\x2f\xfd",
		func(r *bufio.Reader) (io.Reader, error) {
			// Without concurrency the decoder starts no goroutine, and so needs no closing.
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		},
		reusing(func() (resettable, error) {
			return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
		}),
	},
	{
		[]string{"lz4"}, "\x04\x22\x4d\x18",
		func(r *bufio.Reader) (io.Reader, error) { return lz4.NewReader(r), nil },
		func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil },
	},
	{
		[]string{"br", "brotli"}, "",
		func(r *bufio.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
		func(w io.Writer) (io.WriteCloser, error) { return brotli.NewWriterLevel(w, 3), nil },
	},
	{
		[]string{"snappy", "sz"}, "\xff\x06\x00\x00sNaPpY",
		func(r *bufio.Reader) (io.Reader, error) { return s2.NewReader(r), nil },
		func(w io.Writer) (io.WriteCloser, error) {
			return s2.NewWriter(w, s2.WriterSnappyCompat(), s2.WriterConcurrency(1)), nil
		},
	},
	{
		[]string{"xz", "lzma"}, "\xfd7zXZ\x00",
		func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r) },
		func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
	},
	{
		[]string{"bz2", "bzip2"}, "BZh91AY&SY",
		func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r, nil) },
		func(w io.Writer) (io.WriteCloser, error) { return bzip2.NewWriter(w, nil) },
	},
}

// find returns nil for a name that means no compression.
func find(name string) (*method, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if lower == "" || lower == "none" || lower == "identity" {
		return nil, nil
	}
	for i := range methods {
		if slices.Contains(methods[i].names, lower) {
			return &methods[i], nil
		}
	}
	return nil, fault.New(fault.NotImplemented, "Unknown compression method %q; the methods are %s", name, strings.Join(Names(), ", "))
}

// Names lists the methods, as HTTP's Content-Encoding calls them.
func Names() []string {
	var names []string
	for _, m := range methods {
		names = append(names, m.names[0])
	}
	return names
}

// ForFile returns the method that a file's name implies, or "", and the name without that suffix.
func ForFile(name string) (method, stem string) {
	suffix := path.Ext(name)
	if m, _ := find(strings.TrimPrefix(suffix, ".")); m != nil {
		return m.names[0], strings.TrimSuffix(name, suffix)
	}
	return "", name
}

// Detect returns the method that data with this start is compressed by, or "".
func Detect(start []byte) string {
	if len(start) >= 10 && string(start[:3]) == "BZh" && string(start[4:10]) == "1AY&SY" {
		return "bz2" // whatever its block size
	}
	for _, m := range methods {
		if m.magic != "" && bytes.HasPrefix(start, []byte(m.magic)) {
			return m.names[0]
		}
	}
	return ""
}

// NewWriter returns a writer that compresses. Closing it ends the stream and leaves out open.
func NewWriter(out io.Writer, name string) (io.WriteCloser, error) {
	m, err := find(name)
	if m == nil {
		return plainWriter{out}, err
	}
	return m.writer(out)
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }

// NewReader returns a reader that decompresses. A stream that is cut short or damaged is an
// error; one of no bytes at all is empty. The names "" and "none" mean no compression.
func NewReader(in io.Reader, name string) (io.Reader, error) {
	m, err := find(name)
	if m == nil {
		return in, err
	}
	r := &reader{method: m, source: watched{in: in}}
	r.buffered = bufio.NewReaderSize(&r.source, 64<<10)
	return r, nil
}

// watched remembers a failure of its reader, which a decoder might swallow or disguise.
type watched struct {
	in   io.Reader
	err  error
	tail [2]byte // the last bytes before any padding of zeros
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	data := bytes.TrimRight(p[:n], "\x00")
	for _, c := range data[max(len(data)-2, 0):] {
		w.tail = [2]byte{w.tail[1], c}
	}
	return n, err
}

type reader struct {
	method   *method
	source   watched
	buffered *bufio.Reader
	decoder  io.Reader
	err      error
}

var errTrailing = errors.New("more bytes follow the end of the stream")

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	switch n, err = r.decode(p); {
	case r.source.err != nil && err != nil:
		r.err = r.source.err
	case err == nil || err == io.EOF: //nolint:errorlint // a wrapped EOF is a stream cut short
		r.err = err
	default:
		r.err = fault.New(fault.CannotDecompress, "Cannot decompress the input as %s: %s", r.method.names[0], err.Error())
	}
	return n, r.err
}

func (r *reader) decode(p []byte) (n int, err error) {
	if r.decoder == nil {
		if _, err = r.buffered.Peek(1); err != nil {
			return 0, err
		}
		if r.decoder, err = r.method.reader(r.buffered); err != nil {
			return 0, midStream(err)
		}
	}
	if n, err = r.decoder.Read(p); err == io.EOF { //nolint:errorlint // a wrapped EOF is a stream cut short
		if _, err = r.buffered.Peek(1); err == nil {
			err = errTrailing
		} else if r.method.names[0] == "xz" && string(r.source.tail[:]) != "YZ" {
			err = io.ErrUnexpectedEOF // the decoder misses a cut between blocks
		}
	}
	return n, err
}

func midStream(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
