package table

import (
	"slices"

	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Declarations returns the columns that a query can name, without the virtual ones.
func (s *Schema) Declarations() []bind.Column {
	return slices.DeleteFunc(s.Readable(), func(c bind.Column) bool { _, declared := s.positions[c.Name]; return !declared })
}

// ScanFor returns a scan of some virtual columns and then of those that some expressions read, and
// the expressions over it. They are given over the columns.
func ScanFor(relation plan.Relation, virtual []string, columns []bind.Column, exprs ...*expr.Expr) (*plan.Scan, []*expr.Expr) {
	node, read := &plan.Scan{Relation: relation}, expr.Columns(exprs...)
	for _, name := range virtual {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: name, Type: scan.Virtual[scan.Virtual.Index(name)].Type})
	}
	for _, position := range read {
		node.Columns = append(node.Columns, plan.ScanColumn{Name: columns[position].Name, Type: columns[position].Type})
	}
	node.Output = len(node.Columns)
	over := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		over[i] = e.Renumber(func(position int) int { return len(virtual) + slices.Index(read, position) })
	}
	return node, over
}

// Derived returns the MATERIALIZED columns that must be computed again when some others change.
func (s *Schema) Derived(changed []int) (derived []int) {
	order, _ := s.DefaultOrder(s.StoredPositions()) // Compile has refused any cycle.
	for _, position := range order {
		c := &s.Columns[position]
		read := expr.Columns(c.bound)
		if c.Kind == sql.MaterializedColumn && !slices.ContainsFunc(read, func(p int) bool { return p >= s.Stored }) &&
			slices.ContainsFunc(read, func(p int) bool { return slices.Contains(changed, p) || slices.Contains(derived, p) }) {
			derived = append(derived, position)
		}
	}
	return derived
}

// StoredBut returns the positions of the stored columns, but for some.
func (s *Schema) StoredBut(omitted []int) []int {
	return slices.DeleteFunc(s.StoredPositions(), func(position int) bool { return slices.Contains(omitted, position) })
}
