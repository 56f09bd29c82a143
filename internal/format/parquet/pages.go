package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	maxPageSize = 1 << 30
	padding     = 64 // spare capacity after a page, which unpacking a last, short group of bits may read
)

// pages reads the pages of one column chunk.
type pages struct {
	file  *file
	chunk *meta.ColumnMetaData
	ahead int // bytes that each read takes beyond those needed

	started   sync.Once
	err       error
	next, end int64  // what is left to fetch
	fetched   []byte // what is left to parse
	buffer    []byte // holds fetched
	page      []byte
	held      memory.Holding
}

// start fetches the first bytes. It may be called ahead of time, from any goroutine.
func (p *pages) start() {
	p.started.Do(func() {
		defer fault.Recover(&p.err)
		p.next = p.chunk.DataPageOffset
		if first := p.chunk.DictionaryPageOffset; first > 0 && (first < p.next || p.next == 0) {
			p.next = first
		}
		size := p.chunk.TotalCompressedSize
		if p.end = p.next + size; p.next < int64(len(magic)) || p.next > p.file.size || size < 0 || size > p.file.size-p.next {
			p.err = damaged("%d bytes at offset %d lie outside a file of %d", size, p.next, p.file.size)
			return
		}
		p.err = p.fetch(1)
	})
}

// fetch makes that many bytes ready to parse, if the chunk has them.
func (p *pages) fetch(size int) error {
	if len(p.fetched) >= size || p.next == p.end {
		return nil
	}
	kept, added := len(p.fetched), int(min(int64(size-len(p.fetched)+p.ahead), p.end-p.next))
	if cap(p.buffer) < kept+added {
		if err := p.charge(kept+added, cap(p.page)); err != nil {
			return err
		}
		p.buffer = make([]byte, kept+added)
	}
	copy(p.buffer, p.fetched)
	p.fetched, p.next = p.buffer[:kept+added], p.next+int64(added)
	return p.file.readAt(p.fetched[kept:], p.next-int64(added))
}

// charge counts buffers of those sizes, and the page's values once decoded.
func (p *pages) charge(fetched, page int) error { return p.held.Resize(fetched + 2*page) }

func (p *pages) readHeader() (*meta.PageHeader, error) {
	for wanted := 1; ; wanted = 2 * len(p.fetched) {
		if err := p.fetch(wanted); err != nil {
			return nil, err
		}
		header := &meta.PageHeader{}
		size, err := decodeThrift(p.fetched, header)
		if err == nil {
			p.fetched = p.fetched[size:]
			return header, nil
		}
		if p.next == p.end || !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, damaged("a page's header cannot be read: %v", err)
		}
	}
}

// read returns the next page, decompressed. It is valid until the next call, and may be overwritten.
func (p *pages) read() (*meta.PageHeader, []byte, error) {
	if p.start(); p.err != nil {
		return nil, nil, p.err
	}
	header, err := p.readHeader()
	if err != nil {
		return nil, nil, err
	}
	const smallPage = 1 << 20 // some writers understate a chunk's size
	stored, size := int(header.CompressedPageSize), int(header.UncompressedPageSize)
	if stored < 0 || int64(stored-len(p.fetched)) > p.end-p.next || size < 0 || int64(size) > min(maxPageSize, max(smallPage, p.chunk.TotalUncompressedSize)) {
		return nil, nil, damaged("a page claims %d bytes, %d when decompressed, which is more than its column has", stored, size)
	}
	if err := p.fetch(stored); err != nil {
		return nil, nil, err
	}
	data := p.fetched[:stored]
	if p.fetched = p.fetched[stored:]; header.CRC != 0 && crc32.ChecksumIEEE(data) != uint32(header.CRC) {
		return nil, nil, damaged("a page does not match its checksum")
	}
	if cap(p.page) < size+padding {
		if err := p.charge(cap(p.buffer), size); err != nil {
			return nil, nil, err
		}
		p.page = make([]byte, size+size/8+padding)
	}
	return header, p.page[:size], p.expand(p.page[:size], data, header)
}

func (p *pages) expand(dst, src []byte, header *meta.PageHeader) error {
	codec := p.chunk.Codec
	if v2 := header.DataPageHeaderV2.V; header.Type == meta.DataPageV2 { // its levels are never compressed
		plain := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || plain > min(len(dst), len(src)) {
			return damaged("a page's levels are longer than the page")
		}
		copy(dst, src[:plain])
		if dst, src = dst[plain:], src[plain:]; v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = meta.Uncompressed
		}
	}
	if len(dst) == 0 {
		return nil
	}
	if codec == meta.LZO || codec < 0 || codec > meta.Lz4Raw {
		return unsupported("the compression %s", codec)
	}
	size, err := decompress(dst[:len(dst):len(dst)], src, codec)
	if err == nil && size != len(dst) {
		err = fmt.Errorf("it has %d bytes, not %d", size, len(dst))
	}
	if err != nil {
		return damaged("a page of %s cannot be decompressed: %v", codec, err)
	}
	return nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress fills dst and returns the size of what src holds.
func decompress(dst, src []byte, codec meta.CompressionCodec) (int, error) {
	switch codec {
	case meta.Snappy:
		size, err := s2.DecodedLen(src)
		if err == nil && size == len(dst) {
			_, err = s2.Decode(dst, src)
		}
		return size, err
	case meta.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(src, dst[:0])
		return len(out), err
	case meta.Gzip, meta.Brotli:
		stream, err := compression.NewReader(bytes.NewReader(src), streamMethods[codec])
		if err != nil {
			return 0, err
		}
		return io.ReadFull(stream, dst)
	case meta.Lz4:
		if expandHadoopLZ4(dst, src) {
			return len(dst), nil
		}
		fallthrough
	case meta.Lz4Raw:
		return lz4.UncompressBlock(src, dst)
	}
	copy(dst, src)
	return len(src), nil
}

var streamMethods = map[meta.CompressionCodec]string{meta.Gzip: "gzip", meta.Brotli: "br"}

// expandHadoopLZ4 reads blocks that each follow their two sizes. Not every writer frames them so.
func expandHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > len(dst) || stored > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:stored], dst[:size]); err != nil || n != size {
			return false
		}
		dst, src = dst[size:], src[stored:]
	}
	return len(dst) == 0 && len(src) == 0
}
