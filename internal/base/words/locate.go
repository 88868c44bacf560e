package words

import "unicode/utf8"

// A Range is the bytes of a text from Start up to End.
type Range struct{ Start, End int }

// asciiInWord is 1 for the ASCII letters and digits.
var asciiInWord = func() (table [utf8.RuneSelf]uint8) {
	for c := range table {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' {
			table[c] = 1
		}
	}
	return table
}()

// Locate appends where in the text each word of [Splitter.Append] stands. A range holds whole characters, so
// the words that one character stands for, as "½" does for 1 and 2, all have that character in theirs.
func (s *Splitter) Locate(dst []Range, text []byte) []Range {
	s.prepare()
	open := uint8(separator)
	for i := 0; i < len(text); {
		// The last ASCII character before any other is left to the general case, as a mark may attach to it.
		for ; i+1 < len(text) && text[i]|text[i+1] < utf8.RuneSelf; i++ {
			switch {
			case asciiInWord[text[i]&0x7f] == 0:
				open = separator
			case open == spaced:
				dst[len(dst)-1].End = i + 1
			default:
				dst = append(dst, Range{i, i + 1})
				open = spaced
			}
		}
		r, size := utf8.DecodeRune(text[i:])
		end := s.skipAttached(text, i+size)
		normal := text[i:end]
		if end > i+size || s.properties.of(r)&(changes|attaches) != 0 {
			normal = s.normalise(normal)
		}
		for _, r := range string(normal) {
			next := &transitions[open][s.properties.of(r)&classMask]
			switch {
			case next.keep && (next.space || open == separator):
				dst = append(dst, Range{i, end})
			case next.keep:
				dst[len(dst)-1].End = end
			}
			open = next.open
		}
		i = end
	}
	return dst
}

// Joins reports whether the last word of one text and the first of another would become one if they met.
func (s *Splitter) Joins(before, after []byte) bool {
	const context = 32 // bytes: enough for a character and its marks
	before = before[max(len(before)-context, 0):]
	after = after[:min(len(after), context)]
	apart := len(s.Locate(s.Locate(nil, before), after))
	return len(s.Locate(nil, append(before[:len(before):len(before)], after...))) < apart
}
