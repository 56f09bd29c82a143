package expr

import (
	"encoding/binary"
	"math/bits"

	"github.com/eskerdb/esker/internal/column"
)

// evaluateLazily computes the arguments of a conditional function, each only for the rows that
// need it. Computing all of them for all rows is faster, so this runs only after that has failed.
// For any other function it returns that failure.
func (v *Evaluator) evaluateLazily(in scope, s *step, failure error) ([]*column.Vector, error) {
	name := s.Name()
	if name != "and" && name != "or" && name != "if" && name != "multiIf" {
		return nil, failure
	}
	args := make([]*column.Vector, len(s.args))
	open := column.Sequence(in.arena, in.batch.Rows) // the rows that are still undecided
	var taken []uint32                               // the rows whose condition has just held
	for i, arg := range s.args {
		isBranch := (name == "if" || name == "multiIf") && i%2 == 1
		rows := open
		if isBranch {
			rows = taken
		}
		value, err := v.evaluateFor(in, arg, rows)
		if err != nil {
			return nil, err
		}
		if args[i] = value.Spread(in.arena, rows, in.batch.Rows); isBranch || i == len(args)-1 {
			continue
		}
		decides := value.Truth(in.arena)
		if name == "and" { // false decides, and NULL does not
			for row := range decides {
				decides[row] = column.Flag(decides[row] == 0 && !value.IsNull(row))
			}
		}
		taken, open = column.Selected(in.arena, decides), column.Unselected(in.arena, decides)
		column.GatherValues(taken, rows, taken)
		column.GatherValues(open, rows, open)
	}
	return args, nil
}

func (v *Evaluator) evaluateFor(in scope, s *step, rows []uint32) (*column.Vector, error) {
	if len(rows) == 0 {
		return column.Default(s.Type, 0), nil
	}
	return v.evaluate(v.subset(in, rows, s), s)
}

// both clears mask wherever other is clear, and returns it. A nil other is all ones.
func both(mask, other []uint8) []uint8 {
	at := 0
	for ; at+8 <= len(other); at += 8 {
		binary.LittleEndian.PutUint64(mask[at:], binary.LittleEndian.Uint64(mask[at:])&binary.LittleEndian.Uint64(other[at:]))
	}
	for ; at < len(other); at++ {
		mask[at] &= other[at]
	}
	return mask
}

func countOnes(mask []uint8) (count int) {
	for ; len(mask) >= 8; mask = mask[8:] {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(mask))
	}
	for _, one := range mask {
		count += int(one)
	}
	return count
}
