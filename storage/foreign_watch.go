package storage

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/minio/minio-go/v7"
	miniocredentials "github.com/minio/minio-go/v7/pkg/credentials"
)

// Watch passes on the keys of objects under a prefix as they are created, until the context ends or
// the stream breaks. It uses MinIO's notification stream, so any other store gives an error.
func (f *Foreign) Watch(ctx context.Context, transport http.RoundTripper, prefix string, created func(key string)) error {
	options := f.client.api.Options()
	endpoint, err := url.Parse(aws.ToString(options.BaseEndpoint))
	if err != nil || endpoint.Host == "" || !options.UsePathStyle {
		return errors.ErrUnsupported
	}
	var keys aws.Credentials
	if options.Credentials != nil && !aws.IsCredentialsProvider(options.Credentials, aws.AnonymousCredentials{}) {
		if keys, err = options.Credentials.Retrieve(ctx); err != nil {
			return err
		}
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  miniocredentials.NewStaticV4(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken),
		Secure: endpoint.Scheme == "https", Region: cmp.Or(options.Region, "us-east-1"),
		Transport: transport, BucketLookup: minio.BucketLookupPath, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for news := range client.ListenBucketNotification(ctx, f.client.bucket, prefix, "", []string{"s3:ObjectCreated:*"}) {
		if news.Err != nil {
			return news.Err
		}
		for _, record := range news.Records {
			created(record.S3.Object.Key)
		}
	}
	return ctx.Err()
}
