package catalog

// PartProjection is a projection that a part's object holds.
type PartProjection struct {
	// Section is its name in the object, which changes with whatever its rows depend on.
	Section string `cbor:"1,keyasint,omitempty"`
	Rows    uint64 `cbor:"2,keyasint,omitempty"`
}

// Projection returns the part's projection in a section, or nil.
func (p *Part) Projection(section string) *PartProjection {
	for i := range p.Projections {
		if p.Projections[i].Section == section {
			return &p.Projections[i]
		}
	}
	return nil
}
