package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// floats returns values of many magnitudes, whose sums depend on their order, and some zeros.
func floats(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(math.Ldexp(random.NormFloat64(), random.IntN(40)-20)) * float32(min(random.IntN(8), 1))
	}
	return values
}

func signsOf(random *rand.Rand, n int) []float32 {
	signs := make([]float32, n)
	for i := range signs {
		signs[i] = float32(2*random.IntN(2) - 1)
	}
	return signs
}

func TestEveryTierGivesTheSameFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sameBits := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
	for _, tier := range tiers {
		for n := FloatLanes; n < 1000; n += FloatLanes {
			a, b := floats(random, n), floats(random, n)
			if got, want := tier.dot(a, b), dotGo(a, b); got != want {
				t.Fatalf("%s sums %d products to %v, not %v", tier.name, n, got, want)
			}
		}
		for n := 2 * FloatLanes; n <= 4096; n *= 2 {
			for _, filled := range []int{0, 1, n} {
				got, signs := append(floats(random, filled), make([]float32, n-filled)...), signsOf(random, n)
				want := slices.Clone(got)
				tier.rotate(got, signs)
				rotateGo(want, signs)
				if !slices.EqualFunc(got, want, sameBits) {
					t.Fatalf("%s rotates %d values otherwise", tier.name, n)
				}
			}
		}
	}
}

func TestRotateIsTheHadamardMatrix(t *testing.T) {
	const n = 64
	signs := signsOf(rand.New(rand.NewPCG(3, 4)), n)
	for column := range uint(n) {
		values := make([]float32, n)
		values[column] = 1
		Rotate(values, signs)
		for row, got := range values {
			if want := signs[column] * float32(1-2*(bits.OnesCount(uint(row)&column)%2)); got != want {
				t.Fatalf("row %d of column %d is %v", row, column, got)
			}
		}
		if square := Dot(values, values); square != n {
			t.Fatalf("column %d has the squared length %v", column, square)
		}
	}
}
