package dynamic

import (
	"bytes"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Assembler rebuilds the documents of some rows: call [Assembler.Start], [Assembler.Add] for each
// column, and [Assembler.Finish]. It serves one goroutine, and the zero value is ready.
type Assembler struct {
	root     *branch
	branches map[string]*branch // by path

	// pieces holds each row's values and notes as a list, which starts at its place in heads.
	pieces       []piece
	heads, tails []int32
	text         []byte
	scratch      Values

	document uint64 // counts those begun
	element  int    // of the array of objects being written, or -1
}

// piece is a note about a row's document. A column's value is one too.
type piece struct {
	branch   *branch
	kind     byte
	next     int32 // 0 for none
	from, to int
}

// fromColumn is the kind of a piece that holds a column's value, which beats a noteValue.
const fromColumn = 'c'

// branch is a key of the nested documents.
type branch struct {
	name   string
	parent *branch
	// The rest describes the document with this number.
	document uint64
	content
}

type content struct {
	first, last, next *branch // children, and the next sibling
	value, outline    []byte
	hasColumn, isRaw  bool
	items             [][]byte // of the value, within an array of objects
}

// Start begins that many rows.
func (b *Assembler) Start(rows int) {
	const mostBranches = 1 << 16
	if b.root == nil || len(b.branches) > mostBranches {
		b.root, b.branches = new(branch), map[string]*branch{}
	}
	b.pieces, b.text = append(b.pieces[:0], piece{}), b.text[:0]
	b.heads, b.tails = append(b.heads[:0], make([]int32, rows)...), append(b.tails[:0], make([]int32, rows)...)
}

func (b *Assembler) branchOf(path string) *branch {
	if known := b.branches[path]; known != nil {
		return known
	}
	// Keys with dots can make a path longer than a document may be deep. Its end then stays dotted.
	parent, start := b.root, 0
	for depth := 1; depth < jsonscan.MaxDepth; depth++ {
		dot := strings.IndexByte(path[start:], '.')
		if dot < 0 {
			break
		}
		parent, start = b.child(parent, path[:start+dot], start), start+dot+1
	}
	return b.child(parent, path, start)
}

func (b *Assembler) child(parent *branch, path string, start int) *branch {
	if b.branches[path] == nil {
		b.branches[path] = &branch{name: path[start:], parent: parent}
	}
	return b.branches[path]
}

// addPiece adds the piece whose text was appended to b.text, which gave that.
func (b *Assembler) addPiece(row uint32, at *branch, kind byte, grown []byte) {
	number := int32(len(b.pieces))
	b.pieces, b.text = append(b.pieces, piece{branch: at, kind: kind, from: len(b.text), to: len(grown)}), grown
	if tail := b.tails[row]; tail != 0 {
		b.pieces[tail].next = number
	} else {
		b.heads[row] = number
	}
	b.tails[row] = number
}

// Add gives the rows a column's values. It keeps nothing of the vector.
func (b *Assembler) Add(a *column.Arena, name string, v *column.Vector) {
	rows := v.Filled(a)
	if len(rows) == 0 {
		return
	}
	if name == RestColumn {
		for _, row := range rows {
			b.addRest(row, v.Bytes(int(row)))
		}
		return
	}
	at := b.branchOf(name)
	if IsNatural(v.Type) {
		for _, row := range rows {
			b.scratch.reset()
			b.scratch.copyRow(v, int(row))
			b.addPiece(row, at, fromColumn, b.scratch.appendJSON(b.text, 0))
		}
		return
	}
	write := textcodec.NewPrinter(v.Type, textcodec.JSON, printing)
	for _, row := range rows {
		values, place := v.Resolve(int(row))
		b.addPiece(row, at, fromColumn, write(b.text, values, place))
	}
}

// AddFlattened gives the rows all that a flattener holds but the declared columns.
func (b *Assembler) AddFlattened(f *Flattener) {
	for _, l := range f.touched {
		at := b.branchOf(l.path)
		for i, row := range l.Rows {
			b.addPiece(row, at, fromColumn, l.appendJSON(b.text, i))
		}
	}
	for i, row := range f.rest.Rows {
		b.addRest(row, f.rest.textAt(i))
	}
}

func (b *Assembler) addRest(row uint32, rest []byte) {
	for n := range notes(rest) {
		at := b.branches[string(n.path)]
		if at == nil {
			at = b.branchOf(string(n.path))
		}
		b.addPiece(row, at, n.kind, append(b.text, n.payload...))
	}
}

// Finish returns the documents.
func (b *Assembler) Finish(a *column.Arena) *column.Vector {
	const keyBytes = 12
	out := column.NewBuilder(a, column.String, len(b.heads))
	out.Reserve(len(b.text) + keyBytes*len(b.pieces))
	for _, head := range b.heads {
		b.document, b.element = b.document+1, -1
		b.root.document, b.root.content = b.document, content{}
		for at := head; at != 0; at = b.pieces[at].next {
			b.apply(&b.pieces[at])
		}
		out.EndString(b.appendObject(out.Buffer(), b.root))
	}
	return out.Vector()
}

func (b *Assembler) apply(p *piece) {
	b.link(p.branch)
	switch at, payload := p.branch, b.text[p.from:p.to]; {
	case p.kind == noteRaw:
		at.isRaw = true
	case p.kind == noteObjects:
		at.outline = payload
	case p.kind == fromColumn || !at.hasColumn:
		at.value, at.hasColumn = payload, p.kind == fromColumn
	}
}

// link makes a branch part of the current document.
func (b *Assembler) link(at *branch) {
	if at.document == b.document {
		return
	}
	at.document, at.content = b.document, content{}
	parent := at.parent
	if b.link(parent); parent.first == nil {
		parent.first = at
	} else {
		parent.last.next = at
	}
	parent.last = at
}

func (b *Assembler) appendObject(dst []byte, at *branch) []byte {
	start := len(dst)
	if dst = b.appendMembers(dst, at, ""); len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}

// appendMembers appends each child that has something to show, after a comma and with a prefix to its key.
func (b *Assembler) appendMembers(dst []byte, parent *branch, prefix string) []byte {
	for at := parent.first; at != nil; at = at.next {
		start, key := len(dst), prefix+at.name
		dst = append(printing.AppendJSON(append(dst, ','), []byte(key)), ':')
		valueStart := len(dst)
		switch value := b.valueOf(at); {
		case len(value) > 0 && string(value) != "null":
			if dst = append(dst, value...); at.first != nil {
				dst = b.appendMembers(dst, at, key+".")
			}
		case b.element < 0 && len(at.outline) > 0 && at.unzip(len(at.outline)) > 0:
			dst = b.appendObjects(dst, at)
		default:
			if dst = b.appendObject(dst, at); len(dst) == valueStart+len("{}") {
				dst = dst[:start]
			}
		}
	}
	return dst
}

func (b *Assembler) valueOf(at *branch) []byte {
	switch {
	case b.element >= 0 && at.items != nil:
		return at.items[b.element]
	case b.element >= 0:
		return nil
	case at.isRaw:
		return unquoted(at.value)
	}
	return at.value
}

// unquoted returns the array or number whose text a JSON string holds, or else the value itself.
func unquoted(value []byte) []byte {
	if len(value) < 3 || value[0] != '"' || bytes.IndexByte([]byte("[-0123456789"), value[1]) < 0 {
		return value
	}
	inner, err := jsonscan.Unescape(nil, value[1:len(value)-1])
	if end, broken := jsonscan.Skip(inner, 0); err != nil || broken != nil || end < len(inner) {
		return value
	}
	return inner
}

// unzip splits each value under a branch into its items, and returns how many values there are.
// It returns -1 unless they are all arrays of that length.
func (at *branch) unzip(length int) (values int) {
	for child := at.first; child != nil; child = child.next {
		if child.items = nil; len(child.value) > 0 {
			array := unquoted(child.value)
			for _, item := range jsonscan.Members(array) {
				child.items = append(child.items, item)
			}
			if values++; array[0] != '[' || len(child.items) != length {
				return -1
			}
		}
		below := child.unzip(length)
		if below < 0 {
			return -1
		}
		values += below
	}
	return values
}

func (b *Assembler) appendObjects(dst []byte, at *branch) []byte {
	separator := byte('[')
	for i, kind := range at.outline {
		b.element = i
		start := len(dst) + 1
		if dst = b.appendObject(append(dst, separator), at); kind == 'n' && len(dst) == start+len("{}") {
			dst = append(dst[:start], "null"...)
		}
		separator = ','
	}
	b.element = -1
	return append(dst, ']')
}
