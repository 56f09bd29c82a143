package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The columns that any table may have.
const (
	k       = iota // the unique key
	g              // the group; g % 2 is the partition
	v              // a value
	version        // of an upsert
	deleted        // marks a tombstone
	x              // comes and goes by ALTER
	a              // a JSON path
	b              // another
	n              // a view's count
	columns
)

var columnNames = [columns]string{"k", "g", "v", "version", "deleted", "x", "a", "b", "n"}

// row holds null for the columns that its table lacks, too.
type row [columns]int64

const (
	null = math.MinInt64
	// half stands for 0.5, which widens a path, and huge is an integer that rules that out.
	half = math.MinInt64 + 1
	huge = 1<<53 + 1
)

// rowOf takes columns and their values in turn.
func rowOf(pairs ...int64) (r row) {
	for i := range r {
		r[i] = null
	}
	for i := 0; i < len(pairs); i += 2 {
		r[pairs[i]] = pairs[i+1]
	}
	return r
}

func spell(value int64) string {
	if value == half {
		return "0.5"
	}
	return strconv.FormatInt(value, 10)
}

// String returns the row as a JSON document.
func (r row) String() string {
	var fields []string
	for i, value := range r {
		if value != null {
			fields = append(fields, fmt.Sprintf("%q:%s", columnNames[i], spell(value)))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func sorted(rows []row) []row {
	slices.SortFunc(rows, func(left, right row) int { return slices.Compare(left[:], right[:]) })
	return rows
}

func parseRows(text string) (rows []row, _ error) {
	lines := strings.Split(text, "\n")
	names := strings.Split(lines[0], "\t")
	for _, line := range lines[1:] {
		r := rowOf()
		for i, field := range strings.Split(line, "\t") {
			at := slices.Index(columnNames[:], names[i])
			switch value, err := strconv.ParseInt(field, 10, 64); {
			case field == `\N`:
			case at >= 0 && field == spell(half):
				r[at] = half
			case at >= 0 && err == nil:
				r[at] = value
			default:
				return nil, fmt.Errorf("no statement wrote %s to a column %s", field, names[i])
			}
		}
		rows = append(rows, r)
	}
	return sorted(rows), nil
}

// table is a table or a view of the model.
type table struct {
	id   int
	name string
	// formerly holds the commit at which it lost each earlier name, and dropped the one that dropped it.
	formerly map[string]uint64
	dropped  uint64

	rows     []row
	defaults row
	// tokens holds the commit that used each.
	tokens map[string]uint64
	// source is the table whose rows a maintained view sums up for each group, or finds the largest of.
	source  int
	largest bool
}

func (t *table) isKeyed() bool { return t.defaults[version] != null }

// add inserts rows, or upserts them.
func (t *table) add(rows ...row) {
	for _, r := range rows {
		for i, value := range r {
			if value == null {
				r[i] = t.defaults[i]
			}
		}
		switch at := t.find(r); {
		case at < 0 || !t.isKeyed():
			t.rows = append(t.rows, r)
		case t.rows[at][version] <= r[version]:
			t.rows[at] = r
		}
	}
}

// find returns the position of the row with another's key.
func (t *table) find(other row) int {
	return slices.IndexFunc(t.rows, func(r row) bool { return r[k] == other[k] && (t.name != replacing || r[g] == other[g]) })
}

func isLive(r row) bool { return r[deleted] != 1 }

func (t *table) remove(matches func(row) bool) { t.rows = slices.DeleteFunc(t.rows, matches) }

func (t *table) having(matches func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return !matches(r) })
}

func (t *table) update(change func(*row)) {
	for i := range t.rows {
		change(&t.rows[i])
	}
}

// state is the model after some statements. It is changed only while it is fresh from [state.fork].
type state struct {
	tables []table
	// commit is the one that is being made or was made last, and cutoff the sweep's as of that.
	commit, cutoff uint64
	// before is the state after the commit before.
	before *state
}

func (s *state) fork() *state {
	next := *s
	next.tables = slices.Clone(s.tables)
	for i := range next.tables {
		t := &next.tables[i]
		t.rows, t.formerly, t.tokens = slices.Clone(t.rows), maps.Clone(t.formerly), maps.Clone(t.tokens)
	}
	return &next
}

func (s *state) named(name string) *table {
	if at := slices.IndexFunc(s.tables, func(t table) bool { return t.name == name && t.dropped == 0 }); at >= 0 {
		return &s.tables[at]
	}
	return nil
}

func (s *state) byID(id int) *table {
	if id > len(s.tables) {
		return nil
	}
	return &s.tables[id-1]
}

// create reports whether the name was free.
func (s *state) create(t table) bool {
	if s.named(t.name) != nil {
		return false
	}
	t.id, t.formerly, t.tokens = len(s.tables)+1, map[string]uint64{}, map[string]uint64{}
	s.tables = append(s.tables, t)
	return true
}

// visible returns what a query sees of a table.
func (s *state) visible(t *table) []row {
	switch {
	case t.source != 0:
		return summarize(s.visible(s.byID(t.source)), t.largest)
	case t.name == ordinaryView:
		return s.visible(s.named(totals))
	case t.name == totals:
		return summarize(t.rows, false)
	}
	return sorted(t.having(isLive))
}

// summarize returns a row for each group, with its count and its sum or its largest value.
func summarize(rows []row, largest bool) (groups []row) {
	for _, r := range rows {
		count := cmp.Or(max(r[n], 0), 1)
		switch at := slices.IndexFunc(groups, func(group row) bool { return group[g] == r[g] }); {
		case at < 0:
			groups = append(groups, rowOf(g, r[g], n, count, v, r[v]))
		case largest:
			groups[at][n], groups[at][v] = groups[at][n]+count, max(groups[at][v], r[v])
		default:
			groups[at][n], groups[at][v] = groups[at][n]+count, groups[at][v]+r[v]
		}
	}
	return sorted(groups)
}

// contents holds the rows of each table and view, in order.
type contents map[string][]row

func (s *state) contents() contents {
	all := contents{}
	for i := range s.tables {
		if t := &s.tables[i]; t.dropped == 0 {
			all[t.name] = s.visible(t)
		}
	}
	return all
}

func (c contents) equal(other contents) bool { return maps.EqualFunc(c, other, slices.Equal) }

func (s *state) sameHistory(other *state) bool {
	return s == other || s.equal(other) && s.before.sameHistory(other.before)
}

func (s *state) equal(other *state) bool {
	return slices.EqualFunc(s.tables, other.tables, func(left, right table) bool {
		return left.name == right.name && left.dropped == right.dropped && left.defaults == right.defaults && left.source == right.source &&
			slices.Equal(sorted(left.rows), sorted(right.rows)) && maps.Equal(left.formerly, right.formerly) && maps.Equal(left.tokens, right.tokens)
	})
}
