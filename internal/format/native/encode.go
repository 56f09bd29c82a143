package native

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
)

// Encoder writes Native blocks of one schema. It serves one goroutine.
type Encoder struct {
	schema    column.Schema
	typeNames []string
	revision  int
	arena     column.Arena
}

// NewEncoder returns an encoder for a client of that protocol revision, or 0 for a file.
func NewEncoder(schema column.Schema, revision int) (*Encoder, error) {
	return &Encoder{schema: schema, typeNames: format.TypeNames(schema), revision: revision}, checkSchema(schema)
}

// AppendBlock appends a batch as one block. With no rows it needs no columns, and is a header.
func (e *Encoder) AppendBlock(dst []byte, batch column.Batch) []byte {
	defer e.arena.Free()
	if e.revision > 0 {
		dst = append(dst, "\x01\x00\x02\xff\xff\xff\xff\x00"...) // not overflows, bucket -1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(e.schema))), uint64(batch.Rows))
	for i, field := range e.schema {
		dst = appendString(appendString(dst, []byte(field.Name)), []byte(e.typeNames[i]))
		if e.revision >= revisionWithCustomSerialization {
			dst = append(dst, 0)
		}
		if batch.Rows > 0 {
			for range dictionaries(field.Type) {
				dst = binary.LittleEndian.AppendUint64(dst, dictionaryVersion)
			}
			dst = e.appendColumn(dst, field.Type, batch.Columns[i])
		}
	}
	return dst
}

func appendString(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (e *Encoder) appendColumn(dst []byte, t *column.Type, v *column.Vector) []byte {
	if v.Len() == 0 {
		return dst
	}
	if t.LowCardinality {
		return e.appendDictionary(dst, t, v)
	}
	if v = v.Flatten(&e.arena); t.Nullable {
		if v.Nulls() == nil {
			dst = append(dst, make([]byte, v.Len())...)
		}
		dst = append(dst, v.Nulls()...)
	}
	return e.appendValues(dst, t, v)
}

func (e *Encoder) appendValues(dst []byte, t *column.Type, v *column.Vector) []byte {
	switch t.Kind {
	case column.KindString:
		offsets, data := v.Strings()
		dst = slices.Grow(dst, v.Size())
		for i, end := range offsets[1:] {
			dst = appendString(dst, data[offsets[i]:end])
		}
		return dst
	case column.KindFixedString:
		offsets, data := v.Strings()
		return append(dst, data[offsets[0]:offsets[v.Len()]]...)
	case column.KindArray, column.KindMap:
		offsets, elems := v.TightList(&e.arena)
		for _, end := range offsets[1:] {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(end))
		}
		return e.appendColumn(dst, t.Elem, elems)
	case column.KindTuple, column.KindNothing:
		if len(t.Fields) == 0 {
			return append(dst, slices.Repeat([]byte{'0'}, v.Len())...)
		}
		for i, field := range v.Fields() {
			dst = e.appendColumn(dst, t.Fields[i], field)
		}
		return dst
	}
	if dst = append(dst, v.Raw()...); t.Kind == column.KindIPv6 {
		swapIPv6(dst[len(dst)-len(v.Raw()):])
	}
	return dst
}

// swapIPv6 turns addresses from numbers into network order, or back.
func swapIPv6(addresses []byte) {
	for address := range slices.Chunk(addresses, 16) {
		slices.Reverse(address)
	}
}

// appendDictionary writes the distinct values of v, after NULL's place and the default as
// clients expect, and then the codes.
func (e *Encoder) appendDictionary(dst []byte, t *column.Type, v *column.Vector) []byte {
	keys := column.NewBuilder(&e.arena, t.Base(), 0)
	for range 1 + column.Flag(t.Nullable) {
		keys.AppendDefault()
	}
	codes := e.encodeKeys(keys, v)
	widthLog := uint64(0)
	for ; widthLog < 2 && keys.Len() > math.MaxUint8<<(8*widthLog); widthLog++ {
	}
	dst = binary.LittleEndian.AppendUint64(dst, hasOwnKeys|updatesDictionary|widthLog)
	dst = e.appendValues(binary.LittleEndian.AppendUint64(dst, uint64(keys.Len())), keys.Type(), keys.Vector())
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(codes)))
	for _, code := range codes {
		dst = binary.LittleEndian.AppendUint32(dst, code)[:len(dst)+1<<widthLog]
	}
	return dst
}

// encodeKeys looks up each entry of v's own dictionary once, and adds the new ones to keys.
func (e *Encoder) encodeKeys(keys *column.Builder, v *column.Vector) []uint32 {
	known := map[string]uint32{keyOf(keys.Vector(), 0): uint32(keys.Len() - 1)}
	byEntry := column.AllocZeroed[uint32](&e.arena, v.Base().Len()) // the code plus one
	codes := column.Alloc[uint32](&e.arena, v.Len())
	for row := range codes {
		base, entry := v.Resolve(row)
		if byEntry[entry] == 0 {
			code, ok := known[keyOf(base, entry)]
			if base.IsNull(entry) {
				code = 0
			} else if !ok {
				code = uint32(keys.Len())
				known[keyOf(base, entry)] = code
				keys.AppendRow(base, entry)
			}
			byEntry[entry] = code + 1
		}
		codes[row] = byEntry[entry] - 1
	}
	return codes
}

func keyOf(v *column.Vector, row int) string {
	if width := v.Type.Width(); width > 0 {
		return column.AsString(v.Raw()[row*width:][:width])
	}
	return column.AsString(v.Bytes(row))
}
