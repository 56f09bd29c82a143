package aggregate

import (
	"math"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec"
)

// parameterText returns the parameters as a type's name has them: in parentheses, if there are any.
func (c *call) parameterText() string {
	if len(c.parameters) == 0 {
		return ""
	}
	texts := make([]string, len(c.parameters))
	for i, p := range c.parameters {
		texts[i] = string(textcodec.NewPrinter(p.Type, textcodec.Quoted, textcodec.NewOptions(nil))(nil, p, 0))
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// ParseName splits text such as quantiles(0.5, 0.9) into a name and parameters for [Bind].
func ParseName(text string) (name string, parameters []*column.Vector, err error) {
	name, rest, found := strings.Cut(text, "(")
	name, rest = strings.TrimSpace(name), strings.TrimSpace(rest)
	for found && rest != ")" {
		t := literalType(rest)
		b := column.NewBuilder(nil, t, 1)
		end, err := textcodec.NewScanner(t, textcodec.Quoted, textcodec.NewOptions(nil))(b, []byte(rest), 0)
		if err == nil {
			rest = strings.TrimSpace(rest[end:])
		}
		if err != nil || rest != ")" && !strings.HasPrefix(rest, ",") {
			return "", nil, fault.New(fault.ParametersToAggregateFunctionsMustBeLiterals,
				"The parameters of aggregate function %s must be literals, with commas between them", text)
		}
		parameters, rest = append(parameters, b.Vector()), strings.TrimSpace(strings.TrimPrefix(rest, ","))
	}
	return name, parameters, nil
}

// literalType returns the type of the literal that text starts with.
func literalType(text string) *column.Type {
	inside := strings.TrimLeft(text, "[ ")
	word := inside[:strings.IndexAny(inside+",", ",) ]")]
	t := column.Float64
	if _, err := strconv.ParseUint(word, 10, 64); err == nil {
		t = column.UInt64
	} else if _, err := strconv.ParseInt(word, 10, 64); err == nil {
		t = column.Int64
	} else if strings.HasPrefix(word, "'") {
		t = column.String
	}
	if len(inside) < len(text) {
		return column.ArrayOf(t)
	}
	return t
}

// integer returns a parameter that must be a whole number in a range, or the fallback if it was
// not given. The code is that of the error for one out of range.
func (c *call) integer(i int, fallback, least, most int64, code fault.Code) (int64, error) {
	if i >= len(c.parameters) {
		return fallback, nil
	}
	p := c.parameters[i]
	if !p.Type.IsInteger() || p.IsNull(0) {
		return 0, fault.New(fault.BadArguments, "Parameter %d of aggregate function %s must be an integer", i+1, c.name)
	}
	n := p.Int64(0)
	if p.Float64(0) >= math.MaxInt64 {
		n = math.MaxInt64
	}
	if n < least || n > most {
		return 0, fault.New(code, "Parameter %d of aggregate function %s must be from %d to %d", i+1, c.name, least, most)
	}
	return n, nil
}

const unlimited = math.MaxInt32

// limit returns a parameter that caps a number of elements, or unlimited.
func (c *call) limit(i int) (int, error) {
	n, err := c.integer(i, unlimited, 1, math.MaxInt64, fault.BadArguments)
	return int(min(n, unlimited)), err
}

// text returns a parameter that must be a string, or "" if it was not given.
func (c *call) text(i int) (string, error) {
	if i >= len(c.parameters) {
		return "", nil
	}
	if !c.parameters[i].Type.IsString() {
		return "", fault.New(fault.BadArguments, "Parameter %d of aggregate function %s must be a string", i+1, c.name)
	}
	return string(c.parameters[i].Bytes(0)), nil
}

// converted returns a parameter as a value of the type.
func (c *call) converted(i int, t *column.Type) (*column.Vector, error) {
	convert, err := cast.NewAccurate(c.parameters[i].Type, t, nil)
	if err != nil {
		return nil, err
	}
	return convert(nil, c.parameters[i])
}
