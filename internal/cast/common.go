package cast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/wide"
)

// CommonType returns the least type that holds every value of the others, by ClickHouse's rules.
// That of no types is Nothing.
func CommonType(types ...*column.Type) (*column.Type, error) {
	if common := commonType(types); common != nil {
		return common, nil
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = fmt.Sprint(t)
	}
	return nil, fault.New(fault.NoCommonType, "There is no supertype for types %s: cast them to one type", strings.Join(names, ", "))
}

func every(types []*column.Type, is func(*column.Type) bool) bool {
	return !slices.ContainsFunc(types, func(t *column.Type) bool { return !is(t) })
}

func everyKind(types []*column.Type, kind column.Kind) bool {
	return every(types, func(t *column.Type) bool { return t.Kind == kind })
}

func mapTypes(types []*column.Type, f func(*column.Type) *column.Type) []*column.Type {
	mapped := make([]*column.Type, len(types))
	for i, t := range types {
		mapped[i] = f(t)
	}
	return mapped
}

// commonType returns nil if there is none.
func commonType(types []*column.Type) *column.Type {
	if len(types) > 0 && every(types, types[0].Equal) {
		return types[0]
	}
	var bases []*column.Type
	nullable, low := false, true
	for _, t := range types {
		nullable = nullable || t.Nullable
		low = low && (t.LowCardinality || t.Kind == column.KindNothing && !t.Nullable)
		if t.Kind != column.KindNothing {
			bases = append(bases, t.Base())
		}
	}
	if len(bases) == 0 {
		return column.Nothing.WithNullable(nullable)
	}
	common := commonBase(bases)
	if common == nil || nullable && !common.CanBeNullable() {
		return nil
	}
	return common.WithNullable(nullable).WithLowCardinality(low && common.CanBeLowCardinality())
}

func commonBase(types []*column.Type) *column.Type {
	isText := func(t *column.Type) bool { return t.IsString() || t.IsEnum() }
	switch first := types[0]; {
	case every(types, first.Equal):
		return first
	case first.Layout() == column.List && everyKind(types, first.Kind):
		if elem := commonType(mapTypes(types, func(t *column.Type) *column.Type { return t.Elem })); elem != nil {
			return &column.Type{Kind: first.Kind, Elem: elem}
		}
		return nil
	case everyKind(types, column.KindTuple):
		return commonTuple(types)
	case slices.ContainsFunc(types, (*column.Type).IsString) && every(types, isText):
		return column.String
	case every(types, func(t *column.Type) bool { return t.IsDate() || t.IsDateTime() }):
		return commonTime(types)
	case everyKind(types, column.KindInterval):
		return commonInterval(types)
	case slices.ContainsFunc(types, func(t *column.Type) bool { return t.Kind == column.KindDecimal }):
		return commonDecimal(types)
	case every(types, func(t *column.Type) bool { return t.Kind == column.KindBool || t.Kind == column.KindUInt8 }):
		return first
	}
	return commonNumber(types)
}

func commonTuple(types []*column.Type) *column.Type {
	fields, names := make([]*column.Type, len(types[0].Fields)), types[0].Names
	for _, t := range types {
		if len(t.Fields) != len(fields) {
			return nil
		}
		if !slices.Equal(t.Names, names) {
			names = nil
		}
	}
	for i := range fields {
		if fields[i] = commonType(mapTypes(types, func(t *column.Type) *column.Type { return t.Fields[i] })); fields[i] == nil {
			return nil
		}
	}
	return column.NamedTupleOf(names, fields)
}

func commonTime(types []*column.Type) *column.Type {
	if !slices.ContainsFunc(types, func(t *column.Type) bool { return t.Kind != types[0].Kind || t.Scale != types[0].Scale }) {
		return types[0] // they differ in their zones alone
	}
	var seconds, ticks *column.Type
	hasDate32 := false
	for _, t := range types {
		switch {
		case t.Kind == column.KindDateTime && seconds == nil:
			seconds = t
		case t.Kind == column.KindDateTime64 && (ticks == nil || t.Scale >= ticks.Scale):
			ticks = t
		case t.Kind == column.KindDate32:
			hasDate32 = true
		}
	}
	switch {
	case ticks != nil:
		return ticks
	case seconds == nil:
		return column.Date32
	case hasDate32:
		return column.DateTime64Of(0, "")
	}
	return seconds
}

func commonInterval(types []*column.Type) *column.Type {
	shortest := types[0]
	for _, t := range types {
		if (t.Unit >= column.Month) != (shortest.Unit >= column.Month) {
			return nil
		}
		if t.Unit < shortest.Unit {
			shortest = t
		}
	}
	return shortest
}

// integerDigits is the most digits of each integer layout that a Decimal can stand in for.
var integerDigits = [column.Fields + 1]int{
	column.U8: 3, column.I8: 3, column.U16: 5, column.I16: 5, column.U32: 10, column.I32: 10, column.U64: 20, column.I64: 19,
}

func commonDecimal(types []*column.Type) *column.Type {
	scale, whole, width := 0, 0, 0
	for _, t := range types {
		switch {
		case t.Kind == column.KindDecimal:
			scale, width = max(scale, t.Scale), max(width, t.Width())
		case t.IsInteger() && !t.Layout().IsWide():
			whole = max(whole, integerDigits[t.Layout()])
		default:
			return nil
		}
	}
	for ; width <= 32 && scale+whole <= wide.MaxDigits; width *= 2 {
		if t := DecimalOfWidth(width, scale); t.Precision >= scale+whole {
			return t
		}
	}
	return nil
}

// DecimalOfWidth returns the Decimal of the most digits that fit in that many bytes.
func DecimalOfWidth(width, scale int) *column.Type {
	switch {
	case width <= 4:
		return column.DecimalOf(9, scale)
	case width <= 8:
		return column.DecimalOf(18, scale)
	case width <= 16:
		return column.DecimalOf(38, scale)
	}
	return column.DecimalOf(wide.MaxDigits, scale)
}

func commonNumber(types []*column.Type) *column.Type {
	var signed, unsigned, float int // the widest of each, in bytes
	for _, t := range types {
		switch {
		case t.IsFloat():
			float = max(float, t.Width())
		case t.IsSigned() || t.IsEnum():
			signed = max(signed, t.Width())
		case t.IsUnsigned() || t.Kind == column.KindIPv4:
			unsigned = max(unsigned, t.Width())
		default:
			return nil
		}
	}
	width := max(signed, unsigned)
	if signed > 0 && unsigned >= signed {
		// ClickHouse does not go from machine words to wide integers unasked.
		if width *= 2; unsigned == 8 || unsigned == 32 {
			return nil
		}
	}
	switch integers := max(signed, unsigned); {
	case float == 0:
		return column.IntegerOf(width, signed > 0)
	case float == 4 && integers <= 2:
		return column.Float32
	case integers <= 4:
		return column.Float64
	}
	return nil
}
