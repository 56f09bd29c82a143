package exec

import (
	"os"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// spillFile holds batches that do not fit in memory. It has no name, so a crash leaves nothing
// behind. Any number of threads may write and read it at once.
type spillFile struct {
	file *os.File
	size atomic.Int64
}

// spilled is where a batch lies in a spill file.
type spilled struct {
	file   *spillFile
	offset int64
	size   int
}

func (x *executor) newSpillFile() (*spillFile, error) {
	file, err := os.CreateTemp(x.SpillDir, "esker-spill-")
	if err == nil {
		err = os.Remove(file.Name())
	}
	if err != nil {
		return nil, spillError(err)
	}
	return &spillFile{file: file}, nil
}

func spillError(err error) error {
	return fault.New(fault.NotEnoughSpace, "The query does not fit in memory, and spilling to disk failed: %w", err)
}

func (f *spillFile) write(a *column.Arena, batch column.Batch) (spilled, error) {
	defer a.Rewind(a.Mark())
	data := column.AppendBatch(column.Alloc[byte](a, batch.Size()+1024)[:0], a, batch)
	place := spilled{f, f.size.Add(int64(len(data))) - int64(len(data)), len(data)}
	if _, err := f.file.WriteAt(data, place.offset); err != nil {
		return place, spillError(err)
	}
	return place, nil
}

// read returns the batch in the arena's memory.
func (s spilled) read(a *column.Arena, types []*column.Type) (column.Batch, error) {
	data := column.Alloc[byte](a, s.size)
	if _, err := s.file.file.ReadAt(data, s.offset); err != nil {
		return column.Batch{}, spillError(err)
	}
	return column.DecodeBatch(a, types, data)
}

func (f *spillFile) close() {
	if f != nil {
		_ = f.file.Close() // nothing in it is needed any more
	}
}

// shouldSpill reports whether an operator that holds that many bytes should move them to disk.
// Below a floor that would cost more than it frees.
func (x *executor) shouldSpill(held int) bool {
	const floor = 1 << 20
	return held >= floor && x.Budget.Tight()
}
