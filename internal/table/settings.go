package table

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/settings"
)

// Settings are those of a table's settings that Esker obeys.
type Settings struct {
	GranuleRows       int  // index_granularity
	HotAndCold        bool // storage_policy
	DynamicColumns    bool // enable_dynamic_columns
	MaxDynamicColumns int  // max_dynamic_columns
	ConflictsToString bool // dynamic_type_conflict
	// PartsToDelayInsert is how many parts a partition may have before inserts slow down.
	PartsToDelayInsert int
	OnlyDropParts      bool // ttl_only_drop_parts
	// TTLRest is the least time between two expiries in the background: merge_with_ttl_timeout.
	TTLRest time.Duration

	keysPerPartition, nullableKeys, floatPartitions bool
}

// inertSettings tune only ClickHouse's internals, and are accepted with no effect. So are those
// with one of the inertPrefixes.
var (
	inertSettings = strings.Fields(`
		enable_unique_key_bucket unique_key_index_type index_granularity_bytes enable_mixed_granularity_parts
		use_const_adaptive_granularity ratio_of_defaults_for_sparse_serialization old_parts_lifetime
		parts_to_throw_insert max_parts_in_total inactive_parts_to_delay_insert inactive_parts_to_throw_insert
		max_delay_to_insert max_avg_part_size_for_too_many_parts max_parts_to_merge_at_once
		materialize_ttl_recalculate_only non_replicated_deduplication_window enable_vertical_merge_algorithm
		enable_block_number_column enable_block_offset_column allow_suspicious_indices optimize_row_order
		allow_experimental_replacing_merge_with_cleanup clean_deleted_rows lightweight_mutation_projection_mode
		deduplicate_merge_projection_mode default_compression_codec auto_statistics_types remove_empty_parts
		use_minimalistic_part_header_in_zookeeper write_final_mark async_insert finished_mutations_to_keep
		allow_remote_fs_zero_copy_replication allow_summing_columns_in_partition_or_order_key
		allow_dimensions_outside_sorting_key max_compress_block_size compress_marks compress_primary_key
		max_bytes_to_merge_at_max_space_in_pool max_bytes_to_merge_at_min_space_in_pool`)
	inertPrefixes = strings.Fields(`
		min_bytes_for_ min_rows_for_ min_level_for_ min_age_to_force_ min_compress min_merge_ min_index_
		merge_ vertical_merge_ replicated_ max_replicated_ shared_merge_tree_ number_of_ fsync_ cleanup_
		primary_key_ marks_ prewarm_ compact_parts_ max_suspicious_ add_minmax_index_ object_shared_data_ zero_copy_`)
)

func (s *Schema) compileSettings(d *catalog.Definition) error {
	const maxDynamicColumns, partsToDelayInsert = 2000, 300
	s.Settings = Settings{GranuleRows: part.DefaultGranuleRows, MaxDynamicColumns: maxDynamicColumns, PartsToDelayInsert: partsToDelayInsert}
	s.Settings.TTLRest = 10 * time.Second
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		if err := s.Settings.set(name, strings.Trim(d.Settings[name], "'")); err != nil {
			return err
		}
	}
	return nil
}

// IsSetting reports whether a name is that of a table's setting.
func IsSetting(name string) bool { return !fault.Is(new(Settings).set(name, ""), fault.UnknownSetting) }

func (s *Settings) set(name, value string) error {
	counts := map[string]*int{
		"index_granularity": &s.GranuleRows, "max_dynamic_columns": &s.MaxDynamicColumns, "parts_to_delay_insert": &s.PartsToDelayInsert,
	}
	flags := map[string]*bool{
		"enable_dynamic_columns": &s.DynamicColumns, "unique_key_deduplicate_level": &s.keysPerPartition,
		"ttl_only_drop_parts": &s.OnlyDropParts, "allow_nullable_key": &s.nullableKeys, "allow_floating_point_partition_key": &s.floatPartitions,
	}
	refuse := func(code fault.Code, takes string) error {
		return fault.New(code, "The table setting %s takes %s, not %q", name, takes, value)
	}
	switch {
	case counts[name] != nil:
		const most = 1 << 24
		count, err := settings.ParseCount(value)
		if err != nil || count < 1 || count > most {
			return refuse(fault.BadArguments, "a number from 1 to "+strconv.Itoa(most))
		}
		*counts[name] = int(count)
	case flags[name] != nil:
		on, err := strconv.ParseBool(value)
		if err != nil {
			return refuse(fault.BadArguments, "0 or 1")
		}
		*flags[name] = on
	case name == "merge_with_ttl_timeout":
		seconds, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return refuse(fault.BadArguments, "a number of seconds")
		}
		s.TTLRest = time.Duration(seconds) * time.Second
	case name == "storage_policy":
		if s.HotAndCold = value == "hot_and_cold"; !s.HotAndCold && value != "default" {
			return refuse(fault.UnknownPolicy, "'default' or 'hot_and_cold'")
		}
	case name == "dynamic_type_conflict":
		if s.ConflictsToString = value == "string"; !s.ConflictsToString && value != "error" {
			return refuse(fault.BadArguments, "'error' or 'string'")
		}
	case !slices.Contains(inertSettings, name) && !slices.ContainsFunc(inertPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }):
		known := slices.Concat(slices.Collect(maps.Keys(counts)), slices.Collect(maps.Keys(flags)), inertSettings)
		return fault.New(fault.UnknownSetting, "Unknown table setting '%s'%s", name, fault.Suggest(name, slices.Values(known)))
	}
	return nil
}
