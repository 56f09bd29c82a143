package dedup

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keyShapes make the nth key of a kind.
var keyShapes = map[string]func(n uint64) []byte{
	"integers": func(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) },
	"day and id": func(n uint64) []byte {
		return binary.BigEndian.AppendUint64([]byte{'2', '0', '2', '3', '1', '2', '0' + byte(n%3), '0' + byte(n%10), 0, 1, 0x80, 0}, n*7)
	},
	"hashes": func(n uint64) []byte {
		r := rand.NewPCG(n, 1)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.Uint64()), r.Uint64())
	},
	"zeros and prefixes": func(n uint64) []byte {
		return append(bytes.Repeat([]byte{0xff}, int(n%5)), make([]byte, n/5%70)...)
	},
	"long": func(n uint64) []byte {
		return binary.AppendUvarint([]byte(strings.Repeat("x", int(n%3)*2500)), n)
	},
}

func randomBatch(r *rand.Rand, shape func(uint64) []byte, rows int, space uint64, versioned bool) (b Batch) {
	for range rows {
		b.Keys.Append(shape(r.Uint64N(space)))
		if versioned {
			b.Versions.Append([]byte{byte(r.IntN(4))})
		}
	}
	return b
}

func indexOf(t testing.TB, sorted *Sorted, placed []uint32) Index {
	var buffer bytes.Buffer
	summary, err := sorted.WriteIndex(&buffer, placed)
	ok(t, err)
	return indexIn(t, buffer.Bytes(), summary)
}

func indexIn(t testing.TB, data []byte, summary Summary) Index {
	if summary.Size != int64(len(data)) {
		t.Fatalf("the summary says %d bytes, and %d were written", summary.Size, len(data))
	}
	return Index{Name: "p", Reader: bytes.NewReader(data), Size: summary.Size, Min: summary.Min, Max: summary.Max, Deleted: roaring.New()}
}

func TestSortIsStable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range slices.Sorted(maps.Keys(keyShapes)) {
		for _, rows := range []int{0, 1, 13, 500, 5000} {
			for _, space := range []uint64{1, 40, 1 << 60} {
				keys := randomBatch(r, keyShapes[name], rows, space, false).Keys
				got := Sort(keys)
				want := make([]uint32, rows)
				for i := range want {
					want[i] = uint32(i)
				}
				slices.SortStableFunc(want, func(a, b uint32) int { return bytes.Compare(keys.At(int(a)), keys.At(int(b))) })
				if !slices.Equal(got, want) {
					t.Errorf("%d %s out of %d are sorted wrongly", rows, name, space)
				}
			}
		}
	}
}

// model keeps a table both as parts and as a plain map from key to the winning row.
type model struct {
	t     *testing.T
	parts []*modelPart
	want  map[string]modelRow
	rows  int
}

type modelRow struct {
	key, version string
	serial       int
}

type modelPart struct {
	rows  []modelRow
	index Index
}

func indexesOf(parts []*modelPart) (indexes []Index) {
	for _, p := range parts {
		indexes = append(indexes, p.index)
	}
	return indexes
}

func (m *model) upsert(r *rand.Rand, batch Batch) {
	part := &modelPart{rows: make([]modelRow, batch.Keys.Len())}
	placed := make([]uint32, len(part.rows))
	for i, at := range r.Perm(len(placed)) {
		m.rows++
		row := modelRow{string(batch.Keys.At(i)), string(batch.version(i)), m.rows}
		if old, exists := m.want[row.key]; !exists || row.version >= old.version {
			m.want[row.key] = row
		}
		part.rows[at], placed[i] = row, uint32(at)
	}
	winners, losers := Resolve(batch)
	found, lost, err := Probe(m.t.Context(), winners, indexesOf(m.parts))
	ok(m.t, err)
	for i, f := range found {
		for _, match := range f.Matches {
			if m.parts[i].rows[match.Stored].key != string(batch.Keys.At(int(match.Row))) || match.Lost != f.LostTo.Contains(match.Stored) {
				m.t.Fatalf("wrong match %+v", match)
			}
		}
		m.parts[i].index.Deleted.Or(f.Superseded)
	}
	part.index = indexOf(m.t, winners, placed)
	for _, row := range roaring.Or(losers, lost).ToArray() {
		part.index.Deleted.Add(placed[row])
	}
	m.parts = append(m.parts, part)
}

// merge interleaves the first parts at random, and runs meanwhile before it takes effect.
func (m *model) merge(r *rand.Rand, count int, meanwhile func()) {
	inputs, rowMap, merged := m.parts[:count], NewRowMap(count), new(modelPart)
	next := make([]int, count)
	for left := true; left; {
		left = false
		for i, input := range inputs {
			for end := min(next[i]+r.IntN(9), len(input.rows)); next[i] < end; next[i]++ {
				if !input.index.isDeleted(uint32(next[i])) {
					rowMap.Append(i, uint32(next[i]), 1)
					merged.rows = append(merged.rows, input.rows[next[i]])
				}
			}
			left = left || next[i] < len(input.rows)
		}
	}
	var buffer bytes.Buffer
	summary, err := MergeIndexes(m.t.Context(), &buffer, indexesOf(inputs), rowMap)
	ok(m.t, err)
	merged.index = indexIn(m.t, buffer.Bytes(), summary)
	meanwhile()
	for i, input := range inputs {
		merged.index.Deleted.Or(rowMap.Carry(i, input.index.Deleted))
	}
	m.parts = append(m.parts[count:], merged)
}

func (m *model) deleteOne(r *rand.Rand) {
	part := m.parts[r.IntN(len(m.parts))]
	if row := r.IntN(len(part.rows) + 1); row < len(part.rows) && part.index.Deleted.CheckedAdd(uint32(row)) {
		delete(m.want, part.rows[row].key)
	}
}

func (m *model) check() {
	got := map[string]modelRow{}
	for _, part := range m.parts {
		var batch Batch
		for i, row := range part.rows {
			batch.Keys.Append([]byte(row.key))
			batch.Versions.Append([]byte(row.version))
			if !part.index.isDeleted(uint32(i)) {
				got[row.key] = row
			}
		}
		ok(m.t, CheckIndex(m.t.Context(), part.index, batch))
	}
	ok(m.t, CheckUnique(m.t.Context(), indexesOf(m.parts)))
	if !maps.Equal(got, m.want) {
		m.t.Fatalf("the parts hold %d live rows that differ from the map's %d", len(got), len(m.want))
	}
}

func TestUpsertsAndMergesMatchAMap(t *testing.T) {
	for name, shape := range keyShapes {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(4) {
				r := rand.New(rand.NewPCG(seed, 2))
				m := &model{t: t, want: map[string]modelRow{}}
				most := 40_000 / (8 + len(shape(1)))
				upsert := func() { m.upsert(r, randomBatch(r, shape, r.IntN(most)>>r.IntN(8), uint64(3*most), seed%2 == 0)) }
				for range 12 {
					upsert()
					m.deleteOne(r)
					if r.IntN(3) == 0 {
						m.merge(r, 1+r.IntN(len(m.parts)), upsert)
					}
					m.check()
				}
			}
		})
	}
}

func TestRowMapCarriesLongRuns(t *testing.T) {
	m := NewRowMap(2)
	m.Append(1, 3, 2)
	m.Append(0, 10, 100_000)
	m.Append(1, 7, 1)
	if got := m.Carry(0, roaring.BitmapOf(9, 10, 100_009, 100_010)).ToArray(); !slices.Equal(got, []uint32{2, 100_001}) {
		t.Errorf("input 0 gave %v", got)
	}
	if got := m.Carry(1, roaring.BitmapOf(0, 4, 7)).ToArray(); !slices.Equal(got, []uint32{1, 100_002}) || m.Rows() != 100_003 {
		t.Errorf("input 1 gave %v of %d rows", got, m.Rows())
	}
}
