package access

import (
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Rights is what one user may do with some of its roles. It is immutable and safe for concurrent use.
//
// Roles that are switched off take their privileges with them, but not their limits: their
// settings and row policies still bind, so SET ROLE is no way out of either.
type Rights struct {
	Directory *Directory
	User      *Principal
	// Current holds the roles that are switched on, and Enabled also those that they hold.
	Current, Enabled []*Principal
	Profile          Profile

	grants  grants
	filters map[Object]*Filter
}

// Filter is the policies that bind a user on one table. A row shows if it meets every one of
// Restrictive and, if IsClosed, any one of Permissive.
type Filter struct {
	Permissive, Restrictive []*Policy
	IsClosed                bool
}

func isOpen(p *Policy) bool { return p.Using == "1" || p.Using == "true" }

// Hides reports whether a filter, which may be nil, could hide a row.
func (f *Filter) Hides() bool {
	return f != nil && (f.IsClosed && !slices.ContainsFunc(f.Permissive, isOpen) || slices.ContainsFunc(f.Restrictive, func(p *Policy) bool { return !isOpen(p) }))
}

// RightsOf returns a user's rights with some roles, or with its default ones for nil. It returns nil if the user is gone.
func (d *Directory) RightsOf(id string, roles *Members) *Rights {
	user := d.principals[id]
	switch {
	case user == nil:
		return nil
	case roles != nil:
		return d.newRights(user, *roles)
	}
	known, ok := d.rights.Load(id)
	if !ok {
		known, _ = d.rights.LoadOrStore(id, d.newRights(user, user.DefaultRoles))
	}
	rights, _ := known.(*Rights)
	return rights
}

// Definer returns the rights with which a view, a dictionary or a policy that a user made reads other tables.
// The default user's, whose id may be empty here, are bound by no policy. A dropped user has none.
func (d *Directory) Definer(id string) *Rights {
	if id == "" || id == DefaultUser {
		return &Rights{Directory: d, User: defaultUser}
	}
	if rights := d.RightsOf(id, nil); rights != nil {
		return rights
	}
	return &Rights{Directory: d, User: &Principal{ID: id, Name: "A user who has been dropped"}}
}

func (d *Directory) newRights(user *Principal, roles Members) *Rights {
	granted := d.closure(d.RolesOf(user))
	r := &Rights{Directory: d, User: user, Profile: profileOf(append(slices.Clip(granted), user)), grants: grantsOf(user.Grants), filters: map[Object]*Filter{}}
	r.Current = slices.DeleteFunc(d.RolesOf(user), func(role *Principal) bool { return !roles.Has(role.ID) })
	r.Enabled = d.closure(r.Current)
	for _, role := range r.Enabled {
		r.grants = r.grants.union(grantsOf(role.Grants))
	}
	active, all := append(idsOf(r.Enabled), user.ID), append(idsOf(granted), user.ID)
	for _, p := range d.policies {
		applies := p.To.Has(active...)
		if !applies && !p.To.Has(all...) {
			continue
		}
		f := r.filters[p.On]
		if f == nil {
			f = new(Filter)
			r.filters[p.On] = f
		}
		if p.Restrictive {
			f.Restrictive = append(f.Restrictive, p)
		} else if f.IsClosed = true; applies {
			f.Permissive = append(f.Permissive, p)
		}
	}
	return r
}

func idsOf(principals []*Principal) (ids []string) {
	for _, p := range principals {
		ids = append(ids, p.ID)
	}
	return ids
}

// IsDefault reports whether these are the default user's, who holds every privilege.
func (r *Rights) IsDefault() bool { return r.User == defaultUser }

// Has reports whether a privilege is held on an object and on everything in it.
func (r *Rights) Has(p Privilege, o Object) bool {
	if r.IsDefault() {
		return true
	}
	wanted := byName[p].and(validAt[o.level()])
	return !wanted.isEmpty() && r.grants.throughout(o).held.covers(wanted)
}

// HasSome reports whether any part of a privilege is held on an object or on anything in it.
func (r *Rights) HasSome(p Privilege, o Object) bool {
	return r.IsDefault() || !r.grants.somewhere(o).and(byName[p]).isEmpty()
}

// Sees reports whether an object may be listed, which any privilege on it implies.
func (r *Rights) Sees(o Object) bool { return r.HasSome(All, o) }

// Require is [Rights.Has] with an error for no.
func (r *Rights) Require(p Privilege, o Object) error {
	if r.Has(p, o) {
		return nil
	}
	return r.Lacks(p, o)
}

// Lacks returns the error for a missing privilege.
func (r *Rights) Lacks(p Privilege, o Object) error {
	if o.Column != "" {
		p += Privilege("(" + sql.QuoteIdentifier(o.Column) + ")")
	}
	return r.lacks(string(p) + " ON " + o.String())
}

func (r *Rights) lacks(grant string) error {
	return fault.New(fault.AccessDenied, "%s: Not enough privileges. To execute this query, it's necessary to have the grant %s", r.User.Name, grant)
}

// Filter returns the policies that bind the user on a table: its own, or else its database's, or else nil.
func (r *Rights) Filter(name catalog.Name) *Filter {
	if f := r.filters[On(name)]; f != nil {
		return f
	}
	return r.filters[Object{Database: name.Database}]
}

// HasFilters reports whether any policy binds the user.
func (r *Rights) HasFilters() bool { return len(r.filters) > 0 }

// IsConfined reports whether a policy keeps rows of anything in an object from the user. The default
// user never is: policies filter its queries, but it could drop them, so nothing else is kept from it.
func (r *Rights) IsConfined(o Object) bool {
	for on, f := range r.filters {
		if (o.contains(on) || on.contains(o)) && f.Hides() && !r.IsDefault() {
			return true
		}
	}
	return false
}

// Administers reports whether the user may grant a role.
func (r *Rights) Administers(role *Principal) bool {
	return r.Has(RoleAdmin, Object{}) || r.User.Roles[role.ID] || slices.ContainsFunc(r.Enabled, func(p *Principal) bool { return p.Roles[role.ID] })
}

// members resolves the names of a statement. The kind may be empty for both users and roles.
func (r *Rights) members(d *Directory, kind sql.ObjectKind, names sql.RoleSet) (Members, error) {
	m := Members{All: names.All}
	for _, name := range names.Names {
		p, err := d.find(kind, name)
		if err != nil {
			return m, err
		}
		m.IDs = append(m.IDs, p.ID)
	}
	if names.CurrentUser {
		m.IDs = append(m.IDs, r.User.ID)
	}
	return m, nil
}

// Choose returns the roles of a SET ROLE.
func (r *Rights) Choose(names sql.RoleSet) (*Members, error) {
	chosen, err := r.members(r.Directory, sql.RoleObject, names)
	if err != nil {
		return nil, err
	}
	return &chosen, r.Directory.requireGranted(r.User, chosen)
}

func (d *Directory) requireGranted(user *Principal, roles Members) error {
	for _, id := range roles.IDs {
		if _, granted := user.Roles[id]; !granted && !roles.All {
			return fault.New(fault.SetNonGrantedRole, "Role %s is not granted to %s", d.Names([]string{id})[0], user.Name)
		}
	}
	return nil
}
