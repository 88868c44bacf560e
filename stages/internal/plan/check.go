package plan

import (
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/schema"
)

// The values of --drop and --measure.
const (
	DropSimilar        = "similar"
	DropCluster        = "cluster"
	MeasureJaccard     = "jaccard"
	MeasureContainment = "containment"
)

// check finds the mistakes that show without looking at any file.
func check(c *schema.Config) error {
	switch {
	case !isShare(c.SkipBad):
		return corpus.BadInputf("--skip-bad is a share from 0 to 1, not %v", c.SkipBad)
	case c.MaxDrop != nil && !isShare(*c.MaxDrop):
		return corpus.BadInputf("--max-drop is a share from 0 to 1, not %v", *c.MaxDrop)
	case c.MaxChange != nil && !isShare(*c.MaxChange):
		return corpus.BadInputf("--max-change is a share from 0 to 1, not %v", *c.MaxChange)
	case c.Index == "" && (c.MaxChange != nil || c.DryRun):
		return corpus.BadInputf("--max-change and --dry-run guard an index; add --index")
	case c.Drop != "" && c.Drop != DropSimilar && c.Drop != DropCluster:
		return corpus.BadInputf("--drop is similar or cluster, not %q", c.Drop)
	case c.Index == "" && (c.Deleted != "" || c.Snapshot || c.SnapshotAll || c.Date != ""):
		return corpus.BadInputf("--deleted, --snapshot, --snapshot-all and --date describe a night of an index; add --index")
	case c.ForceSnapshot && !c.Snapshot && !c.SnapshotAll:
		return corpus.BadInputf("--force-snapshot needs --snapshot or --snapshot-all")
	case c.Measure != "" && c.Measure != MeasureJaccard && c.Measure != MeasureContainment:
		return corpus.BadInputf("--measure is jaccard or containment, not %q", c.Measure)
	case c.Measure == MeasureContainment && len(references(c)) == 0:
		return corpus.BadInputf("--measure containment compares the input with a reference; add --against")
	}
	_, err := parseKeepRules(c.Keep)
	return err
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }
