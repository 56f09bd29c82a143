package mathematics

import "math"

// Go's logarithms and powers are often a bit or two off, which shows: its log10(1000) is below 3.
// Those here carry extra bits, and so nearly always round as ClickHouse's do.

// pair is the sum of a float and a much smaller one.
type pair struct{ high, low float64 }

var (
	ln2    = pair{0.6931471805599453, 2.3190468138462996e-17}
	log2E  = pair{1.4426950408889634, 2.0355273740931033e-17}
	log10E = pair{0.4342944819032518, 1.098319650216765e-17}
	third  = pair{0.3333333333333333, 1.850371707708594e-17}
)

func sum(x, y float64) pair {
	high := x + y
	part := high - x
	return pair{high, (x - (high - part)) + (y - part)}
}

func (p pair) plus(q pair) pair {
	s := sum(p.high, q.high)
	return sum(s.high, s.low+p.low+q.low)
}

func (p pair) times(q pair) pair {
	high := float64(p.high * q.high) // the conversion forbids fusing
	return sum(high, math.FMA(p.high, q.high, -high)+p.high*q.low+p.low*q.high)
}

// reduce returns k and s such that a positive finite x has the logarithm k ln 2 + 2 atanh(s),
// and the sum of that series' terms after s + s³/3, over s³.
func reduce(x float64) (k int, s pair, tail float64) {
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = 2*m, k-1
	}
	above := sum(m, 1)
	ratio := (m - 1) / above.high
	s = pair{ratio, (math.FMA(-ratio, above.high, m-1) - ratio*above.low) / above.high}
	square := ratio * ratio
	for _, coefficient := range [...]float64{1. / 25, 1. / 23, 1. / 21, 1. / 19, 1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5} {
		tail = (tail + coefficient) * square
	}
	return k, s, tail
}

// logarithm has the bits to spare that a large exponent uses up.
func logarithm(x float64) pair {
	k, s, tail := reduce(x)
	half := s.plus(s.times(s).times(s).times(third.plus(pair{tail, 0})))
	return ln2.times(pair{float64(k), 0}).plus(pair{2 * half.high, 2 * half.low})
}

// anchors has, for i/256 from 0.75 to 1.5, a float near its inverse and minus the logarithm of that float.
var anchors = func() (table [512]struct {
	inverse float64
	log     pair
}) {
	for i := 192; i <= 384; i++ {
		table[i].inverse = 256 / float64(i)
		table[i].log = logarithm(table[i].inverse).times(pair{-1, 0})
	}
	return table
}()

// logarithmBy is quicker than [logarithm]: it divides x by a power of 2 and the nearest anchor, and needs few terms for the rest.
func logarithmBy(factor pair) func(float64) float64 {
	return func(x float64) float64 {
		const leastNormal, threeQuarters = 0x1p-1022, 0x3fe8 << 48
		const ln2High = 6.93147180369123816490e-01 // ends in zeros, so that its multiples are exact
		const ln2Low = 1.90821492927058770002e-10
		switch {
		case !(x > 0) || x > math.MaxFloat64:
			return math.Log(x)
		case x < leastNormal:
			return logarithm(x).times(factor).high
		}
		k := int64(math.Float64bits(x)-threeQuarters) >> 52
		m := math.Float64frombits(math.Float64bits(x) - uint64(k)<<52)
		anchor := &anchors[int(m*256+0.5)&511]
		ratio := float64(m * anchor.inverse)
		r, lost := ratio-1, math.FMA(m, anchor.inverse, -ratio)
		square := r * r
		tail := square * (-1./2 + r*(1./3) + square*(-1./4+r*(1./5)+square*(-1./6+r*(1./7))))
		base := sum(float64(k)*ln2High, anchor.log.high)
		whole := sum(base.high, r)
		rest := whole.low + base.low + float64(k)*ln2Low + anchor.log.low + lost*(1-r) + tail
		return math.FMA(whole.high, factor.high, rest*factor.high+whole.high*factor.low)
	}
}

// exponential sums the series of e^r, for x = r + k ln 2.
func exponential(x pair) float64 {
	const beyond = 800 // past this, the result is 0 or infinite
	if !(math.Abs(x.high) < beyond) {
		return math.Exp(x.high)
	}
	k := math.Round(x.high * math.Log2E)
	r, tail := x.plus(ln2.times(pair{-k, 0})), 0.0
	for _, coefficient := range [...]float64{
		1. / 1307674368000, 1. / 87178291200, 1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800,
		1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6,
	} {
		tail = (tail + coefficient) * r.high
	}
	return math.Ldexp(pair{1, 0}.plus(r.plus(r.times(r).times(sum(0.5, tail)))).high, int(k))
}

func power(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case x == 0, !(math.Abs(x) <= math.MaxFloat64), !(math.Abs(y) < 1<<53), x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	}
	result := exponential(logarithm(math.Abs(x)).times(pair{y, 0}))
	if x < 0 && int64(y)%2 != 0 {
		return -result
	}
	return result
}

// sine returns the sine of x plus some quarter turns.
func sine(x float64, quarters int) float64 {
	if !(math.Abs(x) < 1<<30) || x == 0 {
		return [2]float64{math.Sin(x), math.Cos(x)}[quarters]
	}
	k := math.Round(x * (2 / math.Pi))
	r := pair{x, 0}
	for _, part := range [...]float64{1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33} { // of pi/2
		r = r.plus(pair{part, 0}.times(pair{-k, 0}))
	}
	quarters += int(k)
	// Horner's rule on the series of the sine, or of the cosine in odd quarters. Only its last steps need the extra bits.
	square, odd, tail := r.times(r), quarters&1, 1.0
	for n := 20 - odd; n > 4; n -= 2 {
		tail = 1 - tail*square.high/float64(n*(n+1))
	}
	series := pair{tail, 0}
	for n := 4 - odd; n > 0; n -= 2 {
		divisor := float64(n * (n + 1))
		inverse := pair{-1 / divisor, math.FMA(1/divisor, divisor, -1) / divisor}
		series = pair{1, 0}.plus(series.times(square).times(inverse))
	}
	if odd == 0 {
		series = series.times(r)
	}
	return series.high * float64(1-quarters&2)
}
