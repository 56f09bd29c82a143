package sql

import (
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// Format prints an expression, a query, a table expression, or a SELECT, INSERT, DELETE, UPDATE,
// CREATE, GRANT or REVOKE statement on one line, which parses back to an equal tree. An INSERT
// is printed without its data. Other statements are never stored or sent on, and panic.
func Format(n Node) string {
	return printed(func(w *printer) {
		switch n := n.(type) {
		case nil:
		case Expr:
			w.aliased(n)
		case Query:
			w.query(n)
		case TableExpr:
			w.from(n)
		case Statement:
			w.statement(n)
		}
	})
}

// FormatList prints expressions separated by commas.
func FormatList(list []Expr) string { return printed(func(w *printer) { w.list(list) }) }

// FormatTTL prints a table's TTL without the keyword.
func FormatTTL(rules []TTLRule) string {
	return printed(func(w *printer) { commas(w, rules, w.ttlRule) })
}

// FormatCodecs prints codecs without the surrounding CODEC().
func FormatCodecs(codecs []*Call) string {
	return printed(func(w *printer) { commas(w, codecs, w.namedCall) })
}

// FormatStorage prints an engine and its clauses, starting with the engine's name.
func FormatStorage(s Storage) string {
	return strings.TrimPrefix(strings.TrimPrefix(printed(func(w *printer) { w.storage(s) }), " ENGINE ="), " ")
}

type printer struct {
	strings.Builder
	namer *ColumnNamer // set to print column names instead of SQL
}

func printed(write func(*printer)) string {
	var w printer
	write(&w)
	return w.String()
}

func (w *printer) put(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (w *printer) putIf(condition bool, parts ...string) {
	if condition {
		w.put(parts...)
	}
}

func (w *printer) name(name string) { w.put(QuoteIdentifier(name)) }

// text prints a clause that holds a string, if that is not empty.
func (w *printer) text(prefix, s string) { w.putIf(s != "", prefix, QuoteString(s)) }

func commas[T any](w *printer, items []T, write func(T)) {
	for i, item := range items {
		w.putIf(i > 0, ", ")
		write(item)
	}
}

// section prints a list between a prefix and a suffix, or nothing if it is empty.
func section[T any](w *printer, prefix string, items []T, write func(T), suffix string) {
	if len(items) > 0 {
		w.put(prefix)
		commas(w, items, write)
		w.put(suffix)
	}
}

// clause prints a keyword and an expression, or nothing for nil.
func (w *printer) clause(prefix string, e Expr) {
	if e != nil {
		w.put(prefix)
		w.expr(e)
	}
}

func (w *printer) list(list []Expr) { commas(w, list, w.aliased) }

func (w *printer) settings(list []Setting) { section(w, " SETTINGS ", list, w.setting, "") }

func (w *printer) setting(s Setting) {
	w.put(QuoteIdentifier(s.Name), " = ")
	w.putIf(s.Value == nil, "DEFAULT")
	w.clause("", s.Value)
}

func (w *printer) assignment(a Assignment) {
	w.name(a.Column)
	w.clause(" = ", a.Value)
}

func (w *printer) statement(s Statement) {
	out := s.Out()
	switch s := s.(type) {
	case *Insert:
		w.insert(s)
		return
	case *SelectStatement:
		w.queryOperand(s.Query, out.Format == "" && out.Settings != nil)
	case *Delete:
		w.put("DELETE FROM ", s.Table.String())
		w.selection(s.Partition, s.Where)
	case *Update:
		section(w, "UPDATE "+s.Table.String()+" SET ", s.Assignments, w.assignment, "")
		w.selection(s.Partition, s.Where)
	default:
		if !w.definition(s) && !w.access(s) {
			panic(fault.New(fault.NotImplemented, "Printing a %T as SQL is not supported", s))
		}
		return // what is defined does not depend on how the statement ran
	}
	w.putIf(out.Format != "", " FORMAT ", QuoteIdentifier(out.Format))
	w.settings(out.Settings)
}

func (w *printer) selection(partition *Partition, where Expr) {
	if partition != nil {
		w.put(" IN PARTITION ")
		w.putIf(partition.ID, "ID ")
		w.putIf(partition.Value == nil, "ALL")
		w.clause("", partition.Value)
	}
	w.clause(" WHERE ", where)
}

func (w *printer) insert(s *Insert) {
	switch w.put("INSERT INTO "); {
	case s.Function != nil:
		w.put("FUNCTION ", QuoteIdentifier(s.Function.Name))
		w.arguments(s.Function)
		if s.PartitionBy != nil {
			w.put(" PARTITION BY ")
			w.enclosed(s.PartitionBy, s.Columns != nil)
		}
	case strings.EqualFold(s.Table.String(), "function"):
		w.put(backticked(s.Table.Name))
	default:
		w.put(s.Table.String())
	}
	section(w, " (", s.Columns, w.expr, ")")
	w.settings(s.Settings)
	if s.ReplaceWhere != nil {
		w.put(" REPLACE")
		w.putIf(s.ReplaceFrom.Name != "", " FROM ", s.ReplaceFrom.String())
		w.clause(" WHERE ", s.ReplaceWhere)
	}
	if s.Query != nil {
		w.put(" ")
		w.query(s.Query)
	}
	format := s.DataFormat + s.Format
	w.putIf(format != "", " FORMAT ", QuoteIdentifier(format))
}
