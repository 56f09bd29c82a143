// Package json registers the functions that read JSON kept in strings, and toJSONString.
// They walk the text in place. A broken document, like a missing key, gives the default.
package json

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/textcodec"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

var family = kit.Family{Category: "JSON", NeverLowCardinality: true}

// value is the text of one JSON value, with no space around it; or empty, for a missing one.
type value []byte

// The kinds of value, numbered as JSONType has them.
const (
	kindNull   = 0
	kindString = '"'
	kindArray  = '['
	kindBool   = 'b'
	kindDouble = 'd'
	kindInt64  = 'i'
	kindUInt64 = 'u'
	kindObject = '{'
)

func rootOf(document []byte) value {
	document = document[jsonscan.Space(document, 0):]
	for len(document) > 0 && jsonscan.Space(document, len(document)-1) == len(document) {
		document = document[:len(document)-1]
	}
	return document
}

func isValid(document []byte) bool { return jsonscan.Valid(document) && utf8.Valid(document) }

func (v value) is(first byte) bool { return len(v) > 0 && v[0] == first }

func (v value) isComposite() bool { return v.is(kindArray) || v.is(kindObject) }

func (v value) kind() byte {
	switch {
	case len(v) == 0 || v[0] == 'n':
		return kindNull
	case v[0] == 't' || v[0] == 'f':
		return kindBool
	case v[0] == kindString || v.isComposite():
		return v[0]
	}
	switch magnitude, negative, overflow, ok := textcodec.ParseInteger(v); {
	case !ok || overflow:
		return kindDouble
	case magnitude > math.MaxInt64 && !negative:
		return kindUInt64
	}
	return kindInt64
}

// cursor steps through the members of an array or an object. Any other value has none.
type cursor struct {
	key   []byte // unescaped
	value value

	text []byte
	at   int
	more bool
}

func (v value) members() cursor {
	c := cursor{text: v}
	if v.isComposite() {
		at, more, err := jsonscan.First(v, 0, closerOf(v[0]))
		c.at, c.more = at, more && err == nil
	}
	return c
}

func closerOf(opener byte) byte { return opener + ']' - '[' }

func (c *cursor) next() bool {
	if !c.more {
		return false
	}
	var err error
	if c.text[0] == kindObject {
		var escaped bool
		if c.key, escaped, c.at, err = jsonscan.Key(c.text, c.at); escaped && err == nil {
			c.key, err = jsonscan.Unescape(nil, c.key)
		}
	}
	end := c.at
	if err == nil {
		end, err = jsonscan.Skip(c.text, c.at)
	}
	if err == nil {
		c.value = c.text[c.at:end]
		c.at, c.more, err = jsonscan.Next(c.text, end, closerOf(c.text[0]))
	}
	c.more = c.more && err == nil
	return err == nil
}

func (v value) length() (n int) {
	for c := v.members(); c.next(); {
		n++
	}
	return n
}

// field returns the first member of an object with that key.
func (v value) field(key []byte, fold bool) value {
	for c := v.members(); v.is(kindObject) && c.next(); {
		if bytes.Equal(c.key, key) || fold && kit.EqualFoldASCII(c.key, key) {
			return c.value
		}
	}
	return nil
}

// nth returns a member by its number, from 1 at the start or from -1 at the end.
func (v value) nth(n int) (key []byte, member value) {
	if n < 0 {
		n += v.length() + 1
	}
	for c := v.members(); n > 0 && c.next(); n-- {
		if n == 1 {
			return c.key, c.value
		}
	}
	return nil, nil
}

// locate follows the keys and numbers of a path from the document, which is the first argument.
func locate(args kit.Args, row int, fold bool) (key []byte, v value) {
	document := args[0].Bytes(row)
	v = rootOf(document)
	for _, step := range args[1:] {
		if step.Type.IsString() {
			key = step.Bytes(row)
			v = v.field(key, fold)
		} else {
			key, v = v.nth(kit.Int(step, row))
		}
	}
	// The answer for a missing value is the same whether or not the document is sound.
	if len(v) == 0 || !isValid(document) {
		return nil, nil
	}
	return key, v
}

// writer prints values as ClickHouse does: without space, and with numbers and escapes in their usual form.
type writer struct {
	options *textcodec.Options
	scratch []byte
}

func newWriter() *writer {
	options := textcodec.NewOptions(nil)
	options.EscapeSlashes = false
	return &writer{options: options}
}

// text returns the value of a string, and the JSON of anything else. It is valid until the next call.
func (w *writer) text(v value) []byte {
	if !v.is(kindString) {
		return w.append(nil, v)
	}
	raw := v[1 : len(v)-1]
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	w.scratch, _ = jsonscan.Unescape(w.scratch[:0], raw) // a lone surrogate ends the text
	return w.scratch
}

func (w *writer) append(dst []byte, v value) []byte {
	switch kind := v.kind(); {
	case kind == kindString:
		return w.options.AppendJSON(dst, w.text(v))
	case kind == kindDouble:
		number, _ := textcodec.ParseFloat(v, 64)
		return textcodec.AppendFloat(dst, number, 64)
	case string(v) == "-0":
		return append(dst, '0')
	case !v.isComposite():
		return append(dst, v...)
	}
	dst = append(dst, v[0])
	for c := v.members(); c.next(); {
		if v.is(kindObject) {
			dst = append(w.options.AppendJSON(dst, c.key), ':')
		}
		if dst = w.append(dst, c.value); c.more {
			dst = append(dst, ',')
		}
	}
	return append(dst, closerOf(v[0]))
}

func (w *writer) addRaw(out *column.Builder, v value) bool {
	out.EndString(w.append(out.Buffer(), v))
	return true
}
