package expr

import "fmt"

// AppendShape appends bytes that two expressions share exactly when they are written alike, with
// each column known by its id. Names of stored data are made from them, so the form cannot change.
func (e *Expr) AppendShape(text []byte, id func(index int) uint32) []byte {
	text = fmt.Appendf(text, "(%s %s ", e.Name(), e.Type)
	switch {
	case e.Kind == KindColumn:
		text = fmt.Append(text, "#", id(e.Index))
	case e.Kind == KindConstant:
		text = e.Value.Pack(text, 0)
	case e.Body != nil:
		text = e.Body.AppendShape(text, func(index int) uint32 { return uint32(index) })
	case e.Set != nil:
		for row := range e.Set.Rows.Rows {
			for _, v := range e.Set.Rows.Columns {
				text = v.Pack(text, row)
			}
		}
	}
	for _, arg := range e.Args {
		text = arg.AppendShape(text, id)
	}
	return append(text, ')')
}
