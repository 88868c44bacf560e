package output

// A kept row's weight is 1 plus the rows that were dropped for it. Those name it by its id, which need not be
// unique, so rows meet by cluster and id in a sort, and the first kept one of each takes the count.

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	claimsFile task.RecordFile = "claims" // hash of cluster and id: field(cluster and id) role:u8 position
	extrasFile task.PairFile   = "extras" // (position, rows dropped for it)
)

// The roles in a claim, in the order that they are read.
const (
	roleDropped byte = iota
	roleKept
)

var (
	claimStage = task.NewStage("claim", claimTask)
	weighStage = task.NewStage("weigh", weighTask)
)

type claimArgs struct {
	verdictSource
	Position int64 `json:"position"` // of the first row
}

// weigh counts the rows that were dropped for each kept one.
func weigh(ctx context.Context, env *plan.Env, from verdictSource, parts []result.Part) (task.Pairs, error) {
	specs := make([]task.Spec[claimArgs], len(parts))
	var position int64
	for i, part := range parts {
		from.Parts = []result.Part{part}
		specs[i] = task.Spec[claimArgs]{Part: task.Part{Weight: part.Size}, Args: claimArgs{from, position}}
		position += part.Rows
	}
	claims, err := claimStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	weighed, err := weighStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, claimsFile.From(claims.Records(claimsFile)))
	return weighed.Pairs(extrasFile), err
}

func claimTask(_ *plan.Env, t *task.Task, args claimArgs) (task.None, error) {
	limits := corpus.Limits{Memory: int64(max(t.Reserve(40), 16<<20)), Document: 1 << 30}
	out := t.SortRecords(claimsFile, t.ReserveRest())
	position := uint64(args.Position)
	var name, claim []byte
	columns := []string{"status", "cluster_id", "cluster_size", "keep", "id", "duplicate_of"}
	for values, err := range args.rows(t.Context(), columns, limits) {
		if err != nil {
			return task.None{}, err
		}
		status, cluster, size, keep, id, of := values[0], values[1], values[2], values[3], values[4], values[5] // as in columns
		role := roleKept
		if string(status.Bytes) == record.Duplicate.String() {
			role = roleDropped
			id = of
		}
		if size.Int > 1 && (keep.Int != 0 || role == roleDropped) {
			name = id.AppendText(cluster.Append(name[:0]))
			claim = binary.BigEndian.AppendUint64(append(record.AppendField(claim[:0], name), role), position)
			out.Add(xxh3.Hash(name), claim)
		}
		position++
	}
	return task.None{}, nil
}

func weighTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(claimsFile, t.Reserve(50))
	out := t.SortPairs(extrasFile, t.Reserve(50))
	var name []byte
	var dropped uint64
	for in.Next() {
		f := record.Fields(in.Value)
		if next := f.Field(); !bytes.Equal(next, name) {
			name = append(name[:0], next...)
			dropped = 0
		}
		if f.Byte() == roleDropped {
			dropped++
		} else if dropped > 0 {
			out.Add(f.Uint64(), dropped)
			dropped = 0
		}
	}
	return task.None{}, nil
}
