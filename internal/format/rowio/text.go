package rowio

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/settings"
)

var textEncoding = settings.Text("input_format_encoding", "utf-8",
	"The encoding of text input that has no byte-order mark, such as windows-1252; 'binary' takes any bytes as they are.")

// ErrEncoding is the cause for text that is not UTF-8.
var ErrEncoding = fault.New(fault.IncorrectData, "it is not valid UTF-8; name the encoding, as in %s = 'windows-1252', "+
	"or keep the bytes with 'binary'", textEncoding.Name())

// KeepsBytes reports whether the settings ask for input to be taken as it is.
func KeepsBytes(values settings.Values) bool {
	return strings.EqualFold(textEncoding.Get(values), "binary")
}

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xef\xbb\xbf", unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// OpenText returns the stream of a text input, as UTF-8 with no byte-order mark.
func OpenText(in format.Input, values settings.Values) (*Stream, error) {
	const longestMagic = 16
	s := Open(in, values)
	s.binary = false
	if KeepsBytes(values) {
		return s, nil
	}
	start, err := s.Peek(longestMagic)
	if err != nil {
		return nil, err
	}
	for _, known := range byteOrderMarks {
		if bytes.HasPrefix(start, []byte(known.mark)) {
			s.Skip(len(known.mark))
			s.decode(known.encoding)
			return s, nil
		}
	}
	named, err := htmlindex.Get(textEncoding.Get(values))
	if err != nil {
		return nil, fault.New(fault.BadArguments, "Unknown encoding %q in %s", textEncoding.Get(values), textEncoding.Name())
	}
	if err := refuseBinary(start, named == unicode.UTF8); err != nil {
		return nil, s.Locate(0, err)
	}
	s.decode(named)
	return s, nil
}

func refuseBinary(start []byte, utf8 bool) error {
	switch method := compression.Detect(start); {
	case method != "":
		return fault.New(fault.IncorrectData, "The input is compressed with %s, which nothing announced; "+
			"send Content-Encoding: %[1]s, end the file's name in .%[1]s or name the compression method", method)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return fault.New(fault.IncorrectData, "The input is a ZIP archive or a spreadsheet, not text; unpack it, or save it as CSV")
	case bytes.HasPrefix(start, []byte("PAR1\x15")):
		return fault.New(fault.IncorrectData, "The input is Parquet, not text; name the format Parquet")
	case utf8 && len(start) >= 4 && (start[0] == 0) == (start[2] == 0) && (start[1] == 0) == (start[3] == 0) && (start[0] == 0) != (start[1] == 0):
		return fault.New(fault.IncorrectData, "The input looks like UTF-16 with no byte-order mark; "+
			"set %s to 'utf-16le' or 'utf-16be', or to 'binary' to keep the bytes", textEncoding.Name())
	}
	return nil
}

// rest returns a reader of all that is not yet consumed, and empties the stream for wrapping it.
func (s *Stream) rest() io.Reader {
	var rest io.Reader = bytes.NewReader(s.pending)
	if !s.ended {
		rest = io.MultiReader(rest, s.in)
	}
	s.pending, s.ended = nil, false
	return rest
}

func (s *Stream) decode(from encoding.Encoding) {
	if from != unicode.UTF8 {
		s.in = transform.NewReader(s.rest(), from.NewDecoder())
	}
}

// AcceptCarriageReturns makes a carriage return end a line, if the input starts with lines that
// end in nothing else.
func (s *Stream) AcceptCarriageReturns() error {
	start, err := s.Peek(HeadSize)
	first, rest, _ := bytes.Cut(start, []byte{'\r'})
	inQuotes := bytes.Count(first, []byte{'"'})%2 == 1
	if err == nil && !inQuotes && bytes.IndexByte(start, '\n') < 0 && len(rest) > 0 {
		s.in = returnsAsNewlines{s.rest()}
	}
	return err
}

// HeadSize is enough input to hold a usual header.
const HeadSize = 64 << 10

type returnsAsNewlines struct{ in io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
