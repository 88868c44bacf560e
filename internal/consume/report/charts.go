package report

// Charts are laid out in percent of their box, so they fit any width and their text keeps its size.

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/sketch"
)

const shownGroups = 8

// A chart has columns, rows or a curve.
type chart struct {
	Title, Note   string
	Columns, Rows []bar
	Curve         *curve
}

type bar struct {
	Label, Value string
	Class        string // "estimate" or "muted"
	size, whole  float64
	// Where it lies in its box. Track is the length of the whole that it is part of.
	Offset, Middle, Width, Length, Rest, Track float64
}

type curve struct {
	Points    string
	Threshold float64
	Label     string
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

// layOut scales bars to the longest, and spaces them evenly.
func layOut(bars []bar) []bar {
	longest := math.SmallestNonzeroFloat64
	for _, b := range bars {
		longest = max(longest, b.size, b.whole)
	}
	slot := 100 / float64(len(bars))
	for i := range bars {
		b, middle, width := &bars[i], slot*(float64(i)+0.5), min(slot*0.76, 12)
		if b.size > 0 {
			b.Length = round(max(b.size/longest*100, 1))
		}
		b.Offset, b.Middle, b.Width, b.Rest, b.Track = round(middle-width/2), round(middle), round(width), round(100-b.Length), round(b.whole/longest*100)
	}
	return bars
}

// brief gives a count in at most four characters, to fit over a column.
func brief(n int64) string {
	value, prefix := humanize.ComputeSI(float64(n))
	if value < 9.95 && prefix != "" {
		return fmt.Sprintf("%.1f%s", value, prefix)
	}
	return fmt.Sprintf("%.0f%s", value, prefix)
}

func countBar(label string, n int64) bar { return bar{Label: label, Value: brief(n), size: float64(n)} }

// fraction gives a similarity without its leading zero, to fit under a column.
func fraction(similarity float64) string {
	return strings.TrimPrefix(humanize.FtoaWithDigits(similarity+1e-9, 3), "0")
}

func (s *study) thresholdChart(thresholds []Threshold) *chart {
	c := &chart{Title: "Dropped at other thresholds"}
	for _, t := range thresholds {
		share := 100 * float64(t.Dropped) / float64(max(s.Documents, 1))
		b := bar{Label: fraction(t.Threshold), Value: fmt.Sprintf("%.0f%%", share), Class: "estimate", size: share}
		if share > 0 && share < 9.95 {
			b.Value = fmt.Sprintf("%.1f%%", share)
		}
		switch t.Basis {
		case basisRun:
			b.Class = ""
		case basisKeepers:
			c.Note = "Solid is this run. The outlines are low estimates, which count only the scores of this run's matches"
			if s.hasAgainst() {
				c.Note += ". Only another run can tell what a lower threshold would match in the index of --against."
			} else {
				c.Note += ": too few texts could be read for more."
			}
		case basisEstimate:
			c.Note = fmt.Sprintf("Solid is this run. The outlines are estimates from %s.", count(len(s.survey.kept)+len(s.survey.dropped), "sampled document"))
			if !s.survey.whole() {
				c.Note += " They are rough, as only some of their possible partners were read."
			}
		}
		c.Columns = append(c.Columns, b)
	}
	if len(layOut(c.Columns)) < 2 {
		return nil
	}
	return c
}

// histogram makes about ten columns of counts by whole percent, from the least up to 99.
func histogram(counts *[101]int64, least int) (bars []bar) {
	step := 10
	for _, finer := range []int{5, 2, 1} {
		if 100-least <= 10*finer {
			step = finer
		}
	}
	for from := least / step * step; from < 100; from += step {
		bars = append(bars, countBar(cmp.Or(fraction(float64(from)/100), "0"), sum(counts[from:from+step])))
	}
	return layOut(append(bars, countBar("1", counts[100])))
}

func (s *study) similarityChart() *chart {
	least := slices.IndexFunc(s.similarities[:], func(n int64) bool { return n > 0 })
	if least < 0 {
		return nil
	}
	c := &chart{
		Title: "Similarity to the kept document", Note: "Dropped documents, from each similarity up to the next. At 1, nothing that is compared differs.",
		Columns: histogram(&s.similarities, min(least, percentOf(s.Settings.Threshold))),
	}
	switch {
	case s.byContainment():
		c.Title = "Scores of the dropped documents"
		c.Note = "From each score up to the next. A match scores the share of the indexed document that it contains, " +
			"and a duplicate its similarity to the kept one."
	case s.hasAgainst():
		c.Title = "Similarity to the kept or indexed document"
	}
	return c
}

func (s *study) sizeChart() *chart {
	c := &chart{Title: "Cluster sizes", Note: "Documents, by the size of their cluster."}
	for power, n := range s.sizes {
		if sum(s.sizes[power:]) == 0 {
			break
		}
		b := bar{Label: fmt.Sprintf("%s to %s", comma(1<<power/2+1), comma(1<<power)), Value: comma(n), size: float64(n)}
		switch power {
		case 0:
			b.Label, b.Class = "alone", "muted"
		case 1:
			b.Label = "2"
		}
		if n > 0 {
			c.Rows = append(c.Rows, b)
		}
	}
	if len(layOut(c.Rows)) == 0 {
		return nil
	}
	return c
}

func (s *study) curveChart(scheme *sketch.Scheme) *chart {
	var points []string
	for x := 0.0; x <= 100; x += 0.5 {
		points = append(points, fmt.Sprint(x, ",", round(100-100*scheme.Recall(x/100))))
	}
	t := s.Settings.Threshold
	note := fmt.Sprintf("By its similarity, with %s of %s, %d to match.",
		count(s.Settings.Bands, "band"), count(s.Settings.Rows, "row"), s.Settings.MinMatches)
	if s.byContainment() {
		note += " This is for pairs within the input: the search in the index of --against misses none."
	}
	title := "Chance that a pair is compared"
	if s.Settings.Verify == "none" {
		title = "Chance that a pair is taken for duplicates"
	}
	return &chart{
		Title: title,
		Note:  note,
		Curve: &curve{strings.Join(points, " "), round(100 * t), fmt.Sprintf("%s at %v", percent(int64(scheme.Recall(t)*1e6), 1e6), t)},
	}
}

func groupChart(title, note string, all []*group) *chart {
	if len(all) < 2 {
		return nil
	}
	c := &chart{Title: title, Note: note}
	for _, g := range head(all, shownGroups) {
		c.Rows = append(c.Rows, bar{
			Label: cmp.Or(wholeName(g.name), "(none)"), Value: comma(g.dropped) + " of " + comma(g.documents),
			size: float64(g.dropped), whole: float64(g.documents),
		})
	}
	layOut(c.Rows)
	return c
}

func (g *groups) chart(noun string, complete bool) *chart {
	note := "Dropped documents, of all that each has."
	if len(g.byName) > shownGroups {
		note = fmt.Sprintf("The %d %ss with most dropped documents.", shownGroups, noun)
	}
	if g.pruned || !complete {
		note += " There was too much to count it all, so these may be low."
	}
	return groupChart("Duplicates by "+noun, note, g.sorted())
}

func (s *study) clusterChart() *chart {
	var all []*group
	for _, c := range s.clusters {
		all = append(all, &c.group)
	}
	return groupChart("Largest clusters", "Dropped documents of each, named after one that is kept.", all)
}

func (s *study) stageChart() *chart {
	c := &chart{Title: "Time by stage", Note: "The run took " + duration(s.Seconds) + "."}
	for _, stage := range s.Stages {
		name, _, _ := strings.Cut(stage.Name, "-")
		at := slices.IndexFunc(c.Rows, func(b bar) bool { return b.Label == name })
		if at < 0 {
			at, c.Rows = len(c.Rows), append(c.Rows, bar{Label: name, Class: "muted"})
		}
		c.Rows[at].size += stage.Seconds
		c.Rows[at].Value = duration(c.Rows[at].size)
	}
	if len(layOut(c.Rows)) == 0 {
		return nil
	}
	return c
}
