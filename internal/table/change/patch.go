package change

import (
	"bytes"
	"context"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/dedup"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/table"
	"github.com/eskerdb/esker/internal/table/build"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Patch is the rows of a partial upsert.
type Patch struct {
	// Rows has every stored column, as a new row would.
	Rows column.Batch
	// Given lists the columns that the rows set. Marks, unless it is empty, has a flat mask for each of
	// them, which is [format.Absent] where a row does not.
	Given []int
	Marks []*column.Vector
	// Documents, for a table with dynamic columns, holds what each row does to the loose ones, which
	// have no values in Rows.
	Documents *column.Vector
}

// patcher applies a patch.
type patcher struct {
	*build.Target
	Patch
	// marks has, for each stored column, its mask or nil; sets says whether it is given at all.
	marks [][]uint8
	sets  []bool
	// order lists the patch's rows by key, and each key's in turn. Those of key k start at starts[k].
	order, starts []uint32
	// applied lists the rows that make up the last key chosen, in turn.
	applied []uint32
}

// Apply returns one whole row for each key of a patch: what the stored row becomes when the patch's
// rows are applied to it in turn. Where they all lose to it, it is one of them, which will lose again.
// With Documents, one more column holds each key's: the stored row's, and then those applied to it.
func (patch Patch) Apply(ctx context.Context, target *build.Target, session *function.Session, parts []*catalog.Part) (column.Batch, error) {
	p := &patcher{Target: target, Patch: patch, marks: make([][]uint8, target.Schema.Stored), sets: make([]bool, target.Schema.Stored)}
	for i, position := range patch.Given {
		if position >= len(p.sets) {
			continue
		}
		if p.sets[position] = true; len(patch.Marks) > 0 {
			p.marks[position] = patch.Marks[i].Raw()
		}
	}
	if err := p.requireKeys(); err != nil || patch.Rows.Rows == 0 {
		return patch.Rows, err
	}
	locators, holders, err := p.locate(ctx, parts)
	if err != nil {
		return column.Batch{}, err
	}
	// The stored rows may be far wider than the patch's, so a sample says beforehand what they will take.
	const sampled, copies = 256, 4
	held := memory.Holding{Budget: target.Budget}
	defer held.Release()
	if len(locators) > 32*sampled {
		sample, err := p.fetch(ctx, session, parts, locators[:sampled])
		if err != nil {
			return column.Batch{}, err
		}
		sample.Columns = slices.DeleteFunc(sample.Columns, func(v *column.Vector) bool { return v == nil })
		if err := held.Resize(copies * sample.Size() * (len(locators) / sampled)); err != nil {
			return column.Batch{}, err
		}
	}
	stored, err := p.fetch(ctx, session, parts, locators)
	if err != nil {
		return column.Batch{}, err
	}
	return p.combine(stored, holders), nil
}

// scope is the partition key, if a key may be in each partition.
func (p *patcher) scope() []*expr.Expr {
	if p.Schema.KeysPerPartition() {
		return p.Schema.PartitionKey
	}
	return nil
}

func (p *patcher) requireKeys() error {
	for _, position := range expr.Columns(slices.Concat(p.scope(), p.Schema.UniqueKey)...) {
		c, row := &p.Schema.Columns[position], bytes.IndexByte(p.marks[position], format.Absent)
		switch {
		case c.Default != nil:
		case !p.sets[position]:
			return fault.New(fault.BadArguments, "A partial upsert into %s must list the column %s, which is part of its key", p.Name, c.Name)
		case row >= 0:
			return fault.New(fault.IncorrectData, "Row %d of a partial upsert into %s lacks the column %s, which is part of its key", row+1, p.Name, c.Name)
		}
	}
	return nil
}

// locate groups the rows by key. It returns the locators of the stored rows with those keys, and which key each has.
func (p *patcher) locate(ctx context.Context, parts []*catalog.Part) (locators []uint64, holders []uint32, _ error) {
	scope, count := p.scope(), p.Rows.Rows
	values, err := expr.NewEvaluator(slices.Concat(scope, p.Schema.UniqueKey)...).Run(nil, p.Rows)
	if err != nil {
		return nil, nil, err
	}
	partitions, keys := table.EncodeKey(nil, scope, values, count), table.EncodeKey(nil, p.Schema.UniqueKey, values[len(scope):], count)
	p.order = column.SortOrder(nil, []column.SortKey{{Values: partitions}, {Values: keys}}, count)
	for at := 0; at < count; {
		first, batch := int(p.order[at]), new(dedup.Sorted)
		for ; at < count && bytes.Equal(partitions.Bytes(int(p.order[at])), partitions.Bytes(first)); at++ {
			if key := keys.Bytes(int(p.order[at])); len(batch.Rows) == 0 || !bytes.Equal(key, batch.Keys.At(len(batch.Rows)-1)) {
				batch.Keys.Append(key)
				batch.Rows, p.starts = append(batch.Rows, uint32(len(p.starts))), append(p.starts, uint32(at))
			}
		}
		err := p.probe(ctx, batch, parts, table.PartitionID(values[:len(scope)], first), func(place int, match dedup.Match) {
			locators, holders = append(locators, uint64(place)<<32|uint64(match.Stored)), append(holders, match.Row)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	p.starts = append(p.starts, uint32(count))
	return locators, holders, nil
}

// probe reports each stored row that has one of some keys, with the place of its part.
func (p *patcher) probe(ctx context.Context, keys *dedup.Sorted, parts []*catalog.Part, partition string, report func(int, dedup.Match)) error {
	wanted := table.RangeOf(keys.Range())
	var rivals []*catalog.Part
	var places []int
	for i, stored := range parts {
		if wanted.Overlaps(stored.UniqueKey) && (len(p.scope()) == 0 || stored.Partition == partition) {
			rivals, places = append(rivals, stored), append(places, i)
		}
	}
	indexes, err := table.KeyIndexes(ctx, p.Store, rivals)
	if err != nil {
		return err
	}
	found, _, err := dedup.Probe(ctx, keys, indexes)
	for i := range found {
		for _, match := range found[i].Matches {
			report(places[i], match)
		}
	}
	return err
}

func (p *patcher) fetch(ctx context.Context, session *function.Session, parts []*catalog.Part, locators []uint64) (column.Batch, error) {
	described, err := p.Schema.Describe(p.Name, session)
	if err != nil {
		return column.Batch{}, err
	}
	positions := p.Schema.Buffered()
	for position := range p.Schema.Stored {
		described.Columns[position].InDocument = p.Schema.Columns[position].Loose
	}
	if p.Documents != nil {
		positions = append(positions, p.Schema.Document)
	}
	fetched, err := scan.Fetch(ctx, p.Store, described, parts, locators, p.Schema.ScanOf(positions).Columns)
	placed := column.Batch{Columns: make([]*column.Vector, len(p.Schema.Columns)), Rows: fetched.Rows}
	for i, v := range fetched.Columns {
		placed.Columns[positions[i]] = v
	}
	return placed, err
}

// combine returns a row for each key. Holders gives the key of each stored row.
func (p *patcher) combine(stored column.Batch, holders []uint32) column.Batch {
	rows, keys, buffered := column.Batch{Columns: make([]*column.Vector, p.Schema.Stored)}, len(p.starts)-1, p.Schema.Buffered()
	for _, i := range buffered {
		rows.Columns[i] = column.Concat(nil, p.Schema.Columns[i].Type, p.Rows.Columns[i], stored.Columns[i])
	}
	var documents *column.Vector
	layers := column.NewBuilder(nil, column.String, 0)
	if p.Documents != nil {
		documents = column.Concat(nil, column.String, p.Documents, stored.Columns[p.Schema.Document])
	}
	held := slices.Repeat([]uint32{dedup.NoRow}, keys)
	for i, key := range holders {
		held[key] = uint32(p.Rows.Rows + i)
	}
	picks, from := make([][]uint32, len(rows.Columns)), make([]uint32, len(rows.Columns))
	for _, i := range buffered {
		picks[i] = make([]uint32, keys)
	}
	for key := range keys {
		p.choose(from, rows, held[key], p.order[p.starts[key]:p.starts[key+1]])
		for _, i := range buffered {
			picks[i][key] = from[i]
		}
		if documents != nil {
			text := layers.Buffer()
			for _, row := range p.applied {
				text = append(text, documents.Bytes(int(row))...)
			}
			layers.EndString(text)
		}
	}
	whole := column.Batch{Columns: make([]*column.Vector, len(picks)), Rows: keys}
	for _, i := range buffered {
		whole.Columns[i] = rows.Columns[i].Gather(nil, picks[i])
	}
	if documents != nil {
		whole.Columns = append(whole.Columns, layers.Vector())
	}
	return whole
}

// choose sets the row that each column of one key comes from, given its stored row, if any, and the patch's.
func (p *patcher) choose(from []uint32, rows column.Batch, stored uint32, changes []uint32) {
	setAll := func(row uint32) {
		p.applied = append(p.applied[:0], row)
		for i := range from {
			from[i] = row
		}
	}
	won := stored == dedup.NoRow
	if won {
		stored, changes = changes[0], changes[1:]
	}
	setAll(stored)
	version, flag := p.Schema.Version, p.Schema.IsDeleted
	for _, row := range changes {
		if version != nil && p.gives(row, version.Index) {
			if values := rows.Columns[version.Index]; column.Compare(values, int(row), values, int(from[version.Index])) < 0 {
				continue
			}
		}
		// A tombstone has no values to keep but its version.
		anew := flag != nil && rows.Columns[flag.Index].Uint64(int(from[flag.Index])) != 0
		for i := range from {
			if p.gives(row, i) || anew && i != version.Index {
				from[i] = row
			}
		}
		if anew {
			p.applied = p.applied[:0]
		}
		won, p.applied = true, append(p.applied, row)
	}
	if !won {
		setAll(changes[0])
	}
}

func (p *patcher) gives(row uint32, position int) bool {
	return p.sets[position] && (p.marks[position] == nil || p.marks[position][row] != format.Absent)
}
