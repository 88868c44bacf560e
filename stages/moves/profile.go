package moves

// A profile gives each term of a page a weight. A site's template is not found by its markup, which
// differs from site to site, but by its repeating: a passage that n pages of a crawl have counts
// 1/n for each, and so do the words in it. That works for plain text too, for a sidebar that only one
// section has, and for a template that changed between the crawls.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	// A lost page is looked up by at most maxProbes terms of each kind, and by no more once they have led to maxHits targets.
	maxProbes, maxHits = 32, 100
	// A term of the text with less weight than this belongs to the template, and is left out.
	minWeight = 0.01
)

// A profile is a page as it is compared.
type profile struct {
	page
	Host       uint64 // a hash
	Locale     string
	Canonical  link
	NotText    bool
	Sampled    bool
	NameDigits int
	Stem       uint64 // a hash of the URL without www. and an ending such as .html
	Label      label
	SharesText bool // most of what it says is on a few other pages of its crawl too
	// Vectors has the probes in the place of the lookup keys.
	Vectors [termKinds]vector
	// Distinction says for each kind, from 0 to 1, how well its rarest term tells the page from the others.
	Distinction [termKinds]float32
	// FolderNumbers are those of the path's words that a rewriting rule treats as any number.
	FolderNumbers []uint64
	// Finding is set for a lost page.
	Finding finding
}

func (p *profile) fields(c *codec) {
	p.page.fields(c)
	codeNumber(c, &p.Host)
	c.text(&p.Locale)
	p.Canonical.fields(c)
	c.flag(&p.NotText)
	c.flag(&p.Sampled)
	codeNumber(c, &p.NameDigits)
	codeNumber(c, &p.Stem)
	p.Label.fields(c)
	c.flag(&p.SharesText)
	for kind := range termKinds {
		c.bytes((*[]byte)(&p.Vectors[kind]))
		c.measure(&p.Distinction[kind])
	}
	codeList(c, &p.FolderNumbers, func(number *uint64) { codeNumber(c, number) })
	p.Finding.fields(c)
}

// A vector is weighted terms in ascending order. A term is cut to 32 bits, which include its sampleBits.
// Probes are whole terms, with their votes.
type vector []byte

const entrySize, probeSize = 8, 12

func (v vector) term() uint32    { return binary.LittleEndian.Uint32(v[4:]) }
func (v vector) weight() float32 { return math.Float32frombits(binary.LittleEndian.Uint32(v)) }

type entry struct {
	term   uint64
	weight float32
}

// A profiler makes the profiles of pages, which must come in the order of their numbers. It holds one page.
type profiler struct {
	*tokenizer
	pages    [2]int64 // in each crawl
	countsIn [2]*shuffle.PairCursor

	counts    termTable[count] // of the current page's terms
	positions termTable[int32] // of each term among the entries
	rarities  [2]map[float32]float32
	entries   []entry
	shares    []float32
	packed    []uint64
}

func (w *profiler) profile(c *capture) *profile {
	w.loadCounts(c)
	terms := w.tokenize(c)
	w.findShares(terms)
	p := &profile{
		page: c.page, Host: xxh3.HashString(c.Normal.Host), Locale: c.Normal.Locale(), Canonical: c.Canonical,
		NotText: c.NotText, Sampled: terms.sampled, NameDigits: terms.nameDigits,
		FolderNumbers: slices.Clone(terms.folderNumbers), Stem: terms.stem, Label: w.labelOf(c), SharesText: w.sharesText(),
	}
	var probes vector
	for kind := range termKinds {
		entries, rarest := w.weigh(c.Side, kind, terms)
		p.Distinction[kind] = rarest / w.rarity(c.Side, 1)
		if kind != lookupKeys {
			p.Vectors[kind] = w.newVector(entries)
		}
		if c.Side == before && kind != tailGrams {
			probes = w.appendProbes(probes, entries)
		}
	}
	p.Vectors[lookupKeys] = probes
	if !c.Indexed {
		p.Excerpt = cmp.Or(w.excerpt(c.Text), clip([]byte(c.Summary), maxExcerpt))
	}
	return p
}

func (w *profiler) loadCounts(c *capture) {
	w.packed = w.packed[:0]
	if in := w.countsIn[c.Side]; in.Seek(c.Number) {
		for value := range in.Values() {
			w.packed = append(w.packed, value)
		}
	}
	w.counts.reset(len(w.packed))
	for _, value := range w.packed {
		slot, _ := w.counts.add(value)
		*slot = count(value)
	}
}

// rarity is the inverse document frequency of a term that so many pages of a crawl have.
func (w *profiler) rarity(crawl side, having float32) float32 {
	rarity, known := w.rarities[crawl][having]
	if !known {
		rarity = float32(math.Log(float64(w.pages[crawl]+1) / float64(having)))
		w.rarities[crawl][having] = rarity // counts are rounded, so there are few
	}
	return rarity
}

// findShares sets, for each word of the text, the page's share of the passage that it is in.
func (w *profiler) findShares(terms *pageTerms) {
	w.shares = w.shares[:0]
	share := float32(1)
	for i, shingle := range terms.of[textShingles] {
		next := 1 / w.counts.get(shingle).own()
		if i == 0 {
			share = next
		}
		for len(w.shares) < int(terms.shingleStarts[i]) {
			w.shares = append(w.shares, share)
		}
		share = next
	}
	for len(w.shares) < len(terms.of[textWords]) {
		w.shares = append(w.shares, share)
	}
}

// sharesText reports whether the passages that only this page has are less than most of its weight.
func (w *profiler) sharesText() bool {
	var own, all float32
	for _, share := range w.shares {
		all += share
		if share == 1 {
			own++
		}
	}
	return own < most*all
}

// weigh returns the distinct terms of one kind, valid until the next call, and the greatest rarity among them.
func (w *profiler) weigh(crawl side, kind termKind, terms *pageTerms) (entries []entry, rarest float32) {
	entries = w.entries[:0]
	w.positions.reset(len(terms.of[kind]))
	for i, term := range terms.of[kind] {
		position, isNew := w.positions.add(term)
		if isNew {
			*position = int32(len(entries))
			entries = append(entries, entry{term: term})
		}
		switch kind {
		case textWords:
			entries[*position].weight += w.shares[i]
		case textShingles:
			entries[*position].weight += w.shares[terms.shingleStarts[i]]
		default:
			entries[*position].weight = 1
		}
	}
	w.entries = entries
	kept := entries[:0]
	for _, e := range entries {
		if e.weight < minWeight && len(entries) > maxUnsampled {
			continue
		}
		rarity := w.rarity(crawl, w.counts.get(e.term).own())
		rarest = max(rarest, rarity)
		if kind == textWords {
			e.weight = float32(math.Log1p(float64(e.weight)))
		}
		kept = append(kept, entry{e.term, e.weight * rarity})
	}
	return kept, rarest
}

func (w *profiler) newVector(entries []entry) vector {
	w.packed = w.packed[:0]
	for _, e := range entries {
		w.packed = append(w.packed, e.term<<32|uint64(math.Float32bits(e.weight)))
	}
	slices.Sort(w.packed)
	v := make(vector, 0, entrySize*len(entries))
	for _, packed := range w.packed {
		v = binary.LittleEndian.AppendUint64(v, packed)
	}
	return v
}

// appendProbes picks the terms that weigh most for each target that they lead to. Their votes add up to 1.
func (w *profiler) appendProbes(v vector, entries []entry) vector {
	probes := entries[:0]
	for _, e := range entries {
		if targets := w.counts.get(e.term).other(); targets > 0 && targets <= maxPostings {
			probes = append(probes, entry{e.term, e.weight / targets})
		}
	}
	if len(probes) > 4*maxProbes {
		probes = dropLightest(probes)
	}
	slices.SortFunc(probes, func(a, b entry) int {
		if a.weight != b.weight {
			return cmp.Compare(b.weight, a.weight)
		}
		return cmp.Compare(a.term, b.term)
	})
	var total, hits float32
	for i, e := range probes {
		if i == maxProbes || hits >= maxHits {
			probes = probes[:i]
			break
		}
		total += e.weight
		hits += w.counts.get(e.term).other()
	}
	for _, e := range probes {
		v = binary.LittleEndian.AppendUint32(v, math.Float32bits(e.weight/total))
		v = binary.LittleEndian.AppendUint64(v, e.term)
	}
	return v
}

// dropLightest saves most of a sort. It cuts the entries into maxProbes parts, and keeps those that weigh
// at least as much as the lightest of the parts' heaviest, which include the maxProbes heaviest of all.
func dropLightest(entries []entry) []entry {
	least := float32(math.MaxFloat32)
	size := len(entries) / maxProbes
	for part := range slices.Chunk(entries[:size*maxProbes], size) {
		var heaviest float32
		for _, e := range part {
			heaviest = max(heaviest, e.weight)
		}
		least = min(least, heaviest)
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.weight < least })
}

// excerpt returns the text from where a line's worth of words is first mostly the page's own.
func (w *profiler) excerpt(text []byte) string {
	const line = 12
	skip := 0
	for i, share := range w.shares {
		if share < 1 {
			continue
		}
		var own float32
		for _, next := range w.shares[i:min(i+line, len(w.shares))] {
			own += next
		}
		if own > line*2/3 {
			if i >= line/2 { // else it merely opens with a common phrase
				skip = i
			}
			break
		}
	}
	if skip > 0 && !w.terms.sampled {
		skip += shingleWidth - 1 // its own first passage begins with the template's last words
	}
	// Normalising changes the words, so they are counted piece by piece, in ever smaller pieces.
	for _, size := range [...]int{2048, 128, 1} {
		for skip > 0 && len(text) > 0 {
			end := pieceEnd(text, size)
			normal := w.sketch(w.labels, text[:end]).Features
			words := bytes.Count(normal, []byte(" ")) + min(len(normal), 1)
			if words > skip {
				break
			}
			skip -= words
			text = text[end:]
		}
	}
	return clip(text, maxExcerpt)
}

// pieceEnd returns the first offset from size on at which a word or a sentence ends.
func pieceEnd(text []byte, size int) int {
	size = min(size, len(text))
	length := bytes.IndexAny(text[size:], " \n。")
	if length < 0 {
		return len(text)
	}
	return size + length
}
