package access

import (
	"maps"
	"math/rand/v2"
	"testing"
)

// TestGrantsAgreeWithAModel compares the sparse form with one that lists every column, and checks that
// storing it, printing it and uniting it lose nothing.
func TestGrantsAgreeWithAModel(t *testing.T) {
	var columns []Object
	for i := range 27 { // z is never named, so it stands for all the others
		columns = append(columns, Object{string("abz"[i%3]), string("abz"[i/3%3]), string("abz"[i/9])})
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		object := func() Object {
			o := Object{string("ab"[random.IntN(2)]), string("ab"[random.IntN(2)]), string("ab"[random.IntN(2)])}
			for range random.IntN(4) {
				o = o.parent()
			}
			return o
		}
		build := func() (grants, map[Object]holding) {
			g, model := grants{}, map[Object]holding{}
			for range 8 {
				o, s := object(), byName[[]Privilege{Select, Insert, All, "ALTER"}[random.IntN(4)]]
				revoke, option := random.IntN(3) == 0, random.IntN(2) == 0
				if revoke {
					g.revoke(o, s, option)
				} else {
					g.grant(o, s, option)
				}
				for _, c := range columns {
					h := model[c]
					switch {
					case !o.contains(c):
					case revoke && option:
						h.grantable = h.grantable.without(s)
					case revoke:
						h = holding{h.held.without(s), h.grantable.without(s)}
					case option:
						h = h.or(holding{s, s})
					default:
						h.held = h.held.or(s)
					}
					model[c] = h.at(onColumn)
				}
			}
			return g, model
		}
		g, model := build()
		other, otherModel := build()
		replayed, both := grants{}, g.union(other)
		for _, step := range g.steps() {
			if step.Revoke {
				replayed.revoke(step.Object, byName[step.Privilege], step.Option)
			} else {
				replayed.grant(step.Object, byName[step.Privilege], step.Option)
			}
		}
		if !maps.Equal(replayed, g) || !maps.Equal(grantsOf(g.stored()), g) {
			t.Fatalf("seed %d: %v is not what %v makes, or what was stored", seed, g, g.steps())
		}
		o, everywhere := object(), true
		for _, c := range columns {
			if g.on(c) != model[c] || both.on(c) != model[c].or(otherModel[c]) {
				t.Fatalf("seed %d: wrong on %v", seed, c)
			}
			everywhere = everywhere && (!o.contains(c) || model[c].held.covers(byName[Select]))
		}
		if g.throughout(o).held.covers(byName[Select]) != everywhere {
			t.Fatalf("seed %d: wrong throughout %v", seed, o)
		}
	}
}
