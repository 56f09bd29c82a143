package ddl

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/sql"
)

// CreateDictionary is CREATE DICTIONARY. Its source is read when it is first used.
func CreateDictionary(p *sql.CreateDictionary) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		_, err := create(s, tx, p.Name, p.CreateMode, func() (*catalog.Definition, error) { return defineDictionary(s, p) })
		return err
	}
}

func defineDictionary(s *scope.Scope, p *sql.CreateDictionary) (*catalog.Definition, error) {
	if _, err := scope.DictionaryQuery(p); err != nil {
		return nil, err
	}
	if p.Layout != nil {
		switch p.Layout.Kind {
		case "RANGE_HASHED", "COMPLEX_KEY_RANGE_HASHED", "IP_TRIE", "POLYGON", "REGEXP_TREE":
			return nil, fault.New(fault.NotImplemented, "The dictionary layout %s is not supported", p.Layout.Kind)
		}
	}
	var declarations []sql.ColumnDef
	for _, attribute := range p.Attributes {
		declarations = append(declarations, sql.ColumnDef{Name: attribute.Name, Type: attribute.Type, NotNull: true})
	}
	columns, err := defineColumns(s, nil, declarations)
	stored := *p
	stored.Output, stored.CreateMode = sql.Output{}, sql.CreateMode{}
	return &catalog.Definition{Kind: catalog.KindDictionary, Engine: "Dictionary", Columns: columns, Query: sql.Format(&stored), Comment: p.Comment, Definer: s.Definer()}, err
}

// CreateFunction is CREATE FUNCTION.
func CreateFunction(p *sql.CreateFunction) Change {
	return func(s *scope.Scope, tx *catalog.Transaction) error {
		if function.Lookup(p.Name) != nil || aggregate.Exists(p.Name) {
			return fault.New(fault.FunctionAlreadyExists, "The function '%s' already exists", p.Name)
		}
		object := catalog.Object{Kind: scope.FunctionKind, Name: p.Name, Definition: sql.Format(p.Lambda)}
		switch existing := s.Snapshot.Object(object.Kind, p.Name); {
		case existing == nil:
		case p.IfNotExists:
			return nil
		case p.OrReplace:
			object.Version = existing.Version
		default:
			return fault.New(fault.FunctionAlreadyExists, "User-defined function '%s' already exists", p.Name)
		}
		tx.Objects = append(tx.Objects, catalog.ObjectChange{Object: object})
		return nil
	}
}
