package write_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/testenv"
)

type step func(*node) (uint64, error)

func upsert(rows string) step  { return func(n *node) (uint64, error) { return n.values(rows) } }
func remove(where string) step { return func(n *node) (uint64, error) { return n.delete(where) } }

func inTurn(steps ...step) step {
	return func(n *node) (commit uint64, err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			commit, err = steps[i](n)
		}
		return commit, err
	}
}

func truncate(n *node) (uint64, error) {
	return n.Truncate(context.Background(), n.statement(), n.table().ID)
}

var merging = (*node).mergeOnce

// In each race the first statement plans, the second commits on another node, and the first commits.
// The table begins with the parts (1, 2) and (3, 4), all at version 5.
var races = []struct {
	name          string
	first, second step
	want          string
	// rule is what makes the outcome right.
	rule catalog.Rule
}{
	{"two upserts of one new key", upsert("(9,1,0,0,'first')"), upsert("(9,1,0,1,'second')"), "a b c d first", catalog.RuleUpsert},
	{"an upsert and a newer one", upsert("(9,1,0,0,'first')"), upsert("(9,2,0,0,'second')"), "a b c d second", catalog.RuleUpsert},
	{"an upsert and a newer tombstone", upsert("(9,6,0,0,'first')"), upsert("(9,7,1,0,'')"), "a b c d", catalog.RuleUpsert},
	{"an upsert and a merged upsert", upsert("(9,1,0,0,'first')"), inTurn(upsert("(9,2,0,0,'second')"), merging), "a b c d second", catalog.RuleUpsert},
	{"a losing upsert and a delete of the winner", upsert("(1,4,0,0,'old')"), remove("k = 1"), "old b c d", catalog.RuleRows},
	{"a losing upsert and a truncate", upsert("(1,4,0,0,'old')"), truncate, "old", catalog.RuleRows},
	{"an upsert and a delete of what it replaces", upsert("(1,6,0,0,'new')"), remove("k = 1"), "new b c d", catalog.RuleRows},
	{"an upsert and a merge", upsert("(1,6,0,0,'new')"), merging, "new b c d", catalog.RuleRows},
	{"two deletes of one row", remove("k <= 1"), remove("k = 1"), "b c d", catalog.RuleRows},
	{"a delete and a merge", remove("k IN (1, 3)"), merging, "b d", catalog.RuleRows},
	{"a delete and an insert", remove("k % 2 = 1"), upsert("(7,1,0,0,'x'), (8,1,0,0,'y')"), "b d y", catalog.RuleCondition},
	{"a merge and a delete", merging, remove("k = 3"), "a b d", catalog.RuleLateDeletes},
	{"a merge and an upsert", merging, upsert("(3,6,0,0,'new')"), "a b new d", catalog.RuleLateDeletes},
	{"a merge and a tombstone", merging, upsert("(3,6,1,0,'')"), "a b d", catalog.RuleLateDeletes},
	{"two merges", merging, merging, "a b c d", catalog.RuleInputGone},
	{"a merge and a delete of every row", merging, remove("1"), "", catalog.RuleInputGone},
	{"a merge and a truncate", merging, truncate, "", catalog.RuleInputGone},
}

// labels returns the column s of a keyed table, in order of key.
func (n *node) labels() (labels string) {
	rows := sorted(n.rows(false))
	for i, quoted := 0, false; i < len(rows); i++ {
		if rows[i] == '\'' {
			quoted = !quoted
		} else if quoted || rows[i] == ' ' {
			labels += rows[i : i+1]
		}
	}
	return labels
}

func twoParts(t *testing.T, disabled ...catalog.Rule) (a, b *node) {
	a, b = pair(t, keyed(), disabled...)
	a.insert("(1,5,0,0,'a'), (2,5,0,0,'b')", "(3,5,0,0,'c'), (4,5,0,0,'d')")
	return a, b
}

func TestRaces(t *testing.T) {
	for _, race := range races {
		t.Run(race.name, func(t *testing.T) {
			run := func(disabled ...catalog.Rule) error {
				a, b := twoParts(t, disabled...)
				raced := false
				a.after(planning, func() { b.ok(race.second(b)); raced = true })
				if _, err := race.first(a); err != nil {
					return err
				}
				if got := b.labels(); got != race.want || !raced {
					return fmt.Errorf("the table holds %q, want %q; raced: %v", got, race.want, raced)
				}
				_, err := b.check()
				return err
			}
			if err := run(); err != nil {
				t.Error(err)
			}
			if run(race.rule) == nil {
				t.Errorf("the outcome is right even without the rule %s, so the race was not forced", race.rule)
			}
		})
	}
}

func TestSentBackSearchesOnlyWhatItFoundAndWhatIsNew(t *testing.T) {
	a, b := twoParts(t)
	var searched []catalog.PartID
	a.after(planning, func() {
		b.insert("(2,6,0,0,'second')")
		a.setHook(func(j *job.Job) { searched = table.IDs(j.Resolve.Earlier.Among(a.table())) })
	})
	a.insert("(0,6,0,0,'zero'), (2,6,0,0,'first'), (9,6,0,0,'nine')")
	if a.setHook(nil); fmt.Sprint(searched) != "[3 1]" || a.labels() != "zero a first c d nine" {
		t.Errorf("searched the parts %v, and left %q", searched, a.labels())
	}
}

func TestMergeIsNotWrittenAgainForLateDeletes(t *testing.T) {
	a, b := twoParts(t)
	a.after(planning, func() { b.ok(b.delete("k = 2")) })
	uploads := a.bucket.Count(testenv.Upload, catalog.PartPrefix)
	a.ok(a.mergeOnce())
	if parts := a.table().Parts(); uploads.Load() != 1 || len(parts) != 1 || parts[0].Mask.DeletedRows != 1 {
		t.Errorf("%d uploads left the parts %+v", uploads.Load(), parts)
	}
}

func TestSlowUpsertFinishesAmongQuickOnes(t *testing.T) {
	a, b := twoParts(t)
	attempts, heldBack := 0, make(chan struct{})
	a.setHook(func(j *job.Job) {
		if j.Resolve == nil {
			return
		}
		if attempts++; attempts <= 2 {
			b.insert("(1,5,0,0,'quick')")
			return
		}
		// The slow one now has a claim, and a quick one that has planned must wait for it.
		planned := make(chan struct{})
		b.after(planning, func() { close(planned) })
		go func() { b.insert("(1,5,0,0,'last')"); close(heldBack) }()
		<-planned
	})
	a.insert("(1,5,0,0,'slow'), (2,5,0,0,'slow')")
	<-heldBack
	if got := a.labels(); attempts != 3 || got != "last slow c d" {
		t.Errorf("%d attempts left %q", attempts, got)
	}
}

func TestMergeOfDroppedTable(t *testing.T) {
	a, b := twoParts(t)
	a.after(planning, b.drop)
	if a.ok(a.mergeOnce()); a.table() != nil {
		t.Error("the table is back")
	}
}

func TestInsertIntoDroppedTable(t *testing.T) {
	a, b := twoParts(t)
	a.after(staging, b.drop)
	a.refused(fault.UnknownTable, "dropped")(a.values("(1,9,0,0,'x')"))
}

func TestMergeOfOnlyTombstonesKeepsThem(t *testing.T) {
	a, _ := pair(t, keyed())
	a.insert("(1,5,1,0,'')", "(2,5,1,0,'')")
	a.ok(a.optimize())
	a.insert("(1,4,0,0,'late'), (2,5,0,0,'tie')")
	a.expect("(2,5,0,0,'tie')")
}

func TestOldSnapshotKeepsItsPartsAndBitmaps(t *testing.T) {
	a, b := twoParts(t)
	a.insert("(1,6,0,0,'new')")
	pinned := a.statement()
	b.ok(inTurn(upsert("(1,7,0,0,'newer'), (3,7,0,0,'newer')"), merging)(b))
	a.ok(a.Check(t.Context(), pinned, a.table().ID, table.Selection{}))
	if rows := pinned.Snapshot.Table(name).LiveRows(); rows != 4 {
		t.Errorf("the old snapshot has %d rows", rows)
	}
}

func TestLostReplyToCommit(t *testing.T) {
	a, b := pair(t, plain("k UInt8"))
	a.bucket.Once(testenv.Create, "log/", testenv.LoseReply)
	a.insert("(1), (2)")
	b.expect("(1) (2)")
}

func TestFailedUploadWritesNothing(t *testing.T) {
	a, b := twoParts(t)
	a.bucket.Once(testenv.Upload, catalog.PartPrefix, testenv.LoseReply)
	if _, err := a.values("(1,9,0,0,'x'), (2,9,0,1,'y')"); err == nil || b.labels() != "a b c d" {
		t.Errorf("got %v, and the table holds %q", err, b.labels())
	}
}

// sweep commits a cut-off at the present, and deletes what that allows if it is to collect.
func (n *node) sweep(collect bool) {
	ctx := context.Background()
	n.define(func(tx *catalog.Transaction) { tx.CreateDatabases = []catalog.Database{{Name: "later"}} })
	n.define(func(tx *catalog.Transaction) { tx.Cutoff = tx.Snapshot })
	garbage := must(n.catalog.Garbage(ctx))
	for object := range n.bucket.List(ctx, catalog.PartPrefix, "") {
		if collect && garbage.Contains(object.Key) {
			must(0, n.bucket.Delete(ctx, object.Key))
		}
	}
}

func TestCutOffBetweenUploadAndCommit(t *testing.T) {
	const query = "SELECT 1, 6, 0, 0, 'new'"
	for label, test := range map[string]struct {
		statement step
		collect   bool
		want      string
	}{
		"a small insert is written again": {upsert("(1,6,0,0,'new')"), true, "new b c d"},
		"a merge is written again":        {merging, true, "a b c d"},
		"a select's parts are copied":     {func(n *node) (uint64, error) { return n.insertSelect(query) }, false, "new b c d"},
	} {
		t.Run(label, func(t *testing.T) {
			a, b := twoParts(t)
			a.after(planning, func() { b.sweep(test.collect) })
			a.ok(test.statement(a))
			garbage := must(a.catalog.Garbage(t.Context()))
			for _, p := range a.table().Parts() {
				if first, _ := catalog.FirstSnapshotOf(p.Key); garbage.Contains(p.Key) || p.Added > 5 && first < a.catalog.Current().Cutoff {
					t.Errorf("part %s was committed after a cut-off that allows deleting it", p.Key)
				}
			}
			if b.ok(b.check()); b.labels() != test.want {
				t.Errorf("the table holds %q", b.labels())
			}
		})
	}
	t.Run("a select whose parts are swept fails", func(t *testing.T) {
		a, b := twoParts(t)
		a.after(staging, func() { b.sweep(true); must(a.catalog.Latest(t.Context())) })
		if _, err := a.insertSelect(query); err == nil || b.labels() != "a b c d" {
			t.Errorf("got %v, and the table holds %q", err, b.labels())
		}
	})
}

func TestSchemaChangeDuringInsert(t *testing.T) {
	retype := func(d *catalog.Definition) { d.Columns[1].Type = "Int64" }
	for _, known := range []bool{false, true} {
		a, b := pair(t, plain("k UInt8, s String"))
		alter := func(change func(*catalog.Definition)) func() {
			return func() {
				if b.alter(change); known {
					must(a.catalog.Latest(t.Context()))
				}
			}
		}
		a.after(staging, alter(retype))
		a.refused(fault.CannotParseText, "column s")(a.insertSelect("SELECT 1, 'text'"))
		a.after(staging, alter(func(d *catalog.Definition) { d.Columns[1].Type = "Float64" }))
		a.ok(a.insertSelect("SELECT 2, 7"))
		a.after(staging, alter(func(d *catalog.Definition) { d.Columns = append(d.Columns, columns("n UInt8 DEFAULT k + 1")...) }))
		a.insert("(3, 0.5)")
		b.expect("(2,7,3) (3,0.5,4)")
	}
}

func TestKeyIndexSurvivesSchemaChanges(t *testing.T) {
	a, b := twoParts(t)
	b.alter(func(d *catalog.Definition) { d.Columns = append(columns("z String DEFAULT upper(s)"), d.Columns...) })
	a.insert("('new',1,6,0,0,'a'), ('old',2,4,0,0,'b')")
	const want = "('B',2,5,0,0,'b') ('C',3,5,0,0,'c') ('D',4,5,0,0,'d') ('new',1,6,0,0,'a')"
	a.expect(want)
	a.ok(a.optimize())
	b.alter(func(d *catalog.Definition) { d.Columns[0].Default = "'changed'" })
	a.expect(want)
}
