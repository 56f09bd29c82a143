package all_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
)

// Two writers of these never agree byte for byte, so the tests compare what is read from them.
var columnarFormats = []string{"Parquet", "Arrow", "ArrowStream"}

func asTable(name string, data []byte, structure string) string {
	return fmt.Sprintf("format(%s, %sunhex('%x'))", name, structure, data)
}

func readInferred(t *testing.T, name string, data []byte) (column.Schema, column.Batch) {
	t.Helper()
	schema, again, err := must(format.Lookup(name)).InferSchema(format.Input{Reader: bytes.NewReader(data)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	batch, err := read(name, again.Reader, format.ReadOptions{Schema: schema})
	if err != nil {
		t.Fatal(err)
	}
	return schema, batch
}

// checkReadsAsClickHouse compares the types that each infers from some data, and the values that each then reads.
func checkReadsAsClickHouse(t *testing.T, recorded answers, name string, data []byte) {
	t.Helper()
	wantSchema, want := readInferred(t, "Native", recorded.to(t.Name()+" as read", "SELECT * FROM "+asTable(name, data, "")+" SETTINGS input_format_parquet_preserve_order = 1 FORMAT Native"))
	schema, got := readInferred(t, name, data)
	if got, want := format.TypeNames(schema), format.TypeNames(wantSchema); !slices.Equal(got, want) {
		t.Fatalf("inferred\n%q, want\n%q", got, want)
	}
	checkEqual(t, schema, got, want)
}

func TestColumnarFilesOfClickHouse(t *testing.T) {
	recorded, sample := loadAnswers(t), string(must(os.ReadFile("testdata/sample.sql")))
	schema, want := readInferred(t, "Native", recorded.to("sample Native", sample+" FORMAT Native"))
	for _, c := range [][2]string{{"Parquet", "max_threads = 1"}, {"Arrow", "max_threads = 1"}, {"ArrowStream", "output_format_arrow_low_cardinality_as_dictionary = 1"}} {
		t.Run(c[0], func(t *testing.T) {
			data := recorded.to(t.Name(), sample+" SETTINGS "+c[1]+" FORMAT "+c[0])
			checkReadsAsClickHouse(t, recorded, c[0], data)
			got, err := read(c[0], bytes.NewReader(data), format.ReadOptions{Schema: schema})
			if err != nil {
				t.Fatal(err)
			}
			checkEqual(t, schema, got, want)
			if *record != "" { // only a live ClickHouse can read what is written today
				checkClickHouseReads(t, c[0], schema, want)
			}
		})
	}
}

func checkClickHouseReads(t *testing.T, name string, schema column.Schema, want column.Batch) {
	t.Helper()
	structure := strings.TrimSuffix(strings.TrimPrefix(column.NamedTupleOf(format.Header(schema), schema.Types()).String(), "Tuple("), ")")
	for _, values := range compressions(name) {
		data := write(t, name, schema, settingsOf(values), want)
		reply := answers{}.to("", "SELECT * FROM "+asTable(name, data, "$$"+structure+"$$, ")+" FORMAT Native")
		got, err := read("Native", bytes.NewReader(reply), format.ReadOptions{Schema: schema})
		if err != nil {
			t.Fatalf("%s: %.400s", values, reply)
		}
		checkEqual(t, schema, got, want)
	}
}

func compressions(name string) (list []string) {
	setting, methods := "output_format_arrow_compression_method=", "lz4_frame zstd none"
	if name == "Parquet" {
		setting, methods = "output_format_parquet_compression_method=", "zstd snappy lz4 gzip brotli none"
	}
	for method := range strings.FieldsSeq(methods) {
		list = append(list, setting+method)
	}
	return list
}

// parquet-go wrote these: deltas, shared prefixes, split streams, INT96, bare repeated fields and
// optional groups, in two row groups of several pages.
func TestParquetOfAnotherWriter(t *testing.T) {
	recorded := loadAnswers(t)
	for _, version := range []string{"v1", "v2"} {
		checkReadsAsClickHouse(t, recorded, "Parquet", must(os.ReadFile("testdata/pages_"+version+".parquet")))
	}
}

func TestColumnarCompression(t *testing.T) {
	for _, name := range columnarFormats {
		for _, values := range compressions(name) {
			roundTrip(t, name, values, fuzzSchema, randomBatch(7, fuzzSchema, 50))
		}
	}
}

// The strings outgrow their dictionary, and lists straddle pages and batches.
func TestColumnarRowsSurviveBoundaries(t *testing.T) {
	schema := schemaOf("s Nullable(String), n Nullable(Int16), a Array(Array(Nullable(String))), b Bool")
	batch := randomBatch(8, schema, 150_000)
	for _, c := range [][2]string{{"Parquet"}, {"Parquet", "output_format_parquet_row_group_size=9001"}, {"Arrow"}} {
		roundTrip(t, c[0], c[1], schema, batch)
	}
}

func TestColumnarProjection(t *testing.T) {
	schema := schemaOf("id Nullable(UInt8), file Tuple(name Nullable(String), libc Tuple(v String)), n Array(Tuple(a UInt8, b String)), m Map(String, UInt8)")
	batch := must(read("Values", strings.NewReader("(1, ('x', ('2')), [(1, 'p'), (2, 'q')], {'k': 1}), (NULL, (NULL, ('3')), [], {})"), format.ReadOptions{Schema: schema}))
	for _, name := range columnarFormats {
		data := write(t, name, schema, nil, batch)
		for _, c := range []struct{ columns, values, want string }{
			{"ID Int64, absent String", "", "(1,'',0),(0,'',1)"},
			{"`file.name` String, `file.libc.v` UInt8", "", "('x',2,0),('',3,1)"},
			{"`n.b` Array(String), `n.a` Array(Float64), `m.keys` Array(String)", "", "(['p','q'],[1,2],['k'],0),([],[],[],0)"},
			{"file Tuple(extra Date, libc Tuple(UInt16), name String)", "", "(('1970-01-01',(2),'x'),0),(('1970-01-01',(3),''),0)"},
			{"m Array(Tuple(String, Int8)), n Map(UInt8, String)", "", "([('k',1)],{1:'p',2:'q'},0),([],{},0)"},
			{"id UInt8", "input_format_null_as_default=0", "Cannot store NULL"},
			{"id UInt8", "input_format_skip_unknown_fields=0", `Unknown field "file"`},
			{"other UInt8", "", "matches none of the columns"},
			{"`n.a` UInt8", "", "must be read as an array"},
			{"file Tuple(x String)", "", "match neither by name nor in number"},
		} {
			options := format.ReadOptions{Schema: schemaOf(c.columns), Masked: []int{0}, Settings: settingsOf(c.values)}
			got, err := readAsValues(t, name, bytes.NewReader(data), options)
			if err == nil && strings.TrimSpace(got) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s as %s: got %q, %v; want %q", name, c.columns, got, err, c.want)
			}
		}
		if got := must(read(name, bytes.NewReader(data), format.ReadOptions{})); got.Rows != batch.Rows {
			t.Errorf("%s as no columns: got %d rows", name, got.Rows)
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (r *countingReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.bytes.Add(int64(len(dst)))
	return r.ReaderAt.ReadAt(dst, offset)
}

func TestParquetFetchesOnlyWhatIsAskedFor(t *testing.T) {
	schema := schemaOf("p Tuple(noise UInt256, b Bool), s Nullable(String)")
	noise := randomBatch(9, schema, 40_000)
	noise.Columns[1] = column.OfStrings("x").Repeat(0, noise.Rows)
	data := write(t, "Parquet", schema, nil, noise)
	at := &countingReader{ReaderAt: bytes.NewReader(data)}
	source := must(must(format.Lookup("Parquet")).NewReader(format.Input{At: at, Size: int64(len(data))}, format.ReadOptions{Schema: schemaOf("s String, `p.b` Bool")}))
	defer source.Close()
	batch, _, err := source.Cursor()(nil)
	if err != nil || !batch.Columns[0].IsCoded() || at.bytes.Load() > int64(len(data))/4 {
		t.Errorf("%v: fetched %d bytes of %d for %+v", err, at.bytes.Load(), len(data), batch)
	}
}

func TestColumnarFileCutShortIsRefused(t *testing.T) {
	for _, name := range []string{"Parquet", "Arrow"} {
		data := write(t, name, fuzzSchema, nil, randomBatch(3, fuzzSchema, 2))
		for size := 1; size < len(data); size += 3 {
			if _, err := read(name, bytes.NewReader(data[:size]), format.ReadOptions{Schema: fuzzSchema}); err == nil || !isUsersFault(err) {
				t.Fatalf("%s cut to %d bytes of %d: got %v", name, size, len(data), err)
			}
		}
	}
}

// Without checksums and compression, damage reaches the decoders.
func TestDamagedColumnarData(t *testing.T) {
	recorded, r := loadAnswers(t), rand.New(rand.NewPCG(10, 1))
	const query = "SELECT toInt8(nullIf(number % 5, 1)) AS n, toString(number % 3) AS s, " +
		"map('k', arrayMap(x -> toString(x), range(number % 3)))::Map(String, Array(LowCardinality(String))) AS m FROM numbers(20) " +
		"SETTINGS output_format_parquet_write_checksums = 0, output_format_parquet_compression_method = 'none', output_format_parquet_write_page_index = 0, " +
		"output_format_parquet_write_bloom_filter = 0, output_format_arrow_compression_method = 'none', output_format_arrow_low_cardinality_as_dictionary = 1"
	for _, name := range []string{"Parquet", "ArrowStream"} {
		whole := recorded.to("unprotected "+name, query+" FORMAT "+name)
		must(read(name, bytes.NewReader(whole), format.ReadOptions{Schema: fuzzSchema}))
		for at := range whole {
			data := bytes.Clone(whole)
			data[at] = []byte{0, 0x7f, 0xff, data[at] + 1, byte(r.Uint32())}[r.IntN(5)]
			checkSurvives(t, name, data)
		}
	}
}

func TestColumnarInferenceObeysSettings(t *testing.T) {
	schema := schemaOf("a Array(UInt8), n Nullable(Int8)")
	for values, want := range map[string]string{
		"0": "[Array(UInt8) Int8]", "1": "[Array(Nullable(UInt8)) Nullable(Int8)]", "3": "[Array(UInt8) Nullable(Int8)]",
	} {
		for _, name := range columnarFormats {
			in := format.Input{Reader: bytes.NewReader(write(t, name, schema, nil))}
			got, _, err := must(format.Lookup(name)).InferSchema(in, settingsOf("schema_inference_make_columns_nullable="+values))
			if err != nil || fmt.Sprint(format.TypeNames(got)) != want {
				t.Errorf("%s with %s: got %v, %v", name, values, got, err)
			}
		}
	}
}

func TestALongParquetBodyIsSpooled(t *testing.T) {
	schema, values := schemaOf("s FixedString(4096)"), "output_format_parquet_compression_method=none"
	long := column.OfStrings(strings.Repeat("ab", 2048)).WithType(schema[0].Type).Repeat(0, 9000)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	roundTrip(t, "Parquet", values, schema, column.Batch{Columns: []*column.Vector{long}, Rows: long.Len()})
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
