package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	spoolInMemory = 32 << 20 // a longer stream goes to a temporary file
	tailSize      = 64 << 10 // read at first, in the hope that it holds the footer
	maxFooterSize = 256 << 20
)

// file is an open input and its footer.
type file struct {
	at      io.ReaderAt
	size    int64
	spooled bool
	temp    *os.File
	footer  meta.FileMetaData
	root    *node
	budget  *memory.Budget
}

func open(in format.Input) (_ *file, err error) {
	f := &file{at: in.At, size: in.Size, spooled: in.At == nil}
	if f.spooled {
		err = f.spool(in.Reader)
	}
	if err == nil {
		err = f.readFooter()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *file) close() {
	if f.budget.Close(); f.temp != nil {
		_ = f.temp.Close() // it is unlinked, and was only read since it was written
	}
}

// spool keeps a stream, since the footer that describes it comes last.
func (f *file) spool(stream io.Reader) error {
	var head bytes.Buffer
	if _, err := head.ReadFrom(io.LimitReader(stream, spoolInMemory)); err != nil {
		return format.ReadFailure(err)
	}
	if f.at, f.size = bytes.NewReader(head.Bytes()), int64(head.Len()); f.size < spoolInMemory {
		return nil
	}
	temp, err := os.CreateTemp("", "esker-parquet-")
	if err == nil {
		f.at, f.temp = temp, temp
		err = os.Remove(temp.Name())
	}
	if err != nil {
		return fault.New(fault.CannotOpenFile, "Cannot make a temporary file for Parquet data: %w", err)
	}
	if f.size, err = io.Copy(temp, io.MultiReader(&head, stream)); err != nil {
		return format.ReadFailure(err)
	}
	return nil
}

// readAhead returns how far ahead each of that many columns reads: fewer requests, against memory.
func (f *file) readAhead(columns int) int {
	const least, most, together = 128 << 10, 4 << 20, 64 << 20
	if f.spooled {
		return least
	}
	return max(least, min(together/columns, most))
}

func (f *file) readAt(dst []byte, offset int64) error {
	if n, err := f.at.ReadAt(dst, offset); n < len(dst) {
		return format.ReadFailure(err)
	}
	return nil
}

func (f *file) readFooter() error {
	const frame = int64(2*len(magic) + 4)
	tail := make([]byte, min(f.size, tailSize))
	if err := f.readAt(tail, f.size-int64(len(tail))); err != nil {
		return err
	}
	if bytes.HasSuffix(tail, []byte("PARE")) {
		return unsupported("encryption")
	}
	if f.size < frame || !bytes.HasSuffix(tail, []byte(magic)) {
		return fault.New(fault.IncorrectData, "The data is not Parquet, or was cut short: its %d bytes do not end with %s", f.size, magic)
	}
	tail = tail[:len(tail)-len(magic)]
	tail, size := tail[:len(tail)-4], int64(binary.LittleEndian.Uint32(tail[len(tail)-4:]))
	if size > min(f.size-frame, maxFooterSize) {
		return damaged("its footer claims %d bytes, in a file of %d", size, f.size)
	}
	if size > int64(len(tail)) {
		tail = make([]byte, size)
		if err := f.readAt(tail, f.size-8-size); err != nil {
			return err
		}
	}
	_, err := decodeThrift(tail[int64(len(tail))-size:], &f.footer)
	if err != nil {
		return damaged("its footer cannot be read: %v", err)
	}
	leaves := 0
	if f.root, leaves, err = parseSchema(f.footer.Schema); err != nil {
		return err
	}
	return f.checkGroups(leaves)
}

func (f *file) checkGroups(leaves int) error {
	rows := int64(0)
	for i, group := range f.footer.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 || len(group.Columns) != leaves {
			return damaged("row group %d has %d rows and %d columns, and the schema %d columns", i+1, group.NumRows, len(group.Columns), leaves)
		}
	}
	f.footer.NumRows = rows
	return nil
}

// decodeThrift reads a structure off the front of data, and returns its size. It shares data's memory.
func decodeThrift[T meta.FileMetaData | meta.PageHeader](data []byte, into *T) (int, error) {
	// The decoder allocates for whatever length a list claims, and recurses as deep as the data
	// says, so a dry run goes first.
	var protocol thrift.CompactProtocol
	dry := protocol.NewReaderFromBytes(data)
	if err := skipThrift(dry, thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	return dry.BytesRead(), thrift.Unmarshal(&protocol, data[:dry.BytesRead()], into)
}

func skipThrift(r thrift.Reader, kind thrift.Type, depth int) (err error) {
	switch {
	case depth > columnar.MaxDepth:
		return errors.New("it nests too deeply")
	case kind == thrift.TRUE, kind == thrift.FALSE, kind == thrift.I8:
		_, err = r.ReadInt8()
	case kind == thrift.I16, kind == thrift.I32, kind == thrift.I64:
		_, err = r.ReadInt64()
	case kind == thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case kind == thrift.BINARY:
		_, err = r.ReadBytes()
	case kind == thrift.LIST:
		var list thrift.List
		for list, err = r.ReadList(); err == nil && list.Size > 0; list.Size-- {
			err = skipThrift(r, list.Type, depth+1)
		}
	case kind == thrift.STRUCT:
		return skipThriftFields(r, depth)
	default:
		return fmt.Errorf("it has a value of unknown type %d", kind)
	}
	return err
}

func skipThriftFields(r thrift.Reader, depth int) error {
	for {
		field, err := r.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue
		}
		if err := skipThrift(r, field.Type, depth+1); err != nil {
			return err
		}
	}
}
