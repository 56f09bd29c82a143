package table

import (
	"bytes"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
)

// Adoption is how one table takes the parts of another.
type Adoption struct {
	// Reading is the giver's definition with the taker's defaults: how the taker will read those parts.
	Reading *catalog.Definition
	// Keyed says that the taker resolves keys.
	Keyed bool

	ids                 []catalog.Renumbering // from the taker's columns to the giver's
	sameIDs, sameEngine bool
	sameTTL             bool
	projections         []string // the sections that mean the same to both
}

// Adopt checks that two tables store their parts alike.
func Adopt(giver, taker *catalog.Definition) (*Adoption, error) {
	from, err := Compile(giver)
	if err != nil {
		return nil, err
	}
	to, err := Compile(taker)
	if err != nil {
		return nil, err
	}
	a := &Adoption{
		Reading: giver.Clone(), Keyed: to.IsKeyed(), sameIDs: giver.LastID <= taker.LastID,
		sameEngine: giver.Engine == taker.Engine && slices.Equal(giver.EngineArgs, taker.EngineArgs),
	}
	if err := a.matchColumns(from, to, taker); err != nil {
		return nil, err
	}
	if err := a.matchKeys(from, to); err != nil {
		return nil, err
	}
	a.sameTTL = a.sameIDs && slices.Equal(giver.TTL, taker.TTL) && slices.Equal(giver.Columns, taker.Columns)
	for _, p := range to.Projections {
		if slices.Contains(giver.Projections, taker.Projections[slices.Index(to.Projections, p)]) && slices.Equal(giver.Columns, taker.Columns) {
			a.projections = append(a.projections, p.Section)
		}
	}
	return a, nil
}

func (a *Adoption) matchColumns(from, to *Schema, taker *catalog.Definition) error {
	for _, c := range from.Columns[:from.Stored] {
		if position, ok := to.positions[c.Name]; c.Name != CountColumn && (!ok || position >= to.Stored) {
			return fault.New(fault.IncompatibleColumns, "it does not store the column %s", c.Name)
		}
	}
	for _, c := range to.Columns[:to.Stored] {
		position, ok := from.positions[c.Name]
		if !ok && c.Name == CountColumn { // each row counts once
			a.ids, a.sameIDs = append(a.ids, catalog.Renumbering{Column: c.ID}), false
			continue
		}
		if !ok || position >= from.Stored || !from.Columns[position].Type.Equal(c.Type) {
			return fault.New(fault.IncompatibleColumns, "they have no column %s of type %s", c.Name, c.Type)
		}
		a.ids = append(a.ids, catalog.Renumbering{Column: c.ID, Stored: from.Columns[position].ID})
		a.sameIDs = a.sameIDs && c.ID == from.Columns[position].ID
	}
	a.sameIDs = a.sameIDs && from.Stored == to.Stored
	a.Reading.Columns = slices.DeleteFunc(a.Reading.Columns, func(c catalog.Column) bool { return taker.Column(c.Name) != nil })
	for _, c := range taker.Columns {
		if c.ID = 0; to.positions[c.Name] < to.Stored {
			c.ID = a.ids[to.positions[c.Name]].Stored
		}
		a.Reading.Columns = append(a.Reading.Columns, c)
	}
	a.Reading.AssignIDs()
	return nil
}

func (a *Adoption) matchKeys(from, to *Schema) error {
	same := func(x, y []*expr.Expr) bool {
		return slices.EqualFunc(x, y, func(x, y *expr.Expr) bool {
			return bytes.Equal(x.AppendShape(nil, from.id), y.AppendShape(nil, func(position int) uint32 { return uint32(a.ids[position].Stored) }))
		})
	}
	hasTombstones := from.Engine == Unique && from.IsDeleted != nil
	switch {
	case to.Engine == Null:
		return fault.New(fault.BadArguments, "it stores no rows")
	case !same(from.PartitionKey, to.PartitionKey):
		return fault.New(fault.BadArguments, "the partition keys differ")
	case !same(from.SortKey, to.SortKey):
		return fault.New(fault.BadArguments, "the sort keys differ")
	case (to.IsKeyed() || hasTombstones) && (from.Engine != to.Engine || from.KeysPerPartition() != to.KeysPerPartition() ||
		!same(from.UniqueKey, to.UniqueKey) || !same(from.engineColumns(), to.engineColumns())):
		return fault.New(fault.BadArguments, "the unique keys or the engines differ; use INSERT SELECT")
	}
	return nil
}

// Part returns a part of the giver as one of the taker.
func (a *Adoption) Part(given *catalog.Part) catalog.Part {
	p := *given
	p.Folded = p.Folded && a.sameEngine
	p.Projections = slices.DeleteFunc(slices.Clone(p.Projections), func(held catalog.PartProjection) bool { return !slices.Contains(a.projections, held.Section) })
	if !a.sameTTL {
		p.TTL = nil
	}
	if a.sameIDs { // and the taker will never give a column an id that the part holds
		return p
	}
	p.Foreign, p.Renumbered = true, nil
	for _, id := range a.ids {
		if stored, held := given.StoredID(id.Stored); held && id.Stored != 0 {
			p.Renumbered = append(p.Renumbered, catalog.Renumbering{Column: id.Column, Stored: stored})
		}
	}
	return p
}
