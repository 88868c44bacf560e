package cluster

// Gather joins, by document, the bodies that map wrote with the buckets and groups found since, and
// sorts the candidates by group and keep order. A body thus travels once, however many buckets it
// is in, and only if it is in any. Of one that is stored apart, only a pointer travels.

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/verify"
)

var gatherStage = task.NewStage("gather", gatherTask)

type gatherArgs struct {
	Origin plan.Origin `json:"origin"`
	Giants []uint64    `json:"giants"` // sorted
	// Cells is set when the giant groups are being divided, and says among how many tasks. Their buckets
	// are dealt out to so many cells, and each document is sent to every cell that has one of its buckets.
	// The other groups are left out.
	Cells int `json:"cells"`
}

// gather returns the candidates as an input for the next stage.
func gather(ctx context.Context, env *plan.Env, suffix string, found *groups, args gatherArgs) (task.Input, error) {
	stage, documents := gatherStage.Suffixed(suffix), &found.documents
	parts, err := env.Runner().Partition(ctx, stage.Name(), documents.Space, documents.KeyRanges(),
		membershipsFile.From(found.memberships),
		protectedFile.From(documents.Protected),
		matchesFile.From(documents.Matches),
		bodiesFile.From(documents.Bodies).LookedUp(),
		headsFile.From(documents.Heads).LookedUp(),
		groupsFile.From(found.stars),
		dividedFile.From(found.divided))
	if err != nil {
		return task.Input{}, err
	}
	var specs []task.Spec[gatherArgs]
	for i, part := range parts {
		if !part.Has(string(membershipsFile)) {
			continue
		}
		args.Origin = documents.Ranges[i].Origin
		specs = append(specs, task.Spec[gatherArgs]{Part: part, Args: args})
	}
	gathered, err := stage.Run(ctx, env, specs)
	inBlobs := gathered.Sum(func(bytes int64) int64 { return bytes })
	return candidatesFile.From(gathered.Records(candidatesFile)).StandingFor(inBlobs), err
}

// gatherTask notes the size of the features that its candidates refer to.
func gatherTask(env *plan.Env, t *task.Task, args gatherArgs) (inBlobs int64, _ error) {
	members := t.ReadPairs(membershipsFile, t.Reserve(25))
	bodies := t.ReadRecords(bodiesFile, t.Reserve(6))
	heads := t.ReadRecords(headsFile, t.Reserve(6))
	groups := t.ReadPairs(groupsFile, t.Reserve(6))
	divided := t.ReadPairs(dividedFile, t.Reserve(6))
	protected := t.ReadPairs(protectedFile, t.Reserve(6))
	matched := t.ReadRecords(matchesFile, t.Reserve(6))
	out := candidateWriter{out: t.SortRecords(candidatesFile, t.ReserveRest())}
	var d verify.Document
	var keys []uint64
	var label []byte
	for number := range members.Keys() {
		d.Number = number
		d.Buckets = slices.AppendSeq(d.Buckets[:0], members.Values())
		keys = args.destinations(keys[:0], &d, groups, divided)
		var body record.Body
		switch {
		case len(keys) == 0:
			continue
		case heads.Seek(number):
			body = record.DecodeBody(heads.Value)
			d.Form = verify.InBlob
			inBlobs += int64(len(keys) * task.DecodeBlobPointer(body.Features).Length)
		case bodies.Seek(number):
			body = record.DecodeBody(bodies.Value)
			d.Form = verify.Inline
		default:
			continue // a cursor has failed
		}
		place := int64(number - t.Keys.First)
		d.Position = args.Origin.Position + place
		d.Features = body.Features
		d.Label = body.ID
		switch {
		case number >= AgainstBit:
			d.Class = verify.Against
		case protected.Seek(number):
			d.Class = verify.Protected
		case matched.Seek(number):
			d.Class = verify.Barred
		default:
			d.Class = verify.Ordinary
		}
		if !env.Columns.HasID() && env.Index == nil && d.Class != verify.Against {
			label = appendRowLabel(label[:0], body.ID, &args.Origin, place)
			d.Label = label
		}
		out.add(keys, &d, body.Order)
	}
	return inBlobs, nil
}

// appendRowLabel appends the id file#row of a document, whose body has the file and the row in its part.
func appendRowLabel(dst []byte, source record.Fields, origin *plan.Origin, place int64) []byte {
	file := source.Value().Bytes
	row := origin.RowInFile(file, source.Value().Int, place)
	var name [128]byte
	return corpus.Text(plan.AppendRowName(name[:0], file, row)).Append(dst)
}

// destinations appends the keys under which a document is to be sorted.
func (a *gatherArgs) destinations(keys []uint64, d *verify.Document, groups, divided *shuffle.PairCursor) []uint64 {
	group, linked := centre(groups, d.Number)
	_, giant := slices.BinarySearch(a.Giants, group)
	switch {
	case giant && a.Cells > 0:
		for _, bucket := range d.Buckets {
			cell := int(bucket>>(64-cellBits)) * a.Cells >> cellBits
			keys = append(keys, shuffle.Partition(cell, a.Cells).First)
		}
		return slices.Compact(keys)
	case giant:
		group, linked = centre(divided, d.Number)
	}
	if linked && a.Cells == 0 {
		keys = append(keys, scatter(group))
	}
	return keys
}
