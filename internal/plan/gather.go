package plan

import "github.com/eskerdb/esker/internal/column"

// Gather produces the rows of a fragment that is run once for each share of a relation's parts,
// wherever those are best read. The fragment scans that one relation, and what is above the Gather
// merges the results.
type Gather struct {
	Fragment Node
}

// Types implements [Node].
func (n *Gather) Types() []*column.Type { return n.Fragment.Types() }

// Inputs implements [Node].
func (n *Gather) Inputs() []*Node { return []*Node{&n.Fragment} }

// Contains reports whether the node, or any under it, is a T.
func Contains[T Node](node Node) bool {
	if _, ok := node.(T); ok {
		return true
	}
	for _, input := range node.Inputs() {
		if Contains[T](*input) {
			return true
		}
	}
	return false
}
