package expr

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// elements returns the offsets that some lists share, and a lambda's parameters from them.
func elements(a *column.Arena, lists []*column.Vector) (offsets []uint32, parameters []*column.Vector, err error) {
	for _, list := range lists {
		own, elems := list.TightList(a)
		if offsets != nil && !slices.Equal(own, offsets) {
			return nil, nil, fault.New(fault.SizesOfArraysDontMatch, "Arrays passed to a function with a lambda must have equal sizes")
		}
		if offsets = own; list.Type.Kind == column.KindMap {
			parameters = append(parameters, elems.Fields()...)
		} else {
			parameters = append(parameters, elems.PreferCodes())
		}
	}
	return offsets, parameters, nil
}

func (s *step) applyLambda(a *column.Arena, args []*column.Vector) (*column.Vector, error) {
	offsets, inputs, err := elements(a, args[:s.Lists])
	if err != nil {
		return nil, err
	}
	if captured := args[s.Lists:]; len(captured) > 0 {
		owners := column.Owners(a, offsets)
		for _, value := range captured {
			if value.IsFlat() && value.Type.Width() == 0 { // codes cost less than copies
				inputs = append(inputs, column.FromCodes(value, owners))
			} else {
				inputs = append(inputs, value.Gather(a, owners))
			}
		}
	}
	results, err := s.body.Run(a, column.Batch{Columns: inputs, Rows: int(offsets[len(offsets)-1])})
	if err != nil {
		return nil, err
	}
	return column.FromList(s.Type, offsets, results[0].Flatten(a)), nil
}

// applyFold advances every row by one element at a time.
func (s *step) applyFold(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	offsets, parameters, err := elements(a, args[:s.Lists])
	if err != nil {
		return nil, err
	}
	captured, sofar := column.Batch{Columns: args[s.Lists : len(args)-1]}, args[len(args)-1]
	finished, places := column.NewBuilder(nil, s.Type, rows), make([]uint32, rows)
	active, mark := column.Sequence(a, rows), a.Mark()
	for position := uint32(0); ; position++ {
		going, at := column.Alloc[uint32](a, len(active))[:0], column.Alloc[uint32](a, len(active))[:0]
		for i, row := range active {
			if element := offsets[row] + position; element < offsets[row+1] {
				active[len(going)] = row
				going, at = append(going, uint32(i)), append(at, element)
			} else {
				places[row] = uint32(finished.Len())
				finished.AppendRow(sofar, i)
			}
		}
		if active = active[:len(going)]; len(active) == 0 {
			return finished.Vector().Gather(a, places), nil
		}
		inputs := slices.Concat(column.Batch{Columns: parameters}.Gather(a, at).Columns, captured.Gather(a, active).Columns)
		results, err := s.body.Run(a, column.Batch{Columns: append(inputs, sofar.Gather(a, going)), Rows: len(active)})
		if err != nil {
			return nil, err
		}
		sofar = results[0].Copy(nil)
		a.Rewind(mark)
	}
}
