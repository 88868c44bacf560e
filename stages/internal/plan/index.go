package plan

// Tasks read the runs of an index beside those of the work folder. A prefix on a run's file name
// tells them which store it is in.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// An IndexState tells which state of an index a job has found.
type IndexState struct {
	Location   string `json:"location"`
	Name       string `json:"name"`       // of its manifest; empty if it has none yet
	Nights     int    `json:"nights"`     // committed so far
	Generation int    `json:"generation"` // of its manifest
}

// An Index is a job's own index, or one of --against, as the job found it.
type Index struct {
	*index.Manifest
	Given  string `json:"given"` // its location, as the user wrote it
	Prefix string `json:"prefix"`
}

const ownPrefix = "index:"

func againstPrefix(i int) string { return fmt.Sprintf("against%d:", i) }

// Locate returns runs of the index's store as tasks must be given them.
func Locate[Runs ~[]shuffle.Run](x *Index, runs Runs) Runs {
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].File = x.Prefix + runs[i].File
	}
	return runs
}

// Records returns a table of the index.
func (x *Index) Records(table task.RecordFile) task.Records {
	return Locate(x, x.Manifest.Records(table))
}

// Pairs returns a table of the index.
func (x *Index) Pairs(table task.PairFile) task.Pairs { return Locate(x, x.Manifest.Pairs(table)) }

// StoredSettings returns the settings that the index was made with.
func (x *Index) StoredSettings() (settings result.Settings, err error) {
	if len(x.Settings) > 0 {
		err = json.Unmarshal(x.Settings, &settings)
	}
	return settings, err
}

type indexLoader func(context.Context, store.Store) (*index.Manifest, error)

func openIndex(ctx context.Context, c *Config, location, prefix string, load indexLoader) (*Index, *IndexState, error) {
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	if out, err := store.Open(ctx, c.Out); c.Out != "" && err == nil && out.URL("") == s.URL("") {
		return nil, nil, corpus.BadInputf("%s is an index, and cannot hold a result too; choose another --out", location)
	}
	m, err := load(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	return &Index{m, location, prefix}, &IndexState{s.URL(""), m.Name, m.Nights, m.Generation}, nil
}

// openIndexes enters the job's own index and those of --against in the plan and the inputs.
func openIndexes(ctx context.Context, c *Config, p *Plan, in *Inputs) (err error) {
	if c.Index != "" {
		if in.Index, p.Index, err = openIndex(ctx, c, c.Index, ownPrefix, index.LoadOrNew); err != nil {
			return err
		}
		const day = 24 * time.Hour
		last := in.Index.Last.Date
		if date, ok := ParseDate(c.Date); ok && !in.Index.Last.Undated && date.Before(last.Truncate(day)) {
			return corpus.BadInputf("--date %s is before the last night of the index in %s, which was on %s; nights must come in order",
				c.Date, c.Index, last.Format(time.DateOnly))
		}
	}
	for _, location := range c.Against {
		other, state, err := openIndex(ctx, c, location, againstPrefix(len(in.Against)), index.Require)
		if err != nil {
			return err
		}
		if p.Index != nil && p.Index.Location == state.Location {
			return corpus.BadInputf("--against and --index name the same index")
		}
		in.Against = append(in.Against, other)
		p.Against = append(p.Against, *state)
	}
	return nil
}

// ForIndex returns the plan of a job that works on an existing index alone, with its settings.
func ForIndex(ctx context.Context, c *Config, sizes task.Sizes) (*Plan, *Inputs, error) {
	p := newPlan(c, sizes)
	own, state, err := openIndex(ctx, c, c.Index, ownPrefix, index.Require)
	if err != nil {
		return nil, nil, err
	}
	settings, err := own.StoredSettings()
	p.Index = state
	p.Columns = &Columns{Settings: settings, ID: own.ID, Of: own.Of, Carry: own.Carry, Keep: own.Keep}
	return p, &Inputs{Index: own}, err
}

// refuseIndexAsInput looks for a manifest in the first few inputs. In a longer list, or deeper in
// a folder, an index shows by the names of its files.
func refuseIndexAsInput(ctx context.Context, inputs []string) error {
	for _, location := range inputs[:min(len(inputs), 4)] {
		s, err := store.Open(ctx, location)
		if err != nil {
			continue // listing it will say what is wrong
		}
		if m, _ := index.Load(ctx, s); m != nil {
			return corpus.BadInputf("%s is an index, and no input; name it with --index or --against", location)
		}
	}
	return nil
}

// stores is the source of all runs, by prefix.
type stores map[string]store.Store

func (s stores) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	prefix := name[:strings.IndexByte(name, ':')+1]
	return s[prefix].ReadAt(ctx, name[len(prefix):], p, offset)
}
