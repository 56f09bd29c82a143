package plan

import "github.com/eskerdb/esker/internal/column"

// ScanAll returns a scan of those whole columns, with no filter.
func ScanAll(relation Relation, schema column.Schema) *Scan {
	scan := &Scan{Relation: relation, Output: len(schema)}
	for _, field := range schema {
		scan.Columns = append(scan.Columns, ScanColumn{Name: field.Name, Type: field.Type})
	}
	return scan
}
