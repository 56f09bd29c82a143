package part

import (
	"io"
	"math"

	"github.com/eskerdb/esker/internal/fault"
)

// DefaultGranuleRows is the rows in a granule unless a table says otherwise.
const DefaultGranuleRows = 8192

// MaxRows is the most rows that a part can hold: row numbers are 32 bits wide.
const MaxRows = math.MaxUint32

// Options say how a part is written. Its [Writer] and its encoders need the same.
type Options struct {
	GranuleRows int  // 0 for [DefaultGranuleRows]
	Zstd        bool // compress harder and read slower, for the cold tier
}

func (o Options) granuleRows() int {
	if o.GranuleRows <= 0 {
		return DefaultGranuleRows
	}
	return min(o.GranuleRows, MaxRows)
}

// Summary is what the catalog keeps of a finished part.
type Summary struct {
	Size, FooterOffset, FooterLength int64
	Rows, UncompressedBytes          uint64
	// Stats holds the columns' bounds over the whole part; see [StatsBounds].
	Stats []byte
}

// Writer streams one part. It serves one goroutine, and after an error returns only that error.
type Writer struct {
	out     io.Writer
	offset  int64
	err     error
	footer  footer
	stats   []byte
	section *SectionWriter // the one that is open
}

// NewWriter returns a writer of a part. It makes writes of a few kilobytes, so out should buffer.
func NewWriter(out io.Writer, options Options) *Writer {
	return &Writer{out: out, footer: footer{granuleRows: options.granuleRows()}}
}

// Offset returns the bytes written so far.
func (w *Writer) Offset() int64 { return w.offset }

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

func (w *Writer) expect(ok bool, otherwise string) {
	if !ok && w.err == nil {
		w.err = fault.New(fault.LogicalError, "Cannot write a part: %s", otherwise)
	}
}

// Drain writes the blocks that an encoder has finished, and frees their memory. Calling it
// whenever [Encoder.Buffered] reaches a few megabytes bounds the memory that a long column takes.
func (w *Writer) Drain(e *Encoder) error {
	w.expect(w.section == nil, "a section is still open")
	for _, s := range e.streams {
		for _, piece := range s.unwritten {
			(*piece.list)[piece.index].offset = w.offset
			w.write(piece.data)
		}
		s.unwritten, s.buffered = nil, 0
	}
	return w.err
}

// WriteColumn finishes an encoder, writes what is left of it and adds its column to the part.
// Every column must have the same number of rows.
func (w *Writer) WriteColumn(e *Encoder) error {
	e.Finish()
	w.expect(e.granuleRows == w.footer.granuleRows, "a column has granules of another size")
	w.expect(len(w.footer.columns) == 0 || e.rows == w.footer.rows, "its columns differ in length")
	w.expect(e.rows <= MaxRows, "it has too many rows")
	if err := w.Drain(e); err != nil {
		return err
	}
	entry := columnEntry{ColumnInfo: ColumnInfo{ID: e.id, Type: e.typ.String(), Filled: e.filled, Folded: e.runs != nil}}
	if e.filled < 0 {
		entry.Filled = e.rows
	}
	if entry.Folded {
		entry.marks = appendRuns(nil, e.runs)
	}
	for _, s := range e.streams {
		entry.Bytes += s.marks.storedBytes()
		entry.UncompressedBytes += s.plainBytes
		entry.marks = appendCounted(entry.marks, s.marks.append(nil))
		entry.marks = appendCounted(entry.marks, s.bounds.Bounds().Append(nil))
	}
	w.footer.rows, w.footer.columns = e.rows, append(w.footer.columns, entry)
	if !entry.Folded {
		w.stats = appendStats(w.stats, e)
	}
	return nil
}

// Close writes the footer. It does not close the destination.
func (w *Writer) Close() (Summary, error) {
	w.expect(w.section == nil, "a section is still open")
	w.expect(w.footer.sort(), "a column or a section was written twice")
	summary := Summary{FooterOffset: w.offset, Rows: uint64(w.footer.rows), Stats: w.stats}
	w.write(w.footer.append(nil))
	summary.Size, summary.FooterLength = w.offset, w.offset-summary.FooterOffset
	for _, entry := range w.footer.columns {
		summary.UncompressedBytes += uint64(entry.UncompressedBytes)
	}
	return summary, w.err
}
