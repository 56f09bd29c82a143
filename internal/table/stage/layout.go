package stage

import (
	"fmt"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/table"
)

// layout says which columns a sink buffers: the stored ones, then the values of the partition and
// sort keys that are not among those, then the encoded unique key and version.
type layout struct {
	types []*column.Type
	// partition and sort hold the places of those keys' values; key and version are -1 if there is none.
	partition, sort []int
	key, version    int
	// keys is what must be computed: the first computed are buffered as they are, and the rest make the unique key.
	keys     []*expr.Expr
	computed int
	// versionFrom is the version's stored column.
	versionFrom int
	// loose lists the stored columns that are buffered apart.
	loose []int
}

func newLayout(schema *table.Schema) *layout {
	l := &layout{types: schema.StoredTypes(), key: -1, version: -1}
	for position := range schema.Stored {
		if schema.Columns[position].Loose {
			l.types[position], l.loose = placeholder, append(l.loose, position)
		}
	}
	l.partition, l.sort = l.place(schema.PartitionKey), l.place(schema.SortKey)
	l.computed, l.keys = len(l.keys), append(l.keys, schema.UniqueKey...)
	if schema.IsKeyed() {
		l.key = l.add(column.String)
	}
	if schema.Version != nil {
		l.version, l.versionFrom = l.add(column.String), schema.Version.Index
	}
	return l
}

func (l *layout) add(t *column.Type) int {
	l.types = append(l.types, t)
	return len(l.types) - 1
}

func (l *layout) place(key []*expr.Expr) []int {
	places := make([]int, len(key))
	for i, e := range key {
		if places[i] = e.Index; e.Kind != expr.KindColumn {
			places[i], l.keys = l.add(e.Type), append(l.keys, e)
		}
	}
	return places
}

// extend adds the other columns to the stored ones. The evaluator is that of keys.
func (l *layout) extend(a *column.Arena, evaluator *expr.Evaluator, rows column.Batch) (column.Batch, error) {
	values, err := evaluator.Run(a, rows)
	if err != nil {
		return rows, fmt.Errorf("the table's keys: %w", err)
	}
	columns := slices.Concat(rows.Columns, values[:l.computed])
	empty := column.FromFields(placeholder, rows.Rows, nil)
	for _, position := range l.loose {
		columns[position] = empty
	}
	if l.key >= 0 {
		columns = append(columns, table.EncodeKey(a, l.keys[l.computed:], values[l.computed:], rows.Rows))
	}
	if l.version >= 0 {
		columns = append(columns, column.EncodeKeys(a, columns[l.versionFrom:][:1], rows.Rows))
	}
	return column.Batch{Columns: columns, Rows: rows.Rows}, nil
}

func sortKeys(rows column.Batch, places []int) []column.SortKey {
	keys := make([]column.SortKey, len(places))
	for i, place := range places {
		keys[i].Values = rows.Columns[place]
	}
	return keys
}
