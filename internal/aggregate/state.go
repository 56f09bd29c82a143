package aggregate

import (
	"encoding/binary"

	"github.com/eskerdb/esker/internal/column"
)

// Tables keep states for good, so no state's form may change. Each is described beside its store,
// in these terms: a count is a uvarint, a flag is a byte of 0 or 1, a number is little-endian at
// its own width, text is a count and the bytes, and a value is as [column.Vector.Pack] has it.

// reader takes a state apart. Once it has failed it returns zeros.
type reader struct {
	data    []byte
	failed  bool
	scratch *column.Builder
}

// check fails the reader unless the condition holds, and reports whether all is well so far.
func (r *reader) check(condition bool) bool {
	if !condition {
		r.data, r.failed = nil, true
	}
	return !r.failed
}

func (r *reader) uvarint() uint64 {
	value, n := binary.Uvarint(r.data)
	if !r.check(n > 0) {
		return 0
	}
	r.data = r.data[n:]
	return value
}

// count reads how many items follow, each of at least one byte.
func (r *reader) count() int {
	n := r.uvarint()
	if !r.check(n <= uint64(len(r.data))) {
		return 0
	}
	return int(n)
}

func (r *reader) take(n int) (taken []byte) {
	if r.check(n <= len(r.data)) {
		taken, r.data = r.data[:n], r.data[n:]
	}
	return taken
}

func (r *reader) flag() bool {
	value := readNumber[uint8](r)
	return r.check(value <= 1) && value == 1
}

// value adds a packed value to the builder, or nothing if the reader fails.
func (r *reader) value(b *column.Builder) bool {
	rows := b.Len()
	rest, err := b.Unpack(r.data)
	if r.data = rest; !r.check(err == nil) {
		b.Truncate(rows)
	}
	return !r.failed
}

func readNumber[T column.Fixed](r *reader) T {
	var value [1]T
	memory := column.AsBytes(value[:])
	copy(memory, r.take(len(memory)))
	return value[0]
}

func appendNumber[T column.Fixed](dst []byte, value T) []byte {
	return append(dst, column.AsBytes([]T{value})...)
}

func appendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// rows reads some rows, each a value of every type in turn, or returns nil.
func (r *reader) rows(types []*column.Type, n int) []*column.Vector {
	b := column.NewBatchBuilder(nil, types, n)
	for range n {
		for _, values := range b.Columns {
			if !r.value(values) {
				return nil
			}
		}
	}
	return b.Batch().Columns
}

// packed checks that a value of the type comes next, and returns its bytes.
func (r *reader) packed(t *column.Type) []byte {
	if t.Width() > 0 && !t.Nullable {
		return r.take(t.Width())
	}
	if r.scratch == nil || r.scratch.Type() != t {
		r.scratch = column.NewBuilder(nil, t, 1)
	}
	r.scratch.Truncate(0)
	data := r.data
	if !r.value(r.scratch) {
		return nil
	}
	return data[:len(data)-len(r.data)]
}

// appendRising appends a count and then, as uvarints, each word's distance from the one before.
func appendRising[T uint32 | uint64](dst []byte, sorted []T) []byte {
	dst = appendCount(dst, len(sorted))
	var previous T
	for _, word := range sorted {
		dst, previous = binary.AppendUvarint(dst, uint64(word-previous)), word
	}
	return dst
}

func readRising[T uint32 | uint64](r *reader) []T {
	sorted := make([]T, r.count())
	var previous T
	for i := range sorted {
		previous += T(r.uvarint())
		sorted[i] = previous
	}
	return sorted
}

// appendNumbers appends a count and the numbers.
func appendNumbers[T column.Fixed](dst []byte, values []T) []byte {
	return append(appendCount(dst, len(values)), column.AsBytes(values)...)
}

func readNumbers[T column.Fixed](r *reader) []T {
	values := make([]T, r.count())
	memory := column.AsBytes(values)
	copy(memory, r.take(len(memory)))
	return values
}
