package table

import "github.com/eskerdb/esker/catalog"

// CountColumn names the hidden column that says how many rows of its source a row of a maintained
// view's target stands for. Whatever folds rows must add it up, and keep a row for which it is not zero.
const CountColumn = "_source_rows"

// NewCountColumn returns the definition of [CountColumn].
func NewCountColumn() catalog.Column {
	return catalog.Column{Name: CountColumn, Type: "SimpleAggregateFunction(sum, UInt64)", DefaultKind: "DEFAULT", Default: "1", Hidden: true}
}
