package stages

// Documents that share no bucket, however indirectly, cannot affect each other's verdicts. So reduce
// takes one candidate group at a time, and has package settle do the rest.
//
// A group too large for one task is divided first. Its buckets are dealt out to many tasks, which
// verify their pairs and emit spanning edges. Linking those gives the group's true clusters, and
// these take its place. Only choosing the keepers of one cluster, which is sequential by
// definition, is never divided.

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/settle"
)

// A documentSet is what is to be clustered.
type documentSet struct {
	ranges  []shuffle.Range // one for each gather task
	origins []origin        // of each range
	space   task.Space
	size    int64 // of a typical body

	bands, bodies, protections, boilerplate []shuffle.Run
}

func (j *Job) documentsOf(o *outcome, common []shuffle.Run) *documentSet {
	space, texts := bySplit(len(o.origins)), o.mapped.Runs(bodies)
	return &documentSet{
		ranges: space(len(o.origins)), origins: o.origins, space: space,
		size:  task.Size(texts)/max(o.mapped.Count(countDocuments), 1) + 1,
		bands: o.mapped.Runs(bandKeys), bodies: texts, protections: o.identified.Runs(protections), boilerplate: common,
	}
}

// giantTasks is how many tasks' worth of bytes make a group worth dividing.
const giantTasks = 16

// cluster goes from band keys to verdicts.
func (j *Job) cluster(ctx context.Context, set *documentSet) (task.Result, error) {
	shuffled, err := j.overHashes(ctx, "shuffle", task.Shuffle{Name: bandKeys, Runs: set.bands})
	if err != nil {
		return nil, err
	}
	giant := max(giantTasks*j.plan.Sizes.Most/set.size, 2)
	stars, giants, err := j.link(ctx, "", shuffled.Runs(edges), set.space, giant)
	if err != nil {
		return nil, err
	}
	inputs := task.Files{bodies: set.bodies, groups: stars}
	for name, runs := range (task.Files{memberships: shuffled.Runs(memberships), protections: set.protections}) {
		s := task.Shuffle{Name: name, Runs: runs, Space: set.space, Readers: len(set.ranges)}
		if inputs[name], err = j.runner.Narrow(ctx, j.plan.Sizes, s); err != nil {
			return nil, err
		}
	}
	if len(giants) > 0 {
		cells := min(j.plan.Sizes.Tasks(task.Size(set.bodies)), 1<<cellBits)
		verified, err := j.gatherAnd(ctx, "gather-giants", "divide", set, inputs, gatherArgs{Giants: giants, Cells: cells})
		if err != nil {
			return nil, err
		}
		if inputs[divided], _, err = j.link(ctx, "-giants", verified.Runs(edges), set.space, math.MaxInt64); err != nil {
			return nil, err
		}
	}
	return j.gatherAnd(ctx, "gather", "reduce", set, inputs, gatherArgs{Giants: giants})
}

// gatherAnd runs a gather stage, and then a stage on its candidates.
func (j *Job) gatherAnd(ctx context.Context, gather, then string, set *documentSet, inputs task.Files, args gatherArgs) (task.Result, error) {
	var specs []task.Spec
	for i, spec := range task.Divide(set.ranges, inputs) {
		if len(spec.Inputs[memberships]) > 0 {
			args.Origin, args.RowName = set.origins[i], j.schema.ID.Name == ""
			spec.Args = task.Encode(args)
			specs = append(specs, spec)
		}
	}
	gathered, err := j.runner.Run(ctx, gather, specs)
	if err != nil {
		return nil, err
	}
	if specs, err = j.divideHashes(ctx, then, task.Shuffle{Name: candidates, Runs: gathered.Runs(candidates), Records: true}); err != nil {
		return nil, err
	}
	for i := range specs {
		specs[i].Inputs[boilerplate] = set.boilerplate
	}
	return j.runner.Run(ctx, then, specs)
}

func (j *Job) reduceTask(t *task.Task) error {
	scheme, err := j.schemeOf(t)
	if err != nil {
		return err
	}
	in := t.ReadRecords(candidates, t.Memory/5)
	r := &reducer{job: j, group: settle.NewGroup(t.Context(), scheme, t.Shuffler, t.Memory/10*7)}
	conclude := r.judge
	if t.Kind == "divide" {
		r.edges, conclude = shuffle.NewPairSorter(t.Output(edges), t.Memory/10), r.span
		defer t.Emit(r.edges)
	} else {
		r.verdicts, r.pairs = shuffle.NewRecordSorter(t.Output(verdicts), t.Memory/10), shuffle.NewRecordWriter(t.Output(foundPairs))
		defer t.Emit(r.verdicts, r.pairs)
	}
	var d settle.Document
	var unreported int
	for in.Next() {
		r.group.Reset()
		r.key = in.Key
		for more := true; more; more = in.NextWith(r.key) {
			decodeCandidate(in.Value, &d)
			if err := r.group.Add(&d); err != nil {
				return err
			}
			if unreported += len(in.Value); unreported > 1<<20 {
				t.Advance(int64(unreported))
				unreported = 0
			}
		}
		if err := r.group.Join(); err != nil {
			return err
		}
		if err := conclude(); err != nil {
			return err
		}
	}
	t.Count(countDropped, r.dropped)
	t.Count(countTemplated, r.templated)
	return nil
}

type reducer struct {
	job   *Job
	group *settle.Group
	key   uint64

	edges              *shuffle.PairSorter
	verdicts           *shuffle.RecordSorter
	pairs              *shuffle.RecordWriter
	buffer             []byte
	dropped, templated int64
}

func (r *reducer) span() error {
	return r.group.Edges(func(a, b uint64) { r.edges.Add(max(a, b), min(a, b)) })
}

// templateSize is how many different texts in one cluster suggest that a template joins them.
const templateSize = 5

func (r *reducer) judge() error {
	elect := r.group.Elect
	if r.job.schema.Settings.Drop == dropCluster {
		elect = r.group.ElectFirst
	}
	if err := elect(); err != nil {
		return err
	}
	err := r.group.Verdicts(func(found *settle.Verdict) {
		v := verdict{cluster: found.Cluster, size: found.Size, status: statusKept}
		if found.Duplicate {
			v.status, v.of, v.similarity = statusDuplicate, found.Of, found.Similarity
			if r.dropped++; found.Distinct >= templateSize && found.Similarity < 1 {
				r.templated++
			}
		}
		r.buffer = v.append(r.buffer[:0])
		r.verdicts.Add(found.Number, r.buffer)
	})
	if err != nil || !r.job.plan.Identity.WritePairs {
		return err
	}
	return r.group.Pairs(func(p *settle.Pair) {
		r.buffer = binary.BigEndian.AppendUint64(r.buffer[:0], math.Float64bits(p.Similarity))
		r.buffer = binary.AppendUvarint(r.buffer, uint64(r.job.scheme.SharedBands(p.Shared)))
		r.pairs.Add(r.key, r.buffer, p.A, p.B)
	})
}
