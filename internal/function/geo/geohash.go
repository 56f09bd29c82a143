package geo

import (
	"cmp"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

const (
	geohashDigits = "0123456789bcdefghjkmnpqrstuvwxyz"
	geohashLength = 12
)

func init() {
	family.Add("geohashEncode", "lon, lat[, length]", "Gives a point's geohash, of at most 12 characters.", func(call *function.Call) (function.Overload, error) {
		return kit.Text(appendGeohash), cmp.Or(call.Require((*column.Type).IsFloat, "a float", 0, 1), kit.Check(call, "..i"))
	})
	centre := column.NamedTupleOf([]string{"longitude", "latitude"}, []*column.Type{column.Float64, column.Float64})
	family.Add("geohashDecode", "geohash", "Gives the longitude and latitude of the middle of a geohash's cell.", kit.Fixed("s", kit.Build(centre, decodeGeohash)))
}

// cell is a range of longitudes and one of latitudes. A geohash's bits halve them in turn.
type cell [2]struct{ low, high float64 }

var world = cell{{-180, 180}, {-90, 90}}

func (c *cell) middle(axis int) float64 { return (c[axis].low + c[axis].high) / 2 }

func (c *cell) halve(axis int, upper bool) {
	if upper {
		c[axis].low = c.middle(axis)
	} else {
		c[axis].high = c.middle(axis)
	}
}

func appendGeohash(dst []byte, args kit.Args, row int) []byte {
	length := kit.IntOr(args, 2, row, 0)
	if length < 1 || length > geohashLength {
		length = geohashLength
	}
	c, digit, place := world, uint8(0), [2]float64{args[0].Float64(row), args[1].Float64(row)}
	for bit := range 5 * length {
		upper := place[bit%2] >= c.middle(bit%2)
		c.halve(bit%2, upper)
		if digit = digit<<1 | column.Flag(upper); bit%5 == 4 {
			dst = append(dst, geohashDigits[digit%32])
		}
	}
	return dst
}

func decodeGeohash(out *column.Builder, args kit.Args, row int) error {
	c, text := world, args[0].Bytes(row)
	for bit := range 5 * min(len(text), geohashLength) {
		// As in ClickHouse, a stray character has every bit set.
		c.halve(bit%2, strings.IndexByte(geohashDigits, text[bit/5])>>(4-bit%5)&1 == 1)
	}
	for axis, field := range out.Fields() {
		column.Append(field, c.middle(axis))
	}
	out.EndTuple()
	return nil
}
