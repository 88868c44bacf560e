package input

// A job must know the columns of all files before it can say which it wants, and only then can the files be cut.
// So that no file is opened for both, a survey remembers their layouts, in up to an eighth of the heap.

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/base/ordered"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/dataset"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/store"
)

// Types are inferred from about sampleBytes, shared among the files within these bounds.
const (
	sampleBytes = 64 << 20
	minSample   = 256 << 10
	maxSample   = 16 << 20
)

// A Survey is what one look at some files has shown.
type Survey struct {
	// Columns has every column that some file has, in order of first appearance,
	// each with the type that fits it in all files.
	Columns []corpus.Column

	layouts map[string]*corpus.Layout // by path
	latest  []corpus.Column           // of the last layout, which the next is likely to repeat
	room    int64
}

// Columns gives those of a [Survey].
func Columns(ctx context.Context, files []corpus.File) ([]corpus.Column, error) {
	s := new(Survey)
	err := s.look(ctx, files)
	return s.Columns, err
}

// NewSurvey opens each file.
func NewSurvey(ctx context.Context, files []corpus.File) (*Survey, error) {
	s := &Survey{layouts: map[string]*corpus.Layout{}, room: budget.HeapShare(8, int64(1<<30))}
	return s, s.look(ctx, files)
}

func (s *Survey) look(ctx context.Context, files []corpus.File) error {
	index := map[string]int{}
	sample := min(max(sampleBytes/int64(max(1, len(files))), minSample), maxSample)
	open := func(file corpus.File, others int) (corpus.Layout, error) {
		return inspectFile(ctx, file, corpus.Probe{Sample: sample, Others: others})
	}
	err := inspect(ctx, files, open, func(file corpus.File, layout corpus.Layout) error {
		for _, c := range layout.Columns {
			if _, seen := index[c.Name]; !seen {
				index[c.Name] = len(s.Columns)
				s.Columns = append(s.Columns, c)
			}
			if c.Name == dataset.MediaColumn && dataset.IsMediaList(file.Name) {
				s.Columns[index[c.Name]].Use = corpus.Media
			}
			unify(&s.Columns[index[c.Name]], c)
		}
		s.remember(file, layout)
		return nil
	})
	for i := range s.Columns {
		if c := &s.Columns[i]; c.Type == corpus.Null {
			c.Type = corpus.String
			c.AllNull = true
		}
	}
	return err
}

// unify widens a column of all files to fit that of one more.
func unify(all *corpus.Column, c corpus.Column) {
	all.Type = corpus.Unify(all.Type, c.Type)
	all.Inferred = all.Inferred || c.Inferred
	all.TextParts = all.TextParts || c.TextParts
}

// remember keeps a layout if there is room. The sizes are rough.
func (s *Survey) remember(file corpus.File, layout corpus.Layout) {
	const layoutSize, columnSize, pieceSize = 200, 150, 24
	size := layoutSize + pieceSize*len(layout.Pieces) + (pieceSize+8*len(layout.Columns))*len(layout.Groups)
	if slices.Equal(layout.Columns, s.latest) {
		layout.Columns = s.latest
	} else {
		size += columnSize * len(layout.Columns)
	}
	if !is(file.Format, oneDocument) && !layout.Uncut && int64(size) <= s.room {
		s.room -= int64(size)
		s.layouts[file.Path] = &layout
		s.latest = layout.Columns
	}
}

// layout gives a file's layout for the wanted columns. It opens the file only if the survey has not seen them all.
func (s *Survey) layout(ctx context.Context, file corpus.File, want []string, others int) (corpus.Layout, error) {
	known := s.layouts[file.Path]
	if known == nil || slices.ContainsFunc(want, func(name string) bool { return corpus.Find(known.Columns, name) < 0 }) {
		return inspectFile(ctx, file, corpus.Probe{Want: want, Others: others})
	}
	layout := *known
	if layout.Groups != nil {
		layout.Pieces = parquetio.Cut(layout, want)
	}
	return layout, nil
}

// probesAtOnce is higher for a bucket, where most of the time is spent waiting.
func probesAtOnce(files []corpus.File) int {
	const fewest, inBucket, probeMemory = 4, 64, 24 << 20
	most := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(files, func(file corpus.File) bool { return store.IsURL(file.Path) }) {
		most = inBucket
	}
	return int(max(min(int64(most), budget.Heap()/probeMemory), fewest))
}

// An opener inspects a file, within memory that it shares with so many others.
type opener func(file corpus.File, others int) (corpus.Layout, error)

// inspect opens several files at once, and calls visit for each in order. A file that is too much for its share of the
// memory is opened again with more, one such at a time. The error is that of the earliest file that has one.
func inspect(ctx context.Context, files []corpus.File, open opener, visit func(corpus.File, corpus.Layout) error) error {
	atOnce := probesAtOnce(files)
	var alone sync.Mutex
	queue := ordered.NewQueue(atOnce, 16*atOnce)
	defer queue.Abandon()
	for _, file := range files {
		var layout corpus.Layout
		work := func() (err error) {
			if layout, err = open(file, atOnce-1); errors.Is(err, corpus.ErrTooLarge) {
				alone.Lock()
				defer alone.Unlock()
				layout, err = open(file, 0)
			}
			return err
		}
		if err := queue.Go(work, func() error { return visit(file, layout) }); err != nil {
			return err
		}
	}
	return cmp.Or(queue.Wait(), ctx.Err())
}

// isLFSPointer reports whether the file is what Git leaves in place of a large one that it has not fetched.
func (s *session) isLFSPointer() bool {
	const pointerStart, longestPointer = "version https://git-lfs.github.com/spec/", 1024
	if s.file.Size > longestPointer {
		return false
	}
	start := make([]byte, len(pointerStart))
	n, _ := s.ReadAt(start, 0) // the format's reader reports any failure
	return string(start[:n]) == pointerStart
}

func inspectFile(ctx context.Context, file corpus.File, probe corpus.Probe) (layout corpus.Layout, err error) {
	keys, _ := partitions(file)
	probe.Want = slices.DeleteFunc(slices.Clone(probe.Want), func(name string) bool { return corpus.Find(keys, name) >= 0 })
	err = with(ctx, file, func(s *session) (err error) {
		if !is(file.Format, oneDocument) && s.isLFSPointer() {
			return errors.New("this is only a pointer of Git LFS; fetch the data with git lfs pull")
		}
		layout, err = s.format.inspect(s.source(), probe)
		return err
	})
	layout.Columns = slices.Concat(layout.Columns, keys)
	return layout, err
}
