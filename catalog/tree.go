package catalog

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// treeDegree trades the bytes that a change copies against the depth of a look-up.
const treeDegree = 16

// tree is an ordered map whose forks share their nodes. Only a fork may be changed, and only
// until it is forked itself or published.
type tree[K cmp.Ordered, V any] struct{ btree.Map[K, V] }

// fork works on a copy of the header, so that goroutines may fork one tree at once.
func (t tree[K, V]) fork() tree[K, V] {
	if t.Len() == 0 {
		return tree[K, V]{*btree.NewMap[K, V](treeDegree).Copy()}
	}
	return tree[K, V]{*t.Copy()}
}

// at returns the key's value, or the zero value.
func (t *tree[K, V]) at(key K) V {
	value, _ := t.Get(key)
	return value
}

func (t *tree[K, V]) all() iter.Seq2[K, V] { return t.Scan }

func (t *tree[K, V]) backward() iter.Seq2[K, V] { return t.Reverse }

// withPrefix yields, in order, the values whose keys start with prefix.
func withPrefix[V any](t *tree[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		t.Ascend(prefix, func(key string, value V) bool {
			return len(key) >= len(prefix) && key[:len(prefix)] == prefix && yield(value)
		})
	}
}
