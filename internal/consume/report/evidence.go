package report

// This file makes the cards of a result of run.

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

func (s *study) evidence() []list {
	among := ""
	isSequential := func(w span) bool { return !s.inputs.seekable(w.file) }
	if slices.ContainsFunc(s.inputs.window, isSequential) && s.inputs.windowRows < s.Documents {
		among = fmt.Sprintf(" Only the %s of the input that this report read is drawn from.", percent(s.inputs.windowRows, s.Documents))
	}
	over := "The dropped documents with the lowest scores. If any should stay, " + s.changeThreshold("raise") + among
	if s.Settings.Verify == "none" && len(s.lowest) == 0 {
		over = "No match was measured, so none is known to be near the threshold. See the random sample."
	}
	largest := fmt.Sprintf("Up to %d random duplicates from each of the largest clusters.", pairsOfCluster)
	slices.SortStableFunc(s.lowest, func(a, b *pair) int { return cmp.Compare(a.similarity, b.similarity) })
	var lists []list
	if len(s.asked) > 0 {
		lists = append(lists, list{"Asked for", "The documents that --id names.", s.answerCards()})
	}
	ofInput := []list{
		{"Just over", over, s.cards(s.lowest, "Dropped")},
		{"Just under", s.describeJustUnder(), s.cards(s.survey.justUnder(), "Also kept")},
		{"Random sample", "Every dropped document had the same chance to be here." + among, s.cards(s.random, "Dropped")},
		{"Largest clusters", largest + among, s.cards(s.ofLargest, "Dropped")},
	}
	if !s.hasNoInput() {
		lists = append(lists, ofInput...)
	}
	if len(s.spared) > 0 {
		note := fmt.Sprintf("Similar to a kept document, but no copy of it, so both stay. This is a random sample of %s.", comma(s.Spared))
		lists = append(lists, list{"Spared", note, s.cards(s.spared, "Also kept")})
	}
	if len(s.earlier.pairs) > 0 || s.hasNoInput() {
		note := "A random sample of the documents of earlier nights that are newly dropped, or dropped for another keeper."
		lists = append(lists, list{"Earlier documents", note, s.cards(s.earlier.pairs, "Dropped")})
	}
	return lists
}

func (s *study) changeThreshold(verb string) string {
	if s.Index != nil {
		return verb + " the threshold with batchdedup index rebuild."
	}
	return verb + " the threshold."
}

func (s *study) describeJustUnder() string {
	if len(s.survey.kept) == 0 && len(s.inputs.faults) > 0 {
		return "A result lists no pairs under its threshold, and the input in which to find them could not be read."
	}
	text := fmt.Sprintf("Both stay. These came nearest to %v among %s. If they look like duplicates, %s",
		s.Settings.Threshold, count(len(s.survey.kept), "sampled document"), s.changeThreshold("lower"))
	if s.Settings.Boilerplate > 0 {
		text += " Boilerplate was judged from a sample too, so their similarities are approximate."
	}
	if s.hasAgainst() {
		text += " They are pairs within the input: the index of --against was not searched."
	}
	return text
}

// coverage says what the search can find, and where to look for the rest.
func (s *study) coverage() string {
	shown := map[row]bool{}
	for _, p := range slices.Concat(s.pairs(), s.earlier.pairs) {
		if s.Index != nil { // where a document may be both a row and an earlier one
			shown[row{id: p.id}] = true
		} else {
			shown[p.row] = true
		}
	}
	all := s.Dropped
	remedy := "The search reads only the ids and excerpts on this page. To see any other document: batchdedup report DIR --id ID"
	if s.Index != nil {
		all = s.earlier.deletes.Documents - s.earlier.deletes.Removed
		remedy += ". For one that was dropped on an earlier night: batchdedup explain INDEX ID"
	}
	if int64(len(shown)) < all {
		return fmt.Sprintf("The lists cover a sample: %s of the %s dropped documents. %s", comma(int64(len(shown))), comma(all), remedy)
	}
	return "The lists cover every document that this run drops, and a sample of the kept ones. " + remedy
}

// whyNoKeeper explains each status of a document that is not dropped for another.
var whyNoKeeper = map[string]string{
	"unique":  "No similar document was found.",
	"kept":    "It has similar documents, but none that is kept comes before it in keep order, or it is protected.",
	"empty":   "It has nothing to compare.",
	"skipped": "It was unreadable, superseded, an error page or no document, and so was not compared.",
	"removed": "It was deleted, is absent from a snapshot, or had been dropped before this search.",
}

func (s *study) answerCards() (cards []card) {
	for _, a := range s.asked {
		if a.hasKeeper() {
			cards = append(cards, s.cards([]*pair{a.pair}, "Dropped")...)
			continue
		}
		if spared := s.askedSpared[a.id]; spared != nil {
			cards = append(cards, s.cards([]*pair{spared}, "Also kept")...)
			continue
		}
		c := card{Score: math.NaN(), Size: a.size, Caption: whyNoKeeper[a.status], Sides: []side{{Role: "Kept", Name: wholeName(a.id)}}}
		if a.status == "removed" {
			c.Sides[0].Role = "Removed"
		}
		texts, _ := s.texts(a.pair)
		c.Passages = []passage{{opening(texts[1])}}
		cards = append(cards, c)
	}
	return cards
}

func (s *study) cards(pairs []*pair, role string) (cards []card) {
	for _, p := range pairs {
		c := card{Score: p.similarity, Size: p.size}
		c.Sides = []side{{Role: "Kept", Name: wholeName(p.keeper.id)}, {Role: role, Name: wholeName(p.id)}}
		var facts []string
		if p.matched {
			c.Sides[0].Role = "Indexed"
		} else if p.size > 0 {
			facts = append(facts, fmt.Sprintf("cluster %d, of %s", p.cluster, count(p.size, "document")))
		}
		if p.whySpared != "" {
			facts = append(facts, "the second stays, because "+p.whySpared)
		}
		if p.matched && s.byContainment() {
			facts = append(facts, "of the indexed document is contained in the dropped one")
		}
		if texts, ok := s.texts(p); ok && s.Settings.Kind().IsVector { // whose texts may have no word in common
			start := func(text string) []fragment { return []fragment{{Text: tidy(beginning(text, passageBytes))}} }
			c.Passages = []passage{{start(texts[0]), start(texts[1])}}
		} else if ok {
			passages, omitted, differing := compare(texts[0], texts[1])
			c.Passages = passages
			facts = append(facts, count(differing, "differing word"))
			if omitted > 0 {
				c.Note = "And " + count(omitted, "more difference") + ". "
			}
			if max(len(texts[0]), len(texts[1])) >= maxText {
				c.Note += "Only the first " + humanize.IBytes(maxText) + " of each are set side by side."
			}
		} else {
			c.Passages = []passage{{opening(texts[0]), opening(texts[1])}}
			c.Note = s.whyNoText(p)
		}
		c.Caption = strings.Join(facts, " · ")
		cards = append(cards, c)
	}
	return cards
}

// texts returns what there is to show of a keeper and its duplicate, and whether both are there.
// If either has only the words that were compared, both are given so.
func (s *study) texts(p *pair) (texts [2]string, both bool) {
	documents := s.documentsOf(p)
	asWords := slices.ContainsFunc(documents[:], func(d *document) bool { return d != nil && d.text == "" })
	for i, d := range documents {
		if d != nil && asWords {
			texts[i] = string(head(s.wordsOf(d), maxText))
		} else if d != nil {
			texts[i] = d.text
		}
	}
	return texts, documents[0] != nil && documents[1] != nil
}

func (s *study) wordsOf(d *document) []byte {
	if kind := s.Settings.Kind(); kind.StoresText || kind.IsVector {
		return kind.TextOf(d.features)
	}
	return d.features
}

func (s *study) whyNoText(p *pair) string {
	for _, position := range []int64{p.position, p.keeper.position} {
		if fault := s.inputs.faults[s.inputs.fileOf(position)]; position >= 0 && fault != nil {
			return shortName(fmt.Sprintf("No text: %v.", fault))
		}
	}
	switch {
	case !s.indexHasText() && p.keeper.position == elsewhere:
		return "The other document is in an index, which has no readable text for these features."
	case p.matched:
		return "The other text is in the index given to --against, which has changed since the run, or cannot be read."
	case p.position == elsewhere:
		return "The dropped document is from an earlier night, and the index no longer has that night's texts, or cannot be read."
	case p.keeper.position == elsewhere:
		return "The kept document is from an earlier night, and the index no longer has that night's text, or cannot be read."
	case p.keeper.position == ambiguous:
		return "Several kept documents of this cluster have that id, so there is no telling which text it is."
	}
	return "The kept document lies beyond the part of the input that this report read."
}
