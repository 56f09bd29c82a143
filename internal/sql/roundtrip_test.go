package sql

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

// corpus returns the statements under testdata, which have an empty line between them.
func corpus(t testing.TB) (statements []string) {
	files, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(files) == 0 {
		t.Fatal("no corpus:", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		statements = append(statements, strings.Split(strings.TrimSpace(string(text)), "\n\n")...)
	}
	return statements
}

// dump shows the fields of a tree that are set, without positions and the spelling of floats.
func dump(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return ""
		}
		return dump(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			float := v.Type() == reflect.TypeFor[Literal]() && v.FieldByName("Kind").Uint() == uint64(FloatLiteral)
			if value.IsZero() || field.Name == "Pos" || field.Name == "DataOffset" || float && field.Name == "Text" {
				continue
			}
			if text := dump(value); !field.Anonymous {
				parts = append(parts, field.Name+":"+text)
			} else if text != "{}" {
				parts = append(parts, text[1:len(text)-1])
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	default:
		return fmt.Sprint(v)
	}
}

func describeTree(n Node) string { return reflect.TypeOf(n).Elem().Name() + dump(reflect.ValueOf(n)) }

func checkRoundTrip(t *testing.T, s Statement) {
	t.Helper()
	switch s := s.(type) {
	case *SelectStatement:
		if copied := (Rewriter{}).Query(s.Query); describeTree(copied) != describeTree(s.Query) {
			t.Errorf("the copy of %s is %s", Format(s), Format(copied))
		}
	case *Insert, *Delete, *Update:
	case *CreateDatabase, *CreateTable, *CreateView, *CreateDictionary, *CreateFunction, *CreatePipe, *CreateTrigger,
		*CreateUser, *CreateRole, *CreateRowPolicy, *Grant:
		*s.Out() = Output{}
	default:
		return
	}
	text := Format(s)
	again, err := Parse(text)
	if err != nil {
		t.Errorf("%s\n%v", text, err)
	} else if before, after := describeTree(s), describeTree(again); before != after {
		t.Errorf("%s\nbefore: %s\nafter:  %s", text, before, after)
	}
}

func TestCorpusRoundTrips(t *testing.T) {
	for _, text := range corpus(t) {
		s, err := Parse(text)
		if err != nil {
			t.Errorf("%s\n%v", text, err)
			continue
		}
		checkRoundTrip(t, s)
	}
}

// Swapping whole tokens reaches far more of the grammar than changing bytes does.
func TestMutatedStatementsRoundTrip(t *testing.T) {
	var statements [][]string
	for _, text := range corpus(t) {
		var words []string
		for tok := scan(text, 0); tok.kind != endToken; tok = scan(text, tok.end) {
			words = append(words, text[tok.pos:tok.end])
		}
		statements = append(statements, words)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		words, donor := statements[random.IntN(len(statements))], statements[random.IntN(len(statements))]
		at, from := random.IntN(len(words)), random.IntN(len(donor))
		graft := donor[from:min(from+random.IntN(4), len(donor))]
		words = slices.Concat(words[:at], graft, words[min(at+random.IntN(3), len(words)):])
		if s, err := Parse(strings.Join(words, " ")); err == nil {
			checkRoundTrip(t, s)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range corpus(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if shape := Normalize(nil, text, false); len(shape) > 2*len(text) {
			t.Errorf("normalized to %q", shape)
		}
		_, splitErr := Split(text)
		s, err := Parse(text)
		for _, err := range []error{splitErr, err} {
			if err != nil && fault.CodeOf(err) == fault.StdException {
				t.Errorf("an error without a code: %v", err)
			}
		}
		if err == nil {
			checkRoundTrip(t, s)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const text = `SELECT toStartOfMonth(date) AS month, project, sum(count) FROM pypi.downloads
		WHERE project IN ('a', 'b') AND date >= {from:Date} - INTERVAL 1 DAY GROUP BY month, project ORDER BY 3 DESC LIMIT 10`
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}
