package delimited

import (
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/textcodec"
)

func init() {
	format.Register(format.Format{
		Name: "LineAsString", ContentType: tabSeparatedType, Read: readLines, Infer: format.OneString("line"),
		Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
			d, err := tabSeparated(textcodec.Raw)(options.Settings)
			return d.layout(schema, format.NoHeading).Writer(out), err
		},
	})
	format.Register(format.Format{
		Name: "RawBLOB", ContentType: format.PlainText, Read: readBlob, Write: writeBlob, Infer: format.OneString("raw_blob"),
	})
}

func readLines(in format.Input, options format.ReadOptions) (column.Source, error) {
	stream, err := rowio.OpenText(in, options.Settings)
	if err != nil {
		return nil, err
	}
	return readStrings("LineAsString", stream, tsv{}.split, tsv{}.line, options)
}

func readBlob(in format.Input, options format.ReadOptions) (column.Source, error) {
	all := func(text []byte, _ int) (end, next int) { return len(text), len(text) }
	return readStrings("RawBLOB", rowio.Open(in, options.Settings), rowio.Whole, all, options)
}

func readStrings(name string, stream *rowio.Stream, split rowio.Splitter, cut func([]byte, int) (end, next int), options format.ReadOptions) (column.Source, error) {
	target, err := options.StringColumn(name)
	if err != nil {
		return nil, err
	}
	parse := func(s *rowio.Sink, text []byte, at int) (int, *rowio.Fault) {
		end, next := cut(text, at)
		s.Columns[target].AppendBytes(text[at:end])
		s.Rows++
		return next, nil
	}
	return rowio.NewSource(stream, split, func() rowio.RowParser { return parse }, options), nil
}

// writeBlob writes the values' own bytes, with nothing between them.
func writeBlob(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	printers := rowio.Printers(schema, textcodec.Raw, textcodec.FormatOptions(options.Settings))
	for i, field := range schema {
		if width := field.Type.Width(); width > 0 {
			printers[i] = func(dst []byte, v *column.Vector, row int) []byte {
				v, row = v.Resolve(row)
				return append(dst, v.Raw()[row*width:][:width]...)
			}
		}
	}
	return rowio.Layout{Row: rowio.Join("", nil, printers, "", "")}.Writer(out), nil
}
