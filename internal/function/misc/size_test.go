package misc

import (
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
)

func FuzzParseSize(f *testing.F) {
	for _, text := range []string{"1 KiB", "+3.2e3 mb", "18446744073709551616 B", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		out := column.NewBuilder(nil, column.UInt64, 1)
		if err := parseSize(out, kit.Args{column.OfStrings(text)}, 0); (err == nil) != (out.Len() == 1) {
			t.Errorf("%q gave %d rows and the error %v", text, out.Len(), err)
		}
	})
}
