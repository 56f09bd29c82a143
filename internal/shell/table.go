package shell

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/eskerdb/esker/internal/textcodec"
)

const (
	mostRows = 1000
	// A column of text is cut no narrower than this. If that is not enough, rows are shown as records.
	leastWidth = 10
	null       = "ᴺᵁᴸᴸ"
)

var (
	numericType = regexp.MustCompile(`^(LowCardinality\(|Nullable\(|SimpleAggregateFunction\(\w+, )*(U?Int\d|B?Float|Decimal)`)
	// TabSeparated writes these as literals, with no further escapes.
	compositeType = regexp.MustCompile(`^(Nullable\(|SimpleAggregateFunction\(\w+, )*(Array|Map|Tuple)\(`)
)

// table is the first rows of a result.
type table struct {
	names   []string
	numeric []bool
	rows    [][]string
	totals  []string
	count   int64
}

// readTable reads TabSeparatedWithNamesAndTypes.
func readTable(in io.Reader) (*table, error) {
	t := new(table)
	var composite []bool
	blank := false // an empty line comes before the totals
	err := eachLine(in, func(line []byte) {
		switch {
		case t.names == nil:
			t.names = fields(line, nil)
		case t.numeric == nil:
			for _, name := range t.shaped(fields(line, nil)) {
				t.numeric, composite = append(t.numeric, numericType.MatchString(name)), append(composite, compositeType.MatchString(name))
			}
		case len(line) == 0 && (len(t.names) > 1 || t.numeric[0]): // otherwise it is an empty string
			blank = true
		case blank:
			t.totals = t.shaped(fields(line, composite))
		default:
			if t.count++; t.count <= mostRows {
				t.rows = append(t.rows, t.shaped(fields(line, composite)))
			}
		}
	})
	return t, err
}

// shaped gives a row one value for each column, whatever the server sent.
func (t *table) shaped(row []string) []string {
	return append(row, make([]string, max(len(t.names)-len(row), 0))...)[:len(t.names)]
}

// fields splits a line of TabSeparated, and unescapes all but the columns that are marked verbatim.
func fields(line []byte, verbatim []bool) (values []string) {
	for i, field := range bytes.Split(line, []byte("\t")) {
		if string(field) == `\N` {
			field = []byte(null)
		} else if plain, err := textcodec.Unescape(nil, field); err == nil && (i >= len(verbatim) || !verbatim[i]) {
			field = plain
		}
		values = append(values, string(field))
	}
	return values
}

// render returns the table as text for a terminal of that width, and a note on what it leaves out.
func (t *table) render(width int, vertical bool) (text, note string) {
	if len(t.rows) == 0 && t.totals == nil {
		return "", ""
	}
	if t.count > mostRows {
		note = fmt.Sprintf("; the first %d are shown", mostRows)
	}
	lines := [][]string{t.names}
	if lines = append(lines, t.rows...); t.totals != nil {
		lines = append(lines, t.totals)
	}
	widths := make([]int, len(t.names))
	for row, line := range lines {
		lines[row] = make([]string, len(line))
		for i, value := range line {
			lines[row][i] = printable(value)
			widths[i] = max(widths[i], uniseg.StringWidth(lines[row][i]))
		}
	}
	fits, cut := t.narrow(widths, width-3*len(widths)-1)
	isText := len(t.rows) == 1 && (cut || strings.Contains(strings.Join(t.rows[0], ""), "\n"))
	if vertical || !fits || isText {
		return t.records(), note
	}
	if cut {
		note += `; end with \G to see whole values`
	}
	return t.grid(lines, widths), note
}

// narrow takes from the widest columns until all fit. Numbers are never cut.
func (t *table) narrow(widths []int, room int) (fits, cut bool) {
	total := 0
	for i := range widths {
		if widths[i] > room && !t.numeric[i] {
			widths[i], cut = max(room, leastWidth), true
		}
		total += widths[i]
	}
	for ; total > room; total-- {
		widest := -1
		for i, width := range widths {
			if !t.numeric[i] && width > leastWidth && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false, cut
		}
		widths[widest], cut = widths[widest]-1, true
	}
	return true, cut
}

func (t *table) grid(lines [][]string, widths []int) string {
	var out strings.Builder
	rule := func(left, middle, right string) {
		spans := make([]string, len(widths))
		for i, width := range widths {
			spans[i] = strings.Repeat("─", width+2)
		}
		out.WriteString(left + strings.Join(spans, middle) + right + "\n")
	}
	rule("┌", "┬", "┐")
	for row, line := range lines {
		if row == 1 || row == len(t.rows)+1 {
			rule("├", "┼", "┤")
		}
		for i, value := range line {
			value = clipped(value, widths[i])
			if gap := padding(value, widths[i]); t.numeric[i] {
				out.WriteString("│ " + gap + value + " ")
			} else {
				out.WriteString("│ " + value + gap + " ")
			}
		}
		out.WriteString("│\n")
	}
	rule("└", "┴", "┘")
	return out.String()
}

func padding(text string, width int) string {
	return strings.Repeat(" ", max(width-uniseg.StringWidth(text), 0))
}

// records shows each row as a list of its values, whole.
func (t *table) records() string {
	var out strings.Builder
	width := 0
	for _, name := range t.names {
		width = max(width, uniseg.StringWidth(printable(name)))
	}
	for row, values := range append(slices.Clone(t.rows), t.totals) {
		if row < len(t.rows) {
			fmt.Fprintf(&out, "── Row %d ──\n", row+1)
		} else if values != nil {
			out.WriteString("── Totals ──\n")
		}
		for i, value := range values {
			name := printable(t.names[i])
			out.WriteString(name + padding(name, width) + " │ " + strings.ReplaceAll(printableLines(value), "\n", "\n"+padding("", width)+" │ ") + "\n")
		}
	}
	return out.String()
}
