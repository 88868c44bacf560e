package unsnap

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

// mixed returns literals and repeats of every length and distance.
func mixed(random *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		length, back := 1+random.IntN(1<<random.IntN(10)), 1+random.IntN(1<<random.IntN(18))
		for range length {
			if back > len(data) {
				data = append(data, byte(random.Uint32()))
			} else {
				data = append(data, data[len(data)-back])
			}
		}
	}
	return data[:size]
}

// compare checks that Decode does as the library, and writes nothing past dst.
func compare(t *testing.T, block []byte) {
	size, err := snappy.DecodedLen(block)
	if err != nil || size > 1<<20 {
		return
	}
	want, wantErr := snappy.Decode(nil, block)
	got := make([]byte, size+128)
	if _, err = Decode(got[:size], block); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got[:size], want) {
		t.Fatalf("a block of %d bytes decodes otherwise than in the library: %v, want %v", len(block), err, wantErr)
	}
	if bytes.Count(got[size:], []byte{0}) != 128 {
		t.Fatal("bytes past the end were written")
	}
}

func TestWholeAndDamagedBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		block := snappy.Encode(nil, mixed(random, random.IntN(1<<random.IntN(19))))
		compare(t, block)
		compare(t, block[:random.IntN(len(block))])
		for range 5 {
			block[random.IntN(len(block))] = byte(random.Uint32())
			compare(t, block)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(snappy.Encode(nil, mixed(rand.New(rand.NewPCG(3, 4)), 3000)))
	f.Fuzz(compare)
}
