package json

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
)

const byPath = "json[, key_or_index, ...]"

var kinds = column.EnumOf(column.KindEnum8, []column.EnumValue{
	{Name: "Null", Number: kindNull}, {Name: "String", Number: kindString}, {Name: "Array", Number: kindArray},
	{Name: "Bool", Number: kindBool}, {Name: "Double", Number: kindDouble}, {Name: "Int64", Number: kindInt64},
	{Name: "UInt64", Number: kindUInt64}, {Name: "Object", Number: kindObject},
})

func init() {
	options := textcodec.NewOptions(nil)
	for suffix, fold := range map[string]bool{"": false, "CaseInsensitive": true} {
		ending := map[bool]string{false: ".", true: ", matching keys in any case."}[fold]
		add := func(name, what string, result *column.Type, convert converter) {
			family.Add("JSONExtract"+name+suffix, byPath, "Returns "+what+ending, bindPath(result, convert, fold))
		}
		add("String", "the value at a path as a string", column.String, toString)
		add("Int", "the value at a path as an Int64", column.Int64, toInteger)
		add("UInt", "the value at a path as a UInt64", column.UInt64, toInteger)
		add("Float", "the value at a path as a Float64", column.Float64, parsing(column.Float64, options))
		add("Bool", "the value at a path as 1 or 0", column.UInt8, toBool)
		add("Raw", "the JSON at a path", column.String, (*writer).addRaw)
		add("ArrayRaw", "the JSON of each element of the array at a path", kit.Strings, toArray((*writer).addRaw))
		add("Keys", "the keys of the object at a path", kit.Strings, toKeys)
		add("KeysAndValuesRaw", "the keys and the JSON of the members of the object at a path", pairsOf(column.String),
			toPairs(addKey, (*writer).addRaw, false))
		family.Add("JSONExtract"+suffix, byPath+", type", "Returns the value at a path as any type"+ending, bindTyped(fold, false))
		family.Add("JSONExtractKeysAndValues"+suffix, byPath+", type", "Returns the members of the object at a path as pairs"+ending, bindTyped(fold, true))
	}
	family.Add("JSONHas", byPath, "Tests whether a path leads to a value.", bindPath(column.UInt8, measuring(func(value) int { return 1 }), false))
	family.Add("JSONLength", byPath, "Counts the members of the array or object at a path.", bindPath(column.UInt64, measuring(value.length), false))
	family.Add("JSONType", byPath, "Returns the kind of the value at a path.", bindPath(kinds, measuring(func(v value) int { return int(v.kind()) }), false))
	family.Add("JSONKey", byPath, "Returns the key of the member at a path.", func(call *function.Call) (function.Overload, error) {
		return kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			key, _ := locate(args, row, false)
			return append(dst, key...)
		}), checkPath(call, len(call.Arguments))
	})
	family.AnyCase().Add("JSONArrayLength JSON_ARRAY_LENGTH", "json", "Counts the elements of an array; NULL for anything else.",
		bindPath(column.UInt64.WithNullable(true), func(w *writer, out *column.Builder, v value) bool {
			return v.is(kindArray) && measuring(value.length)(w, out, v)
		}, false))
	family.Add("isValidJSON", "s", "Tests whether a string is one JSON value.", kit.Test(isValid))
	kit.Family{Category: family.Category}.Add("toJSONString", "x", "Returns a value as JSON.", func(call *function.Call) (function.Overload, error) {
		write := textcodec.NewPrinter(call.Type(0), textcodec.JSON, textcodec.FormatOptions(call.Session.Settings))
		return kit.Text(func(dst []byte, args kit.Args, row int) []byte { return write(dst, args[0], row) }), nil
	})
}

func pairsOf(t *column.Type) *column.Type { return column.ArrayOf(column.TupleOf(column.String, t)) }

func addKey(out *column.Builder, key []byte) error {
	out.AppendBytes(key)
	return nil
}

func measuring(measure func(value) int) converter {
	return func(_ *writer, out *column.Builder, v value) bool {
		out.AppendInt64(int64(measure(v)))
		return true
	}
}

func toKeys(_ *writer, out *column.Builder, v value) bool {
	for c := v.members(); v.is(kindObject) && c.next(); {
		out.Elems().AppendBytes(c.key)
	}
	out.EndList()
	return true
}

// checkPath checks the arguments before end.
func checkPath(call *function.Call, end int) error {
	for i := range end {
		if t := call.Type(i); !t.IsString() && (i == 0 || !t.IsInteger()) {
			return call.IllegalType(i, "a string, or in a path an integer")
		}
	}
	return nil
}

// extracting returns the overload that converts the value which the arguments before end lead to.
func extracting(call *function.Call, end int, result *column.Type, convert converter, fold bool) (function.Overload, error) {
	return kit.BuildWith(result, func() kit.Row {
		w := newWriter()
		return func(out *column.Builder, args kit.Args, row int) error {
			_, v := locate(args[:end], row, fold)
			convert.orDefault(w, out, v)
			return nil
		}
	}), checkPath(call, end)
}

func bindPath(result *column.Type, convert converter, fold bool) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		return extracting(call, len(call.Arguments), result, convert, fold)
	}
}

func bindTyped(fold, asPairs bool) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		last := len(call.Arguments) - 1
		name, err := call.ConstantString(last)
		if err != nil {
			return function.Overload{}, err
		}
		t, err := column.ParseType(name)
		if err != nil {
			return function.Overload{}, err
		}
		options := textcodec.NewOptions(call.Session.Settings)
		options.BestEffort = true
		convert := converterFor(t, options)
		if asPairs {
			t, convert = pairsOf(t), toPairs(addKey, convert, false)
		}
		return extracting(call, last, t, convert, fold)
	}
}
