package cluster

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/verify"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newEnv returns that of a job whose tasks are so small that a few thousand edges need many.
func newEnv(t *testing.T) *plan.Env {
	scale := task.Scale{Sizes: task.Sizes{Workers: 2, Least: 256, Most: 4 << 10, FanIn: 4}, TaskMemory: 16 << 10}
	session := must(result.Open(task.WithScale(t.Context(), scale), t.TempDir(), "", task.Resources{Workers: 2}))
	p := plan.Plan{Sizes: scale.Sizes}
	p.Columns = &plan.Columns{ID: corpus.Column{Name: "id"}}
	return must(plan.NewEnv(t.Context(), p, session))
}

// write returns what a function writes as a task.
func write(ctx context.Context, env *plan.Env, fill func(*task.Task)) task.Result[task.None] {
	stage := task.NewStage("given", func(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
		fill(t)
		return task.None{}, nil
	})
	return must(stage.Run(ctx, env, make([]task.Spec[task.None], 1)))
}

// leastNodes returns the least node of each node's component, the slow way.
func leastNodes(edges []shuffle.Pair) map[uint64]uint64 {
	least := map[uint64]uint64{}
	for _, e := range edges {
		least[e.Key] = e.Key
		least[e.Value] = e.Value
	}
	for changed := true; changed; {
		changed = false
		for _, e := range edges {
			if a, b := least[e.Key], least[e.Value]; a != b {
				least[e.Key], least[e.Value] = min(a, b), min(a, b)
				changed = true
			}
		}
	}
	return least
}

const nodes = 1500

// graphs have their edges from greater to lesser nodes.
func graphs() map[string][]shuffle.Pair {
	random := rand.New(rand.NewPCG(1, 2))
	all := map[string][]shuffle.Pair{}
	add := func(name string, a, b int) {
		if a != b {
			all[name] = append(all[name], shuffle.Pair{Key: uint64(max(a, b)), Value: uint64(min(a, b))})
		}
	}
	order := random.Perm(nodes)
	for i := 1; i < nodes; i++ {
		add("path", i-1, i)
		add("shuffled path", order[i-1], order[i])
		add("star around the greatest", i-1, nodes-1)
		if i%2 == 0 {
			add("sparse", random.IntN(nodes), random.IntN(nodes))
		}
	}
	return all
}

func TestAFullForestKeepsComponentsConnected(t *testing.T) {
	for name, edges := range graphs() {
		for _, memory := range []int{0, 1 << 10, 1 << 20} {
			var emitted []shuffle.Pair
			f := newForest(memory, func(node, least uint64) { emitted = append(emitted, shuffle.Pair{Key: node, Value: least}) })
			for _, e := range edges {
				f.union(e.Key, e.Value)
			}
			f.flush()
			if !maps.Equal(leastNodes(emitted), leastNodes(edges)) || len(emitted) > len(edges) {
				t.Errorf("%s in %d bytes: %d edges became %d, with other components", name, memory, len(edges), len(emitted))
			}
		}
	}
}

func TestLinkMakesStarsAndNamesTheGiants(t *testing.T) {
	const giant = 30
	for name, edges := range graphs() {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t)
			given := write(t.Context(), env, func(t *task.Task) {
				out := t.SortPairs(edgesFile, t.ReserveRest())
				for _, e := range edges {
					out.Add(e.Key, e.Value)
				}
			})
			found := must(link(t.Context(), env, "", given.Pairs(edgesFile), plan.ByPosition(0, nodes), giant))

			want, sizes := leastNodes(edges), map[uint64]int{}
			for _, least := range want {
				sizes[least]++
			}
			maps.DeleteFunc(sizes, func(_ uint64, size int) bool { return size <= giant })
			got := map[uint64]uint64{}
			stars := env.Runner().Shuffler(t.Context()).Pairs(found.stars, shuffle.All(), 1<<24)
			for node := range uint64(nodes) {
				if least, linked := centre(stars, node); linked {
					got[node] = least
				}
			}
			if diff := cmp.Diff(want, got) + cmp.Diff(slices.Sorted(maps.Keys(sizes)), found.giants); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestGatherBringsEachGroupTogetherInKeepOrder(t *testing.T) {
	env := newEnv(t)
	// Documents 0, 2, 4 and 5 are one group through two buckets, 1 and 6 are another, and 3 is alone.
	keys := [][]uint64{{10}, {30}, {10, 20}, {40}, {20}, {20}, {30}}
	orders := "bzaaczy"
	given := write(t.Context(), env, func(t *task.Task) {
		bands, bodies := t.SortPairs(bandsFile, t.Reserve(50)), t.WriteRecords(bodiesFile)
		for number, own := range keys {
			for _, key := range own {
				bands.Add(key, uint64(number))
			}
			body := record.Body{Order: []byte{orders[number]}, ID: fmt.Append(nil, "id", number)}
			bodies.Add(uint64(number), body.AppendHead(nil, 0), fmt.Append(nil, "text", number))
		}
		t.SortPairs(protectedFile, t.Reserve(50)).Add(5, 0)
		t.WriteRecords(matchesFile).Add(2, new(record.Match).Append(nil))
	})
	space := plan.ByPosition(0, int64(len(keys)))
	documents := Documents{
		Keys: given.Pairs(bandsFile), Bodies: given.Records(bodiesFile), Protected: given.Pairs(protectedFile),
		Matches: given.Records(matchesFile), Space: space, Ranges: PositionRanges(space(3)),
	}
	found := must(findGroups(t.Context(), env, documents, "", math.MaxInt64))
	var gathered task.Part
	gathered.Keys = shuffle.All()
	gathered.Add(must(gather(t.Context(), env, "", found, gatherArgs{})))

	var got []string
	in := env.Runner().Shuffler(t.Context()).Records(gathered.Files()[string(candidatesFile)], shuffle.All(), 1<<24)
	for range in.Keys() {
		group := ""
		for candidate := range in.Values() {
			var d verify.Document
			decodeCandidate(candidate, &d)
			group += fmt.Sprintf("%d:%s:%s:%d ", d.Position, d.Label, d.Features, len(d.Buckets))
		}
		got = append(got, group)
	}
	slices.Sort(got)
	want := []string{"5:id5:text5:1 0:id0:text0:1 4:id4:text4:1 2:id2:text2:2 ", "6:id6:text6:1 1:id1:text1:1 "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAGroupIsDividedOnlyAmongManyWorkers(t *testing.T) {
	const all, bands = 1 << 30, 21
	for workers, divided := range map[int]bool{1: false, 2: false, 16: false, 64: true} {
		if giant := giantBytes(task.SizesFor(workers), all, bands); (giant < all) != divided {
			t.Errorf("with %d workers, a group is divided from %d bytes of %d", workers, giant, all)
		}
	}
}
