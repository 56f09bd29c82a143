package dynamic

import (
	"encoding/binary"
	"errors"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Flattener reads the documents of one batch after another. It serves one goroutine.
type Flattener struct {
	// NullsApart is as in the options of a format's reader, for the declared columns.
	NullsApart bool

	table *Table
	codec *textcodec.Options

	root   *node
	leaves map[string]*leaf
	// held is roughly the memory of the nodes, the leaves and their buffers.
	held int

	// touched lists the leaves that have values in this batch, in order of first appearance.
	touched []*leaf
	rest    leaf
	// declared has a place for each of the table's columns.
	declared []*declaredColumn

	row      uint32
	objects  uint64 // how many have been entered
	notes    []byte // this row's, for rest
	embedded []byte // this row's value of the key DocumentColumn
	zip      zipper
	key      []byte
}

// node is a key at one place in the documents. {"a.b":…} and {"a":{"b":…}} have two, with one leaf.
type node struct {
	literal literal
	// next is the key that followed it last time, and first the one that began its object.
	next, first *node
	children    map[string]*node
	// object is the last that had this key.
	object uint64
	*leaf
}

// leaf is a path, and its values in the batch.
type leaf struct {
	Values
	path     string
	position int // in the table, or -1
	role     Role
	// opaque is set if an object is one value here, and asText if the column is known to be a String.
	opaque, asText bool
	isTouched      bool
	largest        int // of its sizes so far
	zipped         zipped
}

// A flattener that holds more than forgetAbove starts afresh with the next batch. One that holds
// more than crowdedAbove makes no more nodes, and keeps what is new to it as text.
const (
	forgetAbove  = 96 << 20
	crowdedAbove = 128 << 20
	nodeBytes    = 400
)

var (
	errNotObject = fault.New(fault.IncorrectData, "a document must be a JSON object")
	errTrailing  = fault.New(fault.IncorrectData, "text follows the end of the JSON document")
	errTooDeep   = fault.New(fault.TooDeepRecursion, "the JSON nests deeper than %d levels", jsonscan.MaxDepth)
	errRepeated  = errors.New("an object has a key twice")
)

// NewFlattener returns a flattener for a table. The options say how declared columns read their values.
func NewFlattener(table *Table, codec *textcodec.Options) *Flattener {
	f := &Flattener{table: table, codec: codec, declared: make([]*declaredColumn, len(table.columns))}
	f.rest = leaf{path: RestColumn, position: -1}
	if position, ok := table.positions[RestColumn]; ok {
		f.rest.position = position
	}
	f.forget()
	return f
}

func (f *Flattener) forget() {
	f.root, f.leaves, f.held = &node{leaf: &leaf{}}, map[string]*leaf{}, 0
}

// Size returns roughly the bytes that the flattener keeps from batch to batch.
func (f *Flattener) Size() int { return f.held }

// Reset starts a new batch.
func (f *Flattener) Reset() {
	for _, l := range f.touched {
		if size := l.size(); size > l.largest {
			f.held, l.largest = f.held+2*(size-l.largest), size
		}
		l.reset()
		l.isTouched = false
	}
	f.touched = f.touched[:0]
	f.rest.reset()
	for _, c := range f.declared {
		c.reset()
	}
	if f.held > forgetAbove {
		f.forget()
	}
}

// ReadText reads a row's document, which must be all of the text. Blank text is no document.
func (f *Flattener) ReadText(text []byte, row int) error {
	at := jsonscan.Space(text, 0)
	if at == len(text) {
		return nil
	}
	end, err := f.ReadDocument(text, at, row)
	if err == nil && jsonscan.Space(text, end) < len(text) {
		f.retract()
		return errTrailing
	}
	return err
}

// ReadDocument reads the document at text[at] as a row that follows all earlier ones. It returns
// where that ends or, having kept nothing of it, where the fault is.
func (f *Flattener) ReadDocument(text []byte, at, row int) (end int, err error) {
	f.row, f.notes, f.embedded = uint32(row), f.notes[:0], nil
	if end, err = f.document(text, at); errors.Is(err, errRepeated) || err == nil && f.embedded != nil {
		if end, err = jsonscan.Skip(text, at); err == nil {
			if err = f.readAgain(text[at:end]); err != nil {
				end = at
			}
		}
	}
	return end, f.endRow(err)
}

func (f *Flattener) endRow(err error) error {
	if err != nil {
		f.retract()
	} else if len(f.notes) > 0 {
		f.rest.Rows = append(f.rest.Rows, f.row)
		f.rest.endText(append(f.rest.text, f.notes...))
	}
	return err
}

func (f *Flattener) document(text []byte, at int) (int, error) {
	if at >= len(text) || text[at] != '{' {
		return at, errNotObject
	}
	return f.object(f.root, text, at, 1)
}

// retract forgets the current row.
func (f *Flattener) retract() {
	for _, l := range f.touched {
		l.dropFrom(f.row)
	}
	for _, c := range f.declared {
		c.truncate(int(f.row))
	}
	f.rest.dropFrom(f.row)
	f.notes = f.notes[:0]
}

// object reads the object at text[at], which is that many levels deep.
func (f *Flattener) object(parent *node, text []byte, at, depth int) (int, error) {
	if depth > jsonscan.MaxDepth {
		return at, errTooDeep
	}
	f.objects++
	object, guess := f.objects, &parent.first
	at, more, err := jsonscan.First(text, at, '}')
	for more {
		n := *guess
		if n != nil && n.literal.starts(text[at:]) {
			at += len(n.literal.text)
		} else if n, at, err = f.member(parent, text, at); err != nil {
			return at, err
		} else {
			*guess = n
		}
		if n.object == object {
			return at, errRepeated
		}
		n.object, guess = object, &n.next
		switch {
		case text[at] == '{' && !n.opaque:
			at, err = f.object(n, text, at, depth+1)
		case f.zip.active:
			at, err = f.zip.collect(n.leaf, text, at, depth)
		default:
			at, err = f.value(n, text, at, depth)
		}
		if err != nil {
			return at, err
		}
		if at+1 < len(text) && text[at] == ',' && text[at+1] == '"' {
			at++
		} else {
			at, more, err = jsonscan.Next(text, at, '}')
		}
	}
	return at, err
}

// literal is a key as it was last written, up to the value's first byte.
type literal struct {
	// words holds the first bytes of the text, and masks says which they are.
	words, masks [2]uint64
	text         string
}

func newLiteral(text []byte) literal {
	var words, masks [16]byte
	for i := range copy(words[:], text) {
		masks[i] = 0xFF
	}
	read := binary.LittleEndian.Uint64
	return literal{[2]uint64{read(words[:]), read(words[8:])}, [2]uint64{read(masks[:]), read(masks[8:])}, string(text)}
}

// starts reports whether some text has the key, and a value right after it.
func (l *literal) starts(text []byte) bool {
	size := len(l.text)
	if len(text) <= size || text[size] <= ' ' {
		return false
	}
	if size > 16 || len(text) < 16 {
		return string(text[:size]) == l.text
	}
	return binary.LittleEndian.Uint64(text)&l.masks[0] == l.words[0] && binary.LittleEndian.Uint64(text[8:])&l.masks[1] == l.words[1]
}

// member returns the node of the key at text[at], and where its value starts.
func (f *Flattener) member(parent *node, text []byte, at int) (_ *node, value int, err error) {
	key, escaped, value, err := jsonscan.Key(text, at)
	if escaped {
		f.key, err = jsonscan.Unescape(f.key[:0], key)
		key = f.key
	}
	if err != nil {
		return nil, value, err
	}
	n := parent.children[string(key)]
	if n == nil {
		n = f.newNode(parent, string(key))
	}
	if n.literal.text != string(text[at:value]) {
		n.literal = newLiteral(text[at:value])
	}
	return n, value, nil
}

func (f *Flattener) newNode(parent *node, key string) *node {
	path := key
	if parent != f.root {
		path = parent.path + "." + key
	}
	if _, known := f.table.positions[path]; f.held > crowdedAbove && !known && !f.table.hasUnder(path) {
		return &node{leaf: &leaf{path: path, role: reserved, opaque: true}}
	}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	n := &node{leaf: f.leafOf(path)}
	parent.children[key], f.held = n, f.held+nodeBytes+3*len(path)
	return n
}

func (f *Flattener) leafOf(path string) *leaf {
	if l := f.leaves[path]; l != nil {
		return l
	}
	l := &leaf{path: path, opaque: len(path) > longestPath || path == DocumentColumn}
	if l.position, l.role = f.table.find(path); l.role == Declared {
		l.opaque = takesObjects(f.table.columns[l.position].Type) && !f.table.hasUnder(path)
	} else if l.role == Loose && l.position >= 0 {
		l.asText = f.table.columns[l.position].Type.Kind == column.KindString
	}
	f.leaves[path] = l
	return l
}

// begin readies a leaf for the current row's value, which replaces any that another spelling of the path gave.
func (f *Flattener) begin(l *leaf) {
	if n := len(l.Rows); n > 0 && l.Rows[n-1] == f.row {
		l.dropFrom(f.row)
	} else if !l.isTouched {
		l.isTouched, f.touched = true, append(f.touched, l)
	}
}

// Override gives the loose column at a position of the table the values of a vector of its type, in
// place of the documents' in the same rows. NULL and an empty array are no values.
func (f *Flattener) Override(a *column.Arena, position int, v *column.Vector) {
	rows := v.Filled(a)
	if len(rows) == 0 {
		return
	}
	l := &f.rest
	if position != l.position {
		if l = f.leafOf(f.table.columns[position].Name); !l.isTouched {
			l.isTouched, f.touched = true, append(f.touched, l)
		}
	}
	old, next := l.Values, 0
	keepBefore := func(row uint32) {
		for ; next < len(old.Rows) && old.Rows[next] <= row; next++ {
			if old.Rows[next] < row {
				l.Rows = append(l.Rows, old.Rows[next])
				l.copyFrom(&old, next)
			}
		}
	}
	if len(old.Rows) > 0 {
		l.Values = Values{}
	}
	for _, row := range rows {
		keepBefore(row)
		l.Rows = append(l.Rows, row)
		l.copyRow(v, int(row))
	}
	keepBefore(None)
}

// Column returns the batch's values of the loose column at a position of the table.
func (f *Flattener) Column(a *column.Arena, position, rows int) *column.Vector {
	c, l := &f.table.columns[position], &f.rest
	if position != l.position {
		l = f.leafOf(c.Name)
	}
	return l.dense(a, c.Type, rows)
}
