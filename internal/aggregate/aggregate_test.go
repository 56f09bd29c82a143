package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
)

// sample is a function bound for some types.
type sample struct {
	*Function
	text  string
	types []*column.Type
}

func (s sample) String() string { return fmt.Sprint(s.text, s.types) }

func parseTypes(list string) []*column.Type {
	if list == "" {
		return nil
	}
	return column.MustParseType("Tuple(" + list + ")").Fields
}

func mustBind(t testing.TB, text, types string) sample {
	t.Helper()
	f, _, err := bindText(text, "", parseTypes(types))
	if err != nil {
		t.Fatal(err)
	}
	return sample{f, text, parseTypes(types)}
}

// samples binds every function for each of some signatures that it takes.
func samples(t testing.TB) (all []sample) {
	signatures := []string{
		"", "UInt8", "Int32", "UInt64", "Float32", "Nullable(Float64)", "Decimal(12, 2)", "Decimal(30, 2)", "Int256", "Date", "String",
		"Nullable(String)", "Array(Nullable(Int16))", "Tuple(String, Nullable(Int8))", "Map(String, Int32)", "Float64, Int16",
		"Nullable(Int32), UInt8", "String, Nullable(UInt16)", "Int8, String", "UInt8, Tuple(Int8, String)", "UInt32, UInt8, Nullable(UInt8)",
		"Array(UInt8), Array(Nullable(Int32))", "UInt8, UInt8", "AggregateFunction(groupBitmap, UInt8)",
	}
	texts := []string{
		"sumIf", "countIf", "avgIf", "minIf", "uniqExactIf", "sumArray", "uniqExactArray", "sumForEach", "avgMap", "uniqExactMap", "sumDistinct",
		"countDistinct", "groupArrayDistinct", "maxOrNull", "avgOrDefaultIf", "sumState", "maxSimpleState", "sumArgMin", "groupArrayArgMax",
		"uniqExactResample(0, 9, 4)", "groupArray(3)", "groupArrayLast(3)", "groupArraySorted(3)", "groupUniqArray(3)", "groupConcat('-', 4)",
		"quantiles(0, 0.3, 1)", "lttb(5)", "windowFunnel(3, 'strict_order')", "sequenceCount('(?1)(?t<3)(?2)')",
	}
	for _, d := range All() {
		switch {
		case d.Name == "anyHeavy": // Without a majority, its choice depends on the split.
		case d.Parameters == "" || d.Parameters[0] == '[':
			texts = append(texts, d.Name)
		default:
			first, _, _ := strings.Cut(d.Parameters, ",")
			parameter := map[string]string{"width[": "9", "level": "0.2, 0.9", "pattern": "'(?1).*(?2)'", "wanted": "[1, 2]"}[first]
			if parameter == "" {
				parameter = "250"
			}
			texts = append(texts, d.Name+"("+parameter+")")
		}
	}
	for _, text := range texts {
		before := len(all)
		for _, signature := range signatures {
			if f, _, err := bindText(text, "", parseTypes(signature)); err == nil {
				all = append(all, sample{f, text, parseTypes(signature)})
			}
		}
		if len(all) == before {
			t.Errorf("%s takes none of the signatures", text)
		}
	}
	return all
}

func appendRandom(random *rand.Rand, b *column.Builder, length int) {
	switch t := b.Type(); {
	case t.Nullable && random.IntN(4) == 0:
		b.AppendNull()
	case IsBitmap(t):
		b.EndString(AppendBitmap(b.Buffer(), []uint64{random.Uint64N(2), 2, 3 + random.Uint64N(40)}))
	case t.IsString():
		b.AppendString(strings.Repeat("a long prefix ", random.IntN(2)) + strconv.Itoa(random.IntN(6)))
	case t.Layout() == column.List:
		for range length {
			appendRandom(random, b.Elems(), length)
		}
		b.EndList()
	case t.Kind == column.KindTuple:
		for _, field := range b.Fields() {
			appendRandom(random, field, length)
		}
		b.EndTuple()
	case t.Kind == column.KindUInt8:
		b.AppendInt64(random.Int64N(3))
	case t.IsFloat() || t.Layout().IsSigned():
		b.AppendInt64(random.Int64N(20) - 5)
	default:
		b.AppendInt64(random.Int64N(12))
	}
}

func randomRows(random *rand.Rand, types []*column.Type, rows int) column.Batch {
	b := column.NewBatchBuilder(nil, types, rows)
	for ; b.Rows < rows; b.Rows++ {
		length := random.IntN(4)
		for _, values := range b.Columns {
			appendRandom(random, values, length)
		}
	}
	return b.Batch()
}

// describe prints a value, with floats rounded.
func describe(v *column.Vector, row int) string {
	var parts []string
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Type.IsFloat():
		return fmt.Sprint(math.Round(v.Float64(row)*3e4+0.123) + 0)
	case v.Type.Layout() == column.List:
		for elems, i, to := v.Elements(row); i < to; i++ {
			parts = append(parts, describe(elems, i))
		}
	case v.Type.Kind == column.KindTuple:
		for _, field := range v.Flatten(nil).Fields() {
			parts = append(parts, describe(field, row))
		}
	default:
		return string(textcodec.NewPrinter(v.Type, textcodec.Quoted, textcodec.NewOptions(nil))(nil, v, row))
	}
	return fmt.Sprint(parts)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func grown(f *Function, groups int) Accumulator {
	accumulator := f.New()
	accumulator.Grow(groups)
	return accumulator
}

func finished(t testing.TB, accumulator Accumulator, from, to int) *column.Vector {
	t.Helper()
	results, err := accumulator.Finish(nil, from, to)
	check(t, err)
	return results
}

// addInSomeForm adds rows as they are, as codes, or one by one as constants.
func addInSomeForm(t *testing.T, random *rand.Rand, accumulator Accumulator, all column.Batch, groups []uint32, from, to int) {
	var a column.Arena
	defer a.Free()
	args := all.Slice(from, to).Keep(&a).Columns
	switch random.IntN(4) {
	case 0:
		for i, v := range all.Columns {
			args[i] = column.FromCodes(v, column.Sequence(&a, to)[from:])
		}
	case 1:
		for row := from; row < to; row++ {
			for i, v := range all.Columns {
				args[i] = v.Repeat(row, 1)
			}
			check(t, accumulator.AddAll(&a, groups[row], args, 1))
		}
		return
	}
	check(t, accumulator.Add(&a, groups[from:to], args))
}

func TestAnySplitGivesTheOnePassResult(t *testing.T) {
	for _, s := range samples(t) {
		t.Run(s.String(), func(t *testing.T) {
			for seed := range uint64(3) {
				checkSplit(t, s, rand.New(rand.NewPCG(seed, uint64(len(s.String())))))
			}
		})
	}
}

func checkSplit(t *testing.T, s sample, random *rand.Rand) {
	const count = 5 // The last group stays empty.
	rows := randomRows(random, s.types, 60)
	if strings.Contains(s.text, "TDigestWeighted") || s.text == "boundingRatio" {
		rows = rows.Slice(0, 12) // More would be compressed.
	}
	groups, reversed := make([]uint32, rows.Rows), make([]uint32, rows.Rows)
	for i := range groups {
		groups[i] = random.Uint32N(count - 1)
		reversed[i] = count - 1 - groups[i]
	}
	split, piece := grown(s.Function, count), s.New()
	for from, to := 0, 0; from < rows.Rows; from = to {
		to = min(rows.Rows, from+1+random.IntN(15))
		piece.Reset()
		piece.Grow(count)
		addInSomeForm(t, random, piece, rows, reversed, from, to)
		switch random.IntN(4) {
		case 0:
			addInSomeForm(t, random, split, rows, groups, from, to)
			finished(t, split, 1, 3)
		case 1:
			split.Merge([]uint32{4, 3, 2, 1, 0}, piece, 0)
		case 2:
			split.Merge([]uint32{2, 1, 0}, piece, 2)
			split.Merge([]uint32{4, 3}, piece, 0)
		default:
			for group := range uint32(count) {
				check(t, split.MergeState(group, piece.AppendState(nil, count-1-group)))
			}
		}
	}
	if split.Size() <= 0 {
		t.Error("the size is not positive")
	}
	for group := range count {
		own := slices.DeleteFunc(column.Sequence(nil, rows.Rows), func(row uint32) bool { return int(groups[row]) != group })
		whole := grown(s.Function, 1)
		check(t, whole.AddAll(nil, 0, rows.Gather(nil, own).Columns, len(own)))
		if got, want := describe(finished(t, split, group/2, count), group-group/2), describe(finished(t, whole, 0, 1), 0); got != want {
			t.Fatalf("group %d: got %s, want %s", group, got, want)
		}
	}
}

// Runs of one group, masks and shared dictionaries each have loops of their own.
func TestLongBatchesAgreeWithSingleRows(t *testing.T) {
	const count, rows = 4, 1500
	random := rand.New(rand.NewPCG(1, 2))
	for text, types := range map[string]string{
		"count": "Nullable(Int8)", "countIf": "UInt8", "sum": "Nullable(Int16)", "sumIf": "Float32, UInt8", "avgIf": "Nullable(Decimal(9, 1)), UInt8",
		"min": "String", "max": "Float64", "anyLast": "String", "argMax": "Int32, String", "uniqExact": "String", "uniq": "String",
		"quantileExact(0.7)": "Int32", "quantile(0.31)": "Float64", "groupArrayLast(2)": "String", "groupArraySorted(9)": "Int64",
	} {
		s := mustBind(t, text, types)
		dictionary, groups, codes := randomRows(random, s.types, 50), make([]uint32, rows), make([]uint32, rows)
		for i := range groups {
			groups[i], codes[i] = uint32(i/200%count), random.Uint32N(50)
		}
		coded := column.Batch{Rows: rows}
		for _, v := range dictionary.Columns {
			coded.Columns = append(coded.Columns, column.FromCodes(v.Share(), codes))
		}
		long, single := grown(s.Function, count), grown(s.Function, count)
		for from := 0; from < rows; from += 500 {
			check(t, long.Add(nil, groups[from:from+500], coded.Slice(from, from+500).Columns))
		}
		for row, group := range groups {
			check(t, single.AddAll(nil, group, coded.Slice(row, row+1).Flatten(nil).Columns, 1))
		}
		for group := range count {
			if got, want := describe(finished(t, long, 0, count), group), describe(finished(t, single, 0, count), group); got != want {
				t.Errorf("%s, group %d: got %s, want %s", s, group, got, want)
			}
		}
	}
}

func TestOneSourceMergesIntoManyAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range samples(t) {
		source, groups := grown(s.Function, 2), []uint32{0, 1, 0, 1, 0, 1, 1, 1}
		check(t, source.Add(nil, groups, randomRows(random, s.types, len(groups)).Columns))
		var want [2]string
		var merged [2]Accumulator
		var running sync.WaitGroup
		for i := range want {
			want[i], merged[i] = describe(finished(t, source, i, i+1), 0), grown(s.Function, 1)
		}
		for i := range merged {
			running.Go(func() { merged[i].Merge([]uint32{0}, source, i) })
		}
		running.Wait()
		for i := range merged {
			if got := describe(finished(t, merged[i], 0, 1), 0); got != want[i] {
				t.Errorf("%s: got %s, want %s", s, got, want[i])
			}
		}
	}
}

func someState(t testing.TB, s sample) []byte {
	accumulator := grown(s.Function, 1)
	check(t, accumulator.AddAll(nil, 0, randomRows(rand.New(rand.NewPCG(5, 6)), s.types, 4).Columns, 4))
	return accumulator.AppendState(nil, 0)
}

func TestStatesOfTheWrongLengthAreErrors(t *testing.T) {
	for _, s := range samples(t) {
		state := someState(t, s)
		for length := 1; length <= len(state)+1; length++ {
			err := grown(s.Function, 1).MergeState(0, append(slices.Clone(state), 0)[:length])
			if fault.Is(err, fault.IncorrectData) != (length != len(state)) {
				t.Fatalf("%s: %d bytes of %d gave %v", s, length, len(state), err)
			}
		}
	}
}

func FuzzMergeState(f *testing.F) {
	all := append(samples(f), mustBind(f, "anyHeavy", "String"))
	for i := 0; i < len(all); i += 5 {
		f.Add(uint16(i), someState(f, all[i]))
	}
	f.Fuzz(func(t *testing.T, which uint16, state []byte) {
		s := all[int(which)%len(all)]
		accumulator := grown(s.Function, 1)
		for range 2 {
			if accumulator.MergeState(0, state) != nil {
				return
			}
		}
		accumulator.AppendState(nil, 0)
		if results, err := accumulator.Finish(nil, 0, 1); err == nil && results.Len() != 1 {
			t.Errorf("%s gave %d results", s, results.Len())
		}
	})
}

func FuzzParseName(f *testing.F) {
	f.Add("quantiles(0.5, 1, -2)")
	f.Add("sumMapFiltered(['a', 'b\\''])")
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := ParseName(text); err != nil && !fault.Is(err, fault.ParametersToAggregateFunctionsMustBeLiterals) {
			t.Error(err)
		}
	})
}

// Tables hold these bytes, so a change here breaks stored data.
func TestStoredForms(t *testing.T) {
	for text, want := range map[string]string{
		"count": "03", "sum": "0b00000000000000", "avg": "0b0000000000000003", "min": "010300", "maxOrNull": "01010500",
		"any": "010500", "uniqExact": "020302", "groupArray": "03050003000300", "groupUniqArray": "0205000300",
		"quantileExact": "03030002", "entropy": "02050003000102", "topK": "00020500010003000200",
	} {
		accumulator := grown(mustBind(t, text, "UInt16").Function, 1)
		check(t, accumulator.AddAll(nil, 0, []*column.Vector{column.Of[uint16](column.UInt16, 5, 3, 3)}, 3))
		if got := fmt.Sprintf("%x", accumulator.AppendState(nil, 0)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestCheckType(t *testing.T) {
	for declared, want := range map[string]string{
		"Array(AggregateFunction(median(0.50), UInt8))":                     "Array(AggregateFunction(quantile(0.5), UInt8))",
		"SimpleAggregateFunction(anyLast, Nullable(String))":                "SimpleAggregateFunction(anyLast, Nullable(String))",
		"SimpleAggregateFunction(sumMap, Tuple(Array(Int8), Array(Int64)))": "SimpleAggregateFunction(sumMap, Tuple(Array(Int8), Array(Int64)))",
		"SimpleAggregateFunction(sum, UInt8)":                               "BAD_ARGUMENTS",
		"SimpleAggregateFunction(avg, Float64)":                             "BAD_ARGUMENTS",
		"Map(String, AggregateFunction(summ, UInt8))":                       "UNKNOWN_AGGREGATE_FUNCTION",
		"AggregateFunction(sum, String)":                                    "ILLEGAL_TYPE_OF_ARGUMENT",
	} {
		checked, err := CheckType(column.MustParseType(declared))
		if err != nil && fault.CodeOf(err).Name() != want || err == nil && checked.String() != want {
			t.Errorf("%s: got %v, %v; want %s", declared, checked, err, want)
		}
	}
}

func TestForColumnFoldsStates(t *testing.T) {
	s := mustBind(t, "quantilesExactIf(0, 1)", "Int32, UInt8")
	stored := column.AggregateFunctionOf(s.text, s.types)
	source := grown(s.Function, 2)
	check(t, source.Add(nil, []uint32{0, 1, 1}, []*column.Vector{column.Of[int32](column.Int32, 7, -2, 99), column.Of[uint8](column.UInt8, 1, 1, 0)}))
	states := States(nil, stored, source, 0, 2)
	for _, bind := range []func(*column.Type) (*Function, error){ForColumn, ForStates} {
		f, err := bind(stored)
		check(t, err)
		accumulator := grown(f, 1)
		check(t, accumulator.AddAll(nil, 0, []*column.Vector{states}, states.Len()))
		states = finished(t, accumulator, 0, 1)
	}
	if got := describe(states, 0); got != "[-2 7]" {
		t.Errorf("got %s", got)
	}
}
