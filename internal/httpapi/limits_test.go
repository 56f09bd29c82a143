package httpapi_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func TestLimitsAreNamedAndAdjustable(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (s String) ENGINE = MergeTree PARTITION BY length(s) ORDER BY s")
	doubling := "WITH 1 AS a0"
	for i := 1; i < 12; i++ {
		doubling += fmt.Sprintf(", a%d + a%[1]d AS a%d", i-1, i)
	}
	for _, c := range []struct {
		statement, setting, low, high string
		code                          fault.Code
	}{
		{"SELECT 1" + strings.Repeat(" ", 1<<20), "max_query_size", "", "2M", fault.SyntaxError},
		{"SELECT " + strings.Repeat("abs(", 3000) + "dummy" + strings.Repeat(")", 3000), "max_parser_depth", "", "10000", fault.TooDeepRecursion},
		{"INSERT INTO t FORMAT TSV\n" + strings.Repeat("x", 200_000), "input_format_max_row_bytes", "100K", "200K", fault.IncorrectData},
		{"INSERT INTO t FORMAT RowBinary\n\xff\xff\x07" + strings.Repeat("x", 1<<17-1), "input_format_max_row_bytes", "100K", "1M", fault.IncorrectData},
		{"INSERT INTO t FORMAT Native\n\x01\x01\x01s\x06String\xff\xff\x07" + strings.Repeat("x", 1<<17-1), "input_format_max_row_bytes", "100K", "1M", fault.IncorrectData},
		{doubling + " SELECT a11", "max_expanded_ast_elements", "20", "0", fault.TooBigAST},
		{"SELECT length(repeat('x', 1000000))", "max_expanded_ast_elements", "1000", "0", fault.TooBigAST},
		{"SELECT range(1000)", "function_range_max_elements_in_block", "999", "1000", fault.ArgumentOutOfBound},
		{"INSERT INTO t SELECT repeat('x', number) FROM numbers(101)", "max_partitions_per_insert_block", "", "101", fault.TooManyParts},
		{"SELECT sleep(0.3)", "max_execution_time", "0.05", "0", fault.TimeoutExceeded},
		{"SELECT * FROM numbers(11)", "max_result_rows", "10", "11", fault.TooManyRowsOrBytes},
		{"SELECT max(cityHash64(repeat(toString(number), 10000))) FROM numbers(1000)", "max_memory_usage", "1M", "1G", fault.MemoryLimitExceeded},
		{"INSERT INTO t FORMAT TSV\n" + strings.Repeat("x", 20<<20), "max_memory_usage", "1M", "1G", fault.MemoryLimitExceeded},
		{"SELECT 1 IN (SELECT number FROM numbers(1000000))", "max_memory_usage", "30M", "1G", fault.MemoryLimitExceeded},
		{"SELECT count() FROM format(RawBLOB, arrayStringConcat(arrayWithConstant(20, repeat('x', 1000000))))", "max_memory_usage", "1M", "1G", fault.MemoryLimitExceeded},
	} {
		var low []string
		if c.low != "" {
			low = []string{c.setting, c.low}
		}
		if _, err := s.Try(t.Context(), c.statement, low...); !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.setting) {
			t.Errorf("%.60q gave %.300v; want %s, naming %s", c.statement, err, c.code.Name(), c.setting)
		}
		if _, err := s.Try(t.Context(), c.statement, c.setting, c.high); err != nil {
			t.Errorf("%.60q with a higher %s: %.300v", c.statement, c.setting, err)
		}
	}
	deepView := "CREATE VIEW v AS SELECT " + strings.Repeat("abs(", 1500) + "1" + strings.Repeat(")", 1500)
	if _, err := s.Try(t.Context(), deepView, "max_parser_depth", "5000"); !fault.Is(err, fault.TooDeepRecursion) {
		t.Errorf("a view that could not be parsed again gave %.200v", err)
	}
	s.Refuse("SELECT length(repeat(repeat('x', 1000000), 1000)) SETTINGS max_memory_usage = '100M'", fault.MemoryLimitExceeded)
}

func TestFilesAreWithinTheMemoryLimit(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	for _, name := range []string{"big.parquet", "big.arrow", "big.csv.zst"} {
		s.Run("INSERT INTO FUNCTION file('" + name + "') SELECT arrayStringConcat(arrayWithConstant(30, repeat('x', 1000000))) AS s")
		s.Refuse("SELECT max(length(s)) FROM file('"+name+"', auto, 's String') SETTINGS max_memory_usage = '10M'", fault.MemoryLimitExceeded)
	}
	const export = "INSERT INTO FUNCTION file('{_partition_id}%s') PARTITION BY n %% 4 SELECT cityHash64(number) AS n FROM numbers(3000000) SETTINGS max_memory_usage = '12M'"
	s.Run(fmt.Sprintf(export, "-part.parquet"))
	s.Expect("SELECT count() FROM file('*-part.parquet')", "3000000")
	s.Refuse(fmt.Sprintf(export, ".csv.gz"), fault.MemoryLimitExceeded)
}

// begin sends the start of a request, and leaves the connection to the test.
func begin(t *testing.T, s *servertest.Server, statement string, claimed int, body string) net.Conn {
	t.Helper()
	host := strings.TrimPrefix(s.URL, "http://")
	conn, err := net.Dial("tcp", host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := fmt.Fprintf(conn, "POST /?query=%s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", url.QueryEscape(statement), host, claimed, body); err != nil {
		t.Fatal(err)
	}
	return conn
}

func expectReply(t *testing.T, conn net.Conn, status int, word string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(text), word) {
		t.Errorf("got %s, %s; want %d and %q", response.Status, text, status, word)
	}
}

func TestSlowClientsAreLetGo(t *testing.T) {
	s := servertest.Start(t, server.Config{ClientTimeout: 500 * time.Millisecond})
	s.Run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
	begin(t, s, "SELECT * FROM system.numbers", 0, "")
	expectReply(t, begin(t, s, "INSERT INTO t FORMAT CSV", 100, "1\n"), http.StatusServiceUnavailable, "--client-timeout")
	s.Await("SELECT count() FROM system.query_log WHERE query LIKE 'SELECT * FROM system.numbers%' AND exception != ''", "1")
	s.Expect("SELECT count() + sleep(1) FROM t", "0") // a slow statement is not a slow client
}

func TestOverloadQueuesAndThenRefuses(t *testing.T) {
	s := servertest.Start(t, server.Config{MaxConcurrentQueries: 1})
	s.Run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
	expectReply(t, begin(t, s, "INSERT INTO t SETTINGS max_execution_time = 0.1 FORMAT CSV", 100, "1\n"), http.StatusRequestTimeout, "max_execution_time")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, statement := range []string{"", "INSERT INTO t ", "INSERT INTO t "} {
		go func() { _, _ = s.Try(ctx, statement+"SELECT sum(sleep(0.05)) FROM system.numbers") }()
	}
	for _, statement := range []string{"SELECT 1", "INSERT INTO t SELECT 1"} {
		for deadline := time.Now().Add(time.Minute); ; {
			got := send(t, http.MethodPost, s.URL+"/?queue_max_wait_ms=20", strings.NewReader(statement))
			if got.status == http.StatusTooManyRequests && strings.Contains(got.body, "queue_max_wait_ms") {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%s gave %+v", statement, got)
			}
		}
	}
	s.Run("INSERT INTO t VALUES (7)")
	time.AfterFunc(100*time.Millisecond, cancel)
	s.Expect("SELECT max(n) FROM t", "7")
}

func TestConnectionsAreLimited(t *testing.T) {
	s := servertest.Start(t, server.Config{MaxConnections: 1})
	first := begin(t, s, "SELECT 1", 0, "")
	expectReply(t, first, http.StatusOK, "1")
	expectReply(t, begin(t, s, "SELECT 1", 0, ""), http.StatusServiceUnavailable, "--max-connections")
	if got := send(t, http.MethodGet, s.URL+"/ping", nil); got.body != "Ok.\n" {
		t.Errorf("/ping gave %+v", got)
	}
	_ = first.Close()
	s.Await("SELECT 1", "1")
}
