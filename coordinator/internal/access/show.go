package access

import (
	"slices"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/sql"
)

// MaySee reports whether the user may be shown a user or a role: itself, its own roles, or any with the privilege.
func (r *Rights) MaySee(p *Principal) bool {
	if p.IsRole {
		return slices.Contains(r.Enabled, p) || r.Has(ShowRoles, Object{})
	}
	return p == r.User || r.Has(ShowUsers, Object{})
}

// shown finds a user or a role without telling those who may not see it whether it exists. An empty name is the user's own.
func (r *Rights) shown(kind sql.ObjectKind, name string) (*Principal, error) {
	if name == "" {
		return r.User, nil
	}
	p, err := r.Directory.find(kind, name)
	if err == nil && r.MaySee(p) {
		return p, nil
	}
	if kind != sql.RoleObject && !r.Has(ShowUsers, Object{}) {
		return nil, r.Lacks(ShowUsers, Object{})
	} else if kind != sql.UserObject && !r.Has(ShowRoles, Object{}) {
		return nil, r.Lacks(ShowRoles, Object{})
	}
	return nil, err
}

// ShowGrants returns the statements that would give a user or a role its grants again.
func (r *Rights) ShowGrants(name string) (statements []string, _ error) {
	if strings.EqualFold(name, "CURRENT_USER") {
		name = ""
	}
	p, err := r.shown("", name)
	if err != nil {
		return nil, err
	}
	to := sql.RoleSet{Names: []string{p.Name}}
	var all []*sql.Grant
	for _, step := range p.Steps() {
		if n := len(all) - 1; n < 0 || all[n].Revoke != step.Revoke || all[n].Option != step.Option || all[n].Privileges[0].On != step.pattern() {
			all = append(all, &sql.Grant{Revoke: step.Revoke, Option: step.Option, Grantees: to})
		}
		last := all[len(all)-1]
		at := slices.IndexFunc(last.Privileges, func(p sql.Privilege) bool { return p.Name == string(step.Privilege) && p.Columns != nil })
		if at < 0 {
			at, last.Privileges = len(last.Privileges), append(last.Privileges, sql.Privilege{Name: string(step.Privilege), On: step.pattern()})
		}
		if step.Column != "" {
			last.Privileges[at].Columns = append(last.Privileges[at].Columns, step.Column)
		}
	}
	for _, admin := range []bool{false, true} {
		roles := slices.DeleteFunc(r.Directory.RolesOf(p), func(role *Principal) bool { return p.Roles[role.ID] != admin })
		if len(roles) > 0 {
			all = append(all, &sql.Grant{Roles: r.Directory.Names(idsOf(roles)), Option: admin, Grantees: to})
		}
	}
	for _, grant := range all {
		statements = append(statements, sql.Format(grant))
	}
	return statements, nil
}

// ShowCreate returns the statement that would make a user, a role or a policy again, but for any password.
func (r *Rights) ShowCreate(p *sql.ShowCreate, database string) (string, error) {
	if p.Kind == sql.RowPolicyObject {
		return r.showPolicy(p, database)
	}
	found, err := r.shown(p.Kind, p.Name.Name)
	if err != nil {
		return "", err
	}
	var profile []sql.ProfileSetting
	for _, s := range found.Settings {
		profile = append(profile, s.declaration())
	}
	names := []string{found.Name}
	if found.IsRole {
		return sql.Format(&sql.CreateRole{Names: names, Profile: profile}), nil
	}
	options := sql.UserOptions{
		Hosts: found.hostRules(), DefaultRoles: r.Directory.unlessAll(found.DefaultRoles), DefaultDatabase: found.DefaultDatabase,
		Grantees: r.Directory.unlessAll(found.Grantees), Profile: profile,
	}
	if found.ValidUntil != 0 {
		options.ValidUntil = time.Unix(found.ValidUntil, 0).UTC().Format(time.DateTime)
	}
	head := sql.Format(&sql.CreateUser{Names: names})
	return head + " IDENTIFIED WITH " + found.Method() + strings.TrimPrefix(sql.Format(&sql.CreateUser{Names: names, UserOptions: options}), head), nil
}

// Method returns ClickHouse's name for how a user logs in.
func (p *Principal) Method() string {
	if p.Password == nil && p != defaultUser {
		return "no_password"
	}
	return "sha256_password"
}

func (p *Principal) hostRules() (rules []sql.HostRule) {
	switch {
	case p.AnyHost:
		return nil
	case len(p.Networks) == 0:
		return []sql.HostRule{{Kind: "NONE"}}
	case slices.Equal(p.Networks, loopback):
		return []sql.HostRule{{Kind: "LOCAL"}}
	}
	for _, network := range p.Networks {
		rules = append(rules, sql.HostRule{Kind: "IP", Pattern: network})
	}
	return rules
}

func (d *Directory) roleSet(m Members) sql.RoleSet {
	return sql.RoleSet{All: m.All, Names: d.Names(m.IDs)}
}

func (d *Directory) unlessAll(m Members) *sql.RoleSet {
	if set := d.roleSet(m); !set.All || len(set.Names) > 0 {
		return &set
	}
	return nil
}

// showPolicy shows every policy of the name if the statement gives no table.
func (r *Rights) showPolicy(p *sql.ShowCreate, database string) (string, error) {
	var on Object
	if p.On.Name != "" {
		on = Pattern(p.On, database)
	}
	if err := r.Require(ShowRowPolicies, on); err != nil {
		return "", err
	}
	var statements []string
	for _, policy := range r.Directory.Policies() {
		if policy.Name != p.Name.Name || p.On.Name != "" && policy.On != on {
			continue
		}
		using, err := sql.ParseExpression(policy.Using)
		if err != nil {
			return "", err
		}
		statements = append(statements, sql.Format(&sql.CreateRowPolicy{
			Name: policy.Name, Table: policy.On.pattern(), Using: using, Restrictive: policy.Restrictive, To: r.Directory.roleSet(policy.To),
		}))
	}
	if statements == nil {
		_, err := r.Directory.findPolicy(p.Name.Name, on)
		return "", err
	}
	return strings.Join(statements, ";\n"), nil
}
