package moves

// This file finds what a page is called, from its title and its URL. sibling.go compares two such labels.

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"
)

// A label is what a page is called. Its words are normalised, and numbers stand apart from their units.
type label struct {
	Title       string // a line for each part, without the words that most titles of the crawl have, such as the site's name
	Name        string // of the URL
	Folders     string
	Subfolders  string // the folders below the section
	Core        string // the name without ids, and without the words that many URLs of this crawl have and few of the other
	ID          string // a long number in the name that no other page of its crawl has
	SharesTitle bool   // another page of its crawl has the same title, or it has none
	SharesName  bool   // another page of its crawl has the same name
}

func (l *label) fields(c *codec) {
	c.text(&l.Title)
	c.text(&l.Name)
	c.text(&l.Folders)
	c.text(&l.Subfolders)
	c.text(&l.Core)
	c.text(&l.ID)
	c.flag(&l.SharesTitle)
	c.flag(&l.SharesName)
}

// sectionNumber matches the start of a title such as "3.2. Options", which changes when a chapter is added.
var sectionNumber = regexp.MustCompile(`^(\d+\.)+\s`)

// titleSeparator matches what stands between the parts of a title such as "Oak table | Shop".
var titleSeparator = regexp.MustCompile(`[|｜·•»]|:\s|\s[-–—/>]\s`)

// wordSigns matches the signs that end a word such as "S24+" or "C#".
var wordSigns = regexp.MustCompile(`[\pL\pN][+#]+(?:$|[^\pL\pN])`)

var signNames = strings.NewReplacer("+", " plus ", "#", " sharp ")

// titleOf returns the Title of a label. It spells out the signs that end a word, as URLs do.
func (w *profiler) titleOf(c *capture) (title []byte) {
	const fewestForTemplate = 3
	spelled := sectionNumber.ReplaceAllString(c.Title, "")
	if strings.ContainsAny(spelled, "+#") {
		spelled = wordSigns.ReplaceAllStringFunc(spelled, signNames.Replace)
	}
	for _, part := range titleSeparator.Split(spelled, -1) {
		start := len(title)
		for word := range bytes.FieldsSeq(w.words(part)) {
			having := w.countOf(word).own()
			if having < fewestForTemplate || having < nearlyAll*float32(w.pages[c.Side]) {
				title = append(append(title, word...), ' ')
			}
		}
		if len(title) > start {
			title = append(title, '\n')
		}
	}
	return title
}

// labelOf needs the counts of the page's terms to be loaded.
func (w *profiler) labelOf(c *capture) label {
	title := w.titleOf(c)
	folders, name := path.Split(c.stem())
	ownName := name // without the settings that many URLs have, such as view=article
	for parameter := range strings.SplitSeq(c.Normal.Query, "&") {
		_, value, _ := strings.Cut(parameter, "=")
		name += " " + value
		if words := w.words(unescape(value)); len(words) > 0 && (bytes.ContainsRune(words, ' ') || w.countOf(words).own() < fewestAdded) {
			ownName += " " + value
		}
	}
	core, id := w.coreOf(w.words(unescape(ownName)))
	return label{
		Core: core, ID: id, Subfolders: string(w.words(unescape(subfoldersOf(folders, c.Normal.Locale())))),
		Title: partNumbers(title), Name: partNumbers(w.words(unescape(name))), Folders: string(w.words(unescape(folders))),
		SharesTitle: len(title) == 0 || w.isShared(c.Title), SharesName: w.isShared(unescape(name)),
	}
}

// isShared reports whether several pages of the crawl have a title or a name.
func (w *profiler) isShared(phrase string) bool {
	return w.counts.get(xxh3.HashSeed(singular(w.words(phrase)), phraseSeed)).own() > 1
}

// countOf returns how many pages have a word in their title or URL.
func (w *profiler) countOf(word []byte) count {
	return w.counts.get(appendWords(nil, singular(bytes.Clone(word)), labelSeed)[0])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(word string) bool { return isDigit(word[0]) }

// partNumbers puts a space between digits and letters, so that "200mg" is "200 mg".
func partNumbers(words []byte) string {
	parted := make([]byte, 0, len(words)+4)
	for i, c := range words {
		if i > 0 && isDigit(c) != isDigit(words[i-1]) && c > ' ' && words[i-1] > ' ' {
			parted = append(parted, ' ')
		}
		parted = append(parted, c)
	}
	return string(parted)
}

// has reports whether a word stands in the title, the name or the folders.
func (l *label) has(word string) bool {
	for _, words := range [...]string{l.Title, l.Name, l.Folders} {
		for other := range strings.FieldsSeq(words) {
			if isSameWord(word, other) {
				return true
			}
		}
	}
	return false
}
