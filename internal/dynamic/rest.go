package dynamic

import (
	"encoding/binary"
	"iter"
)

// A row of [RestColumn] is a run of notes, each a kind, a path and a payload. The last two are
// counted by a varint. Of two notes with the same kind and path the later one holds.
type note struct {
	kind          byte
	path, payload []byte
}

// The kinds of note. They are stored, so they cannot change.
const (
	noteValue   = 'v' // the path has no column, and the payload is its JSON text; empty for null
	noteRaw     = 'r' // the path's string is JSON text that no other type could hold
	noteObjects = 'o' // the arrays under the path were one array; the payload has '{' or 'n' for each object or null
)

func appendNote[P string | []byte](dst []byte, kind byte, path P, payload []byte) []byte {
	dst = append(binary.AppendUvarint(append(dst, kind), uint64(len(path))), path...)
	return append(binary.AppendUvarint(dst, uint64(len(payload))), payload...)
}

// notes yields a row's notes, up to any that is cut short.
func notes(row []byte) iter.Seq[note] {
	return func(yield func(note) bool) {
		counted := func() ([]byte, bool) {
			size, n := binary.Uvarint(row)
			if n <= 0 || size > uint64(len(row)-n) {
				return nil, false
			}
			taken := row[n:][:size]
			row = row[n+len(taken):]
			return taken, true
		}
		for len(row) > 0 {
			kind := row[0]
			row = row[1:]
			path, hasPath := counted()
			if payload, ok := counted(); !hasPath || !ok || !yield(note{kind, path, payload}) {
				return
			}
		}
	}
}
