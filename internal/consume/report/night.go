package report

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const changesOfKind = 1000

// A night is what a run did to its index.
type night struct {
	Title, Note string
	Figures     []figure
	Changes     []change
}

// A changeKind is what became of an earlier document, in the words of the page.
type changeKind string

const (
	broughtBack changeKind = "Brought back"
	removed     changeKind = "Removed"
	droppedFor  changeKind = "Dropped for"
	regrouped   changeKind = "Kept, in another cluster"
)

type change struct {
	Kind       changeKind
	ID, Keeper string
}

// earlier is what a night has done to the documents of earlier nights.
type earlier struct {
	dropped, removed int64
	changes          []change
	pairs            []*pair // a sample of the dropped ones
}

// readEarlier reads a night's changes. It adds those that were asked for by id to the study.
func (s *study) readEarlier(ctx context.Context, from folder) error {
	e := &s.earlier
	kinds := map[changeKind][]change{}
	isBack := map[string]bool{}
	pairs := sample[*pair]{size: randomPairs}
	columns := []string{"id", "keep", "duplicate_of", "status", "similarity", "cluster_id", "cluster_size"}
	for _, table := range []string{"_restored", "changes"} {
		err := from.readTable(ctx, table, columns, func(values []corpus.Value) {
			id := text(values[0])
			p := &pair{row: row{elsewhere, id}, keeper: row{elsewhere, text(values[2])}, similarity: math.NaN()}
			p.cluster = values[5].Int
			p.size = values[6].Int
			p.matched = text(values[3]) == "matched"
			if similarity, measured := values[4].Number(); measured {
				p.similarity = similarity
			}
			if table == "changes" && s.ids[id] {
				s.asked = append(s.asked, answer{p, text(values[3])})
			}
			var kind changeKind
			switch keep := values[1].Int != 0; {
			case table == "_restored":
				kind = broughtBack
			case text(values[3]) == "removed":
				kind = removed
				e.removed++
			case !keep:
				kind = droppedFor
				e.dropped++
				pairs.offer(rank{lot: draw(e.dropped)}, func() *pair { return p })
			case isBack[id] || s.Index.Restored > changesOfKind:
				return // it is, or may be, one that was brought back
			default:
				kind = regrouped
			}
			if len(kinds[kind]) < changesOfKind {
				isBack[id] = kind == broughtBack
				kinds[kind] = append(kinds[kind], change{kind, wholeName(id), wholeName(p.keeper.id)})
			}
		})
		if err != nil {
			return err
		}
	}
	e.changes = slices.Concat(kinds[broughtBack], kinds[removed], kinds[droppedFor], kinds[regrouped])
	e.pairs = pairs.items()
	return nil
}

func (s *study) night() *night {
	i := s.Index
	if i == nil {
		return nil
	}
	n := &night{
		Title: fmt.Sprintf("What changed on night %d, %s", i.Night, i.Date.Format(time.DateOnly)),
		Note:  fmt.Sprintf("The index now has %s, with %s dropped.", count(i.Live, "document"), comma(i.Dropped)),
		Figures: []figure{
			{"Added", comma(i.Added), "new ids"}, {"Edited", comma(i.Edited), comma(i.Unchanged) + " unchanged"},
			{"Removed", comma(i.Removed), "deleted or absent"}, {"Brought back", comma(i.Restored), "dropped before, kept now"},
		},
		Changes: s.earlier.changes,
	}
	if shown := int64(len(n.Changes)); shown < i.Changes {
		n.Note += fmt.Sprintf(" Here are %s of the %s earlier documents whose verdicts changed; the folder changes has them all.",
			comma(shown), comma(i.Changes))
	}
	return n
}
