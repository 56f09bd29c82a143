package system

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/sql"
)

type dictionaryRow struct {
	*catalog.Table
	definition *sql.CreateDictionary
	rows       int
	loaded     bool
}

func allDictionaries(s *Sources) (rows []dictionaryRow, _ error) {
	for _, stored := range s.Visible() {
		if stored.Kind != catalog.KindDictionary {
			continue
		}
		parsed, err := sql.Parse(stored.Query)
		if err != nil {
			return nil, err
		}
		if definition, ok := parsed.(*sql.CreateDictionary); ok {
			count, loaded := s.Dictionaries.Rows(stored)
			if s.RequireAllRows(stored) != nil {
				count = 0
			}
			rows = append(rows, dictionaryRow{stored, definition, count, loaded})
		}
	}
	return rows, nil
}

// describeColumns returns the names and the types of a dictionary's keys, or of its other columns.
func describeColumns(prefix string, keys bool) []field[dictionaryRow] {
	list := func(label func(catalog.Column) string) func(dictionaryRow) []string {
		return func(d dictionaryRow) (labels []string) {
			for _, c := range d.Columns {
				if slices.Contains(d.definition.PrimaryKey, c.Name) == keys {
					labels = append(labels, label(c))
				}
			}
			return labels
		}
	}
	return []field[dictionaryRow]{
		texts(prefix+".names", list(func(c catalog.Column) string { return c.Name })),
		texts(prefix+".types", list(func(c catalog.Column) string { return c.Type })),
	}
}

func init() {
	status := column.MustParseType(`Enum8('NOT_LOADED' = 0, 'LOADED' = 1, 'FAILED' = 2, 'LOADING' = 3,
		'FAILED_AND_RELOADING' = 4, 'LOADED_AND_RELOADING' = 5, 'NOT_EXIST' = 6)`)
	define("dictionaries", allDictionaries, slices.Concat(
		[]field[dictionaryRow]{
			text("database", func(d dictionaryRow) string { return d.Name.Database }),
			text("name", func(d dictionaryRow) string { return d.Name.Table }),
			number("status", status, func(d dictionaryRow) uint8 { return column.Flag(d.loaded) }),
			text("type", func(d dictionaryRow) string { return onlyIf(d.loaded, "Hashed") }),
			count("element_count", func(d dictionaryRow) int { return d.rows }),
			text("comment", func(d dictionaryRow) string { return d.Comment }),
		},
		describeColumns("key", true), describeColumns("attribute", false),
		blanks[dictionaryRow]("origin String, source String, bytes_allocated UInt64, query_count UInt64, last_exception String"),
	)...)
}
