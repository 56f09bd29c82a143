package arrays

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	define("arraySlice", "array, offset[, length]",
		"Returns the elements from an index, counted from the end if negative. A negative length leaves that many off the end.", lists.OrNull(bindSlice))
	define("arrayPopBack", "array", "Returns an array without its last element.", ofArray(same, trim(0, 1)))
	define("arrayPopFront", "array", "Returns an array without its first element.", ofArray(same, trim(1, 0)))
	define("arrayReverse", "array", "Returns the elements in the opposite order.", ofArray(same, reverse))
	define("arrayFlatten", "array", "Returns the elements of an array's inner arrays, at any depth, as one array.", ofArray(innermost, flatten), "flatten")
	define("emptyArrayToSingle", "array", "Returns an array as it is, or one default element if it is empty.", ofArray(same, padEmpty))
	define("arrayResize", "array, size[, filler]", "Cuts or pads an array to a size: at its end, or at its start if the size is negative.", bindResize)
	for side, sign := range map[string]int64{"Left": 1, "Right": -1} {
		moves := "Moves the elements n places to the " + strings.ToLower(side)
		define("arrayRotate"+side, "array, n", moves+"; those that fall off come back at the other end.", bindRotate(sign))
		define("arrayShift"+side, "array, n[, filler]", moves+", and fills the places left empty.", bindShift(sign))
	}
	define("arrayShingles", "array, length", "Returns every run of that many adjacent elements.", bindShingles)
}

// pickRow adds the elements of one row's result, given the positions of the array's and a
// number. The filler is one more position.
type pickRow func(p *lists.Picker, from, to uint32, n int64, filler uint32) error

// byNumber returns the overload of a function of an array, a number, and perhaps a filler.
func byNumber(call *function.Call, result *column.Type, pads bool, pick pickRow) (function.Overload, error) {
	return function.Overload{
		Result: result, Coerce: []*column.Type{result, nil, result.Elem},
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			list := lists.Of(a, args[0])
			elems, picker, step := list.Elems, lists.NewPicker(a, rows, list.Total(rows)), 0
			if call.Has(2) {
				elems, step = column.Concat(a, result.Elem, elems, args[2]), 1
			} else if pads {
				elems = column.Concat(a, result.Elem, elems, column.Default(result.Elem, 1))
			}
			for row, n := range lists.Ints(a, args[1], 0) {
				from, to := list.Span(row)
				if err := pick(&picker, from, to, n, uint32(list.Elems.Len()+row*step)); err != nil {
					return nil, err
				}
				picker.EndRow()
			}
			if call.Has(2) {
				if err := checkCopies(call.Name, args[2], uint64(len(picker.Positions))); err != nil {
					return nil, err
				}
			}
			return picker.Vector(a, result, elems), nil
		},
	}, cmp.Or(call.Require(isArray, "an array", 0), call.Require(isPlainCount, "an integer", 1))
}

// withFiller returns the type of an array that holds the first argument's elements and the argument at that place, if any.
func withFiller(call *function.Call, filler int) (*column.Type, error) {
	if err := call.Require(isArray, "an array", 0); err != nil || !call.Has(filler) {
		return call.Type(0), err
	}
	return cast.CommonType(call.Type(0), column.ArrayOf(call.Type(filler)))
}

func bindResize(call *function.Call) (function.Overload, error) {
	result, err := withFiller(call, 2)
	if err != nil {
		return function.Overload{}, err
	}
	return byNumber(call, result, true, func(p *lists.Picker, from, to uint32, n int64, filler uint32) error {
		size := max(n, -n)
		if err := lists.CheckSize(fault.TooLargeArraySize, call.Name, uint64(size)+uint64(len(p.Positions))); err != nil {
			return err
		}
		kept := min(uint32(size), to-from)
		if n < 0 {
			p.AddCopies(filler, int(size)-int(kept))
			p.AddRange(to-kept, to)
		} else {
			p.AddRange(from, from+kept)
			p.AddCopies(filler, int(size)-int(kept))
		}
		return nil
	})
}

func bindRotate(sign int64) binder {
	return func(call *function.Call) (function.Overload, error) {
		return byNumber(call, call.Type(0), false, func(p *lists.Picker, from, to uint32, n int64, _ uint32) error {
			size := max(int64(to-from), 1)
			middle := from + uint32((n*sign%size+size)%size)
			p.AddRange(middle, to)
			p.AddRange(from, middle)
			return nil
		})
	}
}

func bindShift(sign int64) binder {
	return func(call *function.Call) (function.Overload, error) {
		result, err := withFiller(call, 2)
		if isArray(call.Type(0)) && (err != nil || !result.Equal(call.Type(0))) {
			err = call.IllegalType(2, call.Type(0).Elem.String())
		}
		if err != nil {
			return function.Overload{}, err
		}
		return byNumber(call, result, true, func(p *lists.Picker, from, to uint32, n int64, filler uint32) error {
			places := uint32(min(max(n, -n), int64(to-from)))
			if n*sign < 0 {
				p.AddCopies(filler, int(places))
				p.AddRange(from, to-places)
			} else {
				p.AddRange(from+places, to)
				p.AddCopies(filler, int(places))
			}
			return nil
		})
	}
}

func bindSlice(call *function.Call) (function.Overload, error) {
	result := call.Type(0)
	return function.Overload{
		Result: result, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			list, lengths := lists.Of(a, args[0]), []int64(nil)
			if len(args) > 2 {
				lengths = lists.Ints(a, args[2], math.MaxUint32)
			}
			picker := lists.NewPicker(a, rows, list.Elems.Len())
			for row, offset := range lists.Ints(a, args[1], 1) {
				from, to := list.Span(row)
				size, length := int64(to-from), int64(math.MaxUint32)
				if lengths != nil {
					length = lengths[row]
				}
				start, end := sliceBounds(size, offset, length)
				picker.AddRange(from+uint32(start), from+uint32(end))
				picker.EndRow()
			}
			return picker.Vector(a, result, list.Elems), nil
		},
	}, cmp.Or(call.Require(isArray, "an array", 0), call.Require(isCountOrNull, "an integer", 1, 2))
}

// sliceBounds returns the indexes from 0 that a slice spans. An offset of 0 spans nothing.
func sliceBounds(size, offset, length int64) (start, end int64) {
	if start = offset - 1; offset <= 0 {
		start = size + offset
	}
	switch {
	case length < 0:
		end = size + length
	case length == math.MaxUint32:
		end = size
	default:
		end = start + length
	}
	return max(0, min(start, size)), max(0, min(end, size))
}

func trim(front, back uint32) listKernel {
	return func(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
		picker := lists.NewPicker(a, rows, list.Total(rows))
		for row := range rows {
			if from, to := list.Span(row); from < to {
				picker.AddRange(from+front, to-back)
			}
			picker.EndRow()
		}
		return picker.Vector(a, t, list.Elems)
	}
}

func reverse(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	positions := column.Sequence(a, list.Total(rows))
	for row := range rows {
		from, to := list.Span(row)
		slices.Reverse(positions[from:to])
	}
	return lists.Make(t, list.Offsets, list.Elems.Gather(a, positions))
}

func innermost(t *column.Type) *column.Type {
	for isArray(t.Elem) {
		t = t.Elem
	}
	return t
}

func flatten(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	offsets, elems := list.Offsets, list.Elems
	for isArray(elems.Type) {
		inner, below := elems.List()
		outer := offsets
		offsets, elems = column.Alloc[uint32](a, rows+1), below
		column.GatherValues(offsets, inner, outer)
	}
	return lists.Make(t, offsets, elems)
}

func padEmpty(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	picker := lists.NewPicker(a, rows, list.Total(rows)+rows)
	for row := range rows {
		if picker.AddRange(list.Span(row)); list.Len(row) == 0 {
			picker.Add(uint32(list.Elems.Len()))
		}
		picker.EndRow()
	}
	return picker.Vector(a, t, column.Concat(a, t.Elem, list.Elems, column.Default(t.Elem, 1)))
}

func bindShingles(call *function.Call) (function.Overload, error) {
	result := column.ArrayOf(call.Type(0))
	return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		list, offsets := lists.Of(a, args[0]), column.AllocZeroed[uint32](a, rows+1)
		runs := lists.NewPicker(a, list.Total(rows), list.Total(rows))
		for row, length := range lists.Ints(a, args[1], 0) {
			size := int64(list.Len(row))
			if length < 1 || length > size {
				return nil, fault.New(fault.BadArguments, "The length given to function arrayShingles must be from 1 to the array's size, %d, but it is %d", size, length)
			}
			if err := lists.CheckSize(fault.TooLargeArraySize, call.Name, uint64(length*(size-length+1))+uint64(len(runs.Positions))); err != nil {
				return nil, err
			}
			for from, to := list.Span(row); from+uint32(length) <= to; from++ {
				runs.AddRange(from, from+uint32(length))
				runs.EndRow()
			}
			offsets[row+1] = uint32(len(runs.Offsets) - 1)
		}
		return lists.Make(result, offsets, runs.Vector(a, result.Elem, list.Elems)), nil
	}}, cmp.Or(call.Require(isArray, "an array", 0), call.Require(isPlainCount, "an integer", 1))
}
