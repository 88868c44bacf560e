package leaks

// A table holds the words of a batch of items end to end, and finds an item by its anchors: phrases of which a
// document must have one in order to hold it.
//
// An item's passage and its question are two entries, and either is a leak. An entry is judged by its telling words,
// those that are part of some phrase which is not stock. One with enough of them may stand in a document with changes,
// and each of its phrases that is not stock is an anchor. Any other must stand there whole, and its anchor is its end,
// since items differ least in how they start. One that could stand there by chance needs more: see aligner.isMeant.

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	// phraseWords is the length of a phrase.
	phraseWords = 4
	// evidence is the least number of telling words that make a leak of part of an item.
	evidence = 10
	// A whole item is no chance if it has leastWhole words, of which leastTelling are telling, or else longStock words.
	leastWhole, leastTelling, longStock = 10, 7, 13
	// maxRepeats is how many of one item's repeats of a phrase are anchors.
	maxRepeats = 4

	// The memory that a table takes for a word, and for an item beside its name.
	wordCost = 24
	itemCost = 64
)

// wholeAnchors are the lengths of the anchors of items that must stand whole. Each costs a look at every word.
var wholeAnchors = []int{13, 8, phraseWords, 3, 2, 1}

// An entry is the passage or the question of an item, in a table.
type entry struct {
	number     uint64
	name       []byte
	start, end uint32 // of its words
	telling    uint32
	anchor     uint32 // the length of its anchors; zero if it is not looked for
	whole      bool
	isShort    bool // it may stand in a document by chance

	isDense    bool // see item
	hasPassage bool
	choices    []byte
}

type wordFlags uint8

const (
	startsStock wordFlags = 1 << iota
	isTelling
	startsAnchor
)

type table struct {
	entries []entry
	// filters has the anchors of each length, and spares most looks at the slots. That of a rare length stays in the cache.
	filters map[uint32]filter

	// For each word.
	words  []uint32
	owners []uint32
	flags  []wordFlags
	next   []uint32 // the chain of the anchors in a slot; places are counted from 1

	slots []uint32

	scratch []uint32 // for building the table
}

const phraseBase = 0x9e3779b97f4a7c15

// sumPhrase is a polynomial, so that a probe can roll it along a document.
func sumPhrase(words []uint32) (sum uint64) {
	for _, word := range words {
		sum = (sum + uint64(word)) * phraseBase
	}
	return sum
}

func hashPhrase(words []uint32) uint64 { return kernel.Mix(sumPhrase(words)) }

// appendPhrases appends the hash of each phrase of some words.
func appendPhrases(dst []uint64, words []uint32) []uint64 {
	if len(words) < phraseWords {
		return dst
	}
	leaving := leavingFactor(phraseWords)
	sum := sumPhrase(words[:phraseWords-1])
	for at, word := range words[phraseWords-1:] {
		sum = (sum + uint64(word)) * phraseBase
		dst = append(dst, kernel.Mix(sum))
		sum -= uint64(words[at]) * leaving
	}
	return dst
}

// leavingFactor returns the factor that a word has reached when it leaves the sum of a phrase of some length.
func leavingFactor(length int) uint64 {
	factor := uint64(1)
	for range length {
		factor *= phraseBase
	}
	return factor
}

// loadTable reads a batch of the task's items. With an ngram, every run of so many words is an anchor.
func loadTable(t *task.Task, batch shuffle.Range, ngram, memory int) (*table, error) {
	x := new(table)
	count := 0
	items := t.Shuffler().Records(task.Runs(t, itemsFile), batch, memory)
	for items.Next() {
		it := decodeItem(items.Value)
		name := slices.Clone(it.name)
		add := func(e entry, words []byte) {
			e.number, e.name, e.isDense = items.Key, name, it.isDense
			e.start = uint32(count)
			count += len(words) / 4
			e.end = uint32(count)
			x.entries = append(x.entries, e)
		}
		if len(it.passage) > 0 {
			add(entry{}, it.passage)
		}
		add(entry{hasPassage: len(it.passage) > 0, choices: slices.Clone(it.choices)}, it.question)
	}
	x.words = make([]uint32, 0, count)
	x.owners = make([]uint32, 0, count)
	x.flags = make([]wordFlags, count)
	x.next = make([]uint32, count)
	x.slots = make([]uint32, 1<<bits.Len(uint(count/2+1)))
	again := t.Shuffler().Records(task.Runs(t, itemsFile), batch, memory)
	for again.Next() {
		it := decodeItem(again.Value)
		x.words = appendStored(appendStored(x.words, it.passage), it.question)
	}
	for i, e := range x.entries {
		for range e.end - e.start {
			x.owners = append(x.owners, uint32(i))
		}
	}
	if err := cmp.Or(items.Err(), again.Err()); err != nil {
		return nil, err
	}
	stock := t.Shuffler().Pairs(task.Runs(t, stockFile), shuffle.All(), memory)
	x.markStock(stock)
	for i := range x.entries {
		x.anchor(&x.entries[i], ngram)
	}
	x.fillFilters()
	return x, stock.Err()
}

// markStock marks the words at which a stock phrase starts. It borrows the slots to find them.
func (x *table) markStock(stock *shuffle.PairCursor) {
	mask := uint64(len(x.slots) - 1)
	for _, e := range x.entries {
		for at := e.start; at+phraseWords <= e.end; at++ {
			slot := &x.slots[hashPhrase(x.words[at:at+phraseWords])&mask]
			x.next[at], *slot = *slot, at+1
		}
	}
	for phrase := range stock.Keys() {
		for place := x.slots[phrase&mask]; place != 0; place = x.next[place-1] {
			if hashPhrase(x.words[place-1:][:phraseWords]) == phrase {
				x.flags[place-1] |= startsStock
			}
		}
	}
	clear(x.slots)
}

// anchor decides how an item is to be found, and enters its anchors.
func (x *table) anchor(e *entry, ngram int) {
	length := int(e.end - e.start)
	x.markTelling(e)
	switch {
	case length == 0:
		return
	case ngram > 0 && length >= ngram:
		e.anchor = uint32(ngram)
	case ngram == 0 && e.weigh(e.telling) > evidence:
		e.anchor = uint32(anchorLength(x.words[e.start:e.end], &x.scratch))
	default:
		e.whole = true
		e.isShort = ngram == 0 && e.mayBeChance()
		e.anchor = uint32(wholeAnchors[slices.IndexFunc(wholeAnchors, func(n int) bool { return n <= length })])
	}
	if e.whole {
		x.addAnchor(e, e.end-e.anchor)
		return
	}
	for at := e.start; at+e.anchor <= e.end; at++ {
		if x.flags[at]&startsStock == 0 {
			x.addAnchor(e, at)
		}
	}
}

// weigh returns how much some of an entry's words count. Two characters of Chinese say about as much as a word of English.
func (e *entry) weigh(words uint32) uint32 {
	if e.isDense {
		return words / 2
	}
	return words
}

// mayBeChance reports whether a page that has all of an entry's words in a row may yet have nothing to do with it.
func (e *entry) mayBeChance() bool {
	length := e.weigh(e.end - e.start)
	isAllOfItem := !e.hasPassage && len(e.choices) == 0
	isTelling := length >= leastWhole && e.weigh(e.telling) >= leastTelling
	return !isTelling && (length < longStock || !isAllOfItem)
}

func (x *table) markTelling(e *entry) {
	flags := x.flags[e.start:e.end]
	length := min(phraseWords, len(flags))
	for at := 0; at+length <= len(flags) && length > 0; at++ {
		if flags[at]&startsStock != 0 {
			continue
		}
		for i := at; i < at+length; i++ {
			if flags[i]&isTelling == 0 {
				flags[i] |= isTelling
				e.telling++
			}
		}
	}
}

func (x *table) addAnchor(e *entry, at uint32) {
	phrase := x.words[at : at+e.anchor]
	sum := sumPhrase(phrase)
	slot := x.slot(sum)
	repeats := 0
	for place := *slot; place > e.start; place = x.next[place-1] {
		if slices.Equal(x.words[place-1:][:e.anchor], phrase) {
			repeats++
		}
	}
	if repeats < maxRepeats {
		x.next[at], *slot = *slot, at+1
		x.flags[at] |= startsAnchor
	}
}

func (x *table) slot(sum uint64) *uint32 { return &x.slots[sum>>32&uint64(len(x.slots)-1)] }

// fillFilters enters each anchor in the filter for its length.
func (x *table) fillFilters() {
	const bytesForAnchor, leastBytes = 3, 16 << 10
	counts := map[uint32]int64{}
	for _, e := range x.entries {
		if e.whole {
			counts[e.anchor]++
		} else if e.anchor > 0 {
			counts[e.anchor] += int64(e.end - e.start)
		}
	}
	x.filters = map[uint32]filter{}
	for length, count := range counts {
		x.filters[length] = newFilter(max(count*bytesForAnchor, leastBytes))
	}
	for _, e := range x.entries {
		anchors := x.filters[e.anchor]
		for at := e.start; at < e.end; at++ {
			if x.flags[at]&startsAnchor != 0 {
				anchors.add(sumPhrase(x.words[at : at+e.anchor]))
			}
		}
	}
}
