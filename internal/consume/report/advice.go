package report

import (
	"fmt"

	"github.com/batchdedup/batchdedup/sketch"
)

const maxWarnings = 10

// advise returns the findings, each with a remedy that this kind of run accepts.
func (s *study) advise() []advice {
	var all []advice
	mayDropChains := s.Settings.Drop == sketch.DropSimilar && !s.Settings.Kind().IsVector // whose chains cross whole subjects
	for _, c := range s.clusters {
		if kept := c.documents - c.dropped; kept >= 10 && mayDropChains {
			all = append(all, s.byRebuilding("One cluster is a long chain", "--drop cluster", fmt.Sprintf(
				"Cluster %d links %s by small steps, and keeps %s because its ends are not alike. If one would do for all",
				c.id, count(c.size, "document"), comma(kept))))
			break
		}
	}
	if far := sum(s.similarities[:percentOf(s.Settings.Threshold)]); s.Settings.Drop == "cluster" && far > 0 {
		all = append(all, s.byRebuilding("Chains lose text", "--drop similar", fmt.Sprintf(
			"%s would be dropped for a keeper that is under the threshold. To keep a similar one for each", count(far, "document"))))
	}
	manyAreEmpty := s.Empty > 0 && 20*s.Empty >= s.Documents
	if manyAreEmpty && s.Settings.Kind().IsVector {
		all = append(all, advice{Title: "Many rows have no vector", Text: fmt.Sprintf(
			"The vector is null or all zeros in %s (%s), so those stay.", count(s.Empty, "document"), percent(s.Empty, s.Documents))})
	} else if manyAreEmpty {
		all = append(all, s.byReadingAgain("Many texts are empty", "--text COLUMN", fmt.Sprintf(
			"There is nothing to compare in %s (%s), so those stay. If the text is in another column",
			count(s.Empty, "document"), percent(s.Empty, s.Documents))))
	}
	if n := s.RepeatedIDs + s.NullIDs; n > 0 {
		remedy := "Use filter, or name a unique column"
		if s.Index != nil {
			remedy = "To name a unique column"
		}
		all = append(all, s.byReadingAgain("Ids repeat or are null", "--id COLUMN", fmt.Sprintf(
			"In %s the id is null or that of an earlier row, so it cannot say what to delete. %s", count(n, "row"), remedy)))
	}
	if s.Skipped > 0 {
		all = append(all, advice{Title: "Some rows were skipped", Text: fmt.Sprintf(
			"Rows that were unreadable, superseded or no documents were not compared, and are kept: %s in all.", comma(s.Skipped))})
	}
	if s.InvalidUTF8 > 0 {
		all = append(all, s.byNewFeatures("Some text is not UTF-8", "--features bytes", fmt.Sprintf(
			"Bad bytes were taken for spaces in %s. Convert the input or, if it is not text", count(s.InvalidUTF8, "document"))))
	}
	for _, warning := range head(s.Warnings, maxWarnings) {
		all = append(all, advice{Title: "The run warned", Text: warning + "."})
	}
	return all
}

// byRebuilding advises a flag that an index can take without its input.
func (s *study) byRebuilding(title, flag, text string) advice {
	if s.Index != nil {
		flag = "batchdedup index rebuild INDEX --out DIR " + flag
	}
	return advice{title, text + ":", flag}
}

// byReadingAgain advises a flag that an existing index refuses.
func (s *study) byReadingAgain(title, flag, text string) advice {
	if s.Index != nil {
		text += ", put any saved pages back with apply --undo, and start a new index from a whole crawl:"
		return advice{title, text, "--index NEW " + flag}
	}
	return advice{title, text + ":", flag}
}

// byNewFeatures advises a flag that an index of --against must have been made with too.
func (s *study) byNewFeatures(title, flag, text string) advice {
	switch {
	case s.Index != nil && s.hasAgainst():
		return advice{title, text + ", start a new index without --against:", "--index NEW " + flag}
	case s.hasAgainst():
		return advice{title, text + ", make the index of --against again with:", flag}
	}
	return s.byReadingAgain(title, flag, text)
}
