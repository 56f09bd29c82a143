package arithmetic

import (
	"crypto/subtle"
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

func defineBits(name, syntax, summary string, bind func(*function.Call) (function.Overload, error)) {
	function.Register(function.Definition{Name: name, Category: "Bits", Syntax: syntax, Summary: summary, Bind: bind})
}

func init() {
	defineBits("bitAnd", "a, b", "Gives the bits that both have.", bitwise(andBytes))
	defineBits("bitOr", "a, b", "Gives the bits that either has.", bitwise(orBytes))
	defineBits("bitXor", "a, b", "Gives the bits that just one has.", bitwise(func(dst, x, y []byte) { subtle.XORBytes(dst, x, y) }))
	defineBits("bitNot", "x", "Inverts every bit.", rewriting(func(value []byte) {
		for i := range value {
			value[i] = ^value[i]
		}
	}))
	defineBits("byteSwap", "x", "Reverses the order of an integer's bytes.", rewriting(slices.Reverse[[]byte]))
	defineBits("bitCount", "x", "Counts the bits that are set in a number or a string.", bindBitCount)
	defineBits("bitHammingDistance", "a, b", "Counts the bits in which two integers differ.", func(call *function.Call) (function.Overload, error) {
		x, y := kit.Argument(call, 0), kit.Argument(call, 1)
		if both(call, kit.IsWord) && both(call, (*column.Type).IsInteger) { // a sign reaches over all 64 bits
			x, y = kit.Apply(call, "toUInt64", x), kit.Apply(call, "toUInt64", y)
		}
		return kit.Compose(kit.Apply(call, "bitCount", kit.Apply(call, "bitXor", x, y)))
	})
	defineBits("bitShiftLeft", "x, n", "Shifts x left by n bits.", shifting(true, false))
	defineBits("bitShiftRight", "x, n", "Shifts x right by n bits.", shifting(false, false))
	defineBits("bitRotateLeft", "x, n", "Rotates x left by n bits.", shifting(true, true))
	defineBits("bitRotateRight", "x, n", "Rotates x right by n bits.", shifting(false, true))
	defineBits("bitTest", "x, position", "Gives the bit at a position, counted from 0.", probing(true))
	defineBits("bitTestAll", "x, position, ...", "Tests whether the bits at all the positions are set.", probing(true))
	defineBits("bitTestAny", "x, position, ...", "Tests whether the bit at any of the positions is set.", probing(false))
}

func bitType(call *function.Call) (*column.Type, error) {
	if viewAddresses(call); !both(call, (*column.Type).IsInteger) {
		return nil, illegalTypes(call)
	}
	return column.IntegerOf(widest(call), either(call, (*column.Type).IsSigned)), nil
}

func bitwise(combine func(dst, x, y []byte)) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		t, err := bitType(call)
		return function.Overload{Result: t, Coerce: []*column.Type{t, t}, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			out := wide.Make(a, t, rows)
			combine(out.Raw(), args[0].Raw(), args[1].Raw())
			return out, nil
		}}, err
	}
}

// words returns the whole 64-bit words at the start of some memory.
func words(raw []byte) []uint64 {
	return column.Values[uint64](column.FromRaw(column.UInt64, raw[:len(raw)&^7]))
}

func andBytes(dst, x, y []byte) {
	out, ys := words(dst), words(y)
	for i, word := range words(x) {
		out[i] = word & ys[i]
	}
	for i := 8 * len(out); i < len(dst); i++ {
		dst[i] = x[i] & y[i]
	}
}

func orBytes(dst, x, y []byte) {
	out, ys := words(dst), words(y)
	for i, word := range words(x) {
		out[i] = word | ys[i]
	}
	for i := 8 * len(out); i < len(dst); i++ {
		dst[i] = x[i] | y[i]
	}
}

// rewriting binds a function that changes the bytes of each integer in place.
func rewriting(rewrite func(value []byte)) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		if !call.Type(0).IsInteger() {
			return function.Overload{}, call.IllegalType(0, "an integer")
		}
		t := kit.AsNumber(call.Type(0))
		return function.Overload{Result: t, Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			out := args[0].Copy(a)
			for value := range slices.Chunk(out.Raw(), t.Width()) {
				rewrite(value)
			}
			return out, nil
		}}, nil
	}
}

func bindBitCount(call *function.Call) (function.Overload, error) {
	t, result := call.Type(0), column.UInt8
	switch {
	case t.IsString():
		result = column.UInt64
	case !t.IsInteger() && !t.IsFloat():
		return function.Overload{}, call.IllegalType(0, "a number or a string")
	case t.Width() == 32:
		result = column.UInt16
	}
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		out, dst := column.Make[uint64](a, column.UInt64, rows)
		var scratch [16]byte
		for i := range dst {
			count := 0
			for _, b := range kit.Memory(args[0], i, &scratch) {
				count += bits.OnesCount8(b)
			}
			dst[i] = uint64(count)
		}
		return cast.Numbers(a, out, result), nil
	}}, nil
}

func shifting(left, rotates bool) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		t, err := bitType(call)
		if err != nil {
			return function.Overload{}, err
		}
		if call.Type(1).Width() > 8 || rotates && t.Width() > 8 {
			return function.Overload{}, fault.New(fault.NotImplemented, "Function %s is not implemented for integers of more than 64 bits", call.Name)
		}
		s := shift{t, left, rotates, uint64(8 * call.Type(0).Width()), call.Type(1).IsSigned()}
		return function.Overload{Result: t, Coerce: []*column.Type{t, column.UInt64}, Kernel: s.run}, nil
	}
}

type shift struct {
	result        *column.Type
	left, rotates bool
	limit         uint64 // a shift by this much or more gives 0
	signedCount   bool
}

func (s shift) run(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	counts := column.Values[uint64](args[1])
	if s.signedCount && !s.rotates && slices.Min(column.Values[int64](args[1])) < 0 {
		return nil, fault.New(fault.ArgumentOutOfBound, "The number of bits to shift by must not be negative")
	}
	if s.result.Width() > 8 {
		return s.runWide(a, args[0], counts), nil
	}
	out, dst := column.Make[uint64](a, column.UInt64, rows)
	size, signed := uint64(8*s.result.Width()), s.result.IsSigned()
	for i, x := range column.Values[uint64](cast.Numbers(a, args[0], column.UInt64)) {
		switch n := counts[i]; {
		case s.rotates:
			if n %= size; !s.left {
				n = size - n
			}
			dst[i] = x<<n | x<<(64-size)>>(64-n)
		case n >= s.limit:
			dst[i] = 0
		case s.left:
			dst[i] = x << n
		case signed:
			dst[i] = uint64(int64(x) >> n)
		default:
			dst[i] = x >> n
		}
	}
	return cast.Numbers(a, out, s.result), nil
}

func (s shift) runWide(a *column.Arena, v *column.Vector, counts []uint64) *column.Vector {
	out := wide.Make(a, s.result, len(counts))
	for i, n := range counts {
		switch x := wide.Load(v, i); {
		case n >= s.limit:
			wide.Store(out, i, x.Clear())
		case s.left:
			wide.Store(out, i, x.Lsh(&x, uint(n)))
		case s.result.IsSigned():
			wide.Store(out, i, x.SRsh(&x, uint(n)))
		default:
			wide.Store(out, i, x.Rsh(&x, uint(n)))
		}
	}
	return out
}

func probing(all bool) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		coerce := make([]*column.Type, len(call.Arguments))
		for i, t := range call.Types() {
			if !t.IsInteger() {
				return function.Overload{}, call.IllegalType(i, "an integer")
			}
			if i > 0 {
				coerce[i] = column.UInt64
			}
		}
		width := call.Type(0).Width()
		return function.Overload{Result: column.UInt8, Coerce: coerce, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			raw, unlike, expected := args[0].Raw(), column.AllocZeroed[uint8](a, rows), column.Flag(all)
			for _, positions := range args[1:] {
				for i, position := range column.Values[uint64](positions) {
					if position >= uint64(8*width) {
						return nil, fault.New(fault.ParameterOutOfBound, "A position in function %s must be from 0 to %d", call.Name, 8*width-1)
					}
					unlike[i] |= raw[i*width+int(position/8)]>>(position%8)&1 ^ expected
				}
			}
			if all {
				kit.Invert(unlike)
			}
			return column.FromValues(column.UInt8, unlike), nil
		}}, nil
	}
}
