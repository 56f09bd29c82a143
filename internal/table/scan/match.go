package scan

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// Matcher tells from the catalog alone which parts may hold a row that meets a scan's filter.
// It does no I/O, and is safe for concurrent use.
type Matcher struct {
	table   *Table
	columns []wanted
	// conditions is the filter over the table's columns, to compare with its keys and indexes.
	// The scan's other columns, fields and virtual ones, are numbered after those.
	conditions []*expr.Expr
	scanned    map[int]int // those numbers → positions in columns
	judges     []*ranges.Condition
}

// NewMatcher returns the matcher of a scan's Filter.
func NewMatcher(table *Table, node *plan.Scan) (*Matcher, error) {
	columns, err := table.resolve(node.Columns)
	if err != nil {
		return nil, err
	}
	m := &Matcher{table: table, columns: columns, scanned: map[int]int{}}
	for _, condition := range node.Filter {
		condition = condition.Renumber(func(i int) int {
			number := columns[i].position
			if number < 0 || len(columns[i].Path) > 0 {
				number = len(table.Columns) + i
			}
			m.scanned[number] = i
			return number
		})
		m.conditions, m.judges = append(m.conditions, condition), append(m.judges, ranges.Compile(table.Session, condition))
	}
	return m, nil
}

// MayMatch reports whether a part may hold a row, live or not, that meets the filter.
func (m *Matcher) MayMatch(p *catalog.Part) bool {
	return isPossible(m.judgeParts(nil, []*catalog.Part{p}), 0)
}

// isPossible reports whether verdicts[condition][zone] leave room for a row that meets every condition.
func isPossible(verdicts [][]ranges.Verdict, zone int) bool {
	for _, zones := range verdicts {
		if zones[zone]&ranges.True == 0 {
			return false
		}
	}
	return true
}

// judgeParts returns verdicts[condition][part].
func (m *Matcher) judgeParts(a *column.Arena, parts []*catalog.Part) [][]ranges.Verdict {
	var keys []part.Bounds
	columns := map[int]part.Bounds{}
	source := func(e *expr.Expr) (part.Bounds, bool) {
		if !part.HasBounds(e.Type) {
			return part.Bounds{}, false
		}
		if i := slices.IndexFunc(m.table.PartitionKey, e.Equal); i >= 0 {
			if keys == nil {
				keys = m.partitionBounds(parts)
			}
			if i < len(keys) {
				return keys[i], true
			}
		}
		if e.Kind != expr.KindColumn {
			return part.Bounds{}, false
		}
		if _, ok := columns[e.Index]; !ok {
			columns[e.Index] = m.columnBounds(parts, m.columns[m.scanned[e.Index]])
		}
		return columns[e.Index], columns[e.Index].Min != nil
	}
	verdicts := make([][]ranges.Verdict, len(m.judges))
	for i, judge := range m.judges {
		verdicts[i] = judge.Judge(a, len(parts), source)
	}
	return verdicts
}

// partitionBounds returns each partition key's value in each part, or none if some do not decode.
func (m *Matcher) partitionBounds(parts []*catalog.Part) []part.Bounds {
	builders := make([]*column.Builder, len(m.table.PartitionKey))
	for i, key := range m.table.PartitionKey {
		builders[i] = column.NewBuilder(nil, key.Type, len(parts))
	}
	for _, p := range parts {
		data, err := p.PartitionValue, error(nil)
		for i := 0; i < len(builders) && err == nil; i++ {
			data, err = builders[i].Unpack(data)
		}
		if err != nil || len(data) > 0 {
			return []part.Bounds{}
		}
	}
	bounds := make([]part.Bounds, len(builders))
	for i, builder := range builders {
		bounds[i] = ranges.Points(builder.Vector())
	}
	return bounds
}

// columnBounds returns a column's bounds in each part, or the zero value.
func (m *Matcher) columnBounds(parts []*catalog.Part, c wanted) part.Bounds {
	if c.position < 0 {
		labels := column.NewBuilder(nil, column.String, len(parts))
		for _, p := range parts {
			text, ok := label(p, c.Name)
			if !ok {
				return part.Bounds{}
			}
			labels.AppendString(text)
		}
		return ranges.Points(labels.Vector())
	}
	declared := &m.table.Columns[c.position]
	bounds, known := part.StatsBounds(len(parts), declared.Type, c.Path, func(i int) ([]byte, uint32) {
		if id, ok := parts[i].StoredID(declared.ID); ok {
			return parts[i].Stats, uint32(id)
		}
		return nil, 0
	})
	for i, isKnown := range known {
		bounds.Holds[i] |= ranges.Unknown * (1 - isKnown)
	}
	return bounds
}
