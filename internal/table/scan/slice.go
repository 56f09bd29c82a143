package scan

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/plan"
)

// Slice is a part's rows from one up to another. A scan of it takes each granule whose first row is
// among them, so slices that cover a part between them give every row once, wherever they are cut.
type Slice struct{ From, To uint64 }

// keepSlices drops the granules that start in none of the slices, unless those are nil.
func (p *partPlan) keepSlices(kept []Slice) {
	if kept == nil {
		return
	}
	p.granules = slices.DeleteFunc(p.granules, func(granule int32) bool {
		first := uint64(p.span(int(granule)).first)
		return !slices.ContainsFunc(kept, func(s Slice) bool { return s.From <= first && first < s.To })
	})
}

// Candidates returns the parts in which a scan could find a row, as far as the catalog can tell.
func Candidates(table *Table, parts []*catalog.Part, node *plan.Scan) (candidates []*catalog.Part, _ error) {
	matcher, err := NewMatcher(table, node)
	if err != nil {
		return nil, err
	}
	verdicts := matcher.judgeParts(nil, parts)
	for position, p := range parts {
		if isPossible(verdicts, position) && p.LiveRows() > 0 {
			candidates = append(candidates, p)
		}
	}
	return candidates, nil
}
