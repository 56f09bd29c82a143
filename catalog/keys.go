package catalog

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// The prefixes of the objects that transactions write, which are those that a sweep lists.
const (
	PartPrefix   = "parts/"
	BitmapPrefix = "bitmaps/"
	LedgerPrefix = "ledgers/"
)

const (
	logPrefix        = "log/"
	checkpointPrefix = "checkpoints/"
	numberDigits     = 20
	randomBytes      = 12
)

// NewPartKey returns a key never used before, for a part written by a transaction whose
// first snapshot is first. Each upload takes its own key.
func NewPartKey(first uint64) string { return newObjectKey(PartPrefix, first) }

// newObjectKey puts the random half first, which spreads load over a store's partitions.
func newObjectKey(prefix string, first uint64) string {
	var random [randomBytes]byte
	rand.Read(random[:])
	return prefix + hex.EncodeToString(random[:]) + "-" + strconv.FormatUint(first, 10)
}

// FirstSnapshotOf returns the first snapshot of the transaction that wrote an object, or
// false if the key is not that of a part, a bitmap or a ledger's run.
func FirstSnapshotOf(key string) (uint64, bool) {
	name, ok := strings.CutPrefix(key, PartPrefix)
	if !ok {
		name, ok = strings.CutPrefix(key, BitmapPrefix)
	}
	if !ok {
		name, ok = strings.CutPrefix(key, LedgerPrefix)
	}
	random, number, _ := strings.Cut(name, "-")
	if decoded, err := hex.DecodeString(random); !ok || err != nil || len(decoded) != randomBytes {
		return 0, false
	}
	first, err := strconv.ParseUint(number, 10, 64)
	return first, err == nil
}

func numberedKey(prefix string, commit uint64) string {
	return fmt.Sprintf("%s%0*d", prefix, numberDigits, commit)
}

// Prefixes returns the prefixes of all the keys that a catalog and its transactions write.
func Prefixes() []string {
	return []string{PartPrefix, BitmapPrefix, LedgerPrefix, logPrefix, checkpointPrefix}
}
