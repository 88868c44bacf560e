package account

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A card is Markdown for the README of a dataset.
type card struct{ strings.Builder }

func (c *card) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

// WriteCard says what a job has removed, and under which settings.
func WriteCard(w io.Writer, p *plan.Plan, s *result.CleanSummary) error {
	var c card
	c.printf("## Cleaning\n\nThis data was cleaned with batchdedup, in these steps: %s.\n", strings.Join(s.Steps, ", "))
	c.printf("Bytes are those of the text. A stub is a row of which too little was left after cutting.\n\n")
	c.addAccounts(s)
	if s.Leaks != nil {
		c.addLeaks(s.Leaks)
	}
	c.addSettings(p, s)
	_, err := io.WriteString(w, c.String())
	return err
}

var codeEscapes = strings.NewReplacer("`", "'", "|", `\|`, "\n", " ", "\r", " ")

// code returns some of the user's names as code, in which they stay text.
func code(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "`" + codeEscapes.Replace(name) + "`"
	}
	return strings.Join(quoted, ", ")
}

func (c *card) addAccounts(s *result.CleanSummary) {
	c.printf("| Split | | Rows | Bytes |\n|---|---|--:|--:|\n")
	add := func(split string, a result.Account) {
		for _, line := range s.Lines(a) {
			c.printf("| %s | %s | %s | %s |\n", split, line.Label, humanize.Comma(line.Rows), humanize.Comma(line.Bytes))
			split = ""
		}
	}
	add("All", s.All)
	for _, name := range slices.Sorted(maps.Keys(s.Splits)) {
		add(code(cmp.Or(name, "none")), s.Splits[name])
	}
}

func (c *card) addLeaks(found *result.PassagesSummary) {
	c.printf("\n### Leaks by benchmark\n\n| Benchmark | Read from | Items | Searched for | Found in the input |\n|---|---|--:|--:|--:|\n")
	for _, r := range found.References {
		n := humanize.Comma
		c.printf("| %s | %s | %s | %s | %s |\n", code(r.File), code(r.Columns...), n(r.Items), n(r.Items-r.Unsearched), n(r.Leaked))
	}
	if found.Protected > 0 {
		c.printf("\nRows that hold an item, but stay as they are held out or protected: %s.\n", humanize.Comma(found.Protected))
	}
}

func (c *card) addSettings(p *plan.Plan, s *result.CleanSummary) {
	settings := &p.Columns.Settings
	c.printf("\n### Settings\n\n- Text: %s\n", code(settings.Text...))
	switch {
	case p.Leaks != nil && p.Leaks.Ngram > 0:
		c.printf("- Leaks: `--ngram %d`\n", p.Leaks.Ngram)
	case p.Leaks != nil:
		c.printf("- Leaks: `--min-share %v`\n", p.Leaks.MinShare)
	}
	if s.Takes(result.StepDuplicates) {
		c.printf("- Duplicates: %s\n", code(plan.DuplicatesFlags(settings)))
	}
	for _, other := range p.Against {
		c.printf("- Also compared with: %s\n", code(other.Location))
	}
	if spans := p.Spans; spans != nil {
		c.printf("- Passages: `--unit %s --min-words %d --min-count %d --cut %s --cut-at %s --min-left %d`\n",
			spans.Unit, spans.MinWords, spans.MinCount, spans.Cut, s.CutAt, *s.MinLeft)
	}
	if p.Columns.ProtectsHeldOut {
		c.printf("- Test and validation splits were left whole.\n")
	}
	if len(p.Given.ProtectWhere) > 0 {
		c.printf("- Rows were left whole where: %s\n", code(p.Given.ProtectWhere...))
	}
	if p.Protect != nil {
		c.printf("- The rows on a list of ids were left whole.\n")
	}
}
