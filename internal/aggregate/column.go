package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// bindText binds a function as a type names it, with a combinator added. It returns the text in its usual spelling too.
func bindText(text, suffix string, args []*column.Type) (f *Function, canonical string, err error) {
	name, parameters, err := ParseName(text)
	if err != nil {
		return nil, "", err
	}
	if f, err = Bind(name+suffix, parameters, args); err != nil {
		return nil, "", err
	}
	return f, f.Name + (&call{parameters: parameters}).parameterText(), nil
}

// ForColumn returns the function that folds a column of type AggregateFunction or
// SimpleAggregateFunction: it takes that type and gives it. For any other type it returns nil.
func ForColumn(t *column.Type) (f *Function, err error) {
	switch {
	case t.Simple != "":
		if f, _, err = bindText(t.Simple, "", []*column.Type{t}); err == nil {
			err = checkSimple(f)
		}
		if err == nil && !f.Result.Plain().Equal(t.Plain()) {
			err = fault.New(fault.BadArguments, "Type %s must hold what its function gives, which is %s", t, f.Result.Plain())
		}
	case t.Kind == column.KindAggregateFunction:
		f, _, err = bindText(t.Function, "MergeState", []*column.Type{t})
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	f.Result = t
	return f, nil
}

// ForStates returns the function that takes states of the type and gives their result.
func ForStates(t *column.Type) (*Function, error) {
	f, _, err := bindText(t.Function, "Merge", []*column.Type{t})
	return f, err
}

// CheckType checks the functions that a declared type names, at any depth. It returns the type
// with each spelt as the State combinator spells it: median as quantile, and 0.50 as 0.5.
func CheckType(t *column.Type) (_ *column.Type, err error) {
	checked := t
	switch t.Kind {
	case column.KindAggregateFunction:
		var text string
		if _, text, err = bindText(t.Function, "", t.Fields); err != nil {
			return nil, err
		}
		return column.AggregateFunctionOf(text, t.Fields), nil
	case column.KindArray, column.KindMap:
		if checked, err = checkList(t); err != nil {
			return nil, err
		}
	case column.KindTuple:
		fields := make([]*column.Type, len(t.Fields))
		for i, field := range t.Fields {
			if fields[i], err = CheckType(field); err != nil {
				return nil, err
			}
		}
		checked = column.NamedTupleOf(t.Names, fields).WithNullable(t.Nullable)
	}
	if _, err = ForColumn(t); err != nil {
		return nil, err
	}
	return checked.WithSimple(t.Simple), nil
}

func checkList(t *column.Type) (*column.Type, error) {
	elem, err := CheckType(t.Elem)
	if err != nil {
		return nil, err
	}
	if t.Kind == column.KindMap {
		return column.MapOf(elem.Fields[0], elem.Fields[1]), nil
	}
	return column.ArrayOf(elem), nil
}

// SameStates reports whether states of one AggregateFunction type can be read as the other's,
// as those of quantile(0.5) and quantiles(0.9) can.
func SameStates(x, y *column.Type) bool {
	f, _, fErr := bindText(x.Function, "", x.Fields)
	g, _, gErr := bindText(y.Function, "", y.Fields)
	return fErr == nil && gErr == nil && f.form == g.form
}
