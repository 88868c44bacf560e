package feature

import (
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

func TestCharactersAreShingledAcrossChunks(t *testing.T) {
	long := []rune(strings.Repeat("plain words and 漢字, é ", 300))
	for _, width := range []int{1, 5, 64} {
		for length := 1; length < len(long); length += 1 + length/500 {
			var tokens []uint64
			for _, r := range long[:length] {
				tokens = append(tokens, kernel.Mix(kernel.Golden+uint64(r)))
			}
			if got := shingleChars(nil, []byte(string(long[:length])), width); !slices.Equal(got, kernel.Shingle(tokens, width)) {
				t.Fatalf("%d characters at width %d have other shingles than in one piece", length, width)
			}
		}
	}
}
