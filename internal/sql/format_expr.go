package sql

import "strings"

// aliased prints an expression where an alias may follow it.
func (w *printer) aliased(e Expr) {
	if w.namer != nil {
		w.columnName(e)
		return
	}
	w.bare(e)
	if alias := e.Info().Alias; alias != "" {
		w.put(" AS ", QuoteIdentifier(alias))
	}
}

func (w *printer) enclosed(e Expr, parentheses bool) {
	parentheses = parentheses && w.namer == nil
	w.putIf(parentheses, "(")
	w.aliased(e)
	w.putIf(parentheses, ")")
}

// expr prints an expression where no alias may follow it.
func (w *printer) expr(e Expr) { w.enclosed(e, e.Info().Alias != "") }

// operand prints an operator's argument. As in ClickHouse, any operator inside gets parentheses.
func (w *printer) operand(e Expr) { w.enclosed(e, isCompound(e)) }

func isCompound(e Expr) bool {
	switch e := e.(type) {
	case *Call:
		if form := formOf(e); form == infixForm || form == prefixForm || form == postfixForm {
			return true
		}
	case *Lambda, *Matcher:
		return true
	}
	return e.Info().Alias != ""
}

func (w *printer) bare(e Expr) {
	switch e := e.(type) {
	case *Literal:
		w.put(literalText(e, true))
	case *Identifier:
		w.path(e.Parts)
	case *Parameter:
		w.put("{", e.Name, ":", e.Type, "}")
	case *Subquery:
		w.queryOperand(e.Query, true)
	case *Lambda:
		w.putIf(len(e.Params) != 1, "(")
		commas(w, e.Params, w.name)
		w.putIf(len(e.Params) != 1, ")")
		w.put(" -> ")
		w.operand(e.Body)
	case *Matcher:
		w.matcher(e)
	case *Call:
		w.call(e)
	}
}

func (w *printer) path(parts []string) {
	for i, part := range parts {
		w.putIf(i > 0, ".")
		w.name(part)
	}
}

type callForm uint8

const (
	functionForm callForm = iota
	infixForm
	prefixForm
	postfixForm
	bracketForm
)

// formOf says how a call is printed. A rewritten call may no longer fit its operator.
func formOf(c *Call) callForm {
	n := len(c.Args)
	switch {
	case !c.Operator:
		return functionForm
	case c.Name == "array", c.Name == "tuple" && n > 1, c.Name == "arrayElement" && n == 2:
		return bracketForm
	case c.Name == "tupleElement" && n == 2:
		if index, ok := c.Args[1].(*Literal); ok && index.Kind == UintLiteral && index.Alias == "" {
			return bracketForm
		}
	case c.Name == "not", c.Name == "negate":
		if n == 1 {
			return prefixForm
		}
	case c.Name == "isNull", c.Name == "isNotNull":
		if n == 1 {
			return postfixForm
		}
	case spellings[c.Name] != "" && n == 2, (c.Name == "and" || c.Name == "or") && n > 2:
		return infixForm
	}
	return functionForm
}

func (w *printer) call(c *Call) {
	switch formOf(c) {
	case infixForm:
		w.operand(c.Args[0])
		for _, arg := range c.Args[1:] {
			w.put(" ", spellings[c.Name], " ")
			w.enclosed(arg, isCompound(arg) || strings.HasSuffix(spellings[c.Name], "IN") && needsSetParentheses(arg))
		}
	case prefixForm:
		w.putIf(c.Name == "not", "NOT ")
		w.putIf(c.Name != "not", "-")
		w.enclosed(c.Args[0], isCompound(c.Args[0]) || c.Name != "not" && isLiteral(c.Args[0]))
	case postfixForm:
		w.operand(c.Args[0])
		w.put(" ", spellings[c.Name])
	case bracketForm:
		w.brackets(c)
	case functionForm:
		w.put(functionName(c.Name))
		section(w, "(", c.Params, w.aliased, ")")
		w.arguments(c)
		if c.Filter != nil {
			w.put(" FILTER (WHERE ")
			w.aliased(c.Filter)
			w.put(")")
		}
		w.putIf(c.Nulls == RespectNulls, " RESPECT NULLS")
		w.putIf(c.Nulls == IgnoreNulls, " IGNORE NULLS")
		w.over(c.Over)
	}
}

func needsSetParentheses(e Expr) bool {
	id, ok := e.(*Identifier)
	return isLiteral(e) || ok && strings.EqualFold(id.Name(), "partition")
}

// functionName quotes a name that would otherwise be read as a keyword or be renamed.
func functionName(name string) string {
	upper := strings.ToUpper(name)
	if special := specialForms[upper]; special != "" && special != name || upper == "COLUMNS" || upper == "ROLLUP" || upper == "CUBE" {
		return backticked(name)
	}
	return QuoteIdentifier(name)
}

func (w *printer) brackets(c *Call) {
	switch c.Name {
	case "array":
		w.put("[")
		w.list(c.Args)
		w.put("]")
	case "tuple":
		w.put("(")
		w.list(c.Args)
		w.put(")")
	default:
		literal, _ := c.Args[0].(*Literal)
		w.enclosed(c.Args[0], isCompound(c.Args[0]) || literal != nil && (literal.Kind != StringLiteral || c.Name == "tupleElement"))
		if c.Name == "tupleElement" {
			w.clause(".", c.Args[1])
		} else {
			section(w, "[", c.Args[1:], w.aliased, "]")
		}
	}
}

func (w *printer) arguments(c *Call) {
	w.put("(")
	w.putIf(c.Distinct, "DISTINCT ")
	w.list(c.Args)
	w.putIf(len(c.Args) > 0 && len(c.Settings) > 0, ",")
	w.settings(c.Settings)
	w.put(")")
}

func (w *printer) namedCall(c *Call) {
	if w.name(c.Name); len(c.Args)+len(c.Settings) > 0 {
		w.arguments(c)
	}
}

func (w *printer) over(window *Window) {
	switch {
	case window == nil:
	case window.Base != "" && window.PartitionBy == nil && window.OrderBy == nil && window.Frame == nil:
		w.put(" OVER ", windowName(window.Base))
	default:
		w.put(" OVER ")
		w.window(window)
	}
}

func windowName(name string) string {
	if upper := strings.ToUpper(name); windowWords[upper] || clauseWords[upper] {
		return backticked(name)
	}
	return QuoteIdentifier(name)
}

func (w *printer) window(window *Window) {
	w.put("(")
	start := w.Len()
	spaced := func(word string) string {
		if w.Len() == start {
			return word + " "
		}
		return " " + word + " "
	}
	w.putIf(window.Base != "", windowName(window.Base))
	section(w, spaced("PARTITION BY"), window.PartitionBy, w.aliased, "")
	section(w, spaced("ORDER BY"), window.OrderBy, w.orderItem, "")
	if frame := window.Frame; frame != nil {
		w.put(spaced(string(frame.Unit)), "BETWEEN")
		w.clause(" ", frame.Start.Offset)
		w.put(" ", string(frame.Start.Kind), " AND")
		w.clause(" ", frame.End.Offset)
		w.put(" ", string(frame.End.Kind))
	}
	w.put(")")
}

func (w *printer) matcher(m *Matcher) {
	w.path(m.Qualifier)
	w.putIf(len(m.Qualifier) > 0, ".")
	w.putIf(m.HasPattern, "COLUMNS(", QuoteString(m.Pattern), ")")
	section(w, "COLUMNS(", m.Columns, w.aliased, ")")
	w.putIf(!m.HasPattern && len(m.Columns) == 0, "*")
	for _, t := range m.Transformers {
		w.put(" ", string(t.Kind))
		w.putIf(t.Strict, " STRICT")
		w.put(" (")
		w.putIf(t.Kind == ExceptColumns && t.Names == nil, QuoteString(t.Pattern))
		commas(w, t.Names, w.name)
		w.list(t.Replacements)
		if call, ok := t.Function.(*Call); ok {
			w.namedCall(NewCall(call.Name, call.Params...))
		} else {
			w.clause("", t.Function)
		}
		w.put(")")
	}
}
