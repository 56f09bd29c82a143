package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/scan"
)

// writeProjection writes a projection as a part inside a section. Nothing else may be written meanwhile.
func (w *writer) writeProjection(ctx context.Context, p *table.Projection) error {
	section := w.out.Section(p.Section)
	inner := &writer{Target: &Target{Schema: p.Schema}, options: w.options, out: part.NewWriter(section, w.options)}
	inner.contents.Read = func(ctx context.Context, _ []int, pieceRows int, yield func(*column.Arena, column.Batch) error) error {
		return w.project(ctx, p, newPieces(p.Schema, p.Held, pieceRows, yield))
	}
	if err := inner.writePass(ctx, pass{columns: p.Held, indexes: p.Schema.Indexes}); err != nil {
		return fmt.Errorf("projection %s: %w", p.Name, err)
	}
	summary, err := inner.out.Close()
	if err != nil {
		return err
	}
	w.result.Projections = append(w.result.Projections, catalog.PartProjection{Section: p.Section, Rows: summary.Rows})
	_, err = section.Write(scan.ProjectionTrailer(summary))
	return cmp.Or(err, section.Close())
}

// project runs a projection's plan over the contents.
func (w *writer) project(ctx context.Context, p *table.Projection, out *pieces) error {
	runtime := exec.Runtime{Open: w.openContents, Threads: min(w.Threads, 1+w.contents.Rows/(4*column.BatchRows)), Budget: w.Budget, SpillDir: w.SpillDir}
	a := new(column.Arena)
	defer a.Free()
	err := runtime.Run(ctx, p.Rows, func(batch column.Batch) error {
		a.Rewind(column.Mark{})
		out.add(p.Held, batch)
		out.whole += batch.Rows
		return out.flush(a, out.rows)
	})
	if err != nil {
		return err
	}
	return out.flush(a, 1)
}

var errStopped = errors.New("the rows are no longer wanted")

// pulled is a part's contents as a source, with the locator as a last column.
type pulled struct {
	rows int
	stop func()

	mu             sync.Mutex
	next           func() (column.Batch, error, bool)
	sequence, done int
}

func (w *writer) openContents(ctx context.Context, node *plan.Scan) (column.Source, error) {
	var positions []int
	for _, c := range node.Columns {
		if position, err := w.Schema.Position(c.Name); err == nil && !slices.Contains(positions, position) {
			positions = append(positions, position)
		}
	}
	if len(positions) == 0 {
		positions = []int{0}
	}
	source := &pulled{rows: w.contents.Rows}
	source.next, source.stop = iter.Pull2(func(yield func(column.Batch, error) bool) {
		err := w.contents.Read(ctx, positions, column.BatchRows, func(_ *column.Arena, batch column.Batch) error {
			if w.Step != nil {
				w.Step(0, 0)
			}
			if !yield(batch.Pick(positions), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(column.Batch{}, err)
		}
	})
	return exec.Narrow(source, append(w.Schema.Fields(positions), column.Field{Name: scan.LocatorColumn, Type: column.UInt64}), node)
}

func (p *pulled) Rows() int64 { return int64(p.rows) }

func (p *pulled) Close() { p.stop() }

func (p *pulled) Cursor() column.Cursor {
	return func(a *column.Arena) (column.Batch, int, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		batch, err, more := p.next()
		if !more {
			return column.Batch{}, 0, io.EOF
		}
		locators, rows := column.Make[uint64](a, column.UInt64, batch.Rows)
		for i := range rows {
			rows[i] = uint64(p.done + i)
		}
		p.sequence, p.done = p.sequence+1, p.done+batch.Rows
		return column.Batch{Columns: append(batch.Keep(a).Columns, locators), Rows: batch.Rows}, p.sequence - 1, err
	}
}
