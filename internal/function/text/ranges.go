package text

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("bitSlice", "s, offset[, length]", "Is substring, counting bits; the last byte is filled with zeros.", kit.Fixed("si", kit.Text(bitSlice)))
	family.Add("compareSubstrings", "a, b, offsetA, offsetB, length", "Gives -1, 0 or 1 by the order of two ranges of bytes, whose offsets count from 0.",
		func(call *function.Call) (function.Overload, error) {
			if err := call.Require((*column.Type).IsUnsigned, "an unsigned integer", 2, 3, 4); err != nil {
				return function.Overload{}, err
			}
			return kit.Compute(column.Int8, compareSubstrings), kit.Check(call, "ssi")
		})
}

func compareSubstrings(args kit.Args, row int) int8 {
	part := func(i int) []byte {
		s := args[i].Bytes(row)
		s = s[min(kit.Int(args[2+i], row), len(s)):]
		return s[:min(kit.Int(args[4], row), len(s))]
	}
	return int8(bytes.Compare(part(0), part(1)))
}

func bitSlice(dst []byte, args kit.Args, row int) []byte {
	s, offset := args[0].Bytes(row), kit.Int(args[1], row)
	from, to := offset-1, 8*len(s)
	if offset <= 0 {
		from = to + offset
	}
	if length := kit.IntOr(args, 2, row, 1<<61); length < 0 {
		to += length
	} else {
		to = min(to, from+length)
	}
	for at := max(from, 0); at < to; at += 8 {
		b := s[at/8] << (at % 8)
		if at/8+1 < len(s) {
			b |= s[at/8+1] >> (8 - at%8)
		}
		dst = append(dst, b&^(0xff>>min(to-at, 8)))
	}
	return dst
}
