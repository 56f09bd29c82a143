package url

import (
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

func FuzzURLs(f *testing.F) {
	f.Add("https://user:secret@www.example.co.uk:81/a//b?x=1&y#x=%41&#65;")
	f.Add("//[::1]")
	f.Fuzz(func(t *testing.T, url string) {
		arg := column.OfStrings(url)
		for _, definition := range function.All() {
			fewest, _ := function.Arity(definition.Syntax)
			arguments := []function.Argument{{Type: column.String}, {Type: column.String}}[:fewest]
			bound, err := function.Bind(&function.Session{}, definition.Name, arguments...)
			if err == nil {
				_, err = bound.Run(nil, []*column.Vector{arg, column.OfStrings("x")}[:fewest], 1)
			}
			if err != nil {
				t.Fatalf("%s(%q): %v", definition.Name, url, err)
			}
		}
		if back := decode(' ')(nil, encode("+")(nil, []byte(url))); string(back) != url {
			t.Fatalf("%q came back from %% as %q", url, back)
		}
		if back := decodeXML(nil, encodeXML(nil, []byte(url))); string(back) != url {
			t.Fatalf("%q came back from XML as %q", url, back)
		}
	})
}
