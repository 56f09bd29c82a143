package json

import (
	"bytes"
	"errors"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// input is a stream whose opening has been read, so that it stands at the first row.
type input struct {
	variant
	stream *rowio.Stream
	// closers are the brackets that are still open around the rows, the innermost first.
	closers  string
	names    []string      // of a compact row's values, if the data tells
	declared column.Schema // if the data tells
	// needsMeta is set if "data" alone might be a column, not the rows.
	needsMeta bool
}

func (v variant) open(source format.Input, values settings.Values, needsMeta bool) (*input, error) {
	stream, err := rowio.OpenText(source, values)
	if err != nil {
		return nil, err
	}
	in := &input{variant: v, stream: stream, needsMeta: needsMeta}
	for size := rowio.HeadSize; ; size *= 2 {
		text, err := stream.Peek(size)
		if err != nil {
			return nil, err
		}
		at := jsonscan.Space(text, 0)
		if at < len(text) {
			at, err = in.readOpening(text, at)
		}
		if more := len(text) >= size && size < stream.MaxRowSize(); more && (at == len(text) || errors.Is(err, jsonscan.ErrCutShort)) {
			continue
		}
		if err != nil {
			return nil, stream.Locate(at, rowio.BadSyntax(text, at, err))
		}
		stream.Skip(at)
		return in, nil
	}
}

var (
	errNoObject = fault.New(fault.CannotParseInputAssertionFailed, "expected '{': a row must be a JSON object")
	errNoArray  = fault.New(fault.CannotParseInputAssertionFailed, "expected '[': a row must be a JSON array")
	errNoData   = fault.New(fault.IncorrectData, `expected an object with the rows under "data"`)
	errUnclosed = fault.New(fault.CannotReadAllData, "The JSON is cut short, or has a quote or bracket that is never closed")
	errTrailing = fault.New(fault.IncorrectData, "more text follows the end of the JSON")
)

func (in *input) readOpening(text []byte, at int) (int, error) {
	switch {
	case in.frame == inObject && text[at] != '{':
		return at, errNoObject
	case in.frame == inObject:
		in.closers = "}"
		return at + 1, nil
	case in.heading > format.NoHeading:
		return in.readHeading(text, at)
	case in.frame == inDocument && text[at] == '{':
		// As in ClickHouse, a file of this format may turn out to be plain rows.
		if data, err := in.findData(text, at); !errors.Is(err, errNoData) || in.compact {
			return data, err
		}
	case text[at] == '[' && (!in.compact || in.frame == inDocument):
		in.closers = "]"
		return at + 1, nil
	}
	return at, nil
}

func (in *input) readHeading(text []byte, at int) (_ int, err error) {
	var rows [2][]string
	for i := range in.heading {
		at = gap(text, at)
		end, err := jsonscan.Skip(text, at)
		if err != nil {
			return end, err
		}
		if text[at] != '[' {
			return at, errNoArray
		}
		for _, member := range jsonscan.Members(text[at:end]) {
			rows[i] = append(rows[i], unquote(member))
		}
		at = end
	}
	if in.names = rows[0]; in.heading == format.WithNamesAndTypes {
		in.declared, err = format.ParseHeading(rows[0], rows[1])
	}
	return at, err
}

func unquote(value []byte) string {
	raw, _, _, err := jsonscan.String(value, 0)
	if err != nil {
		return string(value)
	}
	text, _ := jsonscan.Unescape(nil, raw) // a name with half a surrogate pair just matches nothing
	return string(text)
}

// findData reads a document up to its rows. Only "meta" may stand before them.
func (in *input) findData(text []byte, at int) (int, error) {
	in.declared = nil
	at, more, err := jsonscan.First(text, at, '}')
	for more {
		var key []byte
		if key, _, at, err = jsonscan.Key(text, at); err != nil {
			return at, err
		}
		if string(key) == "data" && text[at] == '[' && (in.declared != nil || !in.needsMeta) {
			if in.closers = "]}"; in.declared != nil {
				in.names = format.Header(in.declared)
			}
			return at + 1, nil
		}
		if string(key) != "meta" || text[at] != '[' {
			return at, errNoData
		}
		start := at
		if at, err = jsonscan.Skip(text, at); err != nil {
			return at, err
		}
		if in.declared, err = parseMeta(text[start:at]); err != nil {
			return start, err
		}
		at, more, err = jsonscan.Next(text, at, '}')
	}
	if err == nil {
		err = errNoData
	}
	return at, err
}

func parseMeta(meta []byte) (column.Schema, error) {
	var names, types []string
	for _, entry := range jsonscan.Members(meta) {
		for key, value := range jsonscan.Members(entry) {
			switch string(key) {
			case "name":
				names = append(names, unquote(value))
			case "type":
				types = append(types, unquote(value))
			}
		}
	}
	return format.ParseHeading(names, types)
}

// gap passes over what may stand between rows.
func gap(text []byte, at int) int {
	for at = jsonscan.Space(text, at); at < len(text) && (text[at] == ',' || text[at] == ';'); {
		at = jsonscan.Space(text, at+1)
	}
	return at
}

func (in *input) split(data []byte, final bool) (end, rows int, err error) {
	if in.closers == "" {
		if final {
			return len(data), 0, nil
		}
		if end = lastLineOfRows(data); end > 0 {
			return end, 0, nil
		}
	}
	end, rows, closer := countRows(data)
	switch {
	case closer < len(data) && in.closers == "":
		return closer + 1, rows + 1, nil // for the parser to refuse
	case !final:
		return end, rows, nil
	case closer == len(data):
		return gap(data, end), 0, errUnclosed
	}
	if at, err := in.checkEnding(data, closer); err != nil {
		return at, 0, rowio.BadSyntax(data, at, err)
	}
	return closer, rows, nil
}

// lastLineOfRows finds a line break between a closing bracket and an opening one. With no comma
// there, it cannot be inside a value; so the usual input is cut without being read.
func lastLineOfRows(data []byte) int {
	for end := len(data); ; {
		if end = bytes.LastIndexByte(data[:end], '\n'); end < 0 {
			return 0
		}
		before := bytes.TrimRight(data[:end], " \t\r\n")
		if after := jsonscan.Space(data, end); len(before) > 0 && after < len(data) &&
			isCloser(before[len(before)-1]) && (data[after] == '{' || data[after] == '[') {
			return end + 1
		}
		end = len(before)
	}
}

func isCloser(c byte) bool { return c == '}' || c == ']' }

// countRows follows brackets up to the end of data, or to a closer that no row opened.
func countRows(data []byte) (end, rows, closer int) {
	for at, depth := 0, 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			for at++; at < len(data) && data[at] != '"'; at++ {
				if data[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return end, rows, at
			} else if depth == 0 {
				end, rows = at+1, rows+1
			}
		}
	}
	return end, rows, len(data)
}

// checkEnding reads from the bracket that closes the rows to the end of the input.
func (in *input) checkEnding(text []byte, at int) (int, error) {
	at, more, err := jsonscan.Next(text, at, in.closers[0])
	if err == nil && len(in.closers) > 1 {
		at, more, err = jsonscan.Next(text, at, '}')
	}
	for more {
		if _, _, at, err = jsonscan.Key(text, at); err != nil {
			break
		}
		if at, err = jsonscan.Skip(text, at); err != nil {
			break
		}
		at, more, err = jsonscan.Next(text, at, '}')
	}
	if err == nil && gap(text, at) < len(text) {
		return gap(text, at), errTrailing
	}
	return at, err
}

// rowStart moves from the start of a row's text to its opening bracket.
func (in *input) rowStart(text []byte, at int) (_ int, err error) {
	if in.frame == inObject {
		if _, _, at, err = jsonscan.Key(text, at); err != nil {
			return at, err
		}
	}
	switch {
	case in.compact && text[at] != '[':
		return at, errNoArray
	case !in.compact && text[at] != '{':
		return at, errNoObject
	}
	return at, nil
}
