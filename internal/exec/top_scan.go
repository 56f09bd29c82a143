package exec

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// Locating is a relation whose scans can be a [Fetcher].
type Locating interface {
	// Locator returns the name of a UInt64 column that tells where each row is, or "" if there is none.
	Locator() string
}

// Fetcher is the source of a scan that reads its relation's Locator. Fetch works after Close too.
type Fetcher interface {
	Fetch(ctx context.Context, locators []uint64, columns []plan.ScanColumn) (column.Batch, error)
}

// Tightener is the source of a scan that can skip the rows whose column sorts after a value.
type Tightener interface {
	Tighten(position int, order column.Order, v *column.Vector, row int)
}

// mostFetchedRows is the largest LIMIT whose rows are read one by one rather than with the scan.
const mostFetchedRows = 1 << 13

// scanUnder returns the scan that is a node or its input, and the node's columns over the scan's.
func scanUnder(node plan.Node) (*plan.Scan, []*expr.Expr) {
	if project, ok := node.(*plan.Project); ok {
		scan, _ := project.Input.(*plan.Scan)
		return scan, project.Exprs
	}
	scan, _ := node.(*plan.Scan)
	var columns []*expr.Expr
	for i, t := range node.Types() {
		columns = append(columns, expr.Column(i, t))
	}
	return scan, columns
}

// runTop is ORDER BY … LIMIT. Over a table it sorts only the keys and the rows' locators, and
// then reads the other columns of just the rows that made it.
func (x *executor) runTop(n *plan.Sort, out Consumer) error {
	scan, columns := scanUnder(n.Input)
	locator := ""
	if scan != nil && n.Limit <= mostFetchedRows {
		if relation, ok := scan.Relation.(Locating); ok {
			locator = relation.Locator()
		}
	}
	var early, late []int
	for i, e := range columns {
		if e.Kind == expr.KindColumn && !slices.ContainsFunc(n.Keys, func(key plan.SortKey) bool { return key.Column == i }) {
			late = append(late, i)
		} else {
			early = append(early, i)
		}
	}
	if locator == "" || len(late) == 0 {
		best, _, err := x.findTop(n)
		if err != nil {
			return err
		}
		return x.drive(column.SourceOf(best), out)
	}
	narrow := &plan.Sort{Input: withLocator(scan, pick(columns, early), locator), Keys: slices.Clone(n.Keys), Limit: n.Limit}
	for i, key := range n.Keys {
		narrow.Keys[i].Column = slices.Index(early, key.Column)
	}
	if x.limited == n.Input {
		x.limited = narrow.Input
	}
	best, source, err := x.findTop(narrow)
	if err != nil || best.Rows == 0 {
		return err
	}
	var wanted []plan.ScanColumn
	for _, i := range late {
		wanted = append(wanted, scan.Columns[columns[i].Index])
	}
	fetched, err := source.(Fetcher).Fetch(x.ctx, column.Values[uint64](best.Columns[len(early)]), wanted)
	if err != nil {
		return err
	}
	rows := column.Batch{Columns: make([]*column.Vector, len(columns)), Rows: best.Rows}
	found := slices.Concat(best.Columns[:len(early)], fetched.Columns)
	for i, position := range slices.Concat(early, late) {
		rows.Columns[position] = found[i]
	}
	return x.drive(column.SourceOf(rows), out)
}

// withLocator returns the expressions and then the locator, over a scan that reads no more than they and its filter need.
func withLocator(scan *plan.Scan, exprs []*expr.Expr, locator string) plan.Node {
	read := expr.Columns(exprs...)
	narrow := &plan.Scan{Relation: scan.Relation, Output: len(read) + 1}
	narrow.Columns = append(pick(scan.Columns, read), plan.ScanColumn{Name: locator, Type: column.UInt64})
	read = append(read, -1)
	renumber := func(e *expr.Expr) *expr.Expr {
		return e.Renumber(func(i int) int {
			if !slices.Contains(read, i) {
				read, narrow.Columns = append(read, i), append(narrow.Columns, scan.Columns[i])
			}
			return slices.Index(read, i)
		})
	}
	project := &plan.Project{Input: narrow}
	for _, e := range exprs {
		project.Exprs = append(project.Exprs, renumber(e))
	}
	for _, condition := range scan.Filter {
		narrow.Filter = append(narrow.Filter, renumber(condition))
	}
	project.Exprs = append(project.Exprs, expr.Column(narrow.Output-1, column.UInt64))
	return project
}
