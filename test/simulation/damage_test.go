package simulation

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/storage"
)

var flips = flag.Int("flips", 12, "how many bytes of each object to damage in turn")

// specimen makes parts with key indexes, a skip index, a projection and folded paths, in both tiers,
// and bitmaps both in the log and in objects.
var specimen = []string{
	"CREATE TABLE u (k UInt32, s String, version UInt8, deleted UInt8, INDEX by_s s TYPE bloom_filter GRANULARITY 1) " +
		"ENGINE = UniqueMergeTree(version, deleted) PARTITION BY k >= 9000 ORDER BY k UNIQUE KEY k SETTINGS storage_policy = 'hot_and_cold'",
	"INSERT INTO u SELECT number, concat('s', toString(number % 50)), 1, number % 1000 = 7 FROM numbers(9500)",
	"DELETE FROM u WHERE k % 7 = 0",
	"ALTER TABLE u MOVE PARTITION 1 TO VOLUME 'cold'",
	"CREATE TABLE j (k UInt8, PROJECTION counts (SELECT k, count() GROUP BY k)) ENGINE = MergeTree ORDER BY tuple() SETTINGS enable_dynamic_columns = 1",
	`INSERT INTO j SELECT number % 3, if(number = 5, '{"rare":1.5}', '{"usual":"x"}') FROM numbers(40)`,
	"INSERT INTO u VALUES (3, 'new', 2, 0)",
}

// probes read all of it. The upsert reads the key indexes, and the queries after it show what it made of them.
var probes = []string{
	"SELECT count(), sum(k), sum(cityHash64(s)), sum(version), sum(deleted) FROM u",
	"SELECT count() FROM u WHERE s = 's13'",
	"SELECT s FROM u WHERE k = 9100",
	"SELECT k, count() FROM j GROUP BY k ORDER BY k",
	"SELECT sum(cityHash64(_json)) FROM j",
	"INSERT INTO u SELECT number * 3 + 1, 'upserted', number % 2, 0 FROM numbers(3200)",
	"SELECT count(), uniqExact(k), countIf(s = 'upserted') FROM u",
	"OPTIMIZE TABLE u FINAL",
	"SELECT count(), sum(k), sum(cityHash64(s)) FROM u",
}

// store is a bucket's objects by key, with the right answers to the probes.
type store struct {
	objects map[string][]byte
	keys    []string
	answers []string
}

func newSpecimen(t *testing.T) *store {
	bucket, s := storage.NewMemory(), &store{objects: map[string][]byte{}}
	p := alone(t, wiring{bucket: bucket, options: catalog.Options{CheckpointEvery: 1 << 20}})
	must(t, p.run(specimen[:5]...))
	must(t, p.catalog.Checkpoint(t.Context()))
	must(t, p.run(specimen[5:]...))
	for object, err := range bucket.List(t.Context(), "", "") {
		must(t, err)
		s.objects[object.Key], err = bucket.Get(t.Context(), object.Key)
		must(t, err)
		s.keys = append(s.keys, object.Key)
	}
	for _, probe := range probes {
		got := p.execute(t.Context(), probe)
		must(t, got.err)
		s.answers = append(s.answers, got.text)
	}
	p.stop()
	return s
}

// copy returns a bucket in which one byte of one object is changed.
func (s *store) copy(t *testing.T, damaged string, at int, by byte) storage.Bucket {
	bucket := storage.NewMemory()
	for key, data := range s.objects {
		if key == damaged {
			data = append([]byte{}, data...)
			data[at] ^= by
		}
		must(t, bucket.Create(t.Context(), key, data))
	}
	return bucket
}

// probe fails the test on a wrong answer or a crash, and returns any report of damage.
func (s *store) probe(t *testing.T, with wiring, what string) (noticed error) {
	p := &process{name: "probing"}
	noticed = p.start(t.Context(), with)
	defer p.stop()
	for i := 0; i < len(probes) && p.coordinator != nil; i++ {
		got := p.execute(t.Context(), probes[i])
		switch {
		case got.err == nil && got.text != s.answers[i]:
			t.Errorf("%s: %s gave %q, want %q", what, probes[i], got.text, s.answers[i])
		case got.err != nil && !isDamage(got.err):
			t.Errorf("%s: %s: %s: %v", what, probes[i], fault.CodeOf(got.err).Name(), got.err)
		}
		if got.err != nil {
			if noticed = got.err; strings.HasPrefix(probes[i], "INSERT") {
				break
			}
		}
	}
	return noticed
}

func isDamage(err error) bool {
	return fault.Is(err, fault.CorruptedData) || fault.Is(err, fault.ChecksumDoesntMatch)
}

func TestAFlippedByteIsNeverAWrongAnswer(t *testing.T) {
	defer internalErrors.take() //nolint:errcheck // damage is logged
	s, dice := newSpecimen(t), rand.New(rand.NewPCG(*firstSeed, 0))
	tried, noticed := map[string]int{}, map[string]int{}
	for _, key := range s.keys {
		folder, size := filepath.Dir(key), len(s.objects[key])
		for i := range min(*flips, size) {
			at := dice.IntN(size)
			if i%3 == 0 { // where a part has its footer
				at = size - 1 - dice.IntN(min(size, 400))
			}
			err := s.probe(t, wiring{bucket: s.copy(t, key, at, 1<<dice.IntN(8))}, key)
			if tried[folder]++; err != nil {
				noticed[folder]++
			}
			if err != nil && (!isDamage(err) || folder == "checkpoints") {
				t.Errorf("byte %d of %s: %v", at, key, err)
			}
		}
	}
	t.Logf("flipped %v, of which statements failed on %v", tried, noticed)
	for _, folder := range []string{"log", "parts", "cold/parts", "bitmaps"} {
		if noticed[folder] == 0 || tried["checkpoints"] == 0 {
			t.Errorf("no statement read the damage in %s, or there is no checkpoint", folder)
		}
	}
}

// The cache is damaged while it is open, and between a close and an open, in turn.
func TestAFlippedByteInTheCacheIsNotEvenAnError(t *testing.T) {
	defer internalErrors.take() //nolint:errcheck // damage is logged
	s, dice := newSpecimen(t), rand.New(rand.NewPCG(*firstSeed, 0))
	for i := range *flips {
		folder := t.TempDir()
		cache, err := storage.OpenCache(folder, 1<<30)
		must(t, err)
		must(t, s.probe(t, wiring{bucket: s.copy(t, "", 0, 0), cache: cache}, "filling the cache"))
		files, err := filepath.Glob(filepath.Join(folder, "*.pages"))
		if must(t, err); len(files) == 0 {
			t.Fatal("the cache is empty")
		}
		for _, name := range files {
			flipSomeByte(t, dice, name)
		}
		if i%2 == 0 {
			must(t, cache.Close())
			cache, err = storage.OpenCache(folder, 1<<30)
			must(t, err)
		}
		must(t, s.probe(t, wiring{bucket: s.copy(t, "", 0, 0), cache: cache}, "a damaged cache"))
		must(t, cache.Close())
	}
}

// flipSomeByte passes over zeros, since most of a cache's file is a hole.
func flipSomeByte(t *testing.T, dice *rand.Rand, name string) {
	data, err := os.ReadFile(name)
	must(t, err)
	at := dice.IntN(len(data))
	for data[at] == 0 {
		at = dice.IntN(len(data))
	}
	data[at] ^= 1 << dice.IntN(8)
	must(t, os.WriteFile(name, data, 0o600))
}
