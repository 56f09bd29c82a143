package sql

func (w *printer) query(q Query) {
	switch q := q.(type) {
	case *Select:
		w.selectQuery(q)
	case *SetOperation:
		left, _ := q.Left.(*SetOperation)
		_, nested := q.Right.(*SetOperation)
		w.queryOperand(q.Left, left != nil && q.Operator == Intersect && left.Operator != Intersect)
		w.put(" ", string(q.Operator), " ")
		w.putIf(q.Mode != DefaultMode, string(q.Mode), " ")
		w.queryOperand(q.Right, nested)
	}
}

func (w *printer) queryOperand(q Query, parentheses bool) {
	w.putIf(parentheses, "(")
	w.query(q)
	w.putIf(parentheses, ")")
}

func (w *printer) selectQuery(s *Select) {
	with := "WITH "
	if s.Recursive {
		with = "WITH RECURSIVE "
	}
	section(w, with, s.With, w.withItem, " ")
	w.put("SELECT ")
	w.putIf(s.Distinct, "DISTINCT ")
	w.list(s.Columns)
	if s.From != nil {
		w.put(" FROM ")
		w.from(s.From)
	}
	w.clause(" PREWHERE ", s.Prewhere)
	w.clause(" WHERE ", s.Where)
	w.groupBy(s.GroupBy)
	w.putIf(s.WithTotals, " WITH TOTALS")
	w.clause(" HAVING ", s.Having)
	section(w, " WINDOW ", s.Windows, func(named NamedWindow) {
		w.put(QuoteIdentifier(named.Name), " AS ")
		w.window(named.Window)
	}, "")
	w.clause(" QUALIFY ", s.Qualify)
	section(w, " ORDER BY ", s.OrderBy, w.orderItem, "")
	w.putIf(s.Interpolate != nil, " INTERPOLATE")
	section(w, " (", s.Interpolate, func(a Assignment) {
		w.name(a.Column)
		w.clause(" AS ", a.Value)
	}, ")")
	if by := s.LimitBy; by != nil {
		w.limit(by.Limit, by.Offset)
		w.put(" BY ")
		w.putIf(by.Keys == nil, "ALL")
		w.list(by.Keys)
	}
	w.limit(s.Limit, s.Offset)
	w.putIf(s.WithTies, " WITH TIES")
	w.settings(s.Settings)
}

func (w *printer) withItem(item WithItem) {
	if item.Query == nil {
		w.aliased(item.Expr)
		return
	}
	w.name(item.Name)
	section(w, "(", item.Columns, w.name, ")")
	w.put(" AS ")
	w.queryOperand(item.Query, true)
}

func (w *printer) limit(limit, offset Expr) {
	switch {
	case limit == nil:
		w.clause(" OFFSET ", offset)
	case offset == nil:
		w.clause(" LIMIT ", limit)
	default:
		w.clause(" LIMIT ", offset)
		w.clause(", ", limit)
	}
}

func (w *printer) groupBy(g *GroupBy) {
	if g == nil {
		return
	}
	w.put(" GROUP BY ")
	w.putIf(g.All, "ALL")
	name := map[GroupingKind]string{Rollup: "ROLLUP", Cube: "CUBE"}[g.Kind]
	switch {
	case g.Kind == GroupingSets:
		section(w, "GROUPING SETS (", g.Sets, func(set []Expr) {
			w.put("(")
			w.list(set)
			w.putIf(len(set) == 1 && (len(Elements(set[0])) != 1 || Elements(set[0])[0] != set[0]), ",")
			w.put(")")
		}, ")")
	case name != "" && !g.All && len(g.Keys) == 0:
		w.put(name, "()")
	default:
		w.list(g.Keys)
		w.putIf(name != "", " WITH ", name)
	}
}

func (w *printer) orderItem(item OrderItem) {
	if item.Expr == nil {
		w.put("ALL")
	} else {
		w.aliased(item.Expr)
	}
	w.putIf(item.Descending, " DESC")
	w.putIf(!item.Descending, " ASC")
	w.putIf(item.NullsFirst, " NULLS FIRST")
	w.putIf(item.NullsLast, " NULLS LAST")
	w.text(" COLLATE ", item.Collation)
	if fill := item.Fill; fill != nil {
		w.put(" WITH FILL")
		w.clause(" FROM ", fill.From)
		w.clause(" TO ", fill.To)
		w.clause(" STEP ", fill.Step)
		w.clause(" STALENESS ", fill.Staleness)
	}
}

func (w *printer) from(t TableExpr) {
	switch t := t.(type) {
	case *TableRef:
		w.tableRef(t)
	case *ArrayJoin:
		w.from(t.Left)
		w.putIf(t.Outer, " LEFT")
		section(w, " ARRAY JOIN ", t.Arrays, w.aliased, "")
	case *Join:
		w.from(t.Left)
		w.putIf(t.Global, " GLOBAL")
		w.putIf(t.Natural, " NATURAL")
		w.putIf(t.Strictness != DefaultStrictness, " ", string(t.Strictness))
		w.put(" ", string(t.Kind), " JOIN ")
		w.tableRef(t.Right)
		w.clause(" ON ", t.On)
		section(w, " USING (", t.Using, w.aliased, ")")
	}
}

func (w *printer) tableRef(t *TableRef) {
	switch {
	case t.Query != nil:
		w.queryOperand(t.Query, true)
	case t.Function != nil:
		w.put(TableName{t.FunctionDatabase, t.Function.Name}.String())
		w.arguments(t.Function)
	default:
		w.put(t.Table.String())
	}
	w.putIf(t.Alias != "", " AS ", QuoteIdentifier(t.Alias))
	section(w, "(", t.ColumnAliases, w.name, ")")
	w.putIf(t.Final, " FINAL")
	w.clause(" SAMPLE ", t.Sample)
	w.clause(" OFFSET ", t.SampleOffset)
}
