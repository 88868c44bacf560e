// Package mapper is the only part of a job that reads the input.
//
// Its one task reads a split, and does one or both of two things with each row. It catalogues the
// row: the id goes to a sort, and what the result will show of it goes to a table. And it sketches
// the row: the band keys go to a sort, and the normalised text, its body, is stored for verification.
// A task holds one row, and the buffers of its sorters.
//
// A run does both in one pass, [Map]. A night first catalogues all rows, in [Scan], and once the index
// has said which are new or edited it sketches only those, in [MapSelected].
package mapper

import (
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
const (
	bandsFile      task.PairFile   = "bands"   // (band key, document)
	samplesFile    task.PairFile   = "samples" // (sample key, position)
	bodiesFile     task.RecordFile = "bodies"  // document: body
	straysFile     task.RecordFile = "strays"  // the same, for those that a night meets out of order
	headsFile      task.RecordFile = "heads"   // document: body, with a pointer in place of its features
	featuresFile   task.BlobFile   = "features"
	unsketchedFile task.PairFile   = "unsketched" // (position, status)
	selectedFile   task.PairFile   = "selected"   // (row's number, position)
	droppedFile    task.PairFile   = "dropped"    // (row's number, 0)
	idsFile        task.RecordFile = "ids"        // hash of id: mention
	digestsFile    task.PairFile   = "digests"    // the halves of an id's digest
	tableFile      task.StreamFile = "table"      // Arrow, with a row for each row of a split
)

var (
	mapStage  = task.NewStage("map", mapTask)
	scanStage = task.NewStage("scan", mapTask)

	// Stages are all of this package's.
	Stages = []task.Handler[*plan.Env]{
		mapStage, scanStage, catalogueStage,
		listStage, lostStage, protectStage, identifyStage, censusStage, sumStage, siftStage, tallyStage,
	}
)

// ScalesWithInput reports whether a stage's cost depends on the input alone, and not on its duplicates.
func ScalesWithInput(stage string) bool {
	stages := []string{mapStage.Name(), identifyStage.Name(), censusStage.Name(), siftStage.Name(), tallyStage.Name()}
	return slices.Contains(stages, stage)
}

// A pass is what a task does with its rows.
type pass int

const (
	catalogueAndSketch pass = iota
	catalogueOnly
	sketchSelected
)

type mapArgs struct {
	Pass   pass         `json:"pass"`
	Split  corpus.Split `json:"split"`
	Origin plan.Origin  `json:"origin"`           // known only in a second pass
	Blobs  int64        `json:"blobs,omitempty"`  // if set, long texts go to blobs, which will have about so many bytes in all
	Sample int64        `json:"sample,omitempty"` // if set, the split is cut short after so many bytes
}

// A Note is what a job must know of a split once it has been read.
type Note struct {
	Counts
	Rows    []int64            `json:"rows"` // in each part
	Content uint64             `json:"content,omitempty"`
	Misread map[string]Misread `json:"misread,omitempty"` // by the paths of the files
}

// Sketches are documents, ready to be compared.
type Sketches struct {
	Keys   task.Pairs   // (band key, document)
	Bodies task.Records // document: body

	// A run may store its long documents apart, so that sorts move only pointers to them.
	Heads    task.Records // document: body, with a task.BlobPointer in place of its features
	Features task.Blobs

	// A night also has these.
	Samples    task.Pairs // for the index's table of that name
	Unsketched task.Pairs // (position, status) of the documents that are empty or skipped

	InvalidUTF8 int64 // documents
}

// Map catalogues and sketches every row, under the row's number. Rows that have been dropped already are only
// catalogued, as removed.
func Map(ctx context.Context, env *plan.Env, in *plan.Inputs, boilerplate, dropped task.Pairs) (*Rows, *Sketches, error) {
	space := plan.BySplit(len(in.Splits))
	parts, err := env.Runner().Partition(ctx, mapStage.Name(), space, space(len(in.Splits)), droppedFile.From(dropped))
	if err != nil {
		return nil, nil, err
	}
	specs := splitSpecs(in, catalogueAndSketch)
	blobs := blobBytes(env, in)
	for i := range specs {
		specs[i].Inputs = parts[i].Inputs
		specs[i].Add(plan.Ignoring(boilerplate))
		specs[i].Args.Blobs = blobs
	}
	mapped, err := mapStage.Run(ctx, env, specs)
	if err != nil {
		return nil, nil, err
	}
	rows := numberRows(in, mapped)
	return rows, sketchesOf(mapped), cmp.Or(rows.checkBad(env.SkipBad), checkEncodings(env, rows, mapped))
}

// maxBlobs bounds the list of them that every reduce task is given.
const maxBlobs = 4096

// blobBytes returns the size of the text if long documents should be stored apart, and else zero. That
// pays only while they can be fetched at random from memory or the cache of a disk.
func blobBytes(env *plan.Env, in *plan.Inputs) int64 {
	bytes := in.TextBytes()
	readsEveryBody := env.Measure == plan.MeasureContainment || env.Columns.Settings.Kind().IsVector
	if bytes > env.Sizes.Cached || len(in.Splits) > maxBlobs || readsEveryBody {
		return 0
	}
	return bytes
}

// Scan catalogues every row, with a digest by which an index can tell whether it has changed.
func Scan(ctx context.Context, env *plan.Env, in *plan.Inputs) (*Rows, error) {
	scanned, err := scanStage.Run(ctx, env, splitSpecs(in, catalogueOnly))
	if err != nil {
		return nil, err
	}
	rows := numberRows(in, scanned)
	lost, err := readLost(ctx, env, in.Lost)
	if err != nil {
		return nil, err
	}
	rows.IDs = append(rows.IDs, lost...)
	return rows, rows.checkBad(env.SkipBad)
}

// MapSelected sketches some rows under their positions in an index. It takes pairs of a row's number and
// its position, and reads only the splits that have any.
func MapSelected(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *Rows, selected, boilerplate task.Pairs) (*Sketches, error) {
	space := rows.Space()
	parts, err := env.Runner().Partition(ctx, mapStage.Name(), space, space(len(in.Splits)),
		selectedFile.From(selected), plan.Ignoring(boilerplate))
	if err != nil {
		return nil, err
	}
	var specs []task.Spec[mapArgs]
	for i, part := range parts {
		if !part.IsEmpty() {
			part.Weight = in.Splits[i].Bytes
			part.Chain = chainOf(in.Splits[i])
			args := mapArgs{Pass: sketchSelected, Split: in.Splits[i], Origin: rows.Splits[i].Origin}
			specs = append(specs, task.Spec[mapArgs]{Part: part, Args: args})
		}
	}
	mapped, err := mapStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	both := Rows{Counts: rows.Counts}
	for _, note := range mapped.Notes {
		both.add(Counts{Bad: note.Bad, FirstBad: note.FirstBad})
	}
	return sketchesOf(mapped), cmp.Or(both.checkBad(env.SkipBad), checkEncodings(env, rows, mapped))
}

// splitSpecs returns a spec for each split.
func splitSpecs(in *plan.Inputs, p pass) []task.Spec[mapArgs] {
	specs := make([]task.Spec[mapArgs], len(in.Splits))
	for i, split := range in.Splits {
		specs[i].Part = partOf(i, split)
		specs[i].Args = mapArgs{Pass: p, Split: split, Sample: in.Sample}
	}
	return specs
}

func sketchesOf(mapped task.Result[Note]) *Sketches {
	return &Sketches{
		Keys: mapped.Pairs(bandsFile), Bodies: slices.Concat(mapped.Records(bodiesFile), mapped.Records(straysFile)),
		Heads: mapped.Records(headsFile), Features: mapped.Blobs(featuresFile),
		Samples: mapped.Pairs(samplesFile), Unsketched: mapped.Pairs(unsketchedFile),
		InvalidUTF8: mapped.Sum(func(n Note) int64 { return n.InvalidUTF8 }),
	}
}

func mapTask(env *plan.Env, t *task.Task, args mapArgs) (Note, error) {
	reader := NewReader(env, t, args.Split)
	reader.sample = args.Sample
	var dropped *shuffle.PairCursor
	if len(task.Runs(t, droppedFile)) > 0 {
		dropped = t.ReadPairs(droppedFile, t.Reserve(2))
	}
	var note Note
	var sketches *sketchWriter
	var catalogue *catalogueWriter
	if args.Pass != catalogueOnly {
		var err error
		if sketches, err = newSketchWriter(reader, args, &note); err != nil {
			return note, err
		}
	}
	if args.Pass != sketchSelected {
		catalogue = newCatalogueWriter(reader, args.Pass, &note)
	}
	err := reader.Each(func(r *Row) error {
		if dropped != nil && dropped.Seek(r.Number) {
			r.Status = record.Removed
		} else if sketches != nil {
			if err := sketches.add(r); err != nil {
				return err
			}
		}
		if catalogue != nil {
			return catalogue.add(r)
		}
		return nil
	})
	note.Unread = reader.unread
	if err == nil && catalogue != nil {
		err = catalogue.close()
	}
	return note, err
}
