package scope

import (
	"cmp"
	"maps"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
)

// Every read is checked in this file. The binder gets tables, dictionaries and files only from a
// scope, whichever statement, subquery or view asks, and what it gets has its limits attached.

// passage lets a materialized view that the user may read be read from its target.
type passage struct {
	target catalog.Name
	// filtered says that the view has a policy of its own for the user.
	filtered bool
}

// guardedTable is [Scope.table] on a snapshot, with the user's grants and policies.
func (s *Scope) guardedTable(snapshot *catalog.Snapshot, request bind.TableRequest) (*bind.Table, error) {
	in, commit := s, uint64(0)
	if snapshot != s.Snapshot {
		in, commit = s.At(snapshot), snapshot.Commit
	}
	if s.Rights.IsDefault() && !s.Rights.HasFilters() || !request.Qualified && in.HasTemporary(request.Name.Name) {
		return in.table(request, commit)
	}
	name := catalog.Name{Database: request.Name.Database, Table: request.Name.Name}
	stored, names := snapshot.Table(name), in.namesOf(name)
	needsGrant := !IsBuiltIn(name.Database) && name != s.passage.target // system tables have their own rules
	for _, name := range names {
		if needsGrant && !s.Rights.HasSome(access.Select, access.On(name)) {
			return nil, s.Rights.Lacks(access.Select, access.On(name))
		}
	}
	filters := s.filters(names)
	if stored != nil && len(filters) == 0 && (stored.Kind == catalog.KindTable || stored.Kind == catalog.KindDictionary) && !s.passage.filtered {
		if err := in.requireNoHiddenSource(stored); err != nil {
			return nil, err
		}
	}
	found, err := in.table(request, commit)
	if err != nil {
		return nil, err
	}
	if needsGrant && slices.ContainsFunc(names, func(name catalog.Name) bool { return !s.Rights.Has(access.Select, access.On(name)) }) {
		found.MayRead = func(column string) error { return s.requireColumn(names, column) }
	}
	if slices.ContainsFunc(filters, (*access.Filter).Hides) {
		found.Policy = func(columns []bind.Column) ([]*expr.Expr, error) { return s.conditions(filters, columns) }
	}
	if stored != nil && stored.Kind == catalog.KindMaterializedView {
		through, target := *s, snapshot.Resolve(stored.Target)
		// Or whoever may insert into a table could read it, by making a view that writes to it.
		if stored.OwnsTarget || in.forDefiner(stored.Definer).RequireAllData(target) == nil {
			through.passage = passage{target.Name, len(filters) > 0}
			found.Environment = &through
		}
	}
	return found, nil
}

// namesOf returns a name, and also the one that its table has now if the scope is in the past.
// The rules on both apply, or time travel would get round a policy on a table that was renamed.
func (s *Scope) namesOf(name catalog.Name) []catalog.Name {
	if s.Snapshot.Commit >= s.Present.Commit || s.Snapshot.Table(name) == nil {
		return []catalog.Name{name}
	}
	id := s.Snapshot.Table(name).ID
	now := s.Present.TableByID(id)
	if now == nil {
		dropped := s.Present.DroppedTables()
		if at := slices.IndexFunc(dropped, func(t *catalog.Table) bool { return t.ID == id }); at >= 0 {
			now = dropped[at]
		}
	}
	if now == nil || now.Name == name {
		return []catalog.Name{name}
	}
	return []catalog.Name{name, now.Name}
}

func (s *Scope) requireColumn(names []catalog.Name, column string) error {
	for _, name := range names {
		if err := s.Rights.Require(access.Select, access.On(name).WithColumn(column)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scope) filters(names []catalog.Name) (filters []*access.Filter) {
	for _, name := range names {
		if f := s.Rights.Filter(name); f != nil {
			filters = append(filters, f)
		}
	}
	return filters
}

// conditions binds what a row must meet to show.
func (s *Scope) conditions(filters []*access.Filter, columns []bind.Column) (all []*expr.Expr, _ error) {
	if !s.Rights.IsDefault() {
		s.Progress.Conceal()
	}
	for _, f := range filters {
		var bound []*expr.Expr
		for _, p := range slices.Concat(f.Restrictive, f.Permissive) {
			condition, err := s.BindPolicy(p, columns)
			if err != nil {
				return nil, fault.New(fault.CodeOf(err), "In the row policy %s: %w", p.FullName(), err)
			}
			bound = append(bound, condition)
		}
		restrictive, permissive := bound[:len(f.Restrictive)], bound[len(f.Restrictive):]
		switch all = append(all, restrictive...); {
		case len(permissive) > 1:
			either, err := expr.Call(&s.Session, "or", permissive...)
			if err != nil {
				return nil, err
			}
			all = append(all, either)
		case len(permissive) == 1:
			all = append(all, permissive[0])
		case f.IsClosed:
			all = append(all, expr.Constant(column.Of[uint8](column.UInt8, 0)))
		}
	}
	return all, nil
}

// BindPolicy binds a policy's condition over a table's columns. Nothing that the user can set
// reaches it: no setting, parameter, temporary table or earlier snapshot.
func (s *Scope) BindPolicy(p *access.Policy, columns []bind.Column) (*expr.Expr, error) {
	const deepest = 8
	if s.policyDepth >= deepest {
		return nil, fault.New(fault.TooDeepRecursion, "Row policies read each other's tables in a circle")
	}
	e, err := sql.ParseExpression(p.Using)
	if err != nil {
		return nil, err
	}
	own := s.forDefiner(p.Definer)
	own.Snapshot, own.Progress, own.Profile, own.policyDepth = s.Present, nil, access.Profile{}, s.policyDepth+1
	own.Session = function.Session{Database: p.On.Database, User: s.Rights.User.Name, Now: s.Session.Now, Started: s.Session.Started}
	condition, err := own.Binder().ExpressionOver(e, columns)
	if err == nil && !condition.Type.IsInteger() && !condition.Type.IsFloat() && condition.Type.Kind != column.KindNothing {
		err = fault.New(fault.IllegalTypeOfColumnForFilter, "A row policy takes a condition, not a %s", condition.Type)
	}
	return condition, err
}

// forDefiner returns a scope with the rights of the user who stored some SQL, and nothing of this session's own.
func (s *Scope) forDefiner(id string) *Scope {
	own := *s
	own.Rights, own.passage = s.Rights.Directory.Definer(id), passage{}
	own.Temporary, own.TemporaryPrefix, own.Parameters, own.Insertion = nil, "", nil, Insertion{}
	return &own
}

// Definer returns what a definition that this statement makes keeps of its user.
func (s *Scope) Definer() string {
	if s.Rights.IsDefault() {
		return ""
	}
	return s.Rights.User.ID
}

// Delegate makes a binder read as the user who made a materialized view. It implements [view.Delegator].
func (s *Scope) Delegate(binder *bind.Binder, definer string) {
	own := s.forDefiner(definer)
	if binder.Environment = own; definer != s.Definer() {
		// The inserter's filters could hold subqueries, which would run with the definer's rights.
		binder.Session.Settings, binder.MaySet = maps.Clone(binder.Session.Settings), nil
		delete(binder.Session.Settings, bind.TableFilters.Name())
	}
}

// RequireAllRows refuses a user from whom policies keep any of a table's rows. Whatever changes, copies
// or counts stored rows without a query needs it. A materialized view stands for its target too.
func (s *Scope) RequireAllRows(stored *catalog.Table) error {
	if !s.Rights.IsConfined(access.Object{}) || s.isOwnTemporary(stored.Name) {
		return nil
	}
	filters := s.filters(s.namesOf(stored.Name))
	if slices.ContainsFunc(filters, (*access.Filter).Hides) {
		return fault.New(fault.AccessDenied, "%s: A row policy binds this user on %s, and the statement needs all of its rows", s.Rights.User.Name, stored.Name)
	}
	if target := s.Snapshot.Resolve(stored.Target); target != nil && stored.Kind == catalog.KindMaterializedView {
		if err := s.RequireAllRows(target); err != nil {
			return err
		}
	}
	if len(filters) > 0 {
		return nil
	}
	return s.requireNoHiddenSource(stored)
}

// RequireAllData refuses a user who may not read every row and column of a table.
func (s *Scope) RequireAllData(stored *catalog.Table) error {
	if s.Rights.IsDefault() || s.isOwnTemporary(stored.Name) {
		return nil
	}
	return cmp.Or(s.requireColumn(s.namesOf(stored.Name), ""), s.RequireAllRows(stored))
}

// guardDictionary checks a call of dictGet. A dictionary's rows are shared, so no policy can filter them.
func (s *Scope) guardDictionary(name catalog.Name) error {
	for _, name := range s.namesOf(name) {
		if on := access.On(name); !s.Rights.Has(access.DictGet, on) && !s.Rights.Has(access.Select, on) {
			return s.Rights.Lacks(access.DictGet, on)
		}
	}
	if stored := s.Snapshot.Table(name); stored != nil {
		return s.RequireAllRows(stored)
	}
	return nil
}

// GuardSource refuses a user without the grant for a table function's files. It also marks the source
// so that it is never signed with the server's keys, even in a job that the default user starts.
func (s *Scope) GuardSource(source *external.Source) error {
	if s.Rights.IsDefault() || source.Kind == external.Inline {
		return nil
	}
	source.Bucket.NoSign = source.Kind == external.S3 && source.Bucket.AccessKeyID == ""
	privilege := map[external.Kind]access.Privilege{external.Local: "FILE", external.S3: "S3", external.Web: "URL"}[source.Kind]
	return s.Rights.Require(privilege, access.Object{})
}

// Sees reports whether the user may know of a table, a view or a dictionary.
func (s *Scope) Sees(name catalog.Name) bool {
	return s.Rights.IsDefault() || name.Database == "" || IsBuiltIn(name.Database) ||
		!slices.ContainsFunc(s.namesOf(name), func(name catalog.Name) bool { return !s.Rights.Sees(access.On(name)) })
}

// SeesColumn reports whether the user may know of a column of a table that it sees.
func (s *Scope) SeesColumn(name catalog.Name, column string) bool {
	return s.isOwnTemporary(name) || IsBuiltIn(name.Database) || s.Rights.Sees(access.On(name).WithColumn(column))
}

// SeesDatabase reports whether the user may know of a database. Every session may start in the default one.
func (s *Scope) SeesDatabase(name string) bool {
	return name == catalog.DefaultDatabase || IsBuiltIn(name) || s.Rights.Sees(access.Object{Database: name})
}
