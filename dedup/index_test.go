package dedup

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	leveldb "github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/table"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

// sequence returns count integer keys, step apart, with one-byte versions.
func sequence(first, count, step int) *Sorted {
	s := new(Sorted)
	for i := range count {
		s.Keys.Append(binary.BigEndian.AppendUint64(nil, uint64(first+i*step)))
		s.Versions.Append([]byte{1})
		s.Rows = append(s.Rows, uint32(i))
	}
	return s
}

func bytesOf(t testing.TB, index Index) []byte {
	data, err := io.ReadAll(io.NewSectionReader(index.Reader, 0, index.Size))
	ok(t, err)
	return data
}

func TestLevelDBReadsAnIndex(t *testing.T) {
	want := sequence(0, 5000, 3)
	index := indexOf(t, want, nil)
	reader, err := table.NewReader(index.Reader, index.Size, leveldb.FileDesc{}, nil, nil, tableOptions)
	ok(t, err)
	for i, row := range want.Rows {
		key, value, err := reader.Find(want.Keys.At(i), true, nil)
		ok(t, err)
		if got, version, _ := splitValue(value); !bytes.Equal(key, want.Keys.At(i)) || got != row || !bytes.Equal(version, []byte{1}) {
			t.Fatalf("key %d is %x with the value %x", i, key, value)
		}
	}
	got, err := ReadIndex(t.Context(), index)
	ok(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Error("the index reads back differently")
	}
}

type countingReader struct {
	io.ReaderAt
	reads, bytes atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, off int64) (int, error) {
	c.reads.Add(1)
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, off)
}

func TestProbeCostFollowsTheBatch(t *testing.T) {
	const stored = 400_000
	whole := indexOf(t, sequence(0, stored, 2), nil)
	check := func(name string, batch *Sorted, matches int, reads, bytes int64) {
		index, prefetched := whole, 0
		reader := &countingReader{ReaderAt: whole.Reader}
		index.Reader = reader
		index.Prefetch = func(_ context.Context, ranges []storage.Range) error { prefetched += len(ranges); return nil }
		found, _, err := Probe(t.Context(), batch, []Index{index})
		ok(t, err)
		if len(found[0].Matches) != matches || reader.reads.Load() > reads || reader.bytes.Load() > bytes || matches > 0 && prefetched == 0 {
			t.Errorf("%s: %d matches in %d reads of %d bytes, %d of them announced",
				name, len(found[0].Matches), reader.reads.Load(), reader.bytes.Load(), prefetched)
		}
	}
	check("out of range", sequence(2*stored, 100, 1), 0, 0, 0)
	check("one key", sequence(5000, 1, 1), 1, 3, whole.Size/100)
	check("a narrow range", sequence(5000, 2000, 2), 2000, 3, whole.Size/50)
	check("scattered and absent", sequence(1, 2000, 400), 0, 60, whole.Size/4)
	check("everything", sequence(0, stored, 2), stored, 30, whole.Size+readBytes)
}

func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	keys := sequence(0, 500, 1)
	index := indexOf(t, keys, nil)
	sound := bytesOf(t, index)
	want, _, err := Probe(t.Context(), keys, []Index{index})
	ok(t, err)
	try := func(data []byte, size int) {
		index.Reader, index.Size = bytes.NewReader(data), int64(size)
		found, _, err := Probe(t.Context(), keys, []Index{index})
		if !fault.Is(err, fault.CorruptedData) && (err != nil || !slices.Equal(found[0].Matches, want[0].Matches)) {
			t.Fatalf("a wrong answer, with the error %v", err)
		}
	}
	for i := range sound {
		data := bytes.Clone(sound)
		data[i] ^= 1 << (i % 8)
		try(data, len(data))
		try(sound[:i], len(sound))
		try(sound[:i], i)
	}
}

type failingReader struct{}

var errUnreachable = errors.New("unreachable")

func (failingReader) ReadAt([]byte, int64) (int, error) { return 0, errUnreachable }

func TestReadErrorIsNeitherAbsenceNorDamage(t *testing.T) {
	_, _, err := Probe(t.Context(), sequence(0, 1, 1), []Index{{Reader: failingReader{}, Size: 1000}})
	if !errors.Is(err, errUnreachable) || fault.Is(err, fault.CorruptedData) {
		t.Errorf("got %v", err)
	}
}

func TestChecksFindWhatIsWrong(t *testing.T) {
	keys := sequence(0, 100, 1)
	index := indexOf(t, keys, nil)
	narrow, otherVersion := index, sequence(0, 100, 1)
	narrow.Max = keys.Keys.At(50)
	otherVersion.Versions.Data[7]++
	both := NewRowMap(2)
	both.Append(0, 0, 100)
	both.Append(1, 99, 1)
	_, mergeErr := MergeIndexes(t.Context(), io.Discard, []Index{index, index}, both)
	for name, err := range map[string]error{
		"other keys":         CheckIndex(t.Context(), index, sequence(1, 100, 1).Batch),
		"another version":    CheckIndex(t.Context(), index, otherVersion.Batch),
		"a row more":         CheckIndex(t.Context(), index, sequence(0, 101, 1).Batch),
		"a row fewer":        CheckIndex(t.Context(), index, sequence(0, 99, 1).Batch),
		"a narrow range":     CheckIndex(t.Context(), narrow, keys.Batch),
		"a key held twice":   CheckUnique(t.Context(), []Index{index, indexOf(t, sequence(99, 5, 1), nil)}),
		"a key merged twice": mergeErr,
	} {
		if !fault.Is(err, fault.CorruptedData) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzBlock gives a table any data block under a valid checksum.
func FuzzBlock(f *testing.F) {
	keys := sequence(0, 40, 1)
	index := indexOf(f, keys, nil)
	sound := bytesOf(f, index)
	s, err := index.scan()
	ok(f, err)
	_, err = s.next(context.Background())
	ok(f, err)
	length := s.at.length
	f.Add(sound[:length])
	f.Fuzz(func(t *testing.T, block []byte) {
		data, damaged := bytes.Clone(sound), index
		copy(data[:length], block)
		binary.LittleEndian.PutUint32(data[length+1:], util.NewCRC(data[:length+1]).Value())
		damaged.Reader = bytes.NewReader(data)
		_, _, probeErr := Probe(t.Context(), keys, []Index{damaged})
		for _, err := range []error{probeErr, CheckIndex(t.Context(), damaged, keys.Batch)} {
			if err != nil && !fault.Is(err, fault.CorruptedData) {
				t.Fatal(err)
			}
		}
	})
}
