package leaks

// A document is compared with an item only around the anchors that it has. Each is extended to a match: as many
// words in a row as agree. A chain of matches makes one occurrence, whose share is that of the item's telling
// words which they cover. A chain may be interrupted, or its parts reordered, but not both at one place: else
// a page with a small vocabulary would be found to hold any item, in scraps.

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/record"
)

// A match is some words in a row that a document and an item have in common.
type match struct {
	entry      uint32
	start, end int // in the document
	place      int // of its first word in the table
}

// An occurrence is the words of a document from start up to end, in which an item stands.
type occurrence struct {
	entry      *entry
	start, end int
	share      float64
}

func (o *occurrence) isVerbatim() bool {
	return o.share == 1 && o.end-o.start == int(o.entry.end-o.entry.start)
}

// An aligner finds the items of a table in one document at a time.
type aligner struct {
	*table
	minShare float64 // zero if any anchor is a leak

	document []uint32
	ends     []int // of its fields or turns, in words
	matches  []match
	chain    []match
	covered  []bool // of the current item's words
	found    []occurrence

	candidates [512]candidate
	touched    uint32 // keeps the compiler from dropping the loads that only fill the cache
}

// align returns the occurrences in a document, by item. They are valid until the next call.
func (a *aligner) align(document []uint32, ends []int) []occurrence {
	a.ends = ends
	a.document = document
	a.matches = a.matches[:0]
	for length, anchors := range a.filters {
		a.findMatches(int(length), anchors)
	}
	slices.SortFunc(a.matches, func(x, y match) int {
		return cmp.Or(cmp.Compare(x.entry, y.entry), cmp.Compare(x.start, y.start), cmp.Compare(x.place, y.place))
	})
	a.found = a.found[:0]
	for i, m := range a.matches {
		e := &a.entries[m.entry]
		if last := a.overlapping(e, m.start); last == nil || !last.isVerbatim() {
			a.judge(e, a.chainFrom(e, a.matches[i:]))
		}
	}
	return a.found
}

// maxGap is how many words may interrupt an item in all, and a quarter of its length more.
const maxGap = 32

// chainFrom returns the first of some matches, with those of the others that continue it.
func (a *aligner) chainFrom(e *entry, matches []match) []match {
	length := int(e.end - e.start)
	limit := matches[0].start + length + maxGap + length/4
	a.chain = append(a.chain[:0], matches[0])
	for _, m := range matches[1:] {
		last := a.chain[len(a.chain)-1]
		if e.whole || m.entry != last.entry || m.start > limit {
			break
		}
		inOrder := m.place > last.place
		adjacent := m.start <= last.end+maxEdit
		if m.end > last.end && m.end <= limit && (inOrder || adjacent) {
			a.chain = append(a.chain, m)
		}
	}
	return a.chain
}

// overlapping returns the last occurrence found, if it is of an item and reaches past a word of the document.
func (a *aligner) overlapping(e *entry, at int) *occurrence {
	if len(a.found) == 0 {
		return nil
	}
	last := &a.found[len(a.found)-1]
	if last.entry != e || last.end <= at {
		return nil
	}
	return last
}

// add adds an occurrence. Of two that overlap, it keeps the one with more of the item, or else the shorter.
func (a *aligner) add(o occurrence) {
	last := a.overlapping(o.entry, o.start)
	switch {
	case last == nil:
		a.found = append(a.found, o)
	case a.minShare == 0: // every run of words is a leak in itself
		last.end = max(last.end, o.end)
		last.share = max(last.share, o.share)
	case o.share > last.share, o.share == last.share && o.end-o.start < last.end-last.start:
		*last = o
	}
}

// A candidate is a place of the document at which an anchor may start.
type candidate struct {
	at    int
	sum   uint64
	place uint32 // of the anchor in the table, counted from 1
}

// findMatches rolls a hash of so many words along the document, and extends the anchors that it finds. A large table
// is not in the processor's cache, so each step is taken for many candidates, whose loads then wait side by side.
func (a *aligner) findMatches(length int, anchors filter) {
	for at := 0; at+length <= len(a.document); at += len(a.candidates) {
		candidates := a.passFilter(at, min(at+len(a.candidates), len(a.document)-length+1), length, anchors)
		for i := range candidates {
			candidates[i].place = *a.slot(candidates[i].sum)
		}
		for len(candidates) > 0 {
			candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.place == 0 })
			for _, c := range candidates {
				a.touched += a.words[c.place-1] + a.next[c.place-1]
			}
			for i, c := range candidates {
				a.extend(c.at, int(c.place-1), length)
				candidates[i].place = a.next[c.place-1]
			}
		}
	}
}

// passFilter returns the places from first up to end whose phrases of some length a filter lets through.
func (a *aligner) passFilter(first, end, length int, anchors filter) []candidate {
	leaving := leavingFactor(length)
	words := a.document[first : end+length-1]
	sum, n := sumPhrase(words[:length-1]), 0
	for i, entering := range words[length-1:] {
		sum = (sum + uint64(entering)) * phraseBase
		if anchors.has(sum) {
			a.candidates[n] = candidate{at: first + i, sum: sum}
			n++
		}
		sum -= uint64(words[i]) * leaving
	}
	return a.candidates[:n]
}

// extend adds the match around an anchor, if the document has that, and has not had the one just before it.
func (a *aligner) extend(at, place, length int) {
	if !slices.Equal(a.document[at:at+length], a.words[place:min(place+length, len(a.words))]) {
		return
	}
	owner := a.owners[place]
	e := &a.entries[owner]
	if int(e.anchor) != length {
		return
	}
	agrees := func(offset int) bool { return a.agree(e, at+offset, place+offset) }
	if agrees(-1) && a.flags[place-1]&startsAnchor != 0 {
		return
	}
	first, end := 0, length
	for agrees(first - 1) {
		first--
	}
	for agrees(end) {
		end++
	}
	if !e.whole || end-first == int(e.end-e.start) && (!e.isShort || a.isMeant(e, at+first, at+end)) {
		a.matches = append(a.matches, match{owner, at + first, at + end, place + first})
	}
}

// isMeant reports whether a short entry, which stands in the document from start up to end, does so by more than chance.
// It does if it is nearly all of a field or a turn, or if its choices follow it.
func (a *aligner) isMeant(e *entry, start, end int) bool {
	field, _ := slices.BinarySearch(a.ends, end)
	length := a.ends[field]
	if field > 0 {
		length -= a.ends[field-1]
	}
	isOwnField := 2*length <= 3*(end-start)
	return isOwnField && (e.telling > 0 || !e.hasPassage) || a.choicesFollow(e, end)
}

// wordsAtChoice is how many words may stand beside each choice, such as "Option B".
const wordsAtChoice = 3

// choicesFollow reports whether enough of an entry's choices stand right after a word of the document, in any order.
func (a *aligner) choicesFollow(e *entry, at int) bool {
	choices, reach := 0, 0
	for f := record.Fields(e.choices); len(f) > 0; choices++ {
		reach += len(f.Field())/4 + wordsAtChoice
	}
	after := a.document[at:min(at+reach, len(a.document))]
	found := 0
	for f := record.Fields(e.choices); len(f) > 0; {
		if hasWords(after, f.Field()) {
			found++
		}
	}
	return found >= 2 && float64(found) >= a.minShare*float64(choices)
}

// hasWords reports whether a document has some stored words in a row.
func hasWords(document []uint32, stored []byte) bool {
	length := len(stored) / 4
	for start := 0; start+length <= len(document) && length > 0; start++ {
		agreeing := 0
		for agreeing < length && document[start+agreeing] == binary.LittleEndian.Uint32(stored[4*agreeing:]) {
			agreeing++
		}
		if agreeing == length {
			return true
		}
	}
	return false
}

// agree reports whether a word of the document is the word of an item at a place. Either may be out of range.
func (a *aligner) agree(e *entry, at, place int) bool {
	return at >= 0 && at < len(a.document) && place >= int(e.start) && place < int(e.end) && a.document[at] == a.words[place]
}

// judge adds the occurrence that some matches make, if it is a leak.
func (a *aligner) judge(e *entry, matches []match) {
	o := occurrence{entry: e, start: matches[0].start, end: matches[0].end, share: 1}
	if e.whole {
		a.add(o)
		return
	}
	matched := 0
	for _, m := range matches {
		matched += m.end - m.start
	}
	if float64(matched*mostGain) < a.minShare*float64(e.telling) {
		return
	}
	a.covered = append(a.covered[:0], make([]bool, e.end-e.start)...)
	telling := 0
	cover := func(at, place int) {
		covered := &a.covered[place-int(e.start)]
		if *covered && a.minShare > 0 { // the text around an item may well use its phrases again
			return
		}
		o.start = min(o.start, at)
		o.end = max(o.end, at+1)
		if !*covered && a.flags[place]&isTelling != 0 {
			telling++
		}
		*covered = true
	}
	for _, m := range matches {
		for i := range m.end - m.start {
			cover(m.start+i, m.place+i)
		}
		if a.minShare > 0 {
			a.follow(e, m.start, m.place, -1, cover)
			a.follow(e, m.end-1, m.place+m.end-1-m.start, 1, cover)
		}
	}
	o.share = float64(telling) / float64(e.telling)
	if a.minShare == 0 || o.share >= a.minShare && telling >= evidence {
		a.add(o)
	}
}

const (
	// mostGain is how many times as many words as its matches have an occurrence is thought able to cover.
	mostGain = 4
	// maxEdit is how many words in a row may be changed, added or missing for follow to go on.
	maxEdit = 3
)

// follow goes on from a pair of words that agree, in a direction, over small edits. It covers the words
// between those, which are too few in a row to have an anchor, and stops where they are enough.
func (a *aligner) follow(e *entry, at, place, step int, cover func(at, place int)) {
	for inARow := 0; inARow <= phraseWords; inARow++ {
		skipped, skippedOfItem, ok := a.resume(e, at+step, place+step, step)
		if !ok {
			return
		}
		if skipped+skippedOfItem > 0 {
			inARow = 0
		}
		at += step * (1 + skipped)
		place += step * (1 + skippedOfItem)
		cover(at, place)
	}
}

// resume returns the fewest words to skip in the document and the item until they agree again. Unless those
// are equally many, two words must agree, since one often would by chance.
func (a *aligner) resume(e *entry, at, place, step int) (skipped, skippedOfItem int, ok bool) {
	for total := 0; total <= 2*maxEdit; total++ {
		for skipped = max(total-maxEdit, 0); skipped <= min(total, maxEdit); skipped++ {
			skippedOfItem = total - skipped
			x, y := at+step*skipped, place+step*skippedOfItem
			if a.agree(e, x, y) && (skipped == skippedOfItem || a.agree(e, x+step, y+step)) {
				return skipped, skippedOfItem, true
			}
		}
	}
	return 0, 0, false
}
