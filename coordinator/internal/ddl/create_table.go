package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// CreateTable is CREATE TABLE, without the rows of any AS SELECT.
func CreateTable(p *sql.CreateTable) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		if p.Temporary {
			return createTemporary(s, tx, p)
		}
		if p.MustExist {
			if _, err := s.Stored(p.Name); err != nil {
				return err
			}
		}
		_, err := create(s, tx, p.Name, p.CreateMode, func() (*catalog.Definition, error) { return defineTable(s, p) })
		return err
	}
}

func defineTable(s *scope.Scope, p *sql.CreateTable) (*catalog.Definition, error) {
	definition, err := startingPoint(s, p)
	if err != nil {
		return nil, err
	}
	if err := applySchema(s, definition, p.Schema); err != nil {
		return nil, err
	}
	if err := applyStorage(definition, p.Storage); err != nil {
		return nil, err
	}
	definition.Comment = cmp.Or(p.Comment, definition.Comment)
	return definition, validate(definition)
}

// startingPoint returns what a new table takes from the table, function or query after AS.
func startingPoint(s *scope.Scope, p *sql.CreateTable) (*catalog.Definition, error) {
	switch {
	case p.AsFunction != nil:
		return nil, fault.New(fault.NotImplemented, "A table cannot stand for a table function; use AS SELECT * FROM %s(…)", p.AsFunction.Name)
	case p.AsTable.Name != "":
		if stored := s.Snapshot.Table(s.Qualify(p.AsTable)); stored != nil && stored.Kind == catalog.KindTable {
			return stored.Clone(), nil
		}
		schema, err := s.Binder().Table(&sql.TableRef{Table: p.AsTable})
		return &catalog.Definition{Columns: ColumnsOf(schema)}, err
	case p.Query != nil && len(p.Columns) == 0:
		schema, err := s.Binder().Describe(p.Query)
		return &catalog.Definition{Columns: ColumnsOf(schema)}, err
	}
	return &catalog.Definition{}, nil
}

func validate(definition *catalog.Definition) error {
	definition.AssignIDs()
	_, err := table.Compile(definition)
	return err
}

func applySchema(s *scope.Scope, definition *catalog.Definition, schema sql.Schema) error {
	declared, err := defineColumns(s, definition.Columns, schema.Columns)
	if err != nil {
		return err
	}
	definition.Columns = append(definition.Columns, declared...)
	for _, index := range schema.Indexes {
		definition.Indexes = append(definition.Indexes, defineIndex(index))
	}
	for _, projection := range schema.Projections {
		definition.Projections = append(definition.Projections, defineProjection(projection))
	}
	for _, constraint := range schema.Constraints {
		definition.Constraints = append(definition.Constraints, defineConstraint(constraint))
	}
	return nil
}

func defineIndex(index sql.IndexDef) catalog.Index {
	return catalog.Index{
		Name: index.Name, Expression: formatKey(index.Expr), Type: sql.FormatCodecs([]*sql.Call{index.Type}), Granularity: max(index.Granularity, 1),
	}
}

func defineProjection(projection sql.ProjectionDef) catalog.Projection {
	return catalog.Projection{Name: projection.Name, Query: sql.Format(projection.Query)}
}

func defineConstraint(constraint sql.ConstraintDef) catalog.Constraint {
	return catalog.Constraint{Name: constraint.Name, Expression: sql.Format(constraint.Expr), Assume: constraint.Assume}
}

func formatKey(key sql.Expr) string { return sql.FormatList(sql.Elements(key)) }

// applyStorage sets the clauses that are given. A table copied with AS keeps the others, unless
// its new engine has no use for them.
func applyStorage(definition *catalog.Definition, storage sql.Storage) (err error) {
	hadKey := definition.Engine != ""
	if storage.Engine != nil || definition.Engine == "" {
		definition.Engine, definition.EngineArgs = defineEngine(storage.Engine)
	}
	isMergeTree := strings.HasSuffix(definition.Engine, "MergeTree")
	if !isMergeTree && hadKey {
		*definition = catalog.Definition{Engine: definition.Engine, Columns: definition.Columns, Comment: definition.Comment, LastID: definition.LastID}
	}
	if isMergeTree && !hadKey && storage.OrderBy == nil && storage.PrimaryKey == nil && storage.Engine != nil {
		return fault.New(fault.NumberOfArgumentsDoesntMatch, "ORDER BY or PRIMARY KEY is missing; for no order, write ORDER BY tuple()")
	}
	for text, key := range map[*string]sql.Expr{
		&definition.PartitionBy: storage.PartitionBy, &definition.OrderBy: cmp.Or(storage.OrderBy, storage.PrimaryKey),
		&definition.PrimaryKey: storage.PrimaryKey, &definition.UniqueKey: storage.UniqueKey, &definition.SampleBy: storage.SampleBy,
	} {
		if key != nil {
			*text = formatKey(key)
		}
	}
	if storage.TTL != nil {
		if definition.TTL, err = defineTTL(storage.TTL); err != nil {
			return err
		}
	}
	return applySettings(definition, storage.TableSettings)
}

// defineEngine drops what only a replicated engine needs: the bucket is shared already.
func defineEngine(engine *sql.Call) (name string, args []string) {
	if engine == nil {
		return "MergeTree", nil
	}
	name, given := engine.Name, engine.Args
	for _, prefix := range []string{"Replicated", "Shared"} {
		if plain, ok := strings.CutPrefix(name, prefix); ok && strings.HasSuffix(plain, "MergeTree") {
			name = plain
			for paths := 0; paths < 2 && len(given) > 0 && isString(given[0]); paths++ {
				given = given[1:]
			}
		}
	}
	for _, arg := range given {
		args = append(args, sql.Format(arg))
	}
	return name, args
}

func isString(e sql.Expr) bool {
	literal, ok := e.(*sql.Literal)
	return ok && literal.Kind == sql.StringLiteral
}

func defineTTL(rules []sql.TTLRule) (defined []catalog.TTLRule, _ error) {
	for _, rule := range rules {
		if !slices.Contains([]sql.TTLAction{"", sql.TTLDelete, sql.TTLToVolume, sql.TTLToDisk}, rule.Action) {
			return nil, fault.New(fault.NotImplemented, "TTL … %s is not supported", rule.Action)
		}
		defined = append(defined, catalog.TTLRule{Expression: sql.Format(rule.Expr), Volume: rule.Destination, Where: formatOptional(rule.Where)})
	}
	return defined, nil
}

func formatOptional(e sql.Expr) string {
	if e == nil {
		return ""
	}
	return sql.Format(e)
}

func applySettings(definition *catalog.Definition, changes []sql.Setting) error {
	for _, change := range changes {
		if definition.Settings == nil {
			definition.Settings = map[string]string{}
		}
		switch value := change.Value.(type) {
		case nil:
			delete(definition.Settings, change.Name)
		case *sql.Literal:
			definition.Settings[change.Name] = value.Value()
		default:
			return fault.New(fault.BadArguments, "The value of the table setting %s must be a literal", change.Name)
		}
	}
	return nil
}
