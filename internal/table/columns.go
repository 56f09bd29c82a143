package table

import (
	"fmt"
	"maps"
	"slices"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/dynamic"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/table/scan"
)

// Column is a column of a [Schema].
type Column struct {
	ID     catalog.ColumnID
	Name   string
	Type   *column.Type
	Kind   sql.DefaultKind
	Hidden bool
	// Dynamic marks a column that a JSON path created. It is Loose while it has a type that JSON gives and
	// nothing else about it is declared: then only its values are handled, and a part may fold it.
	Dynamic, Loose bool
	// Default is the expression that goes with Kind, or nil. [Schema.Default] binds it.
	Default sql.Expr

	bound *expr.Expr // Default, as of compiling
}

func (s *Schema) compileColumns(d *catalog.Definition) error {
	s.positions, s.Declared = make(map[string]int, len(d.Columns)), make([]int, len(d.Columns))
	for group := range 3 {
		for i, declared := range d.Columns {
			if groupOf(declared) != group {
				continue
			}
			s.Declared[i] = len(s.Columns)
			if err := s.addColumn(declared); err != nil {
				return err
			}
		}
		if group == 0 {
			s.Stored = len(s.Columns)
		}
	}
	if s.Stored == 0 {
		return fault.New(fault.EmptyListOfColumnsPassed, "A table needs at least one stored column")
	}
	if err := s.addDocumentColumn(d); err != nil {
		return err
	}
	for i := range s.Columns {
		if c := &s.Columns[i]; c.Default != nil {
			var err error
			if c.bound, err = s.bindDefault(s.session, c); err != nil {
				return err
			}
		}
	}
	_, err := s.DefaultOrder(s.Declared)
	return err
}

func groupOf(c catalog.Column) int {
	return 1 + slices.Index([]sql.DefaultKind{sql.EphemeralColumn, sql.AliasColumn}, sql.DefaultKind(c.DefaultKind))
}

func (s *Schema) addColumn(declared catalog.Column) (err error) {
	if _, taken := s.positions[declared.Name]; taken {
		return fault.New(fault.IllegalColumn, "There are two columns named %s", declared.Name)
	}
	if declared.Name == scan.LocatorColumn {
		return fault.New(fault.IllegalColumn, "The column name %s is reserved", declared.Name)
	}
	c := Column{ID: declared.ID, Name: declared.Name, Kind: sql.DefaultKind(declared.DefaultKind), Hidden: declared.Hidden, Dynamic: declared.Dynamic}
	if c.Type, err = column.ParseType(declared.Type); err == nil && declared.Default != "" {
		c.Default, err = sql.ParseExpression(declared.Default)
	}
	if err != nil {
		return fmt.Errorf("column %s: %w", c.Name, err)
	}
	seen := bind.Column{Name: c.Name, Type: c.Type}
	switch {
	case c.Hidden:
		seen.Kind = bind.Hidden
	case c.Kind == sql.MaterializedColumn:
		seen.Kind = bind.Materialized
	case c.Kind == sql.AliasColumn:
		seen.Alias = c.Default
	}
	s.positions[c.Name] = len(s.Columns)
	s.Columns, s.visible = append(s.Columns, c), append(s.visible, seen)
	return nil
}

// Position returns the place in Columns of the column with a name.
func (s *Schema) Position(name string) (int, error) {
	if position, ok := s.positions[name]; ok {
		return position, nil
	}
	return 0, fault.New(fault.NoSuchColumnInTable, "The table has no column %s%s", name, fault.Suggest(name, maps.Keys(s.positions)))
}

// Readable returns the columns that a query can name: the declared ones in order, then the virtual ones.
func (s *Schema) Readable() []bind.Column {
	columns := make([]bind.Column, 0, len(s.Columns)+len(scan.Virtual))
	for _, position := range s.Declared {
		if s.Columns[position].Kind != sql.EphemeralColumn {
			columns = append(columns, s.visible[position])
		}
	}
	if s.Document >= 0 {
		columns = append(columns, s.visible[s.Document])
	}
	for _, virtual := range scan.Virtual {
		if _, taken := s.positions[virtual.Name]; !taken {
			columns = append(columns, bind.Column{Name: virtual.Name, Type: virtual.Type, Kind: bind.Hidden})
		}
	}
	return columns
}

// Inserted returns the positions of the columns that an INSERT lists, or with no list, of those it stands for.
func (s *Schema) Inserted(names []string) ([]int, error) {
	var positions []int
	if len(names) == 0 {
		for i, c := range s.Columns[:s.Stored] {
			if c.Kind != sql.MaterializedColumn && !c.Hidden && (!c.Dynamic || !s.Settings.DynamicColumns) {
				positions = append(positions, i)
			}
		}
		if s.Settings.DynamicColumns {
			positions = append(positions, s.Document)
		}
	}
	for _, name := range names {
		position, err := s.Position(name)
		if err != nil {
			return nil, err
		}
		switch kind := s.Columns[position].Kind; {
		case slices.Contains(positions, position):
			return nil, fault.New(fault.DuplicateColumn, "Column %s is listed more than once", name)
		case position == s.Document && !s.Settings.DynamicColumns:
			return nil, fault.New(fault.IllegalColumn, "Cannot insert into column %s while enable_dynamic_columns is 0", dynamic.DocumentColumn)
		case kind == sql.AliasColumn:
			return nil, fault.New(fault.NoSuchColumnInTable, "Cannot insert into column %s, which is an ALIAS", name)
		case kind == sql.MaterializedColumn:
			return nil, fault.New(fault.IllegalColumn, "Cannot insert into column %s, which is MATERIALIZED", name)
		}
		positions = append(positions, position)
	}
	return positions, nil
}

// Fields returns the names and types of the columns at some positions.
func (s *Schema) Fields(positions []int) column.Schema {
	fields := make(column.Schema, len(positions))
	for i, position := range positions {
		fields[i] = column.Field{Name: s.Columns[position].Name, Type: s.Columns[position].Type}
	}
	return fields
}

// Default returns a column's expression, in its type, as a statement sees it, or nil if it has none.
func (s *Schema) Default(session *function.Session, position int) (*expr.Expr, error) {
	c := &s.Columns[position]
	if c.bound == nil || c.bound.Stability() == function.Always {
		return c.bound, nil
	}
	return s.bindDefault(session, c)
}

func (s *Schema) bindDefault(session *function.Session, c *Column) (*expr.Expr, error) {
	value, err := s.Bind(session, c.Default)
	if err == nil {
		value, err = expr.Cast(session, value, c.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s of column %s: %w", c.Kind, c.Name, err)
	}
	return value, nil
}

// DefaultOrder returns some columns and all that their defaults need, each after those that it reads.
func (s *Schema) DefaultOrder(positions []int) (order []int, _ error) {
	const entered, placed = 1, 2
	state := make([]uint8, len(s.Columns))
	var visit func(positions []int) error
	visit = func(positions []int) error {
		for _, position := range positions {
			switch state[position] {
			case placed:
				continue
			case entered:
				return fault.New(fault.CyclicAliases, "The default of column %s depends on itself", s.Columns[position].Name)
			}
			state[position] = entered
			if err := visit(expr.Columns(s.Columns[position].bound)); err != nil {
				return err
			}
			state[position], order = placed, append(order, position)
		}
		return nil
	}
	err := visit(positions)
	return order, err
}
