// Package part writes and reads parts: immutable objects of columns, cut into granules of a
// fixed number of rows. docs/storage-format.md has the byte layouts.
//
// To write one, give each column's rows to an [Encoder], on any goroutine, and hand the
// encoders to a [Writer] in turn. To read one, [Open] it or ask a [Cache], take a [Column] and
// read it granule by granule. [Bounds] say what a granule or a part may hold without reading it,
// and a [Section] carries anything else that belongs to the rows, such as an index.
//
// Every byte that is read is checked first. Damage is an error that names the object.
package part
