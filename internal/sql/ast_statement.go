package sql

// Statement is a pointer to one of the structs that embed [Output]. ON CLUSTER is accepted
// and leaves no trace.
type Statement interface {
	Node
	// Out returns the statement's trailing clauses.
	Out() *Output
}

// Output holds the FORMAT and SETTINGS that may end any statement, in either order. A SETTINGS
// clause that directly follows a SELECT or an engine belongs to that instead; [QuerySettings]
// gathers all that apply to the statement.
type Output struct {
	Format   string
	Settings []Setting
}

// Out implements [Statement].
func (o *Output) Out() *Output { return o }
func (*Output) node()          {}

// SelectStatement is a query run for its result.
type SelectStatement struct {
	Output
	Query Query
}

// Insert is INSERT INTO. Its rows come from Query, or else from data in DataFormat. Its own
// SETTINGS, wherever they stand, are in Output.
type Insert struct {
	Output
	Table       TableName
	Function    *Call  // INTO FUNCTION, instead of Table
	PartitionBy Expr   // INTO FUNCTION f(...) PARTITION BY
	Columns     []Expr // identifiers and matchers; nil without a list
	// ReplaceWhere and ReplaceFrom are REPLACE [FROM table] WHERE condition.
	ReplaceWhere Expr
	ReplaceFrom  TableName
	Query        Query
	// DataFormat is "Values" for VALUES. It is set beside Query for SELECT ... FROM input(...) FORMAT f.
	DataFormat string
	// DataOffset is where the data starts in the parsed text, if DataFormat is set. It is the
	// text's length when no data follows.
	DataOffset int
}

// Delete is DELETE FROM.
type Delete struct {
	Output
	Table     TableName
	Partition *Partition
	Where     Expr
}

// Update is UPDATE ... SET.
type Update struct {
	Output
	Table       TableName
	Assignments []Assignment
	Partition   *Partition
	Where       Expr
}

// Partition is PARTITION value, PARTITION ID 'id', PARTITION ALL or PART 'name'.
type Partition struct {
	Value Expr // nil for ALL
	ID    bool
	Part  bool
}

// ObjectKind is the keyword that says what a statement acts on.
type ObjectKind string

// The kinds of object.
const (
	TableObject      ObjectKind = "TABLE"
	ViewObject       ObjectKind = "VIEW"
	DictionaryObject ObjectKind = "DICTIONARY"
	DatabaseObject   ObjectKind = "DATABASE"
	FunctionObject   ObjectKind = "FUNCTION"
	PipeObject       ObjectKind = "PIPE"
	TriggerObject    ObjectKind = "TRIGGER"
	UserObject       ObjectKind = "USER"
	RoleObject       ObjectKind = "ROLE"
	RowPolicyObject  ObjectKind = "ROW POLICY"
)

// Drop is DROP of anything. A database, function, user, role or policy is named by Name alone.
type Drop struct {
	Output
	Kind      ObjectKind
	Names     []TableName
	On        TableName // a row policy's table
	IfExists  bool
	IfEmpty   bool
	Temporary bool
}

// Undrop is UNDROP TABLE.
type Undrop struct {
	Output
	Table TableName
}

// Truncate is TRUNCATE TABLE.
type Truncate struct {
	Output
	Table     TableName
	IfExists  bool
	Temporary bool
}

// Rename is RENAME a TO b, ... or EXCHANGE a AND b.
type Rename struct {
	Output
	Kind     ObjectKind // a table, dictionary or database
	Exchange bool
	Pairs    []RenamePair
}

// RenamePair is one step of a [Rename].
type RenamePair struct {
	From, To TableName
	IfExists bool
}

// Optimize is OPTIMIZE TABLE.
type Optimize struct {
	Output
	Table         TableName
	Partition     *Partition
	Final         bool
	Cleanup       bool
	Deduplicate   bool
	DeduplicateBy []Expr
}

// Check is CHECK TABLE or CHECK PIPE.
type Check struct {
	Output
	Kind      ObjectKind
	Name      TableName
	Partition *Partition
}

// Restore is RESTORE TABLE t TO COMMIT n.
type Restore struct {
	Output
	Table  TableName
	Commit uint64
}

// Describe is DESCRIBE of a table, a table function or a query.
type Describe struct {
	Output
	Source *TableRef
}

// Exists is EXISTS [kind] name.
type Exists struct {
	Output
	Kind      ObjectKind
	Name      TableName
	Temporary bool
}

// ShowKind is what a [Show] lists.
type ShowKind string

// The lists that SHOW knows.
const (
	ShowDatabases    ShowKind = "DATABASES"
	ShowTables       ShowKind = "TABLES"
	ShowDictionaries ShowKind = "DICTIONARIES"
	ShowColumns      ShowKind = "COLUMNS"
	ShowIndexes      ShowKind = "INDEXES"
	ShowPipes        ShowKind = "PIPES"
	ShowTriggers     ShowKind = "TRIGGERS"
	ShowProcesslist  ShowKind = "PROCESSLIST"
	ShowSettings     ShowKind = "SETTINGS"
	ShowSetting      ShowKind = "SETTING" // the value of the one named in Like
	ShowFunctions    ShowKind = "FUNCTIONS"
	ShowEngines      ShowKind = "ENGINES"
	ShowMerges       ShowKind = "MERGES"
	ShowClusters     ShowKind = "CLUSTERS"
	ShowUsers        ShowKind = "USERS"
	ShowRoles        ShowKind = "ROLES"
	ShowCurrentRoles ShowKind = "CURRENT ROLES"
	ShowEnabledRoles ShowKind = "ENABLED ROLES"
	ShowRowPolicies  ShowKind = "ROW POLICIES"
	ShowGrants       ShowKind = "GRANTS"
)

// Show is every SHOW but SHOW CREATE.
type Show struct {
	Output
	Kind                     ShowKind
	Full, Temporary, Changed bool
	Database                 string   // FROM database
	Table                    string   // for columns, indexes and row policies
	For                      []string // SHOW GRANTS FOR
	LikeFunction             string   // like, notLike, ilike, notILike, or empty
	Like                     string
	Where, Limit             Expr
}

// ShowCreate is SHOW CREATE [kind] name.
type ShowCreate struct {
	Output
	Kind      ObjectKind
	Name      TableName // empty for the current user
	On        TableName // a row policy's table
	Temporary bool
}

// Explain is EXPLAIN [kind] [option = value, ...] statement.
type Explain struct {
	Output
	Kind      string // PLAN (the default), PIPELINE, AST, SYNTAX, QUERY TREE, ESTIMATE or ANALYZE
	Options   []Setting
	Statement Statement
}

// Set is SET name = value, ....
type Set struct {
	Output
	Changes []Setting
}

// Use is USE database.
type Use struct {
	Output
	Database string
}

// KillQuery is KILL QUERY WHERE.
type KillQuery struct {
	Output
	Where Expr
	Mode  string // SYNC, ASYNC, TEST or empty
}

// KillJob is KILL JOB 'id'.
type KillJob struct {
	Output
	ID string
}

// SystemCommand is what a [System] statement does.
type SystemCommand string

// The SYSTEM commands.
const (
	ReloadDictionary   SystemCommand = "RELOAD DICTIONARY"
	ReloadDictionaries SystemCommand = "RELOAD DICTIONARIES"
	StopMerges         SystemCommand = "STOP MERGES"
	StartMerges        SystemCommand = "START MERGES"
	StopTTLMerges      SystemCommand = "STOP TTL MERGES"
	StartTTLMerges     SystemCommand = "START TTL MERGES"
	StopMoves          SystemCommand = "STOP MOVES"
	StartMoves         SystemCommand = "START MOVES"
	FlushLogs          SystemCommand = "FLUSH LOGS"
	FlushAsyncInserts  SystemCommand = "FLUSH ASYNC INSERT QUEUE"
	SyncReplica        SystemCommand = "SYNC REPLICA"
	DropCache          SystemCommand = "DROP CACHE"
)

// System is a SYSTEM statement.
type System struct {
	Output
	Command SystemCommand
	Target  TableName // may be empty
	Cache   string    // the words of DROP ... CACHE in upper case, such as MARK
}
