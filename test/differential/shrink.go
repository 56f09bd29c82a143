package main

import (
	"iter"
	"slices"
)

// shrink returns a small statement that still differs, found in a bounded number of tries.
func shrink(statement *node, differs func(sql string) bool) *node {
	const mostTries = 80
	tried := map[string]bool{statement.String(): true}
	for shrunk := true; shrunk; {
		shrunk = false
		for candidate := range statement.simpler() {
			sql := candidate.String()
			if tried[sql] || len(tried) > mostTries {
				continue
			}
			if tried[sql] = true; differs(sql) {
				statement, shrunk = candidate, true
				break
			}
		}
	}
	return statement
}

// simpler yields the trees that are one step simpler, the longest steps first.
func (n *node) simpler() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for inner := range n.descendants() {
			if stand := n.rule.holding(inner); stand != nil && stand.String() != n.String() && !yield(stand) {
				return
			}
		}
		if simplest := n.rule.simplest(); n.form != simplest.form && (len(n.rule.leaves) > 0 || len(simplest.children) == 0) && !yield(simplest) {
			return
		}
		for i, child := range n.children {
			for replacement := range child.simpler() {
				changed := *n
				changed.children = slices.Clone(n.children)
				if changed.children[i] = replacement; !yield(&changed) {
					return
				}
			}
		}
	}
}

// holding returns a node of this rule that reads as the inner one does, if there is one.
func (r *rule) holding(inner *node) *node {
	if inner.rule == r {
		return inner
	}
	for _, f := range r.forms {
		if len(f.holes) == 1 && f.holes[0] == inner.rule && f.text[0]+f.text[1] == "" {
			return &node{r, f, []*node{inner}}
		}
	}
	return nil
}

func (r *rule) simplest() *node {
	n := &node{rule: r, form: slices.Concat(r.leaves, r.forms)[0]}
	for _, hole := range n.form.holes {
		n.children = append(n.children, hole.simplest())
	}
	return n
}

func (n *node) descendants() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for queue := slices.Clone(n.children); len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].children...)
		}
	}
}
