package scan

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/part"
)

// OuterRowID is the id of the column in which a re-sorted projection has each row's number in its part.
const OuterRowID catalog.ColumnID = math.MaxUint32

// trailerBytes follow the part in a projection's section, and say where its footer starts.
const trailerBytes = 8

// ProjectionTrailer returns the bytes that end the section of a projection.
func ProjectionTrailer(inner part.Summary) []byte {
	return binary.LittleEndian.AppendUint64(nil, uint64(inner.FooterOffset))
}

// OpenProjection returns the reader of the part that a section of another holds.
func (s *Store) OpenProjection(ctx context.Context, outer *part.Reader, name string) (*part.Reader, error) {
	section := outer.Section(name)
	if section == nil || section.Size() < trailerBytes {
		return nil, fault.New(fault.CorruptedData, "A part lacks the section %s, which the catalog lists", name)
	}
	if r := s.Readers.Peek(section.Key()); r != nil {
		return r, nil
	}
	var trailer [trailerBytes]byte
	end := section.Size() - trailerBytes
	if err := section.ReadAt(ctx, trailer[:], end); err != nil {
		return nil, err
	}
	footer := int64(binary.LittleEndian.Uint64(trailer[:]))
	return s.Readers.Open(ctx, innerPart{section}, footer, end-footer)
}

// innerPart is a projection's section without its trailer.
type innerPart struct{ *part.Section }

func (p innerPart) Size() int64 { return p.Section.Size() - trailerBytes }

// hideByOuterRow makes a plan that reads a re-sorted projection look its rows up among the part's hidden ones.
func (p *partPlan) hideByOuterRow() (err error) {
	if p.outerRows, err = p.reader.Column(uint32(OuterRowID)); err == nil && p.outerRows == nil {
		return fault.New(fault.CorruptedData, "A projection of part %s does not say which rows it holds", p.Key)
	}
	for i := range p.opened {
		if c := &p.opened[i]; len(c.stored) > 0 {
			c.stored = append(c.stored, p.outerRows) // to be fetched ahead with it
			break
		}
	}
	return err
}

// visibleRows is [partPlan.visible] for any plan.
func (p *partPlan) visibleRows(ctx context.Context, a *column.Arena, rows span) (rowSet, error) {
	if p.outerRows == nil {
		return p.visible(a, rows), nil
	}
	outer, err := p.outerRows.Read(ctx, a, rows.granule, nil)
	if err != nil {
		return nil, err
	}
	set, dense := allRows(a, rows.size), p.denseHidden
	for i, row := range column.Values[uint64](outer.Flatten(a)) {
		if dense == nil {
			set[i/64] &^= uint64(column.Flag(p.hidden.Contains(uint32(row)))) << (i % 64)
		} else if row/64 < uint64(len(dense)) {
			set[i/64] &^= dense[row/64] >> (row % 64) & 1 << (i % 64)
		}
	}
	return set, nil
}
