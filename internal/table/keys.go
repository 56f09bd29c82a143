package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table/scan"
)

// KeyIndexSection names the section of a part that holds its [dedup.Index].
const KeyIndexSection = "unique"

func (s *Schema) compileKeys(d *catalog.Definition) (err error) {
	if s.PartitionKey, err = s.compileKey("PARTITION BY", d.PartitionBy); err != nil {
		return err
	}
	if slices.ContainsFunc(s.PartitionKey, func(e *expr.Expr) bool { return e.Type.IsFloat() }) && !s.Settings.floatPartitions {
		return fault.New(fault.BadArguments, "PARTITION BY %s is a float; see the table setting allow_floating_point_partition_key", d.PartitionBy)
	}
	if err := s.compileSortKey(d); err != nil {
		return err
	}
	if s.UniqueKey, err = s.compileKey("UNIQUE KEY", d.UniqueKey); err != nil {
		return err
	}
	switch {
	case s.Engine == Unique && len(s.UniqueKey) == 0:
		return fault.New(fault.BadArguments, "A UNIQUE KEY needs at least one column")
	case s.Engine == Replacing && len(s.SortKey) == 0:
		// All rows share one key, and an index needs a byte to hold it by.
		s.UniqueKey = []*expr.Expr{expr.Constant(column.Default(column.UInt8, 1))}
	case s.Engine == Replacing:
		s.UniqueKey = s.SortKey
	}
	return nil
}

func (s *Schema) compileSortKey(d *catalog.Definition) error {
	primary, err := s.compileKey("PRIMARY KEY", d.PrimaryKey)
	if err != nil {
		return err
	}
	if s.SortKey, err = s.compileKey("ORDER BY", d.OrderBy); err != nil {
		return err
	}
	if d.OrderBy == "" {
		s.SortKey = primary
	}
	if len(primary) > len(s.SortKey) || !slices.EqualFunc(primary, s.SortKey[:len(primary)], (*expr.Expr).Equal) {
		return fault.New(fault.BadArguments, "PRIMARY KEY %s must be a prefix of ORDER BY %s", d.PrimaryKey, d.OrderBy)
	}
	sample, err := s.compileKey("SAMPLE BY", d.SampleBy)
	if len(sample) > 0 && !slices.ContainsFunc(s.SortKey, sample[0].Equal) {
		return fault.New(fault.BadArguments, "SAMPLE BY %s must be in the primary key", d.SampleBy)
	}
	return err
}

func (s *Schema) compileKey(clause, text string) ([]*expr.Expr, error) {
	key, err := s.bindList(clause, text)
	if err != nil {
		return nil, err
	}
	if err := checkStable(clause, key); err != nil {
		return nil, err
	}
	for _, e := range key {
		switch {
		case e.Kind == expr.KindConstant:
			return nil, fault.New(fault.IllegalColumn, "%s %s holds a constant", clause, text)
		case anyPartOf(e.Type, func(t *column.Type) bool { return t.Kind == column.KindAggregateFunction }):
			return nil, fault.New(fault.DataTypeCannotBeUsedInKey, "%s %s holds a value of type %s, which has no order", clause, text, e.Type)
		case !s.Settings.nullableKeys && anyPartOf(e.Type, func(t *column.Type) bool { return t.Nullable }):
			return nil, fault.New(fault.IllegalColumn, "%s %s is Nullable; see the table setting allow_nullable_key", clause, text)
		}
	}
	return key, nil
}

func checkStable(clause string, exprs []*expr.Expr) error {
	if slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e.Stability() != function.Always }) {
		return fault.New(fault.BadArguments, "%s must be deterministic: it cannot use functions such as now() or rand()", clause)
	}
	return nil
}

func anyPartOf(t *column.Type, matches func(*column.Type) bool) bool {
	return matches(t) || t.Elem != nil && anyPartOf(t.Elem, matches) ||
		slices.ContainsFunc(t.Fields, func(field *column.Type) bool { return anyPartOf(field, matches) })
}

// IsKeyed reports whether the table's parts have key indexes, by which writes replace rows.
func (s *Schema) IsKeyed() bool { return len(s.UniqueKey) > 0 }

// KeysPerPartition reports whether a key may have a row in each partition.
func (s *Schema) KeysPerPartition() bool { return s.Engine == Replacing || s.Settings.keysPerPartition }

// Rivals divides parts into the groups within which a key may have only one row. Each group lists
// positions in parts, in order.
func (s *Schema) Rivals(parts []*catalog.Part) (groups [][]int) {
	numbers := map[string]int{}
	for i, p := range parts {
		scope := ""
		if s.KeysPerPartition() {
			scope = p.Partition
		}
		number, known := numbers[scope]
		if !known {
			number, numbers[scope], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[number] = append(groups[number], i)
	}
	return groups
}

// KeysOf returns a flat String vector's values, without copying. The vector must start its buffer.
func KeysOf(v *column.Vector) dedup.Keys {
	offsets, data := v.Strings()
	return dedup.Keys{Data: data, Ends: offsets[1:]}
}

// RangeOf returns a range that holds two keys and is short enough for the catalog.
func RangeOf(least, greatest []byte) catalog.KeyRange {
	const longest = 256
	r := catalog.KeyRange{Min: bytes.Clone(least[:min(len(least), longest)]), Max: bytes.Clone(greatest[:min(len(greatest), longest)])}
	if len(greatest) > longest {
		for len(r.Max) > 0 && r.Max[len(r.Max)-1] == 0xFF {
			r.Max = r.Max[:len(r.Max)-1]
		}
		if len(r.Max) > 0 {
			r.Max[len(r.Max)-1]++
		}
	}
	return r
}

// KeyIndexes opens the key indexes of some parts, with their deleted rows. The context governs their reads.
func KeyIndexes(ctx context.Context, store *scan.Store, parts []*catalog.Part) ([]dedup.Index, error) {
	indexes := make([]dedup.Index, len(parts))
	return indexes, Each(ctx, len(parts), RequestsAtOnce, func(opening context.Context, i int) error {
		p := parts[i]
		reader, err := store.Open(opening, p)
		if err != nil {
			return err
		}
		section := reader.Section(KeyIndexSection)
		if section == nil {
			return fault.New(fault.CorruptedData, "Part %s has no key index", p.Key)
		}
		deleted, err := store.Bitmaps.Deleted(opening, p)
		indexes[i] = dedup.Index{
			Name: p.Key, Reader: section.Reader(ctx), Size: section.Size(), Prefetch: section.Prefetch,
			Min: p.UniqueKey.Min, Max: p.UniqueKey.Max, Deleted: deleted,
		}
		return err
	})
}

// CheckChange refuses a new definition under which the stored parts would be misread: one that
// changes what their order, their partitions or their key indexes depend on.
func (s *Schema) CheckChange(next *Schema) error {
	switch {
	case s.KeysPerPartition() != next.KeysPerPartition():
		return fault.New(fault.Readonly, "The table setting unique_key_deduplicate_level cannot be changed")
	case s.Settings.GranuleRows != next.Settings.GranuleRows:
		return fault.New(fault.ReadonlySetting, "The table setting index_granularity cannot be changed")
	case s.Engine != next.Engine:
		return fault.New(fault.NotImplemented, "A table's engine cannot be changed")
	}
	for _, key := range []struct {
		role       string
		old, fresh []*expr.Expr
	}{
		{"the partition key", s.PartitionKey, next.PartitionKey},
		{"the sort key", s.SortKey, next.SortKey[:min(len(s.SortKey), len(next.SortKey))]},
		{"the unique key", s.UniqueKey, next.UniqueKey},
		{"the engine", s.engineColumns(), next.engineColumns()},
	} {
		for _, position := range expr.Columns(key.old...) {
			c := s.Columns[position]
			if !slices.ContainsFunc(next.Columns[:next.Stored], func(n Column) bool { return n.ID == c.ID && storesAlike(c.Type, n.Type) }) {
				return fault.New(fault.AlterOfColumnIsForbidden, "Cannot drop or retype column %s, which %s uses", c.Name, key.role)
			}
		}
		if len(key.old) != len(key.fresh) {
			return fault.New(fault.NotImplemented, "Cannot change %s", key.role)
		}
	}
	return nil
}

func (s *Schema) engineColumns() []*expr.Expr {
	return slices.DeleteFunc([]*expr.Expr{s.Version, s.IsDeleted}, func(e *expr.Expr) bool { return e == nil })
}

// storesAlike reports whether every value of one type is stored, and means, the same in another.
func storesAlike(old, next *column.Type) bool {
	if old.IsEnum() && old.Kind == next.Kind && old.Nullable == next.Nullable {
		return !slices.ContainsFunc(old.Enum, func(member column.EnumValue) bool { return !slices.Contains(next.Enum, member) })
	}
	return old.Plain().Equal(next.Plain())
}

// EncodeKey returns, for each row, the bytes that stand for it under a key, given the key's values.
func EncodeKey(a *column.Arena, key []*expr.Expr, values []*column.Vector, rows int) *column.Vector {
	typed := make([]*column.Vector, len(key))
	for i, e := range key {
		typed[i] = values[i].WithType(e.Type) // the bytes depend on whether the type is Nullable
	}
	return column.EncodeKeys(a, typed, rows)
}
