package textcodec

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func reprint(t *column.Type, from, to Style, text string, o *Options) (string, error) {
	b := column.NewBuilder(nil, t, 1)
	if err := NewParser(t, from, o)(b, []byte(text)); err != nil {
		return "", err
	}
	return string(NewPrinter(t, to, o)(nil, b.Vector(), 0)), nil
}

var examples = []struct {
	typ        string
	style      Style
	text, want string
}{
	{"Int8", Plain, "-128", "-128"},
	{"UInt64", Plain, "+018446744073709551615", "18446744073709551615"},
	{"Int128", Plain, "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"},
	{"Float64", Plain, "1e20", "100000000000000000000"},
	{"Array(Float64)", Plain, "[1e21, 1.5E-7,0.000001,-0,.5,-inf,NaN]", "[1e21,1.5e-7,0.000001,-0,0.5,-inf,nan]"},
	{"Array(Float32)", Plain, "[0.1,1e-6,16777217]", "[0.1,0.000001,16777216]"},
	{"Array(Decimal(9, 2))", Plain, "[7.129,-0.05,1e2,100e-4,0,19.90]", "[7.12,-0.05,100,0.01,0,19.9]"},
	{"Array(Bool)", Quoted, "[true,0,'Yes','off']", "[true,false,true,false]"},
	{"String", Escaped, `a\qb\x41\N\/\'\0`, `a\\qbA/\'\0`},
	{"String", Quoted, `'it''s\n'`, `'it\'s\n'`},
	{"String", JSON, `"\ud83d\ude00\u2028/\u001f"`, `"😀\u2028\/\u001F"`},
	{"String", JSON, `{"a": [1]}`, `"{\"a\": [1]}"`},
	{"Nullable(String)", Escaped, `\N`, `\N`},
	{"FixedString(3)", Escaped, "a", `a\0\0`},
	{"Array(Enum8('a' = -1, '2' = 3))", Quoted, "['a',-1,'2',3]", "['a','a','2','2']"},
	{"UUID", Plain, "7D3F0A521B6C4E899A1055C2E7B4D901", "7d3f0a52-1b6c-4e89-9a10-55c2e7b4d901"},
	{"Array(IPv6)", Quoted, "['1.2.3.4','::1:2','2001:0db8::00a1']", "['::ffff:1.2.3.4','::0.1.0.2','2001:db8::a1']"},
	{"Array(DateTime64(3))", JSON, `[1700000000,1700000000.5,"2024-01-02T05:04:05+02:00"]`,
		`["1970-01-20 16:13:20.000","2023-11-14 22:13:20.500","2024-01-02 03:04:05.000"]`},
	{"Array(Date)", JSON, `[19000,"0000-00-00","20240102"]`, `["2022-01-08","1970-01-01","2024-01-02"]`},
	{"Map(UInt8, Tuple(x UInt8, y String))", JSON, `{"1":{"y":"a","z":[],"y":"b"},"2":[true,null]}`, `{"1":{"x":0,"y":"b"},"2":{"x":1,"y":""}}`},
	{"Tuple(UInt8, Array(Nullable(String)))", Quoted, "( 1 , [ null , 'a' , ] )", "(1,[NULL,'a'])"},
}

func TestValuesReadAndPrint(t *testing.T) {
	for _, c := range examples {
		if got, err := reprint(column.MustParseType(c.typ), c.style, c.style, c.text, FormatOptions(nil)); got != c.want {
			t.Errorf("%s %s: got %s, %v", c.typ, c.text, got, err)
		}
	}
}

func TestBadTextHasItsCode(t *testing.T) {
	for _, c := range []struct {
		typ, text string
		code      fault.Code
	}{
		{"UInt8", "1.5", 27}, {"UInt8", "", 27}, {"UInt8", "256", 72}, {"UInt8", "-1", 72}, {"Int8", "128", 72},
		{"UInt64", "18446744073709551616", 72}, {"Int128", "170141183460469231731687303715884105728", 72},
		{"Float64", "0x10", 72}, {"Float64", ".", 72}, {"Decimal(4, 2)", "123.4", 69}, {"Bool", "x", 467}, {"UUID", "x", 376},
		{"IPv4", "1.2.3.256", 675}, {"IPv6", "::1%eth0", 676}, {"FixedString(1)", "xx", 131}, {"Enum8('a' = 1)", "65537", 691},
		{"Date", "19000", 38}, {"Date", "1969-12-31", 38}, {"Date", "2024-01-02 03:04:05", 38}, {"DateTime", "x", 41},
		{"Array(UInt8)", "1", 130}, {"Array(UInt8)", "[1", 27}, {"Array(String)", "['a]", 26}, {"Tuple(UInt8)", "(1,2)", 27},
	} {
		if got, err := reprint(column.MustParseType(c.typ), Plain, Plain, c.text, FormatOptions(nil)); !fault.Is(err, c.code) {
			t.Errorf("%s %q: got %q, code %d: %v", c.typ, c.text, got, fault.CodeOf(err), err)
		}
	}
}

func TestCastsWrapAround(t *testing.T) {
	if got, err := reprint(column.UInt8, Plain, Plain, "300", NewOptions(nil)); got != "44" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNothingAllocates(t *testing.T) {
	typ := column.MustParseType("Tuple(a Int256, b Float64, c Decimal(38, 2), d Array(String), e UUID, f IPv6, g DateTime, h Map(Date, Bool))")
	text := []byte(`(-1,1e30,1.5,['a\n'],'7d3f0a52-1b6c-4e89-9a10-55c2e7b4d901','::1','2024-01-02 03:04:05',{'2024-01-02':true})`)
	b, o := column.NewBuilder(nil, typ, 1), FormatOptions(nil)
	parse, printer, buffer := NewParser(typ, Quoted, o), NewPrinter(typ, JSON, o), make([]byte, 0, 1024)
	if err := parse(b, text); err != nil {
		t.Fatal(err)
	}
	v := b.Vector()
	if count := testing.AllocsPerRun(10, func() {
		b.Truncate(1)
		_ = parse(b, text)
		printer(buffer, v, 0)
	}); count > 0 {
		t.Errorf("%v allocations a row", count)
	}
}

// Whatever is read must print as text that reads as the same.
func FuzzParsers(f *testing.F) {
	for i, c := range examples {
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		c, o := examples[int(which)%len(examples)], FormatOptions(nil)
		typ := column.MustParseType(c.typ)
		once, err := reprint(typ, c.style, Quoted, text, o)
		if err != nil {
			return
		}
		if twice, err := reprint(typ, Quoted, Quoted, once, o); twice != once {
			t.Errorf("%s %q printed as %q, then as %q, %v", typ, text, once, twice, err)
		}
	})
}

func FuzzNumbersAgainstTheStandardLibrary(f *testing.F) {
	f.Add("-12345678901234567890123")
	f.Add("123456.789012")
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := ParseFloat([]byte(text), 64); ok && !math.IsNaN(got) {
			if want, _ := strconv.ParseFloat(text, 64); got != want {
				t.Errorf("%q: got %v, want %v", text, got, want)
			}
		}
		if want, ok := new(big.Int).SetString(text, 10); ok && want.BitLen() < 256 {
			if got, err := reprint(column.Int256, Plain, Plain, text, FormatOptions(nil)); got != want.String() {
				t.Errorf("%q: got %s, %v", text, got, err)
			}
		}
	})
}
