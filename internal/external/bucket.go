package external

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/storage"
)

// owner is the only user to whom the server's own keys are lent.
const owner = "default"

// bucket is the files of s3().
type bucket struct {
	*storage.Foreign
	glob *Glob
}

// bucketClient follows no redirect, which would carry a signed request somewhere else.
var bucketClient = &http.Client{
	Transport:     guardedTransport,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (a Access) newBucket(ctx context.Context, source *Source, user string) (*bucket, error) {
	glob, err := CompileGlob(source.Pattern)
	if err != nil {
		return nil, err
	}
	b := &source.Bucket
	if b.Endpoint == "" && b.Region == "" {
		b.Region = findRegion(ctx, bucketClient, b.Name)
	}
	config := storage.ForeignConfig{
		Bucket: b.Name, Endpoint: b.Endpoint, Region: b.Region, VirtualHost: b.VirtualHost, HTTPClient: bucketClient,
		AccessKeyID: b.AccessKeyID, SecretAccessKey: b.SecretAccessKey, SessionToken: b.SessionToken,
	}
	if user == owner && !b.NoSign {
		config.Own = a.Keys
	}
	foreign, err := storage.OpenForeign(config)
	return &bucket{foreign, glob}, err
}

// findRegion asks AWS where a bucket is, which it tells anyone. If that fails, so will the request that follows.
func findRegion(ctx context.Context, client *http.Client, name string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://s3.amazonaws.com/"+url.PathEscape(name), nil)
	if err != nil {
		return ""
	}
	reply, err := client.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = reply.Body.Close() }() // it is empty
	return reply.Header.Get("X-Amz-Bucket-Region")
}

// bucketError gives a missing object its code.
func bucketError(err error) error {
	if errors.Is(err, storage.ErrNotFound) {
		return fault.New(fault.S3Error, "Cannot %w", err)
	}
	return err
}

func (b *bucket) list(ctx context.Context, startAfter string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		if b.glob.IsLiteral() {
			if file, err := b.Stat(ctx, b.glob.Prefix); err != nil || file.Key > startAfter {
				yield(file, bucketError(err))
			}
			return
		}
		for file, err := range b.List(ctx, b.glob.Prefix, startAfter) {
			isFolder := strings.HasSuffix(file.Key, "/")
			if (err != nil || !isFolder && b.glob.Match(file.Key)) && !yield(file, bucketError(err)) {
				return
			}
		}
	}
}

func (b *bucket) open(ctx context.Context, file File) (*content, error) {
	o := &object{ctx, b, file, b.NewReader(ctx, file)}
	return &content{format.Input{Reader: o, At: io.NewSectionReader(o, 0, file.Size), Size: file.Size}, o.stream, file}, nil
}

// object sends no request until it is read, so a format that seeks fetches only its ranges.
type object struct {
	ctx    context.Context
	bucket *bucket
	file   File
	stream io.ReadCloser
}

func (o *object) Read(p []byte) (int, error) {
	n, err := o.stream.Read(p)
	return n, bucketError(err)
}

func (o *object) ReadAt(p []byte, off int64) (int, error) {
	if err := o.bucket.ReadAt(o.ctx, o.file, p, off); err != nil {
		return 0, bucketError(err)
	}
	return len(p), nil
}

func (b *bucket) exists(ctx context.Context, key string) (bool, error) {
	_, err := b.Stat(ctx, key)
	return found(err)
}

func (b *bucket) upload(ctx context.Context, key string, replace bool) (storage.Upload, error) {
	return b.Upload(ctx, key, replace)
}

func (b *bucket) remove(ctx context.Context, key string) error { return b.Delete(ctx, key) }
