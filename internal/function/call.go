package function

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// Type returns an argument's type.
func (c *Call) Type(i int) *column.Type { return c.Arguments[i].Type }

// Types returns every argument's type.
func (c *Call) Types() []*column.Type {
	types := make([]*column.Type, len(c.Arguments))
	for i, argument := range c.Arguments {
		types[i] = argument.Type
	}
	return types
}

// Has reports whether an optional argument was given.
func (c *Call) Has(i int) bool { return i < len(c.Arguments) }

// IllegalType returns the error for an argument of the wrong type. Wanted is like "a string".
func (c *Call) IllegalType(i int, wanted string) error {
	return fault.New(fault.IllegalTypeOfArgument, "Illegal type %s of argument %d of function %s: it must be %s",
		c.Type(i), i+1, c.Name, wanted)
}

// Require checks the types of those of the arguments that were given, as in
// Require((*column.Type).IsString, "a string", 0, 2).
func (c *Call) Require(is func(*column.Type) bool, wanted string, arguments ...int) error {
	for _, i := range arguments {
		if c.Has(i) && !is(c.Type(i)) {
			return c.IllegalType(i, wanted)
		}
	}
	return nil
}

func (c *Call) constant(i int, is func(*column.Type) bool, wanted string) (*column.Vector, error) {
	if !is(c.Type(i)) {
		return nil, c.IllegalType(i, wanted)
	}
	if c.Arguments[i].Constant == nil {
		return nil, fault.New(fault.IllegalColumn, "Argument %d of function %s must be a constant", i+1, c.Name)
	}
	return c.Arguments[i].Constant, nil
}

// ConstantString returns an argument that must be a constant string.
func (c *Call) ConstantString(i int) (string, error) {
	value, err := c.constant(i, (*column.Type).IsString, "a string")
	if err != nil {
		return "", err
	}
	return string(value.Bytes(0)), nil
}

// ConstantInt returns an argument that must be a constant integer.
func (c *Call) ConstantInt(i int) (int64, error) {
	value, err := c.constant(i, (*column.Type).IsInteger, "an integer")
	if err != nil {
		return 0, err
	}
	return value.Int64(0), nil
}

// Zone returns the name of the zone that a type's times are shown in.
func (c *Call) Zone(t *column.Type) string {
	if t.Zone != "" {
		return t.Zone
	}
	return settings.SessionTimezone.Get(c.Session.Settings)
}

// OverElements is the [Definition.Lambda] of a function whose lambda takes an element of each
// array, or the key and the value of a map.
func OverElements(rest []Argument) ([]*column.Type, error) {
	var parameters []*column.Type
	for _, argument := range rest {
		switch t := argument.Type.Plain(); t.Kind {
		case column.KindArray:
			parameters = append(parameters, t.Elem)
		case column.KindMap:
			parameters = append(parameters, t.Elem.Fields...)
		default:
			return nil, fault.New(fault.IllegalTypeOfArgument, "A lambda applies to arrays and maps, not to %s", t)
		}
	}
	return parameters, nil
}
