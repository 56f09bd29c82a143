// Package search registers the functions that look for text in strings: by substring, by LIKE
// pattern, by token or by regular expression, to test, count, extract, replace or split.
package search

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/pattern"
)

var family = kit.Family{Category: "Searching in strings"}

func init() {
	like := func(fold bool) func(string) (pattern.Matcher, error) {
		return func(text string) (pattern.Matcher, error) { return pattern.CompileLike(text, fold) }
	}
	family.Add("like", "s, pattern", "Tests a LIKE pattern, where % is any text and _ any character.", bindMatch(like(false), 0))
	family.Add("notLike", "s, pattern", "Is the opposite of like.", bindMatch(like(false), 1))
	family.Add("ilike", "s, pattern", "Is like in any case.", bindMatch(like(true), 0))
	family.Add("notILike", "s, pattern", "Is the opposite of ilike.", bindMatch(like(true), 1))
	family.AnyCase().Add("match REGEXP_MATCHES", "s, pattern", "Tests whether a regular expression matches anywhere in a string.",
		bindMatch(func(text string) (pattern.Matcher, error) { return pattern.CompileRegexp(text) }, 0))
	for suffix, fold := range map[string]bool{"": false, "CaseInsensitive": true} {
		bind := bindMatch(func(text string) (pattern.Matcher, error) { return compileToken(text, fold) }, 0)
		family.Add("hasToken"+suffix, "s, token", "Tests for a whole word of letters and digits.", bind)
		family.Add("hasToken"+suffix+"OrNull", "s, token", "Is hasToken"+suffix+", but NULL if the token is not one word.", tokenOrNull(bind))
	}
	family.Add("hasAnyTokens hasAnyToken", "s, tokens", "Tests for any of the words of an array or a string.", bindTokens(false))
	family.Add("hasAllTokens hasAllToken", "s, tokens", "Tests for all of the words of an array or a string.", bindTokens(true))
}

// compiled is a pattern argument, compiled again only when its text changes. Each batch takes a copy.
type compiled[T any] struct {
	compile func(string) (T, error)
	text    string
	value   T
	ready   bool
}

// compileArgument compiles a string argument at once if it is constant.
func compileArgument[T any](call *function.Call, i int, compile func(string) (T, error)) (c compiled[T], err error) {
	if !call.Type(i).IsString() {
		return c, call.IllegalType(i, "a string")
	}
	c.compile = compile
	if constant := call.Arguments[i].Constant; constant != nil {
		_, err = c.of(constant.Bytes(0))
	}
	return c, err
}

func (c *compiled[T]) of(text []byte) (_ T, err error) {
	if !c.ready || c.text != string(text) {
		c.text = string(text)
		c.value, err = c.compile(c.text)
		c.ready = err == nil
	}
	return c.value, err
}

func bindMatch(compile func(string) (pattern.Matcher, error), negate uint8) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		if !call.Type(0).IsString() && !call.Type(0).IsEnum() {
			return function.Overload{}, call.IllegalType(0, "a string")
		}
		prepared, err := compileArgument(call, 1, compile)
		kernel := func(a *column.Arena, args kit.Args, rows int) (*column.Vector, error) {
			result, flags := column.Make[uint8](a, column.UInt8, rows)
			return result, matchAll(a, prepared, args, flags, negate)
		}
		return function.Overload{Result: column.UInt8, Kernel: kernel, Coerce: kit.AsStrings(call), KeepsConstants: true}, err
	}
}

func matchAll(a *column.Arena, patterns compiled[pattern.Matcher], args kit.Args, flags []uint8, negate uint8) error {
	for row := range flags {
		matcher, err := patterns.of(args[1].Bytes(row))
		if err != nil {
			return err
		}
		if args[1].IsConstant() {
			offsets, data := args[0].Flatten(a).Strings()
			matcher.MatchRows(offsets, data, flags)
			break
		}
		flags[row] = column.Flag(matcher.Match(args[0].Bytes(row)))
	}
	for i := 0; negate != 0 && i < len(flags); i++ {
		flags[i] ^= 1
	}
	return nil
}

var errNotAToken = fault.New(fault.BadArguments, "A token must not contain white space or separators")

func compileToken(text string, fold bool) (pattern.Matcher, error) {
	if token, _ := pattern.NextToken([]byte(text)); len(token) != len(text) {
		return nil, errNotAToken
	}
	return pattern.NewToken([]byte(text), fold), nil
}

func tokenOrNull(bind kit.Binder) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		token, err := call.ConstantString(1)
		if err != nil {
			return function.Overload{}, err
		}
		result := column.UInt8.WithNullable(true)
		if _, err := compileToken(token, false); err == nil {
			overload, err := bind(call)
			overload.Result = result
			return overload, err
		}
		return function.Overload{Constant: column.Default(result, 1).Base()}, nil
	}
}

func bindTokens(all bool) kit.Binder {
	return func(call *function.Call) (function.Overload, error) {
		var tokens []pattern.Token
		switch wanted := call.Arguments[1].Constant; {
		case wanted != nil && wanted.Type.IsString():
			for token, rest := pattern.NextToken(wanted.Bytes(0)); len(token) > 0; token, rest = pattern.NextToken(rest) {
				tokens = append(tokens, pattern.NewToken(token, false))
			}
		case wanted != nil && isStrings(wanted.Type):
			for elems, i, end := wanted.Elements(0); i < end; i++ {
				token, _ := pattern.NextToken(elems.Bytes(i))
				if len(token) != len(elems.Bytes(i)) {
					token = nil // no text has it as a token
				}
				tokens = append(tokens, pattern.NewToken(token, false))
			}
		default:
			return function.Overload{}, call.IllegalType(1, "a constant string or array of strings")
		}
		return kit.Compute(column.UInt8, func(args kit.Args, row int) uint8 {
			s := args[0].Bytes(row)
			settled := slices.ContainsFunc(tokens, func(t pattern.Token) bool { return t.Match(s) != all })
			return column.Flag(len(tokens) > 0 && settled != all)
		}), kit.Check(call, "s.")
	}
}

func isStrings(t *column.Type) bool {
	return t.Kind == column.KindArray && t.Elem.IsString() && !t.Elem.Nullable
}
