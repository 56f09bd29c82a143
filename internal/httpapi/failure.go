package httpapi

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/settings"
)

// statuses holds ClickHouse's status for each code that is not a 500. Bad rows are always a 4xx,
// since log shippers retry a 5xx for ever.
var statuses = func() map[fault.Code]int {
	byCode := map[fault.Code]int{}
	for status, codes := range map[int][]fault.Code{
		http.StatusBadRequest: {
			fault.SyntaxError, fault.BadArguments, fault.CannotParseText, fault.CannotParseEscapeSequence, fault.CannotParseQuotedString,
			fault.CannotParseInputAssertionFailed, fault.CannotParseDate, fault.CannotParseDateTime, fault.CannotParseNumber,
			fault.CannotParseBool, fault.CannotParseUUID, fault.CannotParseIPv4, fault.CannotParseIPv6, fault.CannotReadArrayFromText,
			fault.CannotReadAllData, fault.AttemptToReadAfterEOF, fault.CannotDecompress, fault.CannotCompileRegexp,
			fault.UnknownElementOfEnum, fault.TypeMismatch, fault.IncorrectData, fault.IncorrectNumberOfColumns,
			fault.ValueIsOutOfRangeOfDataType, fault.CannotInsertNullInOrdinaryColumn, fault.TooLargeStringSize,
			fault.DuplicateColumn, fault.IllegalColumn, fault.ThereIsNoColumn, fault.TooDeepAST, fault.TooBigAST,
		},
		http.StatusUnauthorized: {fault.RequiredPassword},
		http.StatusForbidden:    {fault.AuthenticationFailed, fault.UnknownUser, fault.WrongPassword, fault.AccessDenied},
		http.StatusNotFound: {
			fault.UnknownTable, fault.UnknownDatabase, fault.UnknownFunction, fault.UnknownAggregateFunction, fault.UnknownIdentifier,
			fault.UnknownType, fault.UnknownStorage, fault.UnknownFormat, fault.UnknownSetting, fault.UnknownRole,
		},
		http.StatusRequestTimeout:     {fault.TimeoutExceeded},
		http.StatusTooManyRequests:    {fault.TooManySimultaneousQueries},
		http.StatusNotImplemented:     {fault.NotImplemented},
		http.StatusServiceUnavailable: {fault.SocketTimeout},
	} {
		for _, code := range codes {
			byCode[code] = status
		}
	}
	return byCode
}()

// describe returns an error in the form that clients take apart.
func describe(err error) string {
	const mostBytes = 15 << 10 // clients look no further back than 16 KiB for the start of a failure
	code, message := fault.CodeOf(err), err.Error()
	message = strings.TrimSuffix(message[:min(len(message), mostBytes)], ".")
	return fmt.Sprintf("Code: %d. DB::Exception: %s. (%s) (version %s)\n", code, message, code.Name(), settings.CompatibleVersion)
}

// Refuse answers the request on a connection that there is no room for. A supervisor's /ping still succeeds.
func Refuse(conn io.ReadWriter, cause error) error {
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, 64<<10)))
	status, text, header := http.StatusOK, "Ok.\n", http.Header{"Content-Type": {"text/plain; charset=UTF-8"}}
	if err != nil || request.URL.Path != "/ping" {
		status, text = http.StatusServiceUnavailable, describe(cause)
		header.Set("X-ClickHouse-Exception-Code", strconv.Itoa(int(fault.CodeOf(cause))))
	}
	response := http.Response{
		StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Header: header, Close: true, ContentLength: int64(len(text)), Body: io.NopCloser(strings.NewReader(text)),
	}
	return response.Write(conn)
}

func (r *reply) fail(err error, readOn bool) {
	if r.body.tag != "" {
		r.failInStream(describe(err))
	}
	if readOn {
		r.discardRequest()
	} else {
		r.w.Header().Set("Connection", "close")
	}
	code, header := fault.CodeOf(err), r.w.Header()
	status, ok := statuses[code]
	if memory.IsCrowdedOut(err) {
		status = http.StatusServiceUnavailable
	} else if !ok {
		status = http.StatusInternalServerError
	}
	// A browser that is challenged shows a login box, and then adds that login to other sites' requests too.
	if status == http.StatusUnauthorized && !strings.HasPrefix(r.request.UserAgent(), "Mozilla/") {
		header.Set("WWW-Authenticate", `Basic realm="Esker"`)
	}
	r.summarize()
	header.Del("Content-Encoding")
	header.Set("Content-Type", "text/plain; charset=UTF-8")
	header.Set("X-ClickHouse-Exception-Code", strconv.Itoa(int(code)))
	r.w.WriteHeader(status)
	_, _ = io.WriteString(r.w, describe(err)) // a client that left needs no answer
}

// isForScript reports whether a page's script asked, as the console's does.
func (r *reply) isForScript() bool { return r.request.Header.Get("X-Requested-With") != "" }

// discardRequest reads on for a while, since a client that is still sending when the connection
// closes sees a broken pipe instead of the error.
func (r *reply) discardRequest() {
	const patience = 5 * time.Second
	control := http.NewResponseController(r.w)
	if r.request.Body == http.NoBody || control.SetReadDeadline(time.Now().Add(patience)) != nil {
		return
	}
	if _, err := io.Copy(io.Discard, r.request.Body); err == nil {
		_ = control.SetReadDeadline(time.Time{}) // it worked a moment ago
	}
}

// failInStream appends the error to a response whose status has gone, and then breaks the
// connection, so that no client takes the result for complete. It does not return.
func (r *reply) failInStream(message string) {
	out := io.Writer(&r.body)
	if len(r.encoders) > 0 {
		out = r.encoders[0]
	}
	tag := r.body.tag
	_, err := fmt.Fprintf(out, "\r\n__exception__\r\n%s\r\n%s%d %s\r\n__exception__\r\n", tag, message, len(message), tag)
	if err == nil && r.closeEncoders() == nil {
		_ = http.NewResponseController(r.w).Flush() // the connection is about to be broken anyway
	}
	// Node's client and browsers drop what they have not parsed yet when the connection breaks, and
	// the error with it. That client and the console hang up by themselves once they have the error.
	if strings.Contains(r.request.UserAgent(), "clickhouse-js") || r.isForScript() {
		select {
		case <-r.request.Context().Done():
		case <-time.After(3 * time.Second):
		}
	}
	panic(http.ErrAbortHandler)
}
