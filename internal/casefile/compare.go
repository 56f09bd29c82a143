package casefile

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// noCode stands for the code of a failure that had none, such as a dropped connection. No case can expect it.
const noCode = "-1"

func isError(answer []string) bool { return len(answer) > 0 && mark(answer[0]) == '!' }

func agrees(want, got []string) bool {
	if isError(want) != isError(got) {
		return false
	}
	if !isError(want) {
		return slices.EqualFunc(want, got, func(want, got string) bool { return SameRow(content(want), content(got)) })
	}
	code, words := parseError(want[0])
	gotCode, _ := parseError(got[0])
	missing := func(word string) bool { return !strings.Contains(got[0], word) }
	return gotCode != noCode && (code == "*" || code == gotCode) && !slices.ContainsFunc(words, missing)
}

// SameRow reports whether two TabSeparated rows agree.
func SameRow(want, got string) bool {
	return slices.EqualFunc(strings.Split(want, "\t"), strings.Split(got, "\t"), sameField)
}

// sameField compares long floats to nine digits, as the order of summation is free.
func sameField(want, got string) bool {
	if want == got {
		return true
	}
	if max(len(want), len(got)) <= 12 || !strings.Contains(want+got, ".") {
		return false
	}
	a, errA := strconv.ParseFloat(want, 64)
	b, errB := strconv.ParseFloat(got, 64)
	return errA == nil && errB == nil && !math.IsInf(a, 0) && math.Abs(a-b) <= 1e-9*math.Abs(a)
}
