// Package lists holds what the functions on arrays and on maps share.
//
// A [View] reads the rows of either. Most functions only choose elements: they note their
// positions in a [Picker], which gathers them all at once. [Search] finds a value in each row,
// and a [Numbering] turns elements of any type into small numbers for the work on sets.
package lists

import (
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
)

// MaxElements is the most elements that a function makes in one batch, when their number comes from the data.
const MaxElements = 100_000_000

// CheckSize returns an error with that code if a function is about to make too many elements.
func CheckSize(code fault.Code, name string, elements uint64) error {
	if elements <= MaxElements {
		return nil
	}
	return fault.New(code, "A call to function %s would produce at least %d array elements, which is more than the allowed maximum of %d",
		name, elements, MaxElements)
}

// View reads a flat or constant Array or Map vector. Elems holds just the elements that rows have.
type View struct {
	Offsets []uint32
	Elems   *column.Vector
	mask    int
}

// Of returns the view of a flat or constant vector.
func Of(a *column.Arena, v *column.Vector) View {
	offsets, elems := v.Base().TightList(a)
	return View{offsets, elems, rowMask(v)}
}

// rowMask, ANDed with a row of a flat or constant vector, gives the row of its base.
func rowMask(v *column.Vector) int { return int(column.Flag(v.IsConstant())) - 1 }

// Span returns the positions of a row's elements.
func (v View) Span(row int) (from, to uint32) {
	row &= v.mask
	return v.Offsets[row], v.Offsets[row+1]
}

// Len returns how many elements a row has.
func (v View) Len(row int) int {
	from, to := v.Span(row)
	return int(to - from)
}

// Total returns how many elements that many rows have.
func (v View) Total(rows int) int {
	if v.mask == 0 {
		return rows * v.Elems.Len()
	}
	return v.Elems.Len()
}

// With returns the view of other elements, aligned with this one's.
func (v View) With(elems *column.Vector) View {
	v.Elems = elems
	return v
}

// Aligned returns the offsets that some flat vectors share, and the elements of each.
func Aligned(a *column.Arena, name string, args []*column.Vector) (offsets []uint32, elems []*column.Vector, err error) {
	elems = make([]*column.Vector, len(args))
	for i, arg := range args {
		list := Of(a, arg)
		if i > 0 && !slices.Equal(offsets, list.Offsets) {
			return nil, nil, fault.New(fault.SizesOfArraysDontMatch, "Arguments 1 and %d of function %s have arrays of different sizes", i+1, name)
		}
		offsets, elems[i] = list.Offsets, list.Elems
	}
	return offsets, elems, nil
}

// Picker makes lists out of the positions of their elements in some vector.
type Picker struct {
	Offsets   []uint32
	Positions []uint32
}

// NewPicker returns a picker with room for that many rows and elements.
func NewPicker(a *column.Arena, rows, elements int) Picker {
	return Picker{append(column.Alloc[uint32](a, rows+1)[:0], 0), column.Alloc[uint32](a, elements)[:0]}
}

// Add adds an element to the current row.
func (p *Picker) Add(position uint32) { p.Positions = append(p.Positions, position) }

// AddRange adds the elements from one position up to another.
func (p *Picker) AddRange(from, to uint32) {
	for ; from < to; from++ {
		p.Positions = append(p.Positions, from)
	}
}

// AddCopies adds an element several times.
func (p *Picker) AddCopies(position uint32, copies int) {
	for range copies {
		p.Positions = append(p.Positions, position)
	}
}

// EndRow ends the current row.
func (p *Picker) EndRow() { p.Offsets = append(p.Offsets, uint32(len(p.Positions))) }

// Vector returns the rows as a vector of an Array or Map type, taking the elements from elems.
func (p *Picker) Vector(a *column.Arena, t *column.Type, elems *column.Vector) *column.Vector {
	return Make(t, p.Offsets, elems.Gather(a, p.Positions))
}

// Make is [column.FromList] for elements that need only have the layout of the type's.
func Make(t *column.Type, offsets []uint32, elems *column.Vector) *column.Vector {
	return column.FromList(t, offsets, elems.WithType(t.Elem))
}

// Filter returns the lists of those elements that have a one in the mask.
func Filter(a *column.Arena, t *column.Type, list View, mask []uint8) *column.Vector {
	offsets, kept := column.Alloc[uint32](a, len(list.Offsets)), uint32(0)
	offsets[0] = 0
	for row, end := range list.Offsets[1:] {
		for _, keep := range mask[list.Offsets[row]:end] {
			kept += uint32(keep)
		}
		offsets[row+1] = kept
	}
	return Make(t, offsets, list.Elems.Gather(a, column.Selected(a, mask)))
}

// Interleave returns one list for each row, of that row of each piece. The pieces need only the layout of t's elements.
func Interleave(a *column.Arena, t *column.Type, pieces []*column.Vector, rows int) (offsets []uint32, elems *column.Vector) {
	bases, starts, masks := make([]*column.Vector, len(pieces)), make([]int, len(pieces)+1), make([]int, len(pieces))
	for i, piece := range pieces {
		bases[i], masks[i] = piece.Base(), rowMask(piece)
		starts[i+1] = starts[i] + bases[i].Len()
	}
	picker := NewPicker(a, rows, rows*len(pieces))
	for row := range rows {
		for i, mask := range masks {
			picker.Add(uint32(starts[i] + row&mask))
		}
		picker.EndRow()
	}
	return picker.Offsets, column.Concat(a, t, bases...).Gather(a, picker.Positions)
}

// Nth returns, as type t, the element of each row that a number from 1 names, or t's default
// for 0. It overwrites the numbers. The result is dictionary-coded if the list is constant.
func Nth(a *column.Arena, t *column.Type, list View, numbers []uint32) *column.Vector {
	if list.mask == 0 {
		return column.FromCodes(column.Concat(a, t, column.Default(t, 1), list.Elems), numbers)
	}
	places, found := column.Alloc[uint32](a, len(numbers)), 0
	for row, number := range numbers {
		places[found], numbers[found] = uint32(row), list.Offsets[row]+number-1
		found += int(column.Flag(number != 0))
	}
	present := list.Elems.Gather(a, numbers[:found]).WithType(t)
	if found == len(numbers) {
		return present
	}
	return present.Spread(a, places[:found], len(numbers))
}

// Ints returns a flat or constant vector of integers as int64s, with a stand-in for NULL. Those too
// large are clamped, with room to negate them or add a list's length.
func Ints(a *column.Arena, v *column.Vector, forNull int64) []int64 {
	const limit = 1 << 61
	base := v.Base()
	values := column.Alloc[int64](a, v.Len())
	unsigned := base.Type.Layout() == column.U64
	for i, value := range column.Values[int64](cast.Numbers(a, base, column.Int64)) {
		if unsigned && value < 0 {
			value = limit
		}
		values[i] = max(-limit, min(value, limit))
	}
	for i, null := range base.Nulls() {
		if null != 0 {
			values[i] = forNull
		}
	}
	for i := base.Len(); i < len(values); i++ {
		values[i] = values[0]
	}
	return values
}

// Concat returns, as type t, the elements of each row of some flat or constant vectors, one after another.
func Concat(a *column.Arena, t *column.Type, args []*column.Vector, rows int) *column.Vector {
	views, elems, starts, total := make([]View, len(args)), make([]*column.Vector, len(args)), make([]uint32, len(args)+1), 0
	for i, arg := range args {
		views[i] = Of(a, arg)
		elems[i], starts[i+1] = views[i].Elems, starts[i]+uint32(views[i].Elems.Len())
		total += views[i].Total(rows)
	}
	picker := NewPicker(a, rows, total)
	for row := range rows {
		for i, view := range views {
			from, to := view.Span(row)
			picker.AddRange(starts[i]+from, starts[i]+to)
		}
		picker.EndRow()
	}
	return picker.Vector(a, t, column.Concat(a, t.Elem, elems...))
}

// SortOrder returns the positions of the elements, with each row's sorted. Ties keep their order, and NaN and NULL come last.
func SortOrder(a *column.Arena, list View, descending bool) []uint32 {
	return column.SortOrder(a, []column.SortKey{
		{Values: column.FromValues(column.UInt32, column.Owners(a, list.Offsets))},
		{Values: list.Elems, Order: column.Order{Descending: descending}},
	}, list.Elems.Len())
}

// OrNull extends a [function.Definition.Bind] to give NULL when the list, its first argument, is the literal NULL.
func OrNull(bind func(*function.Call) (function.Overload, error)) func(*function.Call) (function.Overload, error) {
	return func(call *function.Call) (function.Overload, error) {
		if t := call.Type(0); t.Kind == column.KindNothing {
			return function.Overload{Constant: column.Default(t, 1).Base()}, nil
		}
		return bind(call)
	}
}
