package scatter

import (
	"slices"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

var groupBy = settings.Choice("distributed_group_by",
	"How workers share a GROUP BY: by parts, merging their states, or by keys, each reading every row.", "parts", "keys")

// mostReaders bounds the workers that each read all the rows, and so fill their caches with them.
const mostReaders = 8

// DividesByKeys implements [optimize.Cluster].
func (q *query) DividesByKeys(n *plan.Aggregate) bool {
	_, stored := scanOf(n).Relation.(*table.Relation)
	return stored && groupBy.Get(q.job.Session.Settings) == "keys"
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
