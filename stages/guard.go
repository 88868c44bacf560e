package stages

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// ErrGuard is wrapped by the error of a job that a guard, such as MaxDrop, has stopped.
var ErrGuard = errors.New("nothing was published")

// checkMaxDropOfInput stops a job that would drop too much of its input.
func checkMaxDropOfInput(env *plan.Env, rows *mapper.Rows, clusters *output.Clusters) error {
	return checkMaxDrop(env, clusters.Similar(), rows.Documents, "of the input would be dropped")
}

// guardIndex stops a night that would remove documents on a guess, or lose too much of its index.
func guardIndex(env *plan.Env, x *plan.Index, rows *mapper.Rows, update *nightly.Update) error {
	if nameless := rows.BadIDs + rows.NullIDs; nameless > 0 && update.Vanished > 0 && !env.ForceSnapshot {
		return fmt.Errorf("the snapshot lacks %d documents, but has %d records without a readable id, which may be those; "+
			"mend the input, or remove them anyway with --force-snapshot; %w", update.Vanished, nameless, ErrGuard)
	}
	scope := update.Losses.Scope
	// Dropped documents pile up in an index, but it is the kept ones that a search engine holds.
	err := cmp.Or(
		checkMaxDrop(env, update.Lost, x.Live, "of the index would be removed or newly dropped"),
		checkMaxDrop(env, update.KeptLost, x.Live-x.Dropped, "that the index keeps would be removed or newly dropped"),
		checkShare("--max-change", env.MaxChange, update.NewlyGone, x.Live-x.Dropped, "that the index keeps would newly go"),
		checkShare("--max-change", env.MaxChange, scope.Lost, scope.Kept,
			fmt.Sprintf("kept in the scope %q would newly go", scope.Name)))
	return withLikelyCause(err, update)
}

// withLikelyCause adds to a guard's error what may have caused it.
func withLikelyCause(err error, update *nightly.Update) error {
	if warning := update.Losses.SharedText.Warning(); warning != "" && errors.Is(err, ErrGuard) {
		return fmt.Errorf("%s: %w", warning, err)
	}
	return err
}

func checkMaxDrop(env *plan.Env, lost, of int64, what string) error {
	return checkShare("--max-drop", env.MaxDrop, lost, of, what)
}

func checkShare(flag string, most *float64, lost, of int64, what string) error {
	share := float64(lost) / float64(max(of, 1))
	if most != nil && share > *most {
		return fmt.Errorf("%d of %d documents (%.1f%%) %s, more than %s %v allows; %w",
			lost, of, 100*share, what, flag, *most, ErrGuard)
	}
	return nil
}
