package pretty

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

// line is how one line of a table is drawn. One with no fill is blank.
type line struct {
	left, middle, right, fill string
	names                     bool
}

// frame is how a table is drawn.
type frame struct {
	top, between, bottom, footer []line
	bar                          string
}

var (
	boldNames = line{"┃", "┃", "┃", " ", true}
	bottom    = []line{{"└", "┴", "┘", "─", false}}
	fullFrame = frame{
		top:     []line{{"┏", "┳", "┓", "━", false}, boldNames, {"┡", "╇", "┩", "━", false}},
		between: []line{{"├", "┼", "┤", "─", false}},
		footer:  []line{{"┢", "╈", "┪", "━", false}, boldNames, {"┗", "┻", "┛", "━", false}},
		bottom:  bottom, bar: "│",
	}
	compactFrame = frame{top: []line{{"┌", "┬", "┐", "─", true}}, footer: []line{{"└", "┴", "┘", "─", true}}, bottom: bottom, bar: "│"}
	bareNames    = line{"", " ", "", " ", true}
	spaceFrame   = frame{top: []line{bareNames, {}}, footer: []line{{}, bareNames, {}}}
)

func width(text string) int { return uniseg.StringWidth(text) }

// table is rows as text, measured.
type table struct {
	schema    column.Schema
	values    settings.Values
	cells     [][][]string // by row and column, each in lines
	widths    []int
	printers  []textcodec.Printer
	multiline bool
	tip       string
}

func newTable(schema column.Schema, batch column.Batch, values settings.Values) *table {
	t := &table{schema: schema, values: values, cells: make([][][]string, batch.Rows)}
	codec, lone := textcodec.FormatOptions(values), batch.Rows == 1 && len(schema) == 1
	for i, field := range schema {
		printer := textcodec.NewPrinter(field.Type, textcodec.Plain, codec)
		if field.Type.Names != nil && tuplesAsJSON.Get(values) {
			printer = textcodec.NewIndentedPrinter(field.Type, "", "  ", codec)
		}
		widest := width(field.Name)
		for row := range t.cells {
			text := string(printer(nil, batch.Columns[i], row))
			if limit := int(maxValueWidth.Get(values)); limit > 0 && !lone && utf8.RuneCountInString(text) > limit {
				text = string([]rune(text)[:limit]) + "⋯"
			}
			lines := strings.Split(text, "\n")
			for _, line := range lines {
				widest = max(widest, min(width(line), int(maxPadding.Get(values))))
			}
			t.cells[row], t.multiline = append(t.cells[row], lines), t.multiline || len(lines) > 1
		}
		t.widths, t.printers = append(t.widths, widest), append(t.printers, printer)
	}
	if lone && (schema[0].Type.IsInteger() || schema[0].Type.IsFloat()) && !batch.Columns[0].IsNull(0) {
		t.tip = tip(batch.Columns[0].Float64(0), float64(tipThreshold.Get(values)))
	}
	return t
}

func tip(value, threshold float64) string {
	if threshold == 0 || !(math.Abs(value) > threshold) || math.IsInf(value, 0) {
		return ""
	}
	units := []string{"", " thousand", " million", " billion", " trillion", " quadrillion"}
	for ; math.Abs(value) >= 1000 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return fmt.Sprintf(" -- %.2f%s", value, units[0])
}

func (t *table) width() (total int) {
	for _, w := range t.widths {
		total += w + len(" | ")
	}
	return total
}

func (t *table) pad(i int, text, fill string) string {
	padding := strings.Repeat(fill, max(t.widths[i]-width(text), 0))
	if alignsRight(t.schema[i].Type) {
		return padding + text
	}
	return text + padding
}

func (t *table) draw(dst []byte, f *frame) []byte {
	const rowsForFooter = 50
	margin := ""
	if rowNumbers.Get(t.values) {
		margin = strings.Repeat(" ", len(strconv.Itoa(len(t.cells))+". "))
	}
	dst = t.drawLines(dst, margin, f.top)
	for row := range t.cells {
		if row > 0 {
			dst = t.drawLines(dst, margin, f.between)
		}
		dst = t.drawRow(dst, margin, f.bar, row)
	}
	if len(t.cells) >= rowsForFooter && footerNames.Get(t.values) {
		return t.drawLines(dst, margin, f.footer)
	}
	return t.drawLines(dst, margin, f.bottom)
}

func (t *table) drawLines(dst []byte, margin string, lines []line) []byte {
	for _, l := range lines {
		if l.fill != "" {
			cells := make([]string, len(t.schema))
			for i, field := range t.schema {
				if !l.names {
					field.Name = ""
				}
				cells[i] = l.fill + t.pad(i, field.Name, l.fill) + l.fill
			}
			dst = append(dst, strings.TrimSuffix(margin+l.left+strings.Join(cells, l.middle)+l.right, " ")...)
		}
		dst = append(dst, '\n')
	}
	return dst
}

func (t *table) drawRow(dst []byte, margin, bar string, row int) []byte {
	middle, prefix := bar, margin
	if bar == "" {
		middle = " "
	}
	if margin != "" {
		prefix = fmt.Sprintf("%*d. ", len(margin)-len(". "), row+1)
	}
	cells := make([]string, len(t.schema))
	for n, more := 0, true; more; n, prefix = n+1, margin {
		more = false
		for i, lines := range t.cells[row] {
			before, text, after := " ", "", " "
			if n < len(lines) {
				if text = lines[n]; n > 0 {
					before = "↳"
				}
			}
			if n+1 < len(lines) {
				after, more = "↴", true
			}
			cells[i] = before + t.pad(i, text, " ") + after
		}
		dst = append(dst, prefix+bar+strings.Join(cells, middle)+bar+t.tip+"\n"...)
	}
	return dst
}
