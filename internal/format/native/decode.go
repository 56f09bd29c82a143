package native

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
)

// What a block may claim. Memory is taken only as the bytes arrive.
const (
	maxColumns   = 1 << 20
	maxRows      = 1 << 28
	maxName      = 1 << 20
	maxBlockSize = 2 << 30
	// A column up to this size is read straight into place; a larger one is moved as it grows.
	trustedSize = 16 << 20
)

// Decoder reads Native blocks, and no byte past one. It serves one goroutine.
type Decoder struct {
	in        *bufio.Reader
	revision  int
	maxString int
	arena     *column.Arena
	room      int // left in the block
	rows      int64
	types     []parsedType // of the last block, which the next usually repeats
}

type parsedType struct {
	name string
	typ  *column.Type
}

// NewDecoder returns a decoder for a client of that protocol revision, or 0 for a file or an HTTP body.
func NewDecoder(in *bufio.Reader, revision int) *Decoder {
	return &Decoder{in: in, revision: revision, maxString: format.MaxRowSize(nil)}
}

// Block reads the next block, or returns [io.EOF] if the input ends before it. LowCardinality
// columns come dictionary-coded. See [format.Adapter] to fit the block to a table.
func (d *Decoder) Block(a *column.Arena) (schema column.Schema, batch column.Batch, err error) {
	if _, err := d.in.Peek(1); err == io.EOF {
		return nil, batch, io.EOF
	} else if err != nil {
		return nil, batch, format.ReadFailure(err)
	}
	place := "its header"
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w (in the Native block after row %d, %s)", err, d.rows, place)
		}
	}()
	// The readers below panic with their error, which keeps a check off every field.
	defer fault.Recover(&err)
	if d.arena, d.room = a, maxBlockSize; d.revision > 0 {
		d.skipInfo()
	}
	columns, rows := d.count(maxColumns, "columns"), d.count(maxRows, "rows")
	if columns == 0 && rows > 0 {
		fail(fault.IncorrectData, "A block has %d rows and no columns", rows)
	}
	for i := range columns {
		name := d.name()
		place = "column " + name
		t := d.columnType(i)
		schema, batch.Columns = append(schema, column.Field{Name: name, Type: t}), append(batch.Columns, d.column(t, rows))
	}
	batch.Rows, d.rows = rows, d.rows+int64(rows)
	return schema, batch, nil
}

func fail(code fault.Code, message string, args ...any) { panic(fault.New(code, message, args...)) }

func check(err error) {
	if err != nil {
		err = format.ReadFailure(err)
		fail(fault.CodeOf(err), "%w", err)
	}
}

func (d *Decoder) skipInfo() {
	for {
		switch field := d.count(maxColumns, "block info fields"); field {
		case 0:
			return
		case 1:
			d.bytes(1)
		case 2:
			d.bytes(4)
		default:
			fail(fault.IncorrectData, "Unknown block info field %d", field)
		}
	}
}

func (d *Decoder) count(limit int, what string) int {
	value, err := binary.ReadUvarint(d.in)
	check(err)
	return bounded(value, limit, what)
}

func bounded(value uint64, limit int, what string) int {
	if value > uint64(limit) {
		fail(fault.IncorrectData, "The data claims %d %s, and the limit is %d", value, what, limit)
	}
	return int(value)
}

func (d *Decoder) word() uint64 {
	word, err := d.in.Peek(8)
	check(err)
	value := binary.LittleEndian.Uint64(word)
	_, _ = d.in.Discard(8) // they are buffered
	return value
}

func (d *Decoder) name() string { return string(d.bytes(d.count(maxName, "bytes in a name"))) }

func (d *Decoder) spend(size int) {
	if d.room -= size; d.room < 0 {
		fail(fault.IncorrectData, "A block is larger than the limit of %d MiB", maxBlockSize>>20)
	}
}

// aligned returns memory that any fixed-width layout can view.
func (d *Decoder) aligned(size int) []byte {
	return column.AsBytes(column.Alloc[uint64](d.arena, (size+7)/8))[:size]
}

func (d *Decoder) bytes(size int) []byte {
	d.spend(size)
	var data []byte
	for len(data) < size {
		grown := d.aligned(min(size, max(trustedSize, 4*len(data))))
		_, err := io.ReadFull(d.in, grown[copy(grown, data):])
		check(err)
		data = grown
	}
	return data
}

func (d *Decoder) columnType(i int) *column.Type {
	name := d.name()
	if i == len(d.types) {
		d.types = append(d.types, parsedType{})
	}
	if d.types[i].typ == nil || d.types[i].name != name {
		t, err := column.ParseType(name)
		check(err)
		check(checkType(t))
		d.types[i] = parsedType{name, t}
	}
	if d.revision >= revisionWithCustomSerialization && d.bytes(1)[0] != 0 {
		fail(fault.NotImplemented, "Custom (sparse) serialization is not supported")
	}
	return d.types[i].typ
}

func (d *Decoder) column(t *column.Type, rows int) *column.Vector {
	for i := 0; rows > 0 && i < dictionaries(t); i++ {
		if version := d.word(); version != dictionaryVersion {
			fail(fault.IncorrectData, "Unknown LowCardinality version %d", version)
		}
	}
	return d.vector(t, rows)
}
