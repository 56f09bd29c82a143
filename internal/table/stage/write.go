package stage

import (
	"context"
	"io"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// partsAtOnce bounds the partitions of a block that are uploaded together.
const partsAtOnce = 8

// share is the rows of a block that belong to one partition.
type share struct {
	rows []uint32 // in the order that the part will have them
	// keys holds the keys of the rows that win, by their numbers in the block.
	keys *dedup.Sorted
	// first counts the rows of the shares before it.
	first int
}

// write makes a part of each partition's rows in a block.
func (s *Sink) write(b *block) ([]catalog.Part, error) {
	rows := b.rows.batch(&b.arena)
	shares, err := s.divide(&b.arena, rows)
	if err != nil {
		return nil, err
	}
	placed, err := s.arrange(&b.arena, rows, shares)
	if err != nil {
		return nil, err
	}
	shares = slices.DeleteFunc(shares, func(sh *share) bool { return len(sh.rows) == 0 })
	parts, loose := make([]catalog.Part, len(shares)), arrangeLoose(b, shares)
	err = table.Each(s.ctx, len(shares), partsAtOnce, func(ctx context.Context, i int) (err error) {
		parts[i], err = s.writeShare(ctx, rows, loose, shares[i], placed)
		return err
	})
	return slices.DeleteFunc(parts, func(p catalog.Part) bool { return p.Rows == 0 }), err
}

// divide returns each partition's rows, in the order they came.
func (s *Sink) divide(a *column.Arena, rows column.Batch) (shares []*share, _ error) {
	keys := sortKeys(rows, s.layout.partition)
	for rest := column.SortOrder(a, keys, rows.Rows); len(rest) > 0; {
		if len(shares) == s.maxPartitions {
			return nil, fault.New(fault.TooManyParts, "Too many partitions for a single INSERT block into %s (more than %d); "+
				"use a coarser PARTITION BY, or raise the setting %s", s.Name, s.maxPartitions, maxPartitions.Name())
		}
		end := sort.Search(len(rest), func(i int) bool {
			return slices.ContainsFunc(keys, func(key column.SortKey) bool {
				return column.Compare(key.Values, int(rest[0]), key.Values, int(rest[i])) != 0
			})
		})
		shares, rest = append(shares, &share{rows: rest[:end:end]}), rest[end:]
	}
	return shares, nil
}

// arrange sorts each share's rows, and drops those that lose to another of the block. For a keyed
// table it returns the number that each remaining row has in its part.
func (s *Sink) arrange(a *column.Arena, rows column.Batch, shares []*share) (placed []uint32, _ error) {
	sorted := make([][]uint32, len(shares))
	steps := []func(){func() {
		for i, sh := range shares {
			sorted[i] = append(column.Alloc[uint32](a, len(sh.rows))[:0], sh.rows...)
			column.SortRows(a, sortKeys(rows, s.layout.sort), sorted[i])
		}
	}}
	if s.Schema.IsKeyed() {
		placed = column.Alloc[uint32](a, rows.Rows)
		steps = append(steps, func() { s.findWinners(rows, shares, placed) })
	}
	if err := table.Each(s.ctx, len(steps), s.Threads, func(_ context.Context, i int) error { steps[i](); return nil }); err != nil {
		return nil, err
	}
	for i, sh := range shares {
		if sh.rows = sorted[i]; placed != nil {
			sh.keepWinners(placed)
		}
	}
	return placed, nil
}

// findWinners sets the shares' keys. It uses scratch, which has a place for each row.
func (s *Sink) findWinners(rows column.Batch, shares []*share, scratch []uint32) {
	resolve := func(pick func(*column.Vector) *column.Vector) *dedup.Sorted {
		batch := dedup.Batch{Keys: table.KeysOf(pick(rows.Columns[s.layout.key]))}
		if s.layout.version >= 0 {
			batch.Versions = table.KeysOf(pick(rows.Columns[s.layout.version]))
		}
		winners, _ := dedup.Resolve(batch)
		return winners
	}
	if len(shares) > 1 && s.Schema.KeysPerPartition() {
		for _, sh := range shares {
			sh.keys = resolve(func(v *column.Vector) *column.Vector { return v.Gather(nil, sh.rows) })
			column.GatherValues(sh.keys.Rows, sh.rows, sh.keys.Rows)
		}
		return
	}
	winners := resolve(func(v *column.Vector) *column.Vector { return v })
	if len(shares) == 1 {
		shares[0].keys = winners
		return
	}
	shareOf := scratch
	for i, sh := range shares {
		sh.keys = &dedup.Sorted{Rows: make([]uint32, 0, len(sh.rows))}
		sh.keys.Keys, sh.keys.Versions = roomFor(len(sh.rows), &winners.Keys), roomFor(len(sh.rows), &winners.Versions)
		for _, row := range sh.rows {
			shareOf[row] = uint32(i)
		}
	}
	for i, row := range winners.Rows {
		keys := shares[shareOf[row]].keys
		keys.Rows = append(keys.Rows, row)
		if keys.Keys.Append(winners.Keys.At(i)); s.layout.version >= 0 {
			keys.Versions.Append(winners.Versions.At(i))
		}
	}
}

// roomFor returns an empty list with room for that many strings like the others.
func roomFor(count int, like *dedup.Keys) dedup.Keys {
	if like.Len() == 0 {
		return dedup.Keys{}
	}
	return dedup.Keys{Data: make([]byte, 0, count*(len(like.Data)/like.Len()+1)), Ends: make([]uint32, 0, count)}
}

// keepWinners drops the rows that have no key, and records where the others are.
func (sh *share) keepWinners(placed []uint32) {
	if len(sh.keys.Rows) < len(sh.rows) {
		for _, row := range sh.rows {
			placed[row] = dedup.NoRow
		}
		for _, row := range sh.keys.Rows {
			placed[row] = 0
		}
		sh.rows = slices.DeleteFunc(sh.rows, func(row uint32) bool { return placed[row] == dedup.NoRow })
	}
	for i, row := range sh.rows {
		placed[row] = uint32(i)
	}
}

func (s *Sink) writeShare(ctx context.Context, rows column.Batch, loose *arranged, sh *share, placed []uint32) (catalog.Part, error) {
	target := loose.target
	contents := build.Contents{Rows: len(sh.rows), Sparse: sparseShare{loose, sh}}
	inOrder := slices.IsSorted(sh.rows) && int(sh.rows[len(sh.rows)-1]-sh.rows[0]) == len(sh.rows)-1
	contents.Read = func(_ context.Context, positions []int, pieceRows int, yield func(*column.Arena, column.Batch) error) error {
		a := new(column.Arena)
		defer a.Free()
		piece := column.Batch{Columns: make([]*column.Vector, target.Schema.Stored)}
		place := sh.first
		for picked := range slices.Chunk(sh.rows, pieceRows) {
			a.Rewind(column.Mark{})
			piece.Rows = len(picked)
			for _, position := range positions {
				if target.Schema.Columns[position].Loose {
					piece.Columns[position] = loose.gather(a, position, place, picked)
				} else if values := rows.Columns[position]; inOrder {
					piece.Columns[position] = values.Slice(int(picked[0]), int(picked[0])+len(picked))
				} else {
					piece.Columns[position] = values.Gather(a, picked)
				}
			}
			place += len(picked)
			if err := yield(a, piece); err != nil {
				return err
			}
		}
		return nil
	}
	if sh.keys != nil {
		contents.KeyIndex = func(_ context.Context, w io.Writer) (dedup.Summary, error) { return sh.keys.WriteIndex(w, placed) }
	}
	if s.folds {
		var err error
		if contents, err = target.Fold(ctx, contents); err != nil || contents.Rows == 0 {
			return catalog.Part{}, err
		}
	}
	p, err := target.Write(ctx, contents)
	partition := rows.Pick(s.layout.partition).Columns
	p.Partition, p.PartitionValue = table.PartitionID(partition, int(sh.rows[0])), scan.PartitionValue(partition, int(sh.rows[0]))
	if flag := s.Schema.IsDeleted; flag != nil && s.Schema.Engine == table.Unique {
		p.Mask = s.bitmaps.Mask(nil, roaring.BitmapOf(column.Selected(nil, rows.Columns[flag.Index].Gather(nil, sh.rows).Raw())...))
	}
	return p, err
}
