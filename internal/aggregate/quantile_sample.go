package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	registerQuantile(quantileKind{"", "x", "interpolated in a sample of at most 8,192 values.", sameOr(column.Float64),
		func(_ *call, q quantiles) (*Function, error) { return modelled(q.result, reservoirModel{q}), nil }})
	registerQuantile(quantileKind{"Deterministic", "x, determinator", "interpolated in a sample that the determinator's hash chooses.",
		sameOr(column.Float64),
		func(_ *call, q quantiles) (*Function, error) { return modelled(q.result, hashSampleModel{q}), nil }})
}

const sampleSize = 8192

// emitSample adds the result for a sample, which it leaves in its order.
func (q quantiles) emitSample(a *column.Arena, sample []float64, out *column.Builder) {
	r := rank(append(column.Alloc[float64](a, len(sample))[:0], sample...), q)
	q.emit(out, len(sample) == 0, func(level float64, out *column.Builder) { appendFloat(out, interpolate(r, level)) })
}

// reservoirModel keeps a uniform sample. Its state is a count of the rows seen, and the sample
// as appendNumbers has Float64s.
type reservoirModel struct{ q quantiles }

type reservoir struct {
	sample []float64
	seen   uint64
}

// below returns a number under a bound that looks random, and depends only on the seed.
func below(bound, seed uint64) uint64 {
	high, _ := bits.Mul64(mix(seed), bound)
	return high
}

func (s *reservoir) offer(value float64) {
	if s.seen++; len(s.sample) < sampleSize {
		push(&s.sample, value)
	} else if at := below(s.seen, s.seen); at < sampleSize {
		s.sample[at] = value
	}
}

func (reservoirModel) Size(s *reservoir) int { return 8 * cap(s.sample) }

func (reservoirModel) Add(a *column.Arena, states []reservoir, groups []uint32, args []*column.Vector) {
	for row, value := range storedFloats(a, args[0]) {
		if !math.IsNaN(value) {
			states[groups[row]].offer(value)
		}
	}
}

func (reservoirModel) Merge(s, later *reservoir) {
	if later.seen > s.seen {
		*s, *later = *later, *s
	}
	if later.seen <= sampleSize {
		for _, value := range later.sample {
			s.offer(value)
		}
		return
	}
	s.seen += later.seen
	for i, value := range later.sample {
		if below(s.seen, s.seen*sampleSize+uint64(i)) < later.seen {
			s.sample[i] = value
		}
	}
}

func (reservoirModel) Encode(dst []byte, s *reservoir) []byte {
	return appendNumbers(binary.AppendUvarint(dst, s.seen), s.sample)
}

func (reservoirModel) Decode(s *reservoir, r *reader) {
	s.seen, s.sample = r.uvarint(), readNumbers[float64](r)
	r.check(s.seen < 1<<56 && uint64(len(s.sample)) == min(s.seen, sampleSize) && !slices.ContainsFunc(s.sample, math.IsNaN))
}

func (m reservoirModel) Finish(a *column.Arena, s *reservoir, out *column.Builder) {
	m.q.emitSample(a, s.sample, out)
}

// hashSampleModel keeps the rows whose hash ends in enough zero bits. Its state is a UInt32 mask of
// those bits, then the values (Float64) and the hashes (UInt32), each as appendNumbers has them.
type hashSampleModel struct{ q quantiles }

type hashSample struct {
	values   []float64
	hashes   []uint32
	unwanted uint32
}

func (s *hashSample) offer(value float64, hash uint32) {
	for hash&s.unwanted == 0 && len(s.values) >= sampleSize && s.unwanted != math.MaxUint32 {
		s.thin(s.unwanted<<1 | 1)
	}
	if hash&s.unwanted == 0 && len(s.values) < sampleSize {
		s.values, s.hashes = append(s.values, value), append(s.hashes, hash)
	}
}

func (s *hashSample) thin(unwanted uint32) {
	old := *s
	*s = hashSample{old.values[:0], old.hashes[:0], unwanted}
	for i, hash := range old.hashes {
		s.offer(old.values[i], hash)
	}
}

func (hashSampleModel) Size(s *hashSample) int { return 12 * cap(s.values) }

func (hashSampleModel) Add(a *column.Arena, states []hashSample, groups []uint32, args []*column.Vector) {
	determinators := words(a, args[1])
	for row, value := range storedFloats(a, args[0]) {
		if !math.IsNaN(value) {
			states[groups[row]].offer(value, uint32(mix(determinators[row])))
		}
	}
}

func (hashSampleModel) Merge(s, later *hashSample) {
	if later.unwanted > s.unwanted {
		s.thin(later.unwanted)
	}
	for i, hash := range later.hashes {
		s.offer(later.values[i], hash)
	}
}

func (hashSampleModel) Encode(dst []byte, s *hashSample) []byte {
	return appendNumbers(appendNumbers(appendNumber(dst, s.unwanted), s.values), s.hashes)
}

func (hashSampleModel) Decode(s *hashSample, r *reader) {
	s.unwanted, s.values, s.hashes = readNumber[uint32](r), readNumbers[float64](r), readNumbers[uint32](r)
	r.check(len(s.values) == len(s.hashes) && !slices.ContainsFunc(s.values, math.IsNaN))
}

func (m hashSampleModel) Finish(a *column.Arena, s *hashSample, out *column.Builder) {
	m.q.emitSample(a, s.values, out)
}
