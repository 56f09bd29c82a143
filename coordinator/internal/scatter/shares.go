package scatter

import (
	"cmp"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// piece is the least that a worker is given: a part, a slice of a large one, or a file.
type piece struct {
	// key is the same in every query, so that the piece finds the same worker.
	key, rows uint64
	part      catalog.PartID
	slice     scan.Slice // zero for the whole part
	file      external.File
}

// division is a scan's pieces, in the order of their rows.
type division struct {
	pieces []piece
	rows   uint64
}

func (d *division) add(p piece) { d.pieces, d.rows = append(d.pieces, p), d.rows+p.rows }

// Divides implements [optimize.Cluster].
func (q *query) Divides(node *plan.Scan) (_ bool, err error) {
	least, d := uint64(max(0, minRows.Get(q.job.Session.Settings))), &division{}
	switch relation := node.Relation.(type) {
	case *table.Relation:
		if len(node.Columns) == 0 && least > 0 {
			return false, nil // counting rows reads nothing
		}
		parts, err := q.candidates(relation, node)
		if err != nil {
			return false, err
		}
		sliceRows := least / 2
		if relation.Projection != "" {
			sliceRows = math.MaxUint64 // its rows are not the part's
		}
		for _, p := range parts {
			d.addPart(p, sliceRows)
		}
	case *external.Relation:
		const bytesPerRow = 32 // a guess
		for i := 0; i < len(relation.Files) && (relation.Source.Kind == external.S3 || relation.Source.Kind == external.Web); i++ {
			file := relation.Files[i]
			d.add(piece{key: xxh3.HashString(file.Key), rows: 1 + uint64(max(file.Size, 0))/bytesPerRow, file: file})
		}
	}
	q.divided[node] = d
	return d.rows >= max(least, 1), nil
}

func (q *query) candidates(relation *table.Relation, node *plan.Scan) ([]*catalog.Part, error) {
	snapshot, err := q.catalog.At(q.ctx, cmp.Or(relation.Commit, q.job.Snapshot))
	if err != nil {
		return nil, err
	}
	t, schema, err := table.Find(snapshot, relation.Table)
	if err != nil {
		return nil, err
	}
	parts := t.Parts()
	if relation.Parts != nil {
		if parts, err = table.PartsByID(t, relation.Parts); err != nil {
			return nil, err
		}
	}
	if p := schema.Projection(relation.Projection); p != nil && p.Grouped != nil {
		return p.Inner(parts)
	}
	described, err := schema.Describe(t.Name.String(), &q.job.Session)
	if err != nil {
		return nil, err
	}
	return scan.Candidates(described, parts, node)
}

// addPart slices a large part, so that a table of few parts still keeps every worker busy.
func (d *division) addPart(p *catalog.Part, sliceRows uint64) {
	const mostSlices = 64
	count := max(1, min(p.Rows/max(sliceRows, 1), p.Rows/column.BatchRows+2, mostSlices))
	for i := range count {
		from, to := p.Rows*i/count, p.Rows*(i+1)/count
		next := piece{key: uint64(p.ID)*mostSlices + i, rows: to - from, part: p.ID}
		if count > 1 {
			next.slice = scan.Slice{From: from, To: to}
		}
		d.add(next)
	}
}

// place returns each piece's worker. A piece goes to its first choice unless that has its fair share already.
func (d *division) place(workers []bus.Member) []int {
	// More slack moves fewer pieces when a worker joins, and lets one worker finish later than the rest.
	const slack = 1.04
	cores := 0
	for _, worker := range workers {
		cores += worker.Cores
	}
	perCore := math.Ceil(slack * float64(d.rows) / float64(cores))
	placer, loads, places := bus.NewPlacer(workers), make([]uint64, len(workers)), make([]int, len(d.pieces))
	for i, p := range d.pieces {
		places[i] = placer.Place(p.key, func(w int) bool { return float64(loads[w]+p.rows/2) <= perCore*float64(workers[w].Cores) })
		loads[places[i]] += p.rows
	}
	return places
}

// share is what one worker is asked for.
type share struct {
	worker   bus.Member
	relation plan.Relation
	groups   plan.Share
}

// shares gives out the pieces, one share to a worker. If their order may show and it takes few more
// shares to keep it, each share is of neighbouring pieces instead, and inOrder is set.
// A relation whose order is promised is one share.
func (d *division) shares(whole plan.Relation, workers []bus.Member, orderShows bool) (shares []share, inOrder bool) {
	const mostInOrder = 32
	if stored, ok := whole.(*table.Relation); ok && stored.IsOrdered() {
		return []share{{worker: workers[bus.NewPlacer(workers).Place(uint64(stored.Table), nil)], relation: whole}}, true
	}
	places := d.place(workers)
	var groups [][]piece
	for from, to := 0, 0; from < len(places) && orderShows && len(groups) <= mostInOrder; from = to {
		for to < len(places) && places[to] == places[from] {
			to++
		}
		groups, shares = append(groups, d.pieces[from:to]), append(shares, share{worker: workers[places[from]]})
	}
	if inOrder = orderShows && len(groups) <= mostInOrder; !inOrder {
		byWorker := make([][]piece, len(workers))
		for i, p := range d.pieces {
			byWorker[places[i]] = append(byWorker[places[i]], p)
		}
		groups, shares = nil, nil
		for i, pieces := range byWorker {
			if len(pieces) > 0 {
				groups, shares = append(groups, pieces), append(shares, share{worker: workers[i]})
			}
		}
	}
	for i, pieces := range groups {
		shares[i].relation = narrowed(whole, pieces)
	}
	return shares, inOrder
}

// narrowed returns the relation with only those pieces.
func narrowed(whole plan.Relation, pieces []piece) plan.Relation {
	if files, ok := whole.(*external.Relation); ok {
		some := *files
		some.Files = nil
		for _, p := range pieces {
			some.Files = append(some.Files, p.file)
		}
		return &some
	}
	some := *whole.(*table.Relation)
	some.Parts, some.Slices = nil, map[catalog.PartID][]scan.Slice{}
	for i, p := range pieces {
		if i == 0 || pieces[i-1].part != p.part {
			some.Parts = append(some.Parts, p.part)
		}
		if p.slice != (scan.Slice{}) {
			some.Slices[p.part] = append(some.Slices[p.part], p.slice)
		}
	}
	return &some
}
