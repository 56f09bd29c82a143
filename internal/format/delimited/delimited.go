// Package delimited holds the formats whose rows are fields between separators: the TabSeparated,
// CSV and CustomSeparated families and TSKV, and those of one field: LineAsString and RawBLOB.
// A dialect cuts a row into fields; one reader and one writer serve them all.
package delimited

import (
	"io"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

const tabSeparatedType = "text/tab-separated-values; charset=UTF-8"

// field is one value as it stands in the input; in CSV, without its quotes and padding.
type field struct {
	text    []byte
	at      int
	quoted  bool
	doubled bool // it has quotes inside, each written twice
}

// tokenizer cuts rows into fields.
type tokenizer interface {
	split(data []byte, final bool) (end, rows int, err error)
	// row appends the fields of the row at text[at].
	row(fields []field, text []byte, at int) (_ []field, next int, bad *rowio.Fault)
}

// dialect is a family of formats under some settings.
type dialect struct {
	tokenizer
	style textcodec.Style
	codec *textcodec.Options
	family

	before, rowStart, separator, rowEnd, between, after string
	// others are the tokenizers to try if the header makes no sense to the first.
	others       []tokenizer
	emptyOmits   bool
	decimalComma bool
}

// family holds the settings that each family has under its own name.
type family struct {
	detectHeader, variableFields settings.Setting[bool]
	skipLines                    settings.Setting[int64]
}

func declareFamily(prefix, name string) family {
	return family{
		settings.Bool(prefix+"detect_header", true, "Take a first row of "+name+" that names the columns as a header."),
		settings.Bool(prefix+"allow_variable_number_of_columns", false, "Let rows of "+name+" have extra fields, or lack the last ones."),
		settings.Int(prefix+"skip_first_lines", 0, "How many lines to skip at the start of "+name+"."),
	}
}

type newDialect func(settings.Values) (*dialect, error)

func init() {
	register(tabSeparated(textcodec.Escaped), tabSeparatedType, []string{"tsv", "tab"}, "TabSeparated", "TSV")
	register(tabSeparated(textcodec.Raw), tabSeparatedType, nil, "TabSeparatedRaw", "TSVRaw", "Raw")
	register(commaSeparated, "text/csv; charset=UTF-8", []string{"csv"}, "CSV")
	register(customSeparated, format.PlainText, nil, "CustomSeparated")
}

func register(open newDialect, contentType string, extensions []string, name string, aliases ...string) {
	for _, heading := range format.Headings {
		f := format.Format{
			Name: name + heading.String(), ContentType: contentType, ByName: heading > format.NoHeading,
			Read: func(in format.Input, options format.ReadOptions) (column.Source, error) {
				return read(open, heading, in, options)
			},
			Write: func(out io.Writer, schema column.Schema, options format.WriteOptions) (format.Writer, error) {
				d, err := open(options.Settings)
				if err != nil {
					return nil, err
				}
				return d.layout(schema, heading).Writer(out), nil
			},
			Infer: func(in format.Input, values settings.Values) (column.Schema, error) {
				return inferSchema(open, heading, in, values)
			},
		}
		for _, alias := range aliases {
			f.Aliases = append(f.Aliases, alias+heading.String())
		}
		presence := "present"
		if heading == format.NoHeading {
			f.Extensions, presence = extensions, "absent"
		}
		if name == "CSV" {
			f.ContentType += "; header=" + presence
		}
		format.Register(f)
	}
}

func (d *dialect) layout(schema column.Schema, heading format.Heading) rowio.Layout {
	header := []byte(d.before)
	for _, texts := range heading.Rows(d.leaves(schema)) {
		header = rowio.JoinText(append(header, d.rowStart...), texts, d.codec.TextAppender(d.style), d.separator)
		header = append(header, d.rowEnd+d.between...)
	}
	layout := rowio.Layout{
		Header: string(header), Between: d.between, AfterRows: d.after,
		Row: rowio.Join(d.rowStart, nil, rowio.Printers(schema, d.style, d.codec), d.separator, d.rowEnd),
	}
	if _, isCustom := d.tokenizer.(*custom); !isCustom {
		layout.Totals = layout.Row.Around(d.rowEnd, "")
	}
	return layout
}

// spreads reports whether a value takes a field for each of its own, as a Tuple does in CSV.
func (d *dialect) spreads(t *column.Type) bool {
	return d.style == textcodec.CSV && t.Kind == column.KindTuple && len(t.Fields) > 0
}

// leaves returns a column for each field of a row.
func (d *dialect) leaves(schema column.Schema) (leaves column.Schema) {
	for _, whole := range schema {
		if !d.spreads(whole.Type) {
			leaves = append(leaves, whole)
			continue
		}
		for i, t := range whole.Type.Fields {
			name := strconv.Itoa(i + 1)
			if whole.Type.Names != nil {
				name = whole.Type.Names[i]
			}
			leaves = append(leaves, d.leaves(column.Schema{{Name: whole.Name + "." + name, Type: t}})...)
		}
	}
	return leaves
}
