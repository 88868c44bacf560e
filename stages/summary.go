package stages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Summary describes a finished job. It is the content of summary.json.
type Summary struct {
	Format int    `json:"format"` // the version of the result's layout
	Job    string `json:"job"`    // differs from that of every other result
	// Request is a digest of the input files and all settings, by which [Config.SkipDone] knows the same job.
	Request string `json:"request,omitempty"`

	Documents      int64 `json:"documents"`
	Clusters       int64 `json:"clusters"` // those of one document too
	Kept           int64 `json:"kept"`
	Dropped        int64 `json:"dropped"`
	Duplicate      int64 `json:"duplicate"` // dropped for a kept document
	Matched        int64 `json:"matched"`   // dropped for a document of a reference
	LargestCluster int64 `json:"largest_cluster"`
	Bytes          int64 `json:"bytes"` // of the compared columns
	DroppedBytes   int64 `json:"dropped_bytes"`

	Empty       int64 `json:"empty"`
	Skipped     int64 `json:"skipped"`
	InvalidUTF8 int64 `json:"invalid_utf8"`
	RepeatedIDs int64 `json:"repeated_ids"` // rows whose id an earlier row has
	NullIDs     int64 `json:"null_ids"`

	Index *IndexSummary `json:"index,omitempty"`

	Command  string           `json:"command,omitempty"` // "spans" or "leaks"; empty for a job that finds duplicates
	Passages *PassagesSummary `json:"passages,omitempty"`

	Settings     Settings  `json:"settings"`
	Options      Options   `json:"options"`
	Warnings     []string  `json:"warnings,omitempty"`
	Started      time.Time `json:"started"`
	Seconds      float64   `json:"seconds"`
	Instructions string    `json:"instructions"` // see [sketch.Instructions]
	TasksReused  int       `json:"tasks_reused"` // from a broken run
	Stages       []Stage   `json:"stages"`
}

// Options are the flags beside [Settings] that a result depends on. Those that were not given are zero.
type Options struct {
	Against []Reference `json:"against,omitempty"`
	Measure string      `json:"measure,omitempty"`

	Format       string  `json:"format,omitempty"`
	Status       string  `json:"status,omitempty"`
	TableVersion *int64  `json:"table_version,omitempty"`
	Catalog      string  `json:"catalog,omitempty"`
	SkipBad      float64 `json:"skip_bad,omitempty"`

	Protect      string   `json:"protect,omitempty"`
	ProtectWhere []string `json:"protect_where,omitempty"`
	MaxDrop      *float64 `json:"max_drop,omitempty"`
	MaxChange    *float64 `json:"max_change,omitempty"`

	Deleted       string `json:"deleted,omitempty"`
	Snapshot      bool   `json:"snapshot,omitempty"`
	SnapshotAll   bool   `json:"snapshot_all,omitempty"`
	ForceSnapshot bool   `json:"force_snapshot,omitempty"`
	Date          string `json:"date,omitempty"`

	WriteKept  bool `json:"write_kept,omitempty"`
	WritePairs bool `json:"write_pairs,omitempty"`
}

// A Reference is an index of --against, as the job found it.
type Reference struct {
	Location string `json:"location"`
	Nights   int    `json:"nights"`
}

func optionsOf(p *plan.Plan) Options {
	o := Options{
		Format: p.Given.Format, Status: p.Columns.Status.Name, TableVersion: p.Given.TableVersion, Catalog: p.Given.Catalog,
		SkipBad: p.SkipBad, ProtectWhere: p.Given.ProtectWhere, MaxDrop: p.MaxDrop, MaxChange: p.MaxChange,
		Snapshot: p.Snapshot == plan.SnapshotKept, SnapshotAll: p.Snapshot == plan.SnapshotAll,
		ForceSnapshot: p.ForceSnapshot, Date: p.DateFlag, WriteKept: p.WriteKept, WritePairs: p.WritePairs,
	}
	for _, reference := range p.References {
		o.Against = append(o.Against, Reference{reference.Location, reference.Nights})
		o.Measure = cmp.Or(p.Measure, plan.MeasureJaccard)
	}
	if p.Protect != nil {
		o.Protect = p.Protect.Path
	}
	if p.Deleted != nil {
		o.Deleted = p.Deleted.Path
	}
	return o
}

// An IndexSummary says what a night did to an index.
type IndexSummary struct {
	Location string    `json:"location"`
	Night    int       `json:"night"` // counted from 1
	Date     time.Time `json:"date"`
	Repeated bool      `json:"repeated"`          // the input was that of the last night, so the index was left as it is
	DryRun   bool      `json:"dry_run,omitempty"` // the index was left as it was; the rest says what it would hold
	Undone   int       `json:"undone,omitempty"`  // the night that a rollback has undone
	Live     int64     `json:"live"`              // documents in the index now,
	Dropped  int64     `json:"dropped"`           // and how many of them are not kept

	Added     int64 `json:"added"`
	Edited    int64 `json:"edited"`
	Unchanged int64 `json:"unchanged"`
	Removed   int64 `json:"removed"`
	Changes   int64 `json:"changes"`  // rows of the folder changes
	Restored  int64 `json:"restored"` // documents that the search engine must be fed again
}

// A Stage is one line of a job's account of its time.
type Stage struct {
	Name         string  `json:"name"`
	Tasks        int     `json:"tasks"`
	Reused       int     `json:"tasks_reused"`
	Seconds      float64 `json:"seconds"`
	BytesRead    int64   `json:"bytes_read"`    // an estimate, uncompressed
	BytesWritten int64   `json:"bytes_written"` // to scratch
}

// resultFormat is the version of a result's layout.
const resultFormat = 1

// counts are what the stages of a job have counted.
type counts struct {
	rows        mapper.Counts
	invalidUTF8 int64
	ids         mapper.IDCounts
	reduce      cluster.Counts
	written     output.Tally
}

// warnings collects a job's warnings for its summary, and passes each on at once.
type warnings struct {
	all    []string
	report func(string) // may be nil
}

func (w *warnings) add(message string) {
	w.all = append(w.all, message)
	if w.report != nil {
		w.report(message)
	}
}

func (w *warnings) addf(format string, args ...any) { w.add(fmt.Sprintf(format, args...)) }

func summarise(env *plan.Env, d *draft, w *warnings) *Summary {
	c := &d.counts
	s := &Summary{
		Format: resultFormat, Job: env.ID, Settings: Settings(env.Columns.Settings),
		Options: optionsOf(&env.Plan), Request: env.Request,

		Documents: c.rows.Documents, Kept: c.rows.Documents - c.written.Dropped(), Dropped: c.written.Dropped(),
		Duplicate: c.written.Statuses[record.Duplicate], Matched: c.written.Statuses[record.Matched],
		Clusters: c.written.Clusters, LargestCluster: c.written.Largest,
		Bytes: c.rows.Bytes, DroppedBytes: c.written.DroppedBytes,

		Empty: c.written.Statuses[record.Empty], Skipped: c.written.Statuses[record.Skipped],
		InvalidUTF8: c.invalidUTF8, RepeatedIDs: c.ids.Repeated, NullIDs: c.rows.NullIDs,

		Started: env.Started.UTC().Truncate(time.Second), Seconds: float64(time.Since(env.Started).Milliseconds()) / 1000,
		Instructions: sketch.Instructions(),
	}
	for _, report := range env.Runner().Reports {
		s.Stages = append(s.Stages, Stage(report))
		s.TasksReused += report.Reused
	}
	if d.passages != nil {
		s.Command = env.Command()
		s.Passages = d.passages
		s.Dropped = d.passages.AlreadyDropped
		s.Kept = s.Documents - s.Dropped
		s.Settings.Config = sketch.Config{} // nothing is sketched
	}
	if m := d.index; m != nil {
		n := m.Last.Counts
		s.Index = &IndexSummary{
			Location: env.Index.Location, Night: m.Nights, Date: m.Last.Date, Repeated: d.repeated, Live: m.Live, Dropped: m.Dropped,
			Added: n.Added, Edited: n.Edited, Unchanged: n.Unchanged, Removed: n.Removed, Changes: n.Changes, Restored: n.Restored,
			DryRun: env.DryRun, Undone: m.Last.Undoes,
		}
	}
	for _, warning := range d.warnings {
		w.add(warning)
	}
	advise(w, c, s)
	if len(env.Columns.Protect) > 0 && c.rows.ProtectedRows == 0 && s.Documents > 0 {
		w.add("no row meets --protect-where, so it protects none")
	}
	for _, split := range slices.Sorted(maps.Keys(c.written.HeldOut)) {
		w.addf("%d rows of the split %s are dropped, which changes what a model is judged on; --protect-where split=%s keeps them",
			c.written.HeldOut[split], split, split)
	}
	s.Warnings = w.all
	return s
}

// advise warns of what the user may not have meant.
func advise(w *warnings, c *counts, s *Summary) {
	if c.rows.Bad > 0 {
		w.addf("skipped %d unreadable records; the first is %s", c.rows.Bad, c.rows.FirstBad)
	}
	if c.ids.UnknownProtected > 0 {
		w.addf("%d ids of the --protect list name no document", c.ids.UnknownProtected)
	}
	if s.InvalidUTF8 > 0 && 100*s.InvalidUTF8 >= s.Documents {
		w.addf("%d documents are not UTF-8, and were compared without the letters that are not; "+
			"convert the input, as with iconv, before you delete any", s.InvalidUTF8)
	}
	if c.ids.UnknownDeleted > 0 {
		w.addf("%d ids of the --deleted list name no document", c.ids.UnknownDeleted)
	}
	if s.Index != nil && s.RepeatedIDs+s.NullIDs > 0 {
		w.addf("an index needs unique ids: the last row of each id counts, so %d earlier rows, and %d with a null id, are skipped",
			s.RepeatedIDs, s.NullIDs)
	}
	if n := c.reduce.Templated; n > 0 && 10*n >= s.Dropped && s.Settings.Boilerplate == 0 {
		remedy := "--boilerplate ignores it"
		if s.Index != nil {
			remedy = "a new index with --boilerplate ignores it"
		} else if len(s.Options.Against) > 0 {
			remedy = "a reference made with --boilerplate ignores it"
		}
		w.addf("%d dropped documents are in clusters of many different texts; "+
			"if only a shared page template makes them alike, %s", n, remedy)
	}
}
