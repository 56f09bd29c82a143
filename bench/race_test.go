package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

const tiny = `
[[data]]
name = "load"
files = 2
format = "CSV"
select = "SELECT number + $file FROM numbers(10)"
[setups.esker]
insert = "t"
text = { bias = "0" }
create = ["CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n"]
[setups.other]
insert = "t"
text = { bias = "1" }
create = ["CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n"]
[queries]
same = "SELECT sum(n) FROM t"
different = "SELECT sum(n) + $bias FROM t"
`

// Esker plays both sides here.
func TestARaceNoticesAWrongAnswer(t *testing.T) {
	url, path := servertest.Start(t, server.Config{}).URL, filepath.Join(t.TempDir(), "tiny.toml")
	if err := os.WriteFile(path, []byte(tiny), 0o644); err != nil {
		t.Fatal(err)
	}
	r, err := runRace(options{esker: url, clickHouse: url, cache: t.TempDir(), scale: 1, runs: 1}, path)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.wrong) != 1 || !strings.Contains(r.wrong[0].Error(), `different differs on esker: ["100"], want ["101"]`) {
		t.Errorf("wrong answers: %v", r.wrong)
	}
}
