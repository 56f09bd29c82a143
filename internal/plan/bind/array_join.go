package bind

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// joinedArray is an array of ARRAY JOIN. Its element replaces a column, or else gets a name.
type joinedArray struct {
	value    *expr.Expr
	name     string
	replaces *sourceColumn
}

func (s *scope) arrayJoin(clause *sql.ArrayJoin) *source {
	from := s.from(clause.Left)
	s.source = from
	var arrays []joinedArray
	for _, e := range s.expand(clause.Arrays) {
		arrays = append(arrays, s.joinedArrays(e)...)
	}
	slots := mapped(arrays, func(array joinedArray) *expr.Expr {
		if array.value.Type.Layout() != column.List {
			fail(fault.TypeMismatch, "ARRAY JOIN requires an Array or a Map, and %s is %s", array.name, array.value.Type)
		}
		slot := s.newSlot(array.value.Type.Elem)
		if array.replaces != nil {
			array.replaces.value = slot
		} else {
			delete(s.aliases, array.name)
			from.columns = slices.Insert(from.columns, 0, &sourceColumn{name: array.name, kind: Hidden, value: slot})
		}
		return slot
	})
	s.forgetAliases()
	return &source{tables: from.tables, columns: from.columns, build: func() *stage {
		rows := from.build()
		rows.clause = "ARRAY JOIN"
		values := rows.lowerAll(mapped(arrays, func(array joinedArray) *expr.Expr { return array.value }))
		rows.append(&plan.ArrayJoin{Input: rows.node, Arrays: values, Left: clause.Outer}, slots...)
		return rows
	}}
}

// joinedArrays binds one item of ARRAY JOIN. The name of a Nested column stands for all its arrays.
func (s *scope) joinedArrays(e sql.Expr) (arrays []joinedArray) {
	alias := e.Info().Alias
	id, isName := e.(*sql.Identifier)
	if !isName {
		return []joinedArray{{value: s.bindBare(e), name: sql.ColumnName(e)}}
	}
	if c, path, _ := s.find(id.Parts); c != nil && len(path) == 0 {
		array := joinedArray{value: c.get(), name: cmp.Or(alias, c.name)}
		if alias == "" {
			array.replaces = c
		}
		return []joinedArray{array}
	}
	columns, fields := s.nestedColumns(id.Name())
	for i, c := range columns {
		array := joinedArray{value: c.get(), name: alias + "." + fields[i]}
		if alias == "" {
			array.replaces = c
		}
		arrays = append(arrays, array)
	}
	if arrays == nil {
		return []joinedArray{{value: s.bindBare(e), name: sql.ColumnName(e)}}
	}
	return arrays
}

// arrayJoinCall binds arrayJoin(array). Equal calls are one, and so give the same element.
func (s *scope) arrayJoinCall(array *expr.Expr) *expr.Expr {
	block := s.enclosingBlock(fault.BadArguments, "Function arrayJoin")
	if array.Type.Layout() != column.List {
		fail(fault.IllegalTypeOfArgument, "Argument for function arrayJoin must be Array or Map, not %s", array.Type)
	}
	at := intern(&block.arrays, array)
	if at == len(block.elements) {
		slot := s.newSlot(array.Type.Elem)
		block.elements = append(block.elements, slot)
		put(&s.derived, slot.Index, derivation{block: block, add: func(rows *stage) {
			value := rows.lower(array)
			rows.append(&plan.ArrayJoin{Input: rows.node, Arrays: []*expr.Expr{value}}, expr.Column(slot.Index, value.Type.Elem))
		}})
	}
	return block.elements[at]
}
