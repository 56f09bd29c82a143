package storage

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Keys are the credentials that a bucket was opened with. They sign requests to its endpoint and no other.
type Keys struct {
	endpoint, region string
	credentials      aws.CredentialsProvider
}

// KeysOf returns the keys of a bucket from [Open], or nil if it is not on S3.
func KeysOf(bucket Bucket) *Keys {
	if prefixed, ok := bucket.(*prefixBucket); ok {
		bucket = prefixed.bucket
	}
	remote, ok := bucket.(*s3Bucket)
	if !ok {
		return nil
	}
	options := remote.api.Options()
	return &Keys{aws.ToString(options.BaseEndpoint), options.Region, options.Credentials}
}

// fit reports whether k, which may be nil, is for that bucket's endpoint.
func (k *Keys) fit(config ForeignConfig) bool {
	return k != nil && !config.VirtualHost && strings.EqualFold(strings.TrimSuffix(k.endpoint, "/"), config.Endpoint)
}
