// Package cast converts vectors from one type to another.
package cast

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// Converter converts a vector of any form. It is safe for concurrent use.
type Converter func(a *column.Arena, v *column.Vector) (*column.Vector, error)

// New returns the converter that CAST uses between two types.
func New(from, to *column.Type, _ settings.Values) (Converter, error) {
	if from.Layout() != to.Layout() {
		return nil, fault.New(fault.CannotConvertType, "Cannot convert %s to %s", from, to)
	}
	return func(_ *column.Arena, v *column.Vector) (*column.Vector, error) { return v.WithType(to), nil }, nil
}
