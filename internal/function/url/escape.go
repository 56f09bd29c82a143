package url

import (
	"bytes"
	"encoding/hex"
	"html"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("encodeURLComponent", "s", "Escapes a string with %.", kit.Rewrite(encode("%20")))
	family.Add("encodeURLFormComponent", "s", "Escapes a string with %, and a space as +.", kit.Rewrite(encode("+")))
	family.Add("decodeURLComponent", "s", "Undoes escapes with %.", kit.Rewrite(decode('+')))
	family.Add("decodeURLFormComponent", "s", "Undoes escapes with %, and reads + as a space.", kit.Rewrite(decode(' ')))
	family.Add("encodeXMLComponent", "s", "Escapes the five characters that XML reserves.", kit.Rewrite(encodeXML))
	family.Add("decodeXMLComponent", "s", "Undoes XML's named and numeric escapes.", kit.Rewrite(decodeXML))
	family.Add("decodeHTMLComponent", "s", "Undoes HTML's named and numeric escapes.", kit.Rewrite(func(dst, s []byte) []byte {
		return append(dst, html.UnescapeString(column.AsString(s))...)
	}))
}

func encode(space string) func(dst, s []byte) []byte {
	const digits = "0123456789ABCDEF"
	return func(dst, s []byte) []byte {
		for _, c := range s {
			switch {
			case isLetter(c) || isDigit(c) || c == '-' || c == '_' || c == '.' || c == '~':
				dst = append(dst, c)
			case c == ' ':
				dst = append(dst, space...)
			default:
				dst = append(dst, '%', digits[c>>4], digits[c&15])
			}
		}
		return dst
	}
}

func decode(plus byte) func(dst, s []byte) []byte {
	return func(dst, s []byte) []byte {
		for i := 0; i < len(s); i++ {
			c := [1]byte{s[i]}
			if s[i] == '+' {
				c[0] = plus
			} else if s[i] == '%' && i+2 < len(s) {
				if _, err := hex.Decode(c[:], s[i+1:i+3]); err == nil {
					i += 2
				}
			}
			dst = append(dst, c[0])
		}
		return dst
	}
}

const reserved = `<>&"'`

var entities = [len(reserved)]string{"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"}

func encodeXML(dst, s []byte) []byte {
	for _, c := range s {
		if i := strings.IndexByte(reserved, c); i >= 0 {
			dst = append(dst, entities[i]...)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func decodeXML(dst, s []byte) []byte {
	const longest = len("&#x0010FFFF;")
	for len(s) > 0 {
		if s[0] == '&' {
			entity := s[:bytes.IndexByte(s[:min(len(s), longest)], ';')+1]
			if r, ok := entityValue(column.AsString(entity)); ok {
				dst, s = utf8.AppendRune(dst, r), s[len(entity):]
				continue
			}
		}
		dst, s = append(dst, s[0]), s[1:]
	}
	return dst
}

func entityValue(entity string) (rune, bool) {
	for i, name := range entities {
		if entity == name {
			return rune(reserved[i]), true
		}
	}
	digits, ok := strings.CutPrefix(strings.TrimSuffix(entity, ";"), "&#")
	if !ok || digits == "" {
		return 0, false
	}
	base := 10
	if digits[0]|0x20 == 'x' {
		digits, base = digits[1:], 16
	}
	n, err := strconv.ParseUint(digits, base, 31)
	return rune(n), err == nil && utf8.ValidRune(rune(n))
}
