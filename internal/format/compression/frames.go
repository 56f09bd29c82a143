package compression

import (
	"bufio"
	"io"

	"github.com/ClickHouse/ch-go/compress"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// FrameMethod is the method that a client wants of [NewFrameWriter].
var FrameMethod = settings.Choice("network_compression_method", "How the frames of compress=1 and of the native protocol are compressed.", "LZ4", "LZ4HC", "ZSTD", "NONE")

// NewFrameReader returns a reader of ClickHouse's own checksummed frames, which HTTP's
// decompress=1 and the native protocol use. Data that ends inside a frame is an error.
func NewFrameReader(in io.Reader) io.Reader {
	counted := &countingReader{Reader: in}
	return &frameReader{in: counted, frames: compress.NewReader(counted)}
}

type countingReader struct {
	io.Reader
	count int
	ended bool
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count, r.ended = r.count+n, err == io.EOF // only the bare value means the end
	return n, err
}

type frameReader struct {
	in     *countingReader
	frames *compress.Reader
	err    error
}

func (r *frameReader) Read(p []byte) (n int, _ error) {
	if r.err != nil {
		return 0, r.err
	}
	before := r.in.count
	n, err := r.frames.Read(p)
	switch {
	case err == nil:
	case r.in.ended && r.in.count == before:
		r.err = io.EOF
	default:
		r.err = fault.New(fault.CannotDecompress, "Cannot read the compressed frame at byte %d: %s", before, err.Error())
	}
	return n, r.err
}

// NewFrameWriter returns a writer of such frames, by the method LZ4, LZ4HC, ZSTD or NONE.
// Closing it writes the last frame and leaves out open.
func NewFrameWriter(out io.Writer, method string) io.WriteCloser {
	const frameBytes = 1 << 20
	codec := map[string]compress.Method{"LZ4": compress.LZ4, "LZ4HC": compress.LZ4, "ZSTD": compress.ZSTD, "NONE": compress.None}[method]
	return frameWriter{bufio.NewWriterSize(frameSink{out, compress.NewWriter(compress.LevelZero, codec), frameBytes}, frameBytes/16)}
}

type frameWriter struct{ *bufio.Writer }

func (w frameWriter) Close() error { return w.Flush() }

type frameSink struct {
	out        io.Writer
	frames     *compress.Writer
	frameBytes int
}

func (s frameSink) Write(p []byte) (int, error) {
	for at := 0; at < len(p); at += s.frameBytes {
		if err := s.frames.Compress(p[at:min(at+s.frameBytes, len(p))]); err != nil {
			return at, err
		}
		if _, err := s.out.Write(s.frames.Data); err != nil {
			return at, err
		}
	}
	return len(p), nil
}
