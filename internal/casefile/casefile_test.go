package casefile

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
)

const sample = `# Only a comment.

# About the insert.
INSERT INTO t
FORMAT CSV
< 1,"a"
<

SELECT 1
>1
> x
>

SELECT nothing
! 47 nothing
`

func TestParse(t *testing.T) {
	want := []Block{
		{Line: 3, SQL: "INSERT INTO t\nFORMAT CSV", Data: "1,\"a\"\n\n"},
		{Line: 9, SQL: "SELECT 1\n>1", Want: []string{"> x", ">"}},
		{Line: 14, SQL: "SELECT nothing", Want: []string{"! 47 nothing"}},
	}
	if got, err := Parse(sample); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, text := range []string{"> 1", "< 1", "SELECT 1\n!", "SELECT 1\n! oops", "SELECT 1\n! 47\n> 1"} {
		if _, err := Parse("\n" + text); err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		blocks, _ := Parse(text)
		for _, block := range blocks {
			if block.SQL == "" || !agrees(block.Want, block.Want) {
				t.Errorf("bad block %+v", block)
			}
		}
	})
}

func TestAgrees(t *testing.T) {
	for _, c := range []struct {
		want, got string
		agree     bool
	}{
		{"> a\t0.30000000000000004", "> a\t0.3", true},
		{"> 0.30000001000000004", "> 0.3", false},
		{"> 1.0", "> 1", false},
		{"> 1000000000000001", "> 1000000000000000", false},
		{"> inf", "> 0.30000000000000004", false},
		{"> a", "> a\tb", false},
		{"> a", "> a\n> a", false},
		{"> 47", "! 47", false},
		{"! 47", "> 47", false},
		{"! 47 no column", "! 47 There is no such column", true},
		{"! 47 table", "! 47 There is no such column", false},
		{"! 47", "! 60 x", false},
		{"! *", "! 60 x", true},
		{"! *", "! -1 no answer", false},
	} {
		if got := agrees(strings.Split(c.want, "\n"), strings.Split(c.got, "\n")); got != c.agree {
			t.Errorf("agrees(%q, %q) = %v", c.want, c.got, got)
		}
	}
}

func TestRun(t *testing.T) {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, r.URL.Query().Get("database")+"|"+r.URL.Query().Get("query")+"|"+string(body))
		switch {
		case string(body) == "SELECT nothing":
			w.Header().Set("X-ClickHouse-Exception-Code", "47")
			http.Error(w, "Unknown:\n nothing", http.StatusNotFound)
		case strings.HasPrefix(string(body), "SELECT"):
			fmt.Fprint(w, "é\xff\n\n")
		}
	}))
	defer server.Close()

	blocks, _ := Parse(sample)
	failures, err := Run(t.Context(), server.URL, blocks)
	const report = "a.test:9\nSELECT 1\n>1\nwant:\n> x\n>\ngot:\n> é\\xff\n>"
	if err != nil || len(failures) != 1 || failures[0].Report("a.test") != report {
		t.Fatalf("got %+v, %v", failures, err)
	}
	database := strings.TrimPrefix(requests[0], "default||CREATE DATABASE ")
	want := []string{
		database + "|INSERT INTO t\nFORMAT CSV|1,\"a\"\n\n", database + "||SELECT 1\n>1", database + "||SELECT nothing",
		"default||DROP DATABASE IF EXISTS " + database + " SYNC",
	}
	if !reflect.DeepEqual(requests[1:], want) {
		t.Errorf("sent %q", requests)
	}
}
