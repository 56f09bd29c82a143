package function

import (
	"fmt"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Bound is a function ready to run on arguments of known types. It is safe for concurrent use.
type Bound struct {
	Definition *Definition
	Result     *column.Type
	Monotonic  bool           // see [Overload]
	Constant   *column.Vector // one flat row, if the result is known without running

	overload Overload
	inputs   []input
	mayNull  bool // the usual rule for NULLs applies
}

// input is how one argument becomes what the kernel takes.
type input struct {
	seen     *column.Type
	convert  cast.Converter
	constant *column.Vector // already converted
}

// Bind resolves the named function for these arguments.
func Bind(session *Session, name string, arguments ...Argument) (*Bound, error) {
	definition := Lookup(name)
	if definition == nil {
		return nil, fault.New(fault.UnknownFunction, "Function with name `%s` does not exist%s",
			name, fault.Suggest(name, slices.Values(Names())))
	}
	if err := CheckArity(definition.Name, definition.Syntax, len(arguments)); err != nil {
		return nil, err
	}
	bound := &Bound{Definition: definition}
	call := &Call{Name: definition.Name, Session: session, Arguments: slices.Clone(arguments)}
	for i := range call.Arguments {
		argument := &call.Arguments[i]
		if !definition.SeesNulls && argument.Type.Kind == column.KindNothing {
			return bound.ofNothing(arguments), nil
		}
		bound.mayNull = bound.mayNull || argument.Type.Nullable && !definition.SeesNulls
		if argument.Type = definition.seen(argument.Type); argument.Constant != nil {
			argument.Constant = argument.Constant.WithType(argument.Type)
		}
	}
	overload, err := definition.Bind(call)
	if err != nil {
		return nil, err
	}
	if overload.Constant != nil {
		overload.Result = overload.Constant.Type
		overload.Kernel = func(_ *column.Arena, _ []*column.Vector, rows int) (*column.Vector, error) {
			return overload.Constant.Repeat(0, rows), nil
		}
		if overload.KeepsForms = true; !bound.mayNull {
			bound.Constant = overload.Constant
		}
	}
	bound.overload, bound.Monotonic, bound.Result = overload, overload.Monotonic, overload.Result
	if bound.mayNull = bound.mayNull && bound.Result.CanBeNullable(); bound.mayNull {
		bound.Result = bound.Result.WithNullable(true)
	}
	if bound.Constant == nil && definition.staysLowCardinality(arguments) && bound.Result.CanBeLowCardinality() {
		bound.Result = bound.Result.WithLowCardinality(true)
	}
	return bound, bound.prepareInputs(call, arguments)
}

// CheckArity returns an error unless a function of that syntax takes that many arguments.
func CheckArity(name, syntax string, given int) error {
	fewest, most := Arity(syntax)
	if given >= fewest && given <= most {
		return nil
	}
	wanted := fmt.Sprint(fewest, " to ", most)
	switch most {
	case fewest:
		wanted = fmt.Sprint(fewest)
	case math.MaxInt:
		wanted = fmt.Sprint("at least ", fewest)
	}
	return fault.New(fault.NumberOfArgumentsDoesntMatch,
		"Number of arguments for function %s(%s) doesn't match: passed %d, should be %s", name, syntax, given, wanted)
}

func (d *Definition) seen(t *column.Type) *column.Type {
	if !d.SeesMarks {
		t = t.Plain()
	}
	if !d.SeesNulls {
		t = t.WithNullable(false)
	}
	return t
}

// staysLowCardinality is ClickHouse's rule: one LowCardinality argument, and the others constant.
func (d *Definition) staysLowCardinality(arguments []Argument) bool {
	marked, varying := false, 0
	for _, argument := range arguments {
		marked = marked || argument.Type.LowCardinality
		if argument.Constant == nil {
			if varying++; !argument.Type.LowCardinality {
				return false
			}
		}
	}
	return marked && varying <= 1 && !d.SeesMarks && !d.NeverLowCardinality && d.Stability != Volatile
}

// ofNothing binds a call on the literal NULL, or on the elements of an empty array.
func (b *Bound) ofNothing(arguments []Argument) *Bound {
	b.Result = column.Nothing.WithNullable(slices.ContainsFunc(arguments, func(a Argument) bool { return a.Type.Nullable }))
	b.Constant = column.Default(b.Result, 1).Base()
	return b
}

func (b *Bound) prepareInputs(call *Call, given []Argument) (err error) {
	b.inputs = make([]input, len(call.Arguments))
	for i, argument := range call.Arguments {
		in := &b.inputs[i]
		in.seen, in.constant = argument.Type, argument.Constant
		if i >= len(b.overload.Coerce) || b.overload.Coerce[i] == nil || b.overload.Coerce[i].Equal(in.seen) {
			continue
		}
		if in.convert, err = cast.New(in.seen, b.overload.Coerce[i], call.Session.Settings); err != nil {
			return err
		}
		if in.constant == nil {
			continue
		}
		// A constant that does not convert fails only when a row needs it: it may be a NULL's filler.
		converted, err := in.convert(nil, in.constant)
		if in.constant = nil; err == nil {
			in.constant = converted.Flatten(nil)
		} else if !given[i].Constant.IsNull(0) {
			return err
		}
	}
	return nil
}
