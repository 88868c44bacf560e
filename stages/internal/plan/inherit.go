package plan

// A job with --index or --against takes its settings from it.

import (
	"context"
	"encoding/json"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// inheritEarlyFlags returns the config with the flags of earlier nights that had no rows, and enters them in the plan.
// The defaults depend on the rows, so such nights settle nothing else, and a flag may still be given anew.
func inheritEarlyFlags(given *Config, p *Plan, own *Index) (*Config, error) {
	if own == nil || !own.IsEmpty() {
		return given, nil
	}
	var early result.Settings
	if len(own.EarlyFlags) > 0 {
		if err := json.Unmarshal(own.EarlyFlags, &early); err != nil {
			return nil, err
		}
	}
	c := *given
	for _, values := range flagsOf(&c.Settings, &early) {
		if flag, was := values[0], values[1]; !flag.isSet() {
			flag.Set(was.Value)
		}
	}
	p.Given.EarlyFlags = task.Encode(c.Settings)
	return &c, nil
}

// chooseColumns resolves the flags and the settings of any indexes against the columns of the input.
func chooseColumns(ctx context.Context, kind Kind, c *Config, in *Inputs, offered []corpus.Column, warn func(string)) (*Columns, error) {
	columns, err := inherit(kind, c, in, offered)
	if err != nil {
		return nil, err
	}
	if err := checkCompared(ctx, c, in, columns, offered); err != nil {
		return nil, err
	}
	if c.Protect != "" && !columns.HasID() && len(offered) > 0 {
		return nil, corpus.BadInputf("--protect lists ids, but the input has no id column; name one with --id")
	}
	if columns.Protect, err = resolveConditions(c.ProtectWhere, offered); err != nil {
		return nil, err
	}
	for i := range columns.Carry {
		columns.Carry[i].Optional = i >= len(c.Carry) // only some files of an export may have _routing
	}
	for i := range columns.Keep {
		columns.Keep[i].Optional = true // a table may have gained it later
	}
	scheme, err := sketch.New(columns.Settings.Config)
	if err != nil {
		return nil, corpus.BadInputf("%w", err)
	}
	for _, warning := range scheme.Warnings() {
		warn(warning)
	}
	return columns, nil
}

// checkCompared looks at the first rows of what is to be compared.
func checkCompared(ctx context.Context, c *Config, in *Inputs, columns *Columns, offered []corpus.Column) error {
	kind := columns.Settings.Kind()
	switch {
	case kind.IsVector && c.Measure != "":
		return corpus.BadInputf("--measure does not apply to --vector, which is compared by cosine")
	case kind.IsVector:
		return columns.findDimension(ctx, in.Files)
	case in.Index != nil && !in.Index.IsEmpty():
		return nil
	case len(c.Text) == 0 && len(columns.Settings.Text) == 1:
		return input.CheckGuessedText(ctx, in.Files, columns.Text[0], offered)
	case len(c.Text) > 0 && kind.StoresText:
		return columns.refuseVectorAsText(ctx, in.Files)
	}
	return nil
}

// inherit resolves the settings that the flags and the indexes give.
func inherit(kind Kind, c *Config, in *Inputs, offered []corpus.Column) (*Columns, error) {
	settings, err := inheritSettings(c.Settings, in)
	if err != nil {
		return nil, err
	}
	own := in.Index
	if own != nil && len(offered) > 0 {
		for _, column := range own.Carry {
			if column.Optional && corpus.Find(offered, column.Name) < 0 {
				offered = append(offered, corpus.Column{Name: column.Name, Type: corpus.Null})
			}
		}
	}
	choose := &chooser{offered: offered}
	if own != nil && !own.IsEmpty() {
		choose.settledBy = own.Given
	}
	if takesUsualText(c, own) {
		choose.usual = usualText(withoutNamed(offered, c, &settings), settings.Kind())
	}
	columns, err := resolveColumns(kind, c, settings, choose, in)
	if err != nil {
		return nil, err
	}
	if own != nil {
		if !columns.HasID() && len(offered) > 0 && !followsTable(c, in) {
			return nil, corpus.BadInputf("--index needs an id for each document, but the input has no column id, _id or url; name one with --id")
		}
		if corpus.Find(offered, "_routing") >= 0 && corpus.Find(columns.Carry, "_routing") < 0 {
			return nil, corpus.BadInputf("the input has _routing, but this index does not carry it, so deletes would miss their shards; %w",
				ErrAnotherIndex)
		}
		if err := columns.widen(own); err != nil {
			return nil, err
		}
		if len(offered) > 0 && !settings.Kind().IsVector {
			if err := checkNoNewText(own, columns.Settings.Text, choose); err != nil {
				return nil, err
			}
		}
	}
	for _, other := range in.Against {
		columns.Of = corpus.Unify(columns.Of, other.ID.Type)
		stored, _ := other.StoredSettings() // they have been read before
		if columns.Settings.Drop == sketch.DropIdentical && !other.IsEmpty() && stored.Drop != sketch.DropIdentical {
			return nil, corpus.BadInputf("--drop identical needs an index of --against that was made with it, which %s was not", other.Given)
		}
	}
	if columns.Settings.Boilerplate > 0 && len(in.Against) > 0 && (own != nil || len(in.Against) > 1) {
		return nil, corpus.BadInputf("--against cannot be combined with --index or another --against under --boilerplate, as each index has its own")
	}
	return columns, nil
}

// takesUsualText reports whether no --text has been given, tonight or on an earlier night.
func takesUsualText(c *Config, own *Index) bool {
	return len(c.Text) == 0 && (own == nil || own.IsEmpty() || own.HasUsualText)
}

func inheritSettings(settings result.Settings, in *Inputs) (_ result.Settings, err error) {
	if err := takeVector(&settings); err != nil {
		return settings, err
	}
	if own := in.Index; own != nil && !own.IsEmpty() {
		stored, err := own.StoredSettings()
		if err != nil {
			return settings, err
		}
		if input.SameCarried(settings.Carry, stored.Carry) {
			settings.Carry = nil
		}
		if settings, err = takeSettings(settings, own); err != nil {
			return settings, err
		}
	}
	free := []string{"text", "id", "carry", "keep", "drop", "same-numbers"} // an index of --against has columns and verdicts of its own
	if settings.Threshold != 0 {
		free = append(free, "threshold")
	}
	if settings.Vector != "" {
		free = append(free, "vector")
	}
	for _, other := range in.Against {
		if settings, err = takeSettings(settings, other, free...); err != nil {
			return settings, err
		}
	}
	// A later index may have set what an earlier one leaves unset.
	for _, earlier := range append([]*Index{in.Index}, in.Against...) {
		if earlier != nil && !earlier.IsEmpty() {
			if _, err := takeSettings(settings, earlier, free...); err != nil {
				return settings, err
			}
		}
	}
	return settings, nil
}

// widen gives columns the types that hold both tonight's values and those in the index.
func (c *Columns) widen(own *Index) error {
	if own.IsEmpty() {
		return nil
	}
	c.ID.Type = corpus.Unify(own.ID.Type, c.ID.Type)
	c.Of = corpus.Unify(own.Of, c.ID.Type)
	for i := range c.Carry {
		c.Carry[i].Type = corpus.Unify(own.Carry[i].Type, c.Carry[i].Type)
	}
	for i := range c.Keep {
		was, now := own.Keep[i].Type, c.Keep[i].Type
		c.Keep[i].Type = corpus.Unify(was, now)
		if was != corpus.Null { // an index of format 1 or 2 orders text letter by letter
			c.Keep[i].Use = own.Keep[i].Use
		}
		kind := c.Keep[i].Type.Kind()
		sortsOtherwise := kind != was.Kind() || kind == corpus.KindText && now.Kind() != kind
		if was != corpus.Null && now != corpus.Null && sortsOtherwise {
			return corpus.BadInputf("--keep: column %q is %s tonight but %s in the index, so the two cannot be ordered", c.Keep[i].Name, now, was)
		}
	}
	return nil
}
