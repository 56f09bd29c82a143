package external

import (
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Input is the relation of input(): the data that follows an INSERT. It can be read once.
type Input struct {
	Format string
	Schema column.Schema
	// Parameters are the statement's, for expressions in Values.
	Parameters map[string]string
}

// String implements [plan.Relation].
func (in *Input) String() string { return "input(" + in.Format + ")" }

// Open returns the rows and columns of the data that a scan asks for.
func (in *Input) Open(data io.Reader, scan *plan.Scan, session *function.Session, budget *memory.Budget) (column.Source, error) {
	layout, err := format.Lookup(in.Format)
	if err != nil {
		return nil, err
	}
	binder := &bind.Binder{Session: session, Parameters: in.Parameters}
	rows, err := layout.NewReader(format.Input{Reader: data}, format.ReadOptions{Schema: in.Schema, Settings: session.Settings, Budget: budget, Evaluate: binder.ConstantText})
	if err != nil {
		return nil, err
	}
	return exec.Narrow(rows, in.Schema, scan)
}
