package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/column/columntest"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
)

func call(t *testing.T, name string, args ...*expr.Expr) *expr.Expr {
	t.Helper()
	e, err := expr.Call(&function.Session{}, name, args...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func literal(n uint64) *expr.Expr { return expr.Constant(column.Of(column.UInt64, n)) }

func at(node plan.Node, index int) *expr.Expr { return expr.Column(index, node.Types()[index]) }

// runtimes are ways to run a plan that must all give the same rows. The tight one spills whatever it can.
func runtimes(t *testing.T) map[string]Runtime {
	t.Helper()
	tight := memory.NewBudget(nil, "the test", 1<<30)
	if err := tight.Reserve(1<<29 + 1); err != nil {
		t.Fatal(err)
	}
	return map[string]Runtime{"one thread": {Threads: 1}, "three threads": {Threads: 3}, "tight": {Threads: 2, Budget: tight, SpillDir: t.TempDir()}}
}

func collect(t *testing.T, r Runtime, node plan.Node) column.Batch {
	t.Helper()
	before, rows := r.Budget.Used(), column.NewBatchBuilder(nil, node.Types(), 0)
	err := r.Run(t.Context(), node, func(batch column.Batch) error {
		rows.Append(batch)
		return nil
	})
	if err != nil || r.Budget.Used() != before {
		t.Fatalf("error %v, and %d bytes still reserved", err, r.Budget.Used()-before)
	}
	return rows.Batch()
}

// scrambled produces n, a key for it out of that many, and the key as text.
func scrambled(t *testing.T, rows, keys uint64) plan.Node {
	t.Helper()
	numbers := &plan.Numbers{Count: rows, Step: 1}
	key := call(t, "modulo", call(t, "multiply", at(numbers, 0), literal(7919)), literal(keys))
	return &plan.Project{Input: numbers, Exprs: []*expr.Expr{at(numbers, 0), key, call(t, "toString", key)}}
}

func aggregateCall(t *testing.T, name string, args ...*expr.Expr) plan.AggregateCall {
	t.Helper()
	f, err := aggregate.Bind(name, nil, plan.TypesOf(args))
	if err != nil {
		t.Fatal(err)
	}
	return plan.AggregateCall{Function: f, Args: args}
}

func TestAggregateAtEverySize(t *testing.T) {
	const rows = 600_000
	for _, keys := range []uint64{1, 1000, 150_000, rows} {
		input := scrambled(t, rows, keys)
		wantSums := make([]uint64, keys)
		for n := range uint64(rows) {
			wantSums[n*7919%keys] += n
		}
		for name, r := range runtimes(t) {
			node := &plan.Aggregate{Input: input, Keys: []*expr.Expr{at(input, 1+len(name)%2)}, Calls: []plan.AggregateCall{
				aggregateCall(t, "min", at(input, 1)), aggregateCall(t, "sum", at(input, 0)), aggregateCall(t, "uniqExact", at(input, 0)),
			}}
			if name == "three threads" {
				partial := *node
				partial.Phase, node.Phase, node.Input = plan.Partial, plan.Final, &partial
			}
			got := collect(t, r, node)
			if got.Rows != int(keys) {
				t.Fatalf("%d keys, %s: got %d groups", keys, name, got.Rows)
			}
			for row := range got.Rows {
				if key := got.Columns[1].Uint64(row); got.Columns[2].Uint64(row) != wantSums[key] || got.Columns[3].Uint64(row) != rows/keys {
					t.Fatalf("%d keys, %s: the group %d is wrong", keys, name, key)
				}
			}
		}
	}
}

func TestSortAtEverySize(t *testing.T) {
	const rows = 200_000
	input := scrambled(t, rows, 5000)
	want := make([]uint64, rows)
	for n := range want {
		want[n] = uint64(n)
	}
	text := make([]string, 5000)
	for key := range text {
		text[key] = fmt.Sprint(key)
	}
	slices.SortFunc(want, func(a, b uint64) int {
		return cmp.Or(strings.Compare(text[b*7919%5000], text[a*7919%5000]), cmp.Compare(a, b))
	})
	for _, limit := range []uint64{1, 100, 20_000, rows} {
		for name, r := range runtimes(t) {
			sorted := &plan.Sort{Input: input, Limit: limit, Keys: []plan.SortKey{{Column: 2, Order: column.Order{Descending: true}}, {Column: 0}}}
			got := collect(t, r, &plan.Limit{Input: sorted, Count: limit})
			if !slices.Equal(column.Values[uint64](got.Columns[0]), want[:limit]) {
				t.Errorf("limit %d, %s: wrong rows", limit, name)
			}
		}
	}
}

func randomSide(r *rand.Rand, rows int) *plan.Values {
	key := column.MustParseType("Nullable(Int8)")
	ids := column.FromValues(column.UInt32, column.Sequence(nil, rows+1)[1:])
	return &plan.Values{
		Columns: []*column.Type{column.UInt32, key},
		Batches: []column.Batch{{Columns: []*column.Vector{ids, columntest.Random(r, key, rows, 1+r.IntN(12))}, Rows: rows}},
	}
}

// nestedLoops is the plain twin of a join of two random sides. It returns pairs of ids, 0 for none.
func nestedLoops(n *plan.Join, left, right column.Batch) (pairs [][2]int) {
	leftTaken, rightTaken := make([]bool, left.Rows), make([]bool, right.Rows)
	for i := range left.Rows {
		for j := range right.Rows {
			if column.Compare(left.Columns[1], i, right.Columns[1], j) != 0 || left.Columns[1].IsNull(i) && !n.Keys[0].NullSafe ||
				n.Conditions != nil && i <= j {
				continue
			}
			taken := leftTaken[i]
			if n.Kind == plan.Right {
				taken = rightTaken[j]
			}
			if n.Strictness == plan.All || n.Strictness != plan.Anti && !taken {
				pairs = append(pairs, [2]int{i + 1, j + 1})
			}
			leftTaken[i], rightTaken[j] = true, true
		}
	}
	for side, taken := range map[plan.JoinKind][]bool{plan.Left: leftTaken, plan.Right: rightTaken} {
		for row := range taken {
			if !taken[row] && n.Strictness != plan.Semi && (n.Kind == side || n.Kind == plan.Full) {
				var pair [2]int
				pair[side-plan.Left] = row + 1
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		left, right := randomSide(r, r.IntN(300)), randomSide(r, r.IntN(300))
		n := &plan.Join{Left: left, Right: right, Kind: plan.JoinKind(r.IntN(4)), Keys: []plan.JoinKey{{Left: at(left, 1), Right: at(right, 1), NullSafe: r.IntN(2) == 0}}}
		if n.Kind == plan.Left || n.Kind == plan.Right {
			n.Strictness = plan.Strictness(r.IntN(4))
		}
		if r.IntN(2) == 0 {
			n.Conditions = []*expr.Expr{call(t, "greater", at(n, 0), at(n, 2))}
		}
		var got [][2]int
		rows := collect(t, Runtime{}, n)
		for row := range rows.Rows {
			got = append(got, [2]int{int(rows.Columns[0].Int64(row)), int(rows.Columns[2].Int64(row))})
		}
		want := nestedLoops(n, left.Batches[0], right.Batches[0])
		for _, pairs := range [][][2]int{got, want} {
			slices.SortFunc(pairs, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d, kind %d, strictness %d: got %d pairs, want %d", seed, n.Kind, n.Strictness, len(got), len(want))
		}
	}
}

func TestLargeFullJoin(t *testing.T) {
	left, right := scrambled(t, 100_000, 100_000), scrambled(t, 120_000, 60_000)
	joined := &plan.Join{Left: left, Right: right, Kind: plan.Full, Keys: []plan.JoinKey{{Left: at(left, 2), Right: at(right, 2)}}}
	node := &plan.Aggregate{Input: joined, Calls: []plan.AggregateCall{
		aggregateCall(t, "count"), aggregateCall(t, "sum", call(t, "equals", at(joined, 2), at(joined, 5))),
	}}
	for name, r := range runtimes(t) {
		if got := collect(t, r, node); got.Columns[0].Uint64(0) != 160_000 || got.Columns[1].Uint64(0) != 120_000 {
			t.Errorf("%s: got %d rows, %d of them pairs", name, got.Columns[0].Uint64(0), got.Columns[1].Uint64(0))
		}
	}
}

func TestRowsKeepTheirOrderAndALimitHidesLaterFailures(t *testing.T) {
	numbers := &plan.Numbers{Count: 1 << 40, Step: 1}
	failsLater := call(t, "throwIf", call(t, "greaterOrEquals", at(numbers, 0), literal(10*column.BatchRows)))
	rows := &plan.Project{Input: numbers, Exprs: []*expr.Expr{at(numbers, 0), failsLater}}
	got := column.Values[uint64](collect(t, Runtime{Threads: 4}, &plan.Limit{Input: rows, Count: 10 * column.BatchRows}).Columns[0])
	if len(got) != 10*column.BatchRows || !slices.IsSorted(got) {
		t.Errorf("got %d rows, sorted: %v", len(got), slices.IsSorted(got))
	}
}

func TestCancellingAndPanickingFailTheQuery(t *testing.T) {
	endless, cause := &plan.Numbers{Count: 1 << 60, Step: 1}, errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	if err := (Runtime{Threads: 3}).Run(ctx, endless, func(column.Batch) error { cancel(cause); return nil }); !errors.Is(err, cause) {
		t.Errorf("cancelled: got %v", err)
	}
	if err := (Runtime{Threads: 3}).Run(t.Context(), endless, func(column.Batch) error { panic("a bug") }); !fault.Is(err, fault.LogicalError) {
		t.Errorf("panicked: got %v", err)
	}
}

func TestWhatCannotSpillHitsTheLimit(t *testing.T) {
	r := Runtime{Budget: memory.NewBudget(nil, "max_memory_usage", 1<<20)}
	window := &plan.Window{Input: &plan.Numbers{Count: 1 << 30, Step: 1}}
	if err := r.Run(t.Context(), window, func(column.Batch) error { return nil }); !fault.Is(err, fault.MemoryLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestLimitByKeepsItsOrderWhenItSpills(t *testing.T) {
	const rows, keys = 400_000, 150_001
	numbers := &plan.Numbers{Count: rows, Step: 1}
	key := call(t, "modulo", call(t, "multiply", at(numbers, 0), at(numbers, 0)), literal(keys))
	for _, key := range []*expr.Expr{key, call(t, "toString", key)} {
		for _, limit := range []plan.LimitBy{{Count: 1}, {Offset: 1, Count: 2}} {
			limit.Input, limit.Keys = &plan.Project{Input: numbers, Exprs: []*expr.Expr{at(numbers, 0), key}}, []int{1}
			var want []uint64
			seen := make([]uint64, keys)
			for n := range uint64(rows) {
				if seen[n*n%keys]++; seen[n*n%keys] > limit.Offset && seen[n*n%keys] <= limit.Offset+limit.Count {
					want = append(want, n)
				}
			}
			for name, runtime := range runtimes(t) {
				got, err := runtime.Collect(t.Context(), &limit)
				if err != nil || !slices.Equal(column.Values[uint64](got.Columns[0]), want) {
					t.Errorf("%s, %s keys, offset %d: %d rows, want %d; %v", name, key.Type, limit.Offset, got.Rows, len(want), err)
				}
			}
		}
	}
}
