package sql

import (
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

func (p *parser) wholeStatement() Statement {
	if p.tok.kind == endToken {
		p.failAt(p.tok, "Empty query")
	}
	s := p.statement()
	if insert, ok := s.(*Insert); !ok || insert.DataFormat == "" {
		p.output(s.Out())
		p.finish()
	}
	return s
}

func (p *parser) output(o *Output) {
	p.unsupported("", "INTO OUTFILE")
	o.Settings = append(o.Settings, clause(p, "SETTINGS", p.settings)...)
	if o.Format == "" {
		o.Format = clause(p, "FORMAT", p.name)
	}
	o.Settings = append(o.Settings, clause(p, "SETTINGS", p.settings)...)
}

func (p *parser) statement() Statement {
	if p.tok.isAny("SELECT", "WITH", "FROM", "(") {
		return &SelectStatement{Query: p.query()}
	}
	p.unsupported("", "ATTACH", "DETACH", "BACKUP", "WATCH", "BEGIN", "COMMIT", "ROLLBACK", "START TRANSACTION", "MOVE")
	switch start := p.advance(); start.keyword() {
	case "INSERT":
		return p.insert()
	case "DELETE":
		p.expect("FROM")
		return &Delete{Table: p.clusterTable(), Partition: p.inPartition(), Where: p.where()}
	case "UPDATE":
		table := p.clusterTable()
		p.expect("SET")
		return &Update{Table: table, Assignments: list(p, p.assignment), Partition: p.inPartition(), Where: p.where()}
	case "CREATE":
		return p.create()
	case "REPLACE":
		p.expect("TABLE")
		return p.createTable(&CreateTable{CreateMode: CreateMode{OrReplace: true}, MustExist: true})
	case "ALTER":
		return p.alter()
	case "DROP":
		return p.drop()
	case "UNDROP":
		p.expect("TABLE")
		return &Undrop{Table: p.clusterTable()}
	case "TRUNCATE":
		return p.truncate()
	case "RENAME":
		return p.rename(&Rename{Kind: expectOne(p, TableObject, DictionaryObject, DatabaseObject)}, "TO")
	case "EXCHANGE":
		if expectOne(p, "TABLES", "DICTIONARIES") == "TABLES" {
			return p.rename(&Rename{Kind: TableObject, Exchange: true}, "AND")
		}
		return p.rename(&Rename{Kind: DictionaryObject, Exchange: true}, "AND")
	case "OPTIMIZE":
		return p.optimize()
	case "CHECK":
		return &Check{Kind: expectOne(p, TableObject, PipeObject), Name: p.tableName(), Partition: p.optionalPartition()}
	case "RESTORE":
		p.expect("TABLE")
		table := p.clusterTable()
		p.expect("TO COMMIT")
		return &Restore{Table: table, Commit: p.uintValue()}
	case "DESCRIBE", "DESC":
		return p.describe()
	case "EXISTS":
		temporary := p.prefix("TEMPORARY")
		kind := p.optionalKind(TableObject, ViewObject, DictionaryObject, DatabaseObject, PipeObject, TriggerObject)
		return &Exists{Temporary: temporary, Kind: kind, Name: p.objectName(kind)}
	case "SHOW":
		return p.show()
	case "EXPLAIN":
		return p.explain()
	case "SET":
		return p.set()
	case "USE":
		p.prefix("DATABASE")
		return &Use{Database: p.name()}
	case "KILL":
		return p.kill()
	case "SYSTEM":
		return p.system()
	case "GRANT", "REVOKE":
		return p.grant(start.is("REVOKE"))
	default:
		p.failAt(start, "expected a statement, such as SELECT, INSERT, CREATE, ALTER, DROP, SHOW or DESCRIBE")
		return nil
	}
}

// prefix passes an optional keyword that stands before a name, unless it is the name itself.
func (p *parser) prefix(phrase string) bool {
	last, ok := p.match(phrase)
	if !ok {
		return false
	}
	next := p.after(last)
	return (next.isName() || next.is("{") || next.kind == stringToken) && p.skip(phrase)
}

// optionalKind reads one of the kinds. The first is the default.
func (p *parser) optionalKind(kinds ...ObjectKind) ObjectKind {
	for _, kind := range kinds {
		if p.prefix(string(kind)) {
			return kind
		}
	}
	return kinds[0]
}

func (p *parser) objectName(kind ObjectKind) TableName {
	switch kind {
	case DatabaseObject, FunctionObject:
		return TableName{Name: p.name()}
	case UserObject, RoleObject, RowPolicyObject:
		return TableName{Name: p.nameOrString()}
	default:
		return p.tableName()
	}
}

func (p *parser) where() Expr {
	p.expect("WHERE")
	return p.expr()
}

func (p *parser) assignment() Assignment {
	column := p.dottedName()
	p.expect("=")
	return Assignment{column, p.expr()}
}

func (p *parser) insert() *Insert {
	p.expect("INTO")
	s := &Insert{}
	if p.prefix("TABLE"); p.prefix("FUNCTION") {
		s.Function = p.tableFunction()
		s.PartitionBy = clause(p, "PARTITION BY", p.expr)
	} else {
		s.Table = p.tableName()
	}
	if !p.startsNestedQuery(p.tok) && p.accept("(") {
		s.Columns = listUntil(p, ")", p.insertColumn)
	}
	p.unsupported("INSERT ", "FROM INFILE")
	s.Settings = clause(p, "SETTINGS", p.settings)
	if p.accept("REPLACE") {
		s.ReplaceFrom = clause(p, "FROM", p.tableName)
		s.ReplaceWhere = p.where()
		s.Settings = append(s.Settings, clause(p, "SETTINGS", p.settings)...)
	}
	switch {
	case p.tok.is("VALUES"):
		s.DataFormat = "Values"
		p.startData(s, p.tok.end)
	case p.tok.is("FORMAT"):
		p.dataFormat(s)
	case p.startsNestedQuery(p.tok):
		if s.Query = p.query(); p.tok.is("FORMAT") && readsInput(s.Query) {
			p.dataFormat(s)
		}
	default:
		p.fail("VALUES", "FORMAT", "SELECT")
	}
	return s
}

func (p *parser) tableFunction() *Call {
	pos := p.tok.pos
	return p.arguments(callAt(pos, p.name()))
}

func (p *parser) insertColumn() Expr {
	if p.tok.is("*") || p.at("COLUMNS (") || p.peek().is(".") {
		return p.primary()
	}
	return p.identifier()
}

func readsInput(q Query) (found bool) {
	WalkQuery(q, nil, func(t *TableRef) {
		found = found || t.Function != nil && strings.EqualFold(t.Function.Name, "input")
	})
	return found
}

// dataFormat reads FORMAT name and any SETTINGS on the same line, without touching the data.
func (p *parser) dataFormat(s *Insert) {
	if p.advance(); !p.tok.isName() {
		p.fail("the name of a format")
	}
	s.DataFormat = p.tok.text
	end := p.tok.end
	if rest := strings.TrimLeft(p.text[end:], " \t"); len(rest) > 8 && strings.EqualFold(rest[:8], "SETTINGS") {
		whole := p.text
		defer func() { p.text = whole }()
		p.text = whole[:lineEnd(whole, end)]
		if p.seek(end); p.atSettings() {
			p.advance()
			s.Settings = append(s.Settings, p.settings()...)
			end = p.consumed
		}
		p.text = whole
	}
	p.startData(s, end)
}

// startData finds the data after pos: past blanks and at most one line break, since more would
// belong to a text format's first row.
func (p *parser) startData(s *Insert, pos int) {
	rest := strings.TrimLeft(p.text[pos:], " \t\f")
	p.tok, p.consumed = token{kind: endToken, pos: pos, end: pos}, pos
	semicolon := strings.HasPrefix(rest, ";")
	if semicolon || strings.EqualFold(s.DataFormat, "Values") {
		p.seek(pos)
	}
	if semicolon && strings.TrimSpace(rest[1:]) == "" {
		rest = ""
	}
	s.DataOffset = len(p.text) - len(strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n"))
}

func (p *parser) drop() Statement {
	if p.accept("INDEX") {
		command := AlterCommand{Kind: DropIndex, IfExists: p.accept("IF EXISTS"), Name: p.name()}
		p.expect("ON")
		return &Alter{Table: p.clusterTable(), Commands: []AlterCommand{command}}
	}
	p.unsupported("DROP ", unsupportedObjects...)
	s := &Drop{Temporary: p.skip("TEMPORARY")}
	switch {
	case p.skip("POLICY"):
		s.Kind = RowPolicyObject
	case p.skip("MATERIALIZED VIEW"):
		s.Kind = ViewObject
	default:
		s.Kind = expectOne(p, TableObject, ViewObject, DictionaryObject, DatabaseObject, FunctionObject,
			PipeObject, TriggerObject, UserObject, RoleObject, RowPolicyObject)
	}
	s.IfExists, s.IfEmpty = p.accept("IF EXISTS"), p.skip("IF EMPTY")
	s.Names = list(p, func() TableName { return p.objectName(s.Kind) })
	if s.Kind == RowPolicyObject {
		s.On = p.policyTable()
	}
	p.waitMode()
	return s
}

// waitMode passes the clauses about where and when, which change nothing here.
func (p *parser) waitMode() {
	p.onCluster()
	if !p.skip("SYNC") {
		p.skip("NO DELAY")
	}
}

func (p *parser) truncate() Statement {
	p.unsupported("TRUNCATE ", "ALL TABLES", "TABLES FROM")
	if p.prefix("DATABASE") {
		p.refuse(fault.NotImplemented, "TRUNCATE DATABASE is not supported")
	}
	s := &Truncate{Temporary: p.prefix("TEMPORARY")}
	p.prefix("TABLE")
	s.IfExists, s.Table = p.accept("IF EXISTS"), p.tableName()
	p.waitMode()
	return s
}

func (p *parser) rename(s *Rename, separator string) Statement {
	s.Pairs = list(p, func() RenamePair {
		pair := RenamePair{IfExists: p.skip("IF EXISTS"), From: p.objectName(s.Kind)}
		p.expect(separator)
		pair.To = p.objectName(s.Kind)
		return pair
	})
	p.onCluster()
	return s
}

func (p *parser) optimize() Statement {
	p.expect("TABLE")
	s := &Optimize{Table: p.clusterTable(), Partition: p.optionalPartition(), Final: p.accept("FINAL") || p.skip("FORCE")}
	if s.Deduplicate = p.accept("DEDUPLICATE"); s.Deduplicate {
		s.DeduplicateBy = clause(p, "BY", func() []Expr { return list(p, p.insertColumn) })
	}
	s.Cleanup = p.accept("CLEANUP")
	return s
}

func (p *parser) describe() Statement {
	if p.prefix("TEMPORARY"); p.at("TABLE (") {
		p.advance()
	} else {
		p.prefix("TABLE")
	}
	if p.startsQuery(p.tok) {
		return &Describe{Source: &TableRef{Pos: p.tok.pos, Query: p.query()}}
	}
	return &Describe{Source: p.tableRef()}
}

func (p *parser) explain() Statement {
	defer p.ascend(p.descend())
	s := &Explain{Kind: acceptOne(p, "PLAN", "PIPELINE", "AST", "SYNTAX", "QUERY TREE", "ESTIMATE", "ANALYZE")}
	if s.Kind == "" {
		s.Kind = "PLAN"
	}
	if p.tok.isName() && p.peek().is("=") {
		s.Options = list(p, func() Setting {
			name := p.name()
			p.expect("=")
			return Setting{name, p.settingValue()}
		})
	}
	s.Statement = p.statement()
	return s
}

func (p *parser) set() Statement {
	switch {
	case p.skip("DEFAULT ROLE"):
		roles := p.roleSet()
		p.expect("TO")
		return &SetRole{Roles: roles, For: new(p.roleSet())}
	case p.skip("ROLE DEFAULT"):
		return &SetRole{Default: true}
	case p.prefix("ROLE"):
		return &SetRole{Roles: p.roleSet()}
	case p.skip("TIME ZONE"):
		p.skip("=")
		return &Set{Changes: []Setting{{"session_timezone", p.settingValue()}}}
	}
	return &Set{Changes: list(p, p.setting)}
}

func (p *parser) kill() Statement {
	p.unsupported("KILL ", "MUTATION", "TRANSACTION")
	if expectOne(p, "QUERY", "JOB") == "JOB" {
		return &KillJob{ID: p.stringValue()}
	}
	p.onCluster()
	return &KillQuery{Where: p.where(), Mode: acceptOne(p, "SYNC", "ASYNC", "TEST")}
}
