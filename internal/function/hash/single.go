package hash

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

type binder = func(*function.Call) (function.Overload, error)

func define(name, syntax, summary string, bind binder) {
	function.Register(function.Definition{
		Name: name, Category: category, Syntax: syntax, Summary: summary, Bind: bind, CaseInsensitive: name[0] < 'a',
	})
}

func init() {
	for name, newHash := range map[string]func() hash.Hash{
		"MD5": md5.New, "SHA1": sha1.New, "SHA224": sha256.New224, "SHA256": sha256.New,
		"SHA384": sha512.New384, "SHA512": sha512.New, "SHA512_256": sha512.New512_256,
	} {
		define(name, "s", "Gives the "+name+" digest of a string, as bytes.", cryptographic(newHash))
	}
	define("CRC32", "s", "Gives a string's CRC-32 as zlib computes it.", ofString(column.UInt32, crc32.ChecksumIEEE))
	define("CRC32IEEE", "s", "Gives a string's CRC-32 from an initial value of zero.", ofString(column.UInt32, func(data []byte) uint32 {
		return ^crc32.Update(math.MaxUint32, crc32.IEEETable, data)
	}))
	define("CRC64", "s", "Gives a string's CRC-64, with ECMA's polynomial, from an initial value of zero.", ofString(column.UInt64, func(data []byte) uint64 {
		return ^crc64.Update(math.MaxUint64, crc64.MakeTable(crc64.ECMA), data)
	}))
	define("hiveHash", "s", "Gives javaHash without its sign bit.", ofString(column.Int32, func(data []byte) int32 { return javaHash(data) & math.MaxInt32 }))
	define("javaHash", "x", "Gives Java's hashCode of a string or a signed integer.", bindJavaHash)
	define("intHash32", "n", "Hashes an integer to a UInt32.", ofWord(column.UInt32, intHash32))
	define("intHash64", "n", "Hashes an integer to a UInt64.", ofWord(column.UInt64, intHash64))
	define("jumpConsistentHash", "key, buckets", "Picks a bucket for a key, moving few keys when buckets are added.", bindJump)
}

func cryptographic(newHash func() hash.Hash) binder {
	result := column.FixedStringOf(newHash().Size())
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		state, data := newHash(), column.Alloc[byte](a, rows*result.Size)[:0]
		var scratch [16]byte
		for i := range rows {
			state.Reset()
			state.Write(kit.Memory(args[0], i, &scratch))
			data = state.Sum(data)
		}
		return fixedStrings(a, result, data), nil
	}
	return func(call *function.Call) (function.Overload, error) {
		isBytes := func(t *column.Type) bool { return t.IsString() || t.Kind == column.KindIPv6 }
		return function.Overload{Result: result, Kernel: run}, call.Require(isBytes, "a string", 0)
	}
}

func ofString[T column.Fixed](result *column.Type, sum func([]byte) T) binder {
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[T](a, result, rows)
		for i := range dst {
			dst[i] = sum(args[0].Bytes(i))
		}
		return out, nil
	}
	return func(call *function.Call) (function.Overload, error) {
		return function.Overload{Result: result, Kernel: run}, call.Require((*column.Type).IsString, "a string", 0)
	}
}

func ofWord[T column.Fixed](result *column.Type, mix func(uint64) T) binder {
	return func(call *function.Call) (function.Overload, error) {
		t := call.Type(0)
		if t.Width() == 0 || t.Width() > 8 || t.IsFloat() {
			return function.Overload{}, call.IllegalType(0, "an integer of up to 64 bits")
		}
		kit.View(call, 0, column.IntegerOf(t.Width(), t.Layout().IsSigned()))
		return kit.Unary(column.UInt64, result, mix), nil
	}
}

func bindJavaHash(call *function.Call) (function.Overload, error) {
	switch t := call.Type(0); {
	case t.Kind == column.KindInt64:
		return kit.Unary(t, column.Int32, func(x uint64) int32 { return int32(x ^ x>>32) }), nil
	case t.IsSigned() && t.Width() < 8:
		return kit.Identity(column.Int32), nil
	case t.IsUnsigned():
		return function.Overload{}, fault.New(fault.NotImplemented, "Java has no unsigned integers to hash")
	}
	return ofString(column.Int32, javaHash)(call)
}

func bindJump(call *function.Call) (function.Overload, error) {
	buckets, err := call.ConstantInt(1)
	if err != nil {
		return function.Overload{}, err
	}
	if buckets <= 0 || buckets > math.MaxInt32 {
		return function.Overload{}, fault.New(fault.BadArguments, "The number of buckets must be from 1 to %d", math.MaxInt32)
	}
	return ofWord(column.Int32, func(key uint64) int32 { return int32(jump(key, buckets)) })(call)
}
