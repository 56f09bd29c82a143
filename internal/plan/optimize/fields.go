package optimize

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
)

// fieldScan is a scan that also produces, each as a column, the tuple fields that are taken of it.
type fieldScan struct{ scan *plan.Scan }

// readFields makes a scan read directly the fields that its filter and some expressions take of
// its columns. With no expressions its output is unchanged.
func readFields(scan *plan.Scan, exprs []*expr.Expr) fieldScan {
	if !slices.ContainsFunc(scan.Columns, func(c plan.ScanColumn) bool { return c.Type.Kind == column.KindTuple }) {
		return fieldScan{scan}
	}
	f := fieldScan{new(*scan)}
	f.scan.Columns = slices.Clone(scan.Columns)
	f.scan.Filter = mapped(scan.Filter, f.rewrite)
	for _, e := range exprs {
		f.rewrite(e)
		f.scan.Output = len(f.scan.Columns) // pruning takes away the surplus
	}
	return f
}

func (f fieldScan) rewrite(e *expr.Expr) *expr.Expr {
	return e.Replace(func(e *expr.Expr) *expr.Expr {
		field, ok := f.field(e)
		if !ok || e.Kind == expr.KindColumn {
			return nil
		}
		at := slices.IndexFunc(f.scan.Columns, func(c plan.ScanColumn) bool { return c.Name == field.Name && slices.Equal(c.Path, field.Path) })
		if at < 0 {
			at, f.scan.Columns = len(f.scan.Columns), append(f.scan.Columns, field)
		}
		return expr.Column(at, e.Type)
	})
}

// field returns what to scan for an expression that is a column, or a field of one at any depth.
func (f fieldScan) field(e *expr.Expr) (plan.ScanColumn, bool) {
	if e.Kind == expr.KindColumn {
		return f.scan.Columns[e.Index], true
	}
	if e.Name() != "tupleElement" || e.Args[0].Type.Kind != column.KindTuple || e.Args[1].Kind != expr.KindConstant {
		return plan.ScanColumn{}, false
	}
	tuple, index := e.Args[0].Type, -1
	if which := e.Args[1].Value; which.Type.IsString() {
		index = slices.Index(tuple.Names, string(which.Bytes(0)))
	} else if which.Type.IsInteger() && which.Type.Width() <= 8 {
		index = int(which.Int64(0)) - 1
	}
	whole, ok := f.field(e.Args[0])
	if !ok || index < 0 || index >= len(tuple.Fields) || !tuple.Fields[index].Equal(e.Type) {
		return plan.ScanColumn{}, false
	}
	return plan.ScanColumn{Name: whole.Name, Path: append(slices.Clone(whole.Path), index), Type: e.Type}, true
}
