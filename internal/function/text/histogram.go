package text

import (
	"math"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("stringBytesUniq", "s", "Counts the distinct bytes.", kit.Measure(column.UInt16, func(s []byte) (distinct uint16) {
		for _, count := range countBytes(s) {
			distinct += uint16(min(count, 1))
		}
		return distinct
	}))
	family.Add("stringBytesEntropy", "s", "Returns the entropy of the bytes, in bits.", kit.Measure(column.Float64, func(s []byte) (entropy float64) {
		for _, count := range countBytes(s) {
			if share := float64(count) / float64(len(s)); count > 0 {
				entropy -= share * math.Log2(share)
			}
		}
		return entropy
	}))
}

func countBytes(s []byte) (counts [256]uint32) {
	for _, c := range s {
		counts[c]++
	}
	return counts
}
