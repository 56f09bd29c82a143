package table

import (
	"bytes"
	"strings"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
)

type definition = catalog.Definition

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// define gives a definition its columns, and MergeTree if it has no engine.
func define(structure string, d definition) *definition {
	for _, c := range must(sql.ParseColumns(structure)) {
		d.Columns = append(d.Columns, catalog.Column{Name: c.Name, Type: c.Type, DefaultKind: string(c.DefaultKind)})
		if c.Default != nil {
			d.Columns[len(d.Columns)-1].Default = sql.Format(c.Default)
		}
	}
	if d.Engine == "" {
		d.Engine = "MergeTree"
	}
	d.AssignIDs()
	return &d
}

func TestBadDefinitions(t *testing.T) {
	const usual = "a Int32, s String, n Nullable(Int8), f Float64, e Int8 EPHEMERAL 1"
	setting := func(name, value string) definition { return definition{Settings: map[string]string{name: value}} }
	replacing := func(args ...string) definition { return definition{Engine: "ReplacingMergeTree", EngineArgs: args} }
	for _, test := range []struct {
		structure string
		d         definition
		code      fault.Code
		words     string
	}{
		{"a Int8, a String", definition{}, fault.IllegalColumn, "two columns named a"},
		{"a Int8 ALIAS 1", definition{}, fault.EmptyListOfColumnsPassed, "stored column"},
		{"a Int8 DEFAULT b, b Int8 DEFAULT a", definition{}, fault.CyclicAliases, "depends on itself"},
		{"a Int8 DEFAULT zz", definition{}, fault.UnknownIdentifier, "zz"},
		{"a AggregateFunction(sum, Int8)", definition{OrderBy: "a"}, fault.DataTypeCannotBeUsedInKey, "no order"},
		{usual, definition{Engine: "MergTree"}, fault.UnknownStorage, "MergeTree"},
		{usual, definition{EngineArgs: []string{"a"}}, fault.NumberOfArgumentsDoesntMatch, "at most 0"},
		{usual, definition{Engine: "Memory", OrderBy: "a"}, fault.BadArguments, "takes no keys"},
		{usual, definition{Engine: "UniqueMergeTree"}, fault.BadArguments, "UNIQUE KEY"},
		{usual, definition{Engine: "SummingMergeTree", UniqueKey: "a"}, fault.BadArguments, "UNIQUE KEY"},
		{usual, definition{UniqueKey: "nothing"}, fault.UnknownIdentifier, "nothing"},
		{usual, definition{UniqueKey: "tuple()"}, fault.BadArguments, "at least one"},
		{usual, replacing("s"), fault.BadTypeOfField, "version column s"},
		{usual, replacing("z"), fault.NoSuchColumnInTable, "z"},
		{usual, replacing("a", "s"), fault.BadTypeOfField, "is_deleted column s"},
		{usual, definition{OrderBy: "a", PrimaryKey: "s"}, fault.BadArguments, "prefix"},
		{usual, definition{OrderBy: "a, now()"}, fault.BadArguments, "deterministic"},
		{usual, definition{OrderBy: "1"}, fault.IllegalColumn, "constant"},
		{usual, definition{OrderBy: "n"}, fault.IllegalColumn, "allow_nullable_key"},
		{usual, definition{OrderBy: "e"}, fault.UnknownIdentifier, "not stored"},
		{usual, definition{PartitionBy: "f"}, fault.BadArguments, "float"},
		{usual, definition{OrderBy: "a", SampleBy: "f"}, fault.BadArguments, "SAMPLE BY"},
		{usual, definition{Indexes: []catalog.Index{{Name: "i", Expression: "a", Type: "minmax"}, {Name: "i"}}}, fault.IllegalIndex, "two indexes"},
		{usual, definition{TTL: []catalog.TTLRule{{Expression: "a"}}}, fault.BadTTLExpression, "Int32"},
		{usual, definition{Constraints: []catalog.Constraint{{Name: "c", Expression: "s"}}}, fault.UnsupportedMethod, "condition"},
		{usual, setting("index_granularty", "1"), fault.UnknownSetting, "index_granularity"},
		{usual, setting("index_granularity", "0"), fault.BadArguments, "from 1"},
		{usual, setting("storage_policy", "'x'"), fault.UnknownPolicy, "hot_and_cold"},
	} {
		if _, err := Compile(define(test.structure, test.d)); !fault.Is(err, test.code) || !strings.Contains(err.Error(), test.words) {
			t.Errorf("got the error %v (%v), want %v with %q", err, fault.CodeOf(err), test.code, test.words)
		}
	}
}

func TestChangesThatWouldMisreadParts(t *testing.T) {
	keys := definition{Engine: "UniqueMergeTree", EngineArgs: []string{"v"}, UniqueKey: "k", OrderBy: "o", PartitionBy: "p"}
	const structure = "k Int32, v Int32, o Enum8('a' = 1), p String, x Int32"
	before := must(Compile(define(structure, keys)))
	for change, allowed := range map[[2]string]bool{
		{"k Int32", "k Int64"}: false, {"v Int32", "v UInt32"}: false, {"'a' = 1", "'b' = 1"}: false, {"p String", "p Int8"}: false,
		{"x Int32", "x String"}: true, {"'a' = 1", "'a' = 1, 'b' = 2"}: true, {"p String", "p LowCardinality(String)"}: true,
	} {
		after := must(Compile(define(strings.Replace(structure, change[0], change[1], 1), keys)))
		if err := before.CheckChange(after); (err == nil) != allowed {
			t.Errorf("changing %s to %s gives %v", change[0], change[1], err)
		}
	}
}

// The ids and texts are ClickHouse's.
func TestPartitions(t *testing.T) {
	for _, test := range []struct{ structure, value, text, id string }{
		{"a Int32", "-5", "-5", "-5"},
		{"a UInt32", "'202401'", "202401", "202401"},
		{"a Date", "'2024-01-02'", "2024-01-02", "20240102"},
		{"a Date32", "'2024-01-02'", "2024-01-02", "19724"},
		{"a DateTime", "'2024-01-02 00:00:01'", "2024-01-02 00:00:01", "1704153601"},
		{"a DateTime64(3)", "'2024-01-02 00:00:01'", "2024-01-02 00:00:01.000", "cfd8513a37e02faea0d3944376f00af1"},
		{"a String", "202312", "202312", "2907c116e131b472c796f08f59c0466d"},
		{"a FixedString(3)", "'abc'", "abc", "f815b3f19bae3563399d3c6214a8ed43"},
		{"a Bool", "true", "true", "1"},
		{"a Enum8('a' = 1)", "'a'", "a", "1"},
		{"a IPv4", "'1.2.3.4'", "1.2.3.4", "16909060"},
		{"a UUID", "'00000000-0000-0001-0000-000000000002'", "00000000-0000-0001-0000-000000000002", "c02f979fc9c14f22e63def7b5ccd59dd"},
		{"a Nullable(Int8)", "NULL", "ᴺᵁᴸᴸ", "2b16b490a87466b6a6d34fd9027f3c3d"},
		{"a Decimal(9, 2)", "'1.5'", "1.5", "5a693d6b11ee645c737d2fa6e60e123c"},
		{"a Array(UInt8)", "[1, 2]", "[1,2]", "3f00cdd1684ab009c87e93c9e33ec12e"},
		{"a Int128", "5", "5", "6a7e34f09c319df0b795e317979d66b3"},
		{"a Int8, b Date", "(1, '2024-01-02')", "(1,'2024-01-02')", "1-20240102"},
		{"a Int8, b String", "(1, 'x')", "(1,'x')", "8aa8ee8f1999c223a3e677497dcb82ba"},
	} {
		d := define(test.structure, definition{PartitionBy: "a", Settings: map[string]string{"allow_nullable_key": "1"}})
		if len(d.Columns) > 1 {
			d.PartitionBy = "(a, b)"
		}
		s, binder, written := must(Compile(d)), &bind.Binder{Session: &function.Session{}}, must(sql.ParseExpression(test.value))
		if selection, err := s.Select(binder, &sql.Partition{Value: written}); err != nil || selection.Partition != test.id {
			t.Errorf("%s of %s has the id %s (%v), want %s", test.value, test.structure, selection.Partition, err, test.id)
			continue
		}
		var values []*column.Vector
		for i, element := range sql.Elements(written) {
			values = append(values, must(s.partitionValue(must(binder.Constant(element)), s.Columns[i].Type)))
		}
		if text := must(s.PartitionText(&catalog.Part{PartitionValue: scan.PartitionValue(values, 0)})); text != test.text {
			t.Errorf("%s of %s shows as %s, want %s", test.value, test.structure, text, test.text)
		}
	}
}

func TestPartitionValueDoesNotWrapAround(t *testing.T) {
	s := must(Compile(define("a UInt8", definition{PartitionBy: "a"})))
	for _, value := range []string{"257", "'257'", "(1, 2)", "1.5"} {
		if selection, err := s.Select(&bind.Binder{Session: &function.Session{}}, &sql.Partition{Value: must(sql.ParseExpression(value))}); err == nil {
			t.Errorf("%s names the partition %s", value, selection.Partition)
		}
	}
}

func TestRangeOfLongKeys(t *testing.T) {
	for _, filler := range []byte{0, 7, 0xFF} {
		key := bytes.Repeat([]byte{filler}, 1000)
		if r := RangeOf(key, key); len(r.Min)+len(r.Max) > 512 || !r.Overlaps(catalog.KeyRange{Min: key, Max: key}) {
			t.Errorf("the range of a long key of %d is %x", filler, r)
		}
	}
}
