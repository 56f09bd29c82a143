package system

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/table"
)

type projectionRow struct {
	*table.Projection
	table *catalog.Table
	query string
}

func allProjections(s *Sources) (rows []projectionRow, _ error) {
	for _, stored := range s.Visible() {
		for i, declared := range stored.Projections {
			schema, err := table.Of(stored)
			if err != nil {
				return nil, err
			}
			rows = append(rows, projectionRow{schema.Projections[i], stored, declared.Query})
		}
	}
	return rows, nil
}

func init() {
	define("projections", allProjections,
		text("database", func(p projectionRow) string { return p.table.Name.Database }),
		text("table", func(p projectionRow) string { return p.table.Name.Table }),
		text("name", func(p projectionRow) string { return p.Name }),
		number("type", column.MustParseType("Enum8('Normal' = 0, 'Aggregate' = 1)"), func(p projectionRow) uint8 { return column.Flag(p.Grouped != nil) }),
		texts("sorting_key", func(p projectionRow) []string { return p.KeyTexts }),
		text("query", func(p projectionRow) string { return p.query }),
		blank[projectionRow]("settings", "Map(String, String)"),
		count("parts", func(p projectionRow) (held int) {
			for _, part := range p.table.Parts() {
				held += int(column.Flag(part.Projection(p.Section) != nil))
			}
			return held
		}),
	)
}
