package sql

// RoleSet is a list of users and roles: names, NONE (the zero value) or ALL [EXCEPT names].
type RoleSet struct {
	All         bool
	Names       []string // the exceptions, if All
	CurrentUser bool     // CURRENT_USER is among the names
}

// Authentication is IDENTIFIED [WITH method] [BY 'secret' [SALT 'salt']].
type Authentication struct {
	Method string // in lower case; empty for IDENTIFIED BY, no_password for NOT IDENTIFIED
	Secret string
	Salt   string
}

// ProfileSetting is a setting of a user or role with its constraints, or PROFILE 'name'.
type ProfileSetting struct {
	Name            string
	Value, Min, Max Expr   // each may be nil
	Writability     string // CONST (also for READONLY), WRITABLE, CHANGEABLE_IN_READONLY or empty
	Profile         string
}

// HostRule is one element of a user's HOST clause.
type HostRule struct {
	Kind    string // ANY, NONE, LOCAL, IP, NAME, REGEXP or LIKE
	Pattern string
}

// UserOptions are the clauses of CREATE USER and ALTER USER. Absent ones are nil or empty.
type UserOptions struct {
	Authentication  *Authentication
	Hosts           []HostRule
	ValidUntil      string
	DefaultRoles    *RoleSet
	DefaultDatabase string
	Grantees        *RoleSet
	Profile         []ProfileSetting // empty but not nil for SETTINGS NONE
}

// CreateUser is CREATE USER.
type CreateUser struct {
	Output
	CreateMode
	UserOptions
	Names []string
}

// AlterUser is ALTER USER.
type AlterUser struct {
	Output
	UserOptions
	Names    []string
	IfExists bool
	NewName  string
}

// CreateRole is CREATE ROLE.
type CreateRole struct {
	Output
	CreateMode
	Names   []string
	Profile []ProfileSetting
}

// AlterRole is ALTER ROLE.
type AlterRole struct {
	Output
	Names    []string
	IfExists bool
	NewName  string
	Profile  []ProfileSetting // nil if unchanged
}

// CreateRowPolicy is CREATE ROW POLICY.
type CreateRowPolicy struct {
	Output
	CreateMode
	Name        string
	Table       TableName // Name is * for a whole database
	Using       Expr
	Restrictive bool
	To          RoleSet
}

// Privilege is an access type on an object.
type Privilege struct {
	Name    string // words joined by one space, in upper case: SELECT, ALTER UPDATE, DICTGET, ALL
	Columns []string
	On      TableName // either part may be *; an empty Database is the current one
}

// Grant is GRANT or REVOKE, of either privileges or roles.
type Grant struct {
	Output
	Revoke     bool
	Privileges []Privilege
	Roles      []string
	Grantees   RoleSet
	// Option is WITH GRANT OPTION or WITH ADMIN OPTION; in a REVOKE, ... OPTION FOR.
	Option  bool
	Replace bool // WITH REPLACE OPTION
}

// SetRole is SET ROLE, or SET DEFAULT ROLE ... TO users.
type SetRole struct {
	Output
	Default bool // SET ROLE DEFAULT
	Roles   RoleSet
	For     *RoleSet // the users of SET DEFAULT ROLE
}
