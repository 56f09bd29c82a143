package part

import (
	"encoding/binary"
	"fmt"

	"github.com/eskerdb/esker/internal/fault"
)

// malformed is what a parser panics with on bytes that no writer produces. Such bytes have
// passed a checksum, so they are rare enough not to burden every step with an error result.
type malformed string

func require(ok bool, otherwise malformed) {
	if !ok {
		panic(otherwise)
	}
}

// parse runs a parser, and returns the reason if it gives up.
func parse(parser func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case malformed:
			err = fault.New(fault.CorruptedData, "%s", string(cause))
		default:
			panic(cause)
		}
	}()
	parser()
	return nil
}

// damaged names the object and the place in it that an error of parsing came from.
func damaged(object Object, err error, place string, args ...any) error {
	return fault.New(fault.CorruptedData, "Part %s is damaged in %s: %w", object.Key(), fmt.Sprintf(place, args...), err)
}

// input is bytes being parsed.
type input struct{ data []byte }

func (in *input) take(n int) []byte {
	require(n >= 0 && n <= len(in.data), "it is cut short")
	taken := in.data[:n]
	in.data = in.data[n:]
	return taken
}

func (in *input) byte() byte { return in.take(1)[0] }

func (in *input) word() uint64 { return binary.LittleEndian.Uint64(in.take(8)) }

func (in *input) unsigned() uint64 {
	value, n := binary.Uvarint(in.data)
	require(n > 0, "a number is cut short")
	in.data = in.data[n:]
	return value
}

func (in *input) signed() int64 {
	zigzag := in.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// count reads a number that may not exceed most.
func (in *input) count(most int) int {
	value := in.unsigned()
	require(most >= 0 && value <= uint64(most), "a count is too large")
	return int(value)
}

// counted reads what [appendCounted] wrote.
func (in *input) counted() []byte { return in.take(in.count(len(in.data))) }

func appendCount[T int | int64 | uint32](dst []byte, n T) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

func appendCounted[T string | []byte](dst []byte, data T) []byte {
	return append(appendCount(dst, len(data)), data...)
}
