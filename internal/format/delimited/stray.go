package delimited

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/settings"
)

var refuseStrays = settings.Bool("input_format_refuse_stray_rows", true,
	"Refuse to infer the columns of CSV or TSV that seems to have a title, a row of units, a total or a footnote.")

var (
	totalLabel  = regexp.MustCompile(`(?i)^\W*((grand|sub)[ -]?)?(total\pL*|sum|summe|gesamt\pL*|итого|合计|合計|总计)\W*$`)
	commaNumber = regexp.MustCompile(`^[-+]?\d[\d. ]*,\d+$`)
)

// survey looks for the rows that people put around a table. Taken as data, they would turn its
// columns into text or count its numbers twice.
type survey struct {
	*input
	columns []tally // of the rows from the first that has a typed value, but for the last
	// above holds the rows before those, unless there are too many to be a heading.
	above []surveyed
	last  surveyed
}

// surveyed is a row. A typed value is a number, a time or anything else that is not inferred as text.
type surveyed struct {
	line  int64
	cells []surveyedCell
}

type surveyedCell struct {
	text        string
	typed, null bool
}

type tally struct {
	typed, texts, nulls int
	sum                 float64
	// commas counts the texts that a decimal comma would make numbers, and firstComma is the line of the first.
	commas     int
	firstComma int64
}

func (c tally) isTyped() bool { return c.typed >= 2 && c.texts == 0 }

func (r surveyed) hasTyped() bool {
	return slices.ContainsFunc(r.cells, func(c surveyedCell) bool { return c.typed })
}

func (s *survey) add(line int64, fields []field, guesses []*column.Type) {
	const mostAbove = 8
	row := surveyed{line, make([]surveyedCell, len(fields))}
	for i, f := range fields {
		text := bytes.TrimSpace(f.text)
		row.cells[i] = surveyedCell{string(text), !infer.IsText(guesses[i]), len(text) == 0 || guesses[i].Kind == column.KindNothing}
	}
	if s.last.cells == nil && len(s.above) < mostAbove && !row.hasTyped() {
		s.above = append(s.above, row)
		return
	}
	s.count(s.last)
	s.last = row
}

func (s *survey) count(row surveyed) {
	s.columns = append(s.columns, make([]tally, max(len(row.cells)-len(s.columns), 0))...)
	for i, cell := range row.cells {
		switch c := &s.columns[i]; {
		case cell.null:
			c.nulls++
		case cell.typed:
			number, _ := strconv.ParseFloat(cell.text, 64) // what is no number adds nothing
			c.typed, c.sum = c.typed+1, c.sum+number
		case commaNumber.MatchString(cell.text):
			c.commas, c.firstComma = c.commas+1, cmp.Or(c.firstComma, row.line)
			fallthrough
		default:
			c.texts++
		}
	}
}

// spoils returns the first column, counted from 1, in which only this row and its like have text, or 0.
func (s *survey) spoils(row surveyed) int {
	for i, cell := range row.cells[:min(len(row.cells), len(s.columns))] {
		if !cell.typed && !cell.null && s.columns[i].isTyped() {
			return i + 1
		}
	}
	return 0
}

func stray(line int64, message string, args ...any) error {
	return fault.New(fault.IncorrectData, "Line %d "+message+"; %s = 0 reads it as data", slices.Concat([]any{line}, args, []any{refuseStrays.Name()})...)
}

// check judges the rows. First is the one before them that may be a header, and whole says that the last is the file's.
func (s *survey) check(first surveyed, whole bool) error {
	if !refuseStrays.Get(s.values) || len(s.above)+len(s.last.cells) == 0 {
		return nil
	}
	if whole && len(s.columns) > 1 {
		if err := s.checkLast(); err != nil {
			return err
		}
	}
	if s.count(s.last); len(s.columns) > 1 && first.cells != nil {
		for _, row := range slices.Backward(s.above) {
			if spoiled := s.spoils(row); spoiled > 0 {
				return stray(row.line, "has only text, and the rest of column %d has none. If it is the header, set %s = %d; if it holds units, "+
					"set that to %d and give column_names_for_schema_inference", spoiled, s.skipLines.Name(), row.line-1, row.line)
			}
		}
	}
	isNull := func(c surveyedCell) bool { return c.null }
	if len(first.cells) > 2 && !slices.ContainsFunc(first.cells[1:], func(c surveyedCell) bool { return !c.null }) &&
		len(s.above) > 0 && !slices.ContainsFunc(s.above[0].cells, isNull) {
		return stray(first.line, "looks like a title: only its first column has a value. %s = %d skips it", s.skipLines.Name(), s.above[0].line-1)
	}
	return s.checkCommas()
}

func (s *survey) checkLast() error {
	label := slices.IndexFunc(s.last.cells, func(c surveyedCell) bool { return totalLabel.MatchString(c.text) })
	spoiled, summed, hasGap := s.spoils(s.last), 0, false
	for i, cell := range s.last.cells[:min(len(s.last.cells), len(s.columns))] {
		c := s.columns[i]
		number, _ := strconv.ParseFloat(cell.text, 64)
		const rounding = 1e-3
		if c.isTyped() && number != 0 && math.Abs(number-c.sum) <= rounding*math.Abs(number) && (label >= 0 || c.typed > 2) {
			summed = i + 1
		}
		hasGap = hasGap || i == 0 && cell.null && c.nulls == 0
	}
	switch {
	case summed > 0 && (label >= 0 || spoiled > 0 || hasGap):
		return stray(s.last.line, "looks like a total: in column %d it is the sum of the rows above. Remove it", summed)
	case spoiled > 0 && (label == spoiled-1 || !s.last.hasTyped()):
		return stray(s.last.line, "looks like a total or a note: the rest of column %d has no text. Remove it", spoiled)
	}
	return nil
}

// checkCommas refuses a column of numbers like 1,5 where the comma cannot be meant as a separator.
func (s *survey) checkCommas() error {
	if separated, ok := s.tokenizer.(*csv); !ok || separated.separator == ',' {
		return nil
	}
	for _, row := range s.above {
		s.count(row)
	}
	for i, c := range s.columns {
		if c.commas > 0 && c.commas == c.texts {
			return stray(c.firstComma, "has a number with a comma in column %d. For a decimal comma set %s = 1", i+1, decimalComma.Name())
		}
	}
	return nil
}
