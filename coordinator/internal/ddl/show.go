package ddl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// ShowCreate returns the statement that would make the thing again.
func ShowCreate(s *scope.Scope, p *sql.ShowCreate) (string, error) {
	switch p.Kind {
	case sql.DatabaseObject:
		if err := s.RequireDatabase(p.Name.Name); err != nil {
			return "", err
		}
		database := cmp.Or(s.Snapshot.Database(p.Name.Name), &catalog.Database{})
		text := "CREATE DATABASE " + sql.QuoteIdentifier(p.Name.Name) + "\nENGINE = " + cmp.Or(database.Engine, "Atomic")
		return text + clause("\nCOMMENT ", quoteOptional(database.Comment)), nil
	case sql.PipeObject, sql.TriggerObject:
		d, err := FindPipe(s, p.Kind, p.Name)
		if err != nil {
			return "", err
		}
		return d.Text, nil
	case "", sql.TableObject, sql.ViewObject, sql.DictionaryObject:
		stored, err := s.Stored(p.Name)
		if err != nil {
			return "", err
		}
		return CreateStatement(s.Snapshot, stored, true), nil
	}
	return "", fault.New(fault.NotImplemented, "SHOW CREATE %s is not supported", p.Kind)
}

// CreateStatement prints a definition as ClickHouse would, on one line or on several.
func CreateStatement(snapshot *catalog.Snapshot, stored *catalog.Table, multiline bool) string {
	name := sqlName(stored.Name)
	if stored.Kind == catalog.KindDictionary {
		if parsed, err := sql.Parse(stored.Query); err == nil {
			if dictionary, ok := parsed.(*sql.CreateDictionary); ok {
				dictionary.Name = name
				return sql.Format(dictionary)
			}
		}
		return stored.Query
	}
	lines := []string{"CREATE " + string(kindOf(stored)) + " " + name.String()}
	storage := stored.Definition
	if stored.Kind == catalog.KindMaterializedView {
		if lines[0] = "CREATE MATERIALIZED VIEW " + name.String(); stored.OwnsTarget {
			storage = cmp.Or(snapshot.Resolve(stored.Target), stored).Definition
		} else {
			lines[0] += " TO " + sqlName(stored.Target.Name).String()
		}
	}
	if elements := schemaElements(storage); len(elements) > 0 && multiline {
		lines = append(lines, "(\n    "+strings.Join(elements, ",\n    ")+"\n)")
	} else if len(elements) > 0 {
		lines = append(lines, "("+strings.Join(elements, ", ")+")")
	}
	if storage.Kind == catalog.KindTable {
		clauses := StorageClauses(storage)
		lines = append(append(lines, "ENGINE = "+clauses[0]), clauses[1:]...)
	}
	if stored.Maintained {
		lines = append(lines, "MAINTAINED")
	}
	lines = slices.DeleteFunc(append(lines, clause("AS ", stored.Query), clause("COMMENT ", quoteOptional(stored.Comment))), isEmpty)
	if multiline {
		return strings.Join(lines, "\n")
	}
	return strings.Join(lines, " ")
}

func sqlName(name catalog.Name) sql.TableName {
	return sql.TableName{Database: name.Database, Name: name.Table}
}

func isEmpty(text string) bool { return text == "" }

// clause returns the text after its keyword, or nothing if there is no text.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return keyword + text
}

func quoteOptional(text string) string {
	if text == "" {
		return ""
	}
	return sql.QuoteString(text)
}

func parenthesized(keyword, text string) string {
	if text == "" {
		return ""
	}
	return keyword + "(" + text + ")"
}

// key returns an expression list as one expression.
func key(list string) string {
	if exprs, err := sql.ParseExpressionList(list); err == nil && len(exprs) > 1 {
		return "(" + list + ")"
	}
	return list
}

func schemaElements(d *catalog.Definition) (elements []string) {
	for _, c := range d.Columns {
		if c.Hidden {
			continue
		}
		name := sql.QuoteIdentifier(c.Name)
		if !strings.HasPrefix(name, "`") {
			name = "`" + name + "`"
		}
		elements = append(elements, name+" "+c.Type+clause(" ", c.DefaultKind)+clause(" ", c.Default)+
			clause(" COMMENT ", quoteOptional(c.Comment))+parenthesized(" CODEC", c.Codec)+clause(" TTL ", c.TTL))
	}
	for _, index := range d.Indexes {
		elements = append(elements, fmt.Sprintf("INDEX %s %s TYPE %s GRANULARITY %d",
			sql.QuoteIdentifier(index.Name), key(index.Expression), index.Type, index.Granularity))
	}
	for _, constraint := range d.Constraints {
		verb := " CHECK "
		if constraint.Assume {
			verb = " ASSUME "
		}
		elements = append(elements, "CONSTRAINT "+sql.QuoteIdentifier(constraint.Name)+verb+constraint.Expression)
	}
	for _, projection := range d.Projections {
		elements = append(elements, "PROJECTION "+sql.QuoteIdentifier(projection.Name)+" ("+projection.Query+")")
	}
	return elements
}

// StorageClauses prints a table's engine, and then each clause that follows it.
func StorageClauses(d *catalog.Definition) []string {
	orderBy := key(d.OrderBy)
	if strings.HasSuffix(d.Engine, "MergeTree") {
		orderBy = cmp.Or(orderBy, "tuple()")
	}
	var rules, settings []string
	for _, rule := range d.TTL {
		rules = append(rules, rule.Expression+clause(" TO VOLUME ", quoteOptional(rule.Volume))+clause(" WHERE ", rule.Where))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		value := d.Settings[name]
		if _, err := strconv.ParseFloat(value, 64); err != nil {
			value = sql.QuoteString(value)
		}
		settings = append(settings, name+" = "+value)
	}
	return slices.DeleteFunc([]string{
		d.Engine + parenthesized("", strings.Join(d.EngineArgs, ", ")),
		clause("PARTITION BY ", key(d.PartitionBy)), clause("PRIMARY KEY ", key(d.PrimaryKey)), clause("ORDER BY ", orderBy),
		clause("UNIQUE KEY ", key(d.UniqueKey)), clause("SAMPLE BY ", key(d.SampleBy)),
		clause("TTL ", strings.Join(rules, ", ")), clause("SETTINGS ", strings.Join(settings, ", ")),
	}, isEmpty)
}
