package json

import (
	"bytes"
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/simd"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// These functions do not parse the document: they read what follows the first "key": at any depth.
func init() {
	const digits = "+-0123456789"
	addSimple("Has", "whether the key is there", column.UInt8, func(out *column.Builder, _ []byte) { out.AppendInt64(1) })
	addSimple("ExtractBool", "whether it is true", column.UInt8, func(out *column.Builder, rest []byte) {
		column.Append(out, column.Flag(bytes.HasPrefix(rest, []byte("true"))))
	})
	for name, t := range map[string]*column.Type{"ExtractInt": column.Int64, "ExtractUInt": column.UInt64} {
		addSimple(name, "it as an integer", t, func(out *column.Builder, rest []byte) {
			magnitude, negative, overflow, _ := textcodec.ParseInteger(leading(rest, digits))
			if overflow || t.IsSigned() && magnitude > math.MaxInt64+uint64(column.Flag(negative)) {
				magnitude = 0
			} else if negative {
				magnitude = -magnitude * uint64(column.Flag(t.IsSigned()))
			}
			column.Append(out, magnitude)
		})
	}
	addSimple("ExtractFloat", "it as a float", column.Float64, func(out *column.Builder, rest []byte) {
		number, _ := textcodec.ParseFloat(leading(rest, digits+".eE"), 64)
		column.Append(out, number)
	})
	addSimple("ExtractString", "it as a string", column.String, func(out *column.Builder, rest []byte) {
		if raw, _, _, err := jsonscan.String(rest, 0); err == nil {
			if text, err := jsonscan.Unescape(out.Buffer(), raw); err == nil {
				out.EndString(text)
				return
			}
		}
		out.AppendDefault()
	})
	addSimple("ExtractRaw", "it as it stands", column.String, func(out *column.Builder, rest []byte) { out.AppendBytes(rest[:rawLength(rest)]) })
}

func addSimple(name, what string, result *column.Type, read func(out *column.Builder, rest []byte)) {
	summary := `Finds the first "key": in unparsed JSON, and returns ` + what + "."
	family.Add("simpleJSON"+name+" visitParam"+name, "json, key", summary, func(call *function.Call) (function.Overload, error) {
		key, err := call.ConstantString(1)
		if err != nil {
			return function.Overload{}, err
		}
		finder := simd.NewFinder([]byte(`"`+key+`":`), false)
		return kit.Build(result, func(out *column.Builder, args kit.Args, row int) error {
			document := args[0].Bytes(row)
			if found := finder.Index(document); found >= 0 {
				read(out, document[found+finder.Len():])
			} else {
				out.AppendDefault()
			}
			return nil
		}), kit.Check(call, "s")
	})
}

// leading returns the run of some characters that starts text, or follows its opening quote.
func leading(text []byte, characters string) []byte {
	text = bytes.TrimPrefix(text, []byte(`"`))
	return text[:len(text)-len(bytes.TrimLeft(text, characters))]
}

// rawLength returns the place of the comma or brace that ends a member.
func rawLength(text []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			i += int(column.Flag(c == '\\'))
		case depth == 0 && (c == ',' || c == '}'):
			return i
		case c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
		}
	}
	return len(text)
}
