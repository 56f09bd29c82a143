package encoding

import (
	"bytes"
	"testing"
)

func FuzzRoundTrips(f *testing.F) {
	f.Add([]byte("\x00\x00esker\xff"))
	f.Fuzz(func(t *testing.T, s []byte) {
		s = s[:min(len(s), 200)]
		text, _ := encode58(nil, s)
		from58, _ := decode58(nil, text)
		for _, back := range [][]byte{from58, fromDigits(nil, appendHex(nil, s), 4), fromDigits(nil, appendBinary(nil, s), 1)} {
			if !bytes.Equal(back, s) {
				t.Fatalf("%q came back as %q", s, back)
			}
		}
	})
}
