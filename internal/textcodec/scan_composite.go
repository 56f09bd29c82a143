package textcodec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

var (
	errNoArray    = fault.New(fault.CannotReadArrayFromText, "an Array must start with '['")
	errNoMap      = fault.New(fault.CannotParseInputAssertionFailed, "a Map must start with '{'")
	errNoTuple    = fault.New(fault.CannotParseInputAssertionFailed, "a Tuple must start with a bracket")
	errNoColon    = fault.New(fault.CannotParseInputAssertionFailed, "expected ':' after a key")
	errNoComma    = fault.New(fault.CannotParseInputAssertionFailed, "expected ',' or the closing bracket")
	errFieldCount = fault.New(fault.CannotParseInputAssertionFailed, "the Tuple has another number of fields")
	errUnknownKey = fault.New(fault.NotFoundColumnInBlock,
		"the Tuple has no such field; input_format_json_ignore_unknown_keys_in_named_tuple = 1 skips it")
)

func (o *Options) compositeScanner(t *column.Type, style Style) Scanner {
	switch t.Kind {
	case column.KindArray:
		return listScanner('[', NewScanner(t.Elem, style, o), ']', errNoArray)
	case column.KindMap:
		return listScanner('{', o.pairScanner(t.Elem, style), '}', errNoMap)
	}
	fields := make([]Scanner, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = NewScanner(field, style, o)
	}
	if style != JSON {
		return tupleScanner('(', fields, ')')
	}
	array, object := tupleScanner('[', fields, ']'), o.objectScanner(t.Names, fields)
	return func(b *column.Builder, text []byte, at int) (int, error) {
		if t.Names != nil && startsWith(text, at, '{') {
			return object(b, text, at)
		}
		return array(b, text, at)
	}
}

func startsWith(text []byte, at int, c byte) bool { return at < len(text) && text[at] == c }

// nextMember moves from the end of a member to the start of the next, or to the closer.
func nextMember(text []byte, at int, closer byte) (int, error) {
	switch at = jsonscan.Space(text, at); {
	case startsWith(text, at, ','):
		return jsonscan.Space(text, at+1), nil
	case startsWith(text, at, closer):
		return at, nil
	}
	return at, errNoComma
}

func listScanner(opener byte, element Scanner, closer byte, noOpener error) Scanner {
	return func(b *column.Builder, text []byte, at int) (_ int, err error) {
		if !startsWith(text, at, opener) {
			return at, noOpener
		}
		for at = jsonscan.Space(text, at+1); !startsWith(text, at, closer); {
			if at, err = element(b.Elems(), text, at); err != nil {
				return at, err
			}
			if at, err = nextMember(text, at, closer); err != nil {
				return at, err
			}
		}
		b.EndList()
		return at + 1, nil
	}
}

func (o *Options) pairScanner(pair *column.Type, style Style) Scanner {
	key, value := NewScanner(pair.Fields[0], style, o), NewScanner(pair.Fields[1], style, o)
	return func(b *column.Builder, text []byte, at int) (_ int, err error) {
		if at, err = key(b.Fields()[0], text, at); err != nil {
			return at, err
		}
		if at = jsonscan.Space(text, at); !startsWith(text, at, ':') {
			return at, errNoColon
		}
		if at, err = value(b.Fields()[1], text, jsonscan.Space(text, at+1)); err == nil {
			b.EndTuple()
		}
		return at, err
	}
}

func tupleScanner(opener byte, fields []Scanner, closer byte) Scanner {
	return func(b *column.Builder, text []byte, at int) (_ int, err error) {
		if !startsWith(text, at, opener) {
			return at, errNoTuple
		}
		at = jsonscan.Space(text, at+1)
		for i, field := range fields {
			if startsWith(text, at, closer) {
				return at, errFieldCount
			}
			if at, err = field(b.Fields()[i], text, at); err != nil {
				return at, err
			}
			if at, err = nextMember(text, at, closer); err != nil {
				return at, err
			}
		}
		if !startsWith(text, at, closer) {
			return at, errFieldCount
		}
		b.EndTuple()
		return at + 1, nil
	}
}

// objectScanner reads a JSON object into a Tuple with names. Absent fields take their defaults.
func (o *Options) objectScanner(names []string, fields []Scanner) Scanner {
	member := func(b *column.Builder, text []byte, at int) (int, error) {
		key, escaped, value, err := jsonscan.Key(text, at)
		if escaped {
			key, err = jsonscan.Unescape(nil, key)
		}
		switch i := slices.Index(names, column.AsString(key)); {
		case err != nil:
			return value, err
		case i >= 0:
			b.Fields()[i].Truncate(b.Len())
			return fields[i](b.Fields()[i], text, value)
		case !o.skipUnknownFields:
			return at, errUnknownKey
		}
		return jsonscan.Skip(text, value)
	}
	return func(b *column.Builder, text []byte, at int) (int, error) {
		at, more, err := jsonscan.First(text, at, '}')
		for more {
			if at, err = member(b, text, at); err != nil {
				break
			}
			at, more, err = jsonscan.Next(text, at, '}')
		}
		if err != nil {
			return at, err
		}
		for _, field := range b.Fields() {
			if field.Len() == b.Len() {
				field.AppendDefault()
			}
		}
		b.EndTuple()
		return at, nil
	}
}
