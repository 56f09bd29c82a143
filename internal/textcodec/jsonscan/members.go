package jsonscan

import "iter"

// Members yields the text of each member of a valid array or object, with its unescaped key or nil.
func Members(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, member []byte) bool) {
		if len(value) == 0 || value[0] != '[' && value[0] != '{' {
			return
		}
		closer := value[len(value)-1]
		for at, more, _ := First(value, 0, closer); more; {
			var key []byte
			var escaped bool
			if closer == '}' {
				key, escaped, at, _ = Key(value, at)
			}
			if escaped {
				key, _ = Unescape(nil, key)
			}
			end, err := Skip(value, at)
			if err != nil || !yield(key, value[at:end]) {
				return
			}
			at, more, _ = Next(value, end, closer)
		}
	}
}
