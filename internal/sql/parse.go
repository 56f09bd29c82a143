package sql

import "strings"

// Parse parses one statement, which may end in a semicolon. It does not read an INSERT's data.
// A {name:Identifier} is kept as a placeholder name, which [Format] prints back.
func Parse(text string) (Statement, error) { return run(newParser(text), (*parser).wholeStatement) }

// ParseWith is [Parse], and replaces each {name:Identifier} by its value in parameters. A
// missing one is an error, except in the body of a view or trigger, whose text is parsed again
// when it is used. Parameters of other types stay in the tree.
func ParseWith(text string, parameters map[string]string) (Statement, error) {
	return ParseToDepth(text, parameters, DefaultDepth)
}

// ParseToDepth is [ParseWith] with another limit on nesting. Only a query or an INSERT gets a higher
// one, since the text of other statements may be stored and parsed again.
func ParseToDepth(text string, parameters map[string]string, depth int) (Statement, error) {
	p := newParser(text)
	p.parameters, p.needParameters, p.maxDepth = parameters, true, depth
	statement, err := run(p, (*parser).wholeStatement)
	if err != nil || depth <= DefaultDepth {
		return statement, err
	}
	switch statement.(type) {
	case *SelectStatement, *Insert:
		return statement, nil
	}
	return ParseWith(text, parameters)
}

// ParseQuery parses a SELECT.
func ParseQuery(text string) (Query, error) { return parseAll(text, (*parser).query) }

// ParseExpression parses one expression.
func ParseExpression(text string) (Expr, error) { return parseAll(text, (*parser).aliased) }

// ParseExpressionList parses expressions separated by commas. There may be none.
func ParseExpressionList(text string) ([]Expr, error) {
	return parseAll(text, func(p *parser) []Expr {
		if p.tok.kind == endToken {
			return nil
		}
		return list(p, p.aliased)
	})
}

// ParseExpressionPrefix parses the expression that starts text, and returns where it ends.
func ParseExpressionPrefix(text string) (Expr, int, error) {
	p := newParser(text)
	e, err := run(p, (*parser).expr)
	return e, p.consumed, err
}

// ParseColumns parses a structure such as "a UInt8, b String DEFAULT 'x'".
func ParseColumns(text string) ([]ColumnDef, error) {
	return parseAll(text, func(p *parser) []ColumnDef { return list(p, p.completeColumn) })
}

// ParseTTL parses what [FormatTTL] prints.
func ParseTTL(text string) ([]TTLRule, error) { return parseAll(text, (*parser).ttlRules) }

// ParseCodecs parses what [FormatCodecs] prints.
func ParseCodecs(text string) ([]*Call, error) {
	return parseAll(text, func(p *parser) []*Call { return list(p, p.namedCall) })
}

func parseAll[T any](text string, rule func(*parser) T) (T, error) {
	return run(newParser(text), func(p *parser) T {
		result := rule(p)
		p.finish()
		return result
	})
}

// Split cuts a script at its semicolons, dropping empty statements. The data of an INSERT in a
// format other than Values runs to the next empty line.
func Split(script string) ([]string, error) {
	return run(newParser(script), func(p *parser) (statements []string) {
		for p.tok.kind != endToken {
			if start := p.tok.pos; !p.accept(";") {
				p.skipStatement()
				statements = append(statements, script[start:p.consumed])
			}
		}
		return statements
	})
}

func (p *parser) skipStatement() {
	var insert *Insert
	if p.tok.is("INSERT") && p.try(func() { p.advance(); insert = p.insert() }) && insert.DataFormat != "" {
		end := insert.DataOffset
		if !strings.EqualFold(insert.DataFormat, "Values") && !p.tok.is(";") {
			for end < len(p.text) && strings.TrimSuffix(p.text[end:lineEnd(p.text, end)], "\r") != "" {
				end = min(lineEnd(p.text, end)+1, len(p.text))
			}
			p.seek(end)
			return
		}
	}
	for p.furthest = nil; p.tok.kind != endToken && !p.tok.is(";"); p.advance() {
		if p.tok.kind == badToken && p.tok.end == len(p.text) {
			p.fail()
		}
	}
}
