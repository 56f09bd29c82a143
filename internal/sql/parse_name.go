package sql

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// clauseWords can follow an expression or a table, so they are aliases only after AS.
var clauseWords = wordSet(`ALL AND ANTI ANY ARRAY AS ASOF BETWEEN CROSS EXCEPT FETCH FINAL FORMAT FROM FULL
	GLOBAL GROUP HAVING ILIKE IN INNER INTERSECT INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT OFFSET ON ONLY OR ORDER PASTE
	PREWHERE QUALIFY RIGHT SAMPLE SELECT SEMI SETTINGS UNION USING WHERE WINDOW WITH`)

// name reads a bare or quoted name, or an Identifier parameter.
func (p *parser) name() string {
	if p.tok.isName() {
		return p.advance().text
	}
	if !p.atNameParameter() {
		p.fail("a name")
	}
	name := p.peek().text
	value, given := p.parameters[name]
	switch {
	case given && !validName(value):
		p.refuse(fault.BadQueryParameter, "The Identifier parameter "+name+" is empty or holds a zero byte")
	case !given && p.needParameters:
		p.refuse(fault.UnknownQueryParameter, "Substitution `"+name+"` is not set")
	case !given:
		value = placeholderMark + name
	}
	for !p.advance().is("}") {
	}
	return value
}

func (p *parser) atNameParameter() bool {
	if !p.tok.is("{") {
		return false
	}
	name := p.peek()
	colon := p.after(name)
	kind := p.after(colon)
	return name.kind == wordToken && colon.is(":") && kind.is("Identifier") && p.after(kind).is("}")
}

func (p *parser) nameOrString() string {
	if p.tok.kind == stringToken && validName(p.tok.text) {
		return p.advance().text
	}
	return p.name()
}

// dottedName reads a column's name, such as request.path.
func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.skip(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) tableName() TableName { return p.qualified(p.name) }

func (p *parser) qualified(part func() string) TableName {
	first := part()
	if p.skip(".") {
		return TableName{first, part()}
	}
	return TableName{Name: first}
}

// clusterTable reads a table's name and any ON CLUSTER after it.
func (p *parser) clusterTable() TableName {
	name := p.tableName()
	p.onCluster()
	return name
}

func (p *parser) onCluster() {
	if p.skip("ON CLUSTER") {
		p.nameOrString()
	}
}

// alias reads AS name or, if bare is set, just a name. It returns nothing if there is none.
func (p *parser) alias(bare bool) string {
	if p.accept("AS") {
		return p.name()
	}
	if !bare || !p.tok.isName() || clauseWords[p.tok.keyword()] || p.tok.is("COMMENT") && p.peek().kind == stringToken {
		return ""
	}
	return p.name()
}

func (p *parser) word() string {
	if p.tok.kind != wordToken {
		p.fail("a word")
	}
	return p.advance().text
}

func (p *parser) stringValue() string {
	if p.tok.kind != stringToken {
		p.fail("a string")
	}
	return p.advance().text
}

func (p *parser) uintValue() uint64 {
	n, err := strconv.ParseUint(p.tok.text, 10, 64)
	if p.tok.kind != numberToken || err != nil {
		p.fail("a whole number")
	}
	p.advance()
	return n
}

func isNumber(t token) bool { return t.kind == numberToken || t.isAny("inf", "infinity", "nan") }

// number reads a number and any minus before it.
func (p *parser) number() *Literal {
	pos, negative := p.tok.pos, p.skip("-")
	if !isNumber(p.tok) {
		p.fail("a number")
	}
	t := p.advance()
	l, ok := numberLiteral(strings.ToLower(t.text), negative)
	if !ok {
		p.failAt(t, "the number is out of range")
	}
	l.Pos = pos
	return l
}

func numberLiteral(text string, negative bool) (*Literal, bool) {
	base, digits := 10, text
	if rest, ok := strings.CutPrefix(text, "0x"); ok {
		base, digits = 16, rest
	} else if rest, ok := strings.CutPrefix(text, "0b"); ok {
		base, digits = 2, rest
	}
	if n, err := strconv.ParseUint(digits, base, 64); err == nil {
		if !negative || n == 0 {
			return NewUint(n), true
		}
		if n <= 1<<63 {
			return &Literal{Kind: IntLiteral, Int: int64(-n)}, true //nolint:gosec // negated in two's complement
		}
	}
	if base == 16 && !strings.Contains(text, "p") {
		text += "p0"
	}
	if negative && text != "nan" {
		text = "-" + text
	}
	f, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7ff8 << 48) // Go's NaN has another bit set, which hashes would show
	}
	if base != 10 || math.IsInf(f, 0) {
		text = floatText(f)
	}
	return &Literal{Kind: FloatLiteral, Float: f, Text: text}, err == nil || errors.Is(err, strconv.ErrRange)
}

// typeSuffixes are the words that continue SQL's longer type names.
var typeSuffixes = map[string][]string{
	"DOUBLE":    {"PRECISION"},
	"CHAR":      {"VARYING", "LARGE OBJECT"},
	"CHARACTER": {"VARYING", "LARGE OBJECT"},
	"NCHAR":     {"VARYING", "LARGE OBJECT"},
	"BINARY":    {"VARYING", "LARGE OBJECT"},
	"NATIONAL":  {"CHARACTER LARGE OBJECT", "CHARACTER VARYING", "CHAR VARYING", "CHARACTER", "CHAR"},
}

// dataType finds the extent of a type and returns it with regular spacing and quoting.
func (p *parser) dataType() string {
	if !p.tok.isName() || !isPlainWord(p.tok.text) {
		p.fail("a data type")
	}
	name := p.advance().text
	upper := strings.ToUpper(name)
	for _, suffix := range typeSuffixes[upper] {
		if p.skip(suffix) {
			name = upper + " " + suffix
			break
		}
	}
	if p.tok.is("(") {
		name += p.typeArguments()
	}
	if strings.Contains(upper, "INT") && p.tok.isAny("SIGNED", "UNSIGNED") {
		return upper + " " + p.advance().keyword() // without MySQL's display width
	}
	return name
}

func (p *parser) typeArguments() string {
	var out strings.Builder
	var last token
	for depth := 0; ; {
		t := p.tok
		switch {
		case t.isAny("(", "["):
			depth++
			p.checkDepth(depth)
		case t.isAny(")", "]"):
			depth--
		case t.is("-") && isNumber(p.peek()), t.isAny(",", "="), t.is(".") && last.isName():
		case t.kind == symbolToken, t.kind == endToken, t.kind == badToken:
			p.fail("a type's argument", ")")
		}
		if !t.isAny("(", ")", "]", ",", ".") && !last.isAny("(", "[", "-", ".") {
			out.WriteByte(' ')
		}
		switch {
		case t.kind == stringToken:
			out.WriteString(QuoteString(t.text))
		case t.kind == quotedToken && !isPlainWord(t.text):
			out.WriteString(quote(t.text, '`'))
		default:
			out.WriteString(t.text)
		}
		if last = p.advance(); depth == 0 {
			return out.String()
		}
	}
}

// settings reads name = value pairs. It leaves a comma that starts another ALTER command.
func (p *parser) settings() []Setting {
	return listWhile(p, p.setting, func(t token) bool { return !p.startsAlterCommand(t) })
}

func (p *parser) setting() Setting {
	s := Setting{Name: p.dottedName()}
	switch {
	case !p.accept("="):
		s.Value = &Literal{Kind: BoolLiteral, Bool: true}
	case !p.accept("DEFAULT"):
		s.Value = p.settingValue()
	}
	return s
}

func (p *parser) settingValue() Expr {
	start := p.tok
	p.skip("+")
	defer p.ascend(p.descend())
	switch value := p.primary().(type) {
	case *Identifier:
		return &Literal{ExprInfo: value.ExprInfo, Kind: StringLiteral, Text: value.Name()}
	case *Literal, *Parameter, *Call:
		if !start.isAny("(", "NOT") && (isLiteral(value) || !start.isAny("-", "+")) {
			return value
		}
	}
	p.failAt(start, "a setting's value must be a constant")
	return nil
}

func isLiteral(e Expr) bool {
	_, ok := e.(*Literal)
	return ok
}
