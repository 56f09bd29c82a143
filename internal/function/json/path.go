package json

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.AnyCase().Add("JSON_EXISTS", "json, path", "Tests whether a path such as $.a[0] leads to a value.",
		bindSQL(column.UInt8, func(_ *writer, out *column.Builder, found []value) { column.Append(out, column.Flag(len(found) > 0)) }))
	family.AnyCase().Add("JSON_VALUE", "json, path", "Returns the first value at a path that is not an array or an object.", bindSQL(column.String, firstScalar))
	family.AnyCase().Add("JSON_QUERY", "json, path", "Returns the values at a path as a JSON array.", bindSQL(column.String, allValues))
}

// selector is one step of a SQL/JSON path: a key, or else ranges of indexes from 0.
type selector struct {
	key    []byte
	ranges [][2]int // each without its end
}

var (
	selectorSyntax = regexp.MustCompile(`^\s*(?:\.(\w+)|\."([^"]*)"|\["([^"]*)"\]|\['([^']*)'\]|\.?\[([^\]]*)\])`)
	rangeSyntax    = regexp.MustCompile(`(?i)^\s*(?:\*|(\d{1,9})(?:\s+to\s+(\d{1,9}))?)\s*$`)
)

func parsePath(text string) (path []selector, ok bool) {
	text, ok = strings.CutPrefix(strings.TrimSpace(text), "$")
	for ok && text != "" {
		parts := selectorSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, false
		}
		step := selector{key: []byte(strings.Join(parts[1:5], ""))}
		if parts[5] != "" {
			step.ranges, ok = parseRanges(parts[5])
		}
		path, text = append(path, step), text[len(parts[0]):]
	}
	return path, ok
}

func parseRanges(list string) (ranges [][2]int, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		parts := rangeSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, false
		}
		from, fromErr := strconv.Atoi(parts[1])
		to, toErr := strconv.Atoi(parts[2])
		if fromErr != nil {
			to = math.MaxInt
		} else if toErr != nil {
			to = from + 1
		}
		ranges = append(ranges, [2]int{from, to})
	}
	return ranges, true
}

// follow appends the values that a path leads to.
func follow(found []value, v value, path []selector) []value {
	switch {
	case len(v) == 0:
		return found
	case len(path) == 0:
		return append(found, v)
	case path[0].ranges == nil:
		return follow(found, v.field(path[0].key, false), path[1:])
	}
	for _, indexes := range path[0].ranges {
		for c, i := v.members(), 0; v.is(kindArray) && i < indexes[1] && c.next(); i++ {
			if i >= indexes[0] {
				found = follow(found, c.value, path[1:])
			}
		}
	}
	return found
}

func bindSQL(result *column.Type, report func(w *writer, out *column.Builder, found []value)) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		text, err := call.ConstantString(1)
		if err != nil {
			return function.Overload{}, err
		}
		path, ok := parsePath(text)
		if !ok {
			return function.Overload{}, fault.New(fault.BadArguments, "Unable to parse the JSON path %s", text)
		}
		return kit.BuildWith(result, func() kit.Row {
			w, found := newWriter(), []value{}
			return func(out *column.Builder, args kit.Args, row int) error {
				_, root := locate(args[:1], row, false)
				found = follow(found[:0], root, path)
				report(w, out, found)
				return nil
			}
		}), kit.Check(call, "s")
	}
}

func firstScalar(w *writer, out *column.Builder, found []value) {
	for _, v := range found {
		if !v.isComposite() {
			out.AppendBytes(w.text(v))
			return
		}
	}
	out.AppendDefault()
}

func allValues(w *writer, out *column.Builder, found []value) {
	dst, separator := out.Buffer(), "["
	for _, v := range found {
		dst, separator = w.append(append(dst, separator...), v), ", "
	}
	if len(found) > 0 {
		dst = append(dst, ']')
	}
	out.EndString(dst)
}
