package scope

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

var (
	useProjections      = settings.Bool("optimize_use_projections", true, "Answer from a table's projections where that is quicker.")
	forceProjection     = settings.Bool("force_optimize_projection", false, "Refuse a query that reads a table, and that no projection fits.")
	forceProjectionName = settings.Text("force_optimize_projection_name", "", "Refuse a query that the projection with this name does not fit.")
)

// Plan returns the plan of a statement's SELECT, which reads projections where they fit.
func (s *Scope) Plan(query sql.Query) (*plan.Query, error) {
	bound, err := s.Binder().Query(query)
	if err != nil {
		return nil, err
	}
	values := s.Session.Settings
	name, forced := forceProjectionName.Get(values), forceProjection.Get(values) && useProjections.Get(values)
	c := &chooser{Scope: s, preferred: name, eager: forced || name != ""}
	for _, root := range []*plan.Node{&bound.Root, &bound.Totals} {
		if *root != nil && err == nil {
			err = c.visit(root)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case forced && c.readsRows && len(c.fitting) == 0:
		return nil, fault.New(fault.ProjectionNotUsed, "No projection is used, and %s is set", forceProjection.Name())
	case name != "" && c.readsRows && !slices.Contains(c.fitting, name):
		return nil, fault.New(fault.IncorrectData, "Projection %s is named by the setting %s, but not used", name, forceProjectionName.Name())
	}
	return bound, nil
}

// chooser changes a plan, in place, to read projections.
type chooser struct {
	*Scope
	preferred string
	eager     bool

	readsRows bool
	// fitting names the projections that were chosen. Deletes may have left one no part to serve.
	fitting []string
}

func (c *chooser) visit(node *plan.Node) error {
	under := *node
	if grouped, ok := under.(*plan.Aggregate); ok {
		under = grouped.Input
	}
	if scan, ok := under.(*plan.Scan); ok {
		if relation, ok := scan.Relation.(*table.Relation); ok {
			if chosen, err := c.choose(node, relation); chosen || err != nil {
				return err
			}
		}
	}
	for _, input := range (*node).Inputs() {
		if err := c.visit(input); err != nil {
			return err
		}
	}
	return nil
}

// choose replaces a node that reads a relation with the answer of the projection that has the fewest rows.
func (c *chooser) choose(node *plan.Node, relation *table.Relation) (chosen bool, err error) {
	c.readsRows = c.readsRows || relation.Rows > 0
	// A projection's dates were worked out in the server's zone.
	if values := c.Session.Settings; !useProjections.Get(values) || values["session_timezone"] != "" ||
		relation.Final || relation.Parts != nil || relation.Projection != "" {
		return false, nil
	}
	snapshot := c.Snapshot
	if relation.Commit != 0 && relation.Commit != snapshot.Commit {
		if snapshot, err = c.Catalog.At(c.Context, relation.Commit); err != nil {
			return false, err
		}
	}
	t, schema, err := table.Find(snapshot, relation.Table)
	if err != nil || len(schema.Projections) == 0 {
		return false, err
	}
	relation.Commit = snapshot.Commit // whose parts the answer lists
	var best *table.Projection
	asked := *node
	for _, p := range schema.Projections {
		if !slices.ContainsFunc(t.Parts(), func(part *catalog.Part) bool { return part.Projection(p.Section) != nil }) ||
			best != nil && p.Name != c.preferred && (best.Name == c.preferred || rowsThrough(best, t) <= rowsThrough(p, t)) {
			continue
		}
		if answer := p.Answer(schema, asked, t.Parts(), c.eager); answer != nil {
			best, *node = p, answer
		}
	}
	if best != nil {
		c.fitting = append(c.fitting, best.Name)
	}
	return best != nil && *node != asked, nil
}

// rowsThrough counts the rows that reading a whole table through a projection takes.
func rowsThrough(p *table.Projection, t *catalog.Table) (rows uint64) {
	for _, part := range t.Parts() {
		if p.Serves(part) {
			rows += part.Projection(p.Section).Rows
		} else {
			rows += part.Rows
		}
	}
	return rows
}
