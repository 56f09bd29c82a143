// Package testenv gives tests their surroundings.
//
// [FakeS3] and [MinIO] start an S3 server on loopback, [EachLocation] runs a test on every kind
// of store, and [Faulty] wraps a bucket to inject failures and to force interleavings.
package testenv

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/eskerdb/esker/storage"
)

// The keys that the test servers accept.
const (
	AccessKey = "esker-test"
	SecretKey = "esker-test-secret"
)

// S3 is a running server. It stops when its test ends.
type S3 struct {
	Endpoint string // http://127.0.0.1:port
	// Process is MinIO's, or nil.
	Process *os.Process

	start   func() error
	buckets atomic.Int64
}

// useTestCredentials keeps this process and its children away from the developer's AWS
// account and from the instance metadata service. It is not undone, so tests may be parallel.
var useTestCredentials = sync.OnceValue(func() error {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey, "AWS_SESSION_TOKEN": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1", "AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
})

// FakeS3 starts an S3 server inside this process. Requests pass through the middleware, if
// any, which can damage them or their replies.
func FakeS3(t testing.TB, middleware ...func(http.Handler) http.Handler) *S3 {
	t.Helper()
	must(t, useTestCredentials())
	handler := gofakes3.New(s3mem.New(), gofakes3.WithLogger(gofakes3.DiscardLog())).Server()
	for _, wrap := range middleware {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &S3{Endpoint: server.URL}
}

// Client returns an SDK client of the server, with which a test can play an outside user.
func (s *S3) Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
}

// NewBucket creates an empty bucket and returns its name.
func (s *S3) NewBucket(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("bucket-%d", s.buckets.Add(1))
	_, err := s.Client().CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	must(t, err)
	return name
}

// NewLocation returns the location of an empty store in a new bucket, for [storage.Open] or --store.
func (s *S3) NewLocation(t testing.TB) string {
	t.Helper()
	return "s3://" + s.NewBucket(t) + "/store?endpoint=" + url.QueryEscape(s.Endpoint)
}

// EachLocation runs a test on an empty store in a directory, on the fake S3 and on MinIO.
func EachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("directory", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("fake", func(t *testing.T) { test(t, FakeS3(t).NewLocation(t)) })
	t.Run("minio", func(t *testing.T) { test(t, MinIO(t).NewLocation(t)) })
}

// Open returns the bucket at a location.
func Open(t testing.TB, location string) storage.Bucket {
	t.Helper()
	bucket, err := storage.Open(context.Background(), location)
	must(t, err)
	return bucket
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
