package scatter

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

var groupBy = settings.Choice("distributed_group_by",
	"How workers share a GROUP BY: by parts, merging their states, or by keys, each reading every row. "+
		"With auto it is by parts, unless that has lately sent too many states.", "auto", "parts", "keys")

const (
	// Past crowdedBytes of states for each row read, merging them costs more than reading the rows twice.
	crowdedBytes = 1.5
	crowdedFor   = time.Hour
	mostCrowded  = 4096
	// mostReaders bounds the workers that each read all the rows, and so fill their caches with them.
	mostReaders = 8
)

// crowdedGroupings remembers the aggregations that turned out to have many groups.
type crowdedGroupings struct {
	mu   sync.Mutex
	seen map[uint64]time.Time
}

func (c *crowdedGroupings) has(n *plan.Aggregate) bool {
	shape := shapeOf(n)
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.seen[shape]) < crowdedFor
}

func (c *crowdedGroupings) learn(n *plan.Aggregate, rowsRead, bytesSent uint64) {
	const fewBytes = 1 << 20
	if bytesSent < fewBytes || float64(bytesSent) < crowdedBytes*float64(rowsRead) {
		return
	}
	shape := shapeOf(n)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.seen)%mostCrowded == 0 {
		c.seen = map[uint64]time.Time{}
	}
	c.seen[shape] = time.Now()
}

// shapeOf returns a number that tells apart what aggregations read and group by. A clash costs only speed.
func shapeOf(n *plan.Aggregate) uint64 {
	source, hash := scanOf(n), xxh3.New()
	exprs := slices.Concat(n.Keys, source.Filter)
	for _, call := range n.Calls {
		exprs = append(exprs, call.Args...)
	}
	_, _ = fmt.Fprint(hash, source.Relation, source.Columns, len(optimize.Spine(n)), hashesOf(exprs))
	return hash.Sum64()
}

func hashesOf(exprs []*expr.Expr) []uint64 {
	hashes := make([]uint64, len(exprs))
	for i, e := range exprs {
		hashes[i] = e.Hash()
	}
	return hashes
}

// DividesByKeys implements [optimize.Cluster].
func (q *query) DividesByKeys(n *plan.Aggregate) bool {
	_, stored := scanOf(n).Relation.(*table.Relation)
	choice := groupBy.Get(q.job.Session.Settings)
	return stored && (choice == "keys" || choice == "auto" && q.crowded.has(n))
}

// sharesByKeys returns nil unless the fragment's groups are divided by keys.
func (q *query) sharesByKeys(fragment plan.Node) (shares []share) {
	if !slices.ContainsFunc(optimize.Spine(fragment), func(node plan.Node) bool {
		n, ok := node.(*plan.Aggregate)
		return ok && n.Share.Count > 0
	}) {
		return nil
	}
	relation, placer := scanOf(fragment).Relation.(*table.Relation), bus.NewPlacer(q.workers)
	taken, count := make([]bool, len(q.workers)), min(len(q.workers), mostReaders)
	for i := range count {
		next := placer.Place(uint64(relation.Table), func(w int) bool { return !taken[w] })
		taken[next], shares = true, append(shares, share{q.workers[next], relation, plan.Share{Index: i, Count: count}})
	}
	return shares
}
