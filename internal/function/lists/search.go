package lists

import (
	"bytes"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Comparable returns the types that values of two types are cast to before they are tested for
// equality. They differ at most in whether they are Nullable.
func Comparable(x, y *column.Type) (_, _ *column.Type, err error) {
	common, err := cast.CommonType(x.WithNullable(false), y.WithNullable(false))
	switch {
	case err == nil:
	case x.IsInteger() && y.IsInteger():
		common = column.Int256
	case x.IsNumber() && y.IsNumber():
		common = column.Float64
	default:
		return nil, nil, err
	}
	if !common.CanBeNullable() {
		return common, common, nil
	}
	return common.WithNullable(x.Nullable), common.WithNullable(y.Nullable), nil
}

// Sought returns the types to which a search casts the elements and the value sought. A constant
// takes the elements' type if it can, since one value costs less to cast than all of those.
func Sought(call *function.Call, elem *column.Type, value function.Argument) (_, _ *column.Type, err error) {
	if constant := value.Constant; constant != nil && !constant.IsNull(0) && elem.IsNumber() && value.Type.IsNumber() {
		plain := elem.WithNullable(false)
		if cast.Exactly(constant.WithType(value.Type.WithNullable(false)), plain, call.Session.Settings) != nil {
			return elem, plain, nil
		}
	}
	return Comparable(elem, value.Type)
}

// Search returns, for each row, the number from 1 of the first element that equals the row's
// value, or 0. With count set, it returns how many do. NULL equals NULL, and NaN equals nothing.
// The values are flat or constant, and have the elements' layout.
func Search(a *column.Arena, list View, values *column.Vector, count bool) []uint32 {
	s := search{column.AllocZeroed[uint32](a, values.Len()), list, values.Base(), rowMask(values), count}
	switch layout := list.Elems.Type.Layout(); {
	case list.Elems.Nulls() != nil || s.values.Nulls() != nil:
		s.anyType()
	case layout == column.Bytes && values.IsConstant() && list.Elems.PreferCodes().IsCoded():
		return Search(a, list.With(equalTo(a, list.Elems.PreferCodes(), values.Bytes(0))), column.Of[uint8](column.UInt8, 1).Repeat(0, values.Len()), count)
	case layout == column.Bytes:
		s.text()
	case layout == column.F32:
		searchFixed[float32](s)
	case layout == column.F64:
		searchFixed[float64](s)
	case layout.Width() == 1:
		searchFixed[uint8](s)
	case layout.Width() == 2:
		searchFixed[uint16](s)
	case layout.Width() == 4:
		searchFixed[uint32](s)
	case layout.Width() == 8:
		searchFixed[uint64](s)
	case layout.Width() == 16:
		searchFixed[column.Wide128](s)
	default:
		s.anyType()
	}
	return s.results
}

// equalTo marks the rows of a coded vector that are some text.
func equalTo(a *column.Arena, coded *column.Vector, text []byte) *column.Vector {
	marks, entries := column.Make[uint8](a, column.UInt8, coded.Base().Len())
	for i := range entries {
		entries[i] = column.Flag(bytes.Equal(coded.Base().Bytes(i), text))
	}
	return coded.WithBase(marks).Flatten(a)
}

type search struct {
	results []uint32
	list    View
	values  *column.Vector
	mask    int
	count   bool
}

// found notes a match at an index from 0, and reports whether the row is done.
func (s *search) found(row, index int) bool {
	if s.count {
		s.results[row]++
		return false
	}
	s.results[row] = uint32(index + 1)
	return true
}

func searchFixed[T column.Fixed](s search) {
	elems, values := column.Values[T](s.list.Elems), column.Values[T](s.values)
	for row := range s.results {
		from, to := s.list.Span(row)
		value := values[row&s.mask]
		for i, elem := range elems[from:to] {
			if elem == value && s.found(row, i) {
				break
			}
		}
	}
}

func (s *search) text() {
	offsets, data := s.list.Elems.Strings()
	ends, text := s.values.Strings()
	for row := range s.results {
		from, to := s.list.Span(row)
		value, start := text[ends[row&s.mask]:ends[row&s.mask+1]], offsets[from]
		for i, end := range offsets[from+1 : to+1] {
			if int(end-start) == len(value) && string(data[start:end]) == string(value) && s.found(row, i) {
				break
			}
			start = end
		}
	}
}

func (s *search) anyType() {
	isFloat := s.values.Type.IsFloat()
	for row := range s.results {
		at := row & s.mask
		if isFloat && !s.values.IsNull(at) && math.IsNaN(s.values.Float64(at)) {
			continue
		}
		from, to := s.list.Span(row)
		for i := range int(to - from) {
			if column.Compare(s.list.Elems, int(from)+i, s.values, at) == 0 && s.found(row, i) {
				break
			}
		}
	}
}

// Searcher returns the function that does [Search] for a call's first argument. If that is a
// long constant, whose elements (or keys) are given, it looks values up by hash.
func Searcher(call *function.Call, elems *column.Vector, as *column.Type, count bool) (func(*column.Arena, View, *column.Vector) []uint32, error) {
	const shortList = 8
	if elems == nil || elems.Len() <= shortList || count || as.IsFloat() || call.Arguments[1].Constant != nil {
		return func(a *column.Arena, list View, values *column.Vector) []uint32 {
			return Search(a, list, values, count)
		}, nil
	}
	convert, err := cast.New(elems.Type, as, call.Session.Settings)
	if err == nil {
		elems, err = convert(nil, elems)
	}
	if err != nil {
		return nil, err
	}
	numbering := NewNumbering(as.WithNullable(as.Nullable || call.Type(1).Nullable))
	ids := numbering.Add(nil, elems)
	firsts := make([]uint32, numbering.Len()+1)
	for i, id := range slices.Backward(ids) {
		firsts[id] = uint32(i + 1)
	}
	return func(a *column.Arena, _ View, values *column.Vector) []uint32 {
		numbers := numbering.Find(a, values)
		column.GatherValues(numbers, firsts, numbers)
		return numbers
	}, nil
}
