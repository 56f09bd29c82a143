package arithmetic

import (
	"math/bits"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

func init() {
	defineBits("bitPositionsToArray", "x", "Lists the positions of the bits that are set, from 0.", func(call *function.Call) (function.Overload, error) {
		return listingBits(call, column.UInt64, false)
	})
	defineBits("bitmaskToArray", "x", "Lists the powers of two that sum to x.", func(call *function.Call) (function.Overload, error) {
		return listingBits(call, call.Type(0), true)
	})
	defineBits("bitmaskToList", "x", "Writes the powers of two that sum to x, with commas between.", func(call *function.Call) (function.Overload, error) {
		powers := kit.Apply(call, "bitmaskToArray", kit.Argument(call, 0))
		texts := kit.Apply(call, "_CAST", powers, kit.Literal(column.OfStrings("Array(String)")))
		return kit.Compose(kit.Apply(call, "arrayStringConcat", texts, kit.Literal(column.OfStrings(","))))
	})
}

func listingBits(call *function.Call, elem *column.Type, asPowers bool) (function.Overload, error) {
	result, width := column.ArrayOf(elem), call.Type(0).Width()
	run := func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
		offsets, b := column.AllocZeroed[uint32](a, rows+1), column.NewBuilder(a, column.UInt8, rows)
		for row := range rows {
			for at, rest := range args[0].Raw()[row*width:][:width] {
				for ; rest != 0; rest &= rest - 1 {
					column.Append(b, uint8(8*at+bits.TrailingZeros8(rest)))
				}
			}
			offsets[row+1] = uint32(b.Len())
		}
		if !asPowers {
			return column.FromList(result, offsets, cast.Numbers(a, b.Vector(), elem)), nil
		}
		powers := wide.Make(a, elem, b.Len())
		for i, position := range column.Values[uint8](b.Vector()) {
			wide.Store(powers, i, new(wide.Int).Lsh(&wide.Int{1}, uint(position)))
		}
		return column.FromList(result, offsets, powers), nil
	}
	return function.Overload{Result: result, Kernel: run}, call.Require((*column.Type).IsInteger, "an integer", 0)
}
