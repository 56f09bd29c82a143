package scan

import (
	"context"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan"
)

// Fetch is [Scan.Fetch] without a scan, for rows that were found some other way. It opens only the parts that hold them.
func Fetch(ctx context.Context, store *Store, table *Table, parts []*catalog.Part, locators []uint64, columns []plan.ScanColumn) (column.Batch, error) {
	s, err := New(ctx, store, table, nil, &plan.Scan{}, Options{})
	if err != nil {
		return column.Batch{}, err
	}
	defer s.Close()
	s.parts = parts
	return s.Fetch(ctx, locators, columns)
}
