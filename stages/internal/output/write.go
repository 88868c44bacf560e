// Package output stages the files of a result: its tables of verdicts, and filtered copies of the input.
package output

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The folders of a result.
const (
	clustersFolder = "clusters"
	pairsFolder    = "pairs"
	changesFolder  = "changes"
	restoredFolder = "_restored"
	deletedFolder  = "_deleted"
	KeptFolder     = plan.KeptFolder
)

const (
	verdictsFile task.RecordFile = "verdicts" // row's number: verdict
	matchesFile  task.RecordFile = "matches"  // row's number: match
	sparedFile   task.RecordFile = "spared"
	pairsFile    task.RecordFile = "pairs"
)

var (
	writeStage  = task.NewStage("write", writeTask)
	pairsStage  = task.NewStage("pairs", pairsTask)
	sparedStage = task.NewStage("spared", sparedTask)

	// Stages are all of this package's.
	Stages = []task.Handler[*plan.Env]{writeStage, pairsStage, sparedStage, changesStage, filterStage, claimStage, weighStage}
)

// ScalesWithInput reports whether a stage's cost depends on the input alone, and not on its duplicates.
func ScalesWithInput(stage string) bool { return stage == writeStage.Name() }

// Withdraw has the staged files written again if err is about a damaged one, and reports whether it is.
func Withdraw(ctx context.Context, runner *task.Runner, err error) bool {
	if !errors.Is(err, result.ErrDamaged) {
		return false
	}
	stages := []string{writeStage.Name(), pairsStage.Name(), sparedStage.Name(), changesStage.Name(), filterStage.Name()}
	for _, report := range runner.Reports {
		if strings.HasPrefix(report.Name, writeStage.Name()+"-") { // as other jobs name theirs
			stages = append(stages, report.Name)
		}
	}
	for _, stage := range stages {
		if runner.WithdrawStage(ctx, stage) != nil {
			return false
		}
	}
	return true
}

// Folders returns those of the output folder that a job writes to, and that others might have too.
func Folders(p *plan.Plan) []string {
	if p.Kind.FindsPassages() {
		return []string{p.Kind.Command(), DocumentsFolder, ItemsFolder}
	}
	folders := []string{clustersFolder, result.SparedFolder}
	if p.Kind == plan.Clean {
		return append(folders, string(plan.Leaks), string(plan.Spans), DocumentsFolder, ItemsFolder, KeptFolder, CardFile)
	}
	if p.WritePairs {
		folders = append(folders, pairsFolder)
	}
	if p.Index != nil {
		folders = append(folders, changesFolder)
	}
	if p.WriteKept {
		folders = append(folders, KeptFolder)
	}
	return folders
}

// Clusters is the staged folder of that name.
type Clusters struct {
	Tally
	Parts []result.Part
	Drops Drops // only in clean
}

type writeNote struct {
	File  result.File `json:"file"`
	Tally Tally       `json:"tally"`
}

// WriteClusters stages a row for each row of the input. It takes records by the rows' numbers.
// A row without a verdict is alone in its cluster, and a match overrules a verdict.
func WriteClusters(ctx context.Context, env *plan.Env, rows *mapper.Rows, verdicts, matches task.Records) (*Clusters, error) {
	space := rows.Space()
	parts, err := env.Runner().Partition(ctx, writeStage.Name(), space, space(len(rows.Splits)),
		verdictsFile.From(verdicts), matchesFile.From(matches))
	if err != nil {
		return nil, err
	}
	specs := make([]task.Spec[plan.Origin], len(parts))
	for i, split := range rows.Splits {
		split.AttachTable(&parts[i])
		specs[i] = task.Spec[plan.Origin]{Part: parts[i], Args: split.Origin}
	}
	written, err := writeStage.Run(ctx, env, specs)
	clusters := &Clusters{Drops: DropsOf(written)}
	for i, note := range written.Notes {
		clusters.add(note.Tally)
		clusters.Parts = append(clusters.Parts, result.Part{File: note.File, Rows: rows.Splits[i].Rows})
	}
	return clusters, err
}

// writeTask merges one split's table with its verdicts into one Parquet file.
func writeTask(env *plan.Env, t *task.Task, origin plan.Origin) (note writeNote, err error) {
	verdicts := t.ReadRecords(verdictsFile, t.Reserve(33))
	matches := t.ReadRecords(matchesFile, t.Reserve(17))
	var drops *DropWriter
	if env.Kind == plan.Clean {
		drops = NewDropWriter(t)
	}
	var values []corpus.Value
	note.File, err = StageTable(env, t, clustersFolder, env.Columns.Result(), func(add AddRow) error {
		return mapper.ReadTable(env, t, origin, func(row *mapper.TableRow) error {
			v := record.Verdict{Cluster: row.Position, Size: 1, Status: row.Status}
			if verdicts.Seek(row.Number) {
				v = record.DecodeVerdict(verdicts.Value)
			}
			if matches.Seek(row.Number) {
				v.Overrule(matches.Value)
			}
			note.Tally.count(&v, row.Size)
			if drops != nil && (v.Status == record.Duplicate || v.Status == record.Matched) {
				drops.Add(row.Number, Duplicate, v.Of)
			}
			// A night's larger clusters may start in the index, so it counts those with its changes.
			if v.Size == 1 && v.Status != record.Removed || v.Size > 1 && env.Index == nil && v.Cluster == row.Position {
				note.Tally.Clusters++
			}
			values = verdictValues(values, &row.ID, row.File, row.Row, &v)
			values = append(values, row.Carry...)
			return add(values)
		})
	})
	return note, err
}

// WriteExtras stages what a result has beside its clusters: the record of its sources, the spared documents, and
// the pairs and the filtered copy if those are asked for. It returns all of the result's files.
func WriteExtras(
	ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, clusters *Clusters, verdicts *cluster.Verdicts,
) (files []result.File, _ error) {
	sources := SourcesOf(env, in, rows, clusters.Parts)
	for _, part := range clusters.Parts {
		files = append(files, part.File)
	}
	sourcesFile, err := env.Result.Stage(ctx, result.SourcesFile, sources.Write)
	var pairFiles, sparedFiles []result.File
	var kept Filtered
	if err == nil && env.WritePairs {
		pairFiles, err = writePairs(ctx, env, verdicts.Pairs)
	}
	if err == nil {
		sparedFiles, err = WriteSpared(ctx, env, verdicts)
	}
	if err == nil && env.WriteKept {
		kept, err = Filter(ctx, env, sources, KeptCopy(env, Staged))
	}
	return slices.Concat(files, []result.File{sourcesFile}, pairFiles, sparedFiles, kept.Files), err
}

// WriteSpared stages the table of the spared documents, if there are any.
func WriteSpared(ctx context.Context, env *plan.Env, verdicts *cluster.Verdicts) ([]result.File, error) {
	if verdicts.Counts.Spared == 0 {
		return nil, nil
	}
	return writeSpared(ctx, env, verdicts.Spared)
}

// SourcesOf returns the record of the input's files, and of the parts of the table that has a row for each of their rows.
func SourcesOf(env *plan.Env, in *plan.Inputs, rows *mapper.Rows, parts []result.Part) *result.Sources {
	sources := &result.Sources{Text: env.Columns.Text, Parts: parts, Command: env.Kind.Command(), Patterns: in.Patterns}
	sources.HasUsualText = env.Given.HasUsualText
	if env.Clean != nil {
		sources.Searched = env.Clean.Searched
	}
	if env.Follows != nil {
		sources.Followed = env.Follows.Seen.Table
	}
	sources.Files = slices.Grow(sources.Files, len(in.Files))
	for i, file := range in.Files {
		sources.Files = append(sources.Files, result.Source{File: &in.Files[i], Rows: rows.InFile[file.Path]})
	}
	return sources
}
