package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// engine is a database on a server.
type engine struct{ url, database string }

// answer is names, types and rows, or an error.
type answer struct {
	lines   []string
	code    int
	message string
}

func (a answer) failed() bool { return a.message != "" }

// ask runs a statement. The error is about reaching the server; its refusal is an answer.
func (e engine) ask(ctx context.Context, sql string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	target, err := url.Parse(e.url)
	if err != nil {
		return answer{}, err
	}
	parameters := target.Query()
	parameters.Set("database", e.database)
	parameters.Set("default_format", "TabSeparatedWithNamesAndTypes")
	target.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(sql))
	if err != nil {
		return answer{}, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, fmt.Errorf("%.500s: %w", sql, err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return answer{}, fmt.Errorf("%.500s: %w", sql, err)
	}
	if reply.StatusCode != http.StatusOK {
		code, _ := strconv.Atoi(reply.Header.Get("X-ClickHouse-Exception-Code"))
		return answer{code: code, message: "error " + strings.Join(strings.Fields(string(body)), " ")}, nil
	}
	return answer{lines: strings.Split(strings.TrimSuffix(string(body), "\n"), "\n")}, nil
}

// kind is how two answers differ.
type kind string

const (
	same       kind = ""
	wrongValue kind = "value"
	wrongType  kind = "type"
	wrongName  kind = "name"
	wrongCode  kind = "code"
	refused    kind = "refused"  // only ClickHouse answers
	accepted   kind = "accepted" // only Esker answers
)

// outcome is what both engines said to a statement.
type outcome struct {
	sql       string
	want, got answer
}

func (o outcome) kind() kind {
	want, got := o.want.lines, o.got.lines
	switch {
	case o.want.failed() && o.got.failed() && o.want.code == o.got.code:
		return same
	case o.want.failed() && o.got.failed():
		return wrongCode
	case o.want.failed():
		return accepted
	case o.got.failed():
		return refused
	case len(want) < 2 || len(got) < 2 || want[1] != got[1]:
		return wrongType
	case !slices.EqualFunc(want[2:], got[2:], sameRow):
		return wrongValue
	case want[0] != got[0]:
		return wrongName
	}
	return same
}

var number = regexp.MustCompile(`-?\d+(\.\d+)?(e-?\d+)?`)

// sameRow compares long floats to nine digits, as the order of summation is free.
func sameRow(want, got string) bool {
	return want == got || slices.Equal(number.Split(want, -1), number.Split(got, -1)) &&
		slices.EqualFunc(number.FindAllString(want, -1), number.FindAllString(got, -1), sameNumber)
}

func sameNumber(want, got string) bool {
	return want == got || max(len(want), len(got)) > 12 && strings.Contains(want+got, ".") && within(want, got, 1e-9, 0)
}

func within(want, got string, relative, absolute float64) bool {
	a, errA := strconv.ParseFloat(want, 64)
	b, errB := strconv.ParseFloat(got, 64)
	return errA == nil && errB == nil && math.Abs(a-b) <= relative*math.Abs(a)+absolute
}

// differingLines returns ClickHouse's line and Esker's wherever they differ.
func (o outcome) differingLines() (pairs [][2]string) {
	line := func(a answer, i int) string {
		if i < len(a.lines) {
			return a.lines[i]
		}
		return "(no row)"
	}
	for i := range max(len(o.want.lines), len(o.got.lines)) {
		if want, got := line(o.want, i), line(o.got, i); !sameRow(want, got) {
			pairs = append(pairs, [2]string{want, got})
		}
	}
	return pairs
}

func (o outcome) String() string {
	text := fmt.Sprintf("%s: %s\n", o.kind(), o.sql)
	if o.want.failed() || o.got.failed() {
		brief := func(a answer) string { return a.message + strings.Join(a.lines[min(1, len(a.lines)):], " ") }
		return text + fmt.Sprintf("  want %.170q\n  got  %.170q\n", brief(o.want), brief(o.got))
	}
	pairs := o.differingLines()
	for _, pair := range pairs[:min(2, len(pairs))] {
		text += fmt.Sprintf("  want %.130q  got %.130q%s\n", pair[0], pair[1], inputsOf(o.sql, pair[0]))
	}
	return text
}

// asCase returns the statement with ClickHouse's answer, as a block of a case file.
func (o outcome) asCase() string {
	if o.want.failed() {
		return fmt.Sprintf("%s\n! %d\n", o.sql, o.want.code)
	}
	return o.sql + "\n" + strings.ReplaceAll("> "+strings.Join(o.want.lines, "\n> ")+"\n", "> \n", ">\n")
}
