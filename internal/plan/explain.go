package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/textcodec"
)

// Explain describes a plan, an operator to a line, with its inputs indented below it. Details, if
// not nil, gives more lines for a scan, such as how many parts and granules it skips.
func Explain(root Node, details func(*Scan) []string) []string {
	lines, _ := explain(root, details)
	return lines
}

// explain returns a node's lines and names for its columns.
func explain(node Node, details func(*Scan) []string) (lines []string, columns names) {
	var inputs []names
	for _, input := range node.Inputs() {
		below, columns := explain(*input, details)
		lines, inputs = append(lines, below...), append(inputs, columns)
	}
	if scan, ok := node.(*Scan); ok && details != nil {
		lines = details(scan)
	}
	title, columns := describe(node, inputs)
	return append([]string{title}, each(lines, func(line string) string { return "  " + line })...), columns
}

func describe(node Node, inputs []names) (title string, columns names) {
	in := slices.Concat(inputs...)
	switch n := node.(type) {
	case *Scan:
		columns = each(n.Columns, ScanColumn.String)
		return fmt.Sprint("Scan ", n.Relation, part("columns", columns), part("where", columns.exprs(n.Filter))), columns[:n.Output]
	case *Values:
		rows := 0
		for _, batch := range n.Batches {
			rows += batch.Rows
		}
		return fmt.Sprint("Values rows=", rows), numbered("c", len(n.Columns))
	case *Numbers:
		return fmt.Sprintf("Numbers start=%d count=%d step=%d", n.Start, n.Count, n.Step), names{"number"}
	case *Filter:
		return "Filter" + part("where", in.exprs(n.Conditions)), in
	case *Project:
		columns = in.exprs(n.Exprs)
		return "Project" + part("columns", columns), columns
	case *Aggregate:
		return describeAggregate(n, in)
	case *Sort:
		return "Sort" + part("by", in.sortKeys(n.Keys)) + count("top", n.Limit), in
	case *Limit:
		return "Limit" + count("offset", n.Offset) + count("count", n.Count) + part("ties", in.at(n.Ties)), in
	case *LimitBy:
		return "LimitBy" + part("keys", in.at(n.Keys)) + count("offset", n.Offset) + count("count", n.Count), in
	case *ArrayJoin:
		arrays := in.exprs(n.Arrays)
		title = map[bool]string{false: "ArrayJoin", true: "LeftArrayJoin"}[n.Left] + part("arrays", arrays)
		return title, slices.Concat(in, each(arrays, func(array string) string { return "arrayJoin(" + array + ")" }))
	case *Window:
		calls := each(n.Calls, func(call WindowCall) string { return in.call(call.Name, call.AggregateCall) })
		return "Window" + part("calls", calls) + part("partition", in.at(n.Partition)) + part("order", in.sortKeys(n.Order)), slices.Concat(in, calls)
	case *Fill:
		return "Fill" + part("keys", in.sortKeys(each(n.Keys, func(key FillKey) SortKey { return key.SortKey }))), in
	case *Join:
		return describeJoin(n, inputs[0], inputs[1]), in
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", node), "*plan."), inputs[0]
}

func describeAggregate(n *Aggregate, in names) (title string, columns names) {
	if n.Phase == Final {
		return "Aggregate final", in
	}
	keys, calls := names(in.exprs(n.Keys)), each(n.Calls, func(call AggregateCall) string { return in.call("", call) })
	sets := each(n.Sets, func(set []int) string { return "(" + strings.Join(keys.at(set), ", ") + ")" })
	title = map[Phase]string{Complete: "Aggregate", Partial: "Aggregate partial"}[n.Phase]
	return title + part("keys", keys) + part("calls", calls) + part("sets", sets), slices.Concat(keys, calls, names{"set"})[:len(n.Types())]
}

func describeJoin(n *Join, left, right names) string {
	compare := func(key JoinKey, operator string) string {
		return left.expr(key.Left) + operator + right.expr(key.Right)
	}
	keys := each(n.Keys, func(key JoinKey) string {
		return compare(key, map[bool]string{false: " = ", true: " <=> "}[key.NullSafe])
	})
	if key := n.AsOf; key != nil {
		operator := map[bool]string{false: " >", true: " <"}[key.Reversed] + map[bool]string{false: "= ", true: " "}[key.Strict]
		keys = append(keys, compare(key.JoinKey, operator))
	}
	return "Join " + [...]string{"inner", "left", "right", "full"}[n.Kind] + [...]string{"", " any", " semi", " anti", " asof"}[n.Strictness] +
		part("keys", keys) + part("where", slices.Concat(left, right).exprs(n.Conditions))
}

// String returns the column's name, and the position of each field counting from 1.
func (c ScanColumn) String() string {
	return c.Name + strings.Join(each(c.Path, func(i int) string { return fmt.Sprint(".", i+1) }), "")
}

func each[From, To any](list []From, show func(From) To) []To {
	shown := make([]To, len(list))
	for i, item := range list {
		shown[i] = show(item)
	}
	return shown
}

func part(label string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + label + "=[" + strings.Join(items, ", ") + "]"
}

func count(label string, n uint64) string {
	if n == 0 || n >= math.MaxInt64 {
		return ""
	}
	return fmt.Sprint(" ", label, "=", n)
}

// names are what to call a node's columns.
type names []string

func numbered(prefix string, n int) (columns names) {
	for i := range n {
		columns = append(columns, fmt.Sprint(prefix, i+1))
	}
	return columns
}

func (in names) at(columns []int) []string { return each(columns, func(i int) string { return in[i] }) }

func (in names) exprs(exprs []*expr.Expr) []string { return each(exprs, in.expr) }

func (in names) sortKeys(keys []SortKey) []string {
	return each(keys, func(key SortKey) string {
		return in[key.Column] + map[bool]string{true: " DESC"}[key.Descending] + map[bool]string{true: " NULLS FIRST"}[key.NullsFirst]
	})
}

func (in names) call(name string, call AggregateCall) string {
	if name == "" {
		name = call.Function.Name
	}
	if len(call.Parameters) > 0 {
		name += "(" + strings.Join(each(call.Parameters, literal), ", ") + ")"
	}
	return name + "(" + strings.Join(in.exprs(call.Args), ", ") + ")"
}

func literal(value *column.Vector) string {
	return shorten(string(textcodec.NewPrinter(value.Type, textcodec.Quoted, textcodec.NewOptions(nil))(nil, value, 0)))
}

// shorten keeps names from doubling with each operator that uses them.
func shorten(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

func (in names) expr(e *expr.Expr) string {
	name, args := e.Name(), in.exprs(e.Args)
	switch e.Kind {
	case expr.KindColumn:
		return in[e.Index]
	case expr.KindConstant:
		return literal(e.Value)
	case expr.KindIn, expr.KindLookup:
		name = map[expr.Kind]string{expr.KindIn: "in", expr.KindLookup: "lookup"}[e.Kind]
		args = append(args, fmt.Sprintf("<%d rows>", e.Set.Rows.Rows))
	case expr.KindLambda, expr.KindFold:
		parameters := e.Lists
		for _, list := range e.Args[:e.Lists] {
			parameters += int(column.Flag(list.Type.Kind == column.KindMap))
		}
		inner := append(numbered("x", parameters), args[e.Lists:]...)
		if name = "lambda"; e.Kind == expr.KindFold {
			name, inner[len(inner)-1] = "fold", "result"
		}
		args = append([]string{inner.expr(e.Body)}, args[:e.Lists]...)
	}
	return shorten(name + "(" + strings.Join(args, ", ") + ")")
}
