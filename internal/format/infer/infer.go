// Package infer works out column types from text, as ClickHouse does. A [Table] takes what
// [Table.Field], [Table.Literal] and [Table.JSON] guess for each value, and gives the schema.
//
// Until then a guess is a [column.Type] in which Nothing means not yet known, Nullable that a NULL
// was seen, Int8 a negative integer and Int64 one that UInt64 holds too.
package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

var (
	maxRows  = settings.Int("input_format_max_rows_to_read_for_schema_inference", 25000, "The most rows to infer a schema from.")
	maxBytes = settings.Int("input_format_max_bytes_to_read_for_schema_inference", 32<<20, "The most bytes to infer a schema from.")
	nullable = settings.Choice("schema_inference_make_columns_nullable",
		"Make inferred columns Nullable: 1 or 3 always, 0 never, 2 or auto where a NULL was seen.", "3", "0", "1", "2", "auto", "true", "false")
	hints       = settings.Text("schema_inference_hints", "", "Types for some inferred columns, as in 'id UInt32, day Date'.")
	columnNames = settings.Text("column_names_for_schema_inference", "", "Names for columns that the data does not name, with commas between.")
	integers    = settings.Bool("input_format_try_infer_integers", true, "Infer Int64, not Float64, for whole numbers.")
	dates       = settings.Bool("input_format_try_infer_dates", true, "Infer Date from text.")
	times       = settings.Bool("input_format_try_infer_datetimes", true, "Infer DateTime and DateTime64 from text.")
	exponents   = settings.Bool("input_format_try_infer_exponent_floats", false, "Infer Float64 from text such as 1e5 outside JSON.")
)

// Table gathers the guesses for a sample of rows.
type Table struct {
	values settings.Values
	json   bool // any value can be read as a String, at any depth
	names  []string
	places map[string]int
	types  []*column.Type
	rows   int64
	size   int64
}

// New returns an empty table, for a JSON format or another.
func New(values settings.Values, json bool) *Table {
	return &Table{values: values, json: json, places: map[string]int{}}
}

// EndRow counts a row of that many bytes, and reports whether more are wanted.
func (t *Table) EndRow(size int) bool {
	t.rows, t.size = t.rows+1, t.size+int64(size)
	return t.rows < maxRows.Get(t.values) && t.size < maxBytes.Get(t.values)
}

// Add takes a guess for the column at a position.
func (t *Table) Add(i int, guess *column.Type) {
	for len(t.types) <= i {
		t.types = append(t.types, column.Nothing)
	}
	merged := t.merge(t.types[i], guess)
	if merged == nil {
		merged = column.String.WithNullable(t.types[i].Nullable || guess.Nullable)
	}
	t.types[i] = merged
}

// AddNamed takes a guess for the column of a name.
func (t *Table) AddNamed(name string, guess *column.Type) {
	i, ok := t.places[name]
	if !ok {
		i = len(t.names)
		t.names, t.places[name] = append(t.names, name), i
	}
	t.Add(i, guess)
}

// SetNames names the columns in order.
func (t *Table) SetNames(names []string) {
	if t.names = names; len(names) > 0 {
		t.Add(len(names)-1, column.Nothing)
	}
}

// AllText reports whether every column so far would be a String.
func (t *Table) AllText() bool {
	return !slices.ContainsFunc(t.types, func(guess *column.Type) bool { return !IsText(guess) })
}

// IsText reports whether a guess would be a String.
func IsText(guess *column.Type) bool {
	return guess.Kind == column.KindString || guess.Kind == column.KindNothing
}

// Schema returns the columns. Those without names are c1, c2 and so on.
func (t *Table) Schema() (column.Schema, error) {
	names := t.names
	if given := columnNames.Get(t.values); names == nil && given != "" {
		names = strings.Split(strings.ReplaceAll(given, ", ", ","), ",")
	}
	hinted, err := column.ParseType("Tuple(" + hints.Get(t.values) + ")")
	if err != nil {
		return nil, fault.New(fault.BadArguments, "Cannot read %s: %w", hints.Name(), err)
	}
	schema := make(column.Schema, len(t.types))
	for i, guess := range t.types {
		schema[i] = column.Field{Name: "c" + strconv.Itoa(i+1), Type: t.finish(guess)}
		if i < len(names) && (names[i] != "" || t.json) {
			schema[i].Name = names[i]
		}
		if hint := slices.Index(hinted.Names, schema[i].Name); hint >= 0 {
			schema[i].Type = hinted.Fields[hint]
		}
	}
	return schema, nil
}

func (t *Table) finish(guess *column.Type) *column.Type {
	switch guess.Kind {
	case column.KindArray:
		return column.ArrayOf(t.finish(guess.Elem))
	case column.KindMap:
		return column.MapOf(t.finish(guess.Elem.Fields[0]).Base(), t.finish(guess.Elem.Fields[1]))
	case column.KindTuple:
		if len(guess.Fields) > 0 {
			return t.finishTuple(guess)
		}
	}
	final := guess
	switch guess.Kind {
	case column.KindNothing, column.KindTuple:
		final = column.String
	case column.KindInt8:
		final = column.Int64
	}
	switch nullable.Get(t.values) {
	case "0", "false":
		return final.WithNullable(false)
	case "2", "auto":
		return final.WithNullable(guess.Nullable)
	}
	return final.WithNullable(true)
}

func (t *Table) finishTuple(guess *column.Type) *column.Type {
	names, fields := slices.Sorted(slices.Values(guess.Names)), make([]*column.Type, len(guess.Fields))
	for i, field := range guess.Fields {
		if names != nil {
			i, _ = slices.BinarySearch(names, guess.Names[i])
		}
		fields[i] = t.finish(field)
	}
	return column.NamedTupleOf(names, fields)
}

// Each of these lists widens from left to right.
var (
	numberKinds = []column.Kind{column.KindBool, column.KindInt64, column.KindInt8, column.KindUInt64, column.KindFloat64}
	timeKinds   = []column.Kind{column.KindDate, column.KindDateTime, column.KindDateTime64, column.KindString}
)

// merge returns the guess that holds both, or nil.
func (t *Table) merge(a, b *column.Type) *column.Type {
	merged := t.mergeValues(a, b)
	if merged == nil && t.json {
		merged = column.String
	}
	if merged == nil {
		return nil
	}
	return merged.WithNullable(a.Nullable || b.Nullable)
}

func (t *Table) mergeValues(a, b *column.Type) *column.Type {
	either := func(kind column.Kind) bool { return a.Kind == kind || b.Kind == kind }
	switch {
	case a.Kind == column.KindNothing:
		return b
	case b.Kind == column.KindNothing || a.Kind == b.Kind && a.CanBeNullable():
		return a
	case a.Kind == b.Kind:
		return t.mergeComposites(a, b)
	case either(column.KindInt8) && either(column.KindUInt64), either(column.KindBool) && !t.json:
		return nil
	}
	for _, kinds := range [][]column.Kind{numberKinds, timeKinds} {
		if i, j := slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind); i > j && j >= 0 {
			return a
		} else if j > i && i >= 0 {
			return b
		}
	}
	return nil
}

func (t *Table) mergeComposites(a, b *column.Type) *column.Type {
	if a.Elem != nil {
		elem := t.merge(a.Elem, b.Elem)
		if elem == nil {
			return nil
		}
		return &column.Type{Kind: a.Kind, Elem: elem}
	}
	if !t.json && len(a.Fields) != len(b.Fields) {
		return nil
	}
	merged := column.NamedTupleOf(slices.Clone(a.Names), slices.Clone(a.Fields))
	for i, field := range b.Fields {
		if t.json {
			t.addField(merged, b.Names[i], field)
		} else if merged.Fields[i] = t.merge(a.Fields[i], field); merged.Fields[i] == nil {
			return nil
		}
	}
	return merged
}

func (t *Table) addField(object *column.Type, name string, guess *column.Type) {
	if i := slices.Index(object.Names, name); i >= 0 {
		object.Fields[i] = t.merge(object.Fields[i], guess)
	} else {
		object.Names, object.Fields = append(object.Names, name), append(object.Fields, guess)
	}
}
