// Package kit holds what the families of functions share. A [Family] registers them and [Check]
// tests their arguments. [Unary], [Binary], [Rewrite], [Measure], [Build] and [Compute] make kernels
// of work on one row: they cost a call per row, so they suit work that dwarfs one. [Delegate] and
// [Compose] make a function from others.
package kit

import (
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Binder resolves a call.
type Binder = func(call *function.Call) (function.Overload, error)

// Family is what some definitions have in common.
type Family function.Definition

// Add registers a function. Names is its name and then its aliases, with spaces between.
func (f Family) Add(names, syntax, summary string, bind Binder) {
	all := strings.Fields(names)
	f.Name, f.Aliases, f.Syntax, f.Summary, f.Bind = all[0], all[1:], syntax, summary, bind
	function.Register(function.Definition(f))
}

// AnyCase returns the family with names that are case-insensitive, as standard SQL's are.
func (f Family) AnyCase() Family {
	f.CaseInsensitive = true
	return f
}

// Check tests the arguments against a letter each: s for a string, i for an integer, n for
// a number, t for a date or a time, and a dot for anything. The last letter repeats.
func Check(call *function.Call, letters string) error {
	for i, argument := range call.Arguments {
		switch t, letter := argument.Type, letters[min(i, len(letters)-1)]; {
		case letter == 's' && !t.IsString():
			return call.IllegalType(i, "a string")
		case letter == 'i' && !t.IsInteger():
			return call.IllegalType(i, "an integer")
		case letter == 'n' && !t.IsNumber():
			return call.IllegalType(i, "a number")
		case letter == 't' && !t.IsDate() && !t.IsDateTime():
			return call.IllegalType(i, "a date or a time")
		}
	}
	return nil
}

// Args is the arguments of a kernel, flat or constant.
type Args = []*column.Vector

// Strings is Array(String).
var Strings = column.ArrayOf(column.String)

// Fixed returns the binder of an overload that suits all arguments that pass [Check].
func Fixed(letters string, overload function.Overload) Binder {
	return func(call *function.Call) (function.Overload, error) { return overload, Check(call, letters) }
}

// Rewrite binds a function of one string that appends a string to dst.
func Rewrite(rewrite func(dst, s []byte) []byte) Binder {
	return Fixed("s", function.Overload{Result: column.String, Kernel: Rewriting(rewrite), KeepsConstants: true})
}

// Rewriting returns the kernel of [Rewrite].
func Rewriting(rewrite func(dst, s []byte) []byte) function.Kernel {
	return func(a *column.Arena, args Args, rows int) (*column.Vector, error) {
		offsets, data := args[0].Flatten(a).Strings()
		out := column.NewBuilder(a, column.String, rows)
		out.Reserve(int(offsets[rows] - offsets[0]))
		for row := range rows {
			out.EndString(rewrite(out.Buffer(), data[offsets[row]:offsets[row+1]]))
		}
		return out.Vector(), nil
	}
}

// Cut binds a function of one string that returns a part of it.
func Cut(cut func(s []byte) []byte) Binder {
	return Rewrite(func(dst, s []byte) []byte { return append(dst, cut(s)...) })
}

// Measure binds a function of one string that returns a value of a fixed width.
func Measure[T column.Fixed](result *column.Type, measure func(s []byte) T) Binder {
	return Fixed("s", Compute(result, func(args Args, row int) T { return measure(args[0].Bytes(row)) }))
}

// Test is [Measure] for a yes or a no.
func Test(test func(s []byte) bool) Binder {
	return Measure(column.UInt8, func(s []byte) uint8 { return column.Flag(test(s)) })
}

// Compute returns the overload of a function whose value in a row has a fixed width.
func Compute[T column.Fixed](result *column.Type, compute func(args Args, row int) T) function.Overload {
	kernel := func(a *column.Arena, args Args, rows int) (*column.Vector, error) {
		vector, values := column.Make[T](a, result, rows)
		for row := range values {
			values[row] = compute(args, row)
		}
		return vector, nil
	}
	return function.Overload{Result: result, Kernel: kernel, KeepsConstants: true}
}

// Row adds one row's value to a builder.
type Row = func(out *column.Builder, args Args, row int) error

// Build returns the overload of a function that builds its result row by row.
func Build(result *column.Type, build Row) function.Overload {
	return BuildWith(result, func() Row { return build })
}

// BuildWith is [Build] with a Row made for each batch, which can therefore keep scratch memory.
func BuildWith(result *column.Type, start func() Row) function.Overload {
	kernel := func(a *column.Arena, args Args, rows int) (*column.Vector, error) {
		out, build := column.NewBuilder(a, result, rows), start()
		for row := range rows {
			if err := build(out, args, row); err != nil {
				return nil, err
			}
		}
		return out.Vector(), nil
	}
	return function.Overload{Result: result, Kernel: kernel, KeepsConstants: true}
}

// Text returns the overload of a function that appends a row's string to dst.
func Text(write func(dst []byte, args Args, row int) []byte) function.Overload {
	return Build(column.String, func(out *column.Builder, args Args, row int) error {
		out.EndString(write(out.Buffer(), args, row))
		return nil
	})
}

// AsStrings returns the Coerce that turns every argument but the strings into its text.
func AsStrings(call *function.Call) []*column.Type {
	types := make([]*column.Type, len(call.Arguments))
	for i, argument := range call.Arguments {
		if !argument.Type.IsString() {
			types[i] = column.String
		}
	}
	return types
}

// Int returns a row of an integer argument, held to a range in which sums of a few cannot overflow.
func Int(v *column.Vector, row int) int {
	const limit = 1 << 60
	n := v.Int64(row)
	if n < 0 && v.Type.IsUnsigned() {
		return limit
	}
	return int(min(max(n, -limit), limit))
}

// IntOr is [Int] for an argument that may be left out.
func IntOr(args Args, i, row, absent int) int {
	if i >= len(args) {
		return absent
	}
	return Int(args[i], row)
}

// AllConstant reports whether the arguments from that one on are known before any data.
func AllConstant(call *function.Call, from int) bool {
	for i := from; call.Has(i); i++ {
		if call.Arguments[i].Constant == nil {
			return false
		}
	}
	return true
}

// OnFailure is what a function does with text that it cannot read.
type OnFailure uint8

// The choices: an error, the type's default, or NULL.
const (
	Fail OnFailure = iota
	OrDefault
	OrNull
)

// Result returns the type that a function of that kind gives.
func (f OnFailure) Result(t *column.Type) *column.Type { return t.WithNullable(f == OrNull) }

// Describe ends a summary that says what is read.
func (f OnFailure) Describe(summary string) string {
	return summary + [...]string{".", "; gives the default for bad text.", "; gives NULL for bad text."}[f]
}

// Attempt is [Build] for a Row that adds nothing when it fails.
func Attempt(result *column.Type, failure OnFailure, build Row) function.Overload {
	return Build(failure.Result(result), func(out *column.Builder, args Args, row int) error {
		err := build(out, args, row)
		if err != nil && failure != Fail {
			out.AppendDefault()
			return nil
		}
		return err
	})
}
