package words

// These are the rules for which symbols carry meaning. Markup and typography use many of the same characters, so those
// count only where they look like arithmetic. An index stores what they find, so they are part of its format.

import (
	"strings"
	"unicode/utf8"
)

// ruleLength is how many of one character draw a line.
const ruleLength = 4

// A run is one character of a text, perhaps repeated.
type run struct {
	text       []byte
	start, end int
	character  rune // as plainSymbol spells it
	count      int
}

// appendMeaning appends the symbols that the character at some place stands for, if any, and returns where they end.
func appendMeaning(dst, text []byte, at int) (symbols []byte, end int) {
	var r run // a literal would be built apart, and copying it would wait for those stores
	r.text, r.start, r.end, r.character, r.count = text, at, at+1, rune(text[at]), 1
	if r.character >= utf8.RuneSelf {
		character, size := utf8.DecodeRune(text[at:])
		r.character, r.end = plainSymbol(character), at+size
	} else {
		for r.at(r.end) == text[at] {
			r.end++
		}
		r.count = r.end - at
	}
	if r.count >= ruleLength || r.at(at-1) == text[at] || !r.carriesMeaning() {
		return dst, r.end
	}
	if r.character == '=' {
		return r.appendComparison(dst)
	}
	if r.character == '-' {
		r.count = 1 // a dash may be typed as two hyphens
	}
	if r.at(r.skipSpace(r.start-1, -1)) == ')' {
		dst = append(dst, ')')
	}
	for range r.count {
		dst = utf8.AppendRune(dst, r.character)
	}
	if r.at(r.skipSpace(r.end, 1)) == '(' {
		dst = append(dst, '(')
	}
	return dst, r.end
}

func (r *run) carriesMeaning() bool {
	switch r.character {
	case 0:
		return false
	case '#':
		return r.isSingleLetter(r.start-1, -1) && !isInWordAt(r.text, r.end) // as in C#
	case '&', '|':
		return r.count == 2 // one alone is more often a word, or the border of a table
	case '+':
		isBullet := isSpace(r.at(r.end)) && r.startsLine()
		return r.at(r.end) != '=' && !isBullet
	case '-':
		isMinus := r.count == 1 && isDigitAt(r.text, r.end) && !isInWordAt(r.text, r.start-1)
		return isMinus || r.isInfix() && r.hasOperand(r.start-1, -1) && r.hasOperand(r.end, 1)
	case '*', '/', '<', '>':
		if !r.isInfix() || r.count > 2 {
			return false
		}
		isBeforeNumber := isSpace(r.at(r.end)) && isDigitAt(r.text, r.end+1)
		return isBeforeNumber || r.hasOperand(r.start-1, -1) && r.hasOperand(r.end, 1)
	}
	return true
}

// appendComparison appends a run of = with any character that makes another operator of it, as in <= and =>.
func (r *run) appendComparison(dst []byte) (symbols []byte, end int) {
	if before := r.at(r.start - 1); before != 0 && strings.IndexByte("<>!+-*/", before) >= 0 {
		dst = append(dst, before)
	}
	for range r.count {
		dst = append(dst, '=')
	}
	if r.at(r.end) == '>' {
		return append(dst, '>'), r.end + 1
	}
	return dst, r.end
}

// at returns a byte of the text, or 0 outside it.
func (r *run) at(i int) byte {
	if uint(i) < uint(len(r.text)) {
		return r.text[i]
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// skipSpace goes from a place in a direction, 1 or -1, past one space.
func (r *run) skipSpace(i, direction int) int {
	if isSpace(r.at(i)) {
		return i + direction
	}
	return i
}

func (r *run) startsLine() bool {
	const deepestIndent = 16
	i := r.start - 1
	for r.start-i < deepestIndent && (r.at(i) == ' ' || r.at(i) == '\t') {
		i--
	}
	return i < 0 || r.text[i] == '\n'
}

// isInfix reports whether the run has a space on both sides or on neither, as an operator has and emphasis has not.
func (r *run) isInfix() bool {
	return isSpace(r.at(r.start-1)) == isSpace(r.at(r.end)) && !r.startsLine()
}

// hasOperand looks from a place in a direction, past a space and a bracket, for a number or a single letter.
func (r *run) hasOperand(i, direction int) bool {
	i = r.skipSpace(i, direction)
	if r.at(i) == '(' || r.at(i) == ')' {
		i += direction
	}
	hasUnit := direction < 0 && isLetterAt(r.text, i) && isDigitAt(r.text, i-1) // as in 5x
	return isDigitAt(r.text, i) || hasUnit || r.isSingleLetter(i, direction)
}

func (r *run) isSingleLetter(i, direction int) bool {
	return isLetterAt(r.text, i) && !isInWordAt(r.text, i+direction)
}

func isDigitAt(text []byte, i int) bool { return uint(i) < uint(len(text)) && text[i]-'0' < 10 }

func isLetterAt(text []byte, i int) bool { return uint(i) < uint(len(text)) && text[i]|0x20-'a' < 26 }

func isInWordAt(text []byte, i int) bool {
	const firstLatin, lastLatin = 0xc3, 0xc9 // the first bytes of letters with accents
	hasAccent := func(i int) bool { return uint(i) < uint(len(text)) && firstLatin <= text[i] && text[i] <= lastLatin }
	return isDigitAt(text, i) || isLetterAt(text, i) || hasAccent(i) || hasAccent(i-1)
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
