package clients

import (
	"context"
	"math/big"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

const createTable = `CREATE OR REPLACE TABLE t (id UInt64, small Int8, wide Int128, ratio Float64, yes Bool, price Decimal(18, 4), name String,
	code FixedString(2), tag LowCardinality(String), maybe Nullable(Int32), day Date, moment DateTime64(3, 'UTC'), state Enum8('on' = 1, 'off' = 2),
	uid UUID, ip IPv4, list Array(Array(Int16)), labels Map(LowCardinality(String), UInt8), derived UInt64 MATERIALIZED id * 2)
	ENGINE = MergeTree ORDER BY id`

const awkward = "it's \"é\" \\ \t\n"

func row(id uint64) []any {
	return []any{
		id, int8(-8), new(big.Int).Lsh(big.NewInt(-3), 100), 0.25, true, decimal.New(123456, -4), awkward, "ab", "tag", (*int32)(nil),
		time.Date(2025, 3, 25, 0, 0, 0, 0, time.UTC), time.Date(2025, 3, 25, 1, 2, 3, 4e6, time.UTC), "off",
		uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"), net.IP{10, 0, 0, 1}, [][]int16{{1, -2}, {}}, map[string]uint8{"k": 7},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t *testing.T) *servertest.Server {
	return servertest.Start(t, server.Config{Password: "sesame", TCPListen: "127.0.0.1:0"})
}

var login = clickhouse.Auth{Database: "default", Username: "default", Password: "sesame"}

func eachTransport(t *testing.T, test func(*testing.T, *clickhouse.Options)) {
	s := startServer(t)
	for protocol, address := range map[clickhouse.Protocol]string{clickhouse.HTTP: strings.TrimPrefix(s.URL, "http://"), clickhouse.Native: s.TCPAddress()} {
		methods := []clickhouse.CompressionMethod{clickhouse.CompressionNone, clickhouse.CompressionLZ4, clickhouse.CompressionZSTD}
		if protocol == clickhouse.HTTP {
			methods = append(methods, clickhouse.CompressionGZIP)
		}
		for _, method := range methods {
			t.Run(protocol.String()+"/"+method.String(), func(t *testing.T) {
				test(t, &clickhouse.Options{
					Protocol: protocol, Addr: []string{address}, Compression: &clickhouse.Compression{Method: method, Level: 1}, Auth: login,
				})
			})
		}
	}
}

// failsLate fails after more rows than the server holds back.
const failsLate = "SELECT cityHash64(number) + throwIf(number = 900000, 'too far') FROM numbers(1000000)"

func TestGoClient(t *testing.T) {
	eachTransport(t, func(t *testing.T, options *clickhouse.Options) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		conn, err := clickhouse.Open(options)
		check(t, err)
		defer func() { check(t, conn.Close()) }()
		check(t, conn.Ping(ctx))
		check(t, conn.Exec(ctx, createTable))
		batch, err := conn.PrepareBatch(ctx, "INSERT INTO t")
		check(t, err)
		for id := range uint64(2000) {
			check(t, batch.Append(row(id)...))
		}
		check(t, batch.Send())
		check(t, conn.Exec(clickhouse.Context(ctx, clickhouse.WithAsync(true)), "INSERT INTO t (id, name) VALUES (?, ?)", 5000, awkward))

		want := row(1999)
		places := make([]any, len(want))
		for i, value := range want {
			places[i] = reflect.New(reflect.TypeOf(value)).Interface()
		}
		named := clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"ids": "[1999]", "table": "t"}))
		check(t, conn.QueryRow(named, "SELECT * FROM {table:Identifier} WHERE id IN {ids:Array(UInt64)}").Scan(places...))
		for i, place := range places {
			if got := reflect.ValueOf(place).Elem().Interface(); !reflect.DeepEqual(got, want[i]) {
				t.Errorf("column %d: got %#v, want %#v", i+1, got, want[i])
			}
		}
		var count uint64
		if check(t, conn.QueryRow(ctx, "SELECT count() FROM t WHERE name = ?", awkward).Scan(&count)); count != 2001 {
			t.Errorf("counted %d rows", count)
		}

		if err := conn.Exec(ctx, "SELECT * FROM missing"); err == nil || !strings.Contains(err.Error(), "missing does not exist") {
			t.Errorf("a missing table: %v", err)
		}
		rows, err := conn.Query(ctx, failsLate)
		check(t, err)
		for count = 0; rows.Next(); count++ { // it only counts
		}
		if err := rows.Err(); count == 0 || err == nil || !strings.Contains(err.Error(), "too far") {
			t.Errorf("a failure after %d rows: %v", count, err)
		}
	})
}

func TestDatabaseSQL(t *testing.T) {
	eachTransport(t, func(t *testing.T, options *clickhouse.Options) {
		db, ctx := clickhouse.OpenDB(options), t.Context()
		defer func() { check(t, db.Close()) }()
		check(t, db.PingContext(ctx))
		_, err := db.ExecContext(ctx, createTable)
		check(t, err)
		tx, err := db.BeginTx(ctx, nil)
		check(t, err)
		insert, err := tx.PrepareContext(ctx, "INSERT INTO t")
		check(t, err)
		for id := range uint64(100) {
			_, err = insert.ExecContext(ctx, row(id)...)
			check(t, err)
		}
		check(t, tx.Commit())
		var total uint64
		check(t, db.QueryRowContext(ctx, "SELECT sum(derived) FROM t WHERE tag = {tag:String}", clickhouse.Named("tag", "tag")).Scan(&total))
		if total != 9900 {
			t.Errorf("the sum is %d", total)
		}
		if err := db.QueryRowContext(ctx, "SELECT nope FROM t").Scan(&total); err == nil || !strings.Contains(err.Error(), "nope") {
			t.Errorf("a missing column: %v", err)
		}
	})
}
