package plan

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

// resolveWithoutInput plans a rollback or a rebuild.
func resolveWithoutInput(ctx context.Context, kind Kind, c *Config, sizes task.Sizes, warn func(string)) (*Plan, *Inputs, error) {
	p, in, err := ForIndex(ctx, c, sizes)
	if err != nil {
		return nil, nil, err
	}
	p.Kind = kind
	in.Splits = make([]corpus.Split, 1) // so that the result has a file, and with it a schema
	if kind != Rebuild {
		return p, in, nil
	}
	if in.Index.IsEmpty() {
		return nil, nil, corpus.BadInputf("the index in %s has no documents, so its next night may give any flags", c.Index)
	}
	p.Columns.Settings, err = retune(p.Columns.Settings, c.Settings)
	if err != nil {
		return nil, nil, err
	}
	if err := p.Columns.chooseFromIndex(c.Settings); err != nil {
		return nil, nil, err
	}
	scheme, err := sketch.New(p.Columns.Settings.Config)
	if err != nil {
		return nil, nil, corpus.BadInputf("%w", err)
	}
	p.Columns.Settings.Config = scheme.Config()
	if _, err := scheme.Resolve(p.Columns.Settings.Rule()); err != nil {
		return nil, nil, corpus.BadInputf("%w", err)
	}
	for _, warning := range scheme.Warnings() {
		warn(warning)
	}
	return p, in, nil
}

// retunable are the flags that can change without the input, as an index stores each document's words.
var retunable = []string{
	"drop", "same-numbers", "preset", "threshold", "sketch", "selector", "samples", "modulus",
	"recall", "bands", "rows", "min-matches", "verify", "bits",
}

// retune returns an index's settings with some flags given anew. What followed from their old values is left open.
func retune(stored, given result.Settings) (result.Settings, error) {
	settings := stored
	c := &settings.Config
	*c = withoutDerived(*c)
	changesPreset := given.Preset != "" && given.Preset != stored.Preset
	if changesPreset || given.Sketch != "" && given.Sketch != stored.Sketch {
		c.Preset, c.Sketch, c.Selector = "", "", ""
		c.Modulus, c.Samples, c.Bands, c.Rows, c.MinMatches = 0, 0, 0, 0, 0
	}
	if given.Recall != 0 && given.Recall != stored.Recall {
		c.Bands, c.Rows = 0, 0
	}
	if given.Verify != "" && given.Verify != stored.Verify {
		c.Bits = 0
	}
	if given.Drop != "" && given.Drop != stored.Drop {
		settings.SameNumbers = false
		// Only the rows of an index with --drop identical have digests, and those would overrule the test for copies.
		if given.Drop == sketch.DropIdentical || given.Drop == sketch.DropCopies && stored.Drop == sketch.DropIdentical {
			return settings, errNeedsInput("--drop " + given.Drop)
		}
	}
	// Weighted features and boilerplate are stored as the hashes of whole shingles.
	storesShingles := stored.Kind().IsWeighted || stored.Boilerplate > 0
	for name, values := range flagsOf(&settings, &given) {
		flag, now := values[0], values[1]
		switch {
		case name == "keep", name == "scope": // see chooseFromIndex
		case !now.isSet() || now.String() == flag.String():
		case slices.Contains(retunable, name), name == "width" && !storesShingles:
			flag.Set(now.Value)
		default:
			return settings, errNeedsInput("a change of --" + name)
		}
	}
	if given.Preset == "altavista" && !stored.Kind().IsMarkup {
		return settings, errNeedsInput("--preset " + given.Preset)
	}
	return settings, nil
}

// chooseFromIndex takes a new --keep or --scope. They may use the id and the carried columns, which an index stores.
func (c *Columns) chooseFromIndex(given result.Settings) error {
	choose := &chooser{offered: append([]corpus.Column{c.ID}, c.Carry...), whose: "the index, which stores only the id and what --carry named,"}
	if len(given.Keep) > 0 && !slices.Equal(given.Keep, c.Settings.Keep) {
		rules, _ := parseKeepRules(given.Keep) // they have been checked
		if slices.ContainsFunc(rules, func(rule keepRule) bool { return rule.by == byLength }) {
			return errNeedsInput("--keep " + strings.Join(given.Keep, ","))
		}
		for _, name := range c.Settings.Text { // in which --keep canonical may look for a link
			c.Text = append(c.Text, corpus.Column{Name: name})
		}
		c.Keep = nil
		c.chooseKeepColumns(choose, rules)
		c.Text = nil
		c.Settings.Keep = given.Keep
		c.HasNewOrder = true
	}
	if given.Scope != "" && given.Scope != c.Settings.Scope {
		c.Settings.Scope = c.chooseScope(choose, given.Scope)
		c.HasNewScope = true
	}
	return choose.err
}

func errNeedsInput(change string) error {
	return corpus.BadInputf("%s needs the documents as they were read, which an index does not keep; %w", change, ErrAnotherIndex)
}

// withoutDerived leaves open the numbers that a scheme would choose by itself.
func withoutDerived(stored sketch.Config) sketch.Config {
	c := stored
	for _, field := range []*int{&c.Samples, &c.Bands, &c.Rows} {
		was := *field
		*field = 0
		if scheme, err := sketch.New(c); err != nil || !reflect.DeepEqual(scheme.Config(), stored) {
			*field = was
		}
	}
	return c
}
