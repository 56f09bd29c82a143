package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/eskerdb/esker/internal/testhook"
)

// outage harms a process's bucket calls: the nth from now, and if it is lasting all those after it.
type outage struct {
	nth     int
	mishap  mishap
	lasting bool
	calls   int
}

func (o *outage) deal(route) mishap {
	switch o.calls++; {
	case o.calls == o.nth:
		return o.mishap
	case o.calls > o.nth && o.lasting:
		return fails
	}
	return none
}

// Each kind of statement is run with its first bucket call harmed, then its second, and so on. The
// model then has it as wholly done if it was acknowledged, and not done at all if it failed.
func TestEachCallOfEachStatementFails(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		files, runs, done := filepath.Join(t.TempDir(), "files"), 0, map[string]bool{}
		for i := range themes {
			for _, kind := range themes[i].kinds {
				if done[kind] {
					continue
				}
				done[kind] = true
				seed, calls := workingSeed(t, &themes[i], kind, files)
				for nth := 1; nth <= calls; nth++ {
					for _, o := range []outage{{nth: nth, mishap: fails}, {nth: nth, mishap: losesReply}, {nth: nth, mishap: losesReply, lasting: true}} {
						if w, err := runThrough(t.Context(), seed, &themes[i], kind, files, &o); err != nil {
							t.Fatalf("%s, %+v: %v\n%s", kind, o, err, w.history())
						}
						runs++
					}
				}
			}
		}
		if t.Logf("%d kinds, %d runs", len(done), runs); len(done) != len(rowKinds)+len(schemaKinds)+len(quietKinds) {
			t.Error("some kind of statement is in no theme")
		}
	})
}

// workingSeed returns a seed under which a kind of statement has work to do, and how many calls that takes.
func workingSeed(t *testing.T, theme *theme, kind, files string) (seed uint64, calls int) {
	for seed := range uint64(200) {
		var fair outage
		w, err := runThrough(t.Context(), seed, theme, kind, files, &fair)
		if err != nil {
			t.Fatalf("%s: %v\n%s", kind, err, w.history())
		}
		if last := w.records[len(w.records)-1]; last.kind == kind && last.err == nil && (last.commit > last.began || last.isFile || last.isQuery && fair.calls > 1) {
			return seed, fair.calls
		}
	}
	t.Fatalf("no seed gives %q anything to do", kind)
	return 0, 0
}

// needs holds what must come before some kinds of statement.
var needs = map[string][]string{
	"apply mask": {"delete"}, "add column": {"drop column"}, "undrop": {"drop table"}, "replace partition": {"move partition", "insert"},
	"create ordinary view": {"drop ordinary view"}, "delete totals": {"insert"}, "optimize totals": {"insert"},
}

func runThrough(ctx context.Context, seed uint64, theme *theme, kind, files string, o *outage) (*world, error) {
	dice, w := rand.New(rand.NewPCG(seed, 0)), newWorld(seed, theme, files)
	w.stormy, ctx = true, testhook.WithInlineBytes(ctx, 1) // so that bitmaps take calls too
	if err := w.begin(ctx, dice, 1, 0, []string{kind}); err != nil {
		return w, w.end(ctx, err)
	}
	au := w.author(dice)
	for _, earlier := range slices.Concat(theme.kinds[:1], needs[kind]) {
		if r := w.send(w.coordinators[0], w.compose(au, earlier), 0); r.err != nil {
			return w, w.end(ctx, fmt.Errorf("could not prepare: %s", r))
		}
	}
	w.weather.set(0, o.deal)
	if r := w.send(w.coordinators[0], w.compose(au, kind), 0); r.isFile {
		_ = sleep(ctx, longestStall) // the pipe's calls come later
	}
	return w, w.end(ctx, nil)
}
