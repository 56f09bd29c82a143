package sql

import "strconv"

// definition prints the CREATE of a schema object, and reports whether s is one.
func (w *printer) definition(s Statement) bool {
	switch s := s.(type) {
	case *CreateDatabase:
		w.create(s.CreateMode, "DATABASE", QuoteIdentifier(s.Name))
		w.storage(Storage{Engine: s.Engine})
		w.text(" COMMENT ", s.Comment)
	case *CreateTable:
		w.createTable(s)
	case *CreateView:
		w.createView(s)
	case *CreateDictionary:
		w.createDictionary(s)
	case *CreateFunction:
		w.create(s.CreateMode, "FUNCTION", QuoteIdentifier(s.Name))
		w.clause(" AS ", s.Lambda)
	case *CreatePipe:
		w.create(s.CreateMode, "PIPE", s.Name.String())
		w.settings(s.PipeSettings)
		w.put(" AS ")
		w.insert(s.Insert)
	case *CreateTrigger:
		w.create(s.CreateMode, "TRIGGER", s.Name.String())
		w.put(" ON NATS ", QuoteString(s.Subject), " AS ", s.Body)
	default:
		return false
	}
	return true
}

func (w *printer) create(mode CreateMode, kind, name string) {
	w.put("CREATE ")
	w.putIf(mode.OrReplace, "OR REPLACE ")
	w.put(kind, " ")
	w.putIf(mode.IfNotExists, "IF NOT EXISTS ")
	w.put(name)
}

func (w *printer) createTable(s *CreateTable) {
	switch {
	case s.MustExist:
		w.put("REPLACE TABLE ", s.Name.String())
	case s.Temporary:
		w.create(s.CreateMode, "TEMPORARY TABLE", s.Name.String())
	default:
		w.create(s.CreateMode, "TABLE", s.Name.String())
	}
	w.schema(s.Schema)
	w.putIf(s.Clone, " CLONE")
	w.putIf(s.AsTable.Name != "", " AS ", s.AsTable.String())
	w.storage(s.Storage)
	w.text(" COMMENT ", s.Comment)
	if s.AsFunction != nil {
		w.put(" AS ", QuoteIdentifier(s.AsFunction.Name))
		w.arguments(s.AsFunction)
	}
	if s.Query != nil {
		w.putIf(s.Empty, " EMPTY")
		w.put(" AS ")
		w.query(s.Query)
	}
}

func (w *printer) createView(s *CreateView) {
	kind := "VIEW"
	if s.Materialized {
		kind = "MATERIALIZED VIEW"
	}
	w.create(s.CreateMode, kind, s.Name.String())
	w.putIf(s.To.Name != "", " TO ", s.To.String())
	w.schema(s.Schema)
	w.storage(s.Storage)
	w.putIf(s.Populate, " POPULATE")
	w.putIf(s.Maintained, " MAINTAINED")
	w.text(" COMMENT ", s.Comment)
	w.put(" AS ")
	w.query(s.Query)
}

func (w *printer) schema(s Schema) {
	separator := " ("
	next := func(parts ...string) {
		w.put(separator)
		w.put(parts...)
		separator = ", "
	}
	for _, column := range s.Columns {
		next(backticked(column.Name))
		w.columnOptions(column)
	}
	for _, index := range s.Indexes {
		next("INDEX ", QuoteIdentifier(index.Name))
		w.clause(" ", index.Expr)
		section(w, " TYPE ", []*Call{index.Type}, w.namedCall, "")
		w.putIf(index.Granularity > 0, " GRANULARITY ", strconv.FormatUint(index.Granularity, 10))
	}
	for _, constraint := range s.Constraints {
		next("CONSTRAINT ", QuoteIdentifier(constraint.Name))
		w.putIf(constraint.Assume, " ASSUME")
		w.putIf(!constraint.Assume, " CHECK")
		w.clause(" ", constraint.Expr)
	}
	for _, projection := range s.Projections {
		next("PROJECTION ", QuoteIdentifier(projection.Name), " ")
		w.queryOperand(projection.Query, true)
	}
	w.putIf(separator == ", ", ")")
}

func (w *printer) columnOptions(c ColumnDef) {
	w.putIf(c.Type != "", " ", c.Type)
	w.putIf(c.NotNull, " NOT NULL")
	w.putIf(c.DefaultKind != NoDefault, " ", string(c.DefaultKind))
	w.clause(" ", c.Default)
	w.putIf(c.HasComment || c.Comment != "", " COMMENT ", QuoteString(c.Comment))
	section(w, " CODEC(", c.Codecs, w.namedCall, ")")
	w.clause(" TTL ", c.TTL)
	section(w, " SETTINGS (", c.Settings, w.setting, ")")
}

func (w *printer) storage(s Storage) {
	if s.Engine != nil {
		w.put(" ENGINE = ")
		w.namedCall(s.Engine)
	}
	w.clause(" PARTITION BY ", s.PartitionBy)
	w.clause(" PRIMARY KEY ", s.PrimaryKey)
	w.clause(" ORDER BY ", s.OrderBy)
	w.clause(" UNIQUE KEY ", s.UniqueKey)
	w.clause(" SAMPLE BY ", s.SampleBy)
	section(w, " TTL ", s.TTL, w.ttlRule, "")
	w.settings(s.TableSettings)
}

func (w *printer) ttlRule(rule TTLRule) {
	w.expr(rule.Expr)
	w.putIf(rule.Action != TTLDelete, " ", string(rule.Action))
	w.putIf(rule.Action == TTLToVolume || rule.Action == TTLToDisk, " ", QuoteString(rule.Destination))
	section(w, " CODEC(", rule.Codecs, w.namedCall, ")")
	w.clause(" WHERE ", rule.Where)
	section(w, " ", rule.GroupBy, w.expr, "")
	section(w, " SET ", rule.Set, w.assignment, "")
}

func (w *printer) createDictionary(s *CreateDictionary) {
	w.create(s.CreateMode, "DICTIONARY", s.Name.String()+" (")
	commas(w, s.Attributes, func(a DictionaryAttribute) {
		w.put(backticked(a.Name), " ", a.Type)
		w.clause(" DEFAULT ", a.Default)
		w.clause(" EXPRESSION ", a.Expression)
		w.putIf(a.Hierarchical, " HIERARCHICAL")
		w.putIf(a.Injective, " INJECTIVE")
		w.putIf(a.IsObjectID, " IS_OBJECT_ID")
	})
	w.put(")")
	section(w, " PRIMARY KEY ", s.PrimaryKey, w.name, "")
	w.dictionaryClause(" SOURCE(", s.Source)
	if l := s.Lifetime; l != nil {
		w.put(" LIFETIME(MIN ", strconv.FormatUint(l.Min, 10), " MAX ", strconv.FormatUint(l.Max, 10), ")")
	}
	w.dictionaryClause(" LAYOUT(", s.Layout)
	w.putIf(s.RangeMin != "", " RANGE(MIN ", QuoteIdentifier(s.RangeMin), " MAX ", QuoteIdentifier(s.RangeMax), ")")
	section(w, " SETTINGS(", s.DictionarySettings, w.setting, ")")
	w.text(" COMMENT ", s.Comment)
}

func (w *printer) dictionaryClause(prefix string, c *DictionaryClause) {
	if c == nil {
		return
	}
	w.put(prefix, c.Kind, "(")
	for i, option := range c.Options {
		w.putIf(i > 0, " ")
		w.clause(option.Name+" ", option.Value)
	}
	w.put("))")
}
