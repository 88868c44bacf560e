package plan

import (
	"context"
	"sync"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

// An Env is a plan, connected to its stores. Every stage and task is given it, and none changes it.
type Env struct {
	Plan
	Result     result.Folder
	IndexStore store.Store    // nil without --index
	Scheme     *sketch.Scheme // see also SchemeFor
	// Earlier is an index whose documents the job's are compared with, if there is one. Tasks do not see it.
	Earlier *Index

	runner   *task.Runner
	passages *Env // see ForPassages

	mutex     sync.Mutex
	shared    any // see Shared
	sharedKey string
	ignoring  *sketch.Scheme // the scheme without the boilerplate, once a task has loaded that
}

// NewEnv opens the plan's indexes, and sets the session's runner up for the plan.
func NewEnv(ctx context.Context, p Plan, session *result.Session) (*Env, error) {
	scheme, err := sketch.New(p.Columns.Settings.Config)
	if err != nil {
		return nil, err
	}
	locations := map[string]string{}
	if p.Index != nil {
		locations[ownPrefix] = p.Index.Location
	}
	for i, other := range p.Against {
		locations[againstPrefix(i)] = other.Location
	}
	runner := session.Runner
	source := stores{"": session.Work}
	for prefix, location := range locations {
		s, err := store.Open(ctx, location)
		if err != nil {
			return nil, err
		}
		source[prefix] = s
		runner.Request = max(runner.Request, task.RequestSize(s))
	}
	runner.Source = source
	runner.Name = p.Run
	runner.Sizes = p.Sizes
	env := &Env{Plan: p, Result: session.Out, IndexStore: source[ownPrefix], Scheme: scheme, runner: runner}
	env.passages = env
	if p.Clean != nil {
		columns := *p.Columns
		columns.Text = p.Clean.Searched
		columns.Status = corpus.Column{} // a row that is skipped for its status stays in the copy, so it must be searched
		p.Columns = &columns
		env.passages = &Env{Plan: p, Result: session.Out, Scheme: scheme, runner: runner}
	}
	return env, nil
}

// ForPassages returns the environment in which to read the text that is searched for passages. In clean, that is not
// always the text that is compared for duplicates.
func (e *Env) ForPassages() *Env { return e.passages }

// Runner returns what runs the job's stages.
func (e *Env) Runner() *task.Runner { return e.runner }

// BoilerplateFile holds the shingles that the job ignores, as pairs (shingle, 0).
const BoilerplateFile task.PairFile = "boilerplate"

// Ignoring returns the input from which [Env.SchemeFor] takes the boilerplate.
func Ignoring(boilerplate task.Pairs) task.Input { return BoilerplateFile.From(boilerplate).Whole() }

const (
	// boilerplateCost is the most memory that a scheme takes for a shingle that it ignores.
	boilerplateCost = 40
	// boilerplateWindow is the memory for reading them.
	boilerplateWindow = 1 << 20
)

// SchemeFor returns the job's scheme, ignoring the task's boilerplate. That is the same for all tasks, so
// they share one copy, which may take a sixth of the heap.
func (e *Env) SchemeFor(t *task.Task) (*sketch.Scheme, error) {
	runs := task.Runs(t, BoilerplateFile)
	if len(runs) == 0 {
		return e.Scheme, nil
	}
	if most := e.runner.Heap / 6 / boilerplateCost; task.Count(runs) > most {
		return nil, corpus.BadInputf("more than %d shingles count as boilerplate; raise --boilerplate or --memory", most)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.ignoring == nil {
		common := make([]uint64, 0, task.Count(runs))
		in := t.Shuffler().Pairs(runs, shuffle.All(), boilerplateWindow)
		for in.Next() {
			common = append(common, in.Key)
		}
		if in.Err() != nil {
			return nil, in.Err()
		}
		e.ignoring = e.Scheme.Ignoring(common)
	}
	return e.ignoring, nil
}

// RunNumber returns the number of tonight, which starts each record that it writes to the index.
func (e *Env) RunNumber() record.RunNumber { return record.RunNumber(e.Index.Nights + 1) }

// Shared returns a table that all tasks of a stage read, which the first of them in a process builds.
// It replaces any table with another key.
func Shared[T any](e *Env, key string, build func() (T, error)) (table T, err error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if table, ok := e.shared.(T); ok && e.sharedKey == key {
		return table, nil
	}
	e.shared = nil
	if table, err = build(); err == nil {
		e.shared = table
		e.sharedKey = key
	}
	return table, err
}
