// Package cluster goes from band keys to verdicts.
//
//	shuffle  sort the band keys into buckets
//	link     connect buckets into candidate groups
//	gather   bring each candidate to its group
//	reduce   hand one group at a time to package verify, which verifies pairs and chooses who is kept
//
// Documents that share no bucket, however indirectly, cannot affect each other's verdicts, so the
// groups are independent.
//
// A group too large for one task is divided first. Its buckets are dealt out to many tasks, which
// verify their pairs and emit spanning edges. Linking those gives the group's true clusters, and
// these take its place. Only choosing the keepers of one cluster, which is sequential by
// definition, is never divided.
package cluster

import (
	"context"
	"math"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/vectors"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
const (
	bandsFile       task.PairFile   = "bands"  // (band key, document)
	bodiesFile      task.RecordFile = "bodies" // document: body
	headsFile       task.RecordFile = "heads"  // document: body, with a pointer in place of its features
	featuresFile    task.BlobFile   = "features"
	protectedFile   task.PairFile   = "protected"   // (document, 0)
	matchesFile     task.RecordFile = "matches"     // document: match
	membershipsFile task.PairFile   = "memberships" // (document, bucket)
	edgesFile       task.PairFile   = "edges"       // (document, document)
	groupsFile      task.PairFile   = "groups"      // stars
	dividedFile     task.PairFile   = "divided"     // stars: the clusters of the giant groups
	candidatesFile  task.RecordFile = "candidates"  // hash of group: candidate
	verdictsFile    task.RecordFile = "verdicts"    // document: verdict
	sparedFile      task.RecordFile = "spared"      // document: see DecodeSpared
	pairsFile       task.RecordFile = "pairs"       // hash of group: pair
)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{shuffleStage, linkStage, gatherStage, reduceStage, divideStage, matchStage}

// AgainstBit is set in the numbers of the documents of an index of --against, beside their positions.
const AgainstBit uint64 = 1 << 63

// Documents are what is to be clustered.
type Documents struct {
	Keys        task.Pairs   // (band key, document)
	Bodies      task.Records // document: body
	Heads       task.Records // document: body with a task.BlobPointer for its features, for those not in Bodies
	Features    task.Blobs
	Protected   task.Pairs   // (document, 0) for those that are never dropped
	Matches     task.Records // document: match, for those that are never kept
	Boilerplate task.Pairs
	// Unselected is the least number of a document that is not here merely because it resembles another.
	Unselected uint64

	Space  task.Space // of the documents' numbers
	Ranges []Range    // of that space; one for each gather task
}

// with returns the inputs of a stage that verifies candidates.
func (d *Documents) with(candidates task.Input) []task.Input {
	return []task.Input{candidates, featuresFile.From(d.Features), plan.Ignoring(d.Boilerplate)}
}

// A Range is some documents whose numbers are as consecutive as their positions.
type Range struct {
	shuffle.Range
	Origin plan.Origin
}

// SplitRanges returns the ranges of documents that have the numbers of their rows, given each split's origin.
func SplitRanges(origins []plan.Origin) []Range {
	ranges := make([]Range, len(origins))
	for i, origin := range origins {
		ranges[i] = Range{plan.SplitRange(i, i), origin}
	}
	return ranges
}

// PositionRanges returns the ranges of documents whose numbers are their positions.
func PositionRanges(positions []shuffle.Range) []Range {
	ranges := make([]Range, len(positions))
	for i, keys := range positions {
		ranges[i] = Range{keys, plan.Origin{Position: int64(keys.First &^ AgainstBit)}}
	}
	return ranges
}

func (d *Documents) size() int64 { return task.Size(d.Bodies) + task.Size(d.Features) }

// KeyRanges returns the ranges without their origins.
func (d *Documents) KeyRanges() []shuffle.Range {
	ranges := make([]shuffle.Range, len(d.Ranges))
	for i, r := range d.Ranges {
		ranges[i] = r.Range
	}
	return ranges
}

// Verdicts are the fates of the documents that are not alone in their clusters.
type Verdicts struct {
	Records task.Records // document: verdict
	Pairs   task.Records // with --write-pairs; see DecodePair
	Spared  task.Records // document: see DecodeSpared
	Counts  Counts
}

// Counts describe the work of reduce.
type Counts struct {
	Candidates int64 `json:"candidates,omitempty"`
	Spared     int64 `json:"spared,omitempty"`
}

// giantBytes returns the size from which a group is worth dividing. That may send each member to a task for each
// of its bands. So the group must outweigh the shares of more workers than that, or be too large for any one task.
func giantBytes(sizes task.Sizes, all int64, bands int) int64 {
	const tasks = 16
	shares := all / int64(sizes.Workers) * int64(bands+1)
	return min(max(shares, tasks*sizes.Least), tasks*sizes.Most)
}

// Judge finds the clusters, and chooses their keepers.
func Judge(ctx context.Context, env *plan.Env, documents Documents) (*Verdicts, error) {
	typicalBody := documents.size()/max(task.Count(documents.Bodies)+task.Count(documents.Heads), 1) + 1
	giant := max(giantBytes(env.Sizes, documents.size(), env.Scheme.Config().Bands)/typicalBody, 2)
	found, err := findGroups(ctx, env, documents, "", giant)
	if err != nil {
		return nil, err
	}
	if len(found.giants) > 0 {
		if found.divided, err = divideGiants(ctx, env, documents, found); err != nil {
			return nil, err
		}
	}
	candidates, err := gather(ctx, env, "", found, gatherArgs{Giants: found.giants})
	if err != nil {
		return nil, err
	}
	reduced, err := reduceStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, documents.with(candidates)...)
	verdicts := &Verdicts{Records: reduced.Records(verdictsFile), Pairs: reduced.Records(pairsFile), Spared: reduced.Records(sparedFile)}
	for _, note := range reduced.Notes {
		verdicts.Counts.Candidates += note.Candidates
		verdicts.Counts.Spared += note.Spared
	}
	return verdicts, err
}

// Match returns a match of the given rank for each document that is found with one that has the
// AgainstBit. The suffix tells its stages from the job's others.
func Match(ctx context.Context, env *plan.Env, documents Documents, suffix string, rank uint64) (task.Records, error) {
	documents.Unselected = math.MaxUint64 // as those of the index are selected, and the others are checked later
	found, err := findGroups(ctx, env, documents, suffix, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	candidates, err := gather(ctx, env, suffix, found, gatherArgs{})
	if err != nil {
		return nil, err
	}
	matched, err := matchStage.Suffixed(suffix).RunPartitioned(ctx, env, task.Hashes, rank, documents.with(candidates)...)
	return matched.Records(matchesFile), err
}

// groups says which documents are candidates, and which of them belong together.
type groups struct {
	components
	documents   Documents
	memberships task.Pairs
	divided     task.Pairs // stars that take the place of the giants
}

// findGroups runs shuffle and link, for vectors on their thinned buckets. A group of more than giant documents is named as such.
func findGroups(ctx context.Context, env *plan.Env, documents Documents, suffix string, giant int64) (_ *groups, err error) {
	if env.Columns.Settings.Kind().IsVector {
		if documents.Keys, err = vectors.Buckets(ctx, env, suffix, documents.Bodies, documents.Space, documents.Unselected); err != nil {
			return nil, err
		}
	}
	shuffled, err := shuffleStage.Suffixed(suffix).RunPartitioned(ctx, env, task.Hashes, task.None{}, bandsFile.From(documents.Keys))
	if err != nil {
		return nil, err
	}
	found := &groups{documents: documents, memberships: shuffled.Pairs(membershipsFile)}
	found.components, err = link(ctx, env, suffix, shuffled.Pairs(edgesFile), documents.Space, giant)
	return found, err
}

// divideGiants returns the clusters of the giant groups, as stars.
func divideGiants(ctx context.Context, env *plan.Env, documents Documents, found *groups) (task.Pairs, error) {
	const suffix = "giants"
	cells := min(env.Sizes.Tasks(documents.size()), 1<<cellBits)
	candidates, err := gather(ctx, env, suffix, found, gatherArgs{Giants: found.giants, Cells: cells})
	if err != nil {
		return nil, err
	}
	verified, err := divideStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, documents.with(candidates)...)
	if err != nil {
		return nil, err
	}
	clusters, err := link(ctx, env, suffix, verified.Pairs(edgesFile), documents.Space, math.MaxInt64)
	return clusters.stars, err
}

// scatter is a bijection that spreads any numbers evenly.
func scatter(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}
