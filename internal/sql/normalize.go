package sql

// Normalize returns a statement's shape: a literal becomes ?, a list of them ?.., and spaces and comments
// one space. Unless keepNames is set, a name that looks generated becomes `?`. The text need not parse.
func Normalize(dst []byte, text string, keepNames bool) []byte {
	end := 0
	for t := scan(text, 0); t.kind != endToken && t.end > t.pos; t = scan(text, end) {
		if t.pos > end && end > 0 {
			dst = append(dst, ' ')
		}
		switch end = t.end; {
		case t.isLiteral():
			if dst, end = append(dst, '?'), endOfLiterals(text, t.end); end > t.end {
				dst = append(dst, ".."...)
			}
		case t.isName() && !keepNames && looksGenerated(text[t.pos:t.end]) && (t.kind == quotedToken || byteAt(text, end) != '('):
			dst = append(dst, "`?`"...)
		default:
			dst = append(dst, text[t.pos:t.end]...)
		}
	}
	if end > 0 && end < len(text) {
		dst = append(dst, ' ')
	}
	return dst
}

func (t token) isLiteral() bool { return t.kind == numberToken || t.kind == stringToken }

// endOfLiterals returns the end of the literals that follow one, each perhaps after a comma and a sign.
func endOfLiterals(text string, end int) int {
	for {
		t := scan(text, end)
		if t.is(",") {
			if t = scan(text, t.end); t.isAny("-", "+") {
				t = scan(text, t.end)
			}
		}
		if !t.isLiteral() {
			return end
		}
		end = t.end
	}
}

func looksGenerated(name string) bool {
	const uuidLength, mostDigits = 36, 2
	digits := 0
	for _, c := range []byte(name) {
		if c == ' ' || c >= '\t' && c <= '\r' {
			return true
		}
		if isDigit(c) {
			digits++
		}
	}
	return digits > mostDigits || len(name) >= uuidLength
}
