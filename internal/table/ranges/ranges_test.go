package ranges

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
	"github.com/eskerdb/esker/internal/part"
)

func TestVerdictsAllowForNullAndNaN(t *testing.T) {
	session, typ := &function.Session{}, column.Float64.WithNullable(true)
	call := func(name string, args ...*expr.Expr) *expr.Expr {
		e, err := expr.Call(session, name, args...)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	zones := part.NewBoundsBuilder(typ)
	zones.Add(column.Of(typ, 1.0, 2))
	zones.Add(column.Of(typ, 1.0, 9))
	zones.Add(column.Of(typ, 1, math.NaN()))
	zones.Add(column.Of(typ, 1.0, 9).WithNulls([]uint8{0, 1}))
	zones.Add(column.Of(typ, 1.0).WithNulls([]uint8{1}))
	x, five := expr.Column(0, typ), expr.Constant(column.Of(column.Float64, 5.0))
	small := call("less", x, five)
	for i, c := range []struct {
		condition *expr.Expr
		want      []Verdict
	}{
		{small, []Verdict{True, True | False, True | False, True | Null, Null}},
		{call("not", small), []Verdict{False, True | False, True | False, False | Null, Null}},
		{call("notEquals", five, x), []Verdict{True, True | False, True, True | Null, Null}},
		{call("isNull", x), []Verdict{False, False, False, True | False, True}},
		{call("or", call("isNull", x), call("greater", x, five)), []Verdict{False, True | False, False, Any, True}},
		{call("less", call("floor", x), five), []Verdict{True, True | False, Any, True | Null, Null}},
		{call("less", call("sin", x), five), []Verdict{Any, Any, Any, Any, Any}},
	} {
		got := Compile(session, c.condition).Judge(nil, 5, func(e *expr.Expr) (part.Bounds, bool) { return zones.Bounds(), e.Equal(x) })
		if !slices.Equal(got, c.want) {
			t.Errorf("condition %d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestLikePieces(t *testing.T) {
	for pattern, want := range map[string]string{
		"": `[""]`, "ab%": `["ab" ""]`, "%a_b": `["" "a" "b"]`, `a\%\\%c`: `["a%\\" "c"]`, `a\b`: `["a" "b"]`, `a\`: `["a" ""]`,
	} {
		if got := fmt.Sprintf("%q", LikePieces([]byte(pattern))); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}
