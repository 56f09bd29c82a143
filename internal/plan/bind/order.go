package bind

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

type orderKey struct {
	value *expr.Expr
	order column.Order
	fill  *sql.Fill
}

func orderKeys(item sql.OrderItem, values []*expr.Expr) []orderKey {
	if item.Collation != "" {
		fail(fault.NotImplemented, "COLLATE is not supported")
	}
	return mapped(values, func(value *expr.Expr) orderKey {
		return orderKey{value, column.Order{Descending: item.Descending, NullsFirst: item.NullsFirst}, item.Fill}
	})
}

func (b *block) bindOrderBy() {
	for _, item := range b.OrderBy {
		values := b.outputs
		if item.Expr != nil {
			values = b.positional([]sql.Expr{item.Expr})
		}
		b.order = append(b.order, orderKeys(item, values)...)
	}
}

// orUnlimited reads 0 as no limit.
func orUnlimited(limit int64) int64 {
	if limit == 0 {
		return math.MaxInt64
	}
	return limit
}

// limits binds an OFFSET and a LIMIT, either of which may be nil. Their sum cannot overflow.
func (b *block) limits(offset, limit sql.Expr) (skipped, kept uint64) {
	count := func(e sql.Expr, absent uint64) uint64 {
		if e == nil {
			return absent
		}
		if l, ok := e.(*sql.Literal); ok && (l.Kind == sql.IntLiteral || l.Kind == sql.FloatLiteral && l.Float < 1 && l.Float != 0) {
			fail(fault.NotImplemented, "A negative or fractional LIMIT or OFFSET is not supported")
		}
		return min(b.count(e, fault.InvalidLimitExpression, "LIMIT or OFFSET"), math.MaxInt64)
	}
	return count(offset, 0), count(limit, math.MaxInt64)
}

func (b *block) limit(node plan.Node, order []plan.SortKey) plan.Node {
	if b.Limit == nil && b.Offset == nil {
		return node
	}
	limit := &plan.Limit{Input: node}
	if limit.Offset, limit.Count = b.limits(b.Offset, b.Limit); b.WithTies {
		if len(order) == 0 {
			fail(fault.WithTiesWithoutOrderBy, "WITH TIES needs ORDER BY")
		}
		limit.Ties = mapped(order, func(key plan.SortKey) int { return key.Column })
	}
	return limit
}

func (b *block) isFilled() bool {
	return slices.ContainsFunc(b.order, func(key orderKey) bool { return key.fill != nil })
}

// fill applies WITH FILL and INTERPOLATE. Outputs are the positions of the selected columns.
func (b *block) fill(sorted plan.Node, order []plan.SortKey, outputs []int) plan.Node {
	if !b.isFilled() {
		if b.Interpolate != nil {
			fail(fault.InvalidWithFillExpression, "INTERPOLATE needs WITH FILL")
		}
		return sorted
	}
	node, types := &plan.Fill{Input: sorted}, sorted.Types()
	for i, key := range b.order {
		if key.fill != nil {
			if slices.ContainsFunc(node.Keys, func(earlier plan.FillKey) bool { return earlier.Column == order[i].Column }) {
				fail(fault.InvalidWithFillExpression, "WITH FILL is given twice for one expression")
			}
			node.Keys = append(node.Keys, b.fillKey(key.fill, order[i], types[order[i].Column]))
		} else if node.Keys == nil && fillByPrefix.Get(b.settings()) {
			node.Prefix = append(node.Prefix, order[i].Column)
		}
	}
	isKey := func(position int) bool {
		return slices.ContainsFunc(order, func(key plan.SortKey) bool { return key.Column == position })
	}
	selected := make([]Column, len(outputs))
	for i, position := range outputs {
		selected[i] = Column{Name: b.schema[i].Name, Type: types[position]}
		if b.Interpolate != nil && len(b.Interpolate) == 0 && !isKey(position) {
			node.Interpolate = append(node.Interpolate, plan.Interpolation{Column: position, Value: expr.Column(position, types[position])})
		}
	}
	for _, assignment := range b.Interpolate {
		at := b.schema.Index(assignment.Column)
		if at < 0 {
			fail(fault.UnknownIdentifier, "The column `%s` of INTERPOLATE is not selected", assignment.Column)
		}
		if isKey(outputs[at]) {
			fail(fault.InvalidWithFillExpression, "The column `%s` cannot be in both ORDER BY and INTERPOLATE", assignment.Column)
		}
		if assignment.Value == nil {
			assignment.Value = sql.NewIdentifier(assignment.Column)
		}
		value := b.over(selected, assignment.Value).Renumber(func(i int) int { return outputs[i] })
		node.Interpolate = append(node.Interpolate, plan.Interpolation{Column: outputs[at], Value: b.cast(value, selected[at].Type)})
	}
	return node
}

func (b *block) fillKey(fill *sql.Fill, key plan.SortKey, t *column.Type) plan.FillKey {
	isTime := t.IsDate() || t.IsDateTime()
	if !t.IsNumber() && !isTime {
		fail(fault.InvalidWithFillExpression, "WITH FILL cannot fill a column of type %s", t)
	}
	if fill.Staleness != nil {
		fail(fault.NotImplemented, "WITH FILL STALENESS is not supported")
	}
	bound := func(e sql.Expr) *column.Vector {
		if e == nil {
			return nil
		}
		value := b.constant(e, fault.InvalidWithFillExpression, "A bound of WITH FILL")
		if value.IsNull(0) || !isTime && !value.Type.IsNumber() {
			fail(fault.InvalidWithFillExpression, "WITH FILL cannot bound a column of type %s by %s", t, sql.Format(e))
		}
		return b.represent(expr.Constant(value), t)
	}
	next := b.call("plus", expr.Column(0, t), b.fillStep(fill.Step, key.Descending, t))
	return plan.FillKey{SortKey: key, From: bound(fill.From), To: bound(fill.To), Next: b.cast(next, t)}
}

func (b *block) fillStep(e sql.Expr, descending bool, t *column.Type) *expr.Expr {
	if e == nil && descending {
		return expr.Constant(narrowNegative(-1))
	} else if e == nil {
		return unsigned(1)
	}
	step := expr.Constant(b.constant(e, fault.InvalidWithFillExpression, "The STEP of WITH FILL"))
	isInterval := step.Type.Kind == column.KindInterval
	if isInterval && t.IsNumber() || !isInterval && !step.Type.IsNumber() || t.IsInteger() && !step.Type.IsInteger() {
		fail(fault.InvalidWithFillExpression, "WITH FILL cannot step a column of type %s by %s", t, step.Type)
	}
	if size := evaluate(b.cast(step, column.Float64)).Float64(0); size == 0 || size < 0 != descending {
		fail(fault.InvalidWithFillExpression, "The STEP of WITH FILL must be positive for an ascending order, and negative for a descending one")
	}
	if t.Kind == column.KindDecimal {
		return b.cast(step, t)
	}
	return step
}
