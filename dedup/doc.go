// Package dedup decides which rows of a table with a unique key survive a write. It knows
// nothing of columns: keys and versions are byte strings that sort as the values do. The
// highest version wins, and on a tie the later row.
//
// A write calls [Resolve] to find the winners within its [Batch], [Probe] to compare them
// with the parts already stored, and [Sorted.WriteIndex] to give each new part its [Index].
// A merge records a [RowMap], from which [MergeIndexes] writes the merged part's index and
// [RowMap.Carry] translates the deletes that arrived meanwhile. [CheckIndex] and [CheckUnique]
// verify what is stored.
package dedup
