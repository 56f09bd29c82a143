package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// windowCall is a call with OVER, with expressions over slots.
type windowCall struct {
	plan.WindowCall
	aggregate string // the name, if it is an aggregate function
	partition []*expr.Expr
	order     []orderKey
	slot      *expr.Expr
}

var (
	wholePartition = plan.Frame{Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: true}}
	rowNumber      = plan.WindowCall{Name: "row_number", Type: column.UInt64, Frame: wholePartition}
)

func ascending(columns []int) []plan.SortKey {
	return mapped(columns, func(i int) plan.SortKey { return plan.SortKey{Column: i} })
}

// windowFunctions exist only with OVER.
var windowFunctions = []string{
	"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "nth_value", "lag", "lead", "lagInFrame", "leadInFrame",
	"nonNegativeDerivative",
}

// deprecatedFunctions are those that ClickHouse refuses by default, each with the window function that does its job.
var deprecatedFunctions = map[string]string{
	"neighbor": "lag or lead", "runningDifference": "lag", "runningDifferenceStartingWithFirstValue": "lag", "runningAccumulate": "an aggregate function",
}

// IsWindowFunction reports whether a function exists only with OVER.
func IsWindowFunction(name string) bool { return windowFunction(name) != "" }

// windowFunction returns the one of those that a name means, or "".
func windowFunction(name string) string {
	if before, ok := strings.CutSuffix(name, "Rank"); ok { // denseRank, percentRank
		name = before + "_rank"
	}
	if at := slices.IndexFunc(windowFunctions, func(known string) bool { return strings.EqualFold(known, name) }); at >= 0 {
		return windowFunctions[at]
	}
	return ""
}

func (s *scope) windowCall(c *sql.Call) *expr.Expr {
	block := s.enclosingBlock(fault.IllegalAggregation, "Window function "+c.Name)
	window := block.inherit(c.Over, 0)
	call := &windowCall{partition: s.bindAll(window.PartitionBy)}
	for _, item := range window.OrderBy {
		call.order = append(call.order, orderKeys(item, s.bindAll([]sql.Expr{item.Expr}))...)
	}
	call.AggregateCall, call.Frame = s.aggregateArguments(c), s.frame(window.Frame, call.order)
	switch call.Name = windowFunction(c.Name); call.Name {
	case "":
		call.aggregate = aggregateName(c, s.settings())
	case "lag", "lead":
		if window.Frame != nil {
			fail(fault.BadArguments, "Window function %s does not take a frame; %sInFrame does", call.Name, call.Name)
		}
		call.Name, call.Frame = call.Name+"InFrame", wholePartition
	case "ntile", "percent_rank", "cume_dist":
		call.Frame = wholePartition
	}
	if call.Name != "" && (c.Distinct || c.Filter != nil || c.Params != nil || c.Nulls == sql.IgnoreNulls) {
		fail(fault.BadArguments, "Window function %s takes no parameters, DISTINCT, FILTER or IGNORE NULLS", c.Name)
	}
	call.WindowCall = s.typed(call, call.Args)
	if at := slices.IndexFunc(block.windows, call.equal); at >= 0 {
		return block.windows[at].slot
	}
	call.slot = s.newSlot(call.Type)
	block.windows = append(block.windows, call)
	put(&s.derived, call.slot.Index, derivation{block: block, misplaced: func() string { return "Window function " + sql.Format(c) }})
	return call.slot
}

func (c *windowCall) equal(other *windowCall) bool {
	return c.Name == other.Name && c.aggregate == other.aggregate && c.Frame == other.Frame && c.sortsLike(other) &&
		slices.EqualFunc(c.Args, other.Args, (*expr.Expr).Equal) && slices.EqualFunc(c.Parameters, other.Parameters, sameValue)
}

func (c *windowCall) sortsLike(other *windowCall) bool {
	return slices.EqualFunc(c.partition, other.partition, (*expr.Expr).Equal) &&
		slices.EqualFunc(c.order, other.order, func(a, b orderKey) bool { return a.order == b.order && a.value.Equal(b.value) })
}

// typed resolves a window's function for some arguments.
func (s *scope) typed(c *windowCall, args []*expr.Expr) plan.WindowCall {
	call := c.WindowCall
	call.Args, call.Type = slices.Clone(args), column.UInt64
	syntax, offset := "", 1
	switch call.Name {
	case "":
		call.Function = must(aggregate.Bind(c.aggregate, call.Parameters, plan.TypesOf(args)))
		call.Type = call.Function.Result
		return call
	case "percent_rank", "cume_dist":
		call.Type = column.Float64
	case "nonNegativeDerivative":
		call.Args, call.Type = s.derivativeArguments(call.Name, args), column.Float64
		return call
	case "ntile":
		syntax, offset = "buckets", 0
	case "nth_value":
		syntax = "x, position"
	case "lagInFrame", "leadInFrame":
		syntax = "x[, offset[, default]]"
	}
	check(function.CheckArity(call.Name, syntax, len(args)))
	if offset < len(args) && (!args[offset].Type.IsInteger() || args[offset].Type.Width() > 8) {
		fail(fault.BadArguments, "Argument %d of %s must be an integer, not %s", offset+1, call.Name, args[offset].Type)
	}
	if call.Name == "ntile" && (args[0].Kind != expr.KindConstant || args[0].Value.Int64(0) <= 0) {
		fail(fault.BadArguments, "The argument of ntile must be a positive constant")
	}
	if offset == 1 && len(args) > 0 {
		call.Type = args[0].Type.WithLowCardinality(false)
	}
	if len(args) == 3 {
		if !commonType(call.Type, args[2].Type).Plain().Equal(call.Type.Plain()) {
			fail(fault.BadArguments, "The default of %s is %s, which its first argument's type %s cannot hold", call.Name, args[2].Type, call.Type)
		}
		call.Args[2] = s.cast(args[2], call.Type)
	}
	return call
}

// derivativeArguments checks the arguments of nonNegativeDerivative, and makes its value a float.
func (s *scope) derivativeArguments(name string, args []*expr.Expr) []*expr.Expr {
	check(function.CheckArity(name, "value, time[, interval]", len(args)))
	wanted := []string{"a number", "a DateTime or a DateTime64", "an INTERVAL"}
	for i, arg := range args {
		if t := arg.Type; t.Nullable || ![]bool{t.IsNumber(), t.IsDateTime(), t.Kind == column.KindInterval}[i] {
			fail(fault.BadArguments, "Argument %d of %s must be %s, not %s", i+1, name, wanted[i], t)
		}
	}
	if len(args) == 3 && args[2].Type.Unit > column.Week {
		fail(fault.IllegalTypeOfArgument, "The interval of %s must be of weeks or a shorter unit, not %s", name, args[2].Type)
	}
	return append([]*expr.Expr{s.cast(args[0], column.Float64)}, args[1:]...)
}

// inherit returns a window with what it takes from the named window that it extends.
func (b *block) inherit(window *sql.Window, depth int) sql.Window {
	if window.Base == "" {
		return *window
	}
	at := slices.IndexFunc(b.Windows, func(w sql.NamedWindow) bool { return w.Name == window.Base })
	if at < 0 || depth > len(b.Windows) {
		fail(fault.BadArguments, "Window '%s' does not exist, or is defined in terms of itself", window.Base)
	}
	whole := b.inherit(b.Windows[at].Window, depth+1)
	if window.PartitionBy != nil || window.OrderBy != nil && whole.OrderBy != nil || window.Frame != nil && whole.Frame != nil {
		fail(fault.BadArguments, "A window that extends '%s' cannot override its PARTITION BY, ORDER BY or frame", window.Base)
	}
	if window.OrderBy != nil {
		whole.OrderBy = window.OrderBy
	}
	if window.Frame != nil {
		whole.Frame = window.Frame
	}
	return whole
}

func (s *scope) frame(frame *sql.Frame, order []orderKey) plan.Frame {
	if frame == nil {
		return plan.Frame{Range: true, Start: plan.FrameBound{Unbounded: true}}
	}
	if frame.Unit == sql.GroupsFrame {
		fail(fault.NotImplemented, "A GROUPS frame is not supported")
	}
	bound := plan.Frame{Range: frame.Unit == sql.RangeFrame, Start: s.frameBound(frame.Start), End: s.frameBound(frame.End)}
	if frame.Start.Kind == sql.UnboundedFollowing || frame.End.Kind == sql.UnboundedPreceding ||
		!bound.Start.Unbounded && !bound.End.Unbounded && bound.Start.Offset > bound.End.Offset {
		fail(fault.BadArguments, "A window's frame cannot start after its end")
	}
	if bound.Range && (frame.Start.Offset != nil || frame.End.Offset != nil) {
		if len(order) != 1 {
			fail(fault.BadArguments, "A RANGE frame with an offset needs exactly one ORDER BY key, not %d", len(order))
		}
		if t := order[0].value.Type; !t.IsInteger() && !t.IsFloat() && !t.IsDate() && t.Kind != column.KindDateTime {
			fail(fault.NotImplemented, "A RANGE frame with an offset is not supported over a key of type %s", t)
		}
	}
	return bound
}

func (s *scope) frameBound(bound sql.FrameBound) plan.FrameBound {
	if bound.Offset == nil {
		return plan.FrameBound{Unbounded: bound.Kind != sql.CurrentRow}
	}
	offset := s.count(bound.Offset, fault.BadArguments, "A frame's offset")
	if offset > math.MaxInt32 {
		fail(fault.BadArguments, "A frame's offset must be at most %d", math.MaxInt32)
	}
	if bound.Kind == sql.Preceding {
		return plan.FrameBound{Offset: -float64(offset)}
	}
	return plan.FrameBound{Offset: float64(offset)}
}

// computeWindows adds the window functions' results, sorting once for the calls that sort alike.
func (b *block) computeWindows(rows *stage) {
	rows.clause = "another window function"
	type group struct {
		node  *plan.Window
		first *windowCall
		slots []*expr.Expr
	}
	var groups []*group
	for _, call := range b.windows {
		at := slices.IndexFunc(groups, func(g *group) bool { return g.first.sortsLike(call) })
		if at < 0 {
			at, groups = len(groups), append(groups, &group{node: rows.windowOver(call), first: call})
		}
		typed := b.typed(call, rows.lowerAll(call.Args))
		groups[at].node.Calls = append(groups[at].node.Calls, typed)
		groups[at].slots = append(groups[at].slots, expr.Column(call.slot.Index, typed.Type))
	}
	for _, g := range groups {
		keys := append(ascending(g.node.Partition), g.node.Order...)
		if g.node.Input = rows.node; len(keys) > 0 {
			g.node.Input = &plan.Sort{Input: rows.node, Keys: keys}
		}
		rows.append(g.node, g.slots...)
	}
}

func (r *stage) windowOver(call *windowCall) *plan.Window {
	node := &plan.Window{Partition: r.place(call.partition)}
	for i, position := range r.place(mapped(call.order, func(key orderKey) *expr.Expr { return key.value })) {
		node.Order = append(node.Order, plan.SortKey{Column: position, Order: call.order[i].order})
	}
	return node
}
