package bind

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

var (
	oneRow = &plan.Values{
		Columns: []*column.Type{column.UInt8},
		Batches: []column.Batch{{Columns: []*column.Vector{column.Of[uint8](column.UInt8, 0)}, Rows: 1}},
	}
	systemOne = &Table{Columns: []Column{{Name: "dummy", Type: column.UInt8}}, Node: oneRow}
)

// systemTable returns a system table that needs no environment, or nil.
func systemTable(name string) *Table {
	switch name {
	case "one":
		return systemOne
	case "numbers", "numbers_mt":
		return numbers("number", 0, math.MaxUint64, 1)
	case "zeros", "zeros_mt":
		return zeros(math.MaxUint64)
	}
	return nil
}

func numbers(name string, start, count, step uint64) *Table {
	return &Table{Columns: []Column{{Name: name, Type: column.UInt64}}, Node: &plan.Numbers{Start: start, Count: count, Step: step}}
}

func zeros(count uint64) *Table {
	node := &plan.Project{Input: &plan.Numbers{Count: count, Step: 1}, Exprs: []*expr.Expr{unsigned(0)}}
	return &Table{Columns: []Column{{Name: "zero", Type: column.UInt8}}, Node: node}
}

func (s *scope) tableFunction(ref *sql.TableRef, table *sourceTable) *source {
	c := ref.Function
	if ref.FunctionDatabase != "" {
		return s.parameterizedView(ref, table, nil)
	}
	if c.Name == "view" && len(c.Args) == 1 {
		if subquery, ok := c.Args[0].(*sql.Subquery); ok {
			return s.querySource(table, s.query(subquery.Query))
		}
	}
	found := s.generator(c)
	if found == nil {
		var err error
		if found, err = s.environment("The table function " + c.Name).TableFunction(s.tableCall(c)); fault.Is(err, fault.UnknownFunction) {
			return s.parameterizedView(ref, table, err)
		}
		check(err)
	}
	return s.tableSource(table, found, nil)
}

// parameterizedView reads view(name = value, …). If there is no such view it fails with unknown, unless that is nil.
func (s *scope) parameterizedView(ref *sql.TableRef, table *sourceTable, unknown error) *source {
	table.name = sql.TableName{Database: cmp.Or(ref.FunctionDatabase, s.database), Name: ref.Function.Name}
	view, err := s.environment("A view").Table(TableRequest{Name: table.name, Qualified: ref.FunctionDatabase != "", Settings: s.settings()})
	if unknown != nil && fault.Is(err, fault.UnknownTable) {
		err = unknown
	}
	if check(err); view.View == nil {
		fail(fault.UnknownFunction, "Unknown table function %s: that is a table, not a parameterized view", table.name.Name)
	}
	args := map[string]*expr.Expr{}
	for _, argument := range mapped(ref.Function.Args, s.tableArgument) {
		if argument.Name == "" {
			fail(fault.BadArguments, "The arguments of the view %s must be written name = value", table.name.Name)
		}
		args[argument.Name] = expr.Constant(argument.Value)
	}
	return s.tableSource(table, view, args)
}

func (s *scope) tableArgument(e sql.Expr) TableArgument {
	switch e := e.(type) {
	case *sql.Identifier:
		if !s.isConstant(e) {
			return TableArgument{Value: column.OfStrings(e.Name())}
		}
	case *sql.Call:
		if e.Name == "headers" {
			list := sql.NewCall("array")
			for _, header := range e.Args {
				pair, ok := header.(*sql.Call)
				if !ok || pair.Name != "equals" {
					fail(fault.BadArguments, "A header must be written 'name' = 'value'")
				}
				list.Args = append(list.Args, pair.Args...)
			}
			return TableArgument{Name: e.Name, Value: evaluate(s.cast(expr.Constant(s.tableArgument(list).Value), column.ArrayOf(column.String)))}
		}
		if e.Name == "equals" && len(e.Args) == 2 {
			if name, ok := e.Args[0].(*sql.Identifier); ok {
				return TableArgument{Name: name.Name(), Value: s.tableArgument(e.Args[1]).Value}
			}
		}
	}
	return TableArgument{Value: s.constant(e, fault.BadArguments, "A table function's argument")}
}

// generator returns the rows of a table function that reads nothing, or nil for any other.
func (s *scope) generator(c *sql.Call) *Table {
	arg := func(i int, absent uint64) uint64 {
		if i >= len(c.Args) {
			return absent
		}
		return s.count(c.Args[i], fault.IllegalTypeOfArgument, "An argument of "+c.Name)
	}
	step := func() uint64 {
		step := arg(2, 1)
		if step == 0 {
			fail(fault.BadArguments, "The step of %s must not be 0", c.Name)
		}
		return step
	}
	switch strings.ToLower(c.Name) {
	case "numbers", "numbers_mt":
		if checkArity(c, "[start,] [length] [, step]"); len(c.Args) < 2 {
			return numbers("number", 0, arg(0, math.MaxUint64), 1)
		}
		length, step := arg(1, 0), step()
		return numbers("number", arg(0, 0), length/step+min(length%step, 1), step)
	case "generate_series", "generateseries":
		checkArity(c, "first, last[, step]")
		first, last, step := arg(0, 0), arg(1, 0), step()
		if last < first {
			return numbers("generate_series", first, 0, step)
		}
		return numbers("generate_series", first, min((last-first)/step, math.MaxUint64-1)+1, step)
	case "zeros", "zeros_mt":
		checkArity(c, "[length]")
		return zeros(arg(0, math.MaxUint64))
	case "values":
		checkArity(c, "row, ...")
		return s.values(c.Args)
	}
	return nil
}

// count binds a constant that must be a whole number, 0 or more.
func (s *scope) count(e sql.Expr, code fault.Code, what string) uint64 {
	value := s.constant(e, code, what)
	t := value.Type
	if !t.IsNumber() || value.IsNull(0) {
		fail(code, "%s must be a number, and %s is %s", what, sql.Format(e), t)
	}
	if t.IsUnsigned() && t.Width() <= 8 {
		return value.Uint64(0)
	}
	whole := cast.Exactly(value.WithType(t.Base()), column.UInt64, s.settings())
	if whole == nil {
		fail(code, "%s must be a whole number, 0 or more, and %s is not", what, sql.Format(e))
	}
	return whole.Uint64(0)
}

// values binds values(['structure',] row, …).
func (s *scope) values(args []sql.Expr) *Table {
	columns := structure(args)
	if columns != nil {
		args = args[1:]
	}
	rows := mapped(args, func(e sql.Expr) []*expr.Expr {
		row := expr.Constant(s.constant(e, fault.BadArguments, "A row of values"))
		if row.Type.Kind != column.KindTuple || len(columns) == 1 && (columns[0].Type.Kind == column.KindTuple || len(row.Type.Fields) > 1) {
			return []*expr.Expr{row}
		}
		return mapped(row.Value.Fields(), expr.Constant)
	})
	width := cmp.Or(len(columns), len(rows[0]))
	for i, row := range rows {
		if len(row) != width {
			fail(fault.BadArguments, "Row %d of values has %d columns, not %d", i+1, len(row), width)
		}
	}
	for i := len(columns); i < width; i++ {
		t := commonType(mapped(rows, func(row []*expr.Expr) *column.Type { return row[i].Type })...)
		columns = append(columns, Column{Name: fmt.Sprint("c", i+1), Type: t})
	}
	types := mapped(columns, func(c Column) *column.Type { return c.Type })
	batch := column.NewBatchBuilder(nil, types, len(rows))
	for _, row := range rows {
		converted := column.Batch{Rows: 1}
		for i, value := range row {
			converted.Columns = append(converted.Columns, s.represent(value, types[i]))
		}
		batch.Append(converted)
	}
	return &Table{Columns: columns, Node: &plan.Values{Columns: types, Batches: []column.Batch{batch.Batch()}}}
}

// represent casts a constant, and refuses to wrap or cut a number into an integer.
func (s *scope) represent(value *expr.Expr, t *column.Type) *column.Vector {
	converted := s.cast(value, t)
	if converted != value && value.Type.IsNumber() && t.IsInteger() && !value.Value.IsNull(0) &&
		evaluate(s.call("equals", converted, value)).Truth(nil)[0] == 0 {
		fail(fault.ArgumentOutOfBound, "A value of type %s cannot be represented as %s", value.Type, t)
	}
	return evaluate(converted)
}

// structure returns the columns that a first argument such as 'a UInt8, b String' declares, or nil.
func structure(args []sql.Expr) (columns []Column) {
	first, ok := args[0].(*sql.Literal)
	if !ok || first.Kind != sql.StringLiteral || len(args) == 1 {
		return nil
	}
	definitions, err := sql.ParseColumns(first.Text)
	if err != nil {
		return nil
	}
	for _, definition := range definitions {
		t, err := column.ParseType(definition.Type)
		if err != nil {
			return nil
		}
		columns = append(columns, Column{Name: definition.Name, Type: t})
	}
	return columns
}
