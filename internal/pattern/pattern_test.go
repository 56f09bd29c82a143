package pattern

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func pick(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomRegexp(random *rand.Rand, depth int) (pattern string) {
	atoms := []string{"a", "b", "ab", "é", "/", ".", "[^/]", `\w`, "[aé]", "[^é]", "(?i:Ab)", "(?i:É)", "^", "$", `\b`, "(?m:$)"}
	for range 1 + random.IntN(3) {
		switch kind := random.IntN(6); {
		case depth > 0 && kind == 0:
			pattern += "(" + randomRegexp(random, depth-1) + ")"
		case depth > 0 && kind == 1:
			pattern += "(?:" + randomRegexp(random, depth-1) + "|" + randomRegexp(random, depth-1) + ")"
		default:
			pattern += atoms[random.IntN(len(atoms))]
		}
		pattern += pick(random, 1, "*", "+", "?", "*?", "+?", "{2}", "{1,3}")
	}
	return pattern
}

func checkRegexp(t *testing.T, r *Regexp, pattern string, text []byte) {
	t.Helper()
	spans := NewSpans(r.Groups())
	want := r.linear.FindSubmatchIndex(text)
	if found := r.Find(text, 0, spans); found != (want != nil) || found && !slices.Equal(spans, want) || found != r.Match(text) {
		t.Fatalf("%q in %q = %v at %v, want %v", pattern, text, found, spans, want)
	}
	if want != nil {
		linear := NewSpans(r.Groups())
		if found := r.Find(text, want[1], spans); found != r.findLinear(text, want[1], linear) || found && !slices.Equal(spans, linear) {
			t.Fatalf("%q in %q from %d = %v at %v, want %v", pattern, text, want[1], found, spans, linear)
		}
	}
}

func TestBacktrackingAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		pattern := randomRegexp(random, 2)
		r, err := CompileRegexp(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			checkRegexp(t, r, pattern, []byte(pick(random, 10, "a", "b", "A", "é", "É", "/", "\n", "\xc3", "\xa9")))
		}
	}
}

func TestCostlySearchesAreHandedOver(t *testing.T) {
	for _, pattern := range []string{"(a+)+$", "(a|aa)*b", "^(a|ab)*"} {
		r, _ := CompileRegexp(pattern)
		checkRegexp(t, r, pattern, append(bytes.Repeat([]byte("a"), 20000), 'b'))
	}
}

func TestLikeAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 4000 {
		pattern, flags := pick(random, 6, "%", "%", "_", "a", "B", "é", `\%`), []string{"(?s)", "(?si)"}[i%2]
		matcher, err := CompileLike(pattern, i%2 == 1)
		if err != nil {
			t.Fatal(err)
		}
		twin := regexp.MustCompile(flags + "^" + strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".").Replace(pattern) + "$")
		offsets, data, out := []uint32{0}, []byte{}, make([]uint8, 30)
		for range out {
			data = append(data, pick(random, 5, "a", "b", "B", "é", "É", "%")...)
			offsets = append(offsets, uint32(len(data)))
		}
		matcher.MatchRows(offsets, data, out)
		for row, got := range out {
			if text := data[offsets[row]:offsets[row+1]]; twin.Match(text) != (got == 1) || matcher.Match(text) != (got == 1) {
				t.Fatalf("%q LIKE %q %s = %d", text, pattern, flags, got)
			}
		}
	}
}

func TestTokenAgreesWithNextToken(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		text, needle := []byte(pick(random, 12, "a", "1", "é", " ", "_")), pick(random, 2, "a", "1", "é")
		want := false
		for token, rest := NextToken(text); len(token) > 0; token, rest = NextToken(rest) {
			want = want || string(token) == needle
		}
		if NewToken([]byte(needle), false).Match(text) != want {
			t.Fatalf("token %q in %q: want %v", needle, text, want)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add(`^https?://([^/]+)/`, []byte("https://example.com/"))
	f.Add(`%a_\%`, []byte("ab%"))
	f.Fuzz(func(t *testing.T, pattern string, text []byte) {
		if r, err := CompileRegexp(pattern); err == nil {
			checkRegexp(t, r, pattern, text)
		}
		if matcher, err := CompileLike(pattern, false); err == nil {
			out := []uint8{0}
			if matcher.MatchRows([]uint32{0, uint32(len(text))}, text, out); matcher.Match(text) != (out[0] == 1) {
				t.Fatalf("%q LIKE %q differs by row and by column", text, pattern)
			}
		}
	})
}

func BenchmarkHost(b *testing.B) {
	r, _ := CompileRegexp(`^https?://([^/]+)/`)
	text, spans := []byte("https://shop123.example/a/b1?ref=abd1&c=2"), NewSpans(1)
	for b.Loop() {
		r.Find(text, 0, spans)
	}
}
