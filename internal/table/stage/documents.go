package stage

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/textcodec"
)

// documents is the first step of a feed whose table has dynamic columns. If the input has documents,
// it flattens them, and turns each batch into one that has every declared column, with a mask.
type documents struct {
	sink   *Sink
	codec  *textcodec.Options
	input  Input
	maxRow int
	// text is the place of the documents in the input, or -1.
	text     int
	declared []declared
	// passed lists the places of the input's other columns.
	passed []int

	// Each thread has an arena, which is all that a format's reader knows of it.
	mu         sync.Mutex
	flatteners map[*column.Arena]*dynamic.Flattener
	held       map[*dynamic.Flattener]*memory.Holding
}

// declared is a column that documents can fill.
type declared struct {
	position int
	// given and mask are its places in the input's batches, or -1.
	given, mask int
	convert     cast.Converter
}

// newDocuments returns the step, and describes the batches that it makes.
func (s *Sink) newDocuments(session *function.Session, input Input) (d *documents, output Input, err error) {
	d = &documents{
		sink: s, codec: textcodec.FormatOptions(session.Settings), input: input, maxRow: format.MaxRowSize(session.Settings),
		text: slices.Index(input.Columns, s.Schema.Document), flatteners: map[*column.Arena]*dynamic.Flattener{},
		held: map[*dynamic.Flattener]*memory.Holding{},
	}
	if d.text < 0 {
		return d, input, nil
	}
	if t := input.Types[d.text]; !t.IsString() && t.Kind != column.KindNothing {
		return nil, output, fault.New(fault.TypeMismatch, "Column %s takes a document as a String, and is given %s", dynamic.DocumentColumn, t)
	}
	output = input
	output.Columns, output.Types, output.Masked = nil, nil, nil
	for position, c := range s.Schema.Columns {
		if s.Schema.Paths.RoleOf(position) != dynamic.Declared {
			continue
		}
		next := declared{position: position, given: slices.Index(input.Columns, position), mask: -1}
		if at := slices.Index(input.Masked, next.given); at >= 0 {
			next.mask = len(input.Columns) + at
		}
		if next.given >= 0 {
			if next.convert, err = newCast(session, input.Types[next.given], &c); err != nil {
				return nil, output, err
			}
		}
		output.Masked, d.declared = append(output.Masked, len(output.Columns)), append(d.declared, next)
		output.Columns, output.Types = append(output.Columns, position), append(output.Types, c.Type)
	}
	for i, position := range input.Columns {
		if s.Schema.Paths.RoleOf(position) != dynamic.Declared {
			output.Columns, output.Types, d.passed = append(output.Columns, position), append(output.Types, input.Types[i]), append(d.passed, i)
		}
	}
	return d, output, nil
}

func (d *documents) flattener(a *column.Arena) *dynamic.Flattener {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.flatteners[a] == nil {
		d.flatteners[a] = dynamic.NewFlattener(d.sink.Schema.Paths, d.codec)
		d.flatteners[a].NullsApart = d.input.Partial
		d.held[d.flatteners[a]] = &memory.Holding{Budget: d.sink.Budget}
	}
	return d.flatteners[a]
}

// charge counts a flattener against the budget, until the job ends.
func (d *documents) charge(flattener *dynamic.Flattener) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held[flattener].ResizeScratch(flattener.Size())
}

// Documents is the [format.ReadOptions.Documents] of an input that is [Input.Flattened].
func (f *Feed) Documents(a *column.Arena) format.DocumentReader { return f.documents.flattener(a) }

// read returns the batch that the rest of the feed takes, and leaves the loose columns in the flattener.
func (d *documents) read(a *column.Arena, flattener *dynamic.Flattener, given column.Batch) (out column.Batch, _ refusal, err error) {
	if d.text < 0 {
		return given, nil, nil
	}
	omitted := make([][]uint8, len(d.declared))
	for i, c := range d.declared {
		if c.given >= 0 {
			omitted[i] = d.omitted(a, c, given)
			flattener.Want(c.position, omitted[i])
		}
	}
	if !d.input.Flattened {
		if refusal := d.flatten(flattener, given.Columns[d.text]); refusal != nil {
			return out, refusal, nil
		}
	}
	if err := d.charge(flattener); err != nil {
		return out, nil, err
	}
	out.Rows = given.Rows
	masks := make([]*column.Vector, len(d.declared))
	for i, c := range d.declared {
		values, marks, err := d.combine(a, flattener, c, given, omitted[i])
		if err != nil {
			return out, nil, fmt.Errorf("column %s: %w", d.sink.Schema.Columns[c.position].Name, err)
		}
		out.Columns, masks[i] = append(out.Columns, values), column.FromValues(column.UInt8, marks)
	}
	out.Columns = slices.Concat(out.Columns, given.Pick(d.passed).Columns, masks)
	return out, nil, nil
}

// omitted marks the rows in which the input gives a column no value.
func (d *documents) omitted(a *column.Arena, c declared, given column.Batch) []uint8 {
	if c.mask >= 0 {
		return given.Columns[c.mask].Truth(a)
	}
	if nulls := column.AnyNull(a, given.Columns[c.given]); nulls != nil && !d.sink.Schema.Columns[c.position].Type.Nullable {
		return nulls
	}
	return column.AllocZeroed[uint8](a, given.Rows)
}

func (d *documents) flatten(flattener *dynamic.Flattener, texts *column.Vector) refusal {
	for row := 0; row < texts.Len() && texts.Type.IsString(); row++ {
		var err error
		switch text := texts.Bytes(row); {
		case texts.IsNull(row):
		case d.input.Layered:
			err = flattener.ReadLayers(text, row)
		case len(text) > d.maxRow:
			err = fault.New(fault.IncorrectData, "it has %d bytes, and %s allows %d", len(text), format.RowSize.Name(), d.maxRow)
		default:
			err = flattener.ReadText(text, row)
		}
		if err != nil {
			return func(before int64) error {
				return fmt.Errorf("Cannot read the document in %s: %w (at row %d)", dynamic.DocumentColumn, err, before+int64(row)+1) //nolint:staticcheck // a sentence for users
			}
		}
	}
	return nil
}

// combine returns a declared column's values, the input's where it has any and else the documents', and their mask.
func (d *documents) combine(a *column.Arena, flattener *dynamic.Flattener, c declared, given column.Batch, omitted []uint8) (*column.Vector, []uint8, error) {
	if c.given < 0 {
		values, marks := flattener.Declared(c.position, given.Rows)
		return values, marks, nil
	}
	values, err := converted(a, c.convert, given.Columns[c.given], d.sink.Schema.Columns[c.position].Type)
	if err != nil || bytes.IndexByte(omitted, 1) < 0 {
		return values, omitted, err
	}
	found, marks := flattener.Declared(c.position, given.Rows)
	places := column.Sequence(a, given.Rows)
	for row, isOmitted := range omitted {
		places[row], marks[row] = places[row]+uint32(isOmitted)*uint32(given.Rows), marks[row]*isOmitted
	}
	return column.Concat(a, values.Type, values, found).Gather(a, places), marks, nil
}

// loosen moves the loose columns that the input gave to the flattener, and fills the places of all.
func (d *documents) loosen(a *column.Arena, flattener *dynamic.Flattener, rows column.Batch) {
	schema, empty := d.sink.Schema, column.FromFields(placeholder, rows.Rows, nil)
	for position := range schema.Stored {
		if !schema.Columns[position].Loose {
			continue
		}
		if given := rows.Columns[position]; given != nil {
			flattener.Override(a, position, given)
		}
		if rows.Columns[position] = empty; d.sink.paths.readers[position] != "" {
			rows.Columns[position] = flattener.Column(a, position, rows.Rows)
		}
	}
}

// withDocument returns stored columns and, if they are shared, the documents that they make.
func (d *documents) withDocument(a *column.Arena, flattener *dynamic.Flattener, rows column.Batch) column.Batch {
	if d == nil {
		return rows
	}
	texts := column.Default(column.String, rows.Rows)
	if d.sink.paths.sharesDocument {
		var assembler dynamic.Assembler
		assembler.Start(rows.Rows)
		for position, v := range rows.Columns {
			if d.sink.Schema.Paths.RoleOf(position) == dynamic.Declared {
				assembler.Add(a, d.sink.Schema.Columns[position].Name, v)
			}
		}
		assembler.AddFlattened(flattener)
		texts = assembler.Finish(a)
	}
	return column.Batch{Columns: append(slices.Clip(rows.Columns), texts), Rows: rows.Rows}
}
