package delimited

import (
	"bytes"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

func init() {
	format.Register(format.Format{
		Name: "TSKV", ContentType: tabSeparatedType, ByName: true, Read: readPairs, Write: writePairs, Infer: inferPairs,
	})
}

var (
	pairs       = tsv{'\t', true}
	errNoEquals = fault.New(fault.IncorrectData, "expected name=value")
)

func writePairs(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	labels := make([]string, len(schema))
	for i, field := range schema {
		labels[i] = string(bytes.ReplaceAll(textcodec.AppendEscaped(nil, []byte(field.Name)), []byte("="), []byte(`\=`))) + "="
	}
	printers := rowio.Printers(schema, textcodec.Escaped, textcodec.FormatOptions(options.Settings))
	return rowio.Layout{Row: rowio.Join("", labels, printers, "\t", "\n")}.Writer(out), nil
}

// pairReader walks rows of pairs for one goroutine.
type pairReader struct {
	fields []field
	name   []byte
}

func (r *pairReader) each(text []byte, at int, visit func(name []byte, value field) *rowio.Fault) (next int, bad *rowio.Fault) {
	r.fields, next, _ = pairs.row(r.fields[:0], text, at)
	for _, f := range r.fields {
		if len(f.text) == 0 || string(f.text) == "tskv" {
			continue
		}
		equals := pairs.index(f.text, 0, '=')
		var err error
		if r.name, err = textcodec.Unescape(r.name[:0], f.text[:equals]); err != nil || equals == len(f.text) {
			return next, rowio.BadSyntax(text, f.at, errNoEquals)
		}
		if bad = visit(r.name, field{text: f.text[equals+1:], at: f.at}); bad != nil {
			break
		}
	}
	return next, bad
}

func readPairs(in format.Input, options format.ReadOptions) (column.Source, error) {
	stream, err := rowio.OpenText(in, options.Settings)
	if err != nil {
		return nil, err
	}
	codec, skipUnknown := textcodec.FormatOptions(options.Settings), format.SkipUnknownFields.Get(options.Settings)
	places, parsers := map[string]int{}, make([]textcodec.Parser, len(options.Schema))
	for i, field := range options.Schema {
		places[field.Name], parsers[i] = i, textcodec.NewParser(field.Type, textcodec.Escaped, codec)
	}
	parsePair := func(s *rowio.Sink, name []byte, value field) *rowio.Fault {
		i, known := places[string(name)]
		if !known && skipUnknown {
			return nil
		} else if !known {
			return &rowio.Fault{At: value.at, Err: format.UnknownField(string(name))}
		}
		if s.Retract(i); string(value.text) == codec.TSVNull && codec.NullAsDefault {
			s.Null(i)
		} else if err := parsers[i](s.Columns[i], value.text); err != nil {
			return s.BadValue(i, value.text, value.at, err)
		}
		return nil
	}
	return rowio.NewSource(stream, pairs.split, func() rowio.RowParser {
		var r pairReader
		return func(s *rowio.Sink, text []byte, at int) (int, *rowio.Fault) {
			next, bad := r.each(text, at, func(name []byte, value field) *rowio.Fault { return parsePair(s, name, value) })
			if bad == nil && !allEmpty(r.fields) {
				s.EndRow()
			}
			return next, bad
		}
	}, options), nil
}

func inferPairs(in format.Input, values settings.Values) (column.Schema, error) {
	stream, err := rowio.OpenText(in, values)
	if err != nil {
		return nil, err
	}
	var r pairReader
	table, d := infer.New(values, false), &dialect{style: textcodec.Escaped, codec: textcodec.FormatOptions(values)}
	err = stream.Sample(pairs.split, func(text []byte, at int) (int, bool, *rowio.Fault) {
		next, bad := r.each(text, at, func(name []byte, value field) *rowio.Fault {
			table.AddNamed(string(name), d.guess(table, value))
			return nil
		})
		return next, table.EndRow(next - at), bad
	})
	if err != nil {
		return nil, err
	}
	return table.Schema()
}
