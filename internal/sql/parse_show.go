package sql

import (
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// showSynonyms are the other words for what SHOW lists.
var showSynonyms = map[string]ShowKind{
	"FIELDS": ShowColumns, "INDEX": ShowIndexes, "INDICES": ShowIndexes, "KEYS": ShowIndexes,
	"POLICIES": ShowRowPolicies, "SCHEMAS": ShowDatabases,
}

func (p *parser) show() Statement {
	if p.accept("CREATE") || p.tok.isAny("TABLE", "VIEW", "DICTIONARY", "DATABASE") {
		return p.showCreate()
	}
	p.unsupported("SHOW ", "ACCESS", "QUOTA", "QUOTAS", "PROFILES", "SETTINGS PROFILES", "PRIVILEGES", "CLUSTER", "FILESYSTEM CACHES")
	p.skip("EXTENDED")
	s := &Show{Full: p.skip("FULL"), Temporary: p.skip("TEMPORARY"), Changed: p.skip("CHANGED")}
	if s.Kind = showSynonyms[p.tok.keyword()]; s.Kind != "" {
		p.advance()
	} else {
		s.Kind = expectOne(p, ShowDatabases, ShowTables, ShowDictionaries, ShowColumns, ShowIndexes, ShowPipes,
			ShowTriggers, ShowProcesslist, ShowSettings, ShowSetting, ShowFunctions, ShowEngines, ShowMerges, ShowClusters,
			ShowUsers, ShowRoles, ShowCurrentRoles, ShowEnabledRoles, ShowRowPolicies, ShowGrants)
	}
	var table TableName
	switch s.Kind {
	case ShowSetting:
		s.Like = p.nameOrString()
		return s
	case ShowGrants:
		s.For = clause(p, "FOR", p.accessNames)
		return s
	case ShowRowPolicies:
		table = clause(p, "ON", p.tablePattern)
	case ShowColumns, ShowIndexes:
		expectOne(p, "FROM", "IN")
		table = p.tableName()
	default:
	}
	s.Database, s.Table = table.Database, table.Name
	if acceptOne(p, "FROM", "IN") != "" {
		s.Database = p.name()
	}
	if op, ok := p.findOperator(); ok && strings.HasSuffix(op.phrase, "LIKE") {
		p.skip(op.phrase)
		s.LikeFunction, s.Like = op.function, p.stringValue()
	}
	s.Where, s.Limit = clause(p, "WHERE", p.expr), clause(p, "LIMIT", p.expr)
	return s
}

func (p *parser) showCreate() Statement {
	s := &ShowCreate{Temporary: p.prefix("TEMPORARY")}
	switch {
	case p.prefix("POLICY"):
		s.Kind = RowPolicyObject
	case p.prefix("MATERIALIZED VIEW"):
		s.Kind = ViewObject
	case p.skip("USER CURRENT_USER"), p.tok.is("USER") && (p.peek().kind == endToken || p.peek().isAny(";", "FORMAT")) && p.skip("USER"):
		s.Kind = UserObject
		return s
	default:
		s.Kind = p.optionalKind(TableObject, ViewObject, DictionaryObject, DatabaseObject, FunctionObject,
			PipeObject, TriggerObject, UserObject, RoleObject, RowPolicyObject)
	}
	if s.Name = p.objectName(s.Kind); s.Kind == RowPolicyObject {
		s.On = clause(p, "ON", p.tablePattern)
	}
	return s
}

func (p *parser) system() Statement {
	s := &System{Command: acceptOne(p, ReloadDictionary, ReloadDictionaries, StopMerges, StartMerges, StopTTLMerges,
		StartTTLMerges, StopMoves, StartMoves, FlushLogs, FlushAsyncInserts, SyncReplica)}
	if s.Command == "" {
		s.Command, s.Cache = DropCache, p.cacheName()
	}
	p.onCluster()
	named := (p.tok.isName() || p.tok.is("{")) && !p.tok.isAny("FORMAT", "SETTINGS")
	switch {
	case s.Command == DropCache:
	case s.Command == ReloadDictionary && p.tok.kind == stringToken:
		s.Target.Name = p.stringValue()
		if database, name, ok := strings.Cut(s.Target.Name, "."); ok {
			s.Target = TableName{database, name}
		}
	case named && s.Command == FlushLogs:
		list(p, p.tableName) // flushing all of them covers these
	case named || s.Command == ReloadDictionary || s.Command == SyncReplica:
		s.Target = p.clusterTable()
	}
	if s.Command == SyncReplica {
		acceptOne(p, "STRICT", "LIGHTWEIGHT", "PULL")
	}
	return s
}

// cacheName reads DROP ... CACHE, and refuses any other SYSTEM command by name.
func (p *parser) cacheName() string {
	if p.tok.kind != wordToken {
		p.fail("DROP ... CACHE")
	}
	var words []string
	for t := p.tok; t.kind == wordToken && len(words) < 6; t = p.after(t) {
		if t.is("CACHE") && p.tok.isAny("DROP", "CLEAR") {
			p.seek(t.end)
			return strings.Join(words[1:], " ")
		}
		words = append(words, t.text)
		if len(words) <= 2 || p.tok.isAny("DROP", "CLEAR") {
			words[len(words)-1] = t.keyword()
		}
	}
	p.refuse(fault.NotImplemented, "SYSTEM "+strings.Join(words, " ")+" is not supported")
	return ""
}
