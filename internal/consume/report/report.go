// Package report shows a result as one HTML page that needs nothing else.
//
// A page cannot hold a corpus, so it holds exact tallies and bounded samples. The result's table is
// streamed twice, to count and sample and then to find the samples' keepers. A window on the input is
// read twice, to find what lies under the threshold and then to fetch texts. Nothing that is held
// grows with the corpus, and the same result always gives the same page.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/sketch"
)

// Name is the report's file in the folder of a result.
const Name = "report.html"

// A Config has the flags of the command.
type Config struct {
	Result  string
	Out     string   // Name in Result by default
	IDs     []string // documents, or old URLs, to show whether or not they are sampled
	Memory  int64
	Workers int
}

// An Outcome is what report --json prints.
type Outcome struct {
	File       string      `json:"file"`
	Bytes      int         `json:"bytes"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"` // why texts are missing
}

// Write writes the report of a finished result.
func Write(ctx context.Context, config Config) (_ *Outcome, err error) {
	resources, err := task.Share(config.Memory, config.Workers)
	if err != nil {
		return nil, err
	}
	session, err := result.Open(ctx, config.Result, "", resources)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, session.Close()) }()
	s := session.Out.Store
	memory := int64(resources.TaskMemory())
	from := folder{session.Out, corpus.Limits{Memory: max(memory/2, 8<<20), Document: memory / 12}}
	var summary struct{ Command string }
	if finished, err := from.ReadSummary(ctx, &summary); err != nil || !finished {
		return nil, cmp.Or(err, corpus.BadInputf("%s holds no finished result of batchdedup run or moves", s.URL("")))
	}
	if info, err := os.Stat(config.Out); strings.HasSuffix(config.Out, "/") || err == nil && info.IsDir() {
		config.Out = store.Join(config.Out, Name)
	}
	file := cmp.Or(config.Out, store.Join(config.Result, Name))
	if config.Out != "" {
		err = result.CheckOutsideInput(ctx, config.Result, file)
	} else {
		err = session.Lock(ctx)
	}
	if err != nil {
		return nil, err
	}
	out, err := result.Kind{Name: "a report", Start: preamble}.Create(ctx, file)
	if err != nil {
		return nil, err
	}
	defer out.Abort()

	var p *page
	switch summary.Command {
	case "moves":
		p, err = movesPage(ctx, from, config.IDs)
	case "spans", "leaks":
		p, err = passagesPage(ctx, from, config.IDs)
	case "clean":
		p, err = cleanPage(ctx, from, resources, config.IDs)
	default:
		p, err = runPage(ctx, from, resources, config.IDs)
	}
	if err != nil {
		return nil, err
	}
	html, err := p.render(config.Result)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{file, len(html), p.thresholds, p.Missing}
	if config.Out != "" {
		if _, err := out.Write(html); err != nil {
			return nil, err
		}
		return outcome, out.Commit(ctx)
	}
	staged, err := from.Stage(ctx, Name, func(w io.Writer) error {
		_, err := w.Write(html)
		return err
	})
	if err != nil {
		return nil, err
	}
	return outcome, from.Replace(ctx, Name, []result.File{staged}) // which enters it in the ledger, so that the next result removes it
}

// A folder is a finished result.
type folder struct {
	result.Folder
	limits corpus.Limits
}

// readTable calls each with the named columns of every row in a subfolder, valid during the call.
func (f folder) readTable(ctx context.Context, subfolder string, columns []string, each func([]corpus.Value)) error {
	names, err := f.Files(ctx)
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, subfolder+"/") {
			err = result.ReadTable(ctx, f.URL(name), columns, f.limits, func(values []corpus.Value) error {
				each(values)
				return ctx.Err()
			})
		}
	}
	return err
}

// A study is what has been learnt about a result of run.
type study struct {
	result.Summary
	*verdicts
	inputs  *inputs
	survey  *survey
	scheme  *sketch.Scheme // the run's own
	earlier earlier
	ids     map[string]bool // that were asked for
}

func (s *study) hasAgainst() bool { return len(s.Options.Against) > 0 || s.matched > 0 }

func (s *study) byContainment() bool { return s.Options.Measure == "containment" }

func runPage(ctx context.Context, from folder, resources task.Resources, ids []string) (_ *page, err error) {
	s := study{ids: map[string]bool{}}
	for _, id := range ids {
		s.ids[id] = true
	}
	sources, err := from.ReadAnySources(ctx, &s.Summary)
	if err != nil {
		return nil, err
	}
	if s.scheme, err = sketch.New(s.Settings.Config); err != nil {
		return nil, corpus.BadInputf("%s: %w", from.URL(result.SummaryFile), err)
	}
	if s.Index != nil {
		if s.earlier.deletes, err = countDeletes(ctx, from); err != nil {
			return nil, err
		}
	}
	s.inputs = newInputs(sources, &s.Summary, from.limits, resources)
	if s.verdicts, err = readVerdicts(ctx, from, s.inputs, s.ids); err != nil {
		return nil, err
	}
	if s.Index != nil {
		if err := s.readEarlier(ctx, from); err != nil {
			return nil, err
		}
	}
	for _, id := range ids {
		if len(s.asked) < maxAnswers && !slices.ContainsFunc(s.asked, func(a answer) bool { return a.id == id }) {
			hint := ""
			if s.Index != nil {
				hint = fmt.Sprintf("; for what earlier nights made of it, use: batchdedup explain %s ID", s.Index.Location)
			}
			return nil, corpus.BadInputf("--id: %s says nothing of %q%s", from.URL(""), id, hint)
		}
	}
	if s.survey, err = newSurvey(ctx, &s); err != nil {
		return nil, err
	}
	var shown []int64
	for _, a := range s.asked {
		s.inputs.demanded[a.position] = true
		s.inputs.demanded[a.keeper.position] = true
		shown = append(shown, a.position)
	}
	for _, p := range s.askedSpared {
		s.inputs.demanded[p.keeper.position] = true
	}
	for _, p := range slices.Concat(s.pairs(), s.allSpared()) {
		shown = append(shown, p.position, p.keeper.position)
	}
	if err := s.inputs.fetch(ctx, s.survey.scheme, s.survey.wanted(), shown); err != nil {
		return nil, err
	}
	s.survey.measure()
	s.readStored(ctx, slices.Concat(s.pairs(), s.allSpared(), s.earlier.pairs))
	return s.page(), nil
}
