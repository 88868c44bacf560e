package words

import (
	"bytes"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// wordChunk is how much text is hashed at once, so that offsets stay in the cache.
const wordChunk = 4 << 10

// A Hasher is for one goroutine. Its zero value is ready to use.
type Hasher struct {
	edges [1 + wordChunk + kernel.Slack]uint32
}

// Append appends the hash of each of some words, which have one space between them.
func (h *Hasher) Append(dst []uint64, text []byte) []uint64 {
	if len(text) > 64*wordChunk { // so that it grows only once
		dst = slices.Grow(dst, bytes.Count(text, []byte{' '})+1)
	}
	h.edges[0] = math.MaxUint32
	for len(text) > 0 {
		n := kernel.Spaces(h.edges[1:], text[:min(len(text), wordChunk)])
		if n == 0 || len(text) <= wordChunk {
			// The text ends in this chunk, or one word outruns it.
			end := len(text)
			if n == 0 {
				word, _, _ := bytes.Cut(text, []byte{' '})
				end = len(word)
			}
			n++
			h.edges[n] = uint32(end)
		}
		dst = slices.Grow(dst, n)[:len(dst)+n]
		kernel.HashWords(dst[len(dst)-n:], text, h.edges[:])
		text = text[min(int(h.edges[n])+1, len(text)):]
	}
	return dst
}
