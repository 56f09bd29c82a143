package ranges

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
)

// bounder returns an expression's bounds in each zone, or false if there are none.
type bounder func(z *zones) (part.Bounds, bool)

// bounder takes the bounds of e from the source, or else works them out from its arguments':
// through a monotonic function anywhere, and through any other where each has only one value.
func (c *compiler) bounder(e *expr.Expr) bounder {
	derived := c.derivation(e)
	return func(z *zones) (part.Bounds, bool) {
		if bounds, ok := z.source(e); ok || derived == nil {
			return bounds, ok
		}
		return derived.bounds(z)
	}
}

// derivation is a function over columns that stand for its arguments that are not constant.
type derivation struct {
	call      *expr.Expr
	types     []*column.Type
	inputs    []bounder
	monotonic bool
	keepsNull bool // a NULL argument gives NULL
}

func (c *compiler) derivation(e *expr.Expr) *derivation {
	if e.Kind != expr.KindCall && e.Kind != expr.KindIn || e.Stability() == function.Volatile || !part.HasBounds(e.Type) || !c.spend() {
		return nil
	}
	d, args := &derivation{}, slices.Clone(e.Args)
	for i, arg := range args {
		if arg.Kind == expr.KindConstant {
			continue
		}
		if !part.HasBounds(arg.Type) {
			return nil
		}
		args[i] = expr.Column(len(d.inputs), arg.Type)
		d.types, d.inputs = append(d.types, arg.Type), append(d.inputs, c.bounder(arg))
	}
	if len(d.inputs) == 0 {
		return nil
	}
	if d.call = e.WithArgs(args); e.Kind == expr.KindCall && len(d.inputs) == 1 {
		d.monotonic, d.keepsNull = e.Function.Monotonic, !e.Function.Definition.SeesNulls && e.Type.Nullable
	}
	return d
}

func (d *derivation) bounds(z *zones) (part.Bounds, bool) {
	inputs := make([]part.Bounds, len(d.inputs))
	holds := column.AllocZeroed[uint8](z.arena, z.count)
	for i, input := range d.inputs {
		var ok bool
		if inputs[i], ok = input(z); !ok {
			return part.Bounds{}, false
		}
		for zone, held := range inputs[i].Holds {
			if holds[zone] |= held; !d.follows(inputs[i], zone) {
				holds[zone] = Unknown
			}
		}
	}
	usable := column.Alloc[uint32](z.arena, z.count)[:0]
	for zone, held := range holds {
		if held&(Unknown|part.HoldsValue) == part.HoldsValue {
			usable = append(usable, uint32(zone))
		}
	}
	lows := d.apply(z, inputs, usable, func(b part.Bounds) *column.Vector { return b.Min })
	highs := lows
	if d.monotonic {
		highs = d.apply(z, inputs, usable, func(b part.Bounds) *column.Vector { return b.Max })
	}
	if lows == nil || highs == nil {
		return part.Bounds{}, false
	}
	for _, zone := range usable {
		if i := int(zone); !isValue(lows, i) || !isValue(highs, i) || column.Compare(lows, i, highs, i) > 0 {
			holds[zone] = Unknown
		}
	}
	t := d.call.Type.Base()
	return part.Bounds{Min: lows.WithType(t), Max: highs.WithType(t), Holds: holds}, true
}

// follows reports whether an argument's bounds in a zone lead to bounds of the result.
func (d *derivation) follows(input part.Bounds, zone int) bool {
	held := input.Holds[zone]
	if held&(Unknown|part.HoldsNaN) != 0 || held&part.HoldsNull != 0 && !d.keepsNull {
		return false
	}
	return d.monotonic || isPoint(input, zone)
}

// isPoint reports whether a zone has one value at most. Floats never do: 0 and -0 compare equal.
func isPoint(b part.Bounds, zone int) bool {
	return !b.Min.Type.IsFloat() && column.Compare(b.Min, zone, b.Max, zone) == 0
}

func isValue(v *column.Vector, row int) bool {
	if v.IsNull(row) || !v.Type.IsFloat() {
		return !v.IsNull(row)
	}
	x := v.Float64(row)
	return x == x
}

// apply returns the function of one side of the bounds, flat, or nil if it fails.
func (d *derivation) apply(z *zones, inputs []part.Bounds, usable []uint32, side func(part.Bounds) *column.Vector) *column.Vector {
	if len(usable) == 0 {
		return nil
	}
	batch := column.Batch{Rows: len(usable)}
	for i, input := range inputs {
		batch.Columns = append(batch.Columns, side(input).Gather(z.arena, usable).WithType(d.types[i]))
	}
	values, err := expr.NewEvaluator(d.call).Run(z.arena, batch)
	if err != nil {
		return nil
	}
	return values[0].Spread(z.arena, usable, z.count)
}

// Points returns the bounds of zones that each hold one row of a flat vector.
func Points(values *column.Vector) part.Bounds {
	b := part.NewBoundsBuilder(values.Type)
	for row := range values.Len() {
		b.Add(values.Slice(row, row+1))
	}
	return b.Bounds()
}
