// Package servertest starts Esker in a test's own process, and talks to it over HTTP.
package servertest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/server"
)

// Server is a running server, with a client for it.
type Server struct {
	Client
	running *server.Server
}

// Start serves on a free loopback port until the test ends. Folders that the config leaves out are fresh ones.
func Start(t testing.TB, config server.Config) *Server {
	t.Helper()
	config.Listen, config.CacheSize = cmp.Or(config.Listen, "127.0.0.1:0"), cmp.Or(config.CacheSize, 1<<30)
	for _, dir := range []*string{&config.Store, &config.CacheDir, &config.FilesDir} {
		if *dir == "" {
			*dir = t.TempDir()
		}
	}
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.Close)
	return &Server{Client{T: t, URL: running.URL}, running}
}

// TCPAddress is where the native protocol is served, if the config asked for it.
func (s *Server) TCPAddress() string { return s.running.TCPAddress }

// NATSURL is where the embedded NATS listens, if the config asked for that.
func (s *Server) NATSURL() string { return s.running.NATSURL }

// Stop ends the server before the test does.
func (s *Server) Stop() { s.running.Close() }

// Client sends statements to a server.
type Client struct {
	T   testing.TB
	URL string
}

// Try runs a statement, with URL parameters given as names and values in turn. It returns the
// answer without its last newline. A failure has the server's code.
func (c Client) Try(ctx context.Context, statement string, parameters ...string) (string, error) {
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		query.Add(parameters[i], parameters[i+1])
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/?"+query.Encode(), strings.NewReader(statement))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", fmt.Errorf("after %d bytes: %w", len(body), err)
	}
	answer := strings.TrimSuffix(string(body), "\n")
	if response.StatusCode != http.StatusOK {
		code, _ := strconv.Atoi(response.Header.Get("X-ClickHouse-Exception-Code"))
		return "", fault.New(fault.Code(code), "%s", answer)
	}
	return answer, nil
}

// Run is [Client.Try] for a statement that must succeed.
func (c Client) Run(statement string, parameters ...string) string {
	c.T.Helper()
	answer, err := c.Try(c.T.Context(), statement, parameters...)
	if err != nil {
		c.T.Fatalf("%.300s: %v", statement, err)
	}
	return answer
}

// Expect checks a statement's answer.
func (c Client) Expect(statement, want string, parameters ...string) {
	c.T.Helper()
	if got := c.Run(statement, parameters...); got != want {
		c.T.Errorf("%.300s\n got: %q\nwant: %q", statement, got, want)
	}
}

// Refuse checks that a statement fails with the code, and with a message that holds the words.
func (c Client) Refuse(statement string, code fault.Code, words ...string) {
	c.T.Helper()
	answer, err := c.Try(c.T.Context(), statement)
	if !fault.Is(err, code) {
		c.T.Errorf("%.300s: got %q, %v; want %s", statement, answer, err, code.Name())
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			c.T.Errorf("%.300s: the error lacks %q: %v", statement, word, err)
		}
	}
}
