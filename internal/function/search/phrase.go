package search

import (
	"bytes"
	"cmp"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
)

func init() {
	family.Add("hasPhrase matchPhrase", "s, phrase", "Tests for the words of a constant phrase, in order and with no other between them.",
		func(call *function.Call) (function.Overload, error) {
			phrase, err := call.ConstantString(1)
			var words [][]byte
			for word, rest := pattern.NextToken([]byte(phrase)); len(word) > 0; word, rest = pattern.NextToken(rest) {
				words = append(words, word)
			}
			return kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
				return column.Flag(len(words) > 0 && hasPhrase(args[0].Bytes(row), words))
			}), cmp.Or(kit.Check(call, "s"), err)
		})
}

func hasPhrase(s []byte, words [][]byte) bool {
	for word, rest := pattern.NextToken(s); len(word) > 0; word, rest = pattern.NextToken(rest) {
		matched := 0
		for next, after := word, rest; bytes.Equal(next, words[matched]); next, after = pattern.NextToken(after) {
			if matched++; matched == len(words) {
				return true
			}
		}
	}
	return false
}
