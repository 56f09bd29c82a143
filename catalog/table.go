package catalog

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"iter"
	"slices"
	"sync"
	"time"
)

// TableID identifies a table, view or dictionary for ever, whatever it is renamed to.
type TableID uint64

// NewTableID returns an id for a table about to be created. It is random, so that a
// transaction can refer to its own new tables.
func NewTableID() TableID { return TableID(randomID()) }

func randomID() uint64 {
	var random [8]byte
	rand.Read(random[:])
	return max(1, binary.LittleEndian.Uint64(random[:]))
}

// Name is a table's label.
type Name struct {
	Database string `cbor:"1,keyasint,omitempty"`
	Table    string `cbor:"2,keyasint,omitempty"`
}

func (n Name) String() string { return n.Database + "." + n.Table }

// Table is a table, view or dictionary as of one snapshot. It is immutable.
type Table struct {
	ID   TableID
	Name Name
	*Definition
	// Version rises whenever the definition changes, and Modified is when it last did.
	Version  uint64
	Modified time.Time
	// Dropped is the commit that dropped the table, or zero.
	Dropped uint64

	changed stamps
	parts   tree[PartID, *Part]
	ordered *orderedParts
}

// stamps hold the last commit at which each aspect of a table changed. They are all the
// history that validation needs.
type stamps struct {
	// Definition covers any change to it; Layout those that a write must be planned again for.
	Definition uint64 `cbor:"1,keyasint,omitempty"`
	Layout     uint64 `cbor:"2,keyasint,omitempty"`
	Name       uint64 `cbor:"3,keyasint,omitempty"`
	// Views covers the materialized views that read or write the table.
	Views uint64 `cbor:"4,keyasint,omitempty"`
	// Rows covers writes, but not moves or the merges that change no value.
	Rows         uint64 `cbor:"5,keyasint,omitempty"`
	ColumnsAdded uint64 `cbor:"6,keyasint,omitempty"`
	// Columns holds those that were retyped, renamed, given another default or dropped.
	Columns map[ColumnID]uint64 `cbor:"7,keyasint,omitempty"`
}

type orderedParts struct {
	once  sync.Once
	parts []*Part
}

// Part returns the part with the id, or nil if the table does not hold it.
func (t *Table) Part(id PartID) *Part { return t.parts.at(id) }

// PartCount returns the number of parts.
func (t *Table) PartCount() int { return t.parts.Len() }

// Parts returns the table's parts, those with the oldest rows first. The slice is shared.
func (t *Table) Parts() []*Part {
	t.ordered.once.Do(func() {
		t.ordered.parts = t.parts.Values()
		slices.SortStableFunc(t.ordered.parts, func(a, b *Part) int { return cmp.Compare(a.MinOrder, b.MinOrder) })
	})
	return slices.Clip(t.ordered.parts)
}

// PartsSince yields the parts added after a commit, merge outputs included, newest first.
// Its cost follows their number.
func (t *Table) PartsSince(commit uint64) iter.Seq[*Part] {
	return func(yield func(*Part) bool) {
		for _, part := range t.parts.backward() {
			if part.Added <= commit || !yield(part) {
				return
			}
		}
	}
}

// LiveRows counts the rows that queries see.
func (t *Table) LiveRows() (rows uint64) {
	for _, part := range t.parts.all() {
		rows += part.LiveRows()
	}
	return rows
}

func (t *Table) fork() *Table {
	fork := *t
	fork.parts, fork.ordered = t.parts.fork(), new(orderedParts)
	return &fork
}
