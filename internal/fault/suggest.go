package fault

import (
	"iter"
	"strings"
)

// Suggest returns a sentence naming the candidate nearest to a misspelt name, to append
// to a message, or "" if none is near.
func Suggest(name string, candidates iter.Seq[string]) string {
	const longestCompared = 256
	if len(name) > longestCompared {
		return ""
	}
	best, bestDistance := "", max(2, len(name)/3)+1
	for candidate := range candidates {
		distance := editDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance || distance == bestDistance && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" || bestDistance >= len(name) {
		return ""
	}
	return ". Maybe you meant: '" + best + "'"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
