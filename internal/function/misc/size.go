package misc

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	for suffix, failure := range map[string]kit.OnFailure{"": kit.Fail, "OrZero": kit.OrDefault, "OrNull": kit.OrNull} {
		kit.Family{Category: category}.Add("parseReadableSize"+suffix, "s", failure.Describe("Gives the bytes in text such as '1.5 MiB'"),
			kit.Fixed("s", kit.Attempt(column.UInt64, failure, parseSize)))
	}
}

var (
	sizeNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	sizeUnit   = regexp.MustCompile(`^(?:([kmgtpe])(i?))?b$`)
)

func parseSize(out *column.Builder, args kit.Args, row int) error {
	text := string(args[0].Bytes(row))
	refuse := func(code fault.Code, cause string) error {
		return fault.New(code, "Cannot read %.40q as a size: %s", text, cause)
	}
	number := sizeNumber.FindString(text)
	size, _ := strconv.ParseFloat(number, 64) // out of range is infinite, which is refused below
	unit := sizeUnit.FindStringSubmatch(strings.ToLower(strings.TrimLeft(text[len(number):], " \t")))
	switch {
	case strings.HasPrefix(text, " "):
		return refuse(fault.CannotParseInputAssertionFailed, "it starts with a space")
	case number == "":
		return refuse(fault.CannotParseNumber, "it does not start with a number")
	case size < 0:
		return refuse(fault.BadArguments, "it is negative")
	case unit == nil:
		return refuse(fault.CannotParseText, "its unit is unknown")
	}
	base := 1000.0
	if unit[2] != "" {
		base = 1024
	}
	if size = math.Ceil(size * math.Pow(base, float64(strings.Index(" kmgtpe", unit[1])))); size >= 1<<64 {
		return refuse(fault.BadArguments, "it is too large for a UInt64")
	}
	column.Append(out, uint64(size))
	return nil
}
