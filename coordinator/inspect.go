package coordinator

import (
	"cmp"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/system"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

func (s *statement) describe(p *sql.Describe) error {
	var columns []catalog.Column
	if stored := s.Snapshot.Table(s.Qualify(p.Source.Table)); stored != nil && s.Temporary[p.Source.Table.Name] == nil {
		columns = slices.DeleteFunc(slices.Clone(stored.Columns), func(c catalog.Column) bool { return !s.SeesColumn(stored.Name, c.Name) })
	} else {
		schema, err := s.Binder().Table(p.Source)
		if err != nil {
			return err
		}
		columns = ddl.ColumnsOf(schema)
	}
	names := []string{"name", "type", "default_type", "default_expression", "comment", "codec_expression", "ttl_expression"}
	rows := column.NewBatchBuilder(nil, slices.Repeat([]*column.Type{column.String}, len(names)), len(columns))
	for _, c := range columns {
		if c.Hidden {
			continue
		}
		for i, text := range []string{c.Name, c.Type, c.DefaultKind, c.Default, c.Comment, c.Codec, c.TTL} {
			rows.Columns[i].AppendString(text)
		}
	}
	return s.answer(names, rows.Batch().Columns...)
}

func (s *statement) exists(p *sql.Exists) error {
	name := s.Qualify(p.Name)
	stored, found := s.Snapshot.Table(name), false
	switch p.Kind {
	case sql.DatabaseObject:
		found = s.RequireDatabase(p.Name.Name) == nil
	case sql.PipeObject, sql.TriggerObject:
		_, err := ddl.FindPipe(s.Scope, p.Kind, p.Name)
		found = err == nil
	case sql.ViewObject:
		found = stored != nil && (stored.Kind == catalog.KindView || stored.Kind == catalog.KindMaterializedView)
	case sql.DictionaryObject:
		found = stored != nil && stored.Kind == catalog.KindDictionary
	default:
		found = stored != nil && p.Temporary == (name.Database == scope.TemporaryDatabase) || name.Database == scope.SystemDatabase && slices.Contains(system.Names(), name.Table)
	}
	return s.answer([]string{"result"}, column.Of(column.UInt8, column.Flag(found)))
}

func (s *statement) showCreate(p *sql.ShowCreate) error {
	if isAccessObject(p.Kind) {
		return s.showCreateAccess(p)
	}
	text, err := ddl.ShowCreate(s.Scope, p)
	if err != nil {
		return err
	}
	return s.answer([]string{"statement"}, column.OfStrings(sql.WithoutSecrets(text)))
}

// listing is the query of a system table that a SHOW stands for.
type listing struct{ table, columns, where, matched, order string }

var listings = map[sql.ShowKind]listing{
	sql.ShowDatabases:    {"databases", "name", "", "name", "name"},
	sql.ShowTables:       {"tables", "name", "database = {database:String}", "name", "name"},
	sql.ShowDictionaries: {"dictionaries", "name", "database = {database:String}", "name", "name"},
	sql.ShowColumns: {
		"columns", "name AS field, type, if(type LIKE '%Nullable(%', 'YES', 'NO') AS `null`, " +
			"trim(concat(if(is_in_primary_key, 'PRI ', ''), if(is_in_sorting_key, 'SOR', ''))) AS key, " +
			"nullIf(default_expression, '') AS default, '' AS extra",
		"database = {database:String} AND table = {table:String}", "name", "name",
	},
	sql.ShowIndexes: {
		"data_skipping_indices", "table, name AS key_name, upper(type) AS index_type, expr AS expression",
		"database = {database:String} AND table = {table:String}", "name", "name",
	},
	sql.ShowProcesslist:  {"processes", "*", "", "query", "elapsed"},
	sql.ShowSettings:     {"settings", "name, type, value", "changed OR NOT {changed:Bool}", "name", "name"},
	sql.ShowSetting:      {"settings", "value", "name = {like:String}", "name", "name"},
	sql.ShowFunctions:    {"functions", "*", "", "name", "name"},
	sql.ShowEngines:      {"table_engines", "*", "", "name", "name"},
	sql.ShowMerges:       {"merges", "*", "", "table", "elapsed"},
	sql.ShowPipes:        {"pipes", "name", "database = {database:String}", "name", "name"},
	sql.ShowTriggers:     {"triggers", "name", "database = {database:String}", "name", "name"},
	sql.ShowUsers:        {"users", "name", "", "name", "name"},
	sql.ShowRoles:        {"roles", "name", "", "name", "name"},
	sql.ShowCurrentRoles: {"current_roles", "*", "", "role_name", "role_name"},
	sql.ShowEnabledRoles: {"enabled_roles", "*", "", "role_name", "role_name"},
	sql.ShowRowPolicies:  {"row_policies", "name", "", "name", "name"},
	sql.ShowClusters:     {"clusters", "cluster", "", "cluster", "cluster"},
}

func (s *statement) show(p *sql.Show) error {
	if p.Kind == sql.ShowGrants {
		return s.showGrants(p)
	}
	list, ok := listings[p.Kind]
	if !ok {
		return fault.New(fault.NotImplemented, "SHOW %s is not supported", p.Kind)
	}
	if p.Kind == sql.ShowRowPolicies && p.Database == "*" {
		p.Database, p.Table = "", ""
	} else if p.Kind == sql.ShowRowPolicies && p.Table != "" {
		list.columns, list.where = "short_name", "database = {database:String} AND {table:String} IN (table, '*')"
	}
	database := cmp.Or(p.Database, s.Session.Database)
	if err := s.RequireDatabase(database); err != nil {
		return err
	}
	if p.Temporary {
		database = ""
	}
	if p.Full && p.Kind == sql.ShowTables {
		list.columns += ", engine"
	}
	known := map[string]sql.Expr{
		"database": sql.NewString(database), "table": sql.NewString(p.Table), "like": sql.NewString(p.Like),
		"changed": sql.NewUint(uint64(column.Flag(p.Changed))),
	}
	conditions := []sql.Expr{sql.NewUint(1), sql.Rewrite(mustParse(cmp.Or(list.where, "1"))[0], func(e sql.Expr) sql.Expr {
		if parameter, ok := e.(*sql.Parameter); ok {
			return known[parameter.Name]
		}
		return e
	})}
	if p.LikeFunction != "" {
		conditions = append(conditions, sql.NewCall(p.LikeFunction, sql.NewIdentifier(list.matched), known["like"]))
	}
	if p.Where != nil {
		conditions = append(conditions, p.Where)
	}
	query := selectFromSystem(list.table, list.columns, sql.NewCall("and", conditions...))
	query.OrderBy, query.Limit = []sql.OrderItem{{Expr: sql.NewIdentifier(list.order)}}, p.Limit
	return s.query(query)
}

func selectFromSystem(table, columns string, where sql.Expr) *sql.Select {
	from := &sql.TableRef{Table: sql.TableName{Database: scope.SystemDatabase, Name: table}}
	return &sql.Select{Columns: mustParse(columns), From: from, Where: where}
}

func mustParse(list string) []sql.Expr {
	exprs, err := sql.ParseExpressionList(list)
	if err != nil {
		panic(err)
	}
	return exprs
}
