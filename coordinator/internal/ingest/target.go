package ingest

import (
	"context"
	"errors"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/coordinator/internal/ddl"
	"github.com/eskerdb/esker/coordinator/internal/scope"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/debezium"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/pipe"
	"github.com/eskerdb/esker/internal/table"
)

func (l *loader) scope(ctx context.Context) (*scope.Scope, error) {
	in, err := l.Scope(ctx, l.definition)
	if err == nil {
		in.Session.Settings = l.pipe.Settings
	}
	return in, passing(err)
}

// target returns the pipe's table, once the pipe can be planned. Before that it learns the source's
// columns from a sample, and makes the table.
func (b *batch) target(ctx context.Context, sample *item) (*scope.Scope, *catalog.Table, error) {
	in, err := b.scope(ctx)
	if err != nil {
		return nil, nil, err
	}
	if stored := in.Snapshot.Table(b.pipe.Target); stored != nil {
		if err = checkTarget(in, b.pipe, stored); !errors.Is(err, pipe.ErrNeedsSample) {
			return in, stored, passing(b.checkViews(in.Snapshot, stored, err))
		}
	} else if in.Snapshot.Ledger(b.definition.Ledger()).Loaded > 0 {
		return nil, nil, fault.New(fault.Aborted, "Table %s does not exist any more; the pipe goes on once it does", b.pipe.Target)
	}
	if err := b.awaitTurn(ctx, true); err != nil {
		return nil, nil, err
	}
	sampled, err := b.sample(in, sample)
	if err != nil {
		return nil, nil, err
	}
	_, err = b.Catalog.Run(ctx, b.Catalog.Current(), func(_ context.Context, attempt catalog.Attempt) (*catalog.Transaction, error) {
		if !b.definition.IsCurrent(attempt.Snapshot) {
			return nil, errOvertaken
		}
		tx := attempt.Begin("schema")
		tx.Objects = append(tx.Objects, sampled.Change())
		return tx, createTarget(in.At(attempt.Snapshot), tx, sampled)
	})
	if err != nil {
		return nil, nil, passing(err)
	}
	return nil, nil, errOvertaken // the new definition's runner takes over
}

// checkViews holds rows back from a Null table of the pipe's making, where they would be lost.
func (l *loader) checkViews(snapshot *catalog.Snapshot, target *catalog.Table, err error) error {
	if err == nil && l.pipe.TargetEngine == "Null" && target.Engine == "Null" && len(snapshot.ViewsFrom(target)) == 0 {
		return fault.New(fault.Aborted, "The pipe waits for a materialized view to read the Null table %s", target.Name)
	}
	return err
}

// sample returns the pipe with the columns of an item, unless it knows some already.
func (l *loader) sample(in *scope.Scope, it *item) (*pipe.Pipe, error) {
	if l.pipe.Source.Schema != nil || l.pipe.Structure != "" {
		return l.pipe, nil
	}
	chunk, err := l.chunk([]*item{it})
	if err != nil {
		return nil, err
	}
	files, err := in.External.Connect(in.Context, &chunk.Source, &in.Session)
	if err != nil {
		return nil, passing(err)
	}
	fields, err := files.Infer(in.Context, chunk.Files)
	return l.pipe.Sampled(fields), err
}

// createTarget adds the making of a pipe's table to a transaction, if there is none.
func createTarget(in *scope.Scope, tx *catalog.Transaction, p *pipe.Pipe) error {
	if in.Snapshot.Table(p.Target) != nil {
		return nil
	}
	if p.Source.Format == debezium.Name && p.TargetEngine != "Null" {
		return fault.New(fault.UnknownTable, "Table %s does not exist, and change events do not tell its key: "+
			"create it with UniqueMergeTree(version, is_deleted) and a UNIQUE KEY", p.Target)
	}
	create, err := p.CreateTarget(in.Binder())
	if err != nil {
		return err
	}
	return ddl.CreateTable(create)(in, tx)
}

// checkTarget returns an error unless the pipe can be planned into a table.
func checkTarget(in *scope.Scope, p *pipe.Pipe, target *catalog.Table) error {
	if target.Kind != catalog.KindTable {
		return fault.New(fault.NotImplemented, "%s is a %s, and a pipe needs a table", target.Name, target.Engine)
	}
	schema, err := table.Of(target)
	if err != nil {
		return err
	}
	_, err = p.Input(in.Binder, schema, &pipe.Chunk{Relation: external.Relation{Source: p.Source}})
	return err
}

func (l *loader) inputs(in *scope.Scope, target *catalog.Table, groups [][]*item) ([]job.Input, error) {
	schema, err := table.Of(target)
	if err != nil {
		return nil, passing(err)
	}
	inputs := make([]job.Input, len(groups))
	for i, group := range groups {
		chunk, err := l.chunk(group)
		if err != nil {
			return nil, err
		}
		if inputs[i], err = l.pipe.Input(in.Binder, schema, chunk); err != nil {
			return nil, passing(err)
		}
		inputs[i].Format = chunk.Source.Format
	}
	return inputs, nil
}
