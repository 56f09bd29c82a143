// Package textcodec turns values into ClickHouse's text and back.
//
// [NewPrinter] and [NewParser] resolve a type and a [Style] once per column; [NewScanner] reads
// a value off the front of longer text. What they return is safe for concurrent use and does not
// allocate. The functions for single values, such as [AppendFloat] and [ParseUUID], serve kernels.
package textcodec

import (
	"github.com/eskerdb/esker/internal/settings"
)

// Style is a way to write values as text.
type Style uint8

// The styles.
const (
	Plain   Style = iota // as toString gives; NULL is ᴺᵁᴸᴸ
	Raw                  // the same, but NULL is \N
	Escaped              // a field of TabSeparated, or a query parameter
	Quoted               // a literal, as inside an array or in Values
	CSV                  // a field of CSV
	JSON                 // a JSON value
)

// Options are the settings that shape text. Change them only before making a printer or parser.
type Options struct {
	Zone string // of times whose type names none

	// BestEffort reads times in any well-known form, not only as YYYY-MM-DD hh:mm:ss.
	BestEffort bool
	// Exact refuses a value that its type cannot hold, where a cast wraps around or clamps.
	Exact bool
	// NullAsDefault reads a NULL as the default where the type is not Nullable.
	NullAsDefault bool

	CSVDelimiter     byte
	CSVNull, TSVNull string
	// EscapeSlashes writes / as \/ in JSON.
	EscapeSlashes bool

	monthFirst, dayOrderKnown                          bool
	timeStyle                                          string
	trueText, falseText                                string
	trailingZeros, guardFormulas, validateUTF8         bool
	quoteIntegers, quoteFloats, quoteDecimals          bool
	quoteDenormals, tuplesAsObjects, skipUnknownFields bool
}

// CSVDelimiter is exported for readers, which guess the separator only when it is not set.
var CSVDelimiter = settings.Text("format_csv_delimiter", ",", "The character between the fields of CSV.")

var (
	csvNull = settings.Text("format_csv_null_representation", `\N`, "How CSV writes NULL.")
	tsvNull = settings.Text("format_tsv_null_representation", `\N`, "How TabSeparated writes NULL.")

	guardFormulas = settings.Bool("output_format_csv_escape_formulas", false,
		"Put ' before CSV text that a spreadsheet would run as a formula.")
	exact = settings.Bool("input_format_refuse_out_of_range", true,
		"Refuse a number, date or time that its column cannot hold. With 0 it wraps or is clamped, as in ClickHouse.")
	timeInput = settings.Choice("date_time_input_format", "Which forms of a time the formats read.",
		"best_effort", "basic", "best_effort_us")
	timeOutput = settings.Choice("date_time_output_format", "How the formats write a time.",
		"simple", "iso", "unix_timestamp")
	trueText      = settings.Text("bool_true_representation", "true", "How TabSeparated, CSV and Pretty write true.")
	falseText     = settings.Text("bool_false_representation", "false", "How TabSeparated, CSV and Pretty write false.")
	trailingZeros = settings.Bool("output_format_decimal_trailing_zeros", false, "Write a Decimal with all of its scale's digits.")
	nullAsDefault = settings.Bool("input_format_null_as_default", true, "Read NULL as the default where a column is not Nullable.")

	quoteIntegers   = settings.Bool("output_format_json_quote_64bit_integers", false, "Write integers of 64 bits or more as JSON strings.")
	quoteFloats     = settings.Bool("output_format_json_quote_64bit_floats", false, "Write Float64 as JSON strings.")
	quoteDecimals   = settings.Bool("output_format_json_quote_decimals", false, "Write Decimal as JSON strings.")
	quoteDenormals  = settings.Bool("output_format_json_quote_denormals", false, "Write nan and inf as JSON strings, not as null.")
	escapeSlashes   = settings.Bool("output_format_json_escape_forward_slashes", true, `Write / as \/ in JSON.`)
	validateUTF8    = settings.Bool("output_format_json_validate_utf8", false, "Replace invalid UTF-8 in JSON with U+FFFD.")
	tuplesAsObjects = settings.Bool("output_format_json_named_tuples_as_objects", true, "Write a Tuple with names as a JSON object.")
	skipTupleKeys   = settings.Bool("input_format_json_ignore_unknown_keys_in_named_tuple", true,
		"Skip the keys of a JSON object that its Tuple lacks.")
)

// NewOptions returns the options of casts and functions: ClickHouse's defaults, in the session's zone.
func NewOptions(values settings.Values) *Options {
	o := FormatOptions(nil)
	o.Zone, o.BestEffort, o.Exact, o.NullAsDefault = settings.SessionTimezone.Get(values), false, false, true
	return o
}

// FormatOptions returns the options of input and output formats, which obey every setting.
func FormatOptions(values settings.Values) *Options {
	o := &Options{
		Zone: settings.SessionTimezone.Get(values), BestEffort: timeInput.Get(values) != "basic",
		monthFirst: timeInput.Get(values) == "best_effort_us", dayOrderKnown: timeInput.IsSet(values),
		Exact: exact.Get(values), NullAsDefault: nullAsDefault.Get(values),
		CSVDelimiter: ',', CSVNull: csvNull.Get(values), TSVNull: tsvNull.Get(values),
		EscapeSlashes: escapeSlashes.Get(values), timeStyle: timeOutput.Get(values),
		trueText: trueText.Get(values), falseText: falseText.Get(values),
		trailingZeros: trailingZeros.Get(values), guardFormulas: guardFormulas.Get(values),
		validateUTF8: validateUTF8.Get(values), quoteIntegers: quoteIntegers.Get(values),
		quoteFloats: quoteFloats.Get(values), quoteDecimals: quoteDecimals.Get(values),
		quoteDenormals: quoteDenormals.Get(values), tuplesAsObjects: tuplesAsObjects.Get(values),
		skipUnknownFields: skipTupleKeys.Get(values),
	}
	if delimiter := CSVDelimiter.Get(values); delimiter != "" {
		o.CSVDelimiter = delimiter[0]
	}
	return o
}

// WithValidUTF8 returns options under which JSON strings have invalid UTF-8 replaced.
func (o Options) WithValidUTF8() *Options {
	o.validateUTF8 = true
	return &o
}
