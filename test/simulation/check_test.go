package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

// record is a statement that was sent, and what came of it.
type record struct {
	path string // of a file, whose commit is the one that the pipe's ledger gives
	statement
	answer
	process string
	// began and ended are the latest commits at those times.
	began, ended uint64
	// harmed says that its client left, or that its coordinator died.
	harmed bool
}

func (r *record) String() string {
	outcome := fmt.Sprint("commit ", r.commit)
	if r.err != nil {
		outcome = r.err.Error()
	} else if r.isQuery || r.isFile {
		outcome = fmt.Sprintf("%q", r.answer.text)
	}
	return fmt.Sprintf("[%d, %d] %s: %s: %s", r.began, r.ended, r.process, r.statement.text, outcome)
}

// isOpen reports whether nobody was told which commit has the statement, if any does.
func (r *record) isOpen() bool {
	return r.effect != nil && fault.Is(r.err, fault.UnknownStatusOfInsert)
}

// refusals are the errors of statements that do not suit the tables which they find.
var refusals = []fault.Code{
	fault.UnknownTable, fault.TableAlreadyExists, fault.HaveDependentObjects, fault.DuplicateColumn, fault.NotFoundColumnInBlock,
	fault.TypeMismatch, fault.CannotUpdateColumn, fault.IncorrectQuery,
}

// checkError refuses a failure that nothing accounts for.
func (w *world) checkError(r *record) error {
	switch code := fault.CodeOf(r.err); {
	case r.err == nil || slices.Contains(refusals, code):
	case code == fault.LogicalError || code == fault.CorruptedData:
		return fmt.Errorf("an internal error: %s", r)
	case strings.Contains(r.err.Error(), "past the retention period"):
	case r.harmed, w.stormy && (code == fault.UnknownStatusOfInsert || strings.Contains(r.err.Error(), testenv.ErrInjected.Error())):
	case w.stormy && strings.Contains(r.err.Error(), storage.ErrNotFound.Error()): // a sweep overtook it
	default:
		return fmt.Errorf("a failure with no cause (%s): %s", code.Name(), r)
	}
	return nil
}

// observation is the store after one commit.
type observation struct {
	catalog.Commit
	snapshot *catalog.Snapshot
	contents contents
}

// observe reads every table as each commit left it, from a process that has had no part in the run.
func (w *world) observe(ctx context.Context) (seen []observation, _ error) {
	bucket, reader := &hindsight{truth: w.bucket}, &process{name: "reader"}
	if err := reader.start(ctx, wiring{bucket: bucket, options: catalog.Options{ReadOnly: true}, files: w.files + "-none"}); err != nil {
		return nil, err
	}
	defer reader.stop()
	known := map[*catalog.Table][]row{}
	for number := uint64(0); number <= w.bucket.head.Load(); number++ {
		bucket.upTo.Store(number)
		snapshot, err := reader.catalog.Latest(ctx)
		if err != nil {
			return nil, err
		}
		o := observation{snapshot: snapshot, contents: contents{}}
		for o.Commit, err = range reader.catalog.History(ctx, number, number) {
			if err != nil {
				return nil, err
			}
		}
		for _, t := range snapshot.AllTables() {
			name := t.Name.Table
			if t.Kind == catalog.KindMaterializedView {
				t = snapshot.Resolve(t.Target)
			} else if strings.HasPrefix(name, ".inner") {
				continue
			}
			if _, read := known[t]; !read && t.PartCount() > 0 {
				if known[t], err = readTable(reader, name, t); err != nil {
					return nil, fmt.Errorf("table %s at commit %d: %w", name, number, err)
				}
			}
			o.contents[name] = known[t]
		}
		seen = append(seen, o)
	}
	for _, t := range reader.catalog.Current().AllTables() {
		if t.Kind == catalog.KindTable && t.PartCount() > 0 && !strings.HasPrefix(t.Name.Table, ".inner") {
			if err := reader.run("CHECK TABLE " + t.Name.Table); err != nil {
				return nil, err
			}
		}
	}
	return seen, nil
}

func readTable(reader *process, name string, t *catalog.Table) ([]row, error) {
	query := "SELECT * FROM " + name
	if t.Engine == "SummingMergeTree" {
		query += " FINAL"
	}
	got := reader.execute(reader.life, query)
	if got.err != nil {
		return nil, got.err
	}
	return parseRows(got.text)
}

// guess is one account of the commits so far.
type guess struct {
	*state
	// placed holds the open statements that it has as committed.
	placed []*record
}

// check looks for an order of the statements, within each commit, under which the model agrees with
// the store after every commit. An acknowledged statement must be in the commit that it was told of,
// a failed one in none, and an open one in at most one.
func (w *world) check(ctx context.Context) error {
	for _, r := range w.records {
		if err := w.checkError(r); err != nil {
			return err
		}
	}
	seen, err := w.observe(ctx)
	if err != nil {
		return err
	}
	guesses := []guess{{state: new(state)}}
	for _, o := range seen {
		var next []guess
		for _, earlier := range guesses {
			w.extend(earlier, o, &next)
		}
		if len(next) == 0 {
			return fmt.Errorf("no order of the statements explains commit %d %v\nbefore: %v\n after: %v", o.Number, o.Changes, guesses[0].contents(), o.contents)
		}
		guesses = w.distinct(next)
	}
	return errors.Join(w.checkTimes(seen), w.checkObjects(seen))
}

// distinct keeps one of the guesses that differ only in where they put a statement that changed nothing. They would multiply with each commit.
func (w *world) distinct(guesses []guess) (kept []guess) {
	byPlaced := map[string][]*state{}
	for _, one := range guesses {
		key := make([]byte, len(w.records))
		for _, r := range one.placed {
			key[slices.Index(w.records, r)] = 1
		}
		if others := byPlaced[string(key)]; !slices.ContainsFunc(others, one.sameHistory) {
			byPlaced[string(key)], kept = append(others, one.state), append(kept, one)
		}
	}
	return kept
}

// extend adds to found the ways in which a commit can follow from a guess.
func (w *world) extend(from guess, o observation, found *[]guess) {
	var due, open []*record
	expired, isWrite := 0, false
	for _, change := range o.Changes {
		if change.Operation == "expire" && (change.Name.Table == plain || change.Name.Table == spare) {
			expired += int(change.RowsDeleted)
		}
		isWrite = isWrite || !slices.Contains([]string{"pipe", "sweep", "move", "expire"}, change.Operation)
	}
	for _, r := range w.records {
		switch {
		case r.isOpen() && r.began < o.Number && !slices.Contains(from.placed, r) && isWrite:
			open = append(open, r)
		case r.effect != nil && !r.isOpen() && r.err == nil && r.commit == o.Number:
			due = append(due, r)
		}
	}
	start := *from.state
	start.commit, start.cutoff, start.before = o.Number, o.snapshot.Cutoff, from.state

	type step struct {
		done    uint64
		expired int
	}
	tried, all := map[step][]*state{}, slices.Concat(due, open)
	var try func(s *state, at step)
	try = func(s *state, at step) {
		if slices.ContainsFunc(tried[at], s.equal) {
			return
		}
		tried[at] = append(tried[at], s)
		if allDue := uint64(1)<<len(due) - 1; at.done&allDue == allDue && at.expired == expired && s.contents().equal(o.contents) {
			placed := slices.Clone(from.placed)
			for i, r := range open {
				if at.done&(1<<(len(due)+i)) != 0 {
					placed = append(placed, r)
				}
			}
			*found = append(*found, guess{s, placed})
		}
		for i, r := range all {
			if at.done&(1<<i) != 0 {
				continue
			}
			for _, next := range r.outcomes(s) {
				if i < len(due) || !next.equal(s) {
					try(next, step{at.done | 1<<i, at.expired})
				}
			}
		}
		if at.expired < expired {
			for _, next := range withoutAnExpiredRow(s) {
				try(next, step{at.done, at.expired + 1})
			}
		}
	}
	try(&start, step{})
}

// outcomes returns the states that the statement can lead to.
func (r *record) outcomes(s *state) (next []*state) {
	if r.table == "" {
		if fork := s.fork(); r.effect(fork, nil) {
			next = append(next, fork)
		}
		return next
	}
	for _, t := range s.tables {
		// A repeat is told of the commit that used its token, and may know the table by a later name.
		if r.token != "" && t.tokens[r.token] == s.commit && r.ended > s.commit {
			next = append(next, s)
		}
		if t.dropped != 0 || t.name != r.table && (r.isFile || t.formerly[r.table] <= r.began) {
			continue
		}
		used, repeated := t.tokens[r.token]
		if repeated {
			next = append(next, s)
		}
		if repeated && used > s.cutoff {
			continue
		}
		fork := s.fork()
		if r.token != "" {
			fork.byID(t.id).tokens[r.token] = s.commit
		}
		if r.effect(fork, fork.byID(t.id)) {
			next = append(next, fork)
		}
	}
	return next
}

func withoutAnExpiredRow(s *state) (next []*state) {
	for _, name := range []string{plain, spare} {
		for i := 0; s.named(name) != nil && i < len(s.named(name).rows); i++ {
			if isExpired(s.named(name).rows[i]) {
				fork := s.fork()
				fork.named(name).rows = slices.Delete(fork.named(name).rows, i, i+1)
				next = append(next, fork)
			}
		}
	}
	return next
}

// checkTimes verifies that each statement took effect, or saw the store, between its start and its end.
func (w *world) checkTimes(seen []observation) error {
	for _, r := range w.records {
		switch {
		case r.isFile && r.commit <= r.began:
			return fmt.Errorf("a file was never loaded, or before it was there: %s", r)
		case r.err != nil || r.isFile:
		case r.isQuery:
			rows, err := parseRows(r.answer.text)
			if err != nil || !slices.ContainsFunc(seen[r.began:r.ended+1], func(o observation) bool { return slices.Equal(o.contents[r.table], rows) }) {
				return errors.Join(err, fmt.Errorf("a query saw what no commit of its time left: %s", r))
			}
		case r.commit > r.ended || r.commit < r.began && r.token == "":
			return fmt.Errorf("a statement was told of a commit outside its time: %s", r)
		}
	}
	return nil
}

// checkObjects verifies that no sweep took what a snapshot from its cut-off on refers to.
func (w *world) checkObjects(seen []observation) error {
	for _, o := range seen {
		for key := range objectsOf(o.snapshot) {
			if at, deleted := w.bucket.deletedAt[key]; deleted && o.Number >= seen[at].snapshot.Cutoff {
				return fmt.Errorf("commit %d needs %s, which was deleted under the cut-off %d", o.Number, key, seen[at].snapshot.Cutoff)
			}
		}
	}
	return nil
}

func objectsOf(snapshot *catalog.Snapshot) map[string]bool {
	keys := map[string]bool{}
	for _, t := range snapshot.AllTables() {
		for _, part := range t.Parts() {
			for tier, key := range part.Objects() {
				if tier == catalog.Cold {
					key = coldPrefix + key
				}
				keys[key] = true
			}
		}
	}
	return keys
}
