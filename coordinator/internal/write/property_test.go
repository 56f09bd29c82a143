package write_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/merge"
	"github.com/eskerdb/esker/internal/table"
)

type row struct {
	k, v, gone, p int
	s             string
}

func (r row) String() string { return fmt.Sprintf("(%d,%d,%d,%d,'%s')", r.k, r.v, r.gone, r.p, r.s) }

// model is what a keyed table should hold.
type model struct {
	*rand.Rand
	// perPartition makes the partition part of the key, and showsTombstones makes those ordinary rows.
	perPartition, showsTombstones bool
	rows                          map[[2]int]row
}

func (m *model) upsert(rows []row) {
	for _, r := range rows {
		key := [2]int{r.k, 0}
		if m.perPartition {
			key[1] = r.p
		}
		if old, ok := m.rows[key]; !ok || r.v >= old.v {
			m.rows[key] = r
		}
	}
}

func (m *model) shows(r row) bool { return r.gone == 0 || m.showsTombstones }

func (m *model) String() string {
	var shown []string
	for _, r := range m.rows {
		if m.shows(r) {
			shown = append(shown, r.String())
		}
	}
	return sorted(shown)
}

func (m *model) randomUpsert() (step, func()) {
	rows, text := make([]row, 1+m.IntN(12)), []string{}
	for i := range rows {
		rows[i] = row{m.IntN(30), m.IntN(6), m.IntN(8) / 7, m.IntN(3), fmt.Sprint(m.IntN(1000))}
		text = append(text, rows[i].String())
	}
	return upsert(strings.Join(text, ",")), func() { m.upsert(rows) }
}

// random returns a statement, and what it does to the model.
func (m *model) random() (step, func()) {
	forget := func(matches func(row) bool) func() {
		return func() { maps.DeleteFunc(m.rows, func(_ [2]int, r row) bool { return matches(r) }) }
	}
	switch choice, n := m.IntN(20), m.IntN(6); {
	case choice < 11:
		return m.randomUpsert()
	case choice < 14:
		return remove(fmt.Sprintf("k %% 6 = %d OR v = %d AND p = 1", n, n)), forget(func(r row) bool { return m.shows(r) && (r.k%6 == n || r.v == n && r.p == 1) })
	case choice < 15:
		return func(node *node) (uint64, error) {
			return node.DropPartition(node.tb.Context(), node.statement(), node.table().ID, table.Selection{Partition: fmt.Sprint(n)})
		}, forget(func(r row) bool { return r.p == n })
	case choice < 18:
		return merging, func() {}
	default:
		return (*node).optimize, func() {}
	}
}

func newModel(seed int) (*model, *catalog.Definition) {
	m, definition := &model{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), rows: map[[2]int]row{}}, keyed()
	definition.Settings = map[string]string{"index_granularity": fmt.Sprint(1 + m.IntN(8))}
	switch seed % 3 {
	case 1:
		m.perPartition, definition.Settings["unique_key_deduplicate_level"] = true, "1"
	case 2:
		m.perPartition, m.showsTombstones = true, true
		definition.Engine, definition.OrderBy, definition.UniqueKey = "ReplacingMergeTree", "k", ""
	}
	return m, definition
}

// TestRandomHistories runs statements on two nodes, often one in the middle of another, with restarts.
func TestRandomHistories(t *testing.T) {
	for seed := range 12 {
		m, definition := newModel(seed)
		a, b := pair(t, definition)
		for i := range 60 {
			if m.IntN(2) == 0 {
				a, b = b, a
			}
			if m.IntN(15) == 0 {
				a.stop()
				a = start(t, a.bucket.Bucket)
			}
			outer, applyOuter := m.random()
			inner, applyInner := m.random()
			var innerCommit uint64
			var once sync.Once
			if m.IntN(3) > 0 {
				a.after(planning, func() { once.Do(func() { innerCommit = must(inner(b)) }) })
			}
			outerCommit := must(outer(a))
			a.setHook(nil)
			// Statements take effect in the order of their commits. One that changed nothing names the snapshot that it saw.
			applied := []func(){applyInner, applyOuter}
			if innerCommit == 0 {
				applied = applied[1:]
			} else if outerCommit < innerCommit {
				slices.Reverse(applied)
			}
			for _, apply := range applied {
				apply()
			}
			if i%10 == 9 {
				b.ok(b.check())
			}
			if got := sorted(b.rows(false)); got != m.String() || t.Failed() {
				t.Fatalf("seed %d, step %d: the table holds %s, want %s", seed, i, got, m)
			}
		}
	}
}

// TestConcurrentUpserts lets writers and merges on two nodes race freely. Versions are distinct, so the outcome has no order in it.
func TestConcurrentUpserts(t *testing.T) {
	const writers, rounds = 8, 15
	m, definition := newModel(0)
	a, b := pair(t, definition)
	var all sync.WaitGroup
	versions := m.Perm(writers * rounds)
	for w := range writers {
		n, inserts := []*node{a, b}[w%2], []string{}
		n.Merges.SetStopped(merge.AllTables, false)
		for _, version := range versions[w*rounds:][:rounds] {
			k := m.IntN(20)
			rows := []row{{k, version, m.IntN(8) / 7, m.IntN(2), "x"}, {k + 1 + m.IntN(20), version, 0, m.IntN(2), "y"}}
			m.upsert(rows)
			inserts = append(inserts, rows[0].String()+","+rows[1].String())
		}
		all.Go(func() {
			for i, rows := range inserts {
				if n.insert(rows); w < 2 && i%4 == 3 {
					n.ok(n.optimize())
				}
			}
		})
	}
	all.Wait()
	a.expect(m.String())
}
