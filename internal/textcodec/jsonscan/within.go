package jsonscan

// SkipWithin is [Skip] for a value that may nest only that many levels.
func SkipWithin(text []byte, at, levels int) (end int, err error) { return skip(text, at, levels) }
