package text

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
)

func init() {
	family.AnyCase().Add("lower lcase", "s", "Puts ASCII letters in lower case.", bindCase('A', nil))
	family.AnyCase().Add("upper ucase", "s", "Puts ASCII letters in upper case.", bindCase('a', nil))
	family.Add("lowerUTF8", "s", "Puts all letters in lower case.", bindCase('A', cases.Lower))
	family.Add("upperUTF8", "s", "Puts all letters in upper case.", bindCase('a', cases.Upper))
	family.AnyCase().Add("initcap", "s", "Starts each ASCII word with a capital, and puts the rest in lower case.", keepingType(initcap))
	family.Add("initcapUTF8", "s", "Is initcap for all letters.", kit.Rewrite(initcapUTF8))
	family.AnyCase().Add("reverse", "x", "Reverses the bytes of a string, or the elements of an array or a tuple.", bindReverse)
	family.Add("reverseUTF8", "s", "Reverses the characters of a string.", kit.Rewrite(func(dst, s []byte) []byte {
		for len(s) > 0 {
			_, size := utf8.DecodeLastRune(s)
			dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
		}
		return dst
	}))
	family.Add("toValidUTF8", "s", "Replaces each run of invalid bytes with U+FFFD.", kit.Rewrite(func(dst, s []byte) []byte {
		if !utf8.Valid(s) {
			s = bytes.ToValidUTF8(s, []byte("\uFFFD"))
		}
		return append(dst, s...)
	}))
	for name, form := range map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD} {
		family.Add("normalizeUTF8"+name, "s", "Converts to Unicode's normal form "+name+".", kit.Rewrite(func(dst, s []byte) []byte {
			// An empty start keeps the string from combining with the row before.
			return append(dst, form.Append(dst[len(dst):], s...)...)
		}))
	}
	family.AnyCase().Add("soundex", "s", "Returns the Soundex code of a name.", kit.Rewrite(soundex))
	family.Add("translate", "s, from, to", "Replaces each ASCII character of from with its like in to, or drops it if to is shorter.", bindTranslate(kit.Bytes))
	family.Add("translateUTF8", "s, from, to", "Is translate for all characters.", bindTranslate(kit.Characters))
}

// flipCase copies text, changing the case of the 26 letters from first on, eight bytes at a time.
func flipCase(dst, src []byte, first byte) {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	fromFirst, pastLast := uint64(0x80-first)*ones, uint64(0x80-first-26)*ones
	for len(src) >= 8 && len(dst) >= 8 {
		word := binary.LittleEndian.Uint64(src)
		letters := (word&^high + fromFirst) &^ (word&^high + pastLast) &^ word & high
		binary.LittleEndian.PutUint64(dst, word^letters>>2)
		src, dst = src[8:], dst[8:]
	}
	for i, c := range src {
		dst[i] = c ^ column.Flag(c-first < 26)<<5
	}
}

func bindCase(first byte, unicodeCaser func(language.Tag, ...cases.Option) cases.Caser) kit.Binder {
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		offsets, data := args[0].Strings()
		if data = data[offsets[0]:offsets[rows]]; unicodeCaser != nil && !pattern.IsASCII(data) {
			caser := unicodeCaser(language.Und)
			return kit.Rewriting(func(dst, s []byte) []byte {
				dst, _, _ = transform.Append(caser, dst, s) // casing fails only for want of room, which Append makes
				return dst
			})(a, args, rows)
		}
		out, ends := column.Alloc[byte](a, len(data)), offsets
		flipCase(out, data, first)
		if offsets[0] != 0 {
			ends = column.Alloc[uint32](a, len(offsets))
			for i, offset := range offsets {
				ends[i] = offset - offsets[0]
			}
		}
		return column.FromStrings(column.String, ends, out), nil
	}
	return func(call *function.Call) (function.Overload, error) {
		if unicodeCaser != nil && call.Type(0).Kind != column.KindString {
			return function.Overload{}, call.IllegalType(0, "a String")
		}
		return function.Overload{Result: call.Type(0), Kernel: kernel}, kit.Check(call, "s")
	}
}

// keepingType is [kit.Rewrite] for a rewrite that keeps the length, and so a FixedString's type.
func keepingType(rewrite func(dst, s []byte) []byte) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		return function.Overload{Result: call.Type(0), Kernel: kit.Rewriting(rewrite)}, kit.Check(call, "s")
	}
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func initcap(dst, s []byte) []byte {
	inWord := false
	for _, c := range s {
		if isLetter(c) {
			c = c&^0x20 | column.Flag(inWord)<<5
		}
		dst, inWord = append(dst, c), isLetter(c) || c-'0' <= 9
	}
	return dst
}

func initcapUTF8(dst, s []byte) []byte {
	inWord := false
	for _, r := range column.AsString(s) {
		if inWord {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		} else {
			dst = utf8.AppendRune(dst, unicode.ToUpper(r))
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return dst
}

func bindReverse(call *function.Call) (function.Overload, error) {
	switch t := call.Type(0); t.Kind {
	case column.KindArray:
		return kit.Delegate(call, "arrayReverse")
	case column.KindTuple:
		result := column.NamedTupleOf(reversed(t.Names), reversed(t.Fields))
		return function.Overload{Result: result, Kernel: func(_ *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
			return column.FromFields(result, rows, reversed(args[0].Fields())), nil
		}}, nil
	default:
		return keepingType(func(dst, s []byte) []byte {
			dst = append(dst, s...)
			slices.Reverse(dst[len(dst)-len(s):])
			return dst
		})(call)
	}
}

func reversed[T any](values []T) []T {
	values = slices.Clone(values)
	slices.Reverse(values)
	return values
}

func soundex(dst, s []byte) []byte {
	const codes, size = "01230120022455012623010202", 4
	start, last := len(dst), byte(0)
	for _, c := range s {
		if !isLetter(c) || len(dst)-start == size {
			continue
		}
		code := codes[c|0x20-'a']
		if len(dst) == start {
			dst = append(dst, c&^0x20)
		} else if code != '0' && code != last {
			dst = append(dst, code)
		}
		last = code
	}
	return append(dst, "0000"[len(dst)-start:]...)
}

func bindTranslate(unit kit.Unit) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		var sets [2][]rune
		for i := range sets {
			set, err := call.ConstantString(1 + i)
			if err == nil && (!utf8.ValidString(set) || unit == kit.Bytes && !pattern.IsASCII([]byte(set))) {
				err = fault.New(fault.BadArguments, "Function translate takes ASCII characters, and translateUTF8 valid UTF-8")
			}
			if err != nil {
				return function.Overload{}, err
			}
			sets[i] = []rune(set)
		}
		from, to := sets[0], sets[1]
		if len(to) > len(from) {
			return function.Overload{}, fault.New(fault.BadArguments, "Argument 2 of function %s must not be shorter than argument 3", call.Name)
		}
		return kit.Rewrite(func(dst, s []byte) []byte {
			for len(s) > 0 {
				r, size := utf8.DecodeRune(s)
				if i := slices.Index(from, r); i < 0 {
					dst = append(dst, s[:size]...)
				} else if i < len(to) {
					dst = utf8.AppendRune(dst, to[i])
				}
				s = s[size:]
			}
			return dst
		})(call)
	}
}
