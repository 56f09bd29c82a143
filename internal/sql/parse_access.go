package sql

import "strings"

func (p *parser) accessNames() []string {
	names := list(p, p.nameOrString)
	p.onCluster()
	return names
}

func (p *parser) newAccessName() string {
	name := clause(p, "RENAME TO", p.nameOrString)
	p.onCluster()
	return name
}

func (p *parser) roleSet() RoleSet {
	var set RoleSet
	if p.accept("NONE") {
		return set
	}
	if set.All = p.accept("ALL") || p.skip("ANY"); set.All && !p.accept("EXCEPT") {
		return set
	}
	for more := true; more; more = p.accept(",") {
		if p.skip("CURRENT_USER") {
			set.CurrentUser = true
		} else {
			set.Names = append(set.Names, p.nameOrString())
		}
	}
	return set
}

func (p *parser) userOptions() (o UserOptions) {
	for {
		switch {
		case o.Authentication == nil && p.accept("NOT IDENTIFIED"):
			o.Authentication = &Authentication{Method: "no_password"}
		case o.Authentication == nil && p.accept("IDENTIFIED"):
			o.Authentication = p.authentication()
		case o.Hosts == nil && p.accept("HOST"):
			o.Hosts = list(p, p.hostRule)
		case p.accept("VALID UNTIL"):
			o.ValidUntil = p.stringValue()
		case p.accept("DEFAULT ROLE"):
			o.DefaultRoles = new(p.roleSet())
		case p.accept("DEFAULT DATABASE"):
			o.DefaultDatabase = p.name()
		case p.accept("GRANTEES"):
			o.Grantees = new(p.roleSet())
		case o.Profile == nil && p.accept("SETTINGS"):
			o.Profile = p.profile()
		case p.at("ON CLUSTER"):
			p.onCluster()
		default:
			return o
		}
	}
}

func (p *parser) authentication() *Authentication {
	a := &Authentication{Method: strings.ToLower(clause(p, "WITH", p.word))}
	if a.Method != "no_password" {
		p.expect("BY")
		a.Secret = p.stringValue()
		a.Salt = clause(p, "SALT", p.stringValue)
	}
	return a
}

func (p *parser) hostRule() HostRule {
	if kind := acceptOne(p, "ANY", "NONE", "LOCAL"); kind != "" {
		return HostRule{Kind: kind}
	}
	return HostRule{expectOne(p, "IP", "NAME", "REGEXP", "LIKE"), p.stringValue()}
}

func (p *parser) profile() []ProfileSetting {
	if p.accept("NONE") {
		return []ProfileSetting{}
	}
	return list(p, p.profileSetting)
}

func (p *parser) profileSetting() ProfileSetting {
	if p.prefix("PROFILE") || p.skip("PROFILE =") {
		return ProfileSetting{Profile: p.nameOrString()}
	}
	bound := func() Expr { p.skip("="); return p.settingValue() }
	s := ProfileSetting{Name: p.dottedName(), Value: clause(p, "=", p.settingValue), Min: clause(p, "MIN", bound), Max: clause(p, "MAX", bound)}
	if s.Writability = acceptOne(p, "CONST", "READONLY", "WRITABLE", "CHANGEABLE_IN_READONLY"); s.Writability == "READONLY" {
		s.Writability = "CONST"
	}
	return s
}

// tablePattern reads a table's name in which either part may be *.
func (p *parser) tablePattern() TableName {
	return p.qualified(func() string {
		if p.accept("*") {
			return "*"
		}
		start := p.tok
		name := p.name()
		if name == "*" {
			p.failAt(start, "a name cannot be * here, where that means every one")
		}
		return name
	})
}

func (p *parser) policyTable() TableName {
	p.onCluster()
	p.expect("ON")
	table := p.tablePattern()
	p.onCluster()
	return table
}

func (p *parser) createRowPolicy(mode CreateMode) Statement {
	s := &CreateRowPolicy{CreateMode: mode, Name: p.nameOrString(), Table: p.policyTable()}
	for {
		switch {
		case p.accept("FOR SELECT"):
		case s.Using == nil && p.accept("USING"):
			s.Using = p.expr()
		case p.accept("AS"):
			s.Restrictive = expectOne(p, "PERMISSIVE", "RESTRICTIVE") == "RESTRICTIVE"
		default:
			s.To = clause(p, "TO", p.roleSet)
			p.onCluster()
			return s
		}
	}
}

func (p *parser) grant(revoke bool) Statement {
	s, preposition := &Grant{Revoke: revoke}, "TO"
	if p.onCluster(); revoke {
		s.Option, preposition = acceptOne(p, "GRANT OPTION FOR", "ADMIN OPTION FOR") != "", "FROM"
	}
	if p.grantsPrivileges(preposition) {
		s.Privileges = p.privileges()
	} else {
		s.Roles = list(p, p.nameOrString)
	}
	p.expect(preposition)
	s.Grantees = p.roleSet()
	for p.onCluster(); !revoke && p.accept("WITH"); p.onCluster() {
		if expectOne(p, "GRANT OPTION", "ADMIN OPTION", "REPLACE OPTION") == "REPLACE OPTION" {
			s.Replace = true
		} else {
			s.Option = true
		}
	}
	return s
}

// grantsPrivileges reports whether an ON comes before the grantees; if not, roles are granted.
func (p *parser) grantsPrivileges(preposition string) bool {
	inColumns := false
	for t := p.tok; t.kind != endToken && (inColumns || !t.is(preposition)); t = p.after(t) {
		if inColumns = t.is("(") || inColumns && !t.is(")"); t.is("ON") {
			return true
		}
	}
	return false
}

func (p *parser) privileges() (all []Privilege) {
	for more := true; more; more = p.accept(",") {
		group := list(p, p.privilege)
		p.expect("ON")
		on := p.tablePattern()
		for _, privilege := range group {
			privilege.On = on
			all = append(all, privilege)
		}
	}
	return all
}

func (p *parser) privilege() Privilege {
	words := []string{p.word()}
	for p.tok.kind == wordToken && !p.tok.is("ON") {
		words = append(words, p.word())
	}
	privilege := Privilege{Name: strings.ToUpper(strings.Join(words, " "))}
	if privilege.Name == "ALL PRIVILEGES" {
		privilege.Name = "ALL"
	}
	if p.tok.is("(") {
		privilege.Columns = parenthesizedList(p, p.dottedName)
	}
	return privilege
}
