package dynamic

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// declaredColumn is what the documents of a batch give a declared column. A nil one is empty.
type declaredColumn struct {
	scan   textcodec.Scanner
	values *column.Builder
	// marks has a mark of omission for each row of values; see [format.ReadOptions.Masked].
	marks []uint8
	// wanted, unless nil, is zero for the rows that have their value from elsewhere.
	wanted []uint8
}

func (f *Flattener) declaredAt(position int) *declaredColumn {
	if f.declared[position] == nil {
		t := f.table.columns[position].Type
		f.declared[position] = &declaredColumn{scan: textcodec.NewScanner(t, textcodec.JSON, f.codec), values: column.NewBuilder(nil, t, 0)}
	}
	return f.declared[position]
}

func (c *declaredColumn) truncate(rows int) {
	if c != nil {
		c.marks = c.marks[:min(rows, len(c.marks))]
		c.values.Truncate(len(c.marks))
	}
}

func (c *declaredColumn) reset() {
	if c.truncate(0); c != nil {
		c.wanted = nil
	}
}

// fill leaves exactly that many rows.
func (c *declaredColumn) fill(rows int) {
	if len(c.marks) > rows {
		c.truncate(rows)
	}
	for len(c.marks) < rows {
		c.values.AppendDefault()
		c.marks = append(c.marks, format.Absent)
	}
}

func (f *Flattener) declaredValue(l *leaf, text []byte, at, depth int) (end int, err error) {
	c := f.declaredAt(l.position)
	if c.wanted != nil && c.wanted[f.row] == 0 {
		return skip(text, at, depth)
	}
	c.fill(int(f.row))
	if t := c.values.Type(); jsonscan.IsNull(text, at) && (t.Nullable || f.codec.NullAsDefault) {
		c.values.AppendDefault()
		c.marks = append(c.marks, f.nullMark(t))
		return at + len("null"), nil
	}
	if end, err = c.scan(c.values, text, at); err == nil {
		c.marks = append(c.marks, 0)
		return end, nil
	}
	end, broken := skip(text, at, depth)
	if broken != nil {
		return end, broken
	}
	code := fault.CodeOf(err)
	if f.table.columns[l.position].Dynamic {
		code = fault.TypeMismatch
	}
	return at, fault.New(code, "Cannot read %.100q as %s for column %s: %v", bytes.Trim(text[at:end], `"`), c.values.Type(), l.path, err)
}

func (f *Flattener) nullMark(t *column.Type) uint8 {
	switch {
	case t.Nullable:
		return 0
	case f.NullsApart:
		return format.Cleared
	}
	return format.Absent
}

// Want limits the rows of the next batch in which the declared column at a position of the table
// is read from the document, to those where the mask is not zero.
func (f *Flattener) Want(position int, mask []uint8) { f.declaredAt(position).wanted = mask }

// Declared returns what the documents gave the declared column at a position of the table, and a
// mark for each row in which they gave nothing. Both are valid until the flattener is reset.
func (f *Flattener) Declared(position, rows int) (values *column.Vector, marks []uint8) {
	c := f.declaredAt(position)
	c.fill(rows)
	return c.values.Vector(), c.marks
}
