package wire_test

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/job/wire"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
	_ "github.com/eskerdb/esker/worker" // registers every relation that a worker can read
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func crossed[T any](t *testing.T, value T) (copied T) {
	t.Helper()
	if err := wire.Unmarshal(must(wire.Marshal(&value)), &copied); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestEveryJobAndResultCanCross(t *testing.T) {
	if err := errors.Join(wire.Check[job.Job](), wire.Check[job.Result]()); err != nil {
		t.Error(err)
	}
}

func TestCheckNamesWhatCannotCross(t *testing.T) {
	type bad struct {
		Hook    func()
		Readers []io.Reader
		Nested  *struct{ hidden int }
	}
	err := wire.Check[bad]()
	for _, place := range []string{"bad.Hook", "bad.Readers", "bad.Nested.hidden"} {
		if err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("%s is not named in %v", place, err)
		}
	}
	if _, err := wire.Marshal(&bad{Hook: func() {}}); err == nil {
		t.Error("a function was encoded")
	}
	if wire.Fingerprint[job.Job]() == wire.Fingerprint[job.Result]() {
		t.Error("two types share a fingerprint")
	}
}

func sampleJob() job.Job {
	part := catalog.Part{Location: catalog.Location{Key: "parts/1", Size: 9}, Rows: 3, Partition: "\xff"}
	return job.Job{
		Snapshot: 7, Session: function.Session{Settings: map[string]string{"a": "\xfe"}, Now: time.Unix(5, 123456789).UTC()},
		Insert: &job.Insert{Target: job.Target{Table: 4}, Inputs: []job.Input{{Data: []byte{}}, {Parts: []catalog.Part{part}}}},
		Query:  &job.Query{Plan: job.Plan{Root: &plan.Scan{Relation: &table.Relation{Table: 4, Parts: []catalog.PartID{}}}}},
	}
}

func TestNilAndEmptyStayApart(t *testing.T) {
	if got := crossed(t, sampleJob()); !reflect.DeepEqual(got, sampleJob()) {
		t.Errorf("got %+v", got)
	}
}

func TestErrorsKeepTheirCodes(t *testing.T) {
	got := crossed(t, struct{ Err error }{fault.New(fault.UnknownTable, "no %w", io.EOF)}).Err
	if !fault.Is(got, fault.UnknownTable) || got.Error() != "no EOF" {
		t.Errorf("got %v", got)
	}
}

type path struct{ Local bool }

func (p *path) StaysHere() bool { return p.Local }

func TestAPinnedValueStays(t *testing.T) {
	if _, err := wire.Marshal(&[]path{{}, {Local: true}}); !errors.Is(err, wire.ErrStaysHere) {
		t.Errorf("got %v", err)
	}
	if got := crossed(t, []path{{}}); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestSharedSubtreesStayShared(t *testing.T) {
	e := expr.Column(0, column.UInt64)
	for range 100 { // as a tree it has 2^100 leaves
		e = must(expr.Call(&function.Session{}, "plus", e, e))
	}
	if got := crossed(t, e); got.Hash() != e.Hash() || got.Args[0] != got.Args[1] {
		t.Error("the expression changed")
	}
}

func TestPlansGiveTheSameRows(t *testing.T) {
	for _, text := range []string{
		"SELECT number % 3 AS k, quantiles(0.1, 0.9)(number), sumIf(number, number IN (1, 5)) FROM numbers(50) GROUP BY ROLLUP(k) ORDER BY 1, 3",
		"SELECT arrayMap(x -> x + number, range(number)), toDateTime(number, 'Asia/Tokyo'), map('a', [NULL, number]) FROM numbers(5)",
		"SELECT sum(b) OVER (ORDER BY a), CAST(a % 2, 'Enum8(''x'' = 0, ''y'' = 1)') FROM (SELECT number a FROM numbers(9)) l " +
			"LEFT JOIN (SELECT number * 2 a, number b FROM numbers(3)) r USING a ORDER BY a",
	} {
		root := must((&bind.Binder{Session: &function.Session{}}).Query(must(sql.ParseQuery(text)))).Root
		rows := func(root plan.Node) string {
			return string(column.AppendBatch(nil, nil, must(exec.Runtime{}.Collect(t.Context(), root))))
		}
		if rows(root) != rows(crossed(t, root)) {
			t.Errorf("%s gives other rows", text)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(must(wire.Marshal(new(sampleJob()))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var j job.Job
		if wire.Unmarshal(data, &j) == nil {
			if _, err := wire.Marshal(&j); err != nil {
				t.Errorf("what was read cannot be written: %v", err)
			}
		}
	})
}
