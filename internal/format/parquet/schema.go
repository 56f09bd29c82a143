package parquet

import (
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/columnar"
)

// levels is a place in a schema: how many of the fields down to it are optional or repeated, and how many repeated.
type levels struct{ definition, repetition uint8 }

// node is a leaf, a tuple or a list in a file's schema, without the groups that only wrap one.
type node struct {
	name, path string
	typ        *column.Type
	children   []*node // a tuple's fields, or a list's element
	slot       levels  // those of the innermost list's element: an entry that reaches them has a value here
	levels     levels  // a leaf's own, or a list's element's

	chunk    int // a leaf's place in each row group
	physical meta.Type
	stored   *column.Type // holds the physical values
	convert  conversion
}

func (n *node) schema() column.Schema {
	schema := make(column.Schema, len(n.children))
	for i, child := range n.children {
		schema[i] = column.Field{Name: child.name, Type: child.typ}
	}
	return schema
}

type schemaParser struct {
	rest   []meta.SchemaElement
	leaves int
}

// place is where an element of the schema stands.
type place struct {
	path         string
	depth        int
	slot, levels levels
}

func parseSchema(elements []meta.SchemaElement) (root *node, leaves int, err error) {
	if len(elements) == 0 {
		return nil, 0, damaged("it has no schema")
	}
	p := &schemaParser{rest: elements[1:]}
	if root, err = p.tuple(&elements[0], place{}); err == nil && len(p.rest) > 0 {
		err = damaged("its schema has %d elements that belong to nothing", len(p.rest))
	}
	return root, p.leaves, err
}

// enter takes the next element, and returns its place below another.
func (p *schemaParser) enter(at place) (*meta.SchemaElement, place, error) {
	if len(p.rest) == 0 {
		return nil, at, damaged("its schema ends inside %q", at.path)
	}
	if at.depth++; at.depth > columnar.MaxDepth {
		return nil, at, fault.New(fault.TooDeepRecursion, "The Parquet schema nests more than %d deep", columnar.MaxDepth)
	}
	e := &p.rest[0]
	p.rest, at.path = p.rest[1:], strings.TrimPrefix(at.path+"."+e.Name, ".")
	if e.RepetitionType.V != meta.Required {
		at.levels.definition++
	}
	if e.RepetitionType.V == meta.Repeated {
		at.levels.repetition++
		at.slot = at.levels
	}
	return e, at, nil
}

func (p *schemaParser) field(outer place) (*node, error) {
	e, at, err := p.enter(outer)
	if err != nil {
		return nil, err
	}
	n, err := p.value(e, at)
	if err != nil {
		return nil, err
	}
	if e.RepetitionType.V == meta.Repeated {
		n = listOf(n, outer, at)
	}
	n.name = e.Name
	return n, nil
}

func listOf(elem *node, outer, inner place) *node {
	return &node{path: inner.path, typ: column.ArrayOf(elem.typ), children: []*node{elem}, slot: outer.slot, levels: inner.levels}
}

// value parses what an element holds, leaving aside whether it repeats.
func (p *schemaParser) value(e *meta.SchemaElement, at place) (*node, error) {
	if e.NumChildren.V == 0 && e.Type.Valid {
		p.leaves++
		n := &node{path: at.path, slot: at.slot, levels: at.levels, chunk: p.leaves - 1}
		return n, n.setType(e)
	}
	if e.NumChildren.V == 1 && len(p.rest) > 0 && p.rest[0].RepetitionType.V == meta.Repeated {
		switch annotation(e).(type) {
		case *meta.ListType:
			return p.list(e, at, false)
		case *meta.MapType:
			return p.list(e, at, true)
		}
	}
	return p.tuple(e, at)
}

func (p *schemaParser) tuple(e *meta.SchemaElement, at place) (*node, error) {
	n, names := &node{path: at.path, slot: at.slot}, map[string]bool{}
	for range e.NumChildren.V {
		child, err := p.field(at)
		if err != nil {
			return nil, err
		}
		if names[child.name] {
			return nil, fault.New(fault.DuplicateColumn, "The Parquet schema has two fields named %q", child.path)
		}
		n.children, names[child.name] = append(n.children, child), true
	}
	if len(n.children) == 0 {
		return nil, damaged("the group %q of its schema has no fields", e.Name)
	}
	n.typ = column.NamedTupleOf(format.Header(n.schema()), n.schema().Types())
	return n, nil
}

func (p *schemaParser) list(outer *meta.SchemaElement, at place, isMap bool) (*node, error) {
	repeated, inner, err := p.enter(at)
	if err != nil {
		return nil, err
	}
	// The repeated group usually wraps the element, but older writers made it the element itself.
	var elem *node
	if repeated.NumChildren.V == 1 && repeated.Name != "array" && repeated.Name != outer.Name+"_tuple" {
		elem, err = p.field(inner)
	} else {
		elem, err = p.value(repeated, inner)
	}
	if err != nil {
		return nil, err
	}
	n := listOf(elem, at, inner)
	if isMap && repeated.NumChildren.V == 2 && elem.typ.Kind == column.KindTuple {
		key, value := elem.children[0], elem.children[1]
		key.name, value.name, key.typ = "keys", "values", key.typ.WithNullable(false)
		n.typ = column.MapOf(key.typ, value.typ)
		elem.typ = n.typ.Elem
	}
	return n, nil
}

// annotation returns an element's logical type, which older files give as a converted type, or nil.
func annotation(e *meta.SchemaElement) meta.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	switch converted := e.ConvertedType.V; converted {
	case deprecated.List:
		return &meta.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &meta.MapType{}
	case deprecated.Decimal:
		return &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &meta.DateType{}
	case deprecated.TimeMillis, deprecated.TimestampMillis:
		return &meta.TimestampType{Unit: timeUnit(3)}
	case deprecated.TimeMicros, deprecated.TimestampMicros:
		return &meta.TimestampType{Unit: timeUnit(6)}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &meta.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &meta.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}

func timeUnit(scale int) meta.TimeUnit {
	return meta.TimeUnit{Value: []meta.TimeUnitValue{&meta.MilliSeconds{}, &meta.MicroSeconds{}, &meta.NanoSeconds{}}[scale/3-1]}
}
