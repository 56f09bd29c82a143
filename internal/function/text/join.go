package text

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// Limits on what one short argument can make a function build: for a row, and for a batch.
const (
	maxRepeats    = 1_000_000
	maxBatchBytes = 1 << 30
)

func init() {
	family.AnyCase().Add("concat concatAssumeInjective", "[x, ...]", "Joins values as text; or joins arrays, maps or tuples.", bindConcat)
	family.AnyCase().Add("concatWithSeparator concat_ws concatWithSeparatorAssumeInjective", "separator[, x, ...]",
		"Joins values as text, with a separator between.", bindConcatWithSeparator)
	family.AnyCase().Add("repeat", "s, n", "Repeats a string.", kit.Fixed("si", kit.Build(column.String, func(out *column.Builder, args kit.Args, row int) error {
		return repeat(out, args[0].Bytes(row), kit.Int(args[1], row))
	})))
	family.AnyCase().Add("space", "n", "Returns so many spaces.", kit.Fixed("i", kit.Build(column.String, func(out *column.Builder, args kit.Args, row int) error {
		return repeat(out, space, kit.Int(args[0], row))
	})))
	family.AnyCase().Add("char", "n, ...", "Returns the string with these bytes.", kit.Fixed("n", kit.Text(func(dst []byte, args kit.Args, row int) []byte {
		for _, arg := range args {
			dst = append(dst, byte(arg.Int64(row)))
		}
		return dst
	})))
	family.Add("appendTrailingCharIfAbsent", "s, c", "Ends a string that is not empty with a byte.", kit.Fixed("s", kit.Build(column.String, appendTrailing)))
	for _, unit := range kit.Units {
		for name, alias := range map[string]string{"leftPad": " lpad", "rightPad": " rpad"} {
			if unit == kit.Characters {
				alias = ""
			}
			family.AnyCase().Add(name+unit.Suffix()+alias, "s, length[, filler]", "Fills or cuts a string to a length in "+unit.String()+".",
				kit.Fixed("sis", kit.Build(column.String, pad(unit, name == "leftPad"))))
		}
	}
}

var space = []byte(" ")

func bindConcat(call *function.Call) (function.Overload, error) {
	if !call.Has(0) {
		return function.Overload{Constant: column.OfStrings("")}, nil
	}
	name := map[column.Kind]string{column.KindArray: "arrayConcat", column.KindMap: "mapConcat", column.KindTuple: "tupleConcat"}[call.Type(0).Kind]
	if name != "" && !slices.ContainsFunc(call.Types(), func(t *column.Type) bool { return t.Kind != call.Type(0).Kind }) {
		return kit.Delegate(call, name)
	}
	return joining(call, func(args kit.Args) kit.Args { return args }), nil
}

func bindConcatWithSeparator(call *function.Call) (function.Overload, error) {
	_, err := call.ConstantString(0)
	return joining(call, func(args kit.Args) (pieces kit.Args) {
		for _, arg := range args[1:] {
			pieces = append(pieces, args[0], arg)
		}
		return pieces[min(1, len(pieces)):]
	}), err
}

// joining returns the overload that joins, in each row, some arrangement of its arguments as text.
func joining(call *function.Call, arrange func(args kit.Args) kit.Args) function.Overload {
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		return join(a, arrange(args), rows)
	}
	return function.Overload{Result: column.String, Kernel: kernel, Coerce: kit.AsStrings(call), KeepsForms: true}
}

func join(a *column.Arena, vectors kit.Args, rows int) (*column.Vector, error) {
	pieces, size := make([]*column.Vector, len(vectors)), 0
	for i, v := range vectors {
		pieces[i] = v.Slice(0, rows) // a constant may have been made before the batch
		size += pieces[i].TextSize()
	}
	if size > maxBatchBytes {
		return nil, errTooLarge
	}
	return column.JoinStrings(a, pieces, rows), nil
}

var errTooLarge = fault.New(fault.TooLargeStringSize, "A function may build at most 1 GiB of text for one batch")

// reserve makes room for text whose size an argument decides.
func reserve(out *column.Builder, size int) error {
	if len(out.Buffer())+size > maxBatchBytes {
		return errTooLarge
	}
	out.Reserve(size)
	return nil
}

// appendCycled appends size bytes of s, over and over.
func appendCycled(dst, s []byte, size int) []byte {
	start := len(dst)
	dst = append(dst, s[:min(size, len(s))]...)
	for done := len(dst) - start; done < size; done = len(dst) - start {
		dst = append(dst, dst[start:start+min(done, size-done)]...)
	}
	return dst
}

func repeat(out *column.Builder, s []byte, n int) error {
	if n > maxRepeats {
		return fault.New(fault.TooLargeStringSize, "Too many times to repeat (%d), maximum is %d", n, maxRepeats)
	}
	size := max(n, 0) * len(s)
	if err := reserve(out, size); err != nil {
		return err
	}
	out.EndString(appendCycled(out.Buffer(), s, size))
	return nil
}

func pad(unit kit.Unit, left bool) kit.Row {
	return func(out *column.Builder, args kit.Args, row int) error {
		s, length, filler := args[0].Bytes(row), kit.Int(args[1], row), space
		if len(args) > 2 && unit.Count(args[2].Bytes(row)) > 0 {
			filler = args[2].Bytes(row)
		}
		if length < 0 {
			return fault.New(fault.IndexOfPositionalArgumentIsOutOfRange, "New padded length (%d) is negative", length)
		}
		if length > maxRepeats {
			return fault.New(fault.TooLargeStringSize, "New padded length (%d) is too big, maximum is %d", length, maxRepeats)
		}
		s = s[:unit.Skip(s, length)]
		missing, period := length-unit.Count(s), unit.Count(filler)
		size := missing/period*len(filler) + unit.Skip(filler, missing%period)
		if err := reserve(out, size+len(s)); err != nil {
			return err
		}
		if left {
			out.EndString(append(appendCycled(out.Buffer(), filler, size), s...))
		} else {
			out.EndString(appendCycled(append(out.Buffer(), s...), filler, size))
		}
		return nil
	}
}

func appendTrailing(out *column.Builder, args kit.Args, row int) error {
	s, c := args[0].Bytes(row), args[1].Bytes(row)
	if len(c) != 1 {
		return fault.New(fault.BadArguments, "Argument 2 of function appendTrailingCharIfAbsent must be one byte")
	}
	if len(s) == 0 || s[len(s)-1] == c[0] {
		c = nil
	}
	out.EndString(append(append(out.Buffer(), s...), c...))
	return nil
}
