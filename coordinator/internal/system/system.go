// Package system holds the tables of the database "system", which describe Esker itself. Each is
// a list of Go values with a function for each column; [Table] turns one into rows for a query.
package system

import (
	"maps"
	"slices"
	"time"

	"github.com/eskerdb/esker/coordinator/internal/activity"
	"github.com/eskerdb/esker/coordinator/internal/export"
	"github.com/eskerdb/esker/coordinator/internal/ingest"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Sources is what the tables are made from.
type Sources struct {
	*scope.Scope
	Activity *activity.Board
	Cluster  *bus.Dispatcher
	Commits  *Commits
	Merges   *merge.Scheduler
	Ingest   *ingest.Service
	Exports  *export.Queue
}

type definition struct {
	schema column.Schema
	read   func(*Sources) (rows int, _ builder, _ error)
}

// builder returns some rows of the column at a position.
type builder func(position int, rows []uint32) *column.Vector

var tables = map[string]definition{}

// Names returns the tables' names, in order.
func Names() []string { return slices.Sorted(maps.Keys(tables)) }

// Table returns a table, whose rows are made once the query is planned.
func Table(sources *Sources, name string) (*bind.Table, error) {
	table, ok := tables[name]
	if !ok {
		return nil, fault.New(fault.UnknownTable, "Table system.%s does not exist%s", name, fault.Suggest(name, maps.Keys(tables)))
	}
	if err := guard(sources, name); err != nil {
		return nil, err
	}
	return &bind.Table{Columns: bind.ColumnsOf(table.schema), Relation: &relation{name, table, sources}}, nil
}

// field is a column of a table whose rows are values of type R.
type field[R any] struct {
	column.Field
	appendTo func(*column.Builder, R)
}

func define[R any](name string, list func(*Sources) ([]R, error), fields ...field[R]) {
	schema := make(column.Schema, len(fields))
	for i, f := range fields {
		schema[i] = f.Field
	}
	tables[name] = definition{schema, func(sources *Sources) (int, builder, error) {
		all, err := list(sources)
		return len(all), func(position int, rows []uint32) *column.Vector {
			f := fields[position]
			b := column.NewBuilder(nil, f.Type, len(rows))
			for _, row := range rows {
				f.appendTo(b, all[row])
			}
			return b.Vector()
		}, err
	}}
}

// fixed lists rows that depend on no statement.
func fixed[R any](list func() []R) func(*Sources) ([]R, error) {
	return func(*Sources) ([]R, error) { return list(), nil }
}

func listOf[R any](rows ...R) func(*Sources) ([]R, error) { return fixed(func() []R { return rows }) }

func newField[R any](name string, t *column.Type, appendTo func(*column.Builder, R)) field[R] {
	return field[R]{column.Field{Name: name, Type: t}, appendTo}
}

func text[R any](name string, value func(R) string) field[R] {
	return newField(name, column.String, func(b *column.Builder, row R) { b.AppendString(value(row)) })
}

func texts[R any](name string, values func(R) []string) field[R] {
	return newField(name, column.ArrayOf(column.String), func(b *column.Builder, row R) {
		for _, value := range values(row) {
			b.Elems().AppendString(value)
		}
		b.EndList()
	})
}

func number[R any, N column.Integer | int](name string, t *column.Type, value func(R) N) field[R] {
	return newField(name, t, func(b *column.Builder, row R) { b.AppendInt64(int64(value(row))) })
}

func count[R any, N column.Integer | int](name string, value func(R) N) field[R] {
	return number(name, column.UInt64, value)
}

// optionalCount is NULL where value returns false.
func optionalCount[R any](name string, value func(R) (uint64, bool)) field[R] {
	return newField(name, column.UInt64.WithNullable(true), func(b *column.Builder, row R) {
		if n, ok := value(row); ok {
			column.Append(b, n)
		} else {
			b.AppendNull()
		}
	})
}

func flag[R any](name string, value func(R) bool) field[R] {
	return number(name, column.UInt8, func(row R) uint8 { return column.Flag(value(row)) })
}

func float[R any](name string, value func(R) float64) field[R] {
	return newField(name, column.Float64, func(b *column.Builder, row R) { column.Append(b, value(row)) })
}

func moment[R any](name string, value func(R) time.Time) field[R] {
	return number(name, column.DateTime, func(row R) int64 { return max(value(row).Unix(), 0) })
}

// blank is a column that clients expect and Esker has no use for. It holds its type's default.
func blank[R any](name, typeName string) field[R] {
	return newField(name, column.MustParseType(typeName), func(b *column.Builder, _ R) { b.AppendDefault() })
}

// blanks returns a blank for each column of a structure.
func blanks[R any](structure string) (fields []field[R]) {
	for _, f := range orFail(column.ParseSchema(structure)) {
		fields = append(fields, blank[R](f.Name, f.Type.String()))
	}
	return fields
}
