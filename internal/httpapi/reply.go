package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
)

var (
	httpCompression = settings.Bool("enable_http_compression", true, "Compress a reply in a way that its Accept-Encoding header allows.")
	corsHeader      = settings.Bool("add_http_cors_header", false, "Let pages of other origins read the reply.")
	holdWholeReply  = settings.Bool("http_wait_end_of_query", false, "Send nothing until the query has ended, as wait_end_of_query does.")
)

// reply turns a statement's result into a response. It is the [coordinator.Output].
type reply struct {
	w       http.ResponseWriter
	request *http.Request
	started time.Time
	body    heldBody

	progress      *job.Progress
	defaultFormat string
	revision      int
	framed        bool
	writer        format.Writer
	encoders      []io.WriteCloser // between the writer and the body, the writer's first
}

func newReply(w http.ResponseWriter, request *http.Request) *reply {
	r := &reply{w: w, request: request, started: time.Now()}
	r.body = heldBody{w: w, limit: defaultHeldBytes, beforeSending: r.summarize}
	w.Header().Set("X-ClickHouse-Server-Display-Name", displayName())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return r
}

func (r *reply) release() { r.body.release() }

func (r *reply) identify(request *coordinator.Request) {
	r.progress = request.Progress
	r.w.Header().Set("X-ClickHouse-Query-Id", strings.Map(withoutControls, request.ID))
}

func withoutControls(c rune) rune {
	if c < ' ' || c == 0x7F {
		return -1
	}
	return c
}

func (r *reply) configure(in *input, values settings.Values) error {
	r.defaultFormat = cmp.Or(r.request.Header.Get("X-ClickHouse-Format"), in.get("default_format"), "TabSeparated")
	r.framed = in.flag("compress")
	for name, value := range map[string]*int{"client_protocol_version": &r.revision, "buffer_size": &r.body.limit} {
		if text := in.get(name); text != "" {
			number, err := strconv.ParseUint(text, 10, 31)
			if err != nil {
				return fault.New(fault.BadArguments, "The parameter %s must be a number, not %q", name, text)
			}
			*value = int(number)
		}
	}
	r.body.whole = in.flag("wait_end_of_query") || holdWholeReply.Get(values)
	r.w.Header().Set("X-ClickHouse-Timezone", settings.SessionTimezone.Get(values))
	if corsHeader.Get(values) && r.request.Header.Get("Origin") != "" {
		allowOtherOrigins(r.w.Header())
	}
	return nil
}

// Begin implements [coordinator.Output].
func (r *reply) Begin(schema column.Schema, name string, values settings.Values) error {
	name = cmp.Or(name, r.defaultFormat)
	layout, err := format.Lookup(name)
	if err != nil {
		return err
	}
	header, out := r.w.Header(), io.Writer(&r.body)
	if encoding := acceptedEncoding(r.request); encoding != "" && httpCompression.Get(values) {
		encoder, err := compression.NewWriter(out, encoding)
		if err != nil {
			return err
		}
		header.Set("Content-Encoding", encoding)
		out, r.encoders = encoder, []io.WriteCloser{encoder}
	}
	if r.framed {
		encoder := compression.NewFrameWriter(out, compression.FrameMethod.Get(values))
		out, r.encoders = encoder, slices.Insert(r.encoders, 0, encoder)
	}
	header.Set("Content-Type", layout.ContentType)
	header.Set("X-ClickHouse-Format", name)
	header.Set("X-ClickHouse-Timezone", settings.SessionTimezone.Get(values))
	r.writer, err = layout.NewWriter(out, schema, format.WriteOptions{Settings: values, Revision: r.revision})
	return err
}

// acceptedEncoding returns the quickest of the methods that the client takes, or "".
func acceptedEncoding(request *http.Request) string {
	var accepted []string
	for offer := range strings.SplitSeq(request.Header.Get("Accept-Encoding"), ",") {
		name, weight, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(offer), " ", ""), ";q=")
		if q, err := strconv.ParseFloat(weight, 64); err != nil || q > 0 {
			accepted = append(accepted, name)
		}
	}
	for _, method := range []string{"zstd", "lz4", "gzip", "deflate", "br", "snappy", "xz"} {
		if slices.Contains(accepted, method) {
			return method
		}
	}
	return ""
}

// Rows implements [coordinator.Output].
func (r *reply) Rows(batch column.Batch) error {
	return r.writer.Write(batch)
}

// Totals implements [coordinator.Output].
func (r *reply) Totals(row column.Batch) error { return r.writer.Totals(row) }

func (r *reply) finish(outcome coordinator.Outcome) error {
	if outcome.Commit != 0 {
		r.w.Header().Set("X-Esker-Commit", strconv.FormatUint(outcome.Commit, 10))
	}
	if r.writer != nil {
		counts := r.progress.Counts()
		err := r.writer.Close(format.Statistics{
			Elapsed: time.Since(r.started), RowsRead: counts[job.RowsRead], BytesRead: counts[job.BytesRead],
			RowsBeforeLimit: outcome.RowsBeforeLimit, HasLimit: outcome.HasLimit,
		})
		if err != nil {
			return err
		}
	}
	if err := r.closeEncoders(); err != nil {
		return err
	}
	r.body.finish()
	return nil
}

func (r *reply) closeEncoders() error {
	for _, encoder := range r.encoders {
		if err := encoder.Close(); err != nil {
			return err
		}
	}
	return nil
}

// summarize sets the header that counts the work, as far as it has come.
func (r *reply) summarize() {
	counts := r.progress.Counts()
	r.w.Header().Set("X-ClickHouse-Summary", fmt.Sprintf(
		`{"read_rows":"%d","read_bytes":"%d","written_rows":"%d","written_bytes":"%d","total_rows_to_read":"%d",`+
			`"result_rows":"%d","result_bytes":"%d","elapsed_ns":"%d","memory_usage":"%d"}`,
		counts[job.RowsRead], counts[job.BytesRead], counts[job.RowsWritten], counts[job.BytesWritten],
		max(counts[job.RowsToRead], counts[job.RowsRead]), max(counts[job.ResultRows], counts[job.RowsWritten]), r.body.size,
		time.Since(r.started).Nanoseconds(), counts[job.PeakMemory]))
}

var displayName = sync.OnceValue(func() string {
	name, _ := os.Hostname() // without one the header is empty
	return name
})
