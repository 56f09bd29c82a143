package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/catalog"
)

// world is one cluster, from its empty bucket to its check.
type world struct {
	theme   *theme
	weather *weather
	bucket  *truth
	broker  *broker
	// files is the folder that the pipe watches.
	files     string
	retention time.Duration
	// stormy says that calls fail and that processes are harmed.
	stormy bool
	// first is the commit after which all the tables existed.
	first uint64
	// strays are the writes that are yet to land, and the processes that are yet to end.
	strays sync.WaitGroup

	mu                    sync.Mutex
	coordinators, workers []*process
	records               []*record
}

func newWorld(seed uint64, theme *theme, files string) *world {
	weather := &weather{seed: seed, dice: map[route]*rand.Rand{}}
	return &world{theme: theme, weather: weather, bucket: newTruth(), broker: newBroker(weather), files: files}
}

func (w *world) launch(ctx context.Context, name string) (*process, error) {
	p := &process{name: name}
	return p, p.start(ctx, wiring{
		bucket: w.reach(p), broker: w.broker, files: w.files, retention: w.retention, isWorker: strings.HasPrefix(name, "worker"),
		options: catalog.Options{CheckpointEvery: 25, ClaimTimeout: 600 * time.Millisecond},
	})
}

// begin starts the processes and creates the theme's tables.
func (w *world) begin(ctx context.Context, dice *rand.Rand, coordinators, workers int, kinds []string) error {
	for i := range coordinators + workers {
		role, group := "coordinator", &w.coordinators
		if i >= coordinators {
			role, group = "worker", &w.workers
		}
		p, err := w.launch(ctx, fmt.Sprint(role, i))
		if err != nil {
			return err
		}
		*group = append(*group, p)
	}
	au := w.author(dice)
	statements := w.theme.prepare(au)
	if slices.Contains(kinds, "drop a file") {
		if err := os.Mkdir(w.files, 0o700); err != nil {
			return err
		}
		statements = append(statements, statement{text: "CREATE PIPE drops SETTINGS poll_interval = 0.25, still_seconds = 0 AS INSERT INTO " +
			au.tables[0] + " SELECT * FROM file('*.jsonl')"})
	}
	for _, st := range statements {
		if r := w.send(w.coordinators[0], st, 0); r.err != nil {
			return fmt.Errorf("could not prepare: %s", r)
		}
	}
	w.first = w.bucket.head.Load()
	return nil
}

func (w *world) author(dice *rand.Rand) *author { return &author{Rand: dice, tables: w.theme.tables} }

func (w *world) compose(au *author, kind string) statement {
	au.head, au.first = w.bucket.head.Load(), w.first
	return au.write(kind)
}

// send runs a statement for a client that, unless its patience is zero, leaves after that long.
func (w *world) send(p *process, st statement, patience time.Duration) *record {
	r := &record{statement: st, process: p.name, began: w.bucket.head.Load()}
	w.mu.Lock()
	w.records = append(w.records, r)
	number := len(w.records)
	w.mu.Unlock()
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	if patience > 0 {
		defer time.AfterFunc(patience, cancel).Stop()
	}
	if st.isFile {
		r.path = fmt.Sprint(number, ".jsonl")
		r.err = os.WriteFile(filepath.Join(w.files, r.path), []byte(st.text), 0o600)
	} else {
		r.answer = p.execute(ctx, st.text)
	}
	r.ended, r.harmed = w.bucket.head.Load(), ctx.Err() != nil || p.dead.Load()
	return r
}

func (w *world) anyCoordinator(dice *rand.Rand) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return pick(dice, w.coordinators...)
}

// harm freezes a process for a while, or kills it and starts another in its place.
func (w *world) harm(ctx context.Context, dice *rand.Rand) {
	group := w.coordinators
	if len(w.workers) > 0 && dice.IntN(2) == 0 {
		group = w.workers
	}
	at := dice.IntN(len(group))
	victim := group[at]
	if dice.IntN(2) == 0 {
		victim.frozenUntil.Store(time.Now().Add(upTo(dice, longestStall)).UnixNano())
		return
	}
	victim.dead.Store(true)
	w.strays.Go(victim.stop)
	for {
		if p, err := w.launch(ctx, victim.name); err == nil {
			w.mu.Lock()
			group[at] = p
			w.mu.Unlock()
			return
		}
	}
}

// settle waits, in fair weather, for the files to be loaded and for the sweep to take all garbage.
func (w *world) settle(ctx context.Context) error {
	w.weather.set(0, nil)
	observer, err := catalog.Open(ctx, w.bucket, catalog.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer observer.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := w.unsettled(ctx, observer); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (w *world) unsettled(ctx context.Context, observer *catalog.Catalog) error {
	snapshot, err := observer.Latest(ctx)
	if err != nil {
		return err
	}
	files := 0
	for _, r := range w.records {
		if r.isFile {
			files++
		}
	}
	for _, pipe := range snapshot.Objects("pipe") {
		for file, err := range observer.ReadLedger(snapshot.Ledger(catalog.LedgerName{Kind: pipe.Kind, Name: pipe.Name})).All(ctx) {
			if files--; err != nil || file.Error != "" {
				return errors.Join(err, fmt.Errorf("the pipe gave up on a sound file: %v", file))
			}
			w.records[slices.IndexFunc(w.records, func(r *record) bool { return r.path == file.Path })].commit = file.Commit
		}
	}
	if files > 0 {
		return errors.New("the pipe has stopped loading")
	}
	if w.retention == 0 {
		return nil
	}
	needed := objectsOf(snapshot)
	for _, prefix := range []string{catalog.PartPrefix, catalog.BitmapPrefix, coldPrefix + catalog.PartPrefix} {
		for object, err := range w.bucket.List(ctx, prefix, "") {
			if err != nil || !needed[object.Key] {
				return errors.Join(err, fmt.Errorf("no sweep takes the orphan %s", object.Key))
			}
		}
	}
	return nil
}

// end stops every process, and checks the history unless there has been a failure.
func (w *world) end(ctx context.Context, failure error) error {
	if failure == nil {
		failure = w.settle(ctx)
	}
	for _, p := range slices.Concat(w.coordinators, w.workers) {
		if again := p.catalog.Answered(catalog.PlanAgain); w.theme.steady && again > 0 && !slices.ContainsFunc(w.records, func(r *record) bool { return r.isFile }) {
			failure = errors.Join(failure, fmt.Errorf("%s planned %d transactions again for no reason", p.name, again))
		}
		p.stop()
	}
	w.strays.Wait()
	if failure = errors.Join(failure, internalErrors.take(), os.RemoveAll(w.files)); failure == nil {
		failure = w.check(ctx)
	}
	return failure
}

// history lists the statements in the order they were sent.
func (w *world) history() string {
	var text strings.Builder
	for _, r := range w.records {
		fmt.Fprintln(&text, r)
	}
	return text.String()
}
