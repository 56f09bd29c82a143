package aggregate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/eskerdb/esker/internal/column"
)

// inHalves adds the rows to two accumulators, and merges those with their groups reversed.
func inHalves(t testing.TB, f *Function, count int, groups []uint32, args ...*column.Vector) Accumulator {
	var a column.Arena
	defer a.Free()
	halves, rows := []Accumulator{grown(f, count), grown(f, count)}, column.Batch{Columns: args, Rows: len(groups)}
	for from := 0; from < len(groups); from += column.BatchRows {
		to := min(from+column.BatchRows, len(groups))
		check(t, halves[2*from/len(groups)].Add(&a, groups[from:to], rows.Slice(from, to).Columns))
	}
	merged, into := grown(f, count), make([]uint32, count)
	for i := range into {
		into[i] = uint32(count - 1 - i)
	}
	merged.Merge(into, halves[0], 0)
	merged.Merge(into, halves[1], 0)
	return merged
}

func TestUniqExactPastItsPartitions(t *testing.T) {
	const rows, count, span = 5_000_000, 3, 200_000
	random, s := rand.New(rand.NewPCG(7, 8)), mustBind(t, "uniqExact", "UInt32")
	groups, values, seen, want := make([]uint32, rows), make([]uint32, rows), make([]bool, count*span), make([]uint64, count)
	for i := range groups {
		groups[i] = random.Uint32N(count)
		values[i] = random.Uint32N(span >> groups[i])
		if at := groups[i]*span + values[i]; !seen[at] {
			seen[at] = true
			want[count-1-groups[i]]++
		}
	}
	merged := inHalves(t, s.Function, count, groups, column.FromValues(column.UInt32, values))
	copied := grown(s.Function, count)
	for group := range uint32(count) {
		check(t, copied.MergeState(group, merged.AppendState(nil, group)))
	}
	for extra := range uint64(3) {
		for group := range count {
			for _, accumulator := range []Accumulator{merged, copied} {
				if got := finished(t, accumulator, 0, count).Uint64(group); got != want[group]+extra {
					t.Fatalf("group %d: got %d, want %d", group, got, want[group]+extra)
				}
				check(t, accumulator.AddAll(nil, uint32(group), []*column.Vector{column.Of(column.UInt32, span+uint32(extra))}, 1))
			}
		}
	}
}

func TestSketchesAreCloseAndBounded(t *testing.T) {
	const rows = 300_000
	numbers := column.FromValues(column.UInt32, column.Sequence(nil, rows))
	for _, c := range []struct {
		text            string
		want, tolerance float64
		bytes           int
	}{
		{"uniq", 301750, 0, 200_000}, {"uniqCombined", rows, 0.01, 140_000}, {"uniqHLL12", rows, 0.05, 5000}, {"uniqTheta", rows, 0.03, 17_000},
		{"quantile(0.8)", 0.8 * rows, 0.02, 66_000}, {"quantileTDigest(0.99)", 0.99 * rows, 0.001, 20_000},
		{"quantileBFloat16", rows / 2, 0.01, 20_000},
	} {
		merged := inHalves(t, mustBind(t, c.text, "UInt32").Function, 1, make([]uint32, rows), numbers)
		if got := finished(t, merged, 0, 1).Float64(0); math.Abs(got-c.want) > c.tolerance*c.want {
			t.Errorf("%s: got %v, want about %v", c.text, got, c.want)
		}
		if size := len(merged.AppendState(nil, 0)); size > c.bytes {
			t.Errorf("%s: the state has %d bytes", c.text, size)
		}
	}
}

func TestFrequentValuesSurviveNoise(t *testing.T) {
	values := column.Sequence(nil, 100_000)
	for i := range values {
		if kind := i % 10; kind < 8 {
			values[i] = uint32(kind / 6)
		}
	}
	for text, want := range map[string]string{"topK(2)": "[0 1]", "anyHeavy": "0"} {
		merged := inHalves(t, mustBind(t, text, "UInt32").Function, 1, make([]uint32, len(values)), column.FromValues(column.UInt32, values))
		if got := describe(finished(t, merged, 0, 1), 0); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func BenchmarkAggregates(b *testing.B) {
	const rows, entries = 10_000_000, 60_000
	random, integers, codes, conditions := rand.New(rand.NewPCG(9, 10)), make([]int64, rows), make([]uint32, rows), make([]uint8, rows)
	for i := range integers {
		integers[i], codes[i], conditions[i] = int64(mix(random.Uint64N(1_800_000))>>8), random.Uint32N(entries), uint8(random.IntN(2))
	}
	dictionary := column.NewBuilder(nil, column.String, entries)
	for i := range entries {
		dictionary.AppendString("project-" + strconv.Itoa(i))
	}
	columns := map[column.Kind]*column.Vector{
		column.KindInt64: column.FromValues(column.Int64, integers), column.KindUInt8: column.FromValues(column.UInt8, conditions),
		column.KindString: column.FromCodes(dictionary.Vector().Share(), codes),
	}
	for _, c := range []struct {
		text, types string
		groups      int
	}{
		{"count", "", 3000}, {"sum", "Int64", 1}, {"sum", "Int64", 3000}, {"sumIf", "Int64, UInt8", 3000}, {"max", "Int64", 1},
		{"max", "Int64", 3000}, {"min", "String", 1}, {"argMax", "String, Int64", 3000}, {"uniq", "Int64", 1}, {"quantile", "Int64", 17},
		{"quantileExact", "Int64", 1}, {"uniqExact", "Int64", 1}, {"uniqExact", "Int64", 3000}, {"uniqExact", "String", 17},
	} {
		s, groups := mustBind(b, c.text, c.types), make([]uint32, rows)
		for i := range groups {
			groups[i] = uint32(mix(uint64(integers[i])) % uint64(c.groups))
		}
		var args []*column.Vector
		for _, t := range s.types {
			args = append(args, columns[t.Kind])
		}
		b.Run(s.String()+"/groups="+strconv.Itoa(c.groups), func(b *testing.B) {
			for b.Loop() {
				finished(b, inHalves(b, s.Function, c.groups, groups, args...), 0, c.groups)
			}
		})
	}
}
