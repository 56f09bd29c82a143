package column

import (
	"sync"
	"testing"
	"unsafe"
)

// Arena hands out pointer-free memory and takes it all back at once. Rewinding it after each
// batch keeps a pipeline in the same few cache lines and out of the collector's sight.
// It serves one goroutine. A nil *Arena is valid, and allocates from the heap.
type Arena struct {
	// Allow, if set, is asked before the arena grows to a size. Its error is raised as a panic, for fault.Recover.
	Allow func(size int) error

	chunks [][]byte
	at     Mark
}

// Mark is a position in an arena.
type Mark struct{ chunk, offset int }

const (
	// A larger chunk wastes more on a small query; a smaller one sends more requests to the heap.
	chunkSize = 4 << 20
	alignment = 64
)

var chunkPool = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// scribble makes tests fail when they read memory that was never set, or was given back.
var scribble = testing.Testing()

// Alloc returns n values. Their contents are arbitrary unless the arena is nil.
func Alloc[T Fixed](a *Arena, n int) []T {
	if a == nil {
		return make([]T, n)
	}
	return viewAs[T](a.bytes(n * sizeOf[T]()))[:n:n]
}

// AllocZeroed returns n zeros.
func AllocZeroed[T Fixed](a *Arena, n int) []T {
	values := Alloc[T](a, n)
	if a != nil {
		clear(values)
	}
	return values
}

func (a *Arena) bytes(n int) []byte {
	size := (n + alignment - 1) &^ (alignment - 1)
	for ; a.at.chunk < len(a.chunks); a.at = (Mark{chunk: a.at.chunk + 1}) {
		if free := a.chunks[a.at.chunk][a.at.offset:]; len(free) >= size {
			a.at.offset += size
			return spoil(free[:n:n])
		}
	}
	if a.Allow != nil {
		if err := a.Allow(a.Size() + max(size, chunkSize)); err != nil {
			panic(err)
		}
	}
	if size > chunkSize {
		a.chunks = append(a.chunks, make([]byte, size+size/4))
	} else {
		a.chunks = append(a.chunks, chunkPool.Get().(*[chunkSize]byte)[:])
	}
	return a.bytes(n)
}

func spoil(bytes []byte) []byte {
	if scribble && len(bytes) > 0 {
		bytes[0] = 0xA5
		for done := 1; done < len(bytes); done *= 2 {
			copy(bytes[done:], bytes[:done])
		}
	}
	return bytes
}

// Mark returns the arena's position, for [Arena.Rewind].
func (a *Arena) Mark() Mark {
	if a == nil {
		return Mark{}
	}
	return a.at
}

// Rewind takes back all that was allocated since the mark. The zero Mark is the start.
func (a *Arena) Rewind(mark Mark) {
	if a == nil {
		return
	}
	if scribble && mark.chunk == a.at.chunk && mark.offset < a.at.offset {
		spoil(a.chunks[mark.chunk][mark.offset:a.at.offset])
	}
	a.at = mark
}

// Size returns the bytes that the arena holds, in use or not.
func (a *Arena) Size() (size int) {
	for _, chunk := range a.chunks {
		size += len(chunk)
	}
	return size
}

// Free gives the arena's memory to other arenas. Nothing allocated from it may be used after.
func (a *Arena) Free() {
	a.Rewind(Mark{})
	for _, chunk := range a.chunks {
		if len(chunk) == chunkSize {
			chunkPool.Put((*[chunkSize]byte)(chunk))
		}
	}
	a.chunks = nil
}

func sizeOf[T Fixed]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

func viewAs[T Fixed](data []byte) []T {
	if len(data) < sizeOf[T]() {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/sizeOf[T]())
}

// AsBytes returns the memory of values, which is little-endian on every supported machine.
func AsBytes[T Fixed](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

// AsString returns text as a string without copying. It is valid as long as text is unchanged.
func AsString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
