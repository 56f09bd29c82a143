package pipe

import (
	"errors"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table"
)

// ErrNeedsSample says that a pipe cannot be planned until its [Definition.Structure] is known.
var ErrNeedsSample = errors.New("the columns of the source are not known yet")

// Input plans the insert of a chunk into a table, and sets the chunk's Schema if that needs one.
// Each call of newBinder gives a fresh binder.
func (p *Pipe) Input(newBinder func() *bind.Binder, target *table.Schema, chunk *Chunk) (job.Input, error) {
	in := job.Input{Columns: p.columns, Piped: chunk}
	positions, err := target.Inserted(p.columns)
	if err != nil || p.whole {
		return in, err
	}
	fields := target.Fields(positions)
	for _, structure := range []func() (column.Schema, error){func() (column.Schema, error) { return p.lent(fields) }, p.structure} {
		if chunk.Source.Schema, err = structure(); err != nil {
			return in, err
		} else if chunk.Source.Schema == nil {
			continue
		}
		var query sql.Query
		binder := newBinder()
		if query, err = p.over(binder, chunk); err != nil {
			return in, err
		}
		rows, failure := binder.Query(query)
		if err = failure; fault.Is(err, fault.UnknownIdentifier) {
			continue // the SELECT reads a column that the table lacks
		} else if err != nil {
			return in, err
		}
		if lacks := len(fields) - len(rows.Schema); lacks != 0 && (lacks != 1 || !target.Settings.DynamicColumns) {
			return in, fault.New(fault.NumberOfColumnsDoesntMatch, "The pipe's SELECT gives %d columns, and %s takes %d", len(rows.Schema), p.Target, len(fields))
		}
		in.Select = &job.Plan{Root: rows.Root}
		break
	}
	return in, err
}

// lent returns the target's columns in the place of the SELECT's *, if it has one and the source has no structure.
func (p *Pipe) lent(fields column.Schema) (column.Schema, error) {
	create, err := parse[*sql.CreatePipe](p.Definition)
	if err != nil || p.Source.Schema != nil {
		return nil, err
	}
	q, ok := create.Insert.Query.(*sql.Select)
	if !ok || len(q.Columns) > len(fields) {
		return nil, nil
	}
	from, _ := q.From.(*sql.TableRef)
	star := slices.IndexFunc(q.Columns, func(e sql.Expr) bool { return sql.Format(e) == "*" })
	if star < 0 || from == nil || from.Function == nil {
		return nil, nil
	}
	return fields[star : len(fields)-(len(q.Columns)-1-star)], nil
}

func (p *Pipe) structure() (column.Schema, error) {
	switch {
	case p.Source.Schema != nil:
		return p.Source.Schema, nil
	case p.Structure == "":
		return nil, ErrNeedsSample
	}
	return column.ParseSchema(p.Structure)
}

// over returns the pipe's SELECT, and has the binder read a chunk in the place of its source.
func (p *Pipe) over(binder *bind.Binder, chunk *Chunk) (sql.Query, error) {
	create, err := parse[*sql.CreatePipe](p.Definition)
	if err != nil {
		return nil, err
	}
	name, rows := sql.TableName{Database: p.Database, Name: "the pipe's source"}, chunk.Table()
	rows.Relation = chunk
	binder.Substitutes = map[sql.TableName]*bind.Table{name: rows}
	return sql.Rewriter{Table: func(ref *sql.TableRef) {
		if isSource(ref) {
			ref.Function, ref.Table = nil, name
		}
	}}.Query(create.Insert.Query), nil
}

// CreateTarget returns the statement that makes the pipe's table.
func (p *Pipe) CreateTarget(binder *bind.Binder) (*sql.CreateTable, error) {
	structure, err := p.structure()
	if err != nil {
		return nil, err
	}
	query, err := p.over(binder, &Chunk{Relation: external.Relation{Source: external.Source{Kind: p.Source.Kind, Schema: structure}}})
	if err != nil {
		return nil, err
	}
	fields, err := binder.Describe(query)
	if err != nil {
		return nil, err
	}
	if p.whole && p.columns != nil {
		fields = slices.DeleteFunc(fields, func(field column.Field) bool { return !slices.Contains(p.columns, field.Name) })
	}
	create := &sql.CreateTable{Name: sql.TableName{Database: p.Target.Database, Name: p.Target.Table}}
	if create.IfNotExists, create.Engine = true, sql.NewCall(p.TargetEngine); p.TargetEngine != "Null" {
		create.OrderBy = sql.NewCall("tuple")
	}
	for i, field := range fields {
		if !p.whole && i < len(p.columns) {
			field.Name = p.columns[i]
		}
		create.Columns = append(create.Columns, sql.ColumnDef{Name: field.Name, Type: field.Type.String()})
	}
	return create, nil
}

// Sampled returns the pipe with the columns of its first file.
func (p *Pipe) Sampled(fields column.Schema) *Pipe {
	sampled := *p
	sampled.Definition = new(*p.Definition)
	for i, field := range fields {
		if i > 0 {
			sampled.Structure += ", "
		}
		sampled.Structure += sql.QuoteIdentifier(field.Name) + " " + field.Type.String()
	}
	return &sampled
}
