package all_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
)

func utf16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

var people = schemaOf("id UInt8, full_name String, day Date, pay Decimal(9, 2)")

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const header, row = "id,full_name,day,pay\n", "1,Ann,2024-03-25,1.5\n"
	for _, c := range [][3]string{
		{"CSV", row}, {"CSV", header + row}, {"CSV", "\xef\xbb\xbf" + row}, {"CSV", utf16(header + row)},
		{"CSV", "1, \"Ann\" ,2024/03/25,1.5,\r\n\r\n"}, {"CSV", "1,Ann,25.03.2024,1.5"},
		{"CSV", "1,Ann,03/25/2024,1.5", "date_time_input_format=best_effort_us"},
		{"CSVWithNames", "\n ID , Full Name,DAY,pay,extra\r\n,,,,\r\n1,Ann,2024-03-25,1.5,x\r\n\r\n"},
		{"CSVWithNames", strings.ReplaceAll(header+row, ",", ";")}, {"CSVWithNames", strings.ReplaceAll(header+row, ",", "\t")},
		{"CSVWithNames", strings.ReplaceAll(header+row, "\n", "\r")},
		{"CSVWithNames", "sep=|\n" + strings.ReplaceAll(header+row, ",", "|")},
		{"CSVWithNames", "\"id\";\"full_name\";day;pay\n1;Ann;2024-03-25;1,5", "input_format_csv_decimal_comma=1"},
		{"CSVWithNames", "Staff\n" + header + row, "input_format_csv_skip_first_lines=1"},
		{"CSVWithNames", "a,b,c,d\n" + row, "input_format_with_names_use_header=0"},
		{"TSVWithNames", "Pay\tid\tfull_name\tday\r\n\t\t\t\r\n1.5\t1\tAnn\t2024-03-25\r\n"},
		{"JSONEachRow", utf16(`[{"id":"1","full_name":"Ann",` + "\r\n" + `"day":"2024/03/25","pay":1.5}]`)},
		{"TSV", "1\tAnn\t2024-03-25\t1.5\n   \n"}, {"CSV", "id,full_name,day,pay\r1,Ann,2024-03-25,1.5"},
		{"CSVWithNames", "\"a\rb\rc\"," + header + "x," + row},
		{"JSON", `{"data":[{"id":1,"full_name":"Ann","day":"2024-03-25","pay":1.5}],"rows":1}`},
		{"Values", "-- one row\n( 1 , 'Ann' /* ) */, '2024-03-25', 1.5 );\n"},
	} {
		got, err := readAsValues(t, c[0], strings.NewReader(c[1]), format.ReadOptions{Schema: people, Settings: settingsOf(c[2])})
		if got != "(1,'Ann','2024-03-25',1.5)" {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestRefusalsNameThePlaceAndTheCure(t *testing.T) {
	const header, row = "id,full_name,day,pay\n", "1,Ann,2024-03-25,1.5\n"
	for _, c := range [][]string{
		{"CSVWithNames", "Staff\n" + header + row, "line 1", "input_format_csv_skip_first_lines"},
		{"CSVWithNames", "a,b,c,d\n" + row, "line 1", "input_format_with_names_use_header"},
		{"CSVWithNames", "id,ID,day,day\n", `"day" twice`},
		{"CSVWithNames", "id;pay\n1;1,5\n", "line 2", "column pay", "input_format_csv_decimal_comma"},
		{"CSV", row + "1,\"A\nB\",01/02/2024,1\n", "line 3", "column day", "date_time_input_format"},
		{"CSV", row + "1,Ren\xe9,2024-03-25,1\n", "line 2", "column full_name", "input_format_encoding"},
		{"CSV", utf16(row)[2:], "UTF-16", "input_format_encoding"},
		{"CSV", "\x1f\x8b\x08\x00", "gzip", "Content-Encoding"},
		{"CSV", "300,Ann,2024-03-25,1\n", "column id", "input_format_refuse_out_of_range"},
		{"CSV", "1,Ann,2024-02-30,1\n", "column day", "no such date"},
		{"CSV", "1;Ann;2024-03-25;1\n", "line 1", "format_csv_delimiter"},
		{"CSV", row + "1,\"Ann,2024-03-25,1\n", "line 2", "never closed"},
		{"TSVWithNames", header + row, "line 1", "CSVWithNames"},
		{"TSV", "1\tAnn\n", "line 1", "column day"},
		{"CSV", strings.Repeat(row, 100_000) + strings.Repeat("x"+row, 100_000), "line 100001)", "column id", `"x1"`},
		{"JSONEachRow", "{}\n{\"id\":\n\"x\"}", "line 3", "column id"},
		{"JSONEachRow", "{}\n7\n", "line 2", "JSON object"},
		{"JSONEachRow", `{"x":` + strings.Repeat("[", 300), "deeper than 256"},
		{"Values", "(1,'a','2024-03-25',1),(2,'b','soon',1)", "row 2", "column day"},
		{"Values", "(1,'a')", "row 1", "column day"},
		{"Native", "\x01\xff\xff\xff\xff\xff\x7f", "limit"},
		{"RowBinary", "\x01\xff\xff\xff\xff\x7f", "row 1", "column full_name", "over the limit"},
	} {
		_, err := read(c[0], strings.NewReader(c[1]), format.ReadOptions{Schema: people})
		for _, part := range c[2:] {
			if err == nil || !strings.Contains(err.Error(), part) || !isUsersFault(err) {
				t.Errorf("%s %.60q: got %v, want %q in it", c[0], c[1], err, part)
			}
		}
	}
}

func TestOtherEncodingsOnRequest(t *testing.T) {
	for encoding, want := range map[string]string{"windows-1252": "('René')", "binary": "('Ren\xe9')"} {
		options := format.ReadOptions{Schema: schemaOf("s String"), Settings: settingsOf("input_format_encoding=" + encoding)}
		if got, err := readAsValues(t, "CSV", strings.NewReader("Ren\xe9"), options); got != want {
			t.Errorf("%s: got %q, %v", encoding, got, err)
		}
	}
}

func TestAHugeRowIsRefused(t *testing.T) {
	in := io.MultiReader(strings.NewReader("a\n"), bytes.NewReader(bytes.Repeat([]byte{'x'}, format.MaxRowSize(nil)+2)))
	_, err := read("LineAsString", in, format.ReadOptions{Schema: schemaOf("s String")})
	if err == nil || !strings.Contains(err.Error(), "input_format_max_row_bytes") || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestOmittedValuesAreMasked(t *testing.T) {
	options := format.ReadOptions{Schema: schemaOf("a UInt8, n Nullable(UInt8)"), Masked: []int{0, 1}, NullsApart: true}
	options.Evaluate = func(expression string) (*column.Vector, error) {
		return column.Of(column.UInt8, uint8(len(expression))), nil
	}
	nullable := column.Of[uint8](column.UInt8, 1, 9).WithNulls([]uint8{0, 1})
	const three, two = "(1,2,0,0),(0,NULL,1,1),(0,NULL,2,0)", "(1,NULL,0,1),(0,NULL,2,1)"
	for _, c := range [][3]string{
		{"JSONEachRow", `{"a":null,"n":2,"a":1} {} {"n":null,"a":null}`, three},
		{"CSV", "1,2\n,\n\\N,\\N", three},
		{"Values", "(1,2),(DEFAULT,default),(NULL,null)", three},
		{"Values", "(f(1, ')'), 1 + 1)", "(9,5,0,0)"},
		{"TSVWithNames", "a\n1\n\\N\n", two},
		{"TSKV", "a=1\na=\\N\n", two},
		{"JSONColumns", `{"a":[1,null]}`, two},
		{"Native", string(write(t, "Native", schemaOf("a Nullable(UInt8)"), nil, column.Batch{Columns: []*column.Vector{nullable}, Rows: 2})), two},
		{"RowBinaryWithDefaults", "\x00\x01\x00\x00\x02\x01\x01", "(1,2,0,0),(0,NULL,1,1)"},
	} {
		if got, err := readAsValues(t, c[0], strings.NewReader(c[1]), options); got != c[2] {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestTypedFormatsMatchByNameAndCast(t *testing.T) {
	batch := column.Batch{Columns: []*column.Vector{column.OfStrings("7"), column.OfStrings("x"), column.Of[uint8](column.UInt8, 1)}, Rows: 1}
	for _, name := range []string{"Native", "RowBinaryWithNamesAndTypes"} {
		data := write(t, name, schemaOf("b String, extra String, a UInt8"), nil, batch)
		if got, err := readAsValues(t, name, bytes.NewReader(data), format.ReadOptions{Schema: schemaOf("a Float64, b Int64")}); got != "(1,7)" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestNestedKeysAndWholeDocuments(t *testing.T) {
	const document = `{"a":{"b":1,"c":{"d":2},"e":3},"x":4}`
	options := format.ReadOptions{
		Schema: schemaOf("`a.b` UInt8, `a.c.d` UInt8, x UInt8, _json String"), Document: "_json",
		Settings: settingsOf("input_format_import_nested_json=1"),
	}
	want := "(1,2,4,'" + document + "')"
	if got, err := readAsValues(t, "JSONEachRow", strings.NewReader(document+document), options); got != want+","+want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadRowsCanBeSkipped(t *testing.T) {
	for name, data := range map[string]string{
		"CSV":         "1,[1]\n2,\"[2,x]\"\n3\n4,[4]",
		"JSONEachRow": `{"a":1,"b":[1]}` + "\n" + `{"a":2,"b":[2,"x"]}` + "\n" + `{"a":3,"b":"cut` + "\n" + `{"a":4,"b":[4]}`,
		"Values":      "(1,[1]),\n(2,[2,x]),\n(3),\n(4,[4])",
	} {
		options := format.ReadOptions{Schema: schemaOf("a UInt8, b Array(UInt8)"), Settings: settingsOf("input_format_allow_errors_num=1")}
		if _, err := read(name, strings.NewReader(data), options); err == nil {
			t.Errorf("%s: two bad rows passed where one is allowed", name)
		}
		var mutex sync.Mutex
		var skipped []string
		options.SkipRow = func(row format.BadRow) error {
			mutex.Lock()
			defer mutex.Unlock()
			skipped = append(skipped, fmt.Sprint(row.Line, bytes.ContainsRune(row.Raw, '0'+rune(row.Line))))
			return nil
		}
		got, err := readAsValues(t, name, strings.NewReader(data), options)
		if slices.Sort(skipped); got != "(1,[1]),(4,[4])" || !slices.Equal(skipped, []string{"2 true", "3 true"}) {
			t.Errorf("%s: got %s, %v, skipping %q", name, got, err, skipped)
		}
	}
}

func TestFormulasCanBeDisarmed(t *testing.T) {
	batch := column.Batch{Columns: []*column.Vector{column.OfStrings("=1+1", "a=b"), column.Of[int8](column.Int8, -1, 2)}, Rows: 2}
	got := write(t, "CSVWithNames", schemaOf("`@s` String, n Int8"), settingsOf("output_format_csv_escape_formulas=1"), batch)
	if want := "\"'@s\",\"n\"\n\"'=1+1\",-1\n\"a=b\",2\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestLookup(t *testing.T) {
	if _, err := format.Lookup("JSONEachRaw"); !fault.Is(err, fault.UnknownFormat) || !strings.Contains(err.Error(), "'JSONEachRow'") {
		t.Errorf("got %v", err)
	}
	for file, want := range map[string]string{"a/b.CSV": "CSV", "x.tsv.zst": "TabSeparated", "x.ndjson.gz": "JSONEachRow", "x.json": "JSON"} {
		if got := must(format.ForFile(file)).Name; got != want {
			t.Errorf("%s: got %s", file, got)
		}
	}
}

func TestInferenceRefusesRowsThatAreNotData(t *testing.T) {
	const header, rows = "day,shop,items\n", "2024-03-01,North,3\n2024-03-02,South,4\n2024-03-03,East,5\n"
	infer := func(name, text, setting string) error {
		if strings.HasPrefix(name, "TSV") {
			text = strings.ReplaceAll(text, ",", "\t")
		}
		_, _, err := must(format.Lookup(name)).InferSchema(format.Input{Reader: strings.NewReader(text)}, settingsOf(setting))
		return err
	}
	for _, name := range []string{"CSV", "CSVWithNames", "TSVWithNames"} {
		for _, c := range [][3]string{
			{"Sales,,\n,,\n" + header + rows, "Line 3", "skip_first_lines = 2"},
			{"When,,How many\n" + header + rows, "Line 2", "skip_first_lines = 1"},
			{"Shops,,\nname,town,owner\nNorth,Leeds,Ann\n", "Line 1", "title"},
			{header + ",,pieces\n" + rows, "Line 2", "units"},
			{header + rows + "Total,,12\n\n", "Line 5", "total"},
			{header + rows + ",,12", "Line 5", "total"},
			{"shop,items\nNorth,3\nSouth,4.5\nGrand total:,7.5\n", "Line 4", "total"},
			{header + rows + "Source: the tills,,\n", "Line 5", "note"},
		} {
			if err := infer(name, c[0], ""); err == nil || !strings.Contains(err.Error(), c[1]) || !strings.Contains(err.Error(), c[2]) {
				t.Errorf("%s %q: got %v, want %q", name, c[0], err, c[1:])
			}
			if err := infer(name, c[0], "input_format_refuse_stray_rows=0"); err != nil {
				t.Errorf("%s %q, taken as it is: %v", name, c[0], err)
			}
		}
		for _, text := range []string{
			header + rows, header + rows + "2024-03-04,West,12\n", header + rows + "2024-03-04,Total,1\n", header + rows + "2024-03-04,,n/a\n",
			header + "2024-02-01,West,n/a\n" + rows, "a,b\n1,1\n2,2\n3,3\n6,6\n", "name,note\nAnn,\nBob,late\n",
		} {
			if err := infer(name, text, ""); err != nil {
				t.Errorf("%s %q: %v", name, text, err)
			}
		}
	}
	if err := infer("CSV", "day;pay\n2024-03-01;1,5\n2024-03-02;2\n", ""); err == nil || !strings.Contains(err.Error(), "input_format_csv_decimal_comma") {
		t.Errorf("a decimal comma gave %v", err)
	}
}
