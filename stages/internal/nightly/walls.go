package nightly

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A wall is one text that has taken the place of many pages, such as a cookie notice or an error page. It shows only
// once the night has judged its documents: pages that had different keepers now have the same one. The night then
// starts again with those rows skipped. An index remembers its latest walls, and knows them again on a single page.

const (
	// wallPages is how many different pages must turn into one text for that to be taken for a wall.
	wallPages = 5
	// mostWalls is how many walls a message or a manifest holds.
	mostWalls = 16
)

const (
	// wallPagesFile has a record for each new or edited page that may be part of a wall:
	// hash of keeper: formerKeeper:u64 digest:u64 field(words) id. The former keeper is a hash, or 0 if the page's
	// text is not new or has replaced none.
	wallPagesFile task.RecordFile = "wall-pages"
	walledFile    task.RecordFile = "walled" // hash of id: fact
)

var wallsStage = task.NewStage("walls", wallsTask)

// A Wall is one text, and the pages that show it or a copy of it.
type Wall struct {
	Pages  Sample `json:"pages"`
	Words  string `json:"words"`  // its start, if the features are words
	Digest uint64 `json:"digest"` // of its features
}

func (w Wall) String() string {
	if w.Words == "" {
		return fmt.Sprintf("%d pages, such as %q, show one text", w.Pages.Count, w.Pages.IDs)
	}
	return fmt.Sprintf("%d pages, such as %q, show one text (%q)", w.Pages.Count, w.Pages.IDs, w.Words)
}

// largestWalls sorts walls by size, and returns the first few.
func largestWalls(walls []Wall) []Wall {
	slices.SortStableFunc(walls, func(a, b Wall) int { return cmp.Compare(b.Pages.Count, a.Pages.Count) })
	return walls[:min(len(walls), mostWalls)]
}

// A wallWriter notes, for update, the pages that may be part of a wall.
type wallWriter struct {
	bodyFinders
	updateArgs
	isWanted, hasWords bool
	out                *shuffle.RecordSorter
}

func newWallWriter(env *plan.Env, t *task.Task, bodies bodyFinders, args updateArgs) *wallWriter {
	return &wallWriter{
		bodyFinders: bodies, updateArgs: args, out: t.SortRecords(wallPagesFile, t.Reserve(3)),
		isWanted: args.IsFirst || env.Follows == nil, // a table's rows are what they are, and are not read twice
		hasWords: env.Columns.Settings.Kind().StoresText,
	}
}

func (w *wallWriter) add(e *events, was, now *record.Verdict) {
	isCompared := now.Status.HasFeatures() && now.Status != record.Matched
	isInLargeCluster := now.Size >= wallPages
	if w.IsFirst {
		isInLargeCluster = 2*now.Size > FewestGuarded
	}
	if !w.isWanted || !e.has[edited] || !isCompared || !isInLargeCluster && len(w.Walls) == 0 {
		return
	}
	body := bodyAt(w.bodies, e.position)
	keeperOf := func(v *record.Verdict) uint64 {
		if len(v.Of) > 0 {
			return xxh3.Hash(idText(v.Of))
		}
		return xxh3.Hash(idText(body.ID))
	}
	var former, digest uint64
	if was == nil || !bytes.Equal(body.Features, bodyAt(w.earlierBodies, e.position).Features) {
		digest = xxh3.Hash(body.Features)
		if was != nil {
			former = keeperOf(was)
		}
	}
	var words string
	if w.hasWords {
		words = excerpt(sketch.Words(body.Features))
	}
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, former), digest)
	w.out.Add(keeperOf(now), record.AppendField(head, []byte(words)), body.ID)
}

// FindWalls adds to the night's walls those that an update shows. It reports whether the night must be judged again,
// without their rows. A first night has no earlier texts to keep, so there it only finds the most common ones.
func (n *Night) FindWalls(ctx context.Context, env *plan.Env, u *Update) (again bool, err error) {
	args := updateArgs{IsFirst: n.Index.IsEmpty(), Walls: n.Index.Walls}
	found, err := wallsStage.RunPartitioned(ctx, env, task.Hashes, args, wallPagesFile.From(u.wallPages))
	walls := slices.Concat(found.Notes...)
	n.Walls = largestWalls(append(n.Walls, walls...))
	n.walled = append(n.walled, found.Records(walledFile)...)
	return len(walls) > 0 && !args.IsFirst, err
}

func (n *Night) wallsToRemember() []uint64 {
	digests := slices.Clone(n.Index.Walls)
	for _, wall := range n.Walls {
		if !n.Index.IsEmpty() && !slices.Contains(digests, wall.Digest) {
			digests = append(digests, wall.Digest)
		}
	}
	return digests[max(len(digests)-mostWalls, 0):]
}

func wallsTask(_ *plan.Env, t *task.Task, args updateArgs) (walls []Wall, _ error) {
	in := t.ReadRecords(wallPagesFile, t.Reserve(30))
	again := t.ReadRecords(wallPagesFile, t.Reserve(30))
	out := t.SortRecords(walledFile, t.Reserve(30))
	for keeper := range in.Keys() {
		wall, isWall := readWall(in, args.Walls)
		if isWall || args.IsFirst {
			walls = largestWalls(append(walls, wall))
		}
		if !isWall || !again.Seek(keeper) {
			continue
		}
		for value := range again.Values() {
			f := record.Fields(value[16:])
			f.Field()
			id := idText(f)
			out.Add(xxh3.Hash(id), record.AppendField(nil, id), []byte{byte(mapper.ShowsWall)})
		}
	}
	return walls, nil
}

// readWall reads the pages of one keeper, and reports whether they show a wall.
func readWall(in *shuffle.RecordCursor, known []uint64) (wall Wall, isWall bool) {
	var formerKeepers int
	var previous uint64
	for value := range in.Values() {
		f := record.Fields(value)
		former, digest, words := f.Uint64(), f.Uint64(), f.Field()
		if former != previous {
			formerKeepers++
			previous = former
		}
		if wall.Digest == 0 {
			wall.Digest, wall.Words = digest, string(words)
		}
		wall.Pages.add(f)
		isWall = isWall || slices.Contains(known, digest)
	}
	return wall, isWall || formerKeepers >= wallPages
}
