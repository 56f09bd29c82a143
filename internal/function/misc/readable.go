package misc

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
)

func defineReadable(name, syntax, summary string, bind func(*function.Call) (function.Overload, error), aliases ...string) {
	function.Register(function.Definition{
		Name: name, Aliases: aliases, CaseInsensitive: len(aliases) > 0, Category: "Readable numbers", Syntax: syntax, Summary: summary, Bind: bind,
	})
}

func init() {
	defineReadable("formatReadableSize", "bytes", "Writes a size in KiB, MiB and so on.",
		scaling(1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"), "format_bytes")
	defineReadable("formatReadableDecimalSize", "bytes", "Writes a size in KB, MB and so on.",
		scaling(1000, " B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"))
	defineReadable("formatReadableQuantity", "x", "Writes a number in thousands, millions and so on.",
		scaling(1000, "", " thousand", " million", " billion", " trillion", " quadrillion", " quintillion", " sextillion",
			" septillion", " octillion", " nonillion", " decillion"))
	defineReadable("formatReadableTimeDelta", "seconds[, largest[, smallest]]", "Writes a duration in words, in units between two.", bindTimeDelta)
	defineReadable("bar", "x, min, max[, width]", "Draws a bar, of the whole width where x is max.", bindBar)
}

// writing returns the overload that writes each row from its first arguments, as floats.
func writing(floats int, write func(dst []byte, args []*column.Vector, row int) ([]byte, error)) function.Overload {
	return function.Overload{
		Result: column.String, Coerce: slices.Repeat([]*column.Type{column.Float64}, floats), KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			b := column.NewBuilder(a, column.String, rows)
			for row := range rows {
				text, err := write(b.Buffer(), args, row)
				if err != nil {
					return nil, err
				}
				b.EndString(text)
			}
			return b.Vector(), nil
		},
	}
}

func scaling(base float64, units ...string) func(*function.Call) (function.Overload, error) {
	write := func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		x, unit := args[0].Float64(row), 0
		for ; math.Abs(x) >= base && unit < len(units)-1; unit++ {
			x /= base
		}
		if x-x != 0 {
			return append(textcodec.AppendFloat(dst, x, 64), units[unit]...), nil
		}
		if eighths := x * 8; eighths == math.Trunc(eighths) && math.Mod(eighths, 2) != 0 { // an exact half goes away from zero
			x = math.Nextafter(x, 2*x)
		}
		return append(strconv.AppendFloat(dst, x, 'f', 2, 64), units[unit]...), nil
	}
	return func(call *function.Call) (function.Overload, error) { return writing(1, write), kit.Numbers(call) }
}

type timeUnit struct {
	name           string
	seconds, nanos float64 // one of them
}

var timeUnits = []timeUnit{
	{"years", 365 * 86400, 0}, {"months", 30.5 * 86400, 0}, {"days", 86400, 0}, {"hours", 3600, 0}, {"minutes", 60, 0}, {"seconds", 1, 0},
	{"milliseconds", 0, 1e6}, {"microseconds", 0, 1e3}, {"nanoseconds", 0, 1},
}

const secondsUnit = 5

func unitArgument(call *function.Call, i, fallback int) (int, error) {
	if !call.Has(i) {
		return fallback, nil
	}
	name, err := call.ConstantString(i)
	if err != nil || name == "" {
		return fallback, err
	}
	if at := slices.IndexFunc(timeUnits, func(unit timeUnit) bool { return unit.name == name }); at >= 0 {
		return at, nil
	}
	return 0, fault.New(fault.BadArguments, "'%s' is not a unit of function %s: they run from 'years' to 'nanoseconds'", name, call.Name)
}

func bindTimeDelta(call *function.Call) (function.Overload, error) {
	largest, err := unitArgument(call, 1, 0)
	if err != nil {
		return function.Overload{}, err
	}
	smallest := secondsUnit
	if largest > secondsUnit {
		smallest = len(timeUnits) - 1
	}
	if smallest, err = unitArgument(call, 2, smallest); err != nil {
		return function.Overload{}, err
	}
	if smallest < largest {
		return function.Overload{}, fault.New(fault.BadArguments, "The smallest unit of function %s is above its largest", call.Name)
	}
	return writing(1, func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		return appendTimeDelta(dst, args[0].Float64(row), timeUnits[largest:smallest+1]), nil
	}), call.Require((*column.Type).IsNumber, "a number", 0)
}

func appendTimeDelta(dst []byte, x float64, units []timeUnit) []byte {
	if x-x != 0 {
		return textcodec.AppendFloat(dst, x, 64)
	}
	if x < 0 {
		dst = append(dst, '-')
	}
	seconds, fraction := math.Modf(math.Abs(x))
	nanos, start := math.Round(fraction*1e9), len(dst)
	for i, unit := range units {
		var count float64
		if unit.seconds > 0 {
			count, seconds = math.Floor(seconds/unit.seconds), math.Mod(seconds, unit.seconds)
		} else {
			count = seconds*(1e9/unit.nanos) + math.Floor(nanos/unit.nanos)
			seconds, nanos = 0, math.Mod(nanos, unit.nanos)
		}
		smallest := units[len(units)-1]
		last := i == len(units)-1 || seconds < max(smallest.seconds, 1) && (smallest.nanos == 0 || nanos < smallest.nanos)
		if count == 0 && (len(dst) > start || unit != smallest || unit.seconds > 1) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, [2]string{", ", " and "}[column.Flag(last)]...)
		}
		dst = append(textcodec.AppendFloat(dst, count, 64), ' ')
		dst = append(dst, unit.name[:len(unit.name)-int(column.Flag(count == 1))]...)
	}
	return dst
}

func bindBar(call *function.Call) (function.Overload, error) {
	const usual, widest = 80, 1000
	width := float64(usual)
	if err := kit.Numbers(call); err != nil {
		return function.Overload{}, err
	}
	if call.Has(3) {
		if call.Arguments[3].Constant == nil {
			return function.Overload{}, fault.New(fault.IllegalColumn, "The width of function bar must be a constant")
		}
		if width = call.Arguments[3].Constant.Float64(0) / math.Pow10(call.Type(3).Scale); !(width >= 1 && width <= widest) {
			return function.Overload{}, fault.New(fault.ArgumentOutOfBound, "The width of function bar must be from 1 to %d", widest)
		}
	}
	const full = "█"
	whole, eighths := strings.Repeat(full, int(width)), [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	return writing(3, func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		x, low, high := args[0].Float64(row), args[1].Float64(row), args[2].Float64(row)
		length := (x - low) / (high - low) * width
		switch {
		case math.IsNaN(x) || x <= low:
			return dst, nil
		case x >= high:
			length = width
		case math.IsNaN(length):
			return nil, fault.New(fault.BadArguments, "The bounds of function bar must be finite")
		}
		return append(append(dst, whole[:int(length)*len(full)]...), eighths[int(length*8)%8]...), nil
	}), nil
}
