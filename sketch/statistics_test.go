package sketch

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// A population yields seeded pairs of sets with a known similarity.
type population struct {
	union, common int
	nested        bool // one set holds the other
	pairs         int
}

func (p population) similarity() float64 { return float64(p.common) / float64(p.union) }

func (p population) each(scheme *Scheme, visit func(a, b Document)) {
	random, s := rand.New(rand.NewPCG(uint64(p.union), uint64(p.common))), scheme.NewSketcher()
	split := (p.union - p.common) / 2
	if p.nested {
		split = 0
	}
	// Sets are made in their stored form, eight bytes to a hash.
	features := make([]byte, 8*p.union)
	for range p.pairs {
		for i := range p.union {
			binary.LittleEndian.PutUint64(features[8*i:], random.Uint64())
		}
		a, b := Document{Features: features[:8*(split+p.common)]}, Document{Features: features[8*split:]}
		a.Keys = append(a.Keys, s.Keys(a.Features, nil)...)
		b.Keys = s.Keys(b.Features, nil)
		visit(a, b)
	}
}

func eachSketch(t *testing.T, check func(t *testing.T, config Config)) {
	configs := []Config{{Sketch: "fast"}, {Sketch: "oph"}, {Sketch: "bottom-k"}, {Sketch: "mod-m"}}
	for _, selector := range selectors {
		configs = append(configs, Config{Sketch: "minhash", Selector: selector})
	}
	for _, config := range configs {
		config.Features = "set"
		t.Run(config.Sketch+config.Selector, func(t *testing.T) {
			t.Parallel()
			check(t, config)
		})
	}
}

// checkUnbiased allows the mean of the estimates four standard errors.
func checkUnbiased(t *testing.T, config Config, p population) {
	config.Verify, config.Threshold = "estimate", p.similarity()
	scheme := mustNew(t, config)
	v, sum := scheme.NewVerifier(), 0.0
	p.each(scheme, func(a, b Document) {
		estimate, _ := verify(t, v, a, b)
		sum += estimate
	})
	pairs := float64(p.pairs)
	if mean := sum / pairs; math.Abs(mean-p.similarity()) > 4*scheme.config.standardError(p.similarity(), p.union)/math.Sqrt(pairs) {
		t.Errorf("%d bits, %+v: mean estimate %.4f", config.Bits, p, mean)
	}
}

func TestEstimatesAreUnbiased(t *testing.T) {
	eachSketch(t, func(t *testing.T, config Config) {
		config.Samples, config.Bands = 64, 1
		for _, p := range []population{{20, 12, false, 1000}, {20, 6, true, 1000}, {2000, 1200, false, 100}} {
			checkUnbiased(t, config, p)
			if config.Sketch == "fast" || config.Sketch == "oph" && p.common > 6 {
				for _, bits := range []int{2, 8} {
					few := config
					few.Samples, few.Bits = 256, bits
					checkUnbiased(t, few, p)
				}
			}
		}
	})
}

func TestTwoBitEstimates(t *testing.T) {
	v := mustNew(t, Config{Verify: "estimate", Bits: 2, Samples: 128}).NewVerifier()
	v.Hold(make([]uint64, 4))
	for matches := range 129 {
		other := make([]uint64, 4)
		for i := matches; i < 128; i++ {
			other[i/32] |= uint64(1+i%3) << (i % 32 * 2)
		}
		if got, _ := v.Against(other); got != max(0, float64(matches-32)/96) {
			t.Errorf("%d matches estimate %v", matches, got)
		}
	}
}

func checkFound(t *testing.T, config Config, p population, formula func(*Scheme, float64) float64) {
	scheme, found := mustNew(t, config), 0
	needed := scheme.MinSharedKeys()
	p.each(scheme, func(a, b Document) {
		if sharedKeys(a, b) >= needed {
			found++
		}
	})
	if got, want := float64(found)/float64(p.pairs), formula(scheme, p.similarity()); math.Abs(got-want) > 0.05 {
		t.Errorf("%+v: found %.3f, want %.3f", p, got, want)
	}
}

func TestPairsFoundFollowTheCurve(t *testing.T) {
	eachSketch(t, func(t *testing.T, config Config) {
		small, large := population{20, 10, false, 3000}, population{2000, 1000, false, 600}
		switch config.Sketch {
		case "bottom-k": // the bound is met when one set holds the other
			config.Bands, small.nested, large.nested = 2, true, true
		case "mod-m":
			config.Bands, config.Modulus = 1, 400
			checkFound(t, config, small, (*Scheme).Recall)
			// A long pair is found by any shared multiple of the modulus.
			large.common = 200
			checkFound(t, config, large, func(*Scheme, float64) float64 { return 1 - math.Pow(1-1.0/400, 200) })
			return
		default:
			config.Bands, config.Rows = 20, 5
		}
		checkFound(t, config, small, (*Scheme).Recall)
		checkFound(t, config, large, (*Scheme).Recall)
	})
}

func TestMinMatchesFollowTheCurve(t *testing.T) {
	for _, config := range []Config{{Preset: "altavista"}, {Preset: "bing"}, {Bands: 30, Rows: 8, MinMatches: 5}} {
		config.Features = "set"
		for _, p := range []population{{20, 19, false, 2000}, {20, 16, false, 2000}, {2000, 1900, false, 600}, {2000, 1600, false, 600}} {
			checkFound(t, config, p, (*Scheme).Recall)
		}
	}
}

func TestShortTextsFollowTheCurve(t *testing.T) {
	const pairs = 1000
	scheme := mustNew(t, Config{})
	s := scheme.NewSketcher()
	for _, words := range [][2]int{{5, 6}, {6, 7}, {8, 9}, {10, 14}, {17, 24}, {20, 30}} {
		found := 0
		for pair := range pairs {
			prefix := fmt.Sprint("p", pair, "w")
			if sharedKeys(sketched(t, s, text(numbered(prefix, words[0]))), sketched(t, s, text(numbered(prefix, words[1])))) > 0 {
				found++
			}
		}
		if got, want := float64(found)/pairs, scheme.Recall(float64(words[0]-4)/float64(words[1]-4)); math.Abs(got-want) > 0.05 {
			t.Errorf("%v words: found %.3f, want %.3f", words, got, want)
		}
	}
}

func TestWeightedSamplingIsUnbiasedAtAnyScale(t *testing.T) {
	scheme := mustNew(t, Config{Features: "weighted", Verify: "estimate", Bands: 20, Rows: 5})
	s, v, random := scheme.NewSketcher(), scheme.NewVerifier(), rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ features, pairs int }{{1, 1000}, {20, 1000}, {2000, 40}} {
		var bias, surplus float64
		for pair := range c.pairs {
			scale, keys := math.Pow(10, float64(random.IntN(41)-20)), numbered(fmt.Sprint(pair, "k"), c.features)
			p, q := list(keys), list(keys)
			for range c.features {
				p.Numbers, q.Numbers = append(p.Numbers, scale*random.Float64()), append(q.Numbers, scale*random.Float64())
			}
			a, b := sketched(t, s, p), sketched(t, s, q)
			exact := scheme.Compare(a.Features, b.Features).Jaccard
			estimate, _ := verify(t, v, a, b)
			bias += estimate - exact
			surplus += float64(min(sharedKeys(a, b), 1)) - scheme.Recall(exact)
		}
		pairs := float64(c.pairs)
		if math.Abs(bias) > 4*0.05*math.Sqrt(pairs) || math.Abs(surplus) > 3*0.5*math.Sqrt(pairs) {
			t.Errorf("%d features: estimates are off by %.4f and the share found by %.3f", c.features, bias/pairs, surplus/pairs)
		}
	}
}
