// Package bind gives SQL its meaning: it resolves names and types, and turns a syntax tree into
// a typed expression or an optimized plan.
//
// Make a [Binder] for each statement. [Binder.Query] plans a SELECT, [Binder.Describe] gives only
// its columns, [Binder.Expression] binds an expression over a plain schema, and
// [Binder.Constant] computes one. Tables, SQL functions and dictionaries come from an [Environment].
//
// While a SELECT is being bound, an expression's columns are slots: numbers unique in the
// statement, each standing for a table's column, an aggregate's result, a lambda's parameter and so
// on. Once every clause is bound, a stage builds the operators and turns slots into positions.
package bind
