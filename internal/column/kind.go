package column

// Kind is a type's family, without its parameters.
type Kind uint8

// The kinds. Stored data names types by their text, so these numbers are free to change.
const (
	KindNothing Kind = iota
	KindUInt8
	KindUInt16
	KindUInt32
	KindUInt64
	KindUInt128
	KindUInt256
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindInt128
	KindInt256
	KindFloat32
	KindFloat64
	KindBool
	KindDecimal
	KindString
	KindFixedString
	KindDate
	KindDate32
	KindDateTime
	KindDateTime64
	KindEnum8
	KindEnum16
	KindUUID
	KindIPv4
	KindIPv6
	KindInterval
	KindArray
	KindTuple
	KindMap
	KindAggregateFunction
)

// Layout is how a flat vector keeps its values. Kernels switch on it, not on the kind.
type Layout uint8

// The layouts. Those up to [I256] are fixed-width, and are read with [Values].
const (
	U8   Layout = iota // UInt8, Bool, and a filler byte for Nothing
	U16                // UInt16; Date, in days
	U32                // UInt32; DateTime, in seconds; IPv4
	U64                // UInt64
	I8                 // Int8, Enum8
	I16                // Int16, Enum16
	I32                // Int32; Date32, in days; Decimal up to 9 digits
	I64                // Int64; DateTime64, in ticks; Interval; Decimal up to 18 digits
	F32                // Float32
	F64                // Float64
	U128               // UInt128; IPv6, as a number; UUID, whose text's first half is limb 0
	I128               // Int128; Decimal up to 38 digits
	U256               // UInt256
	I256               // Int256; Decimal up to 76 digits

	Bytes  // String, FixedString, serialized aggregate states: offsets into one buffer
	List   // Array, and Map as an array of (keys, values): offsets into one vector of elements
	Fields // Tuple: a vector per field
)

// Width returns the bytes that one value takes, or 0 if the layout is not fixed-width.
func (l Layout) Width() int { return int(widths[l]) }

var widths = [Fields + 1]uint8{
	U8: 1, U16: 2, U32: 4, U64: 8, I8: 1, I16: 2, I32: 4, I64: 8, F32: 4, F64: 8,
	U128: 16, I128: 16, U256: 32, I256: 32,
}

// IsWide reports whether values are integers of more than 64 bits.
func (l Layout) IsWide() bool { return l >= U128 && l <= I256 }

// IsSigned reports whether values are signed integers.
func (l Layout) IsSigned() bool { return l >= I8 && l <= I64 || l == I128 || l == I256 }

func (k Kind) String() string { return kinds[k].name }

var kinds = [...]struct {
	name   string
	layout Layout
}{
	KindNothing: {"Nothing", U8},
	KindUInt8:   {"UInt8", U8}, KindUInt16: {"UInt16", U16}, KindUInt32: {"UInt32", U32},
	KindUInt64: {"UInt64", U64}, KindUInt128: {"UInt128", U128}, KindUInt256: {"UInt256", U256},
	KindInt8: {"Int8", I8}, KindInt16: {"Int16", I16}, KindInt32: {"Int32", I32},
	KindInt64: {"Int64", I64}, KindInt128: {"Int128", I128}, KindInt256: {"Int256", I256},
	KindFloat32: {"Float32", F32}, KindFloat64: {"Float64", F64},
	KindBool: {"Bool", U8}, KindDecimal: {"Decimal", I64},
	KindString: {"String", Bytes}, KindFixedString: {"FixedString", Bytes},
	KindDate: {"Date", U16}, KindDate32: {"Date32", I32},
	KindDateTime: {"DateTime", U32}, KindDateTime64: {"DateTime64", I64},
	KindEnum8: {"Enum8", I8}, KindEnum16: {"Enum16", I16},
	KindUUID: {"UUID", U128}, KindIPv4: {"IPv4", U32}, KindIPv6: {"IPv6", U128},
	KindInterval: {"Interval", I64},
	KindArray:    {"Array", List}, KindTuple: {"Tuple", Fields}, KindMap: {"Map", List},
	KindAggregateFunction: {"AggregateFunction", Bytes},
}

// Unit is what an Interval counts.
type Unit uint8

// The units, from the shortest.
const (
	Nanosecond Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
)

func (u Unit) String() string {
	return [...]string{
		"Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year",
	}[u]
}
