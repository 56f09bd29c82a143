package compare

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func areTuples(left, right *column.Type) bool {
	return left.Kind == column.KindTuple && right.Kind == column.KindTuple && len(left.Fields) == len(right.Fields) && len(left.Fields) > 0
}

// bindTuples compares field by field, so that a NULL counts only where the others leave the answer open.
func bindTuples(call *function.Call, r relation) (function.Overload, error) {
	left, right := kit.Argument(call, 0), kit.Argument(call, 1)
	for i, field := range left.Type.Fields {
		if field.Kind == column.KindNothing || right.Type.Fields[i].Kind == column.KindNothing {
			return kit.Constant(column.Default(column.UInt8.WithNullable(true), 1).Base())
		}
	}
	fields := func(name string, i int) kit.Term { return kit.Apply(call, name, left.Field(i), right.Field(i)) }
	strict := "less"
	if r&above != 0 {
		strict = "greater"
	}
	last := len(left.Type.Fields) - 1
	rest := fields(call.Name, last)
	for i := last - 1; i >= 0; i-- {
		if r == differs {
			rest = kit.Apply(call, "or", fields(call.Name, i), rest)
		} else if rest = kit.Apply(call, "and", fields("equals", i), rest); r != same {
			rest = kit.Apply(call, "or", fields(strict, i), rest)
		}
	}
	return kit.Compose(rest)
}

// alike returns whether two terms are equal or both NULL.
func alike(call *function.Call, left, right kit.Term) kit.Term {
	if areTuples(left.Type, right.Type) {
		all := alike(call, left.Field(0), right.Field(0))
		for i := 1; i < len(left.Type.Fields); i++ {
			all = kit.Apply(call, "and", all, alike(call, left.Field(i), right.Field(i)))
		}
		return all
	}
	equal := kit.Apply(call, "equals", left, right)
	if !left.Type.Nullable && !right.Type.Nullable {
		return equal
	}
	bothNull := kit.Apply(call, "and", kit.Apply(call, "isNull", left), kit.Apply(call, "isNull", right))
	return kit.Apply(call, "ifNull", equal, bothNull)
}
