package plan

// An index follows a table while its documents are that table's rows, each known by its place: see package index.
// A night then compares the table with the version that the last one saw. It reads only the files that are new, and
// learns from the log which places have gone.

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// LostRows are the rows of one origin that have left a table.
type LostRows struct {
	Origin    uint64 `json:"origin"`
	Count     int64  `json:"count"`
	Positions []byte `json:"positions"` // a Roaring bitmap
}

// followsTable reports whether a night's input is a table that its index follows, or can start to.
func followsTable(c *Config, in *Inputs) bool {
	_, isTable := input.SoleTable(in.Files)
	x := in.Index
	return x != nil && isTable && (x.IsEmpty() || x.Follows != nil || c.SnapshotAll)
}

// follow narrows a night's input to what its table has changed, if the index follows that table or can start to.
func follow(ctx context.Context, c *Config, p *Plan, in *Inputs, warn func(string)) (err error) {
	was := in.Index.Follows
	now, isTable := input.SoleTable(in.Files)
	switch {
	case p.Deleted != nil && (followsTable(c, in) || in.Index.KnowsPlaces()):
		return corpus.BadInputf("--deleted does not apply to the index of a table: delete the rows from the table, and the index follows")
	case followsTable(c, in):
	case len(in.Files) == 0 && (p.Snapshot == NoSnapshot || in.Index.KnowsPlaces()): // the table is empty for now
		p.Follows = was
		p.Snapshot = NoSnapshot
		return nil
	case in.Index.KnowsPlaces():
		return corpus.BadInputf("the index in %s holds the rows of the table %s, and takes no other input; "+
			"to compare other input with it, give it as --against", c.Index, was.Seen.Table.Name)
	case isTable:
		warn("the index has documents from other inputs, so the table is read whole, as files are; " +
			"--snapshot-all would remove those, and make the index follow the table")
		return nil
	default:
		return nil
	}
	if len(byOrigin(in.Files)) < len(in.Files) {
		return corpus.BadInputf("%s has a file twice, so its rows cannot be told apart; compact the table first", now.Name)
	}
	p.Follows = &index.Following{Seen: seen(p, now, in.Files), ByPlace: true}
	p.Snapshot = SnapshotAll
	if p.Follows.Seen.Lists, err = digestLists(ctx, p, in.Index); err != nil {
		return err
	}
	if !in.Index.KnowsPlaces() || was.Seen.Table.Format != now.Format || was.Seen.Table.Name != now.Name {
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
	err = narrow(ctx, p, in, base)
	if corpus.IsInputError(err) {
		warn(fmt.Sprintf("the table is read whole: %v", err))
		return nil
	}
	return err
}

func seen(p *Plan, version corpus.Table, files []corpus.File) index.SeenTable {
	return index.SeenTable{
		Table: version, Files: index.DigestFiles(files),
		Flags: task.Digest([]any{p.Against, p.Measure, p.Columns.Protect, p.Columns.Status}),
	}
}

// digestLists sums up the latest --protect and --unprotect. It is empty only if the index surely protects no id.
func digestLists(ctx context.Context, p *Plan, x *Index) (string, error) {
	switch {
	case p.Protect != nil || p.Unprotect != nil:
	case x.KnowsPlaces():
		return x.Follows.Seen.Lists, nil
	case x.IsEmpty():
		return "", nil
	}
	var sum uint64
	for i, list := range []*List{p.Protect, p.Unprotect} {
		if list == nil {
			continue
		}
		err := input.ReadLines(ctx, list.Path, nil, input.LongestListLine, func(line []byte, _ int) error {
			sum += xxh3.HashSeed(line, uint64(i))
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%016x", sum), nil
}

func byOrigin(files []corpus.File) map[uint64]*corpus.File {
	origins := make(map[uint64]*corpus.File, len(files))
	for i := range files {
		origins[index.OriginOf(&files[i])] = &files[i]
	}
	return origins
}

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

// narrow leaves out the files whose rows an earlier version had, and lists the rows that have gone. It changes nothing if it fails.
func narrow(ctx context.Context, p *Plan, in *Inputs, base *index.SeenTable) error {
	if base.Flags != p.Follows.Seen.Flags || base.Lists != p.Follows.Seen.Lists {
		return corpus.BadInputf("--against, --status or a protection is not as on the last night")
	}
	earlier, err := base.List(ctx)
	if err != nil {
		return err
	}
	if err := input.CheckSameSchema(ctx, earlier[0].Table, p.Follows.Seen.Table); err != nil {
		return err
	}
	now := byOrigin(in.Files)
	lost := make([]LostRows, len(earlier))
	hasGained := make([]bool, len(earlier))
	err = task.Each(ctx, 2, len(earlier), func(ctx context.Context, i int) (err error) {
		origin := index.OriginOf(&earlier[i])
		var rows *roaring64.Bitmap
		if rows, hasGained[i], err = compareFiles(ctx, &earlier[i], now[origin]); err != nil || rows.IsEmpty() {
			return err
		}
		rows.RunOptimize()
		lost[i] = LostRows{Origin: origin, Count: int64(rows.GetCardinality())}
		lost[i].Positions, err = rows.ToBytes()
		return err
	})
	if err != nil {
		return err
	}
	for i := range earlier {
		if !hasGained[i] {
			delete(now, index.OriginOf(&earlier[i]))
		}
	}
	in.Files = slices.DeleteFunc(in.Files, func(file corpus.File) bool { return now[index.OriginOf(&file)] == nil })
	in.Lost = slices.DeleteFunc(lost, func(rows LostRows) bool { return rows.Count == 0 })
	p.Follows.Before = base
	p.Snapshot = NoSnapshot
	return nil
}

// compareFiles gives the rows that one origin has lost between two versions, in the later of which it may have no file.
// It also reports whether any have come back, as they do when a table is restored.
func compareFiles(ctx context.Context, earlier, later *corpus.File) (lost *roaring64.Bitmap, hasGained bool, err error) {
	switch {
	case later == nil:
		lost, err = input.LiveRows(ctx, *earlier)
		return lost, false, err
	case later.Path == earlier.Path && later.Fingerprint == earlier.Fingerprint:
		return roaring64.New(), false, nil
	case later.Path == earlier.Path && later.Size != earlier.Size:
		return nil, false, corpus.BadInputf("%s has been written again under its old name", later.Name)
	}
	goneEarlier, err := input.GoneRows(ctx, *earlier)
	if err != nil {
		return nil, false, err
	}
	goneLater, err := input.GoneRows(ctx, *later)
	if err != nil {
		return nil, false, err
	}
	return roaring64.AndNot(goneLater, goneEarlier), !roaring64.AndNot(goneEarlier, goneLater).IsEmpty(), nil
}
