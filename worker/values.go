package worker

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/view"
)

// evaluator returns what computes the expressions in an input's Values.
func (t *task) evaluator(in *job.Input) func(string) (*column.Vector, error) {
	binder := &bind.Binder{Session: &in.Session, Parameters: in.Parameters}
	return func(text string) (*column.Vector, error) {
		if i := slices.Index(in.Computed, text); i >= 0 {
			return in.Constants.Root.(*plan.Values).Batches[0].Columns[i].Flatten(nil), nil
		}
		e, err := sql.ParseExpression(text)
		if err == nil {
			e, err = view.InlineFunctionsIn(e, t.function)
		}
		if err != nil {
			return nil, err
		}
		value, err := binder.Constant(e)
		if fault.Is(err, fault.NotImplemented) && in.Data == nil {
			err = fault.New(fault.NotImplemented, "%w; VALUES reads tables and dictionaries only in a statement of up to 256 KiB", err)
		}
		return value, err
	}
}

func (t *task) function(name string) (string, bool) {
	if object := t.snapshot.Object(view.FunctionKind, name); object != nil {
		return object.Definition, true
	}
	return "", false
}
