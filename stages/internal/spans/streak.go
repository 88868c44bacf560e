package spans

// Sorting every window would take twice the bytes of the text. Most need not be sorted: they stand in a stretch that is
// like no other, or that is all a copy of an earlier one. This file tells which, from about one record for 14 windows.
//
// A window's minimizer is the least hash among its phrases (Roberts and others, 2004). Equal windows have the same one,
// and so do most neighbours. A streak is some windows in a row that share their minimizer. Of the streaks with one minimizer,
//
//   - one that has the same text as enough earlier ones is a copy: each of its windows is an exact repeat;
//   - the others are open. If there are several, their windows are sorted. One that is alone has no repeat.
//
// That loses nothing. The earlier streaks stand in for a copy: they come first, and make up the count that --min-count
// asks for. Where a streak ends decides only how much is saved.

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	placeStage   = task.NewStage("place-streaks", placeTask)
	compareStage = task.NewStage("compare-streaks", compareTask)
	chooseStage  = task.NewStage("choose-windows", chooseTask)
)

const (
	// A streak has fewer windows than lengthBits can count, and no more than a window has words.
	lengthBits = 8
	// A streak is named by 40 bits of its minimizer and a digest of 80 bits. As there are so many fewer streaks than windows,
	// a false match is about as unlikely as between those. The first eight bytes are its key in a sort.
	minimizerBits = 40
	nameSize      = 15
	nameRest      = nameSize - 8
)

// Outside these bounds on --min-words, streaks are too short to save anything, or take too long to hash. Tests change them.
var leastStreakWords, mostStreakWords = 12, 4 << 10

func usesStreaks(s *result.SpansConfig) bool {
	return s.Unit == plan.UnitWindow && s.MinWords >= leastStreakWords && s.MinWords <= mostStreakWords
}

// phraseWords is the length of the phrases of a window. Longer ones are less often shared by chance, but make shorter streaks.
func phraseWords(window int) int { return min(window*5/11, 63) }

// writeStreaks writes a record for each piece of a text, and returns the number of its words. A record is the place of
// the piece's first window, and then the name and the length of each streak.
func (c *cutter) writeStreaks(out *shuffle.RecordWriter, number uint64, text []byte, scope uint64) (words int) {
	phrase := phraseWords(c.MinWords)
	for p := range c.pieces(text) {
		words = p.first + len(p.hashes)
		if len(p.hashes) < c.MinWords {
			continue
		}
		c.phrases = appendPhrases(c.phrases[:0], p.hashes, phrase)
		c.record = binary.BigEndian.AppendUint32(c.record[:0], uint32(p.first))
		eachStreak(c.phrases, c.MinWords-phrase+1, func(first, end int, minimizer uint64) {
			last := end + c.MinWords - 2
			digest := xxh3.Hash128(bytesOf(p.hashes[first : last+1]))
			digest.Lo += xxh3.Hash(p.gaps[first+1 : last+1])
			c.record = binary.BigEndian.AppendUint64(c.record, kernel.Mix(minimizer^scope)<<(64-minimizerBits)|digest.Hi>>minimizerBits)
			c.record = binary.BigEndian.AppendUint64(c.record, (digest.Lo+scope)<<lengthBits|uint64(end-first))
		})
		out.Add(number, c.record)
	}
	return words
}

// appendPhrases appends a hash of each run of so many words. It is a rolling hash, and need not be a strong one.
func appendPhrases(dst, hashes []uint64, length int) []uint64 {
	var hash uint64
	for _, entering := range hashes[:length] {
		hash = bits.RotateLeft64(hash, 1) ^ entering
	}
	dst = append(dst, hash)
	start := len(dst)
	dst = append(dst, hashes[length:]...)
	rest := dst[start:]
	for i, leaving := range hashes[:len(rest)] {
		hash = bits.RotateLeft64(hash, 1) ^ (rest[i] ^ bits.RotateLeft64(leaving, length))
		rest[i] = hash
	}
	return dst
}

func bytesOf(hashes []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(hashes))), 8*len(hashes))
}

// eachStreak calls do with the windows of each streak, where a window is so many phrases in a row.
func eachStreak(phrases []uint64, width int, do func(first, end int, minimizer uint64)) {
	windows := len(phrases) - width + 1
	at := lastLeast(phrases[:width])
	for first := 0; ; {
		least := phrases[at]
		end := first + 1
		for _, entering := range phrases[first+width : min(at+1, windows, first+1<<lengthBits-1)+width-1] {
			if entering < least {
				break
			}
			end++
		}
		do(first, end, least)
		if end == windows {
			return
		}
		first = end
		if at = first + width - 1; phrases[at] >= least {
			at = first + lastLeast(phrases[first:first+width])
		}
	}
}

// lastLeast returns the index of the least value. Taking the last of equal ones keeps streaks long in text that repeats itself.
func lastLeast(values []uint64) int {
	at := len(values) - 1
	even, odd := values[at], values[at] // two chains, as each step waits for the one before
	for i := 1; i <= at; i += 2 {
		even = min(even, values[i-1])
		odd = min(odd, values[i])
	}
	least := min(even, odd)
	for values[at] != least {
		at--
	}
	return at
}

// placeTask gives the streaks of some rows their positions, and sorts them by name and position.
// A streak's place is its position and its length, in as few bytes as the corpus needs.
func placeTask(_ *plan.Env, t *task.Task, c code) (task.None, error) {
	in := t.ReadRecords(streaksFile, t.Reserve(20))
	starts := t.ReadPairs(startsFile, t.Reserve(10))
	out := t.SortRecords(placedFile, t.Reserve(70))
	var value [nameRest + 8]byte
	placeSize := (c.PositionBits + lengthBits + 7) / 8
	for in.Next() {
		if !starts.Seek(in.Key) {
			continue
		}
		position := starts.Value + uint64(binary.BigEndian.Uint32(in.Value))
		for streak := range slices.Chunk(in.Value[4:], nameSize+1) {
			length := uint64(streak[nameSize])
			copy(value[:nameRest], streak[8:])
			binary.BigEndian.PutUint64(value[nameRest:], (position<<lengthBits|length)<<(64-8*placeSize))
			out.Add(binary.BigEndian.Uint64(streak), value[:nameRest+placeSize])
			position += length
		}
	}
	return task.None{}, nil
}

// minimizers is the space of the streaks' keys, cut between minimizers.
func minimizers(n int) []shuffle.Range {
	const digestMask = 1<<(64-minimizerBits) - 1
	ranges := task.Hashes(n)
	for i := 1; i < n; i++ {
		ranges[i].First &^= digestMask
		ranges[i-1].Last = ranges[i].First - 1
	}
	return ranges
}

// A verdict on a streak is its length, whether it is a copy, and if so the position of its original.
type verdict uint64

const isCopy verdict = 1 << lengthBits

func (v verdict) length() uint64   { return uint64(v % isCopy) }
func (v verdict) original() uint64 { return uint64(v >> (lengthBits + 1)) }

// compareTask writes a verdict for each streak that is a copy, or is open and not alone.
func compareTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(placedFile, t.Reserve(50))
	out := t.SortPairs(verdictsFile, t.Reserve(50))
	window, enough := width(env.Spans), env.Spans.MinCount
	if enough == 2 && env.Spans.Cut != plan.CutAll {
		enough = 1 // a window that follows an equal one is marked, however many more there are
	}
	var key, original, counted uint64
	var name [nameRest]byte
	var firstOpen shuffle.Pair
	var open, count int // streaks with the minimizer, and those with the name that do not overlap
	for in.Next() {
		var place uint64
		for _, b := range in.Value[nameRest:] {
			place = place<<8 | uint64(b)
		}
		position, length := place>>lengthBits, place%(1<<lengthBits)
		if (in.Key^key)>>(64-minimizerBits) != 0 {
			open = 0
		}
		switch {
		case open == 0 || in.Key != key || name != [nameRest]byte(in.Value):
			key = in.Key
			name = [nameRest]byte(in.Value)
			original = position
			counted = position
			count = 1
		case count >= enough && position >= original+window:
			out.Add(position, original<<(lengthBits+1)|uint64(isCopy)|length)
			continue
		case position >= counted+window:
			counted = position
			count++
		}
		open++
		if open == 1 {
			firstOpen = shuffle.Pair{Key: position, Value: length}
			continue
		}
		if open == 2 {
			out.Add(firstOpen.Key, firstOpen.Value)
		}
		out.Add(position, length)
	}
	return task.None{}, nil
}

// chooseTask marks the windows of copies, and lists those that are to be sorted. Both are written as stretches.
// The first window of a stretch of copies is sorted too, as a span may start there, and it may have stood before its original.
func chooseTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	verdicts := t.ReadPairs(verdictsFile, t.Reserve(40))
	document := newLocator(t, t.Reserve(10))
	marks := t.SortPairs(marksFile, t.Reserve(25))
	chosen := t.SortPairs(chosenFile, t.Reserve(25))
	var sorted span
	var copiesEnd uint64
	endSorted := func() {
		if sorted.end > 0 {
			chosen.Add(sorted.number, sorted.first<<32|sorted.end)
		}
	}
	endCopies := func() {
		if copiesEnd > 0 {
			marks.Add(copiesEnd-1, markEndsCopies)
		}
	}
	for verdicts.Next() {
		position, v := verdicts.Key, verdict(verdicts.Value)
		length := v.length()
		if v&isCopy != 0 {
			if position == copiesEnd {
				copiesEnd += length
				continue
			}
			endCopies()
			marks.Add(position, v.original()<<markBits|markStartsCopies)
			copiesEnd = position + length
			length = 1
		}
		document.moveTo(position)
		unit := position - document.start
		if sorted.end == 0 || sorted.number != document.owner.number() || sorted.end != unit {
			endSorted()
			sorted = span{number: document.owner.number(), first: unit}
		}
		sorted.end = unit + length
	}
	endSorted()
	endCopies()
	return task.None{}, nil
}
