package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func mustLoadGrammar(t *testing.T) grammar {
	t.Helper()
	g, err := loadGrammar()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// A grammar whose statements were mostly refused would compare little but error codes.
func TestEskerAnswersMostStatementsAndPanicsOnNone(t *testing.T) {
	const statements, logicalError = 1500, 49
	g, esker := mustLoadGrammar(t), engine{servertest.Start(t, server.Config{}).URL, "differential"}
	if err := esker.load(t.Context()); err != nil {
		t.Fatal(err)
	}
	failed := 0
	for n := range statements {
		sql := g.statement("statement", 1, n).String()
		got, err := esker.ask(t.Context(), sql)
		if err != nil || got.code == logicalError {
			t.Fatalf("%s: %v %s", sql, err, got.message)
		}
		if got.failed() {
			failed++
		}
	}
	if failed > statements/15 {
		t.Errorf("%d of %d statements failed", failed, statements)
	}
}

func TestShrinkingKeepsOnlyWhatDiffers(t *testing.T) {
	g := grammar{}
	if err := g.read("[top]\nSELECT $e FROM {a|b}\n[e]\n= {1|2|x}\n{f|g}($e, $e)"); err != nil {
		t.Fatal(err)
	}
	differs, shrunk := regexp.MustCompile(`g\(x,`).MatchString, 0
	for n := range 300 {
		if statement := g.statement("top", 1, n); differs(statement.String()) {
			if shrunk++; shrink(statement, differs).String() != "SELECT g(x, 1) FROM a" {
				t.Errorf("%s shrank to %s", statement, shrink(statement, differs))
			}
		}
	}
	if shrunk == 0 {
		t.Error("no statement differed")
	}
}

func TestKindsOfDifference(t *testing.T) {
	rows := func(lines ...string) answer { return answer{lines: lines} }
	failure := func(code int) answer { return answer{code: code, message: "error"} }
	for i, c := range []struct {
		want, got answer
		kind      kind
	}{
		{rows("x", "T", "[0.30000000000000004]"), rows("x", "T", "[0.3]"), same},
		{rows("x", "T", "0.3000000100000004"), rows("x", "T", "0.3"), wrongValue},
		{rows("x", "T", "18446744073709551615"), rows("x", "T", "18446744073709551614"), wrongValue},
		{rows("x", "T", "1", "1"), rows("x", "T", "1"), wrongValue},
		{rows("x", "T", "1"), rows("x", "U", "1"), wrongType},
		{rows("x", "T", "1"), rows("y", "T", "1"), wrongName},
		{rows("x", "T"), failure(43), refused},
		{failure(43), rows("x", "T"), accepted},
		{failure(43), failure(44), wrongCode},
		{failure(43), failure(43), same},
	} {
		if got := (outcome{want: c.want, got: c.got}).kind(); got != c.kind {
			t.Errorf("case %d: got %q, want %q", i, got, c.kind)
		}
	}
}

func TestEveryKnownDifferenceIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range knownDifferences {
		if !strings.Contains(string(page), fmt.Sprintf("\n| %s |", k.entry)) {
			t.Errorf("docs/compatibility.md has no row for %q", k.entry)
		}
	}
}
