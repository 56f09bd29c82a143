package part

import "github.com/eskerdb/esker/internal/column"

type workspace struct {
	arena   *column.Arena
	out     []byte
	largest int
}

func takeWorkspace() *workspace { return &workspace{arena: new(column.Arena)} }
func (w *workspace) release()   { w.arena.Free() }
func (w *workspace) begin()     { w.out = w.out[:0] }

type compression struct{ zstd bool }

func (compression) frame(w *workspace, _ *column.Type) []byte { return w.out }

type sharedDictionary struct{}

func (s *streamEncoder) sealDictionary(*workspace) {}

func (s *streamEncoder) encodeGranule(w *workspace, v *column.Vector) (*column.Vector, int) {
	v = v.Flatten(w.arena)
	for row := range v.Len() {
		w.out = v.Pack(w.out, row)
	}
	return v, v.Size()
}

type decoder struct {
	input
	arena   *column.Arena
	largest int
	shared  *column.Vector
}

func (d *decoder) unframe()                            {}
func (d *decoder) usesSharedDictionary() bool          { return false }
func (d *decoder) entries(*column.Type) *column.Vector { return nil }

func (d *decoder) vector(t *column.Type, count int, rows []uint32) *column.Vector {
	b := column.NewBuilder(d.arena, t, count)
	for range count {
		var err error
		d.data, err = b.Unpack(d.data)
		require(err == nil, "it is cut short")
	}
	if rows != nil {
		return b.Vector().Gather(d.arena, rows)
	}
	return b.Vector()
}
