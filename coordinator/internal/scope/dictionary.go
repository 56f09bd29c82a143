package scope

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
)

// Dictionaries keeps the rows of dictionaries from statement to statement. The zero value is ready.
type Dictionaries struct {
	mu     sync.Mutex
	loaded map[catalog.TableID]*loadedDictionary
}

type loadedDictionary struct {
	bind.Dictionary
	version uint64
	expires time.Time // zero for never
	schema  column.Schema
	rows    column.Batch
}

// Forget drops every dictionary's rows, so that each is read again when it is next used.
func (d *Dictionaries) Forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loaded = nil
}

// Rows returns how many rows a dictionary holds, or false if it is not loaded.
func (d *Dictionaries) Rows(stored *catalog.Table) (int, bool) {
	if loaded := d.get(stored); loaded != nil {
		return loaded.rows.Rows, true
	}
	return 0, false
}

func (d *Dictionaries) get(stored *catalog.Table) *loadedDictionary {
	d.mu.Lock()
	defer d.mu.Unlock()
	loaded := d.loaded[stored.ID]
	if loaded == nil || loaded.version != stored.Version || !loaded.expires.IsZero() && time.Now().After(loaded.expires) {
		return nil
	}
	return loaded
}

func (d *Dictionaries) put(snapshot *catalog.Snapshot, id catalog.TableID, loaded *loadedDictionary) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := map[catalog.TableID]*loadedDictionary{}
	for other, rows := range d.loaded {
		if snapshot.TableByID(other) != nil {
			kept[other] = rows
		}
	}
	kept[id], d.loaded = loaded, kept
}

// Dictionary implements [bind.Environment].
func (s *Scope) Dictionary(name sql.TableName) (*bind.Dictionary, error) {
	if err := s.guardDictionary(s.Qualify(name)); err != nil {
		return nil, err
	}
	loaded, err := s.dictionary(name, false)
	if err != nil {
		return nil, err
	}
	return &loaded.Dictionary, nil
}

// ReloadDictionary reads a dictionary's source again.
func (s *Scope) ReloadDictionary(name sql.TableName) error {
	_, err := s.dictionary(name, true)
	return err
}

func (s *Scope) dictionaryTable(name sql.TableName) (*bind.Table, error) {
	loaded, err := s.dictionary(name, false)
	if err != nil {
		return nil, err
	}
	rows := &plan.Values{Columns: loaded.schema.Types(), Batches: []column.Batch{loaded.rows}}
	return &bind.Table{Columns: bind.ColumnsOf(loaded.schema), Node: rows}, nil
}

func (s *Scope) dictionary(name sql.TableName, reload bool) (*loadedDictionary, error) {
	stored := s.Snapshot.Table(s.Qualify(name))
	if stored == nil || stored.Kind != catalog.KindDictionary {
		return nil, fault.New(fault.BadArguments, "Dictionary (%s) not found", s.Qualify(name))
	}
	if loaded := s.Dictionaries.get(stored); loaded != nil && !reload {
		return loaded, nil
	}
	if slices.Contains(s.loading, stored.ID) {
		return nil, fault.New(fault.TooDeepRecursion, "Dictionary %s is read by its own source", stored.Name)
	}
	// The rows are shared, so nothing of this statement's session may shape them.
	source := s.forDefiner(stored.Definer)
	source.Session = function.Session{Database: stored.Name.Database, User: source.Rights.User.Name, Now: s.Session.Now, Started: s.Session.Started}
	source.Profile, source.loading = access.Profile{}, append(slices.Clip(s.loading), stored.ID)
	loaded, err := source.loadDictionary(stored)
	if err != nil {
		return nil, fault.New(fault.CodeOf(err), "Cannot load dictionary %s: %w", stored.Name, err)
	}
	if s.Snapshot.Commit >= s.Present.Commit && s.AwaitConfirmed() == nil { // rows of the past are for this statement alone
		s.Dictionaries.put(s.Snapshot, stored.ID, loaded)
	}
	return loaded, nil
}

func (s *Scope) loadDictionary(stored *catalog.Table) (*loadedDictionary, error) {
	parsed, err := sql.Parse(stored.Query)
	definition, ok := parsed.(*sql.CreateDictionary)
	if !ok {
		return nil, cmp.Or(err, fault.New(fault.CorruptedData, "its definition is not that of a dictionary"))
	}
	query, err := DictionaryQuery(definition)
	if err != nil {
		return nil, err
	}
	bound, err := s.Binder().Query(query)
	if err != nil {
		return nil, err
	}
	loaded := &loadedDictionary{version: stored.Version, schema: bound.Schema}
	if lifetime := definition.Lifetime; lifetime != nil && lifetime.Max > 0 {
		loaded.expires = time.Now().Add(time.Duration(min(lifetime.Max, 1<<32)) * time.Second)
	}
	if loaded.rows, err = s.Run(bound.Root); err != nil {
		return nil, err
	}
	keys := column.Batch{Rows: loaded.rows.Rows}
	for i, attribute := range definition.Attributes {
		loaded.schema[i].Name = attribute.Name
	}
	for _, key := range definition.PrimaryKey {
		v := loaded.rows.Columns[loaded.schema.Index(key)]
		keys.Columns = append(keys.Columns, v.WithType(v.Type.Plain()))
	}
	loaded.Keys = expr.NewSet(keys)
	for i, attribute := range definition.Attributes {
		if slices.Contains(definition.PrimaryKey, attribute.Name) {
			continue
		}
		var fallback *column.Vector
		if attribute.Default != nil {
			if fallback, err = s.Binder().Constant(castTo(attribute.Default, attribute.Type)); err != nil {
				return nil, err
			}
		}
		loaded.Attributes = append(loaded.Attributes, bind.Attribute{Name: attribute.Name, Values: loaded.rows.Columns[i], Default: fallback})
	}
	return loaded, nil
}

func castTo(e sql.Expr, typeName string) sql.Expr {
	return sql.NewCall("CAST", e, sql.NewString(typeName))
}

// DictionaryQuery returns the query that gives a dictionary's rows: a column for each attribute, and a row for each key.
func DictionaryQuery(definition *sql.CreateDictionary) (sql.Query, error) {
	if definition.Source == nil || definition.Source.Kind != "CLICKHOUSE" {
		return nil, fault.New(fault.NotImplemented, "The only dictionary source that is supported is CLICKHOUSE, with a TABLE or a QUERY of this store")
	}
	options := map[string]string{}
	for _, option := range definition.Source.Options {
		if literal, ok := option.Value.(*sql.Literal); ok {
			options[option.Name] = literal.Value()
		}
	}
	if host := options["HOST"]; host != "" && host != "localhost" && !strings.HasPrefix(host, "127.") {
		return nil, fault.New(fault.NotImplemented, "A dictionary cannot be read from another server, such as %s", host)
	}
	from := &sql.TableRef{Table: sql.TableName{Database: cmp.Or(options["DB"], options["DATABASE"]), Name: options["TABLE"]}}
	query := &sql.Select{From: from, LimitBy: &sql.LimitBy{Limit: sql.NewUint(1)}}
	var err error
	if text := options["QUERY"]; text != "" {
		from.Table, from.Alias = sql.TableName{}, "source"
		from.Query, err = sql.ParseQuery(text)
	} else if from.Table.Name == "" {
		err = fault.New(fault.IncorrectDictionaryDefinition, "A dictionary's source needs a TABLE or a QUERY")
	}
	if text := options["WHERE"]; text != "" && err == nil {
		query.Where, err = sql.ParseExpression(text)
	}
	for _, attribute := range definition.Attributes {
		value := castTo(cmp.Or[sql.Expr](attribute.Expression, sql.NewIdentifier(attribute.Name)), attribute.Type)
		if query.Columns = append(query.Columns, value); slices.Contains(definition.PrimaryKey, attribute.Name) {
			query.LimitBy.Keys = append(query.LimitBy.Keys, value)
		}
	}
	if err == nil && (len(definition.PrimaryKey) == 0 || len(query.LimitBy.Keys) != len(definition.PrimaryKey)) {
		err = fault.New(fault.IncorrectDictionaryDefinition, "A dictionary needs a PRIMARY KEY of its own columns")
	}
	return query, err
}
