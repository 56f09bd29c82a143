package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/hashtable"
)

// maxDictionarySize is the bytes of distinct strings past which the rest of a chunk is written plain.
const maxDictionarySize = 1 << 20

// chunkWriter collects one leaf's pages for a row group.
type chunkWriter struct {
	levels     levels
	chunk      meta.ColumnMetaData
	dictionary hashtable.Table
	pages      []byte
	scratch    []byte
}

func (c *chunkWriter) addPage(a *column.Arena, present *column.Vector, e entries) error {
	data, repetitionErr := appendLevels(c.scratch[:0], e.repetitions, c.levels.repetition)
	data, definitionErr := appendLevels(data, e.definitions, c.levels.definition)
	data, encoding, err := c.appendValues(a, data, present)
	if err := cmp.Or(repetitionErr, definitionErr, err); err != nil {
		return err
	}
	missing := int64(len(e.definitions) - present.Len())
	c.scratch, c.chunk.NumValues, c.chunk.Statistics.NullCount = data, c.chunk.NumValues+int64(len(e.definitions)), c.chunk.Statistics.NullCount+missing
	c.pages, err = c.appendPage(a, c.pages, data, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(meta.DataPageHeader{
		NumValues: int32(len(e.definitions)), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: missing},
	})})
	return err
}

func appendLevels(dst, values []uint8, greatest uint8) ([]byte, error) {
	if greatest == 0 {
		return dst, nil
	}
	encoded, err := (&rle.Encoding{BitWidth: bits.Len8(greatest)}).EncodeLevels(nil, values)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(encoded))), encoded...), err
}

func (c *chunkWriter) appendValues(a *column.Arena, dst []byte, v *column.Vector) (_ []byte, _ meta.Encoding, err error) {
	switch physical := c.chunk.Type; {
	case physical == meta.ByteArray:
		return c.appendStrings(a, dst, v)
	case physical == meta.FixedLenByteArray:
		return append(dst, columnar.ToBytes(a, v)...), meta.Plain, nil
	case physical == meta.Boolean:
		packed := column.AllocZeroed[byte](a, (v.Len()+7)/8)
		for i, flag := range v.Truth(a) {
			packed[i/8] |= flag << (i % 8)
		}
		return append(dst, packed...), meta.Plain, nil
	case physical == meta.Int32:
		v = cast.Numbers(a, v, column.Int32)
	case v.Type.IsDateTime():
		if v, err = columnar.Ticks(a, v, timestampScale(v.Type)); err != nil {
			return nil, 0, err
		}
	}
	return append(dst, v.Raw()...), meta.Plain, nil
}

func (c *chunkWriter) appendStrings(a *column.Arena, dst []byte, v *column.Vector) ([]byte, meta.Encoding, error) {
	if v.Type.IsEnum() {
		names := column.NewBuilder(a, column.String, v.Len())
		for row := range v.Len() {
			name, _ := v.Type.EnumName(int16(v.Int64(row)))
			names.AppendString(name)
		}
		v = names.Vector()
	}
	if c.dictionary == nil {
		c.dictionary = hashtable.NewTable(column.String)
	}
	if v.Len() == 0 || c.dictionary.Keys().Size() > maxDictionarySize {
		return appendPlainStrings(dst, v), meta.Plain, nil
	}
	ids := column.Alloc[uint32](a, v.Len())
	c.dictionary.Insert(a, v, nil, ids)
	width := max(1, bits.Len(uint(c.dictionary.Len()-1)))
	encoded, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, column.Values[int32](column.FromValues(column.UInt32, ids)))
	return append(append(dst, byte(width)), encoded...), meta.RLEDictionary, err
}

func appendPlainStrings(dst []byte, v *column.Vector) []byte {
	offsets, data := v.Strings()
	for row, end := range offsets[1:] {
		dst = append(binary.LittleEndian.AppendUint32(dst, end-offsets[row]), data[offsets[row]:end]...)
	}
	return dst
}

func (c *chunkWriter) appendPage(a *column.Arena, dst, data []byte, header meta.PageHeader) ([]byte, error) {
	if len(data) > maxPageSize {
		return nil, fault.New(fault.TooLargeStringSize, "A page of Parquet output would have %d bytes, which is more than %d", len(data), maxPageSize)
	}
	stored, err := compress(column.Alloc[byte](a, len(data)+len(data)/4+64), data, c.chunk.Codec)
	if err != nil {
		return nil, err
	}
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(data)), int32(len(stored)), int32(crc32.ChecksumIEEE(stored))
	front, err := thrift.Marshal(&thrift.CompactProtocol{}, &header)
	c.chunk.TotalUncompressedSize += int64(len(front) + len(data))
	return append(append(dst, front...), stored...), err
}

// finish ends the chunk, and returns its description and its bytes, which must go at that offset.
func (c *chunkWriter) finish(a *column.Arena, offset int64) (_ meta.ColumnMetaData, _ [][]byte, err error) {
	var dictionary []byte
	c.chunk.Encoding = []meta.Encoding{meta.Plain, meta.RLE}
	if c.dictionary != nil && c.dictionary.Len() > 0 {
		c.chunk.Encoding, c.chunk.DictionaryPageOffset = append(c.chunk.Encoding, meta.RLEDictionary), offset
		dictionary, err = c.appendPage(a, nil, appendPlainStrings(c.scratch[:0], c.dictionary.Keys()), meta.PageHeader{
			Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{NumValues: int32(c.dictionary.Len())}),
		})
		c.dictionary.Reset()
	}
	chunk, pages := c.chunk, c.pages
	chunk.DataPageOffset, chunk.TotalCompressedSize = offset+int64(len(dictionary)), int64(len(dictionary)+len(pages))
	c.chunk, c.pages = meta.ColumnMetaData{Type: chunk.Type, PathInSchema: chunk.PathInSchema, Codec: chunk.Codec}, pages[:0]
	return chunk, [][]byte{dictionary, pages}, err
}

var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
})

// compress uses dst, which must have room for the worst case, as it needs to.
func compress(dst, src []byte, codec meta.CompressionCodec) ([]byte, error) {
	switch codec {
	case meta.Snappy:
		return s2.EncodeSnappy(dst, src), nil
	case meta.Lz4Raw:
		size, err := lz4.CompressBlock(src, dst, nil)
		return dst[:size], err
	case meta.Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(src, dst[:0]), nil
	case meta.Gzip, meta.Brotli:
		out := bytes.NewBuffer(dst[:0])
		stream, err := compression.NewWriter(out, streamMethods[codec])
		if err != nil {
			return nil, err
		}
		_, err = stream.Write(src)
		err = cmp.Or(err, stream.Close())
		return out.Bytes(), err
	}
	return src, nil
}
