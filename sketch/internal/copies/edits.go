package copies

// Two similar texts agree in long runs, so their differences are found as a simple diff finds them: compare bytes
// until they differ, then look a little ahead in both for five words that agree again, and further only if there are
// none. The time goes with the size of the differences, and not with that of the texts.
//
// In repetitive text this may take up again at the wrong place, and report more edits than there are. Those do not
// make any word a text's own, since the words of needless edits stand on both sides and cancel.

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/words"
)

const (
	// agreeingWords is how many words in a row end an edit.
	agreeingWords = 5
	// firstLook is how many bytes are searched for those at first.
	firstLook = 96
	// Texts that differ in more bytes than this, in one place or in all, are no copies. That bounds the memory.
	mostEdited = 128 << 10
)

// An edit is the bytes from start to end of one text, where the other has other words or none.
type edit struct{ start, end int }

func (e edit) size() int { return e.end - e.start }

// A differ finds the edits between two texts, whose words have one space between them.
type differ struct {
	edits    [2][]edit // in pairs, of which one may be empty
	hasher   words.Hasher
	shingles [2][]uint64
	places   table
}

// diff fills in the edits, and reports whether it has found them all. It gives up past mostEdited, or when goOn, which
// may be nil, says so of the words of an edit.
func (d *differ) diff(texts [2][]byte, goOn func(edited [2][]byte) bool) bool {
	d.edits = [2][]edit{d.edits[0][:0], d.edits[1][:0]}
	var at [2]int
	edited := 0
	for {
		agreed := agreeingPrefix(texts[0][at[0]:], texts[1][at[1]:])
		at = [2]int{min(at[0]+agreed, len(texts[0])), min(at[1]+agreed, len(texts[1]))}
		rests := [2][]byte{texts[0][at[0]:], texts[1][at[1]:]}
		if len(rests[0])+len(rests[1]) == 0 {
			return true
		}
		skipped := d.resume(rests)
		if edited += skipped[0] + skipped[1]; edited > mostEdited {
			return false
		}
		for side := range at {
			d.edits[side] = append(d.edits[side], edit{at[side], at[side] + skipped[side]})
			at[side] += skipped[side]
		}
		if goOn != nil && !goOn([2][]byte{rests[0][:skipped[0]], rests[1][:skipped[1]]}) {
			return false
		}
	}
}

// agreeingPrefix returns the length of the whole words that both texts start with, with a space after each.
func agreeingPrefix(a, b []byte) int {
	const block = 256
	n, most := 0, min(len(a), len(b))
	for n+block <= most && bytes.Equal(a[n:n+block], b[n:n+block]) {
		n += block
	}
	for n+8 <= most && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += 8
	}
	for n < most && a[n] == b[n] {
		n++
	}
	endsWord := func(text []byte) bool { return n == len(text) || text[n] == ' ' }
	if n > 0 && endsWord(a) && endsWord(b) {
		return n + 1
	}
	return bytes.LastIndexByte(a[:n], ' ') + 1
}

// resume returns how many bytes of each text come before the two agree again.
func (d *differ) resume(texts [2][]byte) (skipped [2]int) {
	if first := [2]int{skipWords(texts[0], 1), skipWords(texts[1], 1)}; startAlike(texts[0][first[0]:], texts[1][first[1]:]) {
		return first // one word stands for another, as in most edits
	}
	for look := firstLook; look < 4*mostEdited && len(texts[0]) > 0 && len(texts[1]) > 0; look *= 3 {
		for side, text := range texts {
			if len(text) > look {
				text = text[:max(bytes.LastIndexByte(text[:look], ' '), 0)]
			}
			d.shingles[side] = d.hasher.Append(d.shingles[side][:0], text)
			if len(d.shingles[side]) < agreeingWords {
				d.shingles[side] = d.shingles[side][:0]
			}
			d.shingles[side] = kernel.Shingle(d.shingles[side], agreeingWords)
		}
		if places, found := d.nearestShared(); found && places != [2]int{} {
			return [2]int{skipWords(texts[0], places[0]), skipWords(texts[1], places[1])}
		}
		if len(texts[0]) <= look && len(texts[1]) <= look {
			break
		}
	}
	shared := agreeingSuffix(texts[0], texts[1])
	return [2]int{len(texts[0]) - shared, len(texts[1]) - shared}
}

// startAlike reports whether two texts plainly start with the same agreeingWords.
func startAlike(a, b []byte) bool {
	const size = 10 * agreeingWords
	return len(a) >= size && bytes.HasPrefix(b, a[:size]) && bytes.Count(a[:size], space) >= agreeingWords
}

// nearestShared returns the places of the shingle that both sides have with the fewest words before it.
func (d *differ) nearestShared() (places [2]int, found bool) {
	d.places.reset(len(d.shingles[1]))
	for j, shingle := range slices.Backward(d.shingles[1]) {
		*d.places.at(shingle) = int32(j + 1)
	}
	for i, shingle := range d.shingles[0] {
		if found && i >= places[0]+places[1] {
			break
		}
		if j := int(d.places.get(shingle)) - 1; j >= 0 && (!found || i+j < places[0]+places[1]) {
			places, found = [2]int{i, j}, true
		}
	}
	return places, found
}

// agreeingSuffix returns the length of the whole words that both texts end with.
func agreeingSuffix(a, b []byte) (length int) {
	startsWord := func(text []byte, n int) bool { return n == len(text) || text[len(text)-n-1] == ' ' }
	for n := 1; n <= min(len(a), len(b)) && a[len(a)-n] == b[len(b)-n]; n++ {
		if startsWord(a, n) && startsWord(b, n) {
			length = n
		}
	}
	return length
}

// skipWords returns where a text's word of that number starts, or its length if it has no such word.
func skipWords(text []byte, n int) (at int) {
	for ; n > 0; n-- {
		space := bytes.IndexByte(text[at:], ' ')
		if space < 0 {
			return len(text)
		}
		at += space + 1
	}
	return at
}

// startOfLast returns where the last n words of a text start.
func startOfLast(text []byte, n int) int {
	end := len(text)
	for ; n > 0 && end > 0; n-- {
		end = bytes.LastIndexByte(text[:end], ' ')
	}
	return min(end+1, len(text))
}

// A table maps well-mixed hashes to numbers, which are 0 at first. It is emptied far quicker than a map.
type table struct{ slots []slot }

type slot struct {
	hash   uint64
	number int32
	used   bool
}

// reset empties the table, and makes room for so many hashes.
func (t *table) reset(hashes int) {
	size := 1 << bits.Len(uint(hashes+hashes/2+1))
	t.slots = slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
}

func (t *table) find(hash uint64) *slot {
	mask := uint64(len(t.slots) - 1)
	at := hash & mask
	for t.slots[at].used && t.slots[at].hash != hash {
		at = (at + 1) & mask
	}
	return &t.slots[at]
}

func (t *table) get(hash uint64) int32 { return t.find(hash).number }

func (t *table) at(hash uint64) *int32 {
	s := t.find(hash)
	s.hash, s.used = hash, true
	return &s.number
}
