package column

import (
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

var typeNames = map[string]string{
	"LowCardinality( Nullable(String) )":              "LowCardinality(Nullable(String))",
	"int unsigned":                                    "UInt32",
	"varchar(20)":                                     "String",
	"double precision":                                "Float64",
	"Decimal64(3)":                                    "Decimal(18, 3)",
	"DateTime64":                                      "DateTime64(3)",
	"DateTime(6,'Asia/Tokyo')":                        "DateTime64(6, 'Asia/Tokyo')",
	"Enum('b' = 300, 'it''s\\n')":                     "Enum16('b' = 300, 'it\\'s\\n' = 301)",
	"Tuple(date Date, `a.b` INT UNSIGNED)":            "Tuple(date Date, `a.b` UInt32)",
	"Tuple(DOUBLE PRECISION, Tuple())":                "Tuple(Float64, Tuple())",
	"Nested(a UInt8)":                                 "Array(Tuple(a UInt8))",
	"Map(String,Array(UInt8))":                        "Map(String, Array(UInt8))",
	"AggregateFunction(quantiles(0.5,1), UInt32)":     "AggregateFunction(quantiles(0.5, 1), UInt32)",
	"SimpleAggregateFunction(max, Nullable(Float32))": "SimpleAggregateFunction(max, Nullable(Float32))",
}

func TestParseTypeGivesCanonicalNames(t *testing.T) {
	for text, want := range typeNames {
		if got, err := ParseType(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseTypeRefuses(t *testing.T) {
	for text, want := range map[string]fault.Code{
		"Uint8":                        fault.UnknownType,
		"JSON":                         fault.NotImplemented,
		"Nullable(Array(UInt8))":       fault.IllegalTypeOfArgument,
		"Decimal(5, 6)":                fault.ArgumentOutOfBound,
		"Enum8('a' = 200)":             fault.ArgumentOutOfBound,
		"DateTime('Mars/Olympus')":     fault.BadArguments,
		"Tuple(a UInt8, a UInt8)":      fault.DuplicateColumn,
		"Array(UInt8":                  fault.SyntaxError,
		"Array":                        fault.NumberOfArgumentsDoesntMatch,
		strings.Repeat("Array(", 1000): fault.TooDeepRecursion,
	} {
		if _, err := ParseType(text); !fault.Is(err, want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want.Name())
		}
	}
}

func FuzzParseType(f *testing.F) {
	for text := range typeNames {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseType(text)
		if err != nil {
			return
		}
		if again, err := ParseType(parsed.String()); err != nil || !again.Equal(parsed) {
			t.Errorf("%q prints as %s, which reads as %v, %v", text, parsed, again, err)
		}
	})
}
