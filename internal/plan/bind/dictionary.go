package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/sql"
)

// dictionaryCall binds dictHas, or dictGet[Type][OrDefault|OrNull]. For other names it returns nil.
func (s *scope) dictionaryCall(c *sql.Call) *expr.Expr {
	if c.Name == "dictHas" {
		checkArity(c, "dictionary, key")
		return s.lookup(c.Args[0], c.Args[1]).has()
	}
	typeName, isGet := strings.CutPrefix(c.Name, "dictGet")
	typeName, orDefault := strings.CutSuffix(typeName, "OrDefault")
	typeName, orNull := strings.CutSuffix(typeName, "OrNull")
	result, err := column.ParseType(typeName)
	if !isGet || typeName != "" && (err != nil || orNull) {
		return nil
	}
	var fallback *expr.Expr
	if orDefault {
		checkArity(c, "dictionary, attribute, key, default")
		fallback = s.bind(c.Args[3])
	} else if checkArity(c, "dictionary, attribute, key"); orNull {
		fallback = defaultOf(column.Null)
	}
	value := s.lookup(c.Args[0], c.Args[2]).getAll(s.constant(c.Args[1], fault.IllegalTypeOfArgument, "An attribute's name"), fallback, orNull)
	if typeName != "" && value.Type.Plain().Kind != result.Kind {
		fail(fault.TypeMismatch, "Function %s cannot return an attribute of type %s", c.Name, value.Type)
	}
	return value
}

// dictionaryLookup is a dictionary and the keys to find in it.
type dictionaryLookup struct {
	*scope
	*Dictionary
	keys []*expr.Expr
}

func (s *scope) lookup(name, key sql.Expr) dictionaryLookup {
	l := dictionaryLookup{scope: s, Dictionary: must(s.environment("A dictionary").Dictionary(s.dictionaryName(name)))}
	if l.keys = []*expr.Expr{s.bind(key)}; l.keys[0].Type.Kind == column.KindTuple {
		l.keys = s.fields(l.keys[0])
	}
	types := typesOf(l.Keys.Rows)
	if len(types) != len(l.keys) {
		fail(fault.TypeMismatch, "The dictionary's key is %s, not %s", column.TupleOf(types...), column.TupleOf(plan.TypesOf(l.keys)...))
	}
	for i, key := range l.keys {
		l.keys[i] = s.cast(key, types[i].WithNullable(key.Type.Nullable))
	}
	return l
}

func (s *scope) dictionaryName(e sql.Expr) sql.TableName {
	var parts []string
	if id, ok := e.(*sql.Identifier); ok && len(id.Parts) <= 2 && !s.isConstant(id) {
		parts = id.Parts
	} else {
		parts = strings.SplitN(text(s.constant(e, fault.IllegalTypeOfArgument, "A dictionary's name"), "A dictionary's name"), ".", 2)
	}
	name := tableName(parts)
	name.Database = cmp.Or(name.Database, s.database)
	return name
}

func (s *scope) isConstant(id *sql.Identifier) bool {
	value := s.resolve(id)
	return value != nil && value.Kind == expr.KindConstant
}

func text(value *column.Vector, what string) string {
	if !value.Type.IsString() {
		fail(fault.IllegalTypeOfArgument, "%s must be a String, not %s", what, value.Type)
	}
	return string(value.Bytes(0))
}

func (l dictionaryLookup) has() *expr.Expr { return expr.In(column.UInt8, l.keys, l.Keys) }

// getAll returns one attribute, or a tuple of them for a tuple of names.
func (l dictionaryLookup) getAll(names *column.Vector, fallback *expr.Expr, orNull bool) *expr.Expr {
	if names.Type.Kind != column.KindTuple {
		return l.get(text(names, "An attribute's name"), fallback, orNull)
	}
	if fallback != nil && !orNull && len(fallback.Type.Fields) != len(names.Fields()) {
		fail(fault.TypeMismatch, "The default must be a tuple with a value for each attribute, not %s", fallback.Type)
	}
	fields := mapped(names.Fields(), func(name *column.Vector) string { return text(name, "An attribute's name") })
	values := make([]*expr.Expr, len(fields))
	for i, name := range fields {
		own := fallback
		if fallback != nil && !orNull {
			own = l.field(fallback, i)
		}
		values[i] = l.get(name, own, orNull)
	}
	return l.cast(l.call("tuple", values...), column.NamedTupleOf(fields, plan.TypesOf(values)))
}

func (l dictionaryLookup) get(name string, fallback *expr.Expr, orNull bool) *expr.Expr {
	at := slices.IndexFunc(l.Attributes, func(a Attribute) bool { return a.Name == name })
	if at < 0 {
		names := mapped(l.Attributes, func(a Attribute) string { return a.Name })
		fail(fault.BadArguments, "The dictionary has no attribute '%s'%s", name, fault.Suggest(name, slices.Values(names)))
	}
	attribute := l.Attributes[at]
	value := expr.Lookup(l.keys, l.Keys, attribute.Values)
	t := value.Type
	if orNull {
		t = nullable(t)
	}
	if fallback == nil && attribute.Default != nil {
		fallback = expr.Constant(attribute.Default)
	}
	if fallback != nil {
		value = l.cast(l.call("if", l.has(), value, l.cast(fallback, t)), t)
	}
	if len(l.keys) == 1 && t.CanBeNullable() {
		return l.nullFor(inForm{}, l.keys[0], value)
	}
	return value
}
