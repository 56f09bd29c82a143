package merge

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/compact"
)

const (
	// growth is the least by which a merge must multiply its largest input. A row is rewritten about
	// log(n)/log(growth) times, and a partition keeps up to growth-1 parts of each size.
	growth = 3.0
	// deletedWeight is what dropping a deleted byte is worth. With it, a part is rewritten by itself
	// once a quarter of it is deleted.
	deletedWeight = 6.0
	// partOverhead is what any part costs, in bytes, so that the smallest all count as alike.
	partOverhead = 64 << 10
	// A background merge makes no part larger than this.
	largestRows, largestBytes = 128 << 20, 8 << 30
)

// byPartition divides parts by partition, keeping their order.
func byPartition(parts []*catalog.Part) (partitions [][]*catalog.Part) {
	numbers := map[string]int{}
	for _, p := range parts {
		number, known := numbers[p.Partition]
		if !known {
			number, numbers[p.Partition], partitions = len(partitions), len(partitions), append(partitions, nil)
		}
		partitions[number] = append(partitions[number], p)
	}
	return partitions
}

// keptRows counts the rows that a merge would write.
func keptRows(parts ...*catalog.Part) (rows uint64) {
	for _, p := range parts {
		rows += p.Rows - p.Mask.DeletedRows
	}
	return rows
}

// Whole divides parts into as few merges as the limits on one allow.
func Whole(parts []*catalog.Part) (groups [][]*catalog.Part) {
	for _, rest := range byPartition(parts) {
		for len(rest) > 0 {
			n, rows := 1, keptRows(rest[0])
			for ; n < min(len(rest), compact.MaxInputs) && rows+keptRows(rest[n]) < part.MaxRows; n++ {
				rows += keptRows(rest[n])
			}
			groups, rest = append(groups, rest[:n]), rest[n:]
		}
	}
	return groups
}

// choose returns the run of a partition's parts that is most worth merging, or nil if none is worth it.
// It takes only neighbours, so that rows stay in the order they were written, and at most maxRows rows.
func choose(parts []*catalog.Part, maxRows uint64, isBusy func(*catalog.Part) bool) (best []*catalog.Part) {
	bestWorth := growth
	for first := range parts {
		var gained, largest, written float64
		var rows uint64
		for last := first; last < min(len(parts), first+compact.MaxInputs); last++ {
			p := parts[last]
			kept := float64(p.Size) * float64(keptRows(p)) / float64(p.Rows)
			rows, written = rows+keptRows(p), written+kept
			if p.Tier == catalog.Cold || isBusy(p) || rows > maxRows || last > first && written > largestBytes {
				break
			}
			gained += kept + partOverhead + deletedWeight*(float64(p.Size)-kept)
			largest = max(largest, kept+partOverhead)
			if worth := gained / largest; worth >= bestWorth {
				best, bestWorth = parts[first:last+1], worth
			}
		}
	}
	if best == nil {
		return chooseCold(parts, maxRows, isBusy)
	}
	return best
}
