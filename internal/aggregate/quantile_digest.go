package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	for suffix, syntax := range map[string]string{"TDigest": "x", "TDigestWeighted": "x, weight"} {
		registerQuantile(quantileKind{suffix, syntax, "estimated by a t-digest.", sameOr(column.Float32),
			func(_ *call, q quantiles) (*Function, error) { return modelled(q.result, digestModel{q}), nil }})
	}
}

// centroid stands for some values near each other.
type centroid struct{ mean, weight float64 }

func (c centroid) with(other centroid) centroid {
	weight := c.weight + other.weight
	if c.mean == other.mean {
		return centroid{c.mean, weight}
	}
	return centroid{c.mean + other.weight*(other.mean-c.mean)/weight, weight}
}

func sortCentroids(all []centroid) {
	const fewCentroids = 256
	if len(all) < fewCentroids {
		slices.SortFunc(all, func(x, y centroid) int { return cmp.Compare(x.mean, y.mean) })
		return
	}
	var a column.Arena
	defer a.Free()
	key, means := column.Make[float64](&a, column.Float64, len(all))
	weights := column.Alloc[float64](&a, len(all))
	for i, c := range all {
		means[i], weights[i] = c.mean, c.weight
	}
	for i, from := range column.SortOrder(&a, []column.SortKey{{Values: key}}, len(all)) {
		all[i] = centroid{means[from], weights[from]}
	}
}

// appendCentroids appends a count, and then each mean and weight as Float64s.
func appendCentroids(dst []byte, all []centroid) []byte {
	dst = appendCount(dst, len(all))
	for _, c := range all {
		dst = appendNumber(appendNumber(dst, c.mean), c.weight)
	}
	return dst
}

func readCentroids(r *reader) []centroid {
	all := make([]centroid, r.count())
	for i := range all {
		all[i] = centroid{readNumber[float64](r), readNumber[float64](r)}
		r.check(all[i].weight > 0 && all[i].weight < 1e30 && !math.IsNaN(all[i].mean))
	}
	return all
}

// digestModel is Dunning's t-digest, whose centroids are lighter toward both ends. Its state is those.
type digestModel struct{ q quantiles }

type digest struct {
	centroids []centroid
	settled   int // how many there were after the last compression
}

func (s *digest) offer(more ...centroid) {
	const batch = 2048
	if s.centroids = append(s.centroids, more...); len(s.centroids) > s.settled+batch {
		s.compress()
	}
}

// compress joins neighbours that are light enough, and returns the total weight.
func (s *digest) compress() (total float64) {
	const accuracy = 0.01
	for _, c := range s.centroids {
		total += c.weight
	}
	if len(s.centroids) == s.settled {
		return total
	}
	sortCentroids(s.centroids)
	kept, before := s.centroids[:1], 0.0
	for _, c := range s.centroids[1:] {
		open := &kept[len(kept)-1]
		left, right := (before+open.weight/2)/total, (before+open.weight+c.weight/2)/total
		finite := open.mean == c.mean || !math.IsInf(open.mean-c.mean, 0)
		if finite && open.weight+c.weight <= 4*accuracy*total*min(left*(1-left), right*(1-right)) {
			*open = open.with(c)
		} else {
			before, kept = before+open.weight, append(kept, c)
		}
	}
	s.centroids, s.settled = kept, len(kept)
	return total
}

// at returns the value with some weight before it. A centroid of one value is not spread out.
func (s *digest) at(weight float64) float64 {
	previous, previousMiddle, before := s.centroids[0], 0.0, 0.0
	for _, c := range s.centroids {
		middle := before + c.weight/2
		if middle >= weight {
			left, right := previousMiddle+float64(column.Flag(previous.weight == 1))/2, middle-float64(column.Flag(c.weight == 1))/2
			switch {
			case weight <= left || previous.mean == c.mean:
				return previous.mean
			case weight >= right:
				return c.mean
			}
			return previous.mean + (weight-left)/(right-left)*(c.mean-previous.mean)
		}
		previous, previousMiddle, before = c, middle, before+c.weight
	}
	return previous.mean
}

func (digestModel) Size(s *digest) int          { return 16 * cap(s.centroids) }
func (digestModel) Merge(s, later *digest)      { s.offer(later.centroids...) }
func (digestModel) Decode(s *digest, r *reader) { s.centroids = readCentroids(r) }

func (digestModel) Encode(dst []byte, s *digest) []byte {
	s.compress()
	return appendCentroids(dst, s.centroids)
}

func (digestModel) Add(a *column.Arena, states []digest, groups []uint32, args []*column.Vector) {
	weights := rowWeights(a, args)
	for row, value := range storedFloats(a, args[0]) {
		if !math.IsNaN(value) && weights[row] > 0 {
			states[groups[row]].offer(centroid{value, float64(weights[row])})
		}
	}
}

// rowWeights returns the second argument, or ones if there is none.
func rowWeights(a *column.Arena, args []*column.Vector) []uint64 {
	if len(args) > 1 {
		return words(a, args[1])
	}
	return words(a, column.Of[uint64](column.UInt64, 1).Repeat(0, args[0].Len()))
}

func (m digestModel) Finish(_ *column.Arena, s *digest, out *column.Builder) {
	total := s.compress()
	m.q.emit(out, total == 0, func(level float64, out *column.Builder) { appendFloat(out, s.at(level*total)) })
}
