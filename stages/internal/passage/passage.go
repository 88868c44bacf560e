// Package passage holds what the jobs spans and leaks have in common: a row's text and words, the rows that an
// earlier result has dropped, and the table with a row for each document.
package passage

import (
	"iter"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
)

// A Tokeniser cuts texts into words. It is for one goroutine, and what it returns is valid until the
// same method is next called.
type Tokeniser struct {
	splitter words.Splitter
	hasher   words.Hasher

	joined, normal []byte
	hashes         []uint64
}

// Text returns the text of a row, in which offsets count. Several columns, or the items of a list, are
// joined by newlines. A skipped row has none.
func (k *Tokeniser) Text(r *mapper.Row) []byte {
	if r.Status == record.Skipped {
		return nil
	}
	if len(r.Fields) == 1 && len(r.Fields[0].Items) == 0 {
		return r.Fields[0].Text
	}
	k.joined = corpus.AppendLines(k.joined[:0], r.Text)
	return k.joined
}

// Fields yields the pieces that Text joins.
func (k *Tokeniser) Fields(r *mapper.Row) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i < len(r.Fields) && r.Status != record.Skipped; i++ {
			if len(r.Fields[i].Text) > 0 && !yield(r.Fields[i].Text) {
				return
			}
			for _, item := range r.Fields[i].Items {
				if !yield(item) {
					return
				}
			}
		}
	}
}

// Normalise returns the words of a text, with a space after each.
func (k *Tokeniser) Normalise(text []byte) []byte {
	k.normal, _ = k.splitter.Append(k.normal[:0], text)
	return k.normal
}

// Hashes returns the hash of each word of a text.
func (k *Tokeniser) Hashes(text []byte) []uint64 {
	k.hashes = k.AppendHashes(k.hashes[:0], text)
	return k.hashes
}

// AppendHashes is Hashes with the caller's buffer.
func (k *Tokeniser) AppendHashes(dst []uint64, text []byte) []uint64 {
	normal := k.Normalise(text)
	return k.hasher.Append(dst, normal[:max(len(normal)-1, 0)])
}

// DigestGaps is that of [words.Splitter].
func (k *Tokeniser) DigestGaps(dst []uint8, text []byte) []uint8 {
	return k.splitter.DigestGaps(dst, text)
}

// Count returns the number of words in a text.
func (k *Tokeniser) Count(text []byte) int { return k.splitter.Count(text) }

// PieceBytes is about how much of a text is cut into words at once, as all the words of a long one would take much memory.
const PieceBytes = 64 << 10

// NewLocator returns a locator of words.
func (k *Tokeniser) NewLocator() *Locator {
	return &Locator{Count: k.Count, Cut: k.splitter.Locate, BreakAfter: words.BreakAfter}
}
