// Package demo is the sample data of esker serve --demo. [Install] makes it, and [Examples] are statements to try on it.
package demo

import (
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

//go:embed install.sql
var script string

// Examples holds statements to try, each after a comment that says what it shows, with an empty line between them.
//
//go:embed examples.sql
var Examples string

// mark tells the demo's database from one that a user gave the same name.
const mark = "'The sample data of esker serve --demo'"

// sampleFiles is how many files the script writes for the pipe.
const sampleFiles = "9"

// pipePatience bounds the wait for those files. The demo is usable without them.
const pipePatience = 30 * time.Second

// Install makes whatever is missing of the database demo, and leaves alone what is there.
func Install(ctx context.Context, c *coordinator.Coordinator, session *coordinator.Session) error {
	statements, err := sql.Split(script)
	if err != nil {
		return err
	}
	run := func(text string) (hasRows bool, _ error) {
		var rows rowCount
		request := &coordinator.Request{Session: session, ID: uuid.NewString(), Text: text, Progress: new(job.Progress)}
		_, err := c.Execute(ctx, request, &rows)
		return rows > 0, err
	}
	if _, err := run("CREATE DATABASE IF NOT EXISTS demo COMMENT " + mark); err != nil {
		return err
	}
	if foreign, err := run("SELECT 1 FROM system.databases WHERE name = 'demo' AND comment != " + mark); err != nil {
		return err
	} else if foreign {
		return errors.New("this store has a database of its own named demo; give another --store")
	}
	for _, statement := range statements {
		if _, err := run(statement); err != nil {
			return fmt.Errorf("%.50q: %w; DROP DATABASE demo lets it start afresh", statement, err)
		}
	}
	for deadline := time.Now().Add(pipePatience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		waiting, err := run(`SELECT 1 FROM system.pipes WHERE database = 'demo' AND name = 'arrivals' AND state = 'running'
			AND files_loaded + files_failed < ` + sampleFiles)
		if err != nil || !waiting {
			return err
		}
	}
	return nil
}

// rowCount is the [coordinator.Output] of a statement whose values do not matter.
type rowCount int

func (*rowCount) Begin(column.Schema, string, settings.Values) error { return nil }
func (*rowCount) Totals(column.Batch) error                          { return nil }

func (n *rowCount) Rows(batch column.Batch) error {
	*n += rowCount(batch.Rows)
	return nil
}
