package task

import (
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
)

func TestAToolPassesFromTaskToTaskOfOneStageOnly(t *testing.T) {
	work, err := store.OpenScratch(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := NewRunner(t.Context(), work, Resources{Memory: 1 << 30, Workers: 1})
	use := func(_ *Runner, task *Task, _ None) (int, error) {
		uses := Tool(task, func() *int { return new(int) })
		if second := Tool(task, func() *int { return new(int) }); second == uses {
			t.Error("a task was given one tool twice")
		}
		*uses++
		return *uses, nil
	}
	for _, name := range []string{"first", "second"} {
		used, err := NewStage(name, use).Run(t.Context(), r, make([]Spec[None], 4))
		if err != nil {
			t.Fatal(err)
		}
		if slices.Min(used.Notes) != 1 || slices.Max(used.Notes) < 2 {
			t.Errorf("in the %s stage, the tools had been used %v times", name, used.Notes)
		}
	}
}
