package part

import (
	"math/rand/v2"
	"testing"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/part/parttest"
)

func FuzzStats(f *testing.F) {
	var types []*column.Type
	for _, name := range typeNames {
		if typ := column.MustParseType(name); HasBounds(typ) {
			e := NewEncoder(1, typ, Options{})
			e.Add(parttest.Vector(rand.New(rand.NewPCG(1, 9)), typ, DefaultGranuleRows))
			f.Add(uint8(len(types)), appendStats(nil, e))
			types = append(types, typ)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, stats []byte) {
		bounds, known := StatsBounds(2, types[int(kind)%len(types)], nil, func(int) ([]byte, uint32) { return stats, 1 })
		if bounds.Min.Len() != 2 || bounds.Max.Len() != 2 || known[0] != known[1] {
			t.Fatalf("two parts have %d and %d bounds, known: %v", bounds.Min.Len(), bounds.Max.Len(), known)
		}
	})
}
