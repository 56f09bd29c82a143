package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/optimize"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/change"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/internal/table/stage"
)

// update works out the write to one view's target.
type update struct {
	*View
	*Workspace
	ctx   context.Context
	write *catalog.Write
}

func (u *update) rebuild() error {
	u.write.Remove, u.write.Depends.AllRows = table.IDs(u.target.Parts()), true
	return u.add(u.selected(whole(u.source), nil), nil)
}

func (u *update) follow(before *catalog.Snapshot) error {
	gone, come, stayed, err := u.difference(u.ctx, before, u.source)
	switch {
	case err != nil || len(gone.parts)+len(come.parts) == 0:
		return err
	case len(gone.parts) > 0 && !stayed:
		return u.rebuild()
	case u.method == recomputing:
		// Two writes may each begin a group, and so have no row of the target in common.
		u.write.Depends.Searched = &catalog.Scope{}
		return u.recompute(&plan.Union{Branches: []plan.Node{u.groupsOf(gone), u.groupsOf(come)}}, nil)
	case len(gone.parts) == 0:
		return u.add(u.selected(come, nil), nil)
	case u.method == copying:
		return u.copy(gone, come)
	case u.method == adding:
		return u.subtract(gone, come)
	}
	return u.recompute(u.groupsOf(gone), come)
}

// selected returns the plan of the view's outputs for those of some rows that meet a condition over the input.
func (v *View) selected(source *rows, condition *expr.Expr) plan.Node {
	node := over(v.input, source)
	if condition != nil {
		node = &plan.Filter{Input: node, Conditions: []*expr.Expr{condition}}
	}
	values := make([]*expr.Expr, len(v.outputs))
	for i, out := range v.outputs {
		values[i] = out.value
	}
	if v.grouping == nil {
		return optimize.Plan(v.session, &plan.Project{Input: node, Exprs: values})
	}
	// Without keys, no rows would make one group.
	node = &plan.Aggregate{Input: node, Keys: v.grouping.Keys, Calls: v.grouping.Calls}
	return withRows(optimize.Plan(v.session, &plan.Project{Input: node, Exprs: values}))
}

// withRows keeps the groups whose count, in the last column, is not zero.
func withRows(groups plan.Node) plan.Node {
	columns := columnsOf(groups.Types())
	return &plan.Filter{Input: groups, Conditions: columns[len(columns)-1:]}
}

// groupKeys returns the values, over the input, that tell which group of the target a row belongs to.
func (v *View) groupKeys() []*expr.Expr {
	keys := make([]*expr.Expr, len(v.identity))
	for i, at := range v.identity {
		keys[i] = v.outputs[at].value
	}
	return substitute(keys, v.grouping.Keys)
}

// groupsOf returns the plan of the groups that some rows belong to, and then how many rows each has.
func (v *View) groupsOf(source *rows) plan.Node {
	return withRows(optimize.Plan(v.session, counted(over(v.input, source), v.groupKeys())))
}

func counted(input plan.Node, keys []*expr.Expr) plan.Node {
	count, _ := aggregate.Bind("count", nil, nil) // It has no argument to refuse.
	return &plan.Aggregate{Input: input, Keys: keys, Calls: []plan.AggregateCall{{Function: count}}}
}

// among returns the condition that keys are a row of the set. With no keys there is one group, and no condition.
func among(keys []*expr.Expr, set *expr.Set) *expr.Expr {
	if len(keys) == 0 {
		return nil
	}
	return expr.In(column.UInt8, keys, set)
}

// held returns a scan of the target, and its outputs. The scan gives the locator and then those.
func (v *View) held() (*plan.Scan, []*expr.Expr) {
	node := v.to.ScanOf(nil, scan.LocatorColumn)
	for _, out := range v.outputs {
		c := &v.to.Columns[out.position]
		node.Columns = append(node.Columns, plan.ScanColumn{Name: c.Name, Type: c.Type})
	}
	node.Relation, node.Output = whole(v.target), len(node.Columns)
	return node, columnsOf(node.Types())[1:]
}

// heldIn returns the same scan, of the rows of some groups.
func (v *View) heldIn(groups *expr.Set) *plan.Scan {
	node, outputs := v.held()
	keys := make([]*expr.Expr, len(v.identity))
	for i, at := range v.identity {
		keys[i] = outputs[at]
	}
	node.Filter = expr.Conjuncts(among(keys, groups))
	return node
}

// recompute replaces the rows of some groups with what the source has now. Of the rows that have
// come, if they are given, those in other groups are appended.
func (u *update) recompute(groups plan.Node, come *rows) error {
	touched, err := u.runtime().Collect(u.ctx, groups)
	if err != nil {
		return err
	}
	var added []plan.Node
	var elsewhere *expr.Expr
	if touched.Rows > 0 {
		touched.Columns = touched.Columns[:len(u.identity)]
		set := expr.NewSet(touched)
		stale := u.heldIn(set)
		if err := u.delete(optimize.Plan(u.session, &plan.Project{Input: stale, Exprs: columnsOf(stale.Types())[:1]}), nil); err != nil {
			return err
		}
		within := among(u.groupKeys(), set)
		if added = append(added, u.selected(whole(u.source), within)); within == nil {
			come = nil
		} else if elsewhere, err = expr.Call(u.session, "not", within); err != nil {
			return err
		}
	}
	if come != nil {
		added = append(added, u.selected(come, elsewhere))
	}
	if len(added) == 0 {
		return nil
	}
	return u.add(&plan.Union{Branches: added}, nil)
}

// copy deletes, for each row that goes, one equal row of the target.
func (u *update) copy(gone, come *rows) error {
	leaving := u.selected(gone, nil)
	distinct, err := u.runtime().Collect(u.ctx, counted(leaving, columnsOf(leaving.Types())))
	if err != nil {
		return err
	}
	if distinct.Rows > 0 {
		if err := u.deleteCopies(distinct); err != nil {
			return err
		}
	}
	return u.add(u.selected(come, nil), nil)
}

// deleteCopies takes distinct rows, and last how many of each to delete.
func (u *update) deleteCopies(distinct column.Batch) error {
	wanted := slices.Clone(column.Values[uint64](distinct.Columns[len(u.outputs)]))
	distinct.Columns = distinct.Columns[:len(u.outputs)]
	set := expr.NewSet(distinct)
	node, outputs := u.held()
	node.Filter = []*expr.Expr{among(outputs, set)}
	numbers := column.FromValues(column.UInt32, column.Sequence(nil, distinct.Rows))
	matches := &plan.Project{Input: node, Exprs: []*expr.Expr{expr.Column(0, column.UInt64), expr.Lookup(outputs, set, numbers)}}
	found := change.Rows{}
	err := u.runtime().Run(u.ctx, matches, func(batch column.Batch) error {
		batch = batch.Flatten(nil)
		locators, picked := column.Values[uint64](batch.Columns[0]), make([]uint64, 0, batch.Rows)
		for i, number := range column.Values[uint32](batch.Columns[1]) {
			if wanted[number] > 0 {
				wanted[number], picked = wanted[number]-1, append(picked, locators[i])
			}
		}
		found.Add(u.target.Parts(), picked)
		return nil
	})
	if err != nil {
		return err
	}
	if slices.Max(wanted) > 0 {
		return u.damaged()
	}
	return u.deleteRows(found)
}

func (v *View) damaged() error {
	return fault.New(fault.CorruptedData, "Table %s does not hold what view %s selects; ALTER VIEW %[2]s SET MAINTAINED rebuilds it", v.target.Name, v.stored.Name)
}

// delete deletes the target's rows whose locators a plan gives first. It passes its batches to also, if that is set.
func (u *update) delete(search plan.Node, also exec.Consumer) error {
	found, err := change.Find(u.ctx, u.runtime(), u.target.Parts(), search, also)
	if err != nil {
		return err
	}
	return u.deleteRows(found)
}

func (u *update) deleteRows(found change.Rows) error {
	bitmaps := u.Store.Bitmaps.NewWriter(u.First)
	if err := found.Delete(u.ctx, bitmaps, u.write); err != nil {
		return err
	}
	return bitmaps.Flush(u.ctx)
}

// add appends a plan's rows to the target. They are the outputs, once finish has changed them, if it is set.
func (u *update) add(node plan.Node, finish func(*column.Arena, column.Batch) (column.Batch, error)) error {
	runtime := u.runtime()
	sink := stage.NewSink(u.ctx, &build.Target{
		ID: u.target.ID, Name: u.target.Name.String(), Schema: u.to, Store: u.Store, First: u.First,
		Threads: runtime.ThreadCount(), Budget: runtime.Budget,
	}, nil)
	defer sink.Close()
	sink.AllowAnyPartitions()
	var input stage.Input
	for _, out := range u.outputs {
		input.Columns, input.Types = append(input.Columns, out.position), append(input.Types, out.value.Type)
	}
	feed, err := sink.NewFeed(u.forDefaults(), input)
	if err != nil {
		return err
	}
	err = runtime.RunParallel(u.ctx, node, func(t *exec.Thread, batch column.Batch) (err error) {
		if finish != nil {
			if batch, err = finish(t.Arena, batch); err != nil {
				return err
			}
		}
		return feed.Consume(t, batch)
	})
	if err != nil {
		return err
	}
	writes, err := sink.Finish()
	if err == nil {
		u.write.Add = writes[0].Add
	}
	return err
}

// forDefaults returns the session in which the target's other columns get their values.
func (v *View) forDefaults() *function.Session {
	return &function.Session{Database: v.session.Database, Now: time.Now()}
}
