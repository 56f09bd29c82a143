package bind

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

type inForm struct{ negated, findsNull bool }

var inForms = map[string]inForm{
	"in": {}, "globalIn": {}, "notIn": {negated: true}, "globalNotIn": {negated: true},
	"nullIn": {findsNull: true}, "globalNullIn": {findsNull: true},
	"notNullIn": {true, true}, "globalNotNullIn": {true, true},
}

func (s *scope) in(form inForm, left, right sql.Expr) (found *expr.Expr) {
	form.findsNull = form.findsNull || transformNullIn.Get(s.settings())
	key := s.bind(left)
	if key.Type.Kind == column.KindNothing && !form.findsNull {
		return defaultOf(column.Null)
	}
	if query := s.asQuery(right); query != nil {
		found = s.inSubquery(form, key, query)
	} else {
		found = s.inList(form, key, right)
	}
	if form.negated {
		return s.call("not", found)
	}
	return found
}

// asQuery returns the query that the right side of IN is, or names, or nil.
func (s *scope) asQuery(e sql.Expr) sql.Query {
	switch e := e.(type) {
	case *sql.Subquery:
		return e.Query
	case *sql.Identifier:
		for at := s; at != nil; at = at.parent {
			if a := at.usableAlias(e.Name()); a != nil {
				if subquery, ok := a.node.(*sql.Subquery); ok {
					s.note(subquery, nil)
					return subquery.Query
				}
				break
			}
		}
		if len(e.Parts) > 2 || s.resolve(e) != nil {
			return nil
		}
		return &sql.Select{Columns: []sql.Expr{&sql.Matcher{}}, From: &sql.TableRef{Table: tableName(e.Parts)}}
	}
	return nil
}

func tableName(parts []string) sql.TableName {
	if len(parts) == 1 {
		return sql.TableName{Name: parts[0]}
	}
	return sql.TableName{Database: parts[0], Name: parts[1]}
}

func (s *scope) inSubquery(form inForm, key *expr.Expr, query sql.Query) *expr.Expr {
	result := s.subquery(query, asSet)
	rows, keys := result.rows, []*expr.Expr{key}
	if t := rows.Columns[0].Type; len(rows.Columns) == 1 && t.Kind == column.KindArray && depth(t) > depth(key.Type) {
		_, elements := rows.Columns[0].TightList(nil)
		rows = column.Batch{Columns: []*column.Vector{elements}, Rows: elements.Len()}
	}
	if key.Type.Kind == column.KindTuple {
		keys = s.fields(key)
		if len(rows.Columns) == 1 && rows.Columns[0].Type.Kind == column.KindTuple {
			rows.Columns = rows.Columns[0].Fields()
		}
	}
	if len(keys) != len(rows.Columns) {
		fail(fault.NumberOfColumnsDoesntMatch, "Number of columns in section IN doesn't match. %d at left, %d at right", len(keys), len(rows.Columns))
	}
	set := s.newSetBuilder(form, keys, false)
	signature := column.TupleOf(set.types...).String()
	if result.sets[signature] == nil {
		put(&result.sets, signature, expr.NewSet(set.fit(rows)))
	}
	return expr.In(inType(form, key), keys, result.sets[signature])
}

func inType(form inForm, key *expr.Expr) *column.Type {
	return column.UInt8.WithNullable(key.Type.Nullable && !form.findsNull).WithLowCardinality(key.Type.LowCardinality)
}

func (s *scope) inList(form inForm, key *expr.Expr, right sql.Expr) *expr.Expr {
	elements, array := s.elements(key.Type, right)
	if array != nil && array.Kind != expr.KindConstant {
		return s.nullFor(form, key, s.call("has", array, key))
	}
	if slices.ContainsFunc(elements, func(e *expr.Expr) bool { return len(expr.Columns(e)) > 0 }) {
		return s.inVariables(form, key, elements)
	}
	keys := []*expr.Expr{key}
	if key.Type.Kind == column.KindTuple {
		keys = s.fields(key)
	}
	set := s.newSetBuilder(form, keys, true)
	isTuple := key.Type.Kind == column.KindTuple
	if array != nil {
		_, values := array.Value.TightList(nil)
		set.add(values, isTuple)
	}
	for _, element := range elements {
		set.add(evaluate(element), isTuple)
	}
	return expr.In(inType(form, key), keys, set.finish())
}

// elements returns the members of the right side of IN: one by one, or as an array.
func (s *scope) elements(key *column.Type, right sql.Expr) (elements []*expr.Expr, array *expr.Expr) {
	var whole *expr.Expr
	if list, ok := right.(*sql.Call); ok && (list.Name == "tuple" || list.Name == "array") {
		// The members need no common type, and are too many to be worth a call.
		elements = s.bindAll(list.Args)
		first := slices.IndexFunc(elements, func(e *expr.Expr) bool { return e.Type.Kind != column.KindNothing })
		if first < 0 || depth(elements[first].Type) >= depth(key) {
			return elements, nil
		}
		if whole = s.call(list.Name, elements...); whole.Type.Kind != key.Kind {
			return elements, nil
		}
	} else {
		whole = s.bind(right)
	}
	switch t := whole.Type; {
	case t.Kind == column.KindArray && (key.Kind != column.KindArray || depth(t) > depth(key)):
		return nil, whole
	case t.Kind == column.KindTuple && depth(t) > depth(key):
		return s.fields(whole), nil
	}
	return []*expr.Expr{whole}, nil
}

// depth counts the arrays and tuples around a type's first scalar.
func depth(t *column.Type) int {
	switch {
	case t.Kind == column.KindArray:
		return 1 + depth(t.Elem)
	case t.Kind == column.KindTuple && len(t.Fields) > 0:
		return 1 + depth(t.Fields[0])
	}
	return 0
}

// inVariables compares the key with each element, as some differ from row to row.
func (s *scope) inVariables(form inForm, key *expr.Expr, elements []*expr.Expr) *expr.Expr {
	tests := mapped(elements, func(element *expr.Expr) *expr.Expr {
		if form.findsNull {
			return s.call("isNotDistinctFrom", key, element)
		}
		return s.call("ifNull", s.call("equals", key, element), unsigned(0))
	})
	return s.nullFor(form, key, s.call("or", append(tests, unsigned(0))...))
}

// nullFor returns found, or NULL where the key is.
func (s *scope) nullFor(form inForm, key, found *expr.Expr) *expr.Expr {
	if form.findsNull || !key.Type.Nullable {
		return found
	}
	return s.call("if", s.call("isNull", key), defaultOf(column.Null), found)
}

// setBuilder converts the members of a set to the keys' types, dropping those that no key can equal.
type setBuilder struct {
	*scope
	types     []*column.Type
	isLiteral bool
	byType    []*column.BatchBuilder // the members so far, as they were given
}

func (s *scope) newSetBuilder(form inForm, keys []*expr.Expr, isLiteral bool) *setBuilder {
	return &setBuilder{scope: s, isLiteral: isLiteral, types: mapped(plan.TypesOf(keys), func(t *column.Type) *column.Type {
		return t.Plain().WithNullable(t.Nullable && form.findsNull)
	})}
}

func (b *setBuilder) add(values *column.Vector, isTuple bool) {
	rows := column.Batch{Columns: []*column.Vector{values}, Rows: values.Len()}
	if isTuple {
		if values.Type.Kind == column.KindNothing {
			return
		}
		if len(values.Type.Fields) != len(b.types) {
			fail(fault.IncorrectElementOfSet, "A member of the set is %s, but the key is a tuple of %d", values.Type, len(b.types))
		}
		rows.Columns = values.Fields()
	}
	at := slices.IndexFunc(b.byType, func(group *column.BatchBuilder) bool {
		return slices.EqualFunc(group.Columns, rows.Columns, func(b *column.Builder, v *column.Vector) bool { return b.Type().Equal(v.Type) })
	})
	if at < 0 {
		at, b.byType = len(b.byType), append(b.byType, column.NewBatchBuilder(nil, typesOf(rows), rows.Rows))
	}
	b.byType[at].Append(rows)
}

func typesOf(rows column.Batch) []*column.Type {
	return mapped(rows.Columns, func(v *column.Vector) *column.Type { return v.Type })
}

func (b *setBuilder) finish() *expr.Set {
	all := column.NewBatchBuilder(nil, b.types, 0)
	for _, group := range b.byType {
		all.Append(b.fit(group.Batch()))
	}
	return expr.NewSet(all.Batch())
}

// fit returns the rows that the keys' types can hold, in those types.
func (b *setBuilder) fit(rows column.Batch) column.Batch {
	var conditions, values []*expr.Expr
	for i, t := range b.types {
		member := expr.Column(i, rows.Columns[i].Type)
		if member.Type.Kind == column.KindNothing && !t.Nullable {
			return column.NewBatchBuilder(nil, b.types, 0).Batch()
		}
		if member.Type.Nullable && !t.Nullable {
			conditions = append(conditions, b.call("isNotNull", member))
			member = b.call("assumeNotNull", member)
		}
		value, fits := b.convert(member, t)
		values, conditions = append(values, value), append(conditions, fits...)
	}
	var err error
	if len(conditions) > 0 {
		var kept []uint32
		kept, err = expr.NewEvaluator(conditions...).Select(nil, rows)
		rows = rows.Filter(nil, kept)
	}
	if err == nil {
		rows.Columns, err = expr.NewEvaluator(values...).Run(nil, rows)
	}
	if err != nil {
		fail(fault.TypeMismatch, "Cannot convert a member of the set on the right of IN: %w", err)
	}
	return rows.Flatten(nil)
}

// convert returns a member as the key's type, and the conditions under which that loses nothing.
func (b *setBuilder) convert(member *expr.Expr, t *column.Type) (value *expr.Expr, fits []*expr.Expr) {
	from := member.Type.Plain().Base()
	switch {
	case from.Equal(t.Base()) || from.Kind == column.KindNothing:
		return b.cast(member, t), nil
	case (from.Layout() >= column.List) != (t.Layout() >= column.List) && !from.IsString():
		fail(fault.TypeMismatch, "Type mismatch in IN: the key is %s, and a member of the set is %s", t, from)
	case t.Layout() >= column.List, t.Kind == column.KindString:
		return b.cast(member, t), nil
	case from.IsString() && b.isLiteral && t.IsInteger() && t.Kind != column.KindBool && t.Width() < 32:
		return b.convert(b.cast(member, column.Int256.WithNullable(t.Nullable)), t)
	case from.IsString() && b.isLiteral && !t.IsEnum() && !t.IsString():
		return b.cast(member, t), nil
	}
	exact := b.call("accurateCastOrNull", member, expr.Constant(column.OfStrings(t.Base().String())))
	holds := b.call("isNotNull", exact)
	if from.IsNumber() && t.IsNumber() || !b.isLiteral && from.IsDateTime() && (t.IsDate() || t.IsDateTime()) {
		holds = b.call("equals", exact, member)
	}
	if member.Type.Nullable {
		return b.cast(exact, t), []*expr.Expr{b.call("or", b.call("isNull", member), holds)}
	}
	return b.cast(exact, t), []*expr.Expr{holds}
}
