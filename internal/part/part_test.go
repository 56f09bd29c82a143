package part

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part/parttest"
	"github.com/eskerdb/esker/storage"
)

// memoryObject is an object with a cache that a test can spoil.
type memoryObject struct {
	key          string
	data, cached []byte
	bytesRead    int
}

func (o *memoryObject) Key() string                                     { return "parts/" + o.key }
func (o *memoryObject) Size() int64                                     { return int64(len(o.data)) }
func (o *memoryObject) Prefetch(context.Context, []storage.Range) error { return nil }
func (o *memoryObject) Evict()                                          { o.cached = nil }

func (o *memoryObject) ReadAt(_ context.Context, p []byte, offset int64) error {
	if o.cached == nil {
		o.cached = o.data
	}
	if o.bytesRead += len(p); offset+int64(len(p)) > int64(len(o.cached)) {
		return io.ErrUnexpectedEOF
	}
	copy(p, o.cached[offset:])
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type written struct {
	*memoryObject
	Summary
}

func (w written) open(ctx context.Context) (*Reader, error) {
	return Open(ctx, w.memoryObject, w.FooterOffset, w.FooterLength)
}

func writePart(options Options, fill func(w *Writer)) written {
	var out bytes.Buffer
	w := NewWriter(&out, options)
	fill(w)
	summary := must(w.Close())
	return written{&memoryObject{key: "test", data: out.Bytes()}, summary}
}

// writeColumns numbers the columns from 1.
func writeColumns(t testing.TB, options Options, columns ...*column.Vector) written {
	return writePart(options, func(w *Writer) {
		for i, v := range columns {
			e := NewEncoder(uint32(i+1), v.Type, options)
			e.Add(v)
			check(t, w.WriteColumn(e))
		}
	})
}

var typeNames = []string{
	"UInt8", "UInt16", "UInt32", "UInt64", "Int8", "Int16", "Int32", "Int64", "Int128", "UInt256", "Float32", "Float64",
	"Bool", "String", "LowCardinality(String)", "FixedString(5)", "Date", "DateTime64(3, 'UTC')", "Decimal(30, 4)", "UUID",
	"Enum8('a' = -1, 'b' = 7)", "Nullable(Int32)", "Nullable(Float64)", "Nullable(String)", "Nullable(Nothing)",
	"Array(UInt32)", "Array(Array(Nullable(String)))", "Map(String, Float64)", "AggregateFunction(sum, Int64)",
	"Tuple(a Int64, b Tuple(c Nullable(String), d Array(Int8)))", "Array(Tuple(String, Tuple()))", "Tuple()",
}

// addInPieces gives v to an encoder in pieces of every form, and returns the rows that it was given.
func addInPieces(t *testing.T, random *rand.Rand, w *Writer, e *Encoder, v *column.Vector) *column.Vector {
	given := column.NewBuilder(nil, v.Type, v.Len())
	for from := 0; from < v.Len(); {
		to := min(v.Len(), from+[]int{1 + random.IntN(v.Len()), e.granuleRows, v.Len()}[random.IntN(3)])
		piece, rows := v.Slice(from, to), column.Sequence(nil, v.Len())[from:to]
		switch from = to; random.IntN(8) {
		case 0:
			piece = piece.Repeat(0, piece.Len())
		case 1, 2:
			piece = column.FromCodes(v, rows)
		case 3:
			e.AddRows(v, rows)
			given.AppendVector(piece)
			continue
		}
		e.Add(piece)
		if given.AppendVector(piece); random.IntN(2) == 0 {
			check(t, w.Drain(e))
		}
	}
	return given.Vector()
}

func TestEveryTypeAndShapeReadsBack(t *testing.T) {
	arena := new(column.Arena)
	defer arena.Free()
	for seed := range 40 * len(typeNames) {
		random, typ := rand.New(rand.NewPCG(uint64(seed), 0)), column.MustParseType(typeNames[seed%len(typeNames)])
		options := Options{GranuleRows: []int{3, 100, 700, 2048}[random.IntN(4)], Zstd: random.IntN(4) == 0}
		var want *column.Vector
		part := writePart(options, func(w *Writer) {
			e := NewEncoder(7, typ, options)
			want = addInPieces(t, random, w, e, parttest.Vector(random, typ, random.IntN(4*options.GranuleRows)))
			check(t, w.WriteColumn(e))
		})
		r := must(part.open(t.Context()))
		c := must(r.Column(7))
		for granule := range r.Granules() {
			arena.Rewind(column.Mark{})
			all := want.Slice(granule*r.GranuleRows(), granule*r.GranuleRows()+r.RowsIn(granule))
			oneIn := 1 + random.IntN(30)
			some := slices.DeleteFunc(column.Sequence(nil, all.Len()), func(uint32) bool { return random.IntN(oneIn) > 0 })
			where := fmt.Sprintf("seed %d, %s, granule %d", seed, typ, granule)
			expectSame(t, where, must(c.Read(t.Context(), arena, granule, nil)), all)
			expectSame(t, where+", some rows", must(c.Read(t.Context(), arena, granule, some)), all.Gather(nil, some))
			if bounds, ok, err := c.Bounds(); ok {
				expectWithin(t, where, all, bounds, granule)
			} else if err != nil || HasBounds(typ) {
				t.Fatalf("%s: no bounds: %v", where, err)
			}
		}
		if HasBounds(typ) {
			bounds, known := StatsBounds(1, typ, nil, func(int) ([]byte, uint32) { return part.Stats, 7 })
			if expectWithin(t, fmt.Sprint("stats of seed ", seed), want, bounds, 0); known[0] != 1 {
				t.Fatalf("seed %d: no stats for %s", seed, typ)
			}
		}
		if r.Rows() != want.Len() || !c.Type.Equal(typ) {
			t.Fatalf("seed %d: %d rows of %s, want %d of %s", seed, r.Rows(), c.Type, want.Len(), typ)
		}
	}
}

func expectSame(t *testing.T, where string, got, want *column.Vector) {
	t.Helper()
	if got.Len() != want.Len() {
		t.Fatalf("%s: %d rows, want %d", where, got.Len(), want.Len())
	}
	for row := range want.Len() {
		if !parttest.Same(got, row, want, row) {
			t.Fatalf("%s: row %d is %x, want %x", where, row, got.Pack(nil, row), want.Pack(nil, row))
		}
	}
}

func expectWithin(t *testing.T, where string, v *column.Vector, b Bounds, zone int) {
	t.Helper()
	var holds uint8
	for row := range v.Len() {
		switch {
		case v.IsNull(row):
			holds |= HoldsNull
		case v.Type.IsFloat() && v.Float64(row) != v.Float64(row):
			holds |= HoldsNaN
		case column.Compare(v, row, b.Min, zone) < 0 || column.Compare(v, row, b.Max, zone) > 0:
			t.Fatalf("%s: row %d is out of bounds", where, row)
		default:
			holds |= HoldsValue
		}
	}
	if holds != b.Holds[zone] {
		t.Fatalf("%s: said to hold %03b, and holds %03b", where, b.Holds[zone], holds)
	}
}

func generate[T column.Fixed](t *column.Type, rows int, value func(row int) T) *column.Vector {
	v, values := column.Make[T](nil, t, rows)
	for row := range values {
		values[row] = value(row)
	}
	return v
}

func generateStrings(rows int, value func(row int) string) *column.Vector {
	b := column.NewBuilder(nil, column.String, rows)
	for row := range rows {
		b.AppendString(value(row))
	}
	return b.Vector()
}

// shape is a kind of column, and the most bits that a row of it should take.
type shape struct {
	name   string
	bits   float64
	values *column.Vector
}

func shapes(rows int) []shape {
	random := rand.New(rand.NewPCG(5, 5))
	integers := func(value func(row int) int64) *column.Vector { return generate(column.Int64, rows, value) }
	oneIn := func(n int) int64 { return int64(column.Flag(random.IntN(n) == 0)) }
	var clock int64
	return []shape{
		{"constant", 0.1, integers(func(int) int64 { return 1e15 })},
		{"series", 0.1, integers(func(row int) int64 { return 1e15 + 1000*int64(row) })},
		{"runs", 0.5, integers(func(row int) int64 { return int64(row/300*(row/300)) * 7e12 })},
		{"narrow", 13.1, generate(column.UInt32, rows, func(int) uint32 { return 1e9 + random.Uint32N(8000) })},
		{"multiples", 10.1, integers(func(int) int64 { return 86400 * random.Int64N(1000) })},
		{"clock with resets", 5, integers(func(int) int64 { clock = (clock + random.Int64N(14)) * (1 - oneIn(500)); return 1.7e9 + clock })},
		{"few", 3.1, integers(func(int) int64 { return []int64{1920, 1366, 1536, 390, 412, 2561}[random.IntN(6)] })},
		{"sparse", 1.6, integers(func(int) int64 { return oneIn(100) * random.Int64() })},
		{"random", 64.1, integers(func(int) int64 { return int64(random.Uint64()) })},
		{"prices", 17.1, generate(column.Float64, rows, func(int) float64 { return float64(random.IntN(100000)) / 100 })},
		{"names", 5.1, generateStrings(rows, func(int) string { return fmt.Sprint("service-", random.IntN(24)) })},
		{"paths", 22, generateStrings(rows, func(int) string { return fmt.Sprint("/api/v1/items/", random.IntN(20000)) })},
		{"addresses", 200, generateStrings(rows, func(row int) string {
			return fmt.Sprintf("https://shop%d.example.org/games/%x", row/5000, random.Uint64())
		})},
	}
}

func TestEachShapeFindsItsEncoding(t *testing.T) {
	for _, s := range shapes(20 * DefaultGranuleRows) {
		part := writeColumns(t, Options{}, s.values)
		if bits := 8 * float64(part.Summary.Size) / float64(part.Rows); bits > s.bits {
			t.Errorf("%s takes %.2f bits a row, want at most %.1f", s.name, bits, s.bits)
		}
	}
}

func TestStringsKeepTheirForms(t *testing.T) {
	const granuleRows, rows = 4096, 40 * 4096
	random := rand.New(rand.NewPCG(6, 6))
	columns := []*column.Vector{
		generateStrings(rows, func(row int) string { return fmt.Sprint("day ", row/granuleRows) }),
		generateStrings(rows, func(int) string { return fmt.Sprint("path ", random.IntN(9000)) }),
		generateStrings(rows, func(row int) string { return fmt.Sprint("visit ", row/3) }),
		// These drift, and so fill one dictionary after another.
		generateStrings(rows, func(row int) string { return fmt.Sprint(strings.Repeat("x", 200), row/4+random.IntN(3000)) }),
	}
	r := must(writeColumns(t, Options{GranuleRows: granuleRows}, columns...).open(t.Context()))
	read := func(id uint32, granule int) *column.Vector {
		return must(must(r.Column(id)).Read(t.Context(), nil, granule, nil))
	}
	if !read(1, 5).IsConstant() {
		t.Error("a granule of one value is not constant")
	}
	if first := read(2, 0).Base().Identity(); first == 0 || first != read(2, 39).Base().Identity() {
		t.Error("values that repeat across granules do not share a dictionary")
	}
	if v := read(3, 10); !v.IsCoded() || v.Base().Identity() != 0 {
		t.Error("values that repeat only within a granule have no dictionary of their own")
	}
	if n := len(must(r.Column(4)).dictionaries); n < 2 {
		t.Errorf("drifting values have %d dictionaries", n)
	}
	for i, v := range columns {
		for granule := range r.Granules() {
			expectSame(t, fmt.Sprint("column ", i+1), read(uint32(i+1), granule), v.Slice(granule*granuleRows, (granule+1)*granuleRows))
		}
	}
}

func TestAFieldIsReadAlone(t *testing.T) {
	typ := column.MustParseType("Tuple(a UInt64, b Tuple(c UInt64, d UInt8))")
	noise, flags := generate(column.UInt64, 1000, func(int) uint64 { return rand.Uint64() }), generate(column.UInt8, 1000, func(row int) uint8 { return uint8(row % 3) })
	part := writeColumns(t, Options{}, column.FromFields(typ, 1000, []*column.Vector{noise, column.FromFields(typ.Fields[1], 1000, []*column.Vector{noise, flags})}))
	field := must(must(part.open(t.Context())).Column(1)).Field(1, 1)
	part.bytesRead = 0
	if expectSame(t, "b.d", must(field.Read(t.Context(), nil, 0, nil)), flags); part.bytesRead > 300 {
		t.Errorf("read %d bytes", part.bytesRead)
	}
	bounds, known := StatsBounds(2, typ, []int{1, 1}, func(i int) ([]byte, uint32) { return part.Stats, uint32(i) })
	if !slices.Equal(known, []uint8{0, 1}) || bounds.Max.Int64(1) != 2 {
		t.Errorf("stats are known for %v, with a maximum of %d", known, bounds.Max.Int64(1))
	}
}

func TestSectionsReadAtAnyOffsetAndNestParts(t *testing.T) {
	random, data := rand.New(rand.NewPCG(7, 7)), make([]byte, 300*pageBytes+17)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	values := column.Of[int64](column.Int64, 1, 2, 3)
	inner := writeColumns(t, Options{}, values)
	r := must(writePart(Options{}, func(w *Writer) {
		check(t, w.WriteSection("keys", data))
		check(t, w.WriteSection("empty", nil))
		check(t, w.WriteSection("inner", inner.data))
	}).open(t.Context()))
	for range 200 {
		from := random.IntN(len(data))
		got := make([]byte, min(len(data)-from, random.IntN(1<<random.IntN(16))))
		if _, err := r.Section("keys").Reader(t.Context()).ReadAt(got, int64(from)); err != nil || !bytes.Equal(got, data[from:][:len(got)]) {
			t.Fatalf("%d bytes at %d differ: %v", len(got), from, err)
		}
	}
	if !bytes.Equal(must(r.Section("keys").ReadAll(t.Context())), data) || r.Section("empty").Size() != 0 || r.Section("other") != nil {
		t.Error("the sections are not as written")
	}
	nested := must(Open(t.Context(), r.Section("inner"), inner.FooterOffset, inner.FooterLength))
	expectSame(t, "nested", must(must(nested.Column(1)).Read(t.Context(), nil, 0, nil)), values)
}

func smallPart(t testing.TB) written {
	random, options := rand.New(rand.NewPCG(8, 8)), Options{GranuleRows: 70}
	return writePart(options, func(w *Writer) {
		for i, v := range []*column.Vector{
			parttest.Vector(random, column.MustParseType("Tuple(Nullable(Int32), Array(Float32))"), 150),
			generateStrings(150, func(row int) string { return fmt.Sprint("name", row%7) }),
		} {
			e := NewEncoder(uint32(i), v.Type, options)
			e.Add(v)
			check(t, w.WriteColumn(e))
		}
		check(t, w.WriteSection("index", []byte("some bytes")))
	})
}

func TestEveryFlippedByteIsFoundAndABadCacheIsNot(t *testing.T) {
	part := smallPart(t)
	intact := part.data
	for at := range intact {
		flipped := slices.Clone(intact)
		flipped[at] ^= 1 << (at % 8)
		part.data, part.cached = flipped, nil
		r, err := part.open(t.Context())
		if err == nil {
			err = r.Verify(t.Context())
		}
		if !fault.Is(err, fault.ChecksumDoesntMatch) || !strings.Contains(err.Error(), "parts/test") {
			t.Fatalf("flipping byte %d gave %v", at, err)
		}
		part.data, part.cached = intact, flipped
		r = must(part.open(t.Context()))
		check(t, r.verifyColumn(t.Context(), 0))
		check(t, r.verifyColumn(t.Context(), 1))
		must(r.Section("index").ReadAll(t.Context()))
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	part := smallPart(t)
	footer := part.data[part.FooterOffset:]
	if version := binary.LittleEndian.Uint32(footer[4:]); version != 1 {
		t.Fatalf("the version is %d", version)
	}
	footer[4]++
	appendChecksum(footer[:len(footer)-checksumBytes], 0)
	if _, err := part.open(t.Context()); !fault.Is(err, fault.UnknownFormatVersion) {
		t.Errorf("got %v", err)
	}
}

func TestAWriterRefusesColumnsThatDisagree(t *testing.T) {
	for name, second := range map[string]struct {
		id   uint32
		rows int
	}{"length": {2, 4}, "id": {1, 3}} {
		w, a, b := NewWriter(io.Discard, Options{}), NewEncoder(1, column.Int8, Options{}), NewEncoder(second.id, column.Int8, Options{})
		a.Add(column.Default(column.Int8, 3))
		b.Add(column.Default(column.Int8, second.rows))
		check(t, w.WriteColumn(a))
		_ = w.WriteColumn(b) // Close repeats it
		if _, err := w.Close(); err == nil {
			t.Errorf("a clash of %s passed", name)
		}
	}
}

func TestTheCacheKeepsTheLatestReadersWithinItsBudget(t *testing.T) {
	part, cache := smallPart(t), NewCache(10_000)
	for i := range 50 {
		object := &memoryObject{key: fmt.Sprint(i), data: part.data}
		r := must(cache.Open(t.Context(), object, part.FooterOffset, part.FooterLength))
		if check(t, r.verifyColumn(t.Context(), 1)); cache.Peek(object.Key()) != r || cache.Peek("parts/0") == nil || cache.used > cache.budget {
			t.Fatalf("after %d parts the cache holds %d bytes, or lacks one that is in use", i, cache.used)
		}
	}
	if cache.Peek("parts/1") != nil {
		t.Error("the stalest reader is still kept")
	}
}

func FuzzFooter(f *testing.F) {
	part := smallPart(f)
	f.Add(part.data[part.FooterOffset+8 : len(part.data)-checksumBytes])
	f.Fuzz(func(t *testing.T, body []byte) {
		footer := appendChecksum(slices.Concat(part.data[part.FooterOffset:][:8], body), 0)
		object := &memoryObject{data: slices.Concat(part.data[:part.FooterOffset], footer)}
		r, err := Open(t.Context(), object, part.FooterOffset, int64(len(footer)))
		if err == nil && r.Rows() < 1<<16 {
			err = r.Verify(t.Context())
		}
		if err != nil && !fault.Is(err, fault.CorruptedData) && !fault.Is(err, fault.ChecksumDoesntMatch) {
			t.Fatal(err)
		}
	})
}

func FuzzBlock(f *testing.F) {
	const rows = 100
	for seed := range 3 * len(typeNames) {
		v := parttest.Vector(rand.New(rand.NewPCG(uint64(seed), 9)), column.MustParseType(typeNames[seed%len(typeNames)]), rows)
		part := writeColumns(f, Options{Zstd: seed%5 == 0}, v)
		f.Add(uint8(seed), part.data[:part.FooterOffset])
	}
	f.Fuzz(func(t *testing.T, kind uint8, block []byte) {
		typ := column.MustParseType(typeNames[int(kind)%len(typeNames)])
		for _, selected := range [][]uint32{nil, {3, 99}} {
			d := decoder{input: input{slices.Clone(block)}, largest: 1 << 12}
			var v *column.Vector
			if parse(func() { d.unframe(); v = d.vector(typ, rows, selected) }) == nil && v.Copy(nil).Len() != selectedCount(rows, selected) {
				t.Fatalf("decoded %d rows", v.Len())
			}
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	for _, s := range shapes(64 * DefaultGranuleRows) {
		b.Run(s.name, func(b *testing.B) {
			b.SetBytes(int64(s.values.Size()))
			for b.Loop() {
				e := NewEncoder(1, s.values.Type, Options{})
				e.Add(s.values)
				e.Finish()
			}
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range shapes(64 * DefaultGranuleRows) {
		r := must(writeColumns(b, Options{}, s.values).open(b.Context()))
		b.Run(s.name, func(b *testing.B) {
			c, arena := must(r.Column(1)), new(column.Arena)
			b.SetBytes(int64(s.values.Size()))
			for b.Loop() {
				for granule := range r.Granules() {
					must(c.Read(b.Context(), arena, granule, nil))
					arena.Rewind(column.Mark{})
				}
			}
		})
	}
}
