package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The names of the tables and views.
const (
	keyed        = "u"
	replacing    = "r"
	plain        = "p"
	spare        = "q"
	documents    = "j"
	totals       = "totals" // the ordinary view's target
	ordinaryView = "to_totals"
)

const totalsQuery = "SELECT g, count() AS n, sum(v) AS v FROM p GROUP BY g"

// statement is a piece of SQL, and what it means to the model.
type statement struct {
	kind, text string
	// table is the one that it names. Once found, it is followed through any rename.
	table string
	// effect changes the model, and reports whether the statement could succeed there. One that changes no row has none.
	effect func(s *state, t *table) bool
	token  string
	// A query has isQuery. A file's text is dropped where the pipe finds it.
	isQuery, isFile bool
}

// author makes up statements.
type author struct {
	*rand.Rand
	tables []string
	// head is the latest commit, and first the one after which all the tables existed.
	head, first uint64
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

const keys, groups = 6, 3

// on returns a statement whose %[1]s is one of the tables.
func (au *author) on(change func(s *state, t *table), format string, args ...any) statement {
	name := pick(au.Rand, au.tables...)
	st := statement{table: name, text: fmt.Sprintf(format, append([]any{name}, args...)...)}
	if change != nil {
		st.effect = func(s *state, t *table) bool { change(s, t); return true }
	}
	return st
}

func (au *author) rows() (rows []row) {
	for range 1 + au.IntN(3) {
		r := rowOf(k, au.Int64N(keys), g, au.Int64N(groups), v, 1+au.Int64N(99))
		switch au.tables[0] {
		case keyed:
			r[version], r[deleted] = au.Int64N(4), au.Int64N(6)/5
		case replacing:
			r[k], r[version] = r[k]/2, au.Int64N(4)
		}
		rows = append(rows, r)
	}
	return rows
}

// asValues returns the list of columns and the VALUES clause of rows that have the same columns.
func asValues(rows []row) (list, values string) {
	var names, tuples []string
	for _, r := range rows {
		var fields []string
		names = names[:0]
		for i, value := range r {
			if value != null {
				names, fields = append(names, columnNames[i]), append(fields, spell(value))
			}
		}
		tuples = append(tuples, "("+strings.Join(fields, ", ")+")")
	}
	return "(" + strings.Join(names, ", ") + ")", "VALUES " + strings.Join(tuples, ", ")
}

func asDocuments(rows []row) (text string) {
	for _, r := range rows {
		text += r.String() + " "
	}
	return text
}

// inserting is the effect of an INSERT, which an ordinary view sees.
func inserting(rows []row) func(*state, *table) {
	return func(s *state, t *table) {
		if t.add(rows...); t.name == plain && s.named(ordinaryView) != nil {
			s.named(totals).add(rows...)
		}
	}
}

// condition returns a WHERE clause, and the same as a function.
func (au *author) condition() (string, func(row) bool) {
	at, want := k, au.Int64N(keys)
	if au.tables[0] != documents {
		switch au.IntN(4) {
		case 0:
			at, want = g, au.Int64N(groups)
		case 1:
			limit := au.Int64N(50)
			return fmt.Sprint("v < ", limit), func(r row) bool { return isLive(r) && r[v] < limit }
		}
	}
	return fmt.Sprint(columnNames[at], " = ", want), func(r row) bool { return isLive(r) && r[at] == want }
}

func (au *author) partition() (int64, func(row) bool) {
	number := au.Int64N(2)
	return number, func(r row) bool { return r[g]%2 == number }
}

func (au *author) document(paths map[int64]int64) statement {
	r := rowOf(k, au.Int64N(keys))
	for path, value := range paths {
		r[path] = value
	}
	return au.on(inserting([]row{r}), "INSERT INTO %s FORMAT JSONEachRow %s", r)
}

func maintainedView(name, source string) statement {
	engine, value := "SummingMergeTree", "sum"
	largest := strings.HasPrefix(name, "largest")
	if largest {
		engine, value = "MergeTree", "max"
	}
	count := "count()"
	if strings.HasPrefix(source, "sums") {
		count = "sum(n)"
	}
	return statement{
		text:  fmt.Sprintf("CREATE MATERIALIZED VIEW %s ENGINE = %s ORDER BY g MAINTAINED AS SELECT g, %s AS n, %s(v) AS v FROM %s GROUP BY g", name, engine, count, value, source),
		table: source, effect: func(s *state, t *table) bool { return s.create(table{name: name, source: t.id, largest: largest}) },
	}
}

func dropping(kind, name string) statement {
	return statement{text: "DROP " + kind + " " + name, table: name, effect: func(s *state, t *table) bool { t.dropped = s.commit; return true }}
}

// between returns a statement about the plain table and the spare one.
func between(text string, effect func(s *state, p, q *table)) statement {
	return statement{text: text, effect: func(s *state, _ *table) bool {
		p, q := s.named(plain), s.named(spare)
		if p == nil || q == nil {
			return false
		}
		effect(s, p, q)
		return true
	}}
}

// rowKinds change rows.
var rowKinds = map[string]func(*author) statement{
	"insert": func(au *author) statement {
		rows := au.rows()
		list, values := asValues(rows)
		return au.on(inserting(rows), "INSERT INTO %s %s %s", list, values)
	},
	"insert select": func(au *author) statement {
		group, value := au.Int64N(groups), 1+au.Int64N(99)
		rows := []row{rowOf(k, 0, g, group, v, value), rowOf(k, 1, g, group, v, value)}
		return au.on(inserting(rows), "INSERT INTO %s SELECT number, %d, %d FROM numbers(2)", group, value)
	},
	"insert with a token": func(au *author) statement {
		// There are few tokens, so clients repeat each other.
		rows, token := au.rows(), fmt.Sprint(au.IntN(8))
		list, values := asValues(rows)
		st := au.on(inserting(rows), "INSERT INTO %s %s SETTINGS insert_deduplication_token = '%s' %s", list, token, values)
		st.token = token
		return st
	},
	"partial upsert": func(au *author) statement {
		given := rowOf(k, au.Int64N(keys), v, 1+au.Int64N(99), version, au.Int64N(4))
		list, values := asValues([]row{given})
		return au.on(func(_ *state, t *table) {
			r := given
			if at := t.find(r); at >= 0 && isLive(t.rows[at]) {
				r[g], r[x], r[b] = t.rows[at][g], t.rows[at][x], t.rows[at][b]
			}
			t.add(r)
		}, "INSERT INTO %s %s SETTINGS partial_update = 1 %s", list, values)
	},
	"replace": func(au *author) statement {
		rows, group := au.rows(), au.Int64N(groups)
		for i := range rows {
			rows[i][g] = group
		}
		list, values := asValues(rows)
		return au.on(func(s *state, t *table) {
			t.remove(func(r row) bool { return isLive(r) && r[g] == group })
			inserting(rows)(s, t)
		}, "INSERT INTO %s %s REPLACE WHERE g = %d %s", list, group, values)
	},
	"update": func(au *author) statement {
		where, matches := au.condition()
		more, also := 1+au.Int64N(9), ""
		if au.tables[0] == keyed && au.IntN(2) == 0 {
			also = fmt.Sprint(", g = (g + 1) % ", groups)
		}
		return au.on(func(_ *state, t *table) {
			t.update(func(r *row) {
				if !matches(*r) {
					return
				}
				if r[v] += more; also != "" {
					r[g] = (r[g] + 1) % groups
				}
			})
		}, "UPDATE %s SET v = v + %d%s WHERE %s", more, also, where)
	},
	"delete": func(au *author) statement {
		where, matches := au.condition()
		return au.on(func(_ *state, t *table) { t.remove(matches) }, "DELETE FROM %s WHERE %s", where)
	},
	"delete totals": func(au *author) statement {
		group := au.Int64N(groups)
		return statement{text: fmt.Sprint("DELETE FROM totals WHERE g = ", group), table: totals, effect: func(_ *state, t *table) bool {
			t.remove(func(r row) bool { return r[g] == group })
			return true
		}}
	},
	"truncate": func(au *author) statement { return au.on(func(_ *state, t *table) { t.rows = nil }, "TRUNCATE %s") },
	"drop partition": func(au *author) statement {
		number, holds := au.partition()
		return au.on(func(_ *state, t *table) { t.remove(holds) }, "ALTER TABLE %s DROP PARTITION %d", number)
	},
	"clear column": func(au *author) statement {
		number, holds := au.partition()
		return au.on(func(_ *state, t *table) {
			t.update(func(r *row) {
				if holds(*r) {
					r[v] = 0
				}
			})
		}, "ALTER TABLE %s CLEAR COLUMN v IN PARTITION %d", number)
	},
	"move partition": func(au *author) statement {
		number, holds := au.partition()
		return between(fmt.Sprintf("ALTER TABLE p MOVE PARTITION %d TO TABLE q", number), func(_ *state, p, q *table) {
			q.add(p.having(holds)...)
			p.remove(holds)
		})
	},
	"attach partition": func(au *author) statement {
		number, holds := au.partition()
		return between(fmt.Sprintf("ALTER TABLE q ATTACH PARTITION %d FROM p", number), func(_ *state, p, q *table) { q.add(p.having(holds)...) })
	},
	"replace partition": func(au *author) statement {
		number, holds := au.partition()
		text := fmt.Sprintf("ALTER TABLE p REPLACE PARTITION %d FROM q SETTINGS allow_replace_partition_from_empty_source = 1", number)
		return between(text, func(_ *state, p, q *table) {
			p.remove(holds)
			p.add(q.having(holds)...)
		})
	},
	"restore": func(au *author) statement {
		commit := au.head - au.Uint64N(min(au.head-au.first, 5)+1)
		st := au.on(nil, "RESTORE TABLE %s TO COMMIT %d", commit)
		st.effect = func(s *state, t *table) bool {
			then := s.before
			for then.commit > commit {
				then = then.before
			}
			old := then.byID(t.id)
			if old != nil {
				t.rows, t.defaults = slices.Clone(old.rows), old.defaults
			}
			return old != nil && old.dropped == 0
		}
		return st
	},
	"drop a file": func(au *author) statement {
		rows := au.rows()
		return statement{text: asDocuments(rows), isFile: true, table: au.tables[0], effect: func(s *state, t *table) bool {
			inserting(rows)(s, t)
			return true
		}}
	},
	"document": func(au *author) statement {
		return au.document(map[int64]int64{pick[int64](au.Rand, a, b): au.Int64N(99)})
	},
	"bare document": func(au *author) statement { return au.document(nil) },
	"fraction":      func(au *author) statement { return au.document(map[int64]int64{a: half}) },
	"huge integer":  func(au *author) statement { return au.document(map[int64]int64{a: huge}) },
}

// schemaKinds change definitions.
var schemaKinds = map[string]func(*author) statement{
	"create view": func(au *author) statement {
		return maintainedView(pick(au.Rand, "sums", "largest"), au.tables[0])
	},
	"create chain": func(*author) statement { return maintainedView("chained", "sums") },
	"drop view":    func(au *author) statement { return dropping("VIEW", pick(au.Rand, "sums", "largest", "chained")) },
	"create ordinary view": func(au *author) statement {
		populate := pick(au.Rand, "", "POPULATE ")
		return statement{
			text: "CREATE MATERIALIZED VIEW to_totals TO totals " + populate + "AS " + totalsQuery,
			effect: func(s *state, _ *table) bool {
				if populate != "" {
					s.named(totals).add(s.named(plain).rows...)
				}
				return s.create(table{name: ordinaryView})
			},
		}
	},
	"drop ordinary view": func(*author) statement { return dropping("VIEW", ordinaryView) },
	"add column": func(au *author) statement {
		value := au.Int64N(9)
		return au.on(func(_ *state, t *table) {
			t.defaults[x] = value
			t.update(func(r *row) { r[x] = value })
		}, "ALTER TABLE %s ADD COLUMN x Int64 DEFAULT %d", value)
	},
	"change default": func(au *author) statement {
		at, value := x, au.Int64N(9)
		if au.tables[0] == documents {
			at = a
		}
		return au.on(func(_ *state, t *table) { t.defaults[at] = value }, "ALTER TABLE %s MODIFY COLUMN %s DEFAULT %d", columnNames[at], value)
	},
	"drop column": func(au *author) statement {
		at := x
		if au.tables[0] == documents {
			at = a
		}
		return au.on(func(_ *state, t *table) {
			t.defaults[at] = null
			t.update(func(r *row) { r[at] = null })
		}, "ALTER TABLE %s DROP COLUMN %s", columnNames[at])
	},
	"rename column": func(au *author) statement {
		return au.on(func(_ *state, t *table) {
			rename := func(r *row) { r[b], r[x] = r[x], null }
			rename(&t.defaults)
			t.update(rename)
		}, "ALTER TABLE %s RENAME COLUMN x TO b")
	},
	"add projection": func(au *author) statement {
		return au.on(nil, "ALTER TABLE %s ADD PROJECTION IF NOT EXISTS by_g (SELECT g, sum(v) GROUP BY g), MATERIALIZE PROJECTION by_g")
	},
	"modify TTL":   func(au *author) statement { return au.on(nil, "ALTER TABLE %s MODIFY %s", expiry) },
	"modify query": func(*author) statement { return statement{text: "ALTER TABLE to_totals MODIFY QUERY " + totalsQuery} },
	"retype column": func(au *author) statement {
		return au.on(nil, "ALTER TABLE %s MODIFY COLUMN v %s", pick(au.Rand, "Int32", "Int64"))
	},
	"add index": func(au *author) statement {
		return au.on(nil, "ALTER TABLE %s ADD INDEX IF NOT EXISTS by_v v TYPE minmax GRANULARITY 1, MATERIALIZE INDEX by_v")
	},
	"exchange": func(*author) statement {
		return between("EXCHANGE TABLES p AND q", func(s *state, p, q *table) {
			p.formerly[plain], q.formerly[spare], p.name, q.name = s.commit, s.commit, spare, plain
		})
	},
	"clone": func(*author) statement {
		return statement{text: "CREATE OR REPLACE TABLE q CLONE AS p", effect: func(s *state, _ *table) bool {
			if q := s.named(spare); q != nil {
				q.dropped = s.commit
			}
			p := s.named(plain)
			return p != nil && s.create(table{name: spare, rows: slices.Clone(p.rows), defaults: p.defaults})
		}}
	},
	"drop table": func(*author) statement { return dropping("TABLE", spare) },
	"undrop": func(*author) statement {
		return statement{text: "UNDROP TABLE q", effect: func(s *state, _ *table) bool {
			var last *table
			for i := range s.tables {
				if t := &s.tables[i]; t.name == spare && (last == nil || t.dropped >= last.dropped) {
					last = t
				}
			}
			free := s.named(spare) == nil
			last.dropped = 0
			return free
		}}
	},
}

// quietKinds change nothing that a query sees, but for the rows whose TTL has passed.
var quietKinds = map[string]func(*author) statement{
	"optimize":        func(au *author) statement { return au.on(nil, "OPTIMIZE TABLE %s FINAL") },
	"optimize totals": func(*author) statement { return statement{text: "OPTIMIZE TABLE totals FINAL"} },
	"apply mask":      func(au *author) statement { return au.on(nil, "ALTER TABLE %s APPLY DELETED MASK") },
	"apply TTL":       func(au *author) statement { return au.on(nil, "ALTER TABLE %s MATERIALIZE TTL") },
	"move tier": func(au *author) statement {
		return au.on(nil, "ALTER TABLE %s MOVE PARTITION %d TO VOLUME '%s'", au.IntN(2), pick(au.Rand, "cold", "cold", "hot"))
	},
	"select": func(au *author) statement {
		st := au.on(nil, "SELECT * FROM %s SETTINGS distributed_min_rows = %d", au.IntN(2)*1000)
		st.isQuery = true
		return st
	},
}

func (au *author) write(kind string) statement {
	for _, kinds := range []map[string]func(*author) statement{rowKinds, schemaKinds, quietKinds} {
		if compose := kinds[kind]; compose != nil {
			st := compose(au)
			st.kind = kind
			return st
		}
	}
	panic("no such kind of statement: " + kind)
}
