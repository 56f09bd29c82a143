package parquet

import (
	"math/bits"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/columnar"
)

// describer turns types into a schema's elements, and makes a writer for each leaf.
type describer struct {
	codec    meta.CompressionCodec
	elements []meta.SchemaElement
	chunks   []*chunkWriter
}

func (d *describer) group(name string, repetition meta.FieldRepetitionType, children int, logical meta.LogicalTypeValue) {
	e := meta.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(children))}
	annotate(&e, logical)
	d.elements = append(d.elements, e)
}

func (d *describer) describe(path []string, t *column.Type, at levels) error {
	name, inList := path[len(path)-1], levels{at.definition + 1, at.repetition + 1}
	switch {
	case len(path) > columnar.MaxDepth:
		return fault.New(fault.TooDeepRecursion, "Parquet output may nest at most %d deep", columnar.MaxDepth)
	case t.Kind == column.KindArray:
		d.group(name, meta.Required, 1, &meta.ListType{})
		d.group("list", meta.Repeated, 1, nil)
		return d.fields(append(path, "list"), []string{"element"}, []*column.Type{t.Elem}, inList)
	case t.Kind == column.KindMap:
		d.group(name, meta.Required, 1, &meta.MapType{})
		d.group("key_value", meta.Repeated, 2, nil)
		return d.fields(append(path, "key_value"), []string{"key", "value"}, t.Elem.Fields, inList)
	case t.Kind == column.KindTuple && len(t.Fields) > 0 && !t.Nullable:
		d.group(name, meta.Required, len(t.Fields), nil)
		return d.fields(path, columnar.FieldNames(t), t.Fields, at)
	}
	physical, logical, ok := storage(t)
	if !ok {
		return fault.New(fault.UnknownType, "Parquet has no type for %s", t)
	}
	e := meta.SchemaElement{Name: name, Type: thrift.New(physical), RepetitionType: thrift.New(meta.Required)}
	if annotate(&e, logical); t.Nullable {
		e.RepetitionType.V, at.definition = meta.Optional, at.definition+1
	}
	if physical == meta.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(t.Width() + t.Size))
	}
	d.elements = append(d.elements, e)
	d.chunks = append(d.chunks, &chunkWriter{levels: at, chunk: meta.ColumnMetaData{Type: physical, PathInSchema: path, Codec: d.codec}})
	return nil
}

func (d *describer) fields(path, names []string, types []*column.Type, at levels) error {
	for i, t := range types {
		if err := d.describe(slices.Concat(path, names[i:i+1]), t, at); err != nil {
			return err
		}
	}
	return nil
}

func timestampScale(t *column.Type) int { return max(3, columnar.TimeScale(t.Scale)) }

// storage returns the types that ClickHouse gives a leaf.
func storage(t *column.Type) (physical meta.Type, logical meta.LogicalTypeValue, ok bool) {
	switch {
	case t.Kind == column.KindBool:
		return meta.Boolean, nil, true
	case t.Kind == column.KindNothing:
		return meta.Int32, &meta.NullType{}, true
	case t.Kind == column.KindFloat32:
		return meta.Float, nil, true
	case t.Kind == column.KindFloat64:
		return meta.Double, nil, true
	case t.Kind == column.KindString:
		return meta.ByteArray, &meta.StringType{}, true
	case t.IsEnum():
		return meta.ByteArray, &meta.EnumType{}, true
	case t.IsDate():
		return meta.Int32, &meta.DateType{}, true
	case t.IsDateTime():
		return meta.Int64, &meta.TimestampType{IsAdjustedToUTC: true, Unit: timeUnit(timestampScale(t))}, true
	case t.Kind == column.KindDecimal:
		return meta.FixedLenByteArray, &meta.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)}, true
	case t.Kind == column.KindUUID:
		return meta.FixedLenByteArray, &meta.UUIDType{}, true
	case t.Kind == column.KindFixedString || columnar.IsKeptAsBytes(t):
		return meta.FixedLenByteArray, nil, true
	case t.Width() == 8:
		physical = meta.Int64
	default:
		physical = meta.Int32
	}
	return physical, &meta.IntType{BitWidth: int8(8 * t.Width()), IsSigned: t.Layout().IsSigned()}, t.Width() > 0
}

// annotate sets an element's logical type, and the converted type that older readers know it by.
func annotate(e *meta.SchemaElement, logical meta.LogicalTypeValue) {
	e.LogicalType.Value = logical
	switch logical := logical.(type) {
	case *meta.ListType:
		e.ConvertedType = thrift.New(deprecated.List)
	case *meta.MapType:
		e.ConvertedType = thrift.New(deprecated.Map)
	case *meta.StringType:
		e.ConvertedType = thrift.New(deprecated.UTF8)
	case *meta.EnumType:
		e.ConvertedType = thrift.New(deprecated.Enum)
	case *meta.DateType:
		e.ConvertedType = thrift.New(deprecated.Date)
	case *meta.DecimalType:
		e.ConvertedType, e.Precision, e.Scale = thrift.New(deprecated.Decimal), thrift.New(logical.Precision), thrift.New(logical.Scale)
	case *meta.TimestampType:
		switch logical.Unit.Value.Duration() {
		case time.Millisecond:
			e.ConvertedType = thrift.New(deprecated.TimestampMillis)
		case time.Microsecond:
			e.ConvertedType = thrift.New(deprecated.TimestampMicros)
		}
	case *meta.IntType:
		first := deprecated.Uint8
		if logical.IsSigned {
			first = deprecated.Int8
		}
		e.ConvertedType = thrift.New(first + deprecated.ConvertedType(bits.TrailingZeros8(uint8(logical.BitWidth/8))))
	}
}
