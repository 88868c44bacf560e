package kernel

// The kernels for vectors of floats. Every tier makes the same additions in the same order, and each product is exact.
// So all give the same bits, whether or not a processor fuses a multiplication with an addition.

// FloatLanes is the multiple of floats that these kernels work on.
const FloatLanes = 16

// Dot returns the inner product of two vectors, whose length is a multiple of FloatLanes.
func Dot(a, b []float32) (sum float64) {
	if len(a) == 0 {
		return 0
	}
	sums := best.dot(a, b[:len(a)])
	for i := range FloatLanes / 2 {
		sum += sums[i] + sums[i+FloatLanes/2]
	}
	return sum
}

// Rotate multiplies each value by its sign, 1 or -1, and then applies the Walsh-Hadamard transform. That keeps all angles
// between vectors. The length must be a power of two, and at least twice FloatLanes.
func Rotate(values, signs []float32) { best.rotate(values, signs[:len(values)]) }

// dotGo returns a sum for each lane. The product of two float32 values fits in a float64.
func dotGo(a, b []float32) (sums [FloatLanes]float64) {
	for ; len(a) >= FloatLanes; a, b = a[FloatLanes:], b[FloatLanes:] {
		x, y := (*[FloatLanes]float32)(a), (*[FloatLanes]float32)(b)
		for i := range sums {
			sums[i] += float64(x[i]) * float64(y[i])
		}
	}
	return sums
}

func rotateGo(values, signs []float32) {
	for i := range values {
		values[i] *= signs[i]
	}
	for half := 1; half < len(values); half *= 2 {
		for block := values; len(block) > 0; block = block[2*half:] {
			low, high := block[:half], block[half:][:half]
			for i, x := range low {
				low[i], high[i] = x+high[i], x-high[i]
			}
		}
	}
}
