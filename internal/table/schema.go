// Package table gives a catalog's definition of a table its meaning.
//
// [Compile] checks a definition and returns its [Schema]: types, keys, indexes and settings, bound
// and ready to use. [Of] does the same for a table of a snapshot, once. A [Relation] names a table
// in a plan, and [Open] reads it.
//
// The subpackages do the work on parts: scan reads them, build writes one, stage turns inserted
// rows into parts, change works out which stored rows a statement deletes, compact merges parts,
// and check verifies them.
package table

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all" // definitions call functions by name
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/skipindex"
)

// Schema is a compiled definition. It is immutable. Its expressions name Columns by position, and
// but for defaults they read only stored ones.
type Schema struct {
	Engine Engine
	// Columns holds the stored columns, then the EPHEMERAL ones, then the ALIAS ones.
	Columns []Column
	// Stored is how many of Columns parts hold, and Declared lists the positions of all as they were declared.
	Stored   int
	Declared []int

	PartitionKey, SortKey []*expr.Expr
	// UniqueKey is empty unless writes resolve keys. That of a [Replacing] table is its sort key.
	UniqueKey []*expr.Expr
	// Version and IsDeleted are nil unless the engine names them.
	Version, IsDeleted *expr.Expr
	// Summed lists the columns that a [Summing] engine names.
	Summed []int
	// Folding is nil unless the engine folds.
	Folding *Folding

	// Indexes holds the index of the sort key, if there is one, and then the declared ones.
	Indexes     []*skipindex.Index
	Projections []*Projection
	Constraints []Constraint
	TTL         []TTLRule
	Settings    Settings

	// Paths is nil, and Document is -1, unless the table has dynamic columns. Document is then the
	// position of [dynamic.DocumentColumn], which comes after all others and was not declared.
	Paths      *dynamic.Table
	Document   int
	definition *catalog.Definition // a copy, of such a table

	positions map[string]int
	visible   []bind.Column // Columns, as expressions see them
	// session binds what must mean the same to every statement.
	session *function.Session
}

// Constraint is a condition that each inserted row must meet.
type Constraint struct {
	Name, Text string
	Check      *expr.Expr
}

// Compile checks a definition and compiles it. It keeps no reference to the definition.
func Compile(d *catalog.Definition) (*Schema, error) {
	s := &Schema{session: &function.Session{Now: time.Now()}}
	for _, step := range []func(*catalog.Definition) error{
		s.compileSettings, s.compileColumns, s.compileEngine, s.compileKeys, s.compilePaths, s.compileFolding,
		s.compileIndexes, s.compileProjections, s.compileConstraints, s.compileTTL,
	} {
		if err := step(d); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// compiled maps a weak pointer to a snapshot's definition to its *Schema.
var compiled sync.Map

// Of returns the schema of a snapshot's table. It is compiled once for each definition.
func Of(t *catalog.Table) (*Schema, error) {
	key := weak.Make(t.Definition)
	if known, ok := compiled.Load(key); ok {
		return known.(*Schema), nil
	}
	if t.Kind != catalog.KindTable {
		return nil, fault.New(fault.NotImplemented, "%s is not a table, and stores no rows", t.Name)
	}
	s, err := Compile(t.Definition)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	if _, known := compiled.LoadOrStore(key, s); !known {
		runtime.AddCleanup(t.Definition, func(key weak.Pointer[catalog.Definition]) { compiled.Delete(key) }, key)
	}
	return s, nil
}

// Find returns a snapshot's table and its schema.
func Find(snapshot *catalog.Snapshot, id catalog.TableID) (*catalog.Table, *Schema, error) {
	t := snapshot.TableByID(id)
	if t == nil {
		return nil, nil, fault.New(fault.UnknownTable, "The table was dropped while the statement ran")
	}
	s, err := Of(t)
	return t, s, err
}

// FindDefined is [Find] for a table that a transaction may be creating or altering. Such a table has no parts.
func FindDefined(snapshot *catalog.Snapshot, changes []catalog.TableChange, id catalog.TableID) (*catalog.Table, *Schema, error) {
	for _, change := range slices.Backward(changes) {
		if change.Table == id && change.Definition != nil {
			s, err := Compile(change.Definition)
			return &catalog.Table{ID: id, Name: change.Name, Definition: change.Definition}, s, err
		}
	}
	return Find(snapshot, id)
}

// Bind binds an expression over the table's columns, with ALIAS columns expanded.
func (s *Schema) Bind(session *function.Session, e sql.Expr) (*expr.Expr, error) {
	return (&bind.Binder{Session: session}).ExpressionOver(e, s.visible)
}

// bindList binds a clause that is a list of expressions, or one tuple of them, over the stored columns.
func (s *Schema) bindList(clause, text string) ([]*expr.Expr, error) {
	list, err := sql.ParseExpressionList(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", clause, err)
	}
	if len(list) == 1 {
		list = sql.Elements(list[0])
	}
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		if bound[i], err = s.bindStored(clause, e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (s *Schema) bindStored(clause string, e sql.Expr) (*expr.Expr, error) {
	bound, err := s.Bind(s.session, e)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", clause, err)
	}
	if read := expr.Columns(bound); len(read) > 0 && read[len(read)-1] >= s.Stored {
		return nil, fault.New(fault.UnknownIdentifier, "%s uses the column %s, which is not stored", clause, s.Columns[read[len(read)-1]].Name)
	}
	return bound, nil
}

func (s *Schema) bindText(clause, text string) (*expr.Expr, error) {
	e, err := sql.ParseExpression(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", clause, err)
	}
	return s.bindStored(clause, e)
}

func (s *Schema) compileIndexes(d *catalog.Definition) error {
	if len(s.SortKey) > 0 {
		s.Indexes = append(s.Indexes, skipindex.SortKey(s.SortKey))
	}
	for i, declared := range d.Indexes {
		if slices.ContainsFunc(d.Indexes[:i], func(other catalog.Index) bool { return other.Name == declared.Name }) {
			return fault.New(fault.IllegalIndex, "There are two indexes named %s", declared.Name)
		}
		clause := "INDEX " + declared.Name
		exprs, err := s.bindList(clause, declared.Expression)
		if err != nil {
			return err
		}
		if err := checkStable(clause, exprs); err != nil {
			return err
		}
		index, err := skipindex.New(declared.Name, declared.Type, int(min(max(declared.Granularity, 1), 1<<30)), exprs)
		if err != nil {
			return err
		}
		s.Indexes = append(s.Indexes, index)
	}
	return nil
}

func (s *Schema) compileConstraints(d *catalog.Definition) error {
	for _, declared := range d.Constraints {
		check, err := s.bindText("CONSTRAINT "+declared.Name, declared.Expression)
		if err != nil {
			return err
		}
		if !check.Type.IsInteger() {
			return fault.New(fault.UnsupportedMethod, "Constraint %s must be a condition, but has the type %s", declared.Name, check.Type)
		}
		if !declared.Assume {
			s.Constraints = append(s.Constraints, Constraint{declared.Name, declared.Expression, check})
		}
	}
	return nil
}

// Checks returns the constraints as a statement sees them, which differs if they ask for the time.
func (s *Schema) Checks(session *function.Session) ([]Constraint, error) {
	checks := slices.Clone(s.Constraints)
	for i, c := range checks {
		if c.Check.Stability() == function.Always {
			continue
		}
		e, err := sql.ParseExpression(c.Text)
		if err == nil {
			checks[i].Check, err = s.Bind(session, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return checks, nil
}

// StoredTypes returns the types of the stored columns.
func (s *Schema) StoredTypes() []*column.Type {
	types := make([]*column.Type, s.Stored)
	for i := range types {
		types[i] = s.Columns[i].Type
	}
	return types
}

// StoredPositions returns the positions of the stored columns: 0, 1, 2…
func (s *Schema) StoredPositions() []int {
	positions := make([]int, s.Stored)
	for i := range positions {
		positions[i] = i
	}
	return positions
}
