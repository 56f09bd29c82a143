package catalog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

// bubble runs a test on a fake clock, where synctest.Wait lets every goroutine run until it blocks.
func bubble(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, Options{})) })
}

func TestLoneCommitIsOnePutWithNoDelay(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		requests, began := f.faulty.Count(testenv.AnyOp, ""), time.Now()
		for range 2 * longestStreak {
			f.accept(plain(f))
		}
		if requests.Load() != 2*longestStreak || time.Since(began) > 0 {
			t.Errorf("%d requests took %v", requests.Load(), time.Since(began))
		}
	})
}

func TestWaitingCommitsShareAnEntry(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		arrived, release := f.faulty.Hold(testenv.Create, logPrefix)
		go f.accept(plain(f))
		<-arrived
		for range 20 {
			go f.accept(plain(f))
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := f.Commit(ctx, plain(f)); !fault.Is(err, fault.QueryWasCancelled) {
			t.Errorf("a commit cancelled in the queue gave %v", err)
		}
		release()
		synctest.Wait()
		if f.Current().Commit != 3 || f.current().PartCount() != 23 {
			t.Errorf("%d parts at commit %d", f.current().PartCount(), f.Current().Commit)
		}
	})
}

func TestUnclearRepliesCommitOnce(t *testing.T) {
	for name, inject := range map[string]func(f *fixture){
		"request lost": func(f *fixture) { f.faulty.Once(testenv.Create, logPrefix, testenv.Fail) },
		"reply lost":   func(f *fixture) { f.faulty.Once(testenv.Create, logPrefix, testenv.LoseReply) },
		"reply and read-back lost": func(f *fixture) {
			f.faulty.Once(testenv.Create, logPrefix, testenv.LoseReply)
			f.faulty.Once(testenv.Get, logPrefix, testenv.Fail)
		},
		"the client's retry meets its own write": func(f *fixture) {
			f.faulty.Once(testenv.Create, logPrefix, func(_ context.Context, _ string, send func() error) error {
				ok(t, send())
				return storage.ErrExists
			})
		},
		"lands after the read-back": func(f *fixture) {
			f.faulty.Once(testenv.Create, logPrefix, func(_ context.Context, _ string, late func() error) error {
				f.faulty.Once(testenv.Get, logPrefix, func(_ context.Context, _ string, send func() error) error {
					return errors.Join(send(), late())
				})
				return testenv.ErrInjected
			})
		},
	} {
		f := newFixture(t, Options{})
		inject(f)
		f.accept(plain(f))
		if got := f.rival(Options{}); got.current().PartCount() != 3 || got.Current().Commit != 2 {
			t.Errorf("%s: %d parts at commit %d", name, got.current().PartCount(), got.Current().Commit)
		}
	}
}

func TestOutageLeavesTheOutcomeUnknownAndTheCatalogSound(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		heal := f.faulty.On(testenv.Create|testenv.Get, logPrefix, testenv.LoseReply)
		if _, err := f.Commit(t.Context(), withToken(f)); !fault.Is(err, fault.UnknownStatusOfInsert) {
			t.Errorf("got %v", err)
		}
		heal()
		if result, err := f.Commit(t.Context(), withToken(f)); err != nil || result.Outcome != Duplicate || f.current().PartCount() != 3 {
			t.Errorf("the retry was %v, with the error %v", result.Outcome, err)
		}
	})
}

func TestRefusalDoesNotRestOnAnEntryThatLost(t *testing.T) {
	f := newFixture(t, Options{})
	batch := []*request{{tx: withToken.depending(Dependencies{AllRows: true})(f), done: make(chan struct{})}, {tx: withToken(f), done: make(chan struct{})}}
	rival := f.rival(Options{})
	rival.accept(plain(rival))
	f.requeue(batch)
	f.drainQueue()
	if first, second := batch[0].result.Outcome, batch[1].result.Outcome; first != SentBack || second != Accepted {
		t.Errorf("the outcomes are %v and %v", first, second)
	}
}

func TestLatestSharesAReadButNotOneAlreadyBegun(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		rival, answered := f.rival(Options{}), make(chan struct{})
		f.faulty.Once(testenv.Get, logPrefix, func(_ context.Context, _ string, send func() error) error {
			defer func() { <-answered }()
			return send()
		})
		latest := func(want uint64) {
			if s, err := f.Latest(t.Context()); err != nil || s.Commit < want {
				t.Errorf("a snapshot before %d, with the error %v", want, err)
			}
		}
		go latest(1)
		synctest.Wait()
		acknowledged := rival.accept(plain(rival)).Commit
		requests := f.faulty.Count(testenv.AnyOp, "")
		for range 10 {
			go latest(acknowledged)
		}
		synctest.Wait()
		close(answered)
		synctest.Wait()
		latest(acknowledged)
		if requests.Load() != 3 {
			t.Errorf("%d requests, not two for the new entry and one for none", requests.Load())
		}
	})
}

// increment adds one to a counter kept in an object, and adds a part in the same commit.
func (f *fixture) increment(_ context.Context, a Attempt) (*Transaction, error) {
	counter := Object{Kind: "counter", Definition: "0"}
	if old := a.Snapshot.Object("counter", ""); old != nil {
		counter = *old
	}
	n, err := strconv.Atoi(counter.Definition)
	counter.Definition = strconv.Itoa(n + 1)
	tx := a.Begin("increment")
	tx.Objects = []ObjectChange{{Object: counter}}
	tx.Write(f.table).Add = []Part{f.part("a", "a")}
	return tx, err
}

func TestRacingCatalogsLoseAndDoubleNothing(t *testing.T) {
	const processes, clients, rounds = 3, 3, 15
	bubble(t, func(t *testing.T, first *fixture) {
		var wg sync.WaitGroup
		var all []*fixture
		for i := range processes {
			f := first.rival(Options{CheckpointEvery: 16})
			all = append(all, f)
			f.faulty.On(testenv.AnyOp, "", testenv.Delay(time.Duration(10+i)*time.Millisecond))
			creates := f.faulty.Count(testenv.Create, logPrefix)
			f.faulty.On(testenv.Create, logPrefix, func(ctx context.Context, key string, send func() error) error {
				if creates.Load()%5 == 0 {
					return testenv.LoseReply(ctx, key, send)
				}
				return send()
			})
			for range clients {
				wg.Go(func() {
					for range rounds {
						if result, err := f.Run(t.Context(), f.Current(), f.increment); err != nil || result.Outcome != Accepted {
							t.Errorf("%v, with the error %v", result.Outcome, err)
						}
					}
				})
			}
		}
		wg.Wait()
		restarted := first.rival(Options{})
		for _, f := range all {
			latest, err := f.Latest(t.Context())
			ok(t, err)
			sameState(t, latest, restarted.Current())
		}
		const total = processes * clients * rounds
		s := restarted.Current()
		if counter := s.Object("counter", "").Definition; counter != fmt.Sprint(total) || restarted.current().PartCount() != 2+total || len(s.claims) > 0 {
			t.Errorf("the counter is %s, with %d parts and %d claims", counter, restarted.current().PartCount(), len(s.claims))
		}
	})
}

// keepBusy commits from several goroutines until the returned function is called.
func (f *fixture) keepBusy(p plan) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			for sleep(ctx, time.Duration(i)*time.Millisecond) == nil {
				if _, err := f.Commit(ctx, p(f)); err != nil && ctx.Err() == nil {
					f.t.Error(err)
				}
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}

func TestSlowUpsertFinishesAmongQuickOnes(t *testing.T) {
	bubble(t, func(t *testing.T, f *fixture) {
		const timeout = time.Second
		slow, quick := f.rival(Options{ClaimTimeout: timeout}), f.rival(Options{ClaimTimeout: timeout})
		slow.faulty.On(testenv.AnyOp, "", testenv.Delay(20*time.Millisecond))
		quick.faulty.On(testenv.AnyOp, "", testenv.Delay(20*time.Millisecond))
		defer quick.keepBusy(plain)()
		ctx, cancel := context.WithTimeout(t.Context(), 30*timeout)
		defer cancel()
		attempts := 0
		result, err := slow.Run(ctx, slow.Current(), func(_ context.Context, a Attempt) (*Transaction, error) {
			attempts++
			time.Sleep(2 * timeout)
			tx := a.Begin("upsert")
			tx.Writes = slow.upsert("x", "y").Writes
			return tx, nil
		})
		if err != nil || result.Outcome != Accepted || attempts != triesBeforeClaim+1 {
			t.Errorf("%v after %d attempts, with the error %v", result.Outcome, attempts, err)
		}
	})
}

func TestClaimHoldsBackItsTableAndCutoffsUntilStale(t *testing.T) {
	for name, test := range map[string]struct {
		plan     plan
		disabled []Rule
		held     bool
	}{
		"write":         {plain, nil, true},
		"cut-off":       {cutoff, nil, true},
		"another table": {create("u"), nil, false},
		"no rule":       {plain, []Rule{RuleClaim}, false},
	} {
		bubble(t, func(t *testing.T, dead *fixture) {
			claim := dead.begin()
			claim.Claim = []TableID{dead.table}
			dead.accept(claim)
			f, began := dead.rival(Options{disabledRules: test.disabled}), time.Now()
			s := f.accept(test.plan(f))
			if held := time.Since(began) > f.options.ClaimTimeout; held != test.held || held != (len(s.claims) == 0) {
				t.Errorf("%s: waited %v and left %d claims", name, time.Since(began), len(s.claims))
			}
		})
	}
}

func TestRunStartsAgainAfterACutoffAndReleasesItsClaimOnFailure(t *testing.T) {
	f := newFixture(t, Options{})
	var seen []Attempt
	_, err := f.Run(t.Context(), f.Current(), func(_ context.Context, a Attempt) (*Transaction, error) {
		seen = append(seen, a)
		tx := f.upsert("x", "y")
		tx.First = a.First
		switch len(seen) {
		case 1:
			f.accept(plain(f))
		case 2:
			f.accept(f.cutoff())
		default:
			return nil, testenv.ErrInjected
		}
		return tx, nil
	})
	if !errors.Is(err, testenv.ErrInjected) || len(seen[2].Snapshot.claims) != 1 || len(f.Current().claims) != 0 {
		t.Errorf("got %v, leaving %d claims", err, len(f.Current().claims))
	}
	if seen[1].Outcome != SentBack || seen[1].First != 1 || seen[2].Outcome != StartAgain || seen[2].First < f.Current().Cutoff {
		t.Errorf("the attempts were %+v", seen)
	}
}
