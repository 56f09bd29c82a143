package datetime

import (
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
)

func FuzzParseTimeDelta(f *testing.F) {
	for _, text := range []string{"1h 30m", "1 year, 2 months and 3.5 days", "5", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		out := column.NewBuilder(nil, column.Float64, 1)
		if err := parseTimeDelta(out, kit.Args{column.OfStrings(text)}, 0); (err == nil) != (out.Len() == 1) {
			t.Errorf("%q gave %d rows and the error %v", text, out.Len(), err)
		}
	})
}
