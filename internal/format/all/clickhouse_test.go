package all_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/format"
)

var record = flag.String("record", "", "the `URL` of a ClickHouse to record testdata/clickhouse.json from")

var statistics = regexp.MustCompile(`("(?:elapsed|rows_read|bytes_read)": )[0-9.]+`)

const answersFile = "testdata/clickhouse.json"

// answers are ClickHouse's replies, by a name for each query. Each byte is kept as one character.
type answers map[string]string

func loadAnswers(t *testing.T) answers {
	recorded := answers{}
	if err := json.Unmarshal(must(os.ReadFile(answersFile)), &recorded); err != nil {
		t.Fatal(err)
	}
	if *record != "" {
		t.Cleanup(func() {
			if err := os.WriteFile(answersFile, append(must(json.MarshalIndent(recorded, "", " ")), '\n'), 0o644); err != nil {
				t.Error(err)
			}
		})
	}
	return recorded
}

func (a answers) to(name, query string) (reply []byte) {
	if *record != "" {
		response := must(http.Post(*record, "text/plain", strings.NewReader(query)))
		defer response.Body.Close()
		var text []rune
		for _, c := range must(io.ReadAll(response.Body)) {
			text = append(text, rune(c))
		}
		a[name] = statistics.ReplaceAllString(string(text), "${1}0")
	}
	for _, r := range a[name] {
		reply = append(reply, byte(r))
	}
	return reply
}

func TestBytesAreClickHouses(t *testing.T) {
	recorded := loadAnswers(t)
	sample := string(must(os.ReadFile("testdata/sample.sql")))
	everything := formats(func(f *format.Format) bool {
		return f.Write != nil && !strings.HasSuffix(f.Name, "Progress") && f.Name != "RawBLOB" && !slices.Contains(columnarFormats, f.Name)
	})
	tables := []string{"Pretty", "PrettyCompact", "PrettySpace"}
	for _, c := range []struct {
		name, query string
		formats     []string
	}{
		{"sample", sample, everything},
		{"narrow", "SELECT id, s, n, b, d, t, e FROM (" + sample + ")", tables},
		{"lines", "SELECT named, 'a\\nbc' AS s FROM (" + sample + ")", tables},
		{"long", "SELECT number FROM numbers(50)", tables},
		{"lone", "SELECT 12345678 AS x", tables},
	} {
		native := bytes.NewReader(recorded.to(c.name+" Native", c.query+" FORMAT Native"))
		schema, again, err := must(format.Lookup("Native")).InferSchema(format.Input{Reader: native}, nil)
		if err != nil {
			t.Fatal(err)
		}
		batch := must(read("Native", again.Reader, format.ReadOptions{Schema: schema}))
		for _, name := range c.formats {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				want := recorded.to(c.name+" "+name, c.query+" FORMAT "+name)
				if got := write(t, name, schema, nil, batch); !bytes.Equal(got, want) {
					same := 0
					for same < min(len(got), len(want)) && got[same] == want[same] {
						same++
					}
					t.Errorf("from byte %d:\n got %.150q\nwant %.150q", same, got[max(same-30, 0):], want[max(same-30, 0):])
				}
				if f := must(format.Lookup(name)); keepsAnything(f) || strings.HasPrefix(name, "TabSeparatedRaw") {
					got, err := read(name, bytes.NewReader(want), format.ReadOptions{Schema: schema})
					if err != nil {
						t.Fatal(err)
					}
					checkEqual(t, schema, got, batch)
				}
			})
		}
	}
}

func TestInferenceIsClickHouses(t *testing.T) {
	recorded := loadAnswers(t)
	for _, c := range [][2]string{
		{"CSV", "1,2.5,x,2024-01-02,2024-01-02 03:04:05,true,\"[1,2]\",\"7\",\\N,1e5\n-1,3,4,2024-01-03,2024-01-02,false,\"[]\",\"8\",\\N,1"},
		{"CSV", "id,name\n1,a\n2,b"},
		{"CSV", "id,name\nx,a\ny,b"},
		{"CSV", "id,name\nUInt8,String\n1,a"},
		{"CSV", "7,18446744073709551615,2024-01-02T03:04:05.5Z,,\"{'a':1}\"\n1,1,2024-01-02 03:04:05,1,\"{}\""},
		{"CSVWithNames", "a,b\nx,y"},
		{"TSV", "1\t[1,NULL]\t(1,'a')\t{'k':[1.5]}\t['2024-01-02']\t[1,'a']\n2\t[]\t(2,'b')\t{}\t[]\t[]"},
		{"TSVWithNamesAndTypes", "a\tb\nUInt8\tArray(Date)\n"},
		{"TSKV", "a=1\tb=x\nc=2.5\n"},
		{"Values", "(1,'a',[1,2.5],NULL,'2024-01-02'),(2,'b',[],3,'2024-01-03')"},
		{"JSONEachRow", `{"a":1,"b":"2024-01-02","c":[1,null],"d":{"y":1,"x":"s"},"e":null,"f":true,"g":[],"h":{},"i":"1"}` + "\n" +
			`{"a":2.5,"b":"x","d":{"z":[1]},"f":2,"i":2,"j":[{"p":1},{"q":1e5}]}`},
		{"JSONCompactEachRow", `[1,"a",[[1]]]`},
		{"JSONCompactEachRowWithNames", `["x","y"] [1,null]`},
		{"JSON", `{"meta":[{"name":"a","type":"UInt8"}],"data":[{"a":1}]}`},
		{"JSON", `[{"a":1},{"b":"x"}]`},
		{"JSONObjectEachRow", `{"one":{"a":1},"two":{"a":-1}}`},
		{"JSONColumns", `{"a":[1,2],"b":["x",null]}`},
		{"LineAsString", "x"},
	} {
		name, data := c[0], c[1]
		want := recorded.to("infer "+name+" "+data, "DESC format("+name+", $$"+data+"$$) SETTINGS describe_compact_output = 1, print_pretty_type_names = 0 FORMAT TSVRaw")
		schema, again, err := must(format.Lookup(name)).InferSchema(format.Input{Reader: strings.NewReader(data)}, nil)
		got := ""
		for _, field := range schema {
			got += field.Name + "\t" + field.Type.String() + "\n"
		}
		if err != nil || got != string(want) {
			t.Errorf("%s %q: %v\n got %q\nwant %q", name, data, err, got, want)
		} else if _, err := read(name, again.Reader, format.ReadOptions{Schema: schema}); err != nil {
			t.Errorf("%s %q does not read as inferred: %v", name, data, err)
		}
	}
}
