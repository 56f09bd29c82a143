package debezium

import (
	"io"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
)

func rewrite(structure, events string) (string, error) {
	schema, err := column.ParseSchema(structure)
	if err != nil {
		return "", err
	}
	rows, err := io.ReadAll(newRewriter(strings.NewReader(events), format.ReadOptions{Schema: schema}))
	return string(rows), err
}

func created(value string) string { return `{"op":"c","after":{"v":` + value + `}}` }

func enveloped(field, value string) string {
	return `{"schema":{"fields":[{"field":"after","fields":[{"field":"v",` + field + `}]}]},"payload":` + created(value) + `}`
}

// Each case gives a part of the row, or of the error.
var cases = []struct{ structure, event, want string }{
	{"v Date32", created("-1"), `"v":"1969-12-31"`},
	{"v DateTime", created("1700000000123"), `"v":"2023-11-14T22:13:20Z"`},
	{"v DateTime64(6)", created("1700000000123456"), `"v":"2023-11-14T22:13:20.123456Z"`},
	{"v Array(Date)", created("[1, null]"), `"v":["1970-01-02",null]`},
	{"v Decimal(9, 2)", created(`"+y4="`), `"v":"-12.34"`},
	{"v Decimal(9, 2)", created(`{"scale":1,"value":"BNI="}`), `"v":"123.4"`},
	{"v Decimal(9, 0)", created(`"1234"`), "input_format_debezium_decimals"},
	{"v Float64", enveloped(`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`, `"BNI="`), `"v":"1.234"`},
	{"v DateTime64(6)", enveloped(`"type":"int64","name":"io.debezium.time.MicroTimestamp"`, "5"), `"v":"1970-01-01T00:00:00.000005Z"`},
	{"v String", enveloped(`"type":"bytes"`, `"ACI="`), `"v":"\u0000\u0022"`},
	{"v String", created(unavailable), "REPLICA IDENTITY FULL"},
	{"_version UInt64", `{"op":"u","after":{},"source":{"file":"mysql-bin.000002","pos":3,"row":1}}`, `"_version":17592186050561`},
	{"_version UInt64", created("1"), "no lsn"},
	{"v UInt8, _deleted UInt8", "{\n \"op\": \"d\",\n \"before\": {\"v\": 1}\n}\n", `{"v":1,"_op":"d","_deleted":1}`},
	{"v UInt8", `{"op":"d","before":{"v":1}}`, "is_deleted"},
	{"v UInt8", "null\n" + `{"op":"t"}`, "TRUNCATE TABLE (at line 2)"},
	{"v UInt8", `{"v":1}`, "not a Debezium change event"},
}

func TestEvents(t *testing.T) {
	for _, c := range cases {
		got, err := rewrite(c.structure, c.event)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s as %s gave %s, want %s", c.event, c.structure, got, c.want)
		}
	}
}

func FuzzEvents(f *testing.F) {
	for _, c := range cases {
		f.Add(c.structure, c.event)
	}
	f.Fuzz(func(t *testing.T, structure, events string) {
		if rows, err := rewrite(structure, events); err == nil && strings.Count(rows, "\n") != strings.Count(events, "\n")+1 && !strings.HasSuffix(events, "\n") {
			t.Errorf("the lines of %q moved: %q", events, rows)
		}
	})
}
