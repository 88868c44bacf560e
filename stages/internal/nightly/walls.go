package nightly

import (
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

// A wall is one text that has taken the place of many pages, such as a cookie notice or an error page. It shows once the
// night has judged its documents: pages that had different texts and different keepers now have one keeper or, where
// scopes or titles keep them apart, the very same words. The night then starts again with those rows skipped.
// An index remembers its latest walls, and knows them again on a single page.

const (
	// wallPages is how many different pages must turn into one text for that to be taken for a wall.
	wallPages = 5
	// mostWalls is how many walls a message or a manifest holds.
	mostWalls = 16
)

const (
	// wallPagesFile has records for each new or edited page that may be part of a wall, under the hash of its keeper
	// and under its digest: formerKeeper:u64 formerDigest:u64 digest:u64 field(words) id. A digest is a hash of the text.
	// The former two are 0 for a new page, and all three for one whose text is as it was.
	wallPagesFile task.RecordFile = "wall-pages"
	walledFile    task.RecordFile = "walled" // hash of id: fact
)

var wallsStage = task.NewStage("walls", wallsTask)

// A Wall is one text, and the pages that show it or a copy of it.
type Wall struct {
	Pages  Sample `json:"pages"`
	Words  string `json:"words"`  // its start, if the features are words
	Digest uint64 `json:"digest"` // of its text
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
	isListed := map[uint64]bool{} // a wall is often found twice, by its keeper and by its digest
	walls = slices.DeleteFunc(walls, func(w Wall) bool {
		was := isListed[w.Digest]
		isListed[w.Digest] = true
		return was
	})
	return walls[:min(len(walls), mostWalls)]
}

// A wallWriter notes, for update, the pages that may be part of a wall.
type wallWriter struct {
	bodyFinders
	updateArgs
	hasWords bool
	out      *shuffle.RecordSorter
}

func newWallWriter(env *plan.Env, t *task.Task, bodies bodyFinders, args updateArgs) *wallWriter {
	return &wallWriter{
		bodyFinders: bodies, updateArgs: args, out: t.SortRecords(wallPagesFile, t.Reserve(3)),
		hasWords: env.Columns.Settings.Kind().StoresText,
	}
}

// mayHaveWalls spares most first nights the search. A table's rows are what they are, and are not read twice.
func (n *Night) mayHaveWalls(env *plan.Env, f Findings) bool {
	if n.Index.IsEmpty() {
		return 2*task.Count(f.Verdicts) > f.JoinedIDs.Added // most pages are in clusters
	}
	return env.Follows == nil
}

func (w *wallWriter) add(e *events, was, now *record.Verdict) {
	isCompared := now.Status.HasFeatures() && now.Status != record.Matched
	isLoneArrival := was == nil && now.Size == 1 && len(w.Walls) == 0
	if !w.FindsWalls || !e.has[edited] || !isCompared || isLoneArrival {
		return
	}
	body := bodyAt(w.bodies, e.position)
	keeperOf := func(v *record.Verdict) uint64 {
		if len(v.Of) > 0 {
			return xxh3.Hash(idText(v.Of))
		}
		return xxh3.Hash(idText(body.ID))
	}
	var formerKeeper, formerDigest uint64
	digest := xxh3.Hash(w.textOf(body))
	if was != nil {
		formerKeeper, formerDigest = keeperOf(was), xxh3.Hash(w.textOf(bodyAt(w.earlierBodies, e.position)))
	}
	if digest == formerDigest {
		formerKeeper, formerDigest, digest = 0, 0, 0
	}
	var head, words []byte
	for _, number := range []uint64{formerKeeper, formerDigest, digest} {
		head = binary.BigEndian.AppendUint64(head, number)
	}
	if w.hasWords {
		words = []byte(excerpt(w.textOf(body)))
	}
	head = record.AppendField(head, words)
	if now.Size > 1 {
		w.out.Add(keeperOf(now), head, body.ID)
	}
	if digest != 0 {
		w.out.Add(^digest, head, body.ID) // the complement keeps it apart from a page whose id is this text
	}
}

// textOf leaves out the title, which a wall may not replace.
func (w *wallWriter) textOf(body record.Body) []byte {
	if w.hasWords {
		return sketch.Words(body.Features)
	}
	return body.Features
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
	for key := range in.Keys() {
		wall, isWall := readWall(in, args.Walls)
		if isWall || args.IsFirst && 2*wall.Pages.Count > FewestGuarded {
			walls = largestWalls(append(walls, wall))
		}
		if !isWall || !again.Seek(key) {
			continue
		}
		for value := range again.Values() {
			f := record.Fields(value[3*8:])
			f.Field()
			id := idText(f)
			out.Add(xxh3.Hash(id), record.AppendField(nil, id), []byte{byte(mapper.ShowsWall)})
		}
	}
	return walls, nil
}

// readWall reads the pages of one keeper or digest, and reports whether they show a wall.
func readWall(in *shuffle.RecordCursor, known []uint64) (wall Wall, isWall bool) {
	var formerKeepers, formerDigests []uint64
	addDistinct := func(some []uint64, hash uint64) []uint64 {
		if hash == 0 || len(some) == wallPages || slices.Contains(some, hash) {
			return some
		}
		return append(some, hash)
	}
	for value := range in.Values() {
		f := record.Fields(value)
		formerKeepers = addDistinct(formerKeepers, f.Uint64())
		formerDigests = addDistinct(formerDigests, f.Uint64())
		digest, words := f.Uint64(), f.Field()
		if wall.Digest == 0 {
			wall.Digest, wall.Words = digest, string(words)
		}
		wall.Pages.add(f)
		isWall = isWall || slices.Contains(known, digest)
	}
	return wall, isWall || min(len(formerKeepers), len(formerDigests)) == wallPages
}
