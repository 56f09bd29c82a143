package column

import (
	"fmt"
	"slices"
	"strings"
)

// String returns the type's name as ClickHouse prints it. [ParseType] reads it back.
func (t *Type) String() string {
	name := t.baseName()
	if t.Nullable {
		name = "Nullable(" + name + ")"
	}
	if t.LowCardinality {
		name = "LowCardinality(" + name + ")"
	}
	if t.Simple != "" {
		name = "SimpleAggregateFunction(" + t.Simple + ", " + name + ")"
	}
	return name
}

func (t *Type) baseName() string {
	if t.Kind == KindInterval {
		return "Interval" + t.Unit.String()
	}
	parameters := t.parameters()
	if len(parameters) == 0 && t.Kind != KindTuple {
		return t.Kind.String()
	}
	return t.Kind.String() + "(" + strings.Join(parameters, ", ") + ")"
}

func (t *Type) parameters() (list []string) {
	switch t.Kind {
	case KindDecimal:
		list = []string{fmt.Sprint(t.Precision), fmt.Sprint(t.Scale)}
	case KindFixedString:
		list = []string{fmt.Sprint(t.Size)}
	case KindDateTime64:
		list = []string{fmt.Sprint(t.Scale)}
	case KindArray:
		list = []string{t.Elem.String()}
	case KindMap:
		list = []string{t.Elem.Fields[0].String(), t.Elem.Fields[1].String()}
	case KindAggregateFunction:
		list = []string{t.Function}
	}
	if t.Zone != "" {
		list = append(list, quote(t.Zone, '\''))
	}
	for _, member := range t.Enum {
		list = append(list, fmt.Sprint(quote(member.Name, '\''), " = ", member.Number))
	}
	for i, field := range t.Fields {
		if t.Names == nil {
			list = append(list, field.String())
		} else {
			list = append(list, fieldName(t.Names[i])+" "+field.String())
		}
	}
	return list
}

func fieldName(name string) string {
	isKeyword := slices.Contains([]string{"all", "distinct", "from", "select", "table", "values"}, strings.ToLower(name))
	if name != "" && !isDigit(name[0]) && wordLength(name) == len(name) && !isKeyword {
		return name
	}
	return quote(name, '`')
}

// The bytes that are escaped between quotes, and the letters that stand for them.
const (
	escapedBytes  = "\\\x00\b\f\n\r\t"
	escapeLetters = `\0bfnrt`
)

func quote(text string, mark byte) string {
	quoted := []byte{mark}
	for _, c := range []byte(text) {
		if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			quoted = append(quoted, '\\', escapeLetters[i])
		} else if c == mark {
			quoted = append(quoted, '\\', c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, mark))
}

// MarshalText returns the type's name.
func (t *Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText makes a fresh Type the named one.
func (t *Type) UnmarshalText(name []byte) error {
	parsed, err := ParseType(string(name))
	if err == nil {
		*t = *parsed
	}
	return err
}
