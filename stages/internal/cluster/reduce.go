package cluster

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/verify"
)

// These three stages take candidates, and differ in what they ask of each group.
var (
	reduceStage = task.NewStage("reduce", reduceTask)
	divideStage = task.NewStage("divide", divideTask)
	matchStage  = task.NewStage("match", matchTask)
)

// progressStep is how many bytes are read between two reports of progress.
const progressStep = 64 << 10

// eachGroup calls do with each group of the task's candidates. It takes what is left of the task's memory.
func eachGroup(env *plan.Env, t *task.Task, rule sketch.Rule, do func(key uint64, group *verify.Group) error) error {
	scheme, err := env.SchemeFor(t)
	if err != nil {
		return err
	}
	in := t.ReadRecords(candidatesFile, t.Reserve(20))
	tests := verify.Tests{Scheme: scheme, Verifier: task.Tool(t, scheme.NewVerifier)}
	if rule.TestsCopies() {
		tests.Copies = task.Tool(t, func() *sketch.CopyTest { return scheme.NewCopyTest(rule) })
	}
	group := verify.NewGroup(t.Context(), tests, blobFeatures{t.ReadBlobs(featuresFile)}, t.Shuffler(), t.ReserveRest())
	defer group.Release()
	group.OnSlow(func(members int, done float64) {
		t.Notify(fmt.Sprintf("%d documents have so much in common that most pairs must be compared, and this pass is %.0f%% done; "+
			"--boilerplate 0.01 ignores what many share, and a higher --threshold or --width leaves fewer pairs", members, 100*done))
	})
	var d verify.Document
	var unreported int
	for key := range in.Keys() {
		group.Reset()
		for candidate := range in.Values() {
			decodeCandidate(candidate, &d)
			if err := group.Add(&d); err != nil {
				return err
			}
			unreported += len(candidate)
			if unreported > progressStep {
				t.Advance(int64(unreported))
				unreported = 0
			}
		}
		if err := do(key, group); err != nil {
			return err
		}
	}
	return nil
}

// matchTask writes a match for each document that is found with one of an index of --against.
func matchTask(env *plan.Env, t *task.Task, rank uint64) (task.None, error) {
	out := t.SortRecords(matchesFile, t.Reserve(10))
	var buffer []byte
	return task.None{}, eachGroup(env, t, env.Columns.Settings.Rule(), func(_ uint64, group *verify.Group) error {
		return group.Matches(func(number uint64, of []byte, similarity float64) {
			match := record.Match{Rank: rank, Similarity: similarity, Of: of}
			buffer = match.Append(buffer[:0])
			out.Add(number, buffer)
		})
	})
}

// divideTask writes edges that span the clusters in its cells of the giant groups.
func divideTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	out := t.SortPairs(edgesFile, t.Reserve(10))
	return task.None{}, eachGroup(env, t, sketch.Rule{}, func(_ uint64, group *verify.Group) error {
		if err := group.Join(); err != nil {
			return err
		}
		return group.Edges(func(a, b uint64) { out.Add(max(a, b), min(a, b)) })
	})
}

// reduceTask writes the verdicts.
func reduceTask(env *plan.Env, t *task.Task, _ task.None) (Counts, error) {
	r := &reducer{env: env, verdicts: t.SortRecords(verdictsFile, t.Reserve(10)), pairs: t.WriteRecords(pairsFile)}
	r.spared = t.SortRecords(sparedFile, t.Reserve(3))
	err := eachGroup(env, t, env.Columns.Settings.Rule(), r.judge)
	return r.counts, err
}

type reducer struct {
	env      *plan.Env
	verdicts *shuffle.RecordSorter
	spared   *shuffle.RecordSorter
	pairs    *shuffle.RecordWriter
	buffer   []byte
	counts   Counts
}

func (r *reducer) judge(key uint64, group *verify.Group) error {
	r.counts.Candidates += int64(group.Len())
	if err := group.Join(); err != nil {
		return err
	}
	elect := group.Elect
	if r.env.Columns.Settings.Drop == sketch.DropCluster {
		elect = group.ElectFirst
	}
	if err := elect(); err != nil {
		return err
	}
	if err := group.Spared(r.writeSpared); err != nil {
		return err
	}
	if err := group.Verdicts(r.writeVerdict); err != nil || !r.env.WritePairs {
		return err
	}
	return group.Pairs(func(p *verify.Pair) {
		r.buffer = binary.BigEndian.AppendUint64(r.buffer[:0], math.Float64bits(p.Similarity))
		r.buffer = binary.AppendUvarint(r.buffer, uint64(r.env.Scheme.SharedBands(p.Shared)))
		r.pairs.Add(key, r.buffer, idOf(p.A), idOf(p.B))
	})
}

func (r *reducer) writeVerdict(found *verify.Verdict) {
	v := record.Verdict{Cluster: found.Cluster, Size: found.Size, Status: record.Kept}
	if found.Duplicate {
		v.Status = record.Duplicate
		v.Of = found.Of
		v.Similarity = found.Similarity
	}
	r.buffer = v.Append(r.buffer[:0])
	r.verdicts.Add(found.Number, r.buffer)
}

func (r *reducer) writeSpared(s *verify.Spared) {
	r.counts.Spared++
	r.buffer = binary.BigEndian.AppendUint64(r.buffer[:0], math.Float64bits(s.Similarity))
	for _, text := range s.Why {
		r.buffer = corpus.Text(text).Append(r.buffer)
	}
	r.spared.Add(s.Number, r.buffer, idOf(s.Label), idOf(s.Resembles))
}

// idOf returns the id with which a label starts. In a night on a table, the row's place follows it.
func idOf(label []byte) []byte {
	rest := record.Fields(label)
	rest.Value()
	return label[:len(label)-len(rest)]
}

// A Spared is a document that resembles an earlier kept one, and stays since it is no copy.
type Spared struct {
	Similarity                float64
	Reason, Words, OtherWords corpus.Value
	ID, Resembles             corpus.Value
}

// DecodeSpared reads a record of [Verdicts.Spared]. The result points into b.
func DecodeSpared(b []byte) Spared {
	f := record.Fields(b)
	return Spared{math.Float64frombits(f.Uint64()), f.Value(), f.Value(), f.Value(), f.Value(), f.Value()}
}

// A Pair is two documents that were found similar.
type Pair struct {
	Similarity float64
	Bands      int64        // how many they share
	A, B       corpus.Value // their ids
}

// DecodePair reads a record of [Verdicts.Pairs]. The pair points into b.
func DecodePair(b []byte) Pair {
	f := record.Fields(b)
	return Pair{math.Float64frombits(f.Uint64()), int64(f.Uvarint()), f.Value(), f.Value()}
}
