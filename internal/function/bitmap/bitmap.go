// Package bitmap registers the functions on sets of integers, which are states of groupBitmap.
package bitmap

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

var family = kit.Family{Category: "Bitmaps"}

func init() {
	family.Add("bitmapBuild", "array", "Makes a bitmap of an array's integers.", bindBuild)
	family.Add("bitmapToArray", "bitmap", "Lists the members, in rising order as unsigned numbers.", bindToArray)
	family.Add("bitmapCardinality", "bitmap", "Counts the members.", measure(column.UInt64, func(s set, _ kit.Args, _ int) uint64 {
		return uint64(len(s.members))
	}))
	family.Add("bitmapContains", "bitmap, x", "Tests whether x is a member.", measure(column.UInt8, func(s set, args kit.Args, row int) uint64 {
		x := args[1].Uint64(row)
		i := s.search(x)
		return uint64(column.Flag(i < len(s.members) && s.at(i) == x))
	}))
	family.Add("bitmapMin", "bitmap", "Gives the least member; of none, the greatest UInt32 or UInt64.", measure(column.UInt64, least))
	family.Add("bitmapMax", "bitmap", "Gives the greatest member, or 0.", measure(column.UInt64, greatest))

	family.Add("bitmapSubsetInRange", "bitmap, start, end", "Keeps the members from start up to end.", subset(func(s set, start, end uint64) []uint64 {
		return s.members[s.search(start):s.search(max(start, end))]
	}))
	family.Add("bitmapSubsetLimit", "bitmap, start, limit", "Keeps at most limit members, from the value start on.", subset(func(s set, start, limit uint64) []uint64 {
		return s.slice(uint64(s.search(start)), limit)
	}))
	family.Add("subBitmap", "bitmap, offset, limit", "Skips offset members, and keeps at most limit.", subset(set.slice))

	for _, o := range []struct {
		name, members string
		operation     aggregate.SetOperation
	}{
		{"And", "both", aggregate.Intersection}, {"Or", "either", aggregate.Union},
		{"Xor", "just one", aggregate.SymmetricDifference}, {"Andnot", "a that are not in b", aggregate.Difference},
	} {
		family.Add("bitmap"+o.name, "a, b", "Gives the members of "+o.members+".", combine(o.operation, nil, appendBitmap))
		family.Add("bitmap"+o.name+"Cardinality", "a, b", "Counts the members of "+o.members+".",
			combine(o.operation, column.UInt64, func(out *column.Builder, kept, _ []uint64) { out.AppendInt64(int64(len(kept))) }))
	}
	family.Add("bitmapHasAny", "a, b", "Tests whether the bitmaps share a member.", combine(aggregate.Intersection, column.UInt8,
		func(out *column.Builder, kept, _ []uint64) { column.Append(out, column.Flag(len(kept) > 0)) }))
	family.Add("bitmapHasAll", "a, b", "Tests whether a holds every member of b.", combine(aggregate.Intersection, column.UInt8,
		func(out *column.Builder, kept, second []uint64) {
			column.Append(out, column.Flag(len(kept) == len(second)))
		}))
}

// set is one row of a bitmap argument. As in ClickHouse, members compare as unsigned numbers of their own width.
type set struct {
	members []uint64
	mask    uint64
}

func (s set) at(i int) uint64 { return s.members[i] & s.mask }

func (s set) search(x uint64) int {
	return sort.Search(len(s.members), func(i int) bool { return s.at(i) >= x })
}

func (s set) slice(offset, limit uint64) []uint64 {
	rest := s.members[min(offset, uint64(len(s.members))):]
	return rest[:min(limit, uint64(len(rest)))]
}

// load reads a row. A constant is read only for a batch's first.
func (s *set) load(v *column.Vector, row int) (err error) {
	if row == 0 || !v.IsConstant() {
		s.members, err = aggregate.ReadBitmap(s.members, v.Bytes(row))
	}
	return err
}

func least(s set, _ kit.Args, _ int) uint64 {
	if len(s.members) == 0 {
		return s.mask | math.MaxUint32
	}
	return s.at(0)
}

func greatest(s set, _ kit.Args, _ int) uint64 {
	if len(s.members) == 0 {
		return 0
	}
	return s.at(len(s.members) - 1)
}

func appendBitmap(out *column.Builder, members, _ []uint64) {
	out.EndString(aggregate.AppendBitmap(out.Buffer(), members))
}

func bindBuild(call *function.Call) (function.Overload, error) {
	t := call.Type(0)
	if t.Kind != column.KindArray || !aggregate.IsBitmapMember(t.Elem) {
		return function.Overload{}, call.IllegalType(0, "an array of integers of up to 64 bits")
	}
	return kit.BuildWith(aggregate.BitmapOf(t.Elem), func() kit.Row {
		var members []uint64
		return func(out *column.Builder, args kit.Args, row int) error {
			members = members[:0]
			for elems, i, end := args[0].Elements(row); i < end; i++ {
				members = append(members, uint64(elems.Int64(i)))
			}
			slices.Sort(members)
			appendBitmap(out, slices.Compact(members), nil)
			return nil
		}
	}), nil
}

// ofSet binds a function of a bitmap and some integers. Given the bitmap's type, result returns the function's.
func ofSet(result func(*column.Type) *column.Type, emit func(out *column.Builder, s set, args kit.Args, row int)) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		err := cmp.Or(call.Require(aggregate.IsBitmap, "a bitmap", 0), call.Require(aggregate.IsBitmapMember, "an integer", 1, 2))
		if err != nil {
			return function.Overload{}, err
		}
		t := call.Type(0)
		return kit.BuildWith(result(t), func() kit.Row {
			s := set{mask: math.MaxUint64 >> (64 - 8*t.Fields[0].Width())}
			return func(out *column.Builder, args kit.Args, row int) error {
				err := s.load(args[0], row)
				emit(out, s, args, row)
				return err
			}
		}), nil
	}
}

var bindToArray = ofSet(func(t *column.Type) *column.Type { return column.ArrayOf(t.Fields[0]) },
	func(out *column.Builder, s set, _ kit.Args, _ int) {
		for _, member := range s.members {
			out.Elems().AppendInt64(int64(member))
		}
		out.EndList()
	})

func measure(result *column.Type, of func(s set, args kit.Args, row int) uint64) kit.Binder {
	return ofSet(func(*column.Type) *column.Type { return result }, func(out *column.Builder, s set, args kit.Args, row int) {
		out.AppendInt64(int64(of(s, args, row)))
	})
}

func subset(keep func(s set, first, second uint64) []uint64) kit.Binder {
	return ofSet((*column.Type).Plain, func(out *column.Builder, s set, args kit.Args, row int) {
		appendBitmap(out, keep(s, args[1].Uint64(row), args[2].Uint64(row)), nil)
	})
}

// combine binds a function of two bitmaps, whose type is theirs if result is nil.
func combine(operation aggregate.SetOperation, result *column.Type, emit func(out *column.Builder, kept, second []uint64)) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		err := cmp.Or(call.Require(aggregate.IsBitmap, "a bitmap", 0), call.Require(call.Type(0).Equal, "of the first argument's type", 1))
		return kit.BuildWith(cmp.Or(result, call.Type(0)), func() kit.Row {
			var x, y set
			var kept []uint64
			return func(out *column.Builder, args kit.Args, row int) error {
				err := cmp.Or(x.load(args[0], row), y.load(args[1], row))
				kept = operation.Append(kept[:0], x.members, y.members)
				emit(out, kept, y.members)
				return err
			}
		}), err
	}
}
