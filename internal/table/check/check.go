// Package check verifies what a table stores. [Table] is all of it: each [Part], and then their [Keys].
package check

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Table reads every byte of some parts afresh, and returns the first fault that it finds: a bad
// checksum, a row out of order or in the wrong partition, a bitmap or a key index that does not match
// the rows, or a key with two live rows.
func Table(ctx context.Context, target *build.Target, session *function.Session, parts []*catalog.Part) error {
	err := table.Each(ctx, len(parts), target.Threads, func(ctx context.Context, i int) error { return Part(ctx, target, session, parts[i]) })
	if err != nil {
		return err
	}
	return Keys(ctx, target, parts)
}

// Part verifies one part by itself.
func Part(ctx context.Context, target *build.Target, session *function.Session, p *catalog.Part) error {
	described, err := target.Schema.Describe(target.Name, session)
	if err != nil {
		return err
	}
	if err := (&checker{Target: target, described: described, part: p}).run(ctx); err != nil {
		return fmt.Errorf("part %s of table %s: %w", p.Name(), target.Name, err)
	}
	return nil
}

// Keys verifies that no key has two live rows among some parts.
func Keys(ctx context.Context, target *build.Target, parts []*catalog.Part) error {
	if !target.Schema.IsKeyed() {
		return nil
	}
	indexes, err := table.KeyIndexes(ctx, target.Store, parts)
	if err != nil {
		return err
	}
	groups := target.Schema.Rivals(parts)
	return table.Each(ctx, len(groups), target.Threads, func(ctx context.Context, i int) error {
		var rivals []dedup.Index
		for _, position := range groups[i] {
			rivals = append(rivals, indexes[position])
		}
		return dedup.CheckUnique(ctx, rivals)
	})
}

// checker verifies one part.
type checker struct {
	*build.Target
	described *scan.Table
	part      *catalog.Part

	live, tombstones uint64
	lastKey          []byte
	// keys has an entry for each row so far, which is empty for a deleted one.
	keys dedup.Batch
}

func damaged(format string, args ...any) error {
	return fault.New(fault.CorruptedData, format, args...)
}

func (c *checker) run(ctx context.Context) error {
	reader, err := c.Store.Open(ctx, c.part)
	if err != nil {
		return err
	}
	if err := reader.Verify(ctx); err != nil {
		return err
	}
	if uint64(reader.Rows()) != c.part.Rows {
		return damaged("it has %d rows, and the catalog counts %d", reader.Rows(), c.part.Rows)
	}
	if err := c.readRows(ctx); err != nil {
		return err
	}
	if mask := c.part.Mask; c.live != c.part.Rows-mask.DeletedRows || c.tombstones != mask.TombstoneRows {
		return damaged("it has %d rows left, %d of them tombstones, and the catalog counts %d and %d",
			c.live, c.tombstones, c.part.Rows-mask.DeletedRows, mask.TombstoneRows)
	}
	if err := c.checkProjections(ctx, reader); err != nil || !c.Schema.IsKeyed() {
		return err
	}
	c.skipTo(c.part.Rows)
	indexes, err := table.KeyIndexes(ctx, c.Store, []*catalog.Part{c.part})
	if err != nil {
		return err
	}
	return dedup.CheckIndex(ctx, indexes[0], c.keys)
}

func (c *checker) readRows(ctx context.Context) error {
	s := c.Schema
	var version []*expr.Expr
	if s.Version != nil {
		version = []*expr.Expr{s.Version}
	}
	keys := [][]*expr.Expr{s.PartitionKey, s.SortKey, s.UniqueKey, version}
	positions := expr.Columns(append(slices.Concat(keys...), s.IsDeleted)...)
	stream, err := s.NewStream(ctx, c.Store, c.described, c.part, positions, scan.LocatorColumn)
	if err != nil {
		return err
	}
	defer stream.Close()
	evaluator := expr.NewEvaluator(slices.Concat(keys...)...)
	for {
		if more, err := stream.Next(); !more {
			return err
		}
		values, err := evaluator.Run(stream.Arena, stream.Batch)
		if err != nil {
			return err
		}
		if id := table.PartitionID(values[:len(s.PartitionKey)], 0); id != c.part.Partition {
			return damaged("it has a row of partition %s", id)
		}
		var encoded [4]*column.Vector
		for i, key := range keys {
			encoded[i], values = table.EncodeKey(stream.Arena, key, values, stream.Batch.Rows), values[len(key):]
		}
		if err := c.checkBatch(stream.Batch, encoded[0], encoded[1], encoded[2], encoded[3]); err != nil {
			return err
		}
	}
}

func (c *checker) checkBatch(batch column.Batch, partitions, sortKeys, uniqueKeys, versions *column.Vector) error {
	locators := batch.Columns[len(batch.Columns)-1]
	for i := range batch.Rows {
		row, key := locators.Uint64(i), sortKeys.Bytes(i)
		if !bytes.Equal(partitions.Bytes(i), partitions.Bytes(0)) {
			return damaged("row %d belongs to another partition", row)
		}
		if bytes.Compare(key, c.lastKey) < 0 || !c.part.SortKey.Overlaps(catalog.KeyRange{Min: key, Max: key}) && len(key) > 0 {
			return damaged("row %d is out of order", row)
		}
		c.lastKey = append(c.lastKey[:0], key...)
		if c.live++; c.Schema.Engine == table.Unique && c.Schema.IsDeleted != nil {
			c.tombstones += batch.Columns[c.Schema.IsDeleted.Index].Uint64(i)
		}
		if c.Schema.IsKeyed() {
			c.skipTo(row)
			c.keys.Keys.Append(uniqueKeys.Bytes(i))
			c.keys.Versions.Append(versions.Bytes(i))
		}
	}
	return nil
}

func (c *checker) skipTo(row uint64) {
	for uint64(c.keys.Keys.Len()) < row {
		c.keys.Keys.Append(nil)
		c.keys.Versions.Append(nil)
	}
}
