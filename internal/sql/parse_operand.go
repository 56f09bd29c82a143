package sql

// primary reads an operand, with any prefix operator.
func (p *parser) primary() Expr {
	t := p.tok
	switch {
	case t.kind == stringToken:
		return stringAt(t.pos, p.advance().text)
	case t.kind == numberToken, t.is("-") && isNumber(p.peek()):
		return p.number()
	case t.kind == wordToken:
		return p.wordOperand()
	case t.kind == quotedToken, p.atNameParameter():
		return p.named()
	case t.is("("):
		return p.parenthesized()
	case p.skip("["):
		return operatorAt(t.pos, "array", listUntil(p, "]", p.aliased)...)
	case p.skip("{"):
		return p.braced(t.pos)
	case p.skip("-"):
		return operatorAt(t.pos, "negate", p.binary(unaryLevel+1))
	case p.skip("+"):
		return p.binary(unaryLevel + 1)
	case p.skip("*"):
		return p.transformers(&Matcher{ExprInfo: ExprInfo{Pos: t.pos}})
	}
	p.fail("an expression")
	return nil
}

func (p *parser) wordOperand() Expr {
	t, next := p.tok, p.peek()
	info := ExprInfo{Pos: t.pos}
	switch {
	case next.isAny(".", "->"):
	case p.skip("NULL"):
		return &Literal{ExprInfo: info}
	case t.isAny("TRUE", "FALSE"):
		return &Literal{ExprInfo: info, Kind: BoolLiteral, Bool: p.advance().is("TRUE")}
	case isNumber(t):
		return p.number()
	case t.is("SELECT"):
		p.failAt(t, "expected an expression; a subquery needs parentheses")
	case t.is("NOT") && (next.is("NOT") || startsOperand(next)):
		p.advance()
		return operatorAt(t.pos, "not", p.binary(notLevel))
	case t.is("CASE") && startsOperand(next):
		return p.caseExpression()
	case t.is("INTERVAL") && startsOperand(next):
		var interval Expr
		if p.try(func() { interval = p.interval() }) {
			return interval
		}
	case next.kind == stringToken && p.skip("DATE"):
		return callAt(t.pos, "toDate", p.primary())
	case next.kind == stringToken && p.skip("TIMESTAMP"):
		return callAt(t.pos, "toDateTime", p.primary())
	case next.is("("):
		if special := p.specialForm(); special != nil {
			return special
		}
	}
	return p.named()
}

// startsOperand tells a keyword such as DISTINCT from a column of that name by the next token.
func startsOperand(t token) bool {
	if t.kind == symbolToken {
		return t.isAny("(", "[", "{", "-", "+", "*")
	}
	return t.kind != endToken && !t.isAny("FROM", "AS", "AND", "OR", "IS", "IN", "WHERE", "ASC", "DESC")
}

func (p *parser) modifier(word string) bool {
	return p.tok.is(word) && startsOperand(p.peek()) && p.skip(word)
}

// named reads what starts with a name: an identifier, a call, a lambda or a qualified matcher.
func (p *parser) named() Expr {
	info := ExprInfo{Pos: p.tok.pos}
	var parts []string
	for {
		if p.skip("COLUMNS (") {
			return p.columnsMatcher(&Matcher{ExprInfo: info, Qualifier: parts})
		}
		parts = append(parts, p.name())
		if p.skip(". *") {
			return p.transformers(&Matcher{ExprInfo: info, Qualifier: parts})
		}
		if !p.tok.is(".") || p.peek().kind == numberToken {
			break
		}
		p.advance()
	}
	switch {
	case len(parts) == 1 && p.tok.is("("):
		return p.call(callAt(info.Pos, parts[0]))
	case len(parts) == 1 && p.skip("->"):
		return &Lambda{info, parts, p.expr()}
	}
	return &Identifier{info, parts}
}

// afterNames returns the token after the parenthesised list of names that starts at t, if any.
func (p *parser) afterNames(t token) token {
	for t = p.after(t); t.isName(); t = p.after(t) {
		if t = p.after(t); !t.is(",") {
			break
		}
	}
	if t.is(")") {
		return p.after(t)
	}
	return token{}
}

// parenthesized reads a lambda, a subquery, a tuple or an expression in parentheses.
func (p *parser) parenthesized() Expr {
	info := ExprInfo{Pos: p.tok.pos}
	if p.afterNames(p.tok).is("->") {
		p.advance()
		params := listUntil(p, ")", p.name)
		p.expect("->")
		return &Lambda{info, params, p.expr()}
	}
	if p.startsQuery(p.peek()) {
		return &Subquery{info, inParentheses(p, p.query)}
	}
	if p.advance(); p.skip(")") {
		return callAt(info.Pos, "tuple")
	}
	// Parentheses add no level to the tree, so that what Format adds cannot pass the limit.
	p.groups, p.depth = p.groups+1, p.depth-1
	p.checkDepth(p.groups)
	first := p.aliased()
	p.groups, p.depth = p.groups-1, p.depth+1
	if subquery, ok := first.(*Subquery); ok && subquery.Alias == "" {
		subquery.Query = p.setOperations(subquery.Query)
	}
	if !p.accept(",") {
		p.expect(")")
		return first
	}
	p.grow()
	tuple := callAt(info.Pos, "tuple", append([]Expr{first}, listUntil(p, ")", p.aliased)...)...)
	tuple.Operator = len(tuple.Args) > 1
	return tuple
}

// braced reads the rest of {name:Type} or of {key: value, ...}.
func (p *parser) braced(pos int) Expr {
	if p.tok.kind == wordToken && !p.tok.isAny("TRUE", "FALSE", "NULL") && p.peek().is(":") {
		parameter := &Parameter{ExprInfo: ExprInfo{Pos: pos}, Name: p.word()}
		p.expect(":")
		parameter.Type = p.dataType()
		p.expect("}")
		return parameter
	}
	call := callAt(pos, "map")
	listUntil(p, "}", func() struct{} {
		key := p.expr()
		p.expect(":")
		call.Args = append(call.Args, key, p.expr())
		return struct{}{}
	})
	return call
}

// call reads a function's lists and the clauses after them.
func (p *parser) call(call *Call) *Call {
	if p.arguments(call); p.tok.is("(") && !call.Distinct && !p.startsQuery(p.peek()) {
		call.Params, call.Args = call.Args, nil
		p.arguments(call)
	}
	for {
		switch {
		case call.Filter == nil && p.skip("FILTER ( WHERE"):
			call.Filter = p.aliased()
			p.expect(")")
		case p.skip("RESPECT NULLS"):
			call.Nulls = RespectNulls
		case p.skip("IGNORE NULLS"):
			call.Nulls = IgnoreNulls
		case p.tok.is("OVER") && p.peek().is("("):
			p.advance()
			call.Over = p.window()
			return call
		case p.tok.is("OVER") && p.peek().isName() && !clauseWords[p.peek().keyword()]:
			p.advance()
			call.Over = &Window{Base: p.name()}
			return call
		default:
			return call
		}
	}
}

// arguments reads one parenthesised list into call.
func (p *parser) arguments(call *Call) *Call {
	p.expect("(")
	if p.modifier("DISTINCT") {
		call.Distinct = true
	} else if !p.at("ALL (") {
		p.modifier("ALL")
	}
	for more := !p.tok.is(")"); more; more = p.accept(",") {
		if p.atSettings() {
			p.advance()
			call.Settings = list(p, p.setting)
			break
		}
		call.Args = append(call.Args, p.argument())
	}
	p.expect(")")
	return call
}

func (p *parser) atSettings() bool {
	return p.tok.is("SETTINGS") && p.peek().isName() && p.after(p.peek()).is("=")
}

func (p *parser) argument() Expr {
	if p.startsQuery(p.tok) {
		defer p.ascend(p.descend())
		return &Subquery{ExprInfo{Pos: p.tok.pos}, p.query()}
	}
	return p.aliased()
}

// namedCall reads an engine, a codec or an index type: a name with optional arguments.
func (p *parser) namedCall() *Call {
	pos := p.tok.pos
	call := callAt(pos, p.name())
	if p.tok.is("(") {
		p.arguments(call)
	}
	return call
}

func (p *parser) columnsMatcher(m *Matcher) Expr {
	if m.HasPattern = p.tok.kind == stringToken; m.HasPattern {
		m.Pattern = p.stringValue()
	} else {
		m.Columns = list(p, p.identifier)
	}
	p.expect(")")
	return p.transformers(m)
}

func (p *parser) identifier() Expr {
	id := &Identifier{ExprInfo{Pos: p.tok.pos}, []string{p.name()}}
	for p.skip(".") {
		id.Parts = append(id.Parts, p.name())
	}
	return id
}

func (p *parser) transformers(m *Matcher) Expr {
	for p.tok.isAny("EXCEPT", "REPLACE", "APPLY") {
		if next := p.peek(); p.tok.is("EXCEPT") && (next.isAny("ALL", "DISTINCT") || p.startsNestedQuery(next)) {
			break
		}
		t := Transformer{Kind: TransformerKind(p.advance().keyword())}
		t.Strict = t.Kind != ApplyToColumns && p.modifier("STRICT")
		switch {
		case t.Kind == ReplaceColumns:
			t.Replacements = oneOrMore(p, p.replacement)
		case t.Kind == ApplyToColumns && p.tok.is("(") && !p.afterNames(p.tok).is("->"):
			t.Function = inParentheses(p, p.applied)
		case t.Kind == ApplyToColumns:
			t.Function = p.applied()
		case p.tok.kind == stringToken:
			t.Pattern = p.stringValue()
		case p.tok.is("(") && p.peek().kind == stringToken:
			t.Pattern = inParentheses(p, p.stringValue)
		default:
			t.Names = oneOrMore(p, p.dottedName)
		}
		m.Transformers = append(m.Transformers, t)
	}
	return m
}

func (p *parser) replacement() Expr {
	e := p.expr()
	p.expect("AS")
	e.Info().Alias = p.dottedName()
	return e
}

func (p *parser) applied() Expr {
	if p.tok.isName() && p.peek().is("->") || p.tok.is("(") && p.afterNames(p.tok).is("->") {
		return p.expr()
	}
	call := p.namedCall()
	return &Call{ExprInfo: call.ExprInfo, Name: call.Name, Params: call.Args}
}

func (p *parser) window() *Window {
	p.expect("(")
	w := &Window{}
	if p.tok.isName() && !windowWords[p.tok.keyword()] {
		w.Base = p.name()
	}
	w.PartitionBy = clause(p, "PARTITION BY", p.aliasedList)
	w.OrderBy = clause(p, "ORDER BY", func() []OrderItem { return list(p, p.orderItem) })
	if unit := acceptOne(p, RowsFrame, RangeFrame, GroupsFrame); unit != "" {
		w.Frame = &Frame{Unit: unit, End: FrameBound{Kind: CurrentRow}}
		between := p.accept("BETWEEN")
		if w.Frame.Start = p.frameBound(); between {
			p.expect("AND")
			w.Frame.End = p.frameBound()
		}
	}
	p.expect(")")
	return w
}

var windowWords = wordSet("PARTITION ORDER ROWS RANGE GROUPS")

func (p *parser) frameBound() FrameBound {
	if kind := acceptOne(p, CurrentRow, UnboundedPreceding, UnboundedFollowing); kind != "" {
		return FrameBound{Kind: kind}
	}
	offset := p.expr()
	return FrameBound{expectOne(p, Preceding, Following), offset}
}

func (p *parser) aliasedList() []Expr { return list(p, p.aliased) }
