// Package tiering decides what to move, expire or sweep, and when.
//
// [Due] says which of a table's parts its TTL has work for. A [Sweeper] deletes the objects that no
// retained snapshot needs. [Open] and [Claim] set up the buckets of a store's two tiers.
// docs/tiers.md describes them all.
package tiering
