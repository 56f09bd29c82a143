package storage

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// Open returns the bucket at a location, which is a directory (created if missing) or
//
//	s3://bucket/prefix?endpoint=URL&region=R&storage_class=CLASS
//
// where all but the bucket's name is optional. S3 credentials come from the AWS chain:
// the environment, the shared files, then the machine's role. Open sends no request.
func Open(ctx context.Context, location string) (Bucket, error) {
	if location == "" {
		return nil, fault.New(fault.BadArguments, "The store's location is empty")
	}
	if !strings.Contains(location, "://") {
		return openDirectory(location)
	}
	parsed, err := parseS3Location(location)
	if err != nil {
		// The location is not repeated, as it may hold a secret.
		return nil, fault.New(fault.BadArguments, "Invalid store location: %w", err)
	}
	bucket, err := openS3(ctx, parsed)
	if err != nil {
		return nil, err
	}
	return WithPrefix(bucket, parsed.prefix), nil
}

type s3Location struct {
	bucket, prefix, endpoint, region, storageClass string
}

func parseS3Location(location string) (s3Location, error) {
	var parsed s3Location
	u, err := url.Parse(location)
	switch {
	case err != nil:
		return parsed, errors.New("it is not a well-formed URL")
	case u.Scheme != "s3":
		return parsed, fmt.Errorf("the scheme %q is not supported; give a directory or s3://bucket/prefix", u.Scheme)
	case u.User != nil:
		return parsed, errors.New("give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL")
	case u.Host == "" || strings.Contains(u.Host, ":"):
		return parsed, errors.New("a bucket's name must follow s3://; a server's address goes in ?endpoint=")
	case u.Fragment != "":
		return parsed, errors.New("it holds a #")
	}
	parsed.bucket, parsed.prefix = u.Host, strings.Trim(u.Path, "/")
	if parsed.prefix != "" {
		if err := checkKey(parsed.prefix); err != nil {
			return parsed, err
		}
	}
	if err := parsed.setOptions(u.RawQuery); err != nil {
		return parsed, err
	}
	return parsed, errors.Join(checkEndpoint(parsed.endpoint), checkStorageClass(parsed.storageClass))
}

func (l *s3Location) setOptions(query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("its options are not well-formed")
	}
	options := map[string]*string{"endpoint": &l.endpoint, "region": &l.region, "storage_class": &l.storageClass}
	for name, given := range values {
		switch option := options[name]; {
		case option == nil:
			return fmt.Errorf("unknown option %q; the options are endpoint, region and storage_class", name)
		case len(given) > 1:
			return fmt.Errorf("the option %q is given twice", name)
		default:
			*option = given[0]
		}
	}
	l.storageClass = strings.ToUpper(l.storageClass)
	return nil
}

func checkEndpoint(endpoint string) error {
	if endpoint == "" {
		return nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("the endpoint must look like http://host:port or https://host")
	}
	return nil
}

var readableClasses = []string{"STANDARD", "STANDARD_IA", "ONEZONE_IA", "GLACIER_IR", "INTELLIGENT_TIERING", "REDUCED_REDUNDANCY"}

func checkStorageClass(class string) error {
	if class == "" || slices.Contains(readableClasses, class) {
		return nil
	}
	problem := "is not known"
	if class == "GLACIER" || class == "DEEP_ARCHIVE" {
		problem = "cannot be read without a restore"
	}
	return fmt.Errorf("the storage class %q %s; use one of %s", class, problem, strings.Join(readableClasses, ", "))
}
