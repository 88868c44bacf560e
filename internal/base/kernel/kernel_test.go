package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// eachTier runs check on many seeded inputs for every tier of this CPU. Each
// check compares with a definition simpler than the plain Go kernel.
func eachTier(t *testing.T, check func(t *testing.T, random *rand.Rand)) {
	defer func() { best = tiers[0] }()
	for _, best = range tiers {
		t.Run(best.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 2000 {
				check(t, random)
			}
		})
	}
}

func randomHashes(random *rand.Rand, n int) []uint64 {
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	return hashes
}

// cutShort leaves some of a text, or none, between its length and its capacity.
func cutShort(random *rand.Rand, text []byte) []byte {
	return text[:len(text)-random.IntN(2)*random.IntN(min(len(text), 70)+1)]
}

func TestFold(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		src := make([]byte, random.IntN(300))
		for i := range src {
			src[i] = byte(random.IntN(128))
			if random.IntN(200) == 0 {
				src[i] |= 0x80
			}
		}
		src = cutShort(random, src)
		startsInWord := random.IntN(2) == 0
		var want []byte
		ascii := 0
		for inWord := startsInWord; ascii < len(src) && src[ascii] < 0x80; ascii++ {
			c := bytes.ToLower(src[ascii : ascii+1])[0]
			isWord := 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
			if isWord {
				want = append(want, c)
			} else if inWord {
				want = append(want, ' ')
			}
			inWord = isWord
		}
		dst := make([]byte, len(src)+Slack)
		if written, read := Fold(dst, src, startsInWord); read != ascii || !bytes.Equal(dst[:written], want) {
			t.Fatalf("Fold(%q) read %d and wrote %q, want %d and %q", src, read, dst[:written], ascii, want)
		}
	})
}

func TestClassify(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		data := make([]byte, 120+random.IntN(300))
		for i := range data {
			data[i] = byte(random.IntN(256))
		}
		members, text := [4]string{string(data[:1]), string(data[1:20]), string(data[10:60]), string(data[60:120])}, cutShort(random, data[120:])
		want := make([]ClassBits, (len(text)+63)/64)
		for i, c := range text {
			for class := range members {
				if strings.IndexByte(members[class], c) >= 0 {
					want[i/64][class] |= 1 << (i % 64)
				}
			}
		}
		got := slices.Repeat([]ClassBits{{1, 2, 3, 4}}, len(want))
		if Classify(got, text, NewClasses(members)); !slices.Equal(got, want) {
			t.Fatalf("Classify(%q, %q) = %x, want %x", text, members, got, want)
		}
	})
}

func TestSpacesAndHashWords(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		text, wordLength := make([]byte, random.IntN(900)), 1+random.IntN(24)
		for i := range text {
			text[i] = byte(33 + random.IntN(223))
			if random.IntN(wordLength) == 0 {
				text[i] = ' '
			}
		}
		text = cutShort(random, text)
		var want []uint64
		for word := range bytes.SplitSeq(text, []byte{' '}) {
			want = append(want, HashWord(word))
		}
		edges := make([]uint32, 1+len(text)+Slack)
		got := make([]uint64, Spaces(edges[1:], text)+1)
		edges[0], edges[len(got)] = math.MaxUint32, uint32(len(text))
		HashWords(got, text, edges)
		if !slices.Equal(got, want) {
			t.Fatalf("words of %q hash to %x, want %x", text, got, want)
		}
	})
}

func TestShingle(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		tokens, width := randomHashes(random, 1+random.IntN(100)), 1+random.IntN(64)
		var want []uint64
		for i := range max(len(tokens)-width+1, 1) {
			run := slices.Clone(tokens[i:min(i+width, len(tokens))])
			shingleGo(run, len(run))
			want = append(want, run[0])
		}
		if got := Shingle(tokens, width); !slices.Equal(got, want) {
			t.Fatalf("width %d: got %x, want %x", width, got, want)
		}
	})
}

func TestSift(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		hashes := randomHashes(random, 1+random.IntN(100))
		limit := []uint32{0, Empty, random.Uint32(), uint32(hashes[0])}[random.IntN(4)]
		want := slices.DeleteFunc(slices.Clone(hashes), func(h uint64) bool { return uint32(h) >= limit })
		if got := Sift(make([]uint64, len(hashes)), hashes, limit); !slices.Equal(got, want) {
			t.Fatalf("below %x: got %x, want %x", limit, got, want)
		}
	})
}

func TestFill(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		hashes, n := randomHashes(random, random.IntN(40)), Lanes*random.IntN(11)
		samples, multipliers, want := make([]uint32, n), make([]uint32, n), make([]uint32, n)
		for i := range samples {
			samples[i], multipliers[i] = random.Uint32(), random.Uint32()|1
			want[i] = samples[i]
			if random.IntN(2) == 0 {
				samples[i], want[i] = Empty, Empty
				for _, h := range hashes {
					want[i] = min(want[i], uint32(h|1)*multipliers[i])
				}
			}
		}
		Fill(samples, multipliers, hashes)
		if !slices.Equal(samples, want) {
			t.Fatalf("got %x, want %x", samples, want)
		}
	})
}

func TestBand(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		seeds, factors, scope := randomHashes(random, 1+random.IntN(40)), randomHashes(random, 1+random.IntN(9)), random.Uint64()
		signature, want := make([]uint32, len(seeds)*len(factors)), slices.Clone(seeds)
		for i := range signature {
			signature[i] = random.Uint32()
			want[i%len(seeds)] += uint64(signature[i]) * factors[i/len(seeds)]
		}
		for i, sum := range want {
			want[i] = Mix(sum + scope)
		}
		keys := make([]uint64, len(seeds))
		Band(keys, seeds, signature, factors, scope)
		if !slices.Equal(keys, want) {
			t.Fatalf("got %x, want %x", keys, want)
		}
	})
}

func TestFirstNear(t *testing.T) {
	eachTier(t, func(t *testing.T, random *rand.Rand) {
		probe, most := Bitmap(randomHashes(random, 8)), random.IntN(513)
		bitmaps := make([]Bitmap, random.IntN(20))
		want := len(bitmaps)
		for i := range bitmaps {
			distance := []int{most, most + 1, most + 1, 512, 512, random.IntN(513)}[random.IntN(6)]
			distance = min(distance, 512)
			bitmaps[i] = probe
			for _, bit := range random.Perm(512)[:distance] {
				bitmaps[i][bit/64] ^= 1 << (bit % 64)
			}
			if distance <= most {
				want = min(want, i)
			}
		}
		if got := FirstNear(bitmaps, &probe, most); got != want {
			t.Fatalf("within %d bits: got %d, want %d", most, got, want)
		}
		pairs := make([]Pair, len(bitmaps))
		for i := range pairs {
			pairs[i] = Pair{uint32(len(bitmaps)), uint32(len(bitmaps))}
			pairs[i][random.IntN(2)] = uint32(i)
		}
		if got := FirstNearPair(append(bitmaps, probe), pairs, most); got != want {
			t.Fatalf("pairs within %d bits: got %d, want %d", most, got, want)
		}
	})
}
