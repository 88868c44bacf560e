package cut

// Unicode's rules take over ten nanoseconds for a byte, and nearly all bytes are far from any end of a sentence.
// So the rules are shown only the text around each mark that may be one: from the byte before it to the next ASCII letter.
// They look no further in either direction.

import (
	"iter"
	"math/bits"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/sentences"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// mayEndSentence has the first bytes of the characters that may.
var mayEndSentence = kernel.NewClasses([4]string{".!?\r\n" + wideStarts})

// wideStarts are the bytes that may start a character beyond ASCII.
var wideStarts = bytesFrom(0xc0, 0xff)

func bytesFrom(first, last int) string {
	var all []byte
	for c := first; c <= last; c++ {
		all = append(all, byte(c))
	}
	return string(all)
}

// placesOf yields the offset of each byte of a text that is in the first of some classes.
// It passes over most of those that follow a byte of the second.
func placesOf(text []byte, classes *kernel.Classes, blocks *[64]kernel.ClassBits) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := 0; start < len(text); start += 64 * len(blocks) {
			chunk := text[start:min(start+64*len(blocks), len(text))]
			kernel.Classify(blocks[:], chunk, classes)
			for i := range (len(chunk) + 63) / 64 {
				for found := blocks[i][0] &^ (blocks[i][1] << 1); found != 0; found &= found - 1 {
					if !yield(start + 64*i + bits.TrailingZeros64(found)) {
						return
					}
				}
			}
		}
	}
}

func isASCIILetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// isInnerStop reports whether a text starts with a full stop that plainly ends no sentence, as in "x.y" and "1.5".
func isInnerStop(text []byte) bool {
	return len(text) > 1 && text[0] == '.' && ('a' <= text[1] && text[1] <= 'z' || '0' <= text[1] && text[1] <= '9')
}

// sentenceStarts yields the offset of each sentence of a text but the first, by the rules of annex 29.
func (c *Cutter) sentenceStarts(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		letter := 0 // up to which the rules have seen the text
		for mark := range placesOf(text, mayEndSentence, &c.classBits) {
			if mark < letter || isInnerStop(text[mark:]) {
				continue
			}
			start := max(mark-1, 0)
			for letter = mark + 1; letter < len(text) && !isASCIILetter(text[letter]); {
				letter++
			}
			// A few bytes more, lest a character that is cut short be taken for the end of the text.
			around := sentences.FromBytes(text[start:min(letter+utf8.UTFMax, len(text))])
			for around.Next() && start+around.End() <= min(letter, len(text)-1) {
				if !yield(start + around.End()) {
					return
				}
			}
		}
	}
}
