package arrays

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/function/lists"
)

func init() {
	define("hasAll", "array, subset", "Returns whether an array has every element of another.", bindPair(hasAll))
	define("hasAny", "array, other", "Returns whether two arrays share an element.", bindPair(hasAny))
	define("hasSubstr", "array, run", "Returns whether an array has the elements of another, adjacent and in order.", bindPair(hasSubstr))
	define("arrayDistinct", "array", "Returns the first of each set of equal elements, without NULL.", ofArray(notNullable, distinct))
	define("arrayCompact", "array", "Returns an array with each run of equal elements cut to one.", ofArray(same, compact))
	define("arrayEnumerate", "array", "Returns the indexes 1, 2, 3… of the elements.", ofArray(always(column.ArrayOf(column.UInt32)), enumerate))
	define("arrayEnumerateUniq", "array, ...", "Returns for each element how many equal ones there are up to it.", bindEnumerate(occurrences))
	define("arrayEnumerateDense", "array, ...", "Numbers the distinct elements in order of appearance, and returns each element's number.", bindEnumerate(denseRanks))
	define("arrayUniq", "array, ...", "Returns how many distinct elements there are.", func(call *function.Call) (function.Overload, error) {
		terms := make([]kit.Term, len(call.Arguments))
		for i := range terms {
			terms[i] = kit.Argument(call, i)
		}
		return kit.Compose(kit.Apply(call, "arrayMax", kit.Apply(call, "arrayEnumerateDense", terms...)))
	})
	define("arrayIntersect", "array, ...", "Returns the distinct elements that every array has.", bindIntersect)
	define("arrayUnion", "array, ...", "Returns the distinct elements that some array has.", bindMembers(func(int, int) bool { return true }))
	define("arraySymmetricDifference", "array, ...", "Returns the distinct elements that not every array has.",
		bindMembers(func(having, all int) bool { return having < all }))
	define("arrayExcept", "array, other", "Returns the elements that another array does not have.", bindExcept)
	define("arrayRemove", "array, x", "Returns the elements that do not equal a value.", func(call *function.Call) (function.Overload, error) {
		return kit.Compose(kit.Apply(call, "arrayExcept", kit.Argument(call, 0), kit.Apply(call, "array", kit.Argument(call, 1))))
	}, "array_remove")
	define("arrayJaccardIndex", "array, other", "Returns the size of two arrays' intersection over that of their union.", bindJaccard)
}

// pair is two lists whose elements have been numbered. Those that only the left has share one number.
type pair struct {
	left, right       lists.View
	leftIDs, rightIDs []uint32
	set               lists.Set
}

func (p *pair) row(row int) (left, right []uint32) {
	from, to := p.left.Span(row)
	start, end := p.right.Span(row)
	return p.leftIDs[from:to], p.rightIDs[start:end]
}

// pairOf checks a call on two arrays, and returns how its kernel numbers their elements.
func pairOf(call *function.Call) (func(*column.Arena, []*column.Vector) (*pair, error), error) {
	elems, err := allArrays(call)
	if err != nil {
		return nil, err
	}
	left, right, err := lists.Comparable(elems[0], elems[1])
	if err != nil {
		return nil, err
	}
	toLeft, leftErr := cast.New(elems[0], left, call.Session.Settings)
	toRight, rightErr := cast.New(elems[1], right, call.Session.Settings)
	return func(a *column.Arena, args []*column.Vector) (*pair, error) {
		p := &pair{left: lists.Of(a, args[0]), right: lists.Of(a, args[1])}
		leftElems, leftErr := toLeft(a, p.left.Elems)
		rightElems, rightErr := toRight(a, p.right.Elems)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		numbering := lists.NewNumbering(left.WithNullable(left.Nullable || right.Nullable))
		p.rightIDs = numbering.Add(a, rightElems)
		p.leftIDs, p.set = numbering.Find(a, leftElems), numbering.NewSet(a)
		return p, nil
	}, cmp.Or(leftErr, rightErr)
}

func bindPair(test func(set *lists.Set, left, right []uint32) bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		number, err := pairOf(call)
		return function.Overload{
			Result: column.UInt8, KeepsConstants: true,
			Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
				p, err := number(a, args)
				if err != nil {
					return nil, err
				}
				result, flags := column.Make[uint8](a, column.UInt8, rows)
				for row := range flags {
					left, right := p.row(row)
					flags[row] = column.Flag(test(&p.set, left, right))
				}
				return result, nil
			},
		}, err
	}
}

func hasAny(set *lists.Set, left, right []uint32) bool {
	set.Reset(left...)
	return slices.ContainsFunc(right, set.Has)
}

func hasAll(set *lists.Set, left, right []uint32) bool {
	set.Reset(left...)
	return !slices.ContainsFunc(right, set.Add)
}

func hasSubstr(_ *lists.Set, left, right []uint32) bool {
	for ; len(left) >= len(right); left = left[1:] {
		if slices.Equal(left[:len(right)], right) {
			return true
		}
	}
	return false
}

func bindExcept(call *function.Call) (function.Overload, error) {
	number, err := pairOf(call)
	result := call.Type(0)
	return function.Overload{
		Result: result, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			p, err := number(a, args)
			if err != nil {
				return nil, err
			}
			picker := lists.NewPicker(a, rows, p.left.Total(rows))
			for row := range rows {
				left, right := p.row(row)
				from, _ := p.left.Span(row)
				p.set.Reset(right...)
				for i, id := range left {
					if !p.set.Has(id) {
						picker.Add(from + uint32(i))
					}
				}
				picker.EndRow()
			}
			return picker.Vector(a, result, p.left.Elems), nil
		},
	}, err
}

func notNullable(array *column.Type) *column.Type {
	return column.ArrayOf(array.Elem.WithNullable(false))
}

func distinct(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	numbering := lists.NewNumbering(list.Elems.Type)
	ids, nulls := numbering.Add(a, list.Elems), list.Elems.Nulls()
	seen, mask := numbering.NewSet(a), column.Alloc[uint8](a, len(ids))
	for row := range rows {
		seen.Reset()
		for i, to := list.Span(row); i < to; i++ {
			mask[i] = column.Flag(seen.Add(ids[i]) && (nulls == nil || nulls[i] == 0))
		}
	}
	return lists.Filter(a, t, list, mask)
}

func compact(a *column.Arena, t *column.Type, list lists.View, _ int) *column.Vector {
	mask := column.AllocZeroed[uint8](a, list.Elems.Len()+1)
	for _, start := range list.Offsets {
		mask[start] = 1
	}
	mask = mask[:list.Elems.Len()]
	list.Elems.Changes(a, mask)
	return lists.Filter(a, t, list, mask)
}

func enumerate(a *column.Arena, t *column.Type, list lists.View, rows int) *column.Vector {
	elems, indexes := column.Make[uint32](a, column.UInt32, list.Total(rows))
	for row := range rows {
		from, to := list.Span(row)
		for i := range to - from {
			indexes[from+i] = i + 1
		}
	}
	return lists.Make(t, list.Offsets, elems)
}

// bindEnumerate binds a function that replaces the numbers of a row's elements with others. It may keep a value for each number.
func bindEnumerate(replace func(ids, kept []uint32, seen *lists.Set)) binder {
	return func(call *function.Call) (function.Overload, error) {
		types, err := allArrays(call)
		result := column.ArrayOf(column.UInt32)
		return function.Overload{Result: result, Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			offsets, elems, err := lists.Aligned(a, call.Name, args)
			if err != nil {
				return nil, err
			}
			numbering := lists.NewNumbering(types...)
			ids := numbering.Add(a, elems...)
			kept, seen := column.Alloc[uint32](a, numbering.Len()), numbering.NewSet(a)
			for row := range rows {
				seen.Reset()
				replace(ids[offsets[row]:offsets[row+1]], kept, &seen)
			}
			return lists.Make(result, offsets, column.FromValues(column.UInt32, ids)), nil
		}}, err
	}
}

func occurrences(ids, counts []uint32, seen *lists.Set) {
	for i, id := range ids {
		if seen.Add(id) {
			counts[id] = 0
		}
		counts[id]++
		ids[i] = counts[id]
	}
}

func denseRanks(ids, ranks []uint32, seen *lists.Set) {
	last := uint32(0)
	for i, id := range ids {
		if seen.Add(id) {
			last++
			ranks[id] = last
		}
		ids[i] = ranks[id]
	}
}

// bindMembers binds a function that returns the distinct elements of its arrays, chosen by how many of those have each.
func bindMembers(keep func(having, all int) bool) binder {
	return func(call *function.Call) (function.Overload, error) {
		result, coerce, err := inCommon(call)
		return function.Overload{
			Result: result, Coerce: coerce, KeepsConstants: true,
			Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
				return members(a, result, args, rows, keep), nil
			},
		}, err
	}
}

func members(a *column.Arena, t *column.Type, args []*column.Vector, rows int, keep func(having, all int) bool) *column.Vector {
	views := make([]lists.View, len(args))
	for i, arg := range args {
		views[i] = lists.Of(a, arg)
	}
	all, numbering := lists.Of(a, lists.Concat(a, t, args, rows)), lists.NewNumbering(t.Elem)
	ids := numbering.Add(a, all.Elems)
	having, seen, mask := column.AllocZeroed[uint32](a, numbering.Len()), numbering.NewSet(a), column.Alloc[uint8](a, len(ids))
	for row := range rows {
		from, to := all.Span(row)
		rest := ids[from:to]
		for _, view := range views {
			seen.Reset()
			for _, id := range rest[:view.Len(row)] {
				having[id] += uint32(column.Flag(seen.Add(id)))
			}
			rest = rest[view.Len(row):]
		}
		for i := from; i < to; i++ {
			mask[i] = column.Flag(having[ids[i]] != 0 && keep(int(having[ids[i]]), len(args)))
			having[ids[i]] = 0
		}
	}
	return lists.Filter(a, t, all, mask)
}

// bindIntersect gives the result the narrowest of the arrays' types, which holds whatever they all have.
func bindIntersect(call *function.Call) (function.Overload, error) {
	overload, err := bindMembers(func(having, all int) bool { return having == all })(call)
	if err != nil {
		return overload, err
	}
	elems, _ := allArrays(call)
	narrowest := slices.MinFunc(elems, func(x, y *column.Type) int { return cmp.Compare(breadth(x), breadth(y)) })
	nullable := !slices.ContainsFunc(elems, func(t *column.Type) bool { return !t.Nullable })
	result := column.ArrayOf(overload.Result.Elem.WithNullable(nullable))
	if narrowest.Kind == column.KindNothing && !narrowest.Nullable {
		return kit.Constant(column.Default(column.ArrayOf(narrowest), 1).Base())
	}
	if narrowest.IsInteger() || narrowest.IsFloat() {
		result = column.ArrayOf(narrowest.WithNullable(nullable))
	}
	narrow, err := cast.NewForInsert(overload.Result, result, call.Session.Settings)
	inCommon := overload.Kernel
	overload.Result, overload.Kernel = result, func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		shared, err := inCommon(a, args, rows)
		if err != nil {
			return nil, err
		}
		return narrow(a, shared)
	}
	return overload, err
}

// breadth ranks numeric types: integers before floats, then by width, then unsigned before signed.
func breadth(t *column.Type) int {
	if t.Kind == column.KindNothing {
		return 0
	}
	return 100*int(column.Flag(!t.IsInteger())) + 2*t.Width() + int(column.Flag(t.IsSigned()))
}

func bindJaccard(call *function.Call) (function.Overload, error) {
	left, right := kit.Argument(call, 0), kit.Argument(call, 1)
	shared := kit.Apply(call, "length", kit.Apply(call, "arrayIntersect", left, right))
	both := kit.Apply(call, "plus", kit.Apply(call, "length", left), kit.Apply(call, "length", right))
	return kit.Compose(kit.Apply(call, "divide", shared, kit.Apply(call, "minus", both, shared)))
}
