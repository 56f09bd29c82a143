package values

import (
	"bytes"
	"iter"
)

// blank returns the first position from at on that is neither white space nor in a comment.
func blank(text []byte, at int) int {
	for at < len(text) {
		switch text[at] {
		case ' ', '\n', '\t', '\r':
			at++
		case '-', '/':
			end := commentEnd(text, at)
			if end == at {
				return at
			}
			at = end
		default:
			return at
		}
	}
	return at
}

// commentEnd returns at itself if no comment starts there.
func commentEnd(text []byte, at int) int {
	closer := "\n"
	if bytes.HasPrefix(text[at:], []byte("/*")) {
		closer = "*/"
	} else if !bytes.HasPrefix(text[at:], []byte("--")) {
		return at
	}
	if i := bytes.Index(text[at+2:], []byte(closer)); i >= 0 {
		return at + 2 + i + len(closer)
	}
	return len(text)
}

// expressionEnd returns the position of the first comma or closing bracket from at on that is
// outside brackets, quotes and comments, or the end of the text.
func expressionEnd(text []byte, at int) int {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; c {
		case '\'', '"', '`':
			for at++; at < len(text) && text[at] != c; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '-', '/':
			at = max(at, commentEnd(text, at)-1)
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

// rowEnd returns the position after the row whose bracket is at text[at], or -1 if it has none.
func rowEnd(text []byte, at int) int {
	for {
		if at = expressionEnd(text, at+1); at == len(text) {
			return -1
		}
		if text[at] != ',' {
			return at + 1
		}
	}
}

// gap passes over what may stand between rows.
func gap(text []byte, at int) int {
	for at = blank(text, at); at < len(text) && (text[at] == ',' || text[at] == ';'); {
		at = blank(text, at+1)
	}
	return at
}

func split(data []byte, final bool) (end, rows int, _ error) {
	for at := gap(data, 0); at < len(data); at = gap(data, end) {
		next := rowEnd(data, at)
		if next < 0 {
			break
		}
		end, rows = next, rows+1
	}
	if final {
		return len(data), rows + 1, nil
	}
	return end, rows, nil
}

// Expressions yields the text of each value of the rows in data, as far as they are well formed.
func Expressions(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := gap(data, 0); at < len(data) && data[at] == '('; at = gap(data, at+1) {
			for more := true; more; more = data[at] == ',' {
				from := blank(data, at+1)
				if at = expressionEnd(data, from); at >= len(data) || !yield(bytes.TrimSpace(data[from:at])) {
					return
				}
			}
		}
	}
}
