package part

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

// A footer is the magic, the version, a body, and a checksum of all three. Every version keeps
// that frame, so that a newer part can be told from a damaged one.
const (
	magic         = "ESKP"
	formatVersion = 1
	checksumBytes = 8
)

// ColumnInfo describes a stored column.
type ColumnInfo struct {
	ID                       uint32
	Type                     string
	Bytes, UncompressedBytes int64
	// Filled counts the rows that have a value, or all if its writer did not count them.
	Filled int
	// Folded is set if only those rows are stored.
	Folded bool
}

type footer struct {
	rows, granuleRows int
	columns           []columnEntry  // by id
	sections          []sectionEntry // by name
}

type columnEntry struct {
	ColumnInfo
	marks []byte // each stream's marks and bounds, parsed when the column is first used
}

type sectionEntry struct {
	name           string
	offset, length int64 // the length leaves out the pages' checksums
}

// sort orders the lists, and reports whether their entries are distinct.
func (f *footer) sort() bool {
	byID := func(a, b columnEntry) int { return cmp.Compare(a.ID, b.ID) }
	byName := func(a, b sectionEntry) int { return cmp.Compare(a.name, b.name) }
	return sortDistinct(f.columns, byID) && sortDistinct(f.sections, byName)
}

func sortDistinct[T any](list []T, compare func(a, b T) int) bool {
	slices.SortFunc(list, compare)
	for i := 1; i < len(list); i++ {
		if compare(list[i-1], list[i]) == 0 {
			return false
		}
	}
	return true
}

func (f *footer) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, magic...), formatVersion)
	dst = appendCount(appendCount(dst, f.rows), f.granuleRows)
	dst = appendCount(dst, len(f.columns))
	for _, c := range f.columns {
		dst = appendCounted(appendCount(dst, c.ID), c.Type)
		dst = appendCounted(appendCount(appendCount(dst, c.Bytes), c.UncompressedBytes), c.marks)
		dst = append(appendCount(dst, c.Filled), column.Flag(c.Folded))
	}
	dst = appendCount(dst, len(f.sections))
	for _, s := range f.sections {
		dst = appendCount(appendCount(appendCounted(dst, s.name), s.offset), s.length)
	}
	return appendChecksum(dst, 0)
}

// parse reads the body of a footer that follows dataBytes of blocks and sections.
func (f *footer) parse(in *input, dataBytes int) {
	f.rows, f.granuleRows = in.count(MaxRows), in.count(MaxRows)
	require(f.granuleRows > 0, "its granules are empty")
	for range in.count(len(in.data)) {
		info := ColumnInfo{ID: uint32(in.count(math.MaxUint32)), Type: string(in.counted())}
		info.Bytes, info.UncompressedBytes = int64(in.count(dataBytes)), int64(in.count(math.MaxInt))
		marks := in.counted()
		info.Filled, info.Folded = in.count(f.rows), in.count(1) == 1
		f.columns = append(f.columns, columnEntry{info, marks})
	}
	for range in.count(len(in.data)) {
		s := sectionEntry{string(in.counted()), int64(in.count(dataBytes)), int64(in.count(dataBytes))}
		require(s.offset+storedLength(s.length) <= int64(dataBytes), "a section lies outside the part")
		f.sections = append(f.sections, s)
	}
	require(f.sort(), "a column or a section is listed twice")
}

// extent says where a block is, and what its bytes hash to.
type extent struct {
	offset   int64
	length   int
	checksum uint64
}

// marks locate the blocks of one stream.
type marks struct {
	// largest bounds each block's bytes before compression, and each count of values in it.
	largest      int
	blocks       []extent // one for each granule
	dictionaries []extent
	starts       []int // the first granule that each dictionary serves
}

func (m *marks) storedBytes() (size int64) {
	for _, e := range slices.Concat(m.blocks, m.dictionaries) {
		size += int64(e.length)
	}
	return size
}

// dictionaryOf returns the position of the dictionary that a granule would use, or -1.
func (m *marks) dictionaryOf(granule int) int {
	after, _ := slices.BinarySearch(m.starts, granule+1)
	return after - 1
}

func (m *marks) append(dst []byte) []byte {
	dst = appendExtents(appendExtents(appendCount(dst, m.largest), m.blocks), m.dictionaries)
	for _, start := range m.starts {
		dst = appendCount(dst, start)
	}
	return dst
}

func (m *marks) parse(in *input, granules, dataBytes int) {
	m.largest = in.count(math.MaxInt >> 8)
	m.blocks, m.dictionaries = parseExtents(in, dataBytes), parseExtents(in, dataBytes)
	require(len(m.blocks) == granules, "it has the wrong number of blocks")
	for range m.dictionaries {
		m.starts = append(m.starts, in.count(granules))
	}
}

func appendExtents(dst []byte, extents []extent) []byte {
	dst = appendCount(dst, len(extents))
	var end int64
	for _, e := range extents {
		dst = binary.LittleEndian.AppendUint64(appendCount(appendCount(dst, e.offset-end), e.length), e.checksum)
		end = e.offset + int64(e.length)
	}
	return dst
}

func parseExtents(in *input, dataBytes int) []extent {
	extents, end := make([]extent, in.count(len(in.data)/checksumBytes)), 0
	for i := range extents {
		offset := end + in.count(dataBytes-end)
		extents[i] = extent{int64(offset), in.count(dataBytes - offset), in.word()}
		end = offset + extents[i].length
	}
	return extents
}
