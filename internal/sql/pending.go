package sql

import "github.com/eskerdb/esker/internal/fault"

var errPending = fault.New(fault.NotImplemented, "The SQL parser is not implemented")

// Parse parses one statement, which may end in a semicolon. It does not read an INSERT's data.
func Parse(text string) (Statement, error) { return nil, errPending }

// ParseWith is [Parse], and replaces each {name:Identifier} by its value in parameters.
func ParseWith(text string, parameters map[string]string) (Statement, error) { return nil, errPending }

// ParseQuery parses a SELECT.
func ParseQuery(text string) (Query, error) { return nil, errPending }

// ParseExpression parses one expression.
func ParseExpression(text string) (Expr, error) { return nil, errPending }

// ParseExpressionList parses expressions separated by commas.
func ParseExpressionList(text string) ([]Expr, error) { return nil, errPending }

// ParseExpressionPrefix parses the expression that starts text, and returns its length.
func ParseExpressionPrefix(text string) (Expr, int, error) { return nil, 0, errPending }

// ParseColumns parses a structure such as "a UInt8, b String DEFAULT 'x'".
func ParseColumns(text string) ([]ColumnDef, error) { return nil, errPending }

// ParseTTL parses what [FormatTTL] prints.
func ParseTTL(text string) ([]TTLRule, error) { return nil, errPending }

// Split cuts a script into statements.
func Split(script string) ([]string, error) { return nil, errPending }

// Format prints an expression, a query, a CREATE or an INSERT on one line.
func Format(n Node) string { panic(errPending) }

// FormatList prints expressions separated by commas.
func FormatList(list []Expr) string { panic(errPending) }

// FormatTTL prints a table's TTL without the keyword.
func FormatTTL(rules []TTLRule) string { panic(errPending) }

// FormatCodecs prints codecs without the surrounding CODEC().
func FormatCodecs(codecs []*Call) string { panic(errPending) }

// ColumnName returns e's alias, or else the name that ClickHouse gives its result column.
func ColumnName(e Expr) string { panic(errPending) }

// QuoteIdentifier puts a name in backticks if it needs them.
func QuoteIdentifier(name string) string { panic(errPending) }

// QuoteString returns s as a string literal.
func QuoteString(s string) string { panic(errPending) }
