package system

import (
	"cmp"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/sql"
)

type columnRow struct {
	catalog.Column
	table    *catalog.Table
	position int
	sizes    func() map[sizeKey]size
}

func (c columnRow) parsed() *column.Type { return orFail(column.ParseType(c.Type)) }

func allColumns(s *Sources) (rows []columnRow, _ error) {
	tables, err := allTables(s)
	for _, t := range tables {
		position, sizes := 0, sizesOf(s, t.Table)
		for _, c := range t.Columns {
			if c.Hidden {
				continue
			}
			if position++; s.SeesColumn(t.Name, c.Name) {
				rows = append(rows, columnRow{c, t.Table, position, sizes})
			}
		}
	}
	return rows, err
}

// isIn reports whether a key's expressions read the column.
func (c columnRow) isIn(key string) (found bool) {
	if !strings.Contains(key, strings.Trim(sql.QuoteIdentifier(c.Name), "`")) {
		return false
	}
	exprs, _ := sql.ParseExpressionList(key) // it was printed from a tree
	for _, e := range exprs {
		sql.Walk(e, func(e sql.Expr) bool {
			name, ok := e.(*sql.Identifier)
			found = found || ok && name.Name() == c.Name
			return true
		})
	}
	return found
}

// numeric returns an integer's or a Decimal's digits, and their radix.
func (c columnRow) numeric() (precision, radix uint64, ok bool) {
	if c.parsed().Kind == column.KindDecimal {
		return uint64(c.parsed().Precision), 10, true
	}
	return uint64(8 * c.parsed().Width()), 2, c.parsed().IsInteger()
}

type indexRow struct {
	catalog.Index
	table catalog.Name
}

func init() {
	define("columns", allColumns,
		text("database", func(c columnRow) string { return c.table.Name.Database }),
		text("table", func(c columnRow) string { return c.table.Name.Table }),
		text("name", func(c columnRow) string { return c.Name }),
		text("type", func(c columnRow) string { return c.Type }),
		count("position", func(c columnRow) int { return c.position }),
		text("default_kind", func(c columnRow) string { return c.DefaultKind }),
		text("default_expression", func(c columnRow) string { return c.Default }),
		count("data_compressed_bytes", func(c columnRow) uint64 { return c.sizes()[sizeKey{column: c.ID}].compressed }),
		count("data_uncompressed_bytes", func(c columnRow) uint64 { return c.sizes()[sizeKey{column: c.ID}].uncompressed }),
		text("comment", func(c columnRow) string { return c.Comment }),
		flag("is_in_partition_key", func(c columnRow) bool { return c.isIn(c.table.PartitionBy) }),
		flag("is_in_sorting_key", func(c columnRow) bool { return c.isIn(c.table.OrderBy) }),
		flag("is_in_primary_key", func(c columnRow) bool { return c.isIn(cmp.Or(c.table.PrimaryKey, c.table.OrderBy)) }),
		flag("is_in_sampling_key", func(c columnRow) bool { return c.isIn(c.table.SampleBy) }),
		flag("is_in_unique_key", func(c columnRow) bool { return c.isIn(c.table.UniqueKey) }),
		flag("is_dynamic", func(c columnRow) bool { return c.Dynamic }),
		text("compression_codec", func(c columnRow) string { return onlyIf(c.Codec != "", "CODEC("+c.Codec+")") }),
		optionalCount("character_octet_length", func(c columnRow) (uint64, bool) { return uint64(c.parsed().Size), c.parsed().Size > 0 }),
		optionalCount("numeric_precision", func(c columnRow) (uint64, bool) { digits, _, ok := c.numeric(); return digits, ok }),
		optionalCount("numeric_precision_radix", func(c columnRow) (uint64, bool) { _, radix, ok := c.numeric(); return radix, ok }),
		optionalCount("numeric_scale", func(c columnRow) (uint64, bool) { _, _, ok := c.numeric(); return uint64(c.parsed().Scale), ok }),
		optionalCount("datetime_precision", func(c columnRow) (uint64, bool) {
			return uint64(c.parsed().Scale), c.parsed().IsDate() || c.parsed().IsDateTime()
		}),
	)
	define("data_skipping_indices",
		func(s *Sources) (rows []indexRow, _ error) {
			for _, stored := range s.Visible() {
				for _, index := range stored.Indexes {
					rows = append(rows, indexRow{index, stored.Name})
				}
			}
			return rows, nil
		},
		text("database", func(i indexRow) string { return i.table.Database }),
		text("table", func(i indexRow) string { return i.table.Table }),
		text("name", func(i indexRow) string { return i.Name }),
		text("type", func(i indexRow) string { family, _, _ := strings.Cut(i.Type, "("); return family }),
		text("type_full", func(i indexRow) string { return i.Type }),
		text("expr", func(i indexRow) string { return i.Expression }),
		count("granularity", func(i indexRow) uint64 { return i.Granularity }),
	)
}
