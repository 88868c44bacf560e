package stages

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

// An operator plays both the search team and the model of what their index should hold.
type operator struct {
	writer
	dir      string
	settings Settings
	pool     []doc // texts to draw from, many of them alike

	input     []doc // of the latest night
	deleted   []string
	live      []doc
	protected []string
	replayed  map[string]verdict // the verdicts that clusters/ and changes/ have told
	unfed     map[string]bool    // the restores of the last work list
	unread    map[string]bool    // live documents that stay without having been read
	aside     map[string]bool    // those of them that are compared with nothing
	runs, ids int
	last      *Config
}

func (n *operator) path(name string) string { return filepath.Join(n.dir, name) }

func (n *operator) find(id string) int {
	return slices.IndexFunc(n.live, func(d doc) bool { return d.id == id })
}

// night makes up an input, and returns the job for it.
func (n *operator) night(t *rapid.T) Config {
	n.runs++
	config := Config{Index: n.path("index"), Out: n.path(fmt.Sprint("out", n.runs)), Snapshot: rapid.IntRange(0, 3).Draw(t, "snapshot") == 3}
	config.Date = fmt.Sprintf("%d-01-01", 2000+n.runs)
	config.MaxChange = new(1.0)
	if n.runs == 1 {
		config.Settings = n.settings
	}
	var input []doc
	var deleted []string
	for _, d := range n.live {
		switch choice := n.IntN(40); {
		case choice == 0:
			deleted = append(deleted, d.id)
		case choice < 3:
			d.text, d.rank = n.pool[n.IntN(len(n.pool))].text, int64(n.IntN(3))
			input = append(input, d)
		case choice < 5 || config.Snapshot && choice < 36:
			input = append(input, d)
		}
	}
	for range rapid.IntRange(0, 120).Draw(t, "additions") {
		d := n.pool[n.IntN(len(n.pool))]
		n.ids++
		if n.IntN(20) == 0 {
			d.id = fmt.Sprint("p", n.IntN(n.ids)) // a repeat, an edit, or an id that was removed
		} else {
			d.id = fmt.Sprint("p", n.ids)
		}
		input = append(input, d)
	}
	n.Shuffle(len(input), func(i, j int) { input[i], input[j] = input[j], input[i] })
	if rapid.Bool().Draw(t, "new protect list") {
		former := n.protected
		n.protected = someIDs(n.writer, slices.Concat(n.live, input))
		former = slices.DeleteFunc(former, func(id string) bool { return slices.Contains(n.protected, id) })
		config.Unprotect = writeLines(t, n.path(fmt.Sprint("unprotect", n.runs)), former)
		config.Protect = protectList(t, n.path(fmt.Sprint("protect", n.runs)), n.protected)
	}
	config.Inputs = []string{writeDocs(t, n.path(fmt.Sprint("in", n.runs)), input, 1+n.IntN(3))}
	config.Deleted = writeLines(t, n.path(fmt.Sprint("deleted", n.runs)), deleted)
	n.input, n.deleted = input, deleted
	return config
}

// apply applies a night to the model. It takes from the result only which rows were skipped as a wall.
func (n *operator) apply(t *rapid.T, config Config) {
	isSkipped := map[string]bool{}
	for _, row := range readVerdicts(t, config.Out, "clusters") {
		isSkipped[row.ID] = row.Status == "skipped"
	}
	n.live = slices.DeleteFunc(n.live, func(d doc) bool {
		skipped, present := isSkipped[d.id]
		isDeleted := slices.Contains(n.deleted, d.id) && (!present || skipped)
		isMissing := !present && config.Snapshot
		switch {
		case isDeleted:
			n.protected = slices.DeleteFunc(n.protected, func(id string) bool { return id == d.id })
			return true
		case skipped:
			n.leaveUnread(d.id, n.unread[d.id]) // nights are a year apart
		case isMissing && slices.Contains(n.protected, d.id):
			n.leaveUnread(d.id, true)
		case isMissing:
			return n.replayed[d.id].Keep && !n.unfed[d.id]
		}
		return false
	})
	for _, d := range n.input {
		if isSkipped[d.id] {
			continue
		}
		n.aside[d.id], n.unread[d.id] = false, false
		if i := n.find(d.id); i >= 0 {
			n.live[i] = d
		} else {
			n.live = append(n.live, d)
		}
	}
}

// leaveUnread notes a document that stays without a row. If its text is outdated, it is no longer a keeper.
func (n *operator) leaveUnread(id string, isOutdated bool) {
	n.unread[id] = true
	if was := n.replayed[id]; isOutdated && was.Keep && was.Status != "empty" {
		n.aside[id] = true
	}
}

func (n *operator) replay(t *rapid.T, out string) {
	for _, folder := range []string{"changes", "clusters"} {
		for _, row := range readVerdicts(t, out, folder) {
			if row.Status == "removed" {
				delete(n.replayed, row.ID)
			} else if row.Status != "skipped" || folder == "changes" {
				n.replayed[row.ID] = row
			}
		}
	}
	n.unfed = map[string]bool{}
	for _, row := range readVerdicts(t, out, "_restored") {
		n.unfed[row.ID] = true
	}
}

// compare holds the replayed verdicts, and those in the index, against brute force over the live documents.
func (n *operator) compare(t *rapid.T) {
	reader := must(index.Open(context.Background(), n.path("index")))
	defer reader.Close()
	check(t, reader.Check())
	compared := slices.Clone(n.live)
	for i, d := range compared {
		if n.aside[d.id] {
			compared[i].text = ""
		}
	}
	want, _ := newOracle(compared, n.settings).verdicts(n.protected)
	if len(n.replayed) != len(want) || reader.Live != int64(len(want)) {
		t.Fatalf("%d documents replayed and %d in the index, want %d", len(n.replayed), reader.Live, len(want))
	}
	positions := map[int]int{}
	for i, row := range want {
		entry, _, err := reader.Entry([]byte(row.ID))
		check(t, err)
		if n.aside[row.ID] {
			row.Status = "skipped"
		}
		positions[i] = int(entry.Position)
		row.Cluster = positions[row.Cluster]
		if got := n.replayed[row.ID]; got.Cluster != row.Cluster || got.Keep != row.Keep || got.Of != row.Of {
			t.Fatalf("replayed %+v, want %+v", got, row)
		}
		d := must(reader.Document(entry.Position))
		stored := verdict{ID: row.ID, Cluster: int(d.Cluster), Size: int(d.Size), Keep: true, Status: d.Status.String()}
		if len(d.Of) > 0 {
			of, _ := corpus.DecodeValue(d.Of)
			stored.drop(stored.Status, string(of.Bytes), formatSimilarity(d.Similarity))
		}
		same(t, stored, row)
	}
}

func TestNightsGiveTheVerdictsOfOneFreshRun(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		n := &operator{writer: newWriter(rapid.Uint64().Draw(t, "seed"), 100_000), dir: must(os.MkdirTemp(root, ""))}
		n.replayed, n.unread, n.aside = map[string]verdict{}, map[string]bool{}, map[string]bool{}
		defer os.RemoveAll(n.dir)
		n.settings, n.pool = drawSettings(t), n.corpus(200)
		for range rapid.IntRange(2, 6).Draw(t, "nights") {
			config := n.night(t)
			ctx := context.Background()
			if n.IntN(6) == 0 {
				ctx = task.WithScale(ctx, tiny)
			}
			if rapid.IntRange(0, 3).Draw(t, "crash") == 3 {
				crash := &fault{at: int64(n.IntN(300)), crash: true}
				_, _ = Run(crash.in(context.Background()), config)
				config.Overwrite = true
			}
			_, err := Run(ctx, config)
			check(t, err)
			n.apply(t, config)
			n.last = &config
			if n.runs == 1 && len(n.live) == 0 {
				n.runs = 0 // an index without documents has no settings yet
				check(t, os.RemoveAll(config.Out))
				check(t, os.RemoveAll(config.Inputs[0]))
				check(t, os.RemoveAll(config.Index))
				continue
			}
			n.replay(t, config.Out)
			erase := false
			if rapid.IntRange(0, 3).Draw(t, "compact") == 3 {
				erase = n.IntN(2) == 0
				check(t, Compact(ctx, Config{Index: config.Index}, erase))
			}
			if rapid.IntRange(0, 3).Draw(t, "repeat") == 3 {
				n.repeat(t, erase)
			}
			n.compare(t)
		}
	})
}

func (n *operator) repeat(t *rapid.T, erased bool) {
	again := *n.last
	again.Out, again.Overwrite = n.path("again"), true
	manifest := must(os.ReadFile(n.path("index/manifest")))
	summary, err := Run(context.Background(), again)
	check(t, err)
	if !summary.Index.Repeated || !slices.Equal(manifest, must(os.ReadFile(n.path("index/manifest")))) {
		t.Fatalf("repeating a night has changed the index")
	}
	for _, folder := range []string{"clusters", "changes", "_restored"} {
		want := slices.DeleteFunc(readVerdicts(t, n.last.Out, folder), func(v verdict) bool { return erased && v.Status == "removed" })
		same(t, readVerdicts(t, again.Out, folder), want)
	}
}

func TestManyNightsKeepFewSegments(t *testing.T) {
	w, dir := newWriter(1, 1<<30), t.TempDir()
	for night := range 40 {
		docs := []doc{{id: fmt.Sprint(night), text: w.text(200)}}
		must(Run(t.Context(), Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 1)}, Out: t.TempDir(), Index: dir}))
	}
	reader := must(index.Open(t.Context(), dir))
	if len(reader.Segments) > 5 || reader.Live != 40 {
		t.Errorf("%d documents in %d segments", reader.Live, len(reader.Segments))
	}
	check(t, Compact(t.Context(), Config{Index: dir}, true))
	if files := must(os.ReadDir(filepath.Join(dir, index.Segments))); len(files) > 6 {
		t.Errorf("%d files are left of one segment", len(files))
	}
}

func TestAgainstIsThatOfBruteForce(t *testing.T) {
	for seed, measure := range []string{"jaccard", "containment", "jaccard", "containment"} {
		w := newWriter(uint64(seed), 100_000)
		all := w.corpus(400)
		known, input := all[:120], all[120:]
		settings := Settings{Drop: "similar", Config: sketch.Config{Width: 3}}
		indexes := []string{t.TempDir(), t.TempDir()}
		for i, half := range [][]doc{known[:60], known[60:]} {
			inputs := []string{writeDocs(t, t.TempDir(), half, 2)}
			must(Run(t.Context(), Config{Inputs: inputs, Out: t.TempDir(), Index: indexes[i], Settings: settings}))
		}
		protected := someIDs(w, input)
		config := Config{
			Inputs: []string{writeDocs(t, t.TempDir(), input, 3)}, Out: t.TempDir(),
			Against: indexes, Measure: measure, Settings: Settings{Drop: "similar"},
			Protect: writeLines(t, filepath.Join(t.TempDir(), "protect"), protected),
		}
		ctx := t.Context()
		if seed >= 2 {
			ctx = task.WithScale(ctx, tiny)
			config.Index = t.TempDir()
		}
		must(Run(ctx, config))

		o := newOracle(all, settings)
		own := newOracle(input, settings)
		own.matches = map[int]verdict{}
		for i, d := range input {
			for k := 0; k < len(known) && own.matches[i].Of == "" && !slices.Contains(protected, d.id); k++ {
				score, found := o.similarity(len(known)+i, k), o.found(len(known)+i, k)
				if measure == "containment" {
					score = float64(common(o.sets[k], own.sets[i])) / float64(len(o.sets[k]))
					found = score >= 0.8 && len(o.keys[k]) > 0
				}
				if found {
					own.matches[i] = verdict{Of: known[k].id, Similarity: formatSimilarity(score)}
				}
			}
		}
		want, _ := own.verdicts(protected)
		same(t, readVerdicts(t, config.Out, "clusters"), want)
		if len(own.matches) < 20 {
			t.Errorf("only %d documents match", len(own.matches))
		}
	}
}

func TestErasingLeavesNoTraceOfRemovedDocuments(t *testing.T) {
	dir := t.TempDir()
	gone := doc{id: "Qk3vZ-removed", text: "xq7jw zv9kp", scope: "Wm5yH-carried"}
	copied := doc{id: "copy", text: "the same words"}
	for _, docs := range [][]doc{{gone, {id: "Tz8rB-keeper", text: copied.text}, copied}, {copied}} {
		config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 1)}, Out: t.TempDir(), Index: dir, SnapshotAll: true}
		config.Carry = []string{"site"}
		must(Run(t.Context(), config))
	}
	traces := func() (found []string) {
		var all []byte
		for _, name := range filesIn(dir) {
			all = append(all, must(os.ReadFile(filepath.Join(dir, name)))...)
		}
		for _, secret := range []string{"Qk3vZ", "xq7jw", "Wm5yH", "Tz8rB"} {
			if bytes.Contains(all, []byte(secret)) {
				found = append(found, secret)
			}
		}
		return found
	}
	same(t, len(traces()), 4)
	check(t, Compact(t.Context(), Config{Index: dir}, true))
	same(t, traces(), nil)
}
