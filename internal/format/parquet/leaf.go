package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/memory"
)

// maxEntries bounds the levels of one leaf in one batch: a few bytes can claim a row of any length.
const maxEntries = 1 << 25

// leaf decodes one column chunk, for one claim after another.
type leaf struct {
	node *node

	mutex  sync.Mutex
	turned sync.Cond
	turn   int
	err    error

	pages       pages
	entriesLeft int64          // in the pages not yet read
	dictionary  *column.Vector // of the node's type, with its default as a last entry if a value can be missing
	entries     uint32         // of the dictionary, without that one

	// The page being read. Its values are in plain, or else in codes.
	undecoded                int
	definition, repetition   hybrid
	definitions, repetitions []uint8 // decoded and not yet taken
	windows                  [2][]uint8
	window                   int
	codes                    hybrid
	coded                    bool
	plain                    *column.Vector
	taken                    int
}

// run is what a leaf holds for one batch: levels, where it has them, and the values that are present.
type run struct {
	definitions, repetitions []uint8
	entries                  int
	codes                    []uint32 // in dictionary; they follow the values
	dictionary               *column.Vector
	values                   *column.Builder
}

func newLeaf(f *file, n *node, chunk *meta.ColumnChunk) *leaf {
	l := &leaf{node: n, pages: pages{file: f, chunk: &chunk.MetaData, held: memory.Holding{Budget: f.budget}}, entriesLeft: chunk.MetaData.NumValues}
	l.turned.L = &l.mutex
	switch {
	case chunk.FilePath != "":
		l.err = unsupported("columns in other files")
	case chunk.CryptoMetadata.Value != nil:
		l.err = unsupported("encryption")
	case chunk.MetaData.Type != n.physical:
		l.err = damaged("it is stored as %s, but the schema says %s", chunk.MetaData.Type, n.physical)
	}
	return l
}

// read waits for a claim's turn, and decodes its rows.
func (l *leaf) read(a *column.Arena, c claim) (r run, err error) {
	l.mutex.Lock()
	for l.turn != c.turn {
		l.turned.Wait()
	}
	defer func() {
		l.turn, l.err = l.turn+1, err
		l.mutex.Unlock()
		l.turned.Broadcast()
	}()
	defer fault.Recover(&err)
	if l.err != nil {
		return r, l.err
	}
	if l.node.levels.definition > 0 {
		r.definitions = column.Alloc[uint8](a, c.rows)[:0]
	}
	if err := l.takeRows(a, &r, c.rows); err != nil {
		return r, err
	}
	if c.last && l.window+l.undecoded+int(l.entriesLeft) > 0 {
		return r, damaged("it has more rows than its row group")
	} else if c.last {
		l.pages.held.Release()
	}
	return r, nil
}

func (l *leaf) takeRows(a *column.Arena, r *run, rows int) error {
	repeats := l.node.levels.repetition > 0
	for left := rows; left > 0 || repeats; {
		if err := l.refill(a); err != nil {
			return err
		}
		if l.window == 0 && left > 0 {
			return damaged("it has fewer rows than its row group")
		}
		count := min(left, l.window)
		if repeats {
			count, left = wholeRows(l.repetitions, left)
		} else {
			left -= count
		}
		if count == 0 {
			break
		}
		if r.entries += count; r.entries > maxEntries {
			return fault.New(fault.TooLargeArraySize, "%d rows of the Parquet data hold more than %d elements", rows, maxEntries)
		}
		if err := l.takeEntries(a, r, count, rows); err != nil {
			return err
		}
	}
	return nil
}

// wholeRows returns how many entries come before the start of one row too many, and how many rows are then still to start.
func wholeRows(repetitions []uint8, rows int) (entries, left int) {
	for i, level := range repetitions {
		if level == 0 {
			if rows == 0 {
				return i, 0
			}
			rows--
		}
	}
	return len(repetitions), rows
}

func (l *leaf) takeEntries(a *column.Arena, r *run, count, rows int) error {
	present := count
	if l.window -= count; l.node.levels.definition > 0 {
		present = bytes.Count(l.definitions[:count], []byte{l.node.levels.definition})
		r.definitions, l.definitions = append(r.definitions, l.definitions[:count]...), l.definitions[count:]
	}
	if l.node.levels.repetition > 0 {
		r.repetitions, l.repetitions = append(r.repetitions, l.repetitions[:count]...), l.repetitions[count:]
	}
	switch {
	case present == 0:
		return nil
	case l.coded:
		return l.takeCodes(a, r, present, rows)
	case l.taken+present > l.plain.Len():
		return errShortPage
	}
	values, err := l.node.convert(a, l.plain.Slice(l.taken, l.taken+present), l.node.typ)
	if err != nil {
		return err
	}
	l.taken += present
	r.spell(a, l.node.typ, rows).AppendVector(values)
	return nil
}

func (l *leaf) takeCodes(a *column.Arena, r *run, count, rows int) error {
	if r.codes == nil {
		r.codes = column.Alloc[uint32](a, max(rows, count))[:0]
	}
	r.codes, r.dictionary = slices.Grow(r.codes, count)[:len(r.codes)+count], l.dictionary
	codes := r.codes[len(r.codes)-count:]
	if err := l.codes.read(codes); err != nil {
		return err
	}
	if greatest := slices.Max(codes); greatest >= l.entries {
		return damaged("a page asks for entry %d of a dictionary of %d", greatest, l.entries)
	}
	return nil
}

// spell turns the codes so far into values, and returns the builder of those.
func (r *run) spell(a *column.Arena, t *column.Type, rows int) *column.Builder {
	if r.values == nil {
		r.values = column.NewBuilder(a, t, rows)
	}
	if len(r.codes) > 0 {
		r.values.AppendRows(r.dictionary, r.codes)
		r.codes = r.codes[:0]
	}
	return r.values
}

// refill decodes more levels if none is left. The window stays empty at the end of the chunk.
func (l *leaf) refill(a *column.Arena) (err error) {
	if l.window > 0 {
		return nil
	}
	for l.undecoded == 0 && l.entriesLeft > 0 {
		if err := l.nextPage(); err != nil {
			return err
		}
	}
	l.window = min(l.undecoded, column.BatchRows)
	l.undecoded -= l.window
	if l.definitions, err = l.decodeLevels(a, &l.definition, &l.windows[0]); err != nil {
		return err
	}
	l.repetitions, err = l.decodeLevels(a, &l.repetition, &l.windows[1])
	return err
}

func (l *leaf) decodeLevels(a *column.Arena, from *hybrid, buffer *[]uint8) ([]uint8, error) {
	if from.width == 0 || l.window == 0 {
		return nil, nil
	}
	*buffer = slices.Grow((*buffer)[:0], l.window)[:l.window]
	return *buffer, from.readLevels(a, *buffer)
}

func (l *leaf) nextPage() error {
	header, data, err := l.pages.read()
	if err != nil {
		return err
	}
	switch header.Type {
	case meta.DictionaryPage:
		return l.setDictionary(data, int(header.DictionaryPageHeader.V.NumValues))
	case meta.DataPage:
		v1 := header.DataPageHeader.V
		if l.repetition, data, err = prefixedLevels(data, l.node.levels.repetition, v1.RepetitionLevelEncoding); err != nil {
			return err
		}
		if l.definition, data, err = prefixedLevels(data, l.node.levels.definition, v1.DefinitionLevelEncoding); err != nil {
			return err
		}
		return l.setValues(v1.Encoding, data, int(v1.NumValues))
	case meta.DataPageV2:
		v2 := header.DataPageHeaderV2.V
		l.repetition, data = levelsOf(data[:v2.RepetitionLevelsByteLength], l.node.levels.repetition), data[v2.RepetitionLevelsByteLength:]
		l.definition, data = levelsOf(data[:v2.DefinitionLevelsByteLength], l.node.levels.definition), data[v2.DefinitionLevelsByteLength:]
		return l.setValues(v2.Encoding, data, int(v2.NumValues))
	}
	return nil
}

func levelsOf(data []byte, greatest uint8) hybrid {
	return hybrid{data: data, width: uint(bits.Len8(greatest))}
}

func prefixedLevels(data []byte, greatest uint8, encoding meta.Encoding) (_ hybrid, rest []byte, _ error) {
	switch {
	case greatest == 0:
		return hybrid{}, data, nil
	case encoding != meta.RLE:
		return hybrid{}, nil, unsupported("levels in the encoding %s", encoding)
	case len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4:
		return hybrid{}, nil, errShortPage
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return levelsOf(data[4:end], greatest), data[end:], nil
}

func (l *leaf) setDictionary(data []byte, count int) error {
	if l.dictionary != nil || count < 0 {
		return damaged("it has a second dictionary, or one of %d entries", count)
	}
	values, err := decodeValues(l.node.stored, meta.Plain, data, count)
	if err == nil && values.Len() < count {
		err = errShortPage
	}
	if err == nil {
		values, err = l.node.convert(nil, values.Slice(0, count), l.node.typ)
	}
	if err != nil {
		return err
	}
	filler := column.Default(l.node.typ, int(column.Flag(l.node.levels.definition > l.node.slot.definition)))
	l.dictionary, l.entries = column.Concat(nil, l.node.typ, values, filler).Share(), uint32(count)
	return nil
}

func (l *leaf) setValues(encoding meta.Encoding, data []byte, entries int) (err error) {
	if entries < 0 || int64(entries) > l.entriesLeft {
		return damaged("a page claims %d values, which is more than its column has", entries)
	}
	l.undecoded, l.entriesLeft, l.taken = entries, l.entriesLeft-int64(entries), 0
	switch l.coded = true; {
	case len(data) == 0: // every value is missing
		l.codes = hybrid{}
	case encoding == meta.RLEDictionary || encoding == meta.PlainDictionary: //nolint:staticcheck // older files have it
		l.codes = hybrid{data: data[1:], width: uint(data[0])}
	case encoding == meta.RLE && l.node.physical == meta.Boolean:
		if l.dictionary == nil { // the runs are as codes for false and true
			err = l.setDictionary([]byte{0b10}, 2)
		}
		l.codes = hybrid{data: data[min(4, len(data)):], width: 1}
	default:
		l.coded = false
		l.plain, err = decodeValues(l.node.stored, encoding, data, entries)
	}
	return err
}
