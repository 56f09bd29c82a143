package system

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// openTables need no grant: they describe the dialect, or list only what the user may know of.
// A table that is not here needs SELECT on it.
var openTables = strings.Fields(`aggregate_function_combinators build_options clusters data_type_families disks formats functions
	settings storage_policies table_engines table_functions time_zones
	columns data_skipping_indices databases dictionaries parts parts_columns projections tables pipes triggers processes query_log
	current_roles enabled_roles grants role_grants roles row_policies users`)

// requireAll refuses a user who may not read all that a table holds about other users and tables. Counts,
// queries and bad rows tell of hidden rows, so no user whom a policy confines may, whatever its grants.
func requireAll(s *Sources, name string) error {
	if err := s.Rights.Require(access.Select, access.Object{Database: scope.SystemDatabase, Table: name}); err != nil || !s.Rights.IsConfined(access.Object{}) {
		return err
	}
	return fault.New(fault.AccessDenied, "%s: A row policy binds this user, and system.%s tells of all rows", s.Rights.User.Name, name)
}

func guard(s *Sources, name string) error {
	if _, isEmpty := emptyTables[name]; isEmpty || slices.Contains(openTables, name) {
		return nil
	}
	return requireAll(s, name)
}

// ownStatements keeps the user's own, unless it may read the whole table.
func ownStatements(s *Sources, table string, all []entry) []entry {
	if requireAll(s, table) == nil {
		return all
	}
	return slices.DeleteFunc(all, func(e entry) bool { return e.UserID != s.Rights.User.ID })
}

// isMeasured reports whether the user may be told a table's sizes, counts and partitions.
func isMeasured(s *Sources, stored *catalog.Table) bool { return s.RequireAllData(stored) == nil }

type principalRow struct {
	*access.Principal
	directory *access.Directory
}

// principals lists the users and roles that the user may see and that pass a test.
func principals(s *Sources, keep func(*access.Principal) bool) (rows []principalRow) {
	for _, p := range s.Rights.Directory.Principals() {
		if keep(p) && s.Rights.MaySee(p) {
			rows = append(rows, principalRow{p, s.Rights.Directory})
		}
	}
	return rows
}

func anyPrincipal(*access.Principal) bool { return true }

// optionalText is NULL where value is empty.
func optionalText[R any](name string, value func(R) string) field[R] {
	return newField(name, column.String.WithNullable(true), func(b *column.Builder, row R) {
		if text := value(row); text != "" {
			b.AppendString(text)
		} else {
			b.AppendNull()
		}
	})
}

func idField[R any](name string, value func(R) string) field[R] {
	return newField(name, column.UUID, func(b *column.Builder, row R) {
		id, _ := uuid.Parse(value(row)) // the default user's is all zeros
		slices.Reverse(id[:])
		copy(b.ExtendRaw(1), id[:])
	})
}

func storageField[R any]() field[R] { return text("storage", func(R) string { return "catalog" }) }

// memberFields are the three columns of a set of users and roles.
func memberFields[R any](all, prefix string, of func(R) (access.Members, *access.Directory)) []field[R] {
	names := func(excepted bool) func(R) []string {
		return func(row R) []string {
			if members, directory := of(row); members.All == excepted {
				return directory.Names(members.IDs)
			}
			return nil
		}
	}
	return []field[R]{
		flag(all, func(row R) bool { members, _ := of(row); return members.All }), texts(prefix+"_list", names(false)), texts(prefix+"_except", names(true)),
	}
}

// holderRow is one grant of a user or a role: a privilege, or another role.
type holderRow struct {
	holder, role *access.Principal
	access.Step
}

func holderFields(more ...field[holderRow]) []field[holderRow] {
	return append([]field[holderRow]{
		optionalText("user_name", func(r holderRow) string { return onlyIf(!r.holder.IsRole, r.holder.Name) }),
		optionalText("role_name", func(r holderRow) string { return onlyIf(r.holder.IsRole, r.holder.Name) }),
	}, more...)
}

func allGrants(s *Sources) (rows []holderRow, _ error) {
	for _, p := range principals(s, anyPrincipal) {
		for _, step := range p.Steps() {
			rows = append(rows, holderRow{holder: p.Principal, Step: step})
		}
	}
	return rows, nil
}

func allRoleGrants(s *Sources) (rows []holderRow, _ error) {
	for _, p := range principals(s, anyPrincipal) {
		for _, role := range p.directory.RolesOf(p.Principal) {
			rows = append(rows, holderRow{holder: p.Principal, role: role})
		}
	}
	return rows, nil
}

type policyRow struct {
	*access.Policy
	directory *access.Directory
}

func allPolicies(s *Sources) (rows []policyRow, _ error) {
	for _, p := range s.Rights.Directory.Policies() {
		if s.Rights.Has(access.ShowRowPolicies, p.On) {
			rows = append(rows, policyRow{p, s.Rights.Directory})
		}
	}
	return rows, nil
}

type sessionRoleRow struct {
	*access.Principal
	rights *access.Rights
}

func defineSessionRoles(name string, roles func(*access.Rights) []*access.Principal, more ...field[sessionRoleRow]) {
	define(name,
		func(s *Sources) (rows []sessionRoleRow, _ error) {
			for _, role := range roles(s.Rights) {
				rows = append(rows, sessionRoleRow{role, s.Rights})
			}
			return rows, nil
		},
		slices.Concat([]field[sessionRoleRow]{
			text("role_name", func(r sessionRoleRow) string { return r.Name }),
			flag("with_admin_option", func(r sessionRoleRow) bool { return r.rights.User.Roles[r.ID] }),
		}, more, []field[sessionRoleRow]{flag("is_default", func(r sessionRoleRow) bool {
			_, granted := r.rights.User.Roles[r.ID]
			return granted && r.rights.User.DefaultRoles.Has(r.ID)
		})})...)
}

func init() {
	identity := []field[principalRow]{
		text("name", func(p principalRow) string { return p.Name }), idField("id", func(p principalRow) string { return p.ID }), storageField[principalRow](),
	}
	define("roles", func(s *Sources) ([]principalRow, error) {
		return principals(s, func(p *access.Principal) bool { return p.IsRole }), nil
	}, identity...)
	define("users", func(s *Sources) ([]principalRow, error) {
		return principals(s, func(p *access.Principal) bool { return !p.IsRole }), nil
	}, slices.Concat(identity,
		[]field[principalRow]{
			texts("auth_type", func(p principalRow) []string { return []string{p.Method()} }),
			texts("auth_params", func(principalRow) []string { return []string{"{}"} }),
			newField("valid_until", column.ArrayOf(column.DateTime), func(b *column.Builder, p principalRow) {
				b.Elems().AppendInt64(min(p.ValidUntil, 1<<32-1))
				b.EndList()
			}),
			texts("host_ip", func(p principalRow) []string {
				if p.AnyHost {
					return []string{"::/0"}
				}
				return p.Networks
			}),
		},
		blanks[principalRow]("host_names Array(String), host_names_regexp Array(String), host_names_like Array(String)"),
		memberFields("default_roles_all", "default_roles", func(p principalRow) (access.Members, *access.Directory) { return p.DefaultRoles, p.directory }),
		memberFields("grantees_any", "grantees", func(p principalRow) (access.Members, *access.Directory) { return p.Grantees, p.directory }),
		[]field[principalRow]{text("default_database", func(p principalRow) string { return p.DefaultDatabase })},
	)...)
	define("grants", allGrants, holderFields(
		text("access_type", func(r holderRow) string { return string(r.Privilege) }), blank[holderRow]("access_object", "String"),
		optionalText("database", func(r holderRow) string { return r.Database }),
		optionalText("table", func(r holderRow) string { return r.Table }),
		optionalText("column", func(r holderRow) string { return r.Column }),
		flag("is_partial_revoke", func(r holderRow) bool { return r.Revoke }),
		flag("grant_option", func(r holderRow) bool { return r.Option }), blank[holderRow]("is_wildcard", "UInt8"),
	)...)
	define("role_grants", allRoleGrants, holderFields(
		text("granted_role_name", func(r holderRow) string { return r.role.Name }),
		idField("granted_role_id", func(r holderRow) string { return r.role.ID }),
		flag("granted_role_is_default", func(r holderRow) bool { return r.holder.DefaultRoles.Has(r.role.ID) }),
		flag("with_admin_option", func(r holderRow) bool { return r.holder.Roles[r.role.ID] }),
	)...)
	define("row_policies", allPolicies, append([]field[policyRow]{
		text("name", policyRow.FullName), text("short_name", func(p policyRow) string { return p.Name }),
		text("database", func(p policyRow) string { return p.On.Database }), text("table", func(p policyRow) string { return p.On.Table }),
		idField("id", func(p policyRow) string { return p.ID }), storageField[policyRow](),
		optionalText("select_filter", func(p policyRow) string { return sql.WithoutSecrets(p.Using) }),
		flag("is_restrictive", func(p policyRow) bool { return p.Restrictive }),
	}, memberFields("apply_to_all", "apply_to", func(p policyRow) (access.Members, *access.Directory) { return p.To, p.directory })...)...)
	defineSessionRoles("current_roles", func(r *access.Rights) []*access.Principal { return r.Current })
	defineSessionRoles("enabled_roles", func(r *access.Rights) []*access.Principal { return r.Enabled },
		flag("is_current", func(r sessionRoleRow) bool { return slices.Contains(r.rights.Current, r.Principal) }))
}
