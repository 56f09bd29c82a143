package cast

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
	"github.com/eskerdb/esker/internal/fault"
)

func parseTypes(list string) (types []*column.Type) {
	for name := range strings.SplitSeq(list, ";") {
		types = append(types, column.MustParseType(name))
	}
	return types
}

func TestCommonType(t *testing.T) {
	for list, want := range map[string]string{
		"UInt8;Int8": "Int16", "UInt32;Int64": "Int64", "UInt64;Int8": "", "UInt64;Int128": "Int128",
		"Float32;Int16": "Float32", "Float32;UInt32": "Float64", "Float64;Int64": "",
		"Decimal(9,2);Int32": "Decimal(18, 2)", "Decimal(9,2);Float32": "",
		"Date;DateTime('Asia/Tokyo')": "DateTime('Asia/Tokyo')", "Date32;DateTime": "DateTime64(0)",
		"FixedString(1);FixedString(2)": "String", "String;UInt8": "", "LowCardinality(String);String": "String",
		"Nullable(Nothing);Bool": "Nullable(Bool)", "Array(Nothing);Array(Nullable(Int8))": "Array(Nullable(Int8))",
		"Array(UInt8);Nullable(Nothing)": "", "Map(String,UInt8);Map(String,Int8)": "Map(String, Int16)",
		"Tuple(a UInt8);Tuple(b UInt16)": "Tuple(UInt16)", "IntervalDay;IntervalHour": "IntervalHour", "IntervalDay;IntervalYear": "",
	} {
		got, err := CommonType(parseTypes(list)...)
		if want == "" && !fault.Is(err, fault.NoCommonType) || want != "" && (err != nil || got.String() != want) {
			t.Errorf("%s: got %v, %v; want %q", list, got, err, want)
		}
	}
}

func shown(v *column.Vector) []string {
	return columntest.Rows(column.Batch{Columns: []*column.Vector{v}, Rows: v.Len()})
}

// A vector of any form converts as its rows do one by one, and fails only if one of them does.
func TestVectorsConvertAsTheirRows(t *testing.T) {
	types := parseTypes("UInt8;Int16;UInt32;Int64;UInt64;Int128;UInt256;Float32;Float64;Bool;Decimal(9,2);Decimal(18,4);Decimal(38,6);" +
		"String;FixedString(16);Date;Date32;DateTime('Asia/Tokyo');DateTime64(3);Enum8('a'=1,'b'=2);UUID;IPv4;IPv6;IntervalDay;" +
		"Nullable(Int32);Nullable(String);Nullable(Float64);LowCardinality(String);Array(Nullable(UInt8));Array(String);" +
		"Tuple(UInt8,String);Array(Tuple(String,Int64));Map(String,UInt8)")
	r := rand.New(rand.NewPCG(1, 2))
	for _, newConverter := range []Maker{New, NewAccurate, NewOrNull, NewForInsert} {
		for _, from := range types {
			for _, to := range types {
				if convert, err := newConverter(from, to, nil); err == nil {
					checkRows(t, convert, columntest.Random(r, from, 9, 1+r.IntN(5)), to)
				}
			}
		}
	}
}

func checkRows(t *testing.T, convert Converter, v *column.Vector, to *column.Type) {
	t.Helper()
	var (
		a       column.Arena
		want    []string
		failure error
	)
	defer a.Free()
	for row := range v.Len() {
		if one, err := convert(nil, v.Slice(row, row+1).Copy(nil)); err != nil {
			failure = err
		} else {
			want = append(want, shown(one)...)
		}
	}
	got, err := convert(&a, v)
	if (err == nil) != (failure == nil) {
		t.Fatalf("%s to %s: the vector gives %v, and its rows %v", v.Type, to, err, failure)
	}
	if err == nil && (!got.Type.WithNullable(false).Equal(to.WithNullable(false)) || !slices.Equal(shown(got), want)) {
		t.Fatalf("%s to %s: got %s %q, want %q", v.Type, to, got.Type, shown(got), want)
	}
}

func TestInsertTurnsNullIntoTheDefault(t *testing.T) {
	v := column.OfStrings("7", "filler").WithNulls([]uint8{0, 1})
	convert, err := NewForInsert(v.Type, column.Int8, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := convert(nil, v); err != nil || !slices.Equal(column.Values[int8](got), []int8{7, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWordsRescaleAsWideIntegersDo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, to := range parseTypes("UInt8;Int16;UInt32;Int64;Decimal(9,2);Decimal(18,4)") {
		for digits := -18; digits <= 18; digits++ {
			v, values := column.Make[int64](nil, column.Int64, 64)
			for i := range values {
				values[i] = int64(r.Uint64()) >> i
			}
			got, gotFailed := rescaleWords(nil, v, to, digits)
			want, wantFailed := rescaleWide(nil, v, to, digits)
			for i, value := range values {
				if gotFailed[i] != wantFailed[i] || gotFailed[i] == 0 && column.Compare(got, i, want, i) != 0 {
					t.Fatalf("%d times 10^%d as %s: got %d (failed %d), want %d (%d)", value, digits, to, got.Int64(i), gotFailed[i], want.Int64(i), wantFailed[i])
				}
			}
		}
	}
}
