package stages

import (
	"cmp"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

func optionsOf(p *plan.Plan) result.Options {
	o := result.Options{
		Format: p.Given.Format, Encoding: p.Given.Encoding, Status: p.Columns.Status.Name, TableVersion: p.Given.TableVersion, Catalog: p.Given.Catalog,
		SkipBad: p.SkipBad, ProtectWhere: p.Given.ProtectWhere, MaxDrop: p.MaxDrop, MaxChange: p.MaxChange,
		Snapshot: p.Snapshot == plan.SnapshotKept, SnapshotAll: p.Snapshot == plan.SnapshotAll,
		Partial: p.Partial, ForceSnapshot: p.ForceSnapshot, Date: p.DateFlag, WriteKept: p.WriteKept, WritePairs: p.WritePairs,
	}
	for _, x := range p.Against {
		o.Against = append(o.Against, result.AgainstIndex{Location: x.Location, Nights: x.Nights})
		o.Measure = cmp.Or(p.Measure, plan.MeasureJaccard)
	}
	if p.Protect != nil {
		o.Protect = p.Protect.Path
	}
	if p.Unprotect != nil {
		o.Unprotect = p.Unprotect.Path
	}
	if p.Deleted != nil {
		o.Deleted = p.Deleted.Path
	}
	return o
}

// counts are what the stages of a job have counted.
type counts struct {
	rows        mapper.Counts
	invalidUTF8 int64
	ids         mapper.IDCounts
	reduce      cluster.Counts
	written     output.Tally
}

func summarise(env *plan.Env, d *draft, w *warnings) *Summary {
	c := &d.counts
	s := &Summary{
		Format: result.Format, Job: env.ID, Settings: env.Columns.Settings,
		Options: optionsOf(&env.Plan), Request: env.Request,

		Documents: c.rows.Documents, Kept: c.rows.Documents - c.written.Dropped(), Dropped: c.written.Dropped(),
		Duplicate: c.written.Statuses[record.Duplicate], Matched: c.written.Statuses[record.Matched],
		Spared: c.reduce.Spared, Clusters: c.written.Clusters, LargestCluster: c.written.Largest,
		Bytes: c.rows.Bytes, DroppedBytes: c.written.DroppedBytes,

		Empty: c.written.Statuses[record.Empty], Skipped: c.written.Statuses[record.Skipped],
		InvalidUTF8: c.invalidUTF8, RepeatedIDs: c.ids.Repeated, NullIDs: c.rows.NullIDs,

		Started: env.Started.UTC().Truncate(time.Second), Seconds: float64(time.Since(env.Started).Milliseconds()) / 1000,
		Instructions: sketch.Instructions(), Stages: env.Runner().Reports,
	}
	for _, report := range s.Stages {
		s.TasksReused += report.Reused
	}
	s.Command = env.Kind.Command()
	if s.Clean = d.clean; s.Clean != nil {
		all := s.Clean.All
		s.Kept = all.Kept.Rows
		s.Dropped = all.In.Rows - all.Kept.Rows
		s.Bytes = all.In.Bytes
		s.DroppedBytes = all.In.Bytes - all.Kept.Bytes
	}
	if d.passages != nil {
		s.Passages = d.passages
		s.Dropped = d.passages.AlreadyDropped
		s.Kept = s.Documents - s.Dropped
		s.Settings.Config = sketch.Config{}       // nothing is sketched
		if env.Columns.Settings.Kind().IsMarkup { // which a job on this result must know
			s.Settings.Features = env.Columns.Settings.Features
		}
	}
	if m := d.index; m != nil {
		n := m.Last.Counts
		s.Index = &result.IndexSummary{
			Location: env.Index.Location, Night: m.Nights, Date: m.Last.Date, Repeated: d.repeated, Live: m.Live, Dropped: m.Dropped,
			Added: n.Added, Edited: n.Edited, Unchanged: n.Unchanged, Removed: n.Removed, Changes: n.Changes, Restored: n.Restored,
			Waiting: n.Waiting, Rebuild: env.Kind == plan.Rebuild, DryRun: env.DryRun, Undone: m.Last.Undoes,
		}
		if m.KnowsPlaces() {
			s.Index.Table = m.Follows.Seen.Table.Name
		}
	}
	for _, warning := range d.warnings {
		w.add(warning)
	}
	advise(w, c, s)
	s.Warnings = w.all
	return s
}
