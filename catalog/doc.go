// Package catalog records which tables exist and which parts they hold, as a log of
// numbered commits in a bucket. Any number of processes may share one store.
//
// [Open] loads the catalog. A reader pins an immutable [Snapshot] with [Catalog.Latest] or
// [Catalog.At]. A writer describes a statement as one [Transaction] and passes it to
// [Catalog.Commit], or lets [Catalog.Run] plan it again until it is accepted. [Bitmaps] loads
// and writes the sets of deleted rows. [Catalog.Follow] reports commits as they are applied.
//
// The catalog understands no SQL: types and expressions are canonical text, and keys are
// byte strings that sort as the keys do. docs/catalog.md describes formats and protocol.
package catalog
