package pipe

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzNotification(f *testing.F) {
	f.Add(`{"Records":[{"s3":{"bucket":{"name":"b"},"object":{"key":"a+b%2F.csv"}}}]}`)
	f.Add(`{"detail":{"bucket":{"name":"b"},"object":{"key":"a.csv"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text)) // JSON carries only UTF-8
		wrapped, err := json.Marshal(struct{ Message string }{text})
		if direct := ParseNotification([]byte(text)); err != nil || !slices.Equal(ParseNotification(wrapped), direct) {
			t.Fatalf("%q names %v, but not inside a message of SNS", text, direct)
		}
	})
}
