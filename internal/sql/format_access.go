package sql

import (
	"slices"
	"strings"
)

// access prints the CREATE of a user, role or policy, or a GRANT, and reports whether s is one.
func (w *printer) access(s Statement) bool {
	switch s := s.(type) {
	case *CreateUser:
		w.create(s.CreateMode, "USER", "")
		commas(w, s.Names, w.accessName)
		w.userOptions(s.UserOptions)
	case *CreateRole:
		w.create(s.CreateMode, "ROLE", "")
		commas(w, s.Names, w.accessName)
		w.profile(s.Profile)
	case *CreateRowPolicy:
		w.create(s.CreateMode, "ROW POLICY", QuoteIdentifier(s.Name))
		w.tablePattern(s.Table)
		w.putIf(s.Restrictive, " AS RESTRICTIVE")
		w.clause(" FOR SELECT USING ", s.Using)
		w.roleSet(" TO ", &s.To)
	case *Grant:
		w.grant(s)
	default:
		return false
	}
	return true
}

// accessWords have a meaning of their own where a user's or role's name can stand.
var accessWords = wordSet("NONE ANY CURRENT_USER ON TO CLUSTER")

func (w *printer) accessName(name string) { w.put(quoteAccessName(name)) }

func quoteAccessName(name string) string {
	if accessWords[strings.ToUpper(name)] {
		return backticked(name)
	}
	return QuoteIdentifier(name)
}

func (w *printer) roleSet(prefix string, set *RoleSet) {
	if set == nil {
		return
	}
	names := copyEach(set.Names, func(name *string) { *name = quoteAccessName(*name) })
	if set.CurrentUser {
		names = append(names, "CURRENT_USER")
	}
	w.put(prefix)
	w.putIf(set.All, "ALL")
	w.putIf(set.All && len(names) > 0, " EXCEPT ")
	w.putIf(!set.All && len(names) == 0, "NONE")
	w.put(strings.Join(names, ", "))
}

func (w *printer) userOptions(o UserOptions) {
	if a := o.Authentication; a != nil {
		w.put(" IDENTIFIED")
		w.putIf(a.Method != "", " WITH ", a.Method)
		w.putIf(a.Method != "no_password", " BY ", QuoteString(a.Secret))
		w.text(" SALT ", a.Salt)
	}
	section(w, " HOST ", o.Hosts, func(host HostRule) {
		w.put(host.Kind)
		w.putIf(!slices.Contains([]string{"ANY", "NONE", "LOCAL"}, host.Kind), " ", QuoteString(host.Pattern))
	}, "")
	w.text(" VALID UNTIL ", o.ValidUntil)
	w.roleSet(" DEFAULT ROLE ", o.DefaultRoles)
	w.putIf(o.DefaultDatabase != "", " DEFAULT DATABASE ", QuoteIdentifier(o.DefaultDatabase))
	w.roleSet(" GRANTEES ", o.Grantees)
	w.profile(o.Profile)
}

func (w *printer) profile(settings []ProfileSetting) {
	w.putIf(settings != nil && len(settings) == 0, " SETTINGS NONE")
	section(w, " SETTINGS ", settings, func(s ProfileSetting) {
		w.text("PROFILE ", s.Profile)
		w.putIf(s.Profile == "", quoteAccessName(s.Name))
		w.clause(" = ", s.Value)
		w.clause(" MIN ", s.Min)
		w.clause(" MAX ", s.Max)
		w.putIf(s.Writability != "", " ", s.Writability)
	}, "")
}

func (w *printer) tablePattern(t TableName) {
	part := func(name string) string {
		if name == "*" {
			return name
		}
		return quoteAccessName(name)
	}
	w.put(" ON ")
	w.putIf(t.Database != "", part(t.Database), ".")
	w.put(part(t.Name))
}

func (w *printer) grant(s *Grant) {
	verb, preposition, option := "GRANT ", " TO ", "GRANT OPTION"
	if s.Revoke {
		verb, preposition = "REVOKE ", " FROM "
	}
	if s.Roles != nil {
		option = "ADMIN OPTION"
	}
	w.put(verb)
	w.putIf(s.Revoke && s.Option, option, " FOR ")
	commas(w, s.Roles, w.accessName)
	for i, privilege := range s.Privileges {
		w.putIf(i > 0, ", ")
		w.put(privilege.Name)
		section(w, "(", privilege.Columns, w.name, ")")
		if i+1 == len(s.Privileges) || s.Privileges[i+1].On != privilege.On {
			w.tablePattern(privilege.On)
		}
	}
	w.roleSet(preposition, &s.Grantees)
	w.putIf(!s.Revoke && s.Option, " WITH ", option)
	w.putIf(s.Replace, " WITH REPLACE OPTION")
}
