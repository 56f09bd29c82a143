//go:build !amd64

package simd

func unpackVectors[T Unsigned]([]T, Packed) int { return 0 }

func maxVectors([]uint32) (most uint32, done int) { return 0, 0 }

func divideVectors([]float64, []uint64, float64) int { return 0 }

func surveyVectors(values []int64) (least, most int64, changes, done int) {
	return values[0], values[0], 0, 1
}
