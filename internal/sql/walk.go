package sql

// Walk calls visit for e and, while it returns true, for the expressions inside, parents first.
// It visits a [*Subquery] but does not enter it.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	call, ok := e.(*Call)
	if ok && call.Over == nil && call.Filter == nil && call.Params == nil && call.Settings == nil {
		for _, arg := range call.Args { // the common case, without copying
			Walk(arg, visit)
		}
		return
	}
	Rewriter{SkipSubqueries: true, Before: func(child Expr) Expr {
		Walk(child, visit)
		return child
	}}.children(e)
}

// WalkQuery calls visit for every expression of q, and table for every table reference, at any
// depth. Either may be nil. A reference to a WITH name is a table reference like any other.
func WalkQuery(q Query, visit func(Expr), table func(*TableRef)) {
	var r Rewriter
	if visit != nil {
		r.Before = func(e Expr) Expr { visit(e); return nil }
	}
	r.Table = table
	r.Query(q)
}

// Rewrite returns a copy of e in which every expression, children first, is replaced by what
// replace returns for its copy. It does not enter subqueries.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	return Rewriter{After: replace, SkipSubqueries: true}.Expr(e)
}

// Rewriter copies trees, and lets its hooks change the copy. Each hook may be nil.
type Rewriter struct {
	// Before sees each original expression. A result other than nil replaces it as it is.
	Before func(Expr) Expr
	// After gets each copy once its children are rewritten, and returns it or a replacement.
	After func(Expr) Expr
	// Table may change each copied table reference, once its insides are rewritten.
	Table func(*TableRef)
	// SkipSubqueries shares the queries inside expressions instead of entering them.
	SkipSubqueries bool
}

// Expr rewrites an expression, which may be nil.
func (r Rewriter) Expr(e Expr) Expr {
	if e == nil {
		return nil
	}
	if r.Before != nil {
		if replacement := r.Before(e); replacement != nil {
			return replacement
		}
	}
	e = r.children(e)
	if r.After != nil {
		return r.After(e)
	}
	return e
}

// List rewrites each expression of a list.
func (r Rewriter) List(list []Expr) []Expr {
	return copyEach(list, func(e *Expr) { *e = r.Expr(*e) })
}

func (r Rewriter) each(fields ...*Expr) {
	for _, field := range fields {
		*field = r.Expr(*field)
	}
}

func (r Rewriter) children(e Expr) Expr {
	e = shallowCopy(e)
	switch e := e.(type) {
	case *Call:
		e.Params, e.Args, e.Filter = r.List(e.Params), r.List(e.Args), r.Expr(e.Filter)
		e.Over, e.Settings = r.window(e.Over), r.settings(e.Settings)
	case *Lambda:
		e.Body = r.Expr(e.Body)
	case *Subquery:
		if !r.SkipSubqueries {
			e.Query = r.Query(e.Query)
		}
	case *Matcher:
		e.Columns = r.List(e.Columns)
		e.Transformers = copyEach(e.Transformers, func(t *Transformer) {
			t.Replacements, t.Function = r.List(t.Replacements), r.Expr(t.Function)
		})
	}
	return e
}

// Query rewrites a query, which may be nil.
func (r Rewriter) Query(q Query) Query {
	switch q := q.(type) {
	case *SetOperation:
		return copyOf(q, func(c *SetOperation) { c.Left, c.Right = r.Query(c.Left), r.Query(c.Right) })
	case *Select:
		return copyOf(q, r.clauses)
	}
	return nil
}

func (r Rewriter) clauses(s *Select) {
	s.With = copyEach(s.With, func(w *WithItem) { w.Query, w.Expr = r.Query(w.Query), r.Expr(w.Expr) })
	s.Columns, s.From = r.List(s.Columns), r.from(s.From)
	r.each(&s.Prewhere, &s.Where)
	s.GroupBy = copyOf(s.GroupBy, func(g *GroupBy) {
		g.Keys, g.Sets = r.List(g.Keys), copyEach(g.Sets, func(set *[]Expr) { *set = r.List(*set) })
	})
	r.each(&s.Having, &s.Qualify)
	s.Windows = copyEach(s.Windows, func(w *NamedWindow) { w.Window = r.window(w.Window) })
	s.OrderBy = r.order(s.OrderBy)
	s.Interpolate = copyEach(s.Interpolate, func(a *Assignment) { r.each(&a.Value) })
	s.LimitBy = copyOf(s.LimitBy, func(l *LimitBy) {
		r.each(&l.Limit, &l.Offset)
		l.Keys = r.List(l.Keys)
	})
	r.each(&s.Limit, &s.Offset)
	s.Settings = r.settings(s.Settings)
}

func (r Rewriter) from(t TableExpr) TableExpr {
	switch t := t.(type) {
	case *TableRef:
		return copyOf(t, r.table)
	case *Join:
		return copyOf(t, func(j *Join) {
			j.Left, j.Right, j.On, j.Using = r.from(j.Left), copyOf(j.Right, r.table), r.Expr(j.On), r.List(j.Using)
		})
	case *ArrayJoin:
		return copyOf(t, func(j *ArrayJoin) { j.Left, j.Arrays = r.from(j.Left), r.List(j.Arrays) })
	}
	return nil
}

func (r Rewriter) table(t *TableRef) {
	if t.Function != nil { // not an expression itself, so only its arguments meet the hooks
		t.Function, _ = r.children(t.Function).(*Call)
	}
	t.Query = r.Query(t.Query)
	r.each(&t.Sample, &t.SampleOffset)
	if r.Table != nil {
		r.Table(t)
	}
}

func (r Rewriter) window(w *Window) *Window {
	return copyOf(w, func(w *Window) {
		w.PartitionBy, w.OrderBy = r.List(w.PartitionBy), r.order(w.OrderBy)
		w.Frame = copyOf(w.Frame, func(f *Frame) { r.each(&f.Start.Offset, &f.End.Offset) })
	})
}

func (r Rewriter) order(items []OrderItem) []OrderItem {
	return copyEach(items, func(item *OrderItem) {
		r.each(&item.Expr)
		item.Fill = copyOf(item.Fill, func(f *Fill) { r.each(&f.From, &f.To, &f.Step, &f.Staleness) })
	})
}

func (r Rewriter) settings(list []Setting) []Setting {
	return copyEach(list, func(s *Setting) { r.each(&s.Value) })
}

// copyOf returns a changed copy of *p, or nil for nil.
func copyOf[T any](p *T, change func(*T)) *T {
	if p == nil {
		return nil
	}
	c := new(*p)
	change(c)
	return c
}

// copyEach returns a copy of list with each element changed. Nil stays nil.
func copyEach[T any](list []T, change func(*T)) []T {
	list = append(list[:0:0], list...)
	for i := range list {
		change(&list[i])
	}
	return list
}

func shallowCopy(e Expr) Expr {
	switch e := e.(type) {
	case *Literal:
		return new(*e)
	case *Identifier:
		return new(*e)
	case *Call:
		return new(*e)
	case *Lambda:
		return new(*e)
	case *Subquery:
		return new(*e)
	case *Parameter:
		return new(*e)
	case *Matcher:
		return new(*e)
	}
	return e
}
