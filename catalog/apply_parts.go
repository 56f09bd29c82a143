package catalog

import (
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/fault"
)

func (e *editor) applyWrites() error {
	for _, w := range e.tx.Writes {
		if len(w.Add)+len(w.Delete)+len(w.Remove)+len(w.NewColumns)+len(w.Widen) == 0 {
			continue
		}
		t, err := e.edit(w.Table)
		if err != nil {
			return err
		}
		if err := e.write(t, w); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) write(t *Table, w *Write) error {
	renumbered, err := e.changeColumns(t, w)
	if err != nil {
		return err
	}
	t.changed.Rows = e.Commit
	change := e.note(t.ID, t.Name)
	for _, deletion := range w.Delete {
		if err := e.deleteRows(t, deletion); err != nil {
			return err
		}
		change.RowsDeleted += deletion.Rows - deletion.Tombstones
	}
	for _, id := range w.Remove {
		part, found := t.parts.Delete(id)
		if !found {
			return missingPart(t, id)
		}
		change.RowsDeleted += part.LiveRows()
	}
	for _, part := range w.Add {
		order := uint64(e.lastPart + 1)
		part.MinOrder, part.MaxOrder, part.Written = order, order, e.Commit
		part.Renumbered = append(slices.Clip(part.Renumbered), renumbered...)
		if err := e.addPart(t, &part); err != nil {
			return err
		}
		change.RowsAdded += part.LiveRows()
	}
	return nil
}

func missingPart(t *Table, id PartID) error { return impossible("table %s has no part %d", t.Name, id) }

// changeColumns widens and adds a write's columns, and returns the ids that the new ones got.
func (e *editor) changeColumns(t *Table, w *Write) ([]Renumbering, error) {
	if len(w.NewColumns)+len(w.Widen) == 0 {
		return nil, nil
	}
	next := t.Clone()
	for _, wider := range w.Widen {
		column := next.ColumnByID(wider.ID)
		if column == nil {
			return nil, impossible("table %s has no column %d to widen", t.Name, wider.ID)
		}
		column.Type = wider.Type
	}
	positions := columnPositions(next)
	renumbered := make([]Renumbering, len(w.NewColumns))
	for i, column := range w.NewColumns {
		provisional := column.ID
		at, exists := positions[column.Name]
		if !exists {
			next.LastID++
			column.ID, at = ColumnID(next.LastID), len(next.Columns)
			next.Columns, positions[column.Name] = append(next.Columns, column), at
		}
		if found := next.Columns[at].Type; found != column.Type {
			return nil, fault.New(fault.TypeMismatch, "Column %s has type %s, not %s", column.Name, found, column.Type)
		}
		renumbered[i] = Renumbering{Column: next.Columns[at].ID, Stored: provisional}
	}
	if len(w.Widen) == 0 && len(next.Columns) == len(t.Columns) {
		return renumbered, nil
	}
	return renumbered, e.define(t, next)
}

func columnPositions(d *Definition) map[string]int {
	positions := make(map[string]int, len(d.Columns))
	for i, column := range d.Columns {
		positions[column.Name] = i
	}
	return positions
}

func (e *editor) addPart(t *Table, part *Part) error {
	if err := part.checkCounts(); err != nil {
		return err
	}
	if part.Mask.DeletedRows == part.Rows {
		return nil
	}
	e.lastPart++
	part.ID, part.Added, part.AddedAt = e.lastPart, e.Commit, e.Time.Unix()
	part.Moved, part.Mask.Changed, part.Mask.Layered = 0, 0, 0
	t.parts.Set(part.ID, part)
	return nil
}

func (p *Part) checkCounts() error {
	if m := p.Mask; p.Rows > math.MaxUint32 || m.DeletedRows > p.Rows || m.TombstoneRows > p.Rows-m.DeletedRows {
		return impossible("part %s has %d rows, %d of them deleted and %d tombstones", p.Key, p.Rows, m.DeletedRows, m.TombstoneRows)
	}
	return nil
}

func (e *editor) deleteRows(t *Table, d Deletion) error {
	old := t.Part(d.Part)
	if old == nil {
		return missingPart(t, d.Part)
	}
	part := *old
	mask := &part.Mask
	if d.Rows > part.Rows || d.Tombstones > min(d.Rows, mask.TombstoneRows) || d.Keep < 0 || d.Keep > len(mask.Layers) {
		return impossible("a deletion does not fit part %d", d.Part)
	}
	if d.Bitmap.Key != "" {
		if d.Before != mask.DeletedRows {
			return impossible("a layer would undo later deletions from part %d", d.Part)
		}
		mask.Layers, mask.Recent, mask.Layered = append(slices.Clip(mask.Layers[:d.Keep]), d.Bitmap), nil, e.Commit
	} else {
		recent, err := addRecent(mask.Recent, d)
		if err != nil {
			return err
		}
		mask.Recent = recent
	}
	mask.DeletedRows += d.Rows
	mask.TombstoneRows -= d.Tombstones
	mask.Changed = e.Commit
	if mask.DeletedRows == part.Rows {
		t.parts.Delete(part.ID)
	} else {
		t.parts.Set(part.ID, &part)
	}
	return part.checkCounts()
}

func addRecent(recent []byte, d Deletion) ([]byte, error) {
	union, err := decodeBitmap(recent)
	if err != nil {
		return nil, err
	}
	rows, err := decodeBitmap(d.Bitmap.Inline)
	if err != nil {
		return nil, err
	}
	if rows.GetCardinality() != d.Rows || rows.Intersects(union) {
		return nil, impossible("a deletion miscounts the rows of part %d", d.Part)
	}
	union.Or(rows)
	return encodeBitmap(union), nil
}

func (e *editor) applyMerges() error {
	for _, merge := range e.tx.Merges {
		t, err := e.edit(merge.Table)
		if err != nil {
			return err
		}
		if err := e.merge(t, merge); err != nil {
			return err
		}
		e.note(t.ID, t.Name)
	}
	return nil
}

func (e *editor) merge(t *Table, merge Merge) error {
	if len(merge.Inputs) == 0 {
		return impossible("a merge has no inputs")
	}
	inherited := Part{MinOrder: math.MaxUint64}
	for _, id := range merge.Inputs {
		input, found := t.parts.Delete(id)
		if !found {
			return missingPart(t, id)
		}
		inherited.MinOrder, inherited.MaxOrder = min(inherited.MinOrder, input.MinOrder), max(inherited.MaxOrder, input.MaxOrder)
		inherited.Level, inherited.Written = max(inherited.Level, input.Level+1), max(inherited.Written, input.Written)
	}
	if merge.Recomputed {
		inherited.Written, t.changed.Rows = e.Commit, e.Commit
	}
	for _, part := range merge.Outputs {
		part.MinOrder, part.MaxOrder = inherited.MinOrder, inherited.MaxOrder
		part.Level, part.Written = inherited.Level, inherited.Written
		if err := e.addPart(t, &part); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) applyMoves() error {
	for _, move := range e.tx.Moves {
		t, err := e.edit(move.Table)
		if err != nil {
			return err
		}
		old := t.Part(move.Part)
		if old == nil {
			return missingPart(t, move.Part)
		}
		part := *old
		part.Location, part.Moved = move.To, e.Commit
		t.parts.Set(part.ID, &part)
		e.note(t.ID, t.Name)
	}
	return nil
}
