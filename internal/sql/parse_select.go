package sql

// startsQuery reports whether a SELECT starts at t, and not a column called with or from.
func (p *parser) startsQuery(t token) bool {
	return t.is("SELECT") || t.is("WITH") && startsOperand(p.after(t)) || p.startsFrom(t)
}

func (p *parser) startsFrom(t token) bool {
	if !t.is("FROM") {
		return false
	}
	next := p.after(t)
	return next.isAny("(", "{") || next.isName() && startsOperand(next) && !next.isAny("NOT", "LIKE", "ILIKE", "BETWEEN")
}

func (p *parser) startsNestedQuery(t token) bool {
	for t.is("(") {
		t = p.after(t)
	}
	return p.startsQuery(t)
}

func (p *parser) query() Query {
	defer p.ascend(p.descend())
	return p.setOperations(p.queryOperand())
}

func (p *parser) queryOperand() Query {
	if p.tok.is("(") {
		return inParentheses(p, p.query)
	}
	return p.selectQuery()
}

// setOperations reads any UNION, EXCEPT and INTERSECT that follow left.
func (p *parser) setOperations(left Query) Query {
	left = p.intersections(left)
	for {
		operator := acceptOne(p, Union, Except)
		if operator == "" {
			return left
		}
		p.grow()
		mode := acceptOne(p, AllMode, DistinctMode)
		left = &SetOperation{Operator: operator, Mode: mode, Left: left, Right: p.nextOperand(p.intersections)}
	}
}

func (p *parser) intersections(left Query) Query {
	for p.accept("INTERSECT") {
		p.grow()
		mode := acceptOne(p, AllMode, DistinctMode)
		right := p.nextOperand(func(q Query) Query { return q })
		left = &SetOperation{Operator: Intersect, Mode: mode, Left: left, Right: right}
	}
	return left
}

func (p *parser) nextOperand(extend func(Query) Query) Query {
	defer p.ascend(p.descend())
	return extend(p.queryOperand())
}

func (p *parser) selectQuery() *Select {
	s := &Select{Pos: p.tok.pos}
	if p.accept("WITH") {
		s.Recursive = p.modifier("RECURSIVE")
		s.With = list(p, p.withItem)
	}
	s.From = clause(p, "FROM", p.from)
	p.expect("SELECT")
	p.selectModifiers(s)
	s.Columns = listWhile(p, p.resultColumn, func(t token) bool { return !p.startsFrom(t) })
	if p.skip(","); s.From == nil {
		s.From = clause(p, "FROM", p.from)
	}
	s.Prewhere = clause(p, "PREWHERE", p.aliased)
	s.Where = clause(p, "WHERE", p.aliased)
	s.GroupBy = clause(p, "GROUP BY", p.groupBy)
	p.groupModifiers(s)
	s.Having = clause(p, "HAVING", p.aliased)
	s.Windows = clause(p, "WINDOW", func() []NamedWindow { return list(p, p.namedWindow) })
	s.Qualify = clause(p, "QUALIFY", p.aliased)
	if s.OrderBy = clause(p, "ORDER BY", p.orderBy); s.OrderBy != nil {
		s.Interpolate = clause(p, "INTERPOLATE", p.interpolate)
	}
	p.limits(s)
	s.Settings = clause(p, "SETTINGS", p.settings)
	return s
}

func (p *parser) withItem() WithItem {
	if !p.atNamedQuery() {
		return WithItem{Expr: p.aliased()}
	}
	item := WithItem{Name: p.name()}
	if p.tok.is("(") {
		item.Columns = parenthesizedList(p, p.name)
	}
	p.expect("AS")
	p.skip("MATERIALIZED")
	item.Query = inParentheses(p, p.query)
	return item
}

func (p *parser) atNamedQuery() bool {
	if !p.tok.isName() {
		return false
	}
	t := p.peek()
	if t.is("(") {
		t = p.afterNames(t)
	}
	if !t.is("AS") {
		return false
	}
	t = p.after(t)
	return t.is("(") || t.is("MATERIALIZED") && p.after(t).is("(")
}

func (p *parser) selectModifiers(s *Select) {
	switch {
	case p.skip("DISTINCT ON ("):
		s.LimitBy = &LimitBy{Limit: NewUint(1), Keys: p.aliasedList()}
		p.expect(")")
	case p.modifier("DISTINCT"):
		s.Distinct = true
	default:
		p.modifier("ALL")
	}
	if p.tok.is("TOP") && (p.peek().kind == numberToken || p.peek().is("(") && p.after(p.peek()).kind == numberToken) {
		p.advance()
		s.Limit = p.primary()
		s.WithTies = p.accept("WITH TIES")
	}
}

// atAll tells the keyword of GROUP BY ALL from a column or table called all.
func (p *parser) atAll() bool {
	if !p.tok.is("ALL") {
		return false
	}
	next := p.peek()
	return next.kind != symbolToken || next.isAny(")", ";")
}

func (p *parser) groupBy() *GroupBy {
	switch {
	case p.atAll():
		p.advance()
		return &GroupBy{All: true}
	case p.skip("ROLLUP ("):
		return &GroupBy{Kind: Rollup, Keys: listUntil(p, ")", p.aliased)}
	case p.skip("CUBE ("):
		return &GroupBy{Kind: Cube, Keys: listUntil(p, ")", p.aliased)}
	case p.skip("GROUPING SETS"):
		return &GroupBy{Kind: GroupingSets, Sets: parenthesizedList(p, func() []Expr { return Elements(p.aliased()) })}
	}
	return &GroupBy{Keys: p.aliasedList()}
}

func (p *parser) groupModifiers(s *Select) {
	for {
		plain := s.GroupBy != nil && s.GroupBy.Kind == PlainGrouping
		switch {
		case plain && p.accept("WITH ROLLUP"):
			s.GroupBy.Kind = Rollup
		case plain && p.accept("WITH CUBE"):
			s.GroupBy.Kind = Cube
		case !s.WithTotals && p.skip("WITH TOTALS"):
			s.WithTotals = true
		default:
			return
		}
	}
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{name, p.window()}
}

func (p *parser) orderBy() []OrderItem {
	if p.atAll() {
		p.advance()
		return []OrderItem{p.direction(nil)}
	}
	return list(p, p.orderItem)
}

func (p *parser) orderItem() OrderItem { return p.direction(p.aliased()) }

func (p *parser) direction(e Expr) OrderItem {
	item := OrderItem{Expr: e, Descending: p.accept("DESC") || p.skip("DESCENDING")}
	if !item.Descending && !p.accept("ASC") {
		p.skip("ASCENDING")
	}
	if p.accept("NULLS") {
		item.NullsFirst = expectOne(p, "FIRST", "LAST") == "FIRST"
		item.NullsLast = !item.NullsFirst
	}
	item.Collation = clause(p, "COLLATE", p.stringValue)
	if p.accept("WITH FILL") {
		item.Fill = &Fill{
			clause(p, "FROM", p.expr), clause(p, "TO", p.expr), clause(p, "STEP", p.expr), clause(p, "STALENESS", p.expr),
		}
	}
	return item
}

func (p *parser) interpolate() []Assignment {
	if !p.accept("(") {
		return []Assignment{}
	}
	return append([]Assignment{}, listUntil(p, ")", func() Assignment {
		return Assignment{p.dottedName(), clause(p, "AS", p.expr)}
	})...)
}

// limits reads LIMIT BY, and then LIMIT or OFFSET and FETCH.
func (p *parser) limits(s *Select) {
	for s.Limit == nil && p.accept("LIMIT") {
		limit := LimitBy{Limit: p.expr()}
		if p.accept(",") {
			limit.Offset, limit.Limit = limit.Limit, p.expr()
		} else {
			limit.Offset = clause(p, "OFFSET", p.expr)
		}
		if s.LimitBy != nil || !p.accept("BY") {
			s.Limit, s.Offset, s.WithTies = limit.Limit, limit.Offset, p.accept("WITH TIES")
			return
		}
		if s.LimitBy = &limit; p.atAll() {
			p.advance()
		} else {
			limit.Keys = p.aliasedList()
		}
	}
	if s.Offset = clause(p, "OFFSET", p.expr); s.Offset != nil {
		acceptOne(p, "ROWS", "ROW")
	}
	if s.Limit == nil && p.accept("FETCH") {
		expectOne(p, "FIRST", "NEXT")
		if s.Limit = NewUint(1); !p.tok.isAny("ROWS", "ROW") {
			s.Limit = p.expr()
		}
		expectOne(p, "ROWS", "ROW")
		s.WithTies = expectOne(p, "ONLY", "WITH TIES") != "ONLY"
	}
}

func (p *parser) from() TableExpr {
	defer p.ascend(p.descend())
	var left TableExpr = p.tableRef()
	for {
		outer := p.skip("LEFT ARRAY JOIN")
		switch {
		case outer || p.accept("ARRAY JOIN") || p.skip("INNER ARRAY JOIN"):
			left = &ArrayJoin{Left: left, Outer: outer, Arrays: list(p, p.resultColumn)}
		case p.accept(","):
			left = &Join{Left: left, Kind: CrossJoin, Right: p.tableRef()}
		case joinWords[p.tok.keyword()]:
			left = p.join(left)
		default:
			p.expected = append(p.expected, "JOIN")
			return left
		}
		p.grow()
	}
}

var joinWords = wordSet("JOIN GLOBAL NATURAL ALL ANY ASOF SEMI ANTI ONLY INNER LEFT RIGHT FULL CROSS PASTE")

func (p *parser) join(left TableExpr) *Join {
	start := p.tok
	j := &Join{Left: left, Global: p.skip("GLOBAL"), Natural: p.skip("NATURAL"), Strictness: p.strictness()}
	j.Kind = acceptOne(p, InnerJoin, LeftJoin, RightJoin, FullJoin, CrossJoin, PasteJoin)
	p.skip("OUTER")
	if j.Strictness == DefaultStrictness {
		j.Strictness = p.strictness()
		p.skip("OUTER")
	}
	p.expect("JOIN")
	oneSided := j.Strictness == SemiStrictness || j.Strictness == AntiStrictness
	unconditional := j.Kind == CrossJoin || j.Kind == PasteJoin
	switch {
	case j.Kind == "" && oneSided:
		j.Kind = LeftJoin
	case j.Kind == "":
		j.Kind = InnerJoin
	case oneSided && j.Kind != LeftJoin && j.Kind != RightJoin:
		p.failAt(start, "a SEMI or ANTI join must be LEFT or RIGHT")
	case unconditional && j.Strictness != DefaultStrictness:
		p.failAt(start, "a "+string(j.Kind)+" join cannot be "+string(j.Strictness))
	}
	j.Right = p.tableRef()
	switch {
	case unconditional || j.Natural:
	case expectOne(p, "ON", "USING") == "ON":
		j.On = p.aliased()
	case p.tok.is("("):
		j.Using = parenthesizedList(p, p.aliased)
	default:
		j.Using = p.aliasedList()
	}
	return j
}

func (p *parser) strictness() Strictness {
	if p.skip("ONLY") {
		return AntiStrictness
	}
	return acceptOne(p, AllStrictness, AnyStrictness, AsofStrictness, SemiStrictness, AntiStrictness)
}

func (p *parser) tableRef() *TableRef {
	t := p.tableSource()
	if t.Alias = p.alias(true); t.Alias != "" && p.tok.is("(") {
		t.ColumnAliases = parenthesizedList(p, p.name)
	}
	t.Final = p.accept("FINAL")
	if t.Sample = clause(p, "SAMPLE", p.ratio); t.Sample != nil {
		t.SampleOffset = clause(p, "OFFSET", p.ratio)
	}
	return t
}

func (p *parser) tableSource() *TableRef {
	t := &TableRef{Pos: p.tok.pos}
	switch {
	case p.skip("( VALUES"):
		t.Function = callAt(t.Pos, "values", list(p, p.expr)...)
		p.expect(")")
	case p.tok.is("("):
		t.Query = inParentheses(p, p.query)
	default:
		if name := p.tableName(); p.tok.is("(") {
			t.FunctionDatabase, t.Function = name.Database, p.arguments(callAt(t.Pos, name.Name))
		} else {
			t.Table = name
		}
	}
	return t
}

func (p *parser) ratio() Expr {
	part := func() Expr {
		if pos := p.tok.pos; p.skip("{") {
			return p.braced(pos)
		}
		return p.number()
	}
	numerator := part()
	if p.accept("/") {
		return operatorAt(numerator.Info().Pos, "divide", numerator, part())
	}
	return numerator
}
