package pipe

import (
	"slices"
	"strings"
	"unicode"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// CheckSubject refuses what NATS would not subscribe to.
func CheckSubject(subject string) error {
	words := strings.Split(subject, ".")
	if len(subject) > 1000 || slices.Contains(words, "") || slices.Contains(words[:len(words)-1], ">") ||
		strings.ContainsFunc(subject, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return fault.New(fault.BadArguments, "%.100q is not a NATS subject: it takes words with dots between them, as in orders.*.paid or orders.>", subject)
	}
	return nil
}

// Overlap reports whether some subject matches both patterns.
func Overlap(a, b string) bool {
	x, y := strings.Split(a, "."), strings.Split(b, ".")
	for i := range min(len(x), len(y)) {
		if x[i] == ">" || y[i] == ">" {
			return true
		}
		if x[i] != y[i] && x[i] != "*" && y[i] != "*" {
			return false
		}
	}
	return len(x) == len(y)
}

// Listener is a trigger or a nats() pipe, as far as loops are concerned.
type Listener struct {
	Name, Subject string
	// Table is what it changes, if anything, and Kinds are those of the events that may follow.
	Table catalog.Name
	Kinds []string
}

// Listener describes a nats() pipe.
func (p *Pipe) Listener() Listener {
	return Listener{"pipe " + p.Name.String(), p.Subject, p.Target, []string{"pipe"}}
}

// Listener describes a trigger.
func (t *Trigger) Listener() Listener {
	l := Listener{Name: "trigger " + t.Name.String(), Subject: t.Subject}
	switch s := t.statement.(type) {
	case *sql.Insert:
		l.Table, l.Kinds = t.qualify(s.Table), []string{"insert", "upsert"}
	case *sql.Update:
		l.Table, l.Kinds = t.qualify(s.Table), []string{"insert", "upsert"}
	case *sql.Alter:
		if kind := s.Commands[0].Kind; kind == sql.UpdateRows {
			l.Table, l.Kinds = t.qualify(s.Table), []string{"insert", "upsert"}
		} else if kind != sql.DeleteRows && kind != sql.DropPartition {
			l.Table, l.Kinds = t.qualify(s.Table), []string{"schema", "merge", "tier"}
		}
	case *sql.Optimize:
		l.Table, l.Kinds = t.qualify(s.Table), []string{"merge"}
	case *sql.CreateTable:
		l.Table, l.Kinds = t.qualify(s.Name), []string{"schema", "insert"}
	}
	return l // one that only deletes runs out of rows
}

// FindLoop returns an error if the events of a listener's own commits lead back to it, through any
// views and other listeners. eventSubject names the subject of a kind of event on a table.
func FindLoop(snapshot *catalog.Snapshot, start Listener, all []Listener, eventSubject func(kind string, table catalog.Name) string) error {
	visited := map[string]bool{}
	var route func(from Listener) []string
	route = func(from Listener) []string {
		visited[from.Name] = true
		for _, table := range reached(snapshot, from.Table) {
			for _, kind := range from.Kinds {
				subject := eventSubject(kind, table)
				if Overlap(subject, start.Subject) {
					return []string{subject, start.Name}
				}
				for _, next := range all {
					if !visited[next.Name] && Overlap(subject, next.Subject) {
						if rest := route(next); rest != nil {
							return append([]string{subject, next.Name}, rest...)
						}
					}
				}
			}
		}
		return nil
	}
	if loop := route(start); loop != nil {
		return fault.New(fault.InfiniteLoop, "The %s is stopped, as it feeds itself in a loop: %s", start.Name, strings.Join(append([]string{start.Name}, loop...), " -> "))
	}
	return nil
}

// reached returns a table, and those that views pass its rows on to.
func reached(snapshot *catalog.Snapshot, first catalog.Name) []catalog.Name {
	names := []catalog.Name{first}
	for i := 0; i < len(names); i++ {
		t := snapshot.Table(names[i])
		if t == nil {
			continue
		}
		next := snapshot.ViewsFrom(t)
		if t.Kind == catalog.KindMaterializedView {
			next = append(next, snapshot.Resolve(t.Target))
		}
		for _, other := range next {
			if other != nil && !slices.Contains(names, other.Name) {
				names = append(names, other.Name)
			}
		}
	}
	return names
}
