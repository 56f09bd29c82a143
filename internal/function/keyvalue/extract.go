package keyvalue

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
)

func init() {
	function.Register(function.Definition{
		Name: "extractKeyValuePairs", Aliases: []string{"str_to_map", "mapFromString"}, Category: "Maps", Bind: bindExtract,
		Syntax:  "s[, key_delimiter[, pair_delimiters[, quote]]]",
		Summary: `Returns the map of the key:value pairs in some text. By default a space, comma or semicolon ends a pair, and " quotes.`,
	})
}

// pairSyntax says what each byte means in text that holds pairs.
type pairSyntax struct {
	afterKey, quote byte
	endsPair        [256]bool
}

func bindExtract(call *function.Call) (function.Overload, error) {
	marks := []string{":", " ,;", `"`}
	for i := range len(call.Arguments) - 1 {
		mark, err := call.ConstantString(i + 1)
		if err != nil {
			return function.Overload{}, err
		}
		marks[i] = cmp.Or(mark, marks[i])
	}
	if len(marks[0]) != 1 || len(marks[2]) != 1 || marks[0] == marks[2] || strings.ContainsAny(marks[1], marks[0]+marks[2]) {
		return function.Overload{}, fault.New(fault.BadArguments,
			"The key delimiter and the quote of function %s must be single characters, unlike each other and the pair delimiters", call.Name)
	}
	syntax := &pairSyntax{afterKey: marks[0][0], quote: marks[2][0]}
	for _, c := range []byte(marks[1]) {
		syntax.endsPair[c] = true
	}
	result := column.MapOf(column.String, column.String)
	return function.Overload{
		Result: result, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
			b := column.NewBuilder(a, result, rows)
			for row := range rows {
				syntax.extract(b.Elems(), args[0].Bytes(row))
				b.EndList()
			}
			return b.Vector(), nil
		},
	}, call.Require((*column.Type).IsString, "a string", 0)
}

func (s *pairSyntax) extract(entries *column.Builder, text []byte) {
	for len(text) > 0 {
		key, rest, ok := s.word(text, true)
		if !ok {
			return
		}
		if len(key) == 0 || len(rest) == 0 || rest[0] != s.afterKey {
			if len(rest) == len(text) {
				rest = rest[1:]
			}
			text = rest
			continue
		}
		value, rest, ok := s.word(rest[1:], false)
		if text = rest; ok {
			entries.Fields()[0].AppendBytes(key)
			entries.Fields()[1].AppendBytes(value)
			entries.EndTuple()
		}
	}
}

// word reads a key or a value, quoted or not. It fails on a quote that is never closed.
func (s *pairSyntax) word(text []byte, isKey bool) (word, rest []byte, ok bool) {
	for i, c := range text {
		switch {
		case c == s.quote:
			return bytes.Cut(text[i+1:], []byte{c})
		case s.endsPair[c] || isKey && c == s.afterKey:
			return text[:i], text[i:], true
		}
	}
	return text, nil, true
}
