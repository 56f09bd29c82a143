package pipe

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/job"
	"github.com/eskerdb/esker/internal/plan"
)

// Chunk is one file or some messages: what loads or fails as one. It is the [job.Input.Piped] of a pipe's job.
type Chunk struct {
	// Relation has one file. For messages its source is inline.
	external.Relation
	SkipRows bool
}

func init() { plan.RegisterRelation(&Chunk{}) }

const (
	// keptBadRows bounds what a ledger keeps of one file's skipped rows.
	keptBadRows = 1000
	// Objects up to smallFile are fetched whole before their turn, so many at a time.
	smallFile, fetches = 1 << 20, 16
)

// Reading reads one chunk on a worker.
type Reading struct {
	chunk    *Chunk
	progress *job.Progress
	ready    chan struct{}
	files    *external.Files
	err      error

	mu      sync.Mutex
	skipped int64
	badRows []catalog.BadRow
}

// Start returns a reading for each input that is a pipe's, and nil for any other. Small files are
// fetched meanwhile, which hides the wait for each one's first byte; stop ends that.
func Start(ctx context.Context, access external.Access, inputs []job.Input, progress *job.Progress) (readings []*Reading, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	readings = make([]*Reading, len(inputs))
	queue := make(chan func(), len(inputs))
	var bucket *external.Files
	for i := range inputs {
		chunk, ok := inputs[i].Piped.(*Chunk)
		if !ok {
			continue
		}
		r := &Reading{chunk: chunk, progress: progress, ready: make(chan struct{}), files: bucket}
		if bucket == nil {
			r.files, r.err = access.Connect(ctx, new(chunk.Source), &inputs[i].Session)
		}
		if readings[i] = r; r.err == nil && chunk.Source.Kind == external.S3 {
			bucket = r.files
		}
		if r.files != bucket || r.err != nil || chunk.Files[0].Size > smallFile {
			close(r.ready)
			continue
		}
		queue <- func() {
			defer close(r.ready)
			defer fault.Recover(&r.err)
			r.files, r.err = r.files.Fetched(ctx, chunk.Files[0])
		}
	}
	var fetching sync.WaitGroup
	close(queue)
	for range min(fetches, len(queue)) {
		fetching.Go(func() {
			for fetch := range queue {
				fetch()
			}
		})
	}
	return readings, func() { cancel(); fetching.Wait() }
}

func (r *Reading) prepare(options *format.ReadOptions) error {
	if <-r.ready; r.chunk.SkipRows {
		options.SkipRow = r.skip
	}
	return r.err
}

// Read returns the chunk's rows as an insert's data.
func (r *Reading) Read(ctx context.Context, options format.ReadOptions) (column.Source, error) {
	if err := r.prepare(&options); err != nil {
		return nil, err
	}
	return r.files.Read(ctx, r.chunk.Files[0], options)
}

// Scan returns them for the pipe's SELECT. The column named, if there is one, takes each document whole.
func (r *Reading) Scan(ctx context.Context, scan *plan.Scan, document string) (column.Source, error) {
	if r == nil {
		return nil, fault.New(fault.NotImplemented, "A pipe cannot read its source in a scalar or IN subquery")
	}
	var options format.ReadOptions
	if err := r.prepare(&options); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(scan.Columns, func(c plan.ScanColumn) bool { return c.Name == document }) {
		options.Document = document
	}
	return r.files.Scan(ctx, &r.chunk.Relation, scan, options, r.progress)
}

func (r *Reading) skip(row format.BadRow) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.skipped++; len(r.badRows) < keptBadRows {
		r.badRows = append(r.badRows, catalog.BadRow{Line: row.Line, Raw: Shortened(string(row.Raw)), Error: Shortened(row.Err.Error())})
	}
	return nil
}

// Report notes the rows that were skipped. A nil reading has none.
func (r *Reading) Report(to *job.Inserted) {
	if r != nil {
		slices.SortFunc(r.badRows, func(a, b catalog.BadRow) int { return cmp.Compare(a.Line, b.Line) })
		to.Skipped, to.BadRows = r.skipped, r.badRows
	}
}
