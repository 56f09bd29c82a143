package catalog

import (
	"slices"
)

// Rule names one of validation's checks.
type Rule string

// The rules, in the order they are tried. docs/catalog.md explains each.
const (
	RuleToken         Rule = "token"
	RuleClaim         Rule = "claim"
	RuleCutoff        Rule = "cut-off"
	RuleInputGone     Rule = "input-gone"
	RuleNames         Rule = "names"
	RuleDefinition    Rule = "definition"
	RuleObject        Rule = "object"
	RuleLedger        Rule = "ledger"
	RuleSchema        Rule = "schema"
	RuleNewColumns    Rule = "new-columns"
	RuleFoldedDeletes Rule = "folded-deletes"
	RuleLateDeletes   Rule = "late-deletes"
	RuleUpsert        Rule = "upsert"
	RuleCondition     Rule = "condition"
	RuleRows          Rule = "rows"
	RuleRetraction    Rule = "retraction"
	RuleWidening      Rule = "widening"
	RuleAllRows       Rule = "all-rows"

	// These accept what might pass for a conflict. Disabled, they have it planned again.

	RuleColumnsAdded Rule = "columns-added"
	RuleMovedPart    Rule = "moved-part"
	RuleMoveDeletes  Rule = "move-deletes"
)

// rules decide a transaction's outcome by the first that matches. Those that ask more of its
// owner come first.
var rules = []struct {
	name    Rule
	outcome Outcome
	matches func(validation) bool
}{
	{RuleToken, Duplicate, validation.tokenUsed},
	{RuleClaim, heldBack, func(v validation) bool { return v.now.claimBefore(v.tx) != nil }},
	{RuleCutoff, StartAgain, func(v validation) bool { return v.now.Cutoff > v.tx.First }},
	{RuleInputGone, DropJob, validation.inputGone},
	{RuleDefinition, PlanAgain, validation.definitionChanged},
	{RuleObject, PlanAgain, validation.objectChanged},
	{RuleLedger, PlanAgain, validation.ledgerChanged},
	{RuleSchema, PlanAgain, validation.schemaChanged},
	{RuleNewColumns, PlanAgain, anyWrite(validation.newColumnsClash)},
	{RuleFoldedDeletes, PlanAgain, func(v validation) bool { return v.mergeMissedDeletes(true) }},
	{RuleLateDeletes, SentBack, func(v validation) bool { return v.mergeMissedDeletes(false) }},
	{RuleUpsert, SentBack, anyWrite(validation.keysWritten)},
	{RuleCondition, SentBack, anyWrite(validation.matchesWritten)},
	{RuleRows, SentBack, anyWrite(func(v validation, t *Table, w *Write) bool { return !w.Depends.Retraction && v.rowsGone(t, w) })},
	{RuleRetraction, SentBack, anyWrite(func(v validation, t *Table, w *Write) bool { return w.Depends.Retraction && v.rowsGone(t, w) })},
	{RuleWidening, SentBack, anyWrite(validation.widenedPastWrite)},
	{RuleAllRows, SentBack, anyWrite(func(v validation, t *Table, w *Write) bool { return w.Depends.AllRows && v.since(t.changed.Rows) })},
	{RuleColumnsAdded, Accepted, anyWrite(func(v validation, t *Table, _ *Write) bool { return v.since(t.changed.ColumnsAdded) })},
	{RuleMovedPart, Accepted, validation.usesMovedPart},
	{RuleMoveDeletes, Accepted, validation.moveMissedDeletes},
}

// validation compares a transaction with the state that it would be applied to. It does no
// I/O and reads no history: tables and parts carry the commit at which they last changed.
type validation struct {
	now      *Snapshot
	tx       *Transaction
	disabled []Rule
}

// verdict is a validation's result. The state and the changes are those of an acceptance.
type verdict struct {
	outcome Outcome
	rule    Rule
	err     error
	state   *Snapshot
	changes []Change
}

func (v validation) decide() verdict {
	if err := v.tx.checkShape(); err != nil {
		return verdict{err: err}
	}
	if len(v.tx.Claim)+len(v.tx.Release) == 0 {
		if outcome, rule := v.firstConflict(); outcome != Accepted {
			return verdict{outcome: outcome, rule: rule}
		}
	}
	state, changes, err := v.now.apply(v.tx)
	switch {
	case err == nil:
		return verdict{outcome: Accepted, state: state, changes: changes}
	case v.tx.changesNames() && v.since(v.now.namesChanged) && !slices.Contains(v.disabled, RuleNames):
		// A name was taken or a database changed. The planner decides whether that is an error.
		return verdict{outcome: PlanAgain, rule: RuleNames}
	default:
		return verdict{err: err}
	}
}

func (v validation) firstConflict() (Outcome, Rule) {
	for _, rule := range rules {
		disabled := slices.Contains(v.disabled, rule.name)
		switch {
		case rule.outcome == Accepted && disabled && rule.matches(v):
			return PlanAgain, rule.name
		case rule.outcome != Accepted && !disabled && rule.matches(v):
			return rule.outcome, rule.name
		}
	}
	return Accepted, ""
}

func (tx *Transaction) changesNames() bool {
	return len(tx.Tables)+len(tx.CreateDatabases)+len(tx.DropDatabases) > 0
}

// since reports whether any of the commits is one that the transaction has not seen.
func (v validation) since(commits ...uint64) bool { return slices.Max(commits) > v.tx.Snapshot }

// anyWrite lifts a check of one write to a check of all those whose table exists.
func anyWrite(matches func(validation, *Table, *Write) bool) func(validation) bool {
	return func(v validation) bool {
		return slices.ContainsFunc(v.tx.Writes, func(w *Write) bool {
			t := v.now.TableByID(w.Table)
			return t != nil && matches(v, t, w)
		})
	}
}

func (v validation) part(table TableID, id PartID) *Part {
	if t := v.now.TableByID(table); t != nil {
		return t.Part(id)
	}
	return nil
}

func (v validation) tokenUsed() bool {
	return slices.ContainsFunc(v.tx.Tokens, func(token Token) bool {
		_, _, used := v.now.TokenUsed(token)
		return used
	})
}

// inputGone also counts a part that another job moved as gone from where a move found it.
func (v validation) inputGone() bool {
	gone := func(table TableID, parts []PartID) bool {
		return slices.ContainsFunc(parts, func(id PartID) bool { return v.part(table, id) == nil })
	}
	return slices.ContainsFunc(v.tx.Merges, func(m Merge) bool { return gone(m.Table, m.Inputs) }) ||
		slices.ContainsFunc(v.tx.Writes, func(w *Write) bool { return w.Depends.Expiry && gone(w.Table, w.usedParts()) }) ||
		slices.ContainsFunc(v.tx.Moves, func(m Move) bool {
			part := v.part(m.Table, m.Part)
			return part == nil || v.since(part.Moved)
		})
}

func (w *Write) usedParts() []PartID {
	parts := slices.Clone(w.Remove)
	for _, d := range w.Delete {
		parts = append(parts, d.Part)
	}
	for _, set := range w.Depends.Rows {
		parts = append(parts, set.Part)
	}
	return parts
}

// brings reports whether the transaction itself creates or undrops the table.
func (tx *Transaction) brings(table TableID) bool {
	return slices.ContainsFunc(tx.Tables, func(c TableChange) bool {
		return c.Table == table && (c.Action == Create || c.Action == Undrop)
	})
}

func (v validation) definitionChanged() bool {
	return slices.ContainsFunc(v.tx.Tables, func(c TableChange) bool {
		t := v.now.TableByID(c.Table)
		if t == nil {
			return !v.tx.brings(c.Table)
		}
		return v.since(t.changed.Definition, t.changed.Name, t.changed.Views)
	})
}

func (v validation) objectChanged() bool {
	return slices.ContainsFunc(v.tx.Objects, func(c ObjectChange) bool {
		if object := v.now.Object(c.Kind, c.Name); object != nil {
			return object.Version != c.Version
		}
		return c.Version != 0
	})
}

func (v validation) schemaChanged() bool {
	return slices.ContainsFunc(v.tx.Writes, func(w *Write) bool {
		t := v.now.TableByID(w.Table)
		if t == nil {
			return !v.tx.brings(w.Table)
		}
		return v.since(t.changed.Name, t.changed.Views, t.changed.Layout) || v.columnChanged(t, w) ||
			w.Depends.AllRows && v.since(t.changed.Definition)
	}) || slices.ContainsFunc(v.tx.Merges, func(m Merge) bool {
		t := v.now.TableByID(m.Table)
		return t != nil && (v.since(t.changed.Layout) || v.columnChanged(t, &Write{}) || m.Folding && v.since(t.changed.ColumnsAdded))
	})
}

func (v validation) columnChanged(t *Table, w *Write) bool {
	for id, commit := range t.changed.Columns {
		if v.since(commit) && w.uses(id) {
			return true
		}
	}
	return false
}

func (w *Write) uses(id ColumnID) bool {
	return len(w.Depends.Columns) == 0 || slices.Contains(w.Depends.Columns, id) ||
		slices.ContainsFunc(w.Widen, func(c Column) bool { return c.ID == id })
}

// newColumnsClash reports whether columns added meanwhile took one of the write's paths with
// another type, or the room that it needs.
func (v validation) newColumnsClash(t *Table, w *Write) bool {
	if len(w.NewColumns) == 0 || !v.since(t.changed.Definition) {
		return false
	}
	positions, added := columnPositions(t.Definition), 0
	for _, column := range w.NewColumns {
		if at, exists := positions[column.Name]; !exists {
			if !column.Hidden {
				added++
			}
		} else if t.Columns[at].Type != column.Type {
			return true
		}
	}
	room := w.Depends.MaxDynamicColumns
	for _, column := range t.Columns {
		if column.Dynamic {
			room--
		}
	}
	return w.Depends.MaxDynamicColumns > 0 && added > max(room, 0)
}

func (v validation) anyMergeInput(matches func(Merge, *Part) bool) bool {
	for _, merge := range v.tx.Merges {
		for _, id := range merge.Inputs {
			if part := v.part(merge.Table, id); part != nil && matches(merge, part) {
				return true
			}
		}
	}
	return false
}

func (v validation) mergeMissedDeletes(folding bool) bool {
	return v.anyMergeInput(func(m Merge, input *Part) bool { return m.Folding == folding && v.since(input.Mask.Changed) })
}

func (v validation) keysWritten(t *Table, w *Write) bool {
	return v.writtenIn(t, w.Depends.Probed, func(p *Part) KeyRange { return p.UniqueKey })
}

func (v validation) matchesWritten(t *Table, w *Write) bool {
	return v.writtenIn(t, w.Depends.Searched, sortKeyOf)
}

func (v validation) widenedPastWrite(t *Table, w *Write) bool {
	return len(w.Widen) > 0 && v.writtenIn(t, &Scope{}, sortKeyOf)
}

func sortKeyOf(p *Part) KeyRange { return p.SortKey }

// writtenIn reports whether unseen writes may have put rows in a scope. Their parts may have
// been merged since, and a merge of older parts does not count.
func (v validation) writtenIn(t *Table, scope *Scope, keysOf func(*Part) KeyRange) bool {
	if scope == nil {
		return false
	}
	for part := range t.PartsSince(v.tx.Snapshot) {
		if v.since(part.Written) && scope.Keys.Overlaps(keysOf(part)) &&
			(len(scope.Partitions) == 0 || slices.Contains(scope.Partitions, part.Partition)) {
			return true
		}
	}
	return false
}

// rowsGone reports whether a row that the write uses may have been deleted or merged away.
func (v validation) rowsGone(t *Table, w *Write) bool {
	return slices.ContainsFunc(w.Remove, func(id PartID) bool { return v.anyGone(t.Part(id), nil) }) ||
		slices.ContainsFunc(w.Delete, func(d Deletion) bool { return v.anyGone(t.Part(d.Part), d.Bitmap.Inline) }) ||
		slices.ContainsFunc(w.Depends.Rows, func(set RowSet) bool { return v.anyGone(t.Part(set.Part), set.Rows) })
}

// anyGone compares row by row where both sides are at hand, and otherwise assumes the worst.
// The rows were live when planned on, so any that are among the recent deletes went since.
func (v validation) anyGone(part *Part, rows []byte) bool {
	switch {
	case part == nil:
		return true
	case !v.since(part.Mask.Changed):
		return false
	case len(rows) == 0 || v.since(part.Mask.Layered):
		return true
	}
	used, usedErr := decodeBitmap(rows)
	recent, recentErr := decodeBitmap(part.Mask.Recent)
	return usedErr != nil || recentErr != nil || used.Intersects(recent)
}

func (v validation) usesMovedPart() bool {
	moved := func(part *Part) bool { return part != nil && v.since(part.Moved) }
	return v.anyMergeInput(func(_ Merge, input *Part) bool { return moved(input) }) ||
		slices.ContainsFunc(v.tx.Writes, func(w *Write) bool {
			return slices.ContainsFunc(w.usedParts(), func(id PartID) bool { return moved(v.part(w.Table, id)) })
		})
}

func (v validation) moveMissedDeletes() bool {
	return slices.ContainsFunc(v.tx.Moves, func(m Move) bool {
		part := v.part(m.Table, m.Part)
		return part != nil && v.since(part.Mask.Changed)
	})
}
