package catalog

import "slices"

// TransactionID stays the same through a transaction's attempts, and ties it to its claim.
type TransactionID uint64

// Transaction is everything that one statement changes, and what it depends on. It commits
// whole or not at all. Its fields apply in the order they are declared, so it may write to
// a table that it creates. Once passed to Commit, its parts and bitmaps must not be changed.
type Transaction struct {
	ID TransactionID `cbor:"1,keyasint,omitempty"`
	// Operation names the statement in the history, as in "insert" or "merge".
	Operation string `cbor:"2,keyasint,omitempty"`
	// Snapshot is the commit that this attempt was planned on. First is that of the oldest
	// attempt whose objects it uses, or of the older snapshot that it restores parts from.
	Snapshot uint64 `cbor:"3,keyasint,omitempty"`
	First    uint64 `cbor:"4,keyasint,omitempty"`

	CreateDatabases []Database     `cbor:"5,keyasint,omitempty"`
	Tables          []TableChange  `cbor:"6,keyasint,omitempty"`
	DropDatabases   []string       `cbor:"7,keyasint,omitempty"`
	Objects         []ObjectChange `cbor:"8,keyasint,omitempty"`
	// Writes has an element for each table that the statement changes or depends on, even one
	// that rows only pass through on their way to views. See [Transaction.Write].
	Writes []*Write     `cbor:"9,keyasint,omitempty"`
	Merges []Merge      `cbor:"10,keyasint,omitempty"`
	Moves  []Move       `cbor:"11,keyasint,omitempty"`
	Bounds []PartBounds `cbor:"31,keyasint,omitempty"`
	// Tokens make the transaction a [Duplicate] if any of them was used before.
	Tokens []Token `cbor:"12,keyasint,omitempty"`
	// Ledgers has at most one change for each ledger.
	Ledgers []LedgerChange `cbor:"20,keyasint,omitempty"`
	// Cutoff lets a sweep delete what only older snapshots need. The tokens used and the tables
	// dropped up to that commit are forgotten.
	Cutoff uint64 `cbor:"13,keyasint,omitempty"`

	// Claim makes or renews a claim on tables, and Release ends the claims of the transactions
	// named. A transaction with either does nothing else. [Catalog.Run] sees to both.
	Claim   []TableID       `cbor:"14,keyasint,omitempty"`
	Release []TransactionID `cbor:"15,keyasint,omitempty"`
}

// Begin starts a transaction planned on the snapshot.
func (s *Snapshot) Begin(operation string) *Transaction {
	return &Transaction{ID: TransactionID(randomID()), Operation: operation, Snapshot: s.Commit, First: s.Commit}
}

// Write returns the transaction's write to a table, adding an empty one if there is none.
// Even an empty write makes the transaction depend on the table's name, columns and views.
func (tx *Transaction) Write(table TableID) *Write {
	if i := slices.IndexFunc(tx.Writes, func(w *Write) bool { return w.Table == table }); i >= 0 {
		return tx.Writes[i]
	}
	w := &Write{Table: table}
	tx.Writes = append(tx.Writes, w)
	return w
}

// CreateTable adds the creation of a table and returns its id. It assigns the definition's ids.
func (tx *Transaction) CreateTable(name Name, definition *Definition) TableID {
	id := NewTableID()
	definition.AssignIDs()
	tx.Tables = append(tx.Tables, TableChange{Action: Create, Table: id, Name: name, Definition: definition})
	return id
}

// Action is what a [TableChange] does.
type Action uint8

// The actions. Names are freed before any is taken, so two renames exchange tables, and a
// drop with a create replaces one.
const (
	Create Action = iota + 1 // takes Name and Definition
	Alter                    // takes Definition
	Rename                   // takes Name
	Drop
	Undrop // takes Name
)

// TableChange is a step of DDL. The transaction is planned again if the table's name,
// definition or views have changed since its snapshot.
type TableChange struct {
	Action     Action      `cbor:"1,keyasint,omitempty"`
	Table      TableID     `cbor:"2,keyasint,omitempty"`
	Name       Name        `cbor:"3,keyasint,omitzero"`
	Definition *Definition `cbor:"4,keyasint,omitempty"`
}

// ObjectChange sets or drops an object if it still has the Version given, where zero stands
// for one that does not exist.
type ObjectChange struct {
	Object
	Drop bool `cbor:"5,keyasint,omitempty"`
}

// Token is an insert's deduplication token.
type Token struct {
	Table TableID `cbor:"1,keyasint,omitempty"`
	Value string  `cbor:"2,keyasint,omitempty"`
}

// Write is a transaction's change to the rows of one table.
type Write struct {
	Table TableID `cbor:"1,keyasint,omitempty"`
	// Add holds new parts, oldest rows first. One whose rows are all deleted is left out.
	Add []Part `cbor:"2,keyasint,omitempty"`
	// Delete has at most one element for each part. A part with no row left is removed.
	Delete []Deletion `cbor:"3,keyasint,omitempty"`
	Remove []PartID   `cbor:"4,keyasint,omitempty"`
	// NewColumns are dynamic columns, matched by name at commit with any added meanwhile.
	// The parts in Add store each under its ID, which comes from [ProvisionalColumnID].
	NewColumns []Column `cbor:"5,keyasint,omitempty"`
	// Widen gives columns, by ID, a new Type that all the stored values were found to fit.
	Widen []Column `cbor:"6,keyasint,omitempty"`

	Depends Dependencies `cbor:"7,keyasint,omitzero"`
}

const firstProvisionalID ColumnID = 1 << 31

// ProvisionalColumnID returns the id under which a write stores the nth of its new columns.
func ProvisionalColumnID(n int) ColumnID { return firstProvisionalID + ColumnID(n) }

// Dependencies list what a write read, beyond the rows that it deletes.
type Dependencies struct {
	// Probed holds the unique keys that an upsert looked up.
	Probed *Scope `cbor:"1,keyasint,omitempty"`
	// Searched holds, by sort key, the rows that the condition of a DELETE, UPDATE, REPLACE,
	// TRUNCATE or DROP PARTITION could match.
	Searched *Scope `cbor:"2,keyasint,omitempty"`
	// Rows are stored rows that the write copied from or lost to.
	Rows []RowSet `cbor:"3,keyasint,omitempty"`
	// AllRows says that any change to the table matters, as when filling a view, cloning or restoring.
	AllRows bool `cbor:"4,keyasint,omitempty"`
	// Columns are those that the write uses. None stands for all.
	Columns []ColumnID `cbor:"5,keyasint,omitempty"`
	// MaxDynamicColumns, unless zero, is the most that the table may have after the write.
	MaxDynamicColumns int `cbor:"6,keyasint,omitempty"`
	// Retraction marks the write to a maintained view's target, and Expiry that of a TTL job.
	Retraction bool `cbor:"7,keyasint,omitempty"`
	Expiry     bool `cbor:"8,keyasint,omitempty"`
}

// Scope bounds a set of rows. The zero scope is the whole table.
type Scope struct {
	// Partitions holds partition ids. None stands for all.
	Partitions []string `cbor:"1,keyasint,omitempty"`
	Keys       KeyRange `cbor:"2,keyasint,omitzero"`
}

// RowSet names rows of a part. [NewRowSet] makes one.
type RowSet struct {
	Part PartID `cbor:"1,keyasint,omitempty"`
	// Rows is a serialized roaring bitmap. Without one, the set is the whole part.
	Rows []byte `cbor:"2,keyasint,omitempty"`
}

// Deletion deletes rows of a part. [BitmapWriter.Delete] makes one, which holds only for the
// snapshot that it was made on.
type Deletion struct {
	Part PartID `cbor:"1,keyasint,omitempty"`
	// Rows counts the rows newly deleted, and Tombstones those of them that were tombstones.
	Rows       uint64 `cbor:"2,keyasint,omitempty"`
	Tombstones uint64 `cbor:"3,keyasint,omitempty"`
	// Bitmap, if inline, holds just those rows. Otherwise it is a layer that also holds, and
	// replaces, the mask's recent rows and all but the first Keep of its layers.
	Bitmap Bitmap `cbor:"4,keyasint,omitzero"`
	Keep   int    `cbor:"5,keyasint,omitempty"`
	// Before counts the rows that were already deleted.
	Before uint64 `cbor:"6,keyasint,omitempty"`
}

// Merge replaces parts with others that hold the same live rows as of the transaction's
// snapshot, or the same rows with some columns computed anew.
type Merge struct {
	Table   TableID  `cbor:"1,keyasint,omitempty"`
	Inputs  []PartID `cbor:"2,keyasint,omitempty"`
	Outputs []Part   `cbor:"3,keyasint,omitempty"`
	// Folding marks a merge that combines rows, so that deletes cannot be carried through it.
	Folding bool `cbor:"4,keyasint,omitempty"`
	// Recomputed marks a merge that changes values, and so counts as a write to other transactions.
	Recomputed bool `cbor:"5,keyasint,omitempty"`
}

// Move points a part at a copy of its object with the same row numbers and stored column ids.
type Move struct {
	Table TableID  `cbor:"1,keyasint,omitempty"`
	Part  PartID   `cbor:"2,keyasint,omitempty"`
	To    Location `cbor:"3,keyasint,omitzero"`
}

// Outcome says what became of a transaction, and so what its owner does next.
type Outcome uint8

// The outcomes. Only an accepted transaction changed anything.
const (
	// Accepted means that the transaction is durable.
	Accepted Outcome = iota + 1
	// Duplicate means that a token had been used, so the insert has happened before.
	Duplicate
	// SentBack asks to look again, in the newer snapshot, at the rows found and at the parts
	// added since. Objects already written may be used again.
	SentBack
	// PlanAgain asks to plan the statement anew on the newer snapshot.
	PlanAgain
	// DropJob means that a merge, move or expiry has lost its purpose.
	DropJob
	// StartAgain asks to plan anew and to write new objects, as the old may have been swept.
	StartAgain
	// heldBack never leaves the package: Commit waits for the claim to end.
	heldBack
)

var outcomeNames = [...]string{"undecided", "accepted", "duplicate", "sent back", "plan again", "drop the job", "start again", "held back"}

func (o Outcome) String() string { return outcomeNames[o] }

// Result is the answer to a commit.
type Result struct {
	Outcome Outcome
	// Snapshot includes the transaction if it was accepted, and what it met with if not.
	Snapshot *Snapshot
	// Rule is the one that refused the transaction.
	Rule Rule
}
