package sql

import (
	"slices"
	"strconv"
	"strings"
)

// ColumnName returns e's alias, or else the name that ClickHouse gives its result column, such
// as plus(max(id), 1). Different expressions can have one name; [Format] tells them apart.
func ColumnName(e Expr) string { return new(ColumnNamer).Name(e) }

// ColumnNamer names the columns of one query, numbering its subqueries as it meets them.
type ColumnNamer struct {
	Subqueries int // how many have been numbered
}

// Name is [ColumnName], going on from the subqueries of earlier columns.
func (n *ColumnNamer) Name(e Expr) string {
	w := printer{namer: n}
	w.columnName(e)
	return w.String()
}

func (w *printer) columnName(e Expr) {
	if alias := e.Info().Alias; alias != "" {
		w.put(alias)
		return
	}
	switch e := e.(type) {
	case *Literal:
		w.put(literalText(e, false))
	case *Identifier:
		w.put(e.Name())
	case *Subquery:
		w.namer.Subqueries++
		w.put("_subquery_", strconv.Itoa(w.namer.Subqueries))
	case *Lambda:
		w.put("lambda(tuple(", strings.Join(e.Params, ", "), "), ")
		w.columnName(e.Body)
		w.put(")")
	case *Call:
		w.callName(e)
	default:
		w.bare(e)
	}
}

func (w *printer) callName(c *Call) {
	if c.Name == "array" || c.Name == "tuple" {
		w.brackets(c)
		return
	}
	args := c.Args
	if len(args) == 1 && strings.EqualFold(c.Name, "count") && Format(args[0]) == "*" {
		args = nil
	}
	w.put(c.Name)
	w.putIf(c.Distinct, "Distinct")
	if c.Filter != nil {
		w.put("If")
		args = append(slices.Clip(args), c.Filter)
	}
	section(w, "(", c.Params, w.columnName, ")")
	w.put("(")
	w.list(args)
	w.put(")")
	w.over(c.Over)
}
