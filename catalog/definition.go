package catalog

import (
	"maps"
	"slices"
)

// TableKind tells tables from the other things that share their namespace.
type TableKind uint8

// The kinds of table.
const (
	KindTable TableKind = iota
	KindView
	KindMaterializedView
	KindDictionary
)

// Definition is what CREATE says about a table. Expressions and types are canonical SQL.
// A definition reached through a snapshot is shared: [Definition.Clone] it before editing.
type Definition struct {
	Kind       TableKind `cbor:"1,keyasint,omitempty"`
	Engine     string    `cbor:"2,keyasint,omitempty"`
	EngineArgs []string  `cbor:"3,keyasint,omitempty"`
	Columns    []Column  `cbor:"4,keyasint,omitempty"`

	// The keys are expression lists, empty when absent.
	PartitionBy string `cbor:"5,keyasint,omitempty"`
	OrderBy     string `cbor:"6,keyasint,omitempty"`
	PrimaryKey  string `cbor:"7,keyasint,omitempty"`
	UniqueKey   string `cbor:"8,keyasint,omitempty"`
	SampleBy    string `cbor:"9,keyasint,omitempty"`

	Indexes     []Index           `cbor:"10,keyasint,omitempty"`
	Projections []Projection      `cbor:"11,keyasint,omitempty"`
	Constraints []Constraint      `cbor:"12,keyasint,omitempty"`
	TTL         []TTLRule         `cbor:"13,keyasint,omitempty"`
	Settings    map[string]string `cbor:"14,keyasint,omitempty"`
	Comment     string            `cbor:"15,keyasint,omitempty"`

	// Query is a view's SELECT, or the clauses that define a dictionary.
	Query string `cbor:"16,keyasint,omitempty"`
	// Source and Target are the tables that a materialized view reads and writes.
	Source     TableRef `cbor:"17,keyasint,omitzero"`
	Target     TableRef `cbor:"18,keyasint,omitzero"`
	Maintained bool     `cbor:"19,keyasint,omitempty"`
	// OwnsTarget marks a materialized view without TO, whose target goes when it does.
	OwnsTarget bool `cbor:"20,keyasint,omitempty"`
	// Definer is the id of the user with whose rights a materialized view or a dictionary reads; empty for the default user.
	Definer string `cbor:"40,keyasint,omitempty"`

	// LastID is the highest id ever given to a column, index, projection or TTL rule.
	LastID uint32 `cbor:"21,keyasint,omitempty"`
}

// TableRef binds a view to a table: to the table itself if ID is set, else to whichever
// table has the name.
type TableRef struct {
	ID   TableID `cbor:"1,keyasint,omitempty"`
	Name Name    `cbor:"2,keyasint,omitzero"`
}

// ColumnID identifies a column within its table for ever. Zero means not yet assigned.
type ColumnID uint32

// Column is a column of a table.
type Column struct {
	ID   ColumnID `cbor:"1,keyasint,omitempty"`
	Name string   `cbor:"2,keyasint,omitempty"`
	Type string   `cbor:"3,keyasint,omitempty"`
	// DefaultKind is "", "DEFAULT", "MATERIALIZED", "ALIAS" or "EPHEMERAL".
	DefaultKind string `cbor:"4,keyasint,omitempty"`
	Default     string `cbor:"5,keyasint,omitempty"`
	Comment     string `cbor:"6,keyasint,omitempty"`
	Codec       string `cbor:"7,keyasint,omitempty"`
	TTL         string `cbor:"8,keyasint,omitempty"`
	// Dynamic marks a column that a JSON path created.
	Dynamic bool `cbor:"9,keyasint,omitempty"`
	// Hidden marks a column that is stored but left out of * and DESCRIBE.
	Hidden bool `cbor:"10,keyasint,omitempty"`
}

// Index is a skip index.
type Index struct {
	ID         uint32 `cbor:"1,keyasint,omitempty"`
	Name       string `cbor:"2,keyasint,omitempty"`
	Expression string `cbor:"3,keyasint,omitempty"`
	// Type includes its arguments, as in "bloom_filter(0.025)".
	Type        string `cbor:"4,keyasint,omitempty"`
	Granularity uint64 `cbor:"5,keyasint,omitempty"`
}

// Projection is a query whose result each part stores beside its rows.
type Projection struct {
	ID    uint32 `cbor:"1,keyasint,omitempty"`
	Name  string `cbor:"2,keyasint,omitempty"`
	Query string `cbor:"3,keyasint,omitempty"`
}

// Constraint is a condition on every row: checked on insert, or only assumed.
type Constraint struct {
	Name       string `cbor:"1,keyasint,omitempty"`
	Expression string `cbor:"2,keyasint,omitempty"`
	Assume     bool   `cbor:"3,keyasint,omitempty"`
}

// TTLRule deletes or moves rows once the time that its expression gives has passed.
type TTLRule struct {
	ID         uint32 `cbor:"1,keyasint,omitempty"`
	Expression string `cbor:"2,keyasint,omitempty"`
	// Volume is where rows move to. Without one they are deleted.
	Volume string `cbor:"3,keyasint,omitempty"`
	Where  string `cbor:"4,keyasint,omitempty"`
}

// Clone returns a copy that shares nothing with d.
func (d *Definition) Clone() *Definition {
	c := *d
	c.EngineArgs = slices.Clone(d.EngineArgs)
	c.Columns = slices.Clone(d.Columns)
	c.Indexes = slices.Clone(d.Indexes)
	c.Projections = slices.Clone(d.Projections)
	c.Constraints = slices.Clone(d.Constraints)
	c.TTL = slices.Clone(d.TTL)
	c.Settings = maps.Clone(d.Settings)
	return &c
}

// Column returns the column with the name, or nil.
func (d *Definition) Column(name string) *Column {
	for i := range d.Columns {
		if d.Columns[i].Name == name {
			return &d.Columns[i]
		}
	}
	return nil
}

// ColumnByID returns the column with the id, or nil.
func (d *Definition) ColumnByID(id ColumnID) *Column {
	for i := range d.Columns {
		if d.Columns[i].ID == id {
			return &d.Columns[i]
		}
	}
	return nil
}

// AssignIDs gives a fresh id to each column, index, projection and TTL rule that has none.
// A commit does so too; call it sooner to write parts in the transaction that defines them.
func (d *Definition) AssignIDs() {
	var ids []*uint32
	for i := range d.Columns {
		ids = append(ids, (*uint32)(&d.Columns[i].ID))
	}
	for i := range d.Indexes {
		ids = append(ids, &d.Indexes[i].ID)
	}
	for i := range d.Projections {
		ids = append(ids, &d.Projections[i].ID)
	}
	for i := range d.TTL {
		ids = append(ids, &d.TTL[i].ID)
	}
	for _, id := range ids {
		d.LastID = max(d.LastID, *id)
	}
	for _, id := range ids {
		if *id == 0 {
			d.LastID++
			*id = d.LastID
		}
	}
}
