package ingest_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/eskerdb/esker/internal/bus"
	"github.com/eskerdb/esker/internal/bus/embedded"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

const (
	quick  = "poll_interval = 0.05, still_seconds = 0"
	counts = "SELECT files_loaded, files_failed, files_pending, rows_loaded FROM system.pipes"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a server with a NATS of its own outside it.
type fixture struct {
	*servertest.Server
	config server.Config
	nats   *nats.Conn
	js     jetstream.JetStream
}

func start(t *testing.T) *fixture {
	t.Parallel()
	outside, err := embedded.Start("127.0.0.1:0")
	ok(t, err)
	t.Cleanup(outside.Close)
	f := &fixture{config: server.Config{Store: t.TempDir(), FilesDir: t.TempDir(), NATS: bus.Options{URL: "nats://" + outside.Address().String()}}}
	f.nats, err = nats.Connect(f.config.NATS.URL)
	ok(t, err)
	t.Cleanup(f.nats.Close)
	f.js, err = jetstream.New(f.nats)
	ok(t, err)
	f.Server = servertest.Start(t, f.config)
	return f
}

// another starts a second server on the same store, folder and NATS.
func (f *fixture) another() *servertest.Server {
	config := f.config
	config.Name = "another"
	return servertest.Start(f.T, config)
}

func (f *fixture) restart(meanwhile func()) {
	f.Stop()
	meanwhile()
	f.Server = servertest.Start(f.T, f.config)
}

// drop writes files, given as names and contents in turn.
func (f *fixture) drop(files ...string) {
	for i := 0; i < len(files); i += 2 {
		unfinished, path := filepath.Join(f.config.FilesDir, "unfinished"), filepath.Join(f.config.FilesDir, files[i])
		ok(f.T, os.MkdirAll(filepath.Dir(path), 0o700))
		ok(f.T, os.WriteFile(unfinished, []byte(files[i+1]), 0o600))
		ok(f.T, os.Rename(unfinished, path))
	}
}

func (f *fixture) stream(name, subject string) {
	_, err := f.js.CreateStream(f.T.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subject}})
	ok(f.T, err)
}

func (f *fixture) publish(subject string, messages ...string) {
	for _, message := range messages {
		ok(f.T, f.nats.Publish(subject, []byte(message)))
	}
	ok(f.T, f.nats.Flush())
}

// bucket is a source whose requests a test can get in the way of.
type bucket struct {
	*testenv.S3
	t    testing.TB
	name string
	// intercept reports whether it has answered the request.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newBucket(t testing.TB) *bucket {
	b := &bucket{t: t}
	b.S3 = testenv.FakeS3(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if intercept := b.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	})
	b.name = b.NewBucket(t)
	return b
}

func (b *bucket) source(pattern string) string {
	return fmt.Sprintf("s3('%s/%s/%s', '%s', '%s')", b.Endpoint, b.name, pattern, testenv.AccessKey, testenv.SecretKey)
}

func (b *bucket) put(key, content string) {
	_, err := b.Client().PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: strings.NewReader(content)})
	ok(b.t, err)
}

// onRead has a function see each GET of a key before it is served.
func (b *bucket) onRead(key string, see func(http.ResponseWriter) (answered bool)) {
	b.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+key) && see(w)
	}))
}

func deny(w http.ResponseWriter) bool {
	w.WriteHeader(http.StatusForbidden)
	_, _ = w.Write([]byte("<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"))
	return true
}
