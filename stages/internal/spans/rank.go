package spans

// Rank is one task, which handles a few bytes for each document.

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	measureStage = task.NewStage("measure", measureTask)
	rankStage    = task.NewStage("rank", rankTask)
)

// Measured is what the first reading of the input leaves.
type Measured struct {
	Rows           *mapper.Rows
	sizes, streaks task.Records // of the rows that have any units
}

// Measure catalogues the rows, and notes their sizes and streaks. It passes over those that are known to be dropped.
func Measure(ctx context.Context, env *plan.Env, in *plan.Inputs, dropped task.Pairs) (*Measured, error) {
	specs := mapper.Sources(in, nil)
	for i := range specs {
		specs[i].Add(output.DroppedFile.From(dropped))
	}
	measured, err := measureStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	rows, err := mapper.Catalogued(env, in, measured)
	return &Measured{rows, measured.Records(sizesFile), measured.Records(streaksFile)}, err
}

func measureTask(env *plan.Env, t *task.Task, source mapper.Source) (mapper.Note, error) {
	c := newCutter(env.Spans)
	dropped := t.ReadPairs(output.DroppedFile, t.Reserve(5))
	sizes, streaks := t.WriteRecords(sizesFile), t.WriteRecords(streaksFile)
	order := env.Columns.KeepOrder()
	var value []byte
	return source.Open(env, t).Catalogue(func(r *mapper.Row) error {
		var units int
		switch {
		case dropped.Seek(r.Number):
		case usesStreaks(env.Spans):
			units = c.writeStreaks(streaks, r.Number, c.Text(r), xxh3.Hash(r.ScopeKey))
		default:
			units = c.count(c.Text(r))
		}
		if units > 0 {
			value = binary.AppendUvarint(value[:0], uint64(units))
			value = order.Append(value, &r.Cells, r.Size)
			sizes.Add(r.Number, value)
		}
		return nil
	})
}

// A Layout gives each unit of the corpus a position.
type Layout struct {
	Units  uint64   `json:"units"`
	Breaks []uint64 `json:"breaks"` // some positions, about evenly spread, at which a document starts

	starts, owners task.Pairs
}

// An owner is the row's number of the document at some positions, and whether that is protected.
type owner uint64

func (o owner) number() uint64    { return uint64(o >> 1) }
func (o owner) isProtected() bool { return o&1 == 1 }

// space is that of the positions, cut between documents.
func (l *Layout) space(n int) []shuffle.Range {
	n = min(n, len(l.Breaks))
	ranges := make([]shuffle.Range, n)
	for i := range ranges {
		ranges[i] = shuffle.Range{First: l.Breaks[i*len(l.Breaks)/n], Last: l.Units}
		if i > 0 {
			ranges[i-1].Last = ranges[i].First - 1
		}
	}
	return ranges
}

// Rank lays the documents end to end in keep order, leaving out the dropped ones.
func Rank(ctx context.Context, env *plan.Env, m *Measured, protected, dropped task.Pairs) (*Layout, error) {
	spec := task.Spec[task.None]{Part: task.Part{Keys: shuffle.All()}}
	spec.Add(sizesFile.From(m.sizes))
	spec.Add(protectedFile.From(protected))
	spec.Add(output.DroppedFile.From(dropped))
	ranked, err := rankStage.Run(ctx, env, []task.Spec[task.None]{spec})
	if err != nil {
		return nil, err
	}
	layout := &ranked.Notes[0]
	layout.starts = ranked.Pairs(startsFile)
	layout.owners = ranked.Pairs(ownersFile)
	return layout, nil
}

// markSize is about how many bytes the mark of a window takes.
const markSize = 8

func rankTask(env *plan.Env, t *task.Task, _ task.None) (layout Layout, _ error) {
	sizes := t.ReadRecords(sizesFile, t.Reserve(15))
	protected := t.ReadPairs(protectedFile, t.Reserve(5))
	dropped := t.ReadPairs(output.DroppedFile, t.Reserve(5))
	starts := t.SortPairs(startsFile, t.Reserve(15))
	owners := t.SortPairs(ownersFile, t.Reserve(15))
	var lastBreak uint64
	place := func(o owner, units uint64) {
		// Breaks get further apart as the corpus proves large, up to the size of a task.
		spacing := min(max(uint64(env.Sizes.Least)/markSize, layout.Units/64), uint64(env.Sizes.Most)/markSize)
		if len(layout.Breaks) == 0 || layout.Units-lastBreak >= spacing {
			lastBreak = layout.Units
			layout.Breaks = append(layout.Breaks, lastBreak)
		}
		starts.Add(o.number(), layout.Units)
		layout.Units += units
		owners.Add(layout.Units-1, uint64(o))
	}

	inInputOrder := env.Columns.KeepOrder().IsInputOrder() && len(task.Runs(t, protectedFile)) == 0
	sorter := shuffle.NewRecordSorter(t.Shuffler().Spill(), t.Reserve(25))
	var tail []byte
	for sizes.Next() {
		f, o := record.Fields(sizes.Value), owner(sizes.Key<<1)
		units := f.Uvarint()
		if protected.Seek(sizes.Key) {
			o |= 1
		}
		switch {
		case dropped.Seek(sizes.Key):
		case inInputOrder:
			place(o, units)
		default:
			tail = binary.BigEndian.AppendUint64(tail[:0], uint64(o))
			tail = binary.BigEndian.AppendUint64(tail, units)
			sorter.Add(uint64(^o&1), f, tail) // the protected come first
		}
	}
	runs, err := sorter.Finish()
	if err != nil {
		return layout, err
	}
	sorted := t.Shuffler().Records(runs, shuffle.All(), t.ReserveRest())
	for sorted.Next() {
		f := record.Fields(sorted.Value[len(sorted.Value)-len(tail):])
		place(owner(f.Uint64()), f.Uint64())
	}
	return layout, sorted.Err()
}
