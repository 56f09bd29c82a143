package external

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/storage"
)

// web is the files of url().
type web struct {
	source   *Source
	settings settings.Values
}

func checkRequest(s *Source) error {
	if scheme, host, _ := splitURL(s.Pattern); scheme != "http" && scheme != "https" || host == "" {
		return fault.New(fault.BadArguments, "The address of url() must start with https:// or http://, and name a host")
	}
	if len(s.Headers)%2 != 0 || slices.ContainsFunc(s.Headers, func(text string) bool { return strings.ContainsAny(text, "\r\n\x00") }) {
		return fault.New(fault.BadArguments, "Each header must be a name and a value, on one line")
	}
	return nil
}

func (w *web) list(context.Context, string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		addresses, err := expandBraces(w.source.Pattern, max(mostAddresses.Get(w.settings), 1))
		if err != nil {
			yield(File{}, err)
			return
		}
		for _, address := range addresses {
			if !yield(File{Key: address, Size: -1}, nil) {
				return
			}
		}
	}
}

func (w *web) open(ctx context.Context, file File) (_ *content, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	reply, err := w.get(ctx, file.Key)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	body := &webBody{reply.Body, cancel}
	in := &content{format.Input{Reader: body}, body, file}
	in.file.Size, in.file.ETag = reply.ContentLength, strings.Trim(reply.Header.Get("ETag"), `"`)
	in.file.Modified, _ = http.ParseTime(reply.Header.Get("Last-Modified")) // without one it stays unknown
	// Servers also use this header to say what a name such as a.csv.gz says already.
	named, _ := compression.ForFile(w.source.Path(file.Key))
	switch encoding := strings.TrimPrefix(reply.Header.Get("Content-Encoding"), "identity"); {
	case reply.StatusCode == http.StatusNotFound:
		err = fault.New(fault.ReceivedErrorFromRemoteIOServer, "The server answered 404: %w", storage.ErrNotFound)
	case reply.StatusCode != http.StatusOK:
		err = fault.New(fault.ReceivedErrorFromRemoteIOServer, "The server answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	case encoding != named && encoding != w.source.Compression:
		in.Reader, err = compression.NewReader(body, encoding)
	}
	if err != nil {
		_ = body.Close() // it was only read
		return nil, err
	}
	return in, nil
}

func (w *web) get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fault.New(fault.BadArguments, "The address is not a well-formed URL")
	}
	for header := range slices.Chunk(w.source.Headers, 2) {
		request.Header.Add(header[0], header[1])
	}
	reply, err := (&http.Client{Transport: guardedTransport, CheckRedirect: w.checkRedirect}).Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		err = withAddress.Err
	}
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded && ctx.Err() == nil {
		err = fault.New(fault.NetworkError, "Cannot fetch the address: %s", err.Error())
	}
	return reply, err
}

func (w *web) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if limit := mostRedirects.Get(w.settings); int64(len(earlier)) > limit {
		return fault.New(fault.TooManyRedirects, "Too many redirects: %s is %d", mostRedirects.Name(), limit)
	}
	if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		clear(next.Header) // any of them may be a secret meant for the first host
	}
	return nil
}

// webBody gives up on a server that stops sending.
type webBody struct {
	body   io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b *webBody) Read(p []byte) (int, error) {
	const patience = 2 * time.Minute
	defer time.AfterFunc(patience, func() { b.cancel(fault.New(fault.SocketTimeout, "The server sent nothing for %s", patience)) }).Stop()
	n, err := b.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare value means the end
		err = format.ReadFailure(err)
	}
	return n, err
}

func (b *webBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
