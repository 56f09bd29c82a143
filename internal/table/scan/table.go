// Package scan reads a table's parts at one snapshot, as little of them as it can.
//
// [New] returns the [column.Source] of a [plan.Scan]. It skips parts by what the catalog holds,
// then granules by their bounds, the sort key and skip indexes; it filters on the cheapest
// columns first, and decodes the others only where rows survive. [Matcher] is the first of
// those steps alone.
package scan

import (
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/skipindex"
	"github.com/eskerdb/esker/storage"
)

// Table is what a scan needs to know of a table. Its expressions name Columns by position.
type Table struct {
	Name    string
	Columns []Column
	// PartitionKey's values are in each part's PartitionValue; see [PartitionValue].
	PartitionKey []*expr.Expr
	// Indexes are tried in order: [skipindex.SortKey] of the sort key, then the declared ones.
	Indexes []*skipindex.Index
	// Session binds the casts of columns that parts store as another type.
	Session *function.Session
}

// Column is a column of a table.
type Column struct {
	Name string
	ID   catalog.ColumnID
	Type *column.Type
	// Default, of that type, fills the column where a part lacks it. Nil gives the type's default.
	Default *expr.Expr
	// Dynamic marks a column that a JSON path created.
	Dynamic bool
	// IsDocument marks the column that is not stored, but rebuilt as JSON from those that are InDocument.
	IsDocument, InDocument bool
}

// The virtual columns, which a scan can read of any table that has no column of that name.
const (
	PartColumn        = "_part"
	PartitionIDColumn = "_partition_id"
	PartOffsetColumn  = "_part_offset"
	// LocatorColumn is the part's position in the scan's list << 32 | the row's in the part.
	LocatorColumn = "_row_locator"
)

// Virtual lists the virtual columns.
var Virtual = column.Schema{
	{Name: PartColumn, Type: column.String.WithLowCardinality(true)},
	{Name: PartitionIDColumn, Type: column.String.WithLowCardinality(true)},
	{Name: PartOffsetColumn, Type: column.UInt64},
	{Name: LocatorColumn, Type: column.UInt64},
}

func (t *Table) position(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// PartitionValue encodes one row of a partition key's values, which have exactly its types.
func PartitionValue(values []*column.Vector, row int) (encoded []byte) {
	for _, v := range values {
		encoded = v.Pack(encoded, row)
	}
	return encoded
}

// Store is where parts are read from. One serves every scan of a process.
type Store struct {
	Hot, Cold *storage.Store
	Bitmaps   *catalog.Bitmaps
	Readers   *part.Cache
	// Usage counts the queries of loose columns.
	Usage dynamic.Usage
}

// Open returns a part's reader.
func (s *Store) Open(ctx context.Context, p *catalog.Part) (*part.Reader, error) {
	if r := s.Readers.Peek(p.Key); r != nil {
		return r, nil
	}
	tier := s.Hot
	if p.Tier == catalog.Cold {
		tier = s.Cold
	}
	if tier == nil {
		return nil, fault.New(fault.BadArguments, "Part %s is in the %s store, which is not configured", p.Key, p.Tier)
	}
	return s.Readers.Open(ctx, tier.Open(p.Key, p.Size), p.FooterOffset, p.FooterLength)
}
