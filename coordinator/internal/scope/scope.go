// Package scope is what one statement can see: a snapshot of the catalog, its session, and the
// workers. A [Scope] resolves names for the binder, and runs plans.
package scope

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

const (
	// SystemDatabase holds the tables that describe Esker itself.
	SystemDatabase = "system"
	// FunctionKind is the kind of the catalog's objects that hold SQL functions.
	FunctionKind = view.FunctionKind
)

// Scope serves one statement, on one goroutine. It is the binder's [bind.Environment].
type Scope struct {
	Context    context.Context
	Catalog    *catalog.Catalog
	Snapshot   *catalog.Snapshot
	Session    function.Session
	Parameters map[string]string
	// Rights are the user's as of Present, the statement's first snapshot, which time travel does not move.
	Rights  *access.Rights
	Present *catalog.Snapshot
	// Confirm is set while Present may not be the latest snapshot. It waits to learn that, and fails if it is not.
	Confirm func() error
	// Profile bounds the settings of subqueries.
	Profile access.Profile

	Workers  job.Runner
	Progress *job.Progress
	// Memory, if set, is charged for the results of subqueries until the Context ends.
	Memory       *memory.Budget
	Dictionaries *Dictionaries
	External     external.Access
	Insertion    Insertion
	// Temporary hides other tables from a name without a database.
	Temporary map[string]*bind.Table
	// TemporaryPrefix starts the stored names of the session's temporary tables. It is empty until it makes one.
	TemporaryPrefix string
	// System returns a table of the system database.
	System func(in *Scope, name string) (*bind.Table, error)

	moments     map[string]uint64 // the commit for each as_of_time so far
	oldest      *atomic.Uint64    // the oldest commit that the statement has read
	loading     []catalog.TableID // the dictionaries whose sources are being read
	passage     passage
	policyDepth int
}

// AwaitConfirmed must succeed before anything that was computed leaves the statement.
func (s *Scope) AwaitConfirmed() error {
	if s.Confirm == nil {
		return nil
	}
	return s.Confirm()
}

// At returns the same scope on another snapshot.
func (s *Scope) At(snapshot *catalog.Snapshot) *Scope {
	moved := *s
	moved.Snapshot = snapshot
	return &moved
}

// Binder returns a fresh binder.
func (s *Scope) Binder() *bind.Binder {
	return &bind.Binder{Session: new(s.Session), Environment: s, Parameters: s.Parameters, MaySet: s.Profile.MayChange}
}

// BinderAt returns a fresh binder on another snapshot.
func (s *Scope) BinderAt(snapshot *catalog.Snapshot) *bind.Binder { return s.At(snapshot).Binder() }

// Qualify gives a name the session's database, if it has none and is not a temporary table's.
func (s *Scope) Qualify(name sql.TableName) catalog.Name {
	if name.Database == "" && s.HasTemporary(name.Name) {
		return s.TemporaryName(name.Name)
	}
	return catalog.Name{Database: cmp.Or(name.Database, s.Session.Database), Table: name.Name}
}

// IsBuiltIn reports whether a database is one of those that describe Esker, which nothing can change.
func IsBuiltIn(database string) bool {
	return database == SystemDatabase || slices.Contains(InformationSchemas, database)
}

// RequireDatabase returns an error unless the database exists.
func (s *Scope) RequireDatabase(name string) error {
	if IsBuiltIn(name) || s.Snapshot.Database(name) != nil && name != TemporaryDatabase {
		return nil
	}
	var names []string
	for _, database := range s.Snapshot.Databases() {
		if s.SeesDatabase(database.Name) {
			names = append(names, database.Name)
		}
	}
	return fault.New(fault.UnknownDatabase, "Database %s does not exist%s", sql.QuoteIdentifier(name), fault.Suggest(name, slices.Values(names)))
}

// Stored returns the table, view or dictionary that the catalog has under a name.
func (s *Scope) Stored(name sql.TableName) (*catalog.Table, error) {
	full := s.Qualify(name)
	if stored := s.Snapshot.Table(full); stored != nil && name.Database != TemporaryDatabase {
		return stored, nil
	}
	if err := s.RequireDatabase(full.Database); err != nil {
		return nil, err
	}
	var names []string
	for _, stored := range s.Snapshot.Tables(full.Database) {
		if s.Sees(stored.Name) {
			names = append(names, stored.Name.Table)
		}
	}
	return nil, fault.New(fault.UnknownTable, "Table %s does not exist%s", full, fault.Suggest(full.Table, slices.Values(names)))
}

// Function implements [bind.Environment].
func (s *Scope) Function(name string) (string, bool) {
	if s.Snapshot == nil {
		return "", false
	}
	if object := s.Snapshot.Object(FunctionKind, name); object != nil {
		return object.Definition, true
	}
	return "", false
}

// Stream runs a plan, and passes its rows on in order. A batch is valid only during the call.
func (s *Scope) Stream(root plan.Node, rows func(column.Batch) error) error {
	query := &job.Job{Snapshot: s.Snapshot.Commit, Session: s.Session, Query: &job.Query{Plan: job.Plan{Root: root}}}
	_, err := s.Workers.Run(s.Context, query, job.Streams{Rows: rows, Progress: s.Progress})
	return err
}

// Run implements [bind.Environment].
func (s *Scope) Run(root plan.Node) (column.Batch, error) {
	rows := column.NewBatchBuilder(nil, root.Types(), 0)
	held := &memory.Holding{Budget: s.Memory}
	if s.Memory != nil {
		defer context.AfterFunc(s.Context, held.Release) // the plan keeps the rows
	}
	err := s.Stream(root, func(batch column.Batch) error {
		rows.Append(batch)
		const copies, perRow = 2, 32 // for the hash table that IN makes of them
		return held.Resize(copies*rows.Size() + perRow*rows.Rows)
	})
	return rows.Batch(), err
}
