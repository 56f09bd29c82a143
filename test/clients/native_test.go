package clients

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/shell"
)

func openNative(t *testing.T, options clickhouse.Options) clickhouse.Conn {
	options.MaxOpenConns, options.MaxIdleConns = 1, 1
	conn, err := clickhouse.Open(&options)
	check(t, err)
	t.Cleanup(func() { check(t, conn.Close()) })
	return conn
}

func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if exception, ok := errors.AsType[*clickhouse.Exception](err); !ok || exception.Code != int32(code) {
		t.Errorf("want %s, got %v", code.Name(), err)
	}
}

// awaitQuiet returns once no other statement runs.
func awaitQuiet(s *servertest.Server) {
	for s.Run("SELECT count() FROM system.processes", "password", "sesame") != "1" {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestNativeQueries(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	conn := openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}, Auth: login})

	ids, err := ext.NewTable("ids", ext.Column("id", "UInt64"))
	check(t, err)
	check(t, errors.Join(ids.Append(uint64(3)), ids.Append(uint64(4))))
	var read, resultRows uint64
	rows, err := conn.Query(clickhouse.Context(ctx, clickhouse.WithExternalTable(ids),
		clickhouse.WithProgress(func(p *clickhouse.Progress) { read += p.Rows }),
		clickhouse.WithProfileInfo(func(p *clickhouse.ProfileInfo) { resultRows = p.Rows }),
	), "SELECT number % 2 AS odd, sum(number) FROM numbers(1000) WHERE number IN ids GROUP BY odd WITH TOTALS")
	check(t, err)
	for rows.Next() { // the totals come after the rows
	}
	var odd uint8
	var total uint64
	if check(t, errors.Join(rows.Err(), rows.Totals(&odd, &total), rows.Close())); total != 7 || read < 1000 || resultRows != 2 {
		t.Errorf("totals %d, progress %d rows, profile %d rows", total, read, resultRows)
	}

	var text string
	if check(t, conn.QueryRow(ctx, "SELECT {text:String}", clickhouse.Named("text", "it's é")).Scan(&text)); text != "it's é" {
		t.Errorf("the parameter came back as %q", text)
	}
	check(t, errors.Join(conn.Exec(ctx, "CREATE DATABASE other"), conn.Exec(ctx, "USE other")))
	if check(t, conn.QueryRow(ctx, "SELECT currentDatabase()").Scan(&text)); text != "other" {
		t.Errorf("after USE the database is %s", text)
	}
	wantCode(t, conn.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"nope": 1})), "SELECT 1"), fault.UnknownSetting)
	wantCode(t, conn.Exec(ctx, "INSERT INTO FUNCTION file('a.csv', CSV, 'a Int8') FORMAT Native"), fault.NotImplemented)

	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if err := conn.Exec(brief, "SELECT sum(cityHash64(number)) FROM numbers(1000000000000)"); err == nil {
		t.Error("an endless query ended")
	}
	awaitQuiet(s)

	for code, auth := range map[fault.Code]clickhouse.Auth{
		fault.AuthenticationFailed: {Password: "wrong"}, fault.UnknownDatabase: {Password: "sesame", Database: "nope"},
	} {
		wantCode(t, openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}, Auth: auth}).Ping(ctx), code)
	}
}

func TestNativeInsertOfDocuments(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	conn := openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}, Auth: login})
	check(t, conn.Exec(ctx, "CREATE TABLE logs (id UInt64) ENGINE = MergeTree ORDER BY id SETTINGS enable_dynamic_columns = 1"))
	for id := range uint64(2) { // the second finds columns that the first made
		batch, err := conn.PrepareBatch(ctx, "INSERT INTO logs")
		check(t, err)
		check(t, errors.Join(batch.Append(id, `{"request": {"path": "/a"}}`), batch.Send()))
	}
	s.Expect("SELECT id, request.path FROM logs ORDER BY id", "0\t/a\n1\t/a", "password", "sesame")
}

func TestChGo(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	dial := func() *ch.Client {
		client, err := ch.Dial(ctx, ch.Options{Address: s.TCPAddress(), Password: "sesame", Compression: ch.CompressionLZ4})
		check(t, err)
		t.Cleanup(func() { _ = client.Close() }) // a failed query has closed it
		return client
	}
	const blocks, blockRows = 4, 200_000 // so that a block spans frames
	ids, events := make(proto.ColUInt64, blockRows), 0
	insert := func(client *ch.Client, table string, end error) error {
		sent := 0
		return client.Do(ctx, ch.Query{
			Body: "INSERT INTO " + table + " VALUES", Input: proto.Input{{Name: "id", Data: &ids}},
			OnProfileEvents: func(context.Context, []ch.ProfileEvent) error { events++; return nil },
			OnInput: func(context.Context) error {
				if sent++; sent == blocks {
					ids = ids[:0]
					return end
				}
				return nil
			},
		})
	}
	client := dial()
	check(t, client.Ping(ctx))
	check(t, client.Do(ctx, ch.Query{Body: "CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id"}))
	if check(t, insert(client, "t", io.EOF)); events != blocks+1 {
		t.Errorf("%d blocks and the empty one got %d ProfileEvents", blocks, events)
	}
	if ids = ids[:blockRows]; insert(dial(), "t", errors.New("the source broke")) == nil {
		t.Error("an insert that broke off succeeded")
	}
	awaitQuiet(s)
	if ids = ids[:blockRows]; !ch.IsErr(insert(dial(), "missing", io.EOF), proto.ErrUnknownTable) {
		t.Error("an insert into a missing table did not say so")
	}

	var result proto.ColUInt64
	count := 0
	check(t, client.Do(ctx, ch.Query{
		Body: "SELECT id FROM t WHERE id < {most:UInt8}", Parameters: ch.Parameters(map[string]any{"most": 1}),
		Settings: []ch.Setting{{Key: "unknown_and_unimportant", Value: "1"}}, Result: proto.Results{{Name: "id", Data: &result}},
		OnResult: func(context.Context, proto.Block) error { count += result.Rows(); return nil },
	}))
	if count != blocks*blockRows {
		t.Errorf("the table has %d rows", count)
	}
}

func TestPythonDriver(t *testing.T) {
	const python = "/usr/bin/python3" // the one that sees Debian's packages
	if err := exec.CommandContext(t.Context(), python, "-c", "import clickhouse_driver").Run(); err != nil && os.Getenv("ESKER_TEST_REQUIRE_TOOLS") == "" {
		t.Skipf("needs python3-clickhouse-driver: %v", err)
	}
	host, port, err := net.SplitHostPort(startServer(t).TCPAddress())
	check(t, err)
	if output, err := exec.CommandContext(t.Context(), python, "python/driver.py", host, port, "sesame").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestNativeLoginOfACreatedUser(t *testing.T) {
	s := startServer(t)
	s.Run("CREATE USER ana IDENTIFIED BY 'her own'", "password", login.Password)
	open := func(password string) clickhouse.Conn {
		return openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}, Auth: clickhouse.Auth{Username: "ana", Password: password}})
	}
	if open(login.Password).Ping(t.Context()) == nil {
		t.Error("another user's password got in")
	}
	conn, user := open("her own"), ""
	if check(t, conn.QueryRow(t.Context(), "SELECT currentUser()").Scan(&user)); user != "ana" {
		t.Errorf("the user is %q", user)
	}
	s.Run("DROP USER ana", "password", login.Password)
	if conn.Exec(t.Context(), "SELECT 1") == nil {
		t.Error("the connection outlived its user")
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, which names 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	config := server.Config{TCPListen: "127.0.0.1:0", TLSCert: filepath.Join(t.TempDir(), "cert"), TLSKey: filepath.Join(t.TempDir(), "key")}
	check(t, os.WriteFile(config.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	check(t, os.WriteFile(config.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	s, trust := servertest.Start(t, config), &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())

	check(t, openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}, TLS: trust}).Ping(t.Context()))
	if openNative(t, clickhouse.Options{Addr: []string{s.TCPAddress()}}).Ping(t.Context()) == nil {
		t.Error("a client without TLS got in")
	}
	session, err := shell.Connect(t.Context(), shell.Options{URL: s.URL, CAFile: config.TLSCert, User: "default", Database: "default"})
	check(t, err)
	session.Close()
}

func TestTakenPort(t *testing.T) {
	config := server.Config{TCPListen: startServer(t).TCPAddress(), TCPOptional: true}
	if s := servertest.Start(t, config); s.TCPAddress() != "" || s.Run("SELECT 1") != "1" {
		t.Error("a server did not go on without its optional port")
	}
	config.TCPOptional, config.Listen, config.Store = false, "127.0.0.1:0", t.TempDir()
	if _, err := server.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), config.TCPListen) {
		t.Errorf("a port that was asked for is taken: %v", err)
	}
}

func TestNativeConnectionsAreLimited(t *testing.T) {
	s := servertest.Start(t, server.Config{TCPListen: "127.0.0.1:0", MaxConnections: 1, ClientTimeout: time.Second})
	s.Run("CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n")
	options := clickhouse.Options{Addr: []string{s.TCPAddress()}}
	batch, err := openNative(t, options).PrepareBatch(t.Context(), "INSERT INTO t")
	check(t, err)
	wantCode(t, openNative(t, options).Ping(t.Context()), fault.NoFreeConnection)
	s.Await("SELECT count() FROM system.query_log WHERE exception LIKE '%--client-timeout%' AND query_kind = 'Insert'", "1")
	check(t, batch.Abort())
}
