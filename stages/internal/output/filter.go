package output

// Filtering walks an input file and the result's keep column side by side. That is only sound for
// the very file that was read, so a result records each file's fingerprint and rows.

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// WeightColumn may be added to a copy, though a result does not store it.
const WeightColumn = "weight"

// A Copy describes a filtered copy.
type Copy struct {
	Result   string // the folder that has the verdicts
	Place    Place
	Folder   string    // below the job's output folder; may be empty
	Add      []string  // columns of the result, each as COLUMN or COLUMN=NAME
	All      bool      // dropped rows are copied too
	Passages *Passages // nil for a result of run
}

// KeptCopy is the plain copy that lies in the job's own result.
func KeptCopy(env *plan.Env, place Place) Copy {
	return Copy{Result: env.Result.URL(""), Place: place, Folder: KeptFolder}
}

var filterStage = task.NewStage("filter", filterTask)

// Filtered is a staged copy.
type Filtered struct {
	Files []result.File `json:"files"`
	Rows  int64         `json:"rows"`
}

type filterArgs struct {
	verdictSource                 // the files' verdicts,
	Skip          int64           `json:"skip"`     // after so many rows
	Position      int64           `json:"position"` // of the first file's first row
	Files         []result.Source `json:"files"`
	Folder        string          `json:"folder"`
	All           bool            `json:"all,omitempty"`
	Add           []corpus.Column `json:"add,omitempty"`
	Passages      *Passages       `json:"passages,omitempty"`
	AddFrom       []string        `json:"add_from,omitempty"` // their names in the result
}

// Filter stages a copy of each source without its dropped rows, and what else a dataset needs in order to load.
func Filter(ctx context.Context, env *plan.Env, sources *result.Sources, c Copy) (all Filtered, _ error) {
	args := filterArgs{verdictSource: verdictSource{c.Result, c.Place, sources.Parts}, Folder: c.Folder, All: c.All, Passages: c.Passages}
	if err := args.resolveAdded(ctx, c.Add); err != nil {
		return all, err
	}
	specs := filterSpecs(sources, env.Sizes, args)
	if slices.Contains(args.AddFrom, WeightColumn) {
		extras, err := weigh(ctx, env, args.verdictSource, sources.Parts)
		if err != nil {
			return all, err
		}
		for i := range specs {
			specs[i].Add(extrasFile.From(extras))
		}
	}
	filtered, err := filterStage.Run(ctx, env, specs)
	if err != nil {
		return all, err
	}
	for _, note := range filtered.Notes {
		all.Files = append(all.Files, note.Files...)
		all.Rows += note.Rows
	}
	copied := make([]string, len(all.Files))
	for i, file := range all.Files {
		copied[i] = strings.TrimPrefix(file.Name, c.Folder+"/")
	}
	err = input.CopyDescriptions(ctx, sources.All(), copied, args.Add, func(name string, data []byte) error {
		file, err := env.Result.Stage(ctx, path.Join(c.Folder, name), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		all.Files = append(all.Files, file)
		return err
	})
	return all, err
}

func (a *filterArgs) resolveAdded(ctx context.Context, given []string) error {
	if len(given) == 0 {
		return nil
	}
	offered, err := a.columns(ctx)
	if err != nil {
		return err
	}
	offered = append([]corpus.Column{{Name: WeightColumn, Type: corpus.Int64}}, offered...)
	for _, text := range given {
		from, name, _ := strings.Cut(text, "=")
		at := corpus.Find(offered, from)
		if at < 0 {
			var names []string
			for _, column := range offered {
				names = append(names, column.Name)
			}
			return corpus.BadInputf("--add: the result has no column %q; choose among: %s", from, strings.Join(names, ", "))
		}
		column := corpus.Column{Name: cmp.Or(name, from), Type: offered[at].Type}
		if slices.ContainsFunc(a.Add, func(other corpus.Column) bool { return strings.EqualFold(other.Name, column.Name) }) {
			return corpus.BadInputf("--add names the column %q twice", column.Name)
		}
		switch column.Type.Kind() { // the kinds of value that every format, and a dataset's features, can tell apart
		case corpus.KindInt:
			column.Type = corpus.Int64
		case corpus.KindFloat:
			column.Type = corpus.Float64
		case corpus.KindBool, corpus.KindUint, corpus.KindText:
		default:
			column.Type = corpus.String
		}
		a.Add = append(a.Add, column)
		a.AddFrom = append(a.AddFrom, from)
	}
	return nil
}

// filesInATask keeps a task's arguments small, since they are encoded whole.
const filesInATask = 1000

// filterSpecs gives each task some whole files. The task of a large one also gets the workers that have none.
func filterSpecs(s *result.Sources, sizes task.Sizes, common filterArgs) (specs []task.Spec[filterArgs]) {
	var total int64
	for _, file := range s.Files {
		total += file.Size
	}
	target := total / int64(sizes.Tasks(total))
	files, parts := s.Files, s.Parts
	var rows int64 // of the first of the parts that have been dealt out
	var position int64
	for len(files) > 0 {
		spec := task.Spec[filterArgs]{Args: common}
		args := &spec.Args
		args.Parts = nil
		args.Skip = rows
		args.Position = position
		for len(files) > 0 && spec.Weight <= target && len(args.Files) < filesInATask {
			spec.Weight += files[0].Size
			rows += files[0].Rows
			position += files[0].Rows
			args.Files = append(args.Files, files[0])
			files = files[1:]
		}
		spec.Keys = shuffle.Range{First: uint64(args.Position), Last: uint64(position)}
		for len(parts) > 0 && rows >= parts[0].Rows {
			rows -= parts[0].Rows
			args.Parts = append(args.Parts, parts[0])
			parts = parts[1:]
		}
		if rows > 0 {
			args.Parts = append(args.Parts, parts[0])
		}
		specs = append(specs, spec)
	}
	return specs
}

const (
	// smallFile is the size below which a file takes longer to reach the disk than to copy.
	smallFile = 1 << 20
	// commitsAtOnce is how many such files wait for the disk together.
	commitsAtOnce = 32
)

func filterTask(env *plan.Env, t *task.Task, args filterArgs) (note Filtered, err error) {
	var commits errgroup.Group
	commits.SetLimit(commitsAtOnce)
	defer func() { err = cmp.Or(err, commits.Wait()) }()
	isOnDisk := !store.IsURL(env.Result.URL(""))
	extras := t.ReadPairs(extrasFile, t.Reserve(5))
	limits := corpus.Limits{Memory: int64(max(t.Reserve(70), 16<<20)), Document: int64(max(t.Reserve(25), 1<<20))}
	processors := t.Processors()
	cuts := args.Passages != nil && args.Passages.Cut
	if cuts {
		limits.Memory = max(limits.Memory/2, 16<<20) // for each of two readers
	}
	next, stop := iter.Pull2(args.edits(t.Context(), extras, limits))
	defer stop()
	for _, source := range args.Files {
		var rows int64
		editor := corpus.Editor{Add: args.Add, Next: func() (corpus.Edit, error) {
			edit, err, ok := next()
			rows++
			if !ok || rows > source.Rows {
				return edit, corpus.BadInputf("%s has more rows than the result has verdicts for; run the job again", source.Name)
			}
			return edit, err
		}}
		limits.Processors = processors
		if source.Size < smallFile {
			limits.Processors = 1
		}
		file, commit, err := env.Result.Draft(t.Context(), path.Join(args.Folder, source.Relative), func(w io.Writer) error {
			if cuts {
				cutter := newCutter(t.Context(), args.Passages, *source.File, limits)
				defer cutter.stop()
				editor = cutter.wrap(editor, args.All)
			}
			return input.Copy(t.Context(), *source.File, w, limits, counting(editor, &note.Rows))
		})
		if err == nil && isOnDisk && file.Size < smallFile {
			commits.Go(commit)
		} else if err == nil {
			err = commit()
		}
		switch {
		case errors.Is(err, input.ErrDropped):
		case err != nil:
			return note, err
		case rows != source.Rows:
			return note, corpus.BadInputf("%s has %d rows, but had %d; run the job again", source.Name, rows, source.Rows)
		default:
			note.Files = append(note.Files, file)
		}
		t.Advance(source.Size)
	}
	return note, nil
}

// counting returns an editor that also counts the rows that stay.
func counting(editor corpus.Editor, rows *int64) corpus.Editor {
	next := editor.Next
	editor.Next = func() (corpus.Edit, error) {
		edit, err := next()
		if !edit.Drop {
			*rows++
		}
		return edit, err
	}
	return editor
}

// edits yields what becomes of each row of the task's files.
func (a *filterArgs) edits(ctx context.Context, extras *shuffle.PairCursor, limits corpus.Limits) iter.Seq2[corpus.Edit, error] {
	names := []string{"keep"}
	for _, name := range a.AddFrom {
		if name == WeightColumn { // which starts as 1 for a kept row, and 0 for a dropped one
			name = "keep"
		}
		names = append(names, name)
	}
	added := len(names)
	if a.Passages != nil {
		names = append(names, result.CutsColumn)
	}
	return func(yield func(corpus.Edit, error) bool) {
		var spans []corpus.Span
		var cuts []corpus.Cut
		position := a.Position - a.Skip - 1
		for values, err := range a.rows(ctx, names, limits) {
			position++
			if err != nil {
				yield(corpus.Edit{}, err)
				return
			}
			if position < a.Position {
				continue
			}
			edit := corpus.Edit{Drop: values[0].Int == 0 && !a.All, Added: values[1:added]}
			if a.Passages != nil {
				spans = corpus.DecodeSpans(spans[:0], values[added].Bytes)
				cuts = cuts[:0]
				for _, span := range spans {
					cuts = append(cuts, corpus.Cut{Span: span})
				}
				if a.Passages.Cut {
					edit.Cut = cuts
				} else if len(cuts) > 0 && !a.All {
					edit.Drop = true
				}
			}
			for i, name := range a.AddFrom {
				v := &edit.Added[i]
				if name == WeightColumn {
					*v = corpus.Int(v.Int)
					if extras.Seek(uint64(position)) {
						v.Int += int64(extras.Value)
					}
				}
				v.Convert(a.Add[i].Type.Kind())
			}
			if !yield(edit, nil) {
				return
			}
		}
	}
}
