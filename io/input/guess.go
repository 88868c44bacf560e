package input

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A column of labels has a few short values on nearly every row. These numbers say how few, short and nearly.
const (
	labelSampleRows = 1000
	fewestLabelRows = 30
	longestLabel    = 64
	mostLabels      = 3
	labelShare      = 0.9
)

var mediaType = regexp.MustCompile(`^(text|image|application|audio|video|font)/[\w.+-]+\s*(;.*)?$`)

// CheckGuessedText refuses a column that was taken for the text by its name alone, if its first rows show that it
// holds labels, such as media types. Comparing those would drop nearly every document.
func CheckGuessedText(ctx context.Context, files []corpus.File, text corpus.Column, offered []corpus.Column) error {
	const advice = "name the column to compare with --text, among %s"
	if text.Type == corpus.Bool {
		return corpus.BadInputf("column %q is true or false, so it cannot be the text; "+advice, text.Name, columnNames(offered))
	}
	// Some formats say themselves what the text is.
	isKnown := func(f corpus.File) bool { return !is(f.Format, ownColumns) }
	if text.Type != corpus.String || slices.ContainsFunc(files, isKnown) {
		return nil
	}
	label := sampleLabels(ctx, files, text).commonest()
	if label != "" && (mediaType.MatchString(label) || !isOnlyText(text, offered)) {
		return corpus.BadInputf("column %q holds a label such as %q on nearly every row, so it cannot be the text; "+advice,
			text.Name, label, columnNames(offered))
	}
	return nil
}

// isOnlyText reports whether a column is called text, and no other could be meant.
func isOnlyText(text corpus.Column, offered []corpus.Column) bool {
	return strings.EqualFold(text.Name, "text") && !slices.ContainsFunc(offered, func(other corpus.Column) bool {
		isName := slices.Contains([]string{"text", "id", "url"}, strings.ToLower(other.Name)) || IsEngineColumn(other.Name)
		return !isName && (other.Type == corpus.String || other.Type == corpus.List)
	})
}

// A labelSample counts the values of a column that are not empty.
type labelSample struct {
	rows, long, mediaTypes int
	short                  map[string]int
}

// sampleLabels reads the first rows, and stops as soon as they cannot be labels.
func sampleLabels(ctx context.Context, files []corpus.File, text corpus.Column) *labelSample {
	sample := &labelSample{short: map[string]int{}}
	seen := 0
	readStart(ctx, files[:min(len(files), fewestLabelRows)], text, func(v *corpus.Value) bool {
		seen++
		sample.add(v.Bytes)
		return seen < labelSampleRows && sample.long < fewestLabelRows
	})
	return sample
}

func (s *labelSample) add(value []byte) {
	if len(value) == 0 {
		return
	}
	s.rows++
	if len(value) > longestLabel {
		s.long++
		return
	}
	s.short[string(value)]++
	if mediaType.Match(value) {
		s.mediaTypes++
	}
}

// commonest gives the most frequent value if the sample is one of labels, and else "".
func (s *labelSample) commonest() string {
	values := slices.Sorted(maps.Keys(s.short))
	slices.SortStableFunc(values, func(a, b string) int { return s.short[b] - s.short[a] })
	covered := 0
	for _, value := range values[:min(len(values), mostLabels)] {
		covered += s.short[value]
	}
	enough := labelShare * float64(s.rows)
	if s.rows > 0 && float64(s.mediaTypes) >= enough || s.rows >= fewestLabelRows && float64(covered) >= enough {
		return values[0]
	}
	return ""
}
