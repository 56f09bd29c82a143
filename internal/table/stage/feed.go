package stage

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/textcodec"
)

var nullAsDefault = settings.Bool("insert_null_as_default", true,
	"Let INSERT SELECT give a column's default for a NULL, if the column is not Nullable.")

// Input describes the batches that a [Feed] takes.
type Input struct {
	// Columns holds the position in the table of each of a batch's first columns, and Types their types there.
	Columns []int
	Types   []*column.Type
	// Masked lists, by their place in the batch, the columns that have a mask of omitted values.
	// The masks follow in this order.
	Masked []int
	// Flattened says that the documents are read through [Feed.Documents] as the batches are made.
	Flattened bool
	// Partial marks the input of a partial upsert, and Layered the rows that it makes, each of
	// which has several documents to read in turn.
	Partial, Layered bool
}

// Feed makes one input's rows whole, on all the threads of a plan, and hands them to a sink in order.
type Feed struct {
	// Rows and Bytes count what the sink has been given.
	Rows, Bytes int64
	// Also, if set, is given the stored columns of each batch, on the thread that brought it.
	Also exec.Consumer

	sink     *Sink
	input    Input
	casts    []cast.Converter // for each input column; nil where its type fits
	defaults []filling
	checks   []table.Constraint
	threads  []*feedThread
	// documents is nil unless the table has dynamic columns.
	documents *documents
}

// filling gives a column the values that the input does not.
type filling struct {
	position int
	value    *expr.Expr
	// given is the input's column, or -1 if it has none. Of a given one, only the rows are filled that
	// the batch's column mask marks, or with a mask of -1, that are NULL.
	given, mask int
}

// feedThread holds what only one thread may use.
type feedThread struct {
	defaults, checks []*expr.Evaluator
	keys             *expr.Evaluator
}

// NewFeed returns a feed of the sink. Feeds that are in use at once must be driven by one pipeline.
func (s *Sink) NewFeed(session *function.Session, input Input) (_ *Feed, err error) {
	f := &Feed{sink: s, threads: make([]*feedThread, s.Threads)}
	if len(input.Types) != len(input.Columns) {
		return nil, fault.New(fault.NumberOfColumnsDoesntMatch, "The SELECT gives %d columns, and the INSERT into %s takes %d",
			len(input.Types), s.Name, len(input.Columns))
	}
	if s.paths != nil {
		if f.documents, input, err = s.newDocuments(session, input); err != nil {
			return nil, err
		}
	}
	f.input, f.casts = input, make([]cast.Converter, len(input.Columns))
	for i, position := range input.Columns {
		if f.casts[i], err = newCast(session, input.Types[i], &s.Schema.Columns[position]); err != nil {
			return nil, err
		}
	}
	if f.checks, err = s.Schema.Checks(session); err != nil {
		return nil, err
	}
	return f, f.planDefaults(session)
}

// newCast returns the conversion of an input's values to a column's type, or nil if they have it.
func newCast(session *function.Session, from *column.Type, c *table.Column) (convert cast.Converter, err error) {
	switch {
	case c.Type.Equal(from):
	case nullAsDefault.Get(session.Settings):
		convert, err = cast.NewForInsert(from, c.Type, session.Settings)
	default:
		convert, err = cast.New(from, c.Type, session.Settings)
	}
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", c.Name, err)
	}
	return convert, nil
}

// converted applies what newCast returned.
func converted(a *column.Arena, convert cast.Converter, values *column.Vector, to *column.Type) (_ *column.Vector, err error) {
	if convert != nil {
		if values.IsCoded() {
			values = values.Flatten(a) // a dictionary may hold values that no row has, and that do not convert
		}
		if values, err = convert(a, values); err != nil {
			return nil, err
		}
	}
	return values.WithType(to), nil
}

func (f *Feed) planDefaults(session *function.Session) error {
	schema := f.sink.Schema
	order, err := schema.DefaultOrder(schema.StoredPositions())
	if err != nil {
		return err
	}
	for _, position := range order {
		if schema.Columns[position].Loose {
			continue
		}
		c, fill := &schema.Columns[position], filling{position: position, given: slices.Index(f.input.Columns, position), mask: -1}
		if at := slices.Index(f.input.Masked, fill.given); at >= 0 {
			fill.mask = len(f.input.Columns) + at
		}
		omits := fill.given < 0 || fill.mask >= 0 || f.input.Types[fill.given].Nullable && !c.Type.Nullable
		if !omits || fill.given >= 0 && c.Default == nil {
			continue
		}
		if fill.value, err = schema.Default(session, position); err != nil {
			return err
		}
		if fill.value == nil {
			fill.value = expr.Constant(column.Default(c.Type, 1))
		}
		f.defaults = append(f.defaults, fill)
	}
	return nil
}

func (f *Feed) thread(id int) *feedThread {
	if f.threads[id] == nil {
		t := &feedThread{keys: expr.NewEvaluator(f.sink.layout.keys...)}
		for _, fill := range f.defaults {
			t.defaults = append(t.defaults, expr.NewEvaluator(fill.value))
		}
		for _, constraint := range f.checks {
			t.checks = append(t.checks, expr.NewEvaluator(constraint.Check))
		}
		f.threads[id] = t
	}
	return f.threads[id]
}

// Consume is an [exec.Consumer].
func (f *Feed) Consume(t *exec.Thread, given column.Batch) error {
	thread := f.thread(t.ID)
	var flattener *dynamic.Flattener
	if f.documents != nil {
		flattener = f.documents.flattener(t.Arena)
		defer flattener.Reset()
	}
	_, rows, err := f.complete(t, flattener, given)
	if err != nil {
		return err
	}
	refusal, err := f.check(t.Arena, thread, rows)
	var extended column.Batch
	if err == nil && refusal == nil {
		extended, err = f.sink.layout.extend(t.Arena, thread.keys, rows)
	}
	if err == nil && refusal == nil && f.Also != nil {
		err = f.Also(t, f.documents.withDocument(t.Arena, flattener, rows))
	}
	if err != nil || refusal != nil {
		return f.refuse(t, refusal, err)
	}
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	if flattener != nil {
		bytes, err := f.sink.collect(flattener, rows.Rows, f.Rows, !f.sink.Discards)
		if f.Bytes += int64(bytes); err != nil {
			return err
		}
	}
	f.Rows, f.Bytes = f.Rows+int64(rows.Rows), f.Bytes+int64(rows.Size())
	return f.sink.add(extended)
}

// refuse returns an error, or else words a refusal once the rows before its batch are counted.
func (f *Feed) refuse(t *exec.Thread, refusal refusal, err error) error {
	if err == nil {
		err = t.AwaitTurn()
	}
	if err != nil {
		return err
	}
	return refusal(f.Rows)
}

// complete returns a batch of the input with what its documents add, and its stored columns.
func (f *Feed) complete(t *exec.Thread, flattener *dynamic.Flattener, given column.Batch) (_, _ column.Batch, err error) {
	if flattener != nil {
		var refusal refusal
		if given, refusal, err = f.documents.read(t.Arena, flattener, given); err != nil || refusal != nil {
			return given, given, f.refuse(t, refusal, err)
		}
	}
	rows, err := f.storedColumns(t, flattener, given)
	return given, rows, err
}

func (f *Feed) storedColumns(t *exec.Thread, flattener *dynamic.Flattener, given column.Batch) (_ column.Batch, err error) {
	a, thread, schema := t.Arena, f.thread(t.ID), f.sink.Schema
	rows := column.Batch{Columns: make([]*column.Vector, len(schema.Columns)), Rows: given.Rows}
	for i, position := range f.input.Columns {
		c := &schema.Columns[position]
		if rows.Columns[position], err = converted(a, f.casts[i], given.Columns[i], c.Type); err != nil {
			return rows, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	if flattener != nil {
		f.documents.loosen(a, flattener, rows)
	}
	for i, fill := range f.defaults {
		if rows.Columns[fill.position], err = fill.run(a, thread.defaults[i], given, rows); err != nil {
			return rows, fmt.Errorf("the default of column %s: %w", schema.Columns[fill.position].Name, err)
		}
	}
	rows.Columns = rows.Columns[:schema.Stored]
	return rows, nil
}

// run computes the default only for the rows that need it, as it may fail on others.
func (fill filling) run(a *column.Arena, evaluator *expr.Evaluator, given, rows column.Batch) (*column.Vector, error) {
	had, needing := rows.Columns[fill.position], rows
	var omitted []uint32
	if fill.given >= 0 {
		if fill.mask >= 0 {
			omitted = column.Selected(a, given.Columns[fill.mask].Truth(a))
		} else {
			omitted = column.Selected(a, column.AnyNull(a, given.Columns[fill.given]))
		}
		if len(omitted) == 0 {
			return had, nil
		}
		needing = column.Batch{Columns: make([]*column.Vector, len(rows.Columns)), Rows: len(omitted)}
		for _, position := range expr.Columns(fill.value) {
			needing.Columns[position] = rows.Columns[position].Gather(a, omitted)
		}
	}
	values, err := evaluator.Run(a, needing)
	if err != nil {
		return nil, err
	}
	if needing.Rows == rows.Rows {
		return values[0].WithType(fill.value.Type), nil
	}
	places := column.Sequence(a, rows.Rows)
	for i, row := range omitted {
		places[row] = uint32(rows.Rows + i)
	}
	return column.Concat(a, had.Type, had, values[0]).Gather(a, places), nil
}

// refusal words the error about a row of a batch, given how many rows came before the batch.
type refusal func(before int64) error

// check returns the refusal of a row that the table may not hold, or nil if there is none.
func (f *Feed) check(a *column.Arena, thread *feedThread, rows column.Batch) (refusal, error) {
	for i, constraint := range f.checks {
		values, err := thread.checks[i].Run(a, rows)
		if err != nil {
			return nil, fmt.Errorf("constraint %s: %w", constraint.Name, err)
		}
		if row := bytes.IndexByte(values[0].Truth(a), 0); row >= 0 {
			return func(before int64) error {
				return fault.New(fault.ViolatedConstraint, "Row %d violates the constraint %s of table %s: %s does not hold for %s",
					before+int64(row)+1, constraint.Name, f.sink.Name, constraint.Text, f.show(rows, row, constraint.Check))
			}, nil
		}
	}
	if flag := f.sink.Schema.IsDeleted; flag != nil {
		if row := slices.IndexFunc(rows.Columns[flag.Index].Flatten(a).Raw(), func(value byte) bool { return value > 1 }); row >= 0 {
			return func(before int64) error {
				return fault.New(fault.IncorrectData, "Row %d has %s, but that column takes only 0 or 1", before+int64(row)+1, f.show(rows, row, flag))
			}, nil
		}
	}
	return nil, nil
}

// show lists the values that an expression reads of a row.
func (f *Feed) show(rows column.Batch, row int, e *expr.Expr) string {
	var shown []string
	for _, position := range expr.Columns(e) {
		c := &f.sink.Schema.Columns[position]
		values, at := rows.Columns[position].Resolve(row)
		text := textcodec.NewPrinter(c.Type, textcodec.Quoted, textcodec.NewOptions(nil))(nil, values, at)
		shown = append(shown, fmt.Sprintf("%s = %.100s", c.Name, text))
	}
	return strings.Join(shown, ", ")
}
