package table

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/scan"
)

// ColumnSizes is the relation of the bytes that each column takes in each of a table's parts.
type ColumnSizes struct{ Table catalog.TableID }

// ColumnSizesSchema is its columns; the first two hold ids.
var ColumnSizesSchema = column.Schema{
	{Name: "part", Type: column.UInt64}, {Name: "column", Type: column.UInt64},
	{Name: "compressed", Type: column.UInt64}, {Name: "uncompressed", Type: column.UInt64}, {Name: "folded", Type: column.UInt64},
}

func init() { plan.RegisterRelation(&ColumnSizes{}) }

// String implements [plan.Relation].
func (r *ColumnSizes) String() string { return "column sizes" }

// Open reads the parts' footers, and returns the whole relation.
func (r *ColumnSizes) Open(ctx context.Context, store *scan.Store, snapshot *catalog.Snapshot) (column.Source, error) {
	t, _, err := Find(snapshot, r.Table)
	if err != nil {
		return nil, err
	}
	parts := t.Parts()
	footers := make([][]part.ColumnInfo, len(parts))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(16)
	for i, p := range parts {
		reading.Go(func() (err error) {
			defer fault.Recover(&err)
			reader, err := store.Open(ctx, p)
			if err == nil {
				footers[i] = reader.Columns()
			}
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	rows := column.NewBatchBuilder(nil, ColumnSizesSchema.Types(), 0)
	for i, p := range parts {
		byID := make(map[catalog.ColumnID]part.ColumnInfo, len(footers[i]))
		for _, info := range footers[i] {
			byID[catalog.ColumnID(info.ID)] = info
		}
		for _, c := range t.Columns {
			if id, stored := p.StoredID(c.ID); stored {
				for at, value := range []int64{int64(p.ID), int64(c.ID), byID[id].Bytes, byID[id].UncompressedBytes, int64(column.Flag(byID[id].Folded))} {
					rows.Columns[at].AppendInt64(value)
				}
				rows.Rows++
			}
		}
	}
	return column.SourceOf(rows.Batch()), nil
}
