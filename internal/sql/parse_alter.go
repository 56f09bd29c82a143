package sql

var alterKinds = []AlterKind{
	AddColumn, DropColumn, ClearColumn, RenameColumn, CommentColumn, ModifyColumn, MaterializeColumn,
	AddIndex, DropIndex, ClearIndex, MaterializeIndex,
	AddProjection, DropProjection, ClearProjection, MaterializeProjection, AddConstraint, DropConstraint,
	ModifyTTL, RemoveTTL, MaterializeTTL, ModifyOrderBy, ModifySampleBy, RemoveSampleBy,
	ModifySetting, ResetSetting, ModifyComment, ModifyQuery, SetMaintained, DeleteRows, UpdateRows, ApplyDeletedMask,
}

var alterVerbs = wordSet(`ADD DROP CLEAR RENAME COMMENT MODIFY ALTER MATERIALIZE REMOVE RESET DELETE UPDATE APPLY
	DETACH ATTACH REPLACE MOVE`)

// startsAlterCommand tells the comma between two commands from one inside a command's list.
func (p *parser) startsAlterCommand(t token) bool {
	if t.is("(") {
		t = p.after(t)
	}
	if !alterVerbs[t.keyword()] {
		return false
	}
	next := p.after(t)
	return next.isName() && !next.isAny("TO", "DELETE", "RECOMPRESS", "GROUP", "SETTINGS", "AS")
}

func (p *parser) alter() Statement {
	p.unsupported("ALTER ", "DATABASE", "ROW POLICY", "POLICY")
	p.unsupported("ALTER ", unsupportedObjects...)
	switch expectOne(p, "TABLE", "TEMPORARY TABLE", "VIEW", "MATERIALIZED VIEW", "PIPE", "USER", "ROLE") {
	case "PIPE":
		return &AlterPipe{Name: p.clusterTable(), Action: expectOne(p, PausePipe, ResumePipe, RetryPipe)}
	case "USER":
		return &AlterUser{IfExists: p.accept("IF EXISTS"), Names: p.accessNames(), NewName: p.newAccessName(), UserOptions: p.userOptions()}
	case "ROLE":
		return &AlterRole{
			IfExists: p.accept("IF EXISTS"), Names: p.accessNames(), NewName: p.newAccessName(), Profile: clause(p, "SETTINGS", p.profile),
		}
	}
	return &Alter{Table: p.clusterTable(), Commands: list(p, func() AlterCommand {
		if p.tok.is("(") {
			return inParentheses(p, p.alterCommand)
		}
		return p.alterCommand()
	})}
}

func (p *parser) alterCommand() AlterCommand {
	p.unsupported("ALTER TABLE ... ", "FREEZE", "UNFREEZE", "FETCH", "DROP DETACHED", "FORGET PARTITION", "APPLY PATCHES",
		"ADD STATISTICS", "DROP STATISTICS", "MODIFY STATISTICS", "MATERIALIZE STATISTICS", "MODIFY REFRESH", "MODIFY SQL SECURITY")
	if p.tok.isAny("DROP", "DETACH", "ATTACH", "REPLACE", "MOVE") && p.peek().isAny("PARTITION", "PART") {
		return p.partitionCommand()
	}
	if p.skip("ALTER COLUMN") {
		c := AlterCommand{Kind: ModifyColumn, IfExists: p.accept("IF EXISTS"), Column: &ColumnDef{Name: p.dottedName()}}
		p.expect("TYPE")
		c.Column.Type = p.dataType()
		p.columnOptions(c.Column)
		p.placement(&c)
		return c
	}
	c := AlterCommand{Kind: acceptOne(p, alterKinds...)}
	switch c.Kind {
	case "":
		p.fail("DROP PARTITION", "MOVE PARTITION", "REPLACE PARTITION", "ATTACH PARTITION")
	case AddColumn, AddIndex, AddProjection, AddConstraint:
		p.addition(&c)
	case ModifyColumn:
		c.IfExists, c.Column = p.accept("IF EXISTS"), new(p.column())
		if p.accept("REMOVE") {
			c.Remove = expectOne(p, "DEFAULT", "MATERIALIZED", "ALIAS", "CODEC", "COMMENT", "TTL", "SETTINGS")
		}
		p.placement(&c)
	case ModifyTTL:
		c.TTL = p.ttlRules()
	case MaterializeTTL, ApplyDeletedMask:
		c.Partition = p.inPartition()
	case ModifyOrderBy, ModifySampleBy:
		c.Expr = p.expr()
	case ModifySetting:
		c.Settings = p.settings()
	case ResetSetting:
		c.Settings = listWhile(p, func() Setting { return Setting{Name: p.name()} }, func(t token) bool { return !p.startsAlterCommand(t) })
	case ModifyComment:
		c.Text = p.stringValue()
	case ModifyQuery:
		c.Query = p.query()
	case DeleteRows:
		c.Partition, c.Expr = p.inPartition(), p.where()
	case UpdateRows:
		c.Assignments, c.Partition, c.Expr = list(p, p.assignment), p.inPartition(), p.where()
	case RemoveTTL, RemoveSampleBy, SetMaintained:
	default:
		p.namedCommand(&c)
	}
	return c
}

func (p *parser) addition(c *AlterCommand) {
	c.IfNotExists = p.accept("IF NOT EXISTS")
	switch c.Kind {
	case AddColumn:
		c.Column = new(p.completeColumn())
	case AddIndex:
		c.Index = new(p.index())
	case AddProjection:
		c.Projection = new(p.projection())
	default:
		c.Constraint = new(p.constraint())
		return
	}
	p.placement(c)
}

func (p *parser) placement(c *AlterCommand) {
	if c.First = p.accept("FIRST"); !c.First {
		c.After = clause(p, "AFTER", p.dottedName)
	}
}

// namedCommand reads a command on an existing column, index, projection or constraint.
func (p *parser) namedCommand(c *AlterCommand) {
	c.IfExists, c.Name = p.accept("IF EXISTS"), p.dottedName()
	switch c.Kind {
	case RenameColumn:
		p.expect("TO")
		c.NewName = p.dottedName()
	case CommentColumn:
		c.Text = p.stringValue()
	case DropColumn, DropIndex, DropProjection, DropConstraint:
	default:
		c.Partition = p.inPartition()
	}
}

func (p *parser) partitionCommand() AlterCommand {
	c := AlterCommand{Kind: AlterKind(p.advance().keyword() + " PARTITION"), Partition: p.optionalPartition()}
	switch c.Kind {
	case AttachPartition:
		c.Table = clause(p, "FROM", p.tableName)
	case ReplacePartition:
		p.expect("FROM")
		c.Table = p.tableName()
	case MovePartition:
		p.expect("TO")
		switch expectOne(p, "TABLE", "VOLUME", "DISK") {
		case "TABLE":
			c.Table = p.tableName()
		case "VOLUME":
			c.Volume = p.stringValue()
		default:
			c.Disk = p.stringValue()
		}
	default:
	}
	return c
}

func (p *parser) inPartition() *Partition { return clause(p, "IN PARTITION", p.partition) }

func (p *parser) optionalPartition() *Partition {
	if p.accept("PART") {
		return &Partition{Part: true, Value: p.expr()}
	}
	return clause(p, "PARTITION", p.partition)
}

func (p *parser) partition() *Partition {
	if p.accept("ALL") {
		return &Partition{}
	}
	return &Partition{ID: p.accept("ID"), Value: p.expr()}
}
