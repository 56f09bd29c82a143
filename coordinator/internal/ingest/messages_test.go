package ingest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

const triggerCounts = "SELECT runs, failures FROM system.triggers"

func TestMessagesLoadOnce(t *testing.T) {
	f := start(t)
	f.Run("CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY tuple()")
	f.Run("CREATE PIPE p AS INSERT INTO t SELECT * FROM nats('orders.>', 'JSONEachRow')")
	f.Await("SELECT last_error LIKE '%stream%' FROM system.pipes", "1")
	f.restart(func() {
		f.stream("ORDERS", "orders.>")
		f.publish("orders.a", `{"id":1}`, `{"id":1000}`, `{"id":2}`, `{"id":`, `{"id":3}`+"\n"+`{"id":4}`, `[{"id":5}]`, `{"id":6}`)
	})
	f.Await(counts, "5\t2\t0\t6")
	f.Expect("SELECT path, raw FROM system.pipe_errors", "ORDERS/2\t{\"id\":1000}\nORDERS/4\t{\"id\":")
	f.Expect("SELECT sum(id) FROM t", "21")
	f.Run("CREATE OR REPLACE TABLE t (id UInt16) ENGINE = MergeTree ORDER BY tuple()")
	f.Run("ALTER PIPE p RETRY")
	f.Await(counts, "6\t1\t0\t7")

	// Another stream of the same name starts again at 1.
	ok(t, f.js.DeleteStream(t.Context(), "ORDERS"))
	f.stream("ORDERS", "orders.>")
	f.publish("orders.b", `{"id":7}`)
	f.Await("SELECT sum(id) FROM t", "1007")
}

func TestMessagesOfOtherShapes(t *testing.T) {
	f := start(t)
	f.stream("S", "s.*")
	f.publish("s.csv", "a,b\n1,x", "a,b\n2,y\n", "b,a\nz,4")
	f.publish("s.json", `{"a":8}`)
	f.Run("CREATE PIPE p SETTINGS start_after = 1 AS INSERT INTO made SELECT a + 1 AS a, b FROM nats('s.csv', 'CSVWithNames')")
	f.Await("SELECT * FROM made ORDER BY a", "3\ty\n5\tz")
}

func TestChangeEvents(t *testing.T) {
	f := start(t)
	f.stream("CDC", "cdc.>")
	f.Run("CREATE TABLE t (id UInt64, price Decimal(10, 2), born Date, ver UInt64, gone UInt8) ENGINE = UniqueMergeTree(ver, gone) ORDER BY born UNIQUE KEY id")
	f.Run("CREATE PIPE p AS INSERT INTO t SELECT * FROM nats('cdc.>', 'Debezium')")
	event := func(op string, id, lsn int, price string) string {
		if op == "d" {
			return fmt.Sprintf(`{"before":{"id":%d,"price":null,"born":null},"after":null,"source":{"lsn":%d},"op":"d"}`, id, lsn)
		}
		return fmt.Sprintf(`{"before":null,"after":{"id":%d,"price":%q,"born":19800},"source":{"lsn":%d},"op":%q}`, id, price, lsn, op)
	}
	history := []string{event("r", 1, 10, "BNI="), event("c", 2, 11, "AQ=="), event("u", 1, 12, "/w=="), event("d", 2, 13, ""), "", "null", event("c", 3, 14, "9.50")}
	const want = "1\t-0.01\t2024-03-18\n3\t9.5\t2024-03-18"
	f.publish("cdc.t", history...)
	f.Await(counts, "7\t0\t0\t5")
	f.Expect("SELECT id, price, born FROM t ORDER BY id", want)
	f.publish("cdc.t", history[:2]...)
	f.Await(counts, "9\t0\t0\t7")
	f.Run("INSERT INTO t FORMAT Debezium " + event("u", 2, 12, "AQ=="))
	f.Expect("SELECT id, price, born FROM t ORDER BY id", want)
}

func (f *fixture) ask(subject, message string) string {
	reply, err := f.nats.Request(subject, []byte(message), 20*time.Second)
	ok(f.T, err)
	return strings.TrimSpace(reply.Header.Get("Nats-Service-Error") + " " + string(reply.Data))
}

func TestTriggersTakeValuesAndAnswer(t *testing.T) {
	f := start(t)
	f.Run("CREATE TRIGGER g ON NATS 'echo' AS SELECT {s:String} AS s, {a:Array(Nullable(String))} AS a, {m:Map(String, UInt8)} AS m, {n:UInt8} AS n")
	const values = `{"s":"x'); DROP TABLE t --\\N\t\n","a":["it's","]",null],"m":{"k'":1},"n":7}`
	if got := f.ask("echo", values); got != values {
		t.Errorf("got %s", got)
	}
	for message, code := range map[string]fault.Code{
		strings.Replace(values, "7", `"1 OR 1"`, 1): fault.BadQueryParameter, strings.Replace(values, "7", "null", 1): fault.BadQueryParameter,
		strings.Replace(values, "7", "263", 1): fault.BadQueryParameter, `{}`: fault.UnknownQueryParameter, `noise`: fault.IncorrectData,
	} {
		if got := f.ask("echo", message); !strings.HasPrefix(got, code.Name()+` {"error":`) {
			t.Errorf("%s gave %s", message, got)
		}
	}
	f.Expect(triggerCounts, "1\t5")
	f.Run("DROP TRIGGER g")
	f.Expect("SHOW TRIGGERS", "")
}

func TestTriggersRunOnceAndRetry(t *testing.T) {
	for _, kept := range []bool{false, true} {
		t.Run(fmt.Sprint("stream=", kept), func(t *testing.T) {
			f := start(t)
			if kept {
				f.stream("S", "add")
				f.publish("add", `{"id":999}`) // before the trigger's time
			}
			f.Run("CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id")
			f.Run("CREATE TRIGGER g ON NATS 'add' AS INSERT INTO t VALUES ({id:UInt64})")
			other := f.another()
			f.publish("add", `{"id":"bad"}`)
			for i := range 50 {
				f.publish("add", fmt.Sprintf(`{"id":%d}`, i))
			}
			other.Await(triggerCounts, "50\t1")
			f.Expect("SELECT count(), sum(id) FROM t", "50\t1225")
			f.Expect("SELECT raw FROM system.trigger_errors", `{"id":"bad"}`)

			f.Run("RENAME TABLE t TO away")
			f.publish("add", `{"id":50}`)
			f.Await("SELECT last_error LIKE '%does not exist%' FROM system.triggers", "1")
			f.Run("RENAME TABLE away TO t")
			f.Await("SELECT count() FROM t", "51")
		})
	}
}

func TestTriggersCatchUp(t *testing.T) {
	f := start(t)
	f.Run("CREATE TABLE t (id UInt64, n UInt64) ENGINE = MergeTree ORDER BY id UNIQUE KEY id")
	f.Run("INSERT INTO t VALUES (1, 0)")
	f.Run("CREATE TRIGGER g ON NATS 'bump' AS UPDATE t SET n = n + 1 WHERE id = {id:UInt64}")
	f.stream("S", "bump")
	for round := 1; round <= 3; round++ {
		f.restart(func() {
			for i := range 20 {
				f.publish("bump", fmt.Sprintf(`{"id":%d}`, i%2))
			}
		})
	}
	f.Await(triggerCounts, "60\t0")
	f.Expect("SELECT n FROM t", "30")
}

func TestLoopsAreStopped(t *testing.T) {
	f := start(t)
	for _, name := range []string{"a", "b", "c", "audit"} {
		f.Run("CREATE TABLE " + name + " (id UInt64) ENGINE = MergeTree ORDER BY id")
	}
	f.Run("CREATE TRIGGER ab ON NATS 'esker.events.insert.default.a' AS INSERT INTO b SELECT {commit:UInt64}")
	f.Run("CREATE TRIGGER ca ON NATS 'esker.events.*.default.c' AS INSERT INTO a SELECT 1")
	f.Run("CREATE TRIGGER log ON NATS 'esker.events.insert.default.a' AS INSERT INTO audit SELECT 1")
	f.Run("INSERT INTO a VALUES (1)")
	f.Await("SELECT count() FROM b", "1")
	f.Run("CREATE MATERIALIZED VIEW mv TO c AS SELECT id FROM b")
	f.Run("INSERT INTO a VALUES (2)")
	f.Await("SELECT state, last_error LIKE '%feeds itself%ca%' FROM system.triggers WHERE name = 'ab'", "stopped\t1")
	f.Await("SELECT count(), (SELECT count() FROM b) FROM audit", "2\t1")
}
