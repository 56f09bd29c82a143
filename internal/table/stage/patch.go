package stage

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/format"
)

// PatchReader reads the input of a partial upsert, in place of [Feed.Consume].
type PatchReader struct {
	// Given lists the columns that the input may set, but for the loose ones.
	Given []int
	// Types describes the batches: the stored columns as a new row would have them, a mark for each
	// of Given, and with dynamic columns the documents that set the loose ones, which have no values.
	Types []*column.Type

	feed   *Feed
	marked bool
}

// NewPatchReader returns the reader. Unless marked, every row sets all the columns that the input lists.
func (f *Feed) NewPatchReader(marked bool) *PatchReader {
	schema, r := f.sink.Schema, &PatchReader{feed: f, marked: marked}
	r.Given = slices.DeleteFunc(slices.Clone(f.input.Columns), func(position int) bool {
		return schema.Columns[position].Loose || position == schema.Document
	})
	r.Types = slices.Concat(f.sink.layout.types[:schema.Stored], slices.Repeat([]*column.Type{column.UInt8}, len(r.Given)))
	if f.documents != nil {
		r.Types = append(r.Types, column.String)
	}
	return r
}

// Read returns what a batch of the input sets, once it is that batch's turn.
func (r *PatchReader) Read(t *exec.Thread, given column.Batch) (column.Batch, error) {
	f := r.feed
	var flattener *dynamic.Flattener
	if f.documents != nil {
		flattener = f.documents.flattener(t.Arena)
		defer flattener.Reset()
	}
	read, rows, err := f.complete(t, flattener, given)
	if err == nil {
		err = t.AwaitTurn()
	}
	if err != nil {
		return rows, err
	}
	for _, position := range r.Given {
		rows.Columns = append(rows.Columns, f.input.marks(read, position, r.marked || flattener != nil && f.documents.text >= 0))
	}
	if flattener != nil {
		// The types are decided now, while a clash can still be traced to a row of the input.
		if _, err := f.sink.collect(flattener, rows.Rows, f.Rows, false); err != nil {
			return rows, err
		}
		f.Rows += int64(rows.Rows)
		for _, position := range f.sink.layout.loose {
			rows.Columns[position] = column.FromFields(placeholder, rows.Rows, nil)
		}
		documents, err := r.documents(t.Arena, given)
		// The flattener is about to reuse the memory of the declared columns.
		return column.Batch{Columns: append(rows.Columns, documents), Rows: rows.Rows}.Keep(t.Arena), err
	}
	return rows, nil
}

// marks returns a batch's mask of omitted values for the column at a position, if it has one that counts.
func (in Input) marks(batch column.Batch, position int, counts bool) *column.Vector {
	if at := slices.Index(in.Masked, slices.Index(in.Columns, position)); at >= 0 && counts {
		return batch.Columns[len(in.Columns)+at]
	}
	return format.UniformMask(0, batch.Rows)
}

// documents returns each row's document, followed by one with the loose columns that the input sets.
func (r *PatchReader) documents(a *column.Arena, given column.Batch) (*column.Vector, error) {
	f, d := r.feed, r.feed.documents
	var setters []dynamic.Setter
	for i, position := range d.input.Columns {
		if c := &f.sink.Schema.Columns[position]; c.Loose && !c.Hidden {
			values, err := converted(a, f.casts[slices.Index(f.input.Columns, position)], given.Columns[i], c.Type)
			if err != nil {
				return nil, err
			}
			setters = append(setters, dynamic.Setter{Path: c.Name, Values: values, Marks: d.input.marks(given, position, r.marked)})
		}
	}
	out := column.NewBuilder(a, column.String, given.Rows)
	for row := range given.Rows {
		text := out.Buffer()
		if d.text >= 0 && given.Columns[d.text].Type.IsString() && !given.Columns[d.text].IsNull(row) {
			text = append(text, given.Columns[d.text].Bytes(row)...)
		}
		out.EndString(dynamic.AppendSetters(text, setters, row))
	}
	return out.Vector(), nil
}
