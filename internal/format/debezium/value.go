package debezium

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// maxScale is more digits than any column holds.
const maxScale = 1000

// logical returns the last word of a field's logical type, such as MicroTimestamp.
func (f *field) logical() string {
	if f == nil {
		return ""
	}
	return f.Name[strings.LastIndexByte(f.Name, '.')+1:]
}

// columnType returns the type of a field that JSON does not tell, or nil.
func (f *field) columnType() *column.Type {
	switch f.logical() {
	case "Date":
		return column.Date32
	case "Timestamp":
		return column.DateTime64Of(3, "UTC")
	case "MicroTimestamp", "ZonedTimestamp":
		return column.DateTime64Of(6, "UTC")
	case "NanoTimestamp":
		return column.DateTime64Of(9, "UTC")
	case "Decimal":
		if scale, err := strconv.Atoi(f.Parameters["scale"]); err == nil && scale >= 0 && scale <= 38 {
			return column.DecimalOf(38, scale)
		}
	}
	return nil
}

func isTime(t *column.Type) bool {
	return t.Kind == column.KindDateTime || t.Kind == column.KindDateTime64
}

func isDate(t *column.Type) bool { return t.Kind == column.KindDate || t.Kind == column.KindDate32 }

// appendValue adds a value as JSONEachRow would have it. Its meaning comes from the declared
// field, or without one from the target; either may be nil.
func (r *rewriter) appendValue(dst, value []byte, declared *field, target *column.Type) ([]byte, error) {
	target = cmp.Or(target, declared.columnType(), column.Nothing)
	switch first := value[0]; {
	case first == '[':
		return r.appendArray(dst, value, cmp.Or(declared, &field{}).Items, target.Elem)
	case first == '{' && (declared.logical() == "VariableScaleDecimal" || target.IsNumber()):
		return appendDecimal(dst, strings.Trim(string(member(value, "value")), `"`), string(member(value, "scale")))
	case first == '"' && (declared != nil && declared.Type == "bytes" || declared == nil && target.Kind == column.KindDecimal):
		return r.appendBytes(dst, value, declared, target)
	case first == '-' || first >= '0' && first <= '9':
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			if moment, ok := momentOf(n, declared, target); ok {
				return appendTime(dst, moment, target), nil
			}
		}
	}
	start := len(dst)
	dst = append(dst, value...)
	for i := start; isObject(value) && i < len(dst); i++ {
		if dst[i] == '\n' {
			dst[i] = ' ' // keeps the lines counted right
		}
	}
	return dst, nil
}

func (r *rewriter) appendArray(dst, array []byte, declared *field, target *column.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	start := len(dst)
	for _, element := range jsonscan.Members(array) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if dst, err = r.appendValue(dst, element, declared, target); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// appendBytes adds a string of base64, or one of the two forms of a decimal without a schema.
func (r *rewriter) appendBytes(dst, value []byte, declared *field, target *column.Type) ([]byte, error) {
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return nil, err
	}
	switch isNumber := plainNumber.MatchString(text); {
	case declared.logical() == "Decimal":
		return appendDecimal(dst, text, declared.Parameters["scale"])
	case declared != nil:
		raw, err := base64.StdEncoding.DecodeString(text)
		return appendString(dst, raw), err
	case r.decimals == "string" || r.decimals == "auto" && isNumber && (len(text)%4 != 0 || strings.ContainsAny(text, ".-")):
		return append(dst, value...), nil
	case r.decimals == "auto" && isNumber:
		return nil, fmt.Errorf("%q can be a number or base64; set %s to 'string' or 'precise'", text, decimalMode.Name())
	}
	return appendDecimal(dst, text, strconv.Itoa(target.Scale))
}

// appendDecimal adds a number whose unscaled value is in big-endian two's complement, in base64.
func appendDecimal(dst []byte, encoded, scaleText string) ([]byte, error) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	scale, scaleErr := strconv.Atoi(scaleText)
	if err != nil || scaleErr != nil || len(raw) == 0 || len(raw) > maxScale || scale > maxScale || scale < -maxScale {
		return nil, fmt.Errorf("%.60q with the scale %.20q is not a decimal in base64", encoded, scaleText)
	}
	unscaled := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	number, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", unscaled, -scale))
	return appendString(dst, []byte(number.FloatString(max(scale, 0)))), nil
}

// momentOf returns the time that an integer stands for, if it stands for one.
func momentOf(n int64, declared *field, target *column.Type) (_ time.Time, ok bool) {
	const day, year9999, year10000 = 86400, 253370764800000, 253402300800000
	unit := declared.logical()
	// With no schema, each unit is taken where the next smaller would mean the years around 1970.
	switch size := max(n, -n); {
	case target.IsNumber():
		return time.Time{}, false
	case unit != "":
	case isDate(target) && size < 1e7:
		unit = "Date"
	case !isTime(target) && !isDate(target):
	case size < 1e14 || n >= year9999 && n < year10000:
		unit = "Timestamp"
	case size < 3e17:
		unit = "MicroTimestamp"
	default:
		unit = "NanoTimestamp"
	}
	switch unit {
	case "Date":
		return time.Unix(n*day, 0), true
	case "Timestamp":
		return time.UnixMilli(n), true
	case "MicroTimestamp":
		return time.UnixMicro(n), true
	case "NanoTimestamp":
		return time.Unix(0, n), true
	}
	return time.Time{}, false
}

func appendTime(dst []byte, moment time.Time, target *column.Type) []byte {
	layout := `"2006-01-02T15:04:05.999999999Z"`
	if isDate(target) {
		layout = `"2006-01-02"`
	} else if target.Kind == column.KindDateTime {
		layout = `"2006-01-02T15:04:05Z"`
	}
	return moment.UTC().AppendFormat(dst, layout)
}

// appendString quotes any bytes, which need not be UTF-8.
func appendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
