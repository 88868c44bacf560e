package markup

// A page has a tag every few dozen bytes, and nearly all of those only separate words. To read their attributes costs
// a mispredicted branch at each. So a vector kernel finds the angle brackets of a window of the page, and arithmetic
// on its bits shows which tags are plain: sure to end at the next ">", and without a role. Those are passed over
// unread. Whatever is in doubt is left to the rest of the package, so this file changes only the time.

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

const (
	windowSize = 4 << 10
	// shortText is how many bytes are copied at once, whatever the length of a text. A window ends so far from the page's end.
	shortText = 32
)

var (
	punctuation = kernel.NewClasses([4]string{"<>", "&", `"`, "'"})
	attributes  = kernel.NewClasses([4]string{"= \t\n\r\f", "oO", "lL", "eE"})
)

// A window is some bytes of a page, with the places of their angle brackets.
type window struct {
	page     []byte   // from the window's start to the page's end
	brackets []uint16 // those that have not been passed
	// These have a bit for each bracket that may be within quotes or follow a role, and for each that follows an "&".
	doubtful, escaped [windowSize / 64]uint64

	classes [2][windowSize / 64]kernel.ClassBits
	places  [windowSize + 8]uint16
}

// open moves the window to the start of what is left of a page.
func (w *window) open(page []byte) {
	blocks := min(max(len(page)-shortText, 0), windowSize) / 64
	kernel.Classify(w.classes[0][:], page[:64*blocks], punctuation)
	kernel.Classify(w.classes[1][:], page[:64*blocks], attributes)
	var inDouble, inSingle, afterRole, afterAmpersand uint64 // carries, from one block to the next
	var lastGaps, lastO, lastOL uint64
	for i := range blocks {
		first, second := &w.classes[0][i], &w.classes[1][i]
		brackets, ampersands, double, single := first[0], first[1], first[2], first[3]
		gaps, o, l, e := second[0], second[1], second[2], second[3]
		ol := following(o, lastO) & l
		roles := following(ol, lastOL) & e
		mayOpen := following(gaps, lastGaps) // any other quote can only close a value
		lastGaps, lastO, lastOL = gaps, o, ol

		var doubleReaches, singleReaches, roleReaches uint64
		doubleReaches, inDouble = reach(double&mayOpen, brackets|double&^mayOpen, inDouble)
		singleReaches, inSingle = reach(single&mayOpen, brackets|single&^mayOpen, inSingle)
		roleReaches, afterRole = reach(roles, brackets, afterRole)
		w.doubtful[i] = doubleReaches | singleReaches | roleReaches
		w.escaped[i], afterAmpersand = reach(ampersands, brackets, afterAmpersand)
	}
	w.page = page
	w.brackets = w.listBrackets(blocks)
}

// following returns the bytes that follow some, given those of the block before too.
func following(these, before uint64) uint64 { return these<<1 | before>>63 }

// reach has the bit of the first stop after each start, and perhaps bits that are no stops. An addition carries a
// start through all that is no stop.
func reach(starts, stops, carry uint64) (reached, carryOut uint64) {
	return bits.Add64(^stops, starts, carry)
}

// listBrackets takes eight at a time, as a loop that ended at a block's last bracket would mostly be mispredicted.
func (w *window) listBrackets(blocks int) []uint16 {
	n := 0
	for i := range blocks {
		brackets, start := w.classes[0][i][0], uint16(64*i)
		take := func() uint16 {
			place := start + uint16(bits.TrailingZeros64(brackets))
			brackets &= brackets - 1
			return place
		}
		at := n
		n += bits.OnesCount64(brackets)
		for ; at < n; at += 8 {
			to := (*[8]uint16)(w.places[at:])
			to[0], to[1], to[2], to[3] = take(), take(), take(), take()
			to[4], to[5], to[6], to[7] = take(), take(), take(), take()
		}
	}
	return w.places[:n]
}

func has(set *[windowSize / 64]uint64, place int) bool {
	return set[place/64%len(set)]>>(place&63)&1 != 0
}

// An initials is the first two letters of a name, in five bits each. Any other character is 0.
type initials uint16

var alphabet = func() (numbers [256]initials) {
	for i := range initials(26) {
		numbers['a'+i], numbers['A'+i] = i+1, i+1
	}
	return numbers
}()

func initialsOf(first, second byte) initials {
	return (alphabet[first]<<5 | alphabet[second]) % (1 << 10)
}

func (n name) initials() initials {
	n <<= bits.LeadingZeros64(uint64(n)) / 8 * 8
	return initialsOf(byte(n>>56), byte(n>>48))
}

// noteNames says which tags must be read, by their initials.
func (s *Scanner) noteNames() {
	clear(s.mustRead[:])
	for noLetter := range 1 << 5 {
		s.mustRead[noLetter] = true
	}
	note := func(names ...name) {
		for _, n := range names {
			s.mustRead[n.initials()] = true
		}
	}
	note(nameScript, nameStyle, nameIframe, nameNoembed, nameNoframes, nameTitle, nameTextarea)
	switch {
	case s.depth > 0:
		note(s.skipping)
	case s.maySkip:
		note(nameNav, nameHeader, nameFooter)
	}
	if s.Links && s.depth == 0 {
		note(nameA, nameArea, nameImg)
	}
}

// takePlain takes texts and the plain tags that end them, until it meets anything else or the piece is full.
func (s *Scanner) takePlain() {
	w := &s.window
	at := len(w.page) - len(s.rest)
	for len(w.brackets) > 0 && int(w.brackets[0]) < at {
		w.brackets = w.brackets[1:]
	}
	if len(w.brackets) < 2 {
		w.open(s.rest)
		at = 0
	}
	plain := w.brackets[:w.countPlain(&s.mustRead)]
	if s.depth == 0 {
		plain = plain[:s.addTexts(at, plain)]
	}
	if len(plain) > 0 {
		s.rest = w.page[plain[len(plain)-1]+1:]
		w.brackets = w.brackets[len(plain):]
	}
}

// countPlain returns how many of the next brackets are those of plain tags.
func (w *window) countPlain(mustRead *[1 << 10]bool) (n int) {
	page, brackets := w.page, w.brackets
	for ; n+1 < len(brackets); n += 2 {
		start, end := int(brackets[n]), int(brackets[n+1])
		opening := binary.LittleEndian.Uint32(page[start : start+4])
		letters := opening >> 8
		if byte(letters) == '/' {
			letters >>= 8
		}
		if byte(opening) != '<' || page[end] != '>' || has(&w.doubtful, end) || mustRead[initialsOf(byte(letters), byte(letters>>8))] {
			break
		}
	}
	return n
}

// addTexts adds the text before each of some tags, of which the first starts at a place in the window. It
// returns how many brackets it has passed when the piece is full.
func (s *Scanner) addTexts(at int, brackets []uint16) (n int) {
	page, text := s.window.page, slices.Grow(s.text, windowSize+shortText)
	for ; n+1 < len(brackets) && len(text) < pieceSize; n += 2 {
		end := int(brackets[n])
		switch size := end - at; {
		case has(&s.window.escaped, end) && size > 0:
			text = append(s.appendUnescaped(text, page[at:end], false), ' ')
			text = slices.Grow(text, windowSize+shortText)
		case size < shortText:
			short := [shortText]byte(page[at : at+shortText])
			to := (*[shortText]byte)(text[len(text) : len(text)+shortText])
			*to = short
			to[size] = ' '
			text = text[:len(text)+size+min(size, 1)] // an empty text gets no space
		default:
			text = append(append(text, page[at:end]...), ' ')
		}
		at = int(brackets[n+1]) + 1
	}
	s.text = text
	return n
}
