package catalog

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

func FuzzBitmap(f *testing.F) {
	runs := roaring.BitmapOf(1 << 20)
	runs.AddRange(5, 70_000)
	f.Add(encodeBitmap(runs))
	f.Add(encodeBitmap(roaring.BitmapOf(1, 9, 1<<31)))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := decodeBitmap(data)
		if err != nil && !fault.Is(err, fault.CorruptedData) {
			t.Fatal(err)
		}
		if err == nil && !must(decodeBitmap(encodeBitmap(rows.Clone()))).Equals(rows) {
			t.Fatal("the bitmap changed on being written again")
		}
	})
}

// FuzzLedgerRun gives a run any block and any index, under valid checksums.
func FuzzLedgerRun(f *testing.F) {
	framed := func(body []byte) []byte { return frame(runMagic, formatVersion, compress(body)) }
	sound := must(Marshal(&[]LedgerFile{{Path: "a", ETag: "1"}, {Path: "b", ETag: "2"}}))
	for _, size := range []int64{int64(len(framed(sound))), -1, 1 << 60} {
		f.Add(sound, must(Marshal(&[]runExtent{{Size: size, Last: "b"}})))
	}
	f.Fuzz(func(t *testing.T, block, index []byte) {
		block, index = framed(block), framed(index)
		c := &Catalog{bucket: storage.NewMemory()}
		if err := c.bucket.Create(t.Context(), "run", append(block, index...)); err != nil {
			t.Fatal(err)
		}
		run := LedgerRun{Key: "run", Index: runExtent{At: int64(len(block)), Size: int64(len(index)), Last: "b"}}
		reader := c.ReadLedger(&Ledger{Runs: []LedgerRun{run}})
		_, err := reader.Versions(t.Context(), "b")
		for _, failure := range reader.All(t.Context()) {
			err = failure
		}
		if err != nil && !fault.Is(err, fault.CorruptedData) {
			t.Fatal(err)
		}
	})
}
