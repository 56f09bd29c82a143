package catalog

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"
)

// DefaultDatabase is the database that a new store starts with.
const DefaultDatabase = "default"

// Snapshot is the catalog after one commit. It is immutable and safe for concurrent use.
type Snapshot struct {
	// Commit is the number of the last log entry applied, and Time that entry's time.
	Commit uint64
	Time   time.Time
	// Cutoff is the oldest commit whose objects no sweep has been allowed to delete.
	Cutoff uint64

	// origin is the first commit of the log, which in a backup is that of the snapshot copied.
	origin       uint64
	store, entry uniqueID
	lastPart     PartID
	// namesChanged is the last commit to create, rename or drop a table or a database.
	namesChanged uint64

	databases tree[string, *Database]
	tables    tree[TableID, *Table]
	dropped   tree[TableID, *Table]
	names     tree[string, TableID]
	// views has an entry for each end of each materialized view; see viewKey.
	views   tree[string, TableID]
	objects tree[string, *Object]
	tokens  tree[string, usedToken]
	ledgers tree[string, *Ledger]
	// claims are in the order they were made.
	claims []claim
}

// Database is a namespace of tables.
type Database struct {
	Name    string `cbor:"1,keyasint,omitempty"`
	Engine  string `cbor:"2,keyasint,omitempty"`
	Comment string `cbor:"3,keyasint,omitempty"`
}

// Object is any other named thing that statements define, such as a function or a user.
type Object struct {
	Kind       string `cbor:"1,keyasint,omitempty"`
	Name       string `cbor:"2,keyasint,omitempty"`
	Definition string `cbor:"3,keyasint,omitempty"`
	// Version is the commit that last set the object.
	Version uint64 `cbor:"4,keyasint,omitempty"`
}

type usedToken struct {
	Token  Token  `cbor:"1,keyasint"`
	Commit uint64 `cbor:"2,keyasint"`
	Time   int64  `cbor:"3,keyasint"`
}

// Database returns the database with the name, or nil.
func (s *Snapshot) Database(name string) *Database { return s.databases.at(name) }

// Databases returns the databases in order of name.
func (s *Snapshot) Databases() []*Database { return s.databases.Values() }

// Table returns the table with the name, or nil.
func (s *Snapshot) Table(name Name) *Table { return s.tables.at(s.names.at(name.key())) }

// TableByID returns the table with the id, or nil if there is none or it is dropped.
func (s *Snapshot) TableByID(id TableID) *Table { return s.tables.at(id) }

// Resolve returns the table that a view is bound to, or nil.
func (s *Snapshot) Resolve(ref TableRef) *Table {
	if ref.ID != 0 {
		return s.TableByID(ref.ID)
	}
	return s.Table(ref.Name)
}

// Tables returns a database's tables in order of name.
func (s *Snapshot) Tables(database string) []*Table { return s.lookUp(&s.names, pairKey(database, "")) }

// AllTables returns the tables of every database, in order of database and name.
func (s *Snapshot) AllTables() (tables []*Table) {
	for name := range s.databases.all() {
		tables = append(tables, s.Tables(name)...)
	}
	return tables
}

// DroppedTables returns the tables that can be undropped, the latest dropped first.
func (s *Snapshot) DroppedTables() []*Table {
	tables := s.dropped.Values()
	slices.SortStableFunc(tables, func(a, b *Table) int { return cmp.Compare(b.Dropped, a.Dropped) })
	return tables
}

// ViewsFrom returns the materialized views that read a table, in order of name.
func (s *Snapshot) ViewsFrom(source *Table) []*Table { return s.viewsAt(sourceEnd, source) }

// ViewsInto returns the materialized views that write to a table, in order of name.
func (s *Snapshot) ViewsInto(target *Table) []*Table { return s.viewsAt(targetEnd, target) }

func (s *Snapshot) viewsAt(end string, t *Table) []*Table {
	views := append(
		s.lookUp(&s.views, viewPrefix(end, TableRef{ID: t.ID})),
		s.lookUp(&s.views, viewPrefix(end, TableRef{Name: t.Name}))...)
	slices.SortFunc(views, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Name.Database, b.Name.Database), cmp.Compare(a.Name.Table, b.Name.Table))
	})
	return views
}

func (s *Snapshot) lookUp(index *tree[string, TableID], prefix string) (tables []*Table) {
	for id := range withPrefix(index, prefix) {
		tables = append(tables, s.tables.at(id))
	}
	return tables
}

// Object returns the object of the kind with the name, or nil.
func (s *Snapshot) Object(kind, name string) *Object { return s.objects.at(pairKey(kind, name)) }

// Objects returns the objects of a kind in order of name.
func (s *Snapshot) Objects(kind string) []*Object {
	return slices.Collect(withPrefix(&s.objects, pairKey(kind, "")))
}

// TokenUsed returns the commit and the time at which a token was used, if it was.
func (s *Snapshot) TokenUsed(token Token) (commit uint64, at time.Time, ok bool) {
	used, ok := s.tokens.Get(token.key())
	return used.Commit, time.Unix(0, used.Time), ok
}

func (s *Snapshot) fork() *Snapshot {
	fork := *s
	fork.databases, fork.tables, fork.dropped = s.databases.fork(), s.tables.fork(), s.dropped.fork()
	fork.names, fork.views = s.names.fork(), s.views.fork()
	fork.objects, fork.tokens = s.objects.fork(), s.tokens.fork()
	fork.ledgers = s.ledgers.fork()
	fork.claims = slices.Clone(s.claims)
	return &fork
}

// pairKey joins two strings of any bytes so that the keys with one first string share a prefix.
func pairKey(first, second string) string {
	return string(binary.AppendUvarint(nil, uint64(len(first)))) + first + second
}

func (n Name) key() string { return pairKey(n.Database, n.Table) }

func (id TableID) key() string { return string(binary.BigEndian.AppendUint64(nil, uint64(id))) }

func (t Token) key() string { return t.Table.key() + t.Value }

const (
	sourceEnd = "s"
	targetEnd = "t"
)

func viewPrefix(end string, ref TableRef) string {
	if ref.ID != 0 {
		return end + "#" + ref.ID.key()
	}
	return end + "=" + pairKey(ref.Name.key(), "")
}

func viewKey(end string, ref TableRef, view TableID) string { return viewPrefix(end, ref) + view.key() }

// uniqueID identifies a store or a log entry.
type uniqueID [16]byte
