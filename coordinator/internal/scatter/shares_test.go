package scatter

import (
	"fmt"
	"slices"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

func workersOf(cores ...int) (workers []bus.Member) {
	for i, n := range cores {
		workers = append(workers, bus.Member{Identity: bus.Identity{Name: fmt.Sprint("worker-", i)}, Cores: n})
	}
	return workers
}

func divisionOf(parts int, rows uint64) *division {
	d := &division{}
	for id := range parts {
		d.addPart(&catalog.Part{ID: catalog.PartID(id + 1), Rows: rows}, 1<<17)
	}
	return d
}

func TestAFourthWorkerMovesAboutAQuarterOfTheParts(t *testing.T) {
	d := divisionOf(1000, 1000)
	before, after, moved := d.place(workersOf(1, 1, 1)), d.place(workersOf(1, 1, 1, 1)), 0
	for i := range before {
		if before[i] != after[i] {
			moved++
		}
	}
	if moved < 220 || moved > 300 {
		t.Errorf("%d of 1000 moved", moved)
	}
}

func TestOneLargePartIsSharedByCores(t *testing.T) {
	d, workers, rows := divisionOf(1, 10_000_000), workersOf(1, 1, 2), make([]uint64, 3)
	for i, worker := range d.place(workers) {
		rows[worker] += d.pieces[i].rows
	}
	for i, worker := range workers {
		if perCore := rows[i] / uint64(worker.Cores); perCore > 2_750_000 {
			t.Errorf("the workers got %v", rows)
		}
	}
}

func TestSharesCoverEveryRowOnce(t *testing.T) {
	for _, parts := range []int{1, 3, 200} {
		for _, orderShows := range []bool{false, true} {
			const rows = 1_000_003
			shares, inOrder := divisionOf(parts, rows).shares(&table.Relation{}, workersOf(1, 2, 1), orderShows)
			var all []scan.Slice
			for _, s := range shares {
				relation := s.relation.(*table.Relation)
				for _, id := range relation.Parts {
					for _, slice := range relation.Slices[id] {
						all = append(all, scan.Slice{From: uint64(id-1)*rows + slice.From, To: uint64(id-1)*rows + slice.To})
					}
				}
			}
			if !inOrder {
				slices.SortFunc(all, func(a, b scan.Slice) int { return int(a.From) - int(b.From) })
			}
			end := uint64(0)
			for _, slice := range all {
				if slice.From != end {
					t.Fatalf("%d parts: after row %d comes %d", parts, end, slice.From)
				}
				end = slice.To
			}
			if end != uint64(parts)*rows || inOrder != (orderShows && parts < 200) {
				t.Errorf("%d parts: the shares end at row %d, in order: %v", parts, end, inOrder)
			}
		}
	}
}
