package convert

import (
	"fmt"

	"github.com/eskerdb/esker/internal/calendar"
	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/settings"
)

// target is a type that has a family of functions: toInt32, toInt32OrNull and so on.
type target struct {
	name   string
	syntax string // the parameters that follow x
	// resolve reads those parameters. It returns the type, and how many arguments it used, x included.
	resolve func(call *function.Call) (*column.Type, int, error)
}

func plainTarget(t *column.Type) target {
	return target{name: t.String(), resolve: func(*function.Call) (*column.Type, int, error) { return t, 1, nil }}
}

func init() {
	for _, t := range []*column.Type{
		column.UInt8, column.UInt16, column.UInt32, column.UInt64, column.UInt128, column.UInt256,
		column.Int8, column.Int16, column.Int32, column.Int64, column.Int128, column.Int256,
		column.Float32, column.Float64, column.UUID, column.IPv4, column.IPv6,
	} {
		plainTarget(t).registerFamily()
	}
	for _, width := range []int{4, 8, 16, 32} {
		target{fmt.Sprint("Decimal", 8*width), ", scale", func(call *function.Call) (*column.Type, int, error) {
			scale, err := scaleOf(call, 1, cast.DecimalOfWidth(width, 0).Precision)
			return cast.DecimalOfWidth(width, scale), 2, err
		}}.registerFamily()
	}
	for _, t := range []*column.Type{column.Date, column.Date32} {
		target{t.String(), "[, zone]", plainTarget(t).resolve}.registerFamily()
	}
	target{"DateTime", "[, scale][, zone]", resolveDateTime}.registerFamily()
	target{"DateTime64", "[, scale][, zone]", resolveDateTime64}.registerFamily()

	target{"DateTime32", "[, zone]", resolveDateTime}.register()
	target{"String", "[, zone]", plainTarget(column.String).resolve}.register()
	target{"FixedString", ", size", resolveFixedString}.register()
	plainTarget(column.Bool).register()
	for unit := column.Nanosecond; unit <= column.Year; unit++ {
		plainTarget(column.IntervalOf(unit)).register()
	}
}

func scaleOf(call *function.Call, i, most int) (int, error) {
	scale, err := call.ConstantInt(i)
	if err == nil && (scale < 0 || scale > int64(most)) {
		return 0, fault.New(fault.ArgumentOutOfBound, "Scale %d of function %s is out of bounds: it must be 0 to %d", scale, call.Name, most)
	}
	return int(scale), err
}

// zoneOf reads a zone's name, if one stands at that position, and returns the position after it.
func zoneOf(call *function.Call, i int) (name string, next int, err error) {
	if !call.Has(i) || !call.Type(i).IsString() {
		return "", i, nil
	}
	if name, err = call.ConstantString(i); err == nil && name != "" {
		_, err = calendar.Load(name)
	}
	return name, i + 1, err
}

func resolveDateTime(call *function.Call) (*column.Type, int, error) {
	if call.Has(1) && call.Type(1).IsInteger() {
		t, used, err := resolveDateTime64(call)
		if err == nil && t.Scale == 0 {
			t = column.DateTimeOf(t.Zone)
		}
		return t, used, err
	}
	zone, used, err := zoneOf(call, 1)
	return inheritZone(column.DateTimeOf(zone), call.Type(0)), used, err
}

func resolveDateTime64(call *function.Call) (_ *column.Type, used int, err error) {
	const defaultScale, finestScale = 3, 9
	scale := defaultScale
	if used = 1; call.Has(1) || call.Name == "toDateTime64" {
		if err := function.CheckArity(call.Name, "x, scale, ...", len(call.Arguments)); err != nil {
			return nil, 0, err
		}
		if scale, err = scaleOf(call, 1, finestScale); err != nil {
			return nil, 0, err
		}
		used++
	}
	zone, used, err := zoneOf(call, used)
	return inheritZone(column.DateTime64Of(scale, zone), call.Type(0)), used, err
}

func resolveFixedString(call *function.Call) (*column.Type, int, error) {
	size, err := call.ConstantInt(1)
	if err != nil {
		return nil, 0, err
	}
	t, err := column.ParseType(fmt.Sprintf("FixedString(%d)", size))
	return t, 2, err
}

// bind resolves the type, and puts x in the zone of an argument that the type had no use for.
func (t target) bind(call *function.Call, extra int) (to *column.Type, used int, err error) {
	if to, used, err = t.resolve(call); err != nil {
		return nil, 0, err
	}
	zone := to.Zone
	if t.syntax == "[, zone]" && used == 1 {
		if zone, used, err = zoneOf(call, 1); err != nil {
			return nil, 0, err
		}
	}
	if call.Has(used + extra) {
		return nil, 0, call.IllegalType(used, "the name of a time zone")
	}
	switch from := *call.Type(0); {
	case zone == "":
	case from.IsDateTime():
		from.Zone = zone
		kit.View(call, 0, &from)
	case to.IsDate() && from.IsNumber():
		session := *call.Session
		session.Settings, err = session.Settings.With(settings.SessionTimezone.Name(), zone)
		call.Session = &session
	}
	return to, used, err
}

func (t target) register() {
	definition := function.Definition{
		Name: "to" + t.name, Category: category, Syntax: "x" + t.syntax, Summary: "Converts x to " + t.name + ".", SeesNulls: true,
		Bind: func(call *function.Call) (function.Overload, error) {
			to, _, err := t.bind(call, 0)
			if err != nil {
				return function.Overload{}, err
			}
			if call.Type(0).Kind == column.KindNothing {
				return kit.Constant(column.Default(call.Type(0), 1).Base())
			}
			return converting(call, cast.New, to.WithNullable(call.Type(0).Nullable))
		},
	}
	function.Register(definition)
}

func (t target) registerFamily() {
	t.register()
	parsing := func(suffix, fallback string, bind func(*function.Call, *column.Type) (function.Overload, error)) {
		function.Register(function.Definition{
			Name: "to" + t.name + suffix, Category: category, Syntax: "s" + t.syntax,
			Summary: "Reads a string as " + t.name + ", or gives " + fallback + " if it cannot.",
			Bind: func(call *function.Call) (function.Overload, error) {
				if !call.Type(0).IsString() {
					return function.Overload{}, call.IllegalType(0, "a string")
				}
				to, _, err := t.bind(call, 0)
				if err != nil {
					return function.Overload{}, err
				}
				return bind(call, to)
			},
		})
	}
	parsing("OrNull", "NULL", func(call *function.Call, to *column.Type) (function.Overload, error) {
		return converting(call, cast.NewOrNull, to.WithNullable(true))
	})
	parsing("OrZero", "zero", func(call *function.Call, to *column.Type) (function.Overload, error) {
		return orDefault(call, to, len(call.Arguments))
	})
	function.Register(function.Definition{
		Name: "to" + t.name + "OrDefault", Category: category, Syntax: "x" + t.syntax + "[, default]", SeesNulls: true,
		Summary: "Converts x to " + t.name + ", or gives a default if it does not fit.",
		Bind: func(call *function.Call) (function.Overload, error) {
			to, used, err := t.bind(call, 1)
			if err != nil {
				return function.Overload{}, err
			}
			return orDefault(call, to, used)
		},
	})
}
