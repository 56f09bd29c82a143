package sql

import "strings"

var unsupportedObjects = []string{
	"QUOTA", "SETTINGS PROFILE", "PROFILE", "NAMED COLLECTION", "LIVE VIEW", "WINDOW VIEW", "WORKLOAD", "RESOURCE",
}

func (p *parser) create() Statement {
	mode := CreateMode{OrReplace: p.accept("OR REPLACE")}
	p.unsupported("CREATE ", unsupportedObjects...)
	kind := expectOne(p, "TABLE", "TEMPORARY TABLE", "VIEW", "MATERIALIZED VIEW", "DATABASE", "DICTIONARY",
		"FUNCTION", "INDEX", "PIPE", "TRIGGER", "USER", "ROLE", "ROW POLICY", "POLICY")
	mode.OrReplace = p.skip("OR REPLACE") || mode.OrReplace
	mode.IfNotExists = p.accept("IF NOT EXISTS")
	switch kind {
	case "TABLE", "TEMPORARY TABLE":
		return p.createTable(&CreateTable{CreateMode: mode, Temporary: kind != "TABLE"})
	case "VIEW", "MATERIALIZED VIEW":
		return p.createView(&CreateView{CreateMode: mode, Materialized: kind != "VIEW"})
	case "DATABASE":
		s := &CreateDatabase{CreateMode: mode, Name: p.name()}
		p.onCluster()
		s.Engine, s.Comment = clause(p, "ENGINE", p.engine), p.comment("")
		return s
	case "DICTIONARY":
		return p.createDictionary(mode)
	case "FUNCTION":
		return p.createFunction(mode)
	case "INDEX":
		index := IndexDef{Name: p.name()}
		p.expect("ON")
		table := p.clusterTable()
		return &Alter{Table: table, Commands: []AlterCommand{{Kind: AddIndex, IfNotExists: mode.IfNotExists, Index: new(p.indexBody(index))}}}
	case "PIPE":
		return p.createPipe(mode)
	case "TRIGGER":
		return p.createTrigger(mode)
	case "USER":
		return &CreateUser{CreateMode: mode, Names: p.accessNames(), UserOptions: p.userOptions()}
	case "ROLE":
		return &CreateRole{CreateMode: mode, Names: p.accessNames(), Profile: clause(p, "SETTINGS", p.profile)}
	}
	return p.createRowPolicy(mode)
}

// comment reads a COMMENT clause, unless an earlier one is given.
func (p *parser) comment(earlier string) string {
	if earlier != "" {
		return earlier
	}
	return clause(p, "COMMENT", p.stringValue)
}

func (p *parser) createTable(s *CreateTable) Statement {
	if s.Name = p.clusterTable(); p.tok.is("(") {
		p.schema(&s.Schema, &s.Storage)
	}
	p.storage(&s.Storage)
	s.Comment = p.comment("")
	s.Clone, s.Empty = p.accept("CLONE"), p.skip("EMPTY")
	if !s.Clone && !s.Empty && !p.tok.is("AS") {
		if s.Columns == nil && s.Engine == nil {
			p.fail("(", "AS")
		}
		return s
	}
	if p.expect("AS"); s.Clone || !s.Empty && !p.startsNestedQuery(p.tok) {
		if !s.Clone && p.peek().is("(") {
			s.AsFunction = p.tableFunction()
		} else {
			s.AsTable = p.tableName()
			p.storage(&s.Storage)
		}
		s.Comment = p.comment(s.Comment)
		if s.Clone || s.AsFunction != nil || !p.accept("AS") {
			return s
		}
	}
	s.Query = p.query()
	s.Comment = p.comment(s.Comment)
	return s
}

func (p *parser) schema(s *Schema, storage *Storage) {
	p.expect("(")
	var keyColumns []Expr
	start := p.tok
	for more := true; more; more = p.accept(",") && !p.tok.is(")") {
		if p.schemaElement(s, storage) {
			continue
		}
		column := p.completeColumn()
		if p.skip("PRIMARY KEY") {
			keyColumns = append(keyColumns, NewIdentifier(column.Name))
			p.columnOptions(&column)
		}
		s.Columns = append(s.Columns, column)
	}
	p.expect(")")
	if keyColumns == nil {
		return
	}
	if storage.PrimaryKey != nil {
		p.failAt(start, "PRIMARY KEY is given twice")
	}
	if storage.PrimaryKey = keyColumns[0]; len(keyColumns) > 1 {
		storage.PrimaryKey = operatorAt(start.pos, "tuple", keyColumns...)
	}
}

// schemaElement reads anything but a column. A column may be called index, so it only tries.
func (p *parser) schemaElement(s *Schema, storage *Storage) bool {
	switch {
	case p.tok.is("INDEX"):
		return p.try(func() { p.advance(); s.Indexes = append(s.Indexes, p.index()) })
	case p.tok.is("PROJECTION"):
		return p.try(func() { p.advance(); s.Projections = append(s.Projections, p.projection()) })
	case p.tok.is("CONSTRAINT"):
		return p.try(func() { p.advance(); s.Constraints = append(s.Constraints, p.constraint()) })
	}
	return p.key("PRIMARY KEY", &storage.PrimaryKey) || p.key("UNIQUE KEY", &storage.UniqueKey)
}

// columnWords start a column's options, and so are not its type.
var columnWords = wordSet(`DEFAULT MATERIALIZED ALIAS EPHEMERAL COMMENT CODEC TTL NULL NOT PRIMARY SETTINGS
	REMOVE FIRST AFTER`)

func (p *parser) completeColumn() ColumnDef {
	start := p.tok
	c := p.column()
	if c.Type == "" && c.Default == nil {
		p.failAt(start, "the column "+QuoteIdentifier(c.Name)+" needs a type or a default")
	}
	return c
}

func (p *parser) column() ColumnDef {
	c := ColumnDef{Name: p.dottedName()}
	if p.tok.isName() && !columnWords[strings.ToUpper(p.tok.text)] {
		c.Type = p.dataType()
	}
	p.columnOptions(&c)
	return c
}

func (p *parser) columnOptions(c *ColumnDef) {
	for nullness := false; ; {
		switch {
		case !nullness && c.Type != "" && p.skip("NULL"):
			c.Type, nullness = "Nullable("+c.Type+")", true
		case !nullness && p.skip("NOT NULL"):
			c.NotNull, nullness = true, true
		case c.DefaultKind == NoDefault && p.columnDefault(c):
		case !c.HasComment && p.accept("COMMENT"):
			c.HasComment, c.Comment = true, p.stringValue()
		case c.Codecs == nil && p.accept("CODEC"):
			c.Codecs = parenthesizedList(p, p.namedCall)
		case c.TTL == nil && p.accept("TTL"):
			c.TTL = p.expr()
		case c.Settings == nil && p.skip("SETTINGS ("):
			c.Settings = listUntil(p, ")", p.setting)
		default:
			return
		}
	}
}

func (p *parser) columnDefault(c *ColumnDef) bool {
	c.DefaultKind = acceptOne(p, OrdinaryDefault, MaterializedColumn, AliasColumn, EphemeralColumn)
	if c.DefaultKind == NoDefault {
		return false
	}
	bare := !startsOperand(p.tok) || p.tok.isAny("COMMENT", "CODEC", "TTL", "SETTINGS", "FIRST", "AFTER")
	if c.DefaultKind != EphemeralColumn || !bare {
		c.Default = p.expr()
	}
	return true
}

func (p *parser) index() IndexDef { return p.indexBody(IndexDef{Name: p.name()}) }

func (p *parser) indexBody(index IndexDef) IndexDef {
	index.Expr = p.expr()
	p.expect("TYPE")
	index.Type, index.Granularity = p.namedCall(), clause(p, "GRANULARITY", p.uintValue)
	return index
}

func (p *parser) projection() ProjectionDef {
	defer p.ascend(p.descend())
	return ProjectionDef{p.name(), inParentheses(p, p.selectQuery)}
}

func (p *parser) constraint() ConstraintDef {
	return ConstraintDef{p.name(), expectOne(p, "CHECK", "ASSUME") == "ASSUME", p.expr()}
}

func (p *parser) engine() *Call {
	p.accept("=")
	return p.namedCall()
}

// storage reads an engine and its clauses, in any order.
func (p *parser) storage(s *Storage) {
	for {
		switch {
		case s.Engine == nil && p.accept("ENGINE"):
			s.Engine = p.engine()
		case p.key("PARTITION BY", &s.PartitionBy), p.key("PRIMARY KEY", &s.PrimaryKey), p.key("ORDER BY", &s.OrderBy),
			p.key("UNIQUE KEY", &s.UniqueKey), p.key("SAMPLE BY", &s.SampleBy):
		case s.TTL == nil && p.accept("TTL"):
			s.TTL = p.ttlRules()
		case s.TableSettings == nil && p.accept("SETTINGS"):
			s.TableSettings = p.settings()
		default:
			return
		}
	}
}

func (p *parser) key(phrase string, key *Expr) bool {
	start := p.tok
	if !p.accept(phrase) {
		return false
	}
	if *key != nil {
		p.failAt(start, phrase+" is given twice")
	}
	*key = p.expr()
	p.skip("ASC")
	p.unsupported("A key sorted ", "DESC")
	return true
}

func (p *parser) ttlRules() []TTLRule {
	return listWhile(p, p.ttlRule, func(t token) bool { return !p.startsAlterCommand(t) })
}

func (p *parser) ttlRule() TTLRule {
	rule := TTLRule{Expr: p.expr(), Action: acceptOne(p, TTLDelete, TTLToVolume, TTLToDisk, TTLRecompress, TTLGroupBy)}
	switch rule.Action {
	case TTLToVolume, TTLToDisk:
		rule.Destination = p.stringValue()
	case TTLRecompress:
		p.expect("CODEC")
		rule.Codecs = parenthesizedList(p, p.namedCall)
	case TTLGroupBy:
		rule.GroupBy = list(p, p.expr)
		if p.accept("SET") {
			rule.Set = listWhile(p, p.assignment, func(t token) bool { return t.isName() && p.after(t).is("=") })
		}
	default:
		rule.Action, rule.Where = TTLDelete, clause(p, "WHERE", p.expr)
	}
	return rule
}

func (p *parser) createView(s *CreateView) Statement {
	s.Name = p.clusterTable()
	p.unsupported("A view with ", "REFRESH")
	if s.Materialized {
		p.viewFlags(s)
		s.To = clause(p, "TO", p.tableName)
		p.viewFlags(s)
	}
	if p.tok.is("(") {
		p.schema(&s.Schema, &s.Storage)
	}
	if s.Materialized {
		p.storage(&s.Storage)
		p.viewFlags(s)
	} else if s.PrimaryKey != nil || s.UniqueKey != nil {
		p.failAt(p.tok, "only a materialized view can have a key")
	}
	p.unsupported("A view with ", "DEFINER", "SQL SECURITY")
	s.Comment = p.comment("")
	p.expect("AS")
	p.needParameters = p.needParameters && s.Materialized
	s.Query = p.query()
	s.Comment = p.comment(s.Comment)
	return s
}

func (p *parser) viewFlags(s *CreateView) {
	for {
		switch acceptOne(p, "POPULATE", "MAINTAINED") {
		case "POPULATE":
			s.Populate = true
		case "MAINTAINED":
			s.Maintained = true
		default:
			return
		}
	}
}

func (p *parser) createFunction(mode CreateMode) Statement {
	s := &CreateFunction{CreateMode: mode, Name: p.name()}
	p.onCluster()
	p.expect("AS")
	start := p.tok
	if s.Lambda, _ = p.expr().(*Lambda); s.Lambda == nil {
		p.failAt(start, "expected a lambda, such as (x) -> x + 1")
	}
	return s
}

func (p *parser) createPipe(mode CreateMode) Statement {
	s := &CreatePipe{CreateMode: mode, Name: p.clusterTable(), PipeSettings: clause(p, "SETTINGS", p.settings)}
	p.expect("AS")
	start := p.tok
	p.expect("INSERT")
	if s.Insert = p.insert(); s.Insert.DataFormat != "" {
		p.failAt(start, "a pipe needs INSERT ... SELECT")
	}
	return s
}

func (p *parser) createTrigger(mode CreateMode) Statement {
	defer p.ascend(p.descend())
	s := &CreateTrigger{CreateMode: mode, Name: p.clusterTable()}
	p.expect("ON NATS")
	s.Subject = p.stringValue()
	p.expect("AS")
	start := p.tok.pos
	p.parameters, p.needParameters = nil, false
	s.Statement = p.statement()
	insert, _ := s.Statement.(*Insert)
	if insert == nil || insert.DataFormat == "" {
		p.output(s.Statement.Out())
		s.Body = p.text[start:p.consumed]
		return s
	}
	s.Body = p.text[start:]
	insert.DataOffset -= start
	p.seek(len(p.text))
	return s
}
