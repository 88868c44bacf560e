package task

// The specs that other processes run are saved in pages of consecutive tasks. Neighbours mostly read the
// same runs, so a page lists those once, and each spec has only its range of keys. A page ends when it is
// twice the size of its first spec with that one's runs. The pages together are thus linear in the tasks and
// runs of the stage, and a task loads little more than it needs.

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/shuffle"
)

// A storedSpec is a Spec of any stage, as it is saved for another process.
type storedSpec struct {
	Stage  string `json:"stage"`
	Kind   string `json:"kind"` // which function runs it
	Number int    `json:"number"`
	Part
	Args json.RawMessage `json:"args,omitempty"` // set only in a page: see arguments

	// Digest sums up what the task is to do, with the inputs by their contents.
	Digest string `json:"digest"`
	// Run names the run of the job that asked for it.
	Run string `json:"run"`

	args     any
	from, to chan any // its links in a chain
}

// arguments returns those of the task as JSON. They may name many files, so a stage does not hold them all in that form.
func (s *storedSpec) arguments() json.RawMessage {
	if s.args == nil {
		return s.Args
	}
	return Encode(s.args)
}

// stem is the start of the names of the task's files.
func (s *storedSpec) stem() string { return fmt.Sprintf("%s/%s/%05d", Folder, s.Stage, s.Number) }

// setDigests gives each spec of a stage its digest, and returns a digest of them all.
func setDigests(specs []storedSpec) xxh3.Uint128 {
	wholes := map[listID]uint64{}
	digestOf := func(s *share) uint64 {
		if !s.whole {
			return s.digest
		}
		sum, known := wholes[s.listID()]
		if !known {
			for i := range s.list {
				sum += tallyOf(s.list, i).digest
			}
			wholes[s.listID()] = sum
		}
		return sum
	}
	all := xxh3.New()
	var text []byte
	for i := range specs {
		spec := &specs[i]
		text = fmt.Appendln(text[:0], spec.Stage, spec.Kind, spec.Number, spec.Keys.First, spec.Keys.Last, spec.Weight, len(spec.Inputs))
		for j := range spec.Inputs {
			text = append(text, spec.Inputs[j].Name...)
			text = binary.LittleEndian.AppendUint64(text, digestOf(&spec.Inputs[j]))
		}
		text = append(text, spec.arguments()...)
		digest := xxh3.Hash128(text).Bytes()
		spec.Digest = hex.EncodeToString(digest[:])
		_, _ = all.Write(digest[:]) // it never fails
	}
	return all.Sum128()
}

// A page holds the specs of some consecutive tasks, and the runs that they read.
type page struct {
	Specs []storedSpec    `json:"specs"`
	Lists [][]shuffle.Run `json:"lists"`
}

const (
	leastPage = 128 << 10 // bytes below which a page does not end
	entrySize = 200       // about that of a run in a page, or of a spec without its arguments
)

// pagesFile lists the number of the first task on each page of a stage.
func pagesFile(stage string) string { return path.Join(Folder, stage, "pages") }

func pageFile(stage string, first int) string {
	return fmt.Sprintf("%s/%s/%05d.specs", Folder, stage, first)
}

// pageLength returns how many of the specs go on the page that starts with the first.
func pageLength(specs []storedSpec) (n int) {
	listed := map[listID]int{} // the most runs that a spec has of each
	size, most := 0, leastPage
	for ; n < len(specs) && size < most; n++ {
		size += entrySize + len(specs[n].arguments())
		for _, s := range specs[n].Inputs {
			more := max(s.count-listed[s.listID()], 0)
			listed[s.listID()] += more
			size += entrySize * more
		}
		if n == 0 {
			most = max(most, 2*size)
		}
	}
	return n
}

func newPage(specs []storedSpec) *page {
	p := &page{Specs: slices.Clone(specs)}
	places := map[listID]int{}
	var unions []share // of all shares of one list
	for i := range p.Specs {
		shares := slices.Clone(p.Specs[i].Inputs)
		for j, s := range shares {
			place, listed := places[s.listID()]
			if !listed {
				place = len(unions)
				places[s.listID()] = place
				unions = append(unions, s)
			}
			union := &unions[place]
			union.add(s.tally)
			union.Keys = shuffle.Range{First: min(union.Keys.First, s.Keys.First), Last: max(union.Keys.Last, s.Keys.Last)}
			shares[j].List = place
		}
		p.Specs[i].Inputs = shares
		p.Specs[i].Args = p.Specs[i].arguments()
	}
	for _, union := range unions {
		p.Lists = append(p.Lists, overlapping(nil, union.list[union.first:union.end], union.Keys))
	}
	return p
}

// saveSpecs saves all specs of one stage.
func (r *Runner) saveSpecs(ctx context.Context, specs []storedSpec) error {
	stage := specs[0].Stage
	starts := []int{0} // and at last the number of tasks
	for end := 0; end < len(specs); {
		end += pageLength(specs[end:])
		starts = append(starts, end)
	}
	err := Each(ctx, requests, len(starts)-1, func(ctx context.Context, i int) error {
		return Save(ctx, r.Store, pageFile(stage, starts[i]), newPage(specs[starts[i]:starts[i+1]]))
	})
	if err != nil {
		return err
	}
	return Save(ctx, r.Store, pagesFile(stage), starts)
}

// ErrNoSuchTask reports a task for which no spec has been saved.
var ErrNoSuchTask = errors.New("no such task")

func (r *Runner) loadSpec(ctx context.Context, stage string, number int) (*storedSpec, error) {
	var starts []int
	var p page
	err := Load(ctx, r.Store, pagesFile(stage), &starts)
	if i := sort.SearchInts(starts, number+1); err == nil && i > 0 && i < len(starts) {
		err = Load(ctx, r.Store, pageFile(stage, starts[i-1]), &p)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	i := slices.IndexFunc(p.Specs, func(s storedSpec) bool { return s.Number == number })
	if i < 0 {
		return nil, ErrNoSuchTask
	}
	spec := p.Specs[i]
	for j := range spec.Inputs {
		s := &spec.Inputs[j]
		s.list = p.Lists[s.List]
		s.end = len(s.list)
	}
	return &spec, nil
}
