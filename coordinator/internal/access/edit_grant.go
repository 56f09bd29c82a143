package access

import (
	"slices"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Grant is GRANT and REVOKE.
func (e *Edit) Grant(p *sql.Grant) error {
	if p.Grantees.All && !p.Revoke {
		return fault.New(fault.SyntaxError, "GRANT takes users and roles by name; only REVOKE takes ALL")
	}
	return e.each("", p.Grantees, func(grantee *Principal) error {
		if err := e.requireGrantee(grantee); err != nil {
			return err
		}
		if p.Roles != nil {
			return e.changeRoles(grantee, p)
		}
		return e.changePrivileges(grantee, p)
	})
}

func (e *Edit) requireGrantee(grantee *Principal) error {
	if author := e.author.User; !author.Grantees.Has(grantee.ID) {
		return fault.New(fault.AccessDenied, "%s: %s is not among its GRANTEES", author.Name, grantee.Name)
	}
	return nil
}

func (e *Edit) changePrivileges(grantee *Principal, p *sql.Grant) error {
	g := grantsOf(grantee.Grants)
	if p.Replace {
		if err := e.revoke(g, Object{}, byName[All], false); err != nil {
			return err
		}
	}
	for _, privilege := range p.Privileges {
		wanted, objects, err := e.resolve(privilege)
		for _, o := range objects {
			if err == nil && p.Revoke {
				err = e.revoke(g, o, wanted, p.Option)
			} else if err == nil {
				err = e.grant(g, o, wanted, p.Option)
			}
		}
		if err != nil {
			return err
		}
	}
	grantee.Grants = g.stored()
	return nil
}

// resolve returns the actions of a privilege that mean something on its objects.
func (e *Edit) resolve(p sql.Privilege) (_ set, objects []Object, _ error) {
	named, err := lookUp(p.Name)
	if err != nil {
		return set{}, nil, err
	}
	on := Pattern(p.On, e.database)
	if p.On.Database == "*" && p.On.Name != "*" || p.Columns != nil && on.level() != onTable || slices.Contains(p.Columns, "") {
		return set{}, nil, fault.New(fault.InvalidGrant, "%s must be on *.*, db.*, a table or a table's columns", p.Name)
	}
	for _, name := range p.Columns {
		objects = append(objects, on.WithColumn(name))
	}
	if objects == nil {
		objects = []Object{on}
	}
	at := objects[0].level()
	valid := named.and(validAt[at])
	if valid.isEmpty() && !named.isEmpty() {
		return set{}, nil, fault.New(fault.InvalidGrant, "%s cannot be granted on the %s level", p.Name, [...]string{"global", "database", "table", "column"}[at])
	}
	return valid, objects, nil
}

func (e *Edit) requireOption(o Object, wanted set) error {
	missing := wanted.without(e.author.grants.throughout(o).grantable)
	if missing.isEmpty() || e.author.IsDefault() {
		return nil
	}
	return e.author.lacks(joined(missing.names(o.level())) + " ON " + o.String() + " WITH GRANT OPTION")
}

func (e *Edit) grant(g grants, o Object, wanted set, withOption bool) error {
	if err := e.requireOption(o, wanted); err != nil {
		return err
	}
	if e.author.IsConfined(o) { // or the grantee would see more than the author
		return fault.New(fault.AccessDenied, "%s: Cannot grant on %s, where a row policy binds this user", e.author.User.Name, o)
	}
	g.grant(o, wanted, withOption)
	return nil
}

// revoke needs the grant option only for what the grantee holds.
func (e *Edit) revoke(g grants, o Object, wanted set, onlyOption bool) error {
	if err := e.requireOption(o, g.on(o).held.and(wanted)); err != nil {
		return err
	}
	for inner, h := range g {
		if o.contains(inner) {
			if err := e.requireOption(inner, h.held.and(wanted)); err != nil {
				return err
			}
		}
	}
	g.revoke(o, wanted, onlyOption)
	return nil
}

func (e *Edit) changeRoles(grantee *Principal, p *sql.Grant) error {
	if p.Replace {
		for _, role := range e.RolesOf(grantee) {
			if err := e.changeRole(grantee, role, &sql.Grant{Revoke: true}); err != nil {
				return err
			}
		}
	}
	for _, name := range p.Roles {
		roles := e.RolesOf(grantee)
		if name != "ALL" || !p.Revoke {
			role, err := e.find(sql.RoleObject, name)
			if err != nil {
				return err
			}
			roles = []*Principal{role}
		}
		for _, role := range roles {
			if err := e.changeRole(grantee, role, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Edit) changeRole(grantee, role *Principal, p *sql.Grant) error {
	switch wasAdmin, had := grantee.Roles[role.ID]; {
	case !e.author.Administers(role):
		return e.author.lacks(sql.QuoteIdentifier(role.Name) + " WITH ADMIN OPTION")
	case p.Revoke && p.Option && had:
		grantee.Roles[role.ID] = false
	case p.Revoke:
		delete(grantee.Roles, role.ID)
	case slices.Contains(idsOf(e.closure([]*Principal{role})), grantee.ID):
		return fault.New(fault.InvalidGrant, "Role %s would then hold itself", grantee.Name)
	default:
		grantee.Roles[role.ID] = wasAdmin || p.Option
	}
	return nil
}
