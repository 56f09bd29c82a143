package system

import (
	_ "embed" // for the zones' names, which package time does not list
	"maps"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

//go:embed time_zones.txt
var timeZones string

type settingRow struct {
	settings.Description
	value   string
	changed bool
}

func allSettings(s *Sources) (rows []settingRow, _ error) {
	for _, description := range settings.All() {
		value, changed := s.Session.Settings[description.Name]
		if !changed {
			value = description.Default
		}
		rows = append(rows, settingRow{description, value, changed})
	}
	return rows, nil
}

type formatRow struct {
	*format.Format
	name string
}

func allFormats(*Sources) (rows []formatRow, _ error) {
	for _, name := range format.Names() {
		f, err := format.Lookup(name)
		if err != nil {
			return nil, err
		}
		rows = append(rows, formatRow{f, name})
	}
	return rows, nil
}

func itself(name string) string { return name }

func init() {
	define("settings", allSettings, append([]field[settingRow]{
		text("name", func(s settingRow) string { return s.Name }),
		text("value", func(s settingRow) string { return s.value }),
		flag("changed", func(s settingRow) bool { return s.changed }),
		text("description", func(s settingRow) string { return s.Summary }),
		blank[settingRow]("min", "Nullable(String)"), blank[settingRow]("max", "Nullable(String)"), blank[settingRow]("readonly", "UInt8"),
		text("type", func(s settingRow) string { return s.Type }),
		text("default", func(s settingRow) string { return s.Default }),
	}, blanks[settingRow]("alias_for String, is_obsolete UInt8")...)...)

	aliases := column.Aliases()
	define("data_type_families",
		fixed(func() []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(column.Families(), maps.Keys(aliases)))))
		}),
		text("name", itself),
		flag("case_insensitive", func(name string) bool { return aliases[strings.ToUpper(name)] != "" }),
		text("alias_to", func(name string) string { return onlyIf(aliases[name] != name, aliases[name]) }),
	)

	isMergeTree := func(name string) bool { return strings.HasSuffix(name, "MergeTree") }
	engineFields := []field[string]{text("name", itself)}
	for feature := range strings.FieldsSeq("settings skipping_indices projections sort_order ttl deduplication parallel_insert") {
		engineFields = append(engineFields, flag("supports_"+feature, isMergeTree))
	}
	define("table_engines", fixed(table.Engines), append(engineFields, blank[string]("supports_replication", "UInt8"))...)

	define("formats", allFormats,
		text("name", func(f formatRow) string { return f.name }),
		flag("is_input", func(f formatRow) bool { return f.Read != nil }),
		flag("is_output", func(f formatRow) bool { return f.Write != nil }),
		text("content_type", func(f formatRow) string { return f.ContentType }),
		flag("has_schema_inference", func(f formatRow) bool { return f.Infer != nil }),
		flag("supports_subsets_of_columns", func(f formatRow) bool { return f.ByName }),
	)
	define("time_zones", fixed(func() []string { return strings.Fields(timeZones) }), text("time_zone", itself))
}
