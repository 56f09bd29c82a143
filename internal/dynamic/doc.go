// Package dynamic turns JSON documents into columns, and columns back into documents.
//
// A [Flattener] reads the documents of one batch on one goroutine, into the [Values] of each path.
// A [Collector] takes the flatteners' batches in order, decides each path's type and whether it
// gets a column, and adds the values to a [Block]. An [Assembler] does the reverse, for reading
// [DocumentColumn]. [Folds] and [Usage] decide how a part stores a column.
//
// Everything here takes time and memory in proportion to the values, never to paths times rows.
package dynamic
