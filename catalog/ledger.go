package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// LedgerName names the [Object], a pipe or a trigger, that a ledger belongs to. The ledger lasts
// until that is dropped, and no change to a table touches it.
type LedgerName struct {
	Kind string `cbor:"1,keyasint,omitempty"`
	Name string `cbor:"2,keyasint,omitempty"`
}

func (n LedgerName) key() string { return pairKey(n.Kind, n.Name) }

// Ledger is what one pipe or trigger has taken in. Its latest files are in the snapshot, and
// the others in sorted objects; a [LedgerReader] reads both.
type Ledger struct {
	LedgerName `cbor:"1,keyasint"`
	Position   Position `cbor:"2,keyasint,omitzero"`
	// Loaded and Failed count files and messages, and Rows the rows that were loaded.
	Loaded int64 `cbor:"3,keyasint,omitempty"`
	Failed int64 `cbor:"4,keyasint,omitempty"`
	Rows   int64 `cbor:"5,keyasint,omitempty"`
	// LastError is that of the file that failed last.
	LastError string `cbor:"6,keyasint,omitempty"`
	// Runs hold the files of the commits up to Folded, the oldest run first.
	Runs   []LedgerRun `cbor:"7,keyasint,omitempty"`
	Folded uint64      `cbor:"8,keyasint,omitempty"`

	recent tree[string, *LedgerFile]
}

// Position is how far a JetStream stream has been taken in.
type Position struct {
	Stream string `cbor:"1,keyasint,omitempty"`
	// Created, in Unix nanoseconds, tells the stream from an earlier one of its name.
	Created  int64  `cbor:"2,keyasint,omitempty"`
	Sequence uint64 `cbor:"3,keyasint,omitempty"`
	// Deferred lists the messages up to Sequence that are still to be tried again.
	Deferred []uint64 `cbor:"4,keyasint,omitempty"`
}

// Equal reports whether two positions are the same.
func (p Position) Equal(q Position) bool {
	return p.Stream == q.Stream && p.Created == q.Created && p.Sequence == q.Sequence && slices.Equal(p.Deferred, q.Deferred)
}

// LedgerFile is what became of one version of a file, or of a message that had a fault.
type LedgerFile struct {
	Path string `cbor:"1,keyasint,omitempty"`
	ETag string `cbor:"2,keyasint,omitempty"`
	// Modified is in Unix seconds.
	Modified int64 `cbor:"3,keyasint,omitempty"`
	Rows     int64 `cbor:"4,keyasint,omitempty"`
	// Error is empty if the file was loaded.
	Error string `cbor:"5,keyasint,omitempty"`
	// Skipped counts the rows that were left out, and BadRows holds the first of them.
	Skipped int64    `cbor:"6,keyasint,omitempty"`
	BadRows []BadRow `cbor:"7,keyasint,omitempty"`
	// Commit is set by the catalog.
	Commit uint64 `cbor:"8,keyasint,omitempty"`
}

// BadRow is a row that could not be read.
type BadRow struct {
	Line  int64  `cbor:"1,keyasint,omitempty"`
	Raw   string `cbor:"2,keyasint,omitempty"`
	Error string `cbor:"3,keyasint,omitempty"`
}

func compareFiles(a, b *LedgerFile) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.ETag, b.ETag))
}

// LedgerChange adds to a ledger. Its planner must have looked each file up in the transaction's
// snapshot: validation refuses only what has been entered since.
type LedgerChange struct {
	LedgerName `cbor:"1,keyasint"`
	// Files take the place of any with their path and ETag. Retried counts those that had failed.
	Files   []LedgerFile `cbor:"2,keyasint,omitempty"`
	Retried int64        `cbor:"3,keyasint,omitempty"`
	// To, if set, is the new position, and the old one must be From.
	From Position  `cbor:"4,keyasint,omitzero"`
	To   *Position `cbor:"5,keyasint,omitempty"`
	// Messages and Rows count what the move takes in besides the Files.
	Messages int64 `cbor:"6,keyasint,omitempty"`
	Rows     int64 `cbor:"7,keyasint,omitempty"`
	// Fold is made by [Catalog.FoldLedger].
	Fold *LedgerFold `cbor:"8,keyasint,omitempty"`
}

// LedgerFold puts a run in the place of the recent files as of the transaction's snapshot,
// and of all but the first Keep runs.
type LedgerFold struct {
	Run  LedgerRun `cbor:"1,keyasint"`
	Keep int       `cbor:"2,keyasint,omitempty"`
	// Folded is the ledger's when the fold was planned.
	Folded uint64 `cbor:"3,keyasint,omitempty"`
}

// Ledger returns an object's ledger, which is empty if nothing was ever entered.
func (s *Snapshot) Ledger(name LedgerName) *Ledger {
	return cmp.Or(s.ledgers.at(name.key()), &Ledger{LedgerName: name})
}

// Recent returns how many of the ledger's files are in the snapshot.
func (l *Ledger) Recent() int { return l.recent.Len() }

// EnteredSince reports whether a commit after the one given may have entered a version of the path.
func (l *Ledger) EnteredSince(path string, commit uint64) bool {
	for file := range withPrefix(&l.recent, pairKey(path, "")) {
		if file.Commit > commit {
			return true
		}
	}
	return l.Folded > commit
}

// ledgerChanged also stops a load whose pipe was paused, replaced or dropped.
func (v validation) ledgerChanged() bool {
	return slices.ContainsFunc(v.tx.Ledgers, func(c LedgerChange) bool {
		owner, ledger := v.now.Object(c.Kind, c.Name), v.now.Ledger(c.LedgerName)
		return owner == nil || v.since(owner.Version) ||
			c.To != nil && !c.From.Equal(ledger.Position) ||
			c.Fold != nil && c.Fold.Folded != ledger.Folded ||
			slices.ContainsFunc(c.Files, func(f LedgerFile) bool { return ledger.EnteredSince(f.Path, v.tx.Snapshot) })
	})
}

func (e *editor) applyLedgers() error {
	for _, change := range e.tx.Ledgers {
		ledger := *e.Ledger(change.LedgerName)
		ledger.recent = ledger.recent.fork()
		if err := ledger.fold(change.Fold, e.tx.Snapshot); err != nil {
			return err
		}
		ledger.enter(change, e.Commit)
		e.ledgers.Set(change.key(), &ledger)
	}
	for _, change := range e.tx.Objects {
		if change.Drop {
			e.ledgers.Delete(pairKey(change.Kind, change.Name))
		}
	}
	return nil
}

func (l *Ledger) enter(change LedgerChange, commit uint64) {
	l.Loaded, l.Rows, l.Failed = l.Loaded+change.Messages, l.Rows+change.Rows, l.Failed-change.Retried
	if change.To != nil {
		l.Position = *change.To
	}
	for _, file := range change.Files {
		if file.Commit = commit; file.Error == "" {
			l.Loaded, l.Rows = l.Loaded+1, l.Rows+file.Rows
		} else {
			l.Failed, l.LastError = l.Failed+1, file.Error
		}
		l.recent.Set(pairKey(file.Path, file.ETag), &file)
	}
	if l.Failed == 0 {
		l.LastError = ""
	}
}

func (l *Ledger) fold(fold *LedgerFold, upTo uint64) error {
	if fold == nil {
		return nil
	}
	if fold.Keep < 0 || fold.Keep > len(l.Runs) {
		return impossible("it keeps runs that the ledger lacks")
	}
	l.Runs, l.Folded = append(slices.Clip(l.Runs[:fold.Keep]), fold.Run), upTo
	all := l.recent.Values()
	l.recent = tree[string, *LedgerFile]{}.fork()
	for _, file := range all {
		if file.Commit > upTo {
			l.recent.Load(pairKey(file.Path, file.ETag), file)
		}
	}
	return nil
}

// storedLedger is a ledger in a checkpoint.
type storedLedger struct {
	Ledger Ledger       `cbor:"1,keyasint"`
	Recent []LedgerFile `cbor:"2,keyasint,omitempty"`
}

func (s *Snapshot) storedLedgers() (stored []storedLedger) {
	for _, ledger := range s.ledgers.all() {
		files := make([]LedgerFile, 0, ledger.Recent())
		for _, file := range ledger.recent.all() {
			files = append(files, *file)
		}
		stored = append(stored, storedLedger{*ledger, files})
	}
	return stored
}

func (s *Snapshot) restoreLedgers(all []storedLedger) {
	for _, stored := range all {
		ledger := stored.Ledger
		ledger.recent = ledger.recent.fork()
		for i, file := range stored.Recent {
			ledger.recent.Load(pairKey(file.Path, file.ETag), &stored.Recent[i])
		}
		s.ledgers.Set(ledger.key(), &ledger)
	}
}

// LedgerObjects returns the keys of the objects that the snapshot's ledgers are kept in.
func (s *Snapshot) LedgerObjects() (keys []string) {
	for _, ledger := range s.ledgers.all() {
		for _, run := range ledger.Runs {
			keys = append(keys, run.Key)
		}
	}
	return keys
}
