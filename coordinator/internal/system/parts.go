package system

import (
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/table"
)

type partRow struct {
	*catalog.Part
	table  *catalog.Table
	schema *table.Schema
}

func allParts(s *Sources) (rows []partRow, _ error) {
	for _, stored := range s.Visible() {
		if stored.PartCount() == 0 || !isMeasured(s, stored) {
			continue
		}
		schema, err := table.Of(stored)
		if err != nil {
			return nil, err
		}
		for _, p := range stored.Parts() {
			rows = append(rows, partRow{p, stored, schema})
		}
	}
	return rows, nil
}

func init() { define("parts", allParts, partFields()...) }

func partFields() []field[partRow] {
	size := func(p partRow) int64 { return p.Size }
	return []field[partRow]{
		text("partition", func(p partRow) string { return orFail(p.schema.PartitionText(p.Part)) }),
		text("name", partRow.Name),
		flag("active", func(partRow) bool { return true }), // a snapshot holds no others
		count("rows", func(p partRow) uint64 { return p.Rows }),
		count("deleted_rows", func(p partRow) uint64 { return p.Mask.DeletedRows }),
		count("tombstone_rows", func(p partRow) uint64 { return p.Mask.TombstoneRows }),
		flag("has_lightweight_delete", func(p partRow) bool { return p.Mask.DeletedRows > 0 }),
		count("bytes_on_disk", size), count("bytes", size), count("data_compressed_bytes", size),
		count("data_uncompressed_bytes", func(p partRow) uint64 { return p.UncompressedBytes }),
		moment("modification_time", func(p partRow) time.Time { return time.Unix(p.AddedAt, 0) }),
		text("partition_id", func(p partRow) string { return p.Partition }),
		number("min_block_number", column.Int64, func(p partRow) uint64 { return p.MinOrder }),
		number("max_block_number", column.Int64, func(p partRow) uint64 { return p.MaxOrder }),
		number("level", column.UInt32, func(p partRow) uint32 { return p.Level }),
		count("commit", func(p partRow) uint64 { return p.Added }),
		text("database", func(p partRow) string { return p.table.Name.Database }),
		text("table", func(p partRow) string { return p.table.Name.Table }),
		text("engine", func(p partRow) string { return p.table.Engine }),
		text("disk_name", func(p partRow) string { return p.Tier.String() }),
		text("path", func(p partRow) string { return p.Key }),
	}
}
