package test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/admin"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

// as returns a client that logs in as a user.
func as(t testing.TB, s *servertest.Server, user, password string) servertest.Client {
	return servertest.Client{T: t, URL: strings.Replace(s.URL, "//", "//"+url.UserPassword(user, password).String()+"@", 1)}
}

// statementsOf returns the lines of a script.
func statementsOf(script string) (statements []string) {
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" {
			statements = append(statements, line)
		}
	}
	return statements
}

func runLines(c servertest.Client, script string) {
	c.T.Helper()
	for _, statement := range statementsOf(script) {
		c.Run(statement)
	}
}

func refuseLines(c servertest.Client, code fault.Code, script string) {
	c.T.Helper()
	for _, statement := range statementsOf(script) {
		c.Refuse(statement, code)
	}
}

func TestEachStatementNeedsItsGrant(t *testing.T) {
	files := t.TempDir()
	if err := os.WriteFile(filepath.Join(files, "a.csv"), []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, server.Config{FilesDir: files})
	runLines(s.Client, `
		CREATE USER u
		CREATE DATABASE d
		CREATE TABLE d.t (k UInt8, v UInt8) ORDER BY k PARTITION BY k
		CREATE TABLE d.other AS d.t
		INSERT INTO d.t VALUES (1, 1)`)
	u := as(t, s, "u", "")
	for _, line := range statementsOf(`
		SELECT v FROM d.t | SELECT(v) ON d.t
		SELECT 1 IN (SELECT k FROM d.t) | SELECT ON d.t
		EXPLAIN SELECT * FROM d.t | SELECT ON d.*
		DESCRIBE d.t | SHOW COLUMNS ON d.t
		SHOW CREATE TABLE d.t | SHOW COLUMNS ON d.t
		EXISTS d.t | SHOW TABLES ON d.t
		USE d | SHOW DATABASES ON d.*
		SELECT * FROM system.commits | SELECT ON system.commits
		INSERT INTO d.t (k) VALUES (2) | INSERT(k) ON d.t
		INSERT INTO d.other VALUES (9, (SELECT max(v) FROM d.t)) | INSERT ON d.other + SELECT(v) ON d.t
		INSERT INTO d.t REPLACE WHERE k = 2 VALUES (2, 2) | INSERT ON d.t + ALTER DELETE ON d.t + SELECT(k) ON d.t
		UPDATE d.t SET v = 3 WHERE k = 2 | ALTER UPDATE(v) ON d.t + SELECT(k) ON d.t
		DELETE FROM d.t WHERE k = 2 | ALTER DELETE ON d.t + SELECT(k) ON d.t
		ALTER TABLE d.other ATTACH PARTITION 1 FROM d.t | INSERT ON d.other + SELECT ON d.t
		ALTER TABLE d.other MOVE PARTITION 1 TO TABLE d.t | INSERT ON d.t + SELECT ON d.other + ALTER DELETE ON d.other
		ALTER TABLE d.t ADD COLUMN w UInt8 | ALTER ADD COLUMN ON d.t
		ALTER TABLE d.t MODIFY COMMENT 'x' | ALTER ON d.*
		ALTER TABLE d.t DROP PARTITION 2 | ALTER DELETE ON d.t
		OPTIMIZE TABLE d.t | OPTIMIZE ON d.t
		CHECK TABLE d.t | CHECK ON d.t
		TRUNCATE d.other | TRUNCATE ON d.other
		CREATE DATABASE e | CREATE DATABASE ON e.*
		CREATE TABLE e.a CLONE AS d.t | CREATE TABLE ON e.a + INSERT ON e.a + SELECT ON d.t
		CREATE OR REPLACE TABLE e.a (k UInt8) ORDER BY k | CREATE TABLE ON e.a + DROP TABLE ON e.a
		RENAME TABLE e.a TO e.b | SELECT ON e.a + DROP TABLE ON e.a + CREATE TABLE ON e.b + INSERT ON e.b
		CREATE VIEW e.v AS SELECT k FROM d.t | CREATE VIEW ON e.v + SELECT(k) ON d.t
		SELECT * FROM e.v | SELECT ON e.v + SELECT(k) ON d.t
		CREATE MATERIALIZED VIEW e.m TO e.b AS SELECT k FROM d.other | CREATE VIEW ON e.m + SELECT ON d.other + INSERT ON e.b
		SELECT * FROM e.m | SELECT ON e.m + SELECT ON e.b
		TRUNCATE e.m | TRUNCATE ON e.m + TRUNCATE ON e.b
		CREATE DICTIONARY e.x (k UInt8, v UInt8) PRIMARY KEY k SOURCE(CLICKHOUSE(DB 'd' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0) | CREATE DICTIONARY ON e.*
		SELECT dictGet('e.x', 'v', 1) | SELECT ON d.t + dictGet ON e.x
		CREATE TEMPORARY TABLE tmp (k UInt8) | CREATE TEMPORARY TABLE ON *.*
		CREATE FUNCTION f AS x -> x | CREATE FUNCTION ON *.*
		DROP FUNCTION f | DROP FUNCTION ON *.*
		SELECT * FROM file('a.csv') | FILE ON *.*
		DESCRIBE file('a.csv') | SOURCES ON *.*
		INSERT INTO FUNCTION file('b.csv') SELECT 1 | FILE ON *.*
		CREATE PIPE e.p AS INSERT INTO e.b SELECT * FROM file('none/*.csv') | CREATE PIPE ON e.p + FILE ON *.* + INSERT ON e.b
		CREATE PIPE e.n AS INSERT INTO e.b SELECT * FROM nats('a.b', 'CSV') | CREATE PIPE ON e.n + NATS ON *.* + INSERT ON e.b
		ALTER PIPE e.p PAUSE | ALTER PIPE ON e.p
		SHOW CREATE PIPE e.p | PIPES ON e.*
		DROP PIPE e.p | DROP PIPE ON e.p
		CREATE TRIGGER e.g ON NATS 'a.c' AS TRUNCATE e.b | CREATE TRIGGER ON e.g + NATS ON *.* + TRUNCATE ON e.b
		SYSTEM STOP MERGES d.t | SYSTEM MERGES ON d.t
		DROP TABLE d.other | DROP TABLE ON d.other
		UNDROP TABLE d.other | UNDROP TABLE ON d.other
		DROP DATABASE e | DROP DATABASE ON e.*
		CREATE USER w | CREATE USER ON *.*
		CREATE ROLE r | CREATE ROLE ON *.*
		GRANT r TO w | ROLE ADMIN ON *.*
		ALTER USER w SETTINGS readonly = 1 | ALTER USER ON *.*
		SET DEFAULT ROLE NONE TO w | ALTER USER ON *.*
		SHOW CREATE USER w | SHOW USERS ON *.*
		CREATE ROW POLICY p ON d.t USING k IN (SELECT k FROM d.other) TO w | CREATE ROW POLICY ON d.t + SELECT ON d.other
		DROP ROW POLICY p ON d.t | DROP ROW POLICY ON d.t
		DROP ROLE r | DROP ROLE ON *.*
		DROP USER w | DROP USER ON *.*`) {
		statement, list, _ := strings.Cut(line, " | ")
		grants := strings.Split(list, " + ")
		s.Run("GRANT " + strings.Join(grants, ", ") + " TO u WITH REPLACE OPTION")
		for _, grant := range grants {
			s.Run("REVOKE " + grant + " FROM u")
			u.Refuse(statement, fault.AccessDenied, "u: Not enough privileges")
			s.Run("GRANT " + grant + " TO u")
		}
		u.Run(statement)
	}
	for _, function := range []string{"url", "s3"} {
		u.Refuse(fmt.Sprintf("SELECT * FROM %s('%s/bucket/a.csv')", function, s.URL), fault.AccessDenied, strings.ToUpper(function)+" ON *.*")
	}
}

func TestColumnGrants(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE TABLE t (k UInt8, secret UInt8) ORDER BY () PARTITION BY secret SETTINGS enable_dynamic_columns = 1
		INSERT INTO t (k, secret) VALUES (1, 42)
		CREATE USER u
		GRANT SELECT(k), ALTER, CREATE, INSERT ON t TO u
		GRANT ALL ON mine.* TO u
		CREATE DATABASE mine`)
	u := as(t, s, "u", "")
	u.Expect("SELECT count(), max(k) FROM t", "1\t1")
	u.Expect("SELECT count() FROM system.parts", "0")
	refuseLines(u, fault.AccessDenied, `
		SELECT * FROM t
		SELECT k FROM t WHERE secret = 42
		SELECT k FROM t ORDER BY secret
		SELECT _json FROM t
		SELECT _partition_id FROM t
		SELECT k FROM t JOIN (SELECT 42 AS secret) AS s USING secret
		SELECT k FROM t SETTINGS additional_table_filters = {'t': 'secret = 42'}
		UPDATE t SET k = secret WHERE 1
		ALTER TABLE t MODIFY COLUMN k UInt8 MATERIALIZED secret
		CREATE TABLE mine.c CLONE AS t
		CREATE MATERIALIZED VIEW mine.v ORDER BY secret AS SELECT secret FROM t`)
	s.Run("GRANT SELECT(k) ON t TO u WITH REPLACE OPTION")
	u.Expect("SELECT name FROM system.columns WHERE table = 't'", "k")
}

func TestGrantsAndRoles(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE TABLE t (a UInt8, b UInt8) ORDER BY a
		CREATE ROLE reader, senior
		CREATE USER lead HOST LOCAL DEFAULT ROLE senior SETTINGS max_threads = 2 MIN 1 MAX 4
		CREATE USER u
		GRANT SELECT ON default.* TO reader
		GRANT reader TO senior
		GRANT SELECT, INSERT ON d.* TO lead WITH GRANT OPTION
		REVOKE SELECT(a, b) ON d.t FROM lead
		REVOKE GRANT OPTION FOR INSERT ON d.x FROM lead
		GRANT S3, CREATE ON *.* TO lead`)
	lead, u := as(t, s, "lead", ""), as(t, s, "u", "")
	shown := "GRANT CREATE, S3 ON *.* TO lead\nGRANT SELECT, INSERT ON d.* TO lead WITH GRANT OPTION\nREVOKE SELECT(a, b) ON d.t FROM lead\n" +
		"REVOKE GRANT OPTION FOR INSERT ON d.x FROM lead\nGRANT senior TO lead"
	lead.Expect("SHOW GRANTS", shown)
	runLines(s.Client, "REVOKE ALL ON *.* FROM lead\nREVOKE ALL FROM lead\n"+shown)
	s.Expect("SHOW GRANTS FOR lead", shown)
	s.Expect("SHOW GRANTS", "GRANT ALL ON *.* TO default WITH GRANT OPTION")
	s.Expect("SHOW CREATE USER lead", "CREATE USER lead IDENTIFIED WITH no_password HOST LOCAL DEFAULT ROLE senior SETTINGS max_threads = 2 MIN 1 MAX 4")
	s.Expect("SHOW USERS", "default\nlead\nu")
	s.Expect("SHOW ROLES", "reader\nsenior")
	u.Expect("SHOW USERS", "u")
	u.Expect("SELECT count() FROM system.grants", "0")
	s.Expect("SELECT access_type, table, column FROM system.grants WHERE is_partial_revoke AND NOT grant_option", "SELECT\tt\ta\nSELECT\tt\tb")
	s.Expect("SELECT user_name, role_name, granted_role_name FROM system.role_grants", "lead\t\\N\tsenior\n\\N\tsenior\treader")

	lead.Expect("SELECT count() FROM t", "0")
	lead.Expect("SELECT groupArray(role_name) FROM system.enabled_roles", "['reader','senior']")
	lead.Run("SET ROLE NONE", "session_id", "one")
	if _, err := lead.Try(t.Context(), "SELECT count() FROM t", "session_id", "one"); !fault.Is(err, fault.AccessDenied) {
		t.Errorf("without its role: %v", err)
	}
	runLines(lead, "GRANT SELECT(c) ON d.t TO u\nGRANT INSERT ON d.y TO u\nREVOKE ALL ON *.* FROM u")
	refuseLines(lead, fault.AccessDenied, `
		GRANT SELECT ON d.* TO u
		GRANT INSERT ON d.x TO u
		GRANT S3 ON *.* TO u
		GRANT senior TO u
		REVOKE SELECT ON default.* FROM reader
		GRANT SELECT ON d.y TO reader WITH REPLACE OPTION
		SHOW GRANTS FOR u
		SHOW GRANTS FOR nobody`)
	s.Run("SET DEFAULT ROLE NONE TO lead")
	lead.Refuse("SELECT count() FROM t", fault.AccessDenied)

	commits := s.Run("SELECT max(commit) FROM system.commits")
	for statement, code := range map[string]fault.Code{
		"CREATE USER fresh, u": fault.AccessEntityAlreadyExists, "ALTER USER u RENAME TO default": fault.AccessEntityAlreadyExists,
		"CREATE USER OR REPLACE default": fault.AccessEntityAlreadyExists, "DROP USER default": fault.AccessStorageReadonly,
		"DROP USER u, nobody": fault.UnknownUser, "DROP ROLE u": fault.UnknownRole, "GRANT nobody TO u": fault.UnknownRole,
		"GRANT FLY ON *.* TO u": fault.UnknownAccessType, "GRANT S3 ON d.* TO u": fault.InvalidGrant, "GRANT SELECT ON *.t TO u": fault.InvalidGrant,
		"GRANT senior TO reader": fault.InvalidGrant, "SET DEFAULT ROLE reader TO u": fault.SetNonGrantedRole, "SET ROLE reader": fault.SetNonGrantedRole,
		"DROP ROW POLICY p ON t": fault.UnknownPolicy, "CREATE ROW POLICY p ON t USING c = 1 TO u": fault.UnknownIdentifier,
		"ALTER USER u SETTINGS nothing = 1": fault.UnknownSetting, "ALTER USER u HOST NAME 'x'": fault.NotImplemented,
	} {
		s.Refuse(statement, code)
	}
	s.Expect("SELECT max(commit) FROM system.commits", commits)
}

func TestAUsersSettingsHold(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, `
		CREATE ROLE viewer SETTINGS readonly = 1, max_threads = 1 MIN 1 MAX 2 CHANGEABLE_IN_READONLY
		CREATE USER u DEFAULT ROLE viewer
		CREATE USER w SETTINGS max_result_rows = 2 CONST
		CREATE VIEW v AS SELECT 1 SETTINGS join_use_nulls = 1
		GRANT ALL ON *.* TO u, w`)
	u, w := as(t, s, "u", ""), as(t, s, "w", "")
	refuseLines(u, fault.Readonly, `
		CREATE DATABASE d
		ALTER USER u SETTINGS readonly = 0
		SET readonly = 0
		SELECT 1 SETTINGS readonly = DEFAULT
		SELECT * FROM (SELECT 1 SETTINGS max_memory_usage = 1)
		SELECT (SELECT 1 SETTINGS readonly = 0)
		SELECT 1 SETTINGS limit = 1 UNION ALL SELECT 2
		SELECT * FROM format(CSV, '1', SETTINGS format_csv_delimiter = ';')`)
	u.Expect("SELECT * FROM v SETTINGS max_threads = 2", "1")
	u.Refuse("SELECT 1 SETTINGS max_threads = 3", fault.SettingConstraintViolation)
	w.Refuse("SELECT * FROM numbers(3)", fault.TooManyRowsOrBytes)
	w.Refuse("SELECT * FROM numbers(3) SETTINGS max_result_rows = 0", fault.SettingConstraintViolation)

	u.Run("SET ROLE NONE", "session_id", "off")
	w.Run("SET readonly = 0", "session_id", "early")
	s.Run("GRANT viewer TO w")
	for i, c := range []struct {
		servertest.Client
		name, value string
	}{{u, "readonly", "0"}, {u, "session_id", "off"}, {w, "session_id", "early"}} {
		if _, err := c.Try(t.Context(), "CREATE DATABASE d", c.name, c.value); !fault.Is(err, fault.Readonly) {
			t.Errorf("way %d round readonly: %v", i, err)
		}
	}
	if _, err := s.Try(t.Context(), "CREATE DATABASE d SETTINGS readonly = 0", "readonly", "1"); !fault.Is(err, fault.Readonly) {
		t.Errorf("a statement undid its request's readonly: %v", err)
	}
}

func TestPasswords(t *testing.T) {
	config := server.Config{Store: t.TempDir()}
	s, other := servertest.Start(t, config), servertest.Start(t, config)
	s.Run("CREATE USER u IDENTIFIED BY 'first-sesame'")
	old := as(t, other, "u", "first-sesame")
	old.Expect("SELECT currentUser()", "u")
	as(t, s, "u", "wrong").Refuse("SELECT 1", fault.AuthenticationFailed)
	s.Run(fmt.Sprintf("ALTER USER u IDENTIFIED WITH sha256_hash BY '%x' SALT 'pepper'", sha256.Sum256([]byte("second-sesamepepper"))))
	old.Refuse("SELECT 1", fault.AuthenticationFailed)
	u := as(t, other, "u", "second-sesame")
	u.Expect("SHOW CREATE USER", "CREATE USER u IDENTIFIED WITH sha256_password")
	for _, options := range []string{"HOST IP '192.0.2.0/24'", "HOST ANY VALID UNTIL '2001-01-01'"} {
		s.Run("ALTER USER u " + options)
		u.Refuse("SELECT 1", fault.AuthenticationFailed)
	}

	refuseLines(s.Client, fault.SyntaxError, `
		CREATE USER v IDENTIFIED BY third-sesame
		CREATE USER v IDENTIFIED 'third-sesame'
		CREATE USR v IDENTIFIED BY 'third-sesame'`)
	s.Refuse("ALTER USER nobody IDENTIFIED BY $$third-sesame$$", fault.UnknownUser)
	if log := s.Run("SELECT * FROM system.query_log"); strings.Contains(log, "sesame") || strings.Contains(log, "pepper") || !strings.Contains(log, "[HIDDEN]") {
		t.Errorf("the log is\n%s", log)
	}
	s.Stop()
	other.Stop()
	store := os.DirFS(config.Store)
	err := fs.WalkDir(store, ".", func(name string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(store, name); strings.Contains(string(content), "sesame") {
			t.Errorf("%s holds a password", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestANewUserInheritsNothingFromADroppedOne(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	runLines(s.Client, "CREATE USER u\nGRANT CREATE TEMPORARY TABLE ON *.* TO u")
	u := as(t, s, "u", "")
	u.Run("CREATE TEMPORARY TABLE notes AS SELECT 'private'", "session_id", "one")
	u.Expect("SELECT * FROM notes", "private", "session_id", "one")
	runLines(s.Client, "DROP USER u\nCREATE USER u")
	u.Expect("SELECT count() FROM system.query_log", "0")
	u.Expect("SHOW TEMPORARY TABLES", "", "session_id", "one")
}

func TestABackupKeepsAccess(t *testing.T) {
	dir, copyDir := t.TempDir(), t.TempDir()
	s := servertest.Start(t, server.Config{Store: dir})
	runLines(s.Client, `
		CREATE TABLE t ORDER BY number AS SELECT * FROM numbers(3)
		CREATE ROLE r SETTINGS readonly = 1
		CREATE USER u IDENTIFIED BY 'sesame' DEFAULT ROLE r
		GRANT SELECT ON t TO r
		CREATE ROW POLICY p ON t USING number = 2 TO r`)
	s.Stop()
	if _, err := withStore(t, dir, func(s *admin.Store) (admin.Copied, error) { return s.Backup(t.Context(), admin.Location{Hot: copyDir}) }); err != nil {
		t.Fatal(err)
	}
	for _, store := range []string{dir, copyDir} { // the first opens from its log, and the second from a checkpoint
		u := as(t, servertest.Start(t, server.Config{Store: store}), "u", "sesame")
		u.Expect("SELECT number, getSetting('readonly') FROM t", "2\t1")
	}
}

func TestWithoutAPasswordOnlyLoopbackIsListenedOn(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		if err := server.RequireLoopback(&net.TCPAddr{IP: net.ParseIP(address)}); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func BenchmarkSelectOne(b *testing.B) {
	s := servertest.Start(b, server.Config{})
	s.Run("CREATE USER u IDENTIFIED BY 'sesame'")
	for user, password := range map[string]string{"default": "", "u": "sesame"} {
		b.Run(user, func(b *testing.B) {
			c := as(b, s, user, password)
			c.Run("SELECT 1")
			for b.Loop() {
				c.Run("SELECT 1", "enable_http_compression", "0") // Go's client asks for gzip, which would be most of the cost
			}
		})
	}
}
