package coordinator

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/activity"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/coordinator/internal/system"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/storage"
)

var maxExecutionTime = settings.Float("max_execution_time", 0, "The most seconds that a statement may take; 0 for no limit.")

// statement is a statement being run.
type statement struct {
	*Coordinator
	*scope.Scope
	request *Request
	format  string
	data    io.Reader
	out     Output
	outcome Outcome
}

// Execute runs one statement. A panic fails only that statement.
func (c *Coordinator) Execute(ctx context.Context, request *Request, out Output) (_ Outcome, err error) {
	session := request.Session
	s := &statement{Coordinator: c, request: request, out: out, Scope: &scope.Scope{
		Catalog: c.config.Catalog, Workers: c.workers, Dictionaries: c.dictionaries, Progress: request.Progress,
		External: c.config.External, TemporaryPrefix: session.temporaryPrefix, Parameters: merged(session.parameters, request.Parameters),
		Session: function.Session{
			Database: cmp.Or(request.Database, session.database), User: session.user, QueryID: request.ID, Now: time.Now(), Started: c.started,
		},
	}}
	var parsed parsed
	if err = s.identify(ctx); err == nil {
		parsed, err = read(request, s.Session.Settings, s.Parameters)
	}
	shown, reason := forLog(parsed.text, err)
	process := &activity.Process{
		ID: request.ID, User: session.user, UserID: session.userID, Database: s.Session.Database, Started: s.Session.Now, Progress: request.Progress,
		Protocol: request.Client.Protocol, Address: request.Client.Address, Agent: request.Client.Agent,
		Query: activity.Shortened(shown), Kind: kindOf(parsed.Statement), Settings: s.Session.Settings,
	}
	defer func() { c.activity.Record(process, s.Session.Settings, cmp.Or(reason, err)) }()
	defer fault.Recover(&err)
	if err != nil {
		return Outcome{}, err
	}
	if err := s.applySettings(parsed.Statement); err != nil {
		return Outcome{}, err
	}
	if seconds := maxExecutionTime.Get(s.Session.Settings); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(min(seconds, 1e9)*float64(time.Second)),
			fault.New(fault.TimeoutExceeded, "Timeout exceeded: max_execution_time is %v seconds", seconds))
		defer cancel()
	}
	ctx, leave, err := c.activity.Admit(storage.WithMeter(ctx, &process.Bucket), process, s.Session.Settings)
	if err != nil {
		return Outcome{}, err
	}
	defer leave()
	if request.Interrupt != nil {
		defer context.AfterFunc(ctx, request.Interrupt)()
	}
	s.Memory = memory.NewBudget(c.config.Memory, settings.MaxMemoryUsage.Name(), settings.MaxMemoryUsage.Get(s.Session.Settings))
	s.format, s.data = parsed.Out().Format, parsed.data
	run := s.pinAndRun
	if s.mayRunAhead(parsed.Statement) {
		run = s.runAhead
	}
	if err = run(ctx, parsed.Statement); err != nil && ctx.Err() != nil && !fault.Is(err, fault.UnknownStatusOfInsert) {
		err = context.Cause(ctx)
	}
	return s.outcome, err
}

// applySettings takes in the statement's own SETTINGS, and refuses what readonly forbids.
func (s *statement) applySettings(parsed sql.Statement) (err error) {
	if err := s.Profile.MayChange(s.request.Session.settings, s.Session.Settings); err != nil {
		return err
	}
	if s.Session.Settings, err = s.Binder().ApplySettings(append(takeQuerySettings(parsed), sql.QuerySettings(parsed)...)); err != nil {
		return err
	}
	if !writes(parsed) {
		return nil
	}
	return s.requireWritable()
}

func (s *statement) requireWritable() error {
	switch {
	case s.request.ReadOnly:
		return fault.New(fault.Readonly, "Cannot execute query in readonly mode. For queries over HTTP, method GET implies readonly; use POST")
	case access.ReadOnly.Get(s.Session.Settings) > 0:
		return fault.New(fault.Readonly, "Cannot execute query in readonly mode")
	}
	return nil
}

func (s *statement) pinAndRun(ctx context.Context, parsed sql.Statement) (err error) {
	if s.Rights == nil {
		if err := s.lookUpRights(ctx); err != nil {
			return err
		}
	}
	defer s.Catalog.Pin(s.Snapshot.Commit)()
	s.Context, s.System = ctx, s.systemTable
	defer s.WatchExpiry()(&err)
	if err := s.travel(parsed); err != nil {
		return err
	}
	if err := authorize(s.Scope, parsed); err != nil {
		return err
	}
	if s.request.Database != "" {
		if err := s.RequireDatabase(s.request.Database); err != nil {
			return err
		}
	}
	s.Temporary = make(map[string]*bind.Table, len(s.request.Tables))
	for _, table := range s.request.Tables {
		s.Temporary[table.Name] = &bind.Table{
			Columns: bind.ColumnsOf(table.Schema), Node: &plan.Values{Columns: table.Schema.Types(), Batches: table.Batches},
		}
	}
	return s.run(parsed)
}

func (s *statement) systemTable(in *scope.Scope, name string) (*bind.Table, error) {
	return system.Table(&system.Sources{
		Scope: in, Activity: s.activity, Cluster: s.config.Cluster, Merges: s.writer.Merges, Commits: &s.commits, Ingest: s.ingest, Exports: s.exports,
	}, name)
}
