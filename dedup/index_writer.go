package dedup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/table"
)

// NoRow stands, in a list of row numbers, for a row that was left out.
const NoRow = math.MaxUint32

const (
	// blockBytes trades the bytes read for one key against the size of the block directory.
	blockBytes = 4096
	// An entry's value is its row, little-endian, and then its version.
	rowBytes       = 4
	writeBuffering = 64 << 10
)

var tableOptions = &opt.Options{BlockSize: blockBytes, Compression: opt.NoCompression, Filter: bloom}

// Summary describes an index that has been written.
type Summary struct {
	// Size is in bytes.
	Size int64
	Keys int
	// Min and Max are the least and the greatest key.
	Min, Max []byte
}

// WriteIndex writes the key index of a part that holds rows of the batch. placed gives, for each
// row of the batch, its number in the part or [NoRow]. If nil, the rows keep their numbers.
func (s *Sorted) WriteIndex(w io.Writer, placed []uint32) (Summary, error) {
	rows := s.Rows
	if placed != nil {
		rows = make([]uint32, len(s.Rows))
		for i, row := range s.Rows {
			rows[i] = placed[row]
		}
	}
	out := newIndexWriter(w)
	for i, row := range rows {
		if row == NoRow {
			continue
		}
		if err := out.add(s.Keys.At(i), row, s.version(i)); err != nil {
			return Summary{}, err
		}
	}
	return out.close()
}

type indexWriter struct {
	buffer  *bufio.Writer
	table   *table.Writer
	value   []byte
	summary Summary
}

func newIndexWriter(w io.Writer) *indexWriter {
	buffer := bufio.NewWriterSize(w, writeBuffering)
	return &indexWriter{buffer: buffer, table: table.NewWriter(buffer, tableOptions)}
}

func (w *indexWriter) add(key []byte, row uint32, version []byte) error {
	w.value = append(binary.LittleEndian.AppendUint32(w.value[:0], row), version...)
	if err := w.table.Append(key, w.value); err != nil {
		return fmt.Errorf("write key index: %w", err)
	}
	if w.summary.Keys++; w.summary.Keys == 1 {
		w.summary.Min = bytes.Clone(key)
	}
	w.summary.Max = append(w.summary.Max[:0], key...)
	return nil
}

func (w *indexWriter) close() (Summary, error) {
	err := w.table.Close()
	if err == nil {
		err = w.buffer.Flush()
	}
	if err != nil {
		return Summary{}, fmt.Errorf("write key index: %w", err)
	}
	w.summary.Size = int64(w.table.BytesLen())
	return w.summary, nil
}
