package words

// These are the rules for which characters between two words carry meaning. Markup and typography use many of the same
// characters, so those count only where they look like arithmetic. An index stores what they find, so they are part
// of its format.

import (
	"slices"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

const (
	mostSymbols = 16 // bytes that are noted of one gap
	longestGap  = 64 // bytes that are looked at on each side of a symbol
	ruleLength  = 4  // so many of one character draw a line
)

// What is known of the words around a gap. An operand is a number, or a single letter.
const (
	startsText = 1 << iota
	afterLetter
	afterDigit
	afterOperand
	beforeDigit
	beforeOperand
)

// A knownGap is a short gap that has been seen before, as nearly all have.
type knownGap struct {
	key     uint64 // its bytes, and what is around it
	symbols []byte
}

// symbolsOfGap returns the symbols of the gap that has text[at], and where that gap ends. It does not look before from.
func (s *Splitter) symbolsOfGap(text []byte, from, at int) (symbols []byte, end int) {
	start, end := s.findGap(text, max(from, at-longestGap), at)
	around := wordsAround(text, start, end)
	if end-start >= 8 {
		s.symbols = s.readGap(s.symbols[:0], text[start:end], around)
		return s.symbols, end
	}
	key := uint64(1)<<6 | uint64(around)
	for _, c := range text[start:end] {
		key = key<<8 | uint64(c)
	}
	known := &s.knownGaps[key*kernel.Golden>>56]
	if known.key != key {
		*known = knownGap{key, s.readGap(known.symbols[:0], text[start:end], around)}
	}
	return known.symbols, end
}

func (s *Splitter) findGap(text []byte, from, at int) (start, end int) {
	for start = at; start > from; {
		r, size := rune(text[start-1]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeLastRune(text[from:start])
		}
		if s.properties.of(r)&classMask != separator {
			break
		}
		start -= size
	}
	for end = at; end < min(len(text), at+longestGap); {
		r, size := rune(text[end]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[end:])
		}
		if s.properties.of(r)&classMask != separator && end > at {
			break
		}
		end += size
	}
	return start, end
}

func wordsAround(text []byte, start, end int) (around uint8) {
	switch {
	case start == 0:
		around = startsText
	case isDigitAt(text, start-1):
		around = afterDigit | afterOperand
	case isDigitAt(text, start-2): // as in 5x
		around = afterOperand
	case isLetterAt(text, start-1) && !isInWordAt(text, start-2):
		around = afterLetter | afterOperand
	}
	switch {
	case isDigitAt(text, end):
		around |= beforeDigit | beforeOperand
	case isLetterAt(text, end) && !isInWordAt(text, end+1):
		around |= beforeOperand
	}
	return around
}

// readGap appends the symbols of a gap.
func (s *Splitter) readGap(dst, text []byte, around uint8) []byte {
	s.gap = gap{s.gap.characters[:0], around}
	for _, r := range string(text) {
		s.gap.characters = append(s.gap.characters, plainCharacter(r))
	}
	return s.gap.appendSymbols(dst)
}

// plainSymbol returns the usual spelling of a symbol beyond ASCII, or 0 for any other character.
func plainSymbol(r rune) rune {
	switch {
	case r < 0x100:
		switch r {
		case '×':
			return '*'
		case '÷':
			return '/'
		case '¢', '£', '¥', '¬', '°', '±':
			return r
		}
	case '‐' <= r && r <= '―', r == '−':
		return '-'
	case r == '＄', r == '％', r == '＋', '＜' <= r && r <= '＞':
		return r - '＄' + '$'
	case '₠' <= r && r <= '₿' && r != '₨', // currencies, but for one that stands for letters
		'∀' <= r && r <= '⋿',         // mathematics
		0x2600 <= r && r <= 0x2757,   // signs such as ☹, ★ and ✓
		0x1f300 <= r && r <= 0x1faff: // emoji
		return r
	}
	return 0
}

// A gap is the characters between two words.
type gap struct {
	characters []rune
	around     uint8
}

func (g *gap) is(fact uint8) bool { return g.around&fact != 0 }

// plainCharacter returns a character of a gap as the rules see it.
func plainCharacter(r rune) rune {
	switch {
	case r == '\t' || r == '\r' || r == '\u00a0':
		return ' '
	case r < utf8.RuneSelf:
		return r
	case plainSymbol(r) != 0:
		return plainSymbol(r)
	}
	return '"' // which is of no account
}

func isDigitAt(text []byte, i int) bool { return uint(i) < uint(len(text)) && text[i]-'0' < 10 }

func isLetterAt(text []byte, i int) bool { return uint(i) < uint(len(text)) && text[i]|0x20-'a' < 26 }

func isInWordAt(text []byte, i int) bool {
	const firstLatin, lastLatin = 0xc3, 0xc9 // the first bytes of letters with accents
	hasAccent := func(i int) bool { return uint(i) < uint(len(text)) && firstLatin <= text[i] && text[i] <= lastLatin }
	return isDigitAt(text, i) || isLetterAt(text, i) || hasAccent(i) || hasAccent(i-1)
}

// appendSymbols appends the characters of the gap that carry meaning. Brackets do so only beside others that do.
func (g *gap) appendSymbols(dst []byte) []byte {
	startsLine := g.is(startsText)
	for start, end := 0, 0; start < len(g.characters) && len(dst) < mostSymbols; start = end {
		c := g.characters[start]
		for end < len(g.characters) && g.characters[end] == c {
			end++
		}
		if c == ' ' || c == '\n' {
			startsLine = startsLine || c == '\n'
			continue
		}
		for range g.meaningful(start, end, startsLine) {
			dst = utf8.AppendRune(dst, c)
		}
		startsLine = false
	}
	if !slices.ContainsFunc(dst, func(c byte) bool { return c != '(' && c != ')' }) {
		return dst[:0]
	}
	return dst
}

// meaningful returns how many of a run of one character carry meaning.
func (g *gap) meaningful(start, end int, startsLine bool) int {
	const word = 0 // stands for the words on either side of the gap
	before, after := rune(word), rune(word)
	if start > 0 {
		before = g.characters[start-1]
	}
	if end < len(g.characters) {
		after = g.characters[end]
	}
	spaceBefore, spaceAfter := before == ' ' || before == '\n', after == ' ' || after == '\n'
	betweenOperands := g.is(afterOperand) && g.is(beforeOperand)
	isInfix := !startsLine && spaceBefore == spaceAfter
	n, counts := end-start, false
	switch c := g.characters[start]; c {
	case '=', '%', '^', '$':
		counts = true
	case '+':
		counts = !startsLine || !spaceAfter // else it is the bullet of a list
	case '-':
		isMinus := n == 1 && after == word && g.is(beforeDigit) && (before != word || startsLine)
		counts = isMinus || isInfix && betweenOperands || after == '='
		n = 1 // a dash may be typed as two hyphens
	case '*', '/', '<', '>':
		hasOperands := betweenOperands || spaceBefore && g.is(afterDigit|beforeDigit)
		counts = isInfix && hasOperands && n <= 2 || after == '=' || before == '='
	case '!':
		counts = after == '='
	case '#':
		counts = before == word && g.is(afterLetter)
	case '(', ')':
		counts = betweenOperands
	default:
		counts = c >= utf8.RuneSelf
	}
	if !counts || end-start >= ruleLength && g.characters[start] < utf8.RuneSelf {
		return 0
	}
	return min(n, mostSymbols/utf8.UTFMax+1)
}
