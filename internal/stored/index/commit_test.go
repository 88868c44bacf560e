package index

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/store"
)

func TestRetiredFilesStayForReadersAndForUndo(t *testing.T) {
	now := time.Now()
	nightsAgo := func(step time.Duration, n int) (retired []Retirement) {
		for i := n; i > 0; i-- {
			retired = append(retired, Retirement{At: now.Add(-time.Duration(i) * step), Files: []string{"f"}, Undo: "u"})
		}
		return retired
	}
	for _, c := range []struct {
		step           time.Duration
		nights, remain int
	}{{24 * time.Hour, 3, 3}, {24 * time.Hour, 30, UndoNights}, {time.Hour, 30, 23}} {
		left := unexpired(nightsAgo(c.step, c.nights), now)
		undoable := slices.DeleteFunc(slices.Clone(left), func(r Retirement) bool { return r.Undo == "" })
		if len(left) != c.remain || len(undoable) != min(c.nights, UndoNights) {
			t.Errorf("%+v: %d remain, of which %d can be undone", c, len(left), len(undoable))
		}
	}
}

func TestAStaleWriterNeitherCommitsNorSweepsALaterOnesFiles(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	next := func(before *Manifest, name string) *Manifest {
		file := fmt.Sprintf("%s-%s.ids", FileStem(before.Generation+1, 0), name)
		if err := store.WriteFile(ctx, s, file, []byte(name)); err != nil {
			t.Fatal(err)
		}
		return &Manifest{Name: name, Segments: []task.Files{{"ids": {{File: file}}}}}
	}
	empty := &Manifest{}
	winner, loser := next(empty, "winner"), next(empty, "loser")
	if err := Commit(ctx, s, empty, winner); err != nil {
		t.Fatal(err)
	}
	if err := Commit(ctx, s, empty, loser); !errors.Is(err, store.ErrConflict) {
		t.Fatalf("the second commit gave %v", err)
	}
	next(winner, "later")
	if err := Sweep(ctx, s, winner); err != nil {
		t.Fatal(err)
	}
	entries, err := s.List(ctx, Segments)
	if err != nil || len(entries) != 2 || entries[0].Name != "segments/gen-000001-00000-winner.ids" {
		t.Errorf("left %v, %v", entries, err)
	}
}
