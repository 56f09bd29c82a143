package write_test

import (
	"fmt"
	"testing"
)

const benchRows = 1_000_000

// history returns a node whose table has benchRows keys, in parts of a tenth each.
func history(b *testing.B) *node {
	n, _ := pair(b, keyed())
	n.ok(n.insertSelect(fmt.Sprintf("SELECT number, 1, 0, 0, toString(number %% 5000) FROM numbers(%d)", benchRows), blockRows, "100000"))
	return n
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		history(b)
	}
}

func BenchmarkUpsert(b *testing.B) {
	n := history(b)
	for i := 0; b.Loop(); i++ {
		n.ok(n.insertSelect(fmt.Sprintf("SELECT (number * 97 + %d) %% %d, 2, 0, 0, 'new' FROM numbers(10000)", i, benchRows)))
	}
}

func BenchmarkMerge(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		n := history(b)
		b.StartTimer()
		n.ok(n.optimize())
	}
}
