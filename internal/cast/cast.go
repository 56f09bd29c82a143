// Package cast converts vectors from one type to another.
//
// [New] returns the [Converter] that CAST uses; [NewAccurate], [NewOrNull] and [NewForInsert]
// differ from it in what they do with a value that does not fit. [CommonType] finds the type
// that several others meet in, and [Exactly] converts a constant only if nothing is lost.
package cast

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// Converter converts a vector of any form, and keeps that form where it pays. The result may
// share memory with v. It is safe for concurrent use.
type Converter func(a *column.Arena, v *column.Vector) (*column.Vector, error)

// Maker is [New] or one of its variants.
type Maker func(from, to *column.Type, values settings.Values) (Converter, error)

// New returns the converter that CAST uses between two types. Integers wrap around, and text
// that does not parse is an error, or NULL if the target is Nullable.
func New(from, to *column.Type, values settings.Values) (Converter, error) {
	return policy{settings: values}.converter(from, to)
}

// NewAccurate is [New], but a number that the target cannot hold is an error.
func NewAccurate(from, to *column.Type, values settings.Values) (Converter, error) {
	return policy{settings: values, accurate: true}.converter(from, to)
}

// NewOrNull is [NewAccurate] to Nullable(to), giving NULL in place of an error.
func NewOrNull(from, to *column.Type, values settings.Values) (Converter, error) {
	return policy{settings: values, accurate: true, orNull: true}.converter(from, to.WithNullable(true))
}

// NewForInsert is [New], but NULL becomes the default of a type that is not Nullable.
func NewForInsert(from, to *column.Type, values settings.Values) (Converter, error) {
	return policy{settings: values, nullAsDefault: true}.converter(from, to)
}

// Exactly returns a flat vector of one number or time as another such type, or nil if that would change its value.
func Exactly(value *column.Vector, to *column.Type, values settings.Values) *column.Vector {
	there := tryAccurately(value, to, values)
	if there == nil {
		return nil
	}
	if back := tryAccurately(there, value.Type, values); back == nil || column.Compare(value, 0, back, 0) != 0 {
		return nil
	}
	return there
}

func tryAccurately(value *column.Vector, to *column.Type, values settings.Values) *column.Vector {
	convert, err := NewAccurate(value.Type, to, values)
	if err != nil {
		return nil
	}
	converted, err := convert(nil, value)
	if err != nil {
		return nil
	}
	return converted.Flatten(nil)
}

// policy is how a conversion treats values that do not fit.
type policy struct {
	settings      settings.Values
	accurate      bool
	orNull        bool
	nullAsDefault bool
}

// step converts a flat vector without NULLs to a flat vector of the target's layout.
// A nil step means that the memory serves as it is.
type step func(a *column.Arena, v *column.Vector) (*column.Vector, error)

func (p policy) converter(from, to *column.Type) (Converter, error) {
	if from.Kind == column.KindNothing {
		return p.fromNothing(from, to), nil
	}
	source, target := from.Base(), to.Base()
	inner := p
	inner.orNull = p.orNull && to.Nullable || to.Nullable && source.IsString() && !target.IsEnum()
	convert, err := inner.step(source, target)
	if err != nil {
		return nil, err
	}
	if convert == nil && (to.Nullable || !from.Nullable) {
		return func(_ *column.Arena, v *column.Vector) (*column.Vector, error) { return v.WithType(to), nil }, nil
	}
	flat := (&conversion{p, source, target, to, convert}).flat
	return func(a *column.Arena, v *column.Vector) (*column.Vector, error) {
		if !v.IsFlat() && v.Base().Len() <= v.Len() {
			// A failure may be that of a dictionary's entry that no row has.
			if base, err := flat(a, v.Base()); err == nil {
				return v.WithBase(base), nil
			}
		}
		return flat(a, v.Flatten(a))
	}, nil
}

func (p policy) fromNothing(from, to *column.Type) Converter {
	return func(_ *column.Arena, v *column.Vector) (*column.Vector, error) {
		if from.Nullable && !to.Nullable && !p.nullAsDefault && v.Len() > 0 {
			return nil, fault.New(fault.CannotConvertType, "Cannot convert NULL to %s, which is not Nullable", to)
		}
		return column.Default(to, v.Len()), nil
	}
}

// conversion wraps a step in the handling of NULLs.
type conversion struct {
	policy
	source, target, result *column.Type
	convert                step
}

func (c *conversion) flat(a *column.Arena, v *column.Vector) (*column.Vector, error) {
	nulls := v.Nulls()
	v = v.WithType(c.source)
	if bytes.IndexByte(nulls, 1) < 0 {
		return c.values(a, v)
	}
	switch {
	case c.result.Nullable:
		if out, err := c.values(a, v); err == nil {
			return out.WithNulls(column.AnyNull(a, out, out.WithNulls(nulls))).WithType(c.result), nil
		}
	case !c.nullAsDefault:
		return nil, fault.New(fault.CannotInsertNullInOrdinaryColumn, "Cannot convert NULL to %s, which is not Nullable", c.result)
	}
	present := column.Unselected(a, nulls)
	out, err := c.values(a, v.Gather(a, present))
	if err != nil {
		return nil, err
	}
	return out.Spread(a, present, len(nulls)), nil
}

func (c *conversion) values(a *column.Arena, v *column.Vector) (_ *column.Vector, err error) {
	if c.convert != nil {
		if v, err = c.convert(a, v); err != nil {
			return nil, err
		}
	}
	return v.WithType(c.result), nil
}

// step chooses the conversion between two types without their outer marks.
func (p policy) step(from, to *column.Type) (step, error) {
	switch {
	case from.Plain().Equal(to.Plain()):
		return nil, nil
	case from.IsString():
		return p.fromString(from, to)
	case to.Kind == column.KindString:
		return p.toText(from)
	case to.Kind == column.KindFixedString && from.IsEnum():
		return p.through(from, column.String, to)
	case to.Layout() == column.List:
		return p.toList(from, to)
	case to.Kind == column.KindTuple:
		return p.toTuple(from, to)
	case from.Layout() >= column.Bytes && to.Width() > 0:
		return nil, fault.New(fault.IllegalTypeOfArgument, "Cannot convert %s to %s", from, to)
	case to.Kind == column.KindAggregateFunction || to.Kind == column.KindNothing:
		return nil, fault.New(fault.CannotConvertType, "Cannot convert %s to %s", from, to)
	case to.Kind == column.KindFixedString || isIdentifier(from) || isIdentifier(to):
		return p.betweenIdentifiers(from, to)
	case to.IsEnum():
		return p.toEnum(from, to)
	case to.IsDate() || to.IsDateTime():
		return p.toTime(from, to)
	case to.Kind == column.KindInterval:
		return p.toInterval(from, to)
	}
	return p.toNumber(from, to), nil
}

// through converts by way of a third type.
func (p policy) through(from, middle, to *column.Type) (step, error) {
	first, err := p.step(from, middle)
	if err != nil {
		return nil, err
	}
	second, err := p.step(middle, to)
	if err != nil {
		return nil, err
	}
	return chain(first, middle, second), nil
}

func chain(first step, middle *column.Type, second step) step {
	if first == nil && second == nil {
		return nil
	}
	return func(a *column.Arena, v *column.Vector) (_ *column.Vector, err error) {
		if first != nil {
			if v, err = first(a, v); err != nil {
				return nil, err
			}
		}
		if second == nil {
			return v, nil
		}
		out, err := second(a, v.WithType(middle))
		if err != nil || v.Nulls() == nil {
			return out, err
		}
		return out.WithNulls(column.AnyNull(a, out, v)), nil
	}
}

// reject applies the policy to the rows of out that failed: it makes them NULL, or returns the first one's error.
func (p policy) reject(out *column.Vector, failed []uint8, cause func(row int) error) (*column.Vector, error) {
	switch row := bytes.IndexByte(failed, 1); {
	case row < 0:
		return out, nil
	case p.orNull:
		return out.WithNulls(failed), nil
	default:
		return nil, cause(row)
	}
}

// outOfRange is [policy.reject] for values of v that the type of out cannot hold.
func (p policy) outOfRange(code fault.Code, v, out *column.Vector, failed []uint8) (*column.Vector, error) {
	return p.reject(out, failed, func(row int) error {
		return fault.New(code, "Cannot convert %s from %s to %s: the value does not fit", p.show(v, row), v.Type, out.Type)
	})
}

func unsupported(from, to *column.Type) error {
	return fault.New(fault.NotImplemented, "Conversion from %s to %s is not supported", from, to)
}
