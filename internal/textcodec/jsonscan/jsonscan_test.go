package jsonscan

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

const document = `{"a": [1, -0.5e+3, true, false, null, {}], "long key \"quoted\"": "\u00e9\ud83d\ude00\\", "": []}`

func TestEveryPrefixIsCutShort(t *testing.T) {
	for size := range len(document) {
		if _, err := Skip([]byte(document[:size]), 0); !errors.Is(err, ErrCutShort) {
			t.Errorf("%s: got %v", document[:size], err)
		}
	}
}

func TestMembers(t *testing.T) {
	got := ""
	for key, member := range Members([]byte(`{"a\n": [1, 2] , "b":null}`)) {
		got += string(key) + "=" + string(member) + ";"
	}
	if got != "a\n=[1, 2];b=null;" {
		t.Errorf("got %q", got)
	}
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{document, `"a\tb\u0041"`, "01", "1.", "-", "[1,]", `{"a" 1}`, "\"\n\"", `"\x"`, "nul"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) < MaxDepth && Valid(text) != json.Valid(text) {
			t.Fatalf("%q: Valid is %v", text, Valid(text))
		}
		var want string
		if raw, _, _, err := String(text, 0); err == nil && json.Unmarshal(text, &want) == nil && !strings.ContainsRune(want, utf8.RuneError) {
			if got, err := Unescape(nil, raw); string(got) != want {
				t.Fatalf("%q: got %q, %v", text, got, err)
			}
		}
	})
}
