package arithmetic

import (
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/wide"
)

func isTime(t *column.Type) bool { return t.IsDate() || t.IsDateTime() }

// isSpan reports whether a type is an Interval, or a tuple of them.
func isSpan(t *column.Type) bool {
	isOther := func(field *column.Type) bool { return field.Kind != column.KindInterval }
	return !isOther(t) || t.Kind == column.KindTuple && len(t.Fields) > 0 && !slices.ContainsFunc(t.Fields, isOther)
}

func isTemporal(t *column.Type) bool { return isTime(t) || isSpan(t) }

func bindTemporal(call *function.Call, op operator) (function.Overload, error) {
	switch {
	case both(call, isSpan):
		return bindSpans(call, op)
	case both(call, isTime) && op == minus:
		return bindDifference(call)
	}
	at := 0 // the time's position
	if op == plus && (isSpan(call.Type(0)) || call.Type(0).IsNumber()) {
		at = 1
	}
	switch time, amount := call.Type(at), call.Type(1-at); {
	case isSpan(amount) && (isTime(time) || time.IsString()):
		return bindShift(call, op, at)
	case isTime(time) && kit.IsWord(amount):
		return moving(op, time, at), nil
	}
	return function.Overload{}, illegalTypes(call)
}

// intervals returns the parts of a span.
func intervals(span kit.Term) []kit.Term {
	if span.Type.Kind == column.KindInterval {
		return []kit.Term{span}
	}
	parts := make([]kit.Term, len(span.Type.Fields))
	for i := range parts {
		parts[i] = span.Field(i)
	}
	return parts
}

func bindShift(call *function.Call, op operator, at int) (function.Overload, error) {
	time, verb := kit.Argument(call, at), [...]string{plus: "add", minus: "subtract"}[op]
	if span := call.Type(1 - at); span.Kind == column.KindInterval {
		kit.View(call, 1-at, column.Int64)
		return kit.Compose(kit.Apply(call, verb+span.Unit.String()+"s", time, kit.Argument(call, 1-at)))
	}
	for _, interval := range intervals(kit.Argument(call, 1-at)) {
		time = kit.Apply(call, call.Name, time, interval)
	}
	return kit.Compose(time)
}

// bindSpans adds intervals of one unit, and lists those of different units in a tuple.
func bindSpans(call *function.Call, op operator) (function.Overload, error) {
	if t := call.Type(0); t.Kind == column.KindInterval && t.Equal(call.Type(1)) {
		return wrapping(op, t, t), nil
	}
	parts := intervals(kit.Argument(call, 0))
	for _, part := range intervals(kit.Argument(call, 1)) {
		switch last := &parts[len(parts)-1]; {
		case last.Type.Equal(part.Type):
			*last = kit.Apply(call, call.Name, *last, part)
		case op == minus:
			parts = append(parts, kit.Apply(call, "negate", part))
		default:
			parts = append(parts, part)
		}
	}
	return kit.Compose(kit.Apply(call, "tuple", parts...))
}

func bindDifference(call *function.Call) (function.Overload, error) {
	left, right := call.Type(0), call.Type(1)
	switch {
	case both(call, (*column.Type).IsDateTime) && widest(call) == 8:
		ticks := column.DecimalOf(18, max(left.Scale, right.Scale))
		return wrapping(minus, ticks, ticks), nil
	case left.Kind == right.Kind:
		return wrapping(minus, column.Int32, column.Int32), nil
	}
	return function.Overload{}, illegalTypes(call)
}

// moving returns the overload that moves a date by days, or a time by seconds.
func moving(op operator, t *column.Type, at int) function.Overload {
	ticks := column.Of(column.Int64, wide.SmallPow10(t.Scale))
	coerce := []*column.Type{column.Int64, column.Int64}
	coerce[at] = nil
	return function.Overload{
		Result: t, Coerce: coerce, KeepsConstants: true,
		Kernel: func(a *column.Arena, args []*column.Vector, _ int) (*column.Vector, error) {
			amount := args[1-at]
			if t.Scale > 0 {
				amount = amount.WithBase(compute(a, multiply, column.Int64, amount.Base(), ticks.Repeat(0, amount.Base().Len())))
			}
			return compute(a, op, t, args[at], cast.Numbers(a, amount, t)), nil
		},
	}
}
