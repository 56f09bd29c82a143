package sql

import (
	"math"
	"strconv"
	"strings"
)

// reservedWords would be read as something else if they stood bare where a name can.
var reservedWords = wordSet(`ALL AND AS ASC CASE DESC DISTINCT FALSE FROM IN INF INFINITY INTERVAL IS NAN NOT NULL OR
	RECURSIVE SELECT TABLE TOP TRUE VALUES WHERE WITH`)

// QuoteIdentifier puts a name in backticks if it needs them.
func QuoteIdentifier(name string) string {
	if isPlainWord(name) && !reservedWords[strings.ToUpper(name)] {
		return name
	}
	return backticked(name)
}

func backticked(name string) string {
	if parameter, ok := strings.CutPrefix(name, placeholderMark); ok && scan(parameter, 0) == (token{wordToken, 0, len(parameter), parameter}) {
		return "{" + parameter + ":Identifier}"
	}
	return quote(name, '`')
}

// QuoteString returns s as a string literal.
func QuoteString(s string) string { return quote(s, '\'') }

// String returns the name as SQL.
func (t TableName) String() string {
	if t.Database == "" {
		return QuoteIdentifier(t.Name)
	}
	return QuoteIdentifier(t.Database) + "." + QuoteIdentifier(t.Name)
}

func isPlainWord(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) {
			return false
		}
	}
	return s != "" && !isDigit(s[0])
}

func quote(s string, mark byte) string {
	const special, letters = "\\\b\f\n\r\t\x00", `\bfnrt0`
	out := append(make([]byte, 0, len(s)+2), mark)
	for i := range len(s) {
		switch known := strings.IndexByte(special, s[i]); {
		case known >= 0:
			out = append(out, '\\', letters[known])
		case s[i] == mark:
			out = append(out, '\\', mark)
		default:
			out = append(out, s[i])
		}
	}
	return string(append(out, mark))
}

// floatText spells a float as ClickHouse does in SQL, where 1. is not the integer 1.
func floatText(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strings.NewReplacer("e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(f, 'e', -1, 64))
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + "."
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// literalText spells a literal. If exact, it keeps the digits that a float64 would lose.
func literalText(l *Literal, exact bool) string {
	switch l.Kind {
	case StringLiteral:
		return QuoteString(l.Text)
	case BoolLiteral:
		return strconv.FormatBool(l.Bool)
	case FloatLiteral:
		mantissa, _, _ := strings.Cut(l.Text, "e")
		if exact && len(strings.Trim(mantissa, "-")) > 16 {
			return l.Text
		}
		return floatText(l.Float)
	default:
		return l.Value()
	}
}
