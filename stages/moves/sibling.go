package moves

// The pages of one family, such as a product's sizes or a firm's offices, are more alike than a page and its
// rewritten successor. So no score can tell them apart, but their labels do: each has a word or a number in the
// place of the other's. As in the test for copies, two pages differ if each has a subject of its own.
// A page whose label only adds words to another's may be its accessory or its sequel, and is doubted too.

import (
	"slices"
	"sort"
	"strings"
)

// A kinship is how the labels of two pages compare.
type kinship uint8

const (
	unrelated kinship = iota // they have little in common
	namesake                 // they have the same words
	retitled                 // the titles differ, but the URLs have the same name, of which a word may have moved to a folder
	relative                 // a few words of their labels or texts differ, but need not make them two pages
	parent                   // the target has the name of the lost page's folder, so it may have taken that page in
	sibling                  // a number, a word or the order of the words makes it another page
)

// A contrast is the words that only one of two labels has, for each of them, and how many they share.
type contrast struct {
	labels [2]string
	own    [2][]string
	shared int
}

func contrastOf(a, b string) contrast {
	c := contrast{labels: [2]string{a, b}, own: [2][]string{nil, strings.Fields(b)}}
	for word := range strings.FieldsSeq(a) {
		if at := slices.IndexFunc(c.own[1], func(other string) bool { return isSameWord(word, other) }); at >= 0 {
			c.own[1] = slices.Delete(c.own[1], at, at+1)
			c.shared++
		} else {
			c.own[0] = append(c.own[0], word)
		}
	}
	// "safeHTML" and "safe html" are one name, but "1 25" and "12 5" are not.
	if joined := strings.Join(c.own[0], ""); joined == strings.Join(c.own[1], "") && !strings.ContainsAny(joined, "0123456789") {
		c.own = [2][]string{}
	}
	return c
}

// isSameWord overlooks a plural, and the zeros before a number.
func isSameWord(a, b string) bool {
	const minStem = 3
	if isNumber(a) {
		return strings.TrimLeft(a, "0") == strings.TrimLeft(b, "0")
	}
	return a == b || min(len(a), len(b)) >= minStem && strings.TrimSuffix(a, "s") == strings.TrimSuffix(b, "s")
}

func (c contrast) isNone() bool { return len(c.own[0])+len(c.own[1]) == 0 }

func (c contrast) isSame() bool { return c.isNone() && c.order() == sameOrder }

// each reports whether both sides have an own word that passes a test.
func (c contrast) each(test func(side int, word string) bool) bool {
	return slices.ContainsFunc(c.own[0], func(word string) bool { return test(0, word) }) &&
		slices.ContainsFunc(c.own[1], func(word string) bool { return test(1, word) })
}

func (c contrast) swapsNumber() bool {
	return c.each(func(_ int, word string) bool { return isNumber(word) })
}

// isSlight reports whether the labels are mostly the same.
func (c contrast) isSlight() bool { return c.shared >= max(len(c.own[0]), len(c.own[1]), 1) }

// swapsWord reports whether the labels are the same but for a word or two of each.
func (c contrast) swapsWord() bool {
	const mostSwapped = 2
	return c.isSlight() && min(len(c.own[0]), len(c.own[1])) > 0 && max(len(c.own[0]), len(c.own[1])) <= mostSwapped
}

// isExtension reports whether one label has all the words of the other, and more.
func (c contrast) isExtension() bool {
	return c.shared > 0 && (len(c.own[0]) == 0) != (len(c.own[1]) == 0)
}

// An order is how the shared words of two labels follow each other.
type order uint8

const (
	sameOrder order = iota
	shifted         // as in "large oak table" and "oak table, large"
	reversed        // two words have changed places around a third, as in "London to Paris" and "Paris to London"
)

// order leaves out the parts that both labels have, which may stand anywhere, and the words that are repeated.
func (c contrast) order() order {
	var words [2][]string
	for side, label := range c.labels {
		others := strings.Split(c.labels[1-side], "\n")
		for part := range strings.SplitSeq(label, "\n") {
			if !slices.Contains(others, part) {
				words[side] = append(words[side], strings.Fields(part)...)
			}
		}
	}
	found := sameOrder
	latest, latestShifted := -1, -1 // places in the second label
	for _, word := range words[0] {
		place := onlyPlace(words[1], word)
		switch {
		case place < 0 || onlyPlace(words[0], word) < 0:
		case place < latestShifted:
			return reversed
		case place < latest:
			found = shifted
			latestShifted = place
		default:
			latest = place
		}
	}
	return found
}

// onlyPlace returns where a word stands among others, or -1 unless it is there exactly once.
func onlyPlace(words []string, word string) int {
	isWord := func(other string) bool { return isSameWord(word, other) }
	place := slices.IndexFunc(words, isWord)
	if slices.ContainsFunc(words[place+1:], isWord) {
		return -1
	}
	return place
}

// addsWord reports whether one page is called by a word that the other's label lacks altogether.
// A title's word does not count if the page's URL is named after the other title.
func (c contrast) addsWord(pages [2]*profile) bool {
	for side, own := range c.own {
		other := &pages[1-side].Label
		isNew := slices.ContainsFunc(own, func(word string) bool { return !other.has(word) })
		if isNew && (other.Title == "" || !contrastOf(pages[side].Label.Name, other.Title).isNone()) {
			return true
		}
	}
	return false
}

// textsDiffer reports whether each page's text has words that the other's lacks.
func textsDiffer(lost, target *profile) bool {
	const all = 0.999
	shared := overlap(lost.Vectors[textWords], target.Vectors[textWords], 0)
	return max(shared.ofFirst, shared.ofSecond) < all
}

// isRenamed reports whether an id or the text shows that two labels, though one adds words, belong to one page.
// The text cannot show that of a label with a number: the models "S24" and "S24 Ultra" may well have one text.
func (c contrast) isRenamed(lost, target *profile, g *guess) bool {
	// A number that a title has too is a model or a year, and no id.
	if id := lost.Label.ID; id != "" && id == target.Label.ID && !strings.Contains(c.labels[0], id) {
		return true
	}
	hasNumber := strings.ContainsAny(c.labels[0]+c.labels[1], "0123456789")
	return g.keepsOwnText() && (g.merged() || !hasNumber && !textsDiffer(lost, target))
}

// audiences numbers the words by which shops part the same goods, often only in a folder's name.
var audiences = map[string]int{
	"men": 1, "mens": 1, "man": 1, "male": 1, "herren": 1, "homme": 1, "hombre": 1, "uomo": 1, "heren": 1,
	"women": 2, "womens": 2, "woman": 2, "female": 2, "ladies": 2, "damen": 2, "femme": 2, "mujer": 2, "donna": 2, "dames": 2,
	"boy": 4, "boys": 4, "girl": 8, "girls": 8, "kids": 4 | 8, "children": 4 | 8, "kinder": 4 | 8, "enfant": 4 | 8,
}

// audience returns a bit for each audience that the label names.
func (l *label) audience() (bits int) {
	for _, words := range [...]string{l.Title, l.Name, l.Folders} {
		for word := range strings.FieldsSeq(words) {
			bits |= audiences[word]
		}
	}
	return bits
}

// mentions reports whether a word stands in the page's text, outside the site's template.
func (p *profile) mentions(word string) bool {
	term := uint32(appendWords(nil, []byte(word), textSeed)[0])
	words := p.Vectors[textWords]
	at := sort.Search(len(words)/entrySize, func(i int) bool { return words[i*entrySize:].term() >= term })
	return at < len(words)/entrySize && words[at*entrySize:].term() == term
}

// swapsSubject reports whether each side has an own word that its page's text has, and the other's lacks.
func (c contrast) swapsSubject(pages [2]*profile) bool {
	return c.each(func(side int, word string) bool { return pages[side].mentions(word) && !pages[1-side].mentions(word) })
}

// kinshipInFamily compares pages of a family that has one title and one name, so that only folders and texts differ.
func kinshipInFamily(lost, target *profile) kinship {
	if contrastOf(lost.Label.Folders, target.Label.Folders).swapsSubject([2]*profile{lost, target}) {
		return sibling
	}
	if textsDiffer(lost, target) {
		return relative
	}
	return namesake
}

// kinshipOf compares the titles of two pages or, if one has none, the names of their URLs.
func kinshipOf(lost, target *profile, g *guess) kinship {
	pages := [2]*profile{lost, target}
	was, now := &lost.Label, &target.Label
	if g.Evidence < thresholds[g.Basis].plausible/2 {
		return unrelated
	}
	if a, b := was.audience(), now.audience(); a != 0 && b != 0 && a&b == 0 {
		return sibling
	}
	names := contrastOf(was.Name, now.Name)
	words := names
	hasTitles := was.Title != "" && now.Title != ""
	if hasTitles {
		words = contrastOf(was.Title, now.Title)
	}
	// A name that is only an id says nothing. Other names decide where several pages have one title.
	namesCount := lost.NameDigits == 0 && target.NameDigits == 0
	if !namesCount && !hasTitles && g.Basis != onURL {
		return unrelated
	}
	byName := !hasTitles || words.isSame() && namesCount && (was.SharesTitle || now.SharesTitle)
	if byName {
		words = names
	}
	isInFolders := func(side int, word string) bool {
		return slices.Contains(strings.Fields(pages[side].Label.Folders), word)
	}
	isRetitled := hasTitles && names.isSame() && !words.each(isInFolders)
	order := sameOrder
	if words.isSlight() && !isRetitled {
		order = words.order()
	}
	switch {
	case order == reversed, order == shifted && !g.keepsOwnText():
		return sibling
	case words.isNone() && was.SharesTitle && lost.SharesText && g.Basis == onText:
		return kinshipInFamily(lost, target)
	case words.isNone():
		return namesake
	case isRetitled:
		return retitled
	case words.swapsNumber() && (hasTitles || !g.keepsOwnText()):
		return sibling
	case min(g.Taken, g.Made) >= most && words.swapsSubject(pages) && (hasTitles || words.isSlight()):
		return sibling
	case words.swapsWord() && !g.isOwnText():
		return sibling
	case now.Name != "" && strings.HasSuffix(" "+was.Folders, " "+now.Name):
		return parent
	case !words.isSlight() && !words.isExtension():
		return unrelated
	}
	return words.kinshipOfNearMatch(lost, target, g, byName)
}

// kinshipOfNearMatch judges two titles, or with byName two names, that are the same but for a few words.
func (c contrast) kinshipOfNearMatch(lost, target *profile, g *guess, byName bool) kinship {
	addsWord := c.addsWord([2]*profile{lost, target})
	isSamePage := c.isRenamed(lost, target, g) || byName && keepsCore(&lost.Label, &target.Label)
	switch {
	case addsWord && !isSamePage:
		return sibling
	case byName && !addsWord:
		return retitled
	case c.isSlight():
		return relative
	}
	return unrelated
}
