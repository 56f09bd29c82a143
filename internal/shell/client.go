// Package shell is Esker's own client, over HTTP. [Connect] returns a [Shell], which reads
// statements from a terminal ([Shell.Interact]) or a script ([Shell.Script]), and loads files ([Shell.Load]).
package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// killTime is how long a cancelled statement has to report how it ended.
const killTime = 5 * time.Second

// ErrCancelled is in the error of a statement that stopped because its context ended.
var ErrCancelled = errors.New("cancelled")

// client sends statements to a server.
type client struct {
	http           *http.Client
	url            *url.URL
	user, password string
}

func newClient(options Options) (*client, error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, errors.New("--url takes an address such as http://127.0.0.1:8123")
	}
	if address.User != nil {
		return nil, errors.New("--url cannot hold a login; use --user, and --password-file or ESKER_PASSWORD")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, IdleConnTimeout: 30 * time.Second}
	if options.CAFile != "" {
		authority, err := os.ReadFile(options.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", options.CAFile)
		}
	}
	// Following a redirect would turn a POST into an empty GET, which succeeds.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{&http.Client{Transport: transport, CheckRedirect: stay}, address, options.User, options.Password}, nil
}

// call is one statement.
type call struct {
	id, text   string
	parameters url.Values
	// data, unless nil, is an INSERT's, compressed by the encoding.
	data     io.Reader
	encoding string
}

// answer is a statement's result as it arrives.
type answer struct {
	io.Reader
	format  string // empty if there is no result
	written int64
}

// do sends a call and gives its answer to read. If the context ends, it asks the server to stop the
// statement and waits for the outcome, since a write may have committed by then.
func (c *client) do(ctx context.Context, call call, read func(answer) error) error {
	if ctx.Err() != nil {
		return ErrCancelled
	}
	call.id = cmp.Or(call.id, uuid.NewString())
	exchange, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(killTime, hangUp)
		for ; exchange.Err() == nil; time.Sleep(killTime / 20) { // the statement may not have reached the server yet
			_, _ = c.rows(exchange, "KILL QUERY WHERE query_id = "+sql.QuoteString(call.id)) // if it fails, hanging up cancels
		}
	})()
	err := c.exchange(exchange, call, read)
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case exchange.Err() != nil:
		return fmt.Errorf("%w, but the server did not say how the statement ended", ErrCancelled)
	case fault.Is(err, fault.QueryWasCancelled):
		return ErrCancelled
	}
	return err
}

func (c *client) exchange(ctx context.Context, call call, read func(answer) error) error {
	address, body := *c.url, call.data
	parameters := address.Query()
	maps.Copy(parameters, call.parameters)
	if parameters.Set("query_id", call.id); body == nil {
		body = strings.NewReader(call.text)
	} else {
		parameters.Set("query", call.text)
	}
	address.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), body)
	if err != nil {
		return err
	}
	request.SetBasicAuth(c.user, c.password)
	if request.Header.Set("User-Agent", "esker"); call.encoding != "" {
		request.Header.Set("Content-Encoding", call.encoding)
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // whose own text has the whole URL
		return fmt.Errorf("no answer from %s: %w", c.url.Host, failure.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, mostErrorBytes)) // the status is error enough
		return serverError(cmp.Or(string(message), response.Status))
	}
	var summary struct {
		Written int64 `json:"written_rows,string"`
	}
	_ = json.Unmarshal([]byte(response.Header.Get("X-ClickHouse-Summary")), &summary) // a proxy may drop it
	result := answer{response.Body, response.Header.Get("X-ClickHouse-Format"), summary.Written}
	if tag := response.Header.Get("X-ClickHouse-Exception-Tag"); tag != "" {
		result.Reader = &stream{in: bufio.NewReaderSize(response.Body, 64<<10), mark: []byte("\r\n__exception__\r\n" + tag + "\r\n")}
	}
	if err := read(result); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, result) // a failure may come last
	return err
}

// rows runs a small query of the shell's own, outside the session.
func (c *client) rows(ctx context.Context, text string) (rows [][]string, _ error) {
	call := call{id: uuid.NewString(), text: text, parameters: url.Values{"default_format": {"TabSeparated"}}}
	err := c.exchange(ctx, call, func(a answer) error {
		return eachLine(a, func(line []byte) { rows = append(rows, fields(line, nil)) })
	})
	return rows, err
}

const mostErrorBytes = 32 << 10

// serverError reads "Code: N. DB::Exception: message. (NAME) (version V)".
func serverError(text string) error {
	head, message, ok := strings.Cut(strings.TrimSpace(text), ". DB::Exception: ")
	code, err := strconv.Atoi(strings.TrimPrefix(head, "Code: "))
	if !ok || err != nil {
		return fmt.Errorf("the server answered: %s", printableLines(strings.TrimSpace(text)))
	}
	if at := strings.LastIndex(message, " (version "); at >= 0 {
		message = message[:at]
	}
	return fault.New(fault.Code(code), "%s", printableLines(message))
}

// stream reads a result that may end in an error, which follows a mark.
type stream struct {
	in   *bufio.Reader
	mark []byte
	err  error
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	window, err := s.in.Peek(max(s.in.Buffered(), len(s.mark)))
	switch at := bytes.Index(window, s.mark); {
	case at == 0:
		rest, _ := io.ReadAll(io.LimitReader(s.in, mostErrorBytes)) // the server breaks the connection after it
		s.err = serverError(string(rest[len(s.mark):]))
		return 0, s.err
	case at > 0:
		window = window[:at]
	case err == nil:
		window = window[:len(window)-len(s.mark)+1] // the rest may be the start of a mark
	case len(window) == 0:
		if s.err = err; err != io.EOF { // only the bare value means the end
			s.err = fmt.Errorf("the result was cut short: %w", err)
		}
		return 0, s.err
	}
	return s.in.Read(p[:min(len(p), len(window))])
}
