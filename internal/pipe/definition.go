// Package pipe holds what pipes and triggers decide, with no scheduling or transport.
//
// A [Definition] is what the catalog keeps of either. [Compile] makes a [Pipe] of one, which says
// which files it [Pipe.Wants] and plans their [Pipe.Input]. A worker reads them through [Start].
// For triggers, [Trigger.Parameters] turns a message into values, and [FindLoop] finds one that feeds itself.
package pipe

import (
	"slices"
	"strings"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// The kinds of the catalog's objects.
const (
	PipeKind    = "pipe"
	TriggerKind = "trigger"
)

// Definition is a pipe or a trigger. Its Text holds secrets: show it only through [sql.WithoutSecrets].
type Definition struct {
	Kind string       `cbor:"1,keyasint"`
	Name catalog.Name `cbor:"2,keyasint"`
	// Text is the CREATE statement, and Parameters its own.
	Text       string            `cbor:"3,keyasint"`
	Parameters map[string]string `cbor:"4,keyasint,omitempty"`
	// User and Database are those of the session that ran it, and Created is when, in Unix nanoseconds.
	User     string `cbor:"5,keyasint"`
	Database string `cbor:"6,keyasint"`
	Created  int64  `cbor:"7,keyasint"`
	// UserID outlasts a change of the user's name. It is empty for the default user.
	UserID string `cbor:"20,keyasint,omitempty"`

	Paused bool `cbor:"8,keyasint,omitempty"`
	// RetryUpTo is the last commit whose failed files are to be tried again.
	RetryUpTo uint64 `cbor:"9,keyasint,omitempty"`
	// Structure is the columns of the first file, if the SELECT needed them.
	Structure string `cbor:"10,keyasint,omitempty"`
	// Origin is where a trigger's stream stood when it was made.
	Origin catalog.Position `cbor:"11,keyasint,omitzero"`

	// Version is the commit that last changed the definition.
	Version uint64 `cbor:"-"`
}

// Ledger names the definition's object, and so its ledger.
func (d *Definition) Ledger() catalog.LedgerName {
	return catalog.LedgerName{Kind: d.Kind, Name: sql.QuoteString(d.Name.Database) + d.Name.Table}
}

// Since returns when the definition was made.
func (d *Definition) Since() time.Time { return time.Unix(0, d.Created) }

// Change returns the change that stores the definition, if the stored one still has its Version.
func (d *Definition) Change() catalog.ObjectChange {
	data, _ := catalog.Marshal(d) // plain data always encodes
	return catalog.ObjectChange{Object: catalog.Object{Kind: d.Kind, Name: d.Ledger().Name, Definition: string(data), Version: d.Version}}
}

// IsCurrent reports whether a snapshot holds this very definition.
func (d *Definition) IsCurrent(snapshot *catalog.Snapshot) bool {
	object := snapshot.Object(d.Kind, d.Ledger().Name)
	return object != nil && object.Version == d.Version
}

// Find returns the pipe or trigger with a name.
func Find(snapshot *catalog.Snapshot, kind string, name catalog.Name) (*Definition, error) {
	if object := snapshot.Object(kind, (&Definition{Name: name}).Ledger().Name); object != nil {
		return decode(object)
	}
	var names []string
	for _, other := range All(snapshot, kind) {
		names = append(names, other.Name.Table)
	}
	return nil, fault.New(fault.UnknownTable, "The %s %s does not exist%s", kind, name, fault.Suggest(name.Table, slices.Values(names)))
}

// All returns the readable definitions of the kinds, each kind in order of name.
func All(snapshot *catalog.Snapshot, kinds ...string) (all []*Definition) {
	for _, kind := range kinds {
		for _, object := range snapshot.Objects(kind) {
			if d, err := decode(object); err == nil {
				all = append(all, d)
			}
		}
	}
	return all
}

func decode(object *catalog.Object) (*Definition, error) {
	d := &Definition{Version: object.Version}
	if err := catalog.Unmarshal([]byte(object.Definition), d); err != nil {
		return nil, fault.New(fault.CorruptedData, "The definition of a %s cannot be read: %w", object.Kind, err)
	}
	return d, nil
}

// parse returns a fresh copy of the definition's statement.
func parse[T sql.Statement](d *Definition) (statement T, _ error) {
	parsed, err := sql.ParseWith(d.Text, d.Parameters)
	statement, ok := parsed.(T)
	if err == nil && !ok {
		err = fault.New(fault.CorruptedData, "The definition of the %s %s is another kind of statement", d.Kind, d.Name)
	}
	return statement, err
}

// Destination returns the table that a pipe inserts into.
func (d *Definition) Destination() (catalog.Name, error) {
	create, err := parse[*sql.CreatePipe](d)
	if err != nil {
		return catalog.Name{}, err
	}
	return d.qualify(create.Insert.Table), nil
}

// qualify gives a table's name the creator's database, if it has none.
func (d *Definition) qualify(name sql.TableName) catalog.Name {
	if name.Database == "" {
		name.Database = d.Database
	}
	return catalog.Name{Database: name.Database, Table: name.Name}
}

// passingFaults are those that say nothing about the file or the message at hand.
var passingFaults = []fault.Code{
	fault.S3Error, fault.NetworkError, fault.SocketTimeout, fault.TimeoutExceeded, fault.QueryWasCancelled, fault.Aborted,
	fault.UnknownStatusOfInsert, fault.MemoryLimitExceeded, fault.NotEnoughSpace, fault.TooManyParts,
	fault.TooManySimultaneousQueries, fault.UnknownFormatVersion, fault.StdException,
}

// IsPassing reports whether the same work may succeed later.
func IsPassing(err error) bool { return slices.Contains(passingFaults, fault.CodeOf(err)) }

// Shortened cuts text that a ledger is to keep for ever.
func Shortened(text string) string {
	const longest = 1000
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
