package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/eskerdb/esker/internal/fault"
)

// maxDeleteBatch is S3's limit on the keys of one DeleteObjects request.
const maxDeleteBatch = 1000

type s3Bucket struct {
	*s3Client
	class types.StorageClass
	// replaces lifts the condition from single PUTs. Only a foreign bucket sets it.
	replaces bool

	// deletesSingly is set once the store has refused DeleteObjects, as some do for its checksum.
	deletesSingly atomic.Bool
}

func openS3(ctx context.Context, location s3Location) (*s3Bucket, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(location.region), config.WithHTTPClient(newHTTPClient()))
	if err != nil {
		return nil, fault.New(fault.S3Error, "Cannot load the AWS configuration: %w", err)
	}
	client := newS3Client(loaded, location.bucket, location.endpoint)
	return &s3Bucket{s3Client: client, class: types.StorageClass(location.storageClass)}, nil
}

func (b *s3Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	return b.get(ctx, key)
}

func (b *s3Bucket) ReadAt(ctx context.Context, key string, p []byte, off int64) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	return b.readAt(ctx, key, "", p, off)
}

func (b *s3Bucket) List(ctx context.Context, prefix, startAfter string) iter.Seq2[ObjectInfo, error] {
	return b.list(ctx, prefix, startAfter)
}

// Create is always a single PUT, as stores differ on conditions in multipart uploads.
func (b *s3Bucket) Create(ctx context.Context, key string, data []byte) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	return b.put(ctx, key, data)
}

func (b *s3Bucket) put(ctx context.Context, key string, data []byte) error {
	sent, condition := 0, new("*")
	if b.replaces {
		condition = nil
	}
	err := b.call(ctx, writeRequest, func(try *attempt) error {
		sent++
		_, err := b.api.PutObject(try.ctx, &s3.PutObjectInput{
			Bucket: &b.bucket, Key: &key, Body: try.body(data), IfNoneMatch: condition, StorageClass: b.class,
		})
		return err
	})
	if errorStatus(err) != http.StatusPreconditionFailed {
		return b.failure(ctx, "write", key, err)
	}
	if sent > 1 {
		// The key may have been taken by an earlier attempt whose reply was lost.
		stored, err := b.get(ctx, key)
		if err != nil {
			return fmt.Errorf("the outcome of a write is unknown: %w", err)
		}
		if bytes.Equal(stored, data) {
			return nil
		}
	}
	return keyError("create", key, ErrExists)
}

// body prepares the attempt to send data.
func (a *attempt) body(data []byte) *bytes.Reader {
	a.allow(len(data))
	count(a.ctx, writeRequest, 0, len(data))
	return bytes.NewReader(data)
}

func (b *s3Bucket) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if err := checkRequest(ctx, key); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(keys, maxDeleteBatch) {
		left, err := b.deleteBatch(ctx, batch)
		if err != nil {
			return err
		}
		if err := b.deleteEach(ctx, left); err != nil {
			return err
		}
	}
	return nil
}

// deleteBatch deletes keys with one request and returns those that need a request of their own.
func (b *s3Bucket) deleteBatch(ctx context.Context, keys []string) (left []string, err error) {
	if len(keys) == 1 || b.deletesSingly.Load() {
		return keys, nil
	}
	objects := make([]types.ObjectIdentifier, len(keys))
	for i := range keys {
		objects[i].Key = &keys[i]
	}
	err = b.call(ctx, deleteRequest, func(try *attempt) error {
		reply, err := b.api.DeleteObjects(try.ctx, &s3.DeleteObjectsInput{
			Bucket: &b.bucket, Delete: &types.Delete{Objects: objects, Quiet: new(true)},
		})
		if err != nil {
			return err
		}
		// A key can fail inside a successful reply.
		for _, failed := range reply.Errors {
			if !slices.Contains(keys, aws.ToString(failed.Key)) {
				return fmt.Errorf("%s: %s", aws.ToString(failed.Code), aws.ToString(failed.Message))
			}
			left = append(left, *failed.Key)
		}
		return nil
	})
	if status := errorStatus(err); !isTransient(err) && (status == http.StatusBadRequest || status == http.StatusNotImplemented) {
		b.deletesSingly.Store(true)
		return keys, nil
	}
	return left, b.failure(ctx, "delete", keys[0], err)
}

func (b *s3Bucket) deleteEach(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, key := range keys {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			err = b.failure(ctx, "delete", key, b.call(ctx, deleteRequest, func(try *attempt) error {
				_, err := b.api.DeleteObject(try.ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: &key})
				return err
			}))
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}
