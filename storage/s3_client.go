package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/eskerdb/esker/internal/fault"
)

// s3Client sends requests about one S3 bucket, with the deadlines and retries that the SDK lacks.
type s3Client struct {
	api    *s3.Client
	bucket string
	policy retryPolicy
}

type retryPolicy struct {
	attempts           int
	firstWait, maxWait time.Duration
	patience           time.Duration // how long a request may take, apart from moving its bytes
}

// defaultPolicy rides out about five seconds of refusals.
var defaultPolicy = retryPolicy{attempts: 9, firstWait: 5 * time.Millisecond, maxWait: 2 * time.Second, patience: 15 * time.Second}

// slowestTransfer is the rate, in bytes a second, under which a connection counts as stalled.
const slowestTransfer = 128 << 10

// idleConnections outnumbers the requests of a burst, which would otherwise each dial again.
const idleConnections = 256

var (
	errStalled    = errors.New("the server did not answer in time")
	errBrokenBody = errors.New("the reply was cut short")
)

func newHTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	})
}

func newS3Client(config aws.Config, bucket, endpoint string) *s3Client {
	api := s3.NewFromConfig(config, func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.Region == "" {
			o.Region = "us-east-1"
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Logger = logging.Nop{}
		// The SDK's retries would hide that a conditional write was sent twice.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Optional checksums break several stores, and Esker's formats carry their own.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
	})
	return &s3Client{api, bucket, defaultPolicy}
}

// leaveEncodingUnsigned keeps Accept-Encoding out of the signature: Google's front end rewrites that header.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	edit := func(id string, change func(http.Header)) middleware.FinalizeMiddleware {
		return middleware.FinalizeMiddlewareFunc(id, func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
			middleware.FinalizeOutput, middleware.Metadata, error,
		) {
			if request, ok := in.Request.(*smithyhttp.Request); ok {
				change(request.Header)
			}
			return next.HandleFinalize(ctx, in)
		})
	}
	const name = "Accept-Encoding"
	return errors.Join(
		stack.Finalize.Insert(edit("HideEncoding", func(h http.Header) { h.Del(name) }), "Signing", middleware.Before),
		stack.Finalize.Insert(edit("RestoreEncoding", func(h http.Header) { h.Set(name, "identity") }), "Signing", middleware.After))
}

// attempt is one try at a request. Its context ends if the server takes too long.
type attempt struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	patience time.Duration
}

func (c *s3Client) begin(ctx context.Context, kind requestKind) *attempt {
	count(ctx, kind, 1, 0)
	ctx, cancel := context.WithCancelCause(ctx)
	return &attempt{ctx, cancel, time.AfterFunc(c.policy.patience, func() { cancel(errStalled) }), c.policy.patience}
}

// allow restarts the deadline with time to move so many bytes.
func (a *attempt) allow(bytes int) {
	a.watchdog.Reset(a.patience + time.Duration(bytes/slowestTransfer)*time.Second)
}

// end releases the attempt and returns its outcome, telling a stall from a cancellation.
func (a *attempt) end(err error) error {
	a.watchdog.Stop()
	a.cancel(nil)
	if err != nil && errors.Is(context.Cause(a.ctx), errStalled) {
		return errStalled
	}
	return err
}

// read reads some of a reply's body.
func (a *attempt) read(body io.Reader, p []byte) (int, error) {
	a.allow(len(p))
	n, err := io.ReadFull(body, p)
	a.watchdog.Stop()
	count(a.ctx, readRequest, 0, n)
	if err != nil {
		// The cause stays out of the chain, where an EOF would read as "the object is too short".
		return n, fmt.Errorf("%w: %s", errBrokenBody, err.Error())
	}
	return n, nil
}

// call sends a request until it succeeds or fails for good.
func (c *s3Client) call(ctx context.Context, kind requestKind, send func(*attempt) error) error {
	return c.retry(ctx, func() error {
		try := c.begin(ctx, kind)
		return try.end(send(try))
	})
}

func (c *s3Client) retry(ctx context.Context, try func() error) error {
	wait := c.policy.firstWait
	for attempts := 1; ; attempts++ {
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !isTransient(err):
			return err
		case attempts == c.policy.attempts:
			return fmt.Errorf("gave up after %d attempts: %w", attempts, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait/2 + rand.N(wait/2+1)):
			wait = min(3*wait, c.policy.maxWait)
		}
	}
}

func isTransient(err error) bool {
	if errors.Is(err, errStalled) || errors.Is(err, errBrokenBody) {
		return true
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false
	}
	if fault.Is(err, fault.UnacceptableURL) {
		return false
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return false
	}
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return true
	}
	switch errorCode(err) {
	// These also arrive inside a 200 or a 4xx.
	case "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "InternalError", "SlowDown", "IncompleteBody":
		return true
	}
	status := errorStatus(err)
	if _, ok := errors.AsType[*smithy.DeserializationError](err); ok && status == http.StatusOK {
		return true
	}
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func errorStatus(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

// failure turns the outcome of a request into the error that a Bucket promises. It keeps nil.
func (c *s3Client) failure(ctx context.Context, action, key string, err error) error {
	switch code := errorCode(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case code == "NoSuchKey" || code == "NotFound":
		err = ErrNotFound
	case errorStatus(err) == http.StatusRequestedRangeNotSatisfiable:
		err = io.ErrUnexpectedEOF
	default:
		return fault.New(fault.S3Error, "Cannot %s %q in the bucket %q: %w", action, key, c.bucket, err)
	}
	return keyError(action, key, err)
}
