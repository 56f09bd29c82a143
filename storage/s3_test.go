package storage_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/testenv"
	"github.com/eskerdb/esker/storage"
)

// mishap serves a request in place of the real server.
type mishap func(w http.ResponseWriter, r *http.Request, server http.Handler)

// script applies one mishap to each of the next requests that match.
type script struct {
	mu      sync.Mutex
	match   string // in the request's method and query, as "POST uploadId="
	mishaps []mishap
}

func (s *script) play(match string, mishaps ...mishap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.match, s.mishaps = match, mishaps
}

func (s *script) wrap(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next := mishap(serve)
		s.mu.Lock()
		if len(s.mishaps) > 0 && strings.HasPrefix(r.Method+" "+r.URL.RawQuery, s.match) {
			next, s.mishaps = s.mishaps[0], s.mishaps[1:]
		}
		s.mu.Unlock()
		next(w, r, server)
	})
}

func serve(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

func refuse(status int, code string) mishap {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// halfReply sends half of the body, and then hangs up or falls silent.
func halfReply(stall bool) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		w.(http.Flusher).Flush()
		if stall {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}
}

func scriptedBucket(t *testing.T) (storage.Bucket, *script) {
	var script script
	bucket := testenv.Open(t, testenv.FakeS3(t, script.wrap).NewLocation(t))
	storage.Hurry(bucket, time.Minute)
	return bucket, &script
}

func TestS3ReadsSurviveMishaps(t *testing.T) {
	bucket, script := scriptedBucket(t)
	ctx, data := t.Context(), noise(1, 5000)
	check(t, bucket.Create(ctx, "a", data))
	storage.Hurry(bucket, 300*time.Millisecond)
	mishaps := []mishap{refuse(503, "SlowDown"), reset, halfReply(false), halfReply(true), refuse(500, "InternalError")}

	script.play("GET", mishaps...)
	wantObject(t, bucket, "a", data)

	script.play("GET", mishaps...)
	var meter storage.Meter
	p := make([]byte, 4000)
	check(t, bucket.ReadAt(storage.WithMeter(ctx, &meter), "a", p, 500))
	if !bytes.Equal(p, data[500:4500]) || meter.Usage().BytesRead != 4000 {
		t.Errorf("the read did not resume where it broke: %+v", meter.Usage())
	}

	script.play("GET", mishaps...)
	if keys := listKeys(t, bucket, "", ""); len(keys) != 1 {
		t.Errorf("listed %q", keys)
	}
}

func TestS3ReportsLastingFailures(t *testing.T) {
	bucket, script := scriptedBucket(t)
	check(t, bucket.Create(t.Context(), "a", noise(1, 100)))
	read := func() error { return bucket.ReadAt(t.Context(), "a", make([]byte, 10), 5) }

	script.play("GET", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Range")
		server.ServeHTTP(w, r)
	})
	wantMessage(t, read(), "asked for bytes 5-14")

	// A missing bucket must not pass for an empty one.
	script.play("GET", refuse(404, "NoSuchBucket"))
	if err := read(); !fault.Is(err, fault.S3Error) {
		t.Errorf("got %v", err)
	}

	busy := refuse(503, "SlowDown")
	script.play("GET", busy, busy, busy, busy, busy, busy, busy, busy, busy)
	wantMessage(t, read(), "gave up after 9 attempts")
}

func TestS3CreateKnowsItsOwnWrite(t *testing.T) {
	bucket, script := scriptedBucket(t)
	script.play("PUT", refuse(409, "ConditionalRequestConflict"), loseReply)
	check(t, bucket.Create(t.Context(), "a", []byte("mine")))
	script.play("PUT", loseReply)
	wantError(t, bucket.Create(t.Context(), "a", []byte("rival")), storage.ErrExists)
	wantObject(t, bucket, "a", []byte("mine"))
}

func TestS3UploadSurvivesMishaps(t *testing.T) {
	bucket, script := scriptedBucket(t)
	data := noise(1, storage.PieceBytes+1)
	for key, play := range map[string]func(){
		"pieces":     func() { script.play("PUT", reset, refuse(503, "SlowDown"), loseReply) },
		"completion": func() { script.play("POST uploadId", refuse(200, "InternalError"), loseReply) },
	} {
		play()
		check(t, startUpload(t, bucket, key, data).Commit())
		wantObject(t, bucket, key, data)
	}

	script.play("PUT", refuse(403, "AccessDenied"))
	wantMessage(t, startUpload(t, bucket, "refused", data).Commit(), "AccessDenied")
	if keys := listKeys(t, bucket, "refused", ""); keys != nil {
		t.Error("an upload that lost a piece is visible")
	}
}

func TestS3DeleteFallsBackToSingleKeys(t *testing.T) {
	bucket, script := scriptedBucket(t)
	script.play("", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, "<DeleteResult><Error><Key>store/b</Key><Code>AccessDenied</Code></Error></DeleteResult>")
	}, refuse(403, "AccessDenied"))
	wantMessage(t, bucket.Delete(t.Context(), "a", "b"), `Cannot delete "store/b"`)

	check(t, bucket.Create(t.Context(), "a", nil))
	script.play("POST", refuse(400, "MissingContentMD5"))
	check(t, bucket.Delete(t.Context(), "a", "b"))
	if keys := listKeys(t, bucket, "", ""); keys != nil {
		t.Errorf("%q are left", keys)
	}
}

func TestS3RequestHeaders(t *testing.T) {
	var script script
	bucket := testenv.Open(t, testenv.FakeS3(t, script.wrap).NewLocation(t)+"&storage_class=standard_ia&region=eu-west-3")
	headers := make(chan http.Header, 1)
	script.play("PUT", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		headers <- r.Header.Clone()
		server.ServeHTTP(w, r)
	})
	check(t, bucket.Create(t.Context(), "a", []byte{1}))
	got := <-headers
	if signature := got.Get("Authorization"); !strings.Contains(signature, "/eu-west-3/") || strings.Contains(signature, "accept-encoding") ||
		got.Get("X-Amz-Storage-Class") != "STANDARD_IA" || got.Get("X-Amz-Checksum-Crc32") != "" || got.Get("Accept-Encoding") != "identity" {
		t.Errorf("sent %v", got)
	}
}

func TestForeign(t *testing.T) {
	var script script
	server := testenv.FakeS3(t, script.wrap)
	ctx, name, key, data := t.Context(), server.NewBucket(t), "in/.a b+é.csv", noise(1, 100_000)
	put := func(data []byte) {
		_, err := server.Client().PutObject(ctx, &s3.PutObjectInput{Bucket: &name, Key: &key, Body: bytes.NewReader(data)})
		check(t, err)
	}
	put(data)
	foreign, err := storage.OpenForeign(storage.ForeignConfig{Bucket: name, Endpoint: server.Endpoint, HTTPClient: &http.Client{}})
	check(t, err)

	script.play("HEAD", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Error("an anonymous request borrowed the process's credentials")
		}
		server.ServeHTTP(w, r)
	})
	object, err := foreign.Stat(ctx, key)
	check(t, err)
	_, err = foreign.Stat(ctx, "missing")
	wantError(t, err, storage.ErrNotFound)
	if listed, err := collect(foreign.List(ctx, "in/", "")); err != nil || len(listed) != 1 || listed[0].Key != key || listed[0].ETag != object.ETag {
		t.Errorf("listed %+v, %v", listed, err)
	}

	script.play("GET", halfReply(false), refuse(503, "SlowDown"), halfReply(false))
	reader := foreign.NewReader(ctx, object)
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, data) {
		t.Errorf("streamed %d bytes: %v", len(got), err)
	}
	check(t, reader.Close())

	put(noise(2, len(data)))
	_, err = io.ReadAll(foreign.NewReader(ctx, object))
	wantMessage(t, err, "changed")
	wantMessage(t, foreign.ReadAt(ctx, object, make([]byte, 1), 0), "changed")
}
