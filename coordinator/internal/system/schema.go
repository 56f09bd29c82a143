package system

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/sql"
)

type tableRow struct {
	*catalog.Table
	sources *Sources
}

// allTables lists the stored tables, and then the system tables as if they were.
func allTables(s *Sources) (rows []tableRow, _ error) {
	for _, stored := range s.Visible() {
		rows = append(rows, tableRow{stored, s})
	}
	for _, name := range Names() {
		rows = append(rows, tableRow{&catalog.Table{
			Name:       catalog.Name{Database: scope.SystemDatabase, Table: name},
			Definition: &catalog.Definition{Engine: "System" + strings.ToUpper(name[:1]) + name[1:], Columns: ddl.ColumnsOf(tables[name].schema)},
		}, s})
	}
	for _, database := range scope.InformationSchemas {
		for _, name := range slices.Sorted(maps.Keys(scope.InformationViews)) {
			rows = append(rows, tableRow{&catalog.Table{
				Name:       catalog.Name{Database: database, Table: name},
				Definition: &catalog.Definition{Kind: catalog.KindView, Engine: "View", Query: scope.InformationViews[name]},
			}, s})
		}
	}
	return rows, nil
}

func allDatabases(s *Sources) ([]*catalog.Database, error) {
	rows := slices.DeleteFunc(slices.Clone(s.Snapshot.Databases()), func(d *catalog.Database) bool { return d.Name == scope.TemporaryDatabase || !s.SeesDatabase(d.Name) })
	for _, name := range scope.InformationSchemas {
		rows = append(rows, &catalog.Database{Name: name, Engine: "Memory"})
	}
	return append(rows, &catalog.Database{Name: scope.SystemDatabase}), nil
}

func (t tableRow) holdsRows() bool { return t.ID != 0 && t.Kind == catalog.KindTable }

func (t tableRow) sum(measure func(*catalog.Part) uint64) (total uint64, ok bool) {
	if !t.holdsRows() || !isMeasured(t.sources, t.Table) {
		return 0, false
	}
	for _, p := range t.Parts() {
		total += measure(p)
	}
	return total, true
}

func (t tableRow) dependents(label func(catalog.Name) string) (labels []string) {
	if t.ID != 0 {
		for _, view := range t.sources.Snapshot.ViewsFrom(t.Table) {
			if t.sources.Sees(view.Name) {
				labels = append(labels, label(view.Name))
			}
		}
	}
	return labels
}

// target names the table that a materialized view writes, even if that is missing.
func (t tableRow) target() catalog.Name {
	if t.Target.ID != 0 {
		if target := t.sources.Snapshot.TableByID(t.Target.ID); target != nil {
			return target.Name
		}
	}
	return t.Target.Name
}

func init() {
	define("databases", allDatabases,
		text("name", func(d *catalog.Database) string { return d.Name }),
		text("engine", func(d *catalog.Database) string { return cmp.Or(d.Engine, "Atomic") }),
		blank[*catalog.Database]("data_path", "String"), blank[*catalog.Database]("metadata_path", "String"),
		blank[*catalog.Database]("uuid", "UUID"),
		text("engine_full", func(d *catalog.Database) string { return cmp.Or(d.Engine, "Atomic") }),
		text("comment", func(d *catalog.Database) string { return d.Comment }),
	)
	define("tables", allTables,
		text("database", func(t tableRow) string { return t.Name.Database }),
		text("name", func(t tableRow) string { return t.Name.Table }),
		text("table", func(t tableRow) string { return t.Name.Table }),
		newField("uuid", column.UUID, func(b *column.Builder, t tableRow) {
			copy(b.ExtendRaw(1), binary.LittleEndian.AppendUint64(make([]byte, 8), uint64(t.ID)))
		}),
		text("engine", func(t tableRow) string { return t.Engine }),
		flag("is_temporary", func(t tableRow) bool { return t.Name.Database == "" }),
		moment("metadata_modification_time", func(t tableRow) time.Time { return t.Modified }),
		texts("dependencies_database", func(t tableRow) []string { return t.dependents(func(n catalog.Name) string { return n.Database }) }),
		texts("dependencies_table", func(t tableRow) []string { return t.dependents(func(n catalog.Name) string { return n.Table }) }),
		text("create_table_query", func(t tableRow) string {
			return sql.WithoutSecrets(ddl.CreateStatement(t.sources.Snapshot, t.Table, false))
		}),
		text("engine_full", func(t tableRow) string {
			return onlyIf(t.holdsRows(), strings.Join(ddl.StorageClauses(t.Definition), " "))
		}),
		text("as_select", func(t tableRow) string { return onlyIf(t.Kind != catalog.KindDictionary, sql.WithoutSecrets(t.Query)) }),
		text("partition_key", func(t tableRow) string { return t.PartitionBy }),
		text("sorting_key", func(t tableRow) string { return t.OrderBy }),
		text("primary_key", func(t tableRow) string { return cmp.Or(t.PrimaryKey, t.OrderBy) }),
		text("sampling_key", func(t tableRow) string { return t.SampleBy }),
		text("unique_key", func(t tableRow) string { return t.UniqueKey }),
		text("storage_policy", func(t tableRow) string { return onlyIf(t.holdsRows(), cmp.Or(t.Settings["storage_policy"], "default")) }),
		optionalCount("total_rows", func(t tableRow) (uint64, bool) { return t.sum((*catalog.Part).LiveRows) }),
		optionalCount("total_bytes", func(t tableRow) (uint64, bool) { return t.sum(func(p *catalog.Part) uint64 { return uint64(p.Size) }) }),
		optionalCount("total_bytes_uncompressed", func(t tableRow) (uint64, bool) {
			return t.sum(func(p *catalog.Part) uint64 { return p.UncompressedBytes })
		}),
		optionalCount("active_parts", func(t tableRow) (uint64, bool) { return t.sum(func(*catalog.Part) uint64 { return 1 }) }),
		text("comment", func(t tableRow) string { return t.Comment }),
		flag("has_own_data", tableRow.holdsRows),
		text("target_database", func(t tableRow) string { return t.target().Database }),
		text("target_table", func(t tableRow) string { return t.target().Table }),
		flag("is_maintained", func(t tableRow) bool { return t.Maintained }),
	)
}

func onlyIf(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}
