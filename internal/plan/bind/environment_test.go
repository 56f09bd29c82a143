package bind_test

import (
	"context"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	_ "github.com/eskerdb/esker/internal/function/all"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/textcodec"
)

// world is an environment in memory.
type world struct {
	tables       map[string]*bind.Table
	functions    map[string]string
	dictionaries map[string]*bind.Dictionary
	calls        []bind.TableCall
	runs         int
}

// stored is a table's rows.
type stored struct {
	name    string
	schema  column.Schema
	batches []column.Batch
}

func (s *stored) String() string { return s.name }

func (w *world) binder() *bind.Binder {
	return &bind.Binder{Session: &function.Session{Database: "db"}, Environment: w}
}

func (w *world) Table(request bind.TableRequest) (*bind.Table, error) {
	if table := w.tables[request.Name.Name]; table != nil {
		return table, nil
	}
	return nil, fault.New(fault.UnknownTable, "No table %s", request.Name.Name)
}

func (w *world) TableFunction(call bind.TableCall) (*bind.Table, error) {
	if call.Name != "s3" {
		return nil, fault.New(fault.UnknownFunction, "No table function %s", call.Name)
	}
	w.calls = append(w.calls, call)
	return w.tables["t"], nil
}

func (w *world) Function(name string) (string, bool) {
	text, ok := w.functions[name]
	return text, ok
}

func (w *world) Dictionary(name sql.TableName) (*bind.Dictionary, error) {
	if dictionary := w.dictionaries[name.Name]; dictionary != nil {
		return dictionary, nil
	}
	return nil, fault.New(fault.BadArguments, "No dictionary %s", name.Name)
}

func (w *world) Run(root plan.Node) (column.Batch, error) {
	w.runs++
	runtime := exec.Runtime{Budget: new(memory.Budget), Open: func(_ context.Context, scan *plan.Scan) (column.Source, error) {
		table := scan.Relation.(*stored)
		return exec.Narrow(column.SourceOf(table.batches...), table.schema, scan)
	}}
	return runtime.Collect(context.Background(), root)
}

// rows runs a plan, and returns its rows with tabs between the values.
func (w *world) rows(root plan.Node) ([]string, error) {
	batch, err := w.Run(root)
	lines := make([]string, batch.Rows)
	for row := range lines {
		var values []string
		for _, v := range batch.Columns {
			values = append(values, show(v, row))
		}
		lines[row] = strings.Join(values, "\t")
	}
	return lines, err
}

func show(v *column.Vector, row int) string {
	return string(textcodec.NewPrinter(v.Type, textcodec.Escaped, textcodec.NewOptions(nil))(nil, v, row))
}
