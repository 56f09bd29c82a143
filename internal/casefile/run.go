package casefile

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const (
	statementTimeout = 2 * time.Minute
	reportedLines    = 12
)

// Failure is a block that was answered differently.
type Failure struct {
	Block
	Got []string
}

// Report shows the failure, which was in the named file, as file:line, statement, want and got.
func (f Failure) Report(file string) string {
	abridge := func(lines []string) string {
		if len(lines) > reportedLines {
			return fmt.Sprintf("%s\n(%d lines in all)", strings.Join(lines[:reportedLines], "\n"), len(lines))
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprintf("%s:%d\n%s\nwant:\n%s\ngot:\n%s", file, f.Line, f.SQL, abridge(f.Want), abridge(f.Got))
}

// RunAll runs every *.test file at or under root as a subtest, against the server at baseURL.
func RunAll(t *testing.T, baseURL, root string) {
	t.Helper()
	files := 0
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".test" {
			files++
			name := cmp.Or(strings.TrimPrefix(path, filepath.Clean(root)), filepath.Base(path))
			t.Run(strings.TrimPrefix(filepath.ToSlash(name), "/"), func(t *testing.T) { RunFile(t, baseURL, path) })
		}
		return err
	})
	if err != nil || files == 0 {
		t.Fatalf("found %d case files at %s: %v", files, root, err)
	}
}

// RunFile runs one case file and fails the test for each statement that answers differently.
func RunFile(t testing.TB, baseURL, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	blocks, err := Parse(string(text))
	if err != nil || len(blocks) == 0 {
		t.Fatalf("%s: %d statements: %v", path, len(blocks), err)
	}
	failures, err := Run(t.Context(), baseURL, blocks)
	for _, failure := range failures {
		t.Error(failure.Report(path))
	}
	if err != nil {
		t.Errorf("%s: %v", path, err)
	}
}

// Run runs blocks in a new database, drops it, and returns the blocks that failed.
// The error is about creating or dropping that database.
func Run(ctx context.Context, baseURL string, blocks []Block) ([]Failure, error) {
	database := "cases_" + strings.ToLower(rand.Text()[:12])
	administer := func(sql string) error {
		if answer := execute(ctx, baseURL, "default", Block{SQL: sql}); isError(answer) {
			return fmt.Errorf("%s: %s", sql, content(answer[0]))
		}
		return nil
	}
	if err := administer("CREATE DATABASE " + database); err != nil {
		return nil, err
	}
	var failures []Failure
	for _, block := range blocks {
		if got := execute(ctx, baseURL, database, block); !agrees(block.Want, got) {
			failures = append(failures, Failure{block, got})
		}
	}
	return failures, administer("DROP DATABASE IF EXISTS " + database + " SYNC")
}

// execute returns the server's answer to a block, written as a case file would.
func execute(ctx context.Context, baseURL, database string, block Block) []string {
	params := url.Values{"database": {database}, "default_format": {"TabSeparatedWithNamesAndTypes"}}
	body := block.SQL
	if block.Data != "" {
		params.Set("query", block.SQL)
		body = block.Data
	}
	reply, text, err := post(ctx, strings.TrimSuffix(baseURL, "/")+"/?"+params.Encode(), body)
	switch {
	case err != nil:
		return []string{fmt.Sprintf("! %s no answer: %v", noCode, err)}
	case reply.StatusCode != http.StatusOK:
		code := cmp.Or(reply.Header.Get("X-ClickHouse-Exception-Code"), noCode)
		return []string{"! " + code + " " + strings.Join(strings.Fields(text), " ")}
	}
	var answer []string
	for line := range strings.Lines(escapeInvalid(text)) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = " " + line
		}
		answer = append(answer, ">"+line)
	}
	return answer
}

func post(ctx context.Context, target, body string) (*http.Response, string, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return reply, string(text), err
}

// escapeInvalid writes each byte that is not UTF-8 as \xNN.
func escapeInvalid(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}
