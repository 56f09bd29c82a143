package tiering

import (
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/table"
)

// Work lists the parts that a table's TTL has something to do for.
type Work struct {
	// Expire holds those that may have rows to delete, or whose bounds are not known.
	Expire []*catalog.Part
	// Reset holds those that may have values to reset, and Move the hot ones whose rows are all due for the cold tier.
	Reset, Move []*catalog.Part
	// Next is the first time at which another part will be due, or zero for never.
	Next time.Time
}

// Due returns the work that is due on a table at a time. It reads only the catalog.
func Due(t *catalog.Table, now time.Time) (work Work, _ error) {
	schema, err := table.Of(t)
	if err != nil || len(schema.TTL) == 0 {
		return work, err
	}
	next := int64(table.Never)
	for _, p := range t.Parts() {
		times := dueTimes(schema, p)
		for action, list := range [...]*[]*catalog.Part{table.DeleteRow: &work.Expire, table.ResetColumn: &work.Reset, table.MoveToCold: &work.Move} {
			if times[action] <= now.Unix() {
				*list = append(*list, p)
			} else {
				next = min(next, times[action])
			}
		}
	}
	if next != table.Never {
		work.Next = time.Unix(next, 0)
	}
	return work, nil
}

// dueTimes returns when a part is due for each action, in Unix seconds.
func dueTimes(schema *table.Schema, p *catalog.Part) [3]int64 {
	times := [...]int64{table.Never, table.Never, table.Never}
	for _, rule := range schema.TTL {
		bound, known := rule.Bound(p)
		switch {
		case rule.Action == table.MoveToCold && p.Tier == catalog.Cold:
		case !known:
			times[table.DeleteRow] = 0
		case rule.Action == table.MoveToCold, rule.Action == table.DeleteRow && schema.Settings.OnlyDropParts:
			times[rule.Action] = min(times[rule.Action], bound.Max)
		default:
			times[rule.Action] = min(times[rule.Action], bound.Min)
		}
	}
	return times
}
