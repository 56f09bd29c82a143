package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Compressing replies would time the compressor.
var httpClient = &http.Client{Transport: &http.Transport{DisableCompression: true, WriteBufferSize: 1 << 20}}

// endpoint is a database of a server that speaks ClickHouse's HTTP interface.
type endpoint struct{ url, database string }

func (s endpoint) post(parameters url.Values, body io.Reader, size int64, out io.Writer) (time.Duration, error) {
	parameters.Set("database", s.database)
	request, err := http.NewRequest(http.MethodPost, s.url+"/?"+parameters.Encode(), body)
	if err != nil {
		return 0, err
	}
	request.ContentLength = size
	start := time.Now()
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // the status alone is failure enough
		return 0, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(message)))
	}
	if _, err := io.Copy(out, response.Body); err != nil {
		return 0, err
	}
	// The front of chDB reports the engine's time alone, so that the front never counts against it.
	if seconds, err := strconv.ParseFloat(response.Header.Get("X-Peer-Seconds"), 64); err == nil {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	return time.Since(start), nil
}

func (s endpoint) query(statement string) (answer string, took time.Duration, err error) {
	var out strings.Builder
	if took, err = s.post(url.Values{}, strings.NewReader(statement), int64(len(statement)), &out); err != nil {
		err = fmt.Errorf("%.80s: %w", strings.TrimSpace(statement), err)
	}
	return strings.TrimSuffix(out.String(), "\n"), took, err
}

func (s endpoint) insert(statement, path string) (time.Duration, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return s.post(url.Values{"query": {statement}}, file, info.Size(), io.Discard)
}

// download stores a statement's result in a file, unless the file is there.
func (s endpoint) download(statement, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	answer, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	_, err = s.post(url.Values{}, strings.NewReader(statement), int64(len(statement)), answer)
	if closeErr := answer.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return os.Rename(answer.Name(), path)
}

// settle lets background merges finish, so that they take no processor from the next measurement.
func (s endpoint) settle() error {
	const quietPolls = 4
	for quiet, deadline := 0, time.Now().Add(3*time.Minute); quiet < quietPolls && time.Now().Before(deadline); quiet++ {
		time.Sleep(250 * time.Millisecond)
		merges, _, err := s.query("SELECT count() FROM system.merges")
		if err != nil {
			return err
		}
		if merges != "0" {
			quiet = -1
		}
	}
	return nil
}
