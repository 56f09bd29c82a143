package all_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/all"
	"github.com/eskerdb/esker/internal/settings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaOf(columns string) (schema column.Schema) {
	t := column.MustParseType("Tuple(" + columns + ")")
	for i, name := range t.Names {
		schema = append(schema, column.Field{Name: name, Type: t.Fields[i]})
	}
	return schema
}

// settingsOf takes settings as name=value, with spaces between.
func settingsOf(list string) (values settings.Values) {
	for pair := range strings.FieldsSeq(list) {
		name, text, _ := strings.Cut(pair, "=")
		values = must(values.With(name, text))
	}
	return values
}

func write(t testing.TB, name string, schema column.Schema, values settings.Values, batches ...column.Batch) []byte {
	t.Helper()
	var out bytes.Buffer
	w := must(must(format.Lookup(name)).NewWriter(&out, schema, format.WriteOptions{Settings: values}))
	for _, batch := range batches {
		if err := w.Write(batch); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(format.Statistics{}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// read gathers an input's rows through three cursors at once.
func read(name string, in io.Reader, options format.ReadOptions) (column.Batch, error) {
	source, err := must(format.Lookup(name)).NewReader(format.Input{Reader: in}, options)
	if err != nil {
		return column.Batch{}, err
	}
	defer source.Close()
	var (
		group   sync.WaitGroup
		mutex   sync.Mutex
		batches = map[int]column.Batch{}
		failure error
	)
	for range 3 {
		group.Go(func() {
			for next, done := source.Cursor(), false; !done; {
				batch, sequence, err := next(nil)
				mutex.Lock()
				if done = err != nil; !done {
					batches[sequence] = batch
				} else if !errors.Is(err, io.EOF) {
					failure = err
				}
				mutex.Unlock()
			}
		})
	}
	if group.Wait(); failure != nil {
		return column.Batch{}, failure
	}
	all := column.NewBatchBuilder(nil, options.BatchSchema().Types(), 0)
	for sequence := range len(batches) {
		all.Append(batches[sequence])
	}
	return all.Batch(), nil
}

// readAsValues returns an input's rows and masks in the format Values.
func readAsValues(t testing.TB, name string, in io.Reader, options format.ReadOptions) (string, error) {
	t.Helper()
	batch, err := read(name, in, options)
	if err != nil {
		return "", err
	}
	return string(write(t, "Values", options.BatchSchema(), nil, batch)), nil
}

// formats lists each format once, if it passes the test.
func formats(wanted func(*format.Format) bool) (names []string) {
	for _, name := range format.Names() {
		if f := must(format.Lookup(name)); f.Name == name && wanted(f) {
			names = append(names, name)
		}
	}
	return names
}

// keepsAnything reports whether a format gives back any rows that it wrote.
func keepsAnything(f *format.Format) bool {
	return f.Read != nil && f.Write != nil && !strings.Contains(f.Name, "Raw") && f.Name != "LineAsString"
}

func checkEqual(t *testing.T, schema column.Schema, got, want column.Batch) {
	t.Helper()
	if got.Rows != want.Rows {
		t.Fatalf("got %d rows, want %d", got.Rows, want.Rows)
	}
	for i, field := range schema {
		for row := range want.Rows {
			if a, b := got.Columns[i].Pack(nil, row), want.Columns[i].Pack(nil, row); !bytes.Equal(a, b) {
				t.Fatalf("row %d of %s %s: got %q, want %q", row, field.Name, field.Type, a, b)
			}
		}
	}
}
