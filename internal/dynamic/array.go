package dynamic

import (
	"errors"

	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// array reads the array at text[at] as the value of a loose path.
func (f *Flattener) array(n *node, text []byte, at, depth int) (end int, err error) {
	if depth >= jsonscan.MaxDepth {
		return at, errTooDeep
	}
	l := n.leaf
	f.begin(l)
	start := len(l.lists().words)
	end, more, err := jsonscan.First(text, at, ']')
	for more {
		if end, err = l.elements.scalar(text, end); err != nil {
			break
		}
		end, more, err = jsonscan.Next(text, end, ']')
	}
	some, _ := l.elements.survey(start)
	switch isUntyped := errors.Is(err, errUntyped); {
	case isUntyped && some == 0 && text[end] == '{' && !f.zip.unzipping:
		if end, err = f.arrayOfObjects(n, text, at, depth); !errors.Is(err, errUntyped) {
			return end, err
		}
		fallthrough
	case isUntyped || err == nil && some.isMixed():
		if end, err = skip(text, at, depth); err == nil {
			f.keepRaw(l, text[at:end])
		}
		return end, err
	case err != nil:
		return end, err
	case len(l.elements.words) == start:
		l.push(0, 0)
	default:
		l.endList(start)
	}
	l.Rows = append(l.Rows, f.row)
	f.revise(l, text[at:end])
	return end, nil
}

// zipper turns an array of objects into the text of an array for each leaf.
type zipper struct {
	// active is set while the objects are read, and unzipping while the leaves' arrays are.
	active, unzipping bool
	leaves            []*leaf
	// outline has a byte for each element so far; see noteObjects.
	outline []byte
	// room is how many more nulls may be made up. Objects that share no keys would need their number squared.
	room int
}

// zipped is a leaf's array so far. Each element is followed by a comma.
type zipped struct {
	text        []byte
	count, last int // how many elements it has, and where the last starts
}

// collect adds the value at text[at] to a leaf's array.
func (z *zipper) collect(l *leaf, text []byte, at, depth int) (int, error) {
	end, err := skip(text, at, depth)
	out, element := &l.zipped, len(z.outline)
	if err != nil || text[at] == 'n' && out.count <= element {
		return end, err
	}
	switch {
	case out.count == 0:
		out.text, z.leaves = append(out.text[:0], '['), append(z.leaves, l)
	case out.count > element:
		out.text, out.count = out.text[:out.last], element
	}
	if !z.pad(out, element) {
		return end, errUntyped
	}
	out.last, out.count = len(out.text), element+1
	out.text = append(append(out.text, text[at:end]...), ',')
	return end, nil
}

func (z *zipper) pad(out *zipped, count int) bool {
	if z.room -= count - out.count; z.room < 0 {
		return false
	}
	for ; out.count < count; out.count++ {
		out.text = append(out.text, "null,"...)
	}
	return true
}

// arrayOfObjects reads an array whose elements are objects or null. It returns errUntyped for any other.
func (f *Flattener) arrayOfObjects(n *node, text []byte, at, depth int) (end int, err error) {
	const nullsPerByte, freeNulls = 4, 1024
	z := &f.zip
	defer func() {
		for _, l := range z.leaves {
			l.zipped.count = 0
		}
		z.active, z.unzipping, z.leaves, z.outline = false, false, z.leaves[:0], z.outline[:0]
	}()
	if end, err = skip(text, at, depth); err != nil {
		return end, err
	}
	z.active, z.room = true, freeNulls+nullsPerByte*(end-at)
	for at, more, _ := jsonscan.First(text, at, ']'); more; at, more, _ = jsonscan.Next(text, at, ']') {
		first := text[at]
		switch first {
		case 'n':
			at += len("null")
		case '{':
			at, err = f.object(n, text, at, depth+2)
		default:
			err = errUntyped
		}
		if err != nil {
			return at, err
		}
		z.outline = append(z.outline, first)
	}
	for _, l := range z.leaves {
		if !z.pad(&l.zipped, len(z.outline)) {
			return end, errUntyped
		}
	}
	if z.active, z.unzipping = false, true; len(z.leaves) > 0 {
		f.notes = appendNote(f.notes, noteObjects, n.path, z.outline)
	}
	for _, l := range z.leaves {
		array := l.zipped.text
		array[len(array)-1] = ']'
		if _, err := f.value(&node{leaf: l}, array, 0, depth); err != nil {
			return at, err
		}
	}
	return end, nil
}
