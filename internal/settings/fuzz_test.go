package settings

import (
	"strconv"
	"testing"
)

func FuzzParseCount(f *testing.F) {
	for _, text := range []string{"12", "1.5GiB", "1e30", "-1", "NaN", "iB"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		count, err := ParseCount(text)
		if again, _ := ParseCount(strconv.FormatInt(count, 10)); err == nil && (count < 0 || again != count) {
			t.Fatalf("%q reads as %d", text, count)
		}
	})
}
