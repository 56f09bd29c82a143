package ranges

import (
	"bytes"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/part"
)

// test judges one subject's values in each zone, leaving out NULLs and NaNs. Nil means that it failed.
type test func(z *zones, b part.Bounds) []Verdict

// over returns the judge that applies a test to a subject, with these results for NULL and NaN.
func (c *compiler) over(subject *expr.Expr, ofNull, ofNaN Verdict, values test) judge {
	if !part.HasBounds(subject.Type) {
		return nil
	}
	bounder := c.bounder(subject)
	return func(z *zones) []Verdict {
		var verdicts []Verdict
		b, ok := bounder(z)
		if ok {
			verdicts = values(z, b)
		}
		if verdicts == nil {
			return always(Any)(z)
		}
		for i, held := range b.Holds {
			has := func(kind uint8) Verdict { return Verdict(column.Flag(held&kind != 0)) }
			verdicts[i] = verdicts[i]*has(part.HoldsValue) | ofNull*has(part.HoldsNull) | ofNaN*has(part.HoldsNaN) | Any*has(Unknown)
		}
		return verdicts
	}
}

// eachZone makes a test of a function of one zone.
func eachZone(verdict func(b part.Bounds, zone int) Verdict) test {
	return func(z *zones, b part.Bounds) []Verdict {
		verdicts := column.Alloc[Verdict](z.arena, z.count)
		for zone := range verdicts {
			verdicts[zone] = verdict(b, zone)
		}
		return verdicts
	}
}

var (
	opposites = map[string]string{"notEquals": "equals", "notLike": "like", "isNotNull": "isNull", "notEmpty": "empty"}
	mirrors   = map[string]string{
		"equals": "equals", "less": "greater", "greater": "less", "lessOrEquals": "greaterOrEquals", "greaterOrEquals": "lessOrEquals",
	}
)

// atom returns the judge of a condition on one subject's range, or nil if e is not one.
func (c *compiler) atom(e *expr.Expr) judge {
	if e.Kind == expr.KindIn {
		return c.membership(e)
	}
	if name, ok := opposites[e.Name()]; ok {
		if positive := c.call(name, e.Args); positive != nil {
			return negation(positive)
		}
	}
	return c.call(e.Name(), e.Args)
}

func (c *compiler) call(name string, args []*expr.Expr) judge {
	if mirror, ok := mirrors[name]; ok && args[0].Kind == expr.KindConstant {
		name, args = mirror, []*expr.Expr{args[1], args[0]}
	}
	switch {
	case name == "isNull":
		return c.over(args[0], True, False, func(z *zones, _ part.Bounds) []Verdict { return always(False)(z) })
	case name == "empty" && args[0].Type.Kind == column.KindString:
		return c.comparison("equals", args[0], expr.Constant(column.OfStrings("")))
	case len(args) != 2 || args[1].Kind != expr.KindConstant || args[1].Value.IsNull(0):
		return nil
	case mirrors[name] != "":
		return c.comparison(name, args[0], args[1])
	case !args[0].Type.IsString() || !args[1].Type.IsString():
		return nil
	case name == "startsWith":
		return c.prefix(args[0], args[1].Value.Bytes(0), true)
	case name == "like":
		pattern := args[1].Value.Bytes(0)
		if pieces := LikePieces(pattern); len(pieces[0]) > 0 {
			return c.prefix(args[0], pieces[0], len(pieces) == 2 && len(pieces[1]) == 0 && bytes.HasSuffix(pattern, []byte("%")))
		}
	}
	return nil
}

// truth judges a number used as a condition.
func (c *compiler) truth(e *expr.Expr) judge {
	if !e.Type.IsInteger() || e.Type.Layout().IsWide() {
		return always(Any)
	}
	zero := column.Default(e.Type.Base(), 1)
	return c.over(e, Null, Any, eachZone(func(b part.Bounds, zone int) Verdict {
		low, high := column.Compare(b.Min, zone, zero, 0), column.Compare(b.Max, zone, zero, 0)
		return verdictOf(column.Flag(low != 0 || high != 0), column.Flag(low <= 0 && high >= 0))
	}))
}

func (c *compiler) comparison(name string, subject, constant *expr.Expr) judge {
	if subject.Type.IsString() && !constant.Type.IsString() {
		return nil // the strings would be parsed, into another order
	}
	// A comparison may hold if it does at one end of the range, and may fail if it does at the other.
	t := subject.Type.Base()
	low, high := expr.Column(0, t), expr.Column(1, t)
	names, ends := []string{name, name}, []*expr.Expr{low, high}
	switch name {
	case "greater", "greaterOrEquals":
		ends = []*expr.Expr{high, low}
	case "equals":
		names = []string{"lessOrEquals", "lessOrEquals", "greaterOrEquals", "greaterOrEquals"}
		ends = []*expr.Expr{low, high, high, low}
	}
	for i, end := range ends {
		var err error
		if ends[i], err = expr.Call(c.session, names[i], end, constant); err != nil {
			return nil
		}
	}
	return c.over(subject, Null, False, func(z *zones, b part.Bounds) []Verdict {
		results, err := expr.NewEvaluator(ends...).Run(z.arena, column.Batch{Columns: []*column.Vector{b.Min, b.Max}, Rows: z.count})
		if err != nil || column.AnyNull(z.arena, results...) != nil && slices.Contains(column.AnyNull(z.arena, results...), 1) {
			return nil
		}
		verdicts := always(True)(z)
		for i := 0; i < len(results); i += 2 {
			some, all := results[i].Truth(z.arena), results[i+1].Truth(z.arena)
			for zone, v := range verdicts {
				verdicts[zone] = v&(Verdict(some[zone])|False) | verdictOf(0, 1-all[zone])
			}
		}
		return verdicts
	})
}

// prefix judges a condition that needs its subject to start so, and perhaps needs no more.
func (c *compiler) prefix(subject *expr.Expr, prefix []byte, suffices bool) judge {
	if bytes.IndexByte(prefix, 0) >= 0 {
		return nil // it might match a FixedString's padding, or not
	}
	return c.over(subject, Null, Any, eachZone(func(b part.Bounds, zone int) Verdict {
		low, high := b.Min.Bytes(zone), b.Max.Bytes(zone)
		lowOrder := bytes.Compare(low[:min(len(low), len(prefix))], prefix)
		highOrder := bytes.Compare(high[:min(len(high), len(prefix))], prefix)
		return verdictOf(column.Flag(lowOrder <= 0 && highOrder >= 0), column.Flag(!suffices || lowOrder != 0 || highOrder != 0))
	}))
}

// LikePieces returns the literal text before, between and after the wildcards of a LIKE
// pattern. The first and the last piece may be empty.
func LikePieces(pattern []byte) [][]byte {
	pieces := [][]byte{nil}
	for i := 0; i < len(pattern); i++ {
		char := pattern[i]
		if char == '\\' && i+1 < len(pattern) && bytes.IndexByte([]byte(`%_\`), pattern[i+1]) >= 0 {
			i++
		} else if char == '%' || char == '_' || char == '\\' {
			pieces = append(pieces, nil)
			continue
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], pattern[i])
	}
	return pieces
}

func (c *compiler) membership(e *expr.Expr) judge {
	ofNull := True | False
	if e.Type.Nullable {
		ofNull = Null
	}
	judges := []judge{always(True)}
	if len(e.Args) > 1 {
		judges[0] = always(Any) // each key may be in its column of the set, and the row not
	}
	for i, key := range e.Args {
		if !part.HasBounds(key.Type) {
			return nil
		}
		judges = append(judges, c.over(key, ofNull, True|False, amongst(e.Set.Rows.Columns[i])))
	}
	return allOf(judges)
}

// amongst returns the test of whether values are among the members.
func amongst(members *column.Vector) test {
	// Sorting more members would cost more than it is likely to save.
	const mostSorted = 1 << 15
	if members.Len() > mostSorted {
		span := part.NewBoundsBuilder(members.Type)
		span.Add(members)
		all := span.Bounds()
		return eachZone(func(b part.Bounds, zone int) Verdict {
			overlaps := column.Compare(b.Min, zone, all.Max, 0) <= 0 && column.Compare(b.Max, zone, all.Min, 0) >= 0
			return verdictOf(column.Flag(overlaps), 1)
		})
	}
	order := column.Sequence(nil, members.Len())
	slices.SortFunc(order, func(i, j uint32) int { return column.Compare(members, int(i), members, int(j)) })
	return eachZone(func(b part.Bounds, zone int) Verdict {
		next, found := slices.BinarySearchFunc(order, zone, func(i uint32, zone int) int { return column.Compare(members, int(i), b.Min, zone) })
		inside := next < len(order) && column.Compare(members, int(order[next]), b.Max, zone) <= 0
		return verdictOf(column.Flag(inside), column.Flag(!found || !isPoint(b, zone)))
	})
}
