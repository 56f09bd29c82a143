package system

import (
	"github.com/eskerdb/esker/coordinator/internal/merge"
)

func init() {
	define("merges", func(s *Sources) ([]merge.Status, error) { return s.Merges.List(), nil },
		text("database", func(m merge.Status) string { return m.Table.Name.Database }),
		text("table", func(m merge.Status) string { return m.Table.Name.Table }),
		float("elapsed", func(m merge.Status) float64 { return m.Elapsed.Seconds() }),
		float("progress", func(m merge.Status) float64 { return m.Progress }),
		count("num_parts", func(m merge.Status) int { return len(m.Inputs) }),
		texts("source_part_names", func(m merge.Status) (names []string) {
			for _, p := range m.Inputs {
				names = append(names, p.Name())
			}
			return names
		}),
		text("partition_id", func(m merge.Status) string { return m.Inputs[0].Partition }),
		flag("is_mutation", func(m merge.Status) bool { return m.Mutation }),
		flag("is_pending", func(m merge.Status) bool { return m.Pending }),
		count("total_size_bytes_compressed", func(m merge.Status) (bytes int64) {
			for _, p := range m.Inputs {
				bytes += p.Size
			}
			return bytes
		}),
	)
}
