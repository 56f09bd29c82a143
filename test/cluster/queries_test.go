//go:build unix

package cluster

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// queries returns statements over t whose answers do not depend on the order of its rows.
func queries() []string {
	all := []string{
		"SELECT count(), sum(k), uniqExact(s), uniq(s), min(s), argMax(s, k), quantileExact(0.3)(k) FROM t",
		"SELECT uniqExact(s) FROM t",
		"SELECT uniqExact(n, g) FROM t",
		"SELECT count(), max(k) FROM t WHERE s = '5'",
		"SELECT s, count() c FROM t GROUP BY s HAVING c > 1 ORDER BY c DESC, s LIMIT 3, 5",
		"SELECT count(), sum(c * c) FROM (SELECT k, s, n, count() c FROM t GROUP BY k, s, n)",
		"SELECT g, n, count() FROM t GROUP BY CUBE(g, n) ORDER BY 1, 2, 3",
		"SELECT g, uniqExact(s) FROM t GROUP BY g WITH TOTALS ORDER BY g",
		"SELECT DISTINCT g, n FROM t ORDER BY g, n",
		"SELECT uniqExact(k) FROM (SELECT k FROM t LIMIT 70000 OFFSET 9)",
		"SELECT count() FROM (SELECT g FROM t LIMIT 2, 3 BY g)",
		"SELECT count() FROM (SELECT g FROM t ORDER BY g LIMIT 2 WITH TIES)",
		"SELECT * FROM t WHERE g = 3 ORDER BY s DESC, k LIMIT 4 FORMAT JSONCompact",
		"SELECT sum(x) FROM t ARRAY JOIN [k, g] AS x WHERE k IN (SELECT k * 3 FROM t WHERE g = 1)",
		"SELECT max(r) FROM (SELECT row_number() OVER (PARTITION BY g ORDER BY k) r FROM t)",
		"SELECT count() FROM (SELECT k FROM t UNION ALL SELECT g FROM t EXCEPT SELECT k * 2 FROM t)",
	}
	for _, join := range []string{"INNER", "LEFT", "RIGHT", "FULL", "INNER ANY", "LEFT ANY", "RIGHT ANY", "LEFT SEMI", "LEFT ANTI", "RIGHT SEMI", "RIGHT ANTI"} {
		all = append(all, "SELECT count(), sum(r.k) FROM t "+join+" JOIN (SELECT k * 2 AS k FROM t WHERE k < 20) r ON t.g = r.k")
	}
	return all
}

func loadTable(c servertest.Client) {
	c.Run("CREATE TABLE t (k UInt64, g UInt64, n Nullable(UInt8), s String) ENGINE = MergeTree ORDER BY k")
	for part := range 2 {
		c.Run(fmt.Sprintf("INSERT INTO t SELECT number, number %% 7, nullIf(number %% 3, 0), toString(cityHash64(number %% 90000)) FROM numbers(%d, 60000)", part*60000))
	}
	c.Run("DELETE FROM t WHERE k % 11 = 5")
}

var statistics = regexp.MustCompile(`(?s)"statistics".*`)

func TestACluster(t *testing.T) {
	c := Start(t)
	first, second := c.Coordinator(), c.Coordinator()
	workers := []*Node{c.Worker(), c.Worker(), c.Worker()}
	first.AwaitWorkers(3)
	loadTable(first.Client)
	sum := func(metric string) (total float64) {
		for _, worker := range workers {
			total += worker.Metric(metric)
		}
		return total
	}

	t.Run("answers as one process does", func(t *testing.T) {
		alone := servertest.Start(t, server.Config{})
		loadTable(alone.Client)
		for _, query := range queries() {
			want := statistics.ReplaceAllString(alone.Run(query), "")
			for _, setting := range [][]string{{"distributed_group_by", "parts"}, {"distributed_group_by", "keys"}, {"distributed_join_bytes", "1"}} {
				sent := first.Metric("esker_jobs_sent_total")
				got := statistics.ReplaceAllString(first.Run(query, append(setting, "distributed_min_rows", "1000")...), "")
				if got != want || first.Metric("esker_jobs_sent_total") < sent+2 {
					t.Errorf("%s\nwith %v was not divided, or gave\n%s\nand not\n%s", query, setting, got, want)
				}
			}
		}
	})

	t.Run("divides by keys only where a sample has many groups", func(t *testing.T) {
		first.Run("CREATE TABLE wide ENGINE = MergeTree ORDER BY tuple() AS SELECT number AS n FROM numbers(1100000)")
		for groups, want := range map[string]string{"7": "1100000", "1000000": "3300000"} { // each of three workers reads every row
			first.Expect("SELECT count() FROM (SELECT sum(n) FROM wide GROUP BY n % "+groups+")", groups, "query_id", groups)
			first.Expect("SELECT max(read_rows) FROM system.query_log WHERE query_id = '"+groups+"'", want)
		}
	})

	t.Run("reports the workers' progress", func(t *testing.T) {
		first.Run("SELECT max(s) FROM t", "distributed_min_rows", "1000", "query_id", "counted")
		if got := first.Run("SELECT max(read_rows) FROM system.query_log WHERE query_id = 'counted'"); got != "109091" {
			t.Errorf("read %s rows", got)
		}
	})

	t.Run("binds a user on every coordinator and worker", func(t *testing.T) {
		for _, statement := range []string{"CREATE USER u", "GRANT SELECT ON t TO u", "CREATE ROW POLICY p ON t USING g = 3 TO u"} {
			first.Run(statement)
		}
		user := servertest.Client{T: t, URL: strings.Replace(second.URL, "//", "//u@", 1)}
		second.AwaitWorkers(3)
		sent := second.Metric("esker_jobs_sent_total")
		user.Expect("SELECT count(), uniqExact(s) FROM t WHERE NOT throwIf(g != 3) SETTINGS distributed_min_rows = 0", first.Run("SELECT count(), uniqExact(s) FROM t WHERE g = 3"))
		if second.Metric("esker_jobs_sent_total") == sent {
			t.Error("no worker took part")
		}
		first.Run("REVOKE SELECT ON t FROM u")
		user.Refuse("SELECT count() FROM t", fault.AccessDenied)
	})

	t.Run("keeps an error's code", func(t *testing.T) {
		servertest.Client{T: t, URL: first.URL}.Refuse("SELECT sum(intDiv(1, k - 70000)) FROM t SETTINGS distributed_min_rows = 0", fault.IllegalDivision)
	})

	t.Run("cancels fragments with their query", func(t *testing.T) {
		failed := make(chan error)
		go func() {
			_, err := first.Try(t.Context(), "SELECT sum(sleep(0.5) + x) FROM t ARRAY JOIN range(200) AS x SETTINGS distributed_min_rows = 0", "query_id", "slow")
			failed <- err
		}()
		Eventually(t, "fragments run", func() bool { return sum("esker_worker_jobs_running") > 1 })
		first.Run("KILL QUERY WHERE query_id = 'slow'")
		if err := <-failed; !fault.Is(err, fault.QueryWasCancelled) {
			t.Errorf("got %v", err)
		}
		Eventually(t, "no fragment runs", func() bool { return sum("esker_worker_jobs_running") == 0 })
	})

	t.Run("merges through the queue, once", func(t *testing.T) {
		first.Run("CREATE TABLE m (k UInt64) ENGINE = MergeTree ORDER BY k")
		first.Run("SYSTEM STOP MERGES m")
		for i := range 6 {
			[]*Node{first, second}[i%2].Run(fmt.Sprintf("INSERT INTO m VALUES (%d)", i))
		}
		const merges = "SELECT count() FROM system.jobs WHERE kind = 'merge' AND written_rows = 6 AND state = 'done' AND worker LIKE 'worker-%'"
		first.Run("SYSTEM START MERGES m")
		Eventually(t, "one coordinator has merged", func() bool {
			return first.Run("SELECT count() FROM system.parts WHERE table = 'm' AND active") == "1" &&
				strings.Count(first.Run(merges)+second.Run(merges), "0") == 1
		})
		if _, err := connect(t, c).Request("$JS.API.CONSUMER.INFO.esker_work.workers", nil, time.Minute); err != nil {
			t.Error(err)
		}
	})

	t.Run("announces commits", func(t *testing.T) {
		conn := connect(t, c)
		events, err := conn.SubscribeSync("esker.events.*.default.a%2Eb%20%2A%3E")
		if err != nil || conn.Flush() != nil {
			t.Fatal(err)
		}
		first.Run("CREATE TABLE `a.b *>` (k UInt64) ENGINE = UniqueMergeTree ORDER BY k UNIQUE KEY k")
		first.Run("INSERT INTO `a.b *>` VALUES (1), (2)")
		first.Run("DELETE FROM `a.b *>` WHERE k = 1")
		for _, want := range []string{"schema a.b *> 0 0", "upsert a.b *> 2 0", "delete a.b *> 0 1"} {
			message, err := events.NextMsg(time.Minute)
			var e map[string]any
			if err != nil || json.Unmarshal(message.Data, &e) != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%v %v %v %v", e["kind"], e["table"], e["rows_added"], e["rows_deleted"]); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		Eventually(t, "the others hear of the commit", func() bool {
			return second.Metric("esker_commit") == first.Metric("esker_commit") && workers[0].Metric("esker_commit") == first.Metric("esker_commit")
		})
	})

	t.Run("shows a write at once to a coordinator that hears no broadcast", func(t *testing.T) {
		deaf := c.Coordinator("--nats-prefix", "elsewhere")
		for i := range 5 {
			deaf.Run(fmt.Sprintf("CREATE OR REPLACE TABLE w (k UInt64, c%d UInt8 DEFAULT 1) ENGINE = MergeTree ORDER BY k", i))
			first.Run("INSERT INTO w (k) VALUES (1)")
			deaf.Expect("SELECT count() FROM w", "1")
			first.Expect(fmt.Sprintf("SELECT sum(c%d) FROM w", i), "1", "distributed_min_rows", "0")
		}
	})

	t.Run("lets an idle worker go", func(t *testing.T) {
		if code := c.Worker("--idle-exit", "2s").ExitCode(); code != 0 {
			t.Errorf("it ended with %d", code)
		}
	})
}

func connect(t *testing.T, c *Cluster) *nats.Conn {
	conn, err := nats.Connect(c.NATSURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestAWorkerJoinsTheEmbeddedNATS(t *testing.T) {
	store := t.TempDir()
	main, err := server.Start(t.Context(), server.Config{Store: store, Listen: "127.0.0.1:0", NATSListen: "secret@127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(main.Close)
	if conn, err := nats.Connect(main.NATSURL); err == nil {
		conn.Close()
		t.Error("NATS took a client without the token")
	}
	c := &Cluster{t: t, Store: store, NATSURL: strings.Replace(main.NATSURL, "//", "//secret@", 1)}
	worker, client := c.Worker(), &Node{&Process{Name: "serve"}, servertest.Client{T: t, URL: main.URL}}
	client.AwaitWorkers(2)
	loadTable(client.Client)
	before := worker.Metric("esker_worker_jobs_total")
	client.Expect("SELECT count(), uniqExact(k) FROM t", "109091\t109091", "distributed_min_rows", "1000")
	Eventually(t, "the worker has had a share", func() bool { return worker.Metric("esker_worker_jobs_total") > before })
}
