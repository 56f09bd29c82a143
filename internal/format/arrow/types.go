package arrow

import (
	"cmp"
	"slices"

	apache "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
)

const uuidExtension = "arrow.uuid"

// twins are the types that both sides have. The first for a kind is the one written.
var twins = []struct {
	arrow apache.DataType
	own   *column.Type
}{
	{apache.Null, column.Null}, {apache.FixedWidthTypes.Boolean, column.Bool},
	{apache.PrimitiveTypes.Uint8, column.UInt8}, {apache.PrimitiveTypes.Int8, column.Int8},
	{apache.PrimitiveTypes.Uint16, column.UInt16}, {apache.PrimitiveTypes.Int16, column.Int16},
	{apache.PrimitiveTypes.Uint32, column.UInt32}, {apache.PrimitiveTypes.Int32, column.Int32},
	{apache.PrimitiveTypes.Uint64, column.UInt64}, {apache.PrimitiveTypes.Int64, column.Int64},
	{apache.PrimitiveTypes.Float32, column.Float32}, {apache.PrimitiveTypes.Float64, column.Float64},
	{apache.FixedWidthTypes.Float16, column.Float32},
	{apache.PrimitiveTypes.Date32, column.Date32}, {apache.PrimitiveTypes.Date64, column.DateTime},
	{apache.BinaryTypes.String, column.String}, {apache.BinaryTypes.Binary, column.String},
	{apache.BinaryTypes.LargeString, column.String}, {apache.BinaryTypes.LargeBinary, column.String},
	{apache.BinaryTypes.StringView, column.String}, {apache.BinaryTypes.BinaryView, column.String},
}

// typeOf returns the type that a field is read as. It has Nothing wherever the field cannot be.
func typeOf(field apache.Field) *column.Type {
	t := plainTypeOf(field.Type)
	if extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName); extension == uuidExtension && t.Size == 16 {
		t = column.UUID
	}
	if field.Nullable && t.CanBeNullable() && t.Kind != column.KindNothing {
		t = t.WithNullable(true)
	}
	return t
}

func isUnknown(t *column.Type) bool {
	return t.Equal(column.Nothing) || t.Elem != nil && isUnknown(t.Elem) || slices.ContainsFunc(t.Fields, isUnknown)
}

func plainTypeOf(t apache.DataType) *column.Type {
	for _, twin := range twins {
		if twin.arrow.ID() == t.ID() {
			return twin.own
		}
	}
	switch t := t.(type) {
	case *apache.FixedSizeBinaryType:
		if t.ByteWidth > 0 && t.ByteWidth <= 1<<16 {
			return column.FixedStringOf(t.ByteWidth)
		}
	case apache.DecimalType:
		if precision, scale := int(t.GetPrecision()), int(t.GetScale()); precision >= max(1, scale) && precision <= 76 && scale >= 0 {
			return column.DecimalOf(precision, scale)
		}
	case *apache.TimestampType:
		return column.DateTime64Of(scaleOf(t.Unit), knownZone(t.TimeZone))
	case *apache.DurationType:
		return column.IntervalOf(column.Second - column.Unit(scaleOf(t.Unit)/3))
	case apache.TemporalWithUnit:
		return column.DateTime64Of(scaleOf(t.TimeUnit()), "UTC")
	case *apache.DictionaryType:
		values := plainTypeOf(t.ValueType)
		if values.CanBeLowCardinality() {
			return values.WithLowCardinality(true)
		}
		return values
	case *apache.MapType:
		return column.MapOf(typeOf(t.KeyField()).WithNullable(false), typeOf(t.ItemField())).Plain()
	case *apache.ListType, *apache.LargeListType, *apache.FixedSizeListType:
		return column.ArrayOf(typeOf(t.(apache.ListLikeType).ElemField())).Plain() //nolint:forcetypeassert // all three are
	case *apache.StructType:
		fields := schemaOf(t.Fields())
		return column.NamedTupleOf(format.Header(fields), fields.Types()).Plain()
	}
	return column.Nothing
}

func scaleOf(unit apache.TimeUnit) int { return 3 * int(unit&3) }

// knownZone returns UTC in place of no zone, and of an offset such as +02:00. The instants are the same.
func knownZone(name string) string {
	if _, err := calendar.Load(name); err != nil || name == "" {
		return "UTC"
	}
	return name
}

// fieldOf returns the field that a type is written as, which is ClickHouse's choice.
func fieldOf(name string, t *column.Type, text apache.DataType) (field apache.Field, err error) {
	field = apache.Field{Name: name, Nullable: t.Nullable || t.Kind == column.KindNothing}
	if t.Kind == column.KindUUID {
		field.Metadata = apache.NewMetadata([]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}, []string{uuidExtension, ""})
	}
	switch t.Kind {
	case column.KindArray:
		elem, err := fieldOf("item", t.Elem, text)
		if err == nil {
			field.Type = apache.ListOfField(elem)
		}
		return field, err
	case column.KindMap:
		entry, err := fieldsOf([]string{"key", "value"}, t.Elem.Fields, text)
		if err == nil {
			field.Type = apache.MapOfFields(entry[0], entry[1])
		}
		return field, err
	case column.KindTuple:
		fields, err := fieldsOf(columnar.FieldNames(t), t.Fields, text)
		field.Type = apache.StructOf(fields...)
		return field, err
	case column.KindString:
		field.Type = text
	default:
		if field.Type = arrowTypeOf(t); field.Type == nil {
			err = fault.New(fault.UnknownType, "Arrow has no type for %s, of %s", t, name)
		}
	}
	return field, err
}

func fieldsOf(names []string, types []*column.Type, text apache.DataType) ([]apache.Field, error) {
	fields := make([]apache.Field, len(types))
	for i, t := range types {
		var err error
		if fields[i], err = fieldOf(names[i], t, text); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func arrowTypeOf(t *column.Type) apache.DataType {
	switch {
	case t.Kind == column.KindDecimal && t.Width() <= 16:
		return &apache.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == column.KindDecimal:
		return &apache.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == column.KindDateTime64:
		return &apache.TimestampType{Unit: apache.TimeUnit(columnar.TimeScale(t.Scale) / 3), TimeZone: cmp.Or(t.Zone, "UTC")}
	case t.Kind == column.KindInterval && t.Unit <= column.Second:
		return &apache.DurationType{Unit: apache.TimeUnit(column.Second - t.Unit)}
	case t.Kind == column.KindFixedString || columnar.IsKeptAsBytes(t):
		return &apache.FixedSizeBinaryType{ByteWidth: t.Width() + t.Size}
	case t.IsDate():
		t = column.Date32
	case t.IsEnum() || t.Kind == column.KindDateTime || t.Kind == column.KindIPv4 || t.Kind == column.KindInterval:
		t = column.IntegerOf(t.Width(), t.Layout().IsSigned())
	}
	for _, twin := range twins {
		if twin.own.Kind == t.Kind {
			return twin.arrow
		}
	}
	return nil
}
