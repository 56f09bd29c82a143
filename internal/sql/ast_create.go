package sql

// CreateMode says what a CREATE does when the name is taken.
type CreateMode struct {
	OrReplace   bool
	IfNotExists bool
}

// CreateDatabase is CREATE DATABASE.
type CreateDatabase struct {
	Output
	CreateMode
	Name    string
	Engine  *Call
	Comment string
}

// CreateTable is CREATE TABLE or REPLACE TABLE.
type CreateTable struct {
	Output
	CreateMode
	Schema
	Storage
	Name       TableName
	Temporary  bool
	MustExist  bool      // REPLACE TABLE, which also sets OrReplace
	AsTable    TableName // AS table, or CLONE AS table
	Clone      bool
	AsFunction *Call // AS s3(...)
	Query      Query // AS SELECT
	Empty      bool  // EMPTY AS SELECT
	Comment    string
}

// Schema is the parenthesised list of a CREATE.
type Schema struct {
	Columns     []ColumnDef
	Indexes     []IndexDef
	Projections []ProjectionDef
	Constraints []ConstraintDef
}

// Storage is an engine and its clauses. Each key is one expression, as written: a tuple call
// for several columns or none. [Elements] takes it apart.
type Storage struct {
	Engine      *Call // nil if not given
	PartitionBy Expr
	PrimaryKey  Expr // also when given in the column list
	OrderBy     Expr
	UniqueKey   Expr
	SampleBy    Expr
	TTL         []TTLRule
	// TableSettings is the SETTINGS clause after the engine, which may hold query settings too.
	TableSettings []Setting
}

// DefaultKind is how a column gets a value that was not given.
type DefaultKind string

// The kinds of default.
const (
	NoDefault          DefaultKind = ""
	OrdinaryDefault    DefaultKind = "DEFAULT"
	MaterializedColumn DefaultKind = "MATERIALIZED"
	AliasColumn        DefaultKind = "ALIAS"
	EphemeralColumn    DefaultKind = "EPHEMERAL"
)

// ColumnDef declares a column.
type ColumnDef struct {
	Name        string // the parts of a dotted name are joined
	Type        string // empty if left to the default; T NULL is Nullable(T)
	NotNull     bool
	DefaultKind DefaultKind
	Default     Expr // may be nil for EPHEMERAL
	HasComment  bool
	Comment     string
	Codecs      []*Call
	TTL         Expr
	Settings    []Setting
}

// IndexDef declares a data-skipping index.
type IndexDef struct {
	Name        string
	Expr        Expr
	Type        *Call
	Granularity uint64 // 0 if not given
}

// ProjectionDef declares a projection. Its query has no FROM.
type ProjectionDef struct {
	Name  string
	Query *Select
}

// ConstraintDef is CONSTRAINT name CHECK or ASSUME.
type ConstraintDef struct {
	Name   string
	Assume bool
	Expr   Expr
}

// TTLAction is what happens to expired rows.
type TTLAction string

// The TTL actions.
const (
	TTLDelete     TTLAction = "DELETE"
	TTLToVolume   TTLAction = "TO VOLUME"
	TTLToDisk     TTLAction = "TO DISK"
	TTLRecompress TTLAction = "RECOMPRESS"
	TTLGroupBy    TTLAction = "GROUP BY"
)

// TTLRule is one element of a table's TTL.
type TTLRule struct {
	Expr        Expr
	Action      TTLAction
	Destination string  // the volume or disk
	Codecs      []*Call // RECOMPRESS
	Where       Expr
	GroupBy     []Expr
	Set         []Assignment
}

// CreateView is CREATE [MATERIALIZED] VIEW. Storage is for a materialized view without TO.
type CreateView struct {
	Output
	CreateMode
	Schema
	Storage
	Name         TableName
	Materialized bool
	To           TableName
	Populate     bool
	Maintained   bool
	Query        Query
	Comment      string
}

// CreateDictionary is CREATE DICTIONARY.
type CreateDictionary struct {
	Output
	CreateMode
	Name               TableName
	Attributes         []DictionaryAttribute
	PrimaryKey         []string
	Source, Layout     *DictionaryClause
	Lifetime           *Lifetime
	RangeMin, RangeMax string
	DictionarySettings []Setting
	Comment            string
}

// DictionaryAttribute is a column of a dictionary.
type DictionaryAttribute struct {
	Name, Type                          string
	Default, Expression                 Expr
	Hierarchical, Injective, IsObjectID bool
}

// DictionaryClause is the inside of SOURCE(KIND(KEY value ...)) or of LAYOUT. The kind and
// the keys are in upper case.
type DictionaryClause struct {
	Kind    string
	Options []Setting
}

// Lifetime is a dictionary's age limit in seconds. LIFETIME(n) has Min 0 and Max n.
type Lifetime struct{ Min, Max uint64 }

// CreateFunction is CREATE FUNCTION name AS lambda.
type CreateFunction struct {
	Output
	CreateMode
	Name   string
	Lambda *Lambda
}

// CreatePipe is CREATE PIPE name [SETTINGS ...] AS INSERT ... SELECT.
type CreatePipe struct {
	Output
	CreateMode
	Name         TableName
	PipeSettings []Setting
	Insert       *Insert
}

// CreateTrigger is CREATE TRIGGER name ON NATS 'subject' AS statement.
type CreateTrigger struct {
	Output
	CreateMode
	Name    TableName
	Subject string
	// Body is the statement's text as written, to be parsed with each message's parameters.
	Body      string
	Statement Statement
}
