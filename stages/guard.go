package stages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// ErrGuard is wrapped by the error of a job that a guard, such as MaxDrop, has stopped.
var ErrGuard = plan.ErrGuard

// defaultMaxChange holds for an index or a scope that keeps at least nightly.FewestGuarded documents.
const defaultMaxChange = 0.2

// identify is mapper.Identify, with the check of what it has found.
func identify(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows) (*mapper.Identities, error) {
	ids, err := mapper.Identify(ctx, env, rows)
	if err != nil {
		return nil, err
	}
	return ids, checkProtections(env, in, rows, ids.IDCounts)
}

// checkProtections stops a job whose --protect or --protect-where protects nothing, as it is surely mistyped.
func checkProtections(env *plan.Env, in *plan.Inputs, rows *mapper.Rows, ids mapper.IDCounts) error {
	switch {
	case in.Sample > 0, env.Follows != nil && env.Follows.Before != nil: // only a part of the rows was read
	case env.Protect != nil && ids.Protected == 0:
		return plan.Stopf("--protect: %s lists no id of any document; write the ids as the input has them, or leave the flag out",
			env.Protect.Path)
	case env.Given.HasNewConditions && rows.ProtectedRows == 0 && rows.Documents > 0:
		return plan.Stopf("no row meets --protect-where %s; mend the condition, or leave the flag out", strings.Join(env.Given.ProtectWhere, ", "))
	}
	return nil
}

// guardInput stops a night whose input is not what its flags take it for.
func guardInput(env *plan.Env, rows *mapper.Rows, night *nightly.Night, update *nightly.Update) error {
	const orAllow = "or allow this night with --max-change 1"
	x := night.Index
	switch nameless := rows.BadIDs + rows.NullIDs; {
	case nameless > 0 && update.Vanished > 0 && !env.ForceSnapshot:
		return plan.Stopf("the snapshot lacks %d documents, but has %d records without a readable id, which may be those; "+
			"mend the input, or remove them anyway with --force-snapshot", update.Vanished, nameless)
	case night.Repeated, env.MaxChange != nil && *env.MaxChange == 1:
	case env.Snapshot != plan.NoSnapshot && rows.Documents == 0 && env.Follows == nil:
		return plan.Stopf("the snapshot has no rows, so every document would be removed; mend the input, %s", orAllow)
	case update.LeftOut.Count > 0:
		return plan.Stopf("the snapshot lacks %d documents, such as %q, but files like theirs were left out for their format; "+
			"name those files with a glob, %s", update.LeftOut.Count, update.LeftOut.IDs, orAllow)
	case update.Pruned.Count > 0 && env.Snapshot == plan.SnapshotAll && nightly.IsPulled(env):
		return plan.Stopf("the input comes from a search engine, which lacks the duplicates that were deleted from it; "+
			"--snapshot-all would forget %d, such as %q, and they could never come back; give --snapshot instead, %s",
			update.Pruned.Count, update.Pruned.IDs, orAllow)
	case update.AbsentKeepers.Count > 0:
		return plan.Stopf("the input has nearly every known id, but rows would be dropped for %d pages that it lacks, such as %q; "+
			"if those have gone, add --snapshot-all (--snapshot for a pull); if the input is only a part of the site, add --partial",
			update.AbsentKeepers.Count, update.AbsentKeepers.IDs)
	case x.IsEmpty() && isMostlyOneText(rows, night.Walls):
		return plan.Stopf("of %d pages, %s, which may be a cookie wall or an error page; mend the crawl, %s",
			rows.Documents, night.Walls[0], orAllow)
	}
	return nil
}

func isMostlyOneText(rows *mapper.Rows, commonest []nightly.Wall) bool {
	return rows.Documents >= nightly.FewestGuarded && len(commonest) > 0 && 2*commonest[0].Pages.Count > rows.Documents
}

// guardIndex stops a night or a rebuild that would lose too much of its index.
func guardIndex(env *plan.Env, x *plan.Index, update *nightly.Update) error {
	// Dropped documents pile up in an index, but it is the kept ones that a search engine holds.
	kept, scope := x.Live-x.Dropped, update.WorstScope
	return cmp.Or(
		checkMaxDrop(env, update.Lost, x.Live, "of the index would be removed or newly dropped"),
		checkMaxDrop(env, update.KeptLost, kept, "that the index keeps would be removed or newly dropped"),
		checkMaxChange(env, update.NewlyGone, kept, "that the index keeps"),
		checkMaxChange(env, scope.Lost, scope.Kept, fmt.Sprintf("kept in the scope %q", scope.Name)))
}

func checkMaxChange(env *plan.Env, gone nightly.Sample, kept int64, which string) error {
	most := env.MaxChange
	if most == nil && kept >= nightly.FewestGuarded {
		most = new(defaultMaxChange)
	}
	share := float64(gone.Count) / float64(max(kept, 1))
	if most != nil && share > *most {
		return plan.Stopf("%d of %d documents (%.1f%%) %s would newly go, such as %q, which is more than --max-change %v allows; "+
			"if that is right, allow this night with --max-change 1", gone.Count, kept, 100*share, which, gone.IDs, *most)
	}
	return nil
}

// checkMaxDropOfInput stops a job that would drop too much of its input.
func checkMaxDropOfInput(env *plan.Env, rows *mapper.Rows, clusters *output.Clusters) error {
	return checkMaxDrop(env, clusters.Similar(), rows.Documents, "of the input would be dropped")
}

func checkMaxDrop(env *plan.Env, lost, of int64, what string) error {
	share := float64(lost) / float64(max(of, 1))
	if env.MaxDrop != nil && share > *env.MaxDrop {
		return plan.Stopf("%d of %d documents (%.1f%%) %s, more than --max-drop %v allows", lost, of, 100*share, what, *env.MaxDrop)
	}
	return nil
}
