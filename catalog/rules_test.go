package catalog

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/fault"
)

type plan func(*fixture) *Transaction

func (p plan) with(edit func(*Transaction)) plan {
	return func(f *fixture) *Transaction {
		tx := p(f)
		edit(tx)
		return tx
	}
}

func (p plan) depending(d Dependencies) plan {
	return p.with(func(tx *Transaction) { tx.Writes[0].Depends = d })
}

func insert(least, greatest string) plan {
	return func(f *fixture) *Transaction { return f.insert(least, greatest) }
}

func upsert(least, greatest string) plan {
	return func(f *fixture) *Transaction { return f.upsert(least, greatest) }
}

func deleteRows(rows ...uint32) plan {
	return func(f *fixture) *Transaction { return f.delete(1, rows...) }
}

func merge(inputs ...PartID) plan { return func(f *fixture) *Transaction { return f.merge(inputs...) } }

func alter(edit func(*Definition)) plan {
	return func(f *fixture) *Transaction { return f.alter(edit) }
}

func addPaths(columnType string, paths ...string) plan {
	return func(f *fixture) *Transaction { return f.addPaths(columnType, paths...) }
}

func create(name string) plan {
	return func(f *fixture) *Transaction { return f.create(name, definition()) }
}

var (
	move       plan = func(f *fixture) *Transaction { return f.move(1) }
	cutoff     plan = (*fixture).cutoff
	drop       plan = func(f *fixture) *Transaction { return f.change(TableChange{Action: Drop, Table: f.table}) }
	removePart plan = func(f *fixture) *Transaction { return f.write(func(w *Write) { w.Remove = []PartID{1} }) }
	rename     plan = func(f *fixture) *Transaction {
		return f.change(TableChange{Action: Rename, Table: f.table, Name: Name{DefaultDatabase, "u"}})
	}
	viewFrom plan = func(f *fixture) *Transaction {
		return f.create("view", &Definition{Kind: KindMaterializedView, Source: TableRef{Name: tableName}})
	}
	viewInto plan = func(f *fixture) *Transaction {
		return f.create("view", &Definition{Kind: KindMaterializedView, Target: TableRef{ID: f.table}})
	}

	plain     = insert("x", "y")
	lostTo    = plain.depending(Dependencies{Rows: []RowSet{NewRowSet(1, roaring.BitmapOf(5))}})
	condition = deleteRows(1).depending(Dependencies{Searched: &Scope{Keys: keys("a", "c")}})
	retract   = deleteRows(5).depending(Dependencies{Retraction: true})
	expire    = removePart.depending(Dependencies{Expiry: true})
	fold      = merge(1, 2).with(func(tx *Transaction) { tx.Merges[0].Folding = true })
	widen     = plain.with(func(tx *Transaction) { tx.Writes[0].Widen = []Column{{ID: 2, Type: "Float64"}} })
	withToken = plain.with(func(tx *Transaction) { tx.Tokens = []Token{{tx.Writes[0].Table, "\xff"}} })
	setObject = plain.with(func(tx *Transaction) { tx.Objects = []ObjectChange{{Object: Object{Kind: "function", Name: "f"}}} })
	retype    = alter(func(d *Definition) { d.Columns[1].Type = "String" })
)

// In each race one transaction is planned, others are planned and committed, and the first commits.
var races = []struct {
	name    string
	planned plan
	since   []plan
	outcome Outcome
	rule    Rule
}{
	{"inserts", plain, []plan{plain}, Accepted, ""},
	{"upserts of one new key", upsert("x", "x"), []plan{upsert("x", "x")}, SentBack, RuleUpsert},
	{"upserts of other keys", upsert("x", "x"), []plan{upsert("y", "z")}, Accepted, ""},
	{"upsert in another partition", plain.depending(Dependencies{Probed: &Scope{Partitions: []string{"2025"}}}), []plan{plain}, Accepted, ""},
	{"upsert, rival merged away", upsert("x", "x"), []plan{upsert("x", "x"), merge(2, 3)}, SentBack, RuleUpsert},
	{"upsert, old parts merged", upsert("x", "x"), []plan{merge(1, 2)}, Accepted, ""},
	{"condition, insert inside", condition, []plan{insert("c", "d")}, SentBack, RuleCondition},
	{"condition, insert outside", condition, []plan{plain}, Accepted, ""},
	{"deletes of one row", deleteRows(5), []plan{deleteRows(4, 5)}, SentBack, RuleRows},
	{"deletes of other rows", deleteRows(5), []plan{deleteRows(6)}, Accepted, ""},
	{"delete, large delete", deleteRows(5), []plan{deleteRows(scattered(5)...)}, SentBack, RuleRows},
	{"large delete, delete", deleteRows(scattered(5)...), []plan{deleteRows(6)}, SentBack, RuleRows},
	{"delete, merge", deleteRows(5), []plan{merge(1, 2)}, SentBack, RuleRows},
	{"drop of a part, delete", removePart, []plan{deleteRows(5)}, SentBack, RuleRows},
	{"lost to a deleted row", lostTo, []plan{deleteRows(5)}, SentBack, RuleRows},
	{"lost to a merged row", lostTo, []plan{merge(1)}, SentBack, RuleRows},
	{"lost to a live row", lostTo, []plan{deleteRows(6)}, Accepted, ""},
	{"retractions of one group", retract, []plan{retract}, SentBack, RuleRetraction},
	{"retraction, merge", retract, []plan{merge(1, 2)}, SentBack, RuleRetraction},
	{"write, view on the table", plain, []plan{viewFrom}, PlanAgain, RuleSchema},
	{"write, view into the table", plain, []plan{viewInto}, PlanAgain, RuleSchema},
	{"write, retype", plain, []plan{retype}, PlanAgain, RuleSchema},
	{"write, retype of an unused column", plain.depending(Dependencies{Columns: []ColumnID{1}}), []plan{retype}, Accepted, ""},
	{"write, widening", plain, []plan{widen}, PlanAgain, RuleSchema},
	{"write, column dropped", plain, []plan{alter(func(d *Definition) { d.Columns = d.Columns[:1] })}, PlanAgain, RuleSchema},
	{"write, constraint", plain, []plan{alter(func(d *Definition) { d.Constraints = []Constraint{{Name: "c"}} })}, PlanAgain, RuleSchema},
	{"write, comment", plain, []plan{alter(func(d *Definition) { d.Columns[0].Comment = "c" })}, Accepted, ""},
	{"write, rename", plain, []plan{rename}, PlanAgain, RuleSchema},
	{"write, drop", plain, []plan{drop}, PlanAgain, RuleSchema},
	{"merge, retype", merge(1, 2), []plan{retype}, PlanAgain, RuleSchema},
	{"write, columns added", addPaths("Bool", "a", "b"), []plan{addPaths("Bool", "b", "c")}, Accepted, RuleColumnsAdded},
	{"one path, two types", addPaths("Bool", "a"), []plan{addPaths("String", "a")}, PlanAgain, RuleNewColumns},
	{"no room for a path", addPaths("Bool", "a").depending(Dependencies{MaxDynamicColumns: 1}), []plan{addPaths("Bool", "b")}, PlanAgain, RuleNewColumns},
	{"widening, write", widen, []plan{plain}, SentBack, RuleWidening},
	{"filling a view, delete", plain.depending(Dependencies{AllRows: true}), []plan{deleteRows(5)}, SentBack, RuleAllRows},
	{"filling a view, merge", plain.depending(Dependencies{AllRows: true}), []plan{merge(1, 2)}, Accepted, ""},
	{"delete, move", deleteRows(5), []plan{move}, Accepted, RuleMovedPart},
	{"merge, move", merge(1, 2), []plan{move}, Accepted, RuleMovedPart},
	{"move, delete", move, []plan{deleteRows(5)}, Accepted, RuleMoveDeletes},
	{"merges", merge(1, 2), []plan{merge(2)}, DropJob, RuleInputGone},
	{"merge, drop", merge(1, 2), []plan{drop}, DropJob, RuleInputGone},
	{"move, merge", move, []plan{merge(1, 2)}, DropJob, RuleInputGone},
	{"moves", move, []plan{move}, DropJob, RuleInputGone},
	{"expiry, merge", expire, []plan{merge(1, 2)}, DropJob, RuleInputGone},
	{"merge, delete", merge(1, 2), []plan{deleteRows(5)}, SentBack, RuleLateDeletes},
	{"folding merge, delete", fold, []plan{deleteRows(5)}, PlanAgain, RuleFoldedDeletes},
	{"cut-off at the first snapshot", plain, []plan{cutoff}, Accepted, ""},
	{"cut-off after it", plain, []plan{plain, cutoff}, StartAgain, RuleCutoff},
	{"cut-off after an earlier attempt", plain.with(func(tx *Transaction) { tx.First-- }), []plan{cutoff}, StartAgain, RuleCutoff},
	{"one token", withToken, []plan{withToken}, Duplicate, RuleToken},
	{"one name", create("u"), []plan{rename}, PlanAgain, RuleNames},
	{"two names", create("u"), []plan{create("w")}, Accepted, ""},
	{"alter, columns added", retype, []plan{addPaths("Bool", "a")}, PlanAgain, RuleDefinition},
	{"drop, view on the table", drop, []plan{viewFrom}, PlanAgain, RuleDefinition},
	{"one object", setObject, []plan{setObject}, PlanAgain, RuleObject},
}

func TestConflicts(t *testing.T) {
	for _, race := range races {
		t.Run(race.name, func(t *testing.T) {
			run := func(disabled ...Rule) (Result, error) {
				f := newFixture(t, Options{disabledRules: disabled})
				planned, rival := race.planned(f), f.rival(Options{})
				for _, since := range race.since {
					rival.accept(since(rival))
				}
				return f.Commit(t.Context(), planned)
			}
			result, err := run()
			if err != nil || result.Outcome != race.outcome || race.outcome != Accepted && result.Rule != race.rule {
				t.Fatalf("%v by the rule %q, with the error %v", result.Outcome, result.Rule, err)
			}
			if result.Snapshot.Commit <= uint64(len(race.since)) {
				t.Errorf("the result's snapshot %d lacks the rival's commits", result.Snapshot.Commit)
			}
			if race.rule == "" {
				return
			}
			if without, _ := run(race.rule); without.Outcome == race.outcome {
				t.Errorf("still %v without the rule", without.Outcome)
			}
		})
	}
}

func TestConflictsWithinOneEntry(t *testing.T) {
	for _, race := range races {
		if len(race.since) > 1 {
			continue
		}
		f := newFixture(t, Options{})
		batch := []*request{{tx: race.since[0](f)}, {tx: race.planned(f)}}
		f.draft(batch)
		if got := batch[1].result.Outcome; batch[0].result.Outcome != Accepted || got != race.outcome {
			t.Errorf("%s: %v, with the error %v", race.name, got, batch[1].err)
		}
	}
}

func TestEveryRuleHasARace(t *testing.T) {
	tested := []Rule{RuleClaim, RuleLedger} // these have tests of their own
	for _, race := range races {
		tested = append(tested, race.rule)
	}
	for _, rule := range rules {
		if !slices.Contains(tested, rule.name) {
			t.Errorf("no race needs the rule %q", rule.name)
		}
	}
}

func TestImpossibleTransactionsChangeNothing(t *testing.T) {
	f := newFixture(t, Options{})
	before := f.Current()
	for _, test := range []struct {
		plan plan
		code fault.Code
	}{
		{create("t"), fault.TableAlreadyExists},
		{create("u").with(func(tx *Transaction) { tx.Tables[0].Name.Database = "absent" }), fault.UnknownDatabase},
		{plain.with(func(tx *Transaction) { tx.CreateDatabases = []Database{{Name: DefaultDatabase}} }), fault.DatabaseAlreadyExists},
		{plain.with(func(tx *Transaction) { tx.DropDatabases = []string{DefaultDatabase} }), fault.HaveDependentObjects},
		{plain.with(func(tx *Transaction) { tx.Writes = append(tx.Writes, tx.Writes[0]) }), fault.LogicalError},
		{plain.with(func(tx *Transaction) { tx.Snapshot = 9 }), fault.BadArguments},
		{deleteRows(1).with(func(tx *Transaction) { tx.Writes[0].Delete[0].Rows = partRows + 1 }), fault.LogicalError},
		{addPaths("Bool", "v"), fault.TypeMismatch},
	} {
		if _, err := f.Commit(t.Context(), test.plan(f)); !fault.Is(err, test.code) {
			t.Errorf("got %v, want the code %v", err, test.code)
		}
	}
	sameState(t, f.Current(), before)
}
