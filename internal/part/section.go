package part

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/eskerdb/esker/storage"
)

// A section is cut into pages, each followed by its checksum. A larger page would make an
// index's small reads check more than they use.
const (
	pageBytes       = 4096
	storedPageBytes = pageBytes + checksumBytes
)

func storedLength(length int64) int64 {
	return length + (length+pageBytes-1)/pageBytes*checksumBytes
}

// SectionWriter streams a section into a part.
type SectionWriter struct {
	writer *Writer
	entry  sectionEntry
	page   []byte
}

// Section begins a named run of bytes. Close it before writing anything else to the part.
func (w *Writer) Section(name string) *SectionWriter {
	w.expect(w.section == nil, "a section is still open")
	w.section = &SectionWriter{w, sectionEntry{name: name, offset: w.offset}, make([]byte, 0, storedPageBytes)}
	return w.section
}

// WriteSection adds a whole section.
func (w *Writer) WriteSection(name string, data []byte) error {
	section := w.Section(name)
	if _, err := section.Write(data); err != nil {
		return err
	}
	return section.Close()
}

func (s *SectionWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := min(len(rest), pageBytes-len(s.page))
		if s.page, rest = append(s.page, rest[:n]...), rest[n:]; len(s.page) == pageBytes {
			s.endPage()
		}
	}
	if s.writer.err != nil {
		return 0, s.writer.err
	}
	return len(data), nil
}

func (s *SectionWriter) endPage() {
	s.entry.length += int64(len(s.page))
	s.writer.write(appendChecksum(s.page, s.writer.offset))
	s.page = s.page[:0]
}

// Close ends the section.
func (s *SectionWriter) Close() error {
	if w := s.writer; w.section == s {
		if len(s.page) > 0 {
			s.endPage()
		}
		w.section, w.footer.sections = nil, append(w.footer.sections, s.entry)
	}
	return s.writer.err
}

// Section is a named run of bytes in a part. It is an [Object], so it can hold a part of its
// own. It is safe for concurrent use.
type Section struct {
	object Object
	entry  sectionEntry
}

// Section returns the section with that name, or nil.
func (r *Reader) Section(name string) *Section {
	i, ok := slices.BinarySearchFunc(r.sections, name, func(s sectionEntry, name string) int { return cmp.Compare(s.name, name) })
	if !ok {
		return nil
	}
	return &Section{r.object, r.sections[i]}
}

// Sections returns the names of the part's sections, in order.
func (r *Reader) Sections() []string {
	names := make([]string, len(r.sections))
	for i, s := range r.sections {
		names[i] = s.name
	}
	return names
}

// Key names the section in errors.
func (s *Section) Key() string { return s.object.Key() + "#" + s.entry.name }

// Size returns the section's length.
func (s *Section) Size() int64 { return s.entry.length }

// Evict forgets any cached copy of the part's bytes.
func (s *Section) Evict() { s.object.Evict() }

// pages returns where the pages that cover a range of the section are in the part.
func (s *Section) pages(r storage.Range) storage.Range {
	from := r.Offset / pageBytes * storedPageBytes
	to := min((r.Offset+r.Length+pageBytes-1)/pageBytes*storedPageBytes, storedLength(s.entry.length))
	return storage.Range{Offset: s.entry.offset + from, Length: to - from}
}

// Prefetch makes later reads of the ranges quick.
func (s *Section) Prefetch(ctx context.Context, ranges []storage.Range) error {
	stored := make([]storage.Range, len(ranges))
	for i, r := range ranges {
		stored[i] = s.pages(r)
	}
	return s.object.Prefetch(ctx, stored)
}

var pageBuffers = sync.Pool{New: func() any { return new([256 * storedPageBytes]byte) }}

// ReadAt fills p from an offset. A range outside the section gives [io.ErrUnexpectedEOF].
func (s *Section) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if offset < 0 || offset > s.entry.length-int64(len(p)) {
		return io.ErrUnexpectedEOF
	}
	buffer := pageBuffers.Get().(*[256 * storedPageBytes]byte)
	defer pageBuffers.Put(buffer)
	for len(p) > 0 {
		stored := s.pages(storage.Range{Offset: offset, Length: int64(len(p))})
		data := buffer[:min(int(stored.Length), len(buffer))]
		if err := readChecked(ctx, s.object, data, stored.Offset, func() bool { return pagesAreIntact(data, stored.Offset) }); err != nil {
			return err
		}
		for page := range slices.Chunk(data, storedPageBytes) {
			n := copy(p, page[offset%pageBytes:len(page)-checksumBytes])
			p, offset = p[n:], offset+int64(n)
		}
	}
	return nil
}

func pagesAreIntact(data []byte, offset int64) bool {
	for page := range slices.Chunk(data, storedPageBytes) {
		if !endsInChecksum(page, offset) {
			return false
		}
		offset += storedPageBytes
	}
	return true
}

// ReadAll returns the whole section.
func (s *Section) ReadAll(ctx context.Context) ([]byte, error) {
	if err := s.Prefetch(ctx, []storage.Range{{Length: s.Size()}}); err != nil {
		return nil, err
	}
	data := make([]byte, s.Size())
	return data, s.ReadAt(ctx, data, 0)
}

// Reader returns the section as an [io.ReaderAt] and an [io.Reader] whose reads use the context.
func (s *Section) Reader(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(readerAt(func(p []byte, offset int64) error { return s.ReadAt(ctx, p, offset) }), 0, s.Size())
}

type readerAt func(p []byte, offset int64) error

func (read readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := read(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Load returns what decode makes of a section, which the reader keeps for later calls, or the
// zero T if there is no such section. Every call for one name must use the same T.
func Load[T any](ctx context.Context, r *Reader, name string, decode func(data []byte) (T, error)) (value T, err error) {
	section := r.Section(name)
	if section == nil {
		return value, nil
	}
	slot, _ := r.loaded.LoadOrStore(name, new(lazy[T]))
	return slot.(*lazy[T]).get(func() (value T, err error) {
		data, err := section.ReadAll(ctx)
		if err != nil {
			return value, err
		}
		if value, err = decode(data); err != nil {
			return value, damaged(r.object, err, "section %s", name)
		}
		r.grow(len(data))
		return value, nil
	})
}

// HasSection reports whether a section with that name has been written.
func (w *Writer) HasSection(name string) bool {
	return slices.ContainsFunc(w.footer.sections, func(s sectionEntry) bool { return s.name == name })
}
