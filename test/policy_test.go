package test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// guilds starts a server where the manager of guild 1 holds every privilege on data, so that only the policy keeps it from guild 2.
func guilds(t *testing.T) (_ *servertest.Server, manager servertest.Client, beforePolicy string) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE TABLE daily (day UInt8, uid UInt8, guild UInt8, revenue UInt32, note String, PROJECTION by_day (SELECT day, sum(revenue) GROUP BY day), PROJECTION by_uid (SELECT * ORDER BY uid)) ORDER BY (day, guild) PARTITION BY day UNIQUE KEY (day, uid)
		CREATE TABLE totals (day UInt8, guild UInt8, revenue UInt64) ENGINE = SummingMergeTree ORDER BY (day, guild)
		CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT day, guild, sum(revenue) AS revenue FROM daily GROUP BY day, guild
		CREATE VIEW everything AS SELECT * FROM daily
		CREATE VIEW one_day AS SELECT * FROM daily WHERE day = {day:UInt8}
		CREATE DICTIONARY notes (uid UInt8, guild UInt8, note String) PRIMARY KEY uid SOURCE(CLICKHOUSE(TABLE 'everything')) LAYOUT(FLAT()) LIFETIME(0)
		CREATE TABLE spare AS daily
		INSERT INTO daily VALUES (1, 1, 1, 10, '1'), (1, 2, 2, 7000, 'hidden'), (2, 3, 2, 9000, 'hidden'), (3, 4, 1, 20, '2')
		CREATE ROLE guild1
		CREATE USER manager DEFAULT ROLE guild1
		GRANT SELECT, INSERT, ALTER, CREATE, DROP, TRUNCATE, OPTIMIZE, CHECK, dictGet ON *.* TO manager WITH GRANT OPTION`)
	beforePolicy = s.Run("SELECT max(commit) FROM system.commits")
	s.Run("CREATE ROW POLICY own ON daily USING guild = 1 TO guild1")
	return s, as(t, s, "manager", ""), beforePolicy
}

func TestAPolicyFiltersEveryRead(t *testing.T) {
	s, manager, before := guilds(t)
	manager.Expect("SELECT count(), min(guild), max(guild), max(revenue) FROM daily", "2\t1\t1\t20")
	manager.Expect("SELECT count() FROM daily", "2")
	manager.Expect("SELECT revenue FROM daily ORDER BY revenue DESC LIMIT 1", "20")
	manager.Expect("SELECT day, sum(revenue) FROM daily GROUP BY day ORDER BY day", "1\t10\n3\t20")
	for _, query := range statementsOf(`
		SELECT sum(revenue) FROM daily FINAL
		SELECT sum(revenue) FROM daily WHERE guild = 2 OR 1
		SELECT sum(revenue) FROM daily WHERE uid IN (1, 2, 3, 4)
		WITH 1 AS guild SELECT sum(revenue) FROM daily
		SELECT sum(revenue) FROM (SELECT 1 AS guild, revenue FROM daily)
		SELECT (SELECT sum(revenue) FROM daily)
		WITH d AS (SELECT * FROM daily) SELECT sum(revenue) FROM d
		SELECT sum(number) FROM numbers(10000) WHERE number IN (SELECT revenue FROM daily)
		SELECT 15 * countIf((1, 2, 2, 7000, 'hidden') NOT IN daily) * 2
		SELECT sum(d.revenue) FROM numbers(9) AS n RIGHT JOIN daily AS d ON d.uid = n.number
		SELECT sum((SELECT sum(revenue) FROM daily WHERE uid = n.number)) FROM numbers(9) AS n
		SELECT sum(revenue) FROM everything
		SELECT 20 + sum(revenue) FROM one_day(day = 1)
		SELECT sum(revenue) FROM view(SELECT * FROM daily)
		SELECT sum(revenue) FROM cluster('default', default.daily)
		SELECT sum(revenue) FROM daily SETTINGS additional_table_filters = {'daily': 'toUInt8(note) > 0'}
		SELECT sum(revenue) FROM daily PREWHERE toUInt8(note) > 0
		SELECT sum(revenue) FROM everything WHERE NOT throwIf(guild = 2)
		SELECT sum(revenue) FROM daily WHERE uid < 5 AND toUInt8(note) > 0 SETTINGS force_optimize_projection_name = 'by_uid'
		SELECT sum(revenue) FROM daily AS d JOIN numbers(9) AS n ON toUInt8(d.note) = n.number
		SELECT sum(revenue) FROM daily SETTINGS as_of_commit = ` + before + `
		SELECT sum(revenue) FROM (SELECT * FROM everything SETTINGS as_of_commit = ` + before + `)`) {
		manager.Expect(query, "30")
	}
	runLines(manager, `
		CREATE TABLE copied ORDER BY uid AS SELECT * FROM daily
		INSERT INTO spare SELECT * FROM daily
		CREATE DICTIONARY mine (uid UInt8, note String) PRIMARY KEY uid SOURCE(CLICKHOUSE(TABLE 'daily')) LAYOUT(FLAT()) LIFETIME(0)
		CREATE TABLE poke (uid UInt8) ORDER BY uid
		CREATE MATERIALIZED VIEW joined ORDER BY uid AS SELECT uid, revenue FROM poke JOIN daily USING uid`)
	s.Run("INSERT INTO poke VALUES (1), (2), (3), (4)")
	for _, table := range []string{"copied", "spare", "joined"} {
		s.Expect("SELECT sum(revenue) FROM "+table, "30")
	}
	s.Expect("SELECT count() FROM mine", "2")
	manager.Run("SET ROLE NONE", "session_id", "bare")
	manager.Expect("SELECT count() FROM daily", "0", "session_id", "bare")
	s.Expect("SELECT count() FROM daily", "4")
}

func TestAPolicyRefusesWhatItCannotFilter(t *testing.T) {
	s, manager, before := guilds(t)
	refuseLines(manager, fault.AccessDenied, `
		CREATE TABLE c CLONE AS daily
		CREATE TEMPORARY TABLE c CLONE AS daily
		CREATE TABLE c CLONE AS totals_mv
		ALTER TABLE spare ATTACH PARTITION 1 FROM daily
		ALTER TABLE spare REPLACE PARTITION 1 FROM daily
		ALTER TABLE daily MOVE PARTITION 1 TO TABLE spare
		RENAME TABLE daily TO free
		EXCHANGE TABLES spare AND daily
		RENAME DATABASE default TO free
		CREATE MATERIALIZED VIEW m ORDER BY uid AS SELECT uid, revenue FROM daily
		ALTER TABLE totals_mv MODIFY QUERY SELECT day, 1 AS guild, sum(revenue) AS revenue FROM daily GROUP BY day, guild
		DROP VIEW totals_mv
		UPDATE daily SET guild = 1 WHERE 1
		DELETE FROM daily WHERE toUInt8(note) = 0
		INSERT INTO daily (day, uid, guild) SETTINGS partial_update = 1 VALUES (1, 2, 1)
		ALTER TABLE daily MODIFY COLUMN note UInt8
		ALTER TABLE daily RENAME COLUMN guild TO was
		RESTORE TABLE daily TO COMMIT `+before+`
		TRUNCATE daily
		CHECK TABLE daily
		CREATE OR REPLACE VIEW daily AS SELECT 1
		EXPLAIN ESTIMATE SELECT * FROM daily WHERE revenue > 5000
		EXPLAIN indexes = 1 SELECT * FROM everything WHERE revenue > 5000
		SELECT * FROM totals
		SELECT * FROM totals_mv
		SELECT * FROM notes
		SELECT dictGet('notes', 'note', 2)
		SELECT * FROM system.commits
		SELECT * FROM system.merges
		SELECT * FROM system.pipe_errors
		GRANT SELECT ON daily TO guild1
		DROP ROW POLICY own ON daily`)
	manager.Run("EXPLAIN SELECT * FROM daily")

	runLines(s.Client, "CREATE ROW POLICY own ON totals USING guild = 1 TO guild1\nCREATE ROW POLICY own ON notes USING guild = 1 TO guild1")
	manager.Expect("SELECT (SELECT sum(revenue) FROM totals), (SELECT sum(revenue) FROM totals_mv), (SELECT sum(toUInt8(note)) FROM notes)", "30\t30\t3")
	manager.Refuse("SELECT dictGet('notes', 'note', 2)", fault.AccessDenied)
	s.Run("CREATE ROW POLICY OR REPLACE own ON notes USING 1 TO guild1")
	manager.Expect("SELECT dictGet('notes', 'note', 2)", "hidden")
}

func TestAPolicyHidesCountsAndOtherUsers(t *testing.T) {
	s, manager, _ := guilds(t)
	manager.Expect(`SELECT (SELECT count() FROM system.parts), (SELECT count() FROM system.parts_columns),
		(SELECT sum(data_compressed_bytes) FROM system.columns), (SELECT count(total_rows) FROM system.tables WHERE name IN ('daily', 'totals'))`, "0\t0\t0\t0")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, manager.URL, strings.NewReader("SELECT max(note) FROM daily WHERE revenue > 15"))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if body, _ := io.ReadAll(reply.Body); string(body) != "2\n" || !strings.Contains(reply.Header.Get("X-ClickHouse-Summary"), `"read_rows":"0","read_bytes":"0"`) {
		t.Errorf("got %q with %s", body, reply.Header.Get("X-ClickHouse-Summary"))
	}
	manager.Expect("SELECT count(), sum(read_rows + read_granules + total_rows_approx + bucket_reads) FROM system.query_log WHERE query LIKE 'SELECT max(note)%'", "1\t0")
	manager.Expect("SELECT DISTINCT user FROM system.query_log", "manager")

	ended := make(chan error)
	go func() {
		_, err := s.Try(t.Context(), "SELECT sum(sleep(0.1)) FROM system.numbers", "query_id", "theirs")
		ended <- err
	}()
	s.Await("SELECT count() FROM system.processes WHERE query_id = 'theirs'", "1")
	manager.Expect("SELECT DISTINCT user FROM system.processes", "manager")
	manager.Expect("KILL QUERY WHERE 1", "")
	manager.Refuse("KILL QUERY WHERE ('theirs' AS query_id) != ''", fault.AccessDenied)
	s.Run("KILL QUERY WHERE query_id = 'theirs'")
	if err := <-ended; !fault.Is(err, fault.QueryWasCancelled) {
		t.Errorf("the query ended with %v", err)
	}

	runLines(s.Client, "CREATE DATABASE payroll\nREVOKE ALL ON *.* FROM manager\nGRANT SELECT ON daily TO manager\nGRANT DROP ON dailyy TO manager\nCREATE TABLE dailyx AS daily")
	manager.Expect("SHOW TABLES", "daily")
	manager.Expect("SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema = 'default'", "daily")
	manager.Expect("SHOW DATABASES", "INFORMATION_SCHEMA\ndefault\ninformation_schema\nsystem")
	for _, statement := range []string{"DROP TABLE dailyy", "SHOW TABLES FROM payrol"} {
		if _, err := manager.Try(t.Context(), statement); err == nil || strings.Contains(err.Error(), "dailyx") || strings.Contains(err.Error(), "payroll") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestAPolicyIsOutOfItsUsersReach(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE TABLE staged (guild UInt8, name String) ORDER BY guild
		INSERT INTO staged VALUES (1, '1'), (2, 'hidden'), (3, '3'), (3, '3')
		CREATE TABLE managers (user String, guild UInt8) ORDER BY user
		INSERT INTO managers VALUES ('ana', 1), ('ana', 2), ('bo', 3)`)
	past := s.Run("SELECT max(commit) FROM system.commits")
	runLines(s.Client, `
		RENAME TABLE staged TO t
		DELETE FROM managers WHERE guild = 2
		CREATE USER ana, bo
		GRANT SELECT ON default.* TO ana, bo
		GRANT CREATE TEMPORARY TABLE ON *.* TO ana
		REVOKE SELECT ON managers FROM ana
		CREATE ROW POLICY mapped ON t USING guild IN (SELECT guild FROM managers WHERE user = currentUser()) TO ALL EXCEPT default`)
	ana, bo := as(t, s, "ana", ""), as(t, s, "bo", "")
	bo.Expect("SELECT DISTINCT guild FROM t", "3")
	ana.Refuse("SELECT * FROM managers", fault.AccessDenied)
	ana.Run("CREATE TEMPORARY TABLE managers AS SELECT 'ana' AS user, 2 AS guild", "session_id", "one")
	ana.Expect("SELECT guild FROM t", "1", "session_id", "one")
	ana.Expect("WITH managers AS (SELECT 'ana' AS user, 2 AS guild) SELECT guild FROM t", "1")
	ana.Expect("SELECT guild FROM t SETTINGS additional_table_filters = {'managers': '0'}", "1")
	ana.Expect("SELECT guild FROM staged SETTINGS as_of_commit = "+past, "1")

	runLines(s.Client, "CREATE ROW POLICY more ON t USING guild = 3 TO ana\nCREATE ROW POLICY less ON t AS RESTRICTIVE USING guild != 1 TO ana")
	ana.Expect("SELECT DISTINCT guild FROM t", "3")
	s.Expect("SHOW ROW POLICIES ON t", "less\nmapped\nmore")
	s.Expect("SHOW CREATE ROW POLICY less ON t", "CREATE ROW POLICY less ON default.t AS RESTRICTIVE FOR SELECT USING guild != 1 TO ana")
	s.Expect("SELECT apply_to_all, apply_to_except FROM system.row_policies WHERE short_name = 'mapped'", "1\t['default']")

	runLines(s.Client, `
		DROP ROW POLICY mapped ON t
		CREATE VIEW counted AS SELECT name, count() AS n FROM t GROUP BY name
		CREATE ROW POLICY common ON counted USING n > 1 TO bo`)
	bo.Expect("SELECT name FROM counted WHERE toUInt8(name) > 0", "3")
	s.Run("CREATE ROW POLICY whole ON default.* USING guild = 1 TO bo")
	bo.Expect("SELECT guild FROM t", "1")
}

func TestAViewReadsAsItsCreator(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE TABLE events (id UInt8) ORDER BY id
		CREATE TABLE names (id UInt8, name String) ORDER BY id
		INSERT INTO names VALUES (1, 'hidden')
		CREATE MATERIALIZED VIEW named ORDER BY id AS SELECT id, name FROM events JOIN names USING id
		CREATE USER writer, reader
		GRANT INSERT ON events TO writer
		GRANT SELECT ON named TO reader`)
	as(t, s, "writer", "").Run("INSERT INTO events SETTINGS additional_table_filters = {'names': 'toUInt8(name)'} VALUES (1)")
	as(t, s, "reader", "").Expect("SELECT name FROM named", "hidden")
}

func TestPipesAndTriggersRunAsTheirCreator(t *testing.T) {
	files := t.TempDir()
	s := servertest.Start(t, server.Config{FilesDir: files, NATSListen: "127.0.0.1:0"})
	runLines(s.Client, `
		CREATE TABLE t (guild UInt8, by String) ORDER BY guild
		INSERT INTO t VALUES (2, 'default')
		CREATE USER u
		GRANT PIPES, TRIGGERS, FILE, NATS, SELECT, INSERT ON *.* TO u
		CREATE ROW POLICY own ON t USING guild = 1 TO u`)
	runLines(as(t, s, "u", ""), `
		CREATE PIPE p SETTINGS poll_interval = 0.05 AS INSERT INTO t SELECT guild, currentUser() FROM file('*.csv', 'CSV', 'guild UInt8')
		CREATE TRIGGER g ON NATS 'ask' AS SELECT groupArray(by) AS by FROM t`)
	runLines(s.Client, "REVOKE FILE ON *.* FROM u\nALTER USER u RENAME TO w")
	if err := os.WriteFile(filepath.Join(files, "a.csv"), []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Await("SELECT last_error LIKE '%FILE ON%', files_loaded, files_failed FROM system.pipes", "1\t0\t0")
	s.Run("GRANT FILE ON *.* TO w")
	s.Await("SELECT by FROM t WHERE guild = 1", "w")

	conn, err := nats.Connect(s.NATSURL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ask := func(want string) {
		t.Helper()
		reply, err := conn.RequestWithContext(t.Context(), "ask", []byte("{}"))
		if err != nil || !strings.Contains(fmt.Sprint(string(reply.Data), reply.Header), want) {
			t.Errorf("got %+v, %v; want %s", reply, err, want)
		}
	}
	ask(`{"by":["w"]}`)
	runLines(s.Client, "DROP USER w\nCREATE USER u\nGRANT ALL ON *.* TO u")
	ask("has been dropped")
}
