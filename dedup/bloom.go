package dedup

import (
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/zeebo/xxh3"
)

// Ten bits and six probes for each key let about one absent key in a hundred through.
const (
	bloomBits   = 10
	bloomProbes = 6
)

// bloomFilter is the index's filter policy. LevelDB's own hashes a key's last bytes poorly,
// and those are where neighbouring big-endian integers differ.
type bloomFilter struct{}

var bloom filter.Filter = bloomFilter{}

func (bloomFilter) Name() string { return "esker.Bloom1" }

func (bloomFilter) NewGenerator() filter.FilterGenerator { return new(bloomGenerator) }

func (bloomFilter) Contains(bits, key []byte) bool {
	hash := xxh3.Hash(key)
	for probe := range uint32(bloomProbes) {
		if bit := bloomBit(hash, probe, len(bits)); bits[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}

// bloomBit derives each probe from the two halves of one hash.
func bloomBit(hash uint64, probe uint32, bytes int) uint64 {
	return uint64(uint32(hash)+probe*uint32(hash>>32)) * uint64(8*bytes) >> 32
}

type bloomGenerator struct{ hashes []uint64 }

func (g *bloomGenerator) Add(key []byte) { g.hashes = append(g.hashes, xxh3.Hash(key)) }

func (g *bloomGenerator) Generate(out filter.Buffer) {
	bits := out.Alloc(len(g.hashes)*bloomBits/8 + 1)
	clear(bits)
	for _, hash := range g.hashes {
		for probe := range uint32(bloomProbes) {
			bit := bloomBit(hash, probe, len(bits))
			bits[bit/8] |= 1 << (bit % 8)
		}
	}
	g.hashes = g.hashes[:0]
}
