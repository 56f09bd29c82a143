package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// Folding says how the rows that share a sort key become one.
type Folding struct {
	// Calls read the stored columns.
	Calls []plan.AggregateCall
	// Columns gives each stored column from the calls' results. A nil one keeps the first row's value.
	Columns []*expr.Expr
	// Keep, unless nil, is the condition on the calls' results under which the row stays.
	Keep *expr.Expr
}

// folder compiles a [Folding]. After its first error its methods do nothing.
type folder struct {
	*Schema
	Folding
	err error
	// sums are the results that drop a row when all are zero, unless there are others.
	sums []*expr.Expr
}

func (s *Schema) compileFolding(*catalog.Definition) error {
	if !s.Engine.Folds() {
		return nil
	}
	f := &folder{Schema: s, Folding: Folding{Columns: make([]*expr.Expr, s.Stored)}}
	keys := expr.Columns(slices.Concat(s.PartitionKey, s.SortKey)...)
	var rowCount *expr.Expr
	for i, c := range s.Columns[:s.Stored] {
		listed := slices.Contains(s.Summed, i)
		switch {
		case slices.Contains(keys, i) && listed:
			return fault.New(fault.BadArguments, "Column %s cannot be both summed and in the sort or partition key", c.Name)
		case slices.Contains(keys, i) || f.Folding.Columns[i] != nil:
		case c.Hidden && c.Type.IsInteger(): // a maintained view's count of source rows
			rowCount = f.fold(i, "sumWithOverflow")
		case s.Engine == Summing && f.sumMap(i, keys):
		case len(s.Summed) > 0 && !listed:
		default:
			f.foldByType(i)
		}
		if f.err != nil {
			return fmt.Errorf("column %s: %w", c.Name, f.err)
		}
	}
	if rowCount != nil {
		f.Keep = f.isSet(rowCount)
	} else if len(f.sums) == len(f.Calls) {
		f.keepNonZero()
	}
	if len(s.SortKey) > 0 || rowCount != nil { // as in ClickHouse, unsorted rows do not otherwise fold
		s.Folding = &f.Folding
	}
	return f.err
}

func (f *folder) foldByType(position int) {
	switch t := f.Schema.Columns[position].Type; {
	case t.Simple != "":
		f.fold(position, t.Simple)
	case t.Kind == column.KindAggregateFunction:
		name, parameters, found := strings.Cut(t.Function, "(")
		if name += "MergeState"; found {
			name += "(" + parameters
		}
		f.fold(position, name)
	case f.Engine != Summing:
	case t.Kind == column.KindBool:
		f.sums = append(f.sums, f.fold(position, "max"))
	case t.IsNumber():
		f.sums = append(f.sums, f.fold(position, "sumWithOverflow"))
	}
}

// fold makes a column the result of a function of itself.
func (f *folder) fold(position int, function string) *expr.Expr {
	return f.set(position, f.aggregate(function, f.read(position)))
}

func (f *folder) read(position int) *expr.Expr {
	return expr.Column(position, f.Schema.Columns[position].Type)
}

func (f *folder) set(position int, value *expr.Expr) *expr.Expr {
	if f.err == nil {
		f.Folding.Columns[position], f.err = expr.Cast(f.session, value, f.Schema.Columns[position].Type)
	}
	return f.Folding.Columns[position]
}

func (f *folder) aggregate(function string, args ...*expr.Expr) *expr.Expr {
	if f.err != nil {
		return nil
	}
	var call plan.AggregateCall
	if call, f.err = bindCall(function, args...); f.err != nil {
		return nil
	}
	f.Calls = append(f.Calls, call)
	return expr.Column(len(f.Calls)-1, call.Function.Result)
}

// bindCall binds an aggregate function that is named with its parameters.
func bindCall(function string, args ...*expr.Expr) (plan.AggregateCall, error) {
	name, parameters, err := aggregate.ParseName(function)
	call := plan.AggregateCall{Parameters: parameters, Args: args}
	if err == nil {
		call.Function, err = aggregate.Bind(name, parameters, plan.TypesOf(args))
	}
	return call, err
}

func (f *folder) call(name string, args ...*expr.Expr) (result *expr.Expr) {
	if f.err == nil {
		result, f.err = expr.Call(f.session, name, args...)
	}
	return result
}

func (f *folder) field(tuple *expr.Expr, i int) *expr.Expr {
	return f.call("tupleElement", tuple, expr.Constant(column.Of(column.UInt32, uint32(i+1))))
}

// isSet is true where a sum is not its type's default, which for a Nullable one is NULL.
func (f *folder) isSet(sum *expr.Expr) *expr.Expr {
	if sum.Type.Nullable {
		return f.call("isNotNull", sum)
	}
	return f.call("notEquals", sum, expr.Constant(column.Default(sum.Type.Plain(), 1)))
}

func (f *folder) keepNonZero() {
	tests := make([]*expr.Expr, len(f.sums))
	for i, sum := range f.sums {
		tests[i] = f.isSet(sum)
	}
	if len(tests) == 1 {
		f.Keep = tests[0]
	} else if len(tests) > 1 {
		f.Keep = f.call("or", tests...)
	}
}

// sumMap sums by key the Nested structure that starts at a position, if its name ends in Map and it has a map's shape.
func (f *folder) sumMap(first int, tableKeys []int) bool {
	keys, values := f.mapColumns(first)
	if len(keys) == 0 || len(values) == 0 || slices.ContainsFunc(slices.Concat(keys, values), func(i int) bool { return slices.Contains(tableKeys, i) }) {
		return false
	}
	var args []*expr.Expr
	for _, position := range slices.Concat(keys, values) {
		args = append(args, f.read(position))
	}
	if len(keys) > 1 {
		args = append([]*expr.Expr{f.call("arrayZip", args[:len(keys)]...)}, args[len(keys):]...)
	}
	summed := f.aggregate("sumMapWithOverflow", args...)
	for i, position := range keys {
		key := f.field(summed, 0)
		if len(keys) > 1 {
			key = f.field(key, i)
		}
		f.set(position, key)
	}
	for i, position := range values {
		f.set(position, f.field(summed, i+1))
	}
	return true
}

// mapColumns divides a Nested …Map's arrays into keys, which are the first and those named …ID, …Key or …Type, and values.
func (f *folder) mapColumns(first int) (keys, values []int) {
	nested, _, _ := strings.Cut(f.Schema.Columns[first].Name, ".")
	if !strings.HasSuffix(nested, "Map") {
		return nil, nil
	}
	for i, c := range f.Schema.Columns[:f.Stored] {
		if !strings.HasPrefix(c.Name, nested+".") {
			continue
		}
		isKey := len(keys) == 0 || strings.HasSuffix(c.Name, "ID") || strings.HasSuffix(c.Name, "Key") || strings.HasSuffix(c.Name, "Type")
		switch elem := c.Type.Elem; {
		case c.Type.Kind != column.KindArray || elem.Nullable:
			return nil, nil
		case isKey && !elem.IsFloat() && (elem.Width() > 0 || elem.IsString()):
			keys = append(keys, i)
		case !isKey && elem.IsNumber():
			values = append(values, i)
		default:
			return nil, nil
		}
	}
	return keys, values
}
