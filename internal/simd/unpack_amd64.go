package simd

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each function here does as much of its job as fills whole vectors, and returns how much that was.

// widestInLane is the widest number that a 32-bit lane covers wherever it starts in a byte.
const widestInLane = 25

// lanePlan brings eight packed numbers into eight lanes. The upper half of the vector is loaded
// from the byte where the fifth starts.
type lanePlan struct {
	bytes  [32]uint8
	shifts [8]uint32
}

var lanePlans = func() (plans [widestInLane + 1]lanePlan) {
	for width := range plans {
		for lane := range 8 {
			bit := lane*width - lane/4*8*(width/2)
			plans[width].shifts[lane] = uint32(bit % 8)
			for i := range 4 {
				plans[width].bytes[4*lane+i] = uint8(bit/8 + i)
			}
		}
	}
	return plans
}()

func unpackVectors[T Unsigned](dst []T, p Packed) int {
	const loaded = 32 // bytes that a group may read, from its first
	if !cpu.X86.HasAVX2 || p.Width > widestInLane || p.Width == 0 || p.Step > math.MaxUint32 || len(p.Data) < loaded || len(dst) < 8 {
		return 0
	}
	groups := min(len(dst)/8, (len(p.Data)-loaded)/p.Width+1)
	unpackAVX2(unsafe.Pointer(&dst[0]), &p.Data[0], groups, p.Width, &lanePlans[p.Width], p.Base, p.Step, int(unsafe.Sizeof(dst[0])))
	return 8 * groups
}

func maxVectors(values []uint32) (most uint32, done int) {
	if done = len(values) &^ 15; !cpu.X86.HasAVX2 || done == 0 {
		return 0, 0
	}
	return maxAVX2(&values[0], done), done
}

func divideVectors(dst []float64, src []uint64, divisor float64) int {
	done := len(src) &^ 3
	if !cpu.X86.HasAVX2 || done == 0 {
		return 0
	}
	divideAVX2(&dst[0], &src[0], done, divisor)
	return done
}

func surveyVectors(values []int64) (least, most int64, changes, done int) {
	least, most = values[0], values[0]
	count := (len(values) - 1) &^ 7
	if !cpu.X86.HasAVX2 || count == 0 {
		return least, most, 0, 1
	}
	var lanes struct {
		least, most [8]int64
		repeats     [4]int64
	}
	surveyAVX2(&values[0], count, unsafe.Pointer(&lanes))
	changes = count
	for _, repeats := range lanes.repeats {
		changes -= int(repeats)
	}
	for i := range lanes.least {
		least, most = min(least, lanes.least[i]), max(most, lanes.most[i])
	}
	return least, most, changes, count + 1
}

//go:noescape
func unpackAVX2(dst unsafe.Pointer, src *byte, groups, width int, plan *lanePlan, base, step uint64, size int)

//go:noescape
func maxAVX2(values *uint32, count int) uint32

//go:noescape
func divideAVX2(dst *float64, src *uint64, count int, divisor float64)

//go:noescape
func surveyAVX2(values *int64, count int, lanes unsafe.Pointer)
