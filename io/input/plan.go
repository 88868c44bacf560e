package input

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	// Opening a file costs about as much as reading this much of it.
	fileCost = 4 << 10
	// usualDecoder is the memory that decompressing takes, unless a file was packed with a long window.
	usualDecoder     = 9 << 20
	mostRelayedParts = 1 << 16
)

// A Cut says how to cut an input into splits.
type Cut struct {
	// Target picks the size of a split, given the size of it all.
	Target func(totalBytes int64) int64
	// A file that must be decoded from its start is cut only if it is more than a fair share for one of so many
	// Workers. Its splits are then relayed, and hold up to Relayed bytes. If that is zero, none is cut.
	Workers int
	Relayed int64
}

// Splits is [Survey.Splits] without a survey, and relays no file.
func Splits(
	ctx context.Context, files []corpus.File, columns []corpus.Column, targetBytes func(totalBytes int64) int64,
) ([]corpus.Split, error) {
	return new(Survey).Splits(ctx, files, columns, Cut{Target: targetBytes})
}

// Splits checks that each file with rows has the columns, and cuts the input into splits.
func (s *Survey) Splits(ctx context.Context, files []corpus.File, columns []corpus.Column, cut Cut) ([]corpus.Split, error) {
	layouts, total, err := s.check(ctx, files, withoutSelectors(columns))
	if err != nil {
		return nil, err
	}
	target := cut.Target(total)
	var splits []corpus.Split
	for f, file := range files {
		layout := layouts[f]
		if layout.measure != nil && cut.Relayed > 0 && layout.pieces[0].Bytes > max(total/int64(cut.Workers), target) {
			relayed, err := relay(ctx, file, layout.measure, min(target, cut.Relayed), max(cut.Relayed, usualDecoder))
			if err != nil {
				return nil, err
			}
			if splits = append(splits, relayed...); len(relayed) > 0 {
				continue
			}
		}
		for p, piece := range layout.pieces {
			if last := len(splits) - 1; last < 0 || splits[last].Relayed || splits[last].Bytes+piece.Bytes/2 >= target {
				splits = append(splits, corpus.Split{})
			}
			split := &splits[len(splits)-1]
			if p == 0 || len(split.Parts) == 0 {
				split.Parts = append(split.Parts, corpus.Part{File: &files[f], Start: piece.Start})
			}
			split.Parts[len(split.Parts)-1].End = piece.End
			split.Bytes += piece.Bytes
		}
	}
	return splits, nil
}

// A checkedLayout is what is still needed of a layout once its columns have been checked.
type checkedLayout struct {
	pieces  []corpus.Piece
	measure func(corpus.Source) (corpus.Content, error)
}

// check gives the layout of each file, and the size of all their pieces.
func (s *Survey) check(ctx context.Context, files []corpus.File, columns []corpus.Column) (layouts []checkedLayout, total int64, err error) {
	want := []string{}
	for _, c := range columns {
		if !c.Optional {
			want = append(want, c.Name)
		}
	}
	open := func(file corpus.File, others int) (corpus.Layout, error) { return s.layout(ctx, file, want, others) }
	err = inspect(ctx, files, open, func(file corpus.File, layout corpus.Layout) error {
		layouts = append(layouts, checkedLayout{layout.Pieces, layout.Measure})
		if len(layout.Pieces) == 0 {
			return nil
		}
		layout.Pieces[0].Bytes = max(layout.Pieces[0].Bytes, fileCost)
		for _, piece := range layout.Pieces {
			total += piece.Bytes
		}
		return checkColumns(file, layout.Columns, columns)
	})
	return layouts, total, err
}

// relay cuts a file's content into splits of about some size. It gives none if the content is no larger, or if the
// decoder is too large to be held between two tasks.
func relay(
	ctx context.Context, file corpus.File, measure func(corpus.Source) (corpus.Content, error), size, largestDecoder int64,
) (splits []corpus.Split, err error) {
	var content corpus.Content
	err = with(ctx, file, func(s *session) (err error) {
		content, err = measure(s.source())
		return err
	})
	if err != nil || content.Size <= size || content.Decoder > largestDecoder {
		return nil, err
	}
	n := min((content.Size+size-1)/size, mostRelayedParts)
	size = content.Size / n
	for i := range n {
		part := corpus.Part{File: &file, Start: i * size, End: (i + 1) * size}
		splits = append(splits, corpus.Split{Parts: []corpus.Part{part}, Bytes: size, Relayed: true})
	}
	splits[n-1].Parts[0].End = math.MaxInt64 // as the size is a guess
	return splits, nil
}

func checkColumns(file corpus.File, have, want []corpus.Column) error {
	for _, c := range want {
		at := corpus.Find(have, c.Name)
		inAnyCase := func(other corpus.Column) bool { return strings.EqualFold(other.Name, c.Name) }
		misspelt := !is(file.Format, anyCase) && slices.ContainsFunc(have, inAnyCase)
		switch {
		case at < 0 && misspelt:
			return corpus.BadInputf("%s has the column %q in another letter case than the other files", file.Name, c.Name)
		case at < 0 && !c.Optional:
			return corpus.BadInputf("%s has no column %q; it has %s", file.Name, c.Name, columnNames(have))
		case at >= 0 && have[at].Type != c.Type && have[at].Type != corpus.Null && (!have[at].Type.Scalar() || !c.Type.Scalar()):
			return corpus.BadInputf("%s: column %q is %s here, but %s elsewhere", file.Name, c.Name, have[at].Type, c.Type)
		}
	}
	return nil
}

func columnNames(columns []corpus.Column) string {
	const shown = 50
	var names []string
	for _, c := range columns[:min(len(columns), shown)] {
		names = append(names, fmt.Sprintf("%.60q", c.Name))
	}
	if len(columns) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(columns)-shown))
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
