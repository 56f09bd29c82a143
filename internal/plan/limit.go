package plan

// BeforeLimit returns the node whose rows a query's outermost LIMIT chooses from, or nil if it has none.
func BeforeLimit(root Node) Node {
	limited := false
	for {
		switch root.(type) {
		case *Limit:
			limited = true
		case *Project, *Sort:
		default:
			if limited {
				return root
			}
			return nil
		}
		root = *root.Inputs()[0]
	}
}
