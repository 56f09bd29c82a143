// Package sql reads and writes ClickHouse's SQL dialect, with Esker's additions. It knows
// syntax only: names, types and functions get their meaning elsewhere.
//
// [Parse] and [ParseWith] turn one statement into a [Statement]; [ParseQuery],
// [ParseExpression] and their siblings read smaller pieces, and [Split] cuts a script into
// statements. [Format] prints a tree as one line that parses back to an equal tree, and
// [ColumnName] gives an expression's automatic column name. [Walk] and [Rewrite] visit an
// expression, and a [Rewriter] copies whole queries.
//
// Operators and special forms become a [Call] with ClickHouse's function name, so there are
// few kinds of [Expr]. Data types stay text, in a normalised spelling. Trees are shared, so
// treat them as immutable.
package sql
