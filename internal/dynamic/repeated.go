package dynamic

import (
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// readAgain reads the rare document that one pass cannot: one that has a key twice in an object, or
// that holds another under the key [DocumentColumn], whose values its own must beat.
func (f *Flattener) readAgain(text []byte, at int) (end int, err error) {
	if end, err = jsonscan.Skip(text, at); err != nil {
		return end, err
	}
	outer := withoutRepeats(nil, text[at:end])
	f.retract()
	f.embedded = nil
	if _, err := f.document(outer, 0); err != nil {
		return at, err
	}
	if f.embedded == nil {
		return end, nil
	}
	inner := f.embedded
	if inner[0] == '"' {
		if inner, err = jsonscan.Unescape(nil, inner[1:len(inner)-1]); err != nil {
			return at, err
		}
	}
	f.retract()
	if err := f.readEmbedded(inner); err != nil {
		return at, err
	}
	if _, err := f.document(outer, 0); err != nil {
		return at, err
	}
	return end, nil
}

func (f *Flattener) readEmbedded(text []byte) error {
	at := jsonscan.Space(text, 0)
	if at == len(text) {
		return nil
	}
	end, err := jsonscan.Skip(text, at)
	if err != nil {
		return err
	} else if jsonscan.Space(text, end) < len(text) {
		return errTrailing
	}
	f.embedded = nil
	if _, err = f.document(withoutRepeats(nil, text[at:end]), 0); f.embedded != nil {
		f.notes = appendNote(f.notes, noteValue, DocumentColumn, f.embedded)
	}
	return err
}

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
