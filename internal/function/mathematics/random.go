package mathematics

import (
	"math"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// defineRandom adds a last argument that is ignored: it keeps two calls from counting as the same.
func defineRandom(name, syntax, summary string, bind binder, aliases ...string) {
	function.Register(function.Definition{
		Name: name, Aliases: aliases, CaseInsensitive: name == "rand", Category: "Random values", Syntax: syntax + "[, tag]",
		Summary: summary, Stability: function.Volatile, SeesNulls: true, Bind: bind,
	})
}

func drawing[T column.Fixed](t *column.Type, draw func() T) binder {
	return func(*function.Call) (function.Overload, error) {
		return function.Overload{Result: t, KeepsForms: true, Kernel: func(a *column.Arena, _ []*column.Vector, rows int) (*column.Vector, error) {
			out, dst := column.Make[T](a, t, rows)
			for i := range dst {
				dst[i] = draw()
			}
			return out, nil
		}}, nil
	}
}

// distribution binds a function of that many constant parameters.
func distribution[T column.Fixed](t *column.Type, count int, draw func(p, q float64) T) binder {
	return func(call *function.Call) (function.Overload, error) {
		var parameters [2]float64
		for i, argument := range call.Arguments[:count] {
			if !kit.IsWord(argument.Type) {
				return function.Overload{}, call.IllegalType(i, "an integer or a float")
			}
			if argument.Constant == nil {
				return function.Overload{}, fault.New(fault.IllegalColumn, "Argument %d of function %s must be a constant", i+1, call.Name)
			}
			parameters[i] = argument.Constant.Float64(0)
		}
		return drawing(t, func() T { return draw(parameters[0], parameters[1]) })(call)
	}
}

func init() {
	defineRandom("rand", "", "Gives a random UInt32.", drawing(column.UInt32, rand.Uint32), "rand32")
	defineRandom("rand64", "", "Gives a random UInt64.", drawing(column.UInt64, rand.Uint64))
	defineRandom("randCanonical", "", "Gives a random float from 0 up to 1.", drawing(column.Float64, rand.Float64))
	defineRandom("randUniform", "min, max", "Draws evenly from a range.",
		distribution(column.Float64, 2, func(low, high float64) float64 { return low + rand.Float64()*(high-low) }))
	defineRandom("randNormal", "mean, deviation", "Draws from a normal distribution.",
		distribution(column.Float64, 2, func(mean, deviation float64) float64 { return mean + rand.NormFloat64()*deviation }))
	defineRandom("randLogNormal", "mean, deviation", "Draws from a log-normal distribution.",
		distribution(column.Float64, 2, func(mean, deviation float64) float64 { return math.Exp(mean + rand.NormFloat64()*deviation) }))
	defineRandom("randExponential", "rate", "Draws from an exponential distribution.",
		distribution(column.Float64, 1, func(rate, _ float64) float64 { return rand.ExpFloat64() / rate }))
	defineRandom("randBernoulli", "probability", "Gives 1 with that probability, and else 0.",
		distribution(column.UInt8, 1, func(probability, _ float64) uint8 { return column.Flag(rand.Float64() < probability) }))
	defineRandom("generateUUIDv4", "", "Gives a random UUID.", drawing(column.UUID, func() column.Wide128 { return uuidValue(uuid.New()) }))
	defineRandom("generateUUIDv7", "", "Gives a random UUID that begins with the time.",
		drawing(column.UUID, func() column.Wide128 { return uuidValue(uuid.Must(uuid.NewV7())) }))
	defineRandom("randomString", "length", "Gives that many random bytes.", randomText(0, 256))
	defineRandom("randomPrintableASCII", "length", "Gives that many random printable characters.", randomText(' ', '~'-' '+1))
	function.Register(function.Definition{
		Name: "randConstant", Category: "Random values", Syntax: "[tag]", Summary: "Gives one random UInt32 for every row.",
		Stability: function.PerStatement, SeesNulls: true,
		Bind: func(*function.Call) (function.Overload, error) {
			return kit.Constant(column.Of(column.UInt32, rand.Uint32()))
		},
	})
}

func uuidValue(id uuid.UUID) (value column.Wide128) {
	for i, b := range id {
		value[i/8] = value[i/8]<<8 | uint64(b)
	}
	return value
}

func randomText(first, count int) binder {
	const mostBytes = 1 << 30 // in one batch
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		offsets := column.AllocZeroed[uint32](a, rows+1)
		for i := range rows {
			length := args[0].Uint64(i)
			if length > mostBytes-uint64(offsets[i]) {
				return nil, fault.New(fault.TooLargeStringSize, "The random strings of one batch may take at most 1 GiB")
			}
			offsets[i+1] = offsets[i] + uint32(length)
		}
		text := column.Alloc[byte](a, int(offsets[rows]))
		for i := range text {
			text[i] = byte(first + rand.IntN(count))
		}
		return column.FromStrings(column.String, offsets, text), nil
	}
	return func(call *function.Call) (function.Overload, error) {
		return function.Overload{Result: column.String, Kernel: run}, call.Require(kit.IsWord, "an integer", 0)
	}
}
