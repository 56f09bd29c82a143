package shell

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("want an error with %q, got %v", words, err)
	}
}

func connect(t *testing.T) (*servertest.Server, *Shell, *bytes.Buffer) {
	running, out := servertest.Start(t, server.Config{}), new(bytes.Buffer)
	s, err := Connect(t.Context(), Options{URL: running.URL, User: "default", Database: "default", Out: out, Err: io.Discard})
	check(t, err)
	t.Cleanup(s.Close)
	return running, s, out
}

func TestScript(t *testing.T) {
	running, s, out := connect(t)
	err := s.Script(t.Context(), "a.sql", `CREATE DATABASE d; USE d; SET param_n = 2;
		CREATE TABLE t (n Int8, s String) ENGINE = MergeTree ORDER BY n;
		INSERT INTO t VALUES (1, 'a;b'); INSERT INTO t FORMAT CSV;
		SELECT s FROM t WHERE n <= {n:Int8} ORDER BY n;
		SELECT nope; DROP TABLE t`, strings.NewReader("2,piped\n"))
	if wantError(t, err, "a.sql, line 5: "); out.String() != "a;b\npiped\n" || !fault.Is(err, fault.UnknownIdentifier) {
		t.Errorf("printed %q, and %v", out, err)
	}
	running.Expect("SELECT count() FROM d.t", "2")
	wantError(t, s.Script(t.Context(), "", "INSERT INTO t FORMAT CSV", nil), "has no data")

	out.Reset()
	wantError(t, s.Script(t.Context(), "", "SELECT cityHash64(number) + throwIf(number = 900000, 'too far') FROM numbers(1000000)", nil), "too far")
	if out.Len() == 0 || strings.Contains(out.String(), "exception") {
		t.Errorf("a failure in mid-stream left %d bytes, or its mark among them", out.Len())
	}

	s.session = "forgotten"
	wantError(t, s.Script(t.Context(), "", "DROP TABLE t", nil), "was not run")
	check(t, s.Script(t.Context(), "", "DROP TABLE t", nil))

	_, err = Connect(t.Context(), Options{URL: running.URL, User: "default", Password: "wrong"})
	wantError(t, err, "Authentication failed")
}

func TestCancel(t *testing.T) {
	_, s, _ := connect(t)
	check(t, s.Script(t.Context(), "", "SELECT 1", nil))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := s.Script(ctx, "", "SELECT sum(cityHash64(number)) FROM numbers(1000000000000)", nil); !errors.Is(err, ErrCancelled) {
		t.Errorf("got %v", err)
	}
	check(t, s.Script(t.Context(), "", "SELECT 1", nil))
}

func TestLoad(t *testing.T) {
	running, s, _ := connect(t)
	dir := t.TempDir()
	file := func(name, content string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := io.WriteString(zipper, `{"id": 3, "price": 0.5, "tag": "x"}`)
	check(t, errors.Join(err, zipper.Close()))
	files := []string{
		file("my-trips.csv", "id,price,odd `name\n1,10,a\n2,20,b\n"), file("b.json.gz", zipped.String()), file("c.json", `[{"id": 4}, {"id": 5}]`),
		file("d.parquet", running.Run("SELECT toInt64(6) AS id FORMAT Parquet")), file("e.json", running.Run("SELECT toInt64(7) AS id FORMAT JSON")),
	}
	check(t, s.Load(t.Context(), files, LoadOptions{OrderBy: "id"}))
	running.Expect("SELECT count(), sum(id), sum(price), max(tag), max(`odd ``name`) FROM my_trips", "7\t28\t30.5\tx\tb")

	wantError(t, s.Load(t.Context(), files, LoadOptions{}), "--append")
	check(t, s.Load(t.Context(), files[:1], LoadOptions{Append: true}))
	wantError(t, s.Load(t.Context(), []string{file("f.ndjson", `{"id": 8, "stray": 1}`)}, LoadOptions{Table: "my_trips", Append: true}), "stray")
	wantError(t, s.Load(t.Context(), []string{files[0], dir + "/missing.csv"}, LoadOptions{Append: true}), "missing.csv")
	running.Expect("SELECT count() FROM my_trips", "9")

	wantError(t, s.Load(t.Context(), []string{file("late.csv", "n,m\n"+strings.Repeat("1,2\n", 200_000)+"x,y\n")}, LoadOptions{}), "late.csv")
	running.Expect("EXISTS TABLE late", "0")

	people := []string{file("people.csv", "name,city\nAnn,Oslo\n"), file("people.tsv", "name\tcity\nBo\tRome\n")}
	wantError(t, s.Load(t.Context(), people, LoadOptions{}), "--format CSVWithNames")
	wantError(t, s.Load(t.Context(), people[1:], LoadOptions{}), "--format TabSeparatedWithNames")
	check(t, s.Load(t.Context(), people[:1], LoadOptions{Format: "CSVWithNames"}))
	check(t, s.Load(t.Context(), people[1:], LoadOptions{Append: true}))
	running.Expect("SELECT name FROM people ORDER BY city", "Ann\nBo")
}

func TestCompletion(t *testing.T) {
	running, s, _ := connect(t)
	running.Run("CREATE TABLE trips (tripMiles Int8, `trip\x1b[2J` Int8) ENGINE = MergeTree ORDER BY ()")
	words := &vocabulary{client: s.client}
	for text, want := range map[string][]string{
		"sele": {"SELECT"}, "SELECT sum(trip": {"tripMiles", "trips"}, "SELECT tostartofqu": {"toStartOfQuarter"}, "FROM system.proc": {"system.processes"},
	} {
		if _, got := words.complete(t.Context(), "default", text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestEntryIsComplete(t *testing.T) {
	for entry, want := range map[string]bool{
		"SELECT 1;": true, "SELECT 1; -- why": true, `SELECT 1\G`: true, "": true, "exit": true, "INSERT INTO t FORMAT CSV\n1\n": true, "INSERT INTO t VALUES (1);": true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1 -- ;": false, "SELECT 1; SELECT": false, "INSERT INTO t FORMAT CSV\n1": false,
	} {
		if isComplete(entry) != want {
			t.Errorf("%q: want %v", entry, want)
		}
	}
}

func TestTable(t *testing.T) {
	result, err := readTable(strings.NewReader("n\ts\\e\nUInt8\tNullable(String)\n1\t日本語の長い長い文章です\n22\t\x1b[2J\\n\xff\n3\t\\N\n\n26\t\n"))
	check(t, err)
	want := `┌────┬───────────────┐
│  n │ s\x1b         │
├────┼───────────────┤
│  1 │ 日本語の長い… │
│ 22 │ \x1b[2J\n\xff │
│  3 │ ᴺᵁᴸᴸ          │
├────┼───────────────┤
│ 26 │               │
└────┴───────────────┘
`
	if got, note := result.render(22, false); got != want || note == "" || result.count != 3 {
		t.Errorf("%d rows%s:\n%s", result.count, note, got)
	}
	if got, _ := result.render(10, false); !strings.Contains(got, "── Row 1 ──\nn     │ 1\n") || strings.Contains(got, "\x1b") {
		t.Errorf("too narrow for a table:\n%s", got)
	}
}
