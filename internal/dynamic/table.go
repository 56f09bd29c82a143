package dynamic

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/eskerdb/esker/internal/column"
)

const (
	// DocumentColumn takes a whole document when written, and rebuilds it when read.
	DocumentColumn = "_json"
	// RestColumn is stored but hidden. It holds what the other columns do not say of a document.
	RestColumn = "_json_rest"

	// longestPath bounds a column's name, and so what a document's paths can cost beyond its text.
	longestPath = 1024
)

// Role says what becomes of a document's value at a column's path.
type Role uint8

// The roles.
const (
	// Loose is a column with one of the types that JSON gives, whose values are kept as [Values].
	Loose Role = iota
	// Declared is a column whose values are read as the JSON formats read its type.
	Declared
	// Computed is a column that takes no input.
	Computed
	// reserved is a name that no column may have.
	reserved
)

// Column is a column that a table has.
type Column struct {
	Name string
	Type *column.Type
	Role Role
	// Dynamic is set if a path created it.
	Dynamic bool
}

// Table is what documents are flattened for. It is immutable.
type Table struct {
	columns   []Column
	positions map[string]int
	sorted    func() []string
	dynamic   int
}

// NewTable returns a table of those columns, in which no path may take a reserved name.
func NewTable(columns []Column, reservedNames ...string) *Table {
	t := &Table{columns: columns, positions: make(map[string]int, len(columns))}
	for _, name := range reservedNames {
		t.columns = append(t.columns, Column{Name: name, Role: reserved})
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		t.positions[c.Name], names[i] = i, c.Name
		t.dynamic += int(column.Flag(c.Dynamic))
	}
	t.sorted = sync.OnceValue(func() []string { slices.Sort(names); return names })
	return t
}

// find returns the position of a path's column, or -1, and the role that the path has.
func (t *Table) find(path string) (int, Role) {
	if path == "" || path == DocumentColumn || path == RestColumn || len(path) > longestPath {
		return -1, reserved
	}
	if position, ok := t.positions[path]; ok {
		return position, t.columns[position].Role
	}
	if !utf8.ValidString(path) || strings.IndexByte(path, 0) >= 0 {
		return -1, reserved
	}
	return -1, Loose
}

// hasUnder reports whether some column's path continues this one.
func (t *Table) hasUnder(path string) bool {
	names := t.sorted()
	at, _ := slices.BinarySearch(names, path+".")
	return at < len(names) && strings.HasPrefix(names[at], path+".")
}

// takesObjects reports whether a declared column of the type is given a JSON object whole.
func takesObjects(t *column.Type) bool {
	if t.Kind == column.KindArray {
		return !t.Elem.IsString() && takesObjects(t.Elem)
	}
	return t.Kind == column.KindString || t.Kind == column.KindTuple || t.Kind == column.KindMap
}

// RoleOf returns the role of the column at a position.
func (t *Table) RoleOf(position int) Role { return t.columns[position].Role }
