package catalog

// PartBounds gives a part new TTL bounds, over the rows that it has left. They only say when to
// look at the part again, so they conflict with nothing, and a part that is gone is passed over.
type PartBounds struct {
	Table TableID    `cbor:"1,keyasint,omitempty"`
	Part  PartID     `cbor:"2,keyasint,omitempty"`
	TTL   []TTLBound `cbor:"3,keyasint,omitempty"`
}

func (e *editor) applyBounds() {
	for _, bounds := range e.tx.Bounds {
		if t := e.TableByID(bounds.Table); t != nil && t.Part(bounds.Part) != nil {
			part := *t.Part(bounds.Part)
			part.TTL = bounds.TTL
			e.own(t).parts.Set(part.ID, &part)
			e.note(t.ID, t.Name)
		}
	}
}
