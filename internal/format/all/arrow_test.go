package all_test

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
)

func arrowStream(t *testing.T, of arrow.DataType, values string) []byte {
	t.Helper()
	built, _, err := array.FromJSON(memory.DefaultAllocator, of, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: of, Nullable: true}}, nil)
	w := ipc.NewWriter(&out, ipc.WithSchema(schema))
	if err := cmp.Or(w.Write(array.NewRecordBatch(schema, []arrow.Array{built}, -1)), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestArrowTypesThatOnlyOthersWrite(t *testing.T) {
	small := arrow.PrimitiveTypes.Int8
	for _, c := range []struct {
		of                 arrow.DataType
		values, kind, want string
	}{
		{arrow.BinaryTypes.StringView, `["short", null, "longer than twelve"]`, "Nullable(String)", "('short'),(NULL),('longer than twelve')"},
		{arrow.BinaryTypes.LargeString, `["a", null, "bc"]`, "Nullable(String)", "('a'),(NULL),('bc')"},
		{arrow.LargeListOf(small), `[[1, null], null, [2]]`, "Array(Nullable(Int8))", "([1,NULL]),([]),([2])"},
		{arrow.FixedSizeListOf(2, small), `[[1, 2], null, [3, 4]]`, "Array(Nullable(Int8))", "([1,2]),([]),([3,4])"},
		{arrow.StructOf(arrow.Field{Name: "a", Type: small, Nullable: true}), `[{"a": 1}, null]`, "Tuple(a Nullable(Int8))", "((1)),((NULL))"},
		{arrow.MapOf(small, small), `[null, [{"key": 1, "value": null}]]`, "Map(Int8, Nullable(Int8))", "({}),({1:NULL})"},
		{&arrow.DictionaryType{IndexType: small, ValueType: arrow.BinaryTypes.String}, `["a", null, "a"]`, "LowCardinality(Nullable(String))", "('a'),(NULL),('a')"},
		{arrow.FixedWidthTypes.Float16, `[1.5]`, "Nullable(Float32)", "(1.5)"},
		{&arrow.Decimal32Type{Precision: 4, Scale: 2}, `["-1.25"]`, "Nullable(Decimal(4, 2))", "(-1.25)"},
		{arrow.PrimitiveTypes.Date64, `["2024-01-02"]`, "Nullable(DateTime)", "('2024-01-02 00:00:00')"},
		{arrow.FixedWidthTypes.Time32ms, `["01:02:03.004"]`, "Nullable(DateTime64(3, 'UTC'))", "('1970-01-01 01:02:03.004')"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "+02:00"}, `[60]`, "Nullable(DateTime64(0, 'UTC'))", "('1970-01-01 00:01:00')"},
		{arrow.FixedWidthTypes.Duration_us, `[7]`, "Nullable(IntervalMicrosecond)", "(7)"},
		{arrow.ListOf(arrow.Null), `[[null]]`, "Array(Nullable(Nothing))", "([NULL])"},
	} {
		schema, batch := readInferred(t, "ArrowStream", arrowStream(t, c.of, c.values))
		if got := strings.TrimSpace(string(write(t, "Values", schema, nil, batch))); got != c.want || schema[0].Type.String() != c.kind {
			t.Errorf("%s: got %s of %s, want %s of %s", c.of, got, schema[0].Type, c.want, c.kind)
		}
	}
}

func TestAnArrowTypeThatCannotBeReadIsNamed(t *testing.T) {
	data := arrowStream(t, arrow.FixedWidthTypes.MonthInterval, `[{"months": 1}]`)
	_, _, inferred := must(format.Lookup("ArrowStream")).InferSchema(format.Input{Reader: bytes.NewReader(data)}, nil)
	_, given := read("ArrowStream", bytes.NewReader(data), format.ReadOptions{Schema: schemaOf("x Int32")})
	for _, err := range []error{inferred, given} {
		if !fault.Is(err, fault.UnknownType) || !strings.Contains(err.Error(), "month_interval") {
			t.Errorf("got %v", err)
		}
	}
}
