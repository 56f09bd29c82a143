package shell

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// screen is an output that may be a terminal.
type screen struct{ io.Writer }

func (s screen) isTerminal() bool {
	file, ok := s.Writer.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (s screen) width() int {
	if file, ok := s.Writer.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// printable spells out whatever a terminal would obey, or would take for a change of direction.
func printable(text string) string { return escaped(text, "") }

// printableLines is [printable], but keeps line breaks and tabs.
func printableLines(text string) string { return escaped(text, "\n\t") }

func escaped(text, kept string) string {
	var out strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case (unicode.IsControl(c) || unicode.In(c, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) && !strings.ContainsRune(kept, c):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		default:
			out.WriteRune(c)
		}
		text = text[size:]
	}
	return out.String()
}

// clipped returns text within a width, ending in … if it had to be cut.
func clipped(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end := 0
	for letters := uniseg.NewGraphemes(text); letters.Next(); {
		if width -= letters.Width(); width < 1 {
			break
		}
		_, end = letters.Positions()
	}
	return text[:end] + "…"
}

// counted returns "1 row" or "1,234 rows".
func counted(n int64, noun string) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

// eachLine visits lines of any length, without their line breaks.
func eachLine(in io.Reader, visit func(line []byte)) error {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 && (err == nil || err == io.EOF) {
			visit(bytes.TrimSuffix(line, []byte("\n")))
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
