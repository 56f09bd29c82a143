package external

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Relation is some files of a source whose Schema is known. It is plain data, and a copy with
// a share of the Files can be read by itself.
type Relation struct {
	Source Source
	Files  []File
}

// String implements [plan.Relation].
func (r *Relation) String() string { return fmt.Sprintf("%s files=%d", r.Source, len(r.Files)) }

// virtualColumns describe each row's file, unless the data has a column of that name.
var virtualColumns = column.Schema{
	{Name: "_path", Type: column.MustParseType("LowCardinality(String)")},
	{Name: "_file", Type: column.MustParseType("LowCardinality(String)")},
	{Name: "_size", Type: column.UInt64.WithNullable(true)},
	{Name: "_time", Type: column.DateTime.WithNullable(true)},
	{Name: "_etag", Type: column.MustParseType("LowCardinality(String)")},
}

// knownBeforeFetching is how many of the virtual columns a URL has before it is opened.
const knownBeforeFetching = 2

// describe returns the virtual columns, with a row for each file.
func (s Source) describe(files ...File) column.Batch {
	rows := column.NewBatchBuilder(nil, virtualColumns.Types(), len(files))
	for _, file := range files {
		_, name := path.Split(s.Path(file.Key))
		rows.Columns[0].AppendString(s.Path(file.Key))
		rows.Columns[1].AppendString(name)
		for i, number := range []int64{file.Size, file.Modified.Unix()} {
			if number < 0 {
				rows.Columns[2+i].AppendNull()
			} else {
				rows.Columns[2+i].AppendInt64(number)
			}
		}
		rows.Columns[4].AppendString(file.ETag)
	}
	rows.Rows = len(files)
	return rows.Batch()
}

// Table lists the files, and infers their columns unless the source has them.
func (f *Files) Table(ctx context.Context) (_ *bind.Table, err error) {
	var files []File
	for file, err := range f.List(ctx, "") {
		if err == nil {
			files = append(files, file)
		} else if !f.skips(err) {
			return nil, err
		}
	}
	if len(files) == 0 && f.Kind == S3 && requireMatch.Get(f.settings) {
		return nil, fault.New(fault.FileDoesntExist, "%s matches no file", f.Source)
	}
	source := *f.Source
	if source.Schema == nil {
		if source.Schema, err = f.Infer(ctx, files); err != nil {
			return nil, err
		}
	}
	return (&Relation{source, files}).Table(), nil
}

// Table returns the relation as a query sees it.
func (r *Relation) Table() *bind.Table {
	table := &bind.Table{Columns: bind.ColumnsOf(r.Source.Schema), Relation: r}
	for _, field := range virtualColumns {
		if r.Source.Schema.Index(field.Name) < 0 && r.Source.Kind != Inline {
			table.Columns = append(table.Columns, bind.Column{Name: field.Name, Type: field.Type, Kind: bind.Hidden})
		}
	}
	return table
}

// Open returns the rows and columns that a scan of the relation asks for, in the order of its files.
func (a Access) Open(ctx context.Context, r *Relation, scan *plan.Scan, session *function.Session, progress *job.Progress) (column.Source, error) {
	files, err := a.Connect(ctx, new(r.Source), session)
	if err != nil {
		return nil, err
	}
	return files.Scan(ctx, r, scan, format.ReadOptions{}, progress)
}

// Scan is [Access.Open] for a relation of these files. It fills in the options' columns and settings.
func (f *Files) Scan(ctx context.Context, r *Relation, scan *plan.Scan, options format.ReadOptions, progress *job.Progress) (column.Source, error) {
	options.Settings = f.settings
	whole, needed, places := options, options, []int{}
	whole.Schema = r.Source.Schema
	for i, field := range whole.Schema {
		if slices.ContainsFunc(scan.Columns, func(c plan.ScanColumn) bool { return c.Name == field.Name }) {
			needed.Schema, places = append(needed.Schema, field), append(places, i)
		} else {
			needed.Unread = append(needed.Unread, field)
		}
	}
	reading := &reading{f, whole, needed, places, progress}
	rows := newChain(ctx, r.matching(scan), reading.open)
	return exec.Narrow(rows, slices.Concat(needed.Schema, virtualColumns), scan)
}

// matching returns the files that the scan's conditions on virtual columns leave.
func (r *Relation) matching(scan *plan.Scan) []File {
	described := r.Source.describe(r.Files...)
	known := column.Batch{Columns: make([]*column.Vector, len(scan.Columns)), Rows: len(r.Files)}
	for i, c := range scan.Columns {
		at := virtualColumns.Index(c.Name)
		if at >= 0 && r.Source.Schema.Index(c.Name) < 0 && (r.Source.Kind != Web || at < knownBeforeFetching) {
			known.Columns[i] = described.Columns[at]
		}
	}
	conditions := slices.DeleteFunc(slices.Clone(scan.Filter), func(e *expr.Expr) bool {
		return e.Stability() == function.Volatile || slices.ContainsFunc(expr.Columns(e), func(i int) bool { return known.Columns[i] == nil })
	})
	if len(conditions) == 0 || len(r.Files) == 0 {
		return r.Files
	}
	rows, err := expr.NewEvaluator(conditions...).Select(nil, known)
	if err != nil {
		return r.Files // it may fail only on a row that passes the other conditions, so the scan decides
	}
	files := make([]File, len(rows))
	for i, row := range rows {
		files[i] = r.Files[row]
	}
	return files
}

// reading is how one scan reads each of its files.
type reading struct {
	files         *Files
	whole, needed format.ReadOptions
	places        []int // of the needed columns in the whole
	progress      *job.Progress
}

// open returns a file's needed columns, and then the virtual ones.
func (r *reading) open(ctx context.Context, file File) (column.Source, error) {
	rows, options := &fileRows{progress: r.progress, places: r.places}, r.whole
	layout, _, err := r.files.layoutOf(file.Key)
	if err == nil && layout.ByName && format.UseHeader.Get(options.Settings) && format.SkipUnknownFields.Get(options.Settings) {
		options, rows.places = r.needed, nil
	}
	if rows.Reader, err = r.files.Read(ctx, file, options); r.files.skips(err) {
		return column.SourceOf(), nil
	} else if err != nil {
		return nil, err
	}
	rows.virtual = r.files.describe(rows.File)
	r.progress.Add(job.RowsToRead, max(rows.Rows(), 0))
	return rows, nil
}

type fileRows struct {
	*Reader
	places   []int // nil if the reader gives only the needed columns
	virtual  column.Batch
	progress *job.Progress
}

func (r *fileRows) Cursor() column.Cursor {
	next := r.Reader.Cursor()
	return func(a *column.Arena) (column.Batch, int, error) {
		batch, sequence, err := next(a)
		if err != nil || batch.Rows == 0 {
			return column.Batch{}, sequence, err
		}
		r.progress.Add(job.RowsRead, int64(batch.Rows))
		r.progress.Add(job.BytesRead, int64(batch.Size()))
		if r.places != nil {
			batch = batch.Pick(r.places)
		}
		batch.Columns = slices.Clip(batch.Columns)
		for _, v := range r.virtual.Columns {
			batch.Columns = append(batch.Columns, v.Repeat(0, batch.Rows))
		}
		return batch, sequence, nil
	}
}
