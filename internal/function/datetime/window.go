package datetime

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for suffix, end := range map[string]int{"": bothEnds, "Start": 0, "End": 1} {
		what := map[int]string{bothEnds: "the start and end", 0: "the start", 1: "the end"}[end]
		tumble, hop := "time, interval[, timezone]", "time, hop, window[, timezone]"
		if end != bothEnds {
			tumble, hop = "time[, interval[, timezone]]", "time[, hop, window[, timezone]]"
		}
		family.Add("tumble"+suffix, tumble, "Returns "+what+" of the window that holds a time, of windows laid end to end.", bindWindow(1, end))
		family.Add("hop"+suffix, hop, "Returns "+what+" of the first window to end after a time, of windows that end every hop.", bindWindow(2, end))
	}
	family.Add("addInterval", "intervals, interval", "Adds an interval to another, or to a tuple of them.", bindIntervalSum(1))
	family.Add("subtractInterval", "intervals, interval", "Subtracts an interval from another, or from a tuple of them.", bindIntervalSum(-1))
}

const bothEnds = -1

func isInterval(t *column.Type) bool { return t.Kind == column.KindInterval }

// bindWindow binds a function whose argument 1 is the step between windows, and whose argument width is their length.
func bindWindow(width, end int) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		if t := call.Type(0); !call.Has(1) && t.Kind == column.KindTuple && len(t.Fields) == 2 {
			return kit.Compose(kit.Argument(call, 0).Field(end))
		}
		if err := checkWindow(call, width); err != nil {
			return function.Overload{}, err
		}
		rounding := []kit.Term{kit.Argument(call, 0), kit.Argument(call, 1)}
		if call.Has(width + 1) {
			rounding = append(rounding, kit.Argument(call, width+1))
		}
		start, unit, scale := kit.Apply(call, "toStartOfInterval", rounding...), call.Type(1).Unit, int64(1)
		if unit == column.Day { // a window's day is always 24 hours
			unit, scale = column.Second, day
		}
		after := func(n int64) kit.Term {
			return kit.Apply(call, "add"+unit.String()+"s", start, kit.Literal(column.Of(column.Int64, n*scale)))
		}
		step, length := call.Arguments[1].Constant.Int64(0), call.Arguments[width].Constant.Int64(0)
		ends := []kit.Term{after(step - length), after(step)}
		if end == bothEnds {
			return kit.Compose(kit.Apply(call, "tuple", ends...))
		}
		return kit.Compose(ends[end])
	}
}

func checkWindow(call *function.Call, width int) error {
	if call.Type(0).Kind != column.KindDateTime || !call.Has(width) {
		return call.IllegalType(0, "a DateTime, with intervals after it")
	}
	if err := call.Require(isInterval, "an interval", 1, width); err != nil {
		return err
	}
	switch step, length := call.Arguments[1].Constant, call.Arguments[width].Constant; {
	case step == nil || length == nil || step.Type.Unit != length.Type.Unit:
		return fault.New(fault.IllegalColumn, "The intervals of function %s must be constants of one unit", call.Name)
	case step.Type.Unit < column.Second:
		return fault.New(fault.SyntaxError, "Function %s takes no fractions of a second", call.Name)
	case step.Int64(0) <= 0 || step.Int64(0) > length.Int64(0):
		return fault.New(fault.ArgumentOutOfBound, "The intervals of function %s must be positive, and a hop no longer than its window", call.Name)
	}
	return nil
}

// bindIntervalSum binds a function that changes the last interval if it has the new one's unit, and otherwise adds a field.
func bindIntervalSum(sign int64) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		types, isTuple := []*column.Type{call.Type(0)}, call.Type(0).Kind == column.KindTuple
		if isTuple {
			types = slices.Clone(call.Type(0).Fields)
		}
		if slices.ContainsFunc(types, func(t *column.Type) bool { return !isInterval(t) || t.Nullable }) {
			return function.Overload{}, call.IllegalType(0, "an interval or a tuple of them")
		}
		if len(types) == 0 || !types[len(types)-1].Equal(call.Type(1)) {
			types = append(types, call.Type(1))
		}
		result, last := column.TupleOf(types...), len(types)-1
		kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
			fields := args[:1]
			if isTuple {
				fields = args[0].Fields()
			}
			total, sums := column.Make[int64](a, types[last], rows)
			for row := range sums {
				if sums[row] = sign * args[1].Int64(row); last < len(fields) {
					sums[row] += fields[last].Int64(row)
				}
			}
			return column.FromFields(result, rows, append(fields[:last:last], total)), nil
		}
		return function.Overload{Result: result, Kernel: kernel}, call.Require(isInterval, "an interval", 1)
	}
}
