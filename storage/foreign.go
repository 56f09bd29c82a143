package storage

import (
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/eskerdb/esker/internal/fault"
)

// ForeignConfig says how to reach someone else's S3 bucket.
type ForeignConfig struct {
	Bucket   string
	Endpoint string // empty for AWS
	Region   string // empty for us-east-1
	// VirtualHost puts the bucket's name before the Endpoint's host, not in the path.
	VirtualHost bool

	// Without keys, requests are anonymous, unless Own is set and is for the same endpoint.
	AccessKeyID, SecretAccessKey, SessionToken string
	Own                                        *Keys

	// HTTPClient, if set, sends every request, and so can limit the addresses that are reached.
	HTTPClient *http.Client
}

// Foreign is a bucket that Esker does not own, whose keys follow no rules and whose
// objects may change. It is safe for concurrent use.
type Foreign struct {
	client *s3Client
}

// OpenForeign returns the bucket that config describes. It sends no request.
func OpenForeign(config ForeignConfig) (*Foreign, error) {
	if err := checkEndpoint(config.Endpoint); err != nil {
		return nil, fault.New(fault.BadArguments, "Invalid S3 address: %w", err)
	}
	if config.Bucket == "" {
		return nil, fault.New(fault.BadArguments, "Invalid S3 address: it names no bucket")
	}
	if (config.AccessKeyID == "") != (config.SecretAccessKey == "") {
		return nil, fault.New(fault.BadArguments, "An S3 access key and its secret must be given together")
	}
	settings := aws.Config{Region: config.Region, Credentials: aws.AnonymousCredentials{}, HTTPClient: newHTTPClient()}
	if config.AccessKeyID != "" {
		settings.Credentials = credentials.NewStaticCredentialsProvider(config.AccessKeyID, config.SecretAccessKey, config.SessionToken)
	} else if config.Own.fit(config) {
		settings.Credentials, settings.Region = config.Own.credentials, cmp.Or(config.Region, config.Own.region)
	}
	if config.HTTPClient != nil {
		settings.HTTPClient = config.HTTPClient
	}
	client := newS3Client(settings, config.Bucket, config.Endpoint)
	if config.VirtualHost {
		client.api = s3.New(client.api.Options(), func(o *s3.Options) { o.UsePathStyle = false })
	}
	return &Foreign{client}, nil
}

// List is as [Bucket.List].
func (f *Foreign) List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	return f.client.list(ctx, prefix, startAfter)
}

// Stat describes an object, or returns ErrNotFound.
func (f *Foreign) Stat(ctx context.Context, key string) (ObjectInfo, error) {
	return f.client.stat(ctx, key)
}

// ReadAt fills p from offset off of an object that Stat or List described. It fails if the object has changed since.
func (f *Foreign) ReadAt(ctx context.Context, object ObjectInfo, p []byte, off int64) error {
	return f.client.readAt(ctx, object.Key, object.ETag, p, off)
}

// NewReader streams an object that Stat or List described. It resumes after a broken
// connection, and fails rather than mix two versions of the object.
func (f *Foreign) NewReader(ctx context.Context, object ObjectInfo) io.ReadCloser {
	return &streamReader{ctx: ctx, client: f.client, object: object}
}

type streamReader struct {
	ctx    context.Context
	client *s3Client
	object ObjectInfo
	offset int64
	try    *attempt // of the request whose body is being read
	body   io.ReadCloser
}

func (r *streamReader) Read(p []byte) (int, error) {
	left := r.object.Size - r.offset
	if left <= 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), left)]
	n := 0
	err := r.client.retry(r.ctx, func() (err error) {
		if r.try == nil {
			r.try = r.client.begin(r.ctx, readRequest)
			if r.body, err = r.client.openRange(r.try.ctx, r.object.Key, r.object.ETag, Range{r.offset, left}); err != nil {
				return r.hangUp(err)
			}
		}
		if n, err = r.try.read(r.body, p); err != nil {
			err = r.hangUp(err)
		}
		if n > 0 {
			return nil // Progress earns a fresh set of attempts.
		}
		return err
	})
	r.offset += int64(n)
	return n, r.client.failure(r.ctx, "read", r.object.Key, err)
}

func (r *streamReader) Close() error { return r.hangUp(nil) }

func (r *streamReader) hangUp(err error) error {
	if r.body != nil {
		r.body.Close()
	}
	if r.try != nil {
		err = r.try.end(err)
	}
	r.try, r.body = nil, nil
	return err
}
