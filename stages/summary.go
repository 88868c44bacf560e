package stages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchdedup/batchdedup/internal/corpus"
	"github.com/batchdedup/batchdedup/internal/result"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/sketch"
)

// A Summary describes a finished job. It is the content of summary.json.
type Summary struct {
	Format int    `json:"format"` // the version of the result's layout
	Job    string `json:"job"`    // differs from that of every other result

	Documents      int64 `json:"documents"`
	Clusters       int64 `json:"clusters"` // those of one document too
	Kept           int64 `json:"kept"`
	Dropped        int64 `json:"dropped"`
	LargestCluster int64 `json:"largest_cluster"`
	Bytes          int64 `json:"bytes"` // of the compared columns
	DroppedBytes   int64 `json:"dropped_bytes"`

	Empty       int64 `json:"empty"`
	Skipped     int64 `json:"skipped"`
	InvalidUTF8 int64 `json:"invalid_utf8"`
	RepeatedIDs int64 `json:"repeated_ids"` // rows whose id an earlier row has
	NullIDs     int64 `json:"null_ids"`

	Settings     Settings  `json:"settings"`
	Warnings     []string  `json:"warnings,omitempty"`
	Started      time.Time `json:"started"`
	Seconds      float64   `json:"seconds"`
	Instructions string    `json:"instructions"` // see [sketch.Instructions]
	TasksReused  int       `json:"tasks_reused"` // from a broken run
	Stages       []Stage   `json:"stages"`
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

// ErrGuard is wrapped by the error of a job that MaxDrop has stopped.
var ErrGuard = errors.New("nothing was published")

// IsBadInput reports whether err is a fault in the configuration or the input files, rather than a
// failure that running the job again might overcome.
func IsBadInput(err error) bool {
	_, bad := errors.AsType[*corpus.InputError](err)
	return bad
}

// The counters of tasks.
const (
	countDocuments        = "documents"
	countBytes            = "bytes"
	countBad              = "bad"
	countInvalidUTF8      = "invalid_utf8"
	countNullIDs          = "null_ids"
	countRepeatedIDs      = "repeated_ids"
	countUnknownProtected = "unknown_protected"
	countDropped          = "dropped"
	countDroppedBytes     = "dropped_bytes"
	countTemplated        = "templated"
	countClusters         = "clusters"
)

// An outcome collects what the stages have found.
type outcome struct {
	mapped, identified, reduced, written task.Result

	origins  []origin
	rows     map[string]int64 // by file
	files    []result.File
	largest  int64
	warnings []string
}

// A tally counts the rows of a result.
type tally struct {
	statuses               [len(statusNames)]int64
	clusters, droppedBytes int64
	largest                int64
}

func (c *tally) add(v *verdict, firstOfCluster bool, size int64) {
	c.statuses[v.status]++
	c.largest = max(c.largest, v.size)
	if firstOfCluster {
		c.clusters++
	}
	if !v.status.kept() {
		c.droppedBytes += size
	}
}

func (c *tally) report(t *task.Task) {
	for s, n := range c.statuses {
		t.Count(string(statusNames[s]), n)
	}
	t.Count(countClusters, c.clusters)
	t.Count(countDroppedBytes, c.droppedBytes)
}

func countOf(written task.Result, statuses ...status) (n int64) {
	for _, s := range statuses {
		n += written.Count(string(statusNames[s]))
	}
	return n
}

// guard stops a job that would lose more than MaxDrop of something.
func (j *Job) guard(lost, of int64, what string) error {
	if limit := j.plan.MaxDrop; limit != nil && float64(lost)/float64(max(of, 1)) > *limit {
		return fmt.Errorf("%d of %d documents (%.1f%%) %s, more than --max-drop %v allows; %w",
			lost, of, 100*float64(lost)/float64(of), what, *limit, ErrGuard)
	}
	return nil
}

// publish puts the staged result in place.
func (j *Job) publish(ctx context.Context, o *outcome) (*Summary, error) {
	if err := j.out.Replace(ctx, "", o.files); err != nil {
		return nil, err
	}
	summary := j.summarise(o)
	return summary, j.out.WriteSummary(ctx, summary)
}

func (j *Job) summarise(o *outcome) *Summary {
	s := &Summary{
		Format: resultFormat, Job: j.plan.ID,
		Documents: o.mapped.Count(countDocuments), Clusters: o.written.Count(countClusters), LargestCluster: o.largest,
		Dropped: countOf(o.written, statusDuplicate, statusMatched),
		Bytes:   o.mapped.Count(countBytes), DroppedBytes: o.written.Count(countDroppedBytes),
		Empty: countOf(o.written, statusEmpty), Skipped: countOf(o.written, statusSkipped),
		InvalidUTF8: o.mapped.Count(countInvalidUTF8), RepeatedIDs: o.identified.Count(countRepeatedIDs), NullIDs: o.mapped.Count(countNullIDs),
		Settings: j.schema.Settings, Started: j.plan.Started.UTC().Truncate(time.Second), Instructions: sketch.Instructions(),
		Seconds: time.Since(j.plan.Started).Round(time.Millisecond).Seconds(),
	}
	s.Kept = s.Documents - s.Dropped
	for _, report := range j.runner.Reports {
		s.Stages = append(s.Stages, Stage(report))
		s.TasksReused += report.Reused
	}
	for _, warning := range o.warnings {
		j.warn(warning)
	}
	if n := o.reduced.Count(countTemplated); n > 0 && 10*n >= s.Dropped && s.Settings.Boilerplate == 0 {
		j.warn(fmt.Sprintf("%d dropped documents are in clusters of many different texts; "+
			"if only a shared page template makes them alike, --boilerplate ignores it", n))
	}
	s.Warnings = j.plan.Warnings
	return s
}
