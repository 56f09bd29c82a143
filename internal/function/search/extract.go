package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
)

func init() {
	const syntax = "s, pattern"
	nested := column.ArrayOf(kit.Strings)
	family.Add("extract", syntax, "Returns the first match of a regular expression, or of its first group if it has one.", bindExtract)
	family.Add("extractAll", syntax, "Is extract for every match.", bindRegexp("s", kit.Strings, pattern.CompileRegexp, extractAll))
	family.AnyCase().Add("regexpExtract REGEXP_EXTRACT REGEXP_SUBSTR", "s, pattern[, group]", "Returns a group of the first match: 0 is the whole, and 1 the default.",
		bindRegexp("ssi", column.String, pattern.CompileRegexp, extractGroup))
	family.Add("extractGroups", syntax, "Returns the groups of the first match.", bindRegexp("s", kit.Strings, compileGrouped, extractGroups))
	family.Add("extractAllGroupsVertical extractAllGroups", syntax, "Returns, for each match, its groups.", bindRegexp("s", nested, compileGrouped, groupsByMatch))
	family.Add("extractAllGroupsHorizontal", syntax, "Returns, for each group, its text in every match.", bindRegexp("s", nested, compileGrouped, matchesByGroup))
	family.Add("countMatches", syntax, "Counts the matches that are not empty.", bindRegexp("s", column.UInt64, pattern.CompileRegexp, countMatches))
	family.Add("countMatchesCaseInsensitive", syntax, "Is countMatches in any case.", bindRegexp("s", column.UInt64,
		func(text string) (*pattern.Regexp, error) { return pattern.CompileRegexp("(?i)" + text) }, countMatches))
	family.Add("regexpQuoteMeta", "s", "Escapes what has a meaning in a regular expression.", kit.Rewrite(func(dst, s []byte) []byte {
		for _, c := range s {
			if strings.IndexByte("\x00\\|()^$.[]?*+{:-", c) >= 0 {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		return dst
	}))
}

// scan walks through the matches in one string.
type scan struct {
	re    *pattern.Regexp
	text  []byte
	at    int
	spans pattern.Spans
}

func (s *scan) reset(re *pattern.Regexp, text []byte) {
	if s.re != re {
		s.re, s.spans = re, pattern.NewSpans(re.Groups())
	}
	s.text, s.at = text, 0
}

// next finds the next match. After an empty one it moves on by a character.
func (s *scan) next() bool {
	if s.at > len(s.text) || !s.re.Find(s.text, s.at, s.spans) {
		return false
	}
	if s.at = s.spans[1]; s.isEmpty() {
		_, size := utf8.DecodeRune(s.text[s.at:])
		s.at += max(size, 1)
	}
	return true
}

func (s *scan) isEmpty() bool      { return s.spans[0] == s.spans[1] }
func (s *scan) group(i int) []byte { return s.spans.Group(s.text, i) }

type regexpCompiler = func(string) (*pattern.Regexp, error)

// scanRow adds a row's value, given a scan of its string.
type scanRow func(out *column.Builder, s *scan, args kit.Args, row int) error

// bindRegexp binds a function of a string, a regular expression and perhaps more.
func bindRegexp(letters string, result *column.Type, compile regexpCompiler, build scanRow) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		overload, err := scanning(call, 0, 1, result, compile, build)
		return overload, cmp.Or(kit.Check(call, letters), err)
	}
}

func scanning(call *function.Call, text, regexp int, result *column.Type, compile regexpCompiler, build scanRow) (function.Overload, error) {
	prepared, err := compileArgument(call, regexp, compile)
	return kit.BuildWith(result, func() kit.Row {
		patterns, s := prepared, &scan{}
		return func(out *column.Builder, args kit.Args, row int) error {
			re, err := patterns.of(args[regexp].Bytes(row))
			if err != nil {
				return err
			}
			s.reset(re, args[text].Bytes(row))
			return build(out, s, args, row)
		}
	}), err
}

func compileGrouped(text string) (*pattern.Regexp, error) {
	re, err := pattern.CompileRegexp(text)
	if err == nil && re.Groups() == 0 {
		err = fault.New(fault.BadArguments, "There are no groups in the regular expression %s", text)
	}
	return re, err
}

func bindExtract(call *function.Call) (function.Overload, error) {
	text, err := call.ConstantString(1)
	if err != nil {
		return function.Overload{}, err
	}
	re, err := pattern.CompileRegexp(text)
	kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
		offsets, data := args[0].Flatten(a).Strings()
		group := min(re.Groups(), 1)
		spans, ends := pattern.NewSpans(group), column.Alloc[uint32](a, rows+1)
		out := column.Alloc[byte](a, int(offsets[rows]-offsets[0]))[:0]
		ends[0] = 0
		for row := range rows {
			if s := data[offsets[row]:offsets[row+1]]; re.Find(s, 0, spans) {
				out = append(out, spans.Group(s, group)...)
			}
			ends[row+1] = uint32(len(out))
		}
		return column.FromStrings(column.String, ends, out), nil
	}
	return function.Overload{Result: column.String, Kernel: kernel, KeepsConstants: true}, cmp.Or(kit.Check(call, "s"), err)
}

func extractAll(out *column.Builder, s *scan, _ kit.Args, _ int) error {
	for s.next() && !s.isEmpty() {
		out.Elems().AppendBytes(s.group(min(s.re.Groups(), 1)))
	}
	out.EndList()
	return nil
}

func extractGroup(out *column.Builder, s *scan, args kit.Args, row int) error {
	switch group := kit.IntOr(args, 2, row, min(s.re.Groups(), 1)); {
	case group < 0 || group > s.re.Groups():
		return fault.New(fault.IndexOfPositionalArgumentIsOutOfRange, "The regular expression has no group %d, only 0 to %d", group, s.re.Groups())
	case s.next():
		out.AppendBytes(s.group(group))
	default:
		out.AppendDefault()
	}
	return nil
}

func (s *scan) appendGroups(out *column.Builder) {
	for i := range s.re.Groups() {
		out.Elems().AppendBytes(s.group(i + 1))
	}
}

func extractGroups(out *column.Builder, s *scan, _ kit.Args, _ int) error {
	if s.next() {
		s.appendGroups(out)
	}
	out.EndList()
	return nil
}

func groupsByMatch(out *column.Builder, s *scan, _ kit.Args, _ int) error {
	for s.at < len(s.text) && s.next() {
		s.appendGroups(out.Elems())
		out.Elems().EndList()
	}
	out.EndList()
	return nil
}

func matchesByGroup(out *column.Builder, s *scan, _ kit.Args, _ int) error {
	all := make(pattern.Spans, 0, 64)
	for s.at < len(s.text) && s.next() {
		all = append(all, s.spans...)
	}
	for i := range s.re.Groups() {
		for match := range slices.Chunk(all, len(s.spans)) {
			out.Elems().Elems().AppendBytes(match.Group(s.text, i+1))
		}
		out.Elems().EndList()
	}
	out.EndList()
	return nil
}

func countMatches(out *column.Builder, s *scan, _ kit.Args, _ int) error {
	var count uint64
	for s.next() {
		count += uint64(column.Flag(!s.isEmpty()))
	}
	column.Append(out, count)
	return nil
}
