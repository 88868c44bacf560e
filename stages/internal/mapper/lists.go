package mapper

import (
	"bytes"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Lists are the ids of --protect, --unprotect and --deleted.
type Lists struct {
	IDs     task.Records // hash of id: fact
	Content int64        // a digest of the lists
	// IDCounts corrects later counts for the ids that are listed in two spellings, of which one is unknown.
	IDCounts
}

type listArgs struct {
	plan.List
	IDFact IDFact `json:"fact"`
}

type listNote struct {
	Content int64 `json:"content"`
	Padded  int64 `json:"padded"` // ids that are listed with and without the spaces around them
}

var listStage = task.NewStage("list", listTask)

// ReadLists reads the job's lists of ids.
func ReadLists(ctx context.Context, env *plan.Env) (*Lists, error) {
	var specs []task.Spec[listArgs]
	add := func(list *plan.List, fact IDFact) {
		if list != nil {
			specs = append(specs, task.Spec[listArgs]{Part: task.Part{Weight: list.Size}, Args: listArgs{*list, fact}})
		}
	}
	add(env.Protect, ListedProtected)
	add(env.Unprotect, ListedUnprotected)
	add(env.Deleted, ListedDeleted)
	listed, err := listStage.Run(ctx, env, specs)
	lists := &Lists{IDs: listed.Records(idsFile)}
	for _, note := range listed.Notes {
		lists.Content += note.Content
		lists.UnknownProtected -= note.Padded
	}
	return lists, err
}

func listTask(_ *plan.Env, t *task.Task, args listArgs) (note listNote, _ error) {
	ids := newIDWriter(t)
	add := func(id []byte) {
		key, value := ids.start(id, args.IDFact)
		ids.out.Add(key, value)
		note.Content += int64(xxh3.HashSeed(id, uint64(args.IDFact)))
	}
	err := input.ReadLines(t.Context(), args.Path, nil, input.LongestListLine, func(line []byte, _ int) error {
		id := bytes.TrimSpace(line)
		if len(id) == 0 {
			return nil
		}
		add(id)
		// Spaces around an id are most likely an accident, but to protect too much does no harm.
		if len(id) < len(line) && args.IDFact != ListedDeleted {
			add(line)
		}
		if len(id) < len(line) && args.IDFact == ListedProtected {
			note.Padded++
		}
		return nil
	})
	return note, err
}
