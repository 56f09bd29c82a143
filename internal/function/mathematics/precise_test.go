package mathematics

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestQuickLogarithmsRoundAsTheLongOnesDo(t *testing.T) {
	const tries = 100000
	random := rand.New(rand.NewPCG(1, 2))
	for _, factor := range []pair{{1, 0}, log2E, log10E} {
		quick, differing := logarithmBy(factor), 0
		for i := range tries {
			x := [...]float64{math.Float64frombits(1 + random.Uint64N(0x7ff<<52-1)), 1 + random.NormFloat64()/100, float64(i)}[i%3]
			got, want := quick(x), logarithm(x).times(factor).high
			if got != want {
				differing++
			}
			if got != want && math.Nextafter(got, want) != want {
				t.Fatalf("the logarithm of %v by %v is %v, not %v", x, factor.high, got, want)
			}
		}
		if differing > tries/2000 {
			t.Errorf("by %v, %d differ in the last bit", factor.high, differing)
		}
	}
	for n := range 23 {
		if ten, two := logarithmBy(log10E)(math.Pow10(n)), logarithmBy(log2E)(math.Ldexp(1, -n)); ten != float64(n) || two != float64(-n) {
			t.Errorf("powers of %d have the logarithms %v and %v", n, ten, two)
		}
	}
}
