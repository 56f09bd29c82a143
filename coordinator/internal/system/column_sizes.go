package system

import (
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
)

// sizeKey names a column of a part, or with no part of the whole table.
type sizeKey struct {
	part   catalog.PartID
	column catalog.ColumnID
}

type size struct {
	compressed, uncompressed uint64
	folded                   bool
}

// sizesOf returns a table's sizes on demand: they are in its parts' footers, which only a worker reads.
func sizesOf(s *Sources, stored *catalog.Table) func() map[sizeKey]size {
	return sync.OnceValue(func() map[sizeKey]size {
		if stored.ID == 0 || stored.PartCount() == 0 || !isMeasured(s, stored) {
			return nil
		}
		rows := orFail(s.Run(plan.ScanAll(&table.ColumnSizes{Table: stored.ID}, table.ColumnSizesSchema)))
		sizes := map[sizeKey]size{}
		for row := range rows.Rows {
			value := func(i int) uint64 { return rows.Columns[i].Uint64(row) }
			for _, part := range []catalog.PartID{catalog.PartID(value(0)), 0} {
				key := sizeKey{part, catalog.ColumnID(value(1))}
				sizes[key] = size{sizes[key].compressed + value(2), sizes[key].uncompressed + value(3), value(4) != 0}
			}
		}
		return sizes
	})
}

// orFail lets a column's function fail the query.
func orFail[T any](value T, err error) T {
	if err != nil {
		panic(fault.New(fault.CodeOf(err), "%w", err))
	}
	return value
}

type partColumnRow struct {
	*partRow
	column *catalog.Column
	sizes  func() map[sizeKey]size
}

func (r partColumnRow) size() size { return r.sizes()[sizeKey{r.ID, r.column.ID}] }

func allPartColumns(s *Sources) (rows []partColumnRow, _ error) {
	parts, err := allParts(s)
	var sizes func() map[sizeKey]size
	for i := range parts {
		p := &parts[i]
		if i == 0 || p.table != parts[i-1].table {
			sizes = sizesOf(s, p.table)
		}
		for at := range p.table.Columns {
			if c := &p.table.Columns[at]; !c.Hidden && c.DefaultKind != "ALIAS" && c.DefaultKind != "EPHEMERAL" {
				rows = append(rows, partColumnRow{p, c, sizes})
			}
		}
	}
	return rows, err
}

func init() {
	var fields []field[partColumnRow]
	for _, f := range partFields() {
		fields = append(fields, newField(f.Name, f.Type, func(b *column.Builder, r partColumnRow) { f.appendTo(b, *r.partRow) }))
	}
	compressed := func(r partColumnRow) uint64 { return r.size().compressed }
	define("parts_columns", allPartColumns, append(fields,
		text("column", func(r partColumnRow) string { return r.column.Name }),
		text("type", func(r partColumnRow) string { return r.column.Type }),
		count("column_bytes_on_disk", compressed), count("column_data_compressed_bytes", compressed),
		count("column_data_uncompressed_bytes", func(r partColumnRow) uint64 { return r.size().uncompressed }),
		flag("folded", func(r partColumnRow) bool { return r.size().folded }),
	)...)
}
