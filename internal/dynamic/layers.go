package dynamic

import (
	"errors"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// ReadLayers reads a row from any number of documents, one after another in the text. A path keeps
// the value that the last to mention it gives, and null or an empty array takes it away.
func (f *Flattener) ReadLayers(text []byte, row int) (err error) {
	f.row, f.notes, f.embedded = uint32(row), f.notes[:0], nil
	for at := jsonscan.Space(text, 0); at < len(text) && err == nil; at = jsonscan.Space(text, at) {
		at, err = f.document(text, at)
	}
	if errors.Is(err, errRepeated) || err == nil && f.embedded != nil {
		err = f.readAgain(text)
	}
	return f.endRow(err)
}

// readAgain reads the rare documents that one pass cannot: one that has a key twice in an object, or
// that holds another under the key [DocumentColumn], whose values its own must beat.
func (f *Flattener) readAgain(text []byte) error {
	f.retract()
	for at := jsonscan.Space(text, 0); at < len(text); {
		end, err := jsonscan.Skip(text, at)
		if err == nil {
			err = f.readPlain(withoutRepeats(nil, text[at:end]), 0)
		}
		if err != nil {
			return err
		}
		at = jsonscan.Space(text, end)
	}
	return nil
}

// readPlain reads a valid value with no repeated keys, which lies within that many other documents.
func (f *Flattener) readPlain(document []byte, within int) (err error) {
	const mostWithin = 8
	if within > mostWithin {
		return errTooDeep
	}
	for key, inner := range jsonscan.Members(document) {
		if string(key) != DocumentColumn || !isEmbedded(inner[0]) {
			continue
		}
		if inner[0] == '"' {
			if inner, err = jsonscan.Unescape(nil, inner[1:len(inner)-1]); err != nil {
				return err
			}
		}
		at := jsonscan.Space(inner, 0)
		if at == len(inner) {
			break
		}
		end, err := jsonscan.Skip(inner, at)
		if err == nil && jsonscan.Space(inner, end) < len(inner) {
			err = errTrailing
		}
		if err == nil {
			err = f.readPlain(withoutRepeats(nil, inner[at:end]), within+1)
		}
		if err != nil {
			return err
		}
	}
	_, err = f.document(document, 0)
	return err
}

// isEmbedded reports whether the value of the key [DocumentColumn] that starts with a byte is a document.
func isEmbedded(first byte) bool { return first == '{' || first == '"' }

// withoutRepeats appends a valid value, in whose objects each key has only its last value, at its first place.
func withoutRepeats(dst, value []byte) []byte {
	if value[0] != '{' && value[0] != '[' {
		return append(dst, value...)
	}
	type member struct{ key, value []byte }
	var members []member
	places := map[string]int{}
	for key, value := range jsonscan.Members(value) {
		if place, repeated := places[string(key)]; repeated {
			members[place].value = value
			continue
		}
		if members = append(members, member{key, value}); key != nil {
			places[string(key)] = len(members) - 1
		}
	}
	dst = append(dst, value[0])
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if value[0] == '{' {
			dst = append(printing.AppendJSON(dst, m.key), ':')
		}
		dst = withoutRepeats(dst, m.value)
	}
	return append(dst, value[len(value)-1])
}

// Setter is a loose column that a partial upsert gives, with its mask of omitted values.
type Setter struct {
	Path          string
	Values, Marks *column.Vector
}

// AppendSetters appends the document that does what some setters do to a row, if they do anything.
func AppendSetters(dst []byte, setters []Setter, row int) []byte {
	var value Values
	separator := byte('{')
	for _, s := range setters {
		if s.Marks.Uint64(row) != uint64(format.Absent) {
			value.reset()
			value.copyRow(s.Values, row)
			dst, separator = value.appendJSON(append(printing.AppendJSON(append(dst, separator), []byte(s.Path)), ':'), 0), ','
		}
	}
	if separator == ',' {
		dst = append(dst, '}')
	}
	return dst
}
