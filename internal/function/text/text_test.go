package text

import (
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/column"
)

func TestFlipCaseAgreesWithEachByte(t *testing.T) {
	src := make([]byte, 8*256+3)
	for i := range src {
		src[i] = byte(i + i/256)
	}
	for _, first := range []byte("Aa") {
		dst := make([]byte, len(src))
		flipCase(dst, src, first)
		for i, c := range src {
			if c >= first && c < first+26 {
				c ^= 0x20
			}
			if dst[i] != c {
				t.Fatalf("%q became %q, want %q", src[i], dst[i], c)
			}
		}
	}
}

func TestSliceBytesAgreesWithEachRow(t *testing.T) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		rows := make([]string, 2+random.IntN(6))
		for i := range rows {
			rows[i] = letters[random.IntN(len(letters)+1):]
		}
		offset, length := random.IntN(60)-30, random.IntN(60)-20
		got := sliceBytes(nil, column.OfStrings(rows...).Slice(1, len(rows)), offset, length)
		for i, s := range rows[1:] {
			if start, end := bounds(len(s), offset, length); string(got.Bytes(i)) != s[start:end] {
				t.Fatalf("substring(%q, %d, %d) = %q", s, offset, length, got.Bytes(i))
			}
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("{{{1}}} {0}")
	f.Fuzz(func(t *testing.T, pattern string) {
		if texts, positions, err := splitTemplate(pattern, 2); err == nil && len(texts) != len(positions)+1 {
			t.Fatalf("%q = %q around %v", pattern, texts, positions)
		}
	})
}
