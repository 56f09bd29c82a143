package dynamic

import (
	"cmp"
	"maps"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Rules say how a table's columns may change.
type Rules struct {
	// Limit is the most columns that paths may create.
	Limit int
	// ConflictsToString makes a column a String in place of refusing a value.
	ConflictsToString bool
	// Exact reports whether Float64 holds all that the table has stored in the column at a position.
	Exact func(position int) (bool, error)
	// Pinned names what keeps the column at a position from changing its type, or returns "".
	Pinned func(position int) string
}

// Collector decides the columns of one write. It serves one goroutine at a time.
type Collector struct {
	table *Table
	rules Rules
	state
	spilled []spilled
}

// state is all that the write has decided so far.
type state struct {
	// columns lists those that have had values, the new ones in order of first appearance.
	columns []decided
	slots   map[string]int
	dynamic int
}

// decided is a column that a write gives values.
type decided struct {
	name     string
	position int // in the table, or -1 if it is new
	shape    shape
	seen     traits
}

// Change is a column that a write adds or widens.
type Change struct {
	Name string
	Type *column.Type
	// Position is that in the table, or -1 for a new column.
	Position int
}

// NewCollector returns a collector for a write to a table.
func NewCollector(table *Table, rules Rules) *Collector {
	return &Collector{table: table, rules: rules, state: state{slots: map[string]int{}, dynamic: table.dynamic}}
}

// Changes returns how the table must change to hold the values so far. New columns keep their order from call to call.
func (c *Collector) Changes() (changes []Change) {
	for _, d := range c.columns {
		if d.position < 0 || d.shape != shapeOf(c.table.columns[d.position].Type) {
			changes = append(changes, Change{d.name, d.shape.columnType(), d.position})
		}
	}
	return changes
}

// Mark returns a function that takes back all that is decided after now.
func (c *Collector) Mark() (undo func()) {
	saved := state{slices.Clone(c.columns), maps.Clone(c.slots), c.dynamic}
	return func() { c.state = saved }
}

// Add moves a flattener's batch to a block, as its rows from first on. Before is how many rows of
// the input came earlier, for errors. After one, the block and the collector must be taken back.
func (c *Collector) Add(block *Block, f *Flattener, first int, before int64) error {
	c.spilled = c.spilled[:0]
	for _, l := range f.touched {
		slot, ok := c.slotOf(l)
		if !ok {
			c.spill(l)
			continue
		}
		if err := c.admit(&c.columns[slot], l, before); err != nil {
			return err
		}
		block.add(l.path, &l.Values, first)
	}
	if c.joinSpilled(&f.rest); len(f.rest.Rows) > 0 {
		if _, known := c.slots[RestColumn]; !known {
			c.enter(&f.rest, textShape)
		}
		block.add(RestColumn, &f.rest.Values, first)
	}
	return nil
}

// slotOf finds or makes a path's column.
func (c *Collector) slotOf(l *leaf) (int, bool) {
	if slot, known := c.slots[l.path]; known {
		return slot, true
	}
	if l.position >= 0 {
		return c.enter(l, shapeOf(c.table.columns[l.position].Type)), true
	}
	typed := slices.IndexFunc(l.traits, func(t traits) bool { return t&^list != 0 })
	if typed < 0 || c.dynamic >= c.rules.Limit {
		return 0, false
	}
	c.dynamic++
	return c.enter(l, shapeFor(l.traits[typed])), true
}

func (c *Collector) enter(l *leaf, s shape) int {
	c.slots[l.path], c.columns = len(c.columns), append(c.columns, decided{name: l.path, position: l.position, shape: s})
	return len(c.columns) - 1
}

// admit gives a column a type that holds a leaf's values too.
func (c *Collector) admit(d *decided, l *leaf, before int64) error {
	if some, all := l.survey(0); d.shape.holds(some) && some&list == all&list {
		d.seen |= some
		return nil
	}
	for i, t := range l.traits {
		if d.seen |= t; d.shape.holds(t) {
			continue
		}
		wider, why, err := c.widen(d, t)
		if err != nil {
			return err
		} else if why != "" {
			return fault.New(fault.TypeMismatch, "Path %s has the type %s, but row %d gives it %s: %s",
				l.path, d.shape, before+int64(l.Rows[i])+1, shapeFor(t), why)
		}
		d.shape = wider
	}
	return nil
}

// widen returns the type that holds a column's values and one more, or the reason why there is none.
func (c *Collector) widen(d *decided, t traits) (wider shape, why string, err error) {
	isNew := d.position < 0
	wider = shapeFor(d.seen)
	fits := d.shape.kind == column.KindInt64 && d.shape.list == (t&list != 0) && d.seen&^list&^numeric == 0 &&
		wider.holds(d.seen) && (isNew || wider.kind == column.KindFloat64)
	if fits && !isNew {
		if fits, err = c.rules.Exact(d.position); err != nil {
			return wider, "", err
		}
	}
	if !fits {
		if wider = textShape; !c.rules.ConflictsToString {
			return wider, "no type holds all its values unchanged; the table setting dynamic_type_conflict = 'string' would keep them as text", nil
		}
	}
	if !isNew {
		if user := c.rules.Pinned(d.position); user != "" {
			return wider, "it cannot become " + wider.String() + " by itself while " + user + " reads it; use ALTER TABLE … MODIFY COLUMN", nil
		}
	}
	return wider, "", nil
}

// spilled is a value that gets no column.
type spilled struct {
	row, position uint32
	leaf          *leaf
}

func (c *Collector) spill(l *leaf) {
	for i, row := range l.Rows {
		c.spilled = append(c.spilled, spilled{row, uint32(i), l})
	}
}

// joinSpilled adds a note for each spilled value to its row of the rest.
func (c *Collector) joinSpilled(rest *leaf) {
	if len(c.spilled) == 0 {
		return
	}
	old := &leaf{Values: rest.Values}
	c.spill(old)
	slices.SortStableFunc(c.spilled, func(a, b spilled) int { return cmp.Compare(a.row, b.row) })
	rest.Values = Values{}
	var row, payload []byte
	for i, s := range c.spilled {
		if at := int(s.position); s.leaf == old {
			row = append(row, old.textAt(at)...)
		} else {
			payload = s.leaf.appendJSON(payload[:0], at)
			row = appendNote(row, noteValue, s.leaf.path, payload)
		}
		if i+1 == len(c.spilled) || c.spilled[i+1].row != s.row {
			rest.Rows = append(rest.Rows, s.row)
			rest.endText(append(rest.text, row...))
			row = row[:0]
		}
	}
	clear(c.spilled)
}
