package plan

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// A CleanPlan has the flags of clean, with their defaults.
type CleanPlan struct {
	result.CleanConfig
	Searched []corpus.Column `json:"searched"` // for leaks and passages
	NotCut   string          `json:"not_cut"`  // see result.CleanSummary
}

var cleanSteps = []string{result.StepLeaks, result.StepDuplicates, result.StepPassages}

func hasLeaksFlags(c *Config) bool {
	l := c.Leaks
	return l != nil && (len(l.Reference)+len(l.ReferenceText) > 0 || l.ReferenceID != "" || l.MinShare != 0 || l.Ngram != 0)
}

func hasPassagesFlags(c *Config) bool {
	return c.Spans != nil && *c.Spans != result.SpansConfig{} || c.Clean.CutConfig != result.CutConfig{}
}

// checkCleanFlags refuses the flags of a step that is not to be taken.
func checkCleanFlags(c *Config) error {
	for _, step := range c.Clean.Steps {
		if !slices.Contains(cleanSteps, step) {
			return corpus.BadInputf("--steps picks among leaks, duplicates and passages, not %q", step)
		}
	}
	lacks := func(step string) bool { return len(c.Clean.Steps) > 0 && !c.Clean.Takes(step) }
	flag := flagOfDuplicates(c, !lacks(result.StepPassages))
	switch {
	case c.Index != "" || c.WritePairs || c.WriteKept:
		return corpus.BadInputf("--index, --write-pairs and --write-kept are flags of run, and do not apply to clean")
	case lacks(result.StepLeaks) && hasLeaksFlags(c):
		return corpus.BadInputf("--reference and its flags need leaks among the --steps")
	case lacks(result.StepPassages) && hasPassagesFlags(c):
		return corpus.BadInputf("--unit, --min-words, --min-count, --cut, --cut-at and --min-left need passages among the --steps")
	case lacks(result.StepDuplicates) && len(c.Against) > 0:
		return corpus.BadInputf("--against needs duplicates among the --steps")
	case lacks(result.StepDuplicates) && flag != "":
		return corpus.BadInputf("--%s needs duplicates among the --steps", flag)
	}
	return nil
}

// resolveClean chooses the steps, and plans each. One that is asked for must be possible.
func resolveClean(ctx context.Context, c *Config, p *Plan, in *Inputs, offered []corpus.Column, warn func(string)) (err error) {
	if p.Kind != Clean {
		return nil
	}
	if len(in.Files) == 1 && in.Files[0].Format == "text" && c.Format == "" {
		return corpus.BadInputf("%s would be one document, and go whole for one leak; give --format lines if each line is a document, "+
			"or else --format text", in.Files[0].Name)
	}
	var searched Columns
	choose := &chooser{offered: offered}
	if p.Given.HasUsualText {
		choose.usual = p.Columns.Settings.Text
	}
	searcher := Spans
	if c.Clean.Takes(result.StepLeaks) || hasLeaksFlags(c) {
		searcher = Leaks
	}
	hasOnlyVectors := len(p.Columns.Settings.Text) == 0
	switch {
	case hasOnlyVectors && searcher == Leaks:
		return corpus.BadInputf("leaks are searched for in text, and the input has none by a usual name; name its column with --text")
	case !hasOnlyVectors:
		searched.chooseText(choose, searcher, c.Text)
	}
	p.Clean = &CleanPlan{Searched: searched.Text}
	if p.Clean.CutConfig, err = ResolveCuts(c.Clean.CutConfig); err != nil || choose.err != nil {
		return cmp.Or(err, choose.err)
	}
	isDefault := len(c.Clean.Steps) == 0
	if searcher == Leaks {
		flags := *c
		flags.Leaks = cmp.Or(c.Leaks, new(result.LeaksConfig))
		if p.Leaks, in.Items, err = resolveLeaks(ctx, &flags, warn); err != nil {
			return err
		}
		p.Clean.Steps = append(p.Clean.Steps, result.StepLeaks)
	}
	if isDefault || c.Clean.Takes(result.StepDuplicates) {
		p.Clean.Steps = append(p.Clean.Steps, result.StepDuplicates)
	}
	if !isDefault && !c.Clean.Takes(result.StepPassages) {
		return nil
	}
	text, isUsual := p.Columns.Settings.Text, p.Given.HasUsualText
	obstacle := cmp.Or(
		CheckCuttable(slices.Values(in.Files), p.Clean.Searched), CheckNotRequest(text, isUsual), choose.checkNotLabelled(text, isUsual))
	if p.Columns.Settings.Kind().IsMarkup {
		obstacle = errHTML
	}
	switch {
	case obstacle == nil:
		p.Clean.Steps = append(p.Clean.Steps, result.StepPassages)
		p.Spans, err = resolveSpans(*cmp.Or(c.Spans, new(result.SpansConfig)))
		return err
	case isDefault && !hasPassagesFlags(c):
		p.Clean.NotCut = obstacle.Error()
		return nil
	}
	return obstacle
}

// CheckCuttable refuses files whose copies cannot have passages cut from their text.
func CheckCuttable(files iter.Seq[corpus.File], text []corpus.Column) error {
	text = slices.DeleteFunc(slices.Clone(text), func(column corpus.Column) bool { return column.Use == corpus.TitleOnly })
	if len(text) == 0 {
		return corpus.BadInputf("passages are cut from text, and the input has none by a usual name; name its column with --text")
	}
	if len(text) > 1 {
		return corpus.BadInputf("passages can be cut from one column, but the text is in %d; to take one alone, name it, as in --text %s",
			len(text), text[0].Name)
	}
	for file := range files {
		if err := input.CheckCuttable(file, text[0]); err != nil {
			return err
		}
	}
	return nil
}

// DuplicatesFlags returns the settings by which duplicates are found and dropped, as they would be typed.
// The bands and rows stand for --recall.
func DuplicatesFlags(s *result.Settings) string {
	var flags []string
	for name, values := range flagsOf(s, s) {
		switch value := values[0]; {
		case !value.isSet() || slices.Contains([]string{"text", "id", "carry", "recall", "dimension"}, name):
		case value.Kind() == reflect.Bool:
			flags = append(flags, "--"+name)
		default:
			flags = append(flags, "--"+name+" "+value.String())
		}
	}
	return strings.Join(flags, " ")
}
