package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

func serveFiles(t *testing.T, files map[string]string) (*servertest.Server, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "files")
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return servertest.Start(t, server.Config{FilesDir: dir}), dir
}

func TestFileReadsByName(t *testing.T) {
	s, _ := serveFiles(t, map[string]string{
		"in/0.csv": "", "in/1.csv": "id,name\n1,a\n", "in/2.csv": "name,id\nb,2\n", "in/deep/3 é+.csv": "id\n3\n",
		"more.ndjson": `{"id":4,"extra":true}`, "bad.csv": "id,name\n5,e\nsix,f\n", "zip.csv": "name,id\n007,7\n",
	})
	s.Expect("SELECT *, _path, _file, _size FROM file('in/**.csv')", "1\ta\tin/1.csv\t1.csv\t12\n2\tb\tin/2.csv\t2.csv\t12\n3\t\\N\tin/deep/3 é+.csv\t3 é+.csv\t5")
	s.Expect("SELECT name FROM file('in/**.csv', CSVWithNames)", "a\nb\n\\N")
	s.Expect("SELECT count(), max(_time) > now() - 600 FROM file('in/*.csv', CSVWithNames)", "2\t1")
	s.Expect("SELECT * FROM file('{in/1.csv,more.ndjson}') SETTINGS schema_inference_mode = 'union'", "1\ta\t\\N\n4\t\\N\ttrue")
	s.Expect("SELECT count() FROM file('none/*.csv', CSV, 'a Int8')", "0")
	s.Expect("SELECT sum(id) FROM file('**.csv', CSV, 'id Int8, name String') WHERE _file != 'bad.csv' AND id > 1", "12")
	s.Refuse("SELECT * FROM file('**.csv', CSV, 'id Int8, name String')", fault.CannotParseInputAssertionFailed, "bad.csv", "line 3")
	s.Expect(`SELECT * FROM format(CSV, 'a,b,\n1,x,\n')`, "1\tx")
	s.Refuse("SELECT * FROM file('missing.csv')", fault.FileDoesntExist, "missing.csv")
	s.Refuse("SELECT * FROM file('none/*.csv')", fault.CannotExtractTableStructure)

	s.Run("CREATE TABLE t (id UInt8, name String) ORDER BY id")
	s.Run("INSERT INTO t SELECT * FROM file('zip.csv')")
	s.Run("INSERT INTO t SELECT n * 2, upper(w) FROM input('w String, n UInt8') FORMAT CSV\nx,4\n")
	s.Expect("SELECT * FROM cluster(any, default.t) ORDER BY id", "7\t007\n8\tX")
	s.Refuse("INSERT INTO t SELECT * FROM input('a UInt8, b String') UNION ALL SELECT * FROM input('a UInt8, b String') FORMAT CSV\n1,x", fault.InvalidUsageOfInput)
	s.Expect("SELECT count() FROM clusterAllReplicas('any', currentDatabase(), t)", "2")
	s.Expect(`SELECT * FROM format(JSONEachRow, '{"a":[1,2]}'), format(CSV, 'b Date', '2024/03/25') AS f`, "[1,2]\t2024-03-25")
}

func TestFileStaysInItsFolder(t *testing.T) {
	s, dir := serveFiles(t, map[string]string{"../outside.csv": "2\n", "inside.csv": "1\n"})
	for link, target := range map[string]string{"out.csv": "../outside.csv", "up": "..", "in.csv": "inside.csv"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{"../outside.csv", "out.csv", "up/outside.csv", "up/*.csv", "../*.csv", filepath.Join(dir, "../outside.csv")} {
		s.Refuse(fmt.Sprintf("SELECT * FROM file('%s')", path), fault.PathAccessDenied)
	}
	for _, path := range []string{"../new.csv", "up/new.csv"} {
		s.Refuse(fmt.Sprintf("INSERT INTO FUNCTION file('%s') SELECT 1", path), fault.PathAccessDenied)
	}
	s.Refuse("INSERT INTO FUNCTION file('{_partition_id}/new.csv') PARTITION BY a SELECT '..' AS a", fault.BadArguments)
	s.Expect("SELECT _path FROM file('**.csv')", "in.csv\ninside.csv")
	s.Expect(fmt.Sprintf("SELECT * FROM file('%s/inside.csv')", dir), "1")
}

func TestExports(t *testing.T) {
	store := testenv.FakeS3(t)
	s, dir := serveFiles(t, nil)
	for at, prefix := range map[string]string{
		"file('%s'": "engine_file", "s3('" + store.Endpoint + "/" + store.NewBucket(t) + "/%s', 'key', 'secret'": "s3",
	} {
		run := func(statement, path string) string { return strings.ReplaceAll(statement, "@", fmt.Sprintf(at, path)) }
		for _, path := range []string{"a b.csv", "a.tsv.gz", "a.ndjson.zst", "a.native", "a.parquet", "a.arrow"} {
			s.Run(run("INSERT INTO FUNCTION @) SELECT number AS n FROM numbers(100000)", path))
			if s.Run(run("SELECT n FROM @, auto, 'n UInt32')", path)) != s.Run("SELECT * FROM numbers(100000)") {
				t.Errorf("%s: the rows differ", run("@)", path))
			}
		}
		s.Refuse(run("INSERT INTO FUNCTION @) SELECT 1", "a b.csv"), fault.BadArguments, prefix+"_truncate_on_insert")
		s.Run(run("INSERT INTO FUNCTION @, CSV, 'n Int8, w String') (w) SETTINGS "+prefix+"_truncate_on_insert = 1 VALUES ('x')", "a b.csv"))
		s.Run(run("INSERT INTO FUNCTION @) SELECT 1, 'y' SETTINGS s3_create_new_file_on_insert = 1, engine_file_allow_create_multiple_files = 1", "a b.csv"))
		s.Expect(run("SELECT _file, * FROM @)", "a b*"), "a b.1.csv\t1\ty\na b.csv\t0\tx")

		const parts = "INSERT INTO FUNCTION @) PARTITION BY n % 3 SELECT number AS n, throwIf(number = %s) AS f FROM numbers(300000)"
		s.Refuse(run(strings.Replace(parts, "%s", "290000", 1), "p/{_partition_id}.csv"), fault.FunctionThrowIfValueIsNonZero)
		s.Expect(run("SELECT count() FROM @, CSV, 'a Int32, b Int8')", "p/*"), "0")
		s.Run(run(strings.Replace(parts, "%s", "-1", 1), "p/{_partition_id}.csv"))
		s.Expect(run("SELECT _file, count(), min(c1) FROM @) GROUP BY 1 ORDER BY 1", "p/*"), "0.csv\t100000\t0\n1.csv\t100000\t1\n2.csv\t100000\t2")
	}
	if left, err := os.ReadDir(filepath.Join(dir, "p")); len(left) != 3 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}

func TestS3LendsKeysOnlyToItsOwnStore(t *testing.T) {
	var signed [2]atomic.Bool
	var stores [2]*testenv.S3
	for i := range stores {
		stores[i] = testenv.FakeS3(t, func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, ".csv") {
					signed[i].Store(r.Header.Get("Authorization") != "")
				}
				next.ServeHTTP(w, r)
			})
		})
	}
	s := servertest.Start(t, server.Config{Store: stores[0].NewLocation(t)})
	for i, store := range stores {
		address := store.Endpoint + "/" + store.NewBucket(t) + "/a.csv"
		s.Run("INSERT INTO FUNCTION s3('" + address + "') SELECT 1")
		if s.Expect("SELECT * FROM s3Cluster(any, '"+address+"')", "1"); signed[i].Load() != (i == 0) {
			t.Errorf("store %d: signed is %v", i, signed[i].Load())
		}
		if s.Expect("SELECT * FROM s3('"+address+"', NOSIGN)", "1"); signed[i].Load() {
			t.Errorf("store %d: signed in spite of NOSIGN", i)
		}
		s.Refuse("SELECT * FROM s3('"+address+"x', 'key', 'hush', CSV)", fault.S3Error, "a.csvx")
	}
	s.Expect("SELECT count() FROM system.query_log WHERE query || exception LIKE '%hu' || 'sh%'", "0")
}

func TestS3FetchesOnlyTheParquetColumnsThatAreRead(t *testing.T) {
	var fetched atomic.Int64
	store := testenv.FakeS3(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r)
			if size, err := strconv.ParseInt(w.Header().Get("Content-Length"), 10, 64); err == nil && r.Method == http.MethodGet {
				fetched.Add(size)
			}
		})
	})
	s, at := servertest.Start(t, server.Config{}), "s3('"+store.Endpoint+"/"+store.NewBucket(t)
	s.Run("INSERT INTO FUNCTION " + at + "/1.parquet') SELECT number % 2 AS n, hex(SHA256(toString(number))) AS wide FROM numbers(400000)")
	s.Run("INSERT INTO FUNCTION " + at + "/2.parquet') SELECT 'x' AS wide")
	s.Expect("SELECT count() FROM "+at+"/*.parquet')", "400001")
	fetched.Store(0)
	answer := s.Run("SELECT sum(n), max(_size) > 5 * " + strconv.Itoa(2<<20) + " FROM " + at + "/*.parquet')")
	if answer != "200000\t1" || fetched.Load() == 0 || fetched.Load() > 2<<20 {
		t.Errorf("got %q, after fetching %d bytes", answer, fetched.Load())
	}
}

func TestURL(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "9,[%s]\n", r.Header.Get("X-Key"))
	}))
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := strings.TrimSuffix(r.URL.Path[1:], ".csv"); name {
		case "02":
			http.NotFound(w, r)
		case "moved":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "short":
			w.Header().Set("Content-Length", "100")
			_, _ = fmt.Fprint(w, "1,a\n")
		default:
			_, _ = fmt.Fprintf(w, "%d,%s\n", len(name), r.Header.Get("X-Key"))
		}
	}))
	defer site.Close()
	s := servertest.Start(t, server.Config{})
	from := func(path string) string {
		return " FROM url('" + site.URL + path + "', CSV, 'n Int8, key String', headers('X-Key' = 'k'))"
	}
	s.Expect("SELECT _file, _size, *"+from("/{01..03}.csv?a=1"), "01.csv\t4\t2\tk\n03.csv\t4\t2\tk")
	s.Refuse("SELECT *"+from("/short.csv"), fault.CannotReadAllData, "short.csv")
	s.Refuse("SELECT *"+from("/moved"), fault.TooManyRedirects)
	s.Expect("SELECT *"+from("/moved")+" SETTINGS max_http_get_redirects = 1", "9\t[]")
	if _, err := s.Try(t.Context(), "SELECT *"+from("/02.csv?token=hush")); !fault.Is(err, fault.ReceivedErrorFromRemoteIOServer) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestGenerateRandom(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	const rows = `(SELECT * FROM generateRandom('a Array(Nullable(Int8)), m Map(String, Tuple(UUID, Enum8(\'x\' = 3), Decimal(30, 2))), s String', 7, 3, 2) LIMIT 5000)`
	s.Expect("SELECT count(), max(length(a)), max(length(s)), uniqExact(toString(m)) > 1000 FROM "+rows, "5000\t2\t3\t1")
	s.Expect("SELECT * FROM "+rows, s.Run("SELECT * FROM "+rows))
}
