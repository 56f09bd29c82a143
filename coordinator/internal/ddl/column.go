package ddl

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

var (
	flattenNested   = settings.Bool("flatten_nested", true, "Store a Nested column as an array for each of its fields.")
	nullableDefault = settings.Bool("data_type_default_nullable", false, "Make a column Nullable unless it says NOT NULL.")
)

// ColumnsOf returns plain columns for a query's schema.
func ColumnsOf(schema column.Schema) []catalog.Column {
	columns := make([]catalog.Column, len(schema))
	for i, field := range schema {
		columns[i] = catalog.Column{Name: field.Name, Type: field.Type.String()}
	}
	return columns
}

// defineColumns returns the columns that declarations add to some others.
func defineColumns(s *scope.Scope, others []catalog.Column, declarations []sql.ColumnDef) ([]catalog.Column, error) {
	var columns []catalog.Column
	for _, declaration := range declarations {
		defined, err := defineColumn(s, declaration)
		if err != nil {
			return nil, fault.New(fault.CodeOf(err), "In column %s: %w", sql.QuoteIdentifier(declaration.Name), err)
		}
		columns = append(columns, defined...)
	}
	return columns, inferTypes(s, others, columns)
}

// standalone returns a column's default with the bodies of SQL functions in place of their calls, as ClickHouse stores it.
func standalone(s *scope.Scope, e sql.Expr) (_ sql.Expr, err error) {
	if e == nil {
		return nil, nil
	}
	e, err = view.InlineFunctionsIn(e, s.Function)
	sql.Walk(e, func(inner sql.Expr) bool {
		if _, ok := inner.(*sql.Subquery); ok {
			err = fault.New(fault.ThereIsNoDefaultValue, "A subquery is not allowed in a column's default")
		}
		return err == nil
	})
	return e, err
}

// defineColumn returns one column, or several for Nested. One declared without a type gets none yet.
func defineColumn(s *scope.Scope, declaration sql.ColumnDef) ([]catalog.Column, error) {
	var err error
	if declaration.Default, err = standalone(s, declaration.Default); err != nil {
		return nil, err
	}
	defined := catalog.Column{
		Name: declaration.Name, DefaultKind: string(declaration.DefaultKind), Default: formatOptional(declaration.Default),
		Comment: declaration.Comment, Codec: sql.FormatCodecs(declaration.Codecs), TTL: formatOptional(declaration.TTL),
	}
	if err := checkCodecs(declaration.Codecs); err != nil || declaration.Type == "" {
		return []catalog.Column{defined}, err
	}
	t, err := column.ParseType(declaration.Type)
	if err == nil {
		t, err = aggregate.CheckType(t)
	}
	if err != nil {
		return nil, err
	}
	if nullableDefault.Get(s.Session.Settings) && !declaration.NotNull && t.CanBeNullable() {
		t = t.WithNullable(true)
	}
	if !strings.HasPrefix(declaration.Type, "Nested") || !flattenNested.Get(s.Session.Settings) {
		defined.Type = t.String()
		return []catalog.Column{defined}, nil
	}
	if t.Elem.Names == nil {
		return nil, fault.New(fault.BadArguments, "The fields of Nested need names")
	}
	var arrays []catalog.Column
	for i, name := range t.Elem.Names {
		defined.Name, defined.Type = declaration.Name+"."+name, column.ArrayOf(t.Elem.Fields[i]).String()
		arrays = append(arrays, defined)
	}
	return arrays, nil
}

// checkCodecs refuses a misspelt codec. A known one is recorded and changes nothing, as each block takes its own cheapest encoding.
func checkCodecs(codecs []*sql.Call) error {
	known := strings.Fields("none default lz4 lz4hc zstd delta doubledelta gcd gorilla fpc t64 alp")
	for _, codec := range codecs {
		if !slices.Contains(known, strings.ToLower(codec.Name)) {
			return fault.New(fault.UnknownCodec, "Unknown codec family: %s", codec.Name)
		}
	}
	return nil
}

// inferTypes gives each column without a type that of its default, which may read any other column.
func inferTypes(s *scope.Scope, others, columns []catalog.Column) error {
	for {
		var known column.Schema
		for _, c := range slices.Concat(others, columns) {
			if t, err := column.ParseType(c.Type); err == nil {
				known = append(known, column.Field{Name: c.Name, Type: t})
			}
		}
		var failure error
		progress := false
		for i, c := range columns {
			if c.Type != "" {
				continue
			}
			if e, err := s.Binder().ExpressionText(c.Default, known); err != nil {
				failure = fault.New(fault.CodeOf(err), "Cannot tell the type of column %s: %w", sql.QuoteIdentifier(c.Name), err)
			} else {
				columns[i].Type, progress = e.Type.String(), true
			}
		}
		if failure == nil || !progress {
			return failure
		}
	}
}
