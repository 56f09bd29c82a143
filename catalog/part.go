package catalog

import (
	"bytes"
	"fmt"
	"iter"
)

// PartID identifies a part within a store for ever. Ids rise in commit order.
type PartID uint64

// Tier names the store that holds an object.
type Tier uint8

// The tiers.
const (
	Hot Tier = iota
	Cold
)

func (t Tier) String() string {
	if t == Cold {
		return "cold"
	}
	return "hot"
}

// Location says where a part's object is. Parts of several tables may share one.
type Location struct {
	// Key comes from [NewPartKey].
	Key          string `cbor:"1,keyasint,omitempty"`
	Tier         Tier   `cbor:"2,keyasint,omitempty"`
	Size         int64  `cbor:"3,keyasint,omitempty"`
	FooterOffset int64  `cbor:"4,keyasint,omitempty"`
	FooterLength int64  `cbor:"5,keyasint,omitempty"`
}

// Part describes a set of rows in one immutable object. A part reached through a snapshot is
// shared and must not be changed; a copy of it may be added to any table.
type Part struct {
	Location

	Rows              uint64 `cbor:"6,keyasint,omitempty"`
	UncompressedBytes uint64 `cbor:"7,keyasint,omitempty"`
	// Partition is the partition's id, and PartitionValue the writer's encoding of its key.
	Partition      string   `cbor:"8,keyasint,omitempty"`
	PartitionValue []byte   `cbor:"9,keyasint,omitempty"`
	SortKey        KeyRange `cbor:"10,keyasint,omitzero"`
	UniqueKey      KeyRange `cbor:"11,keyasint,omitzero"`
	// Stats is the writer's encoding of each column's minimum and maximum.
	Stats []byte     `cbor:"12,keyasint,omitempty"`
	TTL   []TTLBound `cbor:"13,keyasint,omitempty"`
	// Level counts the merges behind the part. A merge's commit sets it.
	Level uint32 `cbor:"14,keyasint,omitempty"`

	// Folded says that no two rows share a sort key, in a table whose merges combine such rows.
	Folded bool `cbor:"30,keyasint,omitempty"`

	Projections []PartProjection `cbor:"31,keyasint,omitempty"`

	// Mask says which rows are deleted or tombstones. A [BitmapWriter] fills it.
	Mask Mask `cbor:"15,keyasint,omitzero"`

	// Renumbered lists the columns that the object stores under another id, and Foreign says
	// that it stores no others, as when it was written for another table. See [Part.StoredID].
	Renumbered []Renumbering `cbor:"16,keyasint,omitempty"`
	Foreign    bool          `cbor:"17,keyasint,omitempty"`

	// The commit sets the remaining fields.

	ID PartID `cbor:"18,keyasint,omitempty"`
	// MinOrder and MaxOrder place the part's oldest and newest rows among all writes.
	MinOrder uint64 `cbor:"19,keyasint,omitempty"`
	MaxOrder uint64 `cbor:"20,keyasint,omitempty"`
	// Added is the commit that added the part, and AddedAt its time in Unix seconds.
	Added   uint64 `cbor:"21,keyasint,omitempty"`
	AddedAt int64  `cbor:"22,keyasint,omitempty"`
	// Written is the last commit whose write put rows here, directly or through merges.
	Written uint64 `cbor:"23,keyasint,omitempty"`
	// Moved is the commit that last changed the part's location, if any.
	Moved uint64 `cbor:"24,keyasint,omitempty"`
}

// Name is the part's label in system tables, in ClickHouse's form.
func (p *Part) Name() string {
	return fmt.Sprintf("%s_%d_%d_%d", p.Partition, p.MinOrder, p.MaxOrder, p.Level)
}

// LiveRows counts the rows that queries see.
func (p *Part) LiveRows() uint64 { return p.Rows - p.Mask.DeletedRows - p.Mask.TombstoneRows }

// StoredID returns the id under which the part's object and Stats would hold a column of
// its table, or false if they cannot hold it.
func (p *Part) StoredID(id ColumnID) (ColumnID, bool) {
	for _, r := range p.Renumbered {
		if r.Column == id {
			return r.Stored, true
		}
	}
	return id, !p.Foreign
}

// Objects yields the tier and key of each object that the part needs.
func (p *Part) Objects() iter.Seq2[Tier, string] {
	return func(yield func(Tier, string) bool) {
		if !yield(p.Tier, p.Key) {
			return
		}
		for _, layer := range p.Mask.Layers {
			if !yield(Hot, layer.Key) {
				return
			}
		}
		if key := p.Mask.Tombstones.Key; key != "" {
			yield(Hot, key)
		}
	}
}

// Renumbering pairs a table's column with the id that a part's object stores it under.
type Renumbering struct {
	Column ColumnID `cbor:"1,keyasint,omitempty"`
	Stored ColumnID `cbor:"2,keyasint,omitempty"`
}

// TTLBound is the range, in Unix seconds, of a TTL expression over a part's rows. ID stands
// for the expression's meaning, so a changed rule finds no bound.
type TTLBound struct {
	ID  uint64 `cbor:"1,keyasint,omitempty"`
	Min int64  `cbor:"2,keyasint,omitempty"`
	Max int64  `cbor:"3,keyasint,omitempty"`
}

// KeyRange is an inclusive range of encoded keys. An empty Max is no bound, so the zero
// range holds every key.
type KeyRange struct {
	Min []byte `cbor:"1,keyasint,omitempty"`
	Max []byte `cbor:"2,keyasint,omitempty"`
}

// Overlaps reports whether a key could be in both ranges.
func (r KeyRange) Overlaps(other KeyRange) bool { return !r.endsBefore(other) && !other.endsBefore(r) }

// endsBefore allows for a sort key that has been extended since the range was recorded.
func (r KeyRange) endsBefore(other KeyRange) bool {
	return bytes.Compare(r.Max, other.Min) < 0 && !bytes.HasPrefix(other.Min, r.Max)
}

// Mask holds a part's deleted rows and tombstones. [Bitmaps] turns it into bitmaps.
//
// The deleted rows are the union of Layers and Recent. Small deletions collect in Recent,
// where validation can compare them row by row; the one that overflows it writes a layer.
type Mask struct {
	DeletedRows uint64 `cbor:"1,keyasint,omitempty"`
	// TombstoneRows counts the tombstones that are not also deleted.
	TombstoneRows uint64 `cbor:"2,keyasint,omitempty"`
	// Layers are bitmaps in objects, oldest and largest first.
	Layers []Bitmap `cbor:"3,keyasint,omitempty"`
	// Recent is a serialized roaring bitmap.
	Recent     []byte `cbor:"4,keyasint,omitempty"`
	Tombstones Bitmap `cbor:"5,keyasint,omitzero"`
	// Changed is the commit of the last deletion, and Layered of the last to write a layer.
	Changed uint64 `cbor:"6,keyasint,omitempty"`
	Layered uint64 `cbor:"7,keyasint,omitempty"`
}

// Bitmap is a serialized roaring bitmap: Inline, or a range of an object in the hot tier.
type Bitmap struct {
	Inline   []byte `cbor:"1,keyasint,omitempty"`
	Key      string `cbor:"2,keyasint,omitempty"`
	Offset   int64  `cbor:"3,keyasint,omitempty"`
	Length   int64  `cbor:"4,keyasint,omitempty"`
	Checksum uint32 `cbor:"5,keyasint,omitempty"`
}
