package sql

import "strings"

// specialForms maps the functions that have a grammar of their own to the names they get.
var specialForms = map[string]string{
	"CAST": "CAST", "EXTRACT": "extract", "POSITION": "position",
	"SUBSTRING": "substring", "OVERLAY": "overlay", "OVERLAYUTF8": "overlayUTF8",
	"TRIM": "trimBoth", "LTRIM": "trimLeft", "RTRIM": "trimRight", "EXISTS": "exists",
	"DATEDIFF": "dateDiff", "DATE_DIFF": "dateDiff", "TIMESTAMPDIFF": "dateDiff", "TIMESTAMP_DIFF": "dateDiff",
	"DATEADD": "plus", "DATE_ADD": "plus", "TIMESTAMPADD": "plus", "TIMESTAMP_ADD": "plus",
	"DATESUB": "minus", "DATE_SUB": "minus", "TIMESTAMPSUB": "minus", "TIMESTAMP_SUB": "minus",
}

// timeUnits maps each spelling of a unit to the end of its toInterval function's name.
var timeUnits = func() map[string]string {
	units := map[string]string{}
	for unit, short := range map[string]string{
		"Nanosecond": "NS", "Microsecond": "MCS", "Millisecond": "MS", "Second": "SS S", "Minute": "MI N",
		"Hour": "HH H", "Day": "DD D", "Week": "WK WW", "Month": "MM M", "Quarter": "QQ Q", "Year": "YYYY YY",
	} {
		upper := strings.ToUpper(unit)
		for _, spelling := range append(strings.Fields(short), upper, upper+"S", "SQL_TSI_"+upper) {
			units[spelling] = unit
		}
	}
	return units
}()

// specialForm reads a call that SQL gives keywords, or returns nil if this is not one.
func (p *parser) specialForm() Expr {
	name := specialForms[p.tok.keyword()]
	if name == "" {
		return nil
	}
	call := callAt(p.advance().pos, name)
	switch name {
	case "CAST":
		call.Args = inParentheses(p, p.castArguments)
	case "extract":
		if p.peek().kind == wordToken && p.after(p.peek()).is("FROM") {
			return inParentheses(p, func() Expr { return p.extract(call.Pos) })
		}
		p.arguments(call)
	case "substring":
		call.Args = p.separatedBy("FROM", "FOR")
	case "overlay", "overlayUTF8":
		call.Args = p.separatedBy("PLACING", "FROM", "FOR")
	case "trimBoth":
		p.trim(call)
	default:
		rearrange(p.arguments(call))
	}
	return call
}

// rearrange puts in order the arguments of position(a IN b) and of the functions that take a unit.
func rearrange(call *Call) {
	args := call.Args
	if len(args) == 0 {
		return
	}
	if in, ok := args[0].(*Call); ok && call.Name == "position" && len(args) == 1 && in.Operator && in.Name == "in" {
		call.Args = []Expr{in.Args[1], in.Args[0]}
	}
	var unit string
	switch first := args[0].(type) {
	case *Identifier:
		unit = timeUnits[strings.ToUpper(first.Name())]
	case *Literal:
		if call.Name != "dateDiff" {
			unit = timeUnits[strings.ToUpper(first.Text)]
		}
	}
	switch {
	case unit == "" || len(args) < 3:
	case call.Name == "dateDiff":
		args[0] = stringAt(args[0].Info().Pos, strings.ToLower(unit))
	case len(args) == 3 && (call.Name == "plus" || call.Name == "minus"):
		call.Args = []Expr{args[2], callAt(call.Pos, "toInterval"+unit, args[1])}
	}
}

func (p *parser) castArguments() []Expr {
	value := p.expr()
	if p.tok.is("AS") && (p.peek().is("{") || p.after(p.peek()).isAny("AS", ",")) {
		p.withAlias(value, false)
	}
	if expectOne(p, "AS", ",") == "," {
		return []Expr{value, p.aliased()}
	}
	pos := p.tok.pos
	return []Expr{value, stringAt(pos, p.dataType())}
}

// separatedBy reads arguments that have either commas or the keywords between them.
func (p *parser) separatedBy(keywords ...string) []Expr {
	p.expect("(")
	if p.skip(")") {
		return nil
	}
	args := []Expr{p.aliased()}
	for p.accept(",") || len(args) <= len(keywords) && p.accept(keywords[len(args)-1]) {
		args = append(args, p.aliased())
	}
	p.expect(")")
	return args
}

func (p *parser) trim(call *Call) {
	p.expect("(")
	side := map[string]string{"BOTH": "trimBoth", "LEADING": "trimLeft", "TRAILING": "trimRight"}[p.tok.keyword()]
	if side != "" && !p.peek().isAny(")", ",", ".") {
		call.Name = side
		p.advance()
	}
	if !p.startsFrom(p.tok) && (!p.tok.is("FROM") || p.peek().kind != stringToken) {
		call.Args = p.aliasedList()
	}
	if p.accept("FROM") {
		call.Args = append([]Expr{p.aliased()}, call.Args...)
	}
	p.expect(")")
}

// extractors maps the fields of EXTRACT to functions, where the name is not "to" and the unit.
var extractors = map[string]string{
	"Day": "toDayOfMonth", "Week": "toISOWeek", "EPOCH": "toUnixTimestamp", "DOY": "toDayOfYear",
	"DOW": "toDayOfWeek", "ISODOW": "toDayOfWeek", "ISOYEAR": "toISOYear",
}

func (p *parser) extract(pos int) Expr {
	start := p.advance()
	p.expect("FROM")
	field, value := start.keyword(), p.aliased()
	apply := func(name string, e Expr, n uint64) Expr { p.grow(); return callAt(pos, name, e, NewUint(n)) }
	switch unit := timeUnits[field]; {
	case field == "DOW":
		return apply(extractors[field], value, 2)
	case field == "DECADE":
		return apply("intDiv", callAt(pos, "toYear", value), 10)
	case field == "CENTURY":
		return apply("intDiv", apply("plus", callAt(pos, "toYear", value), 99), 100)
	case field == "MILLENNIUM":
		return apply("intDiv", apply("plus", callAt(pos, "toYear", value), 999), 1000)
	case extractors[field] != "":
		return callAt(pos, extractors[field], value)
	case extractors[unit] != "":
		return callAt(pos, extractors[unit], value)
	case unit != "":
		return callAt(pos, "to"+unit, value)
	}
	p.failAt(start, "expected a part of a date, such as YEAR or DAY")
	return nil
}

func (p *parser) caseExpression() Expr {
	call := callAt(p.advance().pos, "multiIf")
	if !p.tok.is("WHEN") {
		call.Name, call.Args = "caseWithExpression", []Expr{p.aliased()}
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		condition := p.aliased()
		p.expect("THEN")
		call.Args = append(call.Args, condition, p.aliased())
	}
	otherwise := clause(p, "ELSE", p.aliased)
	if otherwise == nil {
		otherwise = &Literal{ExprInfo: ExprInfo{Pos: p.tok.pos}}
	}
	p.expect("END")
	call.Args = append(call.Args, otherwise)
	return call
}

func (p *parser) interval() Expr {
	pos := p.advance().pos
	if p.tok.kind == stringToken && timeUnits[p.peek().keyword()] == "" {
		if interval := spelledInterval(pos, p.tok.text); interval != nil {
			p.advance()
			return interval
		}
	}
	count := p.expr()
	unit := timeUnits[p.tok.keyword()]
	if unit == "" {
		p.fail("a unit of time, such as DAY")
	}
	p.advance()
	return callAt(pos, "toInterval"+unit, count)
}

// spelledInterval reads '3 day', or '1 day 2 hours' as a tuple. It returns nil for anything else.
func spelledInterval(pos int, text string) Expr {
	parts, err := run(newParser(text), func(p *parser) (parts []Expr) {
		for p.tok.kind != endToken {
			p.skip("+")
			count := p.number()
			unit := timeUnits[p.advance().keyword()]
			if unit == "" {
				return nil
			}
			count.Pos = pos
			parts = append(parts, callAt(pos, "toInterval"+unit, count))
		}
		return parts
	})
	switch {
	case err != nil || len(parts) == 0:
		return nil
	case len(parts) == 1:
		return parts[0]
	}
	return operatorAt(pos, "tuple", parts...)
}
