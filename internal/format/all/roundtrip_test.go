package all_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
)

var everyType = schemaOf(`i8 Int8, u16 UInt16, i32 Nullable(Int32), u64 UInt64, i64 Int64, i128 Int128, u256 UInt256, i256 Int256,
	f32 Float32, f64 Float64, b Bool, d9 Decimal(9, 2), d18 Decimal(18, 18), d38 Decimal(38, 5), d76 Decimal(76, 0), s String,
	ns Nullable(String), fixed FixedString(3), low LowCardinality(Nullable(String)), lowNumber LowCardinality(UInt32), d Date, d32 Date32,
	t DateTime, t64 DateTime64(3, 'Asia/Kolkata'), e Enum16('a\'"' = -300, '' = 1, '7' = 2), u UUID, v4 IPv4, v6 Nullable(IPv6),
	a Array(Array(Nullable(String))), m Map(LowCardinality(String), Array(Date)), byNumber Map(Int8, Bool),
	pair Tuple(String, Tuple(Nullable(Int8), IPv4)), named Array(Tuple(x Float64, y String))`)

var awkward = []string{"a", " ", "\t", "\n", "\r", "\\", "'", `"`, ",", ";", "}\n{", ")", "]", `\N`, "雪", "\x00", "--", "/*", "=", "\u2028", "NULL"}

func appendRandom(r *rand.Rand, b *column.Builder) {
	switch t := b.Type(); {
	case t.Nullable && r.IntN(4) == 0:
		b.AppendNull()
	case t.Kind == column.KindFixedString:
		b.AppendBytes([]byte{byte(r.IntN(128)), 'x', byte(r.IntN(128))})
	case t.Kind == column.KindString:
		text := ""
		for range r.IntN(4) * r.IntN(4) {
			text += awkward[r.IntN(len(awkward))]
		}
		b.AppendString(text)
	case t.Elem != nil:
		for range r.IntN(3) {
			appendRandom(r, b.Elems())
		}
		b.EndList()
	case t.Kind == column.KindTuple:
		for _, field := range b.Fields() {
			appendRandom(r, field)
		}
		b.EndTuple()
	case t.Kind == column.KindFloat32:
		column.Append(b, float32(r.NormFloat64()*math.Pow10(r.IntN(60)-30)))
	case t.Kind == column.KindFloat64:
		column.Append(b, r.NormFloat64()*math.Pow10(r.IntN(60)-30))
	case t.IsEnum():
		b.AppendInt64(int64(t.Enum[r.IntN(len(t.Enum))].Number))
	case t.Kind == column.KindBool:
		b.AppendInt64(r.Int64N(2))
	case t.Kind == column.KindDate32:
		b.AppendInt64(r.Int64N(100_000) - 25_000)
	case t.Kind == column.KindDecimal || t.Kind == column.KindDateTime64:
		b.AppendInt64(r.Int64N(2e9-1) - 1e9 + 1)
	default:
		value := b.ExtendRaw(1)
		for i := range value {
			value[i] = []byte{0, 0xff, 0x80, byte(r.Uint32())}[r.IntN(4)]
		}
	}
}

func randomBatch(seed uint64, schema column.Schema, rows int) column.Batch {
	r, b := rand.New(rand.NewPCG(seed, 1)), column.NewBatchBuilder(nil, schema.Types(), rows)
	for ; b.Rows < rows; b.Rows++ {
		for _, builder := range b.Columns {
			appendRandom(r, builder)
		}
	}
	return b.Batch()
}

func roundTrip(t *testing.T, name, values string, schema column.Schema, batches ...column.Batch) {
	want := column.NewBatchBuilder(nil, schema.Types(), 0)
	for _, batch := range batches {
		want.Append(batch)
	}
	data := write(t, name, schema, settingsOf(values), batches...)
	got, err := read(name, iotest.HalfReader(bytes.NewReader(data)), format.ReadOptions{Schema: schema, Settings: settingsOf(values)})
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, schema, got, want.Batch())
}

func TestEveryTypeInEveryFormComesBack(t *testing.T) {
	flat := randomBatch(1, everyType, 300)
	coded, constant := column.Batch{Rows: 4}, column.Batch{Rows: 3}
	for _, v := range flat.Columns {
		coded.Columns = append(coded.Columns, column.FromCodes(v, []uint32{7, 0, 7, 299}))
		constant.Columns = append(constant.Columns, v.Repeat(5, 3))
	}
	for _, name := range formats(keepsAnything) {
		t.Run(name, func(t *testing.T) {
			roundTrip(t, name, "", everyType, flat, flat.Slice(0, 0), coded, constant, flat.Slice(10, 20))
			roundTrip(t, name, "", everyType)
		})
	}
}

// The rows fill several chunks, and are made of what a splitter could take for the end of one.
func TestRowsSurviveChunkBoundaries(t *testing.T) {
	schema := schemaOf("s String, low LowCardinality(UInt32), a Array(String), last String")
	batch := randomBatch(2, schema, 45_000)
	const custom = "format_custom_field_delimiter=<> format_custom_row_before_delimiter=( format_custom_row_after_delimiter=| " +
		"format_custom_row_between_delimiter=+ format_custom_result_before_delimiter=in format_custom_result_after_delimiter=out format_custom_escaping_rule="
	for _, c := range [][2]string{
		{"TSV"}, {"CSVWithNames"}, {"CSV", "format_csv_delimiter=; output_format_csv_crlf_end_of_line=1"}, {"TSKV"}, {"Values"},
		{"JSONEachRow"}, {"JSONEachRow", "output_format_json_array_of_rows=1"}, {"JSON"}, {"JSONCompactEachRow"}, {"JSONObjectEachRow"},
		{"Native"}, {"RowBinaryWithNamesAndTypes"}, {"CustomSeparatedWithNames", custom + "Quoted"}, {"CustomSeparated", custom + "CSV"},
	} {
		t.Run(c[0], func(t *testing.T) { roundTrip(t, c[0], c[1], schema, batch) })
	}
}

func TestAFailedInputIsNeverTheEnd(t *testing.T) {
	schema := schemaOf("s String")
	for _, name := range formats(readsAndWrites) {
		data := write(t, name, schema, nil, column.Batch{Columns: []*column.Vector{column.OfStrings("some", "rows")}, Rows: 2})
		for _, cause := range []error{io.ErrUnexpectedEOF, errors.New("connection reset")} {
			for _, size := range []int{0, len(data) / 2, len(data)} {
				_, err := read(name, io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(cause)), format.ReadOptions{Schema: schema})
				if !fault.Is(err, fault.CannotReadAllData) {
					t.Errorf("%s, %v after %d bytes: got %v", name, cause, size, err)
				}
			}
		}
	}
}

func TestDataCutShortIsRefused(t *testing.T) {
	schema := schemaOf("s String, a Array(LowCardinality(String)), n UInt32")
	for _, name := range []string{"Native", "RowBinary", "Values", "JSON", "JSONCompact", "JSONEachRow", "JSONObjectEachRow", "JSONColumns"} {
		data := bytes.TrimSuffix(write(t, name, schema, nil, randomBatch(3, schema, 1)), []byte("\n"))
		for size := 1; size < len(data); size++ {
			if _, err := read(name, bytes.NewReader(data[:size]), format.ReadOptions{Schema: schema}); err == nil || fault.Is(err, fault.LogicalError) {
				t.Errorf("%s cut to %q: got %v", name, data[:size], err)
			}
		}
	}
}

var fuzzSchema = schemaOf("n Nullable(Int8), s String, m Map(String, Array(LowCardinality(String))), p Tuple(t DateTime64(3), d Decimal(9, 2))")

func readsAndWrites(f *format.Format) bool { return f.Read != nil && f.Write != nil }

// checkSurvives reads any bytes, which may be refused but must not reach a bug.
func checkSurvives(t *testing.T, name string, data []byte) {
	for _, values := range []string{"", "input_format_allow_errors_num=100 input_format_import_nested_json=1"} {
		options := format.ReadOptions{Schema: fuzzSchema, Masked: []int{1, 3}, Settings: settingsOf(values)}
		if _, err := readAsValues(t, name, bytes.NewReader(data), options); err != nil && !isUsersFault(err) {
			t.Fatalf("%s %q: %v", name, data, err)
		}
	}
	if _, _, err := must(format.Lookup(name)).InferSchema(format.Input{Reader: bytes.NewReader(data)}, nil); err != nil && !isUsersFault(err) {
		t.Fatalf("%s %q: %v", name, data, err)
	}
}

func TestDamagedDataIsTheUsersFault(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 1))
	for _, name := range formats(readsAndWrites) {
		whole := write(t, name, fuzzSchema, nil, randomBatch(4, fuzzSchema, 2))
		for range 100 {
			data := bytes.Clone(whole)
			for range 1 + r.IntN(3) {
				data[r.IntN(len(data))] = whole[r.IntN(len(whole))] + byte(r.IntN(8)/7*r.IntN(256))
			}
			checkSurvives(t, name, data[:min(len(data), r.IntN(3*len(data)))])
		}
	}
}

func FuzzReaders(f *testing.F) {
	names := formats(func(f *format.Format) bool { return f.Read != nil })
	for i, name := range names {
		if readsAndWrites(must(format.Lookup(name))) {
			f.Add(uint8(i), write(f, name, fuzzSchema, nil, randomBatch(4, fuzzSchema, 2)))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) { checkSurvives(t, names[int(which)%len(names)], data) })
}

func isUsersFault(err error) bool {
	return !fault.Is(err, fault.LogicalError) && !fault.Is(err, fault.StdException)
}

func benchmarkRows() (column.Schema, column.Batch) {
	schema := schemaOf("id UInt64, t DateTime, n Int32, price Float64, country LowCardinality(String), url String")
	r, b := rand.New(rand.NewPCG(5, 1)), column.NewBatchBuilder(nil, schema.Types(), 0)
	for ; b.Rows < 1<<16; b.Rows++ {
		b.Columns[0].AppendInt64(r.Int64N(1e12))
		b.Columns[1].AppendInt64(1.7e9 + r.Int64N(1e7))
		b.Columns[2].AppendInt64(r.Int64N(1e4))
		column.Append(b.Columns[3], float64(r.IntN(1e5))/100)
		b.Columns[4].AppendString([]string{"DE", "FR", "JP"}[r.IntN(3)])
		b.Columns[5].AppendString("example.com " + strings.Repeat("page", r.IntN(12)))
	}
	return schema, b.Batch()
}

func BenchmarkFormats(b *testing.B) {
	schema, batch := benchmarkRows()
	for _, name := range []string{"Native", "RowBinary", "TSV", "CSV", "JSONEachRow", "Values", "Parquet", "ArrowStream"} {
		f, data := must(format.Lookup(name)), write(b, name, schema, nil, batch, batch, batch, batch)
		b.Run("read/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			var arena column.Arena
			for b.Loop() {
				next := must(f.NewReader(format.Input{Reader: bytes.NewReader(data)}, format.ReadOptions{Schema: schema})).Cursor()
				var err error
				for ; err == nil; arena.Rewind(column.Mark{}) {
					_, _, err = next(&arena)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
		b.Run("write/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(data) / 4))
			w := must(f.NewWriter(io.Discard, schema, format.WriteOptions{}))
			for b.Loop() {
				if err := w.Write(batch); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
