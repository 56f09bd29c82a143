package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testhook"
	"github.com/eskerdb/esker/storage"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 120, "how many seeds to run")
	onlyTheme = flag.String("theme", "", "the theme of every seed, instead of each in turn")
)

// logWatcher keeps the internal errors that background work can only log.
type logWatcher struct {
	slog.Handler
	mu    sync.Mutex
	found []error
}

var internalErrors = &logWatcher{Handler: slog.DiscardHandler}

func (l *logWatcher) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (l *logWatcher) Handle(_ context.Context, entry slog.Record) error {
	isInternal, text := entry.Level >= slog.LevelError, entry.Message
	for attr := range entry.Attrs {
		err, _ := attr.Value.Any().(error)
		isInternal, text = isInternal || fault.Is(err, fault.LogicalError) || fault.Is(err, fault.CorruptedData), text+" "+attr.String()
	}
	if isInternal {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.found = append(l.found, errors.New(text))
	}
	return nil
}

func (l *logWatcher) take() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := errors.Join(l.found...)
	l.found = nil
	return err
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(internalErrors))
	m.Run()
}

// warmUp makes the process's shared compressors, whose channels must belong to no bubble.
var warmUp = sync.OnceValue(func() error {
	p := &process{name: "warm"}
	if err := p.start(context.Background(), wiring{bucket: storage.NewMemory()}); err != nil {
		return err
	}
	defer p.stop()
	return p.run("CREATE TABLE t ENGINE = MergeTree ORDER BY s SETTINGS storage_policy = 'hot_and_cold' AS SELECT toString(number) AS s FROM numbers(1000)",
		"ALTER TABLE t MOVE PARTITION tuple() TO VOLUME 'cold'", "CHECK TABLE t")
})

// inBubble runs a test on a made-up clock and on one core, where goroutines mostly run in one order.
func inBubble(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	if err := warmUp(); err != nil {
		t.Fatal(err)
	}
	// The NATS client pools timers, which must not cross a bubble's edge. Two collections empty a pool.
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		test(t)
		time.Sleep(time.Minute) // for the messages still on their way
	})
}

// simulate runs a seed. The world is that of its end.
func simulate(ctx context.Context, t *testing.T, seed uint64, theme *theme, folder string) (*world, error) {
	time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
	cryptotest.SetGlobalRandom(t, seed)
	dice := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(seed, theme, filepath.Join(folder, "files"))
	w.stormy, w.retention = dice.IntN(4) > 0, pick(dice, 0, 200*time.Millisecond, time.Second)
	// A bitmap of one row takes about 18 bytes, so these send every deletion to an object, or every second, or none.
	ctx = testhook.WithInlineBytes(ctx, pick(dice, 1, 24, 0))
	// With few kinds in a seed, any two of them meet often.
	kinds := []string{theme.kinds[0]}
	for range 2 + dice.IntN(5) {
		kinds = append(kinds, pick(dice, theme.kinds...))
	}
	if err := w.begin(ctx, dice, 2+dice.IntN(3)/2, dice.IntN(3), kinds); err != nil {
		return w, w.end(ctx, err)
	}
	if w.stormy {
		w.weather.set(pick(dice, 0.005, 0.02, 0.06), nil)
	}
	const clients, rounds, statements = 4, 2, 3
	authors := make([]*author, clients)
	for i := range authors {
		authors[i] = w.author(rand.New(rand.NewPCG(seed, uint64(1+i))))
	}
	for round := range rounds {
		if round > 0 {
			time.Sleep(990*time.Millisecond + upTo(dice, 140*time.Millisecond)) // background work starts about then
		}
		var running sync.WaitGroup
		for _, au := range authors {
			running.Go(func() {
				for range statements {
					time.Sleep(latency(au.Rand))
					var patience time.Duration
					if w.stormy && au.IntN(16) == 0 {
						patience = upTo(au.Rand, 30*time.Millisecond)
					}
					w.send(w.anyCoordinator(au.Rand), w.compose(au, pick(au.Rand, kinds...)), patience)
				}
			})
		}
		if w.stormy && dice.IntN(2) == 0 {
			time.Sleep(upTo(dice, 60*time.Millisecond))
			w.harm(ctx, dice)
		}
		running.Wait()
	}
	return w, w.end(ctx, nil)
}

func themeOf(seed uint64) *theme {
	if *onlyTheme != "" {
		return themeNamed(*onlyTheme)
	}
	return &themes[seed%uint64(len(themes))]
}

func themeNamed(name string) *theme {
	return &themes[slices.IndexFunc(themes, func(th theme) bool { return th.name == name })]
}

func TestSimulation(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const mostFailures = 5
		folder, failures := t.TempDir(), 0
		var commits, statements, failed, open int
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			w, err := simulate(t.Context(), t, seed, themeOf(seed), folder)
			if err != nil {
				t.Errorf("-seed %d -seeds 1 (%s): %v\n%s", seed, w.theme.name, err, w.history())
				if failures++; failures == mostFailures {
					t.Fatalf("stopped after %d seeds", seed+1-*firstSeed)
				}
			}
			commits, statements = commits+int(w.bucket.head.Load()), statements+len(w.records)
			for _, r := range w.records {
				if r.err != nil && r.isOpen() {
					open++
				} else if r.err != nil {
					failed++
				}
			}
		}
		t.Logf("%d seeds, %d commits, %d statements, of which %d failed or were refused and %d were left open", *seeds, commits, statements, failed, open)
	})
}

// A replay can differ where the order of a map or of a select does.
func TestMostSeedsReplayExactly(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		folder, count, same := t.TempDir(), max(*seeds/10, 1), uint64(0)
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			var histories [2]string
			for i := range histories {
				w, _ := simulate(t.Context(), t, seed, themeOf(seed), folder) // TestSimulation reports failures
				for _, r := range w.records {
					histories[i] += fmt.Sprintln(r.began, r.ended, r.process, r.statement.text, r.commit, r.err == nil)
				}
			}
			if histories[0] == histories[1] {
				same++
			}
		}
		if t.Logf("%d of %d seeds gave the same history twice", same, count); same < count/2 {
			t.Fail()
		}
	})
}

func TestEachConflictRuleIsMissed(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		const mostSeeds = 1000
		folder := t.TempDir()
	rules:
		for _, test := range []struct {
			rule         catalog.Rule
			theme, kinds string
		}{
			{catalog.RuleUpsert, "keys", "insert"},
			{catalog.RuleCondition, "keys", "insert, delete, update"},
			{catalog.RuleRows, "keys", "insert, delete, update, partial upsert"},
			{catalog.RuleRetraction, "tables", "insert, create view, delete"},
			{catalog.RuleSchema, "views", "insert, create view, drop view"},
			{catalog.RuleColumnsAdded, "paths", "document"},
			{catalog.RuleWidening, "types", "document, fraction, huge integer"},
			{catalog.RuleMovedPart, "keys", "insert, move tier, delete"},
			{catalog.RuleInputGone, "keys", "insert, optimize, move tier"},
			{catalog.RuleLateDeletes, "keys", "insert, optimize, delete"},
			{catalog.RuleFoldedDeletes, "totals", "insert, optimize totals, delete totals"},
			{catalog.RuleMoveDeletes, "keys", "insert, move tier, delete"},
			{catalog.RuleCutoff, "keys", "insert, optimize, update"},
			{catalog.RuleToken, "tables", "insert with a token"},
			{catalog.RuleLedger, "totals", "drop a file"},
			{catalog.RuleAllRows, "views", "insert, create view, drop view"},
			{catalog.RuleDefinition, "columns", "add index, drop column, add column, change default"},
		} {
			focused := *themeNamed(test.theme)
			focused.kinds = list(test.kinds)
			for seed := range uint64(mostSeeds) {
				if _, err := simulate(testhook.WithoutRules(t.Context(), test.rule), t, seed, &focused, folder); err != nil {
					t.Logf("without %s, seed %d: %.110q", test.rule, seed, err)
					continue rules
				}
			}
			t.Errorf("%d seeds passed without the rule %s", mostSeeds, test.rule)
		}
	})
}
