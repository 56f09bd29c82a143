package table

import (
	"maps"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Engine says what becomes of a table's rows.
type Engine uint8

// The engines.
const (
	MergeTree   Engine = iota // keeps every row
	Unique                    // keeps one row for each value of its UNIQUE KEY
	Replacing                 // keeps one row for each value of its sort key in each partition
	Summing                   // may add up the rows that share a sort key
	Aggregating               // may merge their states
	Null                      // keeps none
)

// Folds reports whether merges combine the rows that share a sort key.
func (e Engine) Folds() bool { return e == Summing || e == Aggregating }

// engineKind describes an engine's name. Those without clauses are stored as an unsorted MergeTree.
type engineKind struct {
	engine    Engine
	arguments int // at most
	clauses   bool
}

var engines = map[string]engineKind{
	"MergeTree":            {MergeTree, 0, true},
	"UniqueMergeTree":      {Unique, 2, true},
	"ReplacingMergeTree":   {Replacing, 2, true},
	"SummingMergeTree":     {Summing, 1, true},
	"AggregatingMergeTree": {Aggregating, 0, true},
	"Null":                 {engine: Null},
	"Memory":               {},
	"Log":                  {},
	"TinyLog":              {},
	"StripeLog":            {},
}

// Engines returns the names of the engines, sorted.
func Engines() []string { return slices.Sorted(maps.Keys(engines)) }

func (s *Schema) compileEngine(d *catalog.Definition) error {
	kind, known := engines[d.Engine]
	switch {
	case !known:
		return fault.New(fault.UnknownStorage, "Unknown table engine %s%s; Esker has %s",
			d.Engine, fault.Suggest(d.Engine, maps.Keys(engines)), strings.Join(Engines(), ", "))
	case len(d.EngineArgs) > kind.arguments:
		return fault.New(fault.NumberOfArgumentsDoesntMatch, "Engine %s takes at most %d arguments, not %d", d.Engine, kind.arguments, len(d.EngineArgs))
	case !kind.clauses && (d.PartitionBy+d.OrderBy+d.PrimaryKey+d.UniqueKey+d.SampleBy != "" || len(d.TTL)+len(d.Indexes)+len(d.Projections) > 0):
		return fault.New(fault.BadArguments, "Engine %s takes no keys, TTL, indexes or projections; use MergeTree", d.Engine)
	}
	if s.Engine = kind.engine; s.Engine == MergeTree && d.UniqueKey != "" {
		s.Engine = Unique
	}
	switch {
	case s.Engine == Unique && d.UniqueKey == "":
		return fault.New(fault.BadArguments, "Engine %s needs a UNIQUE KEY clause", d.Engine)
	case s.Engine != Unique && d.UniqueKey != "":
		return fault.New(fault.BadArguments, "Engine %s takes no UNIQUE KEY; use UniqueMergeTree", d.Engine)
	}
	return s.compileEngineArguments(d)
}

func (s *Schema) compileEngineArguments(d *catalog.Definition) error {
	for i, text := range d.EngineArgs {
		argument, err := sql.ParseExpression(text)
		if err != nil {
			return err
		}
		names := []sql.Expr{argument}
		if s.Engine == Summing {
			names = sql.Elements(argument)
		}
		for _, name := range names {
			position, err := s.engineColumn(d.Engine, name)
			if err == nil {
				err = s.setEngineColumn(i, position)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Schema) engineColumn(engine string, argument sql.Expr) (int, error) {
	name, ok := argument.(*sql.Identifier)
	if !ok {
		return 0, fault.New(fault.BadArguments, "The arguments of engine %s are names of columns, and %s is not", engine, sql.Format(argument))
	}
	position, err := s.Position(name.Name())
	if err == nil && position >= s.Stored {
		err = fault.New(fault.NoSuchColumnInTable, "Engine %s names the column %s, which is not stored", engine, name.Name())
	}
	return position, err
}

func (s *Schema) setEngineColumn(argument, position int) error {
	c := &s.Columns[position]
	switch t := c.Type; {
	case s.Engine == Summing:
		s.Summed = append(s.Summed, position)
	case argument == 0:
		if t.Nullable || !t.IsInteger() && !t.IsDate() && !t.IsDateTime() {
			return fault.New(fault.BadTypeOfField, "The version column %s must be an integer, a date or a time, and not Nullable, but is %s", c.Name, t)
		}
		s.Version = expr.Column(position, t)
	case t.Nullable || t.Kind != column.KindUInt8 && t.Kind != column.KindBool:
		return fault.New(fault.BadTypeOfField, "The is_deleted column %s must be UInt8 or Bool, but is %s", c.Name, t)
	case s.Version.Index == position:
		return fault.New(fault.BadArguments, "Column %s cannot be both the version and is_deleted", c.Name)
	default:
		s.IsDeleted = expr.Column(position, t)
	}
	return nil
}
