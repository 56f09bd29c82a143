package dynamic_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
)

var (
	noColumns = dynamic.NewTable(nil)
	codec     = textcodec.FormatOptions(nil)
)

// roundTrip returns the columns that some documents give an empty table, and the documents that those give back.
func roundTrip(rules dynamic.Rules, documents ...string) (columns string, rebuilt []string, _ error) {
	flattener, collector, block := dynamic.NewFlattener(noColumns, codec), dynamic.NewCollector(noColumns, rules), new(dynamic.Block)
	for row, document := range documents {
		if err := flattener.ReadText([]byte(document), row); err != nil {
			return "", nil, err
		}
	}
	if err := collector.Add(block, flattener, 0, 0); err != nil {
		return "", nil, err
	}
	var assembler dynamic.Assembler
	var described []string
	assembler.Start(len(documents))
	for _, c := range collector.Changes() {
		values := block.Values(c.Name)
		assembler.Add(nil, c.Name, values.Gather(nil, c.Type, column.Sequence(nil, len(values.Rows))).Spread(nil, values.Rows, len(documents)))
		if c.Name != dynamic.RestColumn {
			described = append(described, c.Name+" "+strings.NewReplacer("Nullable(", "", ")", "").Replace(c.Type.String()))
		}
	}
	all := assembler.Finish(nil)
	for row := range documents {
		rebuilt = append(rebuilt, string(all.Bytes(row)))
	}
	return strings.ReplaceAll(strings.Join(described, ", "), "Array(", "[]"), rebuilt, nil
}

func TestColumnsAndDocuments(t *testing.T) {
	const same = ""
	deep := strings.Repeat(`{"a":`, 256) + "1" + strings.Repeat("}", 256)
	for _, c := range []struct{ documents, columns, rebuilt string }{
		{`{"b":1,"a":{"x":-1.5,"y":true},"c":"\"/\n"}`, "b Int64, a.x Float64, a.y Bool, c String", same},
		{`{"a":null,"b":{},"c":[],"d":{"e":null}}`, "", `{}`},
		{`{"a":1} {"a":0.5} {"a":2}`, "a Float64", same},
		{`{"a":1} {"a":18446744073709551615}`, "a UInt64", same},
		{`{"a":-9223372036854775808,"b":1e+300}`, "a Int64, b Float64", same},
		{`{"a":18446744073709551616,"b":-9223372036854775809,"c":1e999}`, "a String, b String, c String", same},
		{`{"a":"x"} {"a":7} {"a":[1,2]} {"a":false}`, "a String", `{"a":"x"} {"a":"7"} {"a":"[1,2]"} {"a":"false"}`},
		{`{"a":[1,null],"b":[1,0.5],"c":["x"]} {"a":[null]}`, "a []Int64, b []Float64, c []String", same},
		{`{"a":[null]}`, "", same},
		{`{"a":[1,"x"],"b":[[1]],"c":[{"x":1},2],"d":[9007199254740993,0.5]}`, "a String, b String, c String, d String", same},
		{`{"s":[{"id":1,"o":{"p":"x"}},null,{},{"id":2}]}`, "s.id []Int64, s.o.p []String", same},
		{`{"s":[{"t":[1]},{"t":[{"u":2}]}]}`, "s.t String", same},
		{`{"s":{"id":[1,2]}}`, "s.id []Int64", same},
		{`{"a.b":1} {"a":{"b":2}}`, "a.b Int64", `{"a":{"b":1}} {"a":{"b":2}}`},
		{`{"a":1,"a.b":{"c":2}}`, "a Int64, a.b.c Int64", same},
		{`{"a":{"b":1},"a.b":"x"} {"a.b":1,"a":{"b":null}}`, "a.b String", `{"a":{"b":"x"}} {}`},
		{`{"a":{"b":1},"c":2,"\u0061":{"d":3}} {"c":1,"c":null}`, "c Int64, a.d Int64", `{"c":2,"a":{"d":3}} {}`},
		{"{\"a`\\\"é\":1,\"b\":{\"\":2},\"\":3,\"\xff\":\"\xfe\",\"_json_rest\":4}", "a`\"é Int64, b. Int64", same},
		{`{"a":1,"_json":"{\"a\":2,\"b\":3}"} {"_json":{"b":4}}`, "a Int64, b Int64", `{"a":1,"b":3} {"b":4}`},
		{`{"` + strings.Repeat("k", 2000) + `":{"a":1}}`, "", same},
		{deep, strings.Repeat("a.", 255) + "a Int64", same},
	} {
		columns, rebuilt, err := roundTrip(dynamic.Rules{Limit: 10}, strings.Split(c.documents, " ")...)
		if c.rebuilt == same {
			c.rebuilt = c.documents
		}
		if got := strings.Join(rebuilt, " "); err != nil || columns != c.columns || got != c.rebuilt {
			t.Errorf("%.200s\ngave %.200s and %.200s (%v)\nwant %.200s and %.200s", c.documents, columns, got, err, c.columns, c.rebuilt)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		documents string
		code      fault.Code
		words     string
	}{
		{`{"a":{"b":1}} {} {"a.b":"x"}`, fault.TypeMismatch, "a.b has the type Int64, but row 3 gives it String"},
		{`{"a":9007199254740993} {"a":0.5}`, fault.TypeMismatch, "Int64, but row 2 gives it Float64"},
		{`{"a":0.5} {"a":9007199254740993}`, fault.TypeMismatch, "Float64, but row 2 gives it Int64"},
		{`{"a":-1} {"a":18446744073709551615}`, fault.TypeMismatch, "Int64, but row 2 gives it UInt64"},
		{`{"a":[1]} {"a":1}`, fault.TypeMismatch, "Array(Int64), but row 2 gives it Int64"},
		{`{"a":true} {"a":1}`, fault.TypeMismatch, "Bool, but row 2 gives it Int64"},
		{`[1]`, fault.IncorrectData, "must be a JSON object"},
		{`{"a":1}x`, fault.IncorrectData, "text follows"},
		{`{"a":01}`, fault.IncorrectData, "malformed"},
		{`{"a":[1,`, fault.CannotReadAllData, "ends too soon"},
		{strings.Repeat(`{"a":`, 257) + "1" + strings.Repeat("}", 257), fault.TooDeepRecursion, "256"},
		{`{"a":` + strings.Repeat("[", 256) + strings.Repeat("]", 256) + "}", fault.TooDeepRecursion, "256"},
	} {
		if _, _, err := roundTrip(dynamic.Rules{Limit: 10}, strings.Split(c.documents, " ")...); !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.100s gave %v, want %v with %q", c.documents, err, c.code, c.words)
		}
	}
}

func TestObjectsThatShareNoKeysStayText(t *testing.T) {
	var objects []string
	for i := range 1000 {
		objects = append(objects, fmt.Sprintf(`{"k%d":1}`, i))
	}
	document := `{"a":[` + strings.Join(objects, ",") + `]}`
	if columns, rebuilt, err := roundTrip(dynamic.Rules{Limit: 2000}, document); err != nil || columns != "a String" || rebuilt[0] != document {
		t.Errorf("got the columns %.100s (%v)", columns, err)
	}
}

// leaves lists a document's values by path and position, with numbers as the nearest float. It
// reports false if that leaves the document's meaning to the order of its keys.
func leaves(into map[string]any, path string, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if strings.Contains(key, ".") || key == dynamic.DocumentColumn || !leaves(into, path+"."+key, member) {
				return false
			}
		}
	case []any:
		for i, element := range value {
			if !leaves(into, fmt.Sprint(path, ".[", i), element) {
				return false
			}
		}
	case json.Number:
		number, _ := value.Float64() // one too large is infinite on both sides
		into[path] = number + math.Copysign(0, 1)
	case nil:
	default:
		into[path] = value
	}
	return true
}

func decoded(text []byte) (map[string]any, bool) {
	var value any
	decoder, all := json.NewDecoder(bytes.NewReader(text)), map[string]any{}
	decoder.UseNumber()
	return all, decoder.Decode(&value) == nil && leaves(all, "", value)
}

func FuzzFlattener(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":{"c":[1,2.5,null],"d":"x\u00e9\n"},"e":[{"f":true},{"g":[1,{}]},null],"a":-0.0e1}`,
		` { "a" : [ [ ] , "x" ] , "" : 18446744073709551616 , "b" : { "b" : { } , "b" : 1E400 } } `, `{"a.b":1,"_json":"{}"}`,
	} {
		f.Add([]byte(seed), uint8(2))
		f.Add([]byte(seed), uint8(200))
	}
	f.Fuzz(func(t *testing.T, text []byte, limit uint8) {
		// The second reading is of keys that the flattener expects.
		_, rebuilt, err := roundTrip(dynamic.Rules{Limit: int(limit)}, string(text), string(text))
		trimmed := bytes.Trim(text, " \t\r\n")
		// Like the JSON formats, and unlike encoding/json, it takes control bytes in strings.
		if len(trimmed) == 0 || bytes.ContainsFunc(trimmed, func(r rune) bool { return r < ' ' }) {
			return
		}
		if !json.Valid(text) || trimmed[0] != '{' {
			if err == nil {
				t.Fatalf("took %q", text)
			}
			return
		}
		want, comparable := decoded(text)
		if !comparable || !utf8.Valid(text) || bytes.Contains(text, []byte(dynamic.DocumentColumn)) ||
			fault.Is(err, fault.TooDeepRecursion) || fault.Is(err, fault.CannotParseEscapeSequence) {
			return
		} else if err != nil {
			t.Fatalf("refused %q: %v", text, err)
		}
		if got, _ := decoded([]byte(rebuilt[0])); !reflect.DeepEqual(got, want) || rebuilt[1] != rebuilt[0] {
			t.Fatalf("%q came back as %q", text, rebuilt)
		}
	})
}

func logLines(count int) (lines [][]byte, size int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		line := fmt.Appendf(nil, `{"time":"2024-03-01 00:00:00","request":{"method":"GET","path":"/api/v1/items/%d"},"status":200,"took":%d.25,`+
			`"trace":{"id":"%016x"},"cached":false,"message":"slow upstream reply","attrs":{"k%d":7}}`, random.IntN(1e4), random.IntN(1e3), random.Uint64(), random.IntN(300))
		lines, size = append(lines, line), size+len(line)
	}
	return lines, size
}

func flattenAll(tb testing.TB, flattener *dynamic.Flattener, lines [][]byte) {
	flattener.Reset()
	for row, line := range lines {
		if err := flattener.ReadText(line, row); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestFlatteningAllocatesNothing(t *testing.T) {
	lines, _ := logLines(1000)
	flattener := dynamic.NewFlattener(noColumns, codec)
	if allocations := testing.AllocsPerRun(3, func() { flattenAll(t, flattener, lines) }); allocations > 0 {
		t.Errorf("a batch of known paths took %v allocations", allocations)
	}
}

func BenchmarkFlattener(b *testing.B) {
	lines, size := logLines(2000)
	flattener := dynamic.NewFlattener(noColumns, codec)
	b.SetBytes(int64(size))
	for b.Loop() {
		flattenAll(b, flattener, lines)
	}
}
