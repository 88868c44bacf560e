package plan

// An index follows a table while its documents are that table's rows. A night then reads only the files that the table
// has gained since the last one, and the ids in those that it has lost.

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// follow narrows a night's input to what its table has changed, if the index follows that table or can start to.
func follow(ctx context.Context, c *Config, p *Plan, in *Inputs, warn func(string)) error {
	was := in.Index.Follows
	now, isTable := input.SoleTable(in.Files)
	isFollowed := was != nil && isTable && was.Seen.Table.Format == now.Format && was.Seen.Table.Name == now.Name
	switch {
	case len(in.Files) == 0 && p.Snapshot == NoSnapshot:
		p.Follows = was
		return nil
	case !isTable && was != nil:
		warn(fmt.Sprintf("this input is not %s, so the index no longer follows that table", was.Seen.Table.Name))
		return nil
	case !isTable:
		return nil
	case !isFollowed && !in.Index.IsEmpty() && p.Snapshot != SnapshotAll:
		warn("the index has documents from other inputs, so the table is read whole, as files are; " +
			"--snapshot-all would remove those, and make the index follow the table")
		return nil
	}
	p.Follows = &index.Following{Seen: seen(p, now, in.Files)}
	p.Snapshot = SnapshotAll
	if !isFollowed {
		return nil
	}
	base := &was.Seen
	if was.Seen == p.Follows.Seen {
		isRepeat, err := repeatsLastNight(ctx, c, in.Index)
		if err != nil {
			return err
		}
		if isRepeat {
			base = was.Before
		}
	}
	if base == nil {
		return nil
	}
	err := narrow(ctx, p, in, base)
	if corpus.IsInputError(err) {
		warn(fmt.Sprintf("the table is read whole: %v", err))
		return nil
	}
	return err
}

func seen(p *Plan, version corpus.Table, files []corpus.File) index.SeenTable {
	return index.SeenTable{
		Table: version, Files: digestFiles(files),
		Flags: task.Digest([]any{p.Against, p.Measure, p.Columns.Protect, p.Columns.Status}),
	}
}

func digestFiles(files []corpus.File) string {
	var sum uint64
	for _, file := range files {
		sum += xxh3.HashString(fileKey(file))
	}
	return fmt.Sprintf("%016x", sum)
}

// fileKey is the same in two versions of a table if the file has the same live rows in both.
func fileKey(file corpus.File) string { return file.Path + "\n" + file.Fingerprint }

// repeatsLastNight reports whether the job is to give the last night's result again.
func repeatsLastNight(ctx context.Context, c *Config, x *Index) (bool, error) {
	out, err := store.Open(ctx, c.Out)
	if err != nil || c.Out != "" && out.URL("") == x.Last.Out {
		return true, err
	}
	s, err := store.Open(ctx, c.Index)
	if err != nil {
		return false, err
	}
	published, err := index.IsPublished(ctx, s, x.Manifest)
	return !published, err
}

// narrow leaves out the files that an earlier version had. It changes nothing if it fails.
func narrow(ctx context.Context, p *Plan, in *Inputs, base *index.SeenTable) error {
	if base.Flags != p.Follows.Seen.Flags {
		return corpus.BadInputf("--against, --protect-where or --status is not as on the last night")
	}
	earlier, err := input.ListVersion(ctx, base.Table)
	if err != nil {
		return err
	}
	if len(earlier) == 0 || digestFiles(earlier) != base.Files {
		return corpus.BadInputf("its version %d is no longer the one that the index saw", base.Table.Version)
	}
	if err := input.CheckSameSchema(ctx, earlier[0].Table, p.Follows.Seen.Table); err != nil {
		return err
	}
	lost := make(map[string]bool, len(earlier))
	for _, file := range earlier {
		lost[fileKey(file)] = true
	}
	var gained []corpus.File
	for _, file := range in.Files {
		if key := fileKey(file); lost[key] {
			delete(lost, key)
		} else {
			gained = append(gained, file)
		}
	}
	earlier = slices.DeleteFunc(earlier, func(file corpus.File) bool { return !lost[fileKey(file)] })
	lostSplits, err := input.Splits(ctx, earlier, []corpus.Column{p.Columns.ID}, func(int64) int64 { return p.Sizes.Most / 2 })
	if err != nil {
		return err
	}
	in.Files = gained
	in.Lost = lostSplits
	p.Follows.Before = base
	p.Snapshot = NoSnapshot
	return nil
}
