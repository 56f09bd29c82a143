package wire

import (
	"encoding"
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/eskerdb/esker/internal/aggregate"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
)

// Strings may hold any bytes, so they travel as byte strings.
var (
	plainEncoding, _ = cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
	plainDecoding, _ = cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed, FieldNameByteString: cbor.FieldNameByteStringAllowed,
		ByteStringToTime: cbor.ByteStringToTimeAllowed, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
)

// standIn is how a pointer or an interface travels as a value of another type.
type standIn struct {
	as      reflect.Type
	replace func(reflect.Value) reflect.Value
	restore func(reflect.Value) (reflect.Value, error)
}

var standIns = map[reflect.Type]standIn{}

func travelsAs[T, As any](replace func(T) As, restore func(As) (T, error)) {
	standIns[reflect.TypeFor[T]()] = standIn{
		as:      reflect.TypeFor[As](),
		replace: func(v reflect.Value) reflect.Value { return reflect.ValueOf(new(replace(v.Interface().(T)))).Elem() },
		restore: func(v reflect.Value) (reflect.Value, error) {
			restored, err := restore(v.Interface().(As))
			return reflect.ValueOf(restored), err
		},
	}
}

type vector struct {
	Type *column.Type
	Rows []byte
}

type failure struct {
	Code    fault.Code
	Message string
}

func failureOf(err error) failure { return failure{fault.CodeOf(err), err.Error()} }

func (f failure) restore() *fault.Error { return &fault.Error{Code: f.Code, Message: f.Message} }

func init() {
	travelsAs((*column.Type).String, column.ParseType)
	travelsAs((*expr.Expr).Parts, expr.Parts.Assemble)
	travelsAs(func(s *expr.Set) column.Batch { return s.Rows }, func(rows column.Batch) (*expr.Set, error) { return expr.NewSet(rows), nil })
	travelsAs(func(f *aggregate.Function) aggregate.Origin { return f.Origin }, func(o aggregate.Origin) (*aggregate.Function, error) {
		return aggregate.Bind(o.Name, o.Parameters, o.Arguments)
	})
	travelsAs(func(v *column.Vector) vector {
		return vector{v.Type, column.AppendBatch(nil, nil, column.Batch{Columns: []*column.Vector{v}, Rows: v.Len()})}
	}, func(v vector) (*column.Vector, error) {
		batch, err := column.DecodeBatch(nil, []*column.Type{v.Type}, v.Rows)
		if err != nil {
			return nil, err
		}
		return batch.Columns[0], nil
	})
	travelsAs(failureOf, func(f failure) (error, error) { return f.restore(), nil })
	travelsAs(func(err *fault.Error) failure { return failureOf(err) }, func(f failure) (*fault.Error, error) { return f.restore(), nil })
}

// implementations lists the types that an interface may hold.
func implementations(t reflect.Type) []reflect.Type {
	switch t {
	case reflect.TypeFor[plan.Node]():
		return typesOf(plan.Nodes)
	case reflect.TypeFor[plan.Relation]():
		return typesOf(plan.Relations())
	}
	return nil
}

func typesOf[T any](examples []T) []reflect.Type {
	types := make([]reflect.Type, len(examples))
	for i, example := range examples {
		types[i] = reflect.TypeOf(example)
	}
	return types
}

func marshalsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]())
}

func canBePinned(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[Pinned]())
}

var plainTypes sync.Map

// isPlain reports whether CBOR can write the whole of a type by itself.
func isPlain(t reflect.Type) bool {
	if known, ok := plainTypes.Load(t); ok {
		return known.(bool)
	}
	plain := workOutPlain(t, map[reflect.Type]bool{})
	plainTypes.Store(t, plain)
	return plain
}

func workOutPlain(t reflect.Type, within map[reflect.Type]bool) bool {
	if within[t] || canBePinned(t) {
		return false
	}
	within[t] = true
	defer delete(within, t)
	switch kind := t.Kind(); {
	case marshalsItself(t):
		return true
	case kind == reflect.Map:
		return workOutPlain(t.Key(), within) && workOutPlain(t.Elem(), within)
	case kind == reflect.Slice || kind == reflect.Array:
		return workOutPlain(t.Elem(), within)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			// CBOR merges an embedded struct's fields with its owner's, and drops those whose names clash.
			if !field.IsExported() || field.Anonymous && field.Tag == "" && !hasNumberedFields(field.Type) || !workOutPlain(field.Type, within) {
				return false
			}
		}
		return true
	default:
		return kind <= reflect.Float64 || kind == reflect.String
	}
}

func hasNumberedFields(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Tag.Get("cbor") != ""
}
