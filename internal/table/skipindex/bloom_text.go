package skipindex

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// textBloom is tokenbf_v1 and ngrambf_v1: a filter of a fixed size, of the words or n-grams of strings.
type textBloom struct {
	bloom
	gram  int // bytes in an n-gram, or 0 for words
	bytes int
	seed  uint64
}

func newTextBloom(ngrams bool, args []float64, types []*column.Type) (method, error) {
	var b textBloom
	wanted := "it takes a filter's size in bytes (up to 2^30), a number of hashes and a seed"
	if ngrams {
		if wanted += ", after the length of an n-gram"; len(args) == 0 || !isCount(args[0], 1, 1<<16) {
			return nil, fault.New(fault.BadArguments, "%s", wanted)
		}
		b.gram, args = int(args[0]), args[1:]
	}
	if len(args) != 3 || !isCount(args[0], 1, 1<<30) || !isCount(args[1], 1, 1<<10) || !isCount(args[2], 0, 1<<62) {
		return nil, fault.New(fault.BadArguments, "%s", wanted)
	}
	for _, t := range types {
		if !scalar(t).IsString() {
			return nil, fault.New(fault.IncorrectQuery, "it needs strings or arrays of them, not %s", t)
		}
	}
	b.bytes, b.probes, b.seed = int(args[0]), int(args[1]), uint64(args[2])
	return b, nil
}

func (b textBloom) summarize(a *column.Arena, dst []byte, values []*column.Vector) []byte {
	var hashes []uint64
	for _, v := range values {
		f, texts := filter(column.AllocZeroed[byte](a, b.bytes)), scalars(a, v)
		for row := range texts.Len() {
			hashes = b.appendHashes(hashes[:0], texts.Bytes(row), true, true)
			f.add(hashes, b.probes)
		}
		dst = appendCounted(dst, f)
	}
	return dst
}

// appendHashes adds the hashes that every string containing text has. A word at either end of
// text counts only if the string's word is known to start, or to end, there.
func (b textBloom) appendHashes(hashes []uint64, text []byte, starts, ends bool) []uint64 {
	if b.gram > 0 {
		for ; len(text) >= b.gram; text = text[1:] {
			hashes = append(hashes, xxh3.HashSeed(text[:b.gram], b.seed))
		}
		return hashes
	}
	for from, to := 0, 0; from < len(text); from = to + 1 {
		for to = from; to < len(text) && isWordByte(text[to]); {
			to++
		}
		if to > from && (starts || from > 0) && (ends || to < len(text)) {
			hashes = append(hashes, xxh3.HashSeed(text[from:to], b.seed))
		}
	}
	return hashes
}

func isWordByte(c byte) bool { return c >= 0x80 || c-'0' < 10 || (c|0x20)-'a' < 26 }

func (b textBloom) judge(_ *function.Session, exprs []*expr.Expr, condition *expr.Expr) judge {
	return logical(condition, 0, func(e *expr.Expr) judge {
		s, ok := searchOf(exprs, e)
		if !ok || !s.values.Type.IsString() {
			return nil
		}
		alternatives := s.alternatives(func(row int) []uint64 { return b.needs(s.function, s.values.Bytes(row)) })
		for _, hashes := range alternatives {
			if len(hashes) == 0 {
				return nil
			}
		}
		return b.wanting(s.position, alternatives)
	})
}

// needs returns the hashes that a string must have for a function of it and text to hold.
func (b textBloom) needs(function string, text []byte) (hashes []uint64) {
	switch function {
	case "equals", "hasToken":
		return b.appendHashes(nil, bytes.TrimRight(text, "\x00"), true, true)
	case "startsWith", "endsWith", "multiSearchAny":
		return b.appendHashes(nil, text, function == "startsWith", function == "endsWith")
	case "like":
		pieces := ranges.LikePieces(text)
		for i, piece := range pieces {
			hashes = b.appendHashes(hashes, piece, i == 0, i == len(pieces)-1)
		}
	}
	return hashes
}
