package json

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	arrayOfRows     = settings.Bool("output_format_json_array_of_rows", false, "Write JSONEachRow's rows as one JSON array.")
	writeStatistics = settings.Bool("output_format_write_statistics", true, "End the JSON formats that have metadata with statistics.")
)

// output is a result's schema with the means to write it.
type output struct {
	schema column.Schema
	codec  *textcodec.Options
	values settings.Values
	fields []textcodec.Printer
}

func newOutput(schema column.Schema, values settings.Values, asStrings, validUTF8 bool) output {
	o := output{schema: schema, codec: textcodec.FormatOptions(values), values: values}
	if validUTF8 {
		o.codec = o.codec.WithValidUTF8()
	}
	if o.fields = rowio.Printers(schema, textcodec.JSON, o.codec); asStrings {
		for i, field := range rowio.Printers(schema, textcodec.Plain, o.codec) {
			o.fields[i] = o.codec.AsText(field, textcodec.JSON)
		}
	}
	return o
}

func (o output) quote(text string) string { return string(o.codec.AppendJSON(nil, []byte(text))) }

func (o output) labels(indent, colon string) []string {
	labels := make([]string, len(o.schema))
	for i, field := range o.schema {
		labels[i] = indent + o.quote(field.Name) + colon
	}
	return labels
}

// line returns the printer of a row on one line.
func (o output) line(compact bool) rowio.RowPrinter {
	if compact {
		return rowio.Join("[", nil, o.fields, ", ", "]")
	}
	return rowio.Join("{", o.labels("", ":"), o.fields, ",", "}")
}

// block returns the printer of a row as an object with a line for each column.
func (o output) block(indent string, fields []textcodec.Printer) rowio.RowPrinter {
	return rowio.Join(indent+"{\n", o.labels(indent+"\t", ": "), fields, ",\n", "\n"+indent+"}")
}

// meta lists the columns, each in the pattern, with a separator between.
func (o output) meta(pattern, separator string) string {
	entries := make([]string, len(o.schema))
	for i, field := range o.schema {
		entries[i] = fmt.Sprintf(pattern, o.quote(field.Name), o.quote(field.Type.String()))
	}
	return strings.Join(entries, separator)
}

func (v variant) write(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	o := newOutput(schema, options.Settings, v.strings, v.frame == inDocument)
	return [...]func(output) rowio.Layout{v.linesLayout, v.documentLayout, objectLayout, v.progressLayout}[v.frame](o).Writer(out), nil
}

func (v variant) linesLayout(o output) rowio.Layout {
	if arrayOfRows.Get(o.values) && !v.compact {
		return rowio.Layout{Header: "[\n", Row: o.line(false), Between: ",\n", AfterRows: "\n]\n"}
	}
	layout := rowio.Layout{Row: o.line(v.compact).Around("", "\n")}
	for _, texts := range v.heading.Rows(o.schema) {
		layout.Header += "[" + string(rowio.JoinText(nil, texts, o.codec.AppendJSON, ", ")) + "]\n"
	}
	return layout
}

func objectLayout(o output) rowio.Layout {
	line, number := o.line(false), int64(0)
	return rowio.Layout{
		Header: "{\n", Between: ",\n", AfterRows: "\n}\n",
		Row: func(dst []byte, batch column.Batch, row int) []byte {
			number++
			return line(append(strconv.AppendInt(append(dst, "\t\"row_"...), number, 10), "\": "...), batch, row)
		},
	}
}

func (v variant) progressLayout(o output) rowio.Layout {
	return rowio.Layout{
		Header: `{"meta":[` + o.meta(`{"name":%s,"type":%s}`, ",") + "]}\n",
		Row:    o.line(v.compact).Around(`{"row":`, "}\n"),
		Totals: o.line(v.compact).Around(`{"totals":`, "}\n"),
		Footer: func(dst []byte, _ int64, s format.Statistics) []byte {
			dst = fmt.Appendf(dst, `{"progress":{"read_rows":"%d","read_bytes":"%d","total_rows_to_read":"%[1]d","elapsed_ns":"%[3]d"}}`+"\n",
				s.RowsRead, s.BytesRead, s.Elapsed.Nanoseconds())
			if s.HasLimit {
				dst = fmt.Appendf(dst, `{"rows_before_limit_at_least":%d}`+"\n", s.RowsBeforeLimit)
			}
			return dst
		},
	}
}

func (o output) documentStart() string {
	return "{\n\t\"meta\":\n\t[\n" + o.meta("\t\t{\n\t\t\t\"name\": %s,\n\t\t\t\"type\": %s\n\t\t}", ",\n") + "\n\t],\n\n\t\"data\":\n"
}

func (o output) documentTotals() rowio.RowPrinter {
	return o.block("\t", o.fields).Around(",\n\n\t\"totals\":\n", "")
}

func (o output) documentEnd(dst []byte, rows int64, s format.Statistics) []byte {
	dst = fmt.Appendf(dst, ",\n\n\t\"rows\": %d", rows)
	if s.HasLimit {
		dst = fmt.Appendf(dst, ",\n\n\t\"rows_before_limit_at_least\": %d", s.RowsBeforeLimit)
	}
	if writeStatistics.Get(o.values) {
		dst = fmt.Appendf(dst, ",\n\n\t\"statistics\":\n\t{\n\t\t\"elapsed\": %s,\n\t\t\"rows_read\": %d,\n\t\t\"bytes_read\": %d\n\t}",
			textcodec.AppendFloat(nil, s.Elapsed.Seconds(), 64), s.RowsRead, s.BytesRead)
	}
	return append(dst, "\n}\n"...)
}

func (v variant) documentLayout(o output) rowio.Layout {
	layout := rowio.Layout{Header: o.documentStart() + "\t[\n", Between: ",\n", AfterRows: "\n\t]", Footer: o.documentEnd}
	if v.compact {
		layout.Row, layout.Totals = o.line(true).Around("\t\t", ""), o.line(true).Around(",\n\n\t\"totals\": ", "")
		return layout
	}
	fields := make([]textcodec.Printer, len(o.fields))
	for i, field := range o.schema {
		if fields[i] = o.fields[i]; !v.strings {
			fields[i] = textcodec.NewIndentedPrinter(field.Type, "\t\t\t", "\t", o.codec)
		}
	}
	layout.Row, layout.Totals = o.block("\t\t", fields), o.documentTotals()
	return layout
}
