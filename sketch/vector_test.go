package sketch

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func vectorScheme(t testing.TB, c Config) *Scheme {
	t.Helper()
	c.Features = VectorFeatures
	scheme, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	return scheme
}

func sketchVector(t testing.TB, s *Sketcher, numbers []float64) Document {
	t.Helper()
	d, err := s.Sketch([]Field{{Numbers: numbers}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return Document{Features: slices.Clone(d.Features), Keys: slices.Clone(d.Keys)}
}

func innerProduct(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// vectorsAt returns two vectors with a cosine, of which so many numbers are not zero.
func vectorsAt(random *rand.Rand, cosine float64, dimension, filled int) (a, b []float64) {
	a, b = make([]float64, dimension), make([]float64, dimension)
	for _, i := range random.Perm(dimension)[:filled] {
		a[i], b[i] = random.NormFloat64(), random.NormFloat64()
	}
	along := innerProduct(a, b) / innerProduct(a, a)
	for i := range b {
		b[i] -= along * a[i]
	}
	away := math.Sqrt((1 - cosine*cosine) * innerProduct(a, a) / innerProduct(b, b))
	for i := range b {
		b[i] = cosine*a[i] + away*b[i]
	}
	return a, b
}

func TestVectorsAreFoundAsOftenAsTheCurveSays(t *testing.T) {
	const pairs = 3000
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		threshold, recall float64
		dimension, filled int
	}{
		{0.9, 0.99, 384, 384}, {0.8, 0.99, 768, 768}, {0.95, 0.99, 1536, 1536}, {0.99, 0.99, 100, 100},
		{0.9, 0.99, 3, 3}, {0.9, 0.99, 1024, 4}, {0.9, 0.7, 384, 384}, {0.6, 0.9, 16, 16},
	} {
		scheme := vectorScheme(t, Config{Threshold: c.threshold, Recall: c.recall})
		sketcher, verifier := scheme.NewSketcher(), scheme.NewVerifier()
		found := 0.0
		for range pairs {
			x, y := vectorsAt(random, c.threshold+1e-6, c.dimension, c.filled)
			a, b := sketchVector(t, sketcher, x), sketchVector(t, sketcher, y)
			verifier.Hold(verifier.Expand(a.Features))
			_, passes := verifier.Against(verifier.Expand(b.Features))
			shares := false
			for band, key := range a.Keys {
				shares = shares || key == b.Keys[band]
			}
			if passes && shares {
				found++
			}
		}
		want := scheme.Recall(c.threshold)
		if noise := 3 * math.Sqrt(want*(1-want)/pairs); want < c.recall || found/pairs < want-noise || found/pairs > want+2*noise {
			t.Errorf("%+v: the curve says %.4f, and %.4f are found", c, want, found/pairs)
		}
	}
}

func TestTheCosineIsExactAtAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	sketcher := vectorScheme(t, Config{}).NewSketcher()
	exactProduct := func(a, b []float64) *big.Float {
		sum := new(big.Float).SetPrec(1000)
		for i := range a {
			sum.Add(sum, big.NewFloat(float64(float32(a[i]))*float64(float32(b[i]))))
		}
		return sum
	}
	for _, scale := range []float64{1, 0x1p-120, 0x1p120} {
		for _, dimension := range []int{2, 15, 16, 17, 384, 513} {
			x, y := vectorsAt(random, 0.93, dimension, dimension)
			plain := sketchVector(t, sketcher, y)
			for i := range y {
				y[i] *= scale
			}
			a, b := sketchVector(t, sketcher, x), sketchVector(t, sketcher, y)
			lengths := new(big.Float).Mul(exactProduct(x, x), exactProduct(y, y))
			want, _ := new(big.Float).Quo(exactProduct(x, y), lengths.Sqrt(lengths)).Float64()
			if got := Cosine(a.Features, b.Features); math.Abs(got-want) > 1e-14 || Cosine(b.Features, b.Features) != 1 {
				t.Errorf("%d numbers times %v have the cosine %v, not %v", dimension, scale, got, want)
			}
			if SignatureOf(b.Features) != SignatureOf(plain.Features) {
				t.Errorf("%d numbers times %v have another signature", dimension, scale)
			}
		}
	}
}

// Indexes store these bytes and keys, so they must never change.
func TestVectorFeaturesAndKeysAreGolden(t *testing.T) {
	var got []string
	for _, c := range []struct {
		threshold float64
		dimension int
	}{{0, 384}, {0.8, 7}, {0.95, 1536}} {
		numbers := make([]float64, c.dimension)
		for i := range numbers {
			numbers[i] = float64(i*i%101-50) / 7
		}
		scheme := vectorScheme(t, Config{Threshold: c.threshold})
		d, _ := scheme.NewSketcher().Sketch([]Field{{Text: []byte("Sow the basil.")}, {Numbers: numbers}}, []byte("=garden"))
		keys, _ := binary.Append(nil, binary.LittleEndian, d.Keys)
		config := scheme.Config()
		got = append(got, fmt.Sprintf("%d %d %d %x %x", config.Bands, config.Rows, config.mostDiffering(), xxh3.Hash(d.Features), xxh3.Hash(keys)))
	}
	want := []string{
		"233 20 97 2dbe73dd97afcf88 a52bdf1776298f7",
		"244 14 131 9ea7fd0df46fdcb5 cef2fbb50dfd6b9c",
		"243 29 72 45f9feef207f56ca 397c864bb5ec5fcd",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestOddVectors(t *testing.T) {
	sketcher := vectorScheme(t, Config{Dimension: 3}).NewSketcher()
	for _, numbers := range [][]float64{nil, {0, 0, 0}, {1e-60, 0, 0}} {
		if d := sketchVector(t, sketcher, numbers); len(d.Features)+len(d.Keys) > 0 {
			t.Errorf("%v has features", numbers)
		}
	}
	for want, field := range map[string]Field{
		"has 2 numbers, but the others have 3": {Numbers: []float64{1, 2}},
		"number 2 of the vector is NaN":        {Numbers: []float64{1, math.NaN(), 0}},
		"number 3 of the vector is -Inf":       {Numbers: []float64{1, 0, math.Inf(-1)}},
		"number 1 of the vector is 1e+60":      {Numbers: []float64{1e60, 0, 0}},
		"other than numbers":                   {Items: [][]byte{[]byte("a")}},
	} {
		if _, err := sketcher.Sketch([]Field{field}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAVectorIsSketchedAndComparedWithoutAllocating(t *testing.T) {
	scheme := vectorScheme(t, Config{})
	sketcher, verifier := scheme.NewSketcher(), scheme.NewVerifier()
	numbers, _ := vectorsAt(rand.New(rand.NewPCG(3, 3)), 1, 384, 384)
	fields := []Field{{Text: []byte("Sow the basil.")}, {Numbers: numbers}}
	if allocations := testing.AllocsPerRun(10, func() {
		d, _ := sketcher.Sketch(fields, nil)
		set := verifier.Expand(d.Features)
		verifier.Hold(set)
		verifier.Against(set)
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
