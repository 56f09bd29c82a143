package scatter

import (
	"slices"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/table"
)

var groupBy = settings.Choice("distributed_group_by",
	"How workers share a GROUP BY: by parts, merging their states, or by keys, each reading every row. With auto, a sample decides.", "auto", "parts", "keys")

// mostReaders bounds the workers that each read all the rows, and so fill their caches with them.
const mostReaders = 8

// sampleRows is how many neighbouring rows are grouped to see whether groups are many.
const sampleRows = 1 << 15

// DividesByKeys implements [optimize.Cluster].
func (q *query) DividesByKeys(groups *plan.Aggregate) bool {
	relation, stored := scanOf(groups).Relation.(*table.Relation)
	if way := groupBy.Get(q.job.Session.Settings); !stored || way != "auto" {
		return stored && way == "keys"
	}
	// Few rows are not worth a sample, and very many would push the workers' own parts out of their caches.
	const fewestRows, mostRows = 32 * sampleRows, 200e6
	d := q.divided[scanOf(groups)]
	if d == nil || d.rows < fewestRows || d.rows > mostRows || len(q.workers) < 2 || len(q.workers) > mostReaders || relation.Projection != "" {
		return false
	}
	sample := d.pieces[len(d.pieces)/2]
	sample.slice.To = sample.slice.From + min(sample.rows, sampleRows)
	return q.countGroups(optimize.ShareOf(groups, narrowed(relation, []piece{sample}), plan.Share{})) > sampleRows/2
}

// countGroups returns 0 if the aggregation fails, since the query will then fail too.
func (q *query) countGroups(groups plan.Node) (found uint64) {
	count, err := aggregate.Bind("count", nil, nil)
	if err != nil {
		return 0
	}
	counting := q.jobFor(&plan.Aggregate{Input: groups, Calls: []plan.AggregateCall{{Function: count}}})
	_, _ = q.Dispatcher.Run(q.ctx, counting, job.Streams{Progress: &job.Progress{}, Rows: func(batch column.Batch) error {
		found = batch.Columns[0].Uint64(0)
		return nil
	}})
	return found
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
