package access

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// DefaultUser is the name, and the id, of the user who may do anything. It is not in the catalog.
const DefaultUser = "default"

// The kinds of the catalog's objects, each named by its id. Every edit also rewrites the one
// object of epochKind, which puts edits in order and tells in one look whether any has happened.
const principalKind, policyKind, epochKind = "principal", "row policy", "access"

// Principal is a user or a role. Others refer to it by an id that is never reused, so a new
// user inherits no session, policy or pipe from a dropped one of the same name.
type Principal struct {
	ID       string        `cbor:"1,keyasint"`
	Name     string        `cbor:"2,keyasint"`
	IsRole   bool          `cbor:"3,keyasint,omitempty"`
	Grants   []storedGrant `cbor:"4,keyasint,omitempty"`
	Settings []setting     `cbor:"5,keyasint,omitempty"`
	// Roles maps the id of each granted role to whether it may be passed on.
	Roles map[string]bool `cbor:"6,keyasint,omitempty"`

	// The rest is for users.
	Password        *password `cbor:"7,keyasint,omitempty"`
	DefaultRoles    Members   `cbor:"8,keyasint"`
	DefaultDatabase string    `cbor:"9,keyasint,omitempty"`
	Grantees        Members   `cbor:"10,keyasint"`
	// Networks are where the user may connect from, unless AnyHost.
	AnyHost    bool     `cbor:"11,keyasint,omitempty"`
	Networks   []string `cbor:"12,keyasint,omitempty"`
	ValidUntil int64    `cbor:"13,keyasint,omitempty"` // in Unix seconds; 0 for ever
}

var defaultUser = &Principal{
	ID: DefaultUser, Name: DefaultUser, Grants: []storedGrant{{Held: []Privilege{All}, Grantable: []Privilege{All}}},
	DefaultRoles: Members{All: true}, Grantees: Members{All: true}, AnyHost: true,
}

func (p *Principal) kind() sql.ObjectKind {
	if p.IsRole {
		return sql.RoleObject
	}
	return sql.UserObject
}

// Steps returns the privileges that were granted to it directly.
func (p *Principal) Steps() []Step { return grantsOf(p.Grants).steps() }

// Admits reports whether a user may connect from an address, which is host:port.
func (p *Principal) Admits(address string) bool {
	if p.AnyHost {
		return true
	}
	from, err := netip.ParseAddrPort(address)
	return err == nil && slices.ContainsFunc(p.Networks, func(text string) bool {
		network, err := netip.ParsePrefix(text)
		return err == nil && network.Contains(from.Addr().WithZone("").Unmap())
	})
}

// Members is some users and roles, by id: those listed, or with All every other.
type Members struct {
	All bool     `cbor:"1,keyasint,omitempty"`
	IDs []string `cbor:"2,keyasint,omitempty"`
}

// Has reports whether someone who goes by all those ids is a member.
func (m Members) Has(ids ...string) bool {
	return m.All != slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(m.IDs, id) })
}

// Policy is a row policy.
type Policy struct {
	ID          string  `cbor:"1,keyasint"`
	Name        string  `cbor:"2,keyasint"`
	On          Object  `cbor:"3,keyasint"`
	Using       string  `cbor:"4,keyasint"`
	Restrictive bool    `cbor:"5,keyasint,omitempty"`
	To          Members `cbor:"6,keyasint"`
	// Definer is the user with whose rights the condition's subqueries run.
	Definer string `cbor:"7,keyasint"`
}

// FullName tells a policy from those of the same name on other tables.
func (p *Policy) FullName() string { return sql.QuoteIdentifier(p.Name) + " ON " + p.On.String() }

// Directory is the users, roles and policies as of some commit. It is immutable and safe for concurrent use.
type Directory struct {
	epoch      uint64
	principals map[string]*Principal // by id
	named      map[string]*Principal
	policies   map[string]*Policy // by id
	versions   map[string]uint64  // of the catalog's objects, by id

	rights sync.Map // a user's id to its *Rights under its default roles
}

// Keeper serves one coordinator. Its zero value is ready, and it is safe for concurrent use.
type Keeper struct {
	latest atomic.Pointer[Directory]
	logins logins
}

// At returns a snapshot's directory. It decodes only what has changed since the last one.
func (k *Keeper) At(snapshot *catalog.Snapshot) (*Directory, error) {
	var epoch uint64
	if object := snapshot.Object(epochKind, ""); object != nil {
		epoch = object.Version
	}
	last := k.latest.Load()
	if last != nil && last.epoch == epoch {
		return last, nil
	}
	known := cmp.Or(last, new(Directory))
	d := &Directory{epoch: epoch, named: map[string]*Principal{}, versions: map[string]uint64{}}
	var err error
	if d.principals, err = decode(snapshot.Objects(principalKind), known.principals, known.versions, d.versions); err != nil {
		return nil, err
	}
	if d.policies, err = decode(snapshot.Objects(policyKind), known.policies, known.versions, d.versions); err != nil {
		return nil, err
	}
	d.principals[DefaultUser] = defaultUser
	for _, p := range d.principals {
		d.named[p.Name] = p
	}
	if last == nil || epoch > last.epoch {
		k.latest.CompareAndSwap(last, d)
	}
	return d, nil
}

func decode[T any](objects []*catalog.Object, known map[string]*T, knownVersions, versions map[string]uint64) (map[string]*T, error) {
	all := make(map[string]*T, len(objects)+1)
	for _, object := range objects {
		id := object.Name
		if versions[id] = object.Version; knownVersions[id] == object.Version {
			all[id] = known[id]
			continue
		}
		all[id] = new(T)
		if err := catalog.Unmarshal([]byte(object.Definition), all[id]); err != nil {
			return nil, fault.New(fault.CorruptedData, "Cannot read the %s with id %s: %w", object.Kind, id, err)
		}
	}
	return all, nil
}

// Principals returns the users and roles in order of name.
func (d *Directory) Principals() []*Principal {
	return slices.SortedFunc(maps.Values(d.principals), func(a, b *Principal) int { return cmp.Compare(a.Name, b.Name) })
}

// Policies returns the row policies in order of name and table.
func (d *Directory) Policies() []*Policy {
	return slices.SortedFunc(maps.Values(d.policies), func(a, b *Policy) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareObjects(a.On, b.On))
	})
}

// Names returns, in order, the names of those of the users and roles that still exist.
func (d *Directory) Names(ids []string) (names []string) {
	for _, id := range ids {
		if p := d.principals[id]; p != nil {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// RolesOf returns, in order of name, the roles that were granted to a user or role directly.
func (d *Directory) RolesOf(p *Principal) (roles []*Principal) {
	for id := range p.Roles {
		if role := d.principals[id]; role != nil {
			roles = append(roles, role)
		}
	}
	slices.SortFunc(roles, func(a, b *Principal) int { return cmp.Compare(a.Name, b.Name) })
	return roles
}

// closure returns some roles and all that they hold, each after those that it holds.
func (d *Directory) closure(roles []*Principal) (all []*Principal) {
	seen := map[*Principal]bool{}
	var visit func(roles []*Principal)
	visit = func(roles []*Principal) {
		for _, role := range roles {
			if !seen[role] {
				seen[role] = true
				visit(d.RolesOf(role))
				all = append(all, role)
			}
		}
	}
	visit(roles)
	return all
}

// find returns the user or role with a name. The kind may be empty for either.
func (d *Directory) find(kind sql.ObjectKind, name string) (*Principal, error) {
	if p := d.named[name]; p != nil && (kind == "" || kind == p.kind()) {
		return p, nil
	}
	switch kind {
	case sql.UserObject:
		return nil, fault.New(fault.UnknownUser, "There is no user %s", sql.QuoteIdentifier(name))
	case sql.RoleObject:
		return nil, fault.New(fault.UnknownRole, "There is no role %s", sql.QuoteIdentifier(name))
	}
	return nil, fault.New(fault.UnknownRole, "There is no user or role %s", sql.QuoteIdentifier(name))
}

func (d *Directory) findPolicy(name string, on Object) (*Policy, error) {
	for _, p := range d.policies {
		if p.Name == name && p.On == on {
			return p, nil
		}
	}
	return nil, fault.New(fault.UnknownPolicy, "There is no row policy %s", (&Policy{Name: name, On: on}).FullName())
}
