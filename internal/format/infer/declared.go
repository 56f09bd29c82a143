package infer

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// Declared applies the settings of inference to the columns that a file itself declares. They
// keep their own Nullable unless the settings ask for it everywhere or nowhere.
func Declared(schema column.Schema, values settings.Values) (column.Schema, error) {
	hinted, err := column.ParseType("Tuple(" + hints.Get(values) + ")")
	if err != nil {
		return nil, fault.New(fault.BadArguments, "Cannot read %s: %w", hints.Name(), err)
	}
	wanted, forced := map[string]bool{"0": false, "false": false, "1": true, "true": true}[nullable.Get(values)]
	for i, field := range schema {
		if hint := slices.Index(hinted.Names, field.Name); hint >= 0 {
			schema[i].Type = hinted.Fields[hint]
		} else if forced {
			schema[i].Type = withNullableLeaves(field.Type, wanted)
		}
	}
	return schema, nil
}

func withNullableLeaves(t *column.Type, wanted bool) *column.Type {
	switch t.Kind {
	case column.KindNothing:
		return t
	case column.KindArray:
		return column.ArrayOf(withNullableLeaves(t.Elem, wanted))
	case column.KindMap:
		return column.MapOf(t.Elem.Fields[0], withNullableLeaves(t.Elem.Fields[1], wanted))
	case column.KindTuple:
		fields := slices.Clone(t.Fields)
		for i, field := range fields {
			fields[i] = withNullableLeaves(field, wanted)
		}
		return column.NamedTupleOf(t.Names, fields)
	}
	return t.WithNullable(wanted)
}
