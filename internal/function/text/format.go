package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("format", "pattern, x, ...", "Puts values in place of each {} or {0} in a pattern.", bindFormat)
	family.AnyCase().Add("printf", "pattern[, x, ...]", "Prints values by a pattern in C's style.", bindPrintf)
}

var (
	placeholder = regexp.MustCompile(`\{\{|\}\}|\{\d*\}|[{}]`)
	conversion  = regexp.MustCompile(`%([-+ #0]*\d{0,4})(\.\d{1,4})?[hljztL]*(.?)`)
)

// splitTemplate returns the literal texts of a pattern and, between each two, an argument's position.
func splitTemplate(pattern string, count int) (texts []string, positions []int, err error) {
	at, text, numbered := 0, "", 0
	for _, span := range placeholder.FindAllStringIndex(pattern, -1) {
		token := pattern[span[0]:span[1]]
		text, at = text+pattern[at:span[0]], span[1]
		if token == "{{" || token == "}}" {
			text += token[:1]
			continue
		}
		position := len(positions)
		if token != "{}" {
			position, err = strconv.Atoi(strings.Trim(token, "{}"))
			numbered++
		}
		texts, positions, text = append(texts, text), append(positions, position), ""
		switch {
		case err != nil:
			return nil, nil, fault.New(fault.BadArguments, "Function format has a stray brace at position %d; write it twice", span[0]+1)
		case position >= count:
			return nil, nil, fault.New(fault.BadArguments, "Not enough arguments to fill the placeholders of function format")
		case numbered != 0 && numbered != len(positions):
			return nil, nil, fault.New(fault.BadArguments, "Function format cannot mix {} with numbered placeholders")
		}
	}
	return append(texts, text+pattern[at:]), positions, nil
}

func bindFormat(call *function.Call) (function.Overload, error) {
	pattern, err := call.ConstantString(0)
	if err != nil {
		return function.Overload{}, err
	}
	texts, positions, err := splitTemplate(pattern, len(call.Arguments)-1)
	literals := column.OfStrings(texts...)
	return joining(call, func(args kit.Args) kit.Args {
		pieces := kit.Args{literals.Repeat(0, 1)}
		for i, position := range positions {
			pieces = append(pieces, args[1+position], literals.Repeat(i+1, 1))
		}
		return pieces
	}), err
}

func bindPrintf(call *function.Call) (function.Overload, error) {
	pattern, err := call.ConstantString(0)
	if err != nil {
		return function.Overload{}, err
	}
	var readers []func(v *column.Vector, row int) any
	used := 0
	translated := conversion.ReplaceAllStringFunc(pattern, func(spec string) string {
		if spec == "%%" {
			return spec
		}
		if used++; !call.Has(used) {
			return spec
		}
		verb, read := goVerb(conversion.FindStringSubmatch(spec), call.Type(used))
		if readers = append(readers, read); read == nil {
			err = fault.New(fault.BadArguments, "Function printf cannot print a %s by %s", call.Type(used), spec)
		}
		return verb
	})
	if used != len(call.Arguments)-1 {
		err = fault.New(fault.NumberOfArgumentsDoesntMatch, "The pattern of function printf takes %d values, not %d", used, len(call.Arguments)-1)
	}
	return kit.Text(func(dst []byte, args kit.Args, row int) []byte {
		values := make([]any, len(readers))
		for i, read := range readers {
			values[i] = read(args[1+i], row)
		}
		return fmt.Appendf(dst, translated, values...)
	}), err
}

// goVerb translates the parts of a C conversion for package fmt. The reader is nil if the type does not suit it.
func goVerb(parts []string, t *column.Type) (string, func(v *column.Vector, row int) any) {
	flags, precision, letter := "%"+parts[1], parts[2], parts[3]
	switch {
	case letter == "s" && t.IsString():
		return flags + precision + letter, func(v *column.Vector, row int) any { return v.Bytes(row) }
	case strings.ContainsAny(letter, "eEfFgG") && t.IsFloat():
		if precision == "" {
			precision = ".6"
		}
		return flags + precision + letter, func(v *column.Vector, row int) any { return v.Float64(row) }
	case !strings.ContainsAny(letter, "diuxXoc") || !t.IsInteger() || t.Width() > 8:
		return "", nil
	}
	verb := flags + precision + strings.NewReplacer("i", "d", "u", "d").Replace(letter)
	if t.IsSigned() && strings.ContainsAny(letter, "di") {
		return verb, func(v *column.Vector, row int) any { return v.Int64(row) }
	}
	return verb, func(v *column.Vector, row int) any { return v.Uint64(row) }
}
