// Package access holds users, roles, grants and row policies, and decides what each user may do.
//
// A [Keeper] reads the [Directory] out of a catalog snapshot and checks passwords. The directory
// gives a user's [Rights], which answer every question of permission. An [Edit] carries out the
// statements that change it.
package access

import (
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// Privilege is the name of something that can be granted: one action, or a group of them.
type Privilege string

// The privileges that more than one place asks for. The rest are named after their statements.
const (
	All             Privilege = "ALL"
	Select          Privilege = "SELECT"
	Insert          Privilege = "INSERT"
	DictGet         Privilege = "dictGet"
	ShowColumns     Privilege = "SHOW COLUMNS"
	CreateTable     Privilege = "CREATE TABLE"
	DropTable       Privilege = "DROP TABLE"
	AlterDelete     Privilege = "ALTER DELETE"
	KillQuery       Privilege = "KILL QUERY"
	RoleAdmin       Privilege = "ROLE ADMIN"
	ShowUsers       Privilege = "SHOW USERS"
	ShowRoles       Privilege = "SHOW ROLES"
	ShowRowPolicies Privilege = "SHOW ROW POLICIES"
	Pipes           Privilege = "PIPES"
	Triggers        Privilege = "TRIGGERS"
	NATS            Privilege = "NATS"
)

// level is how narrow an [Object] is.
type level uint8

const (
	global level = iota
	onDatabase
	onTable
	onColumn
)

// set has a bit for each action. The bits are never stored.
type set [2]uint64

func (s set) or(t set) set      { return set{s[0] | t[0], s[1] | t[1]} }
func (s set) and(t set) set     { return set{s[0] & t[0], s[1] & t[1]} }
func (s set) without(t set) set { return set{s[0] &^ t[0], s[1] &^ t[1]} }
func (s set) isEmpty() bool     { return s == set{} }
func (s set) covers(t set) bool { return t.without(s).isEmpty() }

// branch is a privilege with those under it.
type branch struct {
	name      Privilege
	narrowest level // of an action
	children  []*branch
	actions   set
}

func group(name Privilege, children ...[]*branch) []*branch {
	b := &branch{name: name}
	for _, some := range children {
		b.children = append(b.children, some...)
	}
	return []*branch{b}
}

func actions(narrowest level, names ...Privilege) (leaves []*branch) {
	for _, name := range names {
		leaves = append(leaves, &branch{name: name, narrowest: narrowest})
	}
	return leaves
}

var hierarchy = group(All,
	group("SHOW", actions(onDatabase, "SHOW DATABASES"), actions(onTable, "SHOW TABLES"), actions(onColumn, ShowColumns), actions(onTable, "SHOW DICTIONARIES")),
	actions(onTable, "CHECK"), actions(onColumn, Select, Insert),
	group("ALTER",
		group("ALTER TABLE",
			actions(onColumn, "ALTER UPDATE"), actions(onTable, AlterDelete),
			group("ALTER COLUMN", actions(onColumn, "ALTER ADD COLUMN", "ALTER MODIFY COLUMN", "ALTER DROP COLUMN", "ALTER COMMENT COLUMN",
				"ALTER CLEAR COLUMN", "ALTER RENAME COLUMN", "ALTER MATERIALIZE COLUMN")),
			group("ALTER INDEX", actions(onTable, "ALTER ORDER BY", "ALTER SAMPLE BY", "ALTER ADD INDEX", "ALTER DROP INDEX", "ALTER MATERIALIZE INDEX", "ALTER CLEAR INDEX")),
			group("ALTER PROJECTION", actions(onTable, "ALTER ADD PROJECTION", "ALTER DROP PROJECTION", "ALTER MATERIALIZE PROJECTION", "ALTER CLEAR PROJECTION")),
			group("ALTER CONSTRAINT", actions(onTable, "ALTER ADD CONSTRAINT", "ALTER DROP CONSTRAINT")),
			actions(onTable, "ALTER TTL", "ALTER MATERIALIZE TTL", "ALTER SETTINGS", "ALTER MODIFY COMMENT", "ALTER MOVE PARTITION"),
		),
		actions(onTable, "ALTER VIEW"),
	),
	group("CREATE", actions(onDatabase, "CREATE DATABASE"), actions(onTable, CreateTable, "CREATE VIEW", "CREATE DICTIONARY"),
		actions(global, "CREATE TEMPORARY TABLE", "CREATE FUNCTION")),
	group("DROP", actions(onDatabase, "DROP DATABASE"), actions(onTable, DropTable, "DROP VIEW", "DROP DICTIONARY"), actions(global, "DROP FUNCTION")),
	actions(onTable, "UNDROP TABLE", "TRUNCATE", "OPTIMIZE"), actions(global, KillQuery),
	group("ACCESS MANAGEMENT",
		actions(global, "CREATE USER", "ALTER USER", "DROP USER", "CREATE ROLE", "ALTER ROLE", "DROP ROLE", RoleAdmin),
		actions(onTable, "CREATE ROW POLICY", "DROP ROW POLICY"),
		group("SHOW ACCESS", actions(global, ShowUsers, ShowRoles), actions(onTable, ShowRowPolicies)),
	),
	group("SYSTEM", actions(onTable, "SYSTEM MERGES", "SYSTEM TTL MERGES", "SYSTEM MOVES", "SYSTEM SYNC REPLICA"),
		actions(global, "SYSTEM RELOAD DICTIONARY", "SYSTEM FLUSH LOGS", "SYSTEM FLUSH ASYNC INSERT QUEUE", "SYSTEM DROP CACHE")),
	actions(onTable, DictGet),
	group(Pipes, actions(onTable, "CREATE PIPE", "ALTER PIPE", "DROP PIPE")),
	group(Triggers, actions(onTable, "CREATE TRIGGER", "DROP TRIGGER")),
	group("SOURCES", actions(global, "FILE", "URL", "S3", NATS)),
)[0]

var synonyms = map[string]Privilege{
	"DICTGET": DictGet, "DICTHAS": DictGet, "UPDATE": "ALTER UPDATE", "DELETE": AlterDelete, "TRUNCATE TABLE": "TRUNCATE", "OPTIMIZE TABLE": "OPTIMIZE",
	"ALTER MODIFY QUERY": "ALTER VIEW", "ALTER VIEW MODIFY QUERY": "ALTER VIEW", "ALTER MODIFY TTL": "ALTER TTL", "ALTER MODIFY SETTING": "ALTER SETTINGS",
	"ALTER MODIFY ORDER BY": "ALTER ORDER BY", "ALTER MODIFY SAMPLE BY": "ALTER SAMPLE BY", "CREATE POLICY": "CREATE ROW POLICY",
	"DROP POLICY": "DROP ROW POLICY", "SHOW POLICIES": ShowRowPolicies, "SYSTEM RELOAD DICTIONARIES": "SYSTEM RELOAD DICTIONARY",
}

// byName holds each privilege's actions, and validAt those that mean something at each level.
var byName, validAt = numberActions()

func numberActions() (named map[Privilege]set, valid [onColumn + 1]set) {
	named, count := map[Privilege]set{}, 0
	var number func(b *branch)
	number = func(b *branch) {
		if b.children == nil {
			b.actions[count/64] = 1 << (count % 64)
			count++
			for l := range b.narrowest + 1 {
				valid[l] = valid[l].or(b.actions)
			}
		}
		for _, child := range b.children {
			number(child)
			b.actions = b.actions.or(child.actions)
		}
		named[b.name] = b.actions
	}
	number(hierarchy)
	return named, valid
}

// lookUp returns the actions that a name in a GRANT stands for.
func lookUp(name string) (set, error) {
	for _, spelling := range []Privilege{Privilege(name), synonyms[name], Privilege("ALTER " + name), synonyms["ALTER "+name]} {
		if found, ok := byName[spelling]; ok {
			return found, nil
		}
	}
	if name == "NONE" || name == "USAGE" {
		return set{}, nil
	}
	return set{}, fault.New(fault.UnknownAccessType, "Unknown privilege %s", name)
}

// names returns the fewest privileges that stand for the actions at a level.
func (s set) names(at level) []Privilege { return hierarchy.summarize(s, at) }

func (b *branch) summarize(s set, at level) (names []Privilege) {
	own := b.actions.and(validAt[at])
	if own.and(s).isEmpty() {
		return nil
	}
	for _, child := range b.children {
		names = append(names, child.summarize(s, at)...)
	}
	if s.covers(own) && len(names) != 1 {
		return []Privilege{b.name}
	}
	return names
}

func setOf(names []Privilege, at level) (s set) {
	for _, name := range names {
		s = s.or(byName[name])
	}
	return s.and(validAt[at])
}

func joined(names []Privilege) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
