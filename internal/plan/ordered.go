package plan

import "slices"

// Ordered is a [Relation] that may promise the order of its rows, for functions such as anyLast.
// A scan that has that promise cannot be divided among workers.
type Ordered interface{ IsOrdered() bool }

// ReadsOrdered reports whether the node, or any under it, scans a relation whose order is promised.
func ReadsOrdered(node Node) bool {
	if scan, ok := node.(*Scan); ok {
		relation, ok := scan.Relation.(Ordered)
		return ok && relation.IsOrdered()
	}
	return slices.ContainsFunc(node.Inputs(), func(input *Node) bool { return ReadsOrdered(*input) })
}
