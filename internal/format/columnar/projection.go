// Package columnar holds what Parquet and Arrow share: files that describe nested, typed columns.
//
// A [Projection] says which parts of such a file a reader must decode, and turns those into the
// columns asked for. [ToBytes] and [FromBytes] convert the types that both keep as plain bytes.
package columnar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
)

// Pick is a column of the file to decode. Its tuples have only the fields that are needed, found by name.
type Pick struct {
	Column int
	Type   *column.Type
}

// Projection maps a file's columns to those wanted. It is safe for concurrent use.
type Projection struct {
	Picks []Pick

	fits    []fit
	wanted  column.Schema // in step with Picks
	adapter *format.Adapter
}

// NewProjection matches columns by name. A dotted name reaches into tuples, and into arrays of them.
func NewProjection(file column.Schema, options format.ReadOptions) (*Projection, error) {
	p, used := &Projection{}, make([]bool, len(file))
	targets := format.MatchNames(format.Header(file), options.Schema)
	var fitted column.Schema
	for i, wanted := range options.Schema {
		path := []int{slices.Index(targets, i)}
		if path[0] < 0 {
			if path = findPath(format.Header(file), file.Types(), wanted.Name); path == nil {
				continue
			}
		}
		f, err := fitPath(file[path[0]].Type, path[1:], wanted.Type, options.Settings, true)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", wanted.Name, err)
		}
		used[path[0]], fitted = true, append(fitted, column.Field{Name: wanted.Name, Type: f.to})
		p.Picks, p.fits, p.wanted = append(p.Picks, Pick{path[0], f.from}), append(p.fits, f), append(p.wanted, wanted)
	}
	if len(fitted) == 0 && len(options.Schema) > 0 {
		if _, err := format.MatchHeader(format.Header(file), options); err != nil {
			return nil, err
		}
	}
	if unused := slices.Index(used, false); unused >= 0 && !format.SkipUnknownFields.Get(options.Settings) {
		return nil, format.UnknownField(file[unused].Name)
	}
	if len(options.Schema) == 0 {
		return p, nil
	}
	var err error
	p.adapter, err = format.NewAdapter(fitted, options)
	return p, err
}

// findPath returns the positions of the fields that a dotted name goes through, or nil.
func findPath(names []string, types []*column.Type, name string) []int {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	for i, t := range types {
		rest, found := strings.CutPrefix(name, names[i]+".")
		for t.Elem != nil {
			t = t.Elem
		}
		if !found || t.Names == nil {
			continue
		}
		if below := findPath(t.Names, t.Fields, rest); below != nil {
			return append([]int{i}, below...)
		}
	}
	return nil
}

// Apply turns a vector for each of the Picks into a batch of [format.ReadOptions.BatchSchema].
func (p *Projection) Apply(a *column.Arena, picked []*column.Vector, rows int) (_ column.Batch, err error) {
	if p.adapter == nil {
		return column.Batch{Rows: rows}, nil
	}
	for i, f := range p.fits {
		if picked[i], err = f.convert(a, picked[i]); err != nil {
			return column.Batch{}, fmt.Errorf("column %s: %w", p.wanted[i].Name, err)
		}
		// Most writers mark every column as optional. Saying that one has no NULL keeps it coded.
		if v := picked[i]; v.Type.Nullable && !p.wanted[i].Type.Nullable && v.IsCoded() && !slices.Contains(column.AnyNull(a, v), 1) {
			picked[i] = v.WithType(v.Type.WithNullable(false))
		}
	}
	return p.adapter.Adapt(a, column.Batch{Columns: picked, Rows: rows})
}
