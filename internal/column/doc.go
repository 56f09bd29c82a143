// Package column holds the types of values and the vectors that carry them.
//
// A [Type] says what values mean, and its [Layout] how they lie in memory. A [Vector] is an
// immutable run of values of one type, flat, constant or dictionary-coded; a [Batch] is one
// vector per column. Read a flat vector with [Values] or [Vector.Strings]. Make one with [Make]
// when the size is known, or with a [Builder].
//
// Vectors hold no pointers per row. Their memory usually comes from an [Arena] that is rewound
// after each batch, so whoever keeps a vector past the call that handed it over must copy it.
package column
