// Package pretty holds the formats that are for people to read: the Pretty family, Vertical and Markdown.
package pretty

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	maxRows       = settings.Int("output_format_pretty_max_rows", 1000, "The most rows that Pretty and Vertical show.")
	maxValueWidth = settings.Int("output_format_pretty_max_value_width", 10000, "The most characters of a value that Pretty shows; 0 for all.")
	maxPadding    = settings.Int("output_format_pretty_max_column_pad_width", 250, "The widest that Pretty pads a column.")
	rowNumbers    = settings.Bool("output_format_pretty_row_numbers", true, "Number the rows of Pretty.")
	footerNames   = settings.Bool("output_format_pretty_display_footer_column_names", true, "Repeat the column names under a table of 50 rows or more.")
	toVertical    = settings.Bool("output_format_pretty_fallback_to_vertical", true, "Write a few very wide rows as Vertical, not as Pretty.")
	tuplesAsJSON  = settings.Bool("output_format_pretty_named_tuples_as_json", true, "Show a Tuple with names in Pretty as JSON.")
	tipThreshold  = settings.Int("output_format_pretty_single_large_number_tip_threshold", 1_000_000,
		"Spell out a lone number above this beside Pretty's table; 0 for never.")
	_ = settings.Choice("output_format_pretty_color", "Pretty writes no colours, so this cannot be 1.", "auto", "0")
)

func init() {
	for name, frame := range map[string]*frame{"Pretty": &fullFrame, "PrettyCompact": &compactFrame, "PrettySpace": &spaceFrame} {
		format.Register(format.Format{
			Name: name, Aliases: []string{name + "NoEscapes", name + "MonoBlock", name + "NoEscapesMonoBlock"}, ContentType: format.PlainText,
			Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
				return &writer{
					out: out, frame: frame, schema: schema, values: options.Settings,
					shown: column.NewBatchBuilder(nil, schema.Types(), 0),
				}, nil
			},
		})
	}
	format.Register(format.Format{
		Name: "Vertical", ContentType: format.PlainText,
		Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
			printers := rowio.Printers(schema, textcodec.Plain, textcodec.FormatOptions(options.Settings))
			return verticalLayout(schema, printers, options.Settings).Writer(out), nil
		},
	})
	format.Register(format.Format{Name: "Markdown", Aliases: []string{"MD"}, ContentType: format.PlainText, Write: writeMarkdown})
}

// writer keeps the rows that it will show, and draws them as one table at the end.
type writer struct {
	out    io.Writer
	frame  *frame
	schema column.Schema
	values settings.Values
	shown  *column.BatchBuilder
	totals column.Batch
	rows   int64
}

func (w *writer) Write(batch column.Batch) error {
	if room := min(maxRows.Get(w.values)-w.rows, int64(batch.Rows)); room > 0 {
		w.shown.Append(batch.Slice(0, int(room)))
	}
	w.rows += int64(batch.Rows)
	return nil
}

func (w *writer) Totals(row column.Batch) error {
	w.totals = row.Keep(nil)
	return nil
}

func (w *writer) Close(format.Statistics) error {
	var text []byte
	if w.shown.Rows > 0 {
		text = w.draw(text, w.shown.Batch())
	}
	if w.rows > int64(w.shown.Rows) {
		text = fmt.Appendf(text, "Showed %d out of %d rows.\n", w.shown.Rows, w.rows)
	}
	if w.totals.Rows > 0 {
		text = w.draw(append(text, "\nTotals:\n"...), w.totals)
	}
	if len(text) == 0 {
		return nil
	}
	_, err := w.out.Write(text)
	return err
}

func (w *writer) draw(dst []byte, batch column.Batch) []byte {
	const fewRows, manyColumns, tooWide = 10, 5, 250
	t := newTable(w.schema, batch, w.values)
	if toVertical.Get(w.values) && batch.Rows <= fewRows && len(w.schema) >= manyColumns && (t.multiline || t.width() >= tooWide) {
		layout := verticalLayout(w.schema, t.printers, w.values)
		for row := range batch.Rows {
			dst = layout.Row(dst, batch, row)
		}
		return dst
	}
	return t.draw(dst, w.frame)
}

func alignsRight(t *column.Type) bool {
	return t.IsNumber() && t.Kind != column.KindBool || t.IsDate() || t.IsDateTime()
}

func verticalLayout(schema column.Schema, printers []textcodec.Printer, values settings.Values) rowio.Layout {
	labels := format.Header(schema)
	widest := 0
	for _, name := range labels {
		widest = max(widest, width(name))
	}
	for i, name := range labels {
		labels[i] = name + ": " + strings.Repeat(" ", widest-width(name))
	}
	fields := rowio.Join("", labels, printers, "\n", "\n")
	heading := func(title string) string { return title + "\n" + strings.Repeat("─", len(title)) + "\n" }
	number, limit := int64(0), maxRows.Get(values)
	return rowio.Layout{
		Row: func(dst []byte, batch column.Batch, row int) []byte {
			if number++; number > limit {
				return dst
			} else if number > 1 {
				dst = append(dst, '\n')
			}
			return fields(append(dst, heading(fmt.Sprintf("Row %d:", number))...), batch, row)
		},
		Totals: fields.Around("\n\n"+heading("Totals:"), ""),
		Footer: func(dst []byte, rows int64, _ format.Statistics) []byte {
			if rows > limit {
				dst = fmt.Appendf(dst, "\nShowed first %d.\n", limit)
			}
			return dst
		},
	}
}

var escapeMarkdown = settings.Bool("output_format_markdown_escape_special_characters", false,
	"Put a backslash before punctuation in Markdown, so that it stays text.")

func writeMarkdown(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	printers := rowio.Printers(schema, textcodec.Escaped, textcodec.FormatOptions(options.Settings))
	header := "| " + string(rowio.JoinText(nil, format.Header(schema), textcodec.AppendEscaped, " | ")) + " |\n|"
	for i, field := range schema {
		if alignsRight(field.Type) {
			header += "-:|"
		} else {
			header += ":-|"
		}
		if escapeMarkdown.Get(options.Settings) {
			printers[i] = escaping(printers[i])
		}
	}
	return rowio.Layout{Header: header + "\n", Row: rowio.Join("| ", nil, printers, " | ", " |\n")}.Writer(out), nil
}

// escaping leaves out the backslash and the apostrophe, which the inner printer has escaped.
func escaping(inner textcodec.Printer) textcodec.Printer {
	return func(dst []byte, v *column.Vector, row int) []byte {
		start := len(dst)
		dst = inner(dst, v, row)
		end := len(dst)
		for _, c := range dst[start:end] {
			if strings.IndexByte("!\"#$%&()*+,-./:;<=>?@[]^_`{|}~", c) >= 0 {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		return slices.Delete(dst, start, end)
	}
}
