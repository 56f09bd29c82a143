package column

import (
	"cmp"
	"slices"
)

// Type is a SQL type. It is immutable once made. Nullable, LowCardinality and
// SimpleAggregateFunction are marks on the type they wrap, so Kind is always the inner type's.
type Type struct {
	Kind           Kind
	Nullable       bool
	LowCardinality bool   // a name only: any vector may be dictionary-coded, or not
	Simple         string // the function of a SimpleAggregateFunction

	Precision int         // Decimal: digits in all
	Scale     int         // Decimal, DateTime64: digits after the point
	Size      int         // FixedString
	Zone      string      // DateTime, DateTime64; empty for the session's
	Unit      Unit        // Interval
	Enum      []EnumValue // sorted by number
	Elem      *Type       // Array: the element; Map: Tuple(keys K, values V)
	Fields    []*Type     // Tuple: the fields; AggregateFunction: the arguments
	Names     []string    // Tuple: the fields' names, or nil
	Function  string      // AggregateFunction: the name with its parameters, as in quantile(0.9)

	names map[string]int16 // Enum, by name
}

// EnumValue is one member of an Enum.
type EnumValue struct {
	Name   string
	Number int16
}

// The types without parameters, and DateTime in the session's zone.
var (
	Nothing  = &Type{Kind: KindNothing}
	Null     = &Type{Kind: KindNothing, Nullable: true} // the type of the literal NULL
	UInt8    = &Type{Kind: KindUInt8}
	UInt16   = &Type{Kind: KindUInt16}
	UInt32   = &Type{Kind: KindUInt32}
	UInt64   = &Type{Kind: KindUInt64}
	UInt128  = &Type{Kind: KindUInt128}
	UInt256  = &Type{Kind: KindUInt256}
	Int8     = &Type{Kind: KindInt8}
	Int16    = &Type{Kind: KindInt16}
	Int32    = &Type{Kind: KindInt32}
	Int64    = &Type{Kind: KindInt64}
	Int128   = &Type{Kind: KindInt128}
	Int256   = &Type{Kind: KindInt256}
	Float32  = &Type{Kind: KindFloat32}
	Float64  = &Type{Kind: KindFloat64}
	Bool     = &Type{Kind: KindBool}
	String   = &Type{Kind: KindString}
	Date     = &Type{Kind: KindDate}
	Date32   = &Type{Kind: KindDate32}
	DateTime = &Type{Kind: KindDateTime}
	UUID     = &Type{Kind: KindUUID}
	IPv4     = &Type{Kind: KindIPv4}
	IPv6     = &Type{Kind: KindIPv6}
)

// IntegerOf returns the integer type of that many bytes: 1, 2, 4, 8, 16 or 32.
func IntegerOf(width int, signed bool) *Type {
	types := [...]*Type{UInt8, UInt16, UInt32, UInt64, UInt128, UInt256}
	if signed {
		types = [...]*Type{Int8, Int16, Int32, Int64, Int128, Int256}
	}
	for _, t := range types {
		if t.Width() >= width {
			return t
		}
	}
	return types[len(types)-1]
}

// DecimalOf returns Decimal(precision, scale).
func DecimalOf(precision, scale int) *Type {
	return &Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// FixedStringOf returns FixedString(size).
func FixedStringOf(size int) *Type { return &Type{Kind: KindFixedString, Size: size} }

// DateTimeOf returns DateTime in a zone.
func DateTimeOf(zone string) *Type { return &Type{Kind: KindDateTime, Zone: zone} }

// DateTime64Of returns DateTime64(scale) in a zone.
func DateTime64Of(scale int, zone string) *Type {
	return &Type{Kind: KindDateTime64, Scale: scale, Zone: zone}
}

// IntervalOf returns the Interval type of a unit.
func IntervalOf(unit Unit) *Type { return &Type{Kind: KindInterval, Unit: unit} }

// EnumOf returns an Enum8 or Enum16 of distinct members.
func EnumOf(kind Kind, members []EnumValue) *Type {
	t := &Type{Kind: kind, Enum: slices.Clone(members), names: make(map[string]int16, len(members))}
	slices.SortFunc(t.Enum, func(a, b EnumValue) int { return cmp.Compare(a.Number, b.Number) })
	for _, member := range members {
		t.names[member.Name] = member.Number
	}
	return t
}

// ArrayOf returns Array(elem).
func ArrayOf(elem *Type) *Type { return &Type{Kind: KindArray, Elem: elem} }

// TupleOf returns a Tuple whose fields have no names.
func TupleOf(fields ...*Type) *Type { return &Type{Kind: KindTuple, Fields: fields} }

// NamedTupleOf returns a Tuple with a name for each field, or with none if names is nil.
func NamedTupleOf(names []string, fields []*Type) *Type {
	return &Type{Kind: KindTuple, Fields: fields, Names: names}
}

// MapOf returns Map(key, value).
func MapOf(key, value *Type) *Type {
	return &Type{Kind: KindMap, Elem: NamedTupleOf([]string{"keys", "values"}, []*Type{key, value})}
}

// AggregateFunctionOf returns the type of a function's states.
func AggregateFunctionOf(function string, arguments []*Type) *Type {
	return &Type{Kind: KindAggregateFunction, Function: function, Fields: arguments}
}

func (t *Type) marked(nullable, lowCardinality bool, simple string) *Type {
	if t.Nullable == nullable && t.LowCardinality == lowCardinality && t.Simple == simple {
		return t
	}
	marked := *t
	marked.Nullable, marked.LowCardinality, marked.Simple = nullable, lowCardinality, simple
	return &marked
}

// WithNullable returns the type with or without Nullable. It does not ask [Type.CanBeNullable].
func (t *Type) WithNullable(nullable bool) *Type {
	if t.Nullable == nullable {
		return t
	}
	return t.marked(nullable, t.LowCardinality, "")
}

// WithLowCardinality returns the type with or without LowCardinality.
func (t *Type) WithLowCardinality(low bool) *Type { return t.marked(t.Nullable, low, t.Simple) }

// WithSimple returns the type as SimpleAggregateFunction(function, t), or without that for "".
func (t *Type) WithSimple(function string) *Type {
	return t.marked(t.Nullable, t.LowCardinality, function)
}

// Base returns the type without its outer marks.
func (t *Type) Base() *Type { return t.marked(false, false, "") }

// Plain returns the type without LowCardinality and SimpleAggregateFunction, at any depth.
func (t *Type) Plain() *Type {
	plain := *t.marked(t.Nullable, false, "")
	changed := t.LowCardinality || t.Simple != ""
	if t.Elem != nil {
		plain.Elem = t.Elem.Plain()
		changed = changed || plain.Elem != t.Elem
	}
	if t.Kind == KindTuple {
		plain.Fields = slices.Clone(t.Fields)
		for i, field := range t.Fields {
			plain.Fields[i] = field.Plain()
			changed = changed || plain.Fields[i] != field
		}
	}
	if !changed {
		return t
	}
	return &plain
}

// Layout returns how the type's flat vectors keep their values.
func (t *Type) Layout() Layout {
	switch {
	case t.Kind != KindDecimal:
		return kinds[t.Kind].layout
	case t.Precision <= 9:
		return I32
	case t.Precision <= 18:
		return I64
	case t.Precision <= 38:
		return I128
	}
	return I256
}

// Width returns the bytes that one value takes, or 0 if the layout is not fixed-width.
func (t *Type) Width() int { return t.Layout().Width() }

// Equal reports whether two types have the same name.
func (t *Type) Equal(other *Type) bool {
	if t == other {
		return true
	}
	return t != nil && other != nil && t.Kind == other.Kind && t.Nullable == other.Nullable &&
		t.LowCardinality == other.LowCardinality && t.Simple == other.Simple &&
		t.Precision == other.Precision && t.Scale == other.Scale && t.Size == other.Size &&
		t.Zone == other.Zone && t.Unit == other.Unit && t.Function == other.Function &&
		t.Elem.Equal(other.Elem) && slices.EqualFunc(t.Fields, other.Fields, (*Type).Equal) &&
		slices.Equal(t.Names, other.Names) && slices.Equal(t.Enum, other.Enum)
}

// IsInteger reports whether the type is an integer of any width, or Bool.
func (t *Type) IsInteger() bool { return t.IsUnsigned() || t.IsSigned() }

// IsUnsigned reports whether the type is an unsigned integer or Bool.
func (t *Type) IsUnsigned() bool {
	return t.Kind >= KindUInt8 && t.Kind <= KindUInt256 || t.Kind == KindBool
}

// IsSigned reports whether the type is a signed integer.
func (t *Type) IsSigned() bool { return t.Kind >= KindInt8 && t.Kind <= KindInt256 }

// IsFloat reports whether the type is Float32 or Float64.
func (t *Type) IsFloat() bool { return t.Kind == KindFloat32 || t.Kind == KindFloat64 }

// IsNumber reports whether the type is an integer, a float or a Decimal.
func (t *Type) IsNumber() bool { return t.Kind >= KindUInt8 && t.Kind <= KindDecimal }

// IsString reports whether the type is String or FixedString.
func (t *Type) IsString() bool { return t.Kind == KindString || t.Kind == KindFixedString }

// IsDate reports whether the type is Date or Date32.
func (t *Type) IsDate() bool { return t.Kind == KindDate || t.Kind == KindDate32 }

// IsDateTime reports whether the type is DateTime or DateTime64.
func (t *Type) IsDateTime() bool { return t.Kind == KindDateTime || t.Kind == KindDateTime64 }

// IsEnum reports whether the type is Enum8 or Enum16.
func (t *Type) IsEnum() bool { return t.Kind == KindEnum8 || t.Kind == KindEnum16 }

// CanBeNullable reports whether a column may be declared Nullable of this type.
func (t *Type) CanBeNullable() bool { return t.Kind < KindArray }

// CanBeLowCardinality reports whether the type may stand inside LowCardinality.
func (t *Type) CanBeLowCardinality() bool {
	return t.Kind != KindNothing && t.Kind < KindInterval && !t.IsEnum() && t.Kind != KindDecimal && t.Kind != KindDateTime64
}

// EnumName returns the name of an Enum's member.
func (t *Type) EnumName(number int16) (string, bool) {
	i, ok := slices.BinarySearchFunc(t.Enum, number, func(m EnumValue, n int16) int { return cmp.Compare(m.Number, n) })
	if !ok {
		return "", false
	}
	return t.Enum[i].Name, true
}

// EnumNumber returns the number of an Enum's member.
func (t *Type) EnumNumber(name []byte) (int16, bool) {
	number, ok := t.names[string(name)]
	return number, ok
}
