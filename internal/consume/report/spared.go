package report

import (
	"context"
	"maps"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// sparedPairs are some documents that stay, each beside the kept one that it is no copy of.
type sparedPairs struct {
	spared      []*pair          // a random sample
	askedSpared map[string]*pair // by id

	unplaced map[string][]*row // their rows, by id, until the table of verdicts shows where those are
}

func (s *sparedPairs) readSpared(ctx context.Context, from folder, asked map[string]bool) error {
	s.askedSpared = map[string]*pair{}
	random := sample[*pair]{size: randomPairs}
	var number int64
	err := from.ReadSpared(ctx, from.limits, func(spared *result.Spared) {
		newPair := func() *pair {
			return &pair{
				row: row{elsewhere, text(spared.ID)}, keeper: row{elsewhere, text(spared.Resembles)},
				similarity: spared.Similarity, whySpared: spared.Difference.String(),
			}
		}
		number++
		random.offer(rank{lot: draw(number)}, newPair)
		if len(asked) > 0 && asked[text(spared.ID)] {
			s.askedSpared[text(spared.ID)] = newPair()
		}
	})
	s.spared = random.items()
	s.unplaced = map[string][]*row{}
	for _, p := range s.allSpared() {
		s.unplaced[p.id] = append(s.unplaced[p.id], &p.row)
		s.unplaced[p.keeper.id] = append(s.unplaced[p.keeper.id], &p.keeper)
	}
	return err
}

func (s *sparedPairs) allSpared() []*pair {
	return slices.AppendSeq(slices.Clone(s.spared), maps.Values(s.askedSpared))
}

// placeSpared is told of each kept row.
func (s *sparedPairs) placeSpared(id corpus.Value, position, clusterSize int64) {
	if clusterSize < 2 || len(s.unplaced) == 0 {
		return
	}
	for _, r := range s.unplaced[text(id)] {
		if r.position == elsewhere {
			r.position = position
		} else {
			r.position = ambiguous
		}
	}
}
