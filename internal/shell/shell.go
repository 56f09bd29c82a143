package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// Options say where a [Shell] connects, and where it prints.
type Options struct {
	URL, CAFile    string
	User, Password string
	Database       string
	// Format is that of results. The default is a table on a terminal, and TabSeparated anywhere else.
	Format string
	// Out takes results, and Err progress and notes.
	Out, Err io.Writer
}

// Shell is a session on a server.
type Shell struct {
	client           *client
	out, err         screen
	database, format string
	session          string // empty until a statement has opened it
}

// Connect returns a shell once the server has accepted the login.
func Connect(ctx context.Context, options Options) (*Shell, error) {
	client, err := newClient(options)
	if err != nil {
		return nil, err
	}
	s := &Shell{client: client, out: screen{options.Out}, err: screen{options.Err}, database: options.Database, format: options.Format}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	rows, err := client.rows(ctx, "SHOW DATABASES") // which gets through a server that is full
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row[0] == s.database {
			return s, nil
		}
	}
	return nil, fmt.Errorf("%s has no database %q", client.url.Host, s.database)
}

// Close ends the session, which drops its temporary tables.
func (s *Shell) Close() {
	defer s.client.http.CloseIdleConnections()
	if s.session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), killTime)
	defer cancel()
	goodbye := call{id: uuid.NewString(), text: "SHOW DATABASES", parameters: url.Values{"session_id": {s.session}, "close_session": {"1"}}}
	_ = s.client.exchange(ctx, goodbye, func(answer) error { return nil }) // otherwise it expires
}

// Script runs statements in turn, and stops at the first that fails. The name is for errors.
// The first INSERT that holds no data takes it from data, unless that is nil.
func (s *Shell) Script(ctx context.Context, name, script string, data io.Reader) error {
	statements, err := sql.Split(script)
	if err != nil {
		return fmt.Errorf("%s: %s", name, printableLines(err.Error()))
	}
	at := 0
	for _, text := range statements {
		at += strings.Index(script[at:], text)
		statement := newStatement(text)
		if statement.lacksData() {
			statement.data, data = data, nil
		}
		if _, err := s.run(ctx, statement); err != nil {
			return fmt.Errorf("%s, line %d: %w", name, 1+strings.Count(script[:at], "\n"), err)
		}
		at += len(text)
	}
	return nil
}

// statement is a statement's text, and how to run it.
type statement struct {
	text     string
	parsed   sql.Statement // nil if it has a mistake, which is the server's to report
	data     io.Reader
	vertical bool
}

func newStatement(text string) statement {
	parsed, err := sql.Parse(text)
	if err != nil {
		return statement{text: text}
	}
	return statement{text: text, parsed: parsed}
}

func (s statement) lacksData() bool {
	insert, ok := s.parsed.(*sql.Insert)
	return ok && insert.DataFormat != "" && strings.TrimSpace(s.text[insert.DataOffset:]) == ""
}

// run runs a statement in the session and prints its result. It returns a few words on the outcome.
func (s *Shell) run(ctx context.Context, statement statement) (outcome string, _ error) {
	if statement.lacksData() && statement.data == nil {
		return "", fault.New(fault.NoDataToInsert, "The INSERT has no data. Put it after the statement, or on the standard input of esker sql -q")
	}
	asTable := s.out.isTerminal() && s.format == "" && (statement.parsed == nil || statement.parsed.Out().Format == "")
	call := call{id: uuid.NewString(), text: statement.text, data: statement.data, parameters: s.sessionParameters()}
	if call.parameters.Set("default_format", cmp.Or(s.format, "TabSeparated")); asTable {
		call.parameters.Set("default_format", "TabSeparatedWithNamesAndTypes")
	}
	use, isUse := statement.parsed.(*sql.Use)
	if !isUse { // which must work even if the database has been dropped
		call.parameters.Set("database", s.database)
	}
	stopProgress := s.err.showProgress(ctx, s.serverProgress(call.id))
	defer stopProgress()
	err := s.client.do(ctx, call, func(a answer) (err error) {
		outcome, err = s.print(a, asTable, statement.vertical, stopProgress)
		return err
	})
	switch {
	case fault.Is(err, fault.SessionNotFound):
		s.session = ""
		return "", fault.New(fault.SessionNotFound, "The server has forgotten this session, with its settings and temporary tables, so the statement was not run")
	case err == nil:
		if s.session = call.parameters.Get("session_id"); isUse {
			s.database = use.Database
		}
	}
	return outcome, err
}

func (s *Shell) sessionParameters() url.Values {
	parameters := url.Values{"session_id": {cmp.Or(s.session, uuid.NewString())}, "session_timeout": {"3600"}}
	if s.session != "" {
		parameters.Set("session_check", "1")
	}
	return parameters
}

func (s *Shell) print(a answer, asTable, vertical bool, stopProgress func()) (outcome string, err error) {
	switch {
	case a.format == "" && a.written > 0:
		return counted(a.written, "row") + " written", nil
	case a.format == "":
	case asTable:
		result, err := readTable(a)
		if err != nil {
			return "", err
		}
		stopProgress()
		text, note := result.render(s.out.width(), vertical)
		_, err = io.WriteString(s.out, text)
		return counted(result.count, "row") + note, err
	case s.out.isTerminal():
		stopProgress()
		err = eachLine(a, func(line []byte) { fmt.Fprintln(s.out, printableLines(strings.TrimSuffix(string(line), "\r"))) })
	default:
		_, err = io.Copy(s.out, a)
	}
	return "Done", err
}
