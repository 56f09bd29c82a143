package external

import (
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Random is the relation of generateRandom(): rows without end, the same for the same seed.
type Random struct {
	Schema                     column.Schema
	Seed                       uint64
	LongestString, LongestList uint64
}

// RandomTable resolves generateRandom([structure[, seed[, longest string[, longest array]]]]).
func RandomTable(args []bind.TableArgument, schema column.Schema) (_ *bind.Table, err error) {
	r := &Random{Schema: schema, Seed: rand.Uint64(), LongestString: 10, LongestList: 10}
	if len(args) > 0 && args[0].Value.Type.IsString() {
		if r.Schema, err = column.ParseSchema(string(args[0].Value.Bytes(0))); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	usage := fault.New(fault.BadArguments, "The table function generateRandom takes (structure[, seed[, max_string_length[, max_array_length]]])")
	numbers := []*uint64{&r.Seed, &r.LongestString, &r.LongestList}
	for i, arg := range args {
		switch t := arg.Value.Type; {
		case i >= len(numbers) || !arg.Value.IsNull(0) && (!t.IsUnsigned() || t.Width() > 8):
			return nil, usage
		case !arg.Value.IsNull(0):
			*numbers[i] = arg.Value.Uint64(0)
		}
	}
	switch {
	case r.Schema == nil:
		return nil, usage
	case r.rowSize(r.Schema.Types()) > randomBatchBytes:
		return nil, fault.New(fault.TooLargeArraySize, "A row of generateRandom could take more than %d bytes", randomBatchBytes)
	}
	return &bind.Table{Columns: bind.ColumnsOf(r.Schema), Relation: r}, nil
}

const randomBatchBytes = 16 << 20

// rowSize returns the most bytes that a value of each type takes.
func (r *Random) rowSize(types []*column.Type) (size float64) {
	for _, t := range types {
		switch size += 8; t.Layout() {
		case column.List:
			size += float64(r.LongestList) * r.rowSize([]*column.Type{t.Elem})
		case column.Fields:
			size += r.rowSize(t.Fields)
		case column.Bytes:
			size += max(float64(r.LongestString), float64(t.Size))
		default:
			size += float64(t.Width())
		}
	}
	return size
}

// String implements [plan.Relation].
func (r *Random) String() string { return "generateRandom" }

// Open returns the rows and columns that a scan asks for.
func (r *Random) Open(scan *plan.Scan) (column.Source, error) {
	return exec.Narrow(&randomRows{Random: r}, r.Schema, scan)
}

type randomRows struct {
	*Random
	taken atomic.Int64
}

func (*randomRows) Rows() int64 { return -1 }
func (*randomRows) Close()      {}

func (r *randomRows) Cursor() column.Cursor {
	types := r.Schema.Types()
	rows := min(int(randomBatchBytes/r.rowSize(types)), 1024)
	return func(a *column.Arena) (column.Batch, int, error) {
		sequence := r.taken.Add(1) - 1
		dice, batch := rand.New(rand.NewPCG(r.Seed, uint64(sequence))), column.NewBatchBuilder(a, types, rows)
		for i, b := range batch.Columns {
			for range rows {
				r.appendValue(b, types[i], dice)
			}
		}
		batch.Rows = rows
		return batch.Batch(), int(sequence), nil
	}
}

func (r *Random) appendValue(b *column.Builder, t *column.Type, dice *rand.Rand) {
	const daysTo2300, nullEvery = 120_529, 16
	switch {
	case t.Nullable && dice.IntN(nullEvery) == 0, t.Kind == column.KindNothing, t.Kind == column.KindAggregateFunction:
		b.AppendDefault()
	case t.Layout() == column.List:
		for range dice.Uint64N(r.LongestList + 1) {
			r.appendValue(b.Elems(), t.Elem, dice)
		}
		b.EndList()
	case t.Layout() == column.Fields:
		for i, field := range b.Fields() {
			r.appendValue(field, t.Fields[i], dice)
		}
		b.EndTuple()
	case t.Layout() == column.Bytes:
		text, length := b.Buffer(), uint64(t.Size)
		if t.Kind == column.KindString {
			length = dice.Uint64N(r.LongestString + 1)
		}
		for range length {
			text = append(text, ' '+byte(dice.IntN('~'-' '+1)))
		}
		b.EndString(text)
	case t.Enum != nil:
		b.AppendInt64(int64(t.Enum[dice.IntN(len(t.Enum))].Number))
	case t.Kind == column.KindBool:
		b.AppendInt64(dice.Int64N(2))
	case t.Kind == column.KindDate32:
		b.AppendInt64(dice.Int64N(daysTo2300))
	case t.Kind == column.KindDateTime64:
		b.AppendInt64(dice.Int64N(math.MaxUint32 * int64(math.Pow10(t.Scale))))
	case t.Kind == column.KindDecimal:
		limit := int64(math.Pow10(min(t.Precision, 18)))
		b.AppendInt64(dice.Int64N(2*limit-1) - limit + 1)
	default:
		raw := b.ExtendRaw(1)
		for i := range raw {
			raw[i] = byte(dice.Uint32())
		}
	}
}
