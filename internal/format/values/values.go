// Package values holds the formats that are SQL text: Values, and SQLInsert for output.
package values

import (
	"io"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	tableName   = settings.Text("output_format_sql_insert_table_name", "table", "The table that SQLInsert's statements name.")
	batchSize   = settings.Int("output_format_sql_insert_max_batch_size", 65409, "The most rows in one statement of SQLInsert.")
	withColumns = settings.Bool("output_format_sql_insert_include_column_names", true, "List the columns in SQLInsert's statements.")
)

func init() {
	format.Register(format.Format{Name: "Values", ContentType: format.PlainText, Read: read, Write: write, Infer: inferSchema})
	format.Register(format.Format{Name: "SQLInsert", Extensions: []string{"sql"}, ContentType: format.PlainText, Write: writeInserts})
}

func rowPrinter(schema column.Schema, separator string, options format.WriteOptions) rowio.RowPrinter {
	return rowio.Join("(", nil, rowio.Printers(schema, textcodec.Quoted, textcodec.FormatOptions(options.Settings)), separator, ")")
}

func write(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	return rowio.Layout{Row: rowPrinter(schema, ",", options), Between: ","}.Writer(out), nil
}

var nameEscapes = strings.NewReplacer(`\`, `\\`, "`", "\\`")

func appendName(dst, name []byte) []byte {
	return append(dst, "`"+nameEscapes.Replace(string(name))+"`"...)
}

func writeInserts(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
	start := "INSERT INTO " + tableName.Get(options.Settings)
	if withColumns.Get(options.Settings) {
		start += " (" + string(rowio.JoinText(nil, format.Header(schema), appendName, ", ")) + ")"
	}
	start += " VALUES "
	tuple, limit, written := rowPrinter(schema, ", ", options), max(batchSize.Get(options.Settings), 1), int64(0)
	return rowio.Layout{
		Row: func(dst []byte, batch column.Batch, row int) []byte {
			switch written++; {
			case written == 1:
				dst = append(dst, start...)
			case (written-1)%limit == 0:
				dst = append(append(dst, ";\n"...), start...)
			default:
				dst = append(dst, ", "...)
			}
			return tuple(dst, batch, row)
		},
		Footer: func(dst []byte, rows int64, _ format.Statistics) []byte {
			if rows == 0 {
				return dst
			}
			return append(dst, ";\n"...)
		},
	}.Writer(out), nil
}
