package nightly

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// AddSegment writes tonight's records to the index's store, and returns the manifest that would make them count.
func (n *Night) AddSegment(ctx context.Context, env *plan.Env, u *Update, boilerplate task.Pairs) (*index.Manifest, error) {
	before := n.Index.Manifest
	if n.Repeated {
		return before, nil
	}
	after := n.describe(env, u)
	if env.DryRun {
		return after, nil
	}
	m := merge{
		tonight: u.tables, changes: u.Changes, segments: segmentsToMerge(before, u.tables),
		forgetBefore: forgetBefore(after), positions: n.Positions(),
	}
	if env.Kind == plan.Rebuild {
		m.segments = len(before.Segments)
	}
	if before.IsEmpty() {
		m.boilerplate = boilerplate
	}
	return after, m.run(ctx, env, n.Index, after)
}

// describe returns the manifest after tonight, but for its runs.
func (n *Night) describe(env *plan.Env, u *Update) *index.Manifest {
	m := *n.Index.Manifest
	c := env.Columns
	m.Name = env.ID
	m.Nights++
	m.Next = n.next
	m.Live += u.counts.Added - u.counts.Removed
	m.Dropped += u.Dropped
	m.Settings = task.Encode(c.Settings)
	m.EarlyFlags = nil
	if m.IsEmpty() {
		m.EarlyFlags = env.Given.EarlyFlags
	}
	m.ID, m.Of, m.Carry, m.Keep = c.ID, c.Of, c.Carry, c.Keep
	m.CountsScopes = !c.HasNewScope // the next night counts the new scopes
	if env.Kind != plan.Rebuild {
		m.Follows = env.Follows
		m.Status, m.ProtectWhere = env.Given.Status, env.Given.ProtectWhere
		m.HasUsualText = env.Given.HasUsualText
		m.Walls = n.wallsToRemember()
	}
	if env.Date.After(m.Date) && env.Kind != plan.Rebuild {
		m.Date = env.Date
	}
	night := index.Night{
		Number: m.Nights, Job: env.ID, Out: env.Out, Base: n.base, Date: env.Date,
		Counts: u.counts, Live: m.Live, Dropped: m.Dropped,
	}
	_, dated := plan.ParseDate(env.DateFlag)
	night.Undated = !dated
	night.Rebuild = env.Kind == plan.Rebuild
	m.Last = index.LastNight{Night: night, Digest: n.digest}
	m.Log = append(slices.Clone(m.Log), night)
	return &m
}

// forgetBefore returns the time before which a removed document is no longer remembered.
func forgetBefore(m *index.Manifest) int64 { return m.Date.AddDate(-1, 0, 0).Unix() }

// MustTakeOver reports whether a night that writes to out must take over the last one's work list.
// The caller holds the index's lock, and says whether it has found the last night's summary in out.
func MustTakeOver(ctx context.Context, s store.Store, m *index.Manifest, out string, holdsLastNight bool) (bool, error) {
	if holdsLastNight || m.Last.Out == out {
		return true, nil
	}
	published, err := index.IsPublished(ctx, s, m)
	return !published, err
}

// LoadUnchanged returns the index's manifest, provided that it is still the one that the job has planned with.
func LoadUnchanged(ctx context.Context, s store.Store, state *plan.IndexState) (*index.Manifest, error) {
	m, err := index.LoadOrNew(ctx, s)
	if err == nil && m.Name != state.Name {
		return nil, fmt.Errorf("the index in %s has changed since this job was planned; run it again", s.URL(""))
	}
	return m, err
}

// Commit makes a night count, unless it is a repeat.
func Commit(ctx context.Context, env *plan.Env, after *index.Manifest) error {
	before, err := LoadUnchanged(ctx, env.IndexStore, env.Index)
	if err != nil || after.Name == before.Name {
		return err
	}
	return index.Commit(ctx, env.IndexStore, before, after)
}

// Conclude notes in the index that its last night's result is published, and removes the files that have expired.
func Conclude(ctx context.Context, s store.Store, m *index.Manifest) error {
	if m.Format < index.Format {
		return nil // a repeated night leaves an older index as it is
	}
	if err := index.MarkPublished(ctx, s, m); err != nil {
		return err
	}
	return index.Sweep(ctx, s, m)
}

// Withdraw has the new segment written again if err is about a damaged file of it, and reports whether it is.
func Withdraw(ctx context.Context, runner *task.Runner, err error) bool {
	// Files that a manifest names already are read under a prefix.
	corrupt, ok := errors.AsType[*shuffle.CorruptError](err)
	return ok && strings.HasPrefix(corrupt.File, index.Segments) && runner.WithdrawStage(ctx, segmentStage.Name()) == nil
}

// A Compaction merges all segments of an index into one.
type Compaction struct {
	// Erase has every trace of removed documents go at once, and with them the earlier states of the index
	// and the documents that apply has saved.
	Erase bool

	published bool
	after     index.Manifest
}

// Write writes the merged segment.
func (c *Compaction) Write(ctx context.Context, env *plan.Env, x *plan.Index) (err error) {
	if c.published, err = index.IsPublished(ctx, env.IndexStore, x.Manifest); err != nil {
		return err
	}
	c.after = *x.Manifest
	c.after.Name = env.ID
	m := merge{tonight: task.Files{}, segments: len(x.Segments), forgetBefore: forgetBefore(x.Manifest)}
	if c.Erase {
		if !c.published {
			return corpus.BadInputf("the result of the last night was never published, and its deletes would be erased too; " +
				"run a night first")
		}
		m.forgetBefore = eraseAll
		m.changes = plan.Locate(x, x.Last.Changes)
		c.after.Last.Changes = nil
	}
	return m.run(ctx, env, x, &c.after)
}

// eraseAll is a time before which every document was removed.
const eraseAll = math.MaxInt64

// Commit makes the compaction count.
func (c *Compaction) Commit(ctx context.Context, env *plan.Env) error {
	before, err := LoadUnchanged(ctx, env.IndexStore, env.Index)
	if err != nil {
		return err
	}
	commit := index.Commit
	if c.Erase {
		commit = index.CommitErasing
	}
	if err := commit(ctx, env.IndexStore, before, &c.after); err != nil {
		return err
	}
	if c.Erase {
		if err := saved.Erase(ctx, env.Index.Location); err != nil {
			return err
		}
	}
	if c.published {
		return Conclude(ctx, env.IndexStore, &c.after)
	}
	return index.Sweep(ctx, env.IndexStore, &c.after)
}
