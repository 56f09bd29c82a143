package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (c *s3Client) get(ctx context.Context, key string) ([]byte, error) {
	var data []byte
	err := c.call(ctx, readRequest, func(try *attempt) error {
		reply, err := c.api.GetObject(try.ctx, &s3.GetObjectInput{Bucket: &c.bucket, Key: &key})
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.ContentLength == nil || *reply.ContentLength < 0 {
			return errors.New("the reply has no Content-Length")
		}
		data = make([]byte, *reply.ContentLength)
		_, err = try.read(reply.Body, data)
		return err
	})
	if err != nil {
		return nil, c.failure(ctx, "read", key, err)
	}
	return data, nil
}

// readAt fills p, resuming after a broken reply. An etag, if given, pins the object's content.
func (c *s3Client) readAt(ctx context.Context, key, etag string, p []byte, off int64) error {
	if off < 0 {
		return keyError("read", key, io.ErrUnexpectedEOF)
	}
	if len(p) == 0 {
		return ctx.Err()
	}
	return c.failure(ctx, "read", key, c.call(ctx, readRequest, func(try *attempt) error {
		body, err := c.openRange(try.ctx, key, etag, Range{off, int64(len(p))})
		if err != nil {
			return err
		}
		defer body.Close()
		n, err := try.read(body, p)
		p, off = p[n:], off+int64(n)
		return err
	}))
}

var errChanged = errors.New("the object changed while it was being read")

// openRange returns a body that holds exactly the range. Stores clip a range at the object's
// end, and some send the whole object instead, so the reply's headers are checked.
func (c *s3Client) openRange(ctx context.Context, key, etag string, want Range) (io.ReadCloser, error) {
	last := want.Offset + want.Length - 1
	reply, err := c.api.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &c.bucket, Key: &key, Range: new(fmt.Sprintf("bytes=%d-%d", want.Offset, last)),
	})
	if err != nil {
		return nil, err
	}
	gotFirst, gotLast := int64(0), aws.ToInt64(reply.ContentLength)-1
	if reply.ContentRange != nil {
		_, err = fmt.Sscanf(*reply.ContentRange, "bytes %d-%d", &gotFirst, &gotLast)
	}
	switch {
	case etag != "" && unquote(reply.ETag) != etag:
		err = errChanged
	case err != nil || gotFirst != want.Offset:
		err = fmt.Errorf("asked for bytes %d-%d, but the server sent the range %q", want.Offset, last, aws.ToString(reply.ContentRange))
	case gotLast < last:
		err = io.ErrUnexpectedEOF
	default:
		return reply.Body, nil
	}
	reply.Body.Close()
	return nil, err
}

func (c *s3Client) stat(ctx context.Context, key string) (ObjectInfo, error) {
	var info ObjectInfo
	err := c.call(ctx, readRequest, func(try *attempt) error {
		reply, err := c.api.HeadObject(try.ctx, &s3.HeadObjectInput{Bucket: &c.bucket, Key: &key})
		if err == nil {
			info = ObjectInfo{key, aws.ToInt64(reply.ContentLength), unquote(reply.ETag), aws.ToTime(reply.LastModified)}
		}
		return err
	})
	return info, c.failure(ctx, "find", key, err)
}

func (c *s3Client) list(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	return func(yield func(ObjectInfo, error) bool) {
		request := &s3.ListObjectsV2Input{Bucket: &c.bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
		if startAfter != "" && strings.HasPrefix(startAfter, prefix) {
			request.StartAfter = &startAfter
		} else if startAfter > prefix {
			return // It sorts after every key with the prefix.
		}
		for {
			objects, next, err := c.listPage(ctx, request)
			if err != nil {
				yield(ObjectInfo{}, c.failure(ctx, "list", prefix, err))
				return
			}
			for _, object := range objects {
				if !yield(object, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			request.ContinuationToken = &next
		}
	}
}

func (c *s3Client) listPage(ctx context.Context, request *s3.ListObjectsV2Input) (objects []ObjectInfo, next string, err error) {
	var page *s3.ListObjectsV2Output
	err = c.call(ctx, listRequest, func(try *attempt) (err error) {
		page, err = c.api.ListObjectsV2(try.ctx, request)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	for _, object := range page.Contents {
		key := aws.ToString(object.Key)
		if page.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return nil, "", err
			}
		}
		objects = append(objects, ObjectInfo{key, aws.ToInt64(object.Size), unquote(object.ETag), aws.ToTime(object.LastModified)})
	}
	if aws.ToBool(page.IsTruncated) {
		if next = aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(request.ContinuationToken) {
			return nil, "", errors.New("the listing is incomplete and gives no way to continue")
		}
	}
	return objects, next, nil
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
