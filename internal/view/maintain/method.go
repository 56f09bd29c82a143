package maintain

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// method is how a view follows its source. Of those that aggregate, each serves wherever the one before it does.
type method uint8

const (
	// copying adds a row for each that comes, and deletes an equal one for each that goes.
	copying method = iota
	// adding appends partial rows for those that come, and subtracts those that go.
	adding
	// merging appends likewise, and computes again the groups that lose a row.
	merging
	// recomputing computes every group that is touched again, so the target has one row for each.
	recomputing
)

func (v *View) checkTarget() error {
	name := v.target.Name
	switch engine := v.to.Engine; {
	case engine == table.Null || engine == table.Unique:
		return refuse("its target %s has the engine %s", name, v.target.Engine)
	case slices.ContainsFunc(v.target.TTL, func(rule catalog.TTLRule) bool { return rule.Volume == "" }),
		slices.ContainsFunc(v.target.Columns, func(c catalog.Column) bool { return c.TTL != "" }):
		return refuse("its target %s has a TTL that deletes", name)
	case v.grouping == nil && engine != table.MergeTree:
		return refuse("it has no GROUP BY, and its target %s combines rows; group by the target's sort key, or use MergeTree", name)
	case v.grouping == nil:
		return nil
	}
	for i, key := range v.grouping.Keys {
		at := slices.IndexFunc(v.outputs, func(out output) bool {
			return out.given.Kind == expr.KindColumn && out.given.Index == i && hasColumn(v.to.SortKey, out.position)
		})
		if at >= 0 {
			v.identity = append(v.identity, at)
		} else if key.Kind != expr.KindConstant {
			return refuse("it must select each GROUP BY key, and its target %s must have them all in ORDER BY", name)
		}
	}
	return nil
}

func hasColumn(key []*expr.Expr, position int) bool {
	return slices.ContainsFunc(key, func(e *expr.Expr) bool { return e.Kind == expr.KindColumn && e.Index == position })
}

func keyColumns(schema *table.Schema) []int {
	return expr.Columns(slices.Concat(schema.PartitionKey, schema.SortKey)...)
}

// states stands for the function that folds a column of aggregate states.
const states = "State"

// folder names the function by which rows that share a key are combined in a column, or is empty if there is none.
func folder(schema *table.Schema, position int) string {
	c := &schema.Columns[position]
	switch t := c.Type; {
	case c.Name == table.CountColumn:
		return "sum"
	case len(schema.Summed) > 0 && !slices.Contains(schema.Summed, position), slices.Contains(keyColumns(schema), position):
		return ""
	case t.Kind == column.KindAggregateFunction:
		return states
	case t.Simple == "sumWithOverflow", t.Simple == "" && schema.Engine == table.Summing && t.IsNumber() && !t.Nullable:
		return "sum"
	}
	return c.Type.Simple
}

func (v *View) chooseMethod() method {
	if v.grouping == nil {
		return copying
	}
	fixedByGroup := func(position int) bool {
		return slices.ContainsFunc(v.outputs, func(out output) bool { return out.position == position && !out.measure })
	}
	if v.to.Engine == table.Replacing || slices.ContainsFunc(keyColumns(v.to), func(position int) bool { return !fixedByGroup(position) }) {
		return recomputing
	}
	chosen := adding
	for _, out := range v.outputs {
		chosen = max(chosen, v.methodFor(out))
	}
	return chosen
}

// callOf returns the aggregate that an output is, or nil if it is anything else.
func (v *View) callOf(out output) *plan.AggregateCall {
	if !out.measure || out.given.Kind != expr.KindColumn {
		return nil
	}
	return &v.grouping.Calls[out.given.Index-len(v.grouping.Keys)]
}

func nameOf(call *plan.AggregateCall) string {
	return strings.TrimSuffix(call.Function.Name, "SimpleState")
}

func isSum(name string) bool {
	return slices.Contains([]string{"count", "countIf", "sum", "sumIf"}, name)
}

func isExact(t *column.Type) bool { return t.IsInteger() || t.Kind == column.KindDecimal }

// methodFor returns the cheapest method under which an output stays right.
func (v *View) methodFor(out output) method {
	fold, call := folder(v.to, out.position), v.callOf(out)
	given, kept := out.given.Type, out.value.Type
	if fold == "" && v.to.Engine == table.MergeTree && out.measure {
		fold = "sum" // whoever reads it adds it up
	}
	switch {
	case !out.measure && (fold == "" || !v.to.Engine.Folds()):
		return adding
	case call == nil:
	case fold == states && given.Kind == column.KindAggregateFunction:
		if numberIn(kept) != nil {
			return adding
		}
		return merging
	case fold == "sum" && isSum(nameOf(call)):
		exact := isExact(given) && isExact(kept) && kept.Kind != column.KindBool && kept.Scale >= given.Scale
		if exact && (!given.Nullable || !kept.Nullable) {
			return adding
		} else if exact || kept.IsFloat() {
			return merging
		}
	case fold == nameOf(call) && holdsAll(kept, given):
		return merging
	}
	return recomputing
}

// holdsAll reports whether every value of one type keeps its order and meaning in another.
func holdsAll(kept, given *column.Type) bool {
	if given.Nullable && !kept.Nullable {
		return false
	}
	widens := kept.IsInteger() && given.IsInteger() && kept.Width() > given.Width() && (kept.IsSigned() || given.IsUnsigned())
	return widens || kept.Kind == given.Kind && !kept.IsEnum() || kept.Plain().Equal(given.Plain())
}

// numberIn returns the type of the exact count or sum that is all that a state holds, or nil for any other state.
func numberIn(state *column.Type) *column.Type {
	if !isSum(state.Function) || slices.ContainsFunc(state.Fields, func(t *column.Type) bool { return t.Nullable }) {
		return nil
	}
	f, err := aggregate.ForStates(state)
	if err != nil || !isExact(f.Result) {
		return nil
	}
	return f.Result
}

// checkFoldingSource refuses a view whose result would change when its source's rows are merged.
func (v *View) checkFoldingSource() error {
	if !v.from.Engine.Folds() {
		return nil
	}
	merges := "merges combine the rows of its source " + v.source.Name.String()
	if v.grouping == nil {
		return refuse("%s, so it needs a GROUP BY", merges)
	}
	for _, position := range expr.Columns(slices.Concat(v.lineage.conditions, substitute(v.grouping.Keys, v.lineage.values))...) {
		if !v.survivesMerges(position) {
			return refuse("%s, so it can filter and group only by the sort key, which lacks %s", merges, v.from.Columns[position].Name)
		}
	}
	for i := range v.grouping.Calls {
		if call := &v.grouping.Calls[i]; !v.ignoresMerges(call) {
			return refuse("%s, which would change this use of %s; aggregate each column as its table does", merges, call.Function.Name)
		}
	}
	return nil
}

// survivesMerges reports whether the rows of the source that are combined all have one value in a column.
func (v *View) survivesMerges(position int) bool {
	return hasColumn(v.from.SortKey, position) || hasColumn(v.from.PartitionKey, position)
}

func (v *View) ignoresMerges(call *plan.AggregateCall) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(nameOf(call), "State"), "If")
	args := substitute(call.Args, v.lineage.values)
	varies := func(e *expr.Expr) bool {
		return slices.ContainsFunc(expr.Columns(e), func(position int) bool { return !v.survivesMerges(position) })
	}
	switch {
	case !slices.ContainsFunc(args, varies):
		return name == "min" || name == "max" || strings.HasPrefix(name, "uniq") || name == "groupUniqArray"
	case args[0].Kind != expr.KindColumn || slices.ContainsFunc(args[1:], varies):
		return false
	}
	fold := folder(v.from, args[0].Index)
	return fold == name || fold == states && strings.HasSuffix(name, "Merge")
}
