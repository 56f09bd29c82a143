package test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/testenv"
)

// exampleBucket is the bucket that the manual names. A fake one takes its place.
const exampleBucket = "https://host/bucket"

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(sql|sh)\n(.*?)^ *```")
	// shellSQL finds the statement of a command that reads no file.
	shellSQL = regexp.MustCompile(`(?m)^ *(?:curl localhost:8123 -d|esker sql -q) (?:"([^"]*)"|'([^']*)')( *(?:[>#].*)?)$`)
	// promised is a comment after a statement, with the values of its result: -- gives 2, 150
	promised = regexp.MustCompile(`^;? *(?:--|#) gives (.*)`)
	address  = regexp.MustCompile(`'\w+://`)
)

// TestTheManualsExamples runs each page's statements in order on an empty server, after those of docs/PAGE.sql here.
func TestTheManualsExamples(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("found no pages")
	}
	for _, path := range append(pages, "../README.md") {
		name, page := strings.TrimSuffix(filepath.Base(path), ".md"), readIfThere(t, path)
		examples := examplesOf(t, name, page)
		if len(examples) == 0 || name == "flags" { // which only repeats --help
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s3 := testenv.FakeS3(t)
			bucket := s3.Endpoint + "/" + s3.NewBucket(t)
			s := servertest.Start(t, server.Config{Demo: strings.Contains(page, " demo.")})
			for _, e := range append(examplesIn(t, name, readIfThere(t, "docs/"+name+".sql")), examples...) {
				e.run(s, bucket)
			}
		})
	}
}

// example is a statement, and what follows it on the page.
type example struct{ text, after string }

func (e example) run(s *servertest.Server, bucket string) {
	s.T.Helper()
	if address.MatchString(strings.ReplaceAll(e.text, exampleBucket, "")) {
		s.T.Fatalf("an example may name no address but %s: %s", exampleBucket, e.text)
	}
	answer := s.Run(strings.ReplaceAll(e.text, exampleBucket, bucket), "session_id", "manual")
	if want := promised.FindStringSubmatch(e.after); want != nil {
		if got := strings.NewReplacer("\t", ", ", "\n", "; ").Replace(answer); got != want[1] {
			s.T.Errorf("%s\n got: %s\nwant: %s", e.text, got, want[1])
		}
	}
}

func examplesOf(t *testing.T, name, page string) (examples []example) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "sql" {
			examples = append(examples, examplesIn(t, name, block[2])...)
			continue
		}
		for _, command := range shellSQL.FindAllStringSubmatch(block[2], -1) {
			examples = append(examples, example{cmp.Or(command[1], command[2]), command[3]})
		}
	}
	return examples
}

func examplesIn(t *testing.T, name, script string) (examples []example) {
	statements, err := sql.Split(script)
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	for _, text := range statements {
		_, script, _ = strings.Cut(script, text)
		examples = append(examples, example{text, script})
	}
	return examples
}

func readIfThere(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheManualsLinks(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages, _ := filepath.Glob("../docs/*.md")
	for _, path := range append(pages, "../README.md") {
		prose := regexp.MustCompile("`[^`]*`").ReplaceAllString(readIfThere(t, path), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(found[1], filepath.Base(path)))
			_, err := os.Stat(target)
			exists := err == nil && found[2] == ""
			if err == nil && found[2] != "" {
				for _, title := range heading.FindAllStringSubmatch(readIfThere(t, target), -1) {
					exists = exists || found[2] == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
				}
			}
			if !exists {
				t.Errorf("%s links to %s, which is not there", path, strings.Trim(found[0], "]()"))
			}
		}
	}
}
