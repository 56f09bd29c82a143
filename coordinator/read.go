package coordinator

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"regexp"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

var maxQuerySize = settings.Int("max_query_size", 1<<20, "The most bytes in a statement, not counting an INSERT's data.")

const longestQuery = 1 << 30

// parsed is a request's statement, and the data that follows it if it is an INSERT.
type parsed struct {
	sql.Statement
	text string
	data io.Reader
}

// merged returns the entries of both maps, the second's winning. It may return one of them.
func merged[M ~map[string]string](base, changes M) M {
	if len(base) == 0 || len(changes) == 0 {
		if len(base) == 0 {
			return changes
		}
		return base
	}
	all := maps.Clone(base)
	maps.Copy(all, changes)
	return all
}

// read parses a request's statement, reading no more of the body than a statement may take.
func read(request *Request, values settings.Values, parameters map[string]string) (parsed, error) {
	text, body := request.Text, cmp.Or[io.Reader](request.Body, strings.NewReader(""))
	if text != "" && request.Body != nil {
		// Where the text is a whole INSERT, the body is its data to the byte.
		statement, err := sql.ParseToDepth(text, parameters, bind.ParserDepth(values))
		if insert := withData(statement); err == nil && insert != nil && strings.TrimSpace(text[insert.DataOffset:]) == "" {
			return parsed{statement, text, body}, nil
		}
		text += "\n"
	}
	limit, head := min(cmp.Or(maxQuerySize.Get(values), longestQuery), longestQuery), bytes.NewBufferString(text)
	if _, err := head.ReadFrom(io.LimitReader(body, limit+1-int64(len(text)))); err != nil {
		return parsed{text: text}, err
	}
	text = head.String()
	statement, err := sql.ParseToDepth(text, parameters, bind.ParserDepth(values))
	if insert := withData(statement); err == nil && insert != nil && int64(insert.DataOffset) <= limit {
		return parsed{statement, text[:insert.DataOffset], io.MultiReader(strings.NewReader(text[insert.DataOffset:]), body)}, nil
	}
	if int64(len(text)) > limit {
		tooLarge := fault.New(fault.SyntaxError, "The statement is longer than max_query_size, which is %d bytes", limit)
		if err != nil {
			tooLarge = fault.New(fault.SyntaxError, "%w, or has a mistake before its data: %s", tooLarge, err.Error())
		}
		return parsed{text: text[:min(len(text), 1<<10)]}, tooLarge
	}
	return parsed{Statement: statement, text: text}, err
}

func withData(statement sql.Statement) *sql.Insert {
	if insert, ok := statement.(*sql.Insert); ok && insert != nil && insert.DataFormat != "" {
		return insert
	}
	return nil
}

var identified = regexp.MustCompile(`(?i)\bIDENTIFIED\b`)

// forLog returns a statement's text without its secrets. If it could not be parsed and may hold one, it
// also returns an error to log in place of the parser's, which quotes the text.
func forLog(text string, failure error) (shown string, reason error) {
	if shown = sql.WithoutSecrets(text); failure == nil {
		return shown, nil
	}
	if at := identified.FindStringIndex(shown); at != nil { // a password that lacks its quotes looks like any word
		shown = shown[:at[1]] + " [HIDDEN]"
	}
	if shown != text {
		reason = fault.New(fault.CodeOf(failure), "The statement could not be parsed; the message is not kept, as it may quote a secret")
	}
	return shown, reason
}
