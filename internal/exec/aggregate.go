package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/plan"
)

// grouping is an aggregation by one set of keys.
//
// Each thread aggregates into a table of its own while that fits in cache; at the end the tables
// are merged. With more groups than that, a thread sets its rows aside in runs, each ordered by the
// partition that a key's hash falls in, and each partition is then aggregated by itself, in cache.
type grouping struct {
	*executor
	node    *plan.Aggregate
	keys    []int   // positions among the inputs
	args    [][]int // likewise, for each call
	types   []*column.Type
	codec   *hashtable.Codec
	threads perThread[groupingThread]
}

func (x *executor) runAggregate(n *plan.Aggregate, out Consumer) error {
	inputs, keys, args := aggregateInputs(n)
	sets := n.Sets
	if sets == nil || n.Phase == plan.Final {
		sets = [][]int{nil}
	}
	groupings := make([]*grouping, len(sets))
	for i, set := range sets {
		g := &grouping{executor: x, node: n, keys: keys, args: args, types: plan.TypesOf(inputs)}
		if n.Sets != nil && n.Phase != plan.Final {
			g.keys = pick(keys, set)
		}
		g.codec, g.threads = hashtable.NewCodec(pick(g.types, g.keys)), newPerThread(x, g.newThread)
		defer g.close()
		groupings[i] = g
	}
	inOrder, evaluators := needsOrder(n), x.evaluators(inputs...)
	ownShare := shareFilter(n.Share, plan.TypesOf(inputs), keys, args)
	err := x.run(n.Input, func(t *Thread, batch column.Batch) (err error) {
		if batch.Columns, err = evaluators.get(t).Run(t.Arena, batch); err != nil {
			return err
		}
		if batch = ownShare(t.Arena, batch); batch.Rows == 0 {
			return nil
		}
		owner := t
		if inOrder {
			owner, err = x.threads[0], t.AwaitTurn()
		}
		for i := 0; i < len(groupings) && err == nil; i++ {
			err = groupings[i].threads.get(owner).add(t.Arena, batch)
		}
		return err
	})
	for i := 0; i < len(groupings) && err == nil; i++ {
		err = groupings[i].finish(arrangeSet(n, i, out))
	}
	return err
}

// aggregateInputs lists the distinct expressions that an aggregation reads, and where its keys and arguments are among them.
func aggregateInputs(n *plan.Aggregate) (inputs []*expr.Expr, keys []int, args [][]int) {
	positions := func(exprs ...*expr.Expr) []int {
		found := make([]int, len(exprs))
		for i, e := range exprs {
			if found[i] = slices.IndexFunc(inputs, e.Equal); found[i] < 0 {
				found[i], inputs = len(inputs), append(inputs, e)
			}
		}
		return found
	}
	if n.Phase != plan.Final {
		keys = positions(n.Keys...)
		for _, call := range n.Calls {
			args = append(args, positions(call.Args...))
		}
		return inputs, keys, args
	}
	for i, t := range n.Input.Types() {
		if at := positions(expr.Column(i, t)); i >= len(n.Keys) && i < len(n.Keys)+len(n.Calls) {
			args = append(args, at)
		} else {
			keys = append(keys, at...)
		}
	}
	return inputs, keys, args
}

// needsOrder reports whether a result would show that rows in a promised order were taken out of it.
func needsOrder(n *plan.Aggregate) bool {
	return slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Function.OrderSensitive }) &&
		(plan.Contains[*plan.Sort](n.Input) || plan.ReadsOrdered(n.Input) || !plan.Contains[*plan.Scan](n.Input))
}

// arrangeSet turns the columns of one grouping set, its keys and then the results, into the node's.
func arrangeSet(n *plan.Aggregate, set int, out Consumer) Consumer {
	if n.Sets == nil {
		return out
	}
	return func(t *Thread, batch column.Batch) error {
		keys, results := batch.Columns[:len(batch.Columns)-len(n.Calls)], batch.Columns[len(batch.Columns)-len(n.Calls):]
		if n.Phase == plan.Final {
			batch.Columns = slices.Concat(keys[:len(n.Keys)], results, keys[len(n.Keys):])
			return out(t, batch)
		}
		all := make([]*column.Vector, len(n.Keys))
		for i, key := range n.Keys {
			all[i] = column.Default(key.Type, batch.Rows)
		}
		for i, position := range n.Sets[set] {
			all[position] = keys[i]
		}
		batch.Columns = append(append(all, results...), column.Of(column.UInt64, uint64(set)).Repeat(0, batch.Rows))
		return out(t, batch)
	}
}

// states is an accumulator for each call.
type states []aggregate.Accumulator

func (g *grouping) newStates() states {
	s := make(states, len(g.node.Calls))
	for i, call := range g.node.Calls {
		s[i] = call.Function.New()
	}
	return s
}

func (s states) grow(groups int) {
	for _, accumulator := range s {
		accumulator.Grow(groups)
	}
}

func (s states) merge(into []uint32, other states, from int) {
	for i, accumulator := range s {
		accumulator.Merge(into, other[i], from)
	}
}

func (s states) reset() {
	for _, accumulator := range s {
		accumulator.Reset()
	}
}

func (s states) size() (size int) {
	for _, accumulator := range s {
		size += accumulator.Size()
	}
	return size
}

// update gives each row of the inputs to its group, or all to group 0 if groups is nil.
func (g *grouping) update(a *column.Arena, s states, groups []uint32, inputs column.Batch) (err error) {
	for i := 0; i < len(s) && err == nil; i++ {
		switch args := pick(inputs.Columns, g.args[i]); {
		case g.node.Phase == plan.Final:
			err = mergeStates(s[i], groups, args[0])
		case groups == nil:
			err = s[i].AddAll(a, 0, args, inputs.Rows)
		default:
			err = s[i].Add(a, groups, args)
		}
	}
	return err
}

func mergeStates(accumulator aggregate.Accumulator, groups []uint32, serialized *column.Vector) error {
	for row := range serialized.Len() {
		group := uint32(0)
		if groups != nil {
			group = groups[row]
		}
		if err := accumulator.MergeState(group, serialized.Bytes(row)); err != nil {
			return err
		}
	}
	return nil
}

// finish produces the groups.
func (g *grouping) finish(out Consumer) error {
	all := g.threads.all()
	if slices.ContainsFunc(all, (*groupingThread).hasRuns) {
		return g.finishPartitions(all, out)
	}
	if len(all) == 0 {
		all = append(all, g.threads.get(g.executor.threads[0]))
	}
	return g.serially(func(t *Thread) error {
		first := all[0]
		for _, other := range all[1:] {
			into := column.Alloc[uint32](t.Arena, other.index.Len())
			first.index.Table.Insert(t.Arena, other.index.Keys(), nil, into)
			first.states.grow(first.index.Len())
			first.states.merge(into, other.states, 0)
		}
		return g.emitGroups(t, first.index.Table, first.states, out)
	})
}

func (g *grouping) emitGroups(t *Thread, table hashtable.Table, s states, out Consumer) error {
	keys := table.Keys()
	return g.emitPieces(t, keys.Len(), out, func(from, to int) (column.Batch, error) {
		columns, err := g.codec.Decode(t.Arena, keys.Slice(from, to))
		for i := 0; i < len(s) && err == nil; i++ {
			var result *column.Vector
			if g.node.Phase == plan.Partial {
				result = aggregate.States(t.Arena, column.String, s[i], from, to)
			} else {
				result, err = s[i].Finish(t.Arena, from, to)
			}
			columns = append(columns, result)
		}
		return column.Batch{Columns: columns, Rows: to - from}, err
	})
}

func (g *grouping) close() {
	for _, own := range g.threads.all() {
		own.dropRuns()
		own.held.Release()
		own.file.close()
	}
}
