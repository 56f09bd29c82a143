package column

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/fault"
)

const (
	maxTypeDepth   = 300 // above the nesting that a JSON document may have
	maxFixedString = 1<<24 - 1
)

// ParseType reads a type's name, in ClickHouse's spelling or standard SQL's.
// Nested(...) reads as an array of tuples.
func ParseType(name string) (*Type, error) {
	p := typeParser{typeScanner: typeScanner{text: name, rest: name}}
	t := p.parse()
	if p.peek(); p.rest != "" {
		p.expected("the end of the type")
	}
	if p.err != nil {
		return nil, p.err
	}
	return t, nil
}

// MustParseType is [ParseType] for names written in the source.
func MustParseType(name string) *Type {
	t, err := ParseType(name)
	if err != nil {
		panic(err)
	}
	return t
}

type typeParser struct {
	typeScanner
	depth int
}

func (p *typeParser) parse() *Type {
	if p.depth++; p.depth > maxTypeDepth {
		p.fail(fault.TooDeepRecursion, "A data type may nest at most %d deep", maxTypeDepth)
		return Nothing
	}
	defer func() { p.depth-- }()
	family, isAlias := p.family()
	if t, ok := plainTypes[family]; ok {
		if isAlias && p.accept('(') { // a display width, as in VARCHAR(20)
			p.list(func() { p.number() })
			p.expect(')')
		}
		return t
	}
	switch {
	case !slices.Contains(parametricFamilies, family):
		p.unknown(family)
		return Nothing
	case !p.accept('('):
		return p.withoutParameters(family)
	case family != "Tuple" && p.accept(')'):
		return p.withoutParameters(family)
	}
	t := p.parametric(family)
	p.expect(')')
	return t
}

// family reads a family's name, which in standard SQL may be several words.
func (p *typeParser) family() (family string, isAlias bool) {
	family = p.word()
	if _, ok := plainTypes[family]; ok {
		return family, false
	}
	spelling := strings.ToUpper(family)
	for {
		ahead := p.typeScanner
		longer := spelling + " " + strings.ToUpper(ahead.word())
		if _, ok := aliases[longer]; !ok {
			break
		}
		spelling, p.typeScanner = longer, ahead
	}
	if canonical, ok := aliases[spelling]; ok {
		return canonical, true
	}
	return family, false
}

func (p *typeParser) unknown(family string) {
	switch {
	case family == "":
		p.expected("a data type")
	case slices.Contains(lackingFamilies, family):
		p.fail(fault.NotImplemented, "Data type %s is not supported", family)
	default:
		p.fail(fault.UnknownType, "Unknown data type family: %s%s", family, fault.Suggest(family, slices.Values(Families())))
	}
}

func (p *typeParser) list(item func()) {
	for item(); p.accept(','); {
		item()
	}
}

func (p *typeParser) withoutParameters(family string) *Type {
	switch family {
	case "DateTime":
		return DateTime
	case "DateTime64":
		return DateTime64Of(3, "")
	case "Decimal":
		return DecimalOf(10, 0)
	}
	p.fail(fault.NumberOfArgumentsDoesntMatch, "Data type %s needs parameters", family)
	return Nothing
}

func (p *typeParser) parametric(family string) *Type {
	switch family {
	case "Nullable":
		inner := p.parse()
		p.allow(inner.CanBeNullable() && !inner.Nullable && !inner.LowCardinality && inner.Simple == "", inner, family)
		return inner.WithNullable(true)
	case "LowCardinality":
		inner := p.parse()
		p.allow(inner.CanBeLowCardinality() && !inner.LowCardinality, inner, family)
		return inner.WithLowCardinality(true)
	case "Array":
		return ArrayOf(p.parse())
	case "Tuple":
		return p.tuple()
	case "Nested":
		return ArrayOf(p.tuple())
	case "Map":
		key := p.parse()
		if p.expect(','); key.Nullable {
			p.fail(fault.BadArguments, "Map cannot have a key of type %s", key)
		}
		return MapOf(key, p.parse())
	case "FixedString":
		return FixedStringOf(p.bounded("The size of a FixedString", 1, maxFixedString))
	case "DateTime", "DateTime64":
		return p.dateTime(family)
	case "Enum", "Enum8", "Enum16":
		return p.enum(family)
	case "SimpleAggregateFunction":
		function := p.function()
		p.expect(',')
		return p.parse().WithSimple(function)
	case "AggregateFunction":
		t := AggregateFunctionOf(p.function(), nil)
		for p.accept(',') {
			t.Fields = append(t.Fields, p.parse())
		}
		return t
	}
	return p.decimal(family)
}

func (p *typeParser) allow(allowed bool, inner *Type, outer string) {
	if !allowed {
		p.fail(fault.IllegalTypeOfArgument, "Nested type %s cannot be inside %s type", inner, outer)
	}
}

func (p *typeParser) decimal(family string) *Type {
	precision := map[string]int{"Decimal32": 9, "Decimal64": 18, "Decimal128": 38, "Decimal256": 76}[family]
	if precision == 0 {
		if precision = p.bounded("The precision of a Decimal", 1, 76); !p.accept(',') {
			return DecimalOf(precision, 0)
		}
	}
	return DecimalOf(precision, p.bounded("The scale of a Decimal", 0, precision))
}

func (p *typeParser) dateTime(family string) *Type {
	if family == "DateTime" && p.peek() == '\'' {
		return DateTimeOf(p.zone())
	}
	scale, zone := p.bounded("The scale of a DateTime64", 0, 9), ""
	if p.accept(',') {
		zone = p.zone()
	}
	if family == "DateTime" && scale == 0 {
		return DateTimeOf(zone)
	}
	return DateTime64Of(scale, zone)
}

func (p *typeParser) zone() string {
	name := p.quoted('\'')
	if _, err := calendar.Load(name); err != nil {
		p.fail(fault.BadArguments, "Cannot load time zone %s", name)
		return ""
	}
	return name
}

func (p *typeParser) enum(family string) *Type {
	var members []EnumValue
	kind, limit, number := KindEnum8, math.MaxInt16, 0
	switch family {
	case "Enum8":
		limit = math.MaxInt8
	case "Enum16":
		kind = KindEnum16
	}
	numbers := map[int]bool{}
	p.list(func() {
		name := p.quoted('\'')
		if number++; p.accept('=') {
			number = p.number()
		}
		if number < -limit-1 || number > limit {
			p.fail(fault.ArgumentOutOfBound, "Value %d of element %q does not fit in %s", number, name, family)
		}
		if number != int(int8(number)) {
			kind = KindEnum16
		}
		numbers[number] = true
		members = append(members, EnumValue{name, int16(number)})
	})
	t := EnumOf(kind, members)
	if len(numbers) != len(members) || len(t.names) != len(members) {
		p.fail(fault.SyntaxError, "Duplicate names or values in %.200q", p.text)
	}
	return t
}

func (p *typeParser) tuple() *Type {
	t := TupleOf()
	if p.peek() == ')' {
		return t
	}
	p.list(func() {
		if name, ok := p.fieldName(); ok {
			t.Names = append(t.Names, name)
		}
		t.Fields = append(t.Fields, p.parse())
	})
	if t.Names != nil && len(t.Names) != len(t.Fields) {
		p.fail(fault.BadArguments, "Names are given for only some elements of %.200q", p.text)
		t.Names = nil
	}
	if len(slices.Compact(slices.Sorted(slices.Values(t.Names)))) != len(t.Names) {
		p.fail(fault.DuplicateColumn, "Names of tuple elements must be unique in %.200q", p.text)
	}
	return t
}

func (p *typeParser) fieldName() (string, bool) {
	if mark := p.peek(); mark == '`' || mark == '"' {
		return p.quoted(mark), true
	}
	ahead := typeParser{typeScanner: p.typeScanner}
	ahead.family()
	if ahead.word() == "" {
		return "", false
	}
	return p.word(), true
}

// Families returns the names of the type families, sorted.
func Families() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(parametricFamilies), maps.Keys(plainTypes))))
}

// Aliases returns the family that each case-insensitive spelling stands for.
func Aliases() map[string]string { return maps.Clone(aliases) }

var parametricFamilies = strings.Fields(`Nullable LowCardinality Array Tuple Nested Map FixedString DateTime DateTime64
	Enum Enum8 Enum16 Decimal Decimal32 Decimal64 Decimal128 Decimal256 SimpleAggregateFunction AggregateFunction`)

var lackingFamilies = strings.Fields(`JSON Object Dynamic Variant BFloat16 Time Time64 QBit
	Point Ring LineString MultiLineString Polygon MultiPolygon Geometry`)

var plainTypes = func() map[string]*Type {
	types := map[string]*Type{}
	for _, t := range []*Type{
		Nothing, UInt8, UInt16, UInt32, UInt64, UInt128, UInt256, Int8, Int16, Int32, Int64, Int128, Int256,
		Float32, Float64, Bool, String, Date, Date32, UUID, IPv4, IPv6,
	} {
		types[t.Kind.String()] = t
	}
	for unit := range Year + 1 {
		types["Interval"+unit.String()] = IntervalOf(unit)
	}
	return types
}()

var aliases = func() map[string]string {
	aliases := map[string]string{}
	for family, spellings := range map[string]string{
		"Int8": "TINYINT,INT1,BYTE", "Int16": "SMALLINT", "Int32": "INT,INTEGER,MEDIUMINT", "Int64": "BIGINT,SIGNED",
		"UInt16": "YEAR", "UInt64": "UNSIGNED,BIT",
		"Float32": "FLOAT,REAL,SINGLE", "Float64": "DOUBLE,DOUBLE PRECISION", "Bool": "BOOL,BOOLEAN",
		"Decimal": "DECIMAL,DEC,NUMERIC,FIXED", "Decimal32": "DECIMAL32", "Decimal64": "DECIMAL64",
		"Decimal128": "DECIMAL128", "Decimal256": "DECIMAL256",
		"String": "TEXT,TINYTEXT,MEDIUMTEXT,LONGTEXT,CHAR,NCHAR,CHARACTER,VARCHAR,VARCHAR2,NVARCHAR,CHAR VARYING," +
			"CHARACTER VARYING,CLOB,BLOB,TINYBLOB,MEDIUMBLOB,LONGBLOB,BYTEA,VARBINARY",
		"FixedString": "BINARY", "Date": "DATE", "Date32": "DATE32", "DateTime": "DATETIME,DATETIME32,TIMESTAMP",
		"DateTime64": "DATETIME64", "Enum": "ENUM", "IPv4": "INET4", "IPv6": "INET6",
	} {
		for spelling := range strings.SplitSeq(spellings, ",") {
			aliases[spelling] = family
			if strings.Contains(spelling, "INT") {
				aliases[spelling+" SIGNED"], aliases[spelling+" UNSIGNED"] = family, "U"+family
			}
		}
	}
	return aliases
}()
