package table

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

// Projection is a second form of a part's rows, which the part holds as a part of its own: either
// the rows in another order, or the states of some aggregates for each group.
type Projection struct {
	Name string
	// Section names it in a part.
	Section string
	// KeyTexts is its ORDER BY or GROUP BY.
	KeyTexts []string
	// Schema describes the inner part, which has the columns at the positions in Held. That of a
	// re-sorted one is the table's stored columns and then the row's number in the outer part. That of
	// an aggregating one is Grouped's columns.
	Schema *Schema
	Held   []int
	// Rows makes the Held columns, in order. It scans the outer part's stored columns and locator.
	Rows plan.Node
	// Grouped is nil for a re-sorted projection.
	Grouped *plan.Aggregate
}

func (s *Schema) compileProjections(d *catalog.Definition) error {
	for _, declared := range d.Projections {
		if s.Projection(declared.Name) != nil {
			return fault.New(fault.IllegalProjection, "There are two projections named %s", declared.Name)
		}
		p, err := s.compileProjection(declared)
		if err != nil {
			return fmt.Errorf("projection %s: %w", declared.Name, err)
		}
		s.Projections = append(s.Projections, p)
	}
	return nil
}

// Projection returns the projection with a name, or nil.
func (s *Schema) Projection(name string) *Projection {
	if i := slices.IndexFunc(s.Projections, func(p *Projection) bool { return p.Name == name }); i >= 0 {
		return s.Projections[i]
	}
	return nil
}

func (s *Schema) compileProjection(declared catalog.Projection) (*Projection, error) {
	parsed, err := sql.ParseQuery(declared.Query)
	if err != nil {
		return nil, err
	}
	query, ok := parsed.(*sql.Select)
	if !ok || !reflect.DeepEqual(query, &sql.Select{Pos: query.Pos, With: query.With, Columns: query.Columns, GroupBy: query.GroupBy, OrderBy: query.OrderBy}) {
		return nil, fault.New(fault.NotImplemented, "A projection is a SELECT with GROUP BY or ORDER BY, and no other clause")
	}
	p := &Projection{Name: declared.Name, Schema: &Schema{session: s.session, Settings: s.Settings}}
	keys := normalizeKeys(query)
	for _, key := range keys {
		p.KeyTexts = append(p.KeyTexts, sql.Format(key))
	}
	var shape []byte
	if len(query.OrderBy) > 0 {
		shape, err = s.compileResorted(p, query, keys)
	} else {
		shape, err = s.compileGrouped(p, query)
	}
	if err != nil {
		return nil, err
	}
	if inner := p.Schema; len(inner.SortKey) > 0 {
		inner.Indexes = []*skipindex.Index{skipindex.SortKey(inner.SortKey)}
		inner.Indexes[0].Name = "Projection " + p.Name
	}
	p.Schema.Stored, p.Section = len(p.Schema.Columns), fmt.Sprintf("projection/%d-%016x", declared.ID, xxh3.Hash(shape))
	return p, nil
}

// normalizeKeys returns a projection's keys, with any tuple of them spread.
func normalizeKeys(query *sql.Select) (keys []sql.Expr) {
	if query.GroupBy != nil {
		return query.GroupBy.Keys
	}
	for _, item := range query.OrderBy {
		keys = append(keys, sql.Elements(item.Expr)...)
	}
	return keys
}

func (s *Schema) stores(name string) bool {
	position, own := s.positions[name]
	return own && position < s.Stored
}

// bindProjection plans a query over the table's rows, and returns what is under its last steps.
func (s *Schema) bindProjection(query sql.Select) (plan.Node, error) {
	name := sql.TableName{Database: "projection", Name: "rows"}
	query.From = &sql.TableRef{Table: name}
	columns := slices.DeleteFunc(s.Readable(), func(c bind.Column) bool { return c.Alias == nil && !s.stores(c.Name) })
	binder := &bind.Binder{Session: s.session, Substitutes: map[sql.TableName]*bind.Table{name: {Columns: columns, Relation: &Relation{}}}}
	bound, err := binder.Query(&query)
	if err != nil {
		return nil, err
	}
	node := bound.Root
	for project, ok := node.(*plan.Project); ok; project, ok = node.(*plan.Project) {
		node = project.Input
	}
	return node, nil
}

func (s *Schema) compileGrouped(p *Projection, query *sql.Select) (shape []byte, _ error) {
	node, err := s.bindProjection(*query)
	if err != nil {
		return nil, err
	}
	grouped, ok := node.(*plan.Aggregate)
	if !ok {
		return nil, fault.New(fault.BadArguments, "A projection needs an ORDER BY, a GROUP BY or an aggregate function")
	}
	input, ok := grouped.Input.(*plan.Scan)
	if !ok || grouped.Sets != nil {
		return nil, fault.New(fault.IllegalProjection, "A projection can only group the table's own rows, by one set of keys")
	}
	p.Grouped = &plan.Aggregate{Input: input, Keys: grouped.Keys, Calls: grouped.Calls, Phase: plan.Partial}
	exprs := slices.Clone(grouped.Keys)
	for _, call := range grouped.Calls {
		exprs, shape = append(exprs, call.Args...), fmt.Append(shape, call.Function.Name, len(call.Args))
	}
	for _, e := range exprs {
		shape = e.AppendShape(shape, func(i int) uint32 { return s.id(s.positions[input.Columns[i].Name]) })
	}
	sorted := &plan.Sort{Input: p.Grouped}
	for i, t := range p.Grouped.Types() {
		name := fmt.Sprint("key", i+1)
		if i < len(grouped.Keys) {
			p.Schema.SortKey, sorted.Keys = append(p.Schema.SortKey, expr.Column(i, t)), append(sorted.Keys, plan.SortKey{Column: i})
		} else {
			name = fmt.Sprint(grouped.Calls[i-len(grouped.Keys)].Function.Name, "State", i+1)
		}
		p.Schema.Columns, p.Held = append(p.Schema.Columns, Column{ID: catalog.ColumnID(i + 1), Name: name, Type: t}), append(p.Held, i)
	}
	if p.Rows = sorted; len(sorted.Keys) == 0 {
		p.Rows = p.Grouped
	}
	return shape, checkStable("A projection", exprs)
}

func (s *Schema) compileResorted(p *Projection, query *sql.Select, keys []sql.Expr) (shape []byte, _ error) {
	if query.GroupBy != nil || slices.ContainsFunc(query.OrderBy, func(item sql.OrderItem) bool { return item != sql.OrderItem{Expr: item.Expr} }) {
		return nil, fault.New(fault.IllegalProjection, "A projection has either a GROUP BY, or an ORDER BY of rising keys")
	}
	node, err := s.bindProjection(sql.Select{With: query.With, Columns: query.Columns})
	if err != nil {
		return nil, err
	}
	read, ok := node.(*plan.Scan)
	if !ok {
		return nil, fault.New(fault.IllegalProjection, "A projection with an ORDER BY can only select from the table's own rows")
	}
	if p.Schema.SortKey, err = s.bindList("ORDER BY", sql.FormatList(keys)); err != nil {
		return nil, err
	}
	p.Held = expr.Columns(p.Schema.SortKey...)
	for _, c := range read.Columns {
		p.Held = append(p.Held, s.positions[c.Name])
	}
	slices.Sort(p.Held)
	p.Held = slices.Compact(p.Held)
	// With every column, the inner part is read just as the outer one is, whatever is altered later.
	if slices.ContainsFunc(query.Columns, func(e sql.Expr) bool { return sql.Format(e) == "*" }) {
		p.Held = s.StoredPositions()
	} else {
		for _, position := range p.Held {
			shape = expr.Column(position, s.Columns[position].Type).AppendShape(shape, s.id)
		}
	}
	p.Rows = s.resorting(p.Held, p.Schema.SortKey)
	p.Schema.Columns = append(slices.Clip(s.Columns[:s.Stored]), Column{ID: scan.OuterRowID, Name: scan.LocatorColumn, Type: column.UInt64})
	p.Held = append(p.Held, s.Stored)
	return shape, checkStable("A projection", p.Schema.SortKey)
}

// resorting plans some stored columns and the locator in the order of a key.
func (s *Schema) resorting(positions []int, key []*expr.Expr) plan.Node {
	keyed := &plan.Project{Input: s.ScanOf(positions, scan.LocatorColumn)}
	for i, t := range keyed.Input.Types() {
		keyed.Exprs = append(keyed.Exprs, expr.Column(i, t))
	}
	sorted := &plan.Sort{Input: keyed}
	output := &plan.Project{Input: sorted, Exprs: slices.Clone(keyed.Exprs)}
	for _, e := range key {
		e = e.Renumber(func(position int) int { return slices.Index(positions, position) })
		if !slices.ContainsFunc(keyed.Exprs, e.Equal) {
			keyed.Exprs = append(keyed.Exprs, e)
		}
		sorted.Keys = append(sorted.Keys, plan.SortKey{Column: slices.IndexFunc(keyed.Exprs, e.Equal)})
	}
	return output
}

// Omission is what to write parts without.
type Omission struct {
	Index, Projection string
	// Sparseness makes a dynamic column be stored like any other, even if it has no values.
	Sparseness bool
}

// Without returns the schema less what is omitted.
func (s *Schema) Without(omitted Omission) *Schema {
	less := *s
	if omitted.Sparseness {
		less.Paths = nil
	}
	less.Projections = slices.DeleteFunc(slices.Clone(s.Projections), func(p *Projection) bool { return p.Name == omitted.Projection })
	less.Indexes = slices.DeleteFunc(slices.Clone(s.Indexes), func(index *skipindex.Index) bool {
		return index.Name == omitted.Index && (len(s.SortKey) == 0 || index != s.Indexes[0])
	})
	return &less
}
