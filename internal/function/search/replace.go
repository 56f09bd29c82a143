package search

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
)

func init() {
	const syntax = "s, pattern, replacement"
	family.Add("replaceOne", syntax, "Replaces the first occurrence of a substring.", kit.Fixed("s", kit.Build(column.String, replace(false))))
	family.AnyCase().Add("replaceAll replace", syntax, "Replaces every occurrence of a substring.", kit.Fixed("s", kit.Build(column.String, replace(true))))
	family.Add("replaceRegexpOne", syntax, `Replaces the first match of a regular expression; \0 to \9 stand for its groups.`,
		bindRegexp("s", column.String, pattern.CompileRegexp, replaceMatches(false)))
	family.AnyCase().Add("replaceRegexpAll REGEXP_REPLACE", syntax, "Is replaceRegexpOne for every match.",
		bindRegexp("s", column.String, pattern.CompileRegexp, replaceMatches(true)))
}

// maxReplaced bounds a batch's result, which can be as long as the product of two arguments' lengths.
const maxReplaced = 1 << 30

var errTooLarge = fault.New(fault.TooLargeStringSize, "Replacing may build at most 1 GiB of text for one batch")

func replace(all bool) kit.Row {
	return func(out *column.Builder, args kit.Args, row int) error {
		dst, s, needle, replacement := out.Buffer(), args[0].Bytes(row), args[1].Bytes(row), args[2].Bytes(row)
		for more := len(needle) > 0; more; more = all {
			found := bytes.Index(s, needle)
			if found < 0 {
				break
			}
			if dst, s = append(append(dst, s[:found]...), replacement...), s[found+len(needle):]; len(dst) > maxReplaced {
				return errTooLarge
			}
		}
		out.EndString(append(dst, s...))
		return nil
	}
}

func replaceMatches(all bool) scanRow {
	return func(out *column.Builder, s *scan, args kit.Args, row int) error {
		dst, copied, replacement := out.Buffer(), 0, args[2].Bytes(row)
		for more := len(args[1].Bytes(row)) > 0; more && s.next(); more = all {
			var err error
			if dst, err = s.expand(append(dst, s.text[copied:s.spans[0]]...), replacement); err != nil {
				return err
			}
			copied = s.spans[1]
		}
		out.EndString(append(dst, s.text[copied:]...))
		return nil
	}
}

// expand appends a replacement with the current match's groups put in.
func (s *scan) expand(dst, replacement []byte) ([]byte, error) {
	for i := 0; i < len(replacement); i++ {
		c := replacement[i]
		escaped := c == '\\' && i+1 < len(replacement)
		if escaped {
			i++
			c = replacement[i]
		}
		switch group := int(c - '0'); {
		case len(dst) > maxReplaced:
			return nil, errTooLarge
		case !escaped || group > 9:
			dst = append(dst, c)
		case group > s.re.Groups():
			return nil, fault.New(fault.BadArguments, `The replacement has \%d, but the regular expression has %d groups`, group, s.re.Groups())
		default:
			dst = append(dst, s.group(group)...)
		}
	}
	return dst, nil
}
