package part

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/simd"
)

// Integers decode with arithmetic that wraps around, so a narrow type needs no wider detour.

// packed reads a packed list, after its tag.
func (d *decoder) packed(count int) simd.Packed {
	p := simd.Packed{Base: uint64(d.signed()), Width: int(d.byte())}
	if require(p.Width <= simd.MaxPackedWidth || p.Width == 64, "a width is unknown"); p.Width > 0 {
		p.Step, p.Data = d.unsigned(), d.take(simd.PackedSize(count, p.Width))
	}
	return p
}

// selectIntegers returns some rows of a list, decoding only those if they are few.
func selectIntegers[T simd.Unsigned](d *decoder, count int, rows []uint32, depth int) []T {
	if count == 0 || len(d.data) == 0 || d.data[0] != integersPacked {
		return pick(d.arena, count, rows, func(all []T) { decodeIntegers(d, all, depth) })
	}
	d.byte()
	p := d.packed(count)
	if rows != nil && (len(rows) <= count/8 || p.Width > 32) {
		values := column.Alloc[T](d.arena, len(rows))
		simd.UnpackRows(values, p, rows)
		return values
	}
	if rows == nil {
		if all := inPlace[T](p); all != nil {
			return all
		}
	}
	return pick(d.arena, count, rows, func(all []T) { unpack(all, p) })
}

// pick returns some rows of a list that decode produces. The rest go back to the arena, so that
// the next column is decoded into memory that is already in the cache.
func pick[T simd.Unsigned](a *column.Arena, count int, rows []uint32, decode func(all []T)) []T {
	values := column.Alloc[T](a, selectedCount(count, rows))
	defer a.Rewind(a.Mark())
	if rows == nil {
		decode(values)
		return values
	}
	all := column.Alloc[T](a, count)
	decode(all)
	simd.Gather(values, all, rows)
	return values
}

// inPlace returns a list whose numbers are as wide as a T in the block's own memory, or else nil.
func inPlace[T simd.Unsigned](p simd.Packed) []T {
	t := column.IntegerOf(len(column.AsBytes([]T{0})), false)
	if p.Width != 8*t.Width() || p.Step != 1 || p.Width < 32 {
		return nil
	}
	values := column.Values[T](column.FromRaw(t, p.Data))
	if base := T(p.Base); base != 0 {
		for i := range values {
			values[i] += base
		}
	}
	return values
}

func unpack[T simd.Unsigned](dst []T, p simd.Packed) {
	if p.Width == 0 {
		fill(dst, T(p.Base))
	} else {
		simd.Unpack(dst, p)
	}
}

func fill[T simd.Unsigned](dst []T, value T) {
	const short = 32
	for i := range dst[:min(len(dst), short)] {
		dst[i] = value
	}
	for done := short; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

func decodeIntegers[T simd.Unsigned](d *decoder, dst []T, depth int) {
	if len(dst) == 0 {
		return
	}
	encoding := d.byte()
	require(encoding == integersPacked || depth < deepestIntegers, "its encodings nest too deeply")
	switch depth++; encoding {
	case integersPacked:
		unpack(dst, d.packed(len(dst)))
	case integersPatched:
		decodeIntegers(d, dst, deepestIntegers)
		patch(d, dst, len(dst), nil, depth)
	case integersDelta:
		sum := T(d.signed())
		decodeIntegers(d, dst, depth)
		for i, delta := range dst {
			sum += delta
			dst[i] = sum
		}
	case integersRuns:
		decodeRuns(d, dst, depth)
	default:
		require(encoding == integersDictionary, "an encoding is unknown")
		entries := selectIntegers[T](d, d.count(len(dst)), nil, depth)
		simd.Gather(dst, entries, d.codes(len(dst), nil, len(entries), depth))
	}
}

func decodeRuns[T simd.Unsigned](d *decoder, dst []T, depth int) {
	count := d.count(len(dst))
	lengths, heads := selectIntegers[uint32](d, count, nil, depth), selectIntegers[T](d, count, nil, depth)
	for i, length := range lengths {
		require(int(length) <= len(dst), "its runs are too long")
		// A short run is written as eight values, which spares a loop whose end is hard to predict.
		if head := heads[i]; length <= 8 && len(dst) >= 8 {
			*(*[8]T)(dst) = [8]T{head, head, head, head, head, head, head, head}
		} else {
			fill(dst[:length], head)
		}
		dst = dst[length:]
	}
	require(len(dst) == 0, "its runs are too short")
}

// patch reads the exceptions to a list of count values, and applies them to those rows of it.
func patch[T simd.Unsigned](d *decoder, dst []T, count int, rows []uint32, depth int) {
	exceptions := d.count(count)
	gaps, values := selectIntegers[uint32](d, exceptions, nil, depth), selectIntegers[T](d, exceptions, nil, depth)
	position, next := 0, 0
	for i, gap := range gaps {
		position += int(gap)
		if require(position < count, "an exception lies outside its list"); rows == nil {
			dst[position] = values[i]
			continue
		}
		for next < len(rows) && int(rows[next]) < position {
			next++
		}
		if next < len(rows) && int(rows[next]) == position {
			dst[next] = values[i]
		}
	}
}
