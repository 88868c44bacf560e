package cut

// The boundaries of prose are those between sentences in Unicode's annex 29, less the ones that its rules are known
// to get wrong: after an abbreviation, inside a URL, and at the end of a line that was only wrapped.
//
// Text that was taken from a page has often lost its line ends, so that a menu of a thousand words runs into the first
// sentence. Such a run-on is divided before each word that may start a line, except near its ends, where a sentence may be.

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// appendProseBoundaries appends the boundaries of a text, with its start and its end.
func (c *Cutter) appendProseBoundaries(dst []boundary, text []byte) []boundary {
	brackets := c.findBrackets(text)
	var open []bracket
	add := func(at int, isSure bool) {
		for ; len(brackets) > 0 && int(brackets[0].at) < at; brackets = brackets[1:] {
			if brackets[0].opens {
				open = append(open, brackets[0])
			} else {
				open = open[:len(open)-1]
			}
		}
		switch {
		case len(open) == 0:
			dst = append(dst, boundary{at: int32(at)})
		case isSure:
			dst = append(dst, boundary{int32(at), open[len(open)-1].at + 1})
		}
	}
	start := 0
	endUnit := func(end int) {
		if first := start + runOnMargin; end-start > longestSentence {
			for at := range placesOf(text[first:end-runOnMargin], mayStartLines, &c.runOnBits) {
				if at += first; text[at-1] == ' ' && mayStartLine(text[:at-1], text[at:]) {
					add(at, false)
				}
			}
		}
		add(end, true)
		start = end
	}
	dst = append(dst, boundary{})
	at := 0
	endSentence := func(end int) {
		if at > 0 && len(bytes.TrimSpace(text[at:end])) > 0 && isBoundary(text[:at], text[at:]) {
			endUnit(at)
		}
		at = end
	}
	for next := range c.sentenceStarts(text) {
		endSentence(next)
	}
	endSentence(len(text))
	endUnit(len(text))
	return dst
}

// These are in bytes. The longest sentence has about 250 words of English.
const longestSentence, runOnMargin = 1500, 250

// mayStartLines has the first bytes of the characters that may, and then all bytes but a space.
var mayStartLines = kernel.NewClasses([4]string{
	bytesFrom('A', 'Z') + bytesFrom('0', '9') + wideStarts, bytesFrom(0, ' '-1) + bytesFrom(' '+1, 0xff),
})

// mayStartLine reports whether a space in a run-on may once have been the end of a line. In Thai, it ends a sentence.
func mayStartLine(before, after []byte) bool {
	last, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	return (isInWord(last) || unicode.IsMark(last)) && isInWord(next) && !unicode.IsLower(next)
}

// isBoundary reports whether a text that Unicode's rules divide in two has a sentence or a line on each side.
func isBoundary(before, after []byte) bool {
	sentence := bytes.TrimRightFunc(before, unicode.IsSpace)
	gap := before[len(sentence):]
	last, _ := utf8.DecodeLastRune(sentence)
	switch bytes.Count(gap, []byte("\n")) {
	case 0:
		isSpaced := len(gap) > 0 || last >= utf8.RuneSelf // Chinese and Japanese have no space after a sentence
		return isSpaced && !endsInAbbreviation(sentence) && !endsInOperator(sentence, after)
	case 1:
		return !isWrapped(sentence, after)
	}
	return true
}

// endsInAbbreviation reports whether a full stop may be that of "Dr.", "e.g." or "2.", and not of a sentence.
func endsInAbbreviation(sentence []byte) bool {
	const longestTitle = 4 // "Prof"
	rest, hasStop := bytes.CutSuffix(sentence, []byte("."))
	word := rest[len(bytes.TrimRightFunc(rest, isInWord)):]
	first, _ := utf8.DecodeRune(word)
	last, _ := utf8.DecodeLastRune(word)
	isTitle := unicode.IsUpper(first) && unicode.IsLower(last) && utf8.RuneCount(word) <= longestTitle
	return hasStop && (utf8.RuneCount(word) == 1 || isTitle || string(word) == "vs" || string(word) == "cf")
}

// endsInOperator reports whether a ? or ! with a space before it is more likely code, as in "T: ? Sized", than French.
// French nearly always has an accent close by.
func endsInOperator(sentence, after []byte) bool {
	const accents = "àâçèéêîôùû"
	const reach = 300 // bytes
	if !hasSuffix(sentence, " ?", " !") {
		return false
	}
	before := sentence[max(len(sentence)-reach, 0):]
	after = after[:min(len(after), reach)]
	return !bytes.ContainsAny(before, accents) && !bytes.ContainsAny(after, accents)
}

// isWrapped reports whether a sentence goes on in the next line.
func isWrapped(before, after []byte) bool {
	const leastFullLine = 55 // characters; a shorter line has been ended on purpose
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	last, _ := utf8.DecodeLastRune(bytes.TrimRight(line, `"')]”’»」』）`))
	if unicode.Is(unicode.Sentence_Terminal, last) {
		return endsInAbbreviation(line)
	}
	next, _ := utf8.DecodeRune(bytes.TrimLeft(after, " \t"))
	isFull := utf8.RuneCount(line) >= leastFullLine && len(line) <= longestWrappedLine
	startsItem := next == '-' || next == '*' || next == '•' || next == '|' || next == '#'
	return last == ',' || unicode.IsLower(next) || isFull && !startsItem
}

// longestWrappedLine is the most bytes that an editor leaves on a line when it wraps text.
const longestWrappedLine = 130

// A bracket is one of a pair of brackets or quotes.
type bracket struct {
	at    int32
	opens bool
}

var openers, closers = []rune(`([{"“„«「『（【《`), []rune(`)]}"”“»」』）】》`)

// closerOf returns the closing mark for an opening one, and zero for any other character.
func closerOf(mark rune) rune {
	if i := slices.Index(openers, mark); i >= 0 {
		return closers[i]
	}
	return 0
}

// maxUnclosed is how many marks that are never closed may stand inside a pair.
const maxUnclosed = 8

// mayBeBracket has the first bytes of the characters that may.
var mayBeBracket = kernel.NewClasses([4]string{"()[]{}\"" + wideStarts})

// findBrackets returns the marks of a text that have a partner, in order. Pairs nest, and never cross.
func (c *Cutter) findBrackets(text []byte) []bracket {
	const unpaired = -1
	type opener struct {
		at, slot int32 // in the text, and among the marks
		closer   rune
	}
	var open []opener
	marks := c.brackets[:0]
	for at := range placesOf(text, mayBeBracket, &c.classBits) {
		mark, _ := utf8.DecodeRune(text[at:])
		partner := len(open) - 1
		for partner >= 0 && open[partner].closer != mark && len(open)-partner <= maxUnclosed {
			partner--
		}
		if partner >= 0 && open[partner].closer == mark {
			marks[open[partner].slot].at = open[partner].at
			marks = append(marks, bracket{at: int32(at)})
			open = open[:partner]
		} else if closer := closerOf(mark); closer != 0 {
			open = append(open, opener{int32(at), int32(len(marks)), closer})
			marks = append(marks, bracket{at: unpaired, opens: true})
		}
	}
	c.brackets = slices.DeleteFunc(marks, func(b bracket) bool { return b.at == unpaired })
	return c.brackets
}
