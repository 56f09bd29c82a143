package clients

// These send requests of the shapes that clients do, for the clients that the tests do not run.

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pierrec/lz4/v4"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// post sends a body, with headers given as names and values in turn, and returns a reply that has the status.
func post(t *testing.T, s *servertest.Server, status int, parameters url.Values, body string, headers ...string) (string, http.Header) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/?"+parameters.Encode(), strings.NewReader(body))
	check(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if check(t, err); response.StatusCode != status {
		t.Fatalf("got the status %d, not %d: %s", response.StatusCode, status, reply)
	}
	return string(reply), response.Header
}

func packed[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, content string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, err := io.WriteString(w, content)
	check(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestReplayOfVector(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE `app logs` (timestamp DateTime64(3), status UInt16) ENGINE = MergeTree ORDER BY timestamp")
	parameters := url.Values{
		"query": {"INSERT INTO {database:Identifier}.{table:Identifier} FORMAT JSONEachRow"}, "param_database": {"default"}, "param_table": {"app logs"},
		"input_format_import_nested_json": {"1"}, "date_time_input_format": {"best_effort"}, "async_insert": {"1"},
	}
	const event = `{"timestamp":"2025-03-01T09:00:00.123456789Z","status":200,"host":{"name":"a"}}` + "\n"
	post(t, s, http.StatusOK, parameters, packed(t, gzip.NewWriter, event), "Content-Encoding", "gzip")
	// It would send the batch again for ever after a 5xx.
	post(t, s, http.StatusBadRequest, parameters, packed(t, gzip.NewWriter, event+`{"status":"ok"}`), "Content-Encoding", "gzip")
	s.Expect("SELECT * FROM `app logs`", "2025-03-01 09:00:00.123\t200")
}

func TestReplayOfJDBC(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	const format = "RowBinaryWithNamesAndTypes"
	reply, header := post(t, s, http.StatusOK, url.Values{"compress": {"1"}}, "SELECT currentDatabase() AS d",
		"X-ClickHouse-Format", format, "X-ClickHouse-Database", "system")
	const want, methodAt, lz4Method = "\x01\x01d\x06String\x06system", 16, 0x82
	got := make([]byte, len(want))
	_, err := io.ReadFull(compress.NewReader(strings.NewReader(reply)), got)
	if check(t, err); string(got) != want || reply[methodAt] != lz4Method || header.Get("X-ClickHouse-Format") != format {
		t.Errorf("got %q by the method %#x, with the headers %v", got, reply[methodAt], header)
	}
}

func TestReplayOfClickHouseConnect(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	const blockInfo, block = "\x01\x00\x02\xff\xff\xff\xff\x00", "\x01\x01\x05check\x05UInt8\x01"
	parameters := url.Values{"session_id": {"a"}, "wait_end_of_query": {"1"}, "client_protocol_version": {"54405"}}
	if got, _ := post(t, s, http.StatusOK, parameters, "SELECT 1 AS check\n FORMAT Native"); got != blockInfo+block {
		t.Errorf("the probe of the protocol got %q", got)
	}
	parameters.Del("client_protocol_version")
	s.Run("CREATE TABLE t (check UInt8) ENGINE = MergeTree ORDER BY check")
	const insert = "INSERT INTO t (`check`) FORMAT Native\n" + block
	post(t, s, http.StatusOK, parameters, packed(t, lz4.NewWriter, insert), "Content-Encoding", "lz4")
	// When it cannot encode a row it sends text instead, and counts on a refusal.
	post(t, s, http.StatusBadRequest, parameters, packed(t, lz4.NewWriter, insert)+"not a block", "Content-Encoding", "lz4")
	s.Expect("SELECT * FROM t", "1")
}

func TestReplayOfTheOpenTelemetryExporter(t *testing.T) {
	eachTransport(t, func(t *testing.T, options *clickhouse.Options) {
		conn, ctx := openNative(t, *options), clickhouse.Context(t.Context(), clickhouse.WithSettings(clickhouse.Settings{"async_insert": 1}))
		check(t, conn.Exec(ctx, `CREATE OR REPLACE TABLE "default"."spans" (Timestamp DateTime64(9) CODEC(Delta, ZSTD(1)),
			Attributes Map(LowCardinality(String), String),
			Events Nested (Timestamp DateTime64(9), Name LowCardinality(String), Attributes Map(LowCardinality(String), String))
		) ENGINE = MergeTree() PARTITION BY toDate(Timestamp) ORDER BY toDateTime(Timestamp)`))
		batch, err := conn.PrepareBatch(ctx, `INSERT INTO "default"."spans" (Timestamp, Attributes, Events.Timestamp, Events.Name, Events.Attributes) VALUES (?, ?, ?, ?, ?)`)
		check(t, err)
		at, labels := time.Unix(1, 2), map[string]string{"k": "v"}
		check(t, errors.Join(batch.Append(at, labels, []time.Time{at, at}, []string{"a", "b"}, []map[string]string{{}, labels}), batch.Send()))
		var got string
		check(t, conn.QueryRow(ctx, "SELECT toString((Attributes, Events.Timestamp[1], Events.Name, Events.Attributes)) FROM spans").Scan(&got))
		if want := "({'k':'v'},'1970-01-01 00:00:01.000000002',['a','b'],[{},{'k':'v'}])"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
