package access

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Edit is one attempt of a statement that changes the directory. The caller has checked the privilege
// that the statement's kind needs; the edit checks that its author passes on only what it may.
type Edit struct {
	*Directory // a private copy, with the changes so far
	before     *Directory
	ctx        context.Context
	author     *Rights
	database   string
}

// Edit begins a change by an author whose current database is the one given.
func (d *Directory) Edit(ctx context.Context, author *Rights, database string) *Edit {
	own := &Directory{principals: maps.Clone(d.principals), named: maps.Clone(d.named), policies: maps.Clone(d.policies)}
	return &Edit{own, d, ctx, author, database}
}

// AddTo puts the changes, if there are any, in a transaction.
func (e *Edit) AddTo(tx *catalog.Transaction) error {
	if err := addChanges(tx, principalKind, e.before.principals, e.principals, e.before.versions); err != nil {
		return err
	}
	if err := addChanges(tx, policyKind, e.before.policies, e.policies, e.before.versions); err != nil || len(tx.Objects) == 0 {
		return err
	}
	tx.Operation, tx.Objects = "access", append(tx.Objects, catalog.ObjectChange{Object: catalog.Object{Kind: epochKind, Version: e.before.epoch}})
	return nil
}

func addChanges[T any](tx *catalog.Transaction, kind string, before, after map[string]*T, versions map[string]uint64) error {
	for id := range before {
		if after[id] == nil {
			tx.Objects = append(tx.Objects, catalog.ObjectChange{Object: catalog.Object{Kind: kind, Name: id, Version: versions[id]}, Drop: true})
		}
	}
	for id, entity := range after {
		if entity == before[id] {
			continue
		}
		encoded, err := catalog.Marshal(entity)
		if err != nil {
			return err
		}
		tx.Objects = append(tx.Objects, catalog.ObjectChange{Object: catalog.Object{Kind: kind, Name: id, Definition: string(encoded), Version: versions[id]}})
	}
	return nil
}

// own returns a copy of a user or a role that may be changed.
func (e *Edit) own(p *Principal) (*Principal, error) {
	if p == defaultUser {
		return nil, fault.New(fault.AccessStorageReadonly, "The user default cannot be changed; its password comes from --password-file")
	}
	own := new(*p)
	own.Roles = map[string]bool{}
	for _, role := range e.RolesOf(p) {
		own.Roles[role.ID] = p.Roles[role.ID]
	}
	e.principals[p.ID], e.named[p.Name] = own, own
	return own, nil
}

func (e *Edit) requireFree(name string) error {
	if name == "" {
		return fault.New(fault.BadArguments, "A user or a role needs a name")
	} else if taken := e.named[name]; taken != nil {
		return fault.New(fault.AccessEntityAlreadyExists, "%s %s already exists", taken.kind(), sql.QuoteIdentifier(name))
	}
	return nil
}

// create makes users or roles. One that is replaced keeps its id, and so the policies that name it.
func (e *Edit) create(kind sql.ObjectKind, names []string, mode sql.CreateMode, define func(*Principal) error) error {
	for _, name := range names {
		p := &Principal{ID: uuid.NewString(), Name: name, IsRole: kind == sql.RoleObject, DefaultRoles: Members{All: true}, Grantees: Members{All: true}, AnyHost: true}
		switch existing, _ := e.find(kind, name); {
		case existing != nil && mode.IfNotExists:
			continue
		case existing != nil && mode.OrReplace && existing != defaultUser:
			p.ID = existing.ID
		default:
			if err := e.requireFree(name); err != nil {
				return err
			}
		}
		p.Roles = map[string]bool{}
		e.principals[p.ID], e.named[name] = p, p
		if err := define(p); err != nil {
			return err
		}
	}
	return nil
}

// alter changes users or roles, and renames one if there is a new name.
func (e *Edit) alter(kind sql.ObjectKind, names []string, ifExists bool, newName string, change func(*Principal) error) error {
	for _, name := range names {
		p, err := e.find(kind, name)
		if err != nil && ifExists {
			continue
		} else if err == nil {
			p, err = e.own(p)
		}
		if err == nil && newName != "" && newName != name {
			err = e.requireFree(newName)
			delete(e.named, name)
			p.Name, e.named[newName] = newName, p
		}
		if err == nil {
			err = change(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CreateUser is CREATE USER. It grants the roles that DEFAULT ROLE lists.
func (e *Edit) CreateUser(p *sql.CreateUser) error {
	return e.create(sql.UserObject, p.Names, p.CreateMode, func(user *Principal) error {
		if roles := p.DefaultRoles; roles != nil && !roles.All && len(roles.Names) > 0 {
			if err := e.requireGrantee(user); err != nil {
				return err
			}
			if err := e.changeRoles(user, &sql.Grant{Roles: roles.Names}); err != nil {
				return err
			}
		}
		return e.setOptions(user, p.UserOptions)
	})
}

// AlterUser is ALTER USER.
func (e *Edit) AlterUser(p *sql.AlterUser) error {
	return e.alter(sql.UserObject, p.Names, p.IfExists, p.NewName, func(user *Principal) error { return e.setOptions(user, p.UserOptions) })
}

// CreateRole is CREATE ROLE.
func (e *Edit) CreateRole(p *sql.CreateRole) error {
	return e.create(sql.RoleObject, p.Names, p.CreateMode, func(role *Principal) error { return e.setOptions(role, sql.UserOptions{Profile: p.Profile}) })
}

// AlterRole is ALTER ROLE.
func (e *Edit) AlterRole(p *sql.AlterRole) error {
	return e.alter(sql.RoleObject, p.Names, p.IfExists, p.NewName, func(role *Principal) error { return e.setOptions(role, sql.UserOptions{Profile: p.Profile}) })
}

// SetDefaultRoles is SET DEFAULT ROLE.
func (e *Edit) SetDefaultRoles(p *sql.SetRole) error {
	return e.each(sql.UserObject, *p.For, func(user *Principal) error { return e.setOptions(user, sql.UserOptions{DefaultRoles: &p.Roles}) })
}

// each changes the users or roles of a list. ALL leaves out the default user.
func (e *Edit) each(kind sql.ObjectKind, names sql.RoleSet, change func(*Principal) error) error {
	chosen, err := e.author.members(e.Directory, kind, names)
	if err != nil {
		return err
	}
	for _, p := range e.Principals() {
		if !chosen.Has(p.ID) || chosen.All && (p == defaultUser || kind != "" && p.kind() != kind) {
			continue
		}
		if p, err = e.own(p); err != nil {
			return err
		}
		if err := change(p); err != nil {
			return err
		}
	}
	return nil
}

// setOptions applies the clauses that are given.
func (e *Edit) setOptions(p *Principal, o sql.UserOptions) (err error) {
	if o.Profile != nil {
		p.Settings, err = defineSettings(o.Profile)
	}
	if o.Hosts != nil && err == nil {
		err = p.setHosts(o.Hosts)
	}
	if o.ValidUntil != "" && err == nil {
		p.ValidUntil, err = parseDeadline(o.ValidUntil)
	}
	if o.Grantees != nil && err == nil {
		p.Grantees, err = e.author.members(e.Directory, "", *o.Grantees)
	}
	if o.DefaultRoles != nil && err == nil {
		if p.DefaultRoles, err = e.author.members(e.Directory, sql.RoleObject, *o.DefaultRoles); err == nil {
			err = e.requireGranted(p, p.DefaultRoles)
		}
	}
	if o.Authentication != nil && err == nil {
		p.Password, err = newPassword(e.ctx, o.Authentication)
	}
	if o.DefaultDatabase == "NONE" {
		p.DefaultDatabase = ""
	} else if o.DefaultDatabase != "" {
		p.DefaultDatabase = o.DefaultDatabase
	}
	return err
}

var loopback = []string{"127.0.0.0/8", "::1/128"}

func (p *Principal) setHosts(rules []sql.HostRule) error {
	p.AnyHost, p.Networks = false, nil
	for _, rule := range rules {
		switch rule.Kind {
		case "NONE":
		case "ANY":
			p.AnyHost = true
		case "LOCAL":
			p.Networks = append(p.Networks, loopback...)
		case "IP":
			network, err := netip.ParsePrefix(rule.Pattern)
			if one, notOne := netip.ParseAddr(rule.Pattern); notOne == nil {
				network, err = one.Unmap().Prefix(one.Unmap().BitLen())
			}
			if err != nil {
				return fault.New(fault.BadArguments, "HOST IP takes an address or a network such as '10.0.0.0/8', not %s", sql.QuoteString(rule.Pattern))
			}
			p.Networks = append(p.Networks, network.String())
		default:
			return fault.New(fault.NotImplemented, "HOST %s is not supported; use HOST IP or HOST LOCAL", rule.Kind)
		}
	}
	return nil
}

func parseDeadline(text string) (int64, error) {
	if text == "infinity" {
		return 0, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + " UTC", time.DateTime + " Z07:00", time.RFC3339} {
		if moment, err := time.Parse(layout, text); err == nil {
			return max(moment.Unix(), 1), nil
		}
	}
	return 0, fault.New(fault.CannotParseDateTime, "VALID UNTIL takes a time such as '2030-01-31 12:00:00', or 'infinity', not %s", sql.QuoteString(text))
}

// CreatePolicy is CREATE ROW POLICY.
func (e *Edit) CreatePolicy(p *sql.CreateRowPolicy) (err error) {
	policy := &Policy{ID: uuid.NewString(), Name: p.Name, On: Pattern(p.Table, e.database), Restrictive: p.Restrictive, Definer: e.author.User.ID}
	switch existing, _ := e.findPolicy(policy.Name, policy.On); {
	case policy.On.level() == global:
		return fault.New(fault.BadArguments, "A row policy is on a table or on db.*, not on every database")
	case p.Using == nil:
		return fault.New(fault.BadArguments, "A row policy needs a condition after USING")
	case existing == nil:
	case p.IfNotExists:
		return nil
	case p.OrReplace:
		policy.ID = existing.ID
	default:
		return fault.New(fault.AccessEntityAlreadyExists, "ROW POLICY %s already exists", policy.FullName())
	}
	policy.Using, e.policies[policy.ID] = sql.Format(p.Using), policy
	policy.To, err = e.author.members(e.Directory, "", p.To)
	return err
}

// Drop is DROP USER, DROP ROLE and DROP ROW POLICY.
func (e *Edit) Drop(p *sql.Drop) error {
	absent := []fault.Code{fault.UnknownUser, fault.UnknownRole, fault.UnknownPolicy}
	for _, name := range p.Names {
		if err := e.drop(p, name.Name); err != nil && (!p.IfExists || !slices.Contains(absent, fault.CodeOf(err))) {
			return err
		}
	}
	return nil
}

func (e *Edit) drop(p *sql.Drop, name string) error {
	if p.Kind == sql.RowPolicyObject {
		policy, err := e.findPolicy(name, Pattern(p.On, e.database))
		if err == nil {
			delete(e.policies, policy.ID)
		}
		return err
	}
	return e.alter(p.Kind, []string{name}, false, "", func(dropped *Principal) error {
		delete(e.principals, dropped.ID)
		delete(e.named, name)
		return nil
	})
}
