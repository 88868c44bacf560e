package moves

import (
	"cmp"
	"math"
	"slices"
)

// The weights of the measures in a guess's evidence. Those that one of the pages lacks are left out.
const (
	wordsWeight    = 0.4
	passagesWeight = 0.2
	titleWeight    = 0.2
	summaryWeight  = 0.15
	nameWeight     = 0.2
	pathWeight     = 0.15
	// idWeight is the part of their weight that a name and a path keep when they are ids that do not match.
	idWeight = 0.25
)

// A basis is the best kind of evidence that both pages have.
type basis uint8

const (
	onShortID basis = iota // a URL whose name is a small number
	onURL
	onTitle
	onText
)

// ownTitle is the least evidence of a title that one page of each crawl has, whatever has become of the site's name in it.
const ownTitle = 0.6

// little is the resemblance below which two pages have next to nothing in common.
const little = 0.1

// maxShortID is the most digits of a number that two pages may well share by chance.
const maxShortID = 3

// A guess is a target for a lost page, with the evidence for it. All measures are from 0 to 1.
type guess struct {
	page
	Basis        basis
	Evidence     float32 // the weighted mean of all measures
	Name         float32 // the cosine of the names
	Path         float32 // the cosine of the paths' words
	Kinship      kinship
	SameStem     bool    // the URLs differ only in www. or an ending such as .html or /index.php
	KeepsSection bool    // the URLs have the same first folder
	KeepsCore    bool    // the names are the same apart from what the site adds to many, or have the same id
	SharesText   bool    // one of the pages has mostly the text of a family
	SharesLabel  bool    // one of the pages has the name or title of another in its crawl
	OtherFolder  bool    // the folders may name different things, such as two towns
	Titles       float32 // the cosine of the titles
	Taken        float32 // the share of the lost page's passages that the target has
	Made         float32 // the share of the target's passages that the lost page had
	Mismatch     float32 // the part of the evidence that another host or locale cancels
	Rule         uint64  // the rewriting that turns the lost page's URL into the target's, or 0

	Neighbours  float32 // the share of the lost page's neighbours that went to the target's folder
	SameSection float32 // the share of them that went to the target's first folder
	Precedent   float32 // how well confident moves support the rewriting
}

func (g *guess) fields(c *codec) {
	g.page.fields(c)
	codeNumber(c, &g.Basis)
	codeNumber(c, &g.Rule)
	codeNumber(c, &g.Kinship)
	c.flag(&g.SameStem)
	c.flag(&g.KeepsCore)
	c.flag(&g.SharesText)
	c.flag(&g.SharesLabel)
	c.flag(&g.OtherFolder)
	c.flag(&g.KeepsSection)
	for _, measure := range [...]*float32{
		&g.Evidence, &g.Name, &g.Path, &g.Titles, &g.Taken, &g.Made, &g.Mismatch, &g.Neighbours, &g.SameSection, &g.Precedent,
	} {
		c.measure(measure)
	}
}

// A mean is a weighted mean in the making.
type mean struct{ sum, weight float32 }

func (m *mean) add(measure, weight float32) {
	m.sum += measure * weight
	m.weight += weight
}

// usable returns how far both pages have terms of a kind that tell them from others.
func usable(a, b *profile, kind termKind) float32 {
	return min(1, 2*a.Distinction[kind], 2*b.Distinction[kind])
}

func cosine(a, b *profile, kind termKind) float32 {
	return overlap(a.Vectors[kind], b.Vectors[kind], 0).cosine
}

// compareContent returns a guess with all but the evidence of the URLs, and that evidence so far.
func compareContent(lost, target *profile) (guess, mean) {
	g := guess{page: target.page, Basis: onURL, Titles: cosine(lost, target, titleGrams)}
	var evidence mean
	evidence.add(g.Titles, titleWeight*usable(lost, target, titleGrams))
	evidence.add(cosine(lost, target, summaryWords), summaryWeight*usable(lost, target, summaryWords))
	if evidence.weight >= titleWeight/2 {
		g.Basis = onTitle
	}
	if len(lost.Vectors[textWords]) > 0 && len(target.Vectors[textWords]) > 0 {
		var mask uint32
		if lost.Sampled || target.Sampled {
			mask = sampleBits
		}
		passages := overlap(lost.Vectors[textShingles], target.Vectors[textShingles], mask)
		g.Basis = onText
		g.Taken = passages.ofFirst
		g.Made = passages.ofSecond
		evidence.add(cosine(lost, target, textWords), wordsWeight)
		evidence.add(g.Taken, passagesWeight)
	}
	return g, evidence
}

func compare(lost, target *profile, defaults defaultLanguages) guess {
	g, evidence := compareContent(lost, target)
	g.Name = cosine(lost, target, nameGrams)
	// A name may have been divided into a folder and a name, or joined from them.
	g.Name = max(g.Name, overlap(lost.Vectors[nameGrams], target.Vectors[tailGrams], 0).cosine,
		overlap(lost.Vectors[tailGrams], target.Vectors[nameGrams], 0).cosine)
	g.Path = cosine(lost, target, pathWords)
	path := (g.Path + cosine(lost, target, tailGrams)) / 2
	weight := float32(1)
	if g.Basis == onURL {
		// One page may have a title, and the other's URL may be made from it.
		titled := max(overlap(lost.Vectors[titleGrams], target.Vectors[nameGrams], 0).cosine,
			overlap(lost.Vectors[nameGrams], target.Vectors[titleGrams], 0).cosine)
		if titled > g.Name && max(lost.NameDigits, target.NameDigits) > 0 {
			path = max(path, titled)
		}
		g.Name = max(g.Name, titled)
		if lost.NameDigits > 0 && lost.NameDigits <= maxShortID && titled < most {
			g.Basis = onShortID
		}
	} else if max(lost.NameDigits, target.NameDigits) > 0 && g.Name < nearlyAll {
		weight = idWeight
	}
	// A name that many pages have, such as "introduction", says little.
	distinction := lost.Distinction[nameGrams]
	evidence.add(g.Name, weight*nameWeight*distinction*distinction)
	evidence.add(path, weight*pathWeight)
	g.Evidence = min(evidence.sum/evidence.weight, 1)
	if lost.Stem == target.Stem && g.Basis <= onURL {
		g.Basis = onURL
		g.Evidence = 1
	}
	g.SameStem = lost.Stem == target.Stem && lost.Number != target.Number && g.Evidence >= thresholds[g.Basis].likely
	g.KeepsSection = lost.Section == target.Section
	g.SharesText = lost.SharesText || target.SharesText
	g.Rule = rewriting(lost, target)
	g.Kinship = kinshipOf(lost, target, &g)
	if g.Basis == onURL && g.Name < nearlyAll && g.Kinship != sibling && keepsCore(&lost.Label, &target.Label) {
		g.KeepsCore = true
		g.Kinship = namesake
		g.Rule = mix(lost.Section) ^ target.Section | 1
	}
	if g.Basis == onTitle && g.Kinship == namesake && !lost.Label.SharesTitle && !target.Label.SharesTitle {
		g.Evidence = max(g.Evidence, ownTitle)
	}
	g.SharesLabel = lost.Label.sharesLabel() || target.Label.sharesLabel()
	g.OtherFolder = changesFolder(lost, target, &g)
	g.Mismatch = mismatch(lost, target)
	if defaults.changesLanguage(lost, target, &g) {
		g.Mismatch = otherLanguage
	}
	if target.NoIndex || target.ErrorPage { // an ordinary twin comes first
		g.Mismatch = max(g.Mismatch, alreadyThere)
	}
	return g
}

// differs reports whether two versions of one URL have next to nothing in common.
func differs(was, now *profile) bool {
	g, evidence := compareContent(was, now)
	return g.Basis >= onTitle && evidence.sum < little*evidence.weight
}

// mismatch returns how much less likely a move is for changing host or locale within a language. It only parts twins.
func mismatch(lost, target *profile) float32 {
	const otherRegion, otherSite = 0.1, 0.03
	was, now := lost.Locale, target.Locale
	switch {
	case was != "" && now != "" && was != now:
		return otherRegion
	case was != now || lost.Host != target.Host:
		return otherSite
	}
	return 0
}

// A similarity is the cosine of two vectors, and the share of each one's weight that is on shared terms.
type similarity struct{ cosine, ofFirst, ofSecond float32 }

// overlap compares those terms of two vectors that have none of the bits in mask.
func overlap(a, b vector, mask uint32) similarity {
	var dot, sharedA, sharedB float32
	for x, y := a, b; len(x) > 0 && len(y) > 0; {
		switch termX, termY := x.term(), y.term(); {
		case termX < termY:
			x = x[entrySize:]
		case termX > termY:
			y = y[entrySize:]
		default:
			if termX&mask == 0 {
				dot += float32(x.weight() * y.weight())
				sharedA += x.weight()
				sharedB += y.weight()
			}
			x = x[entrySize:]
			y = y[entrySize:]
		}
	}
	if dot <= 0 {
		return similarity{}
	}
	sumA, lengthA := a.norms(mask)
	sumB, lengthB := b.norms(mask)
	return similarity{dot / (lengthA * lengthB), sharedA / sumA, sharedB / sumB}
}

// norms returns the sum of the weights, and their Euclidean length.
func (v vector) norms(mask uint32) (sum, length float32) {
	var squares float32
	for ; len(v) > 0; v = v[entrySize:] {
		if v.term()&mask == 0 {
			sum += v.weight()
			squares += float32(v.weight() * v.weight())
		}
	}
	return sum, float32(math.Sqrt(float64(squares)))
}

func rankGuesses(guesses []guess) {
	slices.SortFunc(guesses, func(a, b guess) int { return cmp.Or(cmp.Compare(a.doubt(), b.doubt()), cmp.Compare(a.URL, b.URL)) })
}
