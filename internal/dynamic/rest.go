package dynamic

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A row of [RestColumn] is a run of notes, each a kind, a path and a payload. The last two are
// counted by a varint. Of two notes with the same kind and path the later one holds.
type note struct {
	kind          byte
	path, payload []byte
}

// The kinds of note. They are stored, so they cannot change.
const (
	noteValue   = 'v' // the path has no column, and the payload is its JSON text; empty if it was cleared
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

// MergeRest appends the row of [RestColumn] that a partial update leaves: the paths that it does not
// mention keep what they had.
func MergeRest(dst, old, update []byte) []byte {
	type key struct {
		kind byte
		path string
	}
	all, last := slices.AppendSeq(slices.Collect(notes(old)), notes(update)), map[key]int{}
	for i, n := range all {
		last[key{n.kind, string(n.path)}] = i
	}
	for i, n := range all {
		if last[key{n.kind, string(n.path)}] == i && (n.kind != noteValue || len(n.payload) > 0) {
			dst = appendNote(dst, n.kind, n.path, n.payload)
		}
	}
	return dst
}
