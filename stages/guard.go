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

// defaultMaxChange holds for an index or a scope that has ever kept nightly.FewestGuarded documents.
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
func guardInput(env *plan.Env, in *plan.Inputs, rows *mapper.Rows, night *nightly.Night, j *judgement) error {
	// A repeated night has passed this check, and may itself have removed what the list names.
	if err := checkProtections(env, in, rows, j.JoinedIDs.IDCounts); err != nil && !night.Repeated {
		return err
	}
	const orAllow = "or allow this night with --max-change 1"
	x, update := night.Index, j.update
	switch nameless := rows.BadIDs + rows.NullIDs; {
	case nameless > 0 && update.Vanished > 0 && !env.ForceSnapshot:
		return plan.Stopf("the snapshot lacks %d documents, but has %d records without a readable id, which may be those; "+
			"mend the input, or remove them anyway with --force-snapshot", update.Vanished, nameless)
	case j.JoinedIDs.Clash != nightly.Clash{}:
		return stopForClash(j.JoinedIDs.Clash, "")
	case night.Repeated, env.MaxChange != nil && *env.MaxChange == 1:
	case update.Displaced != nightly.Clash{}:
		return stopForClash(update.Displaced, "if that is one document which has moved, allow this night with --max-change 1; otherwise ")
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

func stopForClash(clash nightly.Clash, orElse string) error {
	return plan.Stopf("the id %q is in %s and in %s, but an index holds one document for each id, so one would replace the other; "+
		"%spull each _index or _routing by itself and %w for each, or for all with an --id that never repeats",
		clash.ID, clash.First, clash.Second, orElse, plan.ErrAnotherIndex)
}

func isMostlyOneText(rows *mapper.Rows, commonest []nightly.Wall) bool {
	return rows.Documents >= nightly.FewestGuarded && len(commonest) > 0 && 2*commonest[0].Pages.Count > rows.Documents
}

// guardIndex stops a night or a rebuild that would lose too much of its index.
func guardIndex(env *plan.Env, x *plan.Index, update *nightly.Update) error {
	// Dropped documents pile up in an index, but it is the kept ones that a search engine holds.
	kept := x.Live - x.Dropped
	return cmp.Or(
		checkMaxDrop(env, update.Lost, x.Live, "of the index would be removed or newly dropped"),
		checkMaxDrop(env, update.KeptLost, kept, "that the index keeps would be removed or newly dropped"),
		checkMaxChange(env, update.Total, x.MostKept() >= nightly.FewestGuarded, "that the index keeps"),
		checkMaxChange(env, update.WorstScope, true, fmt.Sprintf("kept in the scope %q", update.WorstScope.Scope)))
}

func checkMaxChange(env *plan.Env, loss nightly.Loss, isGuarded bool, which string) error {
	most := env.MaxChange
	if most == nil && isGuarded && loss.Lost.Count >= nightly.FewestLost {
		most = new(defaultMaxChange)
	}
	if share := loss.Share(); most != nil && share > *most {
		return plan.Stopf("%d of %d documents (%.1f%%) %s would newly go, such as %q, which is more than --max-change %v allows; "+
			"if that is right, allow this night with --max-change 1", loss.Lost.Count, loss.Kept, 100*share, which, loss.Lost.IDs, *most)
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
