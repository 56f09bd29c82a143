package conditional

import (
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	function.Register(function.Definition{
		Name: "transform", Category: category, Syntax: "x, from, to[, default]", SeesNulls: true, Bind: bindTransform,
		Summary: "Looks x up in one constant array and gives the matching element of another, or else the default, or x.",
	})
}

// table maps keys to values.
type table struct {
	keys, values *column.Vector
	sorted       []uint32 // the rows whose keys can match, by key and then by position
}

func bindTransform(call *function.Call) (function.Overload, error) {
	for i := 1; i <= 2; i++ {
		if call.Type(i).Kind != column.KindArray {
			return function.Overload{}, call.IllegalType(i, "an array")
		}
		if call.Arguments[i].Constant == nil {
			return function.Overload{}, fault.New(fault.IllegalColumn, "Argument %d of function %s must be a constant", i+1, call.Name)
		}
	}
	fallback := 0
	if call.Has(3) {
		fallback = 3
	}
	result, err := commonType(function.Argument{Type: call.Type(2).Elem}, call.Arguments[fallback])
	if err != nil {
		return function.Overload{}, err
	}
	t, err := newTable(call, result)
	if err != nil {
		return function.Overload{}, err
	}
	convert, err := cast.New(call.Type(fallback), result, call.Session.Settings)
	return function.Overload{
		Result: result, KeepsForms: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			otherwise, err := convert(a, args[fallback])
			if err != nil || len(t.sorted) == 0 {
				return otherwise, err
			}
			found, values := t.lookUp(a, args[0])
			return kit.Choose(a, result, [][]uint8{found}, []*column.Vector{values, otherwise}), nil
		},
	}, err
}

func newTable(call *function.Call, result *column.Type) (_ *table, err error) {
	_, from := call.Arguments[1].Constant.TightList(nil)
	_, to := call.Arguments[2].Constant.TightList(nil)
	if from.Len() != to.Len() {
		return nil, fault.New(fault.BadArguments, "The arrays of function %s must be of one length, not %d and %d", call.Name, from.Len(), to.Len())
	}
	t, key := &table{}, call.Type(0)
	if t.values, err = castAll(call, cast.New, to, result); err != nil || key.Kind == column.KindNothing {
		return t, err
	}
	newConverter := cast.NewOrNull // a key that x's type lacks matches nothing
	if !key.CanBeNullable() {
		newConverter = cast.New
	}
	if t.keys, err = castAll(call, newConverter, from, key); err != nil {
		return nil, err
	}
	for row := range from.Len() {
		if t.keys.IsNull(row) == from.IsNull(row) {
			t.sorted = append(t.sorted, uint32(row))
		}
	}
	slices.SortStableFunc(t.sorted, func(i, j uint32) int { return column.Compare(t.keys, int(i), t.keys, int(j)) })
	return t, nil
}

func castAll(call *function.Call, newConverter cast.Maker, v *column.Vector, to *column.Type) (*column.Vector, error) {
	convert, err := newConverter(v.Type, to, call.Session.Settings)
	if err != nil {
		return nil, err
	}
	if v, err = convert(nil, v); err != nil {
		return nil, err
	}
	return v.Flatten(nil), nil
}

func (t *table) lookUp(a *column.Arena, x *column.Vector) (found []uint8, values *column.Vector) {
	found, codes := column.Alloc[uint8](a, x.Len()), column.Alloc[uint32](a, x.Len())
	order := func(key uint32, row int) int { return column.Compare(t.keys, int(key), x, row) }
	for row := range found {
		at, ok := slices.BinarySearchFunc(t.sorted, row, order)
		found[row], codes[row] = column.Flag(ok), t.sorted[min(at, len(t.sorted)-1)]
	}
	return found, column.FromCodes(t.values, codes)
}
