package nightly

// A night's records become one new segment, merged with the latest earlier ones for as long as the
// next is at most twice the size of what has been gathered. Sizes thus at least double from each
// segment to the one before: there are few, and a record is rewritten once for each doubling.
// A merge that reaches the oldest segment is a full compaction. It rebuilds the tables of pairs from
// the live documents, and forgets those that were removed long enough ago.
//
// Even a first night merges its runs, and so writes most bytes twice. An index of unmerged runs would spare that,
// but every later night and query would have to search each run.

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	rekeyStage   = task.NewStage("rekey", rekeyTask)
	segmentStage = task.NewStage("segment", segmentTask)
)

const forgottenFile task.PairFile = "forgotten" // (position, 0), for those whose records are to go

// A table is one that a merge writes.
type table struct {
	Name    string `json:"name"`
	Records bool   `json:"records"` // rather than pairs
	hashed  bool   // its keys are hashes rather than positions
}

var tables = []table{
	{Name: string(index.IDs), Records: true, hashed: true},
	{Name: string(index.Bodies), Records: true},
	{Name: string(index.States), Records: true},
	{Name: string(index.History), Records: true},
	{Name: string(index.Scopes), Records: true, hashed: true},
	{Name: string(changesFile), Records: true},
	{Name: string(index.Bands), hashed: true},
	{Name: string(index.Samples), hashed: true},
	{Name: string(index.Members)},
	{Name: string(plan.BoilerplateFile), hashed: true},
}

func sizeOfTables(tables task.Files) (size int64) {
	for _, runs := range tables {
		size += task.Size(runs)
	}
	return size
}

// segmentsToMerge returns how many of the latest segments join tonight's.
func segmentsToMerge(m *index.Manifest, tonight task.Files) (n int) {
	size := sizeOfTables(tonight)
	for n < len(m.Segments) && sizeOfTables(m.Segments[n]) <= 2*size {
		size += sizeOfTables(m.Segments[n])
		n++
	}
	return n
}

// A merge makes one segment of some tables and the latest segments of an index.
type merge struct {
	tonight      task.Files
	segments     int
	changes      task.Records // to store as the last night's
	boilerplate  task.Pairs   // to store as the index's
	forgetBefore int64        // a full compaction forgets what was removed before this time
	positions    task.Space   // unless it is a full compaction
}

// run writes the segment, and enters it in the manifest.
func (m merge) run(ctx context.Context, env *plan.Env, x *plan.Index, after *index.Manifest) error {
	inputs := task.Files{string(changesFile): m.changes, string(plan.BoilerplateFile): m.boilerplate}
	for _, segment := range x.Segments[:m.segments] {
		for name, runs := range segment {
			inputs[name] = append(inputs[name], plan.Locate(x, runs)...)
		}
	}
	for name, runs := range m.tonight {
		inputs[name] = slices.Concat(runs, inputs[name])
	}
	if env.Columns.HasNewScope { // a rebuild merges every segment
		delete(inputs, string(index.Scopes))
	}
	var forgotten task.Pairs
	if m.segments == 0 || m.segments < len(x.Segments) {
		m.forgetBefore = math.MinInt64
	} else {
		m.positions = plan.ByPosition(0, after.Next)
		rebuilt, err := rekeyStage.RunPartitioned(ctx, env, m.positions, m.forgetBefore,
			index.States.From(inputs[string(index.States)]), index.Bodies.From(inputs[string(index.Bodies)]),
			plan.Ignoring(plan.Locate(x, x.Boilerplate)))
		if err != nil {
			return err
		}
		for _, name := range []task.PairFile{index.Bands, index.Samples, index.Members} {
			inputs[string(name)] = rebuilt.Pairs(name)
		}
		forgotten = rebuilt.Pairs(forgottenFile)
	}
	segment, err := m.write(ctx, env, inputs, forgotten)
	if err != nil {
		return err
	}
	if runs, ok := segment[string(changesFile)]; ok {
		after.Last.Changes = runs
		delete(segment, string(changesFile))
	}
	if runs, ok := segment[string(plan.BoilerplateFile)]; ok {
		after.Boilerplate = runs
		delete(segment, string(plan.BoilerplateFile))
	}
	after.Segments = x.Segments[m.segments:]
	if len(segment) > 0 {
		after.Segments = slices.Concat([]task.Files{segment}, after.Segments)
	}
	return nil
}

type segmentArgs struct {
	Table        table `json:"table"`
	ForgetBefore int64 `json:"forget_before"`
}

// write merges the runs of each table into the index's store.
func (m merge) write(ctx context.Context, env *plan.Env, inputs task.Files, forgotten task.Pairs) (task.Files, error) {
	var specs []task.Spec[segmentArgs]
	for _, t := range tables {
		runs := inputs[t.Name]
		if len(runs) == 0 {
			continue
		}
		input, space := task.PairFile(t.Name).From(runs), m.positions
		if t.Records {
			input = task.RecordFile(t.Name).From(runs)
		}
		if t.hashed {
			space = task.Hashes
		}
		parts, err := env.Runner().Partition(ctx, segmentStage.Name(), space, space(env.Sizes.Tasks(task.Size(runs))), input)
		if err != nil {
			return nil, err
		}
		// Tonight's changes stay whole, unless all is erased: the search engine has yet to hear of them.
		if t.Records && !t.hashed && (t.Name != string(changesFile) || m.forgetBefore == eraseAll) {
			for i := range parts {
				parts[i].Add(forgottenFile.From(forgotten))
			}
		}
		specs = append(specs, task.Specs(parts, segmentArgs{t, m.forgetBefore})...)
	}
	written, err := segmentStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	return written.Outputs(), checkReused(ctx, env, written)
}

// checkReused reads back what tasks of a broken run have put in the index, before the manifest vouches for it.
func checkReused(ctx context.Context, env *plan.Env, written task.Result[task.None]) error {
	return task.Each(ctx, env.Runner().Workers, len(written.Notes), func(ctx context.Context, i int) error {
		if written.WrittenBy(env.Runner(), i) {
			return nil
		}
		reader := task.Reader(ctx, env.IndexStore)
		for _, runs := range written.Of(i, i+1).Outputs() {
			for _, run := range runs {
				if err := reader.Check(run); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func segmentTask(env *plan.Env, t *task.Task, args segmentArgs) (task.None, error) {
	t.Keep(env.IndexStore, index.FileStem(env.Index.Generation+1, t.Number))
	if !args.Table.Records {
		t.Save(args.Table.Name, t.ReadPairs(task.PairFile(args.Table.Name), t.ReserveRest()))
		return task.None{}, nil
	}
	name := task.RecordFile(args.Table.Name)
	in := t.ReadRecords(name, t.Reserve(50))
	forgotten := t.ReadPairs(forgottenFile, t.Reserve(25))
	out := t.WriteRecords(name)
	if name == index.Bodies || name == index.States {
		out.ForLookups()
	}
	var previous []byte
	for key := range in.Keys() {
		switch {
		case forgotten.Seek(key):
		case name == index.IDs: // where several ids may have one key
			first := true
			for value := range in.Values() {
				id, entry := index.DecodeEntry(value)
				latest := first || !bytes.Equal(id, previous)
				if latest && (entry.Live || entry.Protected || max(entry.LastSeen, entry.Since) >= args.ForgetBefore) {
					out.Add(key, value)
				}
				previous = append(previous[:0], id...)
				first = false
			}
		case name == index.Scopes:
			if sum := sumOfCounts(in); sum != (scopeCount{}) {
				out.Add(key, sum.bytes())
			}
		case name == index.History:
			for value := range in.Values() {
				if args.ForgetBefore == eraseAll {
					value = withoutKeepers(value)
				}
				out.Add(key, value)
			}
		default:
			out.Add(key, in.Value) // the latest
		}
	}
	return task.None{}, nil
}

// withoutKeepers returns a record of the history without the ids in it, which may be those of erased documents.
func withoutKeepers(value []byte) []byte {
	transition := index.DecodeTransition(value)
	transition.Before.Of = nil
	transition.After.Of = nil
	return transition.Append(nil)
}

// rekeyTask writes the pairs of the live documents, and names those that were removed before a time.
func rekeyTask(env *plan.Env, t *task.Task, forgetBefore int64) (task.None, error) {
	scheme, err := env.SchemeFor(t)
	if err != nil {
		return task.None{}, err
	}
	sketcher := scheme.NewSketcher()
	states := t.ReadRecords(index.States, t.Reserve(10))
	bodies := t.ReadRecords(index.Bodies, t.Reserve(20))
	bands := t.SortPairs(index.Bands, t.Reserve(20))
	samples := index.NewSampler(t.SortPairs(index.Samples, t.Reserve(20)), scheme)
	members := t.SortPairs(index.Members, t.Reserve(10))
	forgotten := t.SortPairs(forgottenFile, t.Reserve(10))
	for position := range states.Keys() {
		v := record.DecodeVerdict(states.Value[record.RunNumberSize:])
		if v.Status == record.Removed && v.RemovedAt < forgetBefore {
			forgotten.Add(position, 0)
		}
		if v.Status == record.Removed {
			continue
		}
		if !bodies.Seek(position) {
			return task.None{}, index.ErrNoBody(position)
		}
		body := record.DecodeBody(bodies.Value)
		samples.AddName(position, body.ID)
		if !v.Status.HasFeatures() {
			continue
		}
		bands.AddAll(sketcher.Keys(body.Features, body.Scope), position)
		samples.Add(position, sketcher.Shingles(body.Features))
		if v.Size > 1 {
			members.Add(uint64(v.Cluster), position)
		}
	}
	return task.None{}, nil
}
