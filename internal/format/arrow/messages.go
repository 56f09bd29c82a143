package arrow

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	fileMagic       = "ARROW1"
	continuation    = 0xFFFFFFFF
	maxMetadataSize = 64 << 20
	maxBodySize     = 2 << 30
)

// messages passes an input's messages to the library, each once it is whole and plausible: the
// library allocates for any length that it is told. A file is read as the stream that it contains.
type messages struct {
	in      *bufio.Reader
	started bool
	isFile  bool
	ready   bytes.Buffer
	budget  budget
	err     error
}

// budget is an allocator that refuses what is out of all proportion to the last message.
type budget struct {
	left int
	// used is the bytes of the last message and its buffers.
	used int
	held memory.Holding
	// refusal is kept here because the library words a panic its own way.
	refusal error
}

func (b *budget) charge(size int) {
	b.used += size
	if b.refusal = b.held.ResizeScratch(b.used); b.refusal != nil {
		panic(b.refusal)
	}
}

func (b *budget) Allocate(size int) []byte { return b.Reallocate(size, nil) }
func (b *budget) Free([]byte)              {}

func (b *budget) Reallocate(size int, old []byte) []byte {
	if b.left -= size; size < 0 || b.left < 0 {
		panic(damaged("a buffer claims %d bytes", size))
	}
	b.charge(size)
	buffer := column.AsBytes(make([]uint64, (size+7)/8))[:size]
	copy(buffer, old)
	return buffer
}

// explain returns the error to report for one of the library's, which may be nil.
func (m *messages) explain(err error) error {
	switch {
	case m.err != nil && m.err != io.EOF: //nolint:errorlint // next returns it bare
		return m.err
	case m.budget.refusal != nil:
		return m.budget.refusal
	case err != nil:
		return damaged("%v", err)
	}
	return nil
}

func (m *messages) Read(dst []byte) (int, error) {
	if m.ready.Len() == 0 && m.err == nil {
		m.err = m.next()
	}
	if m.err != nil {
		return 0, m.err
	}
	return m.ready.Read(dst)
}

// take adds bytes of the input to those that are ready, and returns them. Memory grows only as they arrive.
func (m *messages) take(size int64) ([]byte, error) {
	before := m.ready.Len()
	if _, err := io.CopyN(&m.ready, m.in, size); err != nil {
		return nil, format.ReadFailure(err)
	}
	return m.ready.Bytes()[before:], nil
}

func (m *messages) takeWord() (uint32, error) {
	word, err := m.take(4)
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint32(word), nil
}

func (m *messages) skipMagic() {
	if start, _ := m.in.Peek(len(fileMagic)); string(start) != fileMagic {
		return
	}
	m.isFile = true
	_, _ = m.in.Discard(8) // the next read meets the same error
	for word, _ := m.in.Peek(4); string(word) == "\x00\x00\x00\x00"; word, _ = m.in.Peek(4) {
		_, _ = m.in.Discard(4)
	}
}

func (m *messages) next() (err error) {
	defer blameData(&err)
	if !m.started {
		m.started = true
		m.skipMagic()
	}
	if _, err := m.in.Peek(1); err == io.EOF && !m.isFile {
		return io.EOF // a stream may end without saying so
	}
	size, err := m.takeWord()
	if size == continuation {
		size, err = m.takeWord()
	}
	switch {
	case err != nil:
		return err
	case size == 0:
		return m.finish()
	case size > maxMetadataSize:
		return fault.New(fault.IncorrectData, "The data is not Arrow, or is damaged: a message claims %d bytes of metadata", size)
	}
	metadata, err := m.take(int64(size))
	if err != nil {
		return err
	}
	body := checkMessage(slices.Clip(metadata))
	if body < 0 || body > maxBodySize {
		return damaged("a message claims a body of %d bytes, and the most allowed is %d", body, maxBodySize)
	}
	const anyMessage, greatestRatio, most = 256 << 20, 1024, 4 * maxBodySize
	m.budget.left, m.budget.used = min(anyMessage+greatestRatio*int(body), most), 0
	m.budget.charge(int(body))
	_, err = m.take(body)
	return err
}

// finish checks what follows the end of the stream: a file's footer, or else nothing.
func (m *messages) finish() error {
	m.ready.Reset()
	if _, err := m.ready.ReadFrom(io.LimitReader(m.in, maxMetadataSize)); err != nil {
		return format.ReadFailure(err)
	}
	switch {
	case m.isFile && !bytes.HasSuffix(m.ready.Bytes(), []byte(fileMagic)):
		return damaged("the file does not end with %s", fileMagic)
	case !m.isFile && m.ready.Len() > 0:
		return damaged("more data follows the end of the stream")
	}
	return io.EOF
}

// The places of fields in the tables of Arrow's metadata.
const (
	messageKind, messageHeader, messageBody, messageMetadata = 6, 8, 10, 12
	schemaFields, schemaMetadata                             = 6, 8
	fieldKind, fieldType                                     = 8, 10
	fieldChildren, fieldMetadata                             = 14, 16
	unionTypeIDs                                             = 6

	kindSchema, kindUnion = 1, 14
)

// checkMessage returns the size of a message's body. It panics if the metadata's lists or depth exceed what its bytes can hold.
func checkMessage(metadata []byte) int64 {
	c := checker{left: len(metadata)}
	message := flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}
	c.count(message, messageMetadata)
	if message.GetByteSlot(messageKind, 0) == kindSchema {
		schema := child(message, messageHeader)
		c.count(schema, schemaMetadata)
		c.fields(schema, schemaFields, 0)
	}
	return message.GetInt64Slot(messageBody, 0)
}

func child(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (table flatbuffers.Table) {
	parent.Union(&table, flatbuffers.UOffsetT(parent.Offset(slot)))
	return table
}

type checker struct{ left int }

// count returns the length of a list, each of whose items takes four bytes at least.
func (c *checker) count(table flatbuffers.Table, slot flatbuffers.VOffsetT) int {
	at := flatbuffers.UOffsetT(table.Offset(slot))
	if at == 0 {
		return 0
	}
	count := table.VectorLen(at)
	if c.left -= 4 * count; c.left < 0 {
		panic(damaged("its metadata has a list of %d items, which is too long for it", count))
	}
	return count
}

func (c *checker) fields(parent flatbuffers.Table, slot flatbuffers.VOffsetT, depth int) {
	if depth > columnar.MaxDepth {
		panic(fault.New(fault.TooDeepRecursion, "The Arrow schema nests more than %d deep", columnar.MaxDepth))
	}
	for i := range c.count(parent, slot) {
		field := parent
		field.Pos = parent.Indirect(parent.Vector(flatbuffers.UOffsetT(parent.Offset(slot))) + flatbuffers.UOffsetT(4*i))
		if c.count(field, fieldMetadata); field.GetByteSlot(fieldKind, 0) == kindUnion {
			c.count(child(field, fieldType), unionTypeIDs)
		}
		c.fields(field, fieldChildren, depth+1)
	}
}
