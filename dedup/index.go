package dedup

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// Index is a stored part's key index: a LevelDB table from key to row and version.
// Damage to it is an error with the code CORRUPTED_DATA, and never passes for an absent key.
type Index struct {
	// Name identifies the part in errors.
	Name string
	// Reader holds the index in its first Size bytes, and must allow concurrent reads.
	Reader io.ReaderAt
	Size   int64
	// Prefetch, if set, is told of all the ranges that a probe is about to read.
	Prefetch func(context.Context, []storage.Range) error
	// Min and Max let a probe pass over the part without reading. An empty Max is no bound.
	Min, Max []byte
	// Deleted holds the rows whose entries no longer count. It may be nil.
	Deleted *roaring.Bitmap
}

// The layout of a LevelDB table. Each block ends with a compression type and a checksum.
//
//	data blocks | filter block | meta block | directory block | footer
//
// goleveldb writes it. It is read here, since that library's reader makes one small read for
// each seek and trusts the lengths in the footer.
const (
	footerBytes  = 48
	tableMagic   = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	trailerBytes = 5
	// readBytes bounds a read of neighbouring blocks, so that they are searched while in cache.
	readBytes = 256 << 10
)

// handle locates a block, without its trailer.
type handle struct{ offset, length int64 }

func (h handle) end() int64 { return h.offset + h.length + trailerBytes }

// openIndex is an index whose directory, which maps keys to data blocks, has been read.
type openIndex struct {
	*Index
	directory []byte
	meta      handle
}

var errMalformed = errors.New("a block is malformed")

func (x *Index) damaged(cause error) error {
	return fault.New(fault.CorruptedData, "The key index of part %s is damaged: %w", x.Name, cause)
}

func (x *Index) isDeleted(row uint32) bool { return x.Deleted != nil && x.Deleted.Contains(row) }

func (x *Index) read(p []byte, offset int64) error {
	n, err := x.Reader.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return x.damaged(io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("read the key index of part %s: %w", x.Name, err)
}

func (x *Index) open() (*openIndex, error) {
	if x.Size < footerBytes {
		return nil, x.damaged(io.ErrUnexpectedEOF)
	}
	footer := make([]byte, footerBytes)
	if err := x.read(footer, x.Size-footerBytes); err != nil {
		return nil, err
	}
	meta, rest, metaOK := x.parseHandle(footer)
	directory, _, directoryOK := x.parseHandle(rest)
	// The footer has no checksum, so its handles must also lie where the writer puts them.
	if !metaOK || !directoryOK || !bytes.HasSuffix(footer, []byte(tableMagic)) ||
		meta.end() != directory.offset || directory.end() != x.Size-footerBytes {
		return nil, x.damaged(errors.New("its footer is malformed"))
	}
	data, err := x.readBlock(directory)
	return &openIndex{Index: x, directory: data, meta: meta}, err
}

func (x *Index) parseHandle(data []byte) (_ handle, rest []byte, ok bool) {
	offset, n := binary.Uvarint(data)
	if n <= 0 {
		return handle{}, nil, false
	}
	length, m := binary.Uvarint(data[n:])
	h := handle{int64(offset), int64(length)}
	if size := uint64(x.Size); m <= 0 || offset > size || length > size || h.end() > x.Size {
		return handle{}, nil, false
	}
	return h, data[n+m:], true
}

func (x *Index) readBlock(h handle) ([]byte, error) {
	data := make([]byte, h.length+trailerBytes)
	if err := x.read(data, h.offset); err != nil {
		return nil, err
	}
	return x.verify(data)
}

// verify checks a block against its trailer and returns it without.
func (x *Index) verify(data []byte) ([]byte, error) {
	end := len(data) - trailerBytes
	if util.NewCRC(data[:end+1]).Value() != binary.LittleEndian.Uint32(data[end+1:]) {
		return nil, x.damaged(errors.New("a block's checksum does not match"))
	}
	if data[end] != 0 {
		return nil, x.damaged(errors.New("a block is compressed"))
	}
	return data[:end], nil
}

// filterHandle locates the filter block.
func (x *openIndex) filterHandle() (handle, error) {
	data, err := x.readBlock(x.meta)
	if err != nil {
		return handle{}, err
	}
	var meta cursor
	meta.reset(data)
	if name := []byte("filter." + bloom.Name()); meta.seek(name) && bytes.Equal(meta.key, name) {
		if h, _, ok := x.parseHandle(meta.value); ok {
			return h, nil
		}
	}
	return handle{}, x.damaged(errors.New("it has no filter"))
}

// filterBlock holds a bloom filter for each stretch of the table in which data blocks start:
//
//	filters | their offsets (4 each) | offset of the offsets (4) | log2 of the stretch (1)
type filterBlock []byte

// forBlock returns the filter of the data block at an offset. An empty block has none.
func (f filterBlock) forBlock(offset int64) (_ []byte, ok bool) {
	end := int64(len(f) - 1)
	if end < 4 {
		return nil, false
	}
	at := int64(binary.LittleEndian.Uint32(f[end-4:])) + 4*(offset>>f[end])
	if at+8 > end {
		return nil, false
	}
	from, to := int64(binary.LittleEndian.Uint32(f[at:])), int64(binary.LittleEndian.Uint32(f[at+4:]))
	if from >= to || to > end {
		return nil, false
	}
	return f[from:to], true
}

// splitValue returns an entry's row and version.
func splitValue(value []byte) (row uint32, version []byte, ok bool) {
	if len(value) < rowBytes {
		return 0, nil, false
	}
	return binary.LittleEndian.Uint32(value), value[rowBytes:], true
}
