package search

import (
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

// call runs a function, on its constant arguments as they are or else spread over the rows.
func call(t *testing.T, name string, spread bool, args ...*column.Vector) *column.Vector {
	t.Helper()
	arguments := make([]function.Argument, len(args))
	for i, arg := range args {
		if arguments[i].Type = arg.Type; arg.IsConstant() && spread {
			args[i] = arg.Flatten(nil)
		} else if arg.IsConstant() {
			arguments[i].Constant = arg.Base()
		}
	}
	bound, err := function.Bind(&function.Session{}, name, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := bound.Run(&column.Arena{}, args, args[0].Len())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWholeColumnsAgreeWithEachRow(t *testing.T) {
	const rows = 300
	random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, rows+1)
	for i := range texts {
		for range random.IntN(8) {
			texts[i] += []string{"a", "B", "b", ".", "é"}[random.IntN(5)]
		}
	}
	s := column.OfStrings(texts...).Slice(1, rows+1)
	constant := func(text string) *column.Vector { return column.OfStrings(text).Repeat(0, rows) }
	check := func(name string, got, want *column.Vector) {
		for row := range rows {
			if column.Compare(got, row, want, row) != 0 {
				t.Fatalf("%s differs on %q", name, s.Bytes(row))
			}
		}
	}
	for name, needle := range map[string]*column.Vector{
		"like": constant("%ab%"), "notILike": constant("b_%a"), "match": constant("a+b$"), "hasToken": constant("ab"),
		"position": constant(""), "positionUTF8": constant("b."), "positionCaseInsensitive": constant("bb"),
		"multiSearchAny": column.FromList(kit.Strings, []uint32{0, 2}, column.OfStrings("aa", "é.")).Repeat(0, rows),
	} {
		check(name, call(t, name, false, s, needle), call(t, name, true, s, needle))
	}
	check("splitByChar", call(t, "splitByChar", false, constant("."), s), call(t, "splitByString", false, constant("."), s))
	check("extract", call(t, "extract", false, s, constant(`a([^.]+)\.`)), call(t, "regexpExtract", true, s, constant(`a([^.]+)\.`)))
}
