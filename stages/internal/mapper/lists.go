package mapper

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Lists are the ids of --protect and --deleted.
type Lists struct {
	IDs     task.Records // hash of id: mention
	Content int64        // a digest of the lists
	// IDCounts corrects later counts for the ids that are listed in two spellings, of which one is unknown.
	IDCounts
}

type listArgs struct {
	plan.List
	Mention Mention `json:"mention"`
}

type listNote struct {
	Content int64 `json:"content"`
	Padded  int64 `json:"padded"` // ids that are listed with and without the spaces around them
}

var listStage = task.NewStage("list", listTask)

// ReadLists reads the job's lists of ids.
func ReadLists(ctx context.Context, env *plan.Env) (*Lists, error) {
	var specs []task.Spec[listArgs]
	add := func(list *plan.List, m Mention) {
		if list != nil {
			specs = append(specs, task.Spec[listArgs]{Part: task.Part{Weight: list.Size}, Args: listArgs{*list, m}})
		}
	}
	add(env.Protect, MentionProtect)
	add(env.Deleted, MentionDelete)
	listed, err := listStage.Run(ctx, env, specs)
	lists := &Lists{IDs: listed.Records(idsFile)}
	for _, note := range listed.Notes {
		lists.Content += note.Content
		lists.UnknownProtected -= note.Padded
	}
	return lists, err
}

// maxIDSize bounds a line of a list.
const maxIDSize = 1 << 20

func listTask(_ *plan.Env, t *task.Task, args listArgs) (note listNote, _ error) {
	s, name, err := input.Locate(t.Context(), args.Path)
	if err != nil {
		return note, err
	}
	entry, err := s.Stat(t.Context(), name)
	if err != nil {
		return note, err
	}
	ids := newIDWriter(t)
	add := func(id string) {
		key, value := ids.start([]byte(id), args.Mention)
		ids.out.Add(key, value)
		note.Content += int64(xxh3.HashStringSeed(id, uint64(args.Mention)))
	}
	lines := bufio.NewScanner(transform.NewReader(task.Open(t.Context(), s, entry), unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxIDSize)
	line := 1
	for ; lines.Scan(); line++ {
		for text := range strings.SplitSeq(lines.Text(), "\r") {
			id := strings.TrimSpace(text)
			if id == "" {
				continue
			}
			add(id)
			// Spaces around an id are most likely an accident, but to protect too much does no harm.
			if id != text && args.Mention == MentionProtect {
				add(text)
				note.Padded++
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return note, corpus.BadInputf("%s: line %d is longer than 1 MiB, so it is no id", args.Path, line)
	}
	return note, lines.Err()
}
