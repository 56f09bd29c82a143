package sql

import "github.com/eskerdb/esker/internal/fault"

// Precedences, from the loosest.
const (
	conditionalLevel = iota
	orLevel
	andLevel
	notLevel
	isLevel
	betweenLevel
	comparisonLevel
	concatLevel
	sumLevel
	productLevel
	unaryLevel
)

type operator struct {
	phrase   string
	level    int
	function string
}

// operators lists the infix and postfix operators. A phrase comes before its prefixes, and the
// first spelling of a function is the one that is printed.
var operators = []operator{
	{"?", conditionalLevel, "if"},
	{"OR", orLevel, "or"},
	{"AND", andLevel, "and"},
	{"<=>", comparisonLevel, "isNotDistinctFrom"},
	{"IS NULL", isLevel, "isNull"},
	{"IS NOT NULL", isLevel, "isNotNull"},
	{"IS UNKNOWN", isLevel, "isNull"},
	{"IS NOT UNKNOWN", isLevel, "isNotNull"},
	{"IS DISTINCT FROM", isLevel, "isDistinctFrom"},
	{"IS NOT DISTINCT FROM", isLevel, "isNotDistinctFrom"},
	{"IS NOT", isLevel, "isDistinctFrom"},
	{"IS", isLevel, "isNotDistinctFrom"},
	{"BETWEEN", betweenLevel, ""},
	{"NOT BETWEEN", betweenLevel, ""},
	{"=", comparisonLevel, "equals"},
	{"==", comparisonLevel, "equals"},
	{"!=", comparisonLevel, "notEquals"},
	{"<>", comparisonLevel, "notEquals"},
	{"<", comparisonLevel, "less"},
	{">", comparisonLevel, "greater"},
	{"<=", comparisonLevel, "lessOrEquals"},
	{">=", comparisonLevel, "greaterOrEquals"},
	{"LIKE", comparisonLevel, "like"},
	{"ILIKE", comparisonLevel, "ilike"},
	{"NOT LIKE", comparisonLevel, "notLike"},
	{"NOT ILIKE", comparisonLevel, "notILike"},
	{"REGEXP", comparisonLevel, "match"},
	{"NOT REGEXP", comparisonLevel, "match"},
	{"IN", comparisonLevel, "in"},
	{"NOT IN", comparisonLevel, "notIn"},
	{"GLOBAL IN", comparisonLevel, "globalIn"},
	{"GLOBAL NOT IN", comparisonLevel, "globalNotIn"},
	{"||", concatLevel, "concat"},
	{"+", sumLevel, "plus"},
	{"-", sumLevel, "minus"},
	{"*", productLevel, "multiply"},
	{"/", productLevel, "divide"},
	{"%", productLevel, "modulo"},
	{"MOD", productLevel, "modulo"},
	{"DIV", productLevel, "intDiv"},
	{"AT TIME ZONE", unaryLevel, "toTimeZone"},
}

// spellings maps the functions that are printed as operators to their phrases.
var spellings = func() map[string]string {
	m := map[string]string{}
	for _, op := range operators {
		if m[op.function] == "" {
			m[op.function] = op.phrase
		}
	}
	for _, function := range []string{"", "if", "match", "concat", "intDiv", "toTimeZone"} {
		delete(m, function)
	}
	return m
}()

func callAt(pos int, name string, args ...Expr) *Call {
	return &Call{ExprInfo: ExprInfo{Pos: pos}, Name: name, Args: args}
}

func operatorAt(pos int, name string, args ...Expr) *Call {
	call := callAt(pos, name, args...)
	call.Operator = true
	return call
}

func stringAt(pos int, s string) *Literal {
	return &Literal{ExprInfo: ExprInfo{Pos: pos}, Kind: StringLiteral, Text: s}
}

// expr reads an expression without an alias.
func (p *parser) expr() Expr { return p.binary(conditionalLevel) }

// aliased reads an expression and any AS name.
func (p *parser) aliased() Expr { return p.withAlias(p.expr(), false) }

// resultColumn reads an expression whose alias needs no AS.
func (p *parser) resultColumn() Expr { return p.withAlias(p.expr(), true) }

func (p *parser) withAlias(e Expr, bare bool) Expr {
	if alias := p.alias(bare); alias != "" {
		e.Info().Alias = alias
	}
	return e
}

func (p *parser) findOperator() (operator, bool) {
	if (p.tok.kind == symbolToken || p.tok.kind == wordToken) && !p.tok.isAny(",", ")", "]") && !p.atInPartition() {
		first := p.tok.text[0] | 0x20
		for _, op := range operators {
			if op.phrase[0]|0x20 == first && p.at(op.phrase) {
				return op, true
			}
		}
	}
	return operator{}, false
}

// atInPartition tells the clause of UPDATE a = b IN PARTITION 1 from the operator IN.
func (p *parser) atInPartition() bool {
	last, ok := p.match("IN PARTITION")
	if !ok {
		return false
	}
	next := p.after(last)
	return next.kind == numberToken || next.kind == stringToken || next.isAny("(", "{", "-", "ID", "ALL", "tuple") ||
		next.kind == wordToken && !clauseWords[next.keyword()] && p.after(next).is("(")
}

// binary reads an expression whose operators bind at least as tightly as level.
func (p *parser) binary(level int) Expr {
	defer p.ascend(p.descend())
	start := p.size
	left := p.postfix()
	for {
		op, ok := p.findOperator()
		if !ok || op.level < level {
			return left
		}
		p.grow()
		if op.level == betweenLevel {
			p.repeat(p.size - start)
		}
		p.skip(op.phrase)
		left = p.operation(op, left)
	}
}

func (p *parser) repeat(tokens int) {
	p.size += tokens
	if p.repeated += tokens; p.repeated > maxRepeated {
		p.refuse(fault.TooBigAST, "The query is too big once its BETWEEN operators are expanded")
	}
}

// operation reads what follows an operator.
func (p *parser) operation(op operator, left Expr) Expr {
	call := callAt(left.Info().Pos, op.function, left)
	call.Operator = spellings[op.function] != ""
	switch {
	case op.level == betweenLevel:
		return p.between(left, op.phrase != "BETWEEN")
	case op.function == "isNull", op.function == "isNotNull":
		return call
	case op.phrase == "?":
		then := p.expr()
		p.expect(":")
		call.Args = append(call.Args, then, p.expr())
		return call
	case (op.phrase == "IS" || op.phrase == "IS NOT") && !p.tok.isAny("TRUE", "FALSE"):
		p.fail("NULL", "TRUE", "FALSE", "DISTINCT FROM")
	case op.level == comparisonLevel && (p.at("ANY (") || p.at("ALL (")) && p.startsQuery(p.after(p.peek())):
		return p.quantified(call)
	}
	call.Args = append(call.Args, p.binary(op.level+1))
	switch op.function {
	case "and", "or", "concat":
		for p.skip(op.phrase) {
			call.Args = append(call.Args, p.binary(op.level+1))
		}
	case "like", "ilike", "notLike", "notILike":
		if p.tok.is("ESCAPE") && p.peek().kind == stringToken {
			p.advance()
			call.Args, call.Operator = append(call.Args, p.primary()), false
		}
	}
	if op.phrase == "NOT REGEXP" {
		p.grow()
		return operatorAt(call.Pos, "not", call)
	}
	return call
}

func (p *parser) between(value Expr, negated bool) Expr {
	low := p.binary(betweenLevel + 1)
	p.expect("AND")
	high := p.binary(betweenLevel + 1)
	p.grow()
	both, first, second := "and", "greaterOrEquals", "lessOrEquals"
	if negated {
		both, first, second = "or", "less", "greater"
	}
	pos := value.Info().Pos
	return operatorAt(pos, both, operatorAt(pos, first, value, low), operatorAt(pos, second, Rewriter{}.Expr(value), high))
}

// quantified turns a comparison with ANY or ALL of a subquery into IN or an aggregate.
func (p *parser) quantified(call *Call) Expr {
	start := p.advance()
	all, subquery := start.is("ALL"), &Subquery{ExprInfo{Pos: p.tok.pos}, inParentheses(p, p.query)}
	var aggregate string
	switch name := call.Name; name {
	case "equals", "notEquals":
		if all == (name == "equals") {
			aggregate = "singleValueOrNull"
		}
		call.Name = map[string]string{"equals": "in", "notEquals": "notIn"}[name]
	case "less", "lessOrEquals", "greater", "greaterOrEquals":
		if aggregate = "min"; all == (name[0] == 'g') {
			aggregate = "max"
		}
	default:
		p.failAt(start, "ANY and ALL need one of =, !=, <, <=, > and >= before them")
	}
	if aggregate != "" {
		subquery.Query = &Select{
			Columns: []Expr{callAt(start.pos, aggregate, &Matcher{})},
			From:    &TableRef{Query: subquery.Query},
		}
	}
	call.Args = append(call.Args, subquery)
	return call
}

// postfix reads an operand with its subscripts, elements and casts.
func (p *parser) postfix() Expr {
	start := p.tok
	e := p.primary()
	if p.tok.is("::") {
		e = p.castOperand(e, start)
	}
	for p.tok.isAny("[", ".", "::") {
		p.grow()
		switch t := p.advance(); {
		case t.is("["):
			e = operatorAt(start.pos, "arrayElement", e, p.aliased())
			p.expect("]")
		case t.is("::"):
			e = callAt(start.pos, "CAST", e, stringAt(t.end, p.dataType()))
		case p.tok.kind == numberToken:
			e = operatorAt(start.pos, "tupleElement", e, NewUint(p.uintValue()))
		default:
			e = callAt(start.pos, "tupleElement", e, stringAt(t.end, p.name()))
		}
	}
	return e
}

// castOperand turns a constant before :: into its text, so that the type reads it exactly.
func (p *parser) castOperand(e Expr, start token) Expr {
	if !isPlainConstant(e) {
		return e
	}
	if l, ok := e.(*Literal); ok {
		if start.is("(") {
			return e
		}
		return stringAt(start.pos, l.Value())
	}
	if start.is("(") && e.Info().Pos != start.pos {
		return e
	}
	return stringAt(start.pos, p.text[start.pos:p.consumed])
}

func isPlainConstant(e Expr) bool {
	plain := true
	Walk(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Literal:
			plain = plain && e.Kind != NullLiteral && e.Kind != BoolLiteral
		case *Call:
			plain = plain && e.Operator && (e.Name == "array" || e.Name == "tuple")
		default:
			plain = false
		}
		plain = plain && e.Info().Alias == ""
		return plain
	})
	return plain
}
