package plan

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
)

// TypesOf returns the expressions' types.
func TypesOf(exprs []*expr.Expr) []*column.Type {
	types := make([]*column.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type
	}
	return types
}

// Types implements [Node].
func (n *Scan) Types() []*column.Type {
	types := make([]*column.Type, n.Output)
	for i := range types {
		types[i] = n.Columns[i].Type
	}
	return types
}

// Types implements [Node].
func (n *Aggregate) Types() []*column.Type {
	types := TypesOf(n.Keys)
	for _, call := range n.Calls {
		if n.Phase == Partial {
			types = append(types, column.String)
		} else {
			types = append(types, call.Function.Result)
		}
	}
	if n.Sets != nil {
		types = append(types, column.UInt64)
	}
	return types
}

// Types implements [Node].
func (n *ArrayJoin) Types() []*column.Type {
	types := slices.Clone(n.Input.Types())
	for _, array := range n.Arrays {
		types = append(types, array.Type.Elem)
	}
	return types
}

// Types implements [Node].
func (n *Window) Types() []*column.Type {
	types := slices.Clone(n.Input.Types())
	for _, call := range n.Calls {
		types = append(types, call.Type)
	}
	return types
}

// Types implements [Node].
func (n *Values) Types() []*column.Type { return n.Columns }

// Types implements [Node].
func (n *Numbers) Types() []*column.Type { return []*column.Type{column.UInt64} }

// Types implements [Node].
func (n *Filter) Types() []*column.Type { return n.Input.Types() }

// Types implements [Node].
func (n *Project) Types() []*column.Type { return TypesOf(n.Exprs) }

// Types implements [Node].
func (n *Sort) Types() []*column.Type { return n.Input.Types() }

// Types implements [Node].
func (n *Limit) Types() []*column.Type { return n.Input.Types() }

// Types implements [Node].
func (n *LimitBy) Types() []*column.Type { return n.Input.Types() }

// Types implements [Node].
func (n *Fill) Types() []*column.Type { return n.Input.Types() }

// Types implements [Node].
func (n *Union) Types() []*column.Type { return n.Branches[0].Types() }

// Types implements [Node].
func (n *Join) Types() []*column.Type { return slices.Concat(n.Left.Types(), n.Right.Types()) }

// Inputs implements [Node].
func (n *Scan) Inputs() []*Node { return nil }

// Inputs implements [Node].
func (n *Values) Inputs() []*Node { return nil }

// Inputs implements [Node].
func (n *Numbers) Inputs() []*Node { return nil }

// Inputs implements [Node].
func (n *Filter) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Project) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Aggregate) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Sort) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Limit) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *LimitBy) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *ArrayJoin) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Window) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Fill) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Join) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Inputs implements [Node].
func (n *Union) Inputs() []*Node {
	inputs := make([]*Node, len(n.Branches))
	for i := range inputs {
		inputs[i] = &n.Branches[i]
	}
	return inputs
}
