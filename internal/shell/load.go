package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// LoadOptions say where files go.
type LoadOptions struct {
	// Table defaults to the first file's name, and Format to what each file's name implies.
	Table, Format string
	// OrderBy is the new table's sorting key.
	OrderBy string
	// Append loads into a table that exists. Without it such a table is an error, so that a command run twice doubles no row.
	Append bool
	// Settings, each as name=value, say how to read the files.
	Settings []string
}

// Load makes a table that fits the files, and inserts them one by one, each whole or not at all.
func (s *Shell) Load(ctx context.Context, paths []string, options LoadOptions) error {
	var values settings.Values
	for _, setting := range options.Settings {
		name, value, _ := strings.Cut(setting, "=")
		var err error
		if values, err = values.With(strings.TrimSpace(name), value); err != nil {
			return fmt.Errorf("--setting: %w", err)
		}
	}
	files := make([]*dataFile, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = inspect(path, options.Format, !options.Append, values); err != nil {
			return fmt.Errorf("%s: %s", printable(path), printableLines(err.Error()))
		}
	}
	table := sql.QuoteIdentifier(cmp.Or(options.Table, tableName(paths[0])))
	if !options.Append {
		if err := s.create(ctx, table, files, options.OrderBy); err != nil {
			return err
		}
	}
	for i, file := range files {
		err := s.upload(ctx, table, file, values)
		switch {
		case err == nil:
			continue
		case i > 0:
			fmt.Fprintf(s.err, "Loaded %s of %d. Load the rest with --append --table %s.\n", counted(int64(i), "file"), len(files), printable(table))
		case !options.Append:
			if s.execute(context.WithoutCancel(ctx), "DROP TABLE IF EMPTY "+table) == nil {
				fmt.Fprintf(s.err, "Dropped the empty table %s.\n", printable(table))
			}
		}
		return fmt.Errorf("%s: %w", printable(file.path), err)
	}
	return nil
}

// tableName makes web_logs of web-logs.csv.gz.
func tableName(path string) string {
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), "."), ".")
	return strings.NewReplacer("-", "_", " ", "_").Replace(stem)
}

func (s *Shell) execute(ctx context.Context, text string) error {
	return s.client.do(ctx, call{text: text, parameters: url.Values{"database": {s.database}}}, func(answer) error { return nil })
}

func (s *Shell) create(ctx context.Context, table string, files []*dataFile, orderBy string) error {
	var columns []string
	for _, field := range commonSchema(files) {
		columns = append(columns, "    "+sql.QuoteIdentifier(field.Name)+" "+field.Type.String())
	}
	key := "tuple()"
	if orderBy != "" {
		list, err := sql.ParseExpressionList(orderBy)
		if err != nil {
			return fmt.Errorf("--order-by: %w", err)
		}
		key = "(" + sql.FormatList(list) + ") SETTINGS allow_nullable_key = 1"
	}
	text := fmt.Sprintf("CREATE TABLE %s (\n%s\n) ENGINE = MergeTree ORDER BY %s", table, strings.Join(columns, ",\n"), key)
	if err := s.execute(ctx, text); fault.Is(err, fault.TableAlreadyExists) {
		return fmt.Errorf("the table %s exists: add to it with --append, or name another with --table", printable(table))
	} else if err != nil {
		return err
	}
	_, err := fmt.Fprintln(s.out, printableLines(text))
	return err
}

// commonSchema has the columns of all the files. One whose types have nothing in common is text.
func commonSchema(files []*dataFile) (all column.Schema) {
	for _, file := range files {
		for _, field := range file.schema {
			i := slices.IndexFunc(all, func(known column.Field) bool { return known.Name == field.Name })
			if i < 0 {
				all = append(all, field)
				continue
			}
			all[i].Type = commonType(all[i].Type, field.Type)
		}
	}
	return all
}

func commonType(a, b *column.Type) *column.Type {
	if common, err := cast.CommonType(a, b); err == nil {
		return common
	}
	// As in one file, whole numbers among fractions become fractions.
	if pair := []column.Kind{a.Kind, b.Kind}; slices.Contains(pair, column.KindFloat64) && slices.Contains(pair, column.KindInt64) {
		return column.Float64.WithNullable(a.Nullable || b.Nullable)
	}
	return column.String.WithNullable(true)
}

func (s *Shell) upload(ctx context.Context, table string, file *dataFile, values settings.Values) error {
	in, err := file.open()
	if err != nil {
		return err
	}
	defer in.Close()
	if file.schema != nil {
		names := format.Header(file.schema)
		for i, name := range names {
			names[i] = sql.QuoteIdentifier(name)
		}
		table += " (" + strings.Join(names, ", ") + ")"
	}
	// A key that first appears past the sample must not be dropped in silence.
	parameters := url.Values{"database": {s.database}, format.SkipUnknownFields.Name(): {"0"}}
	for name, value := range values {
		parameters.Set(name, value)
	}
	sent, name, started := &countingReader{Reader: in}, printable(file.path), time.Now()
	stopProgress := s.err.showProgress(ctx, func(context.Context) (int64, int64, string) { return sent.count.Load(), file.size, name })
	defer stopProgress()
	return s.client.do(ctx, call{
		text: "INSERT INTO " + table + " FORMAT " + file.format.Name, data: sent, encoding: file.compression,
		parameters: parameters,
	}, func(a answer) error {
		stopProgress()
		_, err := fmt.Fprintf(s.out, "%s: %s (%.1f s)\n", name, counted(a.written, "row"), time.Since(started).Seconds())
		return err
	})
}

type countingReader struct {
	io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}
