package system

import (
	"math"
	"runtime"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/settings"
)

// emptyTables are about things that Esker never has pending: its mutations are synchronous, and the bucket replaces replicas.
var emptyTables = map[string]string{
	"macros":   "macro String, substitution String",
	"warnings": "message String, message_format_string LowCardinality(String)",
	"mutations": `database String, table String, mutation_id String, command String, create_time DateTime, parts_to_do_names Array(String),
		parts_to_do Int64, is_done UInt8, is_killed UInt8, latest_failed_part String, latest_fail_time DateTime, latest_fail_reason String`,
	"replicas": `database String, table String, engine String, is_leader UInt8, can_become_leader UInt8, is_readonly UInt8,
		is_session_expired UInt8, future_parts UInt32, parts_to_check UInt32, zookeeper_path String, replica_name String, replica_path String,
		queue_size UInt32, inserts_in_queue UInt32, merges_in_queue UInt32, queue_oldest_time DateTime, inserts_oldest_time DateTime,
		merges_oldest_time DateTime, log_max_index UInt64, log_pointer UInt64, last_queue_update DateTime, absolute_delay UInt64,
		total_replicas UInt32, active_replicas UInt32, lost_part_count UInt64, last_queue_update_exception String, zookeeper_exception String`,
	"detached_parts": `database String, table String, partition_id Nullable(String), name String, bytes_on_disk UInt64,
		modification_time DateTime, disk String, path String, reason Nullable(String), min_block_number Nullable(Int64),
		max_block_number Nullable(Int64), level Nullable(UInt32)`,
	"replication_queue": `database String, table String, replica_name String, position UInt32, node_name String, type String,
		create_time DateTime, source_replica String, new_part_name String, parts_to_merge Array(String), is_currently_executing UInt8,
		num_tries UInt32, last_exception String, last_attempt_time DateTime, num_postponed UInt32, postpone_reason String, merge_type String`,
}

type volumeRow struct {
	policy, name string
	priority     int
}

func init() {
	for name, columns := range emptyTables {
		define(name, listOf[struct{}](), blanks[struct{}](columns)...)
	}
	one := func(string) int { return 1 }
	define("clusters", listOf("default"), append([]field[string]{
		text("cluster", itself), text("name", itself),
		number("shard_num", column.UInt32, one), number("shard_weight", column.UInt32, one), number("replica_num", column.UInt32, one),
		text("host_name", func(string) string { return "localhost" }), text("host_address", func(string) string { return "127.0.0.1" }),
		number("is_local", column.UInt8, one),
	}, blanks[string](`port UInt16, user String, default_database String, internal_replication UInt8,
		errors_count UInt32, slowdowns_count UInt32, estimated_recovery_time UInt32`)...)...)

	// A bucket has no size, which ClickHouse shows as the largest number.
	boundless := func(string) uint64 { return math.MaxUint64 }
	define("disks", listOf("hot", "cold"), append([]field[string]{
		text("name", itself), count("free_space", boundless), count("total_space", boundless), count("unreserved_space", boundless),
		text("type", func(string) string { return "ObjectStorage" }), number("is_remote", column.UInt8, one),
	}, blanks[string]("path String, keep_free_space UInt64, is_encrypted UInt8, is_read_only UInt8, is_broken UInt8, cache_path String")...)...)
	define("storage_policies", listOf(volumeRow{"default", "hot", 1}, volumeRow{"hot_and_cold", "hot", 1}, volumeRow{"hot_and_cold", "cold", 2}),
		text("policy_name", func(v volumeRow) string { return v.policy }),
		text("volume_name", func(v volumeRow) string { return v.name }),
		count("volume_priority", func(v volumeRow) int { return v.priority }),
		texts("disks", func(v volumeRow) []string { return []string{v.name} }),
		blank[volumeRow]("max_data_part_size", "UInt64"), blank[volumeRow]("move_factor", "Float32"),
	)

	type option struct{ name, value string }
	define("build_options",
		listOf(option{"VERSION_FULL", "Esker " + settings.CompatibleVersion}, option{"VERSION_DESCRIBE", "v" + settings.CompatibleVersion},
			option{"SYSTEM", runtime.GOOS}, option{"SYSTEM_PROCESSOR", runtime.GOARCH}, option{"GO_VERSION", runtime.Version()}),
		text("name", func(o option) string { return o.name }), text("value", func(o option) string { return o.value }),
	)
}
