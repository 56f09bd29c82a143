package catalog

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Strings travel as CBOR byte strings, since names and tokens need not be UTF-8.
var (
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString, Sort: cbor.SortBytewiseLexical}.EncMode())
	decoding = must(cbor.DecOptions{
		ByteStringToString:  cbor.ByteStringToStringAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
		MaxArrayElements:    math.MaxInt32,
		MaxMapPairs:         math.MaxInt32,
	}.DecMode())
)

// Marshal encodes a [Transaction], a [Part], or any plain struct that holds such values, as
// the log does. Strings may hold any bytes.
func Marshal[T any](value *T) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal decodes what [Marshal] encoded. It skips fields that it does not know.
func Unmarshal[T any](data []byte, value *T) error { return decoding.Unmarshal(data, value) }

// must is for calls that fail only on options or types fixed at compile time.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
