package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/httpapi"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

type answer struct {
	status int
	header http.Header
	body   string
	err    error // from reading the body
}

// send makes a request with headers given as names and values in turn. It undoes no compression.
func send(t *testing.T, method, target string, body io.Reader, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, target, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept-Encoding", "identity")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(content), err}
}

func withQuery(s *servertest.Server, query string) string {
	return s.URL + "/?query=" + url.QueryEscape(query)
}

func eventually(t *testing.T, s *servertest.Server, query, want string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); s.Run(query) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never gave %s", query, want)
		}
	}
}

func TestStatusesAndErrorBodies(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	for target, want := range map[string]string{
		s.URL:                                      "200 Ok.\n",
		s.URL + "/ping":                            "200 Ok.\n",
		s.URL + "/?query=SELECT+1;":                "200 1\n",
		withQuery(s, "SELECT 1 +"):                 "400 Code: 62. DB::Exception: ",
		withQuery(s, "SELECT * FROM nowhere"):      "404 Code: 60. DB::Exception: Table default.nowhere does not exist. (UNKNOWN_TABLE) (version ",
		withQuery(s, "SELECT 1") + "&database=no":  "404 Code: 81.",
		withQuery(s, "SELECT 1") + "&max_thread=1": "404 Code: 115.",
		withQuery(s, "CREATE DATABASE d"):          "500 Code: 164.",
		withQuery(s, "SELECT count() FROM system.numbers SETTINGS max_execution_time = 0.01"): "408 Code: 159.",
		withQuery(s, "SELECT {n:UInt8} + 1 AS m") + "&param_n=2&default_format=CSVWithNames":  "200 \"m\"\n3\n",
	} {
		if got := send(t, http.MethodGet, target, nil); !strings.HasPrefix(fmt.Sprint(got.status, " ", got.body), want) {
			t.Errorf("%s: got %d %q, want %q", target, got.status, got.body, want)
		}
	}
	s.Refuse("SELECT '"+strings.Repeat("x", 1<<20)+"'", fault.SyntaxError, "max_query_size")
}

func TestHeaders(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
	written := send(t, http.MethodPost, withQuery(s, "INSERT INTO t FORMAT CSV")+"&query_id=mine", strings.NewReader("1\n2\n"))
	var summary map[string]string
	if err := json.Unmarshal([]byte(written.header.Get("X-ClickHouse-Summary")), &summary); err != nil || summary["written_rows"] != "2" {
		t.Errorf("summary %v, %v", summary, err)
	}
	if written.header.Get("X-Esker-Commit") != "2" || written.header.Get("X-ClickHouse-Query-Id") != "mine" {
		t.Errorf("headers %v", written.header)
	}
	read := send(t, http.MethodPost, s.URL, strings.NewReader("SELECT sum(n) AS s FROM t"), "X-ClickHouse-Format", "JSONEachRow")
	if read.body != "{\"s\":3}\n" || read.header.Get("X-ClickHouse-Format") != "JSONEachRow" || read.header.Get("X-ClickHouse-Timezone") != "UTC" {
		t.Errorf("got %q with %v", read.body, read.header)
	}
}

func TestLogin(t *testing.T) {
	s := servertest.Start(t, server.Config{Password: "open sesame"})
	target := withQuery(s, "SELECT 1")
	withBasic := strings.Replace(target, "//", "//default:open%20sesame@", 1)
	for want, answers := range map[int][]answer{
		http.StatusOK: {
			send(t, http.MethodGet, withBasic, nil), send(t, http.MethodGet, target+"&password=open+sesame", nil),
			send(t, http.MethodGet, target, nil, "X-ClickHouse-User", "default", "X-ClickHouse-Key", "open sesame"),
		},
		http.StatusUnauthorized: {send(t, http.MethodGet, target, nil)},
		http.StatusForbidden:    {send(t, http.MethodGet, target+"&password=guess", nil), send(t, http.MethodGet, withBasic+"&user=default", nil)},
	} {
		for i, got := range answers {
			if got.status != want {
				t.Errorf("request %d: got %d %q, want %d", i, got.status, got.body, want)
			}
		}
	}
}

func TestABrowserIsNotAskedToRememberALogin(t *testing.T) {
	target := withQuery(servertest.Start(t, server.Config{Password: "open sesame"}), "SELECT 1")
	for agent, challenged := range map[string]bool{"curl/8.5.0": true, "Mozilla/5.0 (X11; Linux x86_64)": false} {
		if got := send(t, http.MethodGet, target, nil, "User-Agent", agent); (got.header.Get("WWW-Authenticate") != "") != challenged {
			t.Errorf("%s got the headers %v", agent, got.header)
		}
	}
}

func TestLoginOfACreatedUser(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE USER ana IDENTIFIED BY 'open sesame'")
	target := withQuery(s, "SELECT currentUser()")
	for i, got := range []answer{
		send(t, http.MethodGet, strings.Replace(target, "//", "//ana:open%20sesame@", 1), nil),
		send(t, http.MethodGet, target+"&user=ana&password=open+sesame", nil),
		send(t, http.MethodGet, target, nil, "X-ClickHouse-User", "ana", "X-ClickHouse-Key", "open sesame"),
	} {
		if got.body != "ana\n" {
			t.Errorf("form %d: got %d %q", i, got.status, got.body)
		}
	}
	for _, statement := range []string{"CREATE USER bo", "DROP USER ana", "GRANT ALL ON *.* TO ana", "SET DEFAULT ROLE NONE TO ana"} {
		if got := send(t, http.MethodGet, withQuery(s, statement), nil); got.header.Get("X-ClickHouse-Exception-Code") != "164" {
			t.Errorf("GET of %s: %d %q", statement, got.status, got.body)
		}
	}
}

func TestWithoutAPasswordOnlyThisMachinesPagesGetIn(t *testing.T) {
	guarded := httpapi.LocalOnly(http.HandlerFunc(httpapi.Ping))
	for _, c := range []struct {
		target, headers string
		allowed         bool
	}{
		{"127.0.0.1:8123/?query=1", "", true},
		{"[::1]:8123/?query=1", "Origin http://[::1]:8123 Sec-Fetch-Site same-origin", true},
		{"LocalHost/?query=1", "Sec-Fetch-Site none", true},
		{"localhost:8123/ui", "Sec-Fetch-Site cross-site Sec-Fetch-Dest document", true},
		{"localhost:8123/?query=1", "Sec-Fetch-Site cross-site Sec-Fetch-Dest document", false},
		{"localhost:8123/?query=1", "Sec-Fetch-Site same-site Sec-Fetch-Dest image", false},
		{"localhost:8123/", "Origin http://localhost:3000", false},
		{"localhost:8123/", "Origin null", false},
		{"rebound.test:8123/", "Origin http://rebound.test:8123 Sec-Fetch-Site same-origin", false},
		{"127.0.0.1.rebound.test/", "", false},
	} {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.target, nil), httptest.NewRecorder()
		for header := range slices.Chunk(strings.Fields(c.headers), 2) {
			request.Header.Set(header[0], header[1])
		}
		if guarded.ServeHTTP(reply, request); (reply.Code == http.StatusOK) != c.allowed {
			t.Errorf("%s with %s: got %d", c.target, c.headers, reply.Code)
		}
	}
	for password, want := range map[string]int{"": http.StatusForbidden, "secret": http.StatusOK} {
		s := servertest.Start(t, server.Config{Password: password})
		if got := send(t, http.MethodPost, s.URL, strings.NewReader("SELECT 1"), "Origin", "https://other.test", "X-ClickHouse-Key", password); got.status != want {
			t.Errorf("with the password %q, another origin got %d", password, got.status)
		}
	}
}

func TestSessionsAndKill(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE DATABASE d")
	s.Run("USE d", "session_id", "a")
	s.Run("SET session_timezone = 'Asia/Tokyo', param_n = 7", "session_id", "a")
	s.Expect("SELECT currentDatabase(), timezone(), {n:UInt8}", "d\tAsia/Tokyo\t7", "session_id", "a")
	s.Expect("SELECT currentDatabase(), timezone()", "default\tUTC", "session_id", "b")
	if _, err := s.Try(t.Context(), "SELECT 1", "session_id", "c", "session_check", "1"); !fault.Is(err, fault.SessionNotFound) {
		t.Errorf("an unknown session: %v", err)
	}
	ended := make(chan error)
	go func() {
		_, err := s.Try(t.Context(), "SELECT count() FROM system.numbers", "session_id", "a", "query_id", "endless")
		ended <- err
	}()
	eventually(t, s, "SELECT count() FROM system.processes WHERE query_id = 'endless'", "1")
	if _, err := s.Try(t.Context(), "SELECT 1", "session_id", "a"); !fault.Is(err, fault.SessionIsLocked) {
		t.Errorf("a busy session: %v", err)
	}
	s.Expect("KILL QUERY WHERE query_id = 'endless' SYNC", "finished\tendless\tdefault\tSELECT count() FROM system.numbers")
	if err := <-ended; !fault.Is(err, fault.QueryWasCancelled) {
		t.Errorf("a killed query: %v", err)
	}
	s.Expect("SELECT exception_code FROM system.query_log WHERE query_id = 'endless' AND type != 'QueryStart'", "394")
}

func TestAQueryEndsWhenItsClientLeaves(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = s.Try(ctx, "SELECT count() FROM system.numbers", "query_id", "endless") }()
	eventually(t, s, "SELECT count() FROM system.processes WHERE query_id = 'endless'", "1")
	leave()
	eventually(t, s, "SELECT count() FROM system.processes WHERE query_id = 'endless'", "0")
}

func TestFailureInMidStream(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	target := withQuery(s, "SELECT number, throwIf(number = 900000) FROM system.numbers")
	got := send(t, http.MethodGet, target, nil)
	tag := got.header.Get("X-ClickHouse-Exception-Tag")
	_, trailer, _ := strings.Cut(got.body, "\r\n__exception__\r\n"+tag+"\r\n")
	message, _, _ := strings.Cut(trailer, "\n")
	if got.status != http.StatusOK || got.err == nil || len(tag) != 16 || !strings.HasPrefix(message, "Code: 395.") ||
		trailer != fmt.Sprintf("%s\n%d %s\r\n__exception__\r\n", message, len(message)+1, tag) {
		t.Errorf("got status %d, %v, and the trailer %q", got.status, got.err, trailer)
	}
	if got := send(t, http.MethodGet, target+"&wait_end_of_query=1", nil); got.status != http.StatusInternalServerError {
		t.Errorf("held back: got status %d", got.status)
	}
	whole := send(t, http.MethodGet, withQuery(s, "SELECT number FROM numbers(500000)")+"&wait_end_of_query=1", nil)
	if whole.err != nil || strings.Count(whole.body, "\n") != 500000 || !strings.HasSuffix(whole.body, "\n499999\n") {
		t.Errorf("held back: got %d bytes, %v", len(whole.body), whole.err)
	}
}

func TestCompressionOfBothKinds(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	var request bytes.Buffer
	zipper := gzip.NewWriter(&request)
	framer := compression.NewFrameWriter(zipper, "ZSTD")
	if _, err := io.WriteString(framer, "SELECT 'twice'"); err != nil || framer.Close() != nil || zipper.Close() != nil {
		t.Fatal("cannot compress")
	}
	got := send(t, http.MethodPost, s.URL+"/?compress=1&decompress=1", &request, "Content-Encoding", "gzip", "Accept-Encoding", "zstd;q=0, gzip")
	unzipped, err := gzip.NewReader(strings.NewReader(got.body))
	if err != nil {
		t.Fatalf("%q: %v", got.body, err)
	}
	if text, err := io.ReadAll(compression.NewFrameReader(unzipped)); err != nil || string(text) != "twice\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestFormWithATable(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("ids", "ids")
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(file, "2\n5\n")
	_ = form.WriteField("param_k", "10")
	_ = form.WriteField("query", "SELECT sum(number) * {k:UInt8} FROM numbers(9) WHERE number IN ids")
	_ = form.Close()
	if got := send(t, http.MethodPost, s.URL+"/?ids_structure=id+UInt64", &body, "Content-Type", form.FormDataContentType()); got.body != "70\n" {
		t.Errorf("got %q", got.body)
	}
}

// A client that dies in mid-body must insert nothing, even if it dies exactly between two rows.
func TestABodyCutShortInsertsNothing(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	s.Run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
	rows := strings.Repeat("1\n", 2<<20)
	for _, framing := range []string{"Content-Length: 9999999\r\n\r\n" + rows, fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(rows), rows)} {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(connection, "POST /?query=INSERT+INTO+t+FORMAT+CSV HTTP/1.1\r\nHost: localhost\r\n"+framing)
		_ = connection.(*net.TCPConn).CloseWrite()
		if reply, _ := io.ReadAll(connection); !bytes.Contains(reply, []byte("DB::Exception")) {
			t.Errorf("got %.200q", reply)
		}
		_ = connection.Close()
	}
	s.Expect("SELECT count() FROM t", "0")
}
