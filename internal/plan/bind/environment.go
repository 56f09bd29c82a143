package bind

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// Environment is what one statement can see. Names reach it with their database filled in.
// The binder itself provides numbers, zeros, generate_series, values and view, and system.one,
// system.numbers and system.zeros.
type Environment interface {
	// Table resolves a table or a view.
	Table(request TableRequest) (*Table, error)
	// TableFunction resolves a call such as s3(…). If there is no such function the error's code
	// must be UnknownFunction; the name is then tried as a parameterized view.
	TableFunction(call TableCall) (*Table, error)
	// Function returns the lambda that defines a SQL function, as in "(a, b) -> a + b".
	Function(name string) (text string, ok bool)
	// Dictionary returns a dictionary's loaded rows.
	Dictionary(name sql.TableName) (*Dictionary, error)
	// Run runs an optimized plan now, and returns its rows as one flat batch on the heap.
	Run(root plan.Node) (column.Batch, error)
}

// TableRequest is a query's mention of a table.
type TableRequest struct {
	Name sql.TableName
	// Qualified is false if the query named no database, so that a temporary table may answer.
	Qualified bool
	// Final is the keyword FINAL. The setting [Final] is in Settings.
	Final    bool
	Settings settings.Values // with those of the enclosing subqueries
}

// TableCall is a call of a table function.
type TableCall struct {
	Name      string
	Arguments []TableArgument
	Settings  settings.Values // with those among the arguments
}

// TableArgument is a table function's argument. A bare word such as CSV is a String, and
// headers('a' = 'b', …) is an Array(String) of names and values in turn, with the Name headers.
type TableArgument struct {
	Name  string         // of an argument written name = value
	Value *column.Vector // one flat row
}

// Table is something to select from. Exactly one of Relation, Node and View is set.
type Table struct {
	// Columns may be empty for a view, which then has its query's. Otherwise a view's
	// columns are found by name and cast.
	Columns  []Column
	Relation plan.Relation
	Node     plan.Node // produces the Columns that have no Alias, in order
	View     sql.Query // its unqualified tables are in the view's database
	// Environment, if not nil, resolves the View's tables in place of the binder's own.
	Environment Environment
	// Policy, if not nil, returns conditions over a batch with a place for each of the columns.
	// Rows that fail one are hidden before any expression of the query can see them.
	Policy func(columns []Column) ([]*expr.Expr, error)
	// MayRead, if not nil, is asked about each column that the query uses.
	MayRead func(column string) error
}

// Column is a column of a [Table].
type Column struct {
	Name  string
	Type  *column.Type
	Kind  ColumnKind
	Alias sql.Expr // if not nil, the column is not stored but computed from the others
}

// ColumnKind says when * includes a column. One with an Alias is left out by default too.
type ColumnKind uint8

// The kinds of column.
const (
	Ordinary     ColumnKind = iota
	Materialized            // only with asterisk_include_materialized_columns
	Hidden                  // never: a virtual column such as _path, or _json
)

// ColumnsOf returns a schema's columns as ordinary ones.
func ColumnsOf(schema column.Schema) []Column {
	columns := make([]Column, len(schema))
	for i, field := range schema {
		columns[i] = Column{Name: field.Name, Type: field.Type}
	}
	return columns
}

// Dictionary is a dictionary's rows. It is read only, and is best kept from query to query.
type Dictionary struct {
	Keys       *expr.Set // a column for each key, without LowCardinality
	Attributes []Attribute
}

// Attribute is a column of a [Dictionary] other than its keys.
type Attribute struct {
	Name    string
	Values  *column.Vector // flat; a row for each row of Keys
	Default *column.Vector // one row of the same type, or nil for the type's default
}
