package part

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
)

// Encoder turns one column into blocks in memory, for a [Writer] to take. It serves one
// goroutine, and several can run at once. It keeps nothing of the vectors that it is given.
type Encoder struct {
	id          uint32
	typ         *column.Type
	granuleRows int
	rows        int
	streams     []*streamEncoder
	filled      int   // negative if unknown
	runs        []run // nil unless the column is folded
}

// NewEncoder returns an encoder of the column with that id and type.
func NewEncoder(id uint32, t *column.Type, options Options) *Encoder {
	e := &Encoder{id: id, typ: t, granuleRows: options.granuleRows(), filled: -1}
	for _, leaf := range streamTypes(nil, t) {
		e.streams = append(e.streams, &streamEncoder{
			typ: leaf, granuleRows: e.granuleRows, bounds: NewBoundsBuilder(leaf), compression: compression{zstd: options.Zstd},
		})
	}
	return e
}

// streamTypes lists what a column is stored as: itself, or each field of a Tuple in turn.
func streamTypes(types []*column.Type, t *column.Type) []*column.Type {
	if t.Kind != column.KindTuple {
		return append(types, t)
	}
	for _, field := range t.Fields {
		types = streamTypes(types, field)
	}
	return types
}

// streamVectors is [streamTypes] for values, which keep their form.
func streamVectors(vectors []*column.Vector, v *column.Vector) []*column.Vector {
	if v.Type.Kind != column.KindTuple {
		return append(vectors, v)
	}
	for _, field := range v.Base().Fields() {
		vectors = streamVectors(vectors, v.WithBase(field))
	}
	return vectors
}

// Add encodes the next rows: a vector of any form and length, with the column's layout.
// Pieces that are whole granules are the cheapest.
func (e *Encoder) Add(v *column.Vector) { e.add(v, nil, v.Len()) }

// AddRows is [Encoder.Add] for those rows of v, in that order. It gathers a granule at a time.
func (e *Encoder) AddRows(v *column.Vector, rows []uint32) { e.add(v, rows, len(rows)) }

func (e *Encoder) add(v *column.Vector, rows []uint32, count int) {
	work := takeWorkspace()
	defer work.release()
	for i, values := range streamVectors(nil, v.WithType(e.typ)) {
		s := e.streams[i]
		for from := 0; from < count; work.arena.Rewind(column.Mark{}) {
			to := min(count, from+s.room())
			if rows == nil {
				s.add(work, values.Slice(from, to))
			} else {
				s.add(work, values.Gather(work.arena, rows[from:to]))
			}
			from = to
		}
	}
	e.rows += count
}

// Finish encodes the last granule; no rows may follow. [Writer.WriteColumn] calls it if need be.
func (e *Encoder) Finish() {
	work := takeWorkspace()
	defer work.release()
	for _, s := range e.streams {
		if s.partial != nil && s.partial.Len() > 0 {
			s.encode(work, s.partial.Vector())
		}
		s.partial = nil
		s.sealDictionary(work)
	}
}

// Buffered returns the bytes of finished blocks that no writer has taken yet.
func (e *Encoder) Buffered() (size int) {
	for _, s := range e.streams {
		size += s.buffered
	}
	return size
}

// streamEncoder encodes one stream: a block for each granule, and the dictionaries they share.
type streamEncoder struct {
	typ         *column.Type
	granuleRows int
	partial     *column.Builder // the rows of a granule that is not yet full
	compression compression
	hashing     backoff // of looking for strings that repeat
	shared      sharedDictionary

	marks      marks
	bounds     *BoundsBuilder
	plainBytes int64
	unwritten  []unwritten
	buffered   int
}

// unwritten is a block that waits for the writer, which sets its offset in a list of extents.
type unwritten struct {
	data  []byte
	list  *[]extent
	index int
}

func (s *streamEncoder) room() int {
	if s.partial == nil {
		return s.granuleRows
	}
	return s.granuleRows - s.partial.Len()
}

// add takes rows that fit in the current granule.
func (s *streamEncoder) add(work *workspace, v *column.Vector) {
	if v.Len() == s.granuleRows {
		s.encode(work, v)
		return
	}
	if s.partial == nil {
		s.partial = column.NewBuilder(nil, s.typ, v.Len())
	}
	if s.partial.AppendVector(v); s.room() == 0 {
		s.encode(work, s.partial.Vector())
		s.partial.Truncate(0)
	}
}

func (s *streamEncoder) encode(work *workspace, v *column.Vector) {
	work.begin()
	distinct, plainBytes := s.encodeGranule(work, v)
	s.bounds.Add(distinct)
	s.plainBytes += int64(plainBytes)
	s.emit(work, &s.marks.blocks, &s.compression)
}

// emit makes a block of what the workspace holds.
func (s *streamEncoder) emit(work *workspace, list *[]extent, c *compression) {
	s.marks.largest = max(s.marks.largest, len(work.out), work.largest)
	data := bytes.Clone(c.frame(work, s.typ))
	s.unwritten = append(s.unwritten, unwritten{data, list, len(*list)})
	s.buffered += len(data)
	*list = append(*list, extent{length: len(data), checksum: xxh3.Hash(data)})
}
