package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Exists reports whether the name is an aggregate function's, with any combinators.
func Exists(string) bool { return false }

// Bind resolves a function for its parameters, each one flat row, and its arguments' types.
func Bind(name string, _ []*column.Vector, _ []*column.Type) (*Function, error) {
	return nil, fault.New(fault.UnknownAggregateFunction, "Unknown aggregate function %s", name)
}
