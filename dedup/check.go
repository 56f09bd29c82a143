package dedup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// CheckIndex verifies that a probe would find each row of a part that is not deleted, with its
// version, and nothing else. rows holds the key and the version of every row of the part.
func CheckIndex(ctx context.Context, index Index, rows Batch) error {
	x, err := index.open()
	if err != nil {
		return err
	}
	h, err := x.filterHandle()
	if err != nil {
		return err
	}
	filters, err := x.readBlock(h)
	if err != nil {
		return err
	}
	indexed := make([]bool, rows.Keys.Len())
	err = mergeEntries(ctx, []Index{index}, liveRows, func(s *scanner, row uint32) error {
		if err := checkEntry(s, &rows, filters); err != nil {
			return index.damaged(err)
		}
		indexed[row] = true
		return nil
	})
	if err != nil {
		return err
	}
	for row, found := range indexed {
		if !found && !index.isDeleted(uint32(row)) {
			return index.damaged(fmt.Errorf("row %d has no entry", row))
		}
	}
	return nil
}

func checkEntry(s *scanner, rows *Batch, filters filterBlock) error {
	row := int(s.row)
	if row >= rows.Keys.Len() || !bytes.Equal(s.key, rows.Keys.At(row)) || !bytes.Equal(s.version, rows.version(row)) {
		return fmt.Errorf("the entry for row %d does not match that row", row)
	}
	if bytes.Compare(s.key, s.Min) < 0 || len(s.Max) > 0 && bytes.Compare(s.key, s.Max) > 0 {
		return fmt.Errorf("the key of row %d is outside the part's range", row)
	}
	if filter, ok := filters.forBlock(s.at.offset); !ok || !bloom.Contains(filter, s.key) || bytes.Compare(s.key, s.blocks.key) > 0 {
		return errors.New("its filter or its directory hides a key")
	}
	return nil
}

// CheckUnique verifies that no key has a live row in two of the parts.
func CheckUnique(ctx context.Context, parts []Index) error {
	return mergeEntries(ctx, parts, liveRows, func(*scanner, uint32) error { return nil })
}
