package column

import (
	"encoding/binary"
	"slices"

	"github.com/eskerdb/esker/internal/fault"
)

// AppendBatch appends a batch in the form that spill files and messages use: the row count, then each
// vector's memory as it lies. It is never stored for good. [DecodeBatch] reads it, given the types.
func AppendBatch(dst []byte, a *Arena, batch Batch) []byte {
	dst = binary.AppendUvarint(dst, uint64(batch.Rows))
	for _, v := range batch.Columns {
		dst = v.Flatten(a).appendWire(dst, a)
	}
	return dst
}

func (v *Vector) appendWire(dst []byte, a *Arena) []byte {
	if dst = append(dst, Flag(v.nulls != nil)); v.nulls != nil {
		dst = append(dst, v.nulls...)
	}
	if v.offsets != nil {
		dst = append(dst, AsBytes(appendShifted(Alloc[uint32](a, v.rows+1)[:0], v.offsets, -v.offsets[0]))...)
	}
	switch v.Type.Layout() {
	case Bytes:
		return append(dst, v.data[v.offsets[0]:v.offsets[v.rows]]...)
	case List:
		return v.children[0].Slice(int(v.offsets[0]), int(v.offsets[v.rows])).appendWire(dst, a)
	}
	for _, field := range v.children {
		dst = field.appendWire(dst, a)
	}
	return append(dst, v.data...)
}

// DecodeBatch reads what [AppendBatch] wrote, into flat vectors that share no memory with data.
func DecodeBatch(a *Arena, types []*Type, data []byte) (Batch, error) {
	rows, n := binary.Uvarint(data)
	r := wireReader{arena: a, data: data[max(n, 0):], failed: n <= 0 || rows >= 1<<32}
	batch := Batch{Rows: int(rows), Columns: make([]*Vector, len(types))}
	for i, t := range types {
		batch.Columns[i] = r.vector(t, batch.Rows)
	}
	if r.failed || len(r.data) > 0 {
		return Batch{}, fault.New(fault.CorruptedData, "An encoded batch of rows is damaged")
	}
	return batch, nil
}

type wireReader struct {
	arena  *Arena
	data   []byte
	failed bool
}

func (r *wireReader) take(size int) []byte {
	if r.failed = r.failed || size > len(r.data); r.failed {
		return nil
	}
	taken := append(reserve(r.arena, []byte(nil), size), r.data[:size]...)
	r.data = r.data[size:]
	return taken
}

func (r *wireReader) vector(t *Type, rows int) *Vector {
	v := &Vector{Type: t, rows: rows}
	if r.failed = r.failed || len(r.data) == 0; r.failed {
		return v
	}
	hasNulls := r.data[0] != 0
	if r.data = r.data[1:]; hasNulls {
		v.nulls = r.take(rows)
		nonZeroBytes(v.nulls, v.nulls)
	}
	switch layout := t.Layout(); layout {
	case Bytes, List:
		v.offsets = viewAs[uint32](r.take(4 * (rows + 1)))
		if r.failed = r.failed || v.offsets[0] != 0 || !slices.IsSorted(v.offsets); r.failed {
			return v
		}
		if layout == Bytes {
			v.data = r.take(int(v.offsets[rows]))
		} else {
			v.children = []*Vector{r.vector(t.Elem, int(v.offsets[rows]))}
		}
	case Fields:
		for _, field := range t.Fields {
			v.children = append(v.children, r.vector(field, rows))
		}
	default:
		v.data = r.take(rows * layout.Width())
	}
	return v
}
