package part

import (
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/eskerdb/esker/internal/column"
)

// A block is a method, then its encoded values as they are, or their size and their compressed form.
const (
	methodNone byte = iota
	methodLZ4
	methodZstd
)

// workspace is the scratch memory of one goroutine's encoding.
type workspace struct {
	arena   *column.Arena
	out     []byte // the block so far, uncompressed
	largest int    // the most values that any list in it has

	compressed []byte
	lz4        lz4.Compressor
	renumbered []uint32 // all zeros between uses
}

var workspaces = sync.Pool{New: func() any { return &workspace{arena: new(column.Arena)} }}

func takeWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.arena.Free()
	workspaces.Put(w)
}

// begin starts a block.
func (w *workspace) begin() { w.out, w.largest = append(w.out[:0], methodNone), 0 }

func (w *workspace) appendByte(b byte) { w.out = append(w.out, b) }

func (w *workspace) appendCount(n int) { w.out, w.largest = appendCount(w.out, n), max(w.largest, n) }

// The options are fixed, so neither can fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
)

// backoff spaces out the tries of something that keeps failing to pay.
type backoff struct {
	rest, pause int // turns to sit out, now and after the next failure
}

// rests spends a turn, and reports whether to sit it out.
func (b *backoff) rests() bool {
	b.rest = max(b.rest-1, -1)
	return b.rest >= 0
}

func (b *backoff) record(paid bool) {
	const longestPause = 16
	if paid {
		b.pause = 0
	} else {
		b.rest, b.pause = b.pause, min(2*b.pause+1, longestPause)
	}
}

// compression decides, block by block, whether a stream's compression pays.
type compression struct {
	zstd bool
	backoff
}

// frame returns the workspace's block in its stored form, valid until the next.
func (c *compression) frame(w *workspace, t *column.Type) []byte {
	const smallest = 64
	values := w.out[1:]
	if len(values) < smallest || c.rests() {
		return w.out
	}
	// Packed numbers decode several times faster than they decompress, so they must shrink more.
	goal := len(values) - len(values)/8
	if c.zstd {
		goal = len(values) - len(values)/32
	} else if t.Width() > 0 && t.Width() <= 8 {
		goal = len(values) * 2 / 3
	}
	paid := w.compress(values, c.zstd) && len(w.compressed) <= goal
	if c.record(paid); paid {
		return w.compressed
	}
	return w.out
}

func (w *workspace) compress(values []byte, useZstd bool) bool {
	if useZstd {
		w.compressed = zstdEncoder().EncodeAll(values, appendCount(append(w.compressed[:0], methodZstd), len(values)))
		return true
	}
	head := appendCount(append(w.compressed[:0], methodLZ4), len(values))
	if room := lz4.CompressBlockBound(len(values)); cap(head)-len(head) < room {
		head = append(make([]byte, 0, len(head)+room), head...)
	}
	size, err := w.lz4.CompressBlock(values, head[len(head):cap(head)])
	w.compressed = head[:len(head)+size]
	return err == nil && size > 0
}

// unframe leaves the decoder at a block's encoded values.
func (d *decoder) unframe() {
	method := d.byte()
	if method == methodNone {
		return
	}
	values := column.Alloc[byte](d.arena, d.count(d.largest))
	var size int
	var err error
	if method == methodLZ4 {
		size, err = lz4.UncompressBlock(d.data, values)
	} else {
		require(method == methodZstd, "its compression is unknown")
		var decoded []byte
		decoded, err = zstdDecoder().DecodeAll(d.data, values[:0])
		size, values = len(values), decoded
	}
	require(err == nil && size == len(values), "it does not decompress")
	d.data = values
}
