package merge

import (
	"slices"
	"testing"

	"github.com/eskerdb/esker/catalog"
)

func partOf(rows, deleted uint64) *catalog.Part {
	return &catalog.Part{Location: catalog.Location{Size: int64(20 * rows)}, Rows: rows, Mask: catalog.Mask{DeletedRows: deleted}}
}

func free(*catalog.Part) bool { return false }

func TestChoose(t *testing.T) {
	const million = 1_000_000
	large, small, cold := partOf(million, 0), partOf(10, 0), partOf(10, 0)
	cold.Tier = catalog.Cold
	for name, test := range map[string]struct {
		parts []*catalog.Part
		want  int
	}{
		"two alike wait for a third":             {[]*catalog.Part{large, large}, 0},
		"small ones leave a large one alone":     {[]*catalog.Part{large, small, small, small}, 3},
		"a few deleted rows are not worth it":    {[]*catalog.Part{partOf(million, million/10)}, 0},
		"many are":                               {[]*catalog.Part{partOf(million, million/3)}, 1},
		"a cold part is neither taken nor leapt": {[]*catalog.Part{small, small, cold, small, small}, 0},
		"the largest parts stay":                 {slices.Repeat([]*catalog.Part{partOf(100*million, 0)}, 5), 0},
		"the inputs are bounded":                 {slices.Repeat([]*catalog.Part{small}, 100), 32},
	} {
		if got := choose(test.parts, largestRows, free); len(got) != test.want {
			t.Errorf("%s: chose %d parts, want %d", name, len(got), test.want)
		}
	}
}

func TestRowsAreRewrittenFewTimesAndPartsStayFew(t *testing.T) {
	const inserts, rows = 1000, 100_000
	var parts []*catalog.Part
	var written uint64
	for range inserts {
		parts = append(parts, partOf(rows, 0))
		for group := choose(parts, largestRows, free); group != nil; group = choose(parts, largestRows, free) {
			at, merged := slices.Index(parts, group[0]), partOf(keptRows(group...), 0)
			parts, written = slices.Replace(parts, at, at+len(group), merged), written+merged.Rows
		}
		if len(parts) > 16 {
			t.Fatalf("%d parts are left alone", len(parts))
		}
	}
	if times := float64(written) / (inserts * rows); times > 6.5 {
		t.Errorf("each row was rewritten %.1f times", times)
	}
}
