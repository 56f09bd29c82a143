package main

import (
	"regexp"
	"slices"
	"strings"
)

// known is a difference that docs/compatibility.md lists. It is matched against a shrunk statement,
// in which whatever is left is needed: one that still reads the table limits agrees on ordinary values.
type known struct {
	entry string // the first cell of its row in that page
	kinds string
	sql   string             // a regular expression
	only  func(outcome) bool // a further condition, if any
}

func knownAs(o outcome) string {
	if o.kind() == same {
		return ""
	}
	for _, k := range knownDifferences {
		if slices.Contains(strings.Fields(k.kinds), string(o.kind())) && regexp.MustCompile(k.sql).MatchString(o.sql) && (k.only == nil || k.only(o)) {
			return k.entry
		}
	}
	return ""
}

func clickHouseFails(codes ...int) func(outcome) bool {
	return func(o outcome) bool { return slices.Contains(codes, o.want.code) }
}

func eskerFails(code int, words string) func(outcome) bool {
	return func(o outcome) bool {
		return o.got.code == code && regexp.MustCompile(words).MatchString(o.got.message)
	}
}

// clickHouseSays tests ClickHouse's error, or else the types of its answer.
func clickHouseSays(words string) func(outcome) bool {
	return func(o outcome) bool {
		return regexp.MustCompile(words).MatchString(o.want.message) || len(o.want.lines) > 1 && regexp.MustCompile(words).MatchString(o.want.lines[1])
	}
}

// everyLine tests each pair of lines that differ, written as ClickHouse's, " <> " and Esker's.
func everyLine(pattern string) func(outcome) bool {
	return func(o outcome) bool {
		return !slices.ContainsFunc(o.differingLines(), func(pair [2]string) bool {
			return !regexp.MustCompile(pattern).MatchString(pair[0] + " <> " + pair[1])
		})
	}
}

// nearlyEqual allows for a Float32's last digits, and for a tiny remainder in place of zero.
func nearlyEqual(o outcome) bool {
	return !slices.ContainsFunc(o.differingLines(), func(pair [2]string) bool {
		return !slices.EqualFunc(strings.Split(pair[0], "\t"), strings.Split(pair[1], "\t"), func(want, got string) bool {
			return want == got || within(want, got, 1e-6, 1e-12)
		})
	})
}

func bothFailOnAValue(o outcome) bool {
	codes := []int{6, 12, 32, 38, 41, 69, 70, 72, 153, 407}
	return slices.Contains(codes, o.want.code) && slices.Contains(codes, o.got.code)
}

const (
	atLimits = `.* FROM limits ORDER BY id$`
	aTime    = `\b(n?d|d32|n?dt|dt[z36]|toDate\w*|fromUnixTimestamp\w*)\b`
)

var knownDifferences = []known{
	{"Variant", "refused code", ``, eskerFails(386, `UInt64|Int128|Int256|Float\d+.*(Int64|Decimal)|(Int64|Decimal).*Float`)},
	{"Variant", "type code accepted", ``, clickHouseSays(`Variant\(`)},
	{"Nullable(Tuple)", "type", ``, clickHouseSays(`Nullable\(Tuple`)},
	{"More argument types", "accepted code", ``, clickHouseFails(43, 44, 48, 386)},
	{"More argument types", "accepted code", `substringUTF8\(.*, 0`, clickHouseFails(135)},
	{"More argument types", "accepted", `CAST\(fs AS Nullable`, clickHouseFails(6)},
	{"Division by zero beside NULL", "accepted", `(intDiv|divideDecimal|[mM]odulo|gcd|lcm| / )`, func(o outcome) bool {
		return o.want.code == 153 && strings.Contains(o.got.lines[1], "Nullable")
	}},
	{"Decimal comparison", "accepted", ``, clickHouseSays(`Can't compare decimal`)},
	{"Decimal comparison", "accepted", `accurateCastOr`, clickHouseFails(407)},
	{"Decimal overflow", "refused code", ``, eskerFails(407, `Decimal math overflow|Int\d+ to Decimal`)},
	{"Which error", "code", atLimits, bothFailOnAValue},
	{"Times out of range", "value", aTime + atLimits, nil},
	{"Times out of range", "value", `toDateTime(64)?\((u32|m32)|fromUnixTimestamp|toDate(32)?\(u16`, everyLine(`\b(1969|1970|2105|2106|2149)-`)},
	{"Weeks backwards", "value", `age\('week'`, everyLine(`\t-\d`)},
	{"`toDaysSinceYearZero`", "value", `toDaysSinceYearZero\(.*(dtz|dt6|/)`, nil},
	{"Weights of zero", "value", `quantileExactWeighted\(`, func(o outcome) bool { return len(o.want.lines) == len(o.got.lines) }},
	{"Infinity in statistics", "value", `quantiles?Exact\w*\(.*\((nf|f\d+)\) FROM limits`, everyLine(`<> .*nan`)},
	{"Rows beyond TO", "value", `ORDER BY k (DESC )?WITH FILL( FROM \d)? TO \d.*, l (DESC )?WITH FILL`, nil},
	{"A condition above 1", "value", `if\(nu, .*, NULL\)`, everyLine(`\t\\N <> `)},
	{"Sketches", "value", `uniq(State)?\((i128|u256)\).* FROM limits`, nil},
	{"NaN in a join", "value", `limits.* ON l.f64 = r.f32 OR`, nil},
	{"Unused branches", "accepted", `(multiIf|if)\([01], `, clickHouseFails(153)},
	{"Numbers out of range", "value", `(round|roundBankers|ceil)\(255, -\d\)`, nil},
	{"Numbers out of range", "value", `(round|roundBankers|floor|ceil)\(.*, -\d\)` + atLimits, nil},
	{"Last digits", "value", `formatReadableTimeDelta\(`, everyLine(`\de\d+ years <>`)},
	{"Numbers out of range", "value", `arrayProduct\(ai`, nil},
	{"Numbers out of range", "value", `avgWeighted\((i\d+|ni)`, nil},
	{"Infinity in statistics", "value", `(var|stddev|covar|corr|sumKahan)\w*\(n?f\d*.* FROM limits`, everyLine(`nan|inf`)},
	{"Last digits", "value", `(var|stddev|covar|corr|cbrt|tan|erf|TDigest)`, nearlyEqual},
	{"Odd text", "value", `Decimal.*digits|digits.*Decimal`, everyLine(`\t0 <> \d+\t\\N$`)},
	{"Odd text", "value", `\bstamp\b` + atLimits, nil},
	{"Empty needles", "value", `multiSearch\w+\(.*''\]`, nil},
	{"Before a string's start", "value", `substringUTF8\(.*, (-\d|ni|\(id % 5 - 2\)), `, nil},
	{"NULL in arrays", "value", `(has(All|Any|Substr)|arrayIntersect)\(.*(NULL|\b(an|n[ius]|lns)\b)|has\(\w+, l?ns\)`, nil},
	{"NULL in a key of argMin", "value", `argM(in|ax)\(.*\(ni, id\)\)`, nil},
	{"NULL in a RANGE frame", "value", `ORDER BY ni( DESC)? RANGE .*\d`, nil},
	{"NaN and indexes", "value", `FROM limits .*WHERE .*(NOT .*f64|f64 !=)`, nil},
	{"Repeated keys of a Map", "value", `mapSubtract\(mp` + atLimits, nil},
	{"URLs", "value", `netloc\(|protocol\(link\)` + atLimits, nil},
	{"`\\0` in a replacement", "value", `replaceRegexp\w+\(.*, 'a', '<`, nil},
	{"Enum outside a frame", "accepted", `\(en\b.* OVER `, clickHouseFails(691)},
	{"`count` of a Nullable column in a window", "accepted", `count\(ni\) OVER`, clickHouseFails(10)},
	{"Totals of no groups", "type", `WITH TOTALS`, func(o outcome) bool { return o.want.lines[0] == "" }},
	{"`group_by_use_nulls`", "type", `GROUPING SETS.*group_by_use_nulls`, nil},
	{"LowCardinality", "type", `transform\(`, func(o outcome) bool { return strings.Contains(o.got.lines[1], "LowCardinality") }},
}
