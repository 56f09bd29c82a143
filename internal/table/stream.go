package table

import (
	"context"
	"io"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Stream reads the rows of one part that are not deleted, tombstones too, in order. It serves one goroutine.
type Stream struct {
	// Batch holds the current rows, and Arena, which may be nil, their memory.
	Batch column.Batch
	Arena *column.Arena

	source *scan.Scan
	next   column.Cursor
	node   *plan.Scan
	places []int
	stored int
}

// NewStream opens a stream of the stored columns at some positions, which must be closed. Its
// batches have a place for each stored column, and after those the virtual ones.
func (s *Schema) NewStream(ctx context.Context, store *scan.Store, described *scan.Table, p *catalog.Part, positions []int, virtual ...string) (*Stream, error) {
	stream := &Stream{node: s.ScanOf(positions, virtual...), places: positions, stored: s.Stored}
	var err error
	if stream.source, err = scan.New(ctx, store, described, []*catalog.Part{p}, stream.node, scan.Options{Tombstones: true}); err != nil {
		return nil, err
	}
	// An arena takes megabytes, which a merge of many small parts should not pay for each.
	if p.Rows > 2*column.BatchRows {
		stream.Arena = new(column.Arena)
	}
	stream.next = stream.source.Cursor()
	return stream, nil
}

// Next moves to the following rows, and reports whether there are any.
func (s *Stream) Next() (bool, error) {
	for {
		s.Arena.Rewind(column.Mark{})
		read, _, err := s.next(s.Arena)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return false, nil
		} else if err != nil {
			return false, err
		}
		if read.Rows == 0 {
			continue
		}
		if s.Batch.Columns == nil {
			s.Batch.Columns = make([]*column.Vector, s.stored, s.stored+s.node.Output-len(s.places))
		}
		for i, place := range s.places {
			s.Batch.Columns[place] = read.Columns[i]
		}
		s.Batch = column.Batch{Columns: append(s.Batch.Columns[:s.stored], read.Columns[len(s.places):]...), Rows: read.Rows}
		return true, nil
	}
}

// Close frees what the stream holds.
func (s *Stream) Close() {
	s.source.Close()
	if s.Arena != nil {
		s.Arena.Free()
	}
}
