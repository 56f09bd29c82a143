package storage

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/eskerdb/esker/internal/fault"
)

// An upload holds the piece being filled and those in flight. Pieces are equal, as some stores
// require, until an object is so large that S3's limit of 10,000 of them comes into view.
const (
	piecesInFlight   = 3
	pieceBytes       = 8 << 20
	largePieceBytes  = 64 << 20
	largePiecesAfter = 5000
)

// s3Upload is a single PUT if the object fits one piece, and a multipart upload otherwise.
type s3Upload struct {
	ctx    context.Context
	cancel context.CancelFunc
	bucket *s3Bucket
	key    string
	id     *string // of the multipart upload, while there is one
	size   int64
	buffer []byte
	flying []*piece // oldest first
	sent   []types.CompletedPart
	err    error // once set, the upload cannot be committed
}

type piece struct {
	data []byte
	part types.CompletedPart
	err  error
	done chan struct{}
}

func (b *s3Bucket) Upload(ctx context.Context, key string) (Upload, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	return b.upload(ctx, key), nil
}

func (b *s3Bucket) upload(ctx context.Context, key string) *s3Upload {
	ctx, cancel := context.WithCancel(ctx)
	return &s3Upload{ctx: ctx, cancel: cancel, bucket: b, key: key}
}

func (u *s3Upload) Write(p []byte) (int, error) {
	written := 0
	for u.err == nil && written < len(p) {
		limit := pieceBytes
		if len(u.sent)+len(u.flying) >= largePiecesAfter {
			limit = largePieceBytes
		}
		if len(u.buffer) == limit {
			u.err = u.bucket.failure(u.ctx, "write", u.key, u.sendBuffer())
			continue
		}
		n := min(limit-len(u.buffer), len(p)-written)
		if needed := len(u.buffer) + n; needed > cap(u.buffer) {
			u.buffer = append(make([]byte, 0, min(max(needed, 4*cap(u.buffer)), limit)), u.buffer...)
		}
		u.buffer = append(u.buffer, p[written:written+n]...)
		written += n
	}
	u.size += int64(written)
	return written, u.err
}

// sendBuffer sends the buffer in the background, and takes over that of a finished piece.
func (u *s3Upload) sendBuffer() error {
	b := u.bucket
	if u.id == nil {
		err := b.call(u.ctx, writeRequest, func(try *attempt) error {
			reply, err := b.api.CreateMultipartUpload(try.ctx, &s3.CreateMultipartUploadInput{Bucket: &b.bucket, Key: &u.key, StorageClass: b.class})
			if err == nil {
				u.id = reply.UploadId
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	next := &piece{data: u.buffer, done: make(chan struct{})}
	next.part.PartNumber = new(int32(len(u.sent) + len(u.flying) + 1))
	u.buffer = nil
	if len(u.flying) == piecesInFlight {
		u.buffer = u.flying[0].data[:0]
		if err := u.awaitOldest(); err != nil {
			return err
		}
	}
	u.flying = append(u.flying, next)
	go u.send(next)
	return nil
}

func (u *s3Upload) send(p *piece) {
	defer close(p.done)
	defer fault.Recover(&p.err)
	p.err = u.bucket.call(u.ctx, writeRequest, func(try *attempt) error {
		reply, err := u.bucket.api.UploadPart(try.ctx, &s3.UploadPartInput{
			Bucket: &u.bucket.bucket, Key: &u.key, UploadId: u.id, PartNumber: p.part.PartNumber, Body: try.body(p.data),
		})
		if err == nil {
			p.part.ETag = reply.ETag
		}
		return err
	})
}

func (u *s3Upload) awaitOldest() error {
	oldest := u.flying[0]
	<-oldest.done
	u.flying, u.sent = u.flying[1:], append(u.sent, oldest.part)
	return oldest.err
}

func (u *s3Upload) Commit() error {
	defer u.Abort()
	switch {
	case u.err != nil:
		return u.err
	case u.id == nil:
		return u.bucket.put(u.ctx, u.key, u.buffer)
	}
	return u.bucket.failure(u.ctx, "write", u.key, u.complete())
}

func (u *s3Upload) complete() error {
	err := u.sendBuffer()
	for err == nil && len(u.flying) > 0 {
		err = u.awaitOldest()
	}
	if err != nil {
		return err
	}
	b := u.bucket
	err = b.call(u.ctx, writeRequest, func(try *attempt) error {
		try.allow(len(u.sent) * slowestTransfer) // The server may need a second for each piece.
		_, err := b.api.CompleteMultipartUpload(try.ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.sent},
		})
		return err
	})
	if errorCode(err) == "NoSuchUpload" {
		// An earlier attempt may have completed it and lost the reply.
		if info, statErr := b.stat(u.ctx, u.key); statErr == nil && info.Size == u.size {
			err = nil
		}
	}
	if err == nil {
		u.id = nil
	}
	return err
}

func (u *s3Upload) Abort() {
	u.cancel()
	for _, p := range u.flying {
		<-p.done
	}
	if u.id != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 5*time.Second)
		defer cancel()
		_ = u.bucket.abortUpload(ctx, &u.key, u.id) // What is left now goes with AbortUploads.
	}
	u.id, u.buffer, u.flying, u.err = nil, nil, nil, errUploadEnded
}

func (b *s3Bucket) abortUpload(ctx context.Context, key, id *string) error {
	err := b.call(ctx, deleteRequest, func(try *attempt) error {
		_, err := b.api.AbortMultipartUpload(try.ctx, &s3.AbortMultipartUploadInput{Bucket: &b.bucket, Key: key, UploadId: id})
		return err
	})
	if errorCode(err) == "NoSuchUpload" {
		return nil
	}
	return err
}

func (b *s3Bucket) AbortUploads(ctx context.Context, prefix string, before time.Time) (int, error) {
	uploads, err := b.listUploads(ctx)
	aborted := 0
	for _, upload := range uploads {
		if strings.HasPrefix(aws.ToString(upload.Key), prefix) && upload.Initiated != nil && upload.Initiated.Before(before) {
			if err = b.abortUpload(ctx, upload.Key, upload.UploadId); err != nil {
				break
			}
			aborted++
		}
	}
	return aborted, b.failure(ctx, "abort uploads under", prefix, err)
}

// listUploads returns the whole bucket's multipart uploads, as MinIO takes a prefix for an exact key.
func (b *s3Bucket) listUploads(ctx context.Context) ([]types.MultipartUpload, error) {
	var uploads []types.MultipartUpload
	request := &s3.ListMultipartUploadsInput{Bucket: &b.bucket}
	for {
		var page *s3.ListMultipartUploadsOutput
		err := b.call(ctx, listRequest, func(try *attempt) (err error) {
			page, err = b.api.ListMultipartUploads(try.ctx, request)
			return err
		})
		if errorCode(err) == "NoSuchUpload" {
			return uploads, nil // Some stores' way to say that there are none.
		}
		if err != nil {
			return nil, err
		}
		uploads = append(uploads, page.Uploads...)
		if !aws.ToBool(page.IsTruncated) {
			return uploads, nil
		}
		if aws.ToString(page.NextUploadIdMarker) == aws.ToString(request.UploadIdMarker) {
			return nil, errors.New("the listing of uploads does not advance")
		}
		request.KeyMarker, request.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}
