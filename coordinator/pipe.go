package coordinator

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/coordinator/internal/access"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/ingest"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

func (c *Coordinator) startIngest() {
	c.ingest = ingest.New(ingest.Config{
		Catalog: c.config.Catalog, Cluster: c.config.Cluster, Writer: c.writer, Scope: c.creatorScope, Execute: c.runTrigger,
	})
	c.ingest.Start()
}

func creatorOf(d *pipe.Definition) *Session {
	return &Session{user: d.User, userID: cmp.Or(d.UserID, access.DefaultUser), database: d.Database}
}

// creatorScope returns what the creator of a pipe sees now, if it could still create the pipe.
func (c *Coordinator) creatorScope(ctx context.Context, d *pipe.Definition) (*scope.Scope, error) {
	s := &statement{Coordinator: c, Scope: &scope.Scope{
		Context: ctx, Catalog: c.config.Catalog, Snapshot: c.config.Catalog.Current(), Workers: c.workers, Dictionaries: c.dictionaries,
		External: c.config.External, Parameters: d.Parameters, Progress: new(job.Progress),
		Session: function.Session{Database: d.Database, User: d.User, Now: time.Now(), Started: c.started},
	}}
	s.System, s.request = s.systemTable, new(Request)
	if err := s.actAs(creatorOf(d)); err != nil || s.Rights.IsDefault() {
		return s.Scope, err
	}
	s.Session.Settings = s.Profile.Values
	parsed, err := sql.ParseWith(d.Text, d.Parameters)
	if err != nil {
		return nil, err
	}
	return s.Scope, cmp.Or(s.requireWritable(), authorize(s.Scope, parsed))
}

// runTrigger returns the rows of a trigger's statement as JSONEachRow, or drops them if the limit on their size is 0.
func (c *Coordinator) runTrigger(ctx context.Context, t *pipe.Trigger, parameters map[string]string, limit int) ([]byte, error) {
	session, out := creatorOf(t.Definition), &jsonRows{limit: limit}
	defer c.Logout(session)
	request := &Request{Session: session, ID: uuid.NewString(), Text: t.Body, Parameters: parameters, Client: Client{Protocol: "NATS"}, Progress: new(job.Progress)}
	_, err := c.Execute(ctx, request, out)
	if err == nil && out.rows != nil {
		err = out.rows.Close(format.Statistics{})
	}
	return out.text.Bytes(), err
}

// jsonRows is the [Output] of a trigger.
type jsonRows struct {
	text  bytes.Buffer
	rows  format.Writer
	limit int
}

func (j *jsonRows) Begin(schema column.Schema, _ string, values settings.Values) error {
	layout, err := format.Lookup("JSONEachRow")
	if err == nil && j.limit > 0 {
		j.rows, err = layout.NewWriter(j, schema, format.WriteOptions{Settings: values})
	}
	return err
}

func (j *jsonRows) Write(p []byte) (int, error) {
	if j.text.Len()+len(p) > j.limit {
		return 0, fault.New(fault.TooManyRowsOrBytes, "The result is larger than the %d bytes that NATS carries in a reply", j.limit)
	}
	return j.text.Write(p)
}

func (j *jsonRows) Rows(batch column.Batch) error {
	if j.rows == nil {
		return nil
	}
	return j.rows.Write(batch)
}

func (j *jsonRows) Totals(column.Batch) error { return nil }

// defineIngest commits a change to a pipe or a trigger, which is in force here when it returns.
func (s *statement) defineIngest(change ddl.Change) error {
	defer s.ingest.Reconcile()
	return s.define(change)
}

func (s *statement) checkPipe(name sql.TableName) error {
	unloaded, err := s.ingest.Check(s.Scope, name)
	if err != nil {
		return err
	}
	rows := column.NewBatchBuilder(nil, []*column.Type{column.String, column.String, column.UInt64, column.String, column.String}, len(unloaded))
	for _, file := range unloaded {
		state := "pending"
		if file.Error != "" {
			state = "failed"
		}
		rows.Columns[0].AppendString(file.Path)
		rows.Columns[1].AppendString(file.ETag)
		rows.Columns[2].AppendInt64(file.Size)
		rows.Columns[3].AppendString(state)
		rows.Columns[4].AppendString(file.Error)
	}
	return s.answer([]string{"path", "etag", "size", "state", "error"}, rows.Batch().Columns...)
}
