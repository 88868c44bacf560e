package plan

// This file plans the jobs that look for passages: spans and leaks.

import (
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
)

// The values of --unit, --cut and --cut-at.
const (
	UnitWindow    = "window"
	UnitLine      = "line"
	UnitParagraph = "paragraph"
	CutLater      = "later"
	CutAll        = "all"
	CutAtSentence = "sentence"
	CutAtWord     = "word"
)

const (
	defaultMinShare = 0.7
	// maxPassageFlag bounds --min-words, --min-count and --ngram.
	maxPassageFlag = 1_000_000
)

// A LeaksPlan has the flags of that job, with their defaults, and a digest of the reference's files.
type LeaksPlan struct {
	result.LeaksConfig
	Files string `json:"files"`
}

var errHTML = corpus.BadInputf("the input is HTML, from which passages cannot be cut; extract the pages' text first, and name its column with --text")

func resolvePassages(ctx context.Context, c *Config, p *Plan, in *Inputs, warn func(string)) (err error) {
	switch {
	case p.Kind == Spans && p.Columns.Settings.Kind().IsMarkup:
		return errHTML
	case p.Kind == Spans:
		p.Spans, err = resolveSpans(*c.Spans)
	case p.Kind == Leaks:
		p.Leaks, in.Items, err = resolveLeaks(ctx, c, warn)
	}
	return err
}

// checkFlagsApply refuses the flags that a job would not heed.
func checkFlagsApply(kind Kind, c *Config) error {
	switch {
	case kind == Clean:
		return checkCleanFlags(c)
	case !kind.FindsPassages():
		return nil
	case c.Spans != nil && c.Leaks != nil:
		return corpus.BadInputf("a job looks for either spans or leaks; clean does both")
	case c.Index != "" || len(c.Against) > 0 || c.WritePairs || c.WriteKept || c.MaxDrop != nil || c.Measure != "":
		return corpus.BadInputf("--index, --against, --measure, --write-pairs, --write-kept and --max-drop are flags of run, and do not apply here")
	}
	if flag := flagOfDuplicates(c, kind == Spans); flag != "" {
		return corpus.BadInputf("--%s is a flag of run, and does not apply here", flag)
	}
	return nil
}

// flagOfDuplicates returns a setting that is given, but that only a search for duplicates would heed, if there is one.
func flagOfDuplicates(c *Config, findsSpans bool) string {
	for name, values := range flagsOf(&c.Settings, new(result.Settings)) {
		heeded := slices.Contains([]string{"text", "id", "carry"}, name) || findsSpans && (name == "keep" || name == "scope")
		if values[0].isSet() && !heeded {
			return name
		}
	}
	return ""
}

func resolveSpans(s result.SpansConfig) (*result.SpansConfig, error) {
	s.Unit = cmp.Or(s.Unit, UnitWindow)
	s.Cut = cmp.Or(s.Cut, CutLater)
	s.MinCount = cmp.Or(s.MinCount, 2)
	if s.Unit == UnitWindow {
		s.MinWords = cmp.Or(s.MinWords, 50)
	}
	s.MinWords = cmp.Or(s.MinWords, 5)
	switch {
	case s.Unit != UnitWindow && s.Unit != UnitLine && s.Unit != UnitParagraph:
		return nil, corpus.BadInputf("--unit is window, line or paragraph, not %q", s.Unit)
	case s.Cut != CutLater && s.Cut != CutAll:
		return nil, corpus.BadInputf("--cut is later or all, not %q", s.Cut)
	case s.MinWords < 1 || s.MinWords > maxPassageFlag:
		return nil, corpus.BadInputf("--min-words is from 1 to %d, not %d", maxPassageFlag, s.MinWords)
	case s.MinCount < 2 || s.MinCount > maxPassageFlag:
		return nil, corpus.BadInputf("--min-count is from 2 to %d, not %d", maxPassageFlag, s.MinCount)
	}
	return &s, nil
}

// ResolveCuts fills in the defaults of the flags that say how passages are cut out.
func ResolveCuts(c result.CutConfig) (result.CutConfig, error) {
	c.CutAt = cmp.Or(c.CutAt, CutAtSentence)
	c.MinLeft = cmp.Or(c.MinLeft, new(cut.DefaultMinLeft))
	switch {
	case c.CutAt != CutAtSentence && c.CutAt != CutAtWord:
		return c, corpus.BadInputf("--cut-at is sentence or word, not %q", c.CutAt)
	case *c.MinLeft < 0:
		return c, corpus.BadInputf("--min-left is a number of words, not %d", *c.MinLeft)
	}
	return c, nil
}

func resolveLeaks(ctx context.Context, c *Config, warn func(string)) (*LeaksPlan, []ItemSplit, error) {
	l := &LeaksPlan{LeaksConfig: *c.Leaks}
	switch {
	case len(l.Reference) == 0:
		return nil, nil, corpus.BadInputf("--reference is missing: name the files of a benchmark")
	case !isShare(l.MinShare):
		return nil, nil, corpus.BadInputf("--min-share is a share from 0 to 1, not %v", l.MinShare)
	case l.Ngram < 0 || l.Ngram > maxPassageFlag:
		return nil, nil, corpus.BadInputf("--ngram is from 1 to %d, not %d", maxPassageFlag, l.Ngram)
	case l.Ngram > 0 && l.MinShare > 0:
		return nil, nil, corpus.BadInputf("--ngram and --min-share are two rules for what a leak is; give one")
	case l.Ngram == 0:
		l.MinShare = cmp.Or(l.MinShare, defaultMinShare)
	}
	items, err := splitReferences(ctx, c, warn)
	l.Files = task.Digest(items)
	return l, items, err
}
