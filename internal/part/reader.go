package part

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// Reader is an open part. It is safe for concurrent use, and needs no closing.
type Reader struct {
	footer
	object    Object
	dataBytes int
	opened    []lazy[*Column]
	loaded    sync.Map     // a section's name → the *lazy of its decoded form
	memory    atomic.Int64 // roughly the bytes held
	onGrowth  func()
}

// Open reads the footer of a part, which [Summary] locates.
func Open(ctx context.Context, object Object, footerOffset, footerLength int64) (*Reader, error) {
	const frameBytes = len(magic) + 4 + checksumBytes
	if footerOffset < 0 || footerLength < int64(frameBytes) || footerOffset > object.Size()-footerLength {
		return nil, damaged(object, errors.New("it lies outside the object"), "its footer")
	}
	data := make([]byte, footerLength)
	isIntact := func() bool { return string(data[:len(magic)]) == magic && endsInChecksum(data, 0) }
	if err := readChecked(ctx, object, data, footerOffset, isIntact); err != nil {
		return nil, err
	}
	in := &input{data[len(magic) : len(data)-checksumBytes]}
	if version := binary.LittleEndian.Uint32(in.take(4)); version != formatVersion {
		return nil, fault.New(fault.UnknownFormatVersion,
			"Part %s has format version %d, and this release of Esker reads only version %d: upgrade it", object.Key(), version, formatVersion)
	}
	r := &Reader{object: object, dataBytes: int(footerOffset)}
	if err := parse(func() { r.parse(in, r.dataBytes) }); err != nil {
		return nil, damaged(object, err, "its footer")
	}
	r.opened = make([]lazy[*Column], len(r.columns))
	const perReader, perColumn = 512, 128
	r.grow(perReader + len(data) + perColumn*len(r.columns))
	return r, nil
}

func (r *Reader) grow(bytes int) {
	if r.memory.Add(int64(bytes)); r.onGrowth != nil {
		r.onGrowth()
	}
}

// Rows returns how many rows the part has.
func (r *Reader) Rows() int { return r.rows }

// GranuleRows returns the rows in each granule but the last, which may have fewer.
func (r *Reader) GranuleRows() int { return r.granuleRows }

// Granules returns how many granules the part has.
func (r *Reader) Granules() int { return (r.rows + r.granuleRows - 1) / r.granuleRows }

// RowsIn returns how many rows a granule has.
func (r *Reader) RowsIn(granule int) int { return min(r.granuleRows, r.rows-granule*r.granuleRows) }

// Columns describes the stored columns, in order of id.
func (r *Reader) Columns() []ColumnInfo {
	infos := make([]ColumnInfo, len(r.columns))
	for i, entry := range r.columns {
		infos[i] = entry.ColumnInfo
	}
	return infos
}

func (r *Reader) find(id uint32) (int, bool) {
	return slices.BinarySearchFunc(r.columns, id, func(c columnEntry, id uint32) int { return cmp.Compare(c.ID, id) })
}

// Column returns the column with that id, or nil if the part lacks it. It does no I/O.
func (r *Reader) Column(id uint32) (*Column, error) {
	i, ok := r.find(id)
	if !ok {
		return nil, nil
	}
	return r.opened[i].get(func() (c *Column, err error) {
		entry := &r.columns[i]
		t, err := column.ParseType(entry.Type)
		parser := r.parseColumn
		if entry.Folded {
			parser = r.parseFolded
		}
		if err == nil {
			err = parse(func() { c = parser(&input{entry.marks}, id, t) })
		}
		if err != nil {
			return nil, damaged(r.object, err, "the marks of column %d", id)
		}
		r.grow(2 * len(entry.marks))
		return c, nil
	})
}

// Prefetch makes later reads of the ranges quick; see [Column.AppendRanges].
func (r *Reader) Prefetch(ctx context.Context, ranges []storage.Range) error {
	return r.object.Prefetch(ctx, ranges)
}

// Verify reads every byte of the part afresh, decodes every block, and returns the first damage.
func (r *Reader) Verify(ctx context.Context) error {
	r.object.Evict()
	fresh, err := Open(ctx, r.object, int64(r.dataBytes), r.object.Size()-int64(r.dataBytes))
	if err != nil {
		return err
	}
	for _, entry := range fresh.columns {
		if err := fresh.verifyColumn(ctx, entry.ID); err != nil {
			return err
		}
	}
	for _, entry := range fresh.sections {
		if _, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, fresh.Section(entry.name).Reader(ctx), make([]byte, 1<<20)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) verifyColumn(ctx context.Context, id uint32) error {
	const granulesAhead = 256
	c, err := r.Column(id)
	if err != nil {
		return err
	}
	arena := new(column.Arena)
	defer arena.Free()
	for granule := range r.Granules() {
		if granule%granulesAhead == 0 {
			err = cmp.Or(ctx.Err(), r.Prefetch(ctx, c.AppendRanges(nil, granule, min(granule+granulesAhead, r.Granules()))))
		}
		if err == nil {
			_, err = c.Read(ctx, arena, granule, nil)
		}
		if err != nil {
			return err
		}
		arena.Rewind(column.Mark{})
	}
	_, _, err = c.Bounds()
	return err
}

// lazy is a value that one goroutine makes while others wait. A failure is not kept, for it may
// be a cancelled query's.
type lazy[T any] struct {
	mu    sync.Mutex
	ready atomic.Bool
	value T
}

func (l *lazy[T]) get(produce func() (T, error)) (T, error) {
	if l.ready.Load() {
		return l.value, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ready.Load() {
		value, err := produce()
		if err != nil {
			return value, err
		}
		l.value = value
		l.ready.Store(true)
	}
	return l.value, nil
}
