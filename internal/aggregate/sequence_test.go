package aggregate

import (
	"testing"

	"github.com/eskerdb/esker/internal/fault"
)

func FuzzSequencePattern(f *testing.F) {
	f.Add("(?1).*(?t>=60)(?2).")
	f.Add("(?99999999999999999999)")
	f.Fuzz(func(t *testing.T, text string) {
		const conditions = 3
		steps, err := parsePattern(text, conditions)
		if fault.Is(err, fault.StdException) {
			t.Fatal(err)
		}
		for _, step := range steps {
			if step.condition >= 1<<conditions {
				t.Fatalf("%q names a condition that is not there", text)
			}
		}
	})
}
