package ddl

import (
	"slices"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// definedText is some SQL of a definition that may name columns: a list of expressions, or a projection's query.
type definedText struct {
	role               string
	text               *string
	isQuery, isDefault bool
}

func (a *alteration) texts() []definedText {
	texts := []definedText{
		{role: "the unique key", text: &a.UniqueKey}, {role: "the partition key", text: &a.PartitionBy}, {role: "the sort key", text: &a.OrderBy},
		{role: "the primary key", text: &a.PrimaryKey}, {role: "SAMPLE BY", text: &a.SampleBy},
	}
	add := func(role string, text *string) { texts = append(texts, definedText{role: role, text: text}) }
	for i := range a.EngineArgs {
		add("the engine", &a.EngineArgs[i])
	}
	for i := range a.Columns {
		c := &a.Columns[i]
		texts = append(texts, definedText{role: "the " + c.DefaultKind + " of column " + c.Name, text: &c.Default, isDefault: true})
		add("the TTL of column "+c.Name, &c.TTL)
	}
	for i := range a.Indexes {
		add("index "+a.Indexes[i].Name, &a.Indexes[i].Expression)
	}
	for i := range a.Constraints {
		add("constraint "+a.Constraints[i].Name, &a.Constraints[i].Expression)
	}
	for i := range a.TTL {
		add("the TTL", &a.TTL[i].Expression)
		add("the TTL", &a.TTL[i].Where)
	}
	for i := range a.Projections {
		texts = append(texts, definedText{role: "projection " + a.Projections[i].Name, text: &a.Projections[i].Query, isQuery: true})
	}
	return slices.DeleteFunc(texts, func(t definedText) bool { return *t.text == "" })
}

// renamer renames a column in SQL text.
type renamer struct {
	definition *catalog.Definition
	from, to   string
	// found says that the text names the column, and captured that an alias or a lambda's parameter has either name too.
	found, captured bool
}

func (r *renamer) rewriter() sql.Rewriter {
	return sql.Rewriter{
		Before: func(e sql.Expr) sql.Expr {
			lambda, isLambda := e.(*sql.Lambda)
			if isLambda && slices.Contains(lambda.Params, r.from) {
				return e
			}
			alias := e.Info().Alias
			r.captured = r.captured || alias == r.from || alias == r.to || isLambda && slices.Contains(lambda.Params, r.to)
			return nil
		},
		After: func(e sql.Expr) sql.Expr {
			if name, ok := e.(*sql.Identifier); ok {
				r.rename(name)
			}
			return e
		},
	}
}

// rename finds the column as the longest start of a dotted name; the rest names its fields.
func (r *renamer) rename(name *sql.Identifier) {
	for n := len(name.Parts); n > 0; n-- {
		if start := strings.Join(name.Parts[:n], "."); start == r.from {
			r.found, name.Parts = true, append([]string{r.to}, name.Parts[n:]...)
			return
		} else if r.definition.Column(start) != nil {
			return
		}
	}
}

func (r *renamer) apply(t definedText) (string, error) {
	if t.isQuery {
		query, err := sql.ParseQuery(*t.text)
		if err != nil {
			return "", err
		}
		return sql.Format(r.rewriter().Query(query)), nil
	}
	list, err := sql.ParseExpressionList(*t.text)
	return sql.FormatList(r.rewriter().List(list)), err
}

func (a *alteration) mentions(t definedText, name string) bool {
	r := &renamer{definition: a.Definition, from: name, to: name}
	_, err := r.apply(t)
	return err == nil && r.found
}

func (a *alteration) renameColumn(c *catalog.Column, name string) error {
	if a.Column(name) != nil {
		return fault.New(fault.DuplicateColumn, "Cannot rename column %s to %s: there is one of that name already", c.Name, name)
	}
	for _, t := range a.texts() {
		r := &renamer{definition: a.Definition, from: c.Name, to: name}
		switch renamed, err := r.apply(t); {
		case err != nil:
			return err
		case r.found && r.captured:
			return fault.New(fault.IllegalColumn, "Cannot rename column %s to %s: %s has an alias or a parameter with one of those names", c.Name, name, t.role)
		case r.found:
			*t.text = renamed
		}
	}
	c.Name = name
	return nil
}
