package json

import (
	"encoding/json"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
)

func FuzzDocuments(f *testing.F) {
	f.Add(`{"a": [1, {"b": "\u00e9"}, null], "c": -1.50}`, "$.a[0 to 2, 1].b")
	f.Add(`{"a": [`, `$["a"][*]`)
	typ := column.MustParseType("Map(String, Array(Tuple(b Nullable(String), c Int8)))")
	convert := converterFor(typ, textcodec.NewOptions(nil))
	f.Fuzz(func(t *testing.T, document, pathText string) {
		w, out := newWriter(), column.NewBuilder(nil, typ, 1)
		locate(kit.Args{column.OfStrings(document), column.OfStrings("a"), column.Of(column.Int8, int8(-1))}, 0, false)
		_, root := locate(kit.Args{column.OfStrings(document)}, 0, false)
		if convert.orDefault(w, out, root); out.Len() != 1 || rawLength([]byte(document)) > len(document) {
			t.Fatalf("%q made %d rows", document, out.Len())
		}
		path, _ := parsePath(pathText)
		for _, v := range follow(nil, root, path) {
			if !json.Valid(v) {
				t.Fatalf("%s in %q leads to %q", pathText, document, v)
			}
		}
	})
}
