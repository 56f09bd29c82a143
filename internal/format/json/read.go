package json

import (
	"bytes"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

var (
	importNested   = settings.Bool("input_format_import_nested_json", false, "Read the members of a JSON object n into the columns named n.member.")
	variableFields = settings.Bool("input_format_json_compact_allow_variable_number_of_columns", false,
		"Let a compact JSON row have extra values, or lack the last ones.")
	emptyOmits = settings.Bool("input_format_json_empty_as_default", false, "Read an empty JSON string as omitted.")
)

// valueReader reads single values into a schema's columns. It is safe for concurrent use.
type valueReader struct {
	scanners                  []textcodec.Scanner
	nullAsDefault, emptyOmits bool
}

func newValueReader(options format.ReadOptions, asStrings bool) valueReader {
	codec := textcodec.FormatOptions(options.Settings)
	r := valueReader{nullAsDefault: codec.NullAsDefault, emptyOmits: emptyOmits.Get(options.Settings)}
	for _, field := range options.Schema {
		scan := textcodec.NewScanner(field.Type, textcodec.JSON, codec)
		if asStrings {
			scan = stringScanner(field.Type, codec)
		}
		r.scanners = append(r.scanners, scan)
	}
	return r
}

// stringScanner reads a value from a JSON string of its text.
func stringScanner(t *column.Type, codec *textcodec.Options) textcodec.Scanner {
	parse, null := textcodec.NewParser(t, textcodec.Plain, codec), codec.NullText(textcodec.Plain)
	return func(b *column.Builder, text []byte, at int) (int, error) {
		value, escaped, end, err := jsonscan.String(text, at)
		if escaped {
			value, err = jsonscan.Unescape(nil, value)
		}
		switch {
		case err != nil:
			return end, err
		case t.Nullable && (string(value) == null || string(value) == "NULL" && !t.IsString()):
			b.AppendNull()
			return end, nil
		}
		return end, parse(b, value)
	}
}

func (r *valueReader) readValue(s *rowio.Sink, i int, text []byte, at int) (int, *rowio.Fault) {
	switch {
	case text[at] == 'n' && r.nullAsDefault && jsonscan.IsNull(text, at):
		s.Null(i)
		return at + len("null"), nil
	case r.emptyOmits && bytes.HasPrefix(text[at:], []byte(`""`)):
		s.Omit(i)
		return at + len(`""`), nil
	}
	end, err := r.scanners[i](s.Columns[i], text, at)
	if err == nil {
		return end, nil
	}
	valueEnd, broken := jsonscan.Skip(text, at)
	if broken != nil {
		valueEnd = lineEnd(text, at)
	}
	return end, s.BadValue(i, bytes.Trim(text[at:valueEnd], "\"\r\n"), at, err)
}

func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

func skipValue(text []byte, at int) (int, *rowio.Fault) {
	end, err := jsonscan.Skip(text, at)
	return end, syntaxFault(text, end, err)
}

func syntaxFault(text []byte, at int, err error) *rowio.Fault {
	if err == nil {
		return nil
	}
	return rowio.BadSyntax(text, at, err)
}

// What a key means, where it is not a column's position.
const (
	unknownKey = -1
	nestedKey  = -2
)

// plan says how rows are read. It is shared by all cursors.
type plan struct {
	*input
	valueReader
	keys                  map[string]int
	targets               []int // of a compact row's values
	document              int
	skipUnknown, variable bool
}

func (v variant) read(source format.Input, options format.ReadOptions) (column.Source, error) {
	in, err := v.open(source, options.Settings, options.Schema.Index("data") >= 0 || options.Document != "" || options.Documents != nil)
	if err != nil {
		return nil, err
	}
	p := &plan{
		input: in, valueReader: newValueReader(options, v.strings), keys: map[string]int{}, document: -1,
		skipUnknown: format.SkipUnknownFields.Get(options.Settings), variable: variableFields.Get(options.Settings),
	}
	if v.compact {
		if p.targets, err = format.MatchOptionalHeader(in.names, options); err != nil {
			return nil, err
		}
	} else {
		p.planKeys(options)
	}
	return rowio.NewSource(in.stream, in.split, func() rowio.RowParser { return (&parser{plan: p}).parseRow }, options), nil
}

func (p *plan) planKeys(options format.ReadOptions) {
	if importNested.Get(options.Settings) {
		for _, field := range options.Schema {
			for name := field.Name; strings.Contains(name, "."); p.keys[name] = nestedKey {
				name = name[:strings.LastIndexByte(name, '.')]
			}
		}
	}
	for i, field := range options.Schema {
		if options.Document != "" && field.Name == options.Document {
			p.document, p.skipUnknown = i, true
		} else {
			p.keys[field.Name] = i
		}
	}
}

// readDocuments reads JSONAsString: objects, of which only the whole text is kept.
func readDocuments(source format.Input, options format.ReadOptions) (column.Source, error) {
	if options.Documents != nil {
		return variant{}.read(source, options)
	}
	target, err := options.StringColumn("JSONAsString")
	if err != nil {
		return nil, err
	}
	options.Document = options.Schema[target].Name
	return variant{}.read(source, options)
}

// parser reads rows for one cursor.
type parser struct {
	*plan
	// expected holds the keys of earlier rows by position, since most rows repeat them.
	expected []expectedKey
	path     []byte
}

type expectedKey struct {
	text   []byte // with its quotes and colon
	target int
}

func (p *parser) parseRow(s *rowio.Sink, text []byte, start int) (end int, bad *rowio.Fault) {
	if at := gap(text, start); at > start {
		return at, nil
	}
	at, err := p.rowStart(text, start)
	switch {
	case err != nil:
		bad = rowio.BadSyntax(text, at, err)
	case p.compact:
		end, bad = p.parseArray(s, text, at)
	case s.Documents != nil:
		end, err = s.Documents.ReadDocument(text, at, s.Rows)
		bad = syntaxFault(text, end, err)
	case len(p.keys) == 0 && p.skipUnknown:
		end, bad = skipValue(text, at)
	default:
		end, bad = p.parseObject(s, text, at, 0)
	}
	if bad != nil {
		if end, err = jsonscan.Skip(text, at); err != nil {
			end = lineEnd(text, start)
		}
		return end, bad
	}
	if p.document >= 0 {
		s.Columns[p.document].AppendBytes(text[at:end])
	}
	s.EndRow()
	return end, nil
}

func (p *parser) parseArray(s *rowio.Sink, text []byte, start int) (_ int, bad *rowio.Fault) {
	at, more, err := jsonscan.First(text, start, ']')
	count := 0
	for ; more; count++ {
		if count < len(p.targets) && p.targets[count] >= 0 {
			at, bad = p.readValue(s, p.targets[count], text, at)
		} else {
			at, bad = skipValue(text, at)
		}
		if bad != nil {
			return at, bad
		}
		at, more, err = jsonscan.Next(text, at, ']')
	}
	if err == nil && count != len(p.targets) && !p.variable {
		return at, rowio.BadSyntax(text, start, fault.New(fault.CannotParseInputAssertionFailed,
			"expected %d values and found %d; %s = 1 allows that", len(p.targets), count, variableFields.Name()))
	}
	return at, syntaxFault(text, at, err)
}

// parseObject reads a row, or an object within it whose path is the first prefix bytes of p.path.
func (p *parser) parseObject(s *rowio.Sink, text []byte, at, prefix int) (_ int, bad *rowio.Fault) {
	at, more, err := jsonscan.First(text, at, '}')
	for place := 0; more; place++ {
		var target int
		if target, at, bad = p.readKey(text, at, place, prefix); bad != nil {
			return at, bad
		}
		switch {
		case target >= 0:
			if s.Has(target) {
				s.Retract(target) // of two equal keys the last wins
			}
			at, bad = p.readValue(s, target, text, at)
		case target == nestedKey && text[at] == '{':
			p.path = append(p.path, '.')
			at, bad = p.parseObject(s, text, at, len(p.path))
		default:
			at, bad = skipValue(text, at)
		}
		if bad != nil {
			return at, bad
		}
		at, more, err = jsonscan.Next(text, at, '}')
	}
	return at, syntaxFault(text, at, err)
}

// readKey returns what the key at text[at] means, and where its value starts.
func (p *parser) readKey(text []byte, at, place, prefix int) (target, value int, _ *rowio.Fault) {
	const mostExpected = 4096
	if prefix == 0 && place < len(p.expected) {
		if key := &p.expected[place]; key.target != nestedKey && bytes.HasPrefix(text[at:], key.text) {
			if value = jsonscan.Space(text, at+len(key.text)); value < len(text) {
				return key.target, value, nil
			}
		}
	}
	raw, _, value, err := jsonscan.Key(text, at)
	if err == nil {
		p.path, err = jsonscan.Unescape(p.path[:prefix], raw)
	}
	if err != nil {
		return 0, value, rowio.BadSyntax(text, value, err)
	}
	target, known := p.keys[string(p.path)]
	if !known && !p.skipUnknown {
		return 0, at, &rowio.Fault{At: at, Err: format.UnknownField(string(p.path))}
	} else if !known {
		target = unknownKey
	}
	if prefix == 0 && place < mostExpected {
		if place == len(p.expected) {
			p.expected = append(p.expected, expectedKey{})
		}
		p.expected[place] = expectedKey{append(p.expected[place].text[:0], text[at:value]...), target}
	}
	return target, value, nil
}
