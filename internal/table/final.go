package table

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/settings"
)

// Source returns what a query reads when it names a snapshot's table.
func Source(snapshot *catalog.Snapshot, t *catalog.Table, final bool, values settings.Values) (*bind.Table, error) {
	s, err := Of(t)
	if err != nil {
		return nil, err
	}
	relation := &Relation{Table: t.ID, Name: t.Name.String(), Final: final && s.Engine == Replacing, Rows: t.LiveRows()}
	source := &bind.Table{Columns: s.Readable(), Relation: relation}
	if !final || s.Folding == nil {
		return source, nil
	}
	perPartition := finalPerPartition.Get(values)
	folded, unfolded := settled(t.Parts(), perPartition || !s.keysSpanPartitions())
	if len(unfolded) == 0 {
		return source, nil
	}
	relation.Commit = snapshot.Commit
	source.Relation = nil
	if source.Node, err = s.fold(relation.Of(unfolded), source.Columns, perPartition); err == nil && len(folded) > 0 {
		source.Node = &plan.Union{Branches: []plan.Node{scanOfColumns(relation.Of(folded), source.Columns), source.Node}}
	}
	return source, err
}

// settled divides parts into those that FINAL would leave as they are, and the rest. Both keep their order.
func settled(parts []*catalog.Part, perPartition bool) (folded, unfolded []*catalog.Part) {
	group := func(p *catalog.Part) string {
		if perPartition {
			return p.Partition
		}
		return ""
	}
	byKey := slices.SortedFunc(slices.Values(parts), func(a, b *catalog.Part) int {
		return cmp.Or(cmp.Compare(group(a), group(b)), bytes.Compare(a.SortKey.Min, b.SortKey.Min))
	})
	shares := map[*catalog.Part]bool{}
	var reach *catalog.Part // of those so far in the group, the one whose keys go furthest
	for _, p := range byKey {
		if reach == nil || group(reach) != group(p) || !reach.SortKey.Overlaps(p.SortKey) {
			reach = p
			continue
		}
		shares[reach], shares[p] = true, true
		// An end stands for every key that it begins.
		if end, known := p.SortKey.Max, reach.SortKey.Max; bytes.HasPrefix(known, end) || !bytes.HasPrefix(end, known) && bytes.Compare(end, known) > 0 {
			reach = p
		}
	}
	for _, p := range parts {
		if p.Folded && !shares[p] {
			folded = append(folded, p)
		} else {
			unfolded = append(unfolded, p)
		}
	}
	return folded, unfolded
}

func scanOfColumns(relation *Relation, columns []bind.Column) *plan.Scan {
	node := &plan.Scan{Relation: relation}
	for _, c := range columns {
		if c.Alias == nil {
			node.Columns, node.Output = append(node.Columns, plan.ScanColumn{Name: c.Name, Type: c.Type}), node.Output+1
		}
	}
	return node
}

// fold plans FINAL as a GROUP BY of the sort key. So the optimizer moves conditions on that key into
// the scan, leaves the others above, and drops the columns that the query does not use.
func (s *Schema) fold(relation *Relation, columns []bind.Column, perPartition bool) (plan.Node, error) {
	input := s.ScanOf(s.StoredPositions())
	input.Relation, relation.Ordered = relation, true
	grouped := &plan.Aggregate{Input: input, Keys: slices.Clone(s.SortKey), Calls: slices.Clone(s.Folding.Calls)}
	if perPartition {
		grouped.Keys = append(grouped.Keys, s.PartitionKey...)
	}
	if len(grouped.Keys) == 0 { // so that no rows give no group
		grouped.Keys = []*expr.Expr{expr.Constant(column.Default(column.UInt8, 1))}
	}
	shifted := func(e *expr.Expr) *expr.Expr { return e.Renumber(func(i int) int { return i + len(grouped.Keys) }) }
	output := &plan.Project{Input: grouped}
	for _, c := range scanOfColumns(relation, columns).Columns {
		position, stored := s.positions[c.Name]
		if !stored || position >= s.Stored {
			position, input.Columns, input.Output = input.Output, append(input.Columns, c), input.Output+1
		} else if folded := s.Folding.Columns[position]; folded != nil {
			output.Exprs = append(output.Exprs, shifted(folded))
			continue
		}
		first, err := s.firstOf(grouped, expr.Column(position, c.Type))
		if err != nil {
			return nil, err
		}
		output.Exprs = append(output.Exprs, first)
	}
	if keep := s.Folding.Keep; keep != nil {
		output.Input = &plan.Filter{Input: grouped, Conditions: []*expr.Expr{shifted(keep)}}
	}
	return output, nil
}

// firstOf returns the value of a column in each group's first row.
func (s *Schema) firstOf(grouped *plan.Aggregate, value *expr.Expr) (*expr.Expr, error) {
	if at := slices.IndexFunc(grouped.Keys, value.Equal); at >= 0 {
		return expr.Column(at, value.Type), nil
	}
	call, err := bindCall("any_respect_nulls", value)
	if err != nil {
		return nil, err
	}
	grouped.Calls = append(grouped.Calls, call)
	return expr.Cast(s.session, expr.Column(len(grouped.Keys)+len(grouped.Calls)-1, call.Function.Result), value.Type)
}
