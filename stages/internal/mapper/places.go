package mapper

// In a night on a table, a row's place stands where its id would: see package index.

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/table"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A placer gives the rows of one file their places.
type placer struct {
	origin    uint64
	positions *table.Skipper
}

// place sets the current row's Place, if the night's index follows a table.
func (r *Reader) place(read *corpus.Row) (err error) {
	if r.env.Follows == nil {
		return nil
	}
	if r.row.RowInPart == 0 {
		file := r.split.Parts[read.Part].File
		r.placer.origin = index.OriginOf(file)
		if r.placer.positions, err = input.OriginPositions(r.task.Context(), *file); err != nil {
			return err
		}
	}
	r.row.Place = index.Place{Origin: r.placer.origin, Position: r.placer.positions.Nth(read.Position)}.Append(r.row.Place[:0])
	return nil
}

// hasKey reports whether an index can know the row.
func (r *Row) hasKey() bool { return r.Place != nil || !r.ID.IsNull() }

// appendKey appends what an index knows the row by.
func (r *Row) appendKey(dst []byte) []byte {
	if r.Place != nil {
		return append(dst, r.Place...)
	}
	return r.ID.AppendText(dst)
}

var lostStage = task.NewStage("lost", lostTask)

// lostRowBytes is roughly what the fact of one lost row takes.
const lostRowBytes = 24

// readLost lists as deleted the places of the rows that a table has lost.
func readLost(ctx context.Context, env *plan.Env, lost []plan.LostRows) (task.Records, error) {
	var specs []task.Spec[[]plan.LostRows]
	for _, rows := range lost {
		if len(specs) == 0 || specs[len(specs)-1].Weight > env.Sizes.Most/2 {
			specs = append(specs, task.Spec[[]plan.LostRows]{})
		}
		spec := &specs[len(specs)-1]
		spec.Args = append(spec.Args, rows)
		spec.Weight += rows.Count * lostRowBytes
	}
	read, err := lostStage.Run(ctx, env, specs)
	return read.Records(idsFile), err
}

func lostTask(_ *plan.Env, t *task.Task, lost []plan.LostRows) (task.None, error) {
	ids := newIDWriter(t)
	var place []byte
	for _, rows := range lost {
		positions := roaring64.New()
		if err := positions.UnmarshalBinary(rows.Positions); err != nil {
			return task.None{}, err
		}
		for each := positions.Iterator(); each.HasNext(); {
			place = index.Place{Origin: rows.Origin, Position: each.Next()}.Append(place[:0])
			ids.out.Add(ids.start(place, ListedDeleted))
		}
	}
	return task.None{}, t.Context().Err()
}
