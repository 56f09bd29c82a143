package sql

// Alter is ALTER TABLE or ALTER VIEW.
type Alter struct {
	Output
	Table    TableName
	Commands []AlterCommand
}

// AlterKind is the keywords that open an [AlterCommand].
type AlterKind string

// The ALTER commands, each with the fields that it sets.
const (
	AddColumn         AlterKind = "ADD COLUMN"         // Column, First, After
	DropColumn        AlterKind = "DROP COLUMN"        // Name
	ClearColumn       AlterKind = "CLEAR COLUMN"       // Name, Partition
	RenameColumn      AlterKind = "RENAME COLUMN"      // Name, NewName
	CommentColumn     AlterKind = "COMMENT COLUMN"     // Name, Text
	ModifyColumn      AlterKind = "MODIFY COLUMN"      // Column, First, After, Remove
	MaterializeColumn AlterKind = "MATERIALIZE COLUMN" // Name, Partition

	AddIndex         AlterKind = "ADD INDEX"         // Index, First, After; also from CREATE INDEX
	DropIndex        AlterKind = "DROP INDEX"        // Name; also from DROP INDEX ... ON
	ClearIndex       AlterKind = "CLEAR INDEX"       // Name, Partition
	MaterializeIndex AlterKind = "MATERIALIZE INDEX" // Name, Partition

	AddProjection         AlterKind = "ADD PROJECTION"         // Projection, First, After
	DropProjection        AlterKind = "DROP PROJECTION"        // Name
	ClearProjection       AlterKind = "CLEAR PROJECTION"       // Name, Partition
	MaterializeProjection AlterKind = "MATERIALIZE PROJECTION" // Name, Partition

	AddConstraint  AlterKind = "ADD CONSTRAINT"  // Constraint
	DropConstraint AlterKind = "DROP CONSTRAINT" // Name

	ModifyTTL      AlterKind = "MODIFY TTL" // TTL
	RemoveTTL      AlterKind = "REMOVE TTL"
	MaterializeTTL AlterKind = "MATERIALIZE TTL"  // Partition
	ModifyOrderBy  AlterKind = "MODIFY ORDER BY"  // Expr
	ModifySampleBy AlterKind = "MODIFY SAMPLE BY" // Expr
	RemoveSampleBy AlterKind = "REMOVE SAMPLE BY"
	ModifySetting  AlterKind = "MODIFY SETTING" // Settings
	ResetSetting   AlterKind = "RESET SETTING"  // Settings, without values
	ModifyComment  AlterKind = "MODIFY COMMENT" // Text
	ModifyQuery    AlterKind = "MODIFY QUERY"   // Query
	SetMaintained  AlterKind = "SET MAINTAINED"

	DeleteRows       AlterKind = "DELETE"             // Expr (the condition), Partition
	UpdateRows       AlterKind = "UPDATE"             // Assignments, Expr (the condition), Partition
	ApplyDeletedMask AlterKind = "APPLY DELETED MASK" // Partition

	DropPartition    AlterKind = "DROP PARTITION"    // Partition
	DetachPartition  AlterKind = "DETACH PARTITION"  // Partition
	AttachPartition  AlterKind = "ATTACH PARTITION"  // Partition, Table (FROM, if given)
	ReplacePartition AlterKind = "REPLACE PARTITION" // Partition, Table (FROM)
	MovePartition    AlterKind = "MOVE PARTITION"    // Partition, and one of Table, Volume and Disk
)

// AlterCommand is one step of an [Alter]. Its Kind says which fields are set.
type AlterCommand struct {
	Kind                  AlterKind
	IfExists, IfNotExists bool
	Name, NewName         string
	Text                  string
	Column                *ColumnDef
	Remove                string // DEFAULT, MATERIALIZED, ALIAS, CODEC, COMMENT, TTL or SETTINGS
	First                 bool
	After                 string
	Index                 *IndexDef
	Projection            *ProjectionDef
	Constraint            *ConstraintDef
	TTL                   []TTLRule
	Expr                  Expr
	Assignments           []Assignment
	Settings              []Setting
	Query                 Query
	Partition             *Partition
	Table                 TableName
	Volume, Disk          string
}

// PipeAction is what an [AlterPipe] does.
type PipeAction string

// The actions on a pipe.
const (
	PausePipe  PipeAction = "PAUSE"
	ResumePipe PipeAction = "RESUME"
	RetryPipe  PipeAction = "RETRY"
)

// AlterPipe is ALTER PIPE.
type AlterPipe struct {
	Output
	Name   TableName
	Action PipeAction
}
