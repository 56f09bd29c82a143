package function

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// Run computes the function for a batch. Arguments and result may be of any form.
func (b *Bound) Run(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	switch {
	case b.Constant != nil:
		return b.Constant.Repeat(0, rows), nil
	case rows == 0:
		return column.NewBuilder(a, b.Result, 0).Vector(), nil
	case b.Definition.Stability == Volatile:
		return b.runRows(a, args, rows)
	}
	varying, count := Varying(args)
	if count == 0 {
		result, err := b.runRows(a, b.oneRow(args), 1)
		if err != nil {
			return nil, err
		}
		return result.Repeat(0, rows), nil
	}
	if count == 1 && b.Result.Width() == 0 { // making text or lists costs enough to look for repeats first
		args = slices.Clone(args)
		args[varying] = args[varying].Code(a)
	}
	if coded := args[varying]; count == 1 && coded.IsCoded() && isWorthCodes(coded) {
		if entries, err := b.RunOnDictionary(a, args, varying); err == nil {
			return coded.WithBase(entries), nil
		}
	}
	return b.runRows(a, args, rows)
}

// isWorthCodes reports whether a dictionary's entries are less work than the rows, which must first be copied out.
func isWorthCodes(v *column.Vector) bool {
	return v.Base().Len() < v.Len()*(1+int(column.Flag(v.Type.Layout() == column.List)))
}

// Varying returns how many of the vectors are not constant, and the position of the last that is not.
func Varying(args []*column.Vector) (last, count int) {
	for i, arg := range args {
		if !arg.IsConstant() {
			last, count = i, count+1
		}
	}
	return last, count
}

// RunOnDictionary computes the function for each entry of one argument's dictionary, the other
// arguments being constant. It can fail on an entry that no row has.
func (b *Bound) RunOnDictionary(a *column.Arena, args []*column.Vector, coded int) (*column.Vector, error) {
	dictionary := args[coded].Base()
	entries := make([]*column.Vector, len(args))
	for i, arg := range args {
		if entries[i] = dictionary; i != coded {
			entries[i] = arg.Slice(0, dictionary.Len())
		}
	}
	result, err := b.runRows(a, entries, dictionary.Len())
	if err != nil {
		return nil, err
	}
	return result.Flatten(a), nil
}

func (b *Bound) oneRow(args []*column.Vector) []*column.Vector {
	flat := make([]*column.Vector, len(args))
	for i, arg := range args {
		flat[i] = arg.Base()
	}
	return flat
}

// runRows applies the usual rule for NULLs around the kernel.
func (b *Bound) runRows(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	var nulls []uint8
	if b.mayNull {
		nulls = column.AnyNull(a, args...)
	}
	result, err := b.runKernel(a, args, rows)
	if err != nil && nulls != nil {
		result, err = b.runWithout(a, args, nulls)
	}
	if err != nil {
		return nil, err
	}
	if nulls != nil {
		result = result.Flatten(a)
		if result.Nulls() != nil {
			nulls = column.AnyNull(a, result, result.WithNulls(nulls))
		}
		result = result.WithNulls(nulls)
	}
	return result.WithType(b.Result), nil
}

func (b *Bound) runWithout(a *column.Arena, args []*column.Vector, nulls []uint8) (*column.Vector, error) {
	present := column.Unselected(a, nulls)
	if len(present) == 0 {
		return column.Default(b.overload.Result, len(nulls)), nil
	}
	result, err := b.runKernel(a, column.Batch{Columns: args}.Gather(a, present).Columns, len(present))
	if err != nil {
		return nil, err
	}
	return result.Spread(a, present, len(nulls)), nil
}

func (b *Bound) runKernel(a *column.Arena, args []*column.Vector, rows int) (_ *column.Vector, err error) {
	prepared := make([]*column.Vector, len(args))
	keepsConstants := false
	for i, in := range b.inputs {
		keepsConstants = keepsConstants || b.overload.KeepsConstants && in.constant == nil && !args[i].IsConstant()
	}
	for i, in := range b.inputs {
		arg := args[i].WithType(in.seen)
		if in.constant != nil {
			arg = in.constant.Repeat(0, rows)
		} else if in.convert != nil {
			if arg, err = in.convert(a, arg); err != nil {
				return nil, err
			}
		}
		if !b.overload.KeepsForms && (!keepsConstants || !arg.IsConstant()) {
			arg = arg.Flatten(a)
		}
		prepared[i] = arg
	}
	return b.overload.Kernel(a, prepared, rows)
}
